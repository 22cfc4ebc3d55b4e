// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What must hold of a pool: at every switch, when all threads wait, and at its end. */
#include "model.h"

struct pool pools[POOLS];

#define for_each_live_pool(each)                                      \
	for (struct pool *each = pools; each < pools + POOLS; each++) \
		if (each->twq)

struct view {
	struct twq_stats stats;
	struct twq_config config;
	struct twq_task_info waiting[SIM_TASKS];
	unsigned int count; /* of @waiting, which begins with the ring */
	unsigned int in_ring;
};

bool has_local_queues(const struct pool *pool)
{
	return observe(shell_has_local_queues(pool->twq));
}

static void look_at(struct pool *pool, struct view *view)
{
	observe((twq_pool_stats(pool->twq, &view->stats), twq_pool_config(pool->twq, &view->config),
		 0));
	view->count = observe(twq_pool_waiting(pool->twq, view->waiting, SIM_TASKS));
	view->in_ring = view->count - view->stats.delayed - view->stats.spilled - view->stats.held;
}

static struct pool *pool_of(const struct twq_pool *twq)
{
	for_each_live_pool(pool) {
		if (pool->twq == twq)
			return pool;
	}
	return NULL;
}

/* A failed thread and a lowered limit may each leave more in a pool than it would admit. */
bool pool_is_steady(const struct pool *pool)
{
	return !pool->reconfigured && !sim.faults;
}

static uint64_t all_ended(const struct twq_stats *stats)
{
	return stats->completed + stats->failed + stats->cancelled + stats->discarded +
	       stats->expired;
}

static unsigned int most_one_offs(const struct twq_config *config)
{
	unsigned int most = 0;

	for (int i = 0; i < TWQ_POLICY_CHAIN; i++) {
		if (config->policy[i].kind == TWQ_POLICY_NEW_THREAD)
			most = max(most, config->policy[i].limit);
	}
	return most;
}

static void check_counters(struct pool *pool)
{
	struct twq_stats now, *last = &pool->last;

	observe((twq_pool_stats(pool->twq, &now), 0));
	expect(now.submitted == now.pending + all_ended(&now),
	       "the counters do not add up: %lu submitted, %u pending, %lu ended", now.submitted,
	       now.pending, all_ended(&now));
	expect(now.state >= last->state, "the pool's state goes back");
	expect(now.completed >= last->completed && now.failed >= last->failed &&
		       now.cancelled >= last->cancelled && now.discarded >= last->discarded &&
		       now.expired >= last->expired && now.rejected >= last->rejected &&
		       now.largest >= last->largest && now.submitted >= last->submitted &&
		       now.threads_started >= last->threads_started,
	       "a counter goes down");
	expect(now.workers <= now.largest && now.largest <= pool->most_workers,
	       "%u workers, and %u at most, where max is %u", now.workers, now.largest,
	       pool->most_workers);
	expect(now.active + now.sleeping <= now.workers,
	       "%u of %u workers are active and %u asleep", now.active, now.workers, now.sleeping);
	expect(now.state < TWQ_TIDYING ||
		       !(now.pending + now.workers + now.one_off + now.blocked + pool->running),
	       "the pool ends before it is empty");
	if (pool_is_steady(pool)) {
		expect(!now.one_off || now.one_off <= most_one_offs(&pool->config),
		       "there are %u one-off threads", now.one_off);
		expect(now.queued <= pool->config.queue || now.state >= TWQ_STOP,
		       "%u are queued where queue is %u", now.queued, pool->config.queue);

		expect(now.workers >= min(last->workers, pool->config.core) ||
			       pool->config.core_timeout || now.state != TWQ_RUNNING,
		       "a worker retires within core");
	}
	memcpy(last, &now, offsetof(struct twq_stats, time_queued));
}

/* Any other look would lock the pool, and so close them. */
static void check_local_queues(struct pool *pool)
{
	expect(!observe(shell_has_sleeping_worker(pool->twq)),
	       "a worker sleeps while another has a local queue");
	for_each_job(job)
		expect(job->pool != pool || !job->task || job->state != TWQ_TASK_QUEUED ||
			       !job->life.placed || !job_keeps_its_turn(job),
		       "job %u waits while a local queue may pass it", job->id);
}

void model_look(void)
{
	for_each_live_pool(pool)
		(has_local_queues(pool) ? check_local_queues : check_counters)(pool);
	lanes_look();
}

static bool is_full(const struct view *view)
{
	const struct twq_stats *stats = &view->stats;

	return stats->workers >= view->config.max &&
	       view->in_ring + stats->active >= (uint64_t)view->config.max + view->config.queue;
}

