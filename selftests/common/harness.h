/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The harness of every C test in userspace. It runs each case in a process of its own, so a
 * check may fail on any thread, and it writes TAP. A test program ends with RUN_CASES(list).
 */
#ifndef TWQ_SELFTESTS_HARNESS_H
#define TWQ_SELFTESTS_HARNESS_H

#include <fnmatch.h>
#include <sys/wait.h>

#include "platform.h"

#include "cases/rig.h"

#define CASE_SECONDS 180
#define EXIT_SKIP 4

struct test_case {
	const char *name;
	void (*run)(struct rig *rig);
};

extern const struct test_case test_cases[];

/* For a case that does one thing many ways: which of them it is at. */
static char circumstances[100];

static void rig_fail(struct rig *rig __always_unused, const char *file, int line,
		     const char *format, ...)
{
	va_list args;

	printf("# %s:%d: ", file, line);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("%s%s\n", circumstances[0] ? ", " : "", circumstances);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

static inline void skip_case(struct rig *rig __always_unused, const char *reason)
{
	printf("# %s\n", reason);
	exit(EXIT_SKIP);
}

static int run_in_child(const struct test_case *each)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct rig *rig = rig_create(NULL);

		alarm(CASE_SECONDS);
		each->run(rig);
		rig_destroy(rig);
		exit(EXIT_SUCCESS);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return EXIT_FAILURE;
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static bool matches_any(const char *name, char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

/*
 * PROGRAM [-d DIVISOR] [-x PATTERN]... [PART]
 *
 * Runs the cases that have PART in their names and match no PATTERN, with their
 * rounds divided by DIVISOR.
 */
int main(int argc, char **argv)
{
	int count = 0, failed = 0, patterns = 0, option;
	char *left_out[argc];

	while ((option = getopt(argc, argv, "d:x:")) != -1) {
		if (option == 'd')
			rounds_divisor = max(atoi(optarg), 1);
		else if (option == 'x')
			left_out[patterns++] = optarg;
		else
			return EXIT_FAILURE;
	}
	left_out[patterns] = NULL;
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("TAP version 13\n");
	for (const struct test_case *each = test_cases; each->name; each++) {
		int status;
		bool bad;

		if (argv[optind] && !strstr(each->name, argv[optind]))
			continue;
		if (matches_any(each->name, left_out)) {
			printf("# left out: %s\n", each->name);
			continue;
		}
		status = run_in_child(each);
		bad = status && status != EXIT_SKIP;
		failed += bad;
		printf("%s %d %s%s\n", bad ? "not ok" : "ok", ++count, each->name,
		       status == EXIT_SKIP ? " # SKIP" : "");
	}
	printf("1..%d\n", count);
	return failed || !count;
}

/* clang-format off */
#define DECLARE_CASE(name) { #name, name },
#define RUN_CASES(list) const struct test_case test_cases[] = { list(DECLARE_CASE) {} };
/* clang-format on */

#endif
