/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The connector, with a handler that acts on each letter that a client sends. */
#ifndef TWQ_IO_CONNECTOR_H
#define TWQ_IO_CONNECTOR_H

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <twq/connector.h>

#include "rig.h"

static struct twq_connector_config front;
static struct twq_connector *connector;
static struct sockaddr_in server_address;
static atomic_t handled, overlaps, closes, filled, filled_fd;

static enum twq_next send_bulk(struct twq_connection *connection, uintptr_t *left)
{
	static const char zeroes[65536];

	while (*left) {
		ssize_t count = send(twq_connection_fd(connection), zeroes,
				     *left < sizeof(zeroes) ? *left : sizeof(zeroes), MSG_NOSIGNAL);

		if (count < 0)
			return errno == EAGAIN ? TWQ_NEXT_ROOM : TWQ_NEXT_CLOSE;
		*left -= count;
	}
	return TWQ_NEXT_REQUEST;
}

/* Sends until the socket is full, and then says how much that was. */
static void fill_socket(struct twq_connection *connection)
{
	uintptr_t left = 32 * BULK;

	send_bulk(connection, &left);
	atomic_set(&filled_fd, twq_connection_fd(connection));
	atomic_set(&filled, 32 * BULK - left);
}

/* It echoes a letter once it has acted on it. For a capital, it fills the socket instead. */
static enum twq_next obey(void *context, struct twq_connection *connection)
{
	uintptr_t *left = (uintptr_t *)twq_connection_data(connection);
	int fd = twq_connection_fd(connection);
	static atomic_t inside[4096];
	struct rig *rig = context;
	char letter;

	if (!*left && recv(fd, &letter, 1, 0) != 1)
		return TWQ_NEXT_CLOSE;
	if (!*left && letter == 'x')
		pthread_exit(NULL);
	if (!*left && letter == 'b')
		*left = 32 * BULK;
	if (*left)
		return send_bulk(connection, left);
	if (letter == 'Q' || letter == 'E' || letter == 'R') {
		fill_socket(connection);
		return letter == 'Q' ? TWQ_NEXT_CLOSE :
		       letter == 'R' ? TWQ_NEXT_REST :
				       TWQ_NEXT_REQUEST;
	}
	if (atomic_inc_return(&inside[fd]) > 1 ||
	    twq_current_pool() != twq_connector_pool(connector))
		atomic_inc(&overlaps);
	atomic_inc(&handled);
	if (letter == 'g')
		wait_for_completion(&rig->probe[0].gate);
	if (letter == 's')
		twq_sleep(TWQ_FOREVER);
	if (letter == 'd' && twq_connector_stop(connector, 0) != -EDEADLK)
		letter = '?';
	send(fd, &letter, 1, MSG_NOSIGNAL);
	atomic_dec(&inside[fd]);
	return letter == 'r' ? TWQ_NEXT_REST :
	       letter == 'm' ? TWQ_NEXT_MORE :
	       letter == 'q' ? TWQ_NEXT_CLOSE :
			       TWQ_NEXT_REQUEST;
}

static void apologise(void *context __always_unused, struct twq_connection *connection)
{
	send(twq_connection_fd(connection), "!", 1, MSG_NOSIGNAL);
}

static void count_close(void *context __always_unused,
			struct twq_connection *connection __always_unused)
{
	atomic_inc(&closes);
}

/* With @settings it shares the rig's pool; with NULL it is to make its own. */
static void configure_connector(struct rig *rig, const char *settings)
{
	choose_backend(rig);
	if (settings)
		make_pool(rig, settings);
	front = twq_connector_config_default();
	front.io = rig->config.io;
	front.pool = rig->pool;
	front.context = rig;
	front.handle = obey;
	front.on_overload = apologise;
	front.on_close = count_close;
	front.idle_timeout_ns = TWQ_FOREVER;
	front.read_timeout_ns = TWQ_FOREVER;
	front.write_timeout_ns = TWQ_FOREVER;
}

static void start_connector(struct rig *rig)
{
	if (twq_connector_start(&front, &connector, &rig->error))
		FAIL_CASE("%s", rig->error.message);
	server_address = loopback(twq_connector_port(connector));
}

static const struct twq_connector_counters *front_stats(void)
{
	static struct twq_connector_counters now;

	twq_connector_stats(connector, &now);
	return &now;
}

static void stop_connector(struct rig *rig)
{
	CHECK_EQ(twq_connector_stop(connector, PATIENCE), 0);
	CHECK_EQ(atomic_read(&overlaps), 0);
}

static int dial_with(int fd)
{
	return connect(fd, (struct sockaddr *)&server_address, sizeof(server_address)) ? -errno :
											 fd;
}

