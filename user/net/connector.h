/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A connector's insides. Accepts and polls are I/O tasks in a pool that has no
 * workers: their continuations run on its rings' threads, which are the pollers.
 */
#ifndef TWQ_USER_CONNECTOR_H
#define TWQ_USER_CONNECTOR_H

#include <pthread.h>
#include <stdatomic.h>

#include <twq/connector.h>
#include <twq/core/lib/list.h>
#include <twq/io.h>

#include "compiler.h"

struct twq_acceptor {
	struct twq_io accept;
	struct twq_connector *connector;
	struct twq_link link; /* L: in connector->paused */
	int64_t backoff_ns; /* L */
};

/* L is @lock, and S is @stats_lock. The rest is constant, or atomic. */
struct twq_connector {
	struct twq_connector_config config;
	struct twq_pool *pollers, *handlers;
	struct twq_group idle; /* polls for a new request, which a stop cancels */
	int listener;
	unsigned int port;
	atomic_bool stopping, cutting;

	pthread_mutex_t lock; /* recursive: cancelling a handler under it closes the connection */
	pthread_cond_t emptied;
	unsigned int places; /* L: taken by connections and by accepts in flight */
	struct twq_list paused; /* L: acceptors that wait for a place */
	struct twq_list connections; /* L */

	pthread_mutex_t stats_lock; /* no callback runs under this one */
	struct twq_connector_counters stats; /* S */
	struct twq_acceptor acceptors[];
};

/* Either @poll or @handler is pending, and whoever ends the one submits the other. */
struct twq_connection {
	struct twq_io poll;
	struct twq_task handler;
	struct twq_connector *connector;
	struct twq_link link; /* L: in connector->connections */
	void *data;
	int fd;
	enum twq_next next; /* what it waits for; the rest describes that wait */
	int unsent; /* bytes that the peer had not taken at the last check, if they are watched */
	bool lingers; /* after a close has delivered everything, it waits for the peer's */
	bool timed_out;
	int64_t deadline_ns;
	int64_t check_ns; /* until the next check of @unsent */
};

/* Takes over @fd and a place; false if there is no memory. */
bool twq_connection_open(struct twq_connector *connector, int fd);

/* Needs the lock. */
void twq_connector_release_place(struct twq_connector *connector);

void twq_connector_count(struct twq_connector *connector, uint64_t *counter, int change);

#endif
