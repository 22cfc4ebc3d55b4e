// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twqctl's command line. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "sum.h"

static const char usage[] =
	"Usage: twqctl sum [--kernel] [--pool SETTINGS] PATH...\n"
	"\n"
	"Prints the SHA-256 of files and of the regular files in directory trees, as\n"
	"sha256sum does, hashing them in parallel. '-' is standard input.\n"
	"\n"
	"  -k, --kernel         hash in a pool of the twq module, not in this process\n"
	"  -p, --pool SETTINGS  such as 'core=2 max=8 queue=100 policy=block'\n"
	"  -h, --help           show this\n"
	"\n"
	"Exit status: 0 if all was hashed, 1 if something was not, 2 for a usage error.\n";

static int usage_error(void)
{
	fputs("Try 'twqctl --help'.\n", stderr);
	return EXIT_USAGE;
}

static int apply_settings(struct twq_config *config, const char *settings)
{
	struct twq_error error;

	if (!twq_config_parse(config, settings, &error))
		return 0;
	if (error.line > 1)
		complain("--pool: line %u: %s", error.line, error.message);
	else
		complain("--pool: %s", error.message);
	return EXIT_USAGE;
}

/* A worker per CPU, as far as that agrees with whichever of core and max was given. */
static void default_workers(struct twq_config *config)
{
	unsigned int cpus = twq_config_default().max;

	if (config->core == UINT_MAX)
		config->core = min(cpus, config->max);
	if (config->max == UINT_MAX)
		config->max = max(cpus, config->core);
}

static int command_sum(int argc, char **argv)
{
	static const struct option options[] = {
		{ "kernel", no_argument, NULL, 'k' },
		{ "pool", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct twq_config config = twq_config_fixed(UINT_MAX);
	const struct hasher *hasher = &user_hasher;
	int option;

	while ((option = getopt_long(argc, argv, "kp:h", options, NULL)) != -1) {
		switch (option) {
		case 'k':
			hasher = &kernel_hasher;
			break;
		case 'p':
			if (apply_settings(&config, optarg))
				return EXIT_USAGE;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			return usage_error();
		}
	}
	if (optind == argc) {
		complain("sum: name at least one path");
		return usage_error();
	}
	default_workers(&config);
	return sum_paths(hasher, &config, argv + optind);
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
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("twqctl " TWQ_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "sum") != 0) {
		complain("unknown command '%s'", argv[1]);
		return usage_error();
	}
	argv[1] = argv[0];
	return command_sum(argc - 1, argv + 1);
}
