/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An I/O request is a task like any other. */
#include "rig.h"

static long helper_starts_pipe_read(struct rig *rig, int index)
{
	return start_pipe_read(rig, index);
}

static long worker_starts_pipe_read(void *rig)
{
	return start_pipe_read(rig, 1);
}

static void a_read_outlives_the_thread_that_started_it(struct rig *rig)
{
	make_io_pool(rig, "core=0 keepalive=1ms");
	start_helper(rig, 0, helper_starts_pipe_read);
	CHECK_EQ(join_helper(rig, 0), 0);
	twq_shutdown(rig->helper_pool);
	CHECK_EQ(twq_await_termination(rig->helper_pool, PATIENCE), 0);
	CHECK_EQ(twq_execute(rig->pool, worker_starts_pipe_read, rig), 0);
	WAIT_FOR(stats(rig)->io == 2 && !stats(rig)->workers);
	CHECK_EQ(write(channel[1], "xx", 2), 2);
	CHECK_EQ(result_of(rig, 0) + result_of(rig, 1), 2);
	CHECK_CONTAINS(bytes, "xx");
}

static void past_the_depth_the_policy_decides(struct rig *rig)
{
	int other[2];

	make_io_pool(rig, "io-depth=2");
	CHECK_EQ(start_pipe_read(rig, 0), 0);
	CHECK_EQ(start_pipe_read(rig, 1), 0);
	CHECK_EQ(start(rig, 1), -EBUSY);
	CHECK_EQ(start_pipe_read(rig, 2), -EAGAIN);
	CHECK_EQ(stats(rig)->io, 2);
	CHECK_EQ(set(rig, "policy=discard-oldest"), 0);
	CHECK_EQ(start_pipe_read(rig, 2), TWQ_DISCARDED);

	CHECK_EQ(set(rig, "policy=block"), 0);
	start_helper(rig, 2, helper_starts_pipe_read);
	WAIT_FOR(stats(rig)->blocked == 1);
	CHECK_EQ(set(rig, "policy=spill"), 0);
	CHECK_EQ(start_pipe_read(rig, 3), 0);
	CHECK_EQ(set(rig, "policy=new-thread"), 0);
	CHECK_EQ(start_pipe_read(rig, 4), 0);
	CHECK_EQ(stats(rig)->one_off, 1);

	CHECK_EQ(set(rig, "policy=caller-runs"), 0);
	CHECK_EQ(pipe(other), 0);
	twq_io_prep_read(&io[5], other[0], bytes, 1, TWQ_IO_CURRENT);
	twq_io_set_timeout(&io[5], 30 * TWQ_MSEC);
	CHECK(start(rig, 5) >= 0);
	CHECK_EQ(result_of(rig, 5), -ETIMEDOUT);
	CHECK_EQ(twq_task_state(&io[5].task), TWQ_TASK_EXPIRED);

	CHECK_EQ(write(channel[1], "abcde", 5), 5);
	CHECK_EQ(join_helper(rig, 2), 0);
	for (int i = 0; i < 5; i++)
		CHECK_EQ(result_of(rig, i), 1);
}

