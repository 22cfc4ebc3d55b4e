/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The simulator's part in workqueues. A thread stands in for a soft interrupt. */
#ifndef SIM_WORKQUEUE_PORT_H
#define SIM_WORKQUEUE_PORT_H

#include <twq/core/core.h>

static int twq_shell_add_workqueue(struct twq_workqueue_struct *wq)
{
	return sim_fault("showing a queue") ? -ENOMEM : 0;
}

static void twq_shell_remove_workqueue(struct twq_workqueue_struct *wq)
{
}

static inline void twq_shell_call_work(struct twq_workqueue_struct *wq,
				       struct twq_work_struct *work, twq_work_func_t func)
{
	sim_touch(wq);
	sim_touch(work);
	func(work);
	sim_touch(wq);
}

static inline void twq_shell_wait_for_work(struct twq_work_struct *work)
{
}

static inline void twq_shell_wait_for_workqueue(struct twq_workqueue_struct *wq)
{
}

static void twq_shell_share_pool(struct twq_pool *pool)
{
}

static void twq_shell_raise_priority(void)
{
}

static inline bool twq_shell_has_softirqs(void)
{
	return sim.traits.kernel;
}

static unsigned int sim_softirqs;

static void sim_softirq(void *arg)
{
	struct twq_shard *shard = arg;

	sim.self->atomic = true;
	twq_run_softirq(shard->group, shard->kind & TWQ_KIND_HIGHPRI);
	sim.self->atomic = false;
	sim_softirqs--;
	sim_unblock(&sim_softirqs);
}

static void twq_shell_raise_softirq(unsigned int group, bool is_highpri)
{
	sim_softirqs++;
	sim_spawn("softirq", sim_softirq, twq_shard_at(group, TWQ_KIND_BH | is_highpri))->detached =
		true;
}

static inline void twq_shell_await_softirq(void)
{
	sim_block(&sim_softirqs, sim.now + 100 * TWQ_USEC);
}

static void twq_shell_end_softirqs(void)
{
	while (sim_softirqs)
		sim_block(&sim_softirqs, TWQ_FOREVER);
}

static inline void twq_lock_nested(struct twq_lock *lock)
{
	struct twq_lock *outer = sim.self->locks[sim.self->lock_count - 1];

	expect(outer < lock, "lock order: two shards are locked against their addresses' order");
	/* The check of ranks is not to see the other shard. */
	sim.self->lock_count--;
	twq_lock(lock);
	sim.self->locks[sim.self->lock_count - 1] = outer;
	sim.self->locks[sim.self->lock_count++] = lock;
}

static inline unsigned int twq_this_cpu(void)
{
	return below(twq_usable_cpus());
}

static inline int64_t twq_jiffy_time(void)
{
	return twq_now() / TWQ_JIFFY_NS * TWQ_JIFFY_NS;
}

#endif
