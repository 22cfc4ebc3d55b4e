/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's data, and the questions that can be asked of it. */
#ifndef TWQ_CORE_POOL_H
#define TWQ_CORE_POOL_H

#include <twq/core/list.h>
#include <twq/core/ring.h>

#define TWQ_STATE_SHIFT 28
#define TWQ_WORKERS_MASK ((1U << TWQ_STATE_SHIFT) - 1)
#define TWQ_TASK_STATES (TWQ_TASK_DISCARDED + 1)

/* A thread's stay in a pool, running its tasks or callbacks. Frames nest. */
struct twq_frame {
	struct twq_context context;
	struct twq_link link; /* B: in pool->frames */
	struct twq_pool *pool;
	struct twq_frame *outer;
	struct twq_parker *parker; /* the thread's one parker: the outermost frame's */
	struct twq_parker own_parker;
	struct twq_entry entry; /* O: what it runs, or ran last */
	enum twq_signals signals; /* whether a signal is a request to stop */
	bool is_worker;
	bool in_callback; /* only its own thread looks */
	bool continuing; /* likewise: the callback continues an external task */
};

struct twq_worker {
	struct twq_frame frame;
	struct twq_thread thread;
	struct twq_link sleep_link; /* I: in pool->in.sleepers while @asleep */
	unsigned int asleep; /* I; the worker reads it without */
	int64_t idle_since; /* this and the rest: only the worker looks */
	unsigned int streak; /* tasks taken since it last ran dry */
	bool spins;
};

/* What a task needs in order to start. */
enum twq_resource {
	TWQ_WORKERS, /* a worker, or a place in the ring */
	TWQ_ENGINE, /* a share of io-depth */
	TWQ_RESOURCES,
};

/* Those who wait for one resource, in the order in which they will get it. */
struct twq_line {
	struct twq_list urgent; /* tasks that were taken and cannot be refused */
	struct twq_list blocked; /* the tickets of sleeping submitters */
};

/* Runs tasks that need no worker, such as io_uring requests. See external.h. */
struct twq_engine {
	/* Something changed for it. Called with the pool locked. */
	void (*notify)(struct twq_engine *engine);
	/* The pool has terminated. */
	void (*destroy)(struct twq_engine *engine);
};

/* Wake-ups that are put off until the locks are dropped. */
struct twq_wakeups {
	unsigned int count;
	struct twq_wakeup wakeup[4];
};

/*
 * Locks:
 *   I  in.lock, the submitters'. Taken first.
 *   O  out.lock, the workers'.
 *   B  both to write, either to read. "Locking the pool" takes both.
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
		uint64_t submitted; /* I */
		struct twq_list sleepers; /* I: the last is the most recently idle */
	} in twq_cache_aligned;

	struct {
		struct twq_lock lock;
		bool attention; /* B: workers must lock the pool to take a task */
		unsigned int busy; /* O: workers that have a task */
		unsigned int notifying; /* O: those of them whose task has ended */
		unsigned int finished; /* O: times a worker came free; read without */
		uint64_t ended[TWQ_TASK_STATES]; /* O */
	} out twq_cache_aligned;

	struct twq_ring ring;

	twq_cache_aligned unsigned int searchers; /* A: idle workers that are awake */

	twq_cache_aligned unsigned int control; /* B: state and worker count; read without */
	struct twq_config config; /* B; the name and hooks are C */
	unsigned int config_version; /* B */
	struct twq_line line[TWQ_RESOURCES]; /* B */
	struct twq_list frames; /* B */
	unsigned int holds; /* B: threads that will come back to it; delays termination */
	unsigned int in_caller; /* B: tasks that their submitters are running */
	unsigned int stuck; /* B: workers that wait, untimed, for room in this pool */
	unsigned int unstarted; /* B: counted workers that the unlocker is to start */
	bool failing; /* B: a thread is failing tasks that have no worker left */
	bool destroying; /* B */
	struct twq_wakeups wakeups; /* B */
	struct twq_worker *last_retired; /* B: the one thread that nobody has joined */

	struct {
		struct twq_engine *engine; /* B: set once; read without */
		struct twq_list outbox; /* B: admitted, but not yet collected */
		unsigned int count; /* B: in the outbox or the engine */
		bool review; /* B: some that the engine has may be due to stop */
	} external;

	unsigned int largest; /* B */
	uint64_t rejected, ran_in_caller, threads_started; /* B */
	int64_t next_log_time; /* O */
	unsigned int unlogged; /* O: failures since the last log line */

	unsigned int thread_numbers; /* A */
	unsigned int references; /* A: keep the memory, not the pool, alive */
	struct twq_link registry_link; /* R */
	void *publication; /* C */
};

static inline void twq_lock_pool(struct twq_pool *pool)
{
	twq_lock(&pool->in.lock);
	twq_lock(&pool->out.lock);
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
	twq_store_release(&pool->control, (unsigned int)state << TWQ_STATE_SHIFT | workers);
}

static void twq_set_workers(struct twq_pool *pool, unsigned int workers)
{
	twq_set_control(pool, twq_pool_state(pool), workers);
}

static void twq_advance_state(struct twq_pool *pool, enum twq_state state)
{
	if (state > twq_pool_state(pool))
		twq_set_control(pool, state, twq_workers(pool));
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
	return !line->urgent.length && !line->blocked.length;
}

/* Tasks that were taken, and that will need a worker unless they end first. */
static unsigned int twq_backlog(const struct twq_pool *pool)
{
	return twq_ring_count(&pool->ring) + pool->line[TWQ_WORKERS].urgent.length +
	       pool->line[TWQ_ENGINE].urgent.length + pool->external.count;
}

/* No idle worker will get a task again. */
static bool twq_is_winding_down(const struct twq_pool *pool)
{
	enum twq_state state = twq_pool_state(pool);

	return state >= TWQ_STOP || (state == TWQ_SHUTDOWN && !twq_backlog(pool));
}

static void twq_pool_put(struct twq_pool *pool)
{
	if (twq_atomic_add(&pool->references, -1) == 1) {
		twq_fifo_free(&pool->ring.fifo);
		twq_free(pool);
	}
}

#endif
