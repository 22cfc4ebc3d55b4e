// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reads a file or device in extents through a kernel pool. An extent that fails
 * is read again a page at a time, to find just which parts are bad.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

#define PAGE ((uint64_t)4096)
#define PIECES 256
#define EXTENT (PIECES * PAGE)

enum verdict {
	FINE,
	SLOW,
	UNREADABLE
};

static struct device device;
static int target;
static uint64_t size, bytes[UNREADABLE + 1];

/* The range that is being merged with its neighbours. */
static struct {
	enum verdict verdict;
	uint64_t start, end;
	int64_t detail; /* its first errno, or its longest time */
} range;

static void note(enum verdict verdict, uint64_t start, uint64_t length, int64_t detail)
{
	length = min(length, size - start);
	bytes[verdict] += length;
	if (verdict == range.verdict) {
		range.end = start + length;
		range.detail = verdict == SLOW ? max(range.detail, detail) : range.detail;
		return;
	}
	if (range.verdict != FINE) {
		progress_erase();
		printf("%s %llu-%llu: ", range.verdict == SLOW ? "slow" : "unreadable",
		       (unsigned long long)range.start, (unsigned long long)range.end - 1);
		if (range.verdict == SLOW)
			printf("up to %.1f ms\n", (double)range.detail / TWQ_MSEC);
		else
			puts(strerror((int)range.detail));
	}
	range.verdict = verdict;
	range.start = start;
	range.end = start + length;
	range.detail = detail;
}

/* Exits on what says nothing about the medium. */
static bool collect(struct twq_completion *ended, int timeout_ms)
{
	int count = device_collect(&device, ended, 1, timeout_ms);

	if (!count)
		return false;
	device.error[0] = '\0';
	if (count < 0)
		exit(device_failure(&device, count));
	if (ended->state == TWQ_JOB_CANCELLED || ended->result == -ENOMEM)
		exit(device_failure(&device, (int)ended->result));
	/* Ctrl-Z ends a job that runs in its caller. */
	if (ended->result == -EINTR && (ended->flags & TWQ_COMPLETION_RAN_IN_CALLER))
		ended->state = TWQ_JOB_DISCARDED;
	return true;
}

/* Reads @count pieces into @results, whatever the pool's policy does to them. */
static void read_pieces(uint64_t start, uint64_t length, unsigned int count,
			struct twq_completion *results)
{
	unsigned int next = 0, in_pool = 0, finished = 0;
	bool wanted[PIECES];

	/* Or it would be the cache that is scrubbed, where O_DIRECT is refused or ignored. */
	posix_fadvise(target, (off_t)start, (off_t)(count * length), POSIX_FADV_DONTNEED);
	memset(wanted, true, sizeof(wanted));
	while (finished < count) {
		struct twq_ioc_job job = { .id = next,
					   .type = TWQ_JOB_READ,
					   .arg = target,
					   .offset = start + next * length,
					   .length = length };
		struct twq_completion ended;
		int ret = wanted[next] ? device_submit(&device, &job, 1, NULL) : 0;

		if (ret && ret != -EAGAIN && ret != -ETIMEDOUT)
			exit(device_failure(&device, ret));
		in_pool += wanted[next] && !ret;
		wanted[next] &= !!ret;
		next = (next + 1) % count;
		/* Once round the pieces, it is time to wait for one. */
		for (int timeout = next	   ? 0 :
				   in_pool ? 100 :
					     1;
		     collect(&ended, timeout); timeout = 0) {
			uint64_t expected = min(length, size - start - ended.id * length);

			in_pool--;
			wanted[ended.id] = ended.state == TWQ_JOB_DISCARDED;
			finished += !wanted[ended.id];
			/* This is what O_DIRECT calls an error of the medium. */
			if (ended.result == -ENODATA)
				ended.result = -EIO;
			/* A disk that has been pulled reads as empty. */
			if (ended.result >= 0 && (uint64_t)ended.result < expected)
				ended.result = -ENODATA;
			results[ended.id] = ended;
		}
		if (progress_is_due())
			progress_show("%.0f of %.0f MiB, %llu bytes unreadable",
				      (double)(bytes[FINE] + bytes[SLOW] + bytes[UNREADABLE]) /
					      EXTENT,
				      (double)size / EXTENT, (unsigned long long)bytes[UNREADABLE]);
	}
	posix_fadvise(target, (off_t)start, (off_t)(count * length), POSIX_FADV_DONTNEED);
}

static unsigned int pieces_from(uint64_t start, uint64_t length, unsigned int most)
{
	return min((size - start + length - 1) / length, most);
}

/* An extent that failed, but reads at the second try, is reported as slow. */
static void examine_extent(uint64_t start, int64_t duration)
{
	static struct twq_completion pages[PIECES];
	unsigned int count = pieces_from(start, PAGE, PIECES);
	bool recovered = true;

	read_pieces(start, PAGE, count, pages);
	for (unsigned int i = 0; i < count; i++)
		recovered &= pages[i].result >= 0;
	if (recovered)
		note(SLOW, start, EXTENT, duration);
	for (unsigned int i = 0; i < count && !recovered; i++)
		note(pages[i].result < 0 ? UNREADABLE : FINE, start + i * PAGE, PAGE,
		     -pages[i].result);
}

static void scrub(int64_t slow_ns)
{
	static struct twq_completion extents[PIECES / 4];

	for (uint64_t start = 0; start < size;) {
		unsigned int count = pieces_from(start, EXTENT, ARRAY_SIZE(extents));

		read_pieces(start, EXTENT, count, extents);
		for (unsigned int i = 0; i < count; i++, start += EXTENT) {
			int64_t duration = (int64_t)extents[i].duration_ns;

			if (extents[i].result < 0)
				examine_extent(start, duration);
			else
				note(duration >= slow_ns ? SLOW : FINE, start, EXTENT, duration);
		}
	}
	note(FINE, size, 0, 0);
}

int command_scrub(const struct arguments *arguments)
{
	const char *path = arguments->words[0];
	struct twq_config config;
	struct stat status;
	char settings[4096];
	int ret = worker_settings(arguments, &config);

	if (ret)
		return ret;
	target = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (target < 0 || fstat(target, &status)) {
		complain("%s: %s", path, strerror(errno));
		return EXIT_FAILURE;
	}
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode)) {
		complain("%s: not a regular file or a block device", path);
		return EXIT_FAILURE;
	}
	size = lseek(target, 0, SEEK_END);
	/* Dirty pages cannot be dropped from the cache. Read-only media cannot be synced. */
	if ((off_t)size < 0 || (fdatasync(target) && errno != EINVAL && errno != EROFS)) {
		complain("%s: cannot %s it: %s", path, (off_t)size < 0 ? "measure" : "sync",
			 strerror(errno));
		return EXIT_FAILURE;
	}
	/* Mapped pages cannot be dropped, so the cache is passed by where that is allowed. */
	fcntl(target, F_SETFL, O_NONBLOCK | O_DIRECT);
	/* Reading ahead would lay one range's errors and delays at another's door. */
	posix_fadvise(target, 0, 0, POSIX_FADV_RANDOM);
	twq_config_format(&config, settings, sizeof(settings));
	ret = device_create(&device, settings);
	if (ret)
		return device_failure(&device, ret);
	scrub(arguments->slow_ns);
	progress_erase();
	printf("%llu bytes: %llu unreadable, %llu slow\n", (unsigned long long)size,
	       (unsigned long long)bytes[UNREADABLE], (unsigned long long)bytes[SLOW]);
	return bytes[UNREADABLE] ? EXIT_FAILURE : EXIT_SUCCESS;
}
