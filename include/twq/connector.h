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
 * @TWQ_NEXT_MORE: more of this request, with a fresh read timeout, as for a long upload
 *	or when the next request has begun to arrive
 * @TWQ_NEXT_ROOM: room to send more of the reply, for as long as the peer keeps reading
 * @TWQ_NEXT_RESUME: twq_connection_wake(). The connection is suspended, and input stays unread.
 *	The handler is also called after the resume timeout, or if the peer hangs up.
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
 * @listener: a listening socket to use instead of @address and @port, or -1. Once the connector
 *	has started, it owns the socket.
 * @max_connections: at this many, accepting pauses and clients wait in the system's backlog
 * @acceptors: how many accepts are kept in flight
 * @pollers: how many threads wait for connections
 * @io: whether the pollers use io_uring
 * @idle_timeout_ns: the longest wait for a request to begin
 * @read_timeout_ns: the longest wait for the rest of it
 * @write_timeout_ns: how long a peer may take none of what was sent, during a wait
 *	for room or a close
 * @pool: runs the handler, and must outlive the connector; if NULL, the connector makes its own
 * @pool_config: the settings of the pool that it makes; NULL means twq_config_server()
 * @context: the first argument of each callback
 * @handle: is called on a worker when what the connection waited for has come, or its peer has
 *	gone. Calls for one connection never overlap.
 * @on_overload: optional. It is called when a new request is turned away because the pool is
 *	full, before the connection is closed. It may send a short reply, and must not block.
 * @on_close: optional. The last call for a connection, on any thread; it must not block.
 * @resume_timeout_ns: how long a suspended connection waits for a wake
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
 * @connections: connections that are open
 * @accepted: connections that have been accepted since the start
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
 * The address is 127.0.0.1, and the system chooses the port. There may be 16,384 connections,
 * with one acceptor and one poller. The timeouts are 60 s to stay idle, 20 s to read or write,
 * and 30 s to stay suspended.
 *
 * Return: the settings.
 */
struct twq_connector_config twq_connector_config_default(void);

/**
 * twq_connector_config_parse() - apply settings text, such as "port=8080 idle-timeout=5m max=8"
 * @config: takes the connector's keys
 * @pool_config: takes the pool's keys; if it is NULL, those are errors
 * @text: as for twq_config_parse()
 * @error: receives the cause of a failure; may be NULL
 *
 * Return: 0, or -EINVAL with nothing changed.
 */
int twq_connector_config_parse(struct twq_connector_config *config, struct twq_config *pool_config,
			       const char *text, struct twq_error *error);

/**
 * twq_connector_config_format() - write a connector's settings as text that parses back to them
 * @config: the settings
 * @buffer: receives the text, always terminated
 * @size: the size of @buffer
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
 * twq_pools_connector() - get the connector's settings from a section, as it was last loaded
 * @pools: a set from twq_pools_create_with()
 * @name: the name of the section
 * @config: receives the settings, in which the pool is that of the section
 *
 * Return: 0, -ENOENT if there is no such section, or -EINVAL for another kind of set.
 */
int twq_pools_connector(struct twq_pools *pools, const char *name,
			struct twq_connector_config *config);

/**
 * twq_connector_start() - listen, and serve until twq_connector_stop()
 * @config: the settings, which are copied
 * @connector: receives the connector, before any callback runs; NULL after a failure
 * @error: receives the cause of a failure; may be NULL
 *
 * Return: 0, -EINVAL, or the error with which the system refused something.
 */
int twq_connector_start(const struct twq_connector_config *config, struct twq_connector **connector,
			struct twq_error *error);

/**
 * twq_connector_configure() - change a live connector's limit and timeouts
 * @connector: the connector
 * @config: its other keys must be as they were at the start; the pool and callbacks are ignored
 * @error: receives the cause of a failure; may be NULL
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
 * Return: the pool. If the connector made it, twq_connector_stop() destroys it.
 */
struct twq_pool *twq_connector_pool(const struct twq_connector *connector);

/**
 * twq_connector_stats() - read a connector's counters
 * @connector: the connector
 * @stats: receives the snapshot
 */
void twq_connector_stats(struct twq_connector *connector, struct twq_connector_counters *stats);

/**
 * twq_connector_stats_format() - write connectors' counters, to follow twq_stats_format()'s text
 * @stats: an array of snapshots
 * @count: its length
 * @format: which kind of text
 * @buffer: receives the text, always terminated
 * @size: the size of @buffer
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
 * twq_connection_data() - find a connection's pointer for your own state, which is NULL at first
 * @connection: the connection
 *
 * Return: the pointer's address.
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
 * @connection: the connection; call this only from its handler or on_open
 * @wait: which timeout. %TWQ_NEXT_REST and %TWQ_NEXT_MORE share one, as do
 *	%TWQ_NEXT_ROOM and %TWQ_NEXT_CLOSE.
 * @timeout_ns: the timeout, %TWQ_FOREVER for none, or 0 to use the connector's again
 *
 * Return: 0 or -EINVAL.
 */
int twq_connection_set_timeout(struct twq_connection *connection, enum twq_next wait,
			       int64_t timeout_ns);

/**
 * twq_connection_wake() - have a connection's handler called, whatever it waits for
 * @connection: one to which the caller has a reference, or whose on_close has yet to return
 *
 * Any thread may call this, even while the handler is running. The handler is called
 * afterwards, unless the connection closes first, and sees what the caller wrote before.
 * Several wakes may lead to one call. A full pool never refuses it.
 *
 * This calls none of the connector's callbacks itself, so the caller may hold a lock that they
 * take.
 *
 * Return: 0, or -EPIPE if the connection is closed or is being closed.
 */
int twq_connection_wake(struct twq_connection *connection);

/**
 * twq_connection_wake_after() - have a connection woken when a task ends, in whatever way
 * @connection: the connection; call this only from its handler or on_open
 * @task: a task of any pool that has been submitted; it is needed only during the call
 *
 * A connection follows one task at a time, so this replaces an earlier call.
 *
 * Return: 0, -EINVAL if @task is new, -ENOMEM, or -EPIPE as twq_connection_wake().
 */
int twq_connection_wake_after(struct twq_connection *connection, struct twq_task *task);

/**
 * twq_connection_events() - why a handler was called, apart from its socket being ready
 * @connection: the connection; call this only from its handler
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
