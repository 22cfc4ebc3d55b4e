/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sets of pools, declared by the sections of one text. */
#include "rig.h"

static int load(struct rig *rig, const char *text)
{
	if (!rig->pools)
		CHECK_EQ(twq_pools_create(&rig->config, &rig->pools), 0);
	return twq_pools_load(rig->pools, text, &rig->error);
}

static const char *section(struct rig *rig, const char *name)
{
	CHECK(twq_pools_find(rig->pools, name));
	return settings_of(rig, twq_pools_find(rig->pools, name));
}

static void sections_declare_pools_and_reload(struct rig *rig)
{
	struct twq_pool *web;

	rig->config = twq_config_fixed(1);
	CHECK_EQ(
		load(rig,
		     "\xef\xbb\xbfQueue = 7\r\n\r\n[web] # first\r\nMAX=4\r\n[ db ]\r\nqueue=9\r\n"),
		0);
	CHECK_CONTAINS(section(rig, "web"), "name=web\ncore=1\nmax=4\nqueue=7\n");
	CHECK_CONTAINS(section(rig, "db"), "name=db\ncore=1\nmax=1\nqueue=9\n");
	CHECK(!twq_pools_find(rig->pools, "mail"));
	web = twq_pools_find(rig->pools, "web");

	CHECK_EQ(load(rig, "[mail]\n[web]\nqueue=500"), 0);
	CHECK(twq_pools_find(rig->pools, "web") == web);
	CHECK_CONTAINS(section(rig, "web"), "max=1\nqueue=500\n");
	CHECK_CONTAINS(section(rig, "db"), "queue=9\n");
	CHECK_EQ(twq_submit(twq_pools_find(rig->pools, "mail"), task(rig, 0)), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
}

static void an_invalid_file_changes_nothing(struct rig *rig)
{
	static const char *const faults[][2] = {
		{ "max=many", "max: 'many'" },
		{ "[web]", "[web]: given twice, first on line 1" },
		{ "[other", "brackets" },
		{ "[a/b]", "may hold only" },
		{ "name=x", "name: " },
		{ "[other] core=9 max=1", "core: 9 is more than max" },
		{ "[taken]", "there is a pool called 'taken'" },
		{ "[db] cpus=1023", "cpus: none of them is online and allowed here" },
	};
	char text[80];

	make_pool(rig, "name=taken");
	CHECK_EQ(load(rig, "[web]\nqueue=1\n[db]"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		snprintf(text, sizeof(text), "[web]\nqueue=200\n[new]\n%s\n", faults[i][0]);
		CHECK(load(rig, text) < 0);
		CHECK_CONTAINS(rig->error.message, faults[i][1]);
		CHECK_EQ(rig->error.line, 4);
		CHECK_CONTAINS(section(rig, "web"), "queue=1\n");
		CHECK(!twq_pools_find(rig->pools, "new"));
	}
	CHECK_EQ(load(rig, "queue=5"), -EINVAL);
	CHECK_EQ(load(rig, "[new]"), 0);
}

static void a_value_or_a_comment_never_swallows_a_section(struct rig *rig)
{
	CHECK_EQ(load(rig, "[a] ; one\ngrace = 1 s [b] grace = 2 s"), 0);
	CHECK_CONTAINS(section(rig, "b"), "\ngrace=2s\n");
	CHECK_EQ(load(rig, "[a]\n[b] ; [c]"), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "a comment of '[c]'");
	CHECK_EQ(rig->error.line, 2);
}

static struct twq_pool *await_shutdown_of(struct rig *rig, const char *name)
{
	struct twq_pool *pool = twq_pools_find(rig->pools, name);

	while (twq_pool_state(pool) == TWQ_RUNNING)
		pause_us(50);
	return pool;
}

/* Runs on pool "b", and hands on to "a" only once both are shut down. */
static long hand_on_late(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;
	struct twq_pool *target = await_shutdown_of(rig, "a");

	return twq_submit(target, task(rig, 1)) ?: twq_kick(target, task(rig, 2));
}

/* It uses up all the hand-overs that its two pools are allowed, so they are not "a" and "b". */
static long bounce(void *arg)
{
	struct rig *rig = arg;
	const char *other = *twq_pool_name(twq_current_pool()) == 'c' ? "d" : "c";

	twq_execute(twq_pools_find(rig->pools, other), bounce, rig);
	return 0;
}

static void a_set_takes_what_its_own_tasks_hand_on_and_still_ends(struct rig *rig)
{
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(load(rig, i ? "[d] [c] [b] [a]" : "[a] [b] [c] [d]"), 0);
		twq_task_init(task(rig, 0), hand_on_late, &rig->probe[0]);
		CHECK_EQ(twq_submit(twq_pools_find(rig->pools, "b"), task(rig, 0)), 0);
		CHECK_EQ(twq_execute(twq_pools_find(rig->pools, "c"), bounce, rig), 0);
		CHECK_EQ(twq_pools_destroy(rig->pools), 0);
		rig->pools = NULL;
		CHECK_EQ(twq_task_result(task(rig, 0)), 0);
		CHECK_EQ(runs(rig, 1) + runs(rig, 2), 2 * (i + 1));
	}
}

static long schedule_late(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;
	struct twq_pool *target = await_shutdown_of(rig, "a");

	rig->probe[0].seen = twq_schedule_periodic(target, task(rig, 1), 0, TWQ_MSEC, 0);
	return twq_schedule(target, task(rig, 2), HOUR);
}

static void a_set_that_is_being_destroyed_takes_no_timer(struct rig *rig)
{
	CHECK_EQ(load(rig, "[a] [b]"), 0);
	twq_task_init(task(rig, 0), schedule_late, &rig->probe[0]);
	CHECK_EQ(twq_submit(twq_pools_find(rig->pools, "b"), task(rig, 0)), 0);
	CHECK_EQ(twq_pools_destroy(rig->pools), 0);
	rig->pools = NULL;
	CHECK_EQ(twq_task_result(task(rig, 0)), -ESHUTDOWN);
	CHECK_EQ(rig->probe[0].seen, -ESHUTDOWN);
}

/* clang-format off */
#define POOLFILES_CASES(CASE) \
	CASE(sections_declare_pools_and_reload) \
	CASE(an_invalid_file_changes_nothing) \
	CASE(a_value_or_a_comment_never_swallows_a_section) \
	CASE(a_set_takes_what_its_own_tasks_hand_on_and_still_ends) \
	CASE(a_set_that_is_being_destroyed_takes_no_timer)
/* clang-format on */
