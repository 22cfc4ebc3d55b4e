// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A connector's listener, acceptors and limit, and its start and stop. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "net/connector.h"
#include "internal.h"

/* Between accepts that fail, as they do at once while there is no descriptor to be had. */
#define FIRST_BACKOFF_NS (5 * TWQ_MSEC)
#define LAST_BACKOFF_NS (500 * TWQ_MSEC)
/* A cut misses a handler that a poller is just submitting, so it is repeated. */
#define RECUT_NS (20 * TWQ_MSEC)

struct twq_connector_config twq_connector_config_default(void)
{
	return (struct twq_connector_config){
		.address = "127.0.0.1",
		.listener = -1,
		.max_connections = 16384,
		.acceptors = 1,
		.pollers = 1,
		.idle_timeout_ns = 60 * TWQ_SEC,
		.read_timeout_ns = 20 * TWQ_SEC,
		.write_timeout_ns = 20 * TWQ_SEC,
		.resume_timeout_ns = 30 * TWQ_SEC,
	};
}

unsigned int twq_connector_port(const struct twq_connector *connector)
{
	return connector->port;
}

struct twq_pool *twq_connector_pool(const struct twq_connector *connector)
{
	return connector->handlers;
}

void twq_connector_stats(struct twq_connector *connector, struct twq_connector_counters *stats)
{
	pthread_mutex_lock(&connector->stats_lock);
	*stats = connector->stats;
	pthread_mutex_unlock(&connector->stats_lock);
}

void twq_connector_count(struct twq_connector *connector, uint64_t *counter, int change)
{
	pthread_mutex_lock(&connector->stats_lock);
	*counter += change;
	pthread_mutex_unlock(&connector->stats_lock);
}

/*
 * Needs the lock, so that no accept follows the start of a stop. Neither call can
 * fail, as the pool's threads are running and its depth is the highest limit on places.
 */
static void accept_next(struct twq_connector *connector, struct twq_acceptor *acceptor)
{
	if (connector->stopping)
		return;
	if (connector->places >= connector->max_places) {
		twq_list_append(&connector->paused, &acceptor->link);
		return;
	}
	connector->places++;
	acceptor->peer_size = sizeof(acceptor->peer);
	if (acceptor->backoff_ns)
		twq_schedule(connector->pollers, &acceptor->accept.task, acceptor->backoff_ns);
	else
		twq_submit(connector->pollers, &acceptor->accept.task);
}

/* Needs the lock. */
static void resume_acceptors(struct twq_connector *connector)
{
	while (connector->paused.first && connector->places < connector->max_places)
		accept_next(connector, container_of(twq_list_pop(&connector->paused),
						    struct twq_acceptor, link));
}

void twq_connector_release_place(struct twq_connector *connector)
{
	connector->places--;
	resume_acceptors(connector);
}

static void accept_ended(struct twq_task *task)
{
	struct twq_acceptor *acceptor = container_of(task, struct twq_acceptor, accept.task);
	struct twq_connector *connector = acceptor->connector;
	int fd = (int)twq_task_result(task);
	bool opened = fd >= 0 && twq_connection_open(acceptor, fd);

	if (fd >= 0 && !opened)
		close(fd);
	pthread_mutex_lock(&connector->lock);
	connector->places -= !opened;
	if (opened || fd == -ECONNABORTED || fd == -ECANCELED) {
		acceptor->backoff_ns = 0;
	} else {
		acceptor->backoff_ns =
			min(2 * acceptor->backoff_ns ?: FIRST_BACKOFF_NS, LAST_BACKOFF_NS);
		twq_connector_count(connector, &connector->stats.accept_errors, 1);
	}
	accept_next(connector, acceptor);
	pthread_mutex_unlock(&connector->lock);
}

static int check_config(const struct twq_connector_config *config, struct twq_error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(config->reserved); i++) {
		if (config->reserved[i])
			return twq_fail(
				error, -EINVAL,
				"reserved: it is not zero; start from twq_connector_config_default()");
	}
	if (!config->handle)
		return twq_fail(error, -EINVAL, "handle: there is no handler");
	if (config->listener < 0 && !*twq_connector_address(config))
		return twq_fail(error, -EINVAL, "address: there is none, and no listener");
	if (config->pool && config->pool_config)
		return twq_fail(error, -EINVAL, "pool_config: it cannot apply to a shared pool");
	return twq_connector_check(config, error);
}

