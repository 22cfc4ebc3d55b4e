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

#include "net/connector.h"

/* Some systems let a reset destroy even what has arrived, so the peer gets time to read it. */
#define LINGER_NS TWQ_SEC
/* The time between checks of the send queue doubles, so that long waits cost little. */
#define FIRST_CHECK_NS (20 * TWQ_MSEC)
#define LAST_CHECK_NS TWQ_SEC

static void poll_ended(struct twq_task *task);
static void await(struct twq_connection *connection, enum twq_next next);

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
	return connection->connector->stopping;
}

static void close_connection(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;

	if (connector->config.on_close)
		connector->config.on_close(connector->config.context, connection);
	twq_connector_count(connector, &connector->stats.connections, -1);
	/* Under the lock, or a stop might shut down a descriptor that has been reused. */
	pthread_mutex_lock(&connector->lock);
	twq_list_remove(&connector->connections, &connection->link);
	close(connection->fd);
	free(connection);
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
	const struct twq_connector_config *config = &connection->connector->config;

	if (connection->next == TWQ_NEXT_REQUEST)
		return config->idle_timeout_ns;
	if (connection->next == TWQ_NEXT_REST || connection->next == TWQ_NEXT_MORE)
		return config->read_timeout_ns;
	if (connection->next == TWQ_NEXT_ROOM || connection->unsent)
		return config->write_timeout_ns;
	return connection->lingers ? LINGER_NS : 0;
}

static void start_timeout(struct twq_connection *connection)
{
	int64_t now = twq_clock();

	connection->deadline_ns = now + min(timeout_of(connection), TWQ_FOREVER - now);
}

/* Gives the connection to a poller, so the caller may not touch it again. */
static void submit_poll(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;
	int64_t deadline = connection->deadline_ns;
	struct twq_io *poll = &connection->poll;
	int ret;

	if (connection->unsent)
		deadline = min(deadline, twq_clock() + connection->check_ns);
	twq_io_prep_poll(poll, connection->fd,
			 connection->next == TWQ_NEXT_ROOM ? POLLOUT : POLLIN);
	poll->task.done = poll_ended;
	poll->task.deadline_ns = deadline == TWQ_FOREVER ? 0 : deadline;

	if (connector->cutting)
		ret = -ESHUTDOWN;
	else if (connection->next == TWQ_NEXT_REQUEST)
		ret = twq_group_submit(&connector->idle, &poll->task);
	else
		ret = twq_submit(connector->pollers, &poll->task);
	if (ret == -ECANCELED)
		await(connection, TWQ_NEXT_CLOSE);
	else if (ret)
		close_connection(connection);
}

/* Begins a wait. The caller may not touch the connection again. */
static void await(struct twq_connection *connection, enum twq_next next)
{
	bool was_reading = connection->next == TWQ_NEXT_REST || connection->next == TWQ_NEXT_MORE;

	if (next == TWQ_NEXT_CLOSE)
		shutdown(connection->fd, SHUT_WR);
	connection->next = next;
	connection->unsent =
		next == TWQ_NEXT_ROOM || next == TWQ_NEXT_CLOSE ? unsent_bytes(connection) : 0;
	connection->check_ns = FIRST_CHECK_NS;
	if (next != TWQ_NEXT_REST || !was_reading)
		start_timeout(connection);
	submit_poll(connection);
}

static void count_timeout(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;

	if (!connection->timed_out)
		twq_connector_count(connector, &connector->stats.timed_out, 1);
	connection->timed_out = true;
}

/* Goes on with a wait for room or for a close, unless its time is up. */
static void check_progress(struct twq_connection *connection)
{
	int unsent = unsent_bytes(connection);

	if (unsent < connection->unsent) {
		connection->unsent = unsent;
		start_timeout(connection);
	}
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

static long handle(void *arg)
{
	struct twq_connection *connection = arg;
	const struct twq_connector *connector = connection->connector;
	enum twq_next next = TWQ_NEXT_CLOSE;

	if (!connector->cutting)
		next = connector->config.handle(connector->config.context, connection);
	return (unsigned int)next <= TWQ_NEXT_ROOM ? (long)next : -EINVAL;
}

static void handler_ended(struct twq_task *task)
{
	struct twq_connection *connection = task->arg;

	if (twq_task_state(task) == TWQ_TASK_DONE)
		await(connection, twq_task_result(task));
	else
		turn_away(connection);
}

/* A poller must not wait, so the submit has no time and passes over the policies. */
static void dispatch(struct twq_connection *connection)
{
	struct twq_pool *pool = connection->connector->handlers;

	if (connection->next == TWQ_NEXT_REQUEST) {
		if (twq_submit_timed(pool, &connection->handler, 0))
			turn_away(connection);
	} else if (twq_kick(pool, &connection->handler)) {
		/* A request under way is never refused for want of room: the pool is shut down. */
		await(connection, TWQ_NEXT_CLOSE);
	}
}

/* Once the peer has closed, no input can cause a reset, and the system delivers the rest. */
static void discard_input(struct twq_connection *connection)
{
	char unread[16384];
	ssize_t count = recv(connection->fd, unread, sizeof(unread), 0);

	if (count > 0 || (count < 0 && errno == EAGAIN))
		check_progress(connection);
	else
		close_connection(connection);
}

static void poll_ended(struct twq_task *task)
{
	struct twq_connection *connection = container_of(task, struct twq_connection, poll.task);
	struct twq_connector *connector = connection->connector;
	enum twq_task_status state = twq_task_state(task);
	char first;

	/* A request that arrived just before the stop is under way too. */
	if (state == TWQ_TASK_CANCELLED && recv(connection->fd, &first, 1, MSG_PEEK) > 0)
		state = TWQ_TASK_DONE;

	if (connector->cutting || state == TWQ_TASK_FAILED) {
		close_connection(connection);
	} else if (connection->next == TWQ_NEXT_CLOSE) {
		discard_input(connection);
	} else if (state == TWQ_TASK_DONE) {
		dispatch(connection);
	} else if (connection->next == TWQ_NEXT_ROOM) {
		check_progress(connection);
	} else {
		if (state == TWQ_TASK_EXPIRED)
			count_timeout(connection);
		stop_reading(connection);
	}
}

bool twq_connection_open(struct twq_connector *connector, int fd)
{
	struct twq_connection *connection = malloc(sizeof(*connection));

	if (!connection)
		return false;
	*connection = (struct twq_connection){
		.connector = connector,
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
	await(connection, TWQ_NEXT_REQUEST);
	return true;
}
