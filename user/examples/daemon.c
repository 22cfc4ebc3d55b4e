// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An event loop that keeps its own thread free. It reads file names, a line each,
 * has a pool count each file's lines, and prints the counts as they come. SIGHUP
 * reloads the pool's settings from the [work] section of a file.
 */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <twq/user.h>

struct job {
	struct twq_task task;
	char path[];
};

static const char *settings;
static struct twq_pools *pools;
static struct twq_group jobs;
static unsigned int unanswered;
static int epoll;

/* The blocking work. */
static long count_lines(void *arg)
{
	FILE *file = fopen(((struct job *)arg)->path, "re");
	long lines = 0;
	int c;

	if (!file)
		return -errno;
	while ((c = getc_unlocked(file)) != EOF)
		lines += c == '\n';
	if (ferror(file))
		lines = -errno;
	fclose(file);
	return lines;
}

static void reply(struct job *job, long result)
{
	if (result >= 0)
		printf("%s: %ld\n", job->path, result);
	else
		printf("%s: %s\n", job->path, result == -EAGAIN ? "busy" : strerror((int)-result));
	free(job);
}

static void offload(const char *path)
{
	struct job *job = malloc(sizeof(*job) + strlen(path) + 1);
	int ret;

	if (!job)
		err(1, "%s", path);
	memcpy(job->path, path, strlen(path) + 1);
	twq_task_init(&job->task, count_lines, job);
	ret = twq_group_submit(&jobs, &job->task);
	if (ret < 0)
		reply(job, ret);
	else
		unanswered++;
}

static void collect(void)
{
	struct twq_task *task;

	for (; !twq_group_next(&jobs, &task, 0); unanswered--)
		reply(task->arg, twq_task_result(task));
}

/* Returns false at the end of the input. */
static bool read_requests(void)
{
	static char text[PATH_MAX + 1];
	static size_t length;
	ssize_t count = read(STDIN_FILENO, text + length, PATH_MAX - length);
	char *line = text, *end;

	if (count < 0)
		err(1, "standard input");
	length += count;
	if (!count && length)
		text[length++] = '\n';
	for (; (end = memchr(line, '\n', text + length - line)); line = end + 1) {
		*end = '\0';
		offload(line);
	}
	length -= line - text;
	if (length == PATH_MAX)
		errx(1, "a name is longer than the limit of %d bytes", PATH_MAX - 1);
	memmove(text, line, length);
	return count;
}

/* Settings that are refused change nothing. */
static bool load_settings(void)
{
	struct twq_config config;
	struct twq_error error;

	if (twq_pools_load_file(pools, settings, &error)) {
		if (error.line)
			warnx("%s:%u: %s", settings, error.line, error.message);
		else
			warnx("%s", error.message);
		return false;
	}
	if (!twq_pools_find(pools, "work"))
		errx(1, "%s has no [work] section", settings);
	twq_pool_config(twq_pools_find(pools, "work"), &config);
	warnx("max=%u queue=%u", config.max, config.queue);
	return true;
}

/* Returns false if the signal means stop. */
static bool take_signal(int fd)
{
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) != sizeof(signal) || signal.ssi_signo != SIGHUP)
		return false;
	load_settings();
	return true;
}

static int watch(int fd, const char *what)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "cannot wait for %s", what);
	return fd;
}

/*
 * Call this before creating a pool. Workers get the mask of the pool's creator, and a
 * signal that reached one of them would kill the process instead of being read here.
 */
static int watch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return watch(signalfd(-1, &set, SFD_CLOEXEC), "signals");
}

int main(int argc, char **argv)
{
	struct twq_config base = twq_config_default();
	bool reading = true;
	int signals, results;

	if (argc != 2)
		errx(2, "usage: COMMAND | daemon SETTINGS-FILE");
	settings = argv[1];
	epoll = epoll_create1(EPOLL_CLOEXEC);
	signals = watch_signals();
	watch(STDIN_FILENO, "standard input, which must be a pipe, socket or terminal");
	if (twq_pools_create(&base, &pools) || !load_settings())
		return 1;
	twq_group_init(&jobs, twq_pools_find(pools, "work"), TWQ_COLLECT);
	results = watch(twq_group_fd(&jobs), "results");

	while (reading || unanswered) {
		struct epoll_event event;

		if (epoll_wait(epoll, &event, 1, -1) < 1)
			continue;
		if (event.data.fd == results) {
			collect();
		} else if (!(event.data.fd == signals ? take_signal(signals) : read_requests())) {
			reading = false;
			epoll_ctl(epoll, EPOLL_CTL_DEL, STDIN_FILENO, NULL);
		}
		fflush(stdout);
	}
	twq_group_destroy(&jobs);
	return twq_pools_destroy(pools);
}
