/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Suspending and waking connections, on_open, and overload under the block policy. */
#ifndef TWQ_IO_WAKING_H
#define TWQ_IO_WAKING_H

#include "internal.h"
#include "connector.h"

#define WOKEN TWQ_CONNECTION_WOKEN

/* References to the connections, in the order in which they were opened. */
static struct twq_connection *opened[64];
static atomic_t opens, calls, seen_events;
static struct sockaddr_in last_peer;
static enum twq_next first_wait = TWQ_NEXT_REQUEST;

static enum twq_next keep(void *context, struct twq_connection *connection,
			  const struct sockaddr *peer, socklen_t size)
{
	struct rig *rig = context;

	CHECK_EQ(size, sizeof(last_peer));
	memcpy(&last_peer, peer, size);
	opened[atomic_read(&opens)] = twq_connection_get(connection);
	atomic_inc(&opens);
	return first_wait;
}

static void tell(struct twq_connection *connection, char letter)
{
	send(twq_connection_fd(connection), &letter, 1, MSG_NOSIGNAL);
}

/*
 * It tells of an event: 'w' for a wake, 't' for a timeout and 'h' for a hang-up, after which it
 * stays suspended. Otherwise it acts on a letter, and 'p' parks the connection.
 */
static enum twq_next obey_or_tell(void *context, struct twq_connection *connection)
{
	unsigned int events = twq_connection_events(connection);
	struct rig *rig = context;
	char letter;

	atomic_set(&seen_events, events);
	atomic_inc(&calls);
	if (events) {
		tell(connection, events & WOKEN			 ? 'w' :
				 events & TWQ_CONNECTION_HUNG_UP ? 'h' :
								   't');
		return events == TWQ_CONNECTION_HUNG_UP ? TWQ_NEXT_RESUME : TWQ_NEXT_REQUEST;
	}
	if (recv(twq_connection_fd(connection), &letter, 1, MSG_PEEK) != 1 ||
	    !strchr("p12TIF", letter))
		return obey(context, connection);
	recv(twq_connection_fd(connection), &letter, 1, 0);
	if (letter == '1' || letter == '2')
		CHECK_EQ(twq_connection_wake_after(connection, task(rig, letter - '0')), 0);
	if (letter == 'T')
		CHECK_EQ(twq_connection_set_timeout(connection, TWQ_NEXT_RESUME, 30 * TWQ_MSEC), 0);
	if (letter != 'I' && letter != 'F')
		return TWQ_NEXT_RESUME;
	CHECK_EQ(twq_connection_set_timeout(connection, TWQ_NEXT_REQUEST, -1), -EINVAL);
	CHECK_EQ(twq_connection_set_timeout(connection, TWQ_NEXT_RESUME + 1, 1), -EINVAL);
	twq_connection_set_timeout(connection, TWQ_NEXT_REQUEST,
				   letter == 'I' ? 30 * TWQ_MSEC : TWQ_FOREVER);
	tell(connection, letter);
	return TWQ_NEXT_REQUEST;
}

static void configure_waking(struct rig *rig, const char *settings)
{
	configure_connector(rig, settings);
	front.on_open = keep;
	front.handle = obey_or_tell;
	front.resume_timeout_ns = TWQ_FOREVER;
}

static void start_waking(struct rig *rig, const char *settings)
{
	configure_waking(rig, settings);
	start_connector(rig);
}

/* Every reference is still safe when its connection and its connector have gone. */
static void stop_waking(struct rig *rig)
{
	if (connector)
		stop_connector(rig);
	CHECK_EQ(atomic_read(&closes), atomic_read(&opens));
	for (int i = 0; i < atomic_read(&opens); i++) {
		CHECK_EQ(twq_connection_wake(opened[i]), -EPIPE);
		CHECK_EQ(twq_connection_fd(opened[i]), -1);
		CHECK(twq_connection_is_last_request(opened[i]));
		twq_connection_put(opened[i]);
		opened[i] = NULL;
	}
}

