/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's data, and the questions that can be asked of it. */
#ifndef TWQ_CORE_POOL_H
#define TWQ_CORE_POOL_H

#include <twq/core/agenda.h>
#include <twq/core/lib/time.h>
#include <twq/core/queue/ring.h>

#define TWQ_STATE_SHIFT 28
#define TWQ_WORKERS_MASK ((1U << TWQ_STATE_SHIFT) - 1)
#define TWQ_TASK_STATES (TWQ_TASK_EXPIRED + 1)

/* A thread's stay in a pool, running its tasks or callbacks. Frames nest. */
struct twq_frame {
	struct twq_context context;
	struct twq_link link; /* B: in pool->frames */
	struct twq_pool *pool;
	struct twq_frame *outer;
	struct twq_parker *parker; /* the thread's one parker: the outermost frame's */
	struct twq_parker own_parker;
	struct twq_worker *worker; /* if the thread is a worker of this pool */
	int thread_id; /* of a thread that the pool started */
	unsigned int depth; /* how many frames it is inside */
	enum twq_signals signals; /* whether a signal is a request to stop */

	struct twq_entry entry; /* O: what it runs, or ran last */
	bool running; /* O: @entry has not ended */
	bool periodic; /* O: if @entry is a task */
	bool observed; /* O: @coarse_start is set */
	bool hooked; /* O: and besides, @entry is timed or has hooks */
	bool timed; /* O: for the histograms */
	int64_t coarse_start; /* O */
	int64_t queued_at, started_at; /* O: if @timed */
	int64_t returned_at; /* only its own thread looks */
	const struct twq_task *ending; /* O: it is calling this task's done */
	const struct twq_group *ending_group; /* O: and this is that task's group */
	unsigned int incarnation; /* O: that task's */
	struct twq_link callback_link; /* O: in pool->callbacks meanwhile */
	bool was_cancelled; /* O: likewise */
	bool watched; /* O: twq_task_cancel_sync() waits for that */

	bool must_not_wait; /* the thread keeps time, carries I/O or counts as idle */
	bool rejecting; /* a reject policy has caused this callback */
	bool serves_outer; /* it runs a task that is the outer one's to stop */
	bool in_callback; /* only its own thread looks */
	bool continuing; /* likewise: the callback continues an external task */
};

enum twq_role {
	TWQ_WORKER,
	TWQ_ONE_OFF,
	TWQ_TIMEKEEPER,
};

/* What a worker knows of the rate at which tasks end; see pace.h. */
struct twq_pace {
	unsigned int countdown; /* tasks until it reviews that */
	unsigned int patience; /* what the countdown starts from after it has stood aside */
	unsigned int finished; /* out.finished at the last review */
	int64_t time; /* of that, or 0 if it had the tasks to itself */
	int64_t task_ns; /* from one end to the next, among all workers */
	bool stands_aside;
};

/* A thread that a pool has started, whatever its role. */
struct twq_worker {
	struct twq_frame frame;
	struct twq_thread thread;
	enum twq_role role;
	unsigned int number;
	struct twq_start *start; /* B: see staff.h */
	struct twq_link sleep_link; /* I: in pool->in.sleepers while @asleep */
	unsigned int asleep; /* I; the worker reads it without */
	int64_t idle_since; /* this and the rest: only the worker looks */
	unsigned int streak; /* tasks taken since it last ran dry */
	struct twq_pace pace;
	bool is_in_demand; /* its last sleep was short */
	bool retired;
	unsigned int placement; /* the pool->placement that it has applied */
	void *data;
};

/* Those who wait for one resource, in the order in which they will get it. */
struct twq_line {
	struct twq_list urgent; /* tasks that were taken and cannot be refused */
	struct twq_list tickets; /* sleeping submitters and spilled tasks */
	unsigned int blocked, spilled; /* how many there are of each */
	unsigned int arrivals; /* counts the urgent tasks, and so numbers them */
	unsigned int round_end; /* those before this number pass the first ticket, if @in_round */
	bool in_round;
};

/* One of an engine's threads, and the tasks that are routed to it. The pool's lock covers it. */
struct twq_channel {
	struct twq_link link; /* in pool->external.channels */
	struct twq_list outbox; /* admitted, but not yet collected */
	struct twq_list flying;
	struct twq_list recalled; /* flying, and to be cut short */
	bool asleep;
	unsigned int ringers; /* atomic: threads that are waking it, and need it alive */
};

