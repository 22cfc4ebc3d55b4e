// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Hashing in a pool of twq.ko: a job for each file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "hasher.h"

static struct device device;
static uint64_t total_bytes;

static int kernel_open(const struct twq_config *config)
{
	char settings[4096];
	int ret;

	twq_config_format(config, settings, sizeof(settings));
	ret = device_create(&device, settings);
	return ret ? device_failure(&device, ret) : EXIT_SUCCESS;
}

static int kernel_start(struct file_sum *file)
{
	struct twq_ioc_job job = {
		.id = (uintptr_t)file,
		.type = TWQ_JOB_SHA256,
		.arg = file->found.fd,
	};
	int ret = file->found.is_stdin ? -EINVAL : device_submit(&device, &job, 1, NULL);

	if (ret == -EINVAL || ret == -EOPNOTSUPP)
		file->cause = "the kernel hashes only stored files and block devices, by name";
	return ret;
}

static int kernel_collect(struct file_sum **files, int timeout_ms)
{
	struct twq_completion completions[MAX_FILES_AT_ONCE];
	int count = device_collect(&device, completions, ARRAY_SIZE(completions), timeout_ms);

	for (int i = 0; i < count; i++) {
		const struct twq_completion *completion = &completions[i];
		struct file_sum *file = (struct file_sum *)(uintptr_t)completion->id;

		/* Any signal, Ctrl-Z too, ends a job that runs in its caller. */
		file->dropped = completion->state == TWQ_JOB_DISCARDED ||
				((completion->flags & TWQ_COMPLETION_RAN_IN_CALLER) &&
				 completion->result == -EINTR);
		if (completion->result >= 0)
			total_bytes += completion->result;
		else if (!file->dropped)
			file->found.error = (int)-completion->result;
		memcpy(file->digest, completion->digest, sizeof(file->digest));
		files[i] = file;
	}
	return count;
}

static uint64_t kernel_bytes_hashed(void)
{
	return total_bytes;
}

static void kernel_close(void)
{
	close(device.fd);
}

const struct hasher kernel_hasher = {
	.open = kernel_open,
	.start = kernel_start,
	.collect = kernel_collect,
	.bytes_hashed = kernel_bytes_hashed,
	.close = kernel_close,
};
