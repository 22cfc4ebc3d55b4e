/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A server's front end: it accepts connections up to a limit, waits for them
 * without holding a worker, and calls a handler on a pool when one is ready.
 */
#ifndef TWQ_CONNECTOR_H
#define TWQ_CONNECTOR_H

#include <sys/socket.h>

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
 * @TWQ_NEXT_RESUME: twq_connection_wake(), for the resume timeout. The connection is
 *	suspended: input stays unread. That timeout and a hang-up call the handler too.
 */
enum twq_next {
	TWQ_NEXT_CLOSE,
	TWQ_NEXT_REQUEST,
	TWQ_NEXT_REST,
	TWQ_NEXT_MORE,
	TWQ_NEXT_ROOM,
	TWQ_NEXT_RESUME,
};

/* From twq_connection_events(). */
#define TWQ_CONNECTION_WOKEN (1U << 0)
#define TWQ_CONNECTION_TIMED_OUT (1U << 1)
#define TWQ_CONNECTION_HUNG_UP (1U << 2)

/**
 * struct twq_connector_config - a connector's settings; start from the default ones
 * @address: a numeric IPv4 or IPv6 address to listen on, or NULL for @parsed_address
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
 * @on_overload: optional. The pool had no room for a new request, or under the block
 *	policy none in time, and the connection is about to be closed. It may send a
 *	last word, and must not block.
 * @on_close: optional. The last call for a connection, on any thread; it must not block.
 * @resume_timeout_ns: the longest that a connection stays suspended
 * @on_open: optional. The first call for a connection, on a poller, so it must not
 *	block. It may send, and returns what to wait for, as a handler does.
 * @parsed_address: where twq_connector_config_parse() puts an address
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
	int64_t resume_timeout_ns;
	enum twq_next (*on_open)(void *context, struct twq_connection *connection,
				 const struct sockaddr *peer, socklen_t size);
	char parsed_address[64 - sizeof(void *)];
	/* private: */
	uint64_t reserved[2];
};

/**
 * struct twq_connector_counters - a connector at one instant
 * @connections: that are open
 * @accepted: connections, since the start
 * @overloaded: requests that were turned away, as the pool had no room
 * @timed_out: connections that a timeout closed
 * @accept_errors: accepts that failed, as for want of descriptors
 * @suspended: connections that wait to be resumed
 * @waited: requests that found the pool full, and waited under the block policy
 * @refused: connections that on_open closed
 * @port: as from twq_connector_port()
 * @pool: the name of the handler's pool
 */
struct twq_connector_counters {
	uint64_t connections;
	uint64_t accepted;
	uint64_t overloaded;
	uint64_t timed_out;
	uint64_t accept_errors;
	uint64_t suspended;
	uint64_t waited;
	uint64_t refused;
	uint64_t port;
	char pool[TWQ_NAME_SIZE];
	/* private: */
	uint64_t reserved[3];
};

/**
 * twq_connector_config_default() - settings that lack only a handler
 *
 * They are: 127.0.0.1, any port, 16,384 connections, one acceptor and one poller,
 * 60 s to stay idle, 20 s to read or write, and 30 s to stay suspended.
 *
 * Return: the settings.
 */
struct twq_connector_config twq_connector_config_default(void);

/**
 * twq_connector_config_parse() - apply settings text, such as "port=8080 idle-timeout=5m max=8"
 * @config: takes the connector's keys
 * @pool_config: takes the pool's keys; if it is NULL, those are errors
 * @text: as for twq_config_parse()
 * @error: told the cause of a failure; may be NULL
 *
 * Return: 0, or -EINVAL with nothing changed.
 */
int twq_connector_config_parse(struct twq_connector_config *config, struct twq_config *pool_config,
			       const char *text, struct twq_error *error);

/**
 * twq_connector_config_format() - write a connector's settings as text that parses back to them
 * @config: the settings
 * @buffer: receives the text, always terminated
 * @size: of @buffer
 *
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_connector_config_format(const struct twq_connector_config *config, char *buffer,
				   size_t size);

/**
 * twq_pools_create_with() - twq_pools_create(), for sections that may have a connector's keys too
 * @base: the settings and hooks that each pool starts from
 * @connector: the settings and callbacks that each section's connector starts from;
 *	its address, if it has one, must last as long as the set
 * @pools: receives the set
 *
 * Return: 0 or -ENOMEM.
 */
int twq_pools_create_with(const struct twq_config *base,
			  const struct twq_connector_config *connector, struct twq_pools **pools);

