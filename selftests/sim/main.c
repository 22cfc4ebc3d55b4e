// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Runs a range of seeds or the small cases, prints TAP, and replays whatever fails. */
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "programs.h"

static const char usage[] =
	"usage: twq-sim [--seed FIRST] [--count N]    random programs; 100000 from seed 0\n"
	"       twq-sim --small[=CASE] [--bound N]    every schedule of the small cases, with\n"
	"                                             N preemptions or each case's own number\n"
	"       twq-sim --traffic                     cache lines that move between 2 to 64 CPUs\n"
	"  --workqueues  random programs on workqueues, in place of those on pools\n"
	"  --parallel    likewise, of joins and loops\n"
	"  --path PATH   only this schedule of a small case\n"
	"  --trace       print each call, sleep and preemption; if given twice, each step\n";

enum sim_detail sim_detail;

static const char *program_name;
static unsigned long long seed;
static const struct small_case *small;
static unsigned int bound, cases;
static void (*run_program)(uint64_t seed) = run_random_program;
static const char *program_option = "";
static _Atomic bool progressed;

static void print_line(const char *format, va_list args)
{
	vprintf(format, args);
	putchar('\n');
}

void sim_print(const char *format, ...)
{
	va_list args;

	printf("# %14.3f us %8s %-2u ", (sim.now - TWQ_SEC) / 1e3, sim.self->role, sim.self->id);
	va_start(args, format);
	print_line(format, args);
	va_end(args);
}

/* A run cannot be resumed after a failure, so a fresh process prints its trace. */
static void run_again_with_trace(void)
{
	char *command;
	size_t length;
	FILE *text = open_memstream(&command, &length);

	if (small) {
		fprintf(text, "%s --small=%s --bound %u --path ", program_name, small->name, bound);
		explore_print_path(text);
	} else {
		fprintf(text, "%s%s --seed %llu --count 1", program_name, program_option, seed);
	}
	fputs(" --trace", text);
	fclose(text);
	printf("# replay: %s\n", command);
	fflush(stdout);
	setenv("REPLAY", command, true);
	execlp("sh", "sh", "-c", "$REPLAY | grep '^#'; exit 1", NULL);
}

void sim_fail(const char *format, ...)
{
	va_list args;

	if (sim_detail)
		printf("# FAILS: ");
	else if (small)
		printf("not ok %u %s: ", cases + 1, small->name);
	else
		printf("not ok %u seed %llu: ", cases + 1, seed);
	va_start(args, format);
	print_line(format, args);
	va_end(args);
	if (!sim_detail && sim.self && !sim.traits.has_caches)
		run_again_with_trace();
	exit(1);
}

static void on_signal(int number)
{
	if (number != SIGVTALRM)
		sim_fail("%s, in or after %s()", strsignal(number), sim.where);
	expect(progressed, "livelock: a loop that takes no step, after %s()", sim.where);
	progressed = false;
}

static void catch_crashes_and_loops(void)
{
	static char stack[1 << 16];
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART };
	struct timeval patience = { .tv_sec = 3 };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	sigaction(SIGVTALRM, &action, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ patience, patience }, NULL);
}

static void run_seeds(unsigned long long count)
{
	unsigned long long first = seed, steps = 0, faults = 0;

	for (; seed - first < count; seed++) {
		run_program(seed);
		steps += sim.steps;
		faults += sim.faults;
		progressed = true;
	}
	printf("ok %u seeds %llu to %llu: %llu steps, %llu injected faults\n", ++cases, first,
	       seed - 1, steps, faults);
}

static void explore_cases(const char *name, int chosen_bound, const char *path)
{
	for (small = small_cases; small->name; small++) {
		unsigned long schedules = 0;

		if (*name && strcmp(name, small->name))
			continue;
		bound = chosen_bound < 0 ? small->bound : (unsigned int)chosen_bound;
		explore_begin(bound, small->with_faults, path ?: "");
		do {
			run_small_case(small);
			schedules++;
			progressed = true;
		} while (!path && explore_next());
		printf("ok %u %s: %lu schedules, bound %u\n", ++cases, small->name, schedules,
		       bound);
	}
}

static void choose_programs(void (*run)(uint64_t seed), const char *option)
{
	run_program = run;
	program_option = option;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "small", optional_argument, NULL, 'x' },
		{ "bound", required_argument, NULL, 'b' },
		{ "path", required_argument, NULL, 'p' },
		{ "workqueues", no_argument, NULL, 'w' },
		{ "parallel", no_argument, NULL, 'f' },
		{ "traffic", no_argument, NULL, 'c' },
		{ "trace", no_argument, NULL, 't' },
		{},
	};
	const char *name = NULL, *path = NULL;
	unsigned long long count = 100000;
	int option, chosen_bound = -1;
	bool valid = true, counts_traffic = false;

	while (valid && (option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's')
			valid = sscanf(optarg, "%llu", &seed) == 1;
		else if (option == 'n')
			valid = sscanf(optarg, "%llu", &count) == 1 && count;
		else if (option == 'b')
			valid = sscanf(optarg, "%d", &chosen_bound) == 1;
		else if (option == 'x')
			name = optarg ?: "";
		else if (option == 'p')
			path = optarg;
		else if (option == 'w')
			choose_programs(run_workqueue_program, " --workqueues");
		else if (option == 'f')
			choose_programs(run_parallel_program, " --parallel");
		else if (option == 'c')
			counts_traffic = true;
		else if (option == 't')
			sim_detail = sim_detail ? SIM_STEPS : SIM_CALLS;
		else
			valid = false;
	}
	if (!valid || optind != argc) {
		fputs(usage, stderr);
		return 2;
	}
	program_name = argv[0];
	sim_memory_init();
	sim_threads_init();
	shell_init();
	if (!counts_traffic)
		catch_crashes_and_loops();
	puts("TAP version 13");
	if (counts_traffic)
		cases = count_cache_traffic();
	else if (name)
		explore_cases(name, chosen_bound, path);
	else
		run_seeds(count);
	printf("1..%u\n", cases);
	return !cases;
}
