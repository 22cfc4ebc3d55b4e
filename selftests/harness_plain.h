/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Runs cases where there is no Linux source tree: a process each, and TAP on standard output. */
#include <fnmatch.h>
#include <sys/wait.h>

#define EXIT_SKIP 4

struct plain_case {
	const char *name;
	void (*run)(struct rig *rig);
};

extern const struct plain_case plain_cases[];

static void end_case_as_failed(struct rig *rig __always_unused)
{
	_exit(EXIT_FAILURE);
}

static inline void skip_case(struct rig *rig __always_unused, const char *reason)
{
	printf("# %s\n", reason);
	exit(EXIT_SKIP);
}

static int run_in_child(const struct plain_case *each)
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
	for (const struct plain_case *each = plain_cases; each->name; each++) {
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
#define RUN_CASES(list) const struct plain_case plain_cases[] = { list(DECLARE_CASE) {} };
/* clang-format on */