static int dial_in_turn(struct rig *rig)
{
	int before = atomic_read(&opens), client = dial();

	WAIT_FOR(atomic_read(&opens) > before);
	return client;
}

static int park(struct rig *rig, int client, char letter)
{
	uint64_t before = front_stats()->suspended;

	say(rig, client, letter);
	WAIT_FOR(front_stats()->suspended > before);
	return client;
}

static void a_suspended_connection_holds_no_worker_and_reads_nothing(struct rig *rig)
{
	int client;

	start_waking(rig, "core=1 max=1");
	client = say(rig, park(rig, dial(), 'p'), 'e');
	CHECK_EQ(hear(rig, say(rig, dial(), 'e')), 'e');
	CHECK(is_silent(client));
	CHECK_EQ(twq_connection_wake(opened[0]), 0);
	CHECK_EQ(hear(rig, client), 'w');
	CHECK_EQ(hear(rig, client), 'e');
	CHECK_EQ(front_stats()->suspended, 0);
	stop_waking(rig);
}

static void the_end_of_a_task_resumes_a_connection(struct rig *rig)
{
	int client, other;

	start_waking(rig, "core=1 max=1");
	for (int i = 1; i <= 2; i++) {
		twq_promise_init(task(rig, i));
		CHECK_EQ(submit(rig, i), 0);
	}
	client = park(rig, dial_in_turn(rig), '1');
	other = park(rig, dial(), '1');
	/* The client goes on to follow another task, and hears no more of the first. */
	twq_connection_wake(opened[0]);
	CHECK_EQ(hear(rig, client), 'w');
	park(rig, client, '2');
	CHECK_EQ(twq_promise_fulfil(task(rig, 1), 0), 0);
	CHECK_EQ(hear(rig, other), 'w');
	CHECK(is_silent(client));
	CHECK_EQ(twq_task_cancel(task(rig, 2)), 0);
	CHECK_EQ(hear(rig, client), 'w');
	CHECK_EQ(hear(rig, say(rig, client, '1')), 'w');
	stop_waking(rig);
}

static void connections_and_dependents_stop_following_a_task_in_any_order(struct rig *rig)
{
	int client[2];

	start_waking(rig, "");
	make_group(rig, 0);
	twq_promise_init(task(rig, 1));
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 1)), 0);
	for (int i = 0; i < 3; i++) {
		CHECK_EQ(twq_submit_after(rig->pool, task(rig, 3 + i), tasks_from(rig, 1), 1), 0);
		if (i < 2)
			client[i] = park(rig, dial_in_turn(rig), '1');
	}
	/* Each of these three has another kind on both sides as it leaves. */
	CHECK_EQ(twq_task_cancel(task(rig, 3)), 0);
	CHECK_EQ(twq_connection_wake(opened[0]), 0);
	CHECK_EQ(hear(rig, client[0]), 'w');
	close(client[0]);
	WAIT_FOR(atomic_read(&closes));
	CHECK_EQ(twq_task_cancel(task(rig, 4)), 0);

	CHECK_EQ(twq_promise_fulfil(task(rig, 1), 0), 0);
	CHECK_EQ(hear(rig, client[1]), 'w');
	CHECK_EQ(await_task(rig, 5), TWQ_TASK_DONE);
	CHECK_EQ(twq_group_wait(&rig->group, PATIENCE), 0);
	stop_waking(rig);
}

static void a_task_of_another_pool_wakes_a_connection_whenever_it_ends(struct rig *rig)
{
	struct twq_config config = twq_config_fixed(1);
	struct twq_pool *other;
	uint64_t seed = 1;
	int client;

	start_waking(rig, "");
	CHECK_EQ(twq_pool_create(&config, &other, NULL), 0);
	client = dial();
	twq_promise_init(task(rig, 1));
	for (int round = 0; round < rounds(400, 0); round++) {
		int64_t until = now_ns() + random_below(&seed, 60 * TWQ_USEC);

		CHECK_EQ(twq_submit(other, task(rig, 1)), 0);
		say(rig, client, '1');
		while (now_ns() < until)
			;
		CHECK_EQ(twq_promise_fulfil(task(rig, 1), 0), 0);
		CHECK_EQ(hear(rig, client), 'w');
	}
	/* The connection outlasts the pool, whose destroy cancels the promise. */
	CHECK_EQ(twq_submit(other, task(rig, 1)), 0);
	park(rig, client, '1');
	CHECK_EQ(twq_pool_destroy(other), 0);
	CHECK_EQ(hear(rig, client), 'w');
	stop_waking(rig);
}

