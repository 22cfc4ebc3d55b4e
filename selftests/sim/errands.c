// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Parts of the API that need no model of each task: listings, sets of pools and sheer numbers. */
#include "programs.h"

#define FLOOD 1600

static unsigned int taken, ran;

void inspect(struct pool *pool)
{
	struct twq_task_info tasks[4];
	size_t room = below(ARRAY_SIZE(tasks) + 1), count;
	struct twq_stats stats;

	count = (one_in(2) ? twq_pool_running : twq_pool_waiting)(pool->twq, tasks, room);
	expect(count <= room, "a listing overflows");
	while (count--) {
		const struct job *job = tasks[count].arg;

		expect(job->pool == pool && tasks[count].task == job->task,
		       "a listing shows a stranger");
	}
	if (one_in(2))
		expect(shell_peek(twq_pool_name(pool->twq), false, &stats),
		       "a live pool is not registered");
	else if (shell_peek(twq_pool_name(pool->twq), true, &stats))
		expect(strcmp(stats.name, twq_pool_name(pool->twq)) > 0,
		       "pools are listed out of order");
	if (innermost_frame() && innermost_frame()->pool == pool)
		expect(twq_pool_destroy(pool->twq) == -EDEADLK, "a pool is destroyed from inside");
}

static long count_run(void *arg)
{
	ran++;
	return 0;
}

static void count_drop(void *context, twq_fn fn, void *arg, enum twq_task_status why)
{
	ran++;
}

static long feed_another(void *set)
{
	struct twq_pool *other = twq_pools_find(set, "c");

	expect(twq_pools_destroy(set) == -EDEADLK, "a set is destroyed from inside");
	if (other && twq_execute(other, count_run, NULL) >= 0)
		taken++;
	return count_run(NULL);
}

static void load_and_use(void *set)
{
	static const char *const texts[] = {
		"[a] core=1 max=2 [b] queue=1",
		"queue=40 [a] prestart=on [c] core=0 max=1",
		"[b] histograms=on [c] queue=0 [a] max=3",
		"[c] core=1 [a] core=9 max=1",
		"[a] queue=2 [d] [a]",
	};
	struct twq_error error;

	for (int round = 0; round < 2; round++) {
		unsigned int chosen = below(ARRAY_SIZE(texts));
		int ret = twq_pools_load(set, texts[chosen], &error);
		struct twq_pool *pool = twq_pools_find(set, "a");

		expect(chosen > 2 ? ret : !ret || sim.faults, "loading '%s' gives %s",
		       texts[chosen], answer_name(ret));
		expect((ret || pool) && !twq_pools_find(set, "d"), "a load is done by halves");
		if (pool && twq_execute(pool, feed_another, set) >= 0)
			taken++;
	}
}

void use_a_set_of_pools(void)
{
	struct twq_config base = twq_config_fixed(1);
	struct sim_thread *other;
	struct twq_pools *set;

	base.queue = 2;
	base.hooks.on_drop = count_drop;
	taken = 0;
	ran = 0;
	if (twq_pools_create(&base, &set))
		return;
	other = sim_spawn("client", load_and_use, set);
	load_and_use(set);
	sim_join(other);
	expect(!twq_pools_destroy(set) && ran == taken, "%u of %u tasks in a set of pools ended",
	       ran, taken);
}

static long wait_for_stop(void *arg)
{
	return twq_sleep(TWQ_FOREVER);
}

/* More tasks than a first ring holds, or than one holding of the locks deals with. */
void flood_a_pool(void)
{
	struct twq_task *tasks = sim_alloc((FLOOD + 1) * sizeof(*tasks), 0xa5),
			*gate = tasks + FLOOD;
	struct twq_config config = twq_config_fixed(1);
	static struct twq_task *batch[FLOOD];
	struct twq_pool *pool;
	struct twq_group group;
	size_t count = 0;

	config.queue = sim.traits.kernel ? FLOOD : TWQ_UNBOUNDED;
	config.histograms = one_in(2);
	while (twq_pool_create(&config, &pool, NULL))
		;
	twq_group_init(&group, pool, 0);
	twq_task_init(gate, wait_for_stop, NULL);
	twq_submit(pool, gate);
	for (int i = 0; i < FLOOD; i++) {
		batch[i] = &tasks[i];
		twq_task_init(batch[i], count_run, NULL);
	}
	ran = 0;
	if (one_in(2)) {
		twq_submit_batch(pool, batch, FLOOD, &count);
	} else {
		while (count < FLOOD && !twq_group_submit(&group, batch[count]))
			count++;
		twq_group_cancel(&group);
	}
	expect(count == FLOOD || sim.faults, "a flood is refused after %zu tasks", count);
	twq_task_cancel_sync(gate);
	twq_pool_destroy(pool);
	twq_group_destroy(&group);
	while (count--) {
		expect(twq_task_state(batch[count]) >= TWQ_TASK_DONE, "a task of a flood is lost");
		ran -= twq_task_state(batch[count]) == TWQ_TASK_DONE;
	}
	expect(!ran, "a task of a flood runs twice, or after it was cancelled");
	sim_free(tasks);
}

/* A chain that is longer than any stack could follow, and a task that has all of it as inputs. */
void chain_many_tasks(void)
{
	struct twq_task *tasks = sim_alloc((FLOOD + 1) * sizeof(*tasks), 0xa5),
			*last = tasks + FLOOD;
	struct twq_config config = twq_config_fixed(2);
	static struct twq_task *chain[FLOOD];
	long result = one_in(2) ? -EIO : 0;
	struct twq_pool *pool;
	size_t count = 0;

	while (twq_pool_create(&config, &pool, NULL))
		;
	for (int i = 0; i <= FLOOD; i++)
		twq_task_init(&tasks[i], count_run, NULL);
	twq_promise_init(tasks);
	ran = 0;
	for (; count < FLOOD; count++) {
		chain[count] = &tasks[count];
		if (count ? twq_submit_after(pool, chain[count], &chain[count - 1], 1) :
			    twq_submit(pool, tasks))
			break;
	}
	twq_submit_after(pool, last, chain, count);
	twq_promise_fulfil(tasks, result);
	twq_pool_destroy(pool);
	expect(sim.faults || (twq_task_cause(last) == result && ran == (result ? 0 : FLOOD) &&
			      twq_task_cause(last - 1) == result),
	       "%u tasks of a chain ran, and the last has cause %ld", ran, twq_task_cause(last));
	sim_free(tasks);
}
