// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twqctl's command line. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

static const struct option options[] = {
	{ "kernel", no_argument, NULL, 'k' },	     { "pool", required_argument, NULL, 'p' },
	{ "now", no_argument, NULL, 'N' },	     { "wait", no_argument, NULL, 'w' },
	{ "idle", no_argument, NULL, 'i' },	     { "json", no_argument, NULL, 'j' },
	{ "prometheus", no_argument, NULL, 'P' },    { "count", required_argument, NULL, 'n' },
	{ "delay", required_argument, NULL, 'd' },   { "every", required_argument, NULL, 'e' },
	{ "timeout", required_argument, NULL, 't' }, { "slow", required_argument, NULL, 's' },
	{ "help", no_argument, NULL, 'h' },	     {},
};

static const struct command {
	const char *name, *synopsis, *summary, *details;
	const char *takes; /* the letters of its options */
	int fewest_words, most_words;
	int (*run)(const struct arguments *arguments);
} commands[] = {
	{ "sum", "[--kernel] [--pool SETTINGS] PATH...",
	  "Print SHA-256 sums of files and trees, as sha256sum does",
	  "'-' is standard input. In a tree, what is not a regular file is named and skipped.\n"
	  "  --kernel         hash in a pool of the twq module, not in this process\n"
	  "  --pool SETTINGS  such as 'core=2 max=8 queue=100 policy=block'\n",
	  "kp", 1, INT_MAX, command_sum },
	{ "scrub", "[--slow T] [--pool SETTINGS] FILE|DEVICE",
	  "Read it through a kernel pool; report unreadable and slow ranges",
	  "  --slow T         what counts as slow for 1 MiB (1s)\n"
	  "  --pool SETTINGS  such as 'max=8'\n",
	  "sp", 1, 1, command_scrub },
	{ "create", "NAME [SETTINGS...]", "Make a kernel pool that stays until it is destroyed",
	  "SETTINGS are such as core=2 max=8 queue=100 keepalive=30s policy=block:1s.\n", "", 1,
	  INT_MAX, command_create },
	{ "list", "", "List the kernel's pools", "", "", 0, 0, command_list },
	{ "set", "NAME SETTINGS...", "Change a pool's settings, in one step", "", "", 2, INT_MAX,
	  command_set },
	{ "stats", "[NAME] [--json|--prometheus]", "Print the counters of a pool, or of all", "",
	  "jP", 0, 1, command_stats },
	{ "config", "NAME [--json]", "Print a pool's settings", "", "j", 1, 1, command_config },
	{ "workers", "NAME [--json]", "List what a pool's workers are running",
	  "Ages are lower bounds.\n", "j", 1, 1, command_workers },
	{ "queue", "NAME [--json]", "List the tasks that wait in a pool, in turn, with timers last",
	  "Ages are lower bounds.\n", "j", 1, 1, command_queue },
	{ "lanes", "NAME [--json]", "List the lanes of a driver's pool", "", "j", 1, 1,
	  command_lanes },
	{ "workqueues", "[--json]", "List the workqueues that run on twq", "", "j", 0, 0,
	  command_workqueues },
	{ "submit", "NAME JOB [ARG] [--count N] [--delay T] [--every T] [--wait]",
	  "Submit jobs and print their ids",
	  "JOB is nop, sleep TIME, spin TIME, fail ERRNO, hold, sha256 FILE, or a module's own\n"
	  "with a number.\n"
	  "  --count N  so many of it\n"
	  "  --delay T  start after this long\n"
	  "  --every T  repeat at this rate until cancelled\n"
	  "  --wait     print how each ends instead; if twqctl is killed they are cancelled\n",
	  "ndew", 2, 3, command_submit },
	{ "cancel", "NAME ID...", "Cancel jobs, or ask running ones to stop", "", "", 2, INT_MAX,
	  command_cancel },
	{ "shutdown", "NAME [--now]", "Have a pool refuse new jobs; does not wait",
	  "  --now  also cancel waiting jobs, and ask running ones to stop\n", "N", 1, 1,
	  command_shutdown },
	{ "wait", "NAME [--idle] [--timeout T]",
	  "Wait until a pool has terminated, or is idle if it was not shut down",
	  "  --idle       wait only for it to be idle, also after a shutdown\n"
	  "  --timeout T  give up after this long\n",
	  "it", 1, 1, command_wait },
	{ "destroy", "NAME [--now]", "Let a pool's jobs finish, except timers, and remove it",
	  "  --now  cancel waiting jobs, and ask running ones to stop\n", "N", 1, 1,
	  command_destroy },
	{ "top", "[--every T] [--count N]", "Show workers, queues, rates and latency, live",
	  "The two times are means, and need histograms=on.\n"
	  "  --every T  the interval (1s)\n"
	  "  --count N  stop after so many\n",
	  "en", 0, 0, command_top },
};

static void print_overview(FILE *out)
{
	fputs("Usage: twqctl COMMAND [--help] ...\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
	fputs("\nAll but a plain 'sum' need the twq module, and root.\n", out);
	fputs("Exit status: 0 for success, 1 for a failure, 2 for a usage error.\n", out);
}

static int usage_error(const struct command *command)
{
	fprintf(stderr, "Usage: twqctl %s %s\n", command->name, command->synopsis);
	return EXIT_USAGE;
}

static void note_option(struct arguments *arguments, int option)
{
	arguments->kernel |= option == 'k';
	arguments->now |= option == 'N';
	arguments->wait |= option == 'w';
	arguments->idle |= option == 'i';
	if (option == 'p')
		arguments->pool = optarg;
	else if (option == 'j' || option == 'P')
		arguments->format = option == 'j' ? TWQ_FORMAT_JSON : TWQ_FORMAT_PROMETHEUS;
	else if (option == 'n')
		arguments->count = number_from("--count", optarg);
	else if (option == 'd')
		arguments->delay_ns = duration_from("--delay", optarg);
	else if (option == 'e')
		arguments->every_ns = duration_from("--every", optarg);
	else if (option == 't')
		arguments->timeout_ns = duration_from("--timeout", optarg);
	else if (option == 's')
		arguments->slow_ns = duration_from("--slow", optarg);
}

static int run_command(const struct command *command, int argc, char **argv)
{
	struct arguments arguments = { .timeout_ns = TWQ_FOREVER, .slow_ns = TWQ_SEC };
	int option, status;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			printf("Usage: twqctl %s %s\n\n%s.\n%s", command->name, command->synopsis,
			       command->summary, command->details);
			return EXIT_SUCCESS;
		}
		if (!strchr(command->takes, option))
			return usage_error(command);
		note_option(&arguments, option);
		if ((option == 'n' && !arguments.count) || (option == 'e' && !arguments.every_ns)) {
			complain("--%s must be more than 0", option == 'n' ? "count" : "every");
			return EXIT_USAGE;
		}
	}
	arguments.words = argv + optind;
	arguments.word_count = argc - optind;
	if (arguments.word_count < command->fewest_words ||
	    arguments.word_count > command->most_words)
		return usage_error(command);
	status = command->run(&arguments);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	complain("cannot write to standard output");
	return EXIT_FAILURE;
}

/* Keeps our own files off a closed standard descriptor, where using it must still fail. */
static void occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
	}
}

int main(int argc, char **argv)
{
	occupy_standard_descriptors();
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("twqctl " TWQ_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[1], commands[i].name)) {
			argv[1] = argv[0];
			return run_command(&commands[i], argc - 1, argv + 1);
		}
	}
	complain("unknown command '%s'; see 'twqctl --help'", argv[1]);
	return EXIT_USAGE;
}
