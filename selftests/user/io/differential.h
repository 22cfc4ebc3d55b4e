/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A seeded series of operations is played twice on fresh descriptors: as system calls, and as
 * I/O tasks. Each step must give the same result, the same data and the same file position.
 * TWQ_SEED in the environment chooses another series.
 */
#include <signal.h>
#include <sys/ioctl.h>

#include "subjects.h"

#define STEPS 48
#define PARTS 3

/* Those that read are even, up to DO_SEND. */
enum verb {
	DO_READ,
	DO_WRITE,
	DO_READV,
	DO_WRITEV,
	DO_RECV,
	DO_SEND,
	DO_POLL,
	DO_FSYNC,
	VERBS
};

struct step {
	enum verb verb;
	int fd, flags;
	int64_t offset;
	size_t length;
	struct iovec vector[PARTS];
	unsigned int parts;
	size_t to_feed;
	bool feeds_late; /* only once the request is under way */
};

struct outcome {
	long result;
	uint64_t data;
	int64_t position;
};

/* How a request gets to run. All but the first find the pool at its depth. */
static const struct route {
	const char *settings;
	bool runs_aside;
} routes[] = {
	{ "policy=abort io-rings=2", false },	  { "io-depth=1 policy=block", false },
	{ "io-depth=1 policy=spill", false },	  { "io-depth=1 policy=caller-runs", true },
	{ "io-depth=1 policy=new-thread", true }, { "io-depth=1 policy=custom", true },
};

static struct subject subject;
static struct step step;
static char noise[2 * FILE_SIZE], silent_fifo[40];
static int full_pipe[2];

static bool step_reads(void)
{
	return step.verb <= DO_SEND && step.verb % 2 == 0;
}

static size_t queued_at(int fd)
{
	int count = 0;

	ioctl(fd, FIONREAD, &count);
	return count;
}

/* A few sizes and offsets are ones that O_DIRECT refuses. */
static size_t choose_size(uint64_t *seed)
{
	if (!random_below(seed, 8))
		return 0;
	if (subject.kind == DIRECT_FILE && random_below(seed, 8))
		return BLOCK * (1 + random_below(seed, 2));
	if (subject.kind < DIRECT_FILE && !random_below(seed, 4))
		return random_below(seed, FILE_SIZE / PARTS);
	return 1 + random_below(seed, 100);
}

/* No step may wait for ever, so one that reads is fed what it lacks. */
static void choose_feed(uint64_t *seed)
{
	bool wants_all = (step.flags & MSG_WAITALL) && subject.kind < LOCAL_PACKETS;
	size_t queued = queued_at(subject.in), extra = random_below(seed, 150);
	size_t needed = wants_all && step.length ? step.length : 1;

	step.feeds_late = random_below(seed, 2) && !(queued && (step.flags & MSG_PEEK));
	if (subject.feed < 0 || !step_reads() || queued >= needed || (step.flags & MSG_DONTWAIT) ||
	    (!step.length && step.verb != DO_RECV))
		return;
	/* A terminal may pass on what it is fed in pieces. */
	step.to_feed = needed - queued + (subject.kind == TERMINAL && step.feeds_late ? 0 : extra);
}

static void choose_step(uint64_t *seed)
{
	static const int flags[] = { MSG_WAITALL, MSG_PEEK, MSG_DONTWAIT, MSG_TRUNC };
	bool vectored;

	step = (struct step){ .verb = random_below(seed, VERBS), .offset = TWQ_IO_CURRENT };
	if ((step.verb == DO_RECV || step.verb == DO_SEND) && subject.kind < TCP &&
	    random_below(seed, 4))
		step.verb -= DO_RECV;
	vectored = step.verb == DO_READV || step.verb == DO_WRITEV;
	/* Now and then it is the wrong end of a pipe. */
	step.fd = step_reads() == !!random_below(seed, 16) ? subject.in : subject.out;
	step.parts = vectored ? random_below(seed, PARTS + 1) : 1;
	for (unsigned int i = 0; i < step.parts; i++) {
		step.vector[i] = (struct iovec){ blocks + step.length, choose_size(seed) };
		step.length += step.vector[i].iov_len;
	}
	if (step.verb <= DO_WRITEV && !random_below(seed, subject.kind < PIPE ? 3 : 8))
		step.offset = random_below(seed, 8) ? (int64_t)choose_size(seed) * 3 + BLOCK : -2;
	for (size_t i = 0; step.verb == DO_RECV && i < ARRAY_SIZE(flags); i++)
		step.flags |= random_below(seed, 3) ? 0 : flags[i];
	memcpy(blocks, noise + random_below(seed, FILE_SIZE), step.length + 1);
	choose_feed(seed);
}

