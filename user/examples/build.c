// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Runs a graph of shell commands in parallel; buildfile.c reads it. Each step is a
 * task whose inputs are the steps that it needs. A lane is the job limit, and a group
 * is the whole build. A step that waits for its child or for a retry keeps its turn
 * in the lane but holds no worker, so two workers serve any number of jobs.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <twq/io.h>

#include "buildfile.h"

#define USAGE "usage: build [-k] [-j JOBS] [-H HEAVY-JOBS] [-b BACK-OFF-MS] FILE"
#define MAX_BACK_OFF_MS 60000U
#define GRACE_NS (2 * TWQ_SEC)
#define PROGRESS_NS (100 * TWQ_MSEC)

/* Step i fails with -(FIRST_STEP_ERROR + i), below any errno, so a cause names its step. */
#define FIRST_STEP_ERROR 4096

struct step {
	const struct rule *rule;
	struct twq_task job; /* in the job lane */
	struct twq_task heavy; /* in the heavy lane, until the job has ended */
	struct twq_io exited; /* polls the pidfd */
	pid_t pid; /* of the child and its process group, or 0 */
	int pidfd;
	unsigned int attempts, back_off_ms;
};

static struct step *steps;
static size_t step_count;
static struct twq_pool *pool;
static struct twq_group build;
static struct twq_lane job_lane, heavy_lane;
static sigset_t stop_signals, child_mask;
static bool on_terminal;

static void erase_progress(void)
{
	if (on_terminal)
		fputs("\r\033[K", stderr);
}

/* Prints a line in place of the progress line, from any thread. */
#define say(...)                     \
	do {                         \
		flockfile(stderr);   \
		erase_progress();    \
		warnx(__VA_ARGS__);  \
		funlockfile(stderr); \
	} while (0)

static long step_error(const struct step *step)
{
	return -(FIRST_STEP_ERROR + (step - steps));
}

/* The name of the step whose failure this cause is, or NULL. */
static const char *culprit(long cause)
{
	return cause <= -FIRST_STEP_ERROR ? steps[-cause - FIRST_STEP_ERROR].rule->name : NULL;
}

/* Starts the shell in a process group of its own. */
static int spawn(struct step *step)
{
	char *const argv[] = { "sh", "-ec", "--", step->rule->script, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	pid_t pid;
	int ret;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &child_mask);
	posix_spawn_file_actions_init(&files);
	ret = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!ret)
		ret = posix_spawn(&pid, "/bin/sh", &files, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	if (ret)
		return -ret;
	step->pid = pid;
	step->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	return step->pidfd < 0 ? -errno : 0;
}

/* Kills and reaps what is left of a step's process group. Returns the shell's wait status. */
static int reap(struct step *step)
{
	int status = SIGKILL;

	kill(-step->pid, SIGKILL);
	waitpid(step->pid, &status, 0);
	while (waitpid(-step->pid, NULL, 0) > 0)
		;
	twq_task_cancel_sync(&step->exited.task);
	if (step->pidfd >= 0)
		close(step->pidfd);
	step->pid = 0;
	return status;
}

static long start_attempt(struct step *step)
{
	int ret = spawn(step);

	step->attempts++;
	twq_io_prep_poll(&step->exited, step->pidfd, POLLIN);
	if (!ret)
		ret = twq_submit(pool, &step->exited.task);
	if (!ret)
		ret = twq_run_again_after(&step->exited.task);
	if (!ret)
		return 0;
	if (step->pid)
		reap(step);
	say("%s: cannot run: %s", step->rule->name, strerror(-ret));
	return step_error(step);
}

static long finish_attempt(struct step *step)
{
	long poll_error = twq_task_cause(&step->exited.task);
	int status = reap(step);
	char why[80];

	if (!status)
		return 0;
	if (poll_error)
		snprintf(why, sizeof(why), "cannot wait: %s", strerror((int)-poll_error));
	else if (WIFSIGNALED(status))
		snprintf(why, sizeof(why), "killed by signal %d", WTERMSIG(status));
	else
		snprintf(why, sizeof(why), "exit status %d", WEXITSTATUS(status));

	if (step->attempts > step->rule->retries || twq_run_again(step->back_off_ms * TWQ_MSEC)) {
		say("%s: failed: %s", step->rule->name, why);
		return step_error(step);
	}
	say("%s: %s; retry %u of %u in %u ms", step->rule->name, why, step->attempts,
	    step->rule->retries, step->back_off_ms);
	if (step->back_off_ms < MAX_BACK_OFF_MS)
		step->back_off_ms = MIN(2 * step->back_off_ms, MAX_BACK_OFF_MS);
	return 0;
}