/* Needs the lock. */
static void adopt_limits(struct twq_connector *connector, const struct twq_connector_config *config)
{
	connector->timeout_ns[TWQ_IDLE_TIMEOUT] = config->idle_timeout_ns;
	connector->timeout_ns[TWQ_READ_TIMEOUT] = config->read_timeout_ns;
	connector->timeout_ns[TWQ_WRITE_TIMEOUT] = config->write_timeout_ns;
	connector->timeout_ns[TWQ_RESUME_TIMEOUT] = config->resume_timeout_ns;
	connector->max_places = config->max_connections;
	resume_acceptors(connector);
}

/* Returns the first key that differs and cannot change, or NULL. */
static const char *find_fixed_key(const struct twq_connector_config *old,
				  const struct twq_connector_config *new)
{
	if (strcmp(old->address, twq_connector_address(new)) != 0)
		return "address";
	if (old->port != new->port)
		return "port";
	if (old->acceptors != new->acceptors)
		return "acceptors";
	if (old->pollers != new->pollers)
		return "pollers";
	return old->io != new->io ? "poller-io" : NULL;
}

int twq_connector_configure(struct twq_connector *connector,
			    const struct twq_connector_config *config, struct twq_error *error)
{
	const char *key = find_fixed_key(&connector->config, config);

	if (key)
		return twq_fail(error, -EINVAL, "%s: it cannot change while the connector runs",
				key);
	if (twq_connector_check(config, error))
		return -EINVAL;
	pthread_mutex_lock(&connector->lock);
	adopt_limits(connector, config);
	pthread_mutex_unlock(&connector->lock);
	return 0;
}

/* Returns the socket. */
static int listen_on(const char *address, unsigned int port, struct twq_error *error)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *found;
	char service[12];
	int fd, on = 1, ret;

	snprintf(service, sizeof(service), "%u", port);
	if (getaddrinfo(address, service, &hints, &found))
		return twq_fail(error, -EINVAL, "address: '%.60s' is not a numeric address",
				address);
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	ret = fd;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN))
		ret = twq_fail(error, -errno, "cannot listen on %s port %u: %m", address, port);
	if (ret < 0 && fd >= 0)
		close(fd);
	freeaddrinfo(found);
	return ret;
}

static int open_listener(struct twq_connector *connector, struct twq_error *error)
{
	const struct twq_connector_config *config = &connector->config;
	socklen_t size = sizeof(int);
	/* The port is in the same place in both families. */
	struct sockaddr_in6 name = {};
	int fd = config->listener, listening = 0;

	if (fd < 0)
		fd = listen_on(config->address, config->port, error);
	if (fd < 0)
		return fd;
	if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) || !listening)
		return twq_fail(error, -EINVAL, "listener: %d is not a listening socket", fd);
	size = sizeof(name);
	if (!getsockname(fd, (struct sockaddr *)&name, &size) && name.sin6_family != AF_UNIX)
		connector->port = ntohs(name.sin6_port);
	connector->listener = fd;
	return 0;
}

static int start_pools(struct twq_connector *connector, struct twq_error *error)
{
	const struct twq_connector_config *config = &connector->config;
	struct twq_config handlers = twq_config_server(), pollers = twq_config_fixed(1);
	int ret = 0;

	connector->handlers = config->pool;
	if (!config->pool)
		ret = twq_pool_create(config->pool_config ?: &handlers, &connector->handlers,
				      error);
	pollers.queue = 0;
	pollers.io = config->io;
	pollers.io_rings = config->pollers;
	pollers.io_depth = TWQ_MAX_IO_DEPTH;
	ret = ret ?: twq_pool_create(&pollers, &connector->pollers, error);
	if (ret)
		return ret;
	ret = twq_pool_start_as_poller(connector->pollers);
	return ret ? twq_fail(error, ret, "cannot start the pollers: %s", strerror(-ret)) : 0;
}

