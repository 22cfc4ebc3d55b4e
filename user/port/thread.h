/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The userspace port's threads. <twq/core/port.h> says what each function does. */
#ifndef TWQ_USER_THREAD_H
#define TWQ_USER_THREAD_H

#include <pthread.h>
#include <signal.h>

#include <twq/core/base.h>

#include "port/attributes.h"

#define TWQ_THREAD_NAME_SIZE 16

struct twq_thread_defaults {
	struct twq_attributes attributes;
	sigset_t blocked;
	struct twq_starter *starter;
};

struct twq_thread {
	pthread_t id;
	char name[TWQ_THREAD_NAME_SIZE];
	void (*main)(struct twq_thread *thread);
	const struct twq_thread_defaults *defaults;
	struct twq_attributes inherited;
	bool is_helper;
	bool has_nice, has_cpus; /* a setting has replaced the default */
};

void twq_thread_defaults_init(struct twq_thread_defaults *defaults);
void twq_thread_defaults_destroy(struct twq_thread_defaults *defaults);
int twq_thread_start(struct twq_thread *thread, const struct twq_thread_request *request);
void twq_thread_attach(struct twq_thread *thread);
int twq_thread_place(struct twq_thread *thread, const struct twq_placement *placement,
		     const char **failed_key);
void twq_thread_join(struct twq_thread *thread);
bool twq_thread_is_runnable(int thread_id);
bool twq_stack_is_low(void);
long twq_call_guarded(twq_fn fn, void *arg);

#endif