static bool has_had_external_jobs(const struct pool *pool)
{
	for_each_job(job) {
		if (job->pool == pool && job->io)
			return true;
	}
	return false;
}

/* It may be holding up the thread that shuts the pool down. */
bool has_sleeping_callback(const struct pool *pool)
{
	for_each_bit(id, sim.parked) {
		for (const struct activity *at = sim_thread(id)->activity; at; at = at->outer) {
			if (at->kind == IN_CALLBACK && at->pool == pool)
				return true;
		}
	}
	return false;
}

static void check_nothing_waits_in_vain(struct pool *pool)
{
	const struct twq_config *config;
	const struct twq_stats *stats;
	struct view view;

	look_at(pool, &view);
	stats = &view.stats;
	config = &view.config;
	expect(!view.in_ring || !stats->sleeping || (pool->suspended && config->freezable),
	       "a task waits while a worker sleeps");
	/* After a failed start it waits for the next try; if there is none, that is a deadlock. */
	expect(!view.in_ring || stats->workers || sim.faults ||
		       (stats->state >= TWQ_STOP && has_sleeping_callback(pool)),
	       "a task waits in a pool without workers");
	/* The kernel counts a worker that is to start when the pause after a failure is over. */
	expect(!stats->idle || stats->workers <= config->max || (sim.faults && sim.traits.kernel),
	       "an idle worker stays above max");
	expect(stats->state < TWQ_STOP || !(view.count + stats->blocked) ||
		       has_sleeping_callback(pool),
	       "tasks wait in a stopped pool");
	expect(stats->state == TWQ_RUNNING || !stats->blocked,
	       "a submitter sleeps through a shutdown");
	/* In the kernel, the timer thread may be waiting for another try at starting it. */
	for (unsigned int i = view.count - stats->delayed; i < view.count; i++)
		expect(view.waiting[i].time_ns > 0 ||
			       (sim.faults && sim.traits.kernel &&
				sim.next_deadline != TWQ_FOREVER) ||
			       (pool->closing && has_sleeping_callback(pool)),
		       "a timer is overdue, and nobody acts on it");
	for_each_job(job)
		expect(job->pool != pool || !job->life.period || job->state != TWQ_TASK_QUEUED ||
			       stats->state == TWQ_RUNNING ||
			       observe(shell_has_outcome(job->task)) || has_sleeping_callback(pool),
		       "periodic job %u stays queued after a shutdown", job->id);
	expect(!config->reclaim || stats->workers || stats->state != TWQ_RUNNING ||
		       (sim.faults && !sim.traits.kernel),
	       "a pool for reclaim has no worker");
	io_check_at_rest(pool, stats);
	if (sim.faults || stats->state >= TWQ_STOP)
		return;
	expect(!(stats->spilled + stats->blocked) || is_full(&view) ||
		       (stats->io >= config->io_depth && has_had_external_jobs(pool)),
	       "a task waits for room that there is");
	expect(!stats->queued || stats->workers >= config->core || stats->state != TWQ_RUNNING,
	       "a task waits below core");
	expect(!stats->queued || config->growth != TWQ_GROWTH_EAGER ||
		       stats->workers >= config->max || stats->state != TWQ_RUNNING,
	       "a task waits below max in an eager pool");
	expect(!stats->queued || config->growth != TWQ_GROWTH_BLOCKED ||
		       stats->workers >= config->max || stats->state != TWQ_RUNNING ||
		       pool->suspended || sim.next_deadline <= sim.now + TWQ_MSEC,
	       "a task waits behind blocked workers, and nobody checks");
}

static void check_waits_for_place(const struct life *life)
{
	expect(observe(shell_has_no_place(life->group ? life->group->twq : NULL,
					  life->lane ? life->lane->twq : NULL)),
	       "a submitter sleeps, though its lane and its window have room");
}

static void check_sleeper(const struct activity *call)
{
	const struct activity *body = call->outer;

	if (call->life && call->job && call->job->life.offered == call->began &&
	    !call->job->life.seen_blocked)
		call->job->life.seen_blocked = model_tick();
	if (call->life && call->life->way == WITH && !call->claimed)
		check_waits_for_place(call->life);
	expect(!call->awaits_end || job_is_pending(call->job),
	       "a waiter sleeps on after job %u has ended", call->job->id);
	if (call->sleeps && body && body->kind == IN_BODY)
		expect(!body->job->life.must_stop && body->pool->state < TWQ_STOP &&
			       !(body->job->life.group && body->job->life.group->is_quiet),
		       "job %u sleeps through a request to stop", body->job->id);
}

