/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The same for I/O tasks and the connector, on each back end. */
#include <arpa/inet.h>
#include <fcntl.h>

#include <twq/connector.h>
#include <twq/io.h>

#include "trial.h"

/* Returns the request's result, or a shortage. */
static long outcome_of(struct rig *rig, struct twq_io *io, int submitted)
{
	if (submitted < 0)
		return submitted;
	CHECK_EQ(twq_task_wait(&io->task, PATIENCE), 0);
	return twq_task_result(&io->task);
}

/* A byte must be either in the pipe or in the buffer, whatever became of the read. */
static void read_from_pipe(struct rig *rig, const int ends[2], bool cut_short)
{
	struct twq_io io;
	char byte = 0;
	long result;

	twq_io_prep_read(&io, ends[0], &byte, 1, TWQ_IO_CURRENT);
	twq_io_set_timeout(&io, PATIENCE);
	result = twq_submit(rig->pool, &io.task);
	/* Not a condition: it gives the read a chance to wait, which takes more calls. */
	if (!result)
		twq_task_wait(&io.task, TWQ_MSEC);
	if (cut_short) {
		twq_task_request_stop(&io.task);
		result = outcome_of(rig, &io, (int)result);
		CHECK(result == -ECANCELED || is_shortage(result));
		return;
	}
	CHECK_EQ(write(ends[1], "x", 1), 1);
	if (!WENT_WELL(outcome_of(rig, &io, (int)result)))
		CHECK_EQ(read(ends[0], &byte, 1), 1);
	CHECK_EQ(byte, 'x');
}

static void read_from_file(struct rig *rig, int fd)
{
	char text[8] = "";
	struct twq_io io;

	twq_io_prep_read(&io, fd, text, sizeof(text) - 1, 0);
	if (WENT_WELL(outcome_of(rig, &io, twq_submit(rig->pool, &io.task))))
		CHECK_EQ(strcmp(text, "file"), 0);
}

static void transfer(struct rig *rig, const char *settings)
{
	FILE *file = tmpfile();
	int ends[2];

	CHECK_EQ(write(fileno(file), "file", 4), 4);
	CHECK_EQ(pipe2(ends, O_NONBLOCK), 0);
	begin_hard_times(rig);
	if (try_to_make_pool(rig, settings)) {
		read_from_pipe(rig, ends, false);
		read_from_file(rig, fileno(file));
		read_from_pipe(rig, ends, true);
		end_hard_times(rig);
		read_from_file(rig, fileno(file));
		read_from_pipe(rig, ends, false);
		CHECK_EQ(stats(rig)->io, 0);
	}
	close(ends[0]);
	close(ends[1]);
	fclose(file);
}

static void transferring_on_io_uring(struct rig *rig)
{
	transfer(rig, "io=uring io-rings=2");
}

static void transferring_on_threads(struct rig *rig)
{
	transfer(rig, "io=threads io-rings=2");
}

static void transferring_on_either(struct rig *rig)
{
	transfer(rig, "io=auto");
}

/* More than a ring's thread takes in one turn, so that it submits without sleeping. */
static void batching_on_io_uring(struct rig *rig)
{
	static struct twq_io io[200];
	struct twq_task *tasks[ARRAY_SIZE(io)];
	int fd = open("/dev/zero", O_RDONLY);

	for (size_t i = 0; i < ARRAY_SIZE(io); i++) {
		rig->text[i] = 'x';
		twq_io_prep_read(&io[i], fd, &rig->text[i], 1, 0);
		tasks[i] = &io[i].task;
	}
	begin_hard_times(rig);
	if (try_to_make_pool(rig, "io=uring") &&
	    WENT_WELL(twq_invoke_all(rig->pool, tasks, ARRAY_SIZE(io), PATIENCE))) {
		for (size_t i = 0; i < ARRAY_SIZE(io); i++)
			CHECK_EQ(WENT_WELL(twq_task_result(tasks[i])), !rig->text[i]);
	}
	close(fd);
}

static enum twq_next echo(void *context __always_unused, struct twq_connection *connection)
{
	int fd = twq_connection_fd(connection);
	char byte;

	if (recv(fd, &byte, 1, 0) != 1 || send(fd, &byte, 1, MSG_NOSIGNAL) != 1)
		return TWQ_NEXT_CLOSE;
	return TWQ_NEXT_REQUEST;
}

static void call_connector(struct rig *rig, int client, const struct twq_connector *connector)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(twq_connector_port(connector)),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	CHECK_EQ(connect(client, (struct sockaddr *)&address, sizeof(address)), 0);
	send(client, "x", 1, MSG_NOSIGNAL);
}

/* False if the connection was closed instead. It must not be left hanging. */
static bool is_answered(struct rig *rig, int client)
{
	ssize_t count;
	char byte;

	WAIT_FOR((count = recv(client, &byte, 1, MSG_DONTWAIT)) >= 0 || errno != EAGAIN);
	return count == 1;
}

static bool has_reply_or_cannot_accept(int client, struct twq_connector *connector)
{
	struct twq_connector_counters now;
	char byte;

	twq_connector_stats(connector, &now);
	return now.accept_errors || recv(client, &byte, 1, MSG_DONTWAIT | MSG_PEEK) >= 0 ||
	       errno != EAGAIN;
}

static void serve(struct rig *rig, enum twq_io_mode mode)
{
	int early = socket(AF_INET, SOCK_STREAM, 0), late = socket(AF_INET, SOCK_STREAM, 0);
	struct twq_connector_config config = twq_connector_config_default();
	struct twq_connector *connector;

	config.io = mode;
	config.handle = echo;
	config.pool_config = &rig->config;
	/* Longer than a case's patience, so that it hides no forgotten connection. */
	config.idle_timeout_ns = 2 * PATIENCE;
	begin_hard_times(rig);
	if (WENT_WELL(twq_connector_start(&config, &connector, NULL))) {
		bool may_be_dropped;

		call_connector(rig, early, connector);
		WAIT_FOR(has_reply_or_cannot_accept(early, connector));
		may_be_dropped = may_lack_resources();
		end_hard_times(rig);
		CHECK(is_answered(rig, early) || may_be_dropped);
		call_connector(rig, late, connector);
		CHECK(is_answered(rig, late));
		/* Or the stop would linger over them. */
		shutdown(early, SHUT_WR);
		shutdown(late, SHUT_WR);
		CHECK_EQ(twq_connector_stop(connector, PATIENCE), 0);
	}
	close(early);
	close(late);
}

static void serving_on_io_uring(struct rig *rig)
{
	serve(rig, TWQ_IO_URING);
}

static void serving_on_threads(struct rig *rig)
{
	serve(rig, TWQ_IO_THREADS);
}

/* clang-format off */
#define IO_SCENARIOS(SCENARIO) \
	SCENARIO(transferring_on_io_uring) \
	SCENARIO(transferring_on_threads) \
	SCENARIO(transferring_on_either) \
	SCENARIO(batching_on_io_uring) \
	SCENARIO(serving_on_io_uring) \
	SCENARIO(serving_on_threads)
/* clang-format on */