/* Runs tasks that need no worker, such as io_uring requests. See external.h. */
struct twq_engine {
	/* Whether io=uring can be had. */
	int (*probe)(struct twq_pool *pool);
	/* With the pool's mutex alone: gives the pool the channels that its settings ask for. */
	int (*start)(struct twq_pool *pool);
	/* With the pool locked. */
	struct twq_channel *(*route)(struct twq_pool *pool, const struct twq_task *task);
	/* Unlocked. Does at once what is cheaper than passing it on, or returns -EAGAIN. */
	long (*try_now)(struct twq_task *task);
	/* Whether the task waits for a peer, and so might never end. */
	bool (*is_endless)(const struct twq_task *task);
	void (*wake)(struct twq_channel *channel);
	/* The pool has terminated. */
	void (*destroy)(struct twq_pool *pool);
};

/* Wake-ups that are put off until the locks are dropped. */
struct twq_wakeups {
	unsigned int count;
	struct twq_wakeup wakeup[4];
};

/* Whose waiters are to be woken once the locks are dropped. The objects may be gone by then. */
struct twq_news {
	const void *task, *group;
};

/* Lets one message through now and then. */
struct twq_rate_limit {
	int64_t next_time;
	unsigned int held_back;
};

/*
 * Locks:
 *   I  in.lock, the submitters'. Taken first.
 *   O  out.lock, the workers'.
 *   B  both to write, either to read. "Locking the pool" takes both.
 *   M  the mutex, for changes that allocate or start a thread. Taken before the others.
 *   R  the registry's lock.
 *   A  atomic.
 *   C  constant from creation on.
 */
struct twq_pool {
	struct {
		struct twq_lock lock;
		bool open; /* I: only a count can keep a task out of the ring */
		int credit; /* I: that count, as of @seen_finished */
		unsigned int seen_finished; /* I */
		uint64_t submitted, rejected; /* I */
		uint64_t discarded; /* I: besides those in out.ended */
		unsigned int shedding; /* I; read without. See shed.h */
		unsigned int shed[2]; /* A: refused and discarded, on top of those above */
		struct twq_list sleepers; /* I: the last is the most recently idle */
	} in twq_cache_aligned;

	struct {
		struct twq_lock lock;
		bool attention; /* B: workers must lock the pool to take a task */
		bool observed, hooked, timed; /* B: for the frames of tasks that start */
		unsigned int busy; /* O: workers that have a task */
		unsigned int notifying; /* O: those of them whose task has ended */
		unsigned int finished; /* O: times a worker came free; read without */
		uint64_t ended[TWQ_TASK_STATES]; /* O */
	} out twq_cache_aligned;

	struct twq_ring ring;

	twq_cache_aligned unsigned int searchers; /* A: idle workers that are awake */

	twq_cache_aligned unsigned int control; /* B: state and worker count; read without */
	struct twq_config config; /* B and M; the name and hooks are C */
	unsigned int stack_kib; /* B: config.stack_kib, to be read without */
	unsigned int room; /* B: likewise, the tasks that fill its queue and workers */
	unsigned int mutex; /* M */
	unsigned int placement; /* B: counts changes of what placement.h applies */
	unsigned int logged_placement; /* A: the last placement whose failure was logged */
	unsigned int placed; /* B: workers that have applied them at all */
	unsigned int misplaced; /* B: those of them that have yet to apply the last */
	struct twq_line line[TWQ_RESOURCES]; /* I */
	struct twq_frame
		*rerun; /* B: its task is queued for a kick while it runs; see schedule.h */
	struct twq_list callbacks; /* O: frames that are calling a done */
	unsigned int incarnations; /* O */
	unsigned int bucket; /* C: in the registry */
	const void *siblings; /* B: see sections.h */
	unsigned int hops; /* A: likewise */
	struct twq_list frames; /* B */
	unsigned int holds; /* B: threads that will come back to it; delays termination */
	unsigned int elsewhere; /* B: tasks that run, but are no worker's own */
	unsigned int one_offs; /* B: threads of the new-thread policy */
	struct twq_list stalls; /* B: workers' untimed waits on this pool */
	unsigned int task_waiters; /* B: threads that wait for a task or a group */
	enum twq_freezing freezing; /* B */
	unsigned int idle_waiters; /* B */
	unsigned int nappers; /* B: see block.h */
	unsigned int unstarted; /* B: counted workers that the unlocker is to start */
	unsigned int starting; /* B: tasks that are not counted until their thread has started */
	bool failing; /* B: a thread is failing tasks that have no worker left */
	bool deferring; /* B: @deferral is under way, and has a hold */
	struct twq_deferral deferral; /* the port's */
	bool destroying; /* B; read without */
	bool is_discarded; /* A: its creation failed */
	bool forked; /* C: a copy in a child process, without its threads */
	struct twq_wakeups wakeups; /* B */
	struct twq_news news; /* B */
	struct twq_worker *last_retired; /* B: the one thread that nobody has joined */