static void a_broken_pipe_spares_a_caller_that_runs_the_write(struct rig *rig)
{
	int broken[2];

	make_io_pool(rig, "io-depth=1 policy=caller-runs");
	twq_io_prep_write(&io[0], channel[1], bulk(rig), BULK, TWQ_IO_CURRENT);
	twq_io_transfer_all(&io[0]);
	CHECK_EQ(start(rig, 0), 0);
	CHECK_EQ(pipe(broken), 0);
	close(broken[0]);
	twq_io_prep_write(&io[1], broken[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(start(rig, 1), TWQ_RAN_IN_CALLER);
	CHECK_EQ(result_of(rig, 1), -EPIPE);
}

static void reads_that_wait_for_a_peer_starve_nothing(struct rig *rig)
{
	make_io_pool(rig, "core=1 max=1 io-depth=200 policy=spill");
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(start_pipe_read(rig, i), 0);
	CHECK_EQ(stats(rig)->io, 200);
	twq_io_prep_read(&io[REQUESTS], file_holding(rig, "file"), rig->text, 10, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, REQUESTS), 4);
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(await_task(rig, 0), TWQ_TASK_DONE);
	CHECK_EQ(stats(rig)->completed, 2);
}

static void peers_that_do_not_read_starve_no_file(struct rig *rig)
{
	char *data = bulk(rig);

	make_io_pool(rig, "io-depth=2");
	for (int i = 0; i < 3; i++) {
		twq_io_prep_write(&io[i], channel[1], data, BULK, TWQ_IO_CURRENT);
		twq_io_transfer_all(&io[i]);
		CHECK_EQ(start(rig, i), i < 2 ? 0 : -EAGAIN);
	}
	twq_io_prep_write(&io[2], file_holding(rig, ""), "file", 4, 0);
	CHECK_EQ(perform(rig, 2), 4);
}

static void read_again(struct twq_task *task)
{
	atomic_inc(&the_rig->count[0]);
	twq_io_prep_read(&io[0], the_rig->probe[0].seen, bytes, 1, 0);
	task->done = read_again;
	sched_yield();
	if (start(the_rig, 0) == -EBUSY)
		atomic_inc(&the_rig->count[1]);
}

static void a_cancel_ends_a_chain_that_prepares_its_request_again(struct rig *rig)
{
	make_io_pool(rig, "");
	rig->probe[0].seen = file_holding(rig, "a");
	for (int round = 1; round <= 20; round++) {
		atomic_set(&rig->count[0], 0);
		read_again(&io[0].task);
		WAIT_FOR(atomic_read(&rig->count[0]) > 2);
		CHECK_EQ(twq_task_cancel_sync(&io[0].task), 0);
		/* The last continuation has been refused, and has returned. */
		CHECK_EQ(atomic_read(&rig->count[1]), round);
		CHECK_EQ(twq_task_state(&io[0].task), TWQ_TASK_NEW);
	}
}

static void start_every_read(struct twq_task *task __always_unused)
{
	for (int i = 0; i < REQUESTS; i++)
		start_pipe_read(the_rig, i);
}

/* A continuation's reads pass the depth, which is what sizes the ring. */
static void a_ring_of_four_takes_a_thousand_reads_and_cancels(struct rig *rig)
{
	int other[2];

	make_io_pool(rig, "io-depth=4");
	CHECK_EQ(pipe(other), 0);
	twq_io_prep_write(&io[REQUESTS], other[1], "a", 1, TWQ_IO_CURRENT);
	io[REQUESTS].task.done = start_every_read;
	CHECK_EQ(start(rig, REQUESTS), 0);
	WAIT_FOR(stats(rig)->io == REQUESTS);
	await_flight(rig, REQUESTS - 1);

	twq_io_prep_write(&io[REQUESTS + 1], other[1], "b", 1, TWQ_IO_CURRENT);
	CHECK_EQ(perform(rig, REQUESTS + 1), 1);
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(twq_task_cancel(&io[i].task), -EINPROGRESS);
	CHECK_EQ(perform(rig, REQUESTS + 1), 1);
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(result_of(rig, i), -ECANCELED);
	CHECK_EQ(stats(rig)->cancelled, REQUESTS);
	CHECK_EQ(stats(rig)->pending, 0);
}

static void a_late_cancel_spares_the_next_use(struct rig *rig)
{
	make_io_pool(rig, "");
	for (int round = 0; round < 2000; round++) {
		CHECK_EQ(start_pipe_read(rig, 0), 0);
		CHECK_EQ(write(channel[1], "x", 1), 1);
		if (round % 2)
			twq_task_cancel(&io[0].task);
		if (round % 2 && result_of(rig, 0) == -ECANCELED)
			CHECK_EQ(read(channel[0], bytes, 1), 1);
		else
			CHECK_EQ(result_of(rig, 0), 1);
	}
}

static void a_timeout_covers_a_request_wherever_it_is(struct rig *rig)
{
	int64_t before = now_ns();

	make_io_pool(rig, "io-depth=2 policy=spill");
	for (int i = 0; i < 3; i++) {
		prepare_pipe_read(i);
		twq_io_set_timeout(&io[i], i ? 10 * TWQ_MSEC : PATIENCE);
		CHECK_EQ(start(rig, i), 0);
	}
	for (int i = 1; i < 3; i++) {
		CHECK_EQ(result_of(rig, i), -ETIMEDOUT);
		CHECK_EQ(twq_task_state(&io[i].task), TWQ_TASK_EXPIRED);
	}
	CHECK(now_ns() - before >= 10 * TWQ_MSEC);
	CHECK_EQ(write(channel[1], "x", 1), 1);
	CHECK_EQ(result_of(rig, 0), 1);
	CHECK_EQ(stats(rig)->expired, 2);
}

static void requests_go_in_batches_groups_and_invocations(struct rig *rig)
{
	int fd = file_holding(rig, "0123456789");
	struct twq_task *ended;
	size_t taken;

	make_io_pool(rig, "io-depth=8");
	for (int i = 0; i < REQUESTS; i++)
		twq_io_prep_read(&io[i], fd, &bytes[i], 1, i % 10);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks, REQUESTS, PATIENCE), 0);
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(bytes[i], '0' + i % 10);

	prepare_pipe_read(0);
	prepare_pipe_read(1);
	CHECK_EQ(twq_invoke_any(rig->pool, io_tasks, 3, PATIENCE), 2);
	CHECK_EQ(twq_task_state(&io[0].task), TWQ_TASK_CANCELLED);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks, 3, TWQ_MSEC), -ETIMEDOUT);
	CHECK_EQ(stats(rig)->pending, 0);

	make_group(rig, TWQ_COLLECT);
	CHECK_EQ(twq_group_submit(&rig->group, &io[0].task), 0);
	CHECK_EQ(twq_group_submit(&rig->group, &io[2].task), 0);
	CHECK_EQ(twq_group_next(&rig->group, &ended, PATIENCE), 0);
	CHECK(ended == &io[2].task);
	twq_group_cancel(&rig->group);
	CHECK_EQ(twq_group_next(&rig->group, &ended, PATIENCE), 0);
	CHECK_EQ(twq_task_state(ended), TWQ_TASK_CANCELLED);

	for (int i = 0; i < 10; i++)
		prepare_pipe_read(i);
	CHECK_EQ(twq_submit_batch(rig->pool, io_tasks, 10, &taken), -EAGAIN);
	CHECK_EQ(taken, 8);
	CHECK_EQ(stats(rig)->threads_started, 0);
}

