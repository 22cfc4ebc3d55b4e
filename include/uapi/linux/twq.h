/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * /dev/twq: an open file creates one kernel pool or attaches to one. ioctl() submits
 * jobs, and read() and poll() deliver a completion for each job that was taken.
 *
 * Layouts are the same for 32-bit and 64-bit callers. Pointers travel as __u64.
 * Reserved fields and unknown flags must be zero.
 */
#ifndef _UAPI_LINUX_TWQ_H
#define _UAPI_LINUX_TWQ_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TWQ_IOC_NAME_SIZE 32
#define TWQ_IOC_ERROR_SIZE 256
#define TWQ_IOC_DIGEST_SIZE 32

#define TWQ_IOC_MAX_BATCH 1024
/*
 * Jobs count from their submission until their completions are read. The module
 * parameter jobs_per_file overrides the first limit.
 */
#define TWQ_IOC_MAX_JOBS_PER_FILE 65536
#define TWQ_IOC_MAX_JOBS 262144
#define TWQ_IOC_MAX_POOLS 256

/* The pool, which must have a name, stays until TWQ_IOC_DESTROY or the module is unloaded. */
#define TWQ_CREATE_PERSISTENT (1U << 0)

/**
 * struct twq_ioc_settings - argument of TWQ_IOC_CREATE and TWQ_IOC_CONFIGURE
 * @text: settings text; it needs no terminator and may not hold one
 * @length: of @text
 * @flags: TWQ_CREATE_PERSISTENT, when creating
 * @error: if not 0, TWQ_IOC_ERROR_SIZE bytes that receive the cause of a failure
 * @name: out: the pool's name
 */
struct twq_ioc_settings {
	__aligned_u64 text;
	__u32 length;
	__u32 flags;
	__aligned_u64 error;
	char name[TWQ_IOC_NAME_SIZE];
};

/**
 * struct twq_ioc_name - argument of TWQ_IOC_ATTACH and TWQ_IOC_JOB_TYPE
 * @name: of a pool or a type of job; terminated
 * @flags: none yet
 * @reserved: zero
 */
struct twq_ioc_name {
	char name[TWQ_IOC_NAME_SIZE];
	__u32 flags;
	__u32 reserved;
};

/**
 * enum twq_job_type - what a job does
 * @TWQ_JOB_NOP: nothing
 * @TWQ_JOB_SLEEP: sleeps for arg nanoseconds
 * @TWQ_JOB_SPIN: keeps a CPU busy for arg nanoseconds
 * @TWQ_JOB_FAIL: fails with errno arg
 * @TWQ_JOB_HOLD: holds its worker, even if asked to stop, until TWQ_IOC_RELEASE
 * @TWQ_JOB_SHA256: hashes all of the file that descriptor arg is open on
 * @TWQ_JOB_READ: reads a range of that file, and keeps none of it
 *
 * TWQ_IOC_JOB_TYPE gives the numbers of types that other modules have added.
 */
enum twq_job_type {
	TWQ_JOB_NOP,
	TWQ_JOB_SLEEP,
	TWQ_JOB_SPIN,
	TWQ_JOB_FAIL,
	TWQ_JOB_HOLD,
	TWQ_JOB_SHA256,
	TWQ_JOB_READ,
};

/* The job has no completion, and goes on when the file is closed. */
#define TWQ_JOB_DETACHED (1U << 0)

/**
 * struct twq_ioc_job - one job
 * @id: the caller's choice; no pending job of the pool may have it
 * @type: an enum twq_job_type
 * @flags: TWQ_JOB_DETACHED
 * @arg: as @type says, or else 0
 * @delay_ns: if not 0, the job is a timer
 * @period_ns: if not 0, it repeats at this rate until it fails or is cancelled
 * @offset: where a TWQ_JOB_READ starts; else 0
 * @length: how much it reads; else 0
 * @reserved: zero
 */
struct twq_ioc_job {
	__aligned_u64 id;
	__u32 type;
	__u32 flags;
	__aligned_u64 arg;
	__aligned_u64 delay_ns;
	__aligned_u64 period_ns;
	__aligned_u64 offset;
	__aligned_u64 length;
	__aligned_u64 reserved;
};

/**
 * struct twq_ioc_submit - argument of TWQ_IOC_SUBMIT
 * @jobs: an array of struct twq_ioc_job
 * @error: as in struct twq_ioc_settings
 * @count: the length of @jobs, up to TWQ_IOC_MAX_BATCH
 * @flags: none yet
 * @taken: out: how many the pool took, from the first on
 * @reserved: zero
 *
 * If any job is malformed none is submitted. Otherwise they go in order until
 * the pool refuses one, and the call then fails with that job's errno.
 */
