/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A connector's insides. Accepts and polls are I/O tasks in a pool that has no
 * workers: their continuations run on its rings' threads, which are the pollers.
 */
#ifndef TWQ_USER_CONNECTOR_H
#define TWQ_USER_CONNECTOR_H

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>

#include <twq/connector.h>
#include <twq/core/lib/list.h>
#include <twq/io.h>

#include "compiler.h"

#define TWQ_MAX_ACCEPTORS 1024U

enum twq_timeout {
	TWQ_IDLE_TIMEOUT,
	TWQ_READ_TIMEOUT,
	TWQ_WRITE_TIMEOUT,
	TWQ_RESUME_TIMEOUT,
	TWQ_TIMEOUTS,
};

struct twq_acceptor {
	struct twq_io accept;
	struct sockaddr_storage peer;
	socklen_t peer_size;
	struct twq_connector *connector;
	struct twq_link link; /* L: in connector->paused */
	int64_t backoff_ns; /* L */
};

/* L is @lock, and S is @stats_lock. The rest is constant, or atomic. */
struct twq_connector {
	struct twq_connector_config config; /* as at the start */
	char address[NI_MAXHOST]; /* what config.address points to */
	struct twq_pool *pollers, *handlers;
	struct twq_group idle; /* polls for a new request, which a stop cancels */
	int listener;
	unsigned int port;
	atomic_bool stopping, cutting;

	_Atomic int64_t timeout_ns[TWQ_TIMEOUTS] __aligned(8); /* written under L */

	pthread_mutex_t lock; /* recursive: cancelling a handler under it closes the connection */
	pthread_cond_t emptied;
	unsigned int max_places; /* L */
	unsigned int places; /* L: taken by connections and by accepts in flight */
	struct twq_list paused; /* L: acceptors that wait for a place */
	struct twq_list connections; /* L */

	pthread_mutex_t stats_lock; /* no callback runs under this one */
	struct twq_connector_counters stats; /* S */
	struct twq_acceptor acceptors[];
};

/*
 * Either @poll or @handler is pending, and whoever ends the one submits the other. That thread
 * owns the connection, and so all of it that is not atomic.
 */
struct twq_connection {
	struct twq_io poll;
	struct twq_task handler;
	struct twq_connector *connector;
	struct twq_link link; /* L: in connector->connections */
	void *data;
	struct twq_waker *waker; /* that of the last twq_connection_wake_after(), or NULL */
	int64_t timeout_ns[TWQ_TIMEOUTS]; /* 0 for the connector's */
	atomic_uint references;
	atomic_uint state; /* see wake.h */
	atomic_int fd;
	unsigned int events; /* for the handler's next call, or this one */
	bool saw_stop; /* its last call began after the connector's stop */
	bool hung_up, is_broken; /* the handler has been told: no more input, or nor any output */
	enum twq_next next; /* what it waits for; the rest describes that wait */
	int unsent; /* bytes that the peer had not taken at the last check, if they are watched */
	bool lingers; /* after a close has delivered everything, it waits for the peer's */
	bool lacks_room; /* a wake has interrupted a wait for that */
	bool timed_out;
	int64_t deadline_ns;
	int64_t check_ns; /* until the next check of @unsent */
};

/* Takes over @fd and a place; false if there is no memory. */
bool twq_connection_open(const struct twq_acceptor *acceptor, int fd);

/* For the connection's owner. A wake that is already under way may still arrive. */
void twq_connection_drop_waker(struct twq_connection *connection);

/* The rules for what settings text can say, but for the address. */
int twq_connector_check(const struct twq_connector_config *config, struct twq_error *error);

static inline const char *twq_connector_address(const struct twq_connector_config *config)
{
	return config->address ?: config->parsed_address;
}

/* Needs the lock. */
void twq_connector_release_place(struct twq_connector *connector);

void twq_connector_count(struct twq_connector *connector, uint64_t *counter, int change);

#endif
