// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The back end that makes plain system calls: for all requests where there is no io_uring,
 * and otherwise for those that a ring hands over. Steps on streams are tried without waiting
 * and then wait in epoll, so they hold no thread. The rest go to a pool of helpers.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "io/backend.h"
#include "io/helpers.h"
#include "io/syscalls.h"

#define EVENTS_AT_ONCE 64
#define RETRY_NS (TWQ_IO_RETRY_MS * TWQ_MSEC)

enum stage {
	UNLISTED, /* a step is being taken here, or the helpers have it */
	WATCHED,
	READY,
	PAUSED,
};

enum queue {
	READERS,
	WRITERS,
	OTHER_POLLS,
	QUEUES,
};

/* The requests that wait for one descriptor, since epoll watches each only once. */
struct watch {
	struct twq_list queue[QUEUES];
	unsigned int other_events; /* what OTHER_POLLS want, and some cancelled ones wanted */
};

struct poller {
	struct twq_backend backend;
	struct twq_backend *owner; /* where requests end */
	int epoll, doorbell, timer;
	struct watch *watches; /* by descriptor */
	size_t descriptors;
	struct twq_list ready; /* for another step, once the others have had theirs */
	struct twq_list paused; /* for another step, when the timer fires */
	struct twq_list timed; /* watched or paused, and not known to have no expiry */
	int64_t timer_due;
	struct twq_helpers helpers;
};

static struct poller *poller_of(struct twq_backend *backend)
{
	return container_of(backend, struct poller, backend);
}

static void end_request(struct poller *poller, struct twq_io *io, long result)
{
	twq_helpers_forget(&poller->helpers, io);
	twq_backend_end(poller->owner, io, result);
}

