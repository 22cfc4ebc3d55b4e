// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that submit and cancel jobs. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static struct device device;

static uint64_t argument_of(int type, const char *job, const char *text)
{
	bool needs_one = type != TWQ_JOB_NOP && type != TWQ_JOB_HOLD && type <= TWQ_JOB_READ;
	int fd;

	if (type == TWQ_JOB_READ || (needs_one && !text && type != TWQ_JOB_FAIL)) {
		complain("%s: %s", job,
			 type == TWQ_JOB_READ ? "use 'twqctl scrub'" : "it needs an argument");
		exit(EXIT_USAGE);
	}
	if (!text)
		return type == TWQ_JOB_FAIL ? EIO : 0;
	if (type == TWQ_JOB_SLEEP || type == TWQ_JOB_SPIN)
		return duration_from(job, text);
	if (type != TWQ_JOB_SHA256)
		return number_from(job, text);
	fd = open(text, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0) {
		complain("%s: %s", text, strerror(errno));
		exit(EXIT_FAILURE);
	}
	return fd;
}

/* Returns whether it succeeded. */
static bool print_completion(const struct twq_completion *ended, unsigned int type)
{
	printf("%llu ", ended->id);
	if (ended->state == TWQ_JOB_FAILED) {
		printf("failed %s", strerror((int)-ended->result));
	} else if (ended->state != TWQ_JOB_DONE) {
		fputs(ended->state == TWQ_JOB_CANCELLED ? "cancelled" : "discarded", stdout);
	} else if (type == TWQ_JOB_SHA256) {
		fputs("done ", stdout);
		for (size_t i = 0; i < sizeof(ended->digest); i++)
			printf("%02x", ended->digest[i]);
	} else {
		printf("done %lld", ended->result);
	}
	putchar('\n');
	return ended->state == TWQ_JOB_DONE;
}

/* Prints completions until at most @allowed of the @unread are left. */
static int collect(uint64_t *unread, uint64_t allowed, unsigned int type)
{
	static struct twq_completion ended[TWQ_IOC_MAX_BATCH];
	int status = EXIT_SUCCESS;

	while (*unread > allowed) {
		int count = device_collect(&device, ended, ARRAY_SIZE(ended), -1);

		if (count < 0)
			exit(device_failure(&device, count));
		for (int i = 0; i < count; i++)
			status |= !print_completion(&ended[i], type);
		*unread -= count;
		fflush(stdout);
	}
	return status;
}

/* Ids count on from the pool's tally, and jump ahead if another client has got there first. */
static int submit_batch(struct twq_ioc_job *model, unsigned int count, unsigned int *taken)
{
	static struct twq_ioc_job jobs[TWQ_IOC_MAX_BATCH];
	int ret;

	do {
		for (unsigned int i = 0; i < count; i++) {
			jobs[i] = *model;
			model->id++;
		}
		ret = device_submit(&device, jobs, count, taken);
	} while (ret == -EEXIST);
	for (unsigned int i = 0; i < *taken && (model->flags & TWQ_JOB_DETACHED); i++)
		printf("%llu\n", jobs[i].id);
	return ret;
}

int command_submit(const struct arguments *arguments)
{
	struct twq_ioc_job job = {
		.flags = arguments->wait ? 0 : TWQ_JOB_DETACHED,
		.delay_ns = arguments->delay_ns,
		.period_ns = arguments->every_ns,
	};
	uint64_t count = arguments->count ?: 1, submitted = 0, unread = 0;
	struct twq_stats stats = {};
	int status = EXIT_SUCCESS;
	int ret = device_attach(&device, arguments->words[0]) ?: device_stats(&device, &stats);

	ret = ret ?: device_job_type(&device, arguments->words[1]);
	if (ret < 0)
		return device_failure(&device, ret);
	job.type = ret;
	job.arg = argument_of(ret, arguments->words[1], arguments->words[2]);
	job.id = stats.submitted + 1;
	for (ret = 0; !ret && submitted < count;) {
		unsigned int taken;

		status |= collect(&unread, TWQ_IOC_MAX_JOBS_PER_FILE - TWQ_IOC_MAX_BATCH, job.type);
		ret = submit_batch(&job, min(count - submitted, TWQ_IOC_MAX_BATCH + 0ULL), &taken);
		submitted += taken;
		unread += arguments->wait ? taken : 0;
	}
	if (ret)
		status = device_failure(&device, ret);
	if (ret && count > 1)
		complain("%llu of %llu jobs were taken", (unsigned long long)submitted,
			 (unsigned long long)count);
	return collect(&unread, 0, job.type) ?: status;
}

int command_cancel(const struct arguments *arguments)
{
	int status = EXIT_SUCCESS, ret;

	for (char *const *word = arguments->words + 1; *word; word++)
		number_from("job id", *word);
	ret = device_attach(&device, arguments->words[0]);
	if (ret)
		return device_failure(&device, ret);
	for (char *const *word = arguments->words + 1; *word; word++) {
		struct twq_ioc_target target = { .id = number_from("job id", *word) };

		ret = device_ioctl(&device, TWQ_IOC_CANCEL, &target);
		if (ret == -EBUSY) {
			device_ioctl(&device, TWQ_IOC_REQUEST_STOP, &target);
			/* A hold heeds nothing else; any other job refuses this. */
			target.value = EINTR;
			device_ioctl(&device, TWQ_IOC_RELEASE, &target);
			printf("%s asked to stop\n", *word);
		} else if (!ret) {
			printf("%s cancelled\n", *word);
		} else if (ret == -ENOENT || ret == -EALREADY) {
			complain("no job %s is pending in '%s'", *word, arguments->words[0]);
			status = EXIT_FAILURE;
		} else {
			return device_failure(&device, ret);
		}
	}
	return status;
}