static void a_request_can_be_delayed_but_not_repeated(struct rig *rig)
{
	choose_backend(rig);
	make_pool(rig, "");
	twq_io_prep_read(&io[0], file_holding(rig, "late"), bytes, 10, 0);
	CHECK_EQ(twq_schedule_periodic(rig->pool, &io[0].task, 0, TWQ_SEC, 0), -EINVAL);
	CHECK_EQ(twq_schedule(rig->pool, &io[0].task, TWQ_MSEC), 0);
	CHECK_EQ(result_of(rig, 0), 4);
	CHECK_EQ(stats(rig)->threads_started, 0);
}

static void read_until_the_end(struct twq_task *task)
{
	the_rig->probe[0].seen = twq_current_worker();
	if (twq_task_result(task) == 1) {
		atomic_inc(&the_rig->count[0]);
		start(the_rig, 0);
	}
}

static void a_continuation_waits_for_a_worker_and_goes_on_through_shutdown(struct rig *rig)
{
	make_io_pool(rig, "core=1 max=1 queue=0 io-depth=1");
	hold_worker(rig, 1);
	prepare_pipe_read(0);
	io[0].task.done = read_until_the_end;
	CHECK_EQ(start(rig, 0), 0);
	twq_shutdown(rig->pool);
	CHECK_EQ(start_pipe_read(rig, 1), -ESHUTDOWN);
	CHECK_EQ(write(channel[1], "abcde", 5), 5);
	WAIT_FOR(stats(rig)->io == 0);
	CHECK_EQ(twq_task_cancel(&io[0].task), -EBUSY);
	CHECK_EQ(atomic_read(&rig->count[0]), 0);
	finish(rig, 1);
	WAIT_FOR(atomic_read(&rig->count[0]) == 5);
	CHECK_EQ(twq_pool_state(rig->pool), TWQ_SHUTDOWN);
	close(channel[1]);
	await_termination(rig);
	CHECK_EQ(rig->probe[0].seen, 1);
	CHECK_EQ(stats(rig)->completed, 7);
}

static void count_continuation(struct twq_task *task __always_unused)
{
	atomic_inc(&the_rig->count[0]);
}

static long wait_for_continuation(void *arg)
{
	struct rig *rig = ((struct probe *)arg)->rig;

	prepare_pipe_read(0);
	io[0].task.done = count_continuation;
	return twq_group_submit(&rig->group, &io[0].task) ?:
							    twq_group_wait(&rig->group, TWQ_FOREVER);
}