struct twq_ioc_submit {
	__aligned_u64 jobs;
	__aligned_u64 error;
	__u32 count;
	__u32 flags;
	__u32 taken;
	__u32 reserved;
};

enum twq_job_state {
	TWQ_JOB_QUEUED = 1,
	TWQ_JOB_RUNNING,
	TWQ_JOB_DONE,
	TWQ_JOB_FAILED,
	TWQ_JOB_CANCELLED,
	TWQ_JOB_DISCARDED,
};

#define TWQ_COMPLETION_RAN_IN_CALLER (1U << 0)
/* By the time the job returned it had been asked to stop. */
#define TWQ_COMPLETION_SAW_STOP (1U << 1)

/**
 * struct twq_completion - what read() returns, in the order in which jobs ended
 * @id: the job's
 * @result: 0, the number of bytes read, or a negative errno
 * @state: TWQ_JOB_DONE or a later enum twq_job_state
 * @flags: TWQ_COMPLETION_*
 * @duration_ns: how long a TWQ_JOB_READ took; else 0
 * @digest: of a TWQ_JOB_SHA256 that is done
 */
struct twq_completion {
	__aligned_u64 id;
	__s64 result;
	__u32 state;
	__u32 flags;
	__aligned_u64 duration_ns;
	__u8 digest[TWQ_IOC_DIGEST_SIZE];
};

/**
 * struct twq_ioc_target - names a pending job
 * @id: the job's
 * @value: for TWQ_IOC_RELEASE, 0 or the errno that the job is to fail with; else 0
 * @flags: none yet
 */
struct twq_ioc_target {
	__aligned_u64 id;
	__u32 value;
	__u32 flags;
};

#define TWQ_SHUTDOWN_NOW (1U << 0)

/**
 * struct twq_ioc_shutdown - argument of TWQ_IOC_SHUTDOWN and TWQ_IOC_DESTROY
 * @flags: TWQ_SHUTDOWN_NOW cancels queued jobs and asks running ones to stop
 * @reserved: zero
 */
struct twq_ioc_shutdown {
	__u32 flags;
	__u32 reserved;
};

#define TWQ_AWAIT_IDLE (1U << 0)

/**
 * struct twq_ioc_await - argument of TWQ_IOC_AWAIT
 * @deadline: nanoseconds on CLOCK_MONOTONIC; INT64_MAX waits for ever
 * @flags: TWQ_AWAIT_IDLE waits for the pool to go idle, not to terminate
 * @reserved: zero
 */
struct twq_ioc_await {
	__s64 deadline;
	__u32 flags;
	__u32 reserved;
};

enum twq_ioc_pool_state {
	TWQ_POOL_RUNNING,
	TWQ_POOL_SHUTDOWN,
	TWQ_POOL_STOP,
	TWQ_POOL_TIDYING,
	TWQ_POOL_TERMINATED,
};

struct twq_ioc_histogram {
	__aligned_u64 sum_ns;
	__aligned_u64 bucket[24];
};

/* The fields mean what those of struct twq_stats do. */
struct twq_ioc_stats {
	char name[TWQ_IOC_NAME_SIZE];
	__u32 state;
	__u32 workers;
	__u32 active;
	__u32 idle;
	__u32 sleeping;
	__u32 largest;
	__u32 queued;
	__u32 delayed;
	__u32 spilled;
	__u32 blocked;
	__u32 io;
	__u32 one_off;
	__u32 pending;
	__u32 reserved_gauge;
	__aligned_u64 submitted;
	__aligned_u64 completed;
	__aligned_u64 failed;
	__aligned_u64 cancelled;
	__aligned_u64 discarded;
	__aligned_u64 expired;
	__aligned_u64 rejected;
	__aligned_u64 ran_in_caller;
	__aligned_u64 threads_started;
	__aligned_u64 missed_ticks;
	struct twq_ioc_histogram time_queued;
	struct twq_ioc_histogram time_running;
	__aligned_u64 oldest_running_ns;
	__aligned_u64 oldest_queued_ns;
	__aligned_u64 stalled;
	__aligned_u64 reserved[6];
};

/**
 * enum twq_ioc_list_kind - what TWQ_IOC_LIST gives
 * @TWQ_LIST_SETTINGS: the pool's settings as text, in bytes, without a terminator
 * @TWQ_LIST_RUNNING: a struct twq_ioc_task for each task that the pool is running
 * @TWQ_LIST_WAITING: likewise for those that wait, in turn, with timers last
 * @TWQ_LIST_LANES: a struct twq_ioc_lane for each of the pool's lanes
 * @TWQ_LIST_WORKQUEUES: a struct twq_ioc_workqueue for each workqueue; this needs no pool
 */
