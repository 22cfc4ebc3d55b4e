// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One connection's round: from the poller to a worker, and back.
 *
 * What a handler has sent may stay in the socket for minutes, and input that
 * reaches a closed socket makes the system reset the connection and drop it all.
 * So a close first shuts down the sending side, and discards input until the
 * peer has taken the output or has closed too.
 *
 * No event tells that a peer is taking output: a socket polls as writable only
 * once a third of its buffer is free. A wait for room or for a close therefore
 * checks the send queue now and then, and its timeout starts afresh whenever
 * the queue has shrunk.
 */
#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/wake.h"
#include "internal.h"

/* Some systems let a reset destroy even what has arrived, so the peer gets time to read it. */
#define LINGER_NS TWQ_SEC
/* The time between checks of the send queue doubles, so that long waits cost little. */
#define FIRST_CHECK_NS (20 * TWQ_MSEC)
#define LAST_CHECK_NS TWQ_SEC
/* Most suspensions are shorter, and a timer is cheaper to cancel than a poll in the kernel. */
#define HANG_UP_DELAY_NS (10 * TWQ_MSEC)

static const enum twq_timeout timeout_for[] = {
	[TWQ_NEXT_CLOSE] = TWQ_WRITE_TIMEOUT, [TWQ_NEXT_REQUEST] = TWQ_IDLE_TIMEOUT,
	[TWQ_NEXT_REST] = TWQ_READ_TIMEOUT,   [TWQ_NEXT_MORE] = TWQ_READ_TIMEOUT,
	[TWQ_NEXT_ROOM] = TWQ_WRITE_TIMEOUT,  [TWQ_NEXT_RESUME] = TWQ_RESUME_TIMEOUT,
};

static void end_wait(struct twq_connection *connection);
static void await(struct twq_connection *connection, enum twq_next next);
static void continue_request(struct twq_connection *connection);

int twq_connection_fd(const struct twq_connection *connection)
{
	return connection->fd;
}

void **twq_connection_data(struct twq_connection *connection)
{
	return &connection->data;
}

bool twq_connection_is_last_request(const struct twq_connection *connection)
{
	return twq_is_closing(connection) || connection->connector->stopping;
}

unsigned int twq_connection_events(const struct twq_connection *connection)
{
	return connection->events;
}

static bool is_wait(enum twq_next next)
{
	return (unsigned int)next < ARRAY_SIZE(timeout_for);
}

int twq_connection_set_timeout(struct twq_connection *connection, enum twq_next wait,
			       int64_t timeout_ns)
{
	if (!is_wait(wait) || timeout_ns < 0)
		return -EINVAL;
	connection->timeout_ns[timeout_for[wait]] = timeout_ns;
	return 0;
}

struct twq_connection *twq_connection_get(struct twq_connection *connection)
{
	connection->references++;
	return connection;
}

void twq_connection_put(struct twq_connection *connection)
{
	if (connection && !--connection->references)
		free(connection);
}

static void close_connection(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;

	twq_refuse_wakes(connection);
	twq_connection_drop_waker(connection);
	if (connector->config.on_close)
		connector->config.on_close(connector->config.context, connection);
	twq_connector_count(connector, &connector->stats.connections, -1);
	/* Under the lock, or a stop might shut down a descriptor that has been reused. */
	pthread_mutex_lock(&connector->lock);
	twq_list_remove(&connector->connections, &connection->link);
	close(atomic_exchange(&connection->fd, -1));
	twq_connection_put(connection);
	twq_connector_release_place(connector);
	if (!connector->connections.length)
		pthread_cond_signal(&connector->emptied);
	pthread_mutex_unlock(&connector->lock);
}

/* For TCP, this includes what is on its way and has not been acknowledged. */
static int unsent_bytes(const struct twq_connection *connection)
{
	int count;

	return ioctl(connection->fd, SIOCOUTQ, &count) ? 0 : count;
}

static int64_t timeout_of(const struct twq_connection *connection)
{
	enum twq_timeout timeout = timeout_for[connection->next];

	if (connection->next == TWQ_NEXT_CLOSE && !connection->unsent)
		return connection->lingers ? LINGER_NS : 0;
	return connection->timeout_ns[timeout] ?: connection->connector->timeout_ns[timeout];
}

