// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The back end without io_uring. Requests on streams are tried without waiting and
 * then wait in epoll, so they hold no thread. The rest go to a pool of helpers.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "backend.h"
#include "calls.h"

#define MAX_HELPERS 64
#define HELPER_KEEPALIVE_NS (10 * TWQ_SEC)
#define EVENTS_AT_ONCE 64

enum stage {
	WATCHED,
	READY,
	WITH_HELPER,
};

struct poller {
	struct twq_backend backend;
	int epoll, doorbell;
	/* By descriptor, since epoll watches each only once. */
	struct twq_list *watched;
	size_t descriptors;
	struct twq_list ready; /* for another step, once the others have had theirs */
	struct twq_pool *helpers;
	pthread_mutex_t lock;
	struct twq_list returned; /* by helpers, under @lock */
};

static struct poller *poller_of(struct twq_backend *backend)
{
	return container_of(backend, struct poller, backend);
}

static void return_from_helper(struct twq_io *io, long result)
{
	struct poller *poller = io->backend;
	bool first;

	io->result = result;
	pthread_mutex_lock(&poller->lock);
	first = !poller->returned.length;
	twq_list_append(&poller->returned, &io->link);
	pthread_mutex_unlock(&poller->lock);
	if (first)
		eventfd_write(poller->doorbell, 1);
}

static bool is_cancelled(const struct twq_io *io)
{
	return __atomic_load_n(&io->cancelled, __ATOMIC_RELAXED);
}

static long help(void *arg)
{
	struct twq_io *io = arg;

	return_from_helper(io, is_cancelled(io) ? -ECANCELED : twq_io_run(io, is_cancelled));
	return 0;
}

static void find_no_helper(void *context __always_unused, twq_fn fn __always_unused, void *io,
			   enum twq_task_status why __always_unused)
{
	return_from_helper(io, -ENOMEM);
}

static void give_to_helper(struct poller *poller, struct twq_io *io)
{
	int ret;

	io->stage = WITH_HELPER;
	io->backend = poller;
	ret = twq_execute(poller->helpers, help, io);
	if (ret)
		twq_backend_end(&poller->backend, io, ret);
}

static int make_room_for(struct poller *poller, size_t fd)
{
	size_t count = max(2 * poller->descriptors, fd + 64);
	struct twq_list *watched;

	if (fd < poller->descriptors)
		return 0;
	watched = reallocarray(poller->watched, count, sizeof(*watched));
	if (!watched)
		return -ENOMEM;
	memset(watched + poller->descriptors, 0, (count - poller->descriptors) * sizeof(*watched));
	poller->watched = watched;
	poller->descriptors = count;
	return 0;
}

/* Each arming fires once, so a descriptor that nobody waits for may stay until it is closed. */
static int arm(struct poller *poller, int fd, unsigned int events)
{
	struct epoll_event event = { .events = events | EPOLLONESHOT, .data.fd = fd };

	if (!epoll_ctl(poller->epoll, EPOLL_CTL_MOD, fd, &event) ||
	    (errno == ENOENT && !epoll_ctl(poller->epoll, EPOLL_CTL_ADD, fd, &event)))
		return 0;
	return -errno;
}

static unsigned int events_wanted(const struct twq_list *list)
{
	unsigned int events = 0;

	twq_for_each(link, list)
		events |= twq_io_events(twq_io_of_link(link));
	return events;
}

static void watch(struct poller *poller, struct twq_io *io)
{
	int ret = make_room_for(poller, io->fd) ?:
						  arm(poller, io->fd,
						      events_wanted(&poller->watched[io->fd]) | twq_io_events(io));

	io->stage = WATCHED;
	if (ret == -EPERM)
		give_to_helper(poller, io); /* epoll does not take this kind of file */
	else if (ret)
		twq_backend_end(&poller->backend, io, ret);
	else
		twq_list_append(&poller->watched[io->fd], &io->link);
}

/* Returns false, having put the request nowhere, if it has to wait. */
static bool try_step(struct poller *poller, struct twq_io *io)
{
	long result = twq_io_step(io);

	if (twq_io_must_retry_later(io, result)) {
		give_to_helper(poller, io);
		return true;
	}
	if (twq_io_advance(io, result)) {
		twq_backend_end(&poller->backend, io, io->result);
	} else if (!io->waits) {
		io->stage = READY;
		twq_list_append(&poller->ready, &io->link);
	}
	return !io->waits;
}