/* Runs twice for each attempt: to start the child, and when that has exited. */
static long run_job(void *arg)
{
	struct step *step = arg;

	if (!step->rule->script)
		return 0;
	return step->pid ? finish_attempt(step) : start_attempt(step);
}

/* A task has one lane. This one keeps a turn in the heavy lane while the job takes its own. */
static long run_heavy(void *arg)
{
	struct twq_submit_options options = { .group = &build, .lane = &job_lane };
	struct step *step = arg;
	int ret;

	if (twq_task_state(&step->job) != TWQ_TASK_NEW)
		return twq_task_cause(&step->job);
	ret = twq_submit_with(pool, &step->job, &options);
	return ret ? ret : twq_run_again_after(&step->job);
}

/* The task that stands for a step in the graph. */
static struct twq_task *step_task(struct step *step)
{
	return step->rule->heavy ? &step->heavy : &step->job;
}

static void submit_step(struct step *step)
{
	const struct rule *rule = step->rule;
	struct twq_task **inputs = calloc(rule->input_count + 1, sizeof(struct twq_task *));
	struct twq_submit_options options = {
		.inputs = inputs,
		.input_count = rule->input_count,
		.group = &build,
		.lane = rule->heavy ? &heavy_lane : &job_lane,
	};
	int ret;

	if (!inputs)
		err(1, "%s", rule->name);
	for (size_t i = 0; i < rule->input_count; i++)
		inputs[i] = step_task(&steps[rule->inputs[i]]);
	twq_task_init(&step->job, run_job, step);
	twq_task_init(&step->heavy, run_heavy, step);
	ret = twq_submit_with(pool, step_task(step), &options);
	if (ret)
		errx(1, "%s: %s", rule->name, strerror(-ret));
	free(inputs);
}

/* Call this before creating the pool, whose workers get the mask of their creator. */
static void block_signals(void)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action;
	sigset_t blocked;

	sigemptyset(&stop_signals);
	for (size_t i = 0; i < sizeof(stops) / sizeof(*stops); i++) {
		/* One that is ignored, as under nohup, stays so. */
		if (!sigaction(stops[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&stop_signals, stops[i]);
	}
	blocked = stop_signals;
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &child_mask);
	signal(SIGCHLD, SIG_DFL);
}

static void on_signal(struct twq_task *task)
{
	if (twq_task_state(task) != TWQ_TASK_CANCELLED)
		twq_group_cancel(&build);
}

/* The signal is never read. It stays pending, and ends the process once main() unblocks it. */
static void watch_signals(struct twq_io *io)
{
	int fd = signalfd(-1, &stop_signals, SFD_CLOEXEC);
	int ret;

	twq_io_prep_poll(io, fd, POLLIN);
	io->task.done = on_signal;
	ret = fd < 0 ? -errno : twq_submit(pool, &io->task);
	if (ret)
		errx(1, "cannot wait for signals: %s", strerror(-ret));
}

static void wait_for_build(void)
{
	struct twq_lane_counts jobs;

	while (twq_group_wait(&build, on_terminal ? PROGRESS_NS : TWQ_FOREVER) == -ETIMEDOUT) {
		twq_lane_stats(&job_lane, &jobs);
		fprintf(stderr, "\r\033[K[%zu/%zu, %u running] ", (size_t)jobs.ended, step_count,
			jobs.active);
	}
	erase_progress();
}

/* Returns whether the whole process group has exited, and been reaped, by the deadline. */
static bool group_exits_by(pid_t group, int64_t deadline)
{
	sigset_t child;
	pid_t pid;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while ((pid = waitpid(-group, NULL, WNOHANG)) >= 0) {
		int64_t left = deadline - twq_clock();
		struct timespec timeout = { .tv_sec = left / TWQ_SEC, .tv_nsec = left % TWQ_SEC };

		if (left <= 0)
			return false;
		if (!pid)
			sigtimedwait(&child, NULL, &timeout);
	}
	return true;
}

