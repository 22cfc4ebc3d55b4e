/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The model: what a program has asked for and what it has seen, kept apart from
 * the core's own books so that the two can be compared.
 */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#include "shell.h"

#define POOLS 2
#define LANES 8
#define STATES (TWQ_TASK_EXPIRED + 1)
/* A tick that is later than any other. */
#define NOT_YET UINT64_MAX

enum hook {
	ON_DROP = 1 << 0,
	ON_ERROR = 1 << 1,
	AROUND_TASK = 1 << 2,
	START_THREAD = 1 << 3,
	AROUND_WORKER = 1 << 4,
	ON_SHUTDOWN = 1 << 5,
	TERMINATED = 1 << 6,
	LOG = 1 << 7,
	ALL_HOOKS = (1 << 8) - 1,
};

struct pool {
	struct twq_pool *twq; /* NULL before it is made and once it has terminated for a destroy */
	unsigned int id, hooks;
	struct twq_config config; /* the first */
	void (*in_hook)(struct pool *pool);
	int (*on_reject)(void);

	/* Each is set before the call that may make it so. */
	bool reconfigured, closing, stopping, destroying, suspended;
	unsigned int most_workers;

	enum twq_state state;
	struct twq_stats last;
	uint64_t ended[STATES], refused, ran_in_caller;
	uint64_t unseen_refusals; /* at most */
	uint64_t unseen; /* twq_execute() calls that were taken, and have not been seen to end */
	unsigned int running, hooked_workers, hooked_tasks, shutdown_hooks, terminated_hooks;
	unsigned int users; /* calls from outside, for which a destroy must wait */
	bool closed_to_users;
	bool continues_in_engine;
};

struct group {
	struct twq_group *twq;
	struct pool *pool;
	bool collects, in_order, fails_fast;
	bool cancelling, cancelled;
	bool is_cancelled_first; /* a cancel began before any member had failed */
	bool is_quiet; /* all threads have waited since it was cancelled */
	unsigned int window; /* the widest so far, or 0 if it has never had one */
	unsigned int collectors;
	uint64_t collections; /* calls that have begun */
	long failure, failure_shown;
};

struct lane {
	struct twq_lane *twq; /* NULL once it is destroyed */
	struct pool *pool;
	unsigned int limit, most_limit, capacity;
	bool by_priority, paused, was_paused, closing;
	uint64_t limit_since, paused_since; /* ticks, or NOT_YET during a change */
	uint64_t left; /* the tick at which a run last returned */
	unsigned int submitters;
	uint64_t taken, refused, found_full;
	struct twq_lane_counts last;
};

struct inputs {
	uint64_t jobs;
	unsigned int flags;
	uint64_t since; /* a tick before the call that was given them */
};

/* How a job is offered. Up to BATCH, it takes its turn in the queue. */
enum way {
	EXECUTE,
	SUBMIT,
	TRY,
	TIMED,
	ATOMIC,
	INTERRUPTIBLE,
	BATCH,
	KICK,
	RECRUIT,
	LATCHED,
	MEMBER,
	INVOKE,
	ONCE,
	PERIODIC,
	WITH,
};

/* A task or a twq_execute() call. A task has one life from each submit to its end. */
struct job {
	unsigned int id;
	struct pool *pool;
	struct twq_task *task; /* NULL for twq_execute() */
	long (*body)(struct job *job);
	void (*on_done)(struct job *job);
	unsigned int depth;
	int64_t deadline, io_duration;
	enum io_kind io; /* 0 if it is no I/O task */
	bool is_promise;

	/* Each is set before the call that may make it so, and stays. */
	unsigned int offers, kicks, delayed_kicks;
	bool was_given_back; /* to on_reject, which its dependents take for a refusal */
	bool disturbed, moved, asked_to_stop;

	enum twq_task_status state;
	unsigned int lives, ends, callbacks_to_finish, callbacks_to_start;
	bool was_cut_off; /* a life of it ended in a way that may void a kick */
	unsigned int uncollected;
	unsigned int waiters; /* on whose behalf any thread may look at the task */
	bool running, in_engine;
	long returned;
	uint64_t started, kicked; /* ticks of model_tick() */
	struct activity *sole_offer; /* while the only submit that there has been is under way */
	uint64_t left[STATES]; /* the tick at which it was last in each */
	int64_t returned_at;
	uint64_t causes; /* a bit for each that it has had */

	/* A promise's fulfilments are numbered, and these sets have a bit for each. */
	unsigned int fulfilments, fulfillers;
	uint64_t results_offered, results_taken, results_shown;

	/* Of the present life. */
	struct life {
		enum way way;
		struct group *group;
		int64_t timeout; /* or a timer's delay */
		int64_t period;
		unsigned int flags;
		struct inputs inputs;
		struct lane *lane;
		int64_t delay;
		int priority;

		int64_t due, running_since;
		uint64_t offered, placed; /* ticks at which the submit began and returned */
		uint64_t seen_blocked; /* a tick at which its submitter slept */
		unsigned int runs, agains;
		bool counted, must_stop, is_done_at_once, owes_run;
	} life;
};

