/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * I/O tasks, for a shell that has them: a holder that has a thread carry a task out.
 *
 *              put               collect              finish
 *   admission -----> submitted ----------> in flight --------> its callback, on a worker
 *                                           |    ^
 *                                  withdraw v    | collect
 *                                          to cancel
 *
 * Each of a pool's I/O rings has such a thread. task->fn does the same work without a ring, for the
 * policies that run a task aside. The pool's locks cover all that is here.
 */
#ifndef TWQ_CORE_IO_IO_H
#define TWQ_CORE_IO_IO_H

#include <twq/core/io/task.h>
#include <twq/core/submit/submit.h>

/* A submitter gets about so many quick requests done in the time that it takes to wake a ring. */
#define TWQ_IO_TRIES_PER_WAKE 8

/* In task->stage, while it is running. */
enum twq_io_stage {
	TWQ_IO_IN_FLIGHT,
	TWQ_IO_TO_CANCEL,
	TWQ_IO_CANCELLING,
};

struct twq_io_ring {
	struct twq_holder holder;
	struct twq_link link; /* in its pool's list */
	struct twq_list submitted, to_cancel; /* through task->layer.io.link */
	bool asleep, quitting;
	struct twq_action wake;
	unsigned int wake_is_due; /* atomic: @wake is on some thread's list */
	unsigned int wakers; /* atomic: threads that need the ring alive to wake it */
};

struct twq_io_depth {
	struct twq_capacity capacity;
	unsigned int in_use;
};

/* It is pool->shell, from a pool's first request on. */
struct twq_io_pool {
	struct twq_io_depth depth[TWQ_IO_CLASSES];
	struct twq_list rings; /* B and M */
	void *routes; /* B and M: the engine's own */
	enum twq_io_mode mode; /* B and M: the settings that the rings were started for */
	unsigned int ring_count;
	bool calls_back_on_ring; /* done callbacks are brief, and need no worker */
};

/* What the shell supplies. */
struct twq_io_engine {
	/* With the pool's mutex alone. Gives the pool so many rings of that mode. */
	int (*start)(struct twq_pool *pool, enum twq_io_mode mode, unsigned int count);
	/* With the pool locked. */
	struct twq_io_ring *(*route)(struct twq_pool *pool, const struct twq_task *task);
	/* Whether doing the task at once might be cheaper than passing it on. */
	bool (*may_be_quick)(const struct twq_task *task);
	/* Unlocked. Does such a task if that is so, or returns -EAGAIN. */
	long (*try_now)(struct twq_task *task);
	/* Whether the task waits to hear from a peer, and so might never end. */
	bool (*is_endless)(const struct twq_task *task);
	void (*wake)(struct twq_io_ring *ring);
};

extern const struct twq_io_engine twq_io_engine;

static inline struct twq_io_pool *twq_io_of(const struct twq_pool *pool)
{
	return pool->shell;
}

static inline struct twq_io_ring *twq_io_ring_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_io_ring, link);
}

static struct twq_io_ring *twq_io_ring_of(const struct twq_task *task)
{
	return container_of(task->holder, struct twq_io_ring, holder);
}

static struct twq_io_depth *twq_io_depth_for(struct twq_pool *pool, const struct twq_task *task)
{
	return &twq_io_of(pool)->depth[twq_io_class_of(task)];
}

static void twq_io_wake_now(struct twq_action *action, struct twq_deferred *outer __always_unused)
{
	struct twq_io_ring *ring = container_of(action, struct twq_io_ring, wake);

	twq_atomic_swap(&ring->wake_is_due, false);
	twq_io_engine.wake(ring);
	twq_atomic_add(&ring->wakers, -1);
}

/* The ring is woken after the unlock, so that it does not wake into a held lock. */
static void twq_io_wake_later(struct twq_io_ring *ring, struct twq_deferred *later)
{
	if (ring->asleep && !twq_atomic_swap(&ring->wake_is_due, true)) {
		twq_atomic_add(&ring->wakers, 1);
		twq_defer_action(later, &ring->wake);
	}
	ring->asleep = false;
}

/* Gives a task's share of io-depth to whoever waits for one. */
static void twq_io_leave_ring(struct twq_pool *pool, struct twq_task *task,
			      struct twq_deferred *later)
{
	struct twq_io_depth *depth = twq_io_depth_for(pool, task);

	depth->in_use--;
	twq_serve(pool, &depth->capacity, later);
}

static bool twq_io_withdraw(struct twq_pool *pool, struct twq_task *task,
			    struct twq_deferred *later)
{
	struct twq_io_ring *ring = twq_io_ring_of(task);