	struct {
		const struct twq_engine *engine; /* C */
		void *data; /* B and M: the engine's own */
		bool started; /* B and M: the engine has, on the current settings */
		bool continues_in_engine; /* B: done callbacks are brief, and need no worker */
		struct twq_list channels; /* B and M */
		struct twq_channel *to_wake; /* B: once the locks are dropped */
		unsigned int in_flight[TWQ_RESOURCES]; /* B: in the channels */
	} external;

	struct {
		struct twq_agenda timers; /* B */
		struct twq_heap deadlines; /* O */
		struct twq_list periodic; /* O: through task->member, wherever they are */
		bool has_keeper; /* B and M; read without */
		bool wants_keeper; /* B: a caller that could not start it has set a deadline */
		bool keeper_asleep; /* B */
		int64_t alarm; /* B: when it will wake by itself */
		struct twq_parker parker; /* A: the timekeeper's */
		unsigned int requested_state; /* A: by a signal handler */
	} time;

	struct {
		unsigned int finished;
		int64_t time, task_ns;
	} drain; /* B: how fast a full queue moves; see block.h */

	struct {
		int64_t time; /* when the timekeeper tries again; 0 if it need not */
		int64_t delay;
		struct twq_rate_limit log;
	} retry; /* B: after a worker failed to start */

	unsigned int largest; /* B */
	uint64_t ran_in_caller, threads_started; /* B */
	uint64_t missed_ticks; /* O */
	struct twq_histogram time_queued, time_running; /* O */
	struct twq_rate_limit failure_log, reports; /* O */

	struct {
		unsigned int end, length;
	} yield_ban; /* A: see pace.h */

	unsigned int thread_numbers; /* A */
	unsigned int references; /* A: keep the memory, not the pool, alive */
	struct twq_link registry_link; /* R */
	void *publication; /* C */
	struct twq_thread_defaults thread_defaults; /* C */
};

/* Needs the in-lock. Locks the rest of the pool. */
static inline void twq_lock_rest(struct twq_pool *pool)
{
	twq_store(&pool->in.shedding, 0);
	twq_lock(&pool->out.lock);
}

static inline void twq_lock_pool(struct twq_pool *pool)
{
	twq_lock(&pool->in.lock);
	twq_lock_rest(pool);
}

/* For a locker that changed nothing; any other calls twq_unlock_pool(). */
static inline void twq_unlock_unchanged(struct twq_pool *pool)
{
	twq_unlock(&pool->out.lock);
	twq_unlock(&pool->in.lock);
}

enum twq_state twq_pool_state(const struct twq_pool *pool)
{
	/* Pairs with twq_set_control(), so that "terminated" shows all that tasks did. */
	return twq_load_acquire(&pool->control) >> TWQ_STATE_SHIFT;
}

const char *twq_pool_name(const struct twq_pool *pool)
{
	return pool->config.name;
}

static inline unsigned int twq_workers(const struct twq_pool *pool)
{
	return pool->control & TWQ_WORKERS_MASK;
}

static void twq_set_control(struct twq_pool *pool, enum twq_state state, unsigned int workers)
{
	twq_assert_held(&pool->in.lock);
	twq_assert_held(&pool->out.lock);
	/* Pairs with twq_pool_state(). */
	twq_store_release(&pool->control, (unsigned int)state << TWQ_STATE_SHIFT | workers);
}

static void twq_set_workers(struct twq_pool *pool, unsigned int workers)
{
	twq_set_control(pool, twq_pool_state(pool), workers);
}

static void twq_advance_state(struct twq_pool *pool, enum twq_state state)
{
	if (state > twq_pool_state(pool)) {
		twq_set_control(pool, state, twq_workers(pool));
		twq_trace(state, pool, state);
	}
}

