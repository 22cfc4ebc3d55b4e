// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Loads the parts of an input, between its form feeds, into one set of pools. A load that
 * fails changes nothing, and neither does repeating one that has succeeded.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <twq/connector.h>

#include "verify.h"

#define MOST_THREADS 2
#define MOST_NAMES 16

/* What the set holds under each name that the input has in brackets. */
struct survey {
	struct twq_pool *pool[MOST_NAMES];
	struct twq_config config[MOST_NAMES];
	char connector[MOST_NAMES][400];
};

static void *run_thread(void *thread)
{
	twq_thread_run(thread);
	return NULL;
}

/* "core=32768 prestart=on" is valid. */
static int start_few_threads(void *started, const char *name __attribute__((__unused__)),
			     struct twq_thread *thread)
{
	pthread_t id;

	if (atomic_fetch_add((atomic_int *)started, 1) >= MOST_THREADS)
		return -EAGAIN;
	return -pthread_create(&id, NULL, run_thread, thread);
}

static void take_survey(struct twq_pools *pools, const char *input, struct survey *survey)
{
	memset(survey, 0, sizeof(*survey));
	for (int i = 0; i < MOST_NAMES && (input = strchr(input, '[')); i++) {
		struct twq_connector_config connector;
		char name[TWQ_NAME_SIZE];

		if (sscanf(++input, " %31[^] \t\v]", name) == 1)
			survey->pool[i] = twq_pools_find(pools, name);
		if (!survey->pool[i])
			continue;
		twq_pool_config(survey->pool[i], &survey->config[i]);
		assert(!twq_pools_connector(pools, name, &connector));
		twq_connector_config_format(&connector, survey->connector[i],
					    sizeof(survey->connector[i]));
		assert(!twq_connector_config_parse(&connector, NULL, survey->connector[i], NULL));
	}
}

static void verify_load(struct twq_pools *pools, const char *input, const char *text)
{
	struct survey before, after;
	struct twq_error error;

	memset(&error, 0xff, sizeof(error));
	take_survey(pools, input, &before);
	if (twq_pools_load(pools, text, &error)) {
		verify_error(&error, text);
	} else {
		take_survey(pools, input, &before);
		assert(!twq_pools_load(pools, text, NULL));
	}
	take_survey(pools, input, &after);
	for (int i = 0; i < MOST_NAMES; i++)
		assert(before.pool[i] == after.pool[i] &&
		       are_same(&before.config[i], &after.config[i]) &&
		       !strcmp(before.connector[i], after.connector[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *input = strndup((const char *)data, size);
	struct twq_config base = twq_config_fixed(1);
	struct twq_connector_config connector = twq_connector_config_default();
	atomic_int started = 0;
	struct twq_pools *pools;

	base.queue = 8;
	base.hooks.context = &started;
	base.hooks.start_thread = start_few_threads;
	assert(!twq_pools_create_with(&base, &connector, &pools));
	for (const char *rest = input; *rest; rest += *rest == '\f') {
		char *text = strndup(rest, strcspn(rest, "\f"));

		verify_load(pools, input, text);
		rest += strlen(text);
		free(text);
	}
	assert(!twq_pools_destroy(pools));
	free(input);
	return 0;
}