static int dial(void)
{
	return dial_with(socket(AF_INET, SOCK_STREAM, 0));
}

static int say(struct rig *rig, int fd, char letter)
{
	CHECK_EQ(send(fd, &letter, 1, MSG_NOSIGNAL), 1);
	return fd;
}

/* Returns once the server's system has acknowledged all that was said. */
static void await_arrival(struct rig *rig, int fd)
{
	int unsent;

	WAIT_FOR(!ioctl(fd, SIOCOUTQ, &unsent) && !unsent);
}

/* The next letter, or 0 once the server has closed. */
static int hear(struct rig *rig, int fd)
{
	char letter = 0;

	CHECK_EQ(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PATIENCE / TWQ_MSEC), 1);
	return read(fd, &letter, 1) < 0 ? 0 : letter;
}

static bool is_silent(int fd)
{
	return !poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 30);
}

static void idle_connections_hold_no_worker(struct rig *rig)
{
	int client[200];

	configure_connector(rig, "core=1 max=1");
	front.acceptors = 3;
	front.pollers = 2;
	start_connector(rig);
	for (size_t i = 0; i < ARRAY_SIZE(client); i++)
		client[i] = dial();
	WAIT_FOR(front_stats()->connections == ARRAY_SIZE(client));
	CHECK_EQ(stats(rig)->submitted, 0);
	for (size_t i = 0; i < ARRAY_SIZE(client); i++)
		CHECK_EQ(hear(rig, say(rig, client[i], 'e')), 'e');
	WAIT_FOR(!stats(rig)->pending);
	stop_connector(rig);
	CHECK_EQ(atomic_read(&closes), ARRAY_SIZE(client));
	CHECK_EQ(hear(rig, client[0]), 0);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_RUNNING);
}

static void one_worker_at_a_time_has_a_connection(struct rig *rig)
{
	int client;

	configure_connector(rig, NULL);
	start_connector(rig);
	client = say(rig, dial(), 'g');
	for (int i = 0; i < 500; i++)
		say(rig, client, 'e');
	WAIT_FOR(atomic_read(&handled) == 1);
	CHECK(is_silent(client));
	open_gate(rig, 0);
	CHECK_EQ(hear(rig, client), 'g');
	for (int i = 0; i < 500; i++)
		CHECK_EQ(hear(rig, client), 'e');
	CHECK_EQ(hear(rig, say(rig, client, 'd')), 'd');
	close(client);
	stop_connector(rig);
}

static void a_handler_that_fails_is_no_overload(struct rig *rig)
{
	int client;

	configure_connector(rig, "core=1 max=1");
	start_connector(rig);
	client = dial();
	CHECK_EQ(send(client, "xe", 2, MSG_NOSIGNAL), 2);
	CHECK_EQ(hear(rig, client), 0);
	CHECK_EQ(front_stats()->overloaded, 0);
	close(client);
	WAIT_FOR(atomic_read(&closes) == 1);
	client = say(rig, dial(), 'e');
	CHECK_EQ(hear(rig, client), 'e');
	close(client);
	stop_connector(rig);
}

static void the_limit_pauses_accepting(struct rig *rig)
{
	int client[4];

	configure_connector(rig, "");
	front.max_connections = 2;
	front.acceptors = 4;
	start_connector(rig);
	for (int i = 0; i < 4; i++)
		client[i] = say(rig, dial(), 'e');
	for (int i = 0; i < 2; i++)
		CHECK_EQ(hear(rig, client[i]), 'e');
	for (int i = 0; i < 2; i++) {
		CHECK(is_silent(client[i + 2]));
		CHECK_EQ(front_stats()->accepted, 2 + i);
		close(client[i]);
		WAIT_FOR(front_stats()->accepted == 3U + i);
	}
	CHECK_EQ(hear(rig, client[3]), 'e');
	stop_connector(rig);
}

static void each_wait_has_its_timeout(struct rig *rig)
{
	int64_t *timeouts[] = { &front.idle_timeout_ns, &front.read_timeout_ns,
				&front.write_timeout_ns };

	for (int which = 0; which < 3; which++) {
		int64_t before = now_ns();
		int client[3];

		configure_connector(rig, "");
		*timeouts[which] = 30 * TWQ_MSEC;
		front.listener = bind_anywhere(rig, &server_address);
		CHECK_EQ(listen(front.listener, 3), 0);
		for (int i = 0; i < 3; i++)
			client[i] = say(rig, dial(), "erb"[i]);
		start_connector(rig);
		WAIT_FOR(front_stats()->timed_out && front_stats()->accepted == 3);
		CHECK(now_ns() - before >= 30 * TWQ_MSEC);
		WAIT_FOR(read(client[which], rig->text, sizeof(rig->text)) <= 0);
		for (int i = 0; i < 3; i++)
			close(client[i]);
		stop_connector(rig);
	}
}

