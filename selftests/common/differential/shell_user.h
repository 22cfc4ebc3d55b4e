/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the interpreter needs in order to run on libtwq. */
#ifndef TWQ_DIFFERENTIAL_SHELL_USER_H
#define TWQ_DIFFERENTIAL_SHELL_USER_H

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler.h"

#define TWQ_LINUX_NAMES
#include <twq/workqueue.h>

typedef atomic_int atomic_t;
#define atomic_read(counter) atomic_load(counter)
#define atomic_set(counter, value) atomic_store(counter, value)
#define atomic_inc(counter) ((void)atomic_fetch_add(counter, 1))
#define atomic_dec(counter) ((void)atomic_fetch_sub(counter, 1))

struct completion {
	sem_t count;
};

static void init_completion(struct completion *completion)
{
	sem_init(&completion->count, 0, 0);
}

static void complete(struct completion *completion)
{
	sem_post(&completion->count);
}

static void wait_for_completion(struct completion *completion)
{
	while (sem_wait(&completion->count))
		;
}

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

static void release(void *memory)
{
	explicit_bzero(memory, malloc_usable_size(memory));
	free(memory);
}

struct thread {
	pthread_t id;
	void (*function)(void *arg);
	void *arg;
};

static void *run_thread(void *arg)
{
	struct thread *thread = arg;

	thread->function(thread->arg);
	return NULL;
}

static void create_thread(struct thread *thread, void (*function)(void *arg), void *arg)
{
	thread->function = function;
	thread->arg = arg;
	errno = pthread_create(&thread->id, NULL, run_thread, thread);
	if (errno)
		err(EXIT_FAILURE, "pthread_create");
}

static void join_thread(struct thread *thread)
{
	pthread_join(thread->id, NULL);
}

static void call_in_interrupt(void (*function)(void *arg), void *arg)
{
	function(arg);
}

static long long switches_if_asleep(int thread_id)
{
	long long voluntary, forced;
	char text[8192] = "";
	const char *counts;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/self/task/%d/status", thread_id);
	file = fopen(text, "r");
	if (!file)
		return -1;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	counts = strstr(text, "voluntary_ctxt_switches");
	if (!strstr(text, "State:\tS") || !counts ||
	    sscanf(counts, "%*s %lld %*s %lld", &voluntary, &forced) != 2)
		return -1;
	return voluntary + forced;
}

/* The context switches that all other threads have made, or -1 if one of them is awake. */
static long long switches_if_all_sleep(void)
{
	DIR *threads = opendir("/proc/self/task");
	long long all = 0;

	if (!threads)
		err(EXIT_FAILURE, "/proc/self/task");
	for (struct dirent *each; all >= 0 && (each = readdir(threads));) {
		int id = atoi(each->d_name);
		long long switches = id && id != gettid() ? switches_if_asleep(id) : 0;

		all = switches < 0 ? -1 : all + switches;
	}
	closedir(threads);
	return all;
}

static void pause_briefly(void)
{
	usleep(50);
}

#endif
