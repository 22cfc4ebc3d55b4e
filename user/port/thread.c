// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include "compiler.h"
#include "port/starter.h"
#include "port/system.h"
#include "port/thread.h"

void twq_thread_defaults_init(struct twq_thread_defaults *defaults)
{
	twq_attributes_read(&defaults->attributes);
	pthread_sigmask(SIG_BLOCK, NULL, &defaults->blocked);
	defaults->starter = twq_starter_get(&defaults->attributes);
}

void twq_thread_defaults_destroy(struct twq_thread_defaults *defaults)
{
	twq_starter_put(defaults->starter);
	defaults->starter = NULL;
}

static void *run(void *arg)
{
	struct twq_thread *thread = arg;

	thread->main(thread);
	return NULL;
}

static int create(struct twq_thread *thread, unsigned int stack_kib)
{
	pthread_attr_t options;
	pthread_t id;
	int ret = pthread_attr_init(&options);

	if (ret)
		return -ret;
	if (stack_kib)
		ret = pthread_attr_setstacksize(&options, (size_t)stack_kib * 1024);
	ret = ret ?: pthread_create(&id, &options, run, thread);
	pthread_attr_destroy(&options);
	return -ret;
}

struct start {
	struct twq_thread *thread;
	const struct twq_thread_request *request;
};

static int start_here(void *arg)
{
	const struct start *start = arg;
	const struct twq_thread_request *request = start->request;
	const struct twq_hooks *hooks = request->hooks;
	struct twq_thread *thread = start->thread;
	char name[TWQ_THREAD_NAME_SIZE];
	sigset_t old;
	int ret;

	twq_attributes_read(&thread->inherited);
	if (twq_starter_outranks(request->defaults->starter, &thread->inherited))
		return twq_starter_call(request->defaults->starter, start_here, arg);
	/* The thread may be gone before a hook has finished with its name. */
	memcpy(name, thread->name, sizeof(name));
	/* No handler may run on the thread before it has its own mask. */
	twq_block_signals(&old);
	if (hooks && hooks->start_thread)
		ret = hooks->start_thread(hooks->context, name, thread);
	else
		ret = create(thread, request->stack_kib);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}

int twq_thread_start(struct twq_thread *thread, const struct twq_thread_request *request)
{
	/* It is the pool's name that gives way to the kernel's limit. */
	int room = TWQ_THREAD_NAME_SIZE - 2 - (int)strlen(request->suffix);

	snprintf(thread->name, sizeof(thread->name), "%.*s-%s", max(room, 0), request->pool_name,
		 request->suffix);
	thread->main = request->main;
	thread->defaults = request->defaults;
	thread->is_helper = request->is_helper;
	return start_here(&(struct start){ thread, request });
}

void twq_thread_attach(struct twq_thread *thread)
{
	/* Not left to pthread_create(), which may store it after the thread has retired. */
	thread->id = pthread_self();
	pthread_setname_np(thread->id, thread->name);
	twq_attributes_restore(&thread->defaults->attributes, &thread->inherited);
	if (!thread->is_helper)
		pthread_sigmask(SIG_SETMASK, &thread->defaults->blocked, NULL);
}

void twq_thread_join(struct twq_thread *thread)
{
	pthread_join(thread->id, NULL);
}

/* A thread of which nothing can be read counts as blocked, so that no task waits for ever. */
bool twq_thread_is_runnable(int thread_id)
{
	char path[48], text[64] = "";
	const char *name_end;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread_id);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	name_end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	close(fd);
	return name_end && !strncmp(name_end, ") R", 3);
}

static int set_cpus(struct twq_thread *thread, const struct twq_placement *placement)
{
	const struct twq_attributes *defaults = &thread->defaults->attributes;
	cpu_set_t named = {};

	for (unsigned int cpu = 0; cpu < TWQ_MAX_CPUS; cpu++) {
		if (twq_has_cpu(placement->cpus, cpu))
			CPU_SET(cpu, &named);
	}
	thread->has_cpus = CPU_COUNT(&named);
	return thread->has_cpus ? sched_setaffinity(0, sizeof(named), &named) :
				  sched_setaffinity(0, sizeof(defaults->cpus), defaults->cpus);
}

int twq_thread_place(struct twq_thread *thread, const struct twq_placement *placement,
		     const char **failed_key)
{
	*failed_key = "cpus";
	if ((twq_names_cpus(placement->cpus) || thread->has_cpus) && set_cpus(thread, placement))
		return -errno;
	*failed_key = "nice";
	if ((placement->nice || thread->has_nice) &&
	    setpriority(PRIO_PROCESS, 0, placement->nice ?: thread->defaults->attributes.nice))
		return -errno;
	thread->has_nice = placement->nice;
	return 0;
}

bool twq_stack_is_low(void)
{
	static __thread uintptr_t bottom;
	static __thread size_t size = SIZE_MAX;
	pthread_attr_t options;

	if (size == SIZE_MAX) {
		size = 0;
		if (!pthread_getattr_np(pthread_self(), &options)) {
			pthread_attr_getstack(&options, (void **)&bottom, &size);
			pthread_attr_destroy(&options);
		}
	}
	/* This is false on a coroutine's stack too, of which nothing is known. */
	return (uintptr_t)__builtin_frame_address(0) - bottom < size / 4;
}

/*
 * The unwinder asks this about twq_call_guarded()'s frame. An error in the search for a handler
 * has the C++ runtime call std::terminate(). pthread_exit() makes no search, and so gets through.
 */
__used __attribute__((__visibility__("hidden"))) _Unwind_Reason_Code
twq_refuse_exception(int version __always_unused, _Unwind_Action actions)
{
	return actions & _UA_SEARCH_PHASE ? _URC_FATAL_PHASE1_ERROR : _URC_CONTINUE_UNWIND;
}

noinline long twq_call_guarded(twq_fn fn, void *arg)
{
	long result = fn(arg);

	/* 0x1b says that the address is stored as a 32-bit offset. */
	__asm__ volatile(".cfi_personality 0x1b, twq_refuse_exception" : "+r"(result));
	return result;
}