/* The timeout runs out before a poller can look, as any may when the process is held up. */
static void a_request_that_has_arrived_is_not_timed_out(struct rig *rig)
{
	int client;

	configure_connector(rig, "");
	front.idle_timeout_ns = 1;
	front.read_timeout_ns = 1;
	front.listener = bind_anywhere(rig, &server_address);
	CHECK_EQ(listen(front.listener, 1), 0);
	client = dial();
	CHECK_EQ(send(client, "emee", 4, 0), 4);
	await_arrival(rig, client);
	start_connector(rig);
	for (int i = 0; i < 4; i++)
		CHECK_EQ(hear(rig, client), "emee"[i]);
	CHECK_EQ(hear(rig, client), 0);
	CHECK_EQ(front_stats()->timed_out, 1);
	close(client);
	stop_connector(rig);
}

static void trickling_does_not_put_off_the_read_timeout(struct rig *rig)
{
	int client;

	configure_connector(rig, "");
	front.read_timeout_ns = 100 * TWQ_MSEC;
	start_connector(rig);
	client = dial();
	WAIT_FOR(send(client, "r", 1, MSG_NOSIGNAL) < 0 || !hear(rig, client));
	CHECK_EQ(front_stats()->timed_out, 1);
	stop_connector(rig);
}

static void overload_turns_away_only_new_requests(struct rig *rig)
{
	int under_way, late;

	configure_connector(rig, "core=1 max=1 queue=0 policy=caller-runs");
	start_connector(rig);
	under_way = say(rig, dial(), 'm');
	CHECK_EQ(hear(rig, under_way), 'm');
	/* While the handler has yet to return, the gated task would run in this thread. */
	WAIT_FOR(!stats(rig)->active);
	hold_worker(rig, 1);
	late = say(rig, say(rig, dial(), 'e'), 'e');
	CHECK_EQ(hear(rig, late), '!');
	CHECK_EQ(read(late, bytes, 1), 0);
	say(rig, under_way, 'q');
	WAIT_FOR(stats(rig)->spilled == 1);
	finish(rig, 1);
	CHECK_EQ(hear(rig, under_way), 'q');
	CHECK_EQ(front_stats()->overloaded, 1);
	close(late);
	close(under_way);
	stop_connector(rig);
}

static long helper_stops_connector(struct rig *rig __always_unused, int index __always_unused)
{
	return twq_connector_stop(connector, TWQ_FOREVER);
}

static void a_stop_finishes_requests_under_way(struct rig *rig)
{
	int idle, running, reading, writing;
	ssize_t count, received = 0;

	configure_connector(rig, NULL);
	start_connector(rig);
	idle = dial();
	running = say(rig, dial(), 'g');
	reading = say(rig, dial(), 'r');
	writing = say(rig, dial(), 'b');
	CHECK_EQ(hear(rig, reading), 'r');
	WAIT_FOR(atomic_read(&handled) == 2 && !is_silent(writing));

	start_helper(rig, 0, helper_stops_connector);
	CHECK_EQ(hear(rig, idle), 0);
	CHECK_EQ(dial(), -ECONNREFUSED);
	open_gate(rig, 0);
	CHECK_EQ(hear(rig, running), 'g');
	CHECK_EQ(hear(rig, running), 0);
	CHECK_EQ(hear(rig, say(rig, reading, 'e')), 'e');
	while ((count = read(writing, rig->text, sizeof(rig->text))) > 0)
		received += count;
	CHECK_EQ(received, 32 * BULK);
	CHECK_EQ(join_helper(rig, 0), 0);
	CHECK_EQ(atomic_read(&closes), 4);
}

static void past_its_grace_a_stop_cuts_connections(struct rig *rig)
{
	configure_connector(rig, "core=2 max=2");
	start_connector(rig);
	CHECK_EQ(hear(rig, say(rig, dial(), 'r')), 'r');
	say(rig, dial(), 's');
	WAIT_FOR(atomic_read(&handled) == 2);
	hold_worker(rig, 1);
	CHECK_EQ(submit_gated(rig, 2), 0);
	say(rig, dial(), 'e');
	WAIT_FOR(stats(rig)->queued == 2);
	CHECK_EQ(twq_connector_stop(connector, TWQ_MSEC), -ETIMEDOUT);
	CHECK_EQ(atomic_read(&closes), 3);
}

