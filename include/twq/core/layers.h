/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the layers keep for each pool. The letters are its locks; see struct twq_pool. */
#ifndef TWQ_CORE_LAYERS_H
#define TWQ_CORE_LAYERS_H

#include <twq/core/pool/commit.h>

/* Lets some submits into a pool that is shut down. */
struct twq_exemption {
	/* With the pool locked. Whether the calling thread's is one. */
	bool (*applies)(struct twq_exemption *exemption, struct twq_pool *pool);
};

/* A look at a pool that is due in a while. See watch/check.h. */
struct twq_check {
	struct twq_pool *pool;
	struct twq_timer timer;
	struct twq_action action;
	bool is_under_way; /* B: the timer is armed, or the action is to come */
};

/* What earlier looks at a pool have seen. See inspect/age.h. */
struct twq_history {
	struct twq_sighting {
		unsigned int arrivals;
		int64_t time;
	} sighting[8]; /* the oldest first */
	unsigned int sightings;
	unsigned int progress; /* how many tasks had finished at @waiting_since */
	int64_t waiting_since; /* if @has_waited */
	bool has_waited; /* each look since then has seen tasks wait, and none finish */
	bool is_logged; /* as a stall */
};

/* Who made a pool. */
enum twq_origin {
	TWQ_BY_PROGRAM,
	TWQ_BY_LAYER, /* it is in no registry, and the shell is not told of it */
	TWQ_BY_OPERATOR, /* its name keeps no program's pool from being made */
};

/* See group/local.h. L is its own lock. */
struct twq_local_queue {
	struct twq_lock lock;
	bool is_open; /* B and L */
	struct twq_list tasks; /* L */
	unsigned int submitted, completed; /* L */
	int64_t deadline;
	struct twq_link link; /* O */
};

struct twq_local_queues {
	struct twq_list open; /* B; thieves rotate it under O */
	unsigned int arrivals, workers; /* B: the pool's counts when they were last looked at */
	unsigned int others_end; /* B: by this count of takes, only members' are left in it */
	uint64_t submitted, completed; /* B: through queues that have been closed */
};

/* Every pool is allocated as one of these. */
struct twq_layers {
	struct twq_pool pool; /* it comes first, and so is aligned as twq_alloc() aligns */
	struct twq_link registry_link; /* R */
	struct twq_exemption *exemption; /* B */
	struct twq_local_queues local;
	char asked_name[TWQ_NAME_SIZE]; /* C: the name in its first settings */
	struct twq_check growth_check, stall_check;
	unsigned int failed_checks; /* B: those that are giving up for want of a timer thread */
	unsigned int lacking; /* the growth check's: how many runnable workers it last missed */
	unsigned int quick_checks; /* likewise: how many more are to follow closely */
	struct twq_watchdog watchdog;
	struct twq_history history; /* B */
	struct twq_list lanes; /* B */
	unsigned int lane_numbers; /* B */
	uint64_t ran_in_caller; /* B */
	struct twq_rate_limit reports; /* B */
	uint64_t missed_ticks; /* O */
	enum twq_origin origin; /* C */
	struct twq_team *team; /* B, and set once; read without */
	bool has_periodic_tasks; /* B: or has had */
};

/* Likewise every worker. */
struct twq_worker_layers {
	struct twq_worker worker;
	struct twq_local_queue local;
};

static inline struct twq_layers *twq_layers_of(struct twq_pool *pool)
{
	return container_of(pool, struct twq_layers, pool);
}

/* Calls @start, which starts helper threads, and keeps the pool from terminating meanwhile. */
static inline int twq_with_hold(struct twq_pool *pool, int (*start)(struct twq_pool *pool))
{
	struct twq_deferred later;
	int ret;

	twq_begin(pool, &later);
	twq_commit_and_hold(pool, &later);
	ret = start(pool);
	twq_begin_again(pool, &later);
	twq_commit(pool, &later);
	return ret;
}

/* twq_wake_waiters(), for a caller that holds no lock. */
static inline void twq_wake_waiters_now(const void *key)
{
	struct twq_wakeups wakeups = {};

	twq_wake_waiters(key, &wakeups);
	twq_wakeups_deliver(&wakeups);
}

/* For a wait's condition that needs the out-lock. */
static inline bool twq_lock_and_ask(struct twq_pool *pool, bool (*condition)(void *key), void *key)
{
	bool holds;

	twq_lock(&pool->out_lock);
	holds = condition(key);
	twq_unlock(&pool->out_lock);
	return holds;
}

#endif