/* What a thread is in the middle of. These nest, and the innermost counts. */
struct activity {
	struct activity *outer;
	enum {
		IN_CALL,
		IN_BODY,
		IN_CALLBACK,
	} kind;
	const char *name;
	struct job *job;
	struct pool *pool;
	uint64_t named; /* the tasks that a call was given, and so may touch */
	uint64_t offered; /* those that it is to submit */
	uint64_t claimed, cancelled; /* those that it has made pending, and ended so */
	const struct life *life; /* that they get */
	uint64_t ran; /* those that have run inside it */
	uint64_t diverted; /* those that the custom policy has placed or refused itself */
	uint64_t latest_visited;
	unsigned int visits;
	bool left_in_use; /* its job was, when it last stored to that; others may submit it after */
	bool awaits_end, sleeps, is_done_at_once;
	uint64_t began;
	int64_t began_at;
	uint64_t switches_before;
};

extern struct pool pools[POOLS];
extern struct job jobs[SIM_TASKS];
extern struct lane lanes[LANES];
extern unsigned int job_count, lane_count;

#define for_each_job(each) for (struct job *each = jobs; each < jobs + job_count; each++)
#define for_each_lane(each)                                                \
	for (struct lane *each = lanes; each < lanes + lane_count; each++) \
		if (each->twq)

/* Evaluates a call of the core outside the simulation. No other thread may hold a lock. */
#define observe(call)                      \
	({                                 \
		sim.observing = true;      \
		__auto_type seen = (call); \
		sim.observing = false;     \
		seen;                      \
	})

/* jobs.c */
uint64_t model_tick(void);
void enter(struct activity *activity);
void leave(struct activity *activity);
struct activity *innermost_frame(void);
void jobs_reset(void);
struct job *job_new(struct pool *pool, bool is_task, long (*body)(struct job *job));
void job_set_done(struct job *job, void (*on_done)(struct job *job));
void job_set_deadline(struct job *job, int64_t timeout);
bool job_is_pending(const struct job *job);
bool job_keeps_its_turn(const struct job *job);
bool job_may_be_cancelled_itself(const struct job *job);
bool job_may_be_cancelled(const struct job *job);
long job_run(void *job);
_Noreturn void job_end_thread(struct job *job);
void job_dropped(struct job *job, enum twq_task_status why);
void jobs_check_at_rest(void);
void jobs_check_at_end(void);

/* pools.c */
int pool_create(struct pool *pool, const char *settings);
void pool_destroy(struct pool *pool);
void pool_check_turn(struct job *job);
bool pool_is_steady(const struct pool *pool);
bool has_local_queues(const struct pool *pool);
bool has_sleeping_callback(const struct pool *pool);
void pool_check_idle(struct pool *pool);

/* io.c */
void job_make_io(struct job *job, enum io_kind io, int64_t duration);

void io_check_end(const struct job *job, long result);
void io_check_at_rest(const struct pool *pool, const struct twq_stats *stats);

/* hooks.c */
struct twq_hooks hooks_of(struct pool *pool);
void visit(void *pool, twq_fn fn, void *job, struct twq_task *task);

/* offers.c and calls.c: the API, with each answer checked. */
int offer(struct job *job, struct life life);
void offer_batch(struct job **batch, unsigned int count);
void invoke(struct job **batch, unsigned int count, bool any, int64_t timeout);

void check_wait(const struct activity *call, long ret, int64_t timeout);
int wait_for(struct job *job, int64_t timeout);
void cancel(struct job *job);
void cancel_sync(struct job *job);
void request_stop(struct job *job);
void reschedule(struct job *job, int64_t delay);
void ask_about(struct job *job);
int sleep_for(int64_t duration);
void reconfigure(struct pool *pool, const char *settings, bool as_text);
void wait_idle(struct pool *pool, int64_t timeout);
void shut_down(struct pool *pool);
void stop(struct pool *pool, bool with_visitor);
bool shut_down_by_signal(struct pool *pool, bool now);
void await_termination(struct pool *pool, int64_t timeout);

/* groups.c */
void group_init(struct group *group, struct pool *pool, unsigned int flags, unsigned int window);
bool group_may_be_cancelled(const struct group *group);
void group_set_window(struct group *group, unsigned int window);
void group_check_window(const struct group *group);
void group_member_ends(struct group *group, long cause);
void group_check_result(struct group *group);
void group_wait(struct group *group, int64_t timeout);
int group_next(struct group *group, int64_t timeout);
void group_cancel(struct group *group);
void group_destroy(struct group *group);

/* compose.c */
bool inputs_may_have_failed(const struct inputs *inputs);
bool inputs_may_be_new(const struct inputs *inputs, uint64_t since);
void inputs_check_start(const struct job *job);
long check_cause(struct job *job, long result);
void job_make_promise(struct job *job);
void fulfil(struct job *job, bool fails, bool is_atomic);
void promise_check_end(struct job *job, long result);
struct job *open_promise(void);
void run_again(struct job *job, struct job *input, int64_t delay);
void compose_check_at_rest(const struct job *job);

/* lanes.c */
struct lane *lane_new(struct pool *pool, unsigned int limit, unsigned int capacity,
		      unsigned int flags);
void lane_set_limit(struct lane *lane, unsigned int limit);
void lane_pause(struct lane *lane, bool paused);
void lane_check_turn(const struct job *job);
void lanes_look(void);
void lanes_check_at_rest(void);
struct lane *paused_lane(void);
void lane_destroy(struct lane *lane);

/* Makes @expression, a call of the API, as the activity @call. */
#define calling(call, expression)                                             \
	({                                                                    \
		long answer;                                                  \
		enter(call);                                                  \
		answer = (expression);                                        \
		leave(call);                                                  \
		sim_note("%s returns %s", (call)->name, answer_name(answer)); \
		answer;                                                       \
	})

const char *answer_name(long answer);

#endif