/* A step that is cancelled while it waits does not run again, so its child is left to this. */
static void stop_children(void)
{
	int64_t deadline = twq_clock() + GRACE_NS;

	for (struct step *step = steps; step < steps + step_count; step++) {
		if (step->pid) {
			kill(-step->pid, SIGTERM);
			kill(-step->pid, SIGCONT);
		}
	}
	for (struct step *step = steps; step < steps + step_count; step++) {
		if (step->pid && !group_exits_by(step->pid, deadline))
			reap(step);
	}
}

/* Returns the exit status. */
static int report(bool keep_going)
{
	long first_failure = twq_group_result(&build);
	size_t succeeded = 0;

	if (!first_failure)
		return 0;
	for (struct step *step = steps; step < steps + step_count; step++) {
		long cause = twq_task_cause(step_task(step));

		if (!cause)
			succeeded++;
		else if (step->attempts && twq_task_state(&step->job) == TWQ_TASK_CANCELLED)
			warnx("%s: stopped", step->rule->name);
		else if (!step->attempts && keep_going && culprit(cause))
			warnx("%s: skipped because %s failed", step->rule->name, culprit(cause));
	}
	if (culprit(first_failure))
		warnx("%zu of %zu steps succeeded; %s failed first", succeeded, step_count,
		      culprit(first_failure));
	else
		warnx("%zu of %zu steps succeeded; %s", succeeded, step_count,
		      first_failure == -ECANCELED ? "interrupted" : strerror((int)-first_failure));
	return 1;
}

static unsigned int number_option(int option, unsigned int least)
{
	unsigned int number;

	if (!parse_number(optarg, &number) || number < least)
		errx(2, "-%c needs a number from %u to %d, not '%s'", option, least, MAX_NUMBER,
		     optarg);
	return number;
}

int main(int argc, char **argv)
{
	unsigned int jobs = twq_config_default().max, heavy_jobs = 1, back_off_ms = 500;
	struct twq_config config = twq_config_fixed(2);
	bool keep_going = false;
	struct twq_error error;
	struct twq_io signals;
	struct rule *rules;
	int option, status;

	while ((option = getopt(argc, argv, "kj:H:b:")) != -1) {
		if (option == 'k')
			keep_going = true;
		else if (option == 'j')
			jobs = number_option(option, 1);
		else if (option == 'H')
			heavy_jobs = number_option(option, 1);
		else if (option == 'b')
			back_off_ms = number_option(option, 0);
		else
			errx(2, USAGE);
	}
	if (optind != argc - 1)
		errx(2, USAGE);
	rules = buildfile_read(argv[optind], &step_count);
	steps = calloc(step_count, sizeof(*steps));
	/* As a subreaper, this process inherits orphaned grandchildren, and can wait for them. */
	if (!steps || prctl(PR_SET_CHILD_SUBREAPER, 1UL))
		err(1, "cannot start");
	on_terminal = isatty(STDERR_FILENO);
	block_signals();

	config.queue = TWQ_UNBOUNDED;
	if (twq_pool_create(&config, &pool, &error))
		errx(1, "%s", error.message);
	if (twq_lane_init(&job_lane, pool, jobs, TWQ_UNBOUNDED, 0) ||
	    twq_lane_init(&heavy_lane, pool, heavy_jobs, TWQ_UNBOUNDED, 0))
		errx(1, "cannot make the lanes");
	twq_group_init(&build, pool, keep_going ? 0 : TWQ_FAIL_FAST);

	/* No child starts until the whole graph is in, so an error up to there can simply exit. */
	twq_lane_pause(&job_lane, true);
	for (size_t i = 0; i < step_count; i++) {
		steps[i].rule = &rules[i];
		steps[i].back_off_ms = back_off_ms;
		submit_step(&steps[i]);
	}
	watch_signals(&signals);
	twq_lane_pause(&job_lane, false);

	wait_for_build();
	stop_children();
	status = report(keep_going);

	twq_task_cancel_sync(&signals.task);
	twq_group_destroy(&build);
	twq_lane_destroy(&heavy_lane);
	twq_lane_destroy(&job_lane);
	twq_pool_destroy(pool);
	sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
	return status;
}