void model_at_rest(void)
{
	/* A destroy sleeps for a microsecond at a time while another thread is waking a ring. */
	if (sim.next_deadline <= sim.now + TWQ_USEC)
		return;
	for_each_live_pool(pool)
		(has_local_queues(pool) ? check_local_queues : check_nothing_waits_in_vain)(pool);
	for_each_bit(id, sim.parked) {
		if (sim_thread(id)->activity)
			check_sleeper(sim_thread(id)->activity);
	}
	jobs_check_at_rest();
	lanes_check_at_rest();
}

void model_explain_deadlock(const struct sim_thread *thread)
{
	for (const struct activity *at = thread->activity; at; at = at->outer)
		sim_note("%s %u is in: %s (job %d)", thread->role, thread->id, at->name,
			 at->job ? (int)at->job->id : -1);
}

/* The pool has been idle for longer than any keep-alive. */
void pool_check_idle(struct pool *pool)
{
	struct view view;

	look_at(pool, &view);
	expect(view.stats.workers <=
		       max(view.config.core_timeout ? 0 : view.config.core, view.config.reclaim),
	       "%u workers outstay their keep-alive", view.stats.workers);
}

/* One that an atomic cancel has ended is queued again, only for its callback. */
static bool waits_in_turn(const struct job *job)
{
	return job_keeps_its_turn(job) && !(job->task && observe(shell_has_outcome(job->task)));
}

static bool came_before(const struct job *first, const struct job *second)
{
	return waits_in_turn(first) && first->life.placed &&
	       first->life.placed < second->life.offered;
}

/* A worker has taken @job from the queue. */
void pool_check_turn(struct job *job)
{
	struct view view;

	if (sim.locks_held || !job_keeps_its_turn(job) || has_local_queues(job->pool))
		return;
	look_at(job->pool, &view);
	for (unsigned int i = 0; i < view.count; i++) {
		struct job *other = view.waiting[i].arg;

		expect(!came_before(other, job), "job %u overtakes job %u", job->id, other->id);
	}
}

static void check_eviction(const struct view *view, const struct job *victim)
{
	unsigned int first_queued = view->in_ring - view->stats.queued, place = 0;

	while (place < view->in_ring && view->waiting[place].arg != victim)
		place++;
	if (place == view->in_ring)
		return;
	expect(place >= first_queued, "job %u is evicted from a hand-off", victim->id);
	for (unsigned int i = first_queued; i < place; i++)
		expect(!waits_in_turn(view->waiting[i].arg),
		       "job %u is evicted, and is not the oldest", victim->id);
}

/* -EAGAIN is counted in the same step as it is decided, and so is an eviction. */
void model_trace_reject(struct twq_pool *twq, const struct twq_entry *entry, int verdict)
{
	const struct job *job = twq_entry_call(*entry).arg;
	const struct activity *call = sim.self->activity;
	struct pool *pool = pool_of(twq);
	struct view view;

	if (!pool || sim.locks_held != sim.self->lock_count || has_local_queues(pool))
		return;
	/* One that takes no lock was decided some steps ago. */
	if (!sim.locks_held && sim.switches != call->switches_before)
		return;
	look_at(pool, &view);
	if (verdict == TWQ_DISCARDED && !(call->offered & BIT(job->id)))
		check_eviction(&view, job);
	if (verdict != -EAGAIN || sim.faults || view.stats.spilled || view.stats.blocked)
		return;
	if (call->life && (call->life->lane || (call->life->group && call->life->group->window)))
		return;
	if (job->io)
		expect(view.stats.io >= view.config.io_depth, "I/O is refused below io-depth");
	else
		expect(is_full(&view), "a task is refused while there is room");
}

/* Whether it is taken only by getting room, and waits for that just once. */
static bool only_blocks(const struct job *job)
{
	const struct twq_policy *chain = job->pool->config.policy;

	return job_keeps_its_turn(job) && !job->deadline && !job->disturbed &&
	       (job->life.way == TIMED || (chain[0].kind == TWQ_POLICY_BLOCK && !chain[1].kind));
}

static bool may_have_given_up(const struct job *job)
{
	int64_t timeout =
		job->life.way == TIMED ? job->life.timeout : job->pool->config.policy[0].timeout_ns;

	return timeout && sim.now - job->life.due >= timeout;
}

