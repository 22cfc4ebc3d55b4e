/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files that drive twq share. */
#ifndef TWQ_BENCH_POOL_H
#define TWQ_BENCH_POOL_H

#include <err.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <twq/twq.h>

#include "bench.h"

/* The fixed preset, with the load's settings and then the command line's. */
static inline __attribute__((format(printf, 1, 2))) struct twq_pool *make_pool(const char *format,
									       ...)
{
	struct twq_config config = twq_config_fixed(options.workers);
	struct twq_error error;
	struct twq_pool *pool;
	char text[128] = "";
	va_list values;

	va_start(values, format);
	if (format)
		vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	if ((*text && twq_config_parse(&config, text, &error)) ||
	    (*options.settings && twq_config_parse(&config, options.settings, &error)) ||
	    twq_pool_create(&config, &pool, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	return pool;
}

/* Unlike require(), it costs a hot loop no call. */
static inline void expect_verdict(int verdict, int expected)
{
	if (verdict != expected)
		errx(EXIT_FAILURE, "twq returned %d, not %d", verdict, expected);
}

static inline long ticket_task(void *ticket)
{
	run_task((long)ticket);
	return 0;
}

/* Holds each worker that comes to it. */
struct gate {
	sem_t reached, open;
};

static inline long wait_at_gate(void *arg)
{
	struct gate *gate = arg;

	sem_post(&gate->reached);
	sem_wait(&gate->open);
	sem_post(&gate->open);
	return 0;
}

static inline void init_gate(struct gate *gate)
{
	sem_init(&gate->reached, 0, 0);
	sem_init(&gate->open, 0, 0);
}

static inline void hold_workers(struct twq_pool *pool, struct gate *gate)
{
	init_gate(gate);
	for (int i = 0; i < options.workers; i++) {
		expect_verdict(twq_execute(pool, wait_at_gate, gate), 0);
		sem_wait(&gate->reached);
	}
}

#endif