enum twq_ioc_list_kind {
	TWQ_LIST_SETTINGS,
	TWQ_LIST_RUNNING,
	TWQ_LIST_WAITING,
	TWQ_LIST_LANES,
	TWQ_LIST_WORKQUEUES,
};

#define TWQ_IOC_MAX_LISTED 4096

/**
 * struct twq_ioc_list - argument of TWQ_IOC_LIST, which returns how many items it has written
 * @items: an array that receives the first @capacity of them
 * @capacity: its length, up to TWQ_IOC_MAX_LISTED
 * @kind: an enum twq_ioc_list_kind
 * @flags: none yet
 * @reserved: zero
 */
struct twq_ioc_list {
	__aligned_u64 items;
	__u32 capacity;
	__u32 kind;
	__u32 flags;
	__u32 reserved;
};

/* The task is a job, so it has an id, and its name is that of its type. */
#define TWQ_TASK_IS_JOB (1U << 0)

/**
 * struct twq_ioc_task - a task that runs or waits
 * @name: of its function, or of its type of job
 * @id: a job's
 * @age_ns: at least how long it has run, or has waited for a worker
 * @due_ns: for a timer, how long until it is due; else -1
 * @worker: the number of the worker that runs it, or 0
 * @pid: of that thread, or 0
 * @flags: TWQ_TASK_IS_JOB
 * @reserved: zero
 */
struct twq_ioc_task {
	char name[64];
	__aligned_u64 id;
	__aligned_u64 age_ns;
	__s64 due_ns;
	__u32 worker;
	__u32 pid;
	__u32 flags;
	__u32 reserved[3];
};

/* The fields mean what those of struct twq_lane_counts do. */
struct twq_ioc_lane {
	__u32 number;
	__u32 limit;
	__u32 capacity;
	__u32 active;
	__u32 waiting;
	__u32 paused;
	__aligned_u64 submitted;
	__aligned_u64 ended;
	__aligned_u64 rejected;
	__aligned_u64 reserved[2];
};

/* The fields mean what those of struct twq_workqueue_counts do. */
struct twq_ioc_workqueue {
	char name[TWQ_IOC_NAME_SIZE];
	__u32 flags;
	__u32 ordered;
	__u32 max_active;
	__u32 bound;
	__aligned_u64 delayed;
	__aligned_u64 waiting;
	__aligned_u64 active;
	__aligned_u64 queued;
	__aligned_u64 completed;
	__aligned_u64 cancelled;
	__aligned_u64 rejected;
	__aligned_u64 rescued;
	__aligned_u64 reserved[2];
};

#define TWQ_IOC_MAGIC 0xB9

#define TWQ_IOC_CREATE _IOWR(TWQ_IOC_MAGIC, 0x40, struct twq_ioc_settings)
#define TWQ_IOC_CONFIGURE _IOWR(TWQ_IOC_MAGIC, 0x41, struct twq_ioc_settings)
#define TWQ_IOC_PRESTART _IO(TWQ_IOC_MAGIC, 0x42)
#define TWQ_IOC_STATS _IOR(TWQ_IOC_MAGIC, 0x43, struct twq_ioc_stats)
#define TWQ_IOC_SHUTDOWN _IOW(TWQ_IOC_MAGIC, 0x44, struct twq_ioc_shutdown)
#define TWQ_IOC_AWAIT _IOW(TWQ_IOC_MAGIC, 0x45, struct twq_ioc_await)
#define TWQ_IOC_SUBMIT _IOWR(TWQ_IOC_MAGIC, 0x46, struct twq_ioc_submit)
#define TWQ_IOC_QUERY _IOW(TWQ_IOC_MAGIC, 0x47, struct twq_ioc_target)
#define TWQ_IOC_CANCEL _IOW(TWQ_IOC_MAGIC, 0x48, struct twq_ioc_target)
#define TWQ_IOC_REQUEST_STOP _IOW(TWQ_IOC_MAGIC, 0x49, struct twq_ioc_target)
#define TWQ_IOC_RELEASE _IOW(TWQ_IOC_MAGIC, 0x4a, struct twq_ioc_target)
#define TWQ_IOC_ATTACH _IOW(TWQ_IOC_MAGIC, 0x4b, struct twq_ioc_name)
#define TWQ_IOC_DESTROY _IOW(TWQ_IOC_MAGIC, 0x4c, struct twq_ioc_shutdown)
#define TWQ_IOC_NEXT_POOL _IOWR(TWQ_IOC_MAGIC, 0x4d, struct twq_ioc_stats)
#define TWQ_IOC_JOB_TYPE _IOW(TWQ_IOC_MAGIC, 0x4e, struct twq_ioc_name)
#define TWQ_IOC_LIST _IOW(TWQ_IOC_MAGIC, 0x4f, struct twq_ioc_list)

#endif