/**
 * twq_pools_connector() - the connector's settings that a section had when it was last loaded
 * @pools: from twq_pools_create_with()
 * @name: the section's
 * @config: receives them, with the section's pool as the handler's
 *
 * Return: 0, -ENOENT if there is no such section, or -EINVAL for another kind of set.
 */
int twq_pools_connector(struct twq_pools *pools, const char *name,
			struct twq_connector_config *config);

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
 * twq_connector_configure() - change a live connector's limit and timeouts
 * @connector: the connector
 * @config: its other keys must be as they were at the start; the pool and callbacks are ignored
 * @error: told the cause of a failure; may be NULL
 *
 * Waits that have begun keep their timeouts, and a lower limit closes no connection.
 *
 * Return: 0, or -EINVAL with nothing changed.
 */
int twq_connector_configure(struct twq_connector *connector,
			    const struct twq_connector_config *config, struct twq_error *error);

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
 * twq_connector_stats_format() - write connectors' counters, to follow twq_stats_format()'s text
 * @stats: an array of snapshots
 * @count: its length
 * @format: which kind of text
 * @buffer: receives the text, always terminated
 * @size: of @buffer
 *
 * Return: the length of the whole text, as snprintf() does.
 */
size_t twq_connector_stats_format(const struct twq_connector_counters *stats, size_t count,
				  enum twq_format format, char *buffer, size_t size);

/**
 * twq_connection_fd() - a connection's socket, for its callbacks to use
 * @connection: the connection
 *
 * Send with MSG_NOSIGNAL, or ignore SIGPIPE: the peer may leave at any time.
 *
 * Return: a descriptor that does not block, and that the connector closes; -1 once it has.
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
 * Return: true once its connector is stopping, or it is being closed.
 */
bool twq_connection_is_last_request(const struct twq_connection *connection);

/**
 * twq_connection_set_timeout() - give one connection a timeout of its own, from its next wait on
 * @connection: whose handler or on_open the caller is
 * @wait: which timeout. %TWQ_NEXT_REST and %TWQ_NEXT_MORE share one, as do
 *	%TWQ_NEXT_ROOM and %TWQ_NEXT_CLOSE.
 * @timeout_ns: %TWQ_FOREVER for none, or 0 for the connector's again
 *
 * Return: 0 or -EINVAL.
 */
int twq_connection_set_timeout(struct twq_connection *connection, enum twq_next wait,
			       int64_t timeout_ns);

/**
 * twq_connection_wake() - have a connection's handler called, whatever it waits for
 * @connection: one to which the caller has a reference, or whose on_close has yet to return
 *
 * Any thread may call it, also while the handler runs. A call of the handler starts afterwards,
 * unless the connection closes first, and sees what the caller wrote before. Wakes that
 * come before that call share it. It is made however full the pool is.
 *
 * This calls none of the connector's callbacks, so the caller may hold a lock that they take.
 *
 * Return: 0, or -EPIPE if the connection is closed or is being closed.
 */
int twq_connection_wake(struct twq_connection *connection);

/**
 * twq_connection_wake_after() - have a connection woken when a task ends, in whatever way
 * @connection: whose handler or on_open the caller is. It follows one task at a time, so this
 *	takes the place of an earlier call.
 * @task: pending or ended, in any pool; it is needed only during the call
 *
 * Return: 0, -EINVAL if @task is new, -ENOMEM, -ESHUTDOWN, or -EPIPE as twq_connection_wake().
 */
int twq_connection_wake_after(struct twq_connection *connection, struct twq_task *task);

/**
 * twq_connection_events() - why a handler was called, apart from its socket being ready
 * @connection: whose handler the caller is
 *
 * Return: any of %TWQ_CONNECTION_WOKEN and, if it was suspended, %TWQ_CONNECTION_TIMED_OUT
 * and %TWQ_CONNECTION_HUNG_UP. The last means that the peer has stopped sending, or is gone.
 */
unsigned int twq_connection_events(const struct twq_connection *connection);

/**
 * twq_connection_get() - take a reference, which outlasts the socket and the connector
 * @connection: as for twq_connection_wake()
 *
 * Return: @connection.
 */
struct twq_connection *twq_connection_get(struct twq_connection *connection);

/**
 * twq_connection_put() - drop a reference; this does not close the connection
 * @connection: from twq_connection_get(), or NULL
 */
void twq_connection_put(struct twq_connection *connection);

#ifdef __cplusplus
}
#endif

#endif