static void the_only_worker_can_wait_for_a_continuation(struct rig *rig)
{
	make_io_pool(rig, "core=1 max=1");
	make_group(rig, 0);
	CHECK_EQ(submit_as(rig, 0, wait_for_continuation), 0);
	WAIT_FOR(stats(rig)->io == 1);
	CHECK_EQ(write(channel[1], "x", 1), 1);
	CHECK_EQ(await_result(rig, 0), 0);
	CHECK_EQ(atomic_read(&rig->count[0]), 1);
}

static void stop_lets_go_of_every_buffer(struct rig *rig)
{
	make_io_pool(rig, "io-depth=600 io-rings=2 policy=spill");
	for (int i = 0; i < REQUESTS; i++)
		CHECK_EQ(start_pipe_read(rig, i), 0);
	await_flight(rig, 0);
	twq_shutdown_now(rig->pool, NULL, NULL);
	await_termination(rig);
	CHECK_EQ(stats(rig)->cancelled, REQUESTS);
	CHECK_EQ(write(channel[1], "x", 1), 1);
	CHECK_EQ(read(channel[0], rig->text, 1), 1);
	CHECK(!memchr(bytes, 'x', sizeof(bytes)));
}

static void destroy_cancels_only_what_waits_to_hear_from_a_peer(struct rig *rig)
{
	struct sockaddr_in address;
	int listener = bind_anywhere(rig, &address);

	make_io_pool(rig, "");
	CHECK_EQ(listen(listener, 1), 0);
	prepare_pipe_read(0);
	twq_io_prep_read(&io[1], channel[0], bytes, 1, 0);
	twq_io_prep_poll(&io[2], channel[0], POLLIN);
	twq_io_prep_accept(&io[3], listener, NULL, NULL, 0);
	twq_io_prep_write(&io[4], file_holding(rig, ""), "kept", 4, 0);
	CHECK_EQ(twq_submit_batch(rig->pool, io_tasks, 5, NULL), 0);
	destroy_pool(rig);
	for (int i = 0; i < 4; i++)
		CHECK_EQ(result_of(rig, i), -ECANCELED);
	CHECK_EQ(result_of(rig, 4), 4);
}

static void note_thread(struct io_uring_sqe *sqe, void *identity)
{
	*(const void **)identity = thread_identity();
	io_uring_prep_nop(sqe);
}

static void several_rings_share_the_load(struct rig *rig)
{
	make_io_pool(rig, "");
	CHECK_EQ(start_pipe_read(rig, REQUESTS), 0);
	CHECK_EQ(set(rig, "io-rings=3"), 0);
	for (int i = 0; i < 200; i++)
		twq_io_prep_write(&io[i], channel[1], "x", 1, TWQ_IO_CURRENT);
	CHECK_EQ(twq_invoke_all(rig->pool, io_tasks, 200, PATIENCE), 0);
	CHECK_EQ(result_of(rig, REQUESTS), 1);
	CHECK_EQ(read(channel[0], rig->text, 200), 199);

	for (int i = 0; i < 3 && !twq_io_status(rig->pool); i++) {
		twq_io_prep_custom(&io[0], note_thread, NULL, &rig->probe[i].thread, 0);
		CHECK_EQ(perform(rig, 0), 0);
		for (int earlier = 0; earlier < i; earlier++)
			CHECK(rig->probe[earlier].thread != rig->probe[i].thread);
	}
}

static void an_invocation_does_not_wait_behind_silent_peers(struct rig *rig)
{
	int ready[2];

	make_io_pool(rig, "io-depth=2");
	CHECK_EQ(pipe(ready), 0);
	CHECK_EQ(write(ready[1], "x", 1), 1);
	for (int i = 0; i < 9; i++)
		prepare_pipe_read(i);
	twq_io_prep_read(&io[9], ready[0], bytes, 1, TWQ_IO_CURRENT);
	CHECK_EQ(twq_invoke_any(rig->pool, io_tasks, 10, PATIENCE), 9);
}

/* It takes no notice of how the last read ended. */
static void read_for_ever(struct twq_task *task)
{
	int ret;

	atomic_inc(&the_rig->count[0]);
	ret = twq_submit(twq_current_pool(), task);
	/* After a success the next callback may run first, and its refusal must not be lost. */
	if (ret)
		the_rig->probe[0].seen = ret;
}

static long keep_talking(struct rig *rig, int index __always_unused)
{
	fcntl(channel[1], F_SETFL, O_NONBLOCK);
	while (!atomic_read(&rig->quit))
		if (write(channel[1], rig->text, sizeof(rig->text)) < 0)
			pause_us(50);
	return 0;
}