static void poller_start(struct twq_backend *backend, struct twq_io *io)
{
	struct poller *poller = poller_of(backend);

	if (!io->stream)
		give_to_helper(poller, io);
	else if (!try_step(poller, io))
		watch(poller, io);
}

static void poller_cancel(struct twq_backend *backend, struct twq_io *io)
{
	struct poller *poller = poller_of(backend);

	__atomic_store_n(&io->cancelled, true, __ATOMIC_RELAXED);
	if (io->stage == WITH_HELPER)
		return;
	twq_list_remove(io->stage == READY ? &poller->ready : &poller->watched[io->fd], &io->link);
	twq_backend_end(&poller->backend, io, -ECANCELED);
}

/* Once a transfer finds nothing to do, those behind it in the same direction would not either. */
static void serve(struct poller *poller, int fd, unsigned int events)
{
	struct twq_list *list = &poller->watched[fd];
	unsigned int exhausted = ~0U;
	int ret;

	for (unsigned int left = list->length; left; left--) {
		struct twq_io *io = twq_io_of_link(twq_list_pop(list));
		unsigned int wanted = twq_io_events(io);

		if ((events & (wanted | EPOLLERR | EPOLLHUP)) && wanted != exhausted) {
			if (try_step(poller, io))
				continue;
			exhausted = wanted;
		}
		twq_list_append(list, &io->link);
	}
	ret = list->length ? arm(poller, fd, events_wanted(list)) : 0;
	while (ret && list->first)
		twq_backend_end(&poller->backend, twq_io_of_link(twq_list_pop(list)), ret);
}

static void collect_from_helpers(struct poller *poller)
{
	struct twq_link *link;

	pthread_mutex_lock(&poller->lock);
	while ((link = twq_list_pop(&poller->returned)))
		twq_list_append(&poller->backend.ended, link);
	pthread_mutex_unlock(&poller->lock);
}

static void poller_run(struct twq_backend *backend, bool may_sleep)
{
	struct poller *poller = poller_of(backend);
	struct epoll_event events[EVENTS_AT_ONCE];
	int count;

	for (unsigned int left = poller->ready.length; left; left--)
		poller_start(backend, twq_io_of_link(twq_list_pop(&poller->ready)));
	may_sleep &= !poller->ready.length && !backend->ended.length;
	count = epoll_wait(poller->epoll, events, ARRAY_SIZE(events), may_sleep ? -1 : 0);
	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == poller->doorbell)
			collect_from_helpers(poller);
		else
			serve(poller, events[i].data.fd, events[i].events);
	}
}

static void poller_close(struct twq_backend *backend)
{
	struct poller *poller = poller_of(backend);

	twq_pool_destroy(poller->helpers);
	if (poller->epoll >= 0)
		close(poller->epoll);
	pthread_mutex_destroy(&poller->lock);
	free(poller->watched);
	free(poller);
}

int twq_epoll_open(struct twq_backend **backend, int doorbell)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.fd = doorbell };
	struct poller *poller = calloc(1, sizeof(*poller));
	struct twq_config config = twq_config_cached();
	int ret;

	if (!poller)
		return -ENOMEM;
	poller->backend =
		(struct twq_backend){ poller_start, poller_cancel, poller_run, poller_close, {} };
	poller->doorbell = doorbell;
	pthread_mutex_init(&poller->lock, NULL);
	config.max = MAX_HELPERS;
	config.queue = TWQ_UNBOUNDED;
	config.keepalive_ns = HELPER_KEEPALIVE_NS;
	config.hooks.on_drop = find_no_helper;

	poller->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (poller->epoll < 0 || epoll_ctl(poller->epoll, EPOLL_CTL_ADD, doorbell, &event))
		ret = -errno;
	else
		ret = twq_pool_create(&config, &poller->helpers, NULL);
	if (ret)
		poller_close(&poller->backend);
	else
		*backend = &poller->backend;
	return ret;
}
