// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Runs each scenario with the first call of a kind failing, then the second, and so on
 * until there is none left; and again with all calls failing from there on. It is built
 * with AddressSanitizer, which looks for leaks as each case exits.
 */
#include <limits.h>

#include "scenarios.h"
#include "io_scenarios.h"

#include "calls.h"

#define FOR_GOOD INT_MAX
#define A_FEW_TIMES 3

static struct {
	enum call call;
	int first, length;
} plan;

static atomic_bool in_hard_times;
static atomic_int calls_seen, calls_failed, mappings;

/* Shared by the cases' processes. */
static atomic_int *failures_of;

static bool is_planned_to_fail(enum call call)
{
	int beyond;

	if (!in_hard_times || (plan.call == ANY_RESOURCE ? call > ANY_RESOURCE : call != plan.call))
		return false;
	beyond = ++calls_seen - plan.first;
	if (beyond < 0 || beyond >= plan.length)
		return false;
	calls_failed++;
	failures_of[call]++;
	return true;
}

static bool must_fail(enum call call)
{
	bool fails = is_planned_to_fail(call);

	mappings += call == CALL_mmap64 && !fails;
	return fails;
}

static bool thread_start_must_fail(void)
{
	return must_fail(CALL_pthread_create);
}

static __attribute__((__constructor__)) void prepare_faults(void)
{
	failures_of = mmap(NULL, CALLS * sizeof(*failures_of), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	start_must_fail = thread_start_must_fail;
}

/* If set, the next munmap() runs this probe first. */
static struct probe *_Atomic unmap_probe;

/* LeakSanitizer does not see mappings, so they are counted. */
int __wrap_munmap(void *at, size_t size)
{
	struct probe *probe = atomic_exchange(&unmap_probe, NULL);

	if (probe)
		probe_run(probe);
	mappings--;
	return __real_munmap(at, size);
}

static void begin_hard_times(struct rig *rig __always_unused)
{
	in_hard_times = true;
}

static void end_hard_times(struct rig *rig __always_unused)
{
	in_hard_times = false;
}

static bool may_lack_resources(void)
{
	return in_hard_times && calls_failed;
}

/* Returns in how many trials a call failed. */
static int fail_in_turn(struct rig *rig, scenario_fn scenario, enum call call, int length)
{
	plan.call = call;
	plan.length = length;
	for (plan.first = 1;; plan.first++) {
		snprintf(circumstances, sizeof(circumstances), "with %s failing %s call %d",
			 call_names[call], length == 1 ? "at" : "from", plan.first);
		mappings = 0;
		calls_seen = 0;
		calls_failed = 0;
		run_trial(rig, scenario);
		CHECK_EQ(mappings, 0);
		if (!calls_failed)
			return plan.first - 1;
	}
}

static void fail_every_call(struct rig *rig, scenario_fn scenario)
{
	int trials = 0;

	for (enum call call = 0; call < CALLS; call++) {
		int once = call == ANY_RESOURCE ? 0 : fail_in_turn(rig, scenario, call, 1);

		trials += once;
		if (once || call == ANY_RESOURCE)
			trials += fail_in_turn(rig, scenario, call,
					       call > ANY_RESOURCE ? A_FEW_TIMES : FOR_GOOD);
	}
	printf("# %d trials with faults, %d shortages reported\n", trials, shortages);
	CHECK(trials);
}

/* A wrapper that the library has stopped calling would otherwise go unnoticed. */
static void every_kind_of_call_has_failed(struct rig *rig)
{
	for (enum call call = 0; call < CALLS; call++) {
		if (call != ANY_RESOURCE && !failures_of[call])
			FAIL_CASE("no scenario reached %s", call_names[call]);
	}
}

/* The worker has moved the queue into a small ring, and is held while it frees the large one. */
static void a_burst_comes_while_the_ring_shrinks(struct rig *rig)
{
	make_pool(rig, "core=1 max=1 queue=unbounded");
	hold_worker(rig, 0);
	for (int i = 0; i < 100000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[0]), 0);
	rig->probe[1].gated = true;
	unmap_probe = &rig->probe[1];
	open_gate(rig, 0);
	WAIT_FOR(runs(rig, 1));
	for (int i = 0; i < 10000; i++)
		CHECK_EQ(twq_execute(rig->pool, count_run, &rig->count[1 + (i >= 5000)]), 0);
	open_gate(rig, 1);
	CHECK_EQ(twq_wait_idle(rig->pool, PATIENCE), 0);
	CHECK_EQ(atomic_read(&rig->count[1]), 5000);
	CHECK_EQ(atomic_read(&rig->count[2]), 5000);
}

/* clang-format off */
#define SCENARIOS(SCENARIO) \
	EXECUTOR_SCENARIOS(SCENARIO) SCENARIO(replacing_a_worker) IO_SCENARIOS(SCENARIO)

#define DEFINE_CASE(name) \
	static void calls_fail_while_##name(struct rig *rig) { fail_every_call(rig, name); }
#define NAME_CASE(name) DECLARE_CASE(calls_fail_while_##name)
#define CASES(CASE) SCENARIOS(NAME_CASE) CASE(every_kind_of_call_has_failed) \
	CASE(a_burst_comes_while_the_ring_shrinks)

SCENARIOS(DEFINE_CASE)
RUN_CASES(CASES)
/* clang-format on */
