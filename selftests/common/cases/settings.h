/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Presets, and settings as text. */
#include "rig.h"

static const char *text_of(struct rig *rig, const struct twq_config *config)
{
	twq_config_format(config, rig->text, sizeof(rig->text));
	return rig->text;
}

static const char *parsed(struct rig *rig, const char *text)
{
	rig->config = twq_config_fixed(1);
	if (twq_config_parse(&rig->config, text, &rig->error))
		FAIL_CASE("'%s': %s", text, rig->error.message);
	return text_of(rig, &rig->config);
}

static void the_presets_are_as_documented(struct rig *rig)
{
	static const struct {
		struct twq_config (*make)(void);
		const char *text;
	} presets[] = {
		{ twq_config_default, "queue=4096\nkeepalive=1m\npolicy=abort\ngrowth=auto" },
		{ twq_config_single, "core=1\nmax=1\nqueue=4096\nkeepalive=1m\npolicy=block\n" },
		{ twq_config_cached, "core=0\nmax=1024\nqueue=0\nkeepalive=1m\npolicy=block\n" },
		{ twq_config_server,
		  "core=25\nmax=200\nqueue=4096\nkeepalive=1m\npolicy=block:1m\ngrowth=eager" },
	};

	CHECK(rig->config.core >= 1 && rig->config.core == rig->config.max);
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		rig->config = presets[i].make();
		CHECK_CONTAINS(text_of(rig, &rig->config), presets[i].text);
	}
	rig->config = twq_config_scheduled(3);
	CHECK_CONTAINS(text_of(rig, &rig->config),
		       "core=3\nmax=3\nqueue=4096\nkeepalive=1m\npolicy=block\n");
}

static void spelling_makes_no_difference(struct rig *rig)
{
	static const char *const spellings[] = {
		"max=8 keepalive=90s policy=block:1500ms,caller-runs core-timeout=on",
		"\xef\xbb\xbf# web\r\nMAX = 8\r\n\r\nKeepAlive\t=\t1.5m # idle\r\n"
		"Policy=Block:1.5s,CALLER_RUNS\r\ncore_timeout= true\r\n",
		"core-timeout=yes\rpolicy =block:1500000us,caller-runs#x\rkeepalive=0.025h\rmax=008",
		"; web\n;max = 3\nmax = '8' ; 0 = none\nkeepalive = 1 min 30 s; idle\n"
		"policy = \"block: 1s 500ms, caller-runs\" core-timeout = 1;",
		"policy = block : 1.5 seconds , caller-runs keepalive = 1m30s max = 8 core-timeout=1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		CHECK_CONTAINS(parsed(rig, spellings[i]),
			       "core=1\nmax=8\nqueue=4096\nkeepalive=90s\n"
			       "policy=block:1500ms,caller-runs\ngrowth=auto\ncore-timeout=on\n");
}

static void values_are_read_as_people_type_them(struct rig *rig)
{
	static const char *const values[][2] = {
		{ "policy = report, block:1s", "\npolicy=report,block:1s\n" },
		{ "policy = spill: 10 , new-thread :2", "\npolicy=spill:10,new-thread:2\n" },
		{ "cpus = 0, 1", "\ncpus=0-1\n" },
		{ "cpus = 0 - 3 , 8 nice = '-5'", "\nnice=-5\ncpus=0-3,8\n" },
		{ "keepalive = 30 s", "\nkeepalive=30s\n" },
		{ "keepalive = \" 30 Seconds \"", "\nkeepalive=30s\n" },
		{ "keepalive = 1 hr 2mins 3 sec", "\nkeepalive=3723s\n" },
		{ "keepalive = 1s2ms3us4ns", "\nkeepalive=1002003004ns\n" },
		{ "keepalive = 5 ms", "\nkeepalive=5ms\n" },
		{ "keepalive = 2 days", "\nkeepalive=48h\n" },
		{ "keepalive = 1h0m0s", "\nkeepalive=1h\n" },
		{ "keepalive = 106751d 24h 1ns", "\nkeepalive=forever\n" },
		{ "stack = 256 KiB", "\nstack=256k\n" },
		{ "stack = 8 MB", "\nstack=8192k\n" },
		{ "stack = 1g", "\nstack=1048576k\n" },
		{ "stack = 0.5 GiB", "\nstack=524288k\n" },
		{ "prestart = 1 histograms = 0", "\nprestart=on\nhistograms=off\n" },
		{ "name = \"web\"", "name=web\n" },
		{ "name = max core = 0", "name=max\ncore=0\n" },
		{ "queue = 8 # was; queue = 9", "\nqueue=8\n" },
		{ "queue = 8 ; max is enough", "\nmax=1\nqueue=8\n" },
	};
	unsigned int cpus = rig->config.core;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		CHECK_CONTAINS(parsed(rig, values[i][0]), values[i][1]);
	parsed(rig, "max = 2 x");
	CHECK_EQ(rig->config.max, 2 * cpus);
}