static int make_room_for(struct poller *poller, size_t fd)
{
	size_t count = max(2 * poller->descriptors, fd + 64);
	struct watch *watches;

	if (fd < poller->descriptors)
		return 0;
	watches = reallocarray(poller->watches, count, sizeof(*watches));
	if (!watches)
		return -ENOMEM;
	memset(watches + poller->descriptors, 0, (count - poller->descriptors) * sizeof(*watches));
	poller->watches = watches;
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

static unsigned int events_wanted(const struct watch *watch)
{
	return (watch->queue[READERS].length ? EPOLLIN : 0) |
	       (watch->queue[WRITERS].length ? EPOLLOUT : 0) | watch->other_events;
}

static enum queue queue_of(const struct twq_io *io)
{
	unsigned int events = twq_io_events(io);

	return events == EPOLLIN ? READERS : events == EPOLLOUT ? WRITERS : OTHER_POLLS;
}

static struct twq_list *list_of(struct poller *poller, const struct twq_io *io)
{
	if (io->stage == WATCHED)
		return &poller->watches[io->fd].queue[queue_of(io)];
	return io->stage == READY ? &poller->ready : &poller->paused;
}

/* The timer fires at most once in RETRY_NS, which bounds the cost of searching @timed. */
static void set_timer(struct poller *poller, int64_t due)
{
	struct itimerspec when = {};
	int64_t now, delay;

	if (due >= poller->timer_due)
		return;
	now = twq_clock();
	delay = max(due - now, RETRY_NS);
	if (now + delay >= poller->timer_due)
		return;
	poller->timer_due = now + delay;
	when.it_value = (struct timespec){ delay / TWQ_SEC, delay % TWQ_SEC };
	timerfd_settime(poller->timer, 0, &when, NULL);
}

/* Finding the expiry costs a system call, so that is left until the timer sees the request. */
static void enlist(struct poller *poller, struct twq_io *io, enum stage stage)
{
	io->stage = stage;
	twq_list_append(list_of(poller, io), &io->link);
	if (stage == PAUSED)
		set_timer(poller, 0);
	if (stage != READY && io->expiry != TWQ_FOREVER) {
		twq_list_append(&poller->timed, &io->timer.link);
		set_timer(poller, io->expiry);
	}
}

static struct twq_io *delist(struct poller *poller, struct twq_io *io)
{
	twq_list_remove(list_of(poller, io), &io->link);
	if (io->stage != READY && io->expiry != TWQ_FOREVER)
		twq_list_remove(&poller->timed, &io->timer.link);
	io->stage = UNLISTED;
	return io;
}

static void watch_request(struct poller *poller, struct twq_io *io)
{
	unsigned int events = twq_io_events(io);
	int ret = make_room_for(poller, io->fd);

	if (!ret)
		ret = arm(poller, io->fd, events_wanted(&poller->watches[io->fd]) | events);
	if (ret == -EPERM) {
		enlist(poller, io, PAUSED); /* epoll does not take this kind of file */
	} else if (ret) {
		end_request(poller, io, ret);
	} else {
		if (queue_of(io) == OTHER_POLLS)
			poller->watches[io->fd].other_events |= events;
		enlist(poller, io, WATCHED);
	}
}

/* For a request that is not over after a step. */
static void go_on(struct poller *poller, struct twq_io *io)
{
	if (io->cancelled)
		end_request(poller, io, -ECANCELED);
	else if (!io->waits && !io->pauses)
		enlist(poller, io, READY);
	else if (io->expiry && twq_clock() >= io->expiry)
		end_request(poller, io, twq_io_expiry_result(io));
	else if (io->pauses)
		enlist(poller, io, PAUSED);
	else
		watch_request(poller, io);
}

static void complete_step(struct poller *poller, struct twq_io *io, long result)
{
	if (twq_io_advance(io, result))
		twq_backend_end(poller->owner, io, io->result);
	else
		go_on(poller, io);
}

static void take_step(struct poller *poller, struct twq_io *io)
{
	if (twq_io_step_may_block(io))
		twq_helpers_give(&poller->helpers, io);
	else
		complete_step(poller, io, twq_io_step(io));
}

/* Gives each request in @list a step, but not again those that return to it. */
static void step_all(struct poller *poller, struct twq_list *list)
{
	for (unsigned int left = list->length; left; left--)
		take_step(poller, delist(poller, twq_io_of_link(list->first)));
}

static void poller_start(struct twq_backend *backend, struct twq_io *io)
{
	io->stage = UNLISTED;
	take_step(poller_of(backend), io);
}

static void poller_cancel(struct twq_backend *backend, struct twq_io *io)
{
	struct poller *poller = poller_of(backend);

	__atomic_store_n(&io->cancelled, true, __ATOMIC_RELAXED);
	if (io->stage != UNLISTED)
		end_request(poller, delist(poller, io), -ECANCELED);
	else if (twq_helpers_withdraw(&poller->helpers, io))
		twq_backend_end(poller->owner, io, -ECANCELED);
}

/* Once a request finds nothing to do, those behind it in the same direction would not either. */
static void serve_queue(struct poller *poller, struct twq_list *queue)
{
	for (unsigned int left = queue->length; left; left--) {
		struct twq_io *io = twq_io_of_link(queue->first);
		long result;

		if (twq_io_step_may_block(io)) {
			twq_helpers_give(&poller->helpers, delist(poller, io));
			continue;
		}
		result = twq_io_step(io);
		if (result == -EAGAIN)
			return;
		complete_step(poller, delist(poller, io), result);
	}
}

static void serve(struct poller *poller, int fd, unsigned int events)
{
	struct watch *watch = &poller->watches[fd];
	unsigned int waiting = 0;
	int ret;

	if (events & (EPOLLERR | EPOLLHUP))
		events = ~0U;
	if (events & (watch->other_events | EPOLLERR)) {
		watch->other_events = 0;
		step_all(poller, &watch->queue[OTHER_POLLS]);
	}
	if (events & EPOLLIN)
		serve_queue(poller, &watch->queue[READERS]);
	if (events & EPOLLOUT)
		serve_queue(poller, &watch->queue[WRITERS]);
	for (int i = 0; i < QUEUES; i++)
		waiting += watch->queue[i].length;
	ret = waiting ? arm(poller, fd, events_wanted(watch)) : 0;
	for (int i = 0; ret && i < QUEUES; i++) {
		while (watch->queue[i].first)
			end_request(poller, delist(poller, twq_io_of_link(watch->queue[i].first)),
				    ret);
	}
}

/* A request that has expired gets one more step, which ends it one way or the other. */
static void serve_timer(struct poller *poller)
{
	int64_t now = twq_clock(), next = TWQ_FOREVER;

	poller->timer_due = TWQ_FOREVER;
	for (struct twq_link *link = poller->timed.first; link;) {
		struct twq_io *io = container_of(link, struct twq_io, timer.link);

		link = link->next;
		if (twq_io_expiry(io) == TWQ_FOREVER)
			twq_list_remove(&poller->timed, &io->timer.link);
		else if (io->expiry <= now)
			enlist(poller, delist(poller, io), READY);
		else
			next = min(next, io->expiry);
	}
	step_all(poller, &poller->paused);
	set_timer(poller, next);
}

static void collect_from_helpers(struct poller *poller)
{
	struct twq_list returned = twq_helpers_collect(&poller->helpers);

	while (returned.first) {
		struct twq_io *io = twq_io_of_link(twq_list_pop(&returned));

		if (io->waits || io->pauses)
			go_on(poller, io);
		else
			twq_backend_end(poller->owner, io, io->result);
	}
}

bool twq_epoll_is_busy(struct twq_backend *backend)
{
	struct poller *poller = poller_of(backend);

	return poller->ready.length || twq_helpers_have_returns(&poller->helpers);
}

static void poller_run(struct twq_backend *backend, bool may_sleep)
{
	struct poller *poller = poller_of(backend);
	struct epoll_event events[EVENTS_AT_ONCE];
	int count;

	step_all(poller, &poller->ready);
	may_sleep &= !twq_epoll_is_busy(backend) && !backend->ended.length;
	count = epoll_wait(poller->epoll, events, ARRAY_SIZE(events), may_sleep ? -1 : 0);
	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == poller->timer)
			serve_timer(poller);
		else if (events[i].data.fd != poller->doorbell)
			serve(poller, events[i].data.fd, events[i].events);
	}
	if (twq_helpers_have_returns(&poller->helpers))
		collect_from_helpers(poller);
}