static void a_suspension_and_a_connection_have_timeouts_of_their_own(struct rig *rig)
{
	int64_t before = now_ns();
	int client, patient;

	start_waking(rig, "");
	patient = park(rig, dial(), 'p');
	client = say(rig, dial(), 'T');
	CHECK_EQ(hear(rig, client), 't');
	CHECK(now_ns() - before >= 30 * TWQ_MSEC);
	CHECK_EQ(hear(rig, say(rig, client, 'I')), 'I');
	CHECK_EQ(hear(rig, client), 0);
	CHECK_EQ(front_stats()->timed_out, 1);
	CHECK(is_silent(patient));
	twq_connection_wake(opened[0]);
	CHECK_EQ(hear(rig, patient), 'w');

	CHECK_EQ(hear(rig, say(rig, patient, 'F')), 'F');
	front.idle_timeout_ns = TWQ_MSEC;
	front.resume_timeout_ns = TWQ_MSEC;
	CHECK_EQ(twq_connector_configure(connector, &front, NULL), 0);
	CHECK_EQ(hear(rig, say(rig, patient, 'p')), 't');
	CHECK_EQ(hear(rig, dial()), 0);
	CHECK(is_silent(patient));
	stop_waking(rig);
}

static void reset(struct rig *rig, int fd)
{
	struct linger at_once = { .l_onoff = 1 };

	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)), 0);
	close(fd);
}

static void a_hang_up_is_noticed_during_a_suspension(struct rig *rig)
{
	int client;

	start_waking(rig, "");
	twq_promise_init(task(rig, 1));
	CHECK_EQ(submit(rig, 1), 0);
	/* One that has only stopped sending is told of once, and can still be answered. */
	client = park(rig, dial(), 'p');
	shutdown(client, SHUT_WR);
	CHECK_EQ(hear(rig, client), 'h');
	CHECK(is_silent(client));
	twq_connection_wake(opened[0]);
	CHECK_EQ(hear(rig, client), 'w');
	CHECK_EQ(hear(rig, client), 0);

	reset(rig, say(rig, park(rig, dial(), '1'), 'e'));
	WAIT_FOR(atomic_read(&closes) == 2);
	CHECK_EQ(atomic_read(&seen_events), TWQ_CONNECTION_HUNG_UP);
	/* Nothing waits for the promise any more. */
	WAIT_FOR(stats(rig)->pending == 1);
	stop_waking(rig);
}

static void a_wake_reaches_an_idle_or_busy_connection_in_a_full_pool(struct rig *rig)
{
	int client;

	start_waking(rig, "core=1 max=1 queue=0 policy=abort");
	client = dial_in_turn(rig);
	hold_worker(rig, 1);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(twq_connection_wake(opened[0]), 0);
	WAIT_FOR(stats(rig)->spilled == 1);
	finish(rig, 1);
	CHECK_EQ(hear(rig, client), 'w');
	CHECK(is_silent(client));

	CHECK(!twq_wait_idle(rig->pool, PATIENCE));
	CHECK_EQ(set(rig, "queue=1"), 0);
	say(rig, client, 'g');
	WAIT_FOR(atomic_read(&handled) == 1);
	CHECK_EQ(twq_connection_wake(opened[0]), 0);
	open_gate(rig, 0);
	CHECK_EQ(hear(rig, client), 'g');
	CHECK_EQ(hear(rig, client), 'w');
	CHECK_EQ(front_stats()->overloaded, 0);
	stop_waking(rig);
}

/* How many messages each connection has been sent, and has taken. */
static atomic_t mailbox[4], delivered[4];

