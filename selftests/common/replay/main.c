// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq-replay: checks a pool against recorded traces, line by line. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"
#include "twqctl/message.h"

#define STEP_LIMIT_SECONDS 30

static const char usage[] = "Usage: twq-replay [--kernel] [--show] FILE...\n"
			    "\n"
			    "  --kernel  replay against the twq module, not libtwq\n"
			    "  --show    print each step with what was seen\n";

static const struct shell *shell = &user_shell;
static bool show;
static const char *path;
static unsigned long line_number, steps, faults;
static char hang_message[512];

/* After a fault the rest of a scenario would only repeat it. */
static enum {
	NO_SCENARIO,
	REPLAYING,
	SKIPPING
} mode;

static void report_hang(int signal __always_unused)
{
	_exit(write(STDERR_FILENO, hang_message, strlen(hang_message)) < 0 ? 3 : EXIT_FAILURE);
}

static void fault(const char *what, const char *detail)
{
	complain("%s:%lu: %s%s", path, line_number, what, detail);
	faults++;
	mode = SKIPPING;
}

static void replay_step(char *step)
{
	char *expected = strstr(step, " => "), *seen;
	size_t size;
	FILE *stream;
	bool known;

	if (!expected) {
		fault("not 'STEP => OUTCOME | ...': ", step);
		return;
	}
	*expected = '\0';
	expected += strlen(" => ");
	stream = open_memstream(&seen, &size);
	if (!stream)
		err(EXIT_FAILURE, "open_memstream");
	snprintf(hang_message, sizeof(hang_message), "%s:%lu: the step never returned\n", path,
		 line_number);
	alarm(STEP_LIMIT_SECONDS);
	known = scenario_step(step, stream);
	alarm(0);
	fclose(stream);

	steps++;
	if (known && show)
		printf("%s => %s\n", step, seen);
	if (!known) {
		fault("unknown step: ", step);
	} else if (strcmp(seen, expected) != 0) {
		fault("", step);
		complain("  expected: %s", expected);
		complain("  seen:     %s", seen);
	}
	free(seen);
}

static void replay_line(char *line)
{
	size_t length = strlen(line);

	while (length && strchr(" \t\r\n", line[length - 1]))
		line[--length] = '\0';
	line += strspn(line, " \t");
	if (!*line || *line == '#')
		return;
	if (!strcmp(line, "pool") || !strncmp(line, "pool ", 5)) {
		const char *error;

		scenario_end();
		mode = REPLAYING;
		error = scenario_begin(shell, line + 4);
		if (error)
			fault("no pool: ", error);
	} else if (mode == REPLAYING) {
		replay_step(line);
	} else if (mode == NO_SCENARIO) {
		fault("a 'pool' line must come first", "");
	}
}

static void replay_file(void)
{
	unsigned long before = steps + faults;
	FILE *file = fopen(path, "r");
	char *line = NULL;
	size_t size;

	line_number = 0;
	mode = NO_SCENARIO;
	while (file && getline(&line, &size, file) >= 0) {
		bool has_bom = !line_number++ && !strncmp(line, "\xef\xbb\xbf", 3);

		replay_line(has_bom ? line + 3 : line);
	}
	if (!file || ferror(file))
		fault("cannot read: ", strerror(errno));
	else if (steps + faults == before)
		fault("the file has no steps", "");
	scenario_end();
	free(line);
	if (file)
		fclose(file);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "kernel", no_argument, NULL, 'k' },
		{ "show", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	setvbuf(stderr, NULL, _IOLBF, 0);
	while ((option = getopt_long(argc, argv, "h", options, NULL)) == 'k' || option == 's') {
		if (option == 'k')
			shell = &kernel_shell;
		else
			show = true;
	}
	if (option != -1 || optind == argc) {
		fputs(usage, option == 'h' ? stdout : stderr);
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	}
	signal(SIGALRM, report_hang);
	for (; optind < argc; optind++) {
		path = argv[optind];
		replay_file();
	}
	if (!show)
		printf("%s: %lu steps replayed, %lu differences\n",
		       shell == &kernel_shell ? "kernel" : "userspace", steps, faults);
	return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
