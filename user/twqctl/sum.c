// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Feeds files to a hasher and prints their sums in order. Two bounds keep memory
 * flat: on the files that are open, and on results that wait for an earlier one.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"
#include "hasher.h"

#define WINDOW 2048

struct run {
	const struct hasher *hasher;
	struct walk walk;
	bool walk_ended;
	struct file_sum window[WINDOW];
	uint64_t found, printed; /* the window's ends */
	struct file_sum *to_start;
	unsigned int open_files, max_open_files, in_pool;
	bool stream_in_pool; /* two at once might be one pipe, and split its data */
	bool congested; /* the pool turned a file away and has finished none since */
	bool to_terminal;
	int64_t start_time;
	int status;
};

static atomic_int caught_signal;

static void catch_signal(int number)
{
	caught_signal = number;
}

/* The same signal again is fatal at once, as is one that comes after the clean-up. */
static void catch_unless_ignored(int number)
{
	struct sigaction action = { .sa_handler = catch_signal, .sa_flags = SA_RESETHAND }, old;

	if (!sigaction(number, NULL, &old) && old.sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

/* The format of coreutils 9: a line that needs escapes starts with a backslash. */
static void print_sum(const struct file_sum *file)
{
	static const char special[] = "\\\n\r", escapes[] = "\\nr", hex[] = "0123456789abcdef";
	const char *path = file->found.path;

	if (strpbrk(path, special))
		putchar_unlocked('\\');
	for (size_t i = 0; i < sizeof(file->digest); i++) {
		putchar_unlocked(hex[file->digest[i] >> 4]);
		putchar_unlocked(hex[file->digest[i] & 15]);
	}
	fputs("  ", stdout);
	for (; *path; path++) {
		const char *escape = strchr(special, *path);

		if (escape)
			putchar_unlocked('\\');
		putchar_unlocked(escape ? escapes[escape - special] : *path);
	}
	putchar_unlocked('\n');
}

static void print_finished(struct run *run)
{
	while (run->printed < run->found && run->window[run->printed % WINDOW].finished) {
		struct file_sum *file = &run->window[run->printed++ % WINDOW];
		struct found *found = &file->found;

		if (found->skipped) {
			complain("%s: skipped: %s", found->path, found->skipped);
		} else if (found->error) {
			complain("%s: %s", found->path, file->cause ?: strerror(found->error));
			run->status = EXIT_FAILURE;
		} else {
			if (run->to_terminal)
				progress_erase();
			print_sum(file);
		}
		free(found->path);
	}
}

static bool is_stream(const struct file_sum *file)
{
	mode_t mode = file->found.status.st_mode;

	return file->found.is_stdin || (!S_ISREG(mode) && !S_ISBLK(mode));
}

static void queue_start(struct run *run, struct file_sum *file)
{
	file->dropped = false;
	file->next_to_start = run->to_start;
	run->to_start = file;
}

static void finish(struct run *run, struct file_sum *file)
{
	close(file->found.fd);
	run->open_files--;
	file->finished = true;
}

static bool find_file(struct run *run)
{
	struct file_sum *file = &run->window[run->found % WINDOW];

	if (run->walk_ended || run->found - run->printed == WINDOW ||
	    run->open_files == run->max_open_files)
		return false;
	*file = (struct file_sum){};
	run->walk_ended = !walk_next(&run->walk, &file->found);
	if (run->walk_ended)
		return false;
	run->found++;
	file->finished = file->found.fd < 0;
	if (!file->finished) {
		run->open_files++;
		queue_start(run, file);
	}
	return true;
}

static bool start_file(struct run *run)
{
	struct file_sum *file = run->to_start;
	int ret;

	if (run->congested || (is_stream(file) && run->stream_in_pool))
		return false;
	ret = run->hasher->start(file);
	run->congested = ret == -EAGAIN || ret == -ETIMEDOUT || ret == -EINTR;
	if (run->congested)
		return false;
	run->to_start = file->next_to_start;
	if (ret) {
		file->found.error = -ret;
		finish(run, file);
	} else {
		run->in_pool++;
		run->stream_in_pool |= is_stream(file);
	}
	return true;
}

static int collect_files(struct run *run)
{
	struct file_sum *files[MAX_FILES_AT_ONCE];
	/* An empty pool can be full for a moment, while its worker reports the last file. */
	int count = run->hasher->collect(files, run->in_pool ? 100 : run->congested);
	bool progressed = !count;

	for (int i = 0; i < count; i++) {
		run->in_pool--;
		if (is_stream(files[i]))
			run->stream_in_pool = false;
		progressed |= !files[i]->dropped;
		if (files[i]->dropped)
			queue_start(run, files[i]);
		else
			finish(run, files[i]);
	}
	run->congested = !progressed;
	return min(count, 0);
}

static void show_progress(const struct run *run)
{
	double mib = (double)run->hasher->bytes_hashed() / (1 << 20);
	double seconds = (double)(twq_clock() - run->start_time) / TWQ_SEC;

	progress_show("%llu files, %.1f MiB, %.1f MiB/s", (unsigned long long)run->printed, mib,
		      mib / seconds);
}

static int drive(struct run *run)
{
	int ret = 0;

	while (!ret && !caught_signal && !ferror(stdout) &&
	       (!run->walk_ended || run->printed < run->found)) {
		if (!(run->to_start ? start_file(run) : find_file(run)))
			ret = collect_files(run);
		if (!caught_signal)
			print_finished(run);
		if (progress_is_due())
			show_progress(run);
	}
	return ret;
}

/* Enough to keep the workers fed, leaving descriptors for the directories being read. */
static unsigned int choose_max_open_files(const struct twq_config *config)
{
	unsigned int wanted = min(max(4 * config->max, 32U), MAX_FILES_AT_ONCE + 0U);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return min(limit.rlim_cur / 8 ?: 1, wanted);
}

int command_sum(const struct arguments *arguments)
{
	const struct hasher *hasher = arguments->kernel ? &kernel_hasher : &user_hasher;
	struct twq_config config;
	static struct run run;
	int ret = worker_settings(arguments, &config) ?: hasher->open(&config);

	if (ret)
		return ret;
	run.hasher = hasher;
	run.walk.arguments = arguments->words;
	run.max_open_files = choose_max_open_files(&config);
	run.to_terminal = isatty(STDOUT_FILENO);
	run.start_time = twq_clock();
	catch_unless_ignored(SIGINT);
	catch_unless_ignored(SIGTERM);

	ret = drive(&run);
	hasher->close();
	walk_abandon(&run.walk);
	progress_erase();
	if (ret) {
		complain("cannot collect results: %s", strerror(-ret));
		run.status = EXIT_FAILURE;
	}
	if (caught_signal) {
		complain("interrupted after %llu files", (unsigned long long)run.printed);
		/* Dying of the signal tells a calling shell to stop too. */
		raise(caught_signal);
	}
	return run.status;
}