static void numbers_scale_and_saturate(struct rig *rig)
{
	unsigned int cpus = rig->config.core;

	parsed(rig, "core=1.25x max=3X keepalive=99999999999999999999999h grace=0");
	CHECK_EQ(rig->config.core, (5 * cpus + 3) / 4);
	CHECK_EQ(rig->config.max, 3 * cpus);
	CHECK_EQ(rig->config.keepalive_ns, TWQ_FOREVER);
	CHECK_EQ(rig->config.grace_ns, 0);
}

static void text_parses_back_to_the_same_settings(struct rig *rig)
{
	char *first = scratch(rig, sizeof(rig->text));
	size_t length;

	parsed(rig, "name=a core=0 max=9 queue=0 keepalive=1234567ns growth=eager grace=2h\n"
		    "policy=abort,block:3us,spill:9,new-thread io-depth=7 core-timeout=on\n"
		    "nice=-3 cpus=9,0-2,3,64-65,1023 stack=1.5M prestart=on histograms=on");
	length = twq_config_format(&rig->config, first, sizeof(rig->text));
	CHECK_EQ(strcmp(parsed(rig, first), first), 0);
	CHECK_EQ(rig->config.keepalive_ns, 1234567);
	CHECK_CONTAINS(first, "policy=abort,block:3us,spill:9,new-thread\n");
	CHECK_CONTAINS(first, "nice=-3\ncpus=0-3,9,64-65,1023\nstack=1536k\n");
	CHECK_EQ(twq_config_format(&rig->config, first, 5), length);
	CHECK_EQ(strcmp(first, "name"), 0);
}