static void start_timeout(struct twq_connection *connection)
{
	int64_t now = twq_clock();

	connection->deadline_ns = now + min(timeout_of(connection), TWQ_FOREVER - now);
}

static unsigned int events_awaited(const struct twq_connection *connection)
{
	if (connection->next == TWQ_NEXT_RESUME)
		return connection->hung_up ? POLLHUP : POLLRDHUP;
	return connection->next == TWQ_NEXT_ROOM ? POLLOUT : POLLIN;
}

static void leave_wait(struct twq_connection *connection)
{
	if (twq_leave_wait(connection))
		end_wait(connection);
}

static void poll_ended(struct twq_task *task)
{
	leave_wait(container_of(task, struct twq_connection, poll.task));
}

static struct twq_task *prepare_poll(struct twq_connection *connection)
{
	int64_t deadline = connection->deadline_ns;
	struct twq_io *poll = &connection->poll;

	if (connection->unsent)
		deadline = min(deadline, twq_clock() + connection->check_ns);
	twq_io_prep_poll(poll, connection->fd, events_awaited(connection));
	poll->task.done = poll_ended;
	poll->task.deadline_ns = deadline == TWQ_FOREVER ? 0 : deadline;
	return &poll->task;
}

static void count_suspended(struct twq_connection *connection, int change)
{
	struct twq_connector *connector = connection->connector;

	if (connection->next == TWQ_NEXT_RESUME)
		twq_connector_count(connector, &connector->stats.suspended, change);
}

/* Gives the connection to a poller, so the caller may not touch it again. */
static void submit_poll(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;
	struct twq_task *poll = prepare_poll(connection);
	int ret;

	count_suspended(connection, 1);
	twq_add_wait_users(connection, 2);
	if (connector->cutting)
		ret = -ESHUTDOWN;
	else if (connection->next == TWQ_NEXT_REQUEST)
		ret = twq_group_submit(&connector->idle, poll);
	else if (connection->next == TWQ_NEXT_RESUME)
		ret = twq_schedule(connector->pollers, poll, HANG_UP_DELAY_NS);
	else
		ret = twq_submit(connector->pollers, poll);
	if (!ret) {
		if (twq_arm_wait(connection))
			twq_task_cancel(poll);
		leave_wait(connection);
		return;
	}
	count_suspended(connection, -1);
	twq_add_wait_users(connection, -2);
	/* The connector is stopping, but a wake that came before that gets its call. */
	if (ret == -ECANCELED && twq_is_woken(connection))
		continue_request(connection);
	else if (ret == -ECANCELED)
		await(connection, TWQ_NEXT_CLOSE);
	else
		close_connection(connection);
}

/* Returns whether the wait carries on an earlier one, whose timeout it keeps. */
static bool begin_wait(struct twq_connection *connection, enum twq_next next)
{
	enum twq_next last = connection->next;
	bool carries_on = next == TWQ_NEXT_REST ? last == TWQ_NEXT_REST || last == TWQ_NEXT_MORE :
						  next == TWQ_NEXT_ROOM && connection->lacks_room;

	if (next == TWQ_NEXT_CLOSE) {
		twq_refuse_wakes(connection);
		shutdown(connection->fd, SHUT_WR);
	}
	connection->next = next;
	connection->events = 0;
	connection->lacks_room = false;
	connection->unsent =
		next == TWQ_NEXT_ROOM || next == TWQ_NEXT_CLOSE ? unsent_bytes(connection) : 0;
	connection->check_ns = FIRST_CHECK_NS;
	if (!carries_on)
		start_timeout(connection);
	return carries_on;
}

static void count_timeout(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;

	if (!connection->timed_out)
		twq_connector_count(connector, &connector->stats.timed_out, 1);
	connection->timed_out = true;
}

/* A peer that has taken some output gets more time. */
static void note_progress(struct twq_connection *connection)
{
	int unsent = unsent_bytes(connection);

	if (unsent < connection->unsent) {
		connection->unsent = unsent;
		start_timeout(connection);
	}
}