static void a_peer_that_keeps_talking_does_not_hold_up_a_destroy(struct rig *rig)
{
	make_io_pool(rig, "");
	start_helper(rig, 0, keep_talking);
	prepare_pipe_read(0);
	io[0].task.done = read_for_ever;
	CHECK_EQ(start(rig, 0), 0);
	WAIT_FOR(atomic_read(&rig->count[0]) > 10);
	destroy_pool(rig);
	CHECK_EQ(rig->probe[0].seen, -ESHUTDOWN);
}

static void ask_siblings_for_io(void *context)
{
	struct rig *rig = context;

	if (*twq_pool_name(twq_current_pool()) == 'b')
		rig->probe[0].seen = twq_io_status(twq_pools_find(rig->pools, "a"));
}

static void a_sibling_that_has_ended_has_no_rings(struct rig *rig)
{
	int status = choose_backend(rig);

	rig->config.hooks = (struct twq_hooks){ rig, .terminated = ask_siblings_for_io };
	CHECK_EQ(twq_pools_create(&rig->config, &rig->pools), 0);
	CHECK_EQ(twq_pools_load(rig->pools, "[a] [b]", NULL), 0);
	CHECK_EQ(twq_io_status(twq_pools_find(rig->pools, "a")), status);
	CHECK_EQ(twq_pools_destroy(rig->pools), 0);
	rig->pools = NULL;
	CHECK_EQ(rig->probe[0].seen, -ESHUTDOWN);
}

static void a_request_can_be_an_input_and_a_dependent(struct rig *rig)
{
	struct twq_task *read = &io[0].task;

	choose_backend(rig);
	make_pool(rig, "");
	CHECK_EQ(pipe(channel), 0);
	io[0].data = rig;
	twq_io_prep_read(&io[0], file_holding(rig, "late"), bytes, 10, 0);
	prepare_pipe_read(1);
	twq_promise_init(task(rig, 0));
	CHECK_EQ(submit(rig, 0), 0);
	CHECK_EQ(twq_submit_after(rig->pool, read, tasks_from(rig, 0), 1), 0);
	CHECK_EQ(twq_submit_after(rig->pool, task(rig, 1), &read, 1), 0);
	CHECK_EQ(twq_submit_after(rig->pool, &io[1].task, tasks_from(rig, 1), 1), 0);
	CHECK_EQ(stats(rig)->io, 0);
	CHECK_EQ(twq_promise_fulfil(task(rig, 0), 0), 0);
	CHECK_EQ(await_task(rig, 1), TWQ_TASK_DONE);
	CHECK_EQ(twq_task_result(read), 4);
	CHECK(io[0].data == rig);
	destroy_pool(rig);
	CHECK_EQ(twq_task_state(&io[1].task), TWQ_TASK_CANCELLED);
}

/* clang-format off */
#define TASKS_CASES(CASE) \
	CASE(a_read_outlives_the_thread_that_started_it) \
	CASE(past_the_depth_the_policy_decides) \
	CASE(a_broken_pipe_spares_a_caller_that_runs_the_write) \
	CASE(reads_that_wait_for_a_peer_starve_nothing) \
	CASE(peers_that_do_not_read_starve_no_file) \
	CASE(a_cancel_ends_a_chain_that_prepares_its_request_again) \
	CASE(a_ring_of_four_takes_a_thousand_reads_and_cancels) \
	CASE(a_late_cancel_spares_the_next_use) \
	CASE(a_timeout_covers_a_request_wherever_it_is) \
	CASE(requests_go_in_batches_groups_and_invocations) \
	CASE(a_request_can_be_delayed_but_not_repeated) \
	CASE(a_continuation_waits_for_a_worker_and_goes_on_through_shutdown) \
	CASE(the_only_worker_can_wait_for_a_continuation) \
	CASE(stop_lets_go_of_every_buffer) \
	CASE(destroy_cancels_only_what_waits_to_hear_from_a_peer) \
	CASE(several_rings_share_the_load) \
	CASE(an_invocation_does_not_wait_behind_silent_peers) \
	CASE(a_peer_that_keeps_talking_does_not_hold_up_a_destroy) \
	CASE(a_sibling_that_has_ended_has_no_rings) \
	CASE(a_request_can_be_an_input_and_a_dependent)
/* clang-format on */
