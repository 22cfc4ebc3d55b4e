// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * twq-differential [-d DEVICE] record SEED COUNT
 * twq-differential [-d DEVICE] [-t SECONDS] replay FILE
 *
 * Records COUNT random workqueue programs with the state after each step, or replays a recording
 * and compares. The calls go to the interpreter behind DEVICE, or else to libtwq. A state that has
 * not come after SECONDS is a difference.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "calls.h"
#include "generator.h"

#define STEPS 60

static int device = -1, patience = 60;

static void take(struct step *step)
{
	if (device < 0 ? take_step(step) : ioctl(device, TAKE_STEP, step))
		errx(EXIT_FAILURE, "the interpreter refused %s", calls[step->call].name);
}

static struct step take_call(enum call call)
{
	struct step step = { .call = call };

	take(&step);
	return step;
}

static void record_program(unsigned int seed)
{
	struct generator generator = { .seed = seed, .state = take_call(CALL_begin_program).state };
	char line[LINE_SIZE];

	printf("program %u\n", seed);
	for (int i = 0; i < STEPS; i++) {
		struct step step = choose_step(&generator);

		take(&step);
		note_step(&generator, &step);
		format_step(&step, line);
		fputs(line, stdout);
	}
	take_call(CALL_end_program);
}

/* twq may need a timer in order to start a worker, so all being asleep is not yet the end. */
static bool replay_step(const char *recorded, struct step *step, char seen[LINE_SIZE])
{
	time_t since = time(NULL);

	for (take(step);; step->state = take_call(CALL_look).state) {
		format_step(step, seen);
		if (!strcmp(seen, recorded))
			return true;
		if (time(NULL) - since > patience)
			return false;
		usleep(500);
	}
}

/* It is all one TAP case, which ends at the first difference. */
static int replay(const char *path)
{
	char line[LINE_SIZE], seen[LINE_SIZE];
	int programs = 0, steps = 0, number = 0;
	FILE *file = fopen(path, "r");
	struct step step;

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		number++;
		if (line[0] == '#')
			continue;
		if (!strncmp(line, "program ", strlen("program "))) {
			if (programs++)
				take_call(CALL_end_program);
			take_call(CALL_begin_program);
		} else if (!parse_step(line, &step)) {
			errx(EXIT_FAILURE, "%s:%d: not a step", path, number);
		} else if (replay_step(line, &step, seen)) {
			steps++;
		} else {
			printf("# %s:%d differs\n# recorded %s# but seen %s", path, number, line,
			       seen);
			printf("not ok 1 workqueue programs\n1..1\n");
			return EXIT_FAILURE;
		}
	}
	fclose(file);
	if (!steps)
		errx(EXIT_FAILURE, "%s has no steps", path);
	take_call(CALL_end_program);
	printf("ok 1 %d workqueue programs of %d steps\n1..1\n", programs, steps);
	return EXIT_SUCCESS;
}

/* Without WQ_UNBOUND, max_active counts for each group of CPUs. Threads inherit this one. */
static void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		err(EXIT_FAILURE, "sched_setaffinity");
}

int main(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "d:t:")) != -1) {
		if (option == '?')
			return 2;
		if (option == 't') {
			patience = atoi(optarg);
			continue;
		}
		device = open(optarg, O_RDWR);
		if (device < 0)
			err(EXIT_FAILURE, "%s", optarg);
	}
	if (device < 0)
		stay_on_this_cpu();
	argc -= optind;
	argv += optind;
	if (argc == 2 && !strcmp(argv[0], "replay"))
		return replay(argv[1]);
	if (argc != 3 || strcmp(argv[0], "record"))
		errx(2, "usage: [-d DEVICE] [-t SECONDS] record SEED COUNT | replay FILE");
	for (int i = 0; i < atoi(argv[2]); i++)
		record_program(strtoul(argv[1], NULL, 10) + i);
	return EXIT_SUCCESS;
}