void model_trace_submit(struct twq_pool *twq, const struct twq_entry *entry)
{
	struct job *job = twq_entry_call(*entry).arg;

	if (!pool_of(twq))
		return;
	job->life.counted = true;
	if (!pool_is_steady(job->pool) || !only_blocks(job))
		return;
	for_each_job(other) {
		const struct life *life = &other->life;

		expect(!life->seen_blocked || life->seen_blocked > job->life.offered ||
			       life->counted || other->pool != job->pool ||
			       !job_is_pending(other) || !only_blocks(other) ||
			       may_have_given_up(other),
		       "job %u passes the blocked submitter of job %u", job->id, other->id);
	}
}

static void check_accounts(struct pool *pool)
{
	const uint64_t *ended = pool->ended;
	struct twq_stats stats;
	uint64_t counted[STATES];

	observe((twq_pool_stats(pool->twq, &stats), 0));
	counted[TWQ_TASK_DONE] = stats.completed;
	counted[TWQ_TASK_FAILED] = stats.failed;
	counted[TWQ_TASK_CANCELLED] = stats.cancelled;
	counted[TWQ_TASK_DISCARDED] = stats.discarded;
	counted[TWQ_TASK_EXPIRED] = stats.expired;
	for (int state = TWQ_TASK_DONE; state < STATES; state++) {
		bool may_hide = state != TWQ_TASK_DONE && state != TWQ_TASK_EXPIRED;

		expect(counted[state] - ended[state] <= (may_hide ? pool->unseen : 0),
		       "%lu tasks are counted as %s, but %lu were", counted[state],
		       twq_task_state_name(state), ended[state]);
		pool->unseen -= counted[state] - ended[state];
	}
	expect(!pool->unseen, "%lu tasks were taken and are not accounted for", pool->unseen);
	expect(stats.rejected - pool->refused <= pool->unseen_refusals,
	       "%lu refusals are counted, but there were %lu", stats.rejected, pool->refused);
	expect(stats.ran_in_caller - pool->ran_in_caller <= stats.cancelled + stats.expired,
	       "ran_in_caller is miscounted");
}

void model_trace_state(struct twq_pool *twq, enum twq_state state)
{
	struct pool *pool = pool_of(twq);

	if (!pool)
		return;
	sim_note("pool %u is in state %s", pool->id, twq_state_name(state));
	expect(state > pool->state, "the pool's state does not advance");
	expect(pool->closing && (state != TWQ_STOP || pool->stopping), "the pool ends unasked");
	expect(state != TWQ_TERMINATED || pool->terminated_hooks == !!(pool->hooks & TERMINATED),
	       "the pool terminates without its hook");
	pool->state = state;
}

/* The caller has set the id and the hooks, and zeroed the rest. */
int pool_create(struct pool *pool, const char *settings)
{
	struct activity call = { .name = "twq_pool_create" };
	struct twq_error error;
	int ret;

	sim_note("pool %u: %s; hooks %#x", pool->id, settings, pool->hooks);
	pool->config = twq_config_default();
	pool->config.hooks = hooks_of(pool);
	expect(!twq_config_parse(&pool->config, settings, &error), "%s: %s", settings,
	       error.message);
	pool->most_workers = pool->config.max;
	ret = calling(&call, twq_pool_create(&pool->config, &pool->twq, &error));
	expect(!ret || sim.faults, "%s: %s", settings, error.message);
	return ret;
}

void pool_destroy(struct pool *pool)
{
	struct activity call = { .name = "twq_pool_destroy" };

	pool->closed_to_users = true;
	while (pool->users)
		sim_block(pool, TWQ_FOREVER);
	pool->closing = true;
	pool->destroying = true;
	pool->stopping |= pool->config.grace_ns != TWQ_FOREVER || pool->reconfigured;
	expect(!calling(&call, twq_pool_destroy(pool->twq)), "the pool cannot be destroyed");
	expect(!pool->twq, "the pool is still published after it was destroyed");
	expect(!pool->hooked_workers && !pool->hooked_tasks, "hooks that come in pairs do not");
	expect(pool->shutdown_hooks == !!(pool->hooks & ON_SHUTDOWN), "on_shutdown was not called");
	for_each_job(job)
		expect(job->pool != pool ||
			       !(job_is_pending(job) || job->running || job->callbacks_to_finish),
		       "job %u outlives its pool", job->id);
}

/* The last moment at which the pool is sure to be there. */
void model_unpublish(struct twq_pool *twq)
{
	struct pool *pool = pool_of(twq);

	if (pool) {
		check_accounts(pool);
		pool->twq = NULL;
	}
}