/* With a small buffer, the server sees each read, and holds nearly all of a reply itself. */
static int dial_narrow(struct rig *rig)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), size = 4096;

	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)), 0);
	return dial_with(fd);
}

/* Returns a client that has read nothing of its reply, of which there are `filled` bytes. */
static int start_download(struct rig *rig, char letter)
{
	int client;

	atomic_set(&filled, 0);
	client = say(rig, dial_narrow(rig), letter);
	WAIT_FOR(atomic_read(&filled));
	return client;
}

/*
 * Reads at some 50 KB/s. The time that passes is the point, not a wait for anything. Each read
 * empties the narrow buffer, so the server sees them all, and delays in several do not add up.
 */
static long read_slowly(struct rig *rig, int fd, int64_t duration)
{
	long received = 0;

	for (int64_t start = now_ns(); now_ns() - start < duration; pause_us(80000)) {
		ssize_t count = read(fd, rig->text, sizeof(rig->text));

		CHECK(count > 0);
		received += count;
	}
	return received;
}

static long read_to_end(struct rig *rig, int fd)
{
	long received = 0;
	ssize_t count;

	while ((count = read(fd, rig->text, sizeof(rig->text))) > 0)
		received += count;
	CHECK_EQ(count ? errno : 0, 0);
	return received;
}

/* The next request would reset the connection if the server had closed its socket. */
static void finish_download(struct rig *rig, int client, long received)
{
	received += read_to_end(rig, say(rig, client, 'e'));
	CHECK_EQ(received, atomic_read(&filled));
	close(client);
}

static void a_steady_reader_outlasts_the_write_timeout(struct rig *rig)
{
	int client;

	configure_connector(rig, "");
	front.write_timeout_ns = TWQ_SEC;
	start_connector(rig);
	client = say(rig, dial_narrow(rig), 'b');
	read_slowly(rig, client, 3 * TWQ_SEC / 2);
	CHECK_EQ(front_stats()->timed_out, 0);
	WAIT_FOR(atomic_read(&closes));
	CHECK_EQ(front_stats()->timed_out, 1);
	stop_connector(rig);
}

static void a_close_waits_for_a_steady_reader(struct rig *rig)
{
	int client;

	configure_connector(rig, "");
	front.write_timeout_ns = TWQ_SEC;
	start_connector(rig);
	client = start_download(rig, 'Q');
	finish_download(rig, client, read_slowly(rig, client, 3 * TWQ_SEC / 2));
	CHECK_EQ(front_stats()->timed_out, 0);
	stop_connector(rig);
}

static void a_timeout_for_input_spares_a_download(struct rig *rig)
{
	int client;

	configure_connector(rig, "");
	front.idle_timeout_ns = 30 * TWQ_MSEC;
	front.read_timeout_ns = 30 * TWQ_MSEC;
	for (int i = 0; i < 2; i++) {
		/* The request is there before the first idle timeout begins. */
		front.listener = bind_anywhere(rig, &server_address);
		CHECK_EQ(listen(front.listener, 1), 0);
		client = say(rig, dial_narrow(rig), "ER"[i]);
		await_arrival(rig, client);
		start_connector(rig);
		WAIT_FOR(front_stats()->timed_out);
		finish_download(rig, client, 0);
		stop_connector(rig);
	}
}

static bool is_established(int fd)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);

	return !getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) &&
	       info.tcpi_state == TCP_ESTABLISHED;
}

static void a_stop_delivers_the_reply_on_an_idle_connection(struct rig *rig)
{
	long received;
	int client;

	configure_connector(rig, "");
	start_connector(rig);
	client = start_download(rig, 'E');
	CHECK(!twq_wait_idle(rig->pool, PATIENCE));
	start_helper(rig, 0, helper_stops_connector);
	/* A request that came before the stop had reached this connection would be served. */
	WAIT_FOR(!is_established(atomic_read(&filled_fd)));
	received = read_to_end(rig, say(rig, client, 'e'));
	CHECK_EQ(received, atomic_read(&filled));
	/* The client need not close. */
	CHECK_EQ(join_helper(rig, 0), 0);
}

static void send_long_apology(void *context __always_unused, struct twq_connection *connection)
{
	fill_socket(connection);
}

static void the_last_word_of_an_overload_is_delivered(struct rig *rig)
{
	int client;

	configure_connector(rig, "core=1 max=1 queue=0");
	front.on_overload = send_long_apology;
	start_connector(rig);
	hold_worker(rig, 1);
	client = start_download(rig, 'e');
	finish_download(rig, client, read_slowly(rig, client, 5 * TWQ_SEC / 4));
	finish(rig, 1);
	stop_connector(rig);
}