static void feed(struct rig *rig)
{
	size_t before = queued_at(subject.in);

	if (!step.to_feed)
		return;
	CHECK_EQ(write(subject.feed, noise + step.to_feed, step.to_feed), step.to_feed);
	WAIT_FOR(queued_at(subject.in) == before + step.to_feed);
}

static long call_the_system(void)
{
	struct pollfd target = { step.fd, POLLIN | POLLOUT, 0 };
	bool current = step.offset == TWQ_IO_CURRENT;

	switch (step.verb) {
	case DO_READ:
		return current ? read(step.fd, blocks, step.length) :
				 pread(step.fd, blocks, step.length, step.offset);
	case DO_WRITE:
		return current ? write(step.fd, blocks, step.length) :
				 pwrite(step.fd, blocks, step.length, step.offset);
	case DO_READV:
		return preadv2(step.fd, step.vector, step.parts, step.offset, 0);
	case DO_WRITEV:
		return pwritev2(step.fd, step.vector, step.parts, step.offset, 0);
	case DO_RECV:
		return recv(step.fd, blocks, step.length, step.flags);
	case DO_SEND:
		return send(step.fd, blocks, step.length, 0);
	case DO_POLL:
		return poll(&target, 1, 0) < 0 ? -1 : target.revents;
	default:
		return fsync(step.fd);
	}
}

static void prepare_step(struct twq_io *request)
{
	switch (step.verb) {
	case DO_READ:
		return twq_io_prep_read(request, step.fd, blocks, step.length, step.offset);
	case DO_WRITE:
		return twq_io_prep_write(request, step.fd, blocks, step.length, step.offset);
	case DO_READV:
		return twq_io_prep_readv(request, step.fd, step.vector, step.parts, step.offset);
	case DO_WRITEV:
		return twq_io_prep_writev(request, step.fd, step.vector, step.parts, step.offset);
	case DO_RECV:
		return twq_io_prep_recv(request, step.fd, blocks, step.length, step.flags);
	case DO_SEND:
		return twq_io_prep_send(request, step.fd, blocks, step.length, 0);
	case DO_POLL:
		return twq_io_prep_poll(request, step.fd, POLLIN | POLLOUT);
	default:
		return twq_io_prep_fsync(request, step.fd, 0);
	}
}

/* Takes up the depth that the step counts against, for good if the step can run aside. */
static void start_blocker(struct rig *rig, const struct route *route)
{
	bool on_file = step.verb == DO_FSYNC || step.offset != TWQ_IO_CURRENT;
	bool in_order = !on_file && step.verb <= DO_WRITEV && subject.kind < PIPE;

	if (on_file || in_order)
		twq_io_prep_open(&io[1], AT_FDCWD, silent_fifo, O_WRONLY, 0);
	else if (step_reads() || step.verb == DO_POLL)
		prepare_pipe_read(1);
	else
		twq_io_prep_write(&io[1], full_pipe[1], "x", 1, TWQ_IO_CURRENT);
	if (in_order || !route->runs_aside)
		twq_io_set_timeout(&io[1], TWQ_MSEC / 5);
	CHECK_EQ(start(rig, 1), 0);
}

static long feed_late(struct rig *rig __always_unused, int index __always_unused)
{
	while (twq_task_state(&io[0].task) < TWQ_TASK_RUNNING)
		pause_us(20);
	return write(subject.feed, noise + step.to_feed, step.to_feed);
}

static long run_as_task(struct rig *rig, const struct route *route)
{
	bool late = step.to_feed && step.feeds_late;
	long result;

	prepare_step(&io[0]);
	if (late)
		start_helper(rig, 0, feed_late);
	else
		feed(rig);
	if (route != routes)
		start_blocker(rig, route);
	CHECK(start(rig, 0) >= 0);
	result = result_of(rig, 0);
	if (route != routes)
		twq_task_cancel_sync(&io[1].task);
	if (late)
		CHECK_EQ(join_helper(rig, 0), step.to_feed);
	return result;
}

static uint64_t hash_bytes(uint64_t hash, const char *data, long count)
{
	for (long i = 0; i < count; i++)
		hash = hash * 31 + (unsigned char)data[i];
	return hash;
}

/* Takes all that the step has written. The bounds of messages count as data. */
static uint64_t drain(struct rig *rig, long written)
{
	uint64_t hash = 0;
	long count;

	WAIT_FOR((long)queued_at(subject.drain) >= written);
	/* An empty datagram adds nothing to that count. */
	if (subject.kind == UDP && !written && step.verb != DO_WRITEV)
		WAIT_FOR(is_readable(subject.drain));
	while (is_readable(subject.drain)) {
		count = read(subject.drain, rig->text, sizeof(rig->text));
		CHECK(count >= 0);
		hash = hash_bytes(hash + (subject.kind >= LOCAL_PACKETS), rig->text, count);
	}
	return hash;
}