	if (twq_task_state(task) == TWQ_TASK_QUEUED) {
		twq_list_remove(&ring->submitted, &task->layer.io.link);
		twq_io_leave_ring(pool, task, later);
		return true;
	}
	if (task->stage == TWQ_IO_IN_FLIGHT) {
		task->stage = TWQ_IO_TO_CANCEL;
		twq_list_append(&ring->to_cancel, &task->layer.io.link);
		twq_io_wake_later(ring, later);
	}
	return false;
}

static bool twq_io_must_cancel(struct twq_pool *pool, const struct twq_task *task)
{
	return twq_is_destroying(pool) && twq_io_engine.is_endless(task);
}

static const struct twq_holder_ops twq_io_ring_ops = {
	.kind = TWQ_HOLD_DEVICE,
	.withdraw = twq_io_withdraw,
	.must_cancel = twq_io_must_cancel,
};

/* Silent peers may never make room, and a task that was taken must not wait on that. */
static bool twq_io_has_room(struct twq_pool *pool, struct twq_capacity *capacity, bool is_urgent,
			    const struct twq_deferred *later __always_unused)
{
	struct twq_io_depth *depth = container_of(capacity, struct twq_io_depth, capacity);

	return depth->in_use < pool->config.io_depth ||
	       (is_urgent && depth != &twq_io_of(pool)->depth[TWQ_IO_LOCAL]);
}

static void twq_io_put(struct twq_pool *pool, struct twq_capacity *capacity, struct twq_entry entry,
		       struct twq_deferred *later)
{
	struct twq_task *task = twq_entry_task(entry);
	struct twq_io_ring *ring = twq_io_engine.route(pool, task);

	container_of(capacity, struct twq_io_depth, capacity)->in_use++;
	twq_hold(pool, task, &ring->holder);
	twq_list_append(&ring->submitted, &task->layer.io.link);
	twq_io_wake_later(ring, later);
}

static const struct twq_capacity_ops twq_io_depth_ops = { twq_io_has_room, twq_io_put };

/* Whether the pool has the rings that its settings ask for, or will never need any. */
static bool twq_io_is_ready(const struct twq_pool *pool)
{
	const struct twq_io_pool *io = twq_io_of(pool);

	twq_assert_locked(pool);
	return twq_is_stopped(pool) ||
	       (io && io->mode == pool->config.io && io->ring_count == pool->config.io_rings);
}

/* For the engine's start(), with the pool locked. */
static inline void twq_io_add_ring(struct twq_pool *pool, struct twq_io_ring *ring)
{
	twq_assert_locked(pool);
	ring->holder.ops = &twq_io_ring_ops;
	ring->wake.run = twq_io_wake_now;
	twq_list_append(&twq_io_of(pool)->rings, &ring->link);
}

/* The pool is unlocked, and the caller has a hold on it. */
static int twq_io_start_rings(struct twq_pool *pool)
{
	struct twq_io_pool *io;
	enum twq_io_mode mode;
	unsigned int count;
	bool is_ready;
	int ret;

	twq_mutex_lock(&pool->mutex);
	io = twq_io_of(pool) ?: twq_alloc(sizeof(*io));
	twq_lock_pool(pool);
	is_ready = twq_io_is_ready(pool);
	for (int i = 0; io && i < TWQ_IO_CLASSES; i++)
		io->depth[i].capacity.ops = &twq_io_depth_ops;
	if (!is_ready)
		pool->shell = io;
	mode = pool->config.io;
	count = pool->config.io_rings;
	twq_unlock_pool(pool);
	if (io != twq_io_of(pool))
		twq_free(io);

	ret = is_ready ? 0 : io ? twq_io_engine.start(pool, mode, count) : -ENOMEM;
	if (!is_ready && !ret) {
		twq_lock_pool(pool);
		io->mode = mode;
		io->ring_count = count;
		twq_unlock_pool(pool);
	}
	twq_mutex_unlock(&pool->mutex);
	return ret;
}

/* The done callback of one of @pool's I/O tasks that the caller is, or NULL. */
static const struct twq_callback *twq_io_continuation(const struct twq_pool *pool)
{
	const struct twq_frame *frame = twq_current_frame();
	const struct twq_callback *callback = frame && frame->pool == pool ? frame->callback : NULL;

	return callback && callback->type == &twq_io_type ? callback : NULL;
}

