/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of a random program share. */
#ifndef SIM_RANDOM_H
#define SIM_RANDOM_H

#include "programs.h"

#define MOST_CLIENTS 3
#define MOST_DEPTH 3

/* Who acts. */
struct actor {
	struct pool *home; /* NULL for a client */
	struct job *job; /* whose body or callback it is */
	bool is_callback, is_late;
	uint64_t children;
	struct pool *pool; /* that this act is on */
};

struct program {
	unsigned int acts_left, nesting_odds, deadline_odds, callback_odds, io_odds, pool_count;
	uint64_t repertoire; /* a few kinds of act at a time reach deeper than all at once */
	uint64_t shared; /* tasks that anybody may submit, wait for or cancel */
	uint64_t composed; /* those of them that may be given inputs or a lane */
	bool composes;
	unsigned int again_odds;
	struct lane *lanes[POOLS]; /* may be NULL */
	struct group groups[SIM_TASKS]; /* each pool's own, and then those of single acts */
	unsigned int group_count, client_count;
	struct sim_thread *clients[MOST_CLIENTS + 1];
};

extern struct program program;

/* random.c */
long any_body(struct job *job);
void any_callback(struct job *job);

/* acts.c */
struct job *new_job(struct actor *actor, bool is_task);
struct job *any_task(struct actor *actor, bool of_this_pool);
struct group *any_new_group(struct pool *pool);
void use_group(struct group *group, bool may_wait_for_ever);
void act(struct actor *actor);
uint64_t any_repertoire(void);

/* graphs.c */
void add_shared_lane(struct pool *pool);
void act_compose(struct actor *actor);
void act_promise(struct actor *actor);
void act_fulfil(struct actor *actor);
void act_use_lane(struct actor *actor);
void act_own_graph(struct actor *actor);
void ask_to_run_again(struct actor *actor);

#endif