static void poller_close(struct twq_backend *backend)
{
	struct poller *poller = poller_of(backend);

	twq_helpers_destroy(&poller->helpers);
	if (poller->epoll >= 0)
		close(poller->epoll);
	if (poller->timer >= 0)
		close(poller->timer);
	free(poller->watches);
	free(poller);
}

/* For the doorbell and the timer, which are never read. */
static int watch_edges(struct poller *poller, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.fd = fd };

	return epoll_ctl(poller->epoll, EPOLL_CTL_ADD, fd, &event);
}

int twq_epoll_open_for(struct twq_backend *owner, struct twq_backend **backend, int doorbell)
{
	struct poller *poller = calloc(1, sizeof(*poller));

	if (!poller)
		return -ENOMEM;
	poller->backend =
		(struct twq_backend){ poller_start, poller_cancel, poller_run, poller_close, {} };
	poller->owner = owner ?: &poller->backend;
	poller->doorbell = doorbell;
	poller->timer_due = TWQ_FOREVER;
	twq_helpers_init(&poller->helpers, doorbell);
	poller->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	poller->epoll = poller->timer < 0 ? -1 : epoll_create1(EPOLL_CLOEXEC);
	if (poller->epoll < 0 || watch_edges(poller, poller->timer) ||
	    (!owner && watch_edges(poller, doorbell))) {
		int ret = -errno;

		poller_close(&poller->backend);
		return ret;
	}
	*backend = &poller->backend;
	return poller->epoll;
}

int twq_epoll_open(struct twq_backend **backend, int doorbell)
{
	return min(twq_epoll_open_for(NULL, backend, doorbell), 0);
}