/* Goes on with a wait for room or for a close, unless its time is up. */
static void check_progress(struct twq_connection *connection)
{
	note_progress(connection);
	if (twq_clock() < connection->deadline_ns) {
		connection->check_ns = min(2 * connection->check_ns, LAST_CHECK_NS);
		submit_poll(connection);
		return;
	}
	if (connection->next == TWQ_NEXT_ROOM || connection->unsent)
		count_timeout(connection);
	close_connection(connection);
}

/* Ends a wait for input that has not come. The peer may still be taking an earlier reply. */
static void stop_reading(struct twq_connection *connection)
{
	connection->lingers = false;
	if (unsent_bytes(connection))
		await(connection, TWQ_NEXT_CLOSE);
	else
		close_connection(connection);
}

static void turn_away(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;
	char first;

	/* A peer that has merely left has made no request. */
	if (connector->cutting || recv(connection->fd, &first, 1, MSG_PEEK) <= 0) {
		stop_reading(connection);
		return;
	}
	twq_connector_count(connector, &connector->stats.overloaded, 1);
	if (connector->config.on_overload)
		connector->config.on_overload(connector->config.context, connection);
	await(connection, TWQ_NEXT_CLOSE);
}

/* Closes a connection whose handler cannot be called. A poller does it, as this may be a waker. */
static void abandon(struct twq_connection *connection)
{
	begin_wait(connection, TWQ_NEXT_CLOSE);
	twq_add_wait_users(connection, 1);
	/* It cannot fail, since the pollers outlast the connections and their timer is running. */
	twq_schedule(connection->connector->pollers, prepare_poll(connection), 1);
}

static long handle(void *arg)
{
	struct twq_connection *connection = arg;
	const struct twq_connector *connector = connection->connector;
	enum twq_next next = TWQ_NEXT_CLOSE;

	connection->saw_stop = connector->stopping;
	if (twq_take_wake(connection))
		connection->events |= TWQ_CONNECTION_WOKEN;
	if (!connector->cutting)
		next = connector->config.handle(connector->config.context, connection);
	return is_wait(next) ? next : TWQ_NEXT_CLOSE;
}

/* A task fails for want of a thread in any caller that tries to start one, a waker included. */
static void handler_ended(struct twq_task *task)
{
	struct twq_connection *connection = task->arg;

	if (twq_task_state(task) == TWQ_TASK_DONE)
		await(connection, twq_task_result(task));
	else if (twq_task_state(task) == TWQ_TASK_FAILED || twq_is_woken(connection))
		abandon(connection);
	else
		turn_away(connection);
}

/* A request under way is never refused for want of room, but only if the pool is shut down. */
static void continue_request(struct twq_connection *connection)
{
	connection->handler.deadline_ns = 0;
	if (twq_kick(connection->connector->handlers, &connection->handler))
		abandon(connection);
}

static void count_wait(void *arg)
{
	struct twq_connector *connector = arg;

	twq_connector_count(connector, &connector->stats.waited, 1);
}

static void begin_request(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;

	if (twq_submit_from_poller(connector->handlers, &connection->handler, count_wait,
				   connector))
		turn_away(connection);
}

/* Wakes that keep coming must not put off the timeout of a wait that goes on. */
static void interrupt_wait(struct twq_connection *connection)
{
	if (connection->next == TWQ_NEXT_ROOM) {
		connection->lacks_room = true;
		note_progress(connection);
	}
	continue_request(connection);
}

static void time_out(struct twq_connection *connection)
{
	count_timeout(connection);
	if (connection->next == TWQ_NEXT_ROOM)
		close_connection(connection);
	else
		stop_reading(connection);
}

/* Begins a wait. The caller may not touch the connection again. */
static void await(struct twq_connection *connection, enum twq_next next)
{
	/* Nothing could be sent, or wakes that keep coming would hold up a stop. */
	if ((next == TWQ_NEXT_RESUME && connection->is_broken) ||
	    (next == TWQ_NEXT_REQUEST && connection->saw_stop))
		next = TWQ_NEXT_CLOSE;
	if (begin_wait(connection, next) && twq_clock() >= connection->deadline_ns)
		time_out(connection);
	else if (twq_is_woken(connection))
		interrupt_wait(connection);
	else
		submit_poll(connection);
}