static void sending_does_not_put_off_a_close(struct rig *rig)
{
	int stalled, finished;

	configure_connector(rig, "");
	front.write_timeout_ns = 200 * TWQ_MSEC;
	start_connector(rig);
	stalled = start_download(rig, 'Q');
	WAIT_FOR(send(stalled, "e", 1, MSG_NOSIGNAL) < 0);
	CHECK_EQ(front_stats()->timed_out, 1);
	finished = say(rig, dial(), 'q');
	WAIT_FOR(send(finished, "e", 1, MSG_NOSIGNAL) < 0);
	stop_connector(rig);
}

static void the_grace_bounds_delivery(struct rig *rig)
{
	configure_connector(rig, "");
	start_connector(rig);
	start_download(rig, 'Q');
	start_download(rig, 'E');
	CHECK_EQ(twq_connector_stop(connector, 50 * TWQ_MSEC), -ETIMEDOUT);
	CHECK_EQ(atomic_read(&closes), 2);
}

static void running_out_of_descriptors_only_delays_clients(struct rig *rig)
{
	int first = socket(AF_INET, SOCK_STREAM, 0), second = socket(AF_INET, SOCK_STREAM, 0);
	struct rlimit old, tight;
	int64_t before = now_ns();

	configure_connector(rig, "");
	start_connector(rig);
	getrlimit(RLIMIT_NOFILE, &old);
	tight = (struct rlimit){ 3, old.rlim_max };
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &tight), 0);
	/* An accept that is in flight may still go by the old limit. */
	say(rig, dial_with(first), 'e');
	say(rig, dial_with(second), 'e');
	WAIT_FOR(front_stats()->accept_errors >= 5);
	CHECK(now_ns() - before >= (5 + 10 + 20 + 40) * TWQ_MSEC);
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &old), 0);
	CHECK_EQ(hear(rig, first), 'e');
	CHECK_EQ(hear(rig, second), 'e');
	stop_connector(rig);
}

static void check_refused(struct rig *rig, int error, const char *message)
{
	CHECK_EQ(twq_connector_start(&front, &connector, &rig->error), error);
	CHECK_CONTAINS(rig->error.message, message);
	CHECK(!connector);
	configure_connector(rig, NULL);
}

static void bad_connector_settings_are_named(struct rig *rig)
{
	configure_connector(rig, NULL);
	front.handle = NULL;
	check_refused(rig, -EINVAL, "handle:");
	front.address = "local\nhost";
	check_refused(rig, -EINVAL, "address: 'local?host'");
	front.reserved[ARRAY_SIZE(front.reserved) - 1] = 1;
	check_refused(rig, -EINVAL, "reserved:");
	front.port = 65536;
	check_refused(rig, -EINVAL, "port:");
	front.pollers = 0;
	check_refused(rig, -EINVAL, "pollers:");
	front.read_timeout_ns = 0;
	check_refused(rig, -EINVAL, "timeouts");
	front.listener = bind_anywhere(rig, &server_address);
	CHECK_EQ(listen(dup(front.listener), 1), 0);
	front.listener = socket(AF_INET, SOCK_STREAM, 0);
	check_refused(rig, -EINVAL, "not a listening socket");
	front.port = ntohs(server_address.sin_port);
	check_refused(rig, -EADDRINUSE, "Address already in use");
}

/* clang-format off */
#define CONNECTOR_CASES(CASE) \
	CASE(idle_connections_hold_no_worker) \
	CASE(one_worker_at_a_time_has_a_connection) \
	CASE(a_handler_that_fails_is_no_overload) \
	CASE(the_limit_pauses_accepting) \
	CASE(each_wait_has_its_timeout) \
	CASE(a_request_that_has_arrived_is_not_timed_out) \
	CASE(trickling_does_not_put_off_the_read_timeout) \
	CASE(overload_turns_away_only_new_requests) \
	CASE(a_stop_finishes_requests_under_way) \
	CASE(past_its_grace_a_stop_cuts_connections) \
	CASE(a_steady_reader_outlasts_the_write_timeout) \
	CASE(a_close_waits_for_a_steady_reader) \
	CASE(a_timeout_for_input_spares_a_download) \
	CASE(a_stop_delivers_the_reply_on_an_idle_connection) \
	CASE(the_last_word_of_an_overload_is_delivered) \
	CASE(sending_does_not_put_off_a_close) \
	CASE(the_grace_bounds_delivery) \
	CASE(running_out_of_descriptors_only_delays_clients) \
	CASE(bad_connector_settings_are_named)
/* clang-format on */

#endif