/* Without a @route it makes the system calls and fills in @expected. */
static void play(struct rig *rig, enum kind kind, int flags, uint64_t seed,
		 const struct route *route, struct outcome expected[STEPS])
{
	signal(SIGPIPE, route ? SIG_DFL : SIG_IGN);
	subject = open_subject(rig, kind, flags);
	for (int i = 0; i < STEPS; i++) {
		struct outcome seen;

		/* Over a network, what follows a close depends on when the reset arrives. */
		if (i == STEPS - 8 && kind != TCP && kind < LOCAL_DATAGRAMS)
			close_peer(&subject);
		choose_step(&seed);
		if (step.verb == DO_POLL)
			step.fd = subject.out;
		snprintf(circumstances, sizeof(circumstances),
			 "%s/%x, %s, step %d: verb %d/%x, %zu at %lld", kind_names[kind], flags,
			 route ? strchr(route->settings, 'y') + 2 : "system", i, step.verb,
			 step.flags, step.length, (long long)step.offset);
		if (route) {
			seen.result = run_as_task(rig, route);
		} else {
			feed(rig);
			seen.result = call_the_system();
			seen.result = seen.result < 0 ? -errno : seen.result;
			expected[i].result = seen.result;
		}
		CHECK_EQ(seen.result, expected[i].result);
		/* Every byte that was fed must have arrived before the next step is chosen. */
		if (step.to_feed && (seen.result < 0 || (step.flags & MSG_PEEK) ||
				     (!seen.result && kind < LOCAL_PACKETS)))
			WAIT_FOR(queued_at(subject.in));
		seen.position = lseek(subject.in, 0, SEEK_CUR);
		seen.data = hash_bytes(0, blocks, (long)step.length + 1);
		if (subject.drain >= 0 && step.verb <= DO_SEND && !step_reads())
			seen.data += drain(rig, seen.result);
		if (kind < PIPE && i == STEPS - 1) {
			long count;

			/* A disk keeps what an earlier series wrote beyond this. */
			for (off_t at = 0; (kind != DIRECT_FILE || !at) &&
					   (count = pread(subject.in, blocks, FILE_SIZE, at)) > 0;
			     at += count)
				seen.data = hash_bytes(seen.data, blocks, count);
		}
		if (!route)
			expected[i] = seen;
		CHECK_EQ(seen.data, expected[i].data);
		CHECK_EQ(seen.position, expected[i].position);
		if (kind == DIRECT_FILE && seen.position > FILE_SIZE - 2 * PARTS * BLOCK)
			lseek(subject.in, 0, SEEK_SET);
	}
	close_subject(&subject);
}

static int reject_to_caller(void *context __always_unused, struct twq_pool *pool __always_unused,
			    twq_fn fn __always_unused, void *arg __always_unused,
			    struct twq_task *task __always_unused)
{
	return TWQ_RAN_IN_CALLER;
}

static void compare_kinds(struct rig *rig, enum kind first, enum kind last)
{
	uint64_t seed = strtoull(getenv("TWQ_SEED") ?: "1", NULL, 0);
	struct outcome expected[STEPS];

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (char)random_below(&seed, 256);
	snprintf(silent_fifo, sizeof(silent_fifo), "%s", make_fifo(rig));
	CHECK_EQ(pipe2(full_pipe, O_NONBLOCK), 0);
	while (write(full_pipe[1], noise, BLOCK) > 0)
		;
	rig->config.hooks.on_reject = reject_to_caller;
	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		make_io_pool(rig, route->settings);
		for (enum kind kind = first; kind <= last; kind++) {
			for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
				uint64_t series = random_below(&seed, 1U << 30);

				play(rig, kind, flags, series, NULL, expected);
				play(rig, kind, flags, series, route, expected);
			}
		}
	}
}

static void tasks_match_system_calls_on_files(struct rig *rig)
{
	compare_kinds(rig, PLAIN_FILE, APPEND_FILE);
}

static void tasks_match_system_calls_under_o_direct(struct rig *rig)
{
	compare_kinds(rig, DIRECT_FILE, DIRECT_FILE);
}

static void tasks_match_system_calls_on_pipes_and_terminals(struct rig *rig)
{
	compare_kinds(rig, PIPE, TERMINAL);
}

static void tasks_match_system_calls_on_sockets(struct rig *rig)
{
	compare_kinds(rig, TCP, UDP);
}

/* clang-format off */
#define DIFFERENTIAL_CASES(CASE) \
	CASE(tasks_match_system_calls_on_files) \
	CASE(tasks_match_system_calls_under_o_direct) \
	CASE(tasks_match_system_calls_on_pipes_and_terminals) \
	CASE(tasks_match_system_calls_on_sockets)
/* clang-format on */
