/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Everything at once. The driver's pool and the load's last throughout, so hoarding would show. */
#include "fuzz.h"
#include "upsets.h"

#define LONGEST_ROUND (30 * TWQ_SEC)

static void upset_until(struct rig *rig, struct load *load, uint64_t *seed, int64_t deadline)
{
	do {
		load_reconfigure(rig, load, seed);
		kill_a_client(rig, seed);
		if (!random_below(seed, 8)) {
			set_second_cpu(rig, false);
			load_await_progress(rig, load);
			set_second_cpu(rig, true);
		}
		load_await_progress(rig, load);
	} while (now_ns() < deadline);
}

static void a_soak_loses_nothing_and_keeps_memory_flat(struct rig *rig)
{
	int64_t duration = parameter("DURATION", 4) * TWQ_SEC, start = now_ns();
	long baseline = 0, allocations, ran;
	uint64_t seed = announce_seed();
	struct fuzz fuzz = {};
	struct load load;
	int rounds = 0;

	load_driver(rig, &seed, true);
	load_start(rig, &load, &seed, false);
	do {
		fuzz_start(rig, &fuzz, &seed);
		upset_until(rig, &load, &seed, now_ns() + min(duration / 2, LONGEST_ROUND));
		fuzz_stop(rig, &fuzz);
		baseline = baseline ?: count_settled_allocations(rig);
		allocations = expect_flat_memory(rig, baseline);
		printf("# %lld s: %ld driver's tasks, %ld random calls, %ld allocations\n",
		       (long long)(now_ns() - start) / TWQ_SEC, driver_count(rig, "runs"),
		       fuzz.calls, allocations);
		note_progress();
	} while (++rounds < 2 || now_ns() - start < duration);
	ran = load_stop(rig, &load, false);
	printf("# %ld jobs ran, and interrupts submitted %ld tasks\n", ran,
	       driver_count(rig, "interrupt_submits"));
	unload_module(rig, DRIVER_MODULE);
	expect_nothing_left(rig);
}