static inline void twq_io_start_timeout(struct twq_task *task, int64_t delay)
{
	if (task->flags & TWQ_IO_HAS_TIMEOUT)
		task->deadline_ns = twq_time_add(twq_deadline(task->layer.io.timeout_ns), delay);
}

static bool twq_io_may_try(const struct twq_task *task)
{
	/* The deadline of a request with a timeout may still be that of its last submit. */
	return twq_io_engine.may_be_quick(task) &&
	       ((task->flags & TWQ_IO_HAS_TIMEOUT) || !twq_is_overdue(task));
}

static void twq_io_try(struct twq_task *task, struct twq_options *options)
{
	options->result = twq_io_engine.try_now(task);
	options->is_resolved = options->result != -EAGAIN;
}

/*
 * Whether the submitter is to try a request that it has claimed. It gives the rings the first
 * requests of a batch, and tries the others meanwhile, so that both end at about the same time.
 */
static bool twq_io_is_for_submitter(struct twq_pool *pool, const struct twq_request *request)
{
	const struct twq_options *options = &request->options;
	const struct twq_task *task = request->entry.arg;
	unsigned int in_use = twq_io_depth_for(pool, task)->in_use;

	if (options->result == -EAGAIN || options->hold || options->may_not_wait ||
	    options->atomic || (task->traits & (TWQ_CANCELLED | TWQ_TAKES_TURNS)) ||
	    !twq_io_may_try(task))
		return false;
	return options->following <= in_use + TWQ_IO_TRIES_PER_WAKE ||
	       in_use >= pool->config.io_depth;
}

static int twq_io_prepare(struct twq_pool *pool, struct twq_request *request,
			  struct twq_deferred *later)
{
	const struct twq_callback *continuation = twq_io_continuation(pool);
	struct twq_options *options = &request->options;
	struct twq_task *task = request->entry.arg;

	if (!request->is_prepared)
		twq_io_start_timeout(task, options->delay_ns);
	request->is_prepared = true;
	if (continuation && !options->hold) {
		options->is_urgent = true;
		options->continues = true;
	}
	options->is_urgent |= options->is_one_of_many && twq_io_class_of(task) != TWQ_IO_LOCAL;
	/* A destroy lets no peer be heard, or one that kept talking would keep the pool alive. */
	if (twq_io_must_cancel(pool, task)) {
		if (continuation && continuation->state == TWQ_TASK_CANCELLED)
			return -ESHUTDOWN;
		options->is_resolved = true;
		options->result = -ECANCELED;
	}
	if (options->is_resolved || twq_is_stopped(pool) ||
	    (!options->continues && !twq_is_open(pool)))
		return 0;
	if (!twq_io_is_ready(pool))
		return twq_do_unlocked(pool, request, twq_io_start_rings, later);
	if (twq_io_is_for_submitter(pool, request)) {
		twq_unlock_request(pool, later);
		twq_io_try(task, options);
		twq_relock_request(pool, request, later);
		return TWQ_AGAIN;
	}
	request->capacity = &twq_io_depth_for(pool, task)->capacity;
	return 0;
}

static struct twq_capacity *twq_io_capacity(struct twq_pool *pool, const struct twq_task *task)
{
	return &twq_io_depth_for(pool, task)->capacity;
}

/* A request that was cut short has -ECANCELED, whatever the reason was. */
static void twq_io_interpret(const struct twq_task *task, enum twq_task_status *state, long *result)
{
	if (*state == TWQ_TASK_FAILED && *result == -ECANCELED)
		*state = !twq_load(&task->stop) && twq_is_overdue(task) ? TWQ_TASK_EXPIRED :
									  TWQ_TASK_CANCELLED;
	else if (*state == TWQ_TASK_FAILED && *result == -ETIMEDOUT && twq_is_overdue(task))
		*state = TWQ_TASK_EXPIRED;
	if (*state == TWQ_TASK_EXPIRED)
		*result = -ETIMEDOUT;
}

/* Queues the continuation of a request that is done, if the in-lock is enough for that. */
static bool twq_io_continue_on_credit(struct twq_pool *pool, struct twq_task *task, long result)
{
	twq_assert_held(&pool->in_lock);
	if (!task->done || !twq_spend_credit(pool, twq_entry_of(task)))
		return false;
	task->traits = TWQ_URGENT;
	twq_set_outcome(task, twq_state_for(result), result);
	twq_enqueue(pool, twq_entry_of(task));
	return true;
}

/*
 * This tries a request before it takes any lock. The try changes nothing in the pool, so a shutdown
 * that comes in the middle of it can still refuse the task.
 */