static void bad_text_names_its_fault_and_changes_nothing(struct rig *rig)
{
	static const char *const faults[][2] = {
		{ "colour=red", "unknown key 'colour'" },
		{ "max=2 MAX=2", "max: given twice" },
		{ "max", "max: '='" },
		{ "max=", "max: the value is missing" },
		{ "=3", "unknown key ''" },
		{ "max=-1", "max: '-1' is not a whole number" },
		{ "max=1.5", "max: '1.5' is not" },
		{ "max=2,core=1", "max: '2,core=1' is not" },
		{ "io-depth=2x", "io-depth: '2x' is not" },
		{ "max=18446744073709551617", IN_KERNEL ? "limit of 4096" : "limit of 32768" },
		{ "core=40000", "core: 40000 is over the limit" },
		{ "keepalive=30", "keepalive: '30' needs a unit" },
		{ "keepalive=1m 30", "keepalive: '1m 30' needs a unit" },
		{ "keepalive=1 500ms", "keepalive: '1 500ms' needs a unit" },
		{ "keepalive=1,5s", "keepalive: '1,5s' needs a unit" },
		{ "keepalive=3 months", "keepalive: '3 months' needs a unit" },
		{ "keepalive=1s 500m", "from longer units to shorter" },
		{ "core=2; max=8", "';' would make a comment of 'max'" },
		{ "core=2 ;; max = 8", "';' would make a comment of 'max'" },
		{ "core=2 max 8", "max: '='" },
		{ "core=2 colour = red", "unknown key 'colour'" },
		{ "max=1 000", "max: '1 000' is not a whole number" },
		{ "cpus=0 1", "cpus: '0 1' is not a whole number" },
		{ "policy=report block", "'report block' is not one of" },
		{ "name=my pool", "may hold only" },
		{ "name=\"web'", "name: \"web' does not end with its closing quote" },
		{ "name='", "closing quote" },
		{ "name=''", "name: the value is missing" },
		{ "prestart=2", "prestart: '2' is not one of" },
		{ "stack=4096g", "stack: '4096g' is not a size" },
		{ "keepalive=soon", "keepalive: 'soon' is not a duration" },
		{ "policy=drop", "'drop' is not one of abort, caller-runs" },
		{ "policy=abort,", "policy: '' is not one of" },
		{ "policy=abort:1s", "abort takes no argument" },
		{ "policy=block:5", "needs a unit" },
		{ "policy=block:0", "would do nothing" },
		{ "policy=abort,abort,abort,abort,abort", "limited to 4" },
		{ "policy=new-thread:99999", "over the limit" },
		{ "nice=20", "nice: '20' is not between" },
		{ "cpus=3-1", "backwards" },
		{ "cpus=0,1024", "cpus: 1024 is over" },
		{ "stack=4096", "stack: '4096' is not a size" },
		{ "[web]", "unknown key '[web]'" },
		{ "max=\302\2402", "'max=??2' has a character that is not ASCII" },
		{ "growth=lazy", "growth: 'lazy' is not one of auto, queue-first, eager" },
		{ "core-timeout=maybe", "core-timeout: 'maybe'" },
		{ "name=-a", "must begin with" },
		{ "name=a/b", "may hold only" },
		{ "name=abcdefghijklmnopqrstuvwxyz012345", "limit of 31" },
		{ "\033[2J=1", "unknown key '?[2J'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		snprintf(rig->text, sizeof(rig->text), "queue=1\r\n# note\n%s", faults[i][0]);
		CHECK_EQ(twq_config_parse(&rig->config, rig->text, &rig->error), -EINVAL);
		CHECK_CONTAINS(rig->error.message, faults[i][1]);
		CHECK_EQ(rig->error.line, 3);
		CHECK_EQ(twq_config_parse(&rig->config, rig->text, NULL), -EINVAL);
		CHECK_EQ(rig->config.queue, 4096);
	}
}

static void limits_are_exact(struct rig *rig)
{
	char *text = scratch(rig, TWQ_SETTINGS_MAX + 2);

	memset(text, ' ', TWQ_SETTINGS_MAX);
	CHECK_EQ(twq_config_parse(&rig->config, text, NULL), 0);
	text[TWQ_SETTINGS_MAX] = ' ';
	CHECK_EQ(twq_config_parse(&rig->config, text, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "65536");

	make_pool(rig, IN_KERNEL ? "max=4096 queue=1048576" : "max=32768 queue=16777216");
	rig->config.queue++;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, IN_KERNEL ? "limit of 1048576" : "limit of 16777216");
	rig->config.max++;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->other_pool, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, IN_KERNEL ? "limit of 4096" : "limit of 32768");
}

static void settings_made_by_hand_are_checked(struct rig *rig)
{
	memset(&rig->config, 0, sizeof(rig->config));
	CHECK_EQ(twq_pool_create(&rig->config, &rig->pool, NULL), -EINVAL);
	rig->config = twq_config_default();
	memset(rig->config.name, 'a', sizeof(rig->config.name));
	CHECK_EQ(twq_pool_create(&rig->config, &rig->pool, NULL), -EINVAL);
	rig->config = twq_config_default();
	rig->config.policy[0].kind = 99;
	CHECK_EQ(twq_pool_create(&rig->config, &rig->pool, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "policy");
}

/* clang-format off */
#define SETTINGS_CASES(CASE) \
	CASE(the_presets_are_as_documented) \
	CASE(spelling_makes_no_difference) \
	CASE(values_are_read_as_people_type_them) \
	CASE(numbers_scale_and_saturate) \
	CASE(text_parses_back_to_the_same_settings) \
	CASE(bad_text_names_its_fault_and_changes_nothing) \
	CASE(limits_are_exact) \
	CASE(settings_made_by_hand_are_checked)
/* clang-format on */
