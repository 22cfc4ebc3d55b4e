// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One connection's round: from the poller to a worker, and back. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "connector.h"

/* Closing over unread input resets the connection, and the peer may then lose the reply. */
#define LINGER_NS TWQ_SEC

static void poll_ended(struct twq_task *task);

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

static int64_t timeout_for(const struct twq_connector_config *config, enum twq_next next)
{
	switch (next) {
	case TWQ_NEXT_REQUEST:
		return config->idle_timeout_ns;
	case TWQ_NEXT_REST:
	case TWQ_NEXT_MORE:
		return config->read_timeout_ns;
	case TWQ_NEXT_ROOM:
		return config->write_timeout_ns;
	default:
		return LINGER_NS;
	}
}

static bool keeps_deadline(enum twq_next last, enum twq_next next)
{
	if (next == TWQ_NEXT_REST)
		return last == TWQ_NEXT_REST || last == TWQ_NEXT_MORE;
	return next == TWQ_NEXT_CLOSE && last == TWQ_NEXT_CLOSE;
}

/* Gives the connection to a poller, so the caller may not touch it again. */
static void await(struct twq_connection *connection, enum twq_next next)
{
	struct twq_connector *connector = connection->connector;
	struct twq_io *poll = &connection->poll;
	int64_t last_deadline = poll->task.deadline_ns;
	int ret;

	twq_io_prep_poll(poll, connection->fd, next == TWQ_NEXT_ROOM ? POLLOUT : POLLIN);
	poll->task.done = poll_ended;
	if (keeps_deadline(connection->next, next))
		poll->task.deadline_ns = last_deadline;
	else
		twq_io_set_timeout(poll, timeout_for(&connector->config, next));
	if (next == TWQ_NEXT_CLOSE && connection->next != TWQ_NEXT_CLOSE)
		shutdown(connection->fd, SHUT_WR);
	connection->next = next;

	if (connector->cutting)
		ret = -ESHUTDOWN;
	else if (next == TWQ_NEXT_REQUEST)
		ret = twq_group_submit(&connector->idle, &poll->task);
	else
		ret = twq_submit(connector->pollers, &poll->task);
	if (ret == -ECANCELED)
		await(connection, TWQ_NEXT_CLOSE);
	else if (ret)
		close_connection(connection);
}

static void turn_away(struct twq_connection *connection)
{
	struct twq_connector *connector = connection->connector;
	char first;

	/* A peer that has merely left has made no request. */
	if (connector->cutting || recv(connection->fd, &first, 1, MSG_PEEK) <= 0) {
		close_connection(connection);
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
		close_connection(connection);
	}
}

static void discard_input(struct twq_connection *connection)
{
	char unread[16384];
	ssize_t count = recv(connection->fd, unread, sizeof(unread), 0);

	if (count > 0 || (count < 0 && errno == EAGAIN))
		await(connection, TWQ_NEXT_CLOSE);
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
	if (state == TWQ_TASK_EXPIRED && connection->next != TWQ_NEXT_CLOSE)
		twq_connector_count(connector, &connector->stats.timed_out, 1);

	if (state != TWQ_TASK_DONE || connector->cutting)
		close_connection(connection);
	else if (connection->next == TWQ_NEXT_CLOSE)
		discard_input(connection);
	else
		dispatch(connection);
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