/* It goes from one kind of wait to the next, and only a wake tells it of a message. */
static enum twq_next take_mail(void *context __always_unused, struct twq_connection *connection)
{
	static const enum twq_next waits[] = { TWQ_NEXT_REQUEST, TWQ_NEXT_RESUME, TWQ_NEXT_MORE,
					       TWQ_NEXT_ROOM, TWQ_NEXT_REST };
	uintptr_t *turn = (uintptr_t *)twq_connection_data(connection);
	char input[64];

	if (!recv(twq_connection_fd(connection), input, sizeof(input), 0))
		return TWQ_NEXT_CLOSE;
	for (int i = 0; i < 4 && (twq_connection_events(connection) & WOKEN); i++) {
		if (opened[i] == connection)
			atomic_set(&delivered[i], atomic_read(&mailbox[i]));
	}
	return waits[++*turn % ARRAY_SIZE(waits)];
}

static int mail_clients[4];

static bool has_mail(int index)
{
	return atomic_read(&delivered[index]) != atomic_read(&mailbox[index]);
}

/* It spins, so as to aim each wake at the microseconds in which the handler's next wait begins. */
static long post_mail(struct rig *rig, int index)
{
	uint64_t seed = index + 1;

	for (int round = 0; round < rounds(1000, 0); round++) {
		int64_t until = now_ns() + random_below(&seed, 5 * TWQ_USEC);

		while (now_ns() < until)
			;
		atomic_inc(&mailbox[index]);
		CHECK_EQ(twq_connection_wake(opened[index]), 0);
		if (!random_below(&seed, 8))
			say(rig, mail_clients[index], 'e');
		until += 200 * TWQ_USEC;
		while (has_mail(index) && now_ns() < until)
			;
		WAIT_FOR(!has_mail(index));
	}
	return close(mail_clients[index]);
}

static void no_wake_is_lost_in_any_wait(struct rig *rig)
{
	configure_waking(rig, "core=2 max=2");
	front.handle = take_mail;
	front.pollers = 2;
	start_connector(rig);
	for (int i = 0; i < 4; i++)
		mail_clients[i] = dial_in_turn(rig);
	post_mail(rig, 0);
	for (int i = 1; i < 4; i++)
		start_helper(rig, i, post_mail);
	for (int i = 1; i < 4; i++)
		CHECK_EQ(join_helper(rig, i), 0);
	stop_waking(rig);
}

static enum twq_next wake_again(void *context __always_unused, struct twq_connection *connection)
{
	if (first_wait == TWQ_NEXT_ROOM)
		fill_socket(connection);
	twq_connection_wake(connection);
	atomic_inc(&calls);
	return first_wait;
}

static void endless_wakes_put_off_no_timeout_and_no_stop(struct rig *rig)
{
	static const enum twq_next waits[] = { TWQ_NEXT_REST, TWQ_NEXT_ROOM, TWQ_NEXT_REQUEST };

	for (int i = 0; i < 3; i++) {
		int client;

		first_wait = waits[i];
		configure_waking(rig, "");
		front.handle = wake_again;
		front.read_timeout_ns = 50 * TWQ_MSEC;
		front.write_timeout_ns = 50 * TWQ_MSEC;
		start_connector(rig);
		atomic_set(&calls, 0);
		client = say(rig, dial_narrow(rig), 'e');
		WAIT_FOR(first_wait == TWQ_NEXT_REQUEST ? atomic_read(&calls) > 10 :
							  front_stats()->timed_out > 0);
		close(client);
		stop_connector(rig);
	}
	connector = NULL;
	stop_waking(rig);
}

static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;

static void close_under_lock(void *context, struct twq_connection *connection)
{
	pthread_mutex_lock(&program_lock);
	count_close(context, connection);
	pthread_mutex_unlock(&program_lock);
}

