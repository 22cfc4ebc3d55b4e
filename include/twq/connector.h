/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A server's front end: it accepts connections up to a limit, waits for them
 * without holding a worker, and calls a handler on a pool when one is ready.
 */
#ifndef TWQ_CONNECTOR_H
#define TWQ_CONNECTOR_H

#include <twq/twq.h>

#ifdef __cplusplus
extern "C" {
#endif

struct twq_connection;
struct twq_connector;

/**
 * enum twq_next - what a connection waits for once its handler has returned
 * @TWQ_NEXT_CLOSE: nothing; what was sent is delivered, and the connection closed
 * @TWQ_NEXT_REQUEST: a new request, for the idle timeout
 * @TWQ_NEXT_REST: more of this request, until the read timeout that is running ends
 * @TWQ_NEXT_MORE: likewise, but the read timeout starts afresh, as for a long upload
 * @TWQ_NEXT_ROOM: room to send more of the reply, for as long as the peer keeps reading
 */
enum twq_next {
	TWQ_NEXT_CLOSE,
	TWQ_NEXT_REQUEST,
	TWQ_NEXT_REST,
	TWQ_NEXT_MORE,
	TWQ_NEXT_ROOM,
};

/**
 * struct twq_connector_config - a connector's settings; start from the default ones
 * @address: a numeric IPv4 or IPv6 address to listen on
 * @port: 0 has the system choose
 * @listener: a listening socket to use in place of those two, or -1. The
 *	connector takes it over if it starts.
 * @max_connections: at this many, accepting pauses and clients wait in the system's backlog
 * @acceptors: how many accepts are kept in flight
 * @pollers: how many rings, each with a thread, wait for connections
 * @io: whether those are io_uring's
 * @idle_timeout_ns: the longest wait for a request to begin
 * @read_timeout_ns: the longest wait for the rest of it
 * @write_timeout_ns: how long a peer may take none of what was sent, during a wait
 *	for room or a close
 * @pool: runs the handler, and must outlive the connector; if NULL, the connector makes its own
 * @pool_config: for that one; NULL means twq_config_server()
 * @context: the first argument of each callback
 * @handle: on a worker, when what the connection waited for has come, or its peer
 *	has gone. Calls for one connection never overlap.
 * @on_overload: optional. The pool had no room for a new request, and the
 *	connection is about to be closed. It may send a last word, and must not block.
 * @on_close: optional. The last call for a connection, on any thread; it must not block.
 */
struct twq_connector_config {
	const char *address;
	unsigned int port;
	int listener;
	unsigned int max_connections;
	unsigned int acceptors;
	unsigned int pollers;
	enum twq_io_mode io;
	int64_t idle_timeout_ns;
	int64_t read_timeout_ns;
	int64_t write_timeout_ns;
	struct twq_pool *pool;
	const struct twq_config *pool_config;
	void *context;
	enum twq_next (*handle)(void *context, struct twq_connection *connection);
	void (*on_overload)(void *context, struct twq_connection *connection);
	void (*on_close)(void *context, struct twq_connection *connection);
	/* private: */
	uint64_t reserved[11];
};

/**
 * struct twq_connector_counters - a connector at one instant
 * @connections: that are open
 * @accepted: connections, since the start
 * @overloaded: requests that the pool had no room for
 * @timed_out: connections that a timeout closed
 * @accept_errors: accepts that failed, as for want of descriptors
 */
struct twq_connector_counters {
	uint64_t connections;
	uint64_t accepted;
	uint64_t overloaded;
	uint64_t timed_out;
	uint64_t accept_errors;
	/* private: */
	uint64_t reserved[11];
};

/**
 * twq_connector_config_default() - settings that lack only a handler
 *
 * They are: 127.0.0.1, any port, 16,384 connections, one acceptor and one poller,
 * 60 s to stay idle, and 20 s to read or write.
 *
 * Return: the settings.
 */
struct twq_connector_config twq_connector_config_default(void);

/**
 * twq_connector_start() - listen, and serve until twq_connector_stop()
 * @config: copied
 * @connector: receives the connector, before any callback runs; NULL after a failure
 * @error: told the cause of a failure; may be NULL
 *
 * Return: 0, -EINVAL, or the error with which the system refused something.
 */
int twq_connector_start(const struct twq_connector_config *config, struct twq_connector **connector,
			struct twq_error *error);

/**
 * twq_connector_stop() - stop accepting, close idle connections, let requests finish, and free
 * @connector: the connector, or NULL
 * @grace_ns: how long requests and the delivery of replies may take, or %TWQ_FOREVER.
 *	After that the sockets are shut down, and handlers are asked to stop and waited for.
 *
 * Return: 0, -ETIMEDOUT if connections had to be cut, or, having done nothing,
 * -EDEADLK from one of its callbacks or a task of its handler's pool.
 */
int twq_connector_stop(struct twq_connector *connector, int64_t grace_ns);

/**
 * twq_connector_port() - the port that a connector listens on
 * @connector: the connector
 *
 * Return: the port, or 0 for a local socket.
 */
unsigned int twq_connector_port(const struct twq_connector *connector);

/**
 * twq_connector_pool() - the pool that runs a connector's handler
 * @connector: the connector
 *
 * Return: the pool; one that the connector made goes when it does.
 */
struct twq_pool *twq_connector_pool(const struct twq_connector *connector);

/**
 * twq_connector_stats() - read a connector's counters
 * @connector: the connector
 * @stats: receives it
 */
void twq_connector_stats(struct twq_connector *connector, struct twq_connector_counters *stats);

/**
 * twq_connection_fd() - a connection's socket, for its callbacks to use
 * @connection: the connection
 *
 * Send with MSG_NOSIGNAL, or ignore SIGPIPE: the peer may leave at any time.
 *
 * Return: a descriptor that does not block, and that the connector closes.
 */
int twq_connection_fd(const struct twq_connection *connection);

/**
 * twq_connection_data() - a pointer's worth of storage for each connection, NULL at first
 * @connection: the connection
 *
 * Return: its address.
 */
void **twq_connection_data(struct twq_connection *connection);

/**
 * twq_connection_is_last_request() - whether a connection will be closed after this request
 * @connection: the connection
 *
 * Return: true once its connector is stopping.
 */
bool twq_connection_is_last_request(const struct twq_connection *connection);

#ifdef __cplusplus
}
#endif

#endif