/* Needs the in-lock. */
static inline void twq_count_taken(struct twq_pool *pool, struct twq_entry entry __maybe_unused)
{
	pool->in.submitted++;
	twq_trace(submit, pool, &entry);
}

/* Needs the in-lock. */
static inline void twq_count_refused(struct twq_pool *pool, struct twq_entry entry __maybe_unused,
				     int error __maybe_unused)
{
	pool->in.rejected++;
	twq_trace(reject, pool, &entry, error);
}

/* Needs the in-lock. */
static void twq_fold_shed(struct twq_pool *pool)
{
	unsigned int discarded = twq_atomic_swap(&pool->in.shed[true], 0);

	pool->in.rejected += twq_atomic_swap(&pool->in.shed[false], 0);
	pool->in.submitted += discarded;
	pool->in.discarded += discarded;
}

static bool twq_is_overstaffed(const struct twq_pool *pool)
{
	return twq_workers(pool) > pool->config.max;
}

/*
 * Idle workers that no task has spoken for; if negative, minus the number of
 * tasks queued. Workers above max will retire instead, and do not count.
 */
static int twq_spare_workers(const struct twq_pool *pool)
{
	int idle = (int)min(twq_workers(pool), pool->config.max) - (int)pool->out.busy;

	return max(idle, 0) - (int)twq_ring_count(&pool->ring);
}

static unsigned int twq_queued(const struct twq_pool *pool)
{
	int spare = twq_spare_workers(pool);

	return spare < 0 ? -spare : 0;
}

static bool twq_line_is_empty(const struct twq_line *line)
{
	return !(line->urgent.length | line->tickets.length);
}

/* The tasks in a line that the pool has taken. */
static unsigned int twq_line_backlog(const struct twq_line *line)
{
	return line->urgent.length + line->spilled;
}

/* Tasks that lack only a worker. */
static unsigned int twq_runnable(const struct twq_pool *pool)
{
	return twq_ring_count(&pool->ring) + twq_line_backlog(&pool->line[TWQ_WORKERS]);
}

static unsigned int twq_in_flight(const struct twq_pool *pool)
{
	unsigned int count = 0;

	for (int resource = TWQ_ENGINE; resource < TWQ_RESOURCES; resource++)
		count += pool->external.in_flight[resource];
	return count;
}

static unsigned int twq_external_backlog(const struct twq_pool *pool)
{
	unsigned int count = twq_in_flight(pool);

	for (int resource = TWQ_ENGINE; resource < TWQ_RESOURCES; resource++)
		count += twq_line_backlog(&pool->line[resource]);
	return count;
}

/* Tasks that were taken, and that may need a worker unless they end first. */
static unsigned int twq_backlog(const struct twq_pool *pool)
{
	return twq_runnable(pool) + twq_external_backlog(pool) +
	       twq_agenda_count(&pool->time.timers);
}

static bool twq_is_idle(const struct twq_pool *pool)
{
	return twq_backlog(pool) == twq_agenda_count(&pool->time.timers) && !pool->out.busy &&
	       !pool->elsewhere && !twq_has_passed(twq_agenda_first_time(&pool->time.timers));
}

/*
 * Whether workers are to start no task. While the system freezes, a pool that somebody waits for
 * goes on, since the waiter may be a task that has to return first. So does one that is ending.
 */
static bool twq_is_paused(const struct twq_pool *pool)
{
	bool awaited = pool->line[TWQ_WORKERS].blocked || pool->task_waiters || pool->idle_waiters;

	return pool->freezing && pool->config.freezable && !pool->destroying &&
	       (pool->freezing == TWQ_FROZEN || !awaited);
}

/* No idle worker will get a task again. */
static bool twq_is_winding_down(const struct twq_pool *pool)
{
	enum twq_state state = twq_pool_state(pool);

	return state >= TWQ_STOP || (state == TWQ_SHUTDOWN && !twq_backlog(pool));
}

static void twq_pool_get(struct twq_pool *pool)
{
	twq_atomic_add(&pool->references, 1);
}

static void twq_pool_put(struct twq_pool *pool)
{
	if (twq_atomic_add(&pool->references, -1) == 1) {
		twq_storage_free(&pool->ring.storage);
		twq_free(pool);
	}
}

#endif