static void a_wake_calls_nothing_back_even_if_the_pool_is_gone(struct rig *rig)
{
	int client;

	configure_waking(rig, "");
	front.on_close = close_under_lock;
	start_connector(rig);
	client = park(rig, dial(), 'p');
	twq_shutdown(rig->pool);
	pthread_mutex_lock(&program_lock);
	CHECK_EQ(twq_connection_wake(opened[0]), 0);
	CHECK_EQ(hear(rig, client), 0);
	close(client);
	pthread_mutex_unlock(&program_lock);
	stop_waking(rig);
}

static void a_stop_gives_suspended_connections_its_grace(struct rig *rig)
{
	int client, idle;

	start_waking(rig, "");
	client = park(rig, dial(), 'p');
	idle = dial_in_turn(rig);
	start_helper(rig, 0, helper_stops_connector);
	CHECK_EQ(hear(rig, idle), 0);
	CHECK_EQ(twq_connection_wake(opened[0]), 0);
	CHECK_EQ(hear(rig, client), 'w');
	CHECK_EQ(hear(rig, client), 0);
	close(client);
	CHECK_EQ(join_helper(rig, 0), 0);

	start_connector(rig);
	park(rig, dial(), 'p');
	CHECK_EQ(twq_connector_stop(connector, TWQ_MSEC), -ETIMEDOUT);
	connector = NULL;
	stop_waking(rig);
}

/* The second wake comes as the handler returns from the first. */
static void a_wake_before_a_stop_gets_its_call(struct rig *rig)
{
	for (int round = 0; round < 20; round++) {
		int client;

		start_waking(rig, "");
		client = dial_in_turn(rig);
		CHECK_EQ(twq_connection_wake(opened[0]), 0);
		CHECK_EQ(hear(rig, client), 'w');
		CHECK_EQ(twq_connection_wake(opened[0]), 0);
		start_helper(rig, 0, helper_stops_connector);
		CHECK_EQ(hear(rig, client), 'w');
		close(client);
		CHECK_EQ(join_helper(rig, 0), 0);
		connector = NULL;
		stop_waking(rig);
		atomic_set(&opens, 0);
		atomic_set(&closes, 0);
	}
}

/* It greets the first client, refuses the second, and has a worker greet the third. */
static enum twq_next greet(void *context, struct twq_connection *connection,
			   const struct sockaddr *peer, socklen_t size)
{
	int turn = atomic_read(&opens);

	keep(context, connection, peer, size);
	if (turn == 2)
		twq_connection_wake(connection);
	else
		tell(connection, "+-"[turn]);
	return turn == 1 ? TWQ_NEXT_CLOSE : TWQ_NEXT_REQUEST;
}

static void on_open_knows_the_peer_and_may_speak_or_refuse(struct rig *rig)
{
	struct sockaddr_in name;
	socklen_t size = sizeof(name);
	int client;

	configure_waking(rig, "");
	front.on_open = greet;
	start_connector(rig);
	client = dial_in_turn(rig);
	CHECK_EQ(getsockname(client, (struct sockaddr *)&name, &size), 0);
	CHECK_EQ(last_peer.sin_port, name.sin_port);
	CHECK_EQ(last_peer.sin_addr.s_addr, name.sin_addr.s_addr);
	CHECK_EQ(hear(rig, client), '+');
	client = say(rig, dial(), 'e');
	CHECK_EQ(hear(rig, client), '-');
	CHECK_EQ(hear(rig, client), 0);
	close(client);
	CHECK_EQ(atomic_read(&calls), 0);
	CHECK_EQ(hear(rig, dial()), 'w');
	CHECK_EQ(front_stats()->refused, 1);
	stop_waking(rig);
}

static void under_block_requests_wait_their_turn(struct rig *rig)
{
	int client[40];

	configure_connector(rig, "core=1 max=1 queue=2 policy=report,block");
	start_connector(rig);
	hold_worker(rig, 1);
	for (int i = 0; i < 40; i++) {
		client[i] = say(rig, dial(), i == 20 ? 'g' : 'e');
		WAIT_FOR(stats(rig)->pending == 2U + i);
	}
	CHECK_EQ(front_stats()->waited, 38);
	finish(rig, 1);
	for (int i = 0; i < 40; i++) {
		if (i == 20) {
			CHECK(is_silent(client[21]));
			open_gate(rig, 0);
		}
		CHECK_EQ(hear(rig, client[i]), i == 20 ? 'g' : 'e');
	}
	CHECK_EQ(front_stats()->overloaded, 0);
	CHECK_EQ(stats(rig)->rejected, 0);
	stop_connector(rig);
}

