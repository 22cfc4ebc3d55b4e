/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Threads make random calls, sound and spoiled, on a few files and pools that they share. */
#ifndef TWQ_TORTURE_FUZZ_H
#define TWQ_TORTURE_FUZZ_H

#include <signal.h>

#include "load.h"
#include "moves.h"

#define FUZZERS 4

/* The errors that a sound call may have, besides ENXIO for a file without a pool. */
static const struct move {
	const char *name;
	int (*make)(struct rig *rig, struct turn *turn);
	unsigned int weight;
	int errors[8];
} moves[] = {
	{ "reopen", reopen, 5, {} },
	{ "create", create, 8, { EBUSY, EEXIST, EINVAL } },
	{ "attach", attach, 8, { EBUSY, ENOENT } },
	{ "configure", configure, 8, { EINVAL } },
	{ "prestart", prestart, 2, { ESHUTDOWN } },
	{ "submit", submit_jobs, 20, { EAGAIN, ETIMEDOUT, EINTR, ESHUTDOWN } },
	{ "act on a job", act_on_job, 16, { ENOENT, EBUSY, EALREADY, EAGAIN, EINVAL } },
	{ "read", read_completions, 10, {} },
	{ "stats", take_stats, 4, { ENOENT } },
	{ "await", await, 2, { ETIMEDOUT, EINTR } },
	{ "shut down", shut_down, 2, { EINTR } },
	{ "read debugfs", read_debugfs, 5, { ENOENT, EIO } },
	{ "write debugfs", write_debugfs, 8, { ENOENT, EIO, EINVAL } },
};

struct fuzz {
	struct rig *rig;
	int files[FUZZ_FILES];
	struct fuzzer {
		struct fuzz *fuzz;
		pthread_t thread;
		uint64_t seed;
	} fuzzers[FUZZERS];
	atomic_bool quit;
	atomic_long calls, successes[ARRAY_SIZE(moves)];
};

static const struct move *choose_move(uint64_t *seed)
{
	const struct move *move = moves;
	unsigned int total = 0, lot;

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		total += moves[i].weight;
	for (lot = random_below(seed, total); lot >= move->weight; move++)
		lot -= move->weight;
	return move;
}

static bool is_allowed(const struct move *move, const struct turn *turn, int ret)
{
	if (ret >= 0)
		return !turn->spoiled;
	for (const int *error = move->errors; *error; error++) {
		if (ret == -*error)
			return true;
	}
	if (ret == -EPERM)
		return turn->aims_at_driver;
	return ret == -ENXIO ||
	       (turn->spoiled && (ret == -EINVAL || ret == -EFAULT || ret == -ENOTTY ||
				  ret == -E2BIG || ret == -EBADF || ret == -EEXIST));
}

static void ignore_signal(int number __always_unused)
{
}

/* Many calls would wait for ever, for a job that nobody is going to release. */
static timer_t keep_interrupting(struct rig *rig)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	struct timespec period = { .tv_nsec = 100 * TWQ_MSEC };
	timer_t timer;

	event._sigev_un._tid = gettid();
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
	CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL), 0);
	return timer;
}

static void *run_fuzzer(void *arg)
{
	struct fuzzer *fuzzer = arg;
	struct fuzz *fuzz = fuzzer->fuzz;
	struct rig *rig = fuzz->rig;
	timer_t timer = keep_interrupting(rig);

	while (!fuzz->quit) {
		const struct move *move = choose_move(&fuzzer->seed);
		unsigned int file = random_below(&fuzzer->seed, FUZZ_FILES);
		struct turn turn = { .seed = derive_seed(&fuzzer->seed),
				     .device.fd = fuzz->files[file],
				     .aims_at_driver = !file };
		int ret = move->make(rig, &turn);

		if (!is_allowed(move, &turn, ret))
			FAIL_CASE("%s, %s, returned %d: %s", move->name,
				  turn.spoiled ? "spoiled" : "sound", ret, turn.device.error);
		fuzz->calls++;
		fuzz->successes[move - moves] += ret >= 0;
	}
	timer_delete(timer);
	return NULL;
}

static void fuzz_start(struct rig *rig, struct fuzz *fuzz, uint64_t *seed)
{
	fuzz->rig = rig;
	fuzz->quit = false;
	for (int i = 0; i < FUZZ_FILES; i++)
		fuzz->files[i] = open_device(rig);
	for (struct fuzzer *fuzzer = fuzz->fuzzers; fuzzer < fuzz->fuzzers + FUZZERS; fuzzer++) {
		*fuzzer = (struct fuzzer){ .fuzz = fuzz, .seed = derive_seed(seed) };
		CHECK_EQ(pthread_create(&fuzzer->thread, NULL, run_fuzzer, fuzzer), 0);
	}
}

/* Whatever state its pools are in by now, each must end with its accounts settled. */
static void fuzz_stop(struct rig *rig, struct fuzz *fuzz)
{
	struct device device;

	fuzz->quit = true;
	for (int i = 0; i < FUZZERS; i++)
		CHECK_EQ(pthread_join(fuzz->fuzzers[i].thread, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(fuzz_pools); i++) {
		if (!device_attach(&device, fuzz_pools[i])) {
			CHECK_EQ(destroy_now(&device), 0);
			CHECK_EQ(snapshot(rig, &device).state, TWQ_TERMINATED);
		}
		close(device.fd);
	}
	for (int i = 0; i < FUZZ_FILES; i++)
		close(fuzz->files[i]);
}

static bool has_made_every_move(struct fuzz *fuzz)
{
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (!fuzz->successes[i])
			return false;
	}
	return true;
}

static void random_calls_get_lawful_answers(struct rig *rig)
{
	uint64_t seed = announce_seed();
	struct fuzz fuzz = {};
	long successes = 0;

	load_driver(rig, &seed, false);
	fuzz_start(rig, &fuzz, &seed);
	for (long second = parameter("DURATION", 5); second; second--) {
		sleep(1);
		note_progress();
	}
	WAIT_FOR((pause_us(10000), has_made_every_move(&fuzz)));
	fuzz_stop(rig, &fuzz);
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		successes += fuzz.successes[i];
	printf("# %ld calls, of which %ld succeeded\n", fuzz.calls, successes);
	unload_module(rig, DRIVER_MODULE);
	expect_nothing_left(rig);
}

#endif