static void free_connector(struct twq_connector *connector)
{
	twq_pool_destroy(connector->pollers);
	if (!connector->config.pool)
		twq_pool_destroy(connector->handlers);
	pthread_cond_destroy(&connector->emptied);
	pthread_mutex_destroy(&connector->lock);
	pthread_mutex_destroy(&connector->stats_lock);
	free(connector);
}

int twq_connector_start(const struct twq_connector_config *config, struct twq_connector **result,
			struct twq_error *error)
{
	struct twq_connector *connector;
	int ret = check_config(config, error);

	*result = NULL;
	if (ret)
		return ret;
	connector = calloc(1, sizeof(*connector) + config->acceptors * sizeof(struct twq_acceptor));
	if (!connector)
		return twq_fail(error, -ENOMEM, "out of memory");
	connector->config = *config;
	snprintf(connector->address, sizeof(connector->address), "%s",
		 twq_connector_address(config));
	connector->config.address = connector->address;
	connector->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_init(&connector->stats_lock, NULL);
	pthread_cond_init(&connector->emptied, NULL);
	ret = start_pools(connector, error) ?: open_listener(connector, error);
	if (ret) {
		if (!config->pool)
			twq_pool_abandon(connector->handlers);
		connector->handlers = NULL;
		free_connector(connector);
		return ret;
	}

	*result = connector;
	connector->stats.port = connector->port;
	snprintf(connector->stats.pool, sizeof(connector->stats.pool), "%s",
		 twq_pool_name(connector->handlers));
	twq_group_init(&connector->idle, connector->pollers, 0);
	pthread_mutex_lock(&connector->lock);
	adopt_limits(connector, config);
	for (unsigned int i = 0; i < config->acceptors; i++) {
		struct twq_acceptor *acceptor = &connector->acceptors[i];

		twq_io_prep_accept(&acceptor->accept, connector->listener,
				   (struct sockaddr *)&acceptor->peer, &acceptor->peer_size,
				   SOCK_NONBLOCK);
		acceptor->accept.task.done = accept_ended;
		acceptor->connector = connector;
		accept_next(connector, acceptor);
	}
	pthread_mutex_unlock(&connector->lock);
	return 0;
}

/* Needs the lock. Whatever a connection is waiting for, this ends the wait. */
static void cut_connections(struct twq_connector *connector)
{
	connector->cutting = true;
	for (struct twq_link *link = connector->connections.first; link;) {
		struct twq_connection *connection = container_of(link, struct twq_connection, link);

		link = link->next;
		shutdown(connection->fd, SHUT_RDWR);
		if (twq_task_cancel(&connection->handler))
			twq_task_request_stop(&connection->handler);
	}
}

/* Needs the lock. Returns whether no connection is left. */
static bool await_connections(struct twq_connector *connector, int64_t deadline)
{
	struct timespec until = { min(deadline / TWQ_SEC, (int64_t)INT32_MAX), deadline % TWQ_SEC };

	while (connector->connections.length &&
	       !pthread_cond_clockwait(&connector->emptied, &connector->lock, CLOCK_MONOTONIC,
				       &until))
		;
	return !connector->connections.length;
}

int twq_connector_stop(struct twq_connector *connector, int64_t grace_ns)
{
	int64_t now = twq_clock(), deadline = now + min(max(grace_ns, 0), TWQ_FOREVER - now);
	struct twq_pool *caller = twq_current_pool();
	int ret = 0;

	if (!connector)
		return 0;
	if (caller == connector->handlers || caller == connector->pollers)
		return -EDEADLK;
	pthread_mutex_lock(&connector->lock);
	connector->stopping = true;
	pthread_mutex_unlock(&connector->lock);
	for (unsigned int i = 0; i < connector->config.acceptors; i++)
		twq_task_cancel_sync(&connector->acceptors[i].accept.task);
	close(connector->listener);

	twq_group_cancel(&connector->idle);
	pthread_mutex_lock(&connector->lock);
	for (; !await_connections(connector, deadline); deadline = twq_clock() + RECUT_NS) {
		cut_connections(connector);
		ret = -ETIMEDOUT;
	}
	pthread_mutex_unlock(&connector->lock);
	twq_group_destroy(&connector->idle);
	free_connector(connector);
	return ret;
}