static int twq_io_submit(struct twq_pool *pool, struct twq_task *task)
{
	struct twq_options options = {};

	twq_might_sleep();
	/* Pairs with twq_task_release(). */
	if (twq_is_running(pool) && twq_task_is_free(task, twq_load_acquire(&task->word)) &&
	    twq_io_may_try(task))
		twq_io_try(task, &options);
	twq_lock(&pool->in_lock);
	if (!options.is_resolved || !twq_io_continue_on_credit(pool, task, options.result))
		return twq_submit_without_credit(pool, twq_entry_of(task), &options);
	twq_unlock_and_wake_worker(pool);
	return 0;
}

const struct twq_task_type twq_io_type = {
	.submit = twq_io_submit,
	.prepare = twq_io_prepare,
	.capacity = twq_io_capacity,
	.interpret = twq_io_interpret,
};

/* Whether a request that is under way is to give up. This needs no lock. */
static bool twq_io_must_give_up(struct twq_pool *pool, const struct twq_task *task)
{
	return twq_load(&task->stop) || twq_is_stopped(pool) || twq_is_overdue(task) ||
	       twq_io_must_cancel(pool, task);
}

/* The rest is for a ring's thread. This returns the next task to start, if there is one. */
static inline struct twq_task *twq_io_collect(struct twq_pool *pool, struct twq_io_ring *ring,
					      struct twq_deferred *later)
{
	struct twq_task *task;

	twq_assert_locked(pool);
	if (!ring->submitted.first || twq_is_stopped(pool))
		return NULL;
	task = container_of(twq_list_pop(&ring->submitted), struct twq_task, layer.io.link);
	task->stage = TWQ_IO_IN_FLIGHT;
	twq_task_set_state(task, TWQ_TASK_RUNNING);
	if (twq_io_must_give_up(pool, task))
		twq_io_withdraw(pool, task, later);
	return task;
}

/* The next task to cut short, if there is one. It must still be finished. */
static inline struct twq_task *twq_io_collect_cancel(struct twq_pool *pool,
						     struct twq_io_ring *ring)
{
	struct twq_task *task;

	twq_assert_locked(pool);
	if (!ring->to_cancel.first)
		return NULL;
	task = container_of(twq_list_pop(&ring->to_cancel), struct twq_task, layer.io.link);
	task->stage = TWQ_IO_CANCELLING;
	return task;
}

/* Whether the thread may sleep until the engine's wake(). It clears @ring->asleep afterwards. */
static inline bool twq_io_may_sleep(struct twq_pool *pool, struct twq_io_ring *ring)
{
	twq_assert_locked(pool);
	ring->asleep = !ring->to_cancel.length && (!ring->submitted.length || twq_is_stopped(pool));
	return ring->asleep;
}

/* The ring has let go of a task. @result is -ECANCELED if it was cut short. */
static inline void twq_io_end(struct twq_pool *pool, struct twq_task *task, long result,
			      struct twq_deferred *later)
{
	if (task->stage == TWQ_IO_TO_CANCEL)
		twq_list_remove(&twq_io_ring_of(task)->to_cancel, &task->layer.io.link);
	twq_unhold(pool, task);
	twq_io_leave_ring(pool, task, later);
	twq_resolve(pool, task, result, twq_io_of(pool)->calls_back_on_ring, later);
}

/* For a pool that has terminated. Takes out a ring that nobody is waking, or returns NULL. */
static inline struct twq_io_ring *twq_io_remove_ring(struct twq_pool *pool)
{
	struct twq_io_ring *ring = NULL;

	twq_lock_pool(pool);
	if (twq_io_of(pool) && twq_io_of(pool)->rings.first) {
		ring = twq_io_ring_of_link(twq_list_pop(&twq_io_of(pool)->rings));
		ring->quitting = true;
	}
	twq_unlock_pool(pool);
	/* Pairs with twq_io_wake_now(), which is between two calls that do not block. */
	while (ring && twq_load_acquire(&ring->wakers))
		twq_sleep(TWQ_USEC);
	return ring;
}

/* Once it has no ring left. The pool may stay in memory, and then answers as one that never had. */
static inline struct twq_io_pool *twq_io_detach(struct twq_pool *pool)
{
	struct twq_io_pool *io;

	twq_mutex_lock(&pool->mutex);
	twq_lock_pool(pool);
	io = twq_io_of(pool);
	pool->shell = NULL;
	twq_unlock_pool(pool);
	twq_mutex_unlock(&pool->mutex);
	return io;
}

#endif