/* Out of line, because its caller may come round to itself before it returns. */
static noinline bool peer_may_send_more(int fd)
{
	char unread[16384];
	ssize_t count = recv(fd, unread, sizeof(unread), 0);

	return count > 0 || (count < 0 && errno == EAGAIN);
}

/* Once the peer has closed, no input can cause a reset, and the system delivers the rest. */
static void discard_input(struct twq_connection *connection)
{
	if (peer_may_send_more(connection->fd))
		check_progress(connection);
	else
		close_connection(connection);
}

static void end_suspension(struct twq_connection *connection)
{
	const struct twq_task *poll = &connection->poll.task;

	count_suspended(connection, -1);
	if (twq_task_state(poll) == TWQ_TASK_EXPIRED && !twq_is_woken(connection))
		connection->events = TWQ_CONNECTION_TIMED_OUT;
	if (twq_task_state(poll) == TWQ_TASK_DONE) {
		connection->events = TWQ_CONNECTION_HUNG_UP;
		connection->hung_up = true;
		connection->is_broken = twq_task_result(poll) & (POLLHUP | POLLERR);
	}
}

/* Whoever was the last to leave the wait. If that is a waker, it makes no callback. */
static void end_wait(struct twq_connection *connection)
{
	enum twq_task_status state = twq_task_state(&connection->poll.task);
	char first;

	if (connection->next == TWQ_NEXT_RESUME)
		end_suspension(connection);
	if (twq_is_woken(connection)) {
		interrupt_wait(connection);
		return;
	}
	/*
	 * A request that arrived just before the stop is under way too. And a poll can expire
	 * before a poller has looked at it, which is not the fault of a client that has sent.
	 */
	if ((state == TWQ_TASK_CANCELLED ||
	     (state == TWQ_TASK_EXPIRED && events_awaited(connection) == POLLIN)) &&
	    recv(connection->fd, &first, 1, MSG_PEEK) > 0)
		state = TWQ_TASK_DONE;

	if (connection->connector->cutting || state == TWQ_TASK_FAILED)
		close_connection(connection);
	else if (connection->next == TWQ_NEXT_CLOSE)
		discard_input(connection);
	else if (state == TWQ_TASK_DONE && connection->next == TWQ_NEXT_REQUEST)
		begin_request(connection);
	else if (state == TWQ_TASK_DONE || connection->next == TWQ_NEXT_RESUME)
		continue_request(connection);
	else if (connection->next == TWQ_NEXT_ROOM)
		check_progress(connection);
	else if (state == TWQ_TASK_EXPIRED)
		time_out(connection);
	else
		stop_reading(connection);
}

int twq_connection_wake(struct twq_connection *connection)
{
	int ret = twq_post_wake(connection);

	if (ret <= 0)
		return ret;
	twq_task_cancel(&connection->poll.task);
	leave_wait(connection);
	return 0;
}

static enum twq_next greet(struct twq_connection *connection, const struct twq_acceptor *acceptor)
{
	struct twq_connector *connector = connection->connector;
	enum twq_next next;

	if (!connector->config.on_open)
		return TWQ_NEXT_REQUEST;
	next = connector->config.on_open(connector->config.context, connection,
					 (const struct sockaddr *)&acceptor->peer,
					 acceptor->peer_size);
	if (is_wait(next) && next != TWQ_NEXT_CLOSE)
		return next;
	twq_connector_count(connector, &connector->stats.refused, 1);
	return TWQ_NEXT_CLOSE;
}

bool twq_connection_open(const struct twq_acceptor *acceptor, int fd)
{
	struct twq_connector *connector = acceptor->connector;
	struct twq_connection *connection = malloc(sizeof(*connection));

	if (!connection)
		return false;
	*connection = (struct twq_connection){
		.connector = connector,
		.references = 1,
		.fd = fd,
		.next = TWQ_NEXT_REQUEST,
		.lingers = true,
	};
	twq_task_init(&connection->handler, handle, connection);
	connection->handler.done = handler_ended;
	pthread_mutex_lock(&connector->lock);
	twq_list_append(&connector->connections, &connection->link);
	pthread_mutex_unlock(&connector->lock);
	twq_connector_count(connector, &connector->stats.accepted, 1);
	twq_connector_count(connector, &connector->stats.connections, 1);
	await(connection, greet(connection, acceptor));
	return true;
}