static void a_request_waits_only_for_the_time_of_block(struct rig *rig)
{
	int64_t before = now_ns();
	int client;

	configure_connector(rig, "core=1 max=1 queue=0 policy=block:50ms");
	start_connector(rig);
	hold_worker(rig, 1);
	client = say(rig, dial(), 'e');
	CHECK_EQ(hear(rig, client), '!');
	CHECK(now_ns() - before >= 50 * TWQ_MSEC);
	CHECK_EQ(hear(rig, client), 0);
	close(client);
	CHECK_EQ(front_stats()->overloaded, 1);
	CHECK_EQ(atomic_read(&handled), 0);

	/* A change of policy holds from the next request on, and a cut ends a wait. */
	CHECK_EQ(set(rig, "policy=block"), 0);
	say(rig, dial(), 'e');
	WAIT_FOR(stats(rig)->spilled == 1);
	CHECK_EQ(front_stats()->waited, 2);
	CHECK_EQ(twq_connector_stop(connector, TWQ_MSEC), -ETIMEDOUT);
}

static long submit_members_and_hold(void *arg)
{
	struct probe *probe = arg;
	struct rig *rig = probe->rig;

	wait_for_completion(&rig->probe[100].gate);
	for (int i = 1; i <= 64; i++)
		twq_group_submit(&rig->group, task(rig, i));
	return probe_run(probe);
}

/* Those members wait with their worker, and take their places in the queue only later. */
static void a_pollers_submit_leaves_room_for_what_members_have_submitted(struct rig *rig)
{
	int taken = 0;

	make_pool(rig, "core=1 max=1 queue=95 policy=abort");
	make_group(rig, 0);
	rig->probe[0].gated = true;
	twq_task_init(task(rig, 0), submit_members_and_hold, &rig->probe[0]);
	CHECK_EQ(twq_group_submit(&rig->group, task(rig, 0)), 0);
	open_gate(rig, 100);
	WAIT_FOR(runs(rig, 0));
	CHECK_EQ(twq_submit_from_poller(rig->pool, task(rig, 65), NULL, NULL), 0);
	CHECK_EQ(stats(rig)->queued, 65);
	while (!twq_execute(rig->pool, count_run, &rig->count[0]))
		taken++;
	CHECK_EQ(taken, 30);
}

/* clang-format off */
#define WAKING_CASES(CASE) \
	CASE(a_suspended_connection_holds_no_worker_and_reads_nothing) \
	CASE(the_end_of_a_task_resumes_a_connection) \
	CASE(connections_and_dependents_stop_following_a_task_in_any_order) \
	CASE(a_task_of_another_pool_wakes_a_connection_whenever_it_ends) \
	CASE(a_suspension_and_a_connection_have_timeouts_of_their_own) \
	CASE(a_hang_up_is_noticed_during_a_suspension) \
	CASE(a_wake_reaches_an_idle_or_busy_connection_in_a_full_pool) \
	CASE(no_wake_is_lost_in_any_wait) \
	CASE(endless_wakes_put_off_no_timeout_and_no_stop) \
	CASE(a_wake_calls_nothing_back_even_if_the_pool_is_gone) \
	CASE(a_wake_before_a_stop_gets_its_call) \
	CASE(a_stop_gives_suspended_connections_its_grace) \
	CASE(on_open_knows_the_peer_and_may_speak_or_refuse) \
	CASE(under_block_requests_wait_their_turn) \
	CASE(a_request_waits_only_for_the_time_of_block) \
	CASE(a_pollers_submit_leaves_room_for_what_members_have_submitted)
/* clang-format on */

#endif
