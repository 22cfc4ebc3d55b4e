// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A 32-bit client of /dev/twq. It needs no C library, so no 32-bit one has to be installed. */
#include <asm/unistd.h>
#include <linux/twq.h>

/* The sizes that the manual gives, where 64-bit fields would otherwise be packed closer. */
_Static_assert(sizeof(struct twq_ioc_settings) == 56 && sizeof(struct twq_ioc_name) == 40, "");
_Static_assert(sizeof(struct twq_ioc_submit) == 32 && sizeof(struct twq_ioc_job) == 64, "");
_Static_assert(sizeof(struct twq_completion) == 64 && sizeof(struct twq_ioc_target) == 16, "");
_Static_assert(sizeof(struct twq_ioc_await) == 16 && sizeof(struct twq_ioc_stats) == 640, "");

static long call(long number, long a, long b, long c)
{
	long ret;

	asm volatile("int $0x80" : "=a"(ret) : "a"(number), "b"(a), "c"(b), "d"(c) : "memory");
	return ret;
}

/* Returns the number of the step that failed. */
static int use_device(void)
{
	static const char text[] = "name=narrow core=1 max=1";
	static struct twq_ioc_job job = { .id = 1ULL << 40, .type = TWQ_JOB_FAIL, .arg = 5 };
	static struct twq_ioc_settings settings = { .length = sizeof(text) - 1 };
	static struct twq_ioc_submit batch = { .count = 1 };
	static struct twq_completion ended;
	static struct twq_ioc_stats stats;
	static struct twq_ioc_shutdown how;
	static struct twq_ioc_await await = { .deadline = ~0ULL >> 1 };
	long fd = call(__NR_open, (long)"/dev/twq", 2, 0);

	settings.text = (unsigned long)text;
	batch.jobs = (unsigned long)&job;
	if (call(__NR_ioctl, fd, TWQ_IOC_CREATE, (long)&settings) || settings.name[0] != 'n')
		return 1;
	if (call(__NR_ioctl, fd, TWQ_IOC_SUBMIT, (long)&batch) || batch.taken != 1)
		return 2;
	if (call(__NR_read, fd, (long)&ended, sizeof(ended)) != sizeof(ended) ||
	    ended.id != job.id || ended.result != -5)
		return 3;
	if (call(__NR_ioctl, fd, TWQ_IOC_STATS, (long)&stats) || stats.failed != 1)
		return 4;
	if (call(__NR_ioctl, fd, TWQ_IOC_SHUTDOWN, (long)&how) ||
	    call(__NR_ioctl, fd, TWQ_IOC_AWAIT, (long)&await))
		return 5;
	return 0;
}

void _start(void)
{
	call(__NR_exit, use_device(), 0, 0);
}
