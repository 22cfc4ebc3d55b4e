// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Random settings, small enough that a few tasks reach every limit. */
#include "programs.h"

#define append(text, ...) snprintf(strchr(text, 0), SETTINGS_SIZE - strlen(text), __VA_ARGS__)

static const char *const policies[] = {
	"abort",
	"abort",
	"discard",
	"discard-oldest",
	"discard-oldest",
	"block",
	"block",
	"block:50us",
	"spill",
	"spill:2",
	"report",
	"custom",
	/* An ordered pool refuses these. */
	"caller-runs",
	"new-thread:1",
	"new-thread:3",
};

int64_t any_duration(void)
{
	static const int64_t durations[] = {
		0, TWQ_USEC, 10 * TWQ_USEC, 10 * TWQ_USEC, 100 * TWQ_USEC, TWQ_MSEC, 10 * TWQ_SEC,
	};

	return any_of(durations);
}

static void add_workers(char *text)
{
	unsigned int most = 1 + below(one_in(8) ? 7 : 3);

	append(text, "max=%u core=%u ", most, below(most + 1));
}

static void add_queue(char *text)
{
	static const char *const queues[] = { "0", "0", "1",  "1",  "2",
					      "3", "6", "20", "40", "unbounded" };

	append(text, "queue=%s ", queues[below(ARRAY_SIZE(queues) - sim.traits.kernel)]);
}

static void add_chain(char *text, unsigned int choices)
{
	append(text, "policy=%s", policies[below(choices)]);
	for (int length = 1; length < TWQ_POLICY_CHAIN && one_in(3); length++)
		append(text, ",%s", policies[below(choices)]);
	append(text, " ");
}

static void add_policy(char *text)
{
	add_chain(text, ARRAY_SIZE(policies));
}

/* One of @count entries for each of some keys. */
static void add_extras(char *text, unsigned int odds)
{
	static const char *const extras[][3] = {
		{ "keepalive=0", "keepalive=20us" },
		{ "core-timeout=on", "core-timeout=off" },
		{ "growth=eager", "growth=queue-first", "growth=blocked" },
		{ "prestart=on", "prestart=off" },
		{ "histograms=on", "histograms=off" },

		{ "grace=0", "grace=100us" },
		{ "nice=3", "nice=0" },
		{ "cpus=0", "cpus=0-1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		/* The first few matter most. */
		if (one_in(odds + i / 2))
			append(text, "%s ", extras[i][below(extras[i][2] ? 3 : 2)]);
	}
	if (!sim.traits.kernel && !one_in(odds + 1))
		append(text, "io-depth=%u io-rings=%u io=%s ", 1 + below(2), 1 + below(2),
		       one_in(8) ? "uring" : "auto");
	if (one_in(sim.traits.kernel ? odds : 8 * odds))
		append(text, sim.traits.kernel ? "freezable=on " : "stack=128k ");
}

void any_settings(char text[SETTINGS_SIZE])
{
	*text = 0;
	if (one_in(10)) {
		append(text, "max=1 core=%u ordered=on ", below(2));
		add_chain(text, ARRAY_SIZE(policies) - 3);
	} else {
		add_workers(text);
		add_policy(text);
	}
	add_queue(text);
	add_extras(text, 2);
	if (one_in(4) && !strstr(text, "unbounded") && !strstr(text, "spill") &&
	    !strstr(text, "new-thread") && !strstr(text, "report"))
		append(text, "reclaim=on ");
}

void any_change(char text[SETTINGS_SIZE])
{
	static void (*const parts[])(char *text) = { add_workers, add_workers, add_queue,
						     add_policy };

	*text = 0;
	any_of(parts)(text);
	add_extras(text, 6);
}
