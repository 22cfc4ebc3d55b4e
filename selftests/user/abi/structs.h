/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The public structs of release 0.1.0. Each has its size and alignment with 64-bit
 * pointers, and then on 32-bit x86. Each public field has its offset in both, and its type.
 */

HAS_SIZE(twq_error, 192, 4, 192, 4);
HAS_FIELD(twq_error, line, 0, 0, unsigned int);
HAS_FIELD(twq_error, message, 4, 4, char[188]);

HAS_SIZE(twq_policy, 16, 8, 16, 4);
HAS_FIELD(twq_policy, kind, 0, 0, enum twq_policy_kind);
HAS_FIELD(twq_policy, limit, 4, 4, unsigned int);
HAS_FIELD(twq_policy, timeout_ns, 8, 8, int64_t);

HAS_SIZE(twq_hooks, 192, 8, 96, 4);
HAS_FIELD(twq_hooks, context, 0, 0, void *);
HAS_FIELD(twq_hooks, on_drop, 8, 4, void (*)(void *, twq_fn, void *, enum twq_task_status));
HAS_FIELD(twq_hooks, on_error, 16, 8, void (*)(void *, twq_fn, void *, long));
HAS_FIELD(twq_hooks, on_reject, 24, 12,
	  int (*)(void *, struct twq_pool *, twq_fn, void *, struct twq_task *));
HAS_FIELD(twq_hooks, before_task, 32, 16, void (*)(void *, twq_fn, void *));
HAS_FIELD(twq_hooks, after_task, 40, 20, void (*)(void *, twq_fn, void *, long));
HAS_FIELD(twq_hooks, start_thread, 48, 24, int (*)(void *, const char *, struct twq_thread *));
HAS_FIELD(twq_hooks, worker_start, 56, 28, void (*)(void *));
HAS_FIELD(twq_hooks, worker_exit, 64, 32, void (*)(void *));
HAS_FIELD(twq_hooks, on_shutdown, 72, 36, void (*)(void *));
HAS_FIELD(twq_hooks, terminated, 80, 40, void (*)(void *));
HAS_FIELD(twq_hooks, log, 88, 44, void (*)(void *, const char *, const char *));

HAS_SIZE(twq_config, 576, 8, 476, 4);
HAS_FIELD(twq_config, name, 0, 0, char[32]);
HAS_FIELD(twq_config, core, 32, 32, unsigned int);
HAS_FIELD(twq_config, max, 36, 36, unsigned int);
HAS_FIELD(twq_config, queue, 40, 40, unsigned int);
HAS_FIELD(twq_config, io_depth, 44, 44, unsigned int);
HAS_FIELD(twq_config, io_rings, 48, 48, unsigned int);
HAS_FIELD(twq_config, io, 52, 52, enum twq_io_mode);
HAS_FIELD(twq_config, growth, 56, 56, enum twq_growth);
HAS_FIELD(twq_config, core_timeout, 60, 60, bool);
HAS_FIELD(twq_config, ordered, 61, 61, bool);
HAS_FIELD(twq_config, prestart, 62, 62, bool);
HAS_FIELD(twq_config, histograms, 63, 63, bool);
HAS_FIELD(twq_config, freezable, 64, 64, bool);
HAS_FIELD(twq_config, tunable, 65, 65, bool);
HAS_FIELD(twq_config, nice, 68, 68, int);
HAS_FIELD(twq_config, stack_kib, 72, 72, unsigned int);
HAS_FIELD(twq_config, cpus, 80, 76, uint64_t[16]);
HAS_FIELD(twq_config, keepalive_ns, 208, 204, int64_t);
HAS_FIELD(twq_config, grace_ns, 216, 212, int64_t);
HAS_FIELD(twq_config, policy, 224, 220, struct twq_policy[4]);
HAS_FIELD(twq_config, hooks, 288, 284, struct twq_hooks);

HAS_SIZE(twq_task, 192, 8, 136, 4);
HAS_FIELD(twq_task, fn, 0, 0, twq_fn);
HAS_FIELD(twq_task, arg, 8, 4, void *);
HAS_FIELD(twq_task, done, 16, 8, twq_done_fn);
HAS_FIELD(twq_task, deadline_ns, 24, 12, int64_t);

HAS_SIZE(twq_group, 96, 8, 64, 4);

HAS_SIZE(twq_histogram, 200, 8, 200, 4);
HAS_FIELD(twq_histogram, sum_ns, 0, 0, uint64_t);
HAS_FIELD(twq_histogram, bucket, 8, 8, uint64_t[24]);

HAS_SIZE(twq_stats, 640, 8, 640, 4);
HAS_FIELD(twq_stats, name, 0, 0, char[32]);
HAS_FIELD(twq_stats, state, 32, 32, enum twq_state);
HAS_FIELD(twq_stats, workers, 36, 36, unsigned int);
HAS_FIELD(twq_stats, active, 40, 40, unsigned int);
HAS_FIELD(twq_stats, idle, 44, 44, unsigned int);
HAS_FIELD(twq_stats, sleeping, 48, 48, unsigned int);
HAS_FIELD(twq_stats, largest, 52, 52, unsigned int);
HAS_FIELD(twq_stats, queued, 56, 56, unsigned int);
HAS_FIELD(twq_stats, delayed, 60, 60, unsigned int);
HAS_FIELD(twq_stats, spilled, 64, 64, unsigned int);
HAS_FIELD(twq_stats, blocked, 68, 68, unsigned int);
HAS_FIELD(twq_stats, io, 72, 72, unsigned int);
HAS_FIELD(twq_stats, one_off, 76, 76, unsigned int);
HAS_FIELD(twq_stats, pending, 80, 80, unsigned int);
HAS_FIELD(twq_stats, submitted, 88, 88, uint64_t);
HAS_FIELD(twq_stats, completed, 96, 96, uint64_t);
HAS_FIELD(twq_stats, failed, 104, 104, uint64_t);
HAS_FIELD(twq_stats, cancelled, 112, 112, uint64_t);
HAS_FIELD(twq_stats, discarded, 120, 120, uint64_t);
HAS_FIELD(twq_stats, expired, 128, 128, uint64_t);
HAS_FIELD(twq_stats, rejected, 136, 136, uint64_t);
HAS_FIELD(twq_stats, ran_in_caller, 144, 144, uint64_t);
HAS_FIELD(twq_stats, threads_started, 152, 152, uint64_t);
HAS_FIELD(twq_stats, missed_ticks, 160, 160, uint64_t);
HAS_FIELD(twq_stats, time_queued, 168, 168, struct twq_histogram);
HAS_FIELD(twq_stats, time_running, 368, 368, struct twq_histogram);

HAS_SIZE(twq_task_info, 64, 8, 52, 4);
HAS_FIELD(twq_task_info, fn, 0, 0, twq_fn);
HAS_FIELD(twq_task_info, arg, 8, 4, void *);
HAS_FIELD(twq_task_info, task, 16, 8, const struct twq_task *);
HAS_FIELD(twq_task_info, time_ns, 24, 12, int64_t);
HAS_FIELD(twq_task_info, worker, 32, 20, unsigned int);
HAS_FIELD(twq_task_info, thread_id, 36, 24, int);

HAS_SIZE(twq_io, 320, 8, 228, 4);
HAS_FIELD(twq_io, task, 0, 0, struct twq_task);

HAS_SIZE(twq_connector_config, 192, 8, 164, 4);
HAS_FIELD(twq_connector_config, address, 0, 0, const char *);
HAS_FIELD(twq_connector_config, port, 8, 4, unsigned int);
HAS_FIELD(twq_connector_config, listener, 12, 8, int);
HAS_FIELD(twq_connector_config, max_connections, 16, 12, unsigned int);
HAS_FIELD(twq_connector_config, acceptors, 20, 16, unsigned int);
HAS_FIELD(twq_connector_config, pollers, 24, 20, unsigned int);
HAS_FIELD(twq_connector_config, io, 28, 24, enum twq_io_mode);
HAS_FIELD(twq_connector_config, idle_timeout_ns, 32, 28, int64_t);
HAS_FIELD(twq_connector_config, read_timeout_ns, 40, 36, int64_t);
HAS_FIELD(twq_connector_config, write_timeout_ns, 48, 44, int64_t);
HAS_FIELD(twq_connector_config, pool, 56, 52, struct twq_pool *);
HAS_FIELD(twq_connector_config, pool_config, 64, 56, const struct twq_config *);
HAS_FIELD(twq_connector_config, context, 72, 60, void *);
HAS_FIELD(twq_connector_config, handle, 80, 64, enum twq_next (*)(void *, struct twq_connection *));
HAS_FIELD(twq_connector_config, on_overload, 88, 68, void (*)(void *, struct twq_connection *));
HAS_FIELD(twq_connector_config, on_close, 96, 72, void (*)(void *, struct twq_connection *));

HAS_SIZE(twq_connector_counters, 128, 8, 128, 4);
HAS_FIELD(twq_connector_counters, connections, 0, 0, uint64_t);
HAS_FIELD(twq_connector_counters, accepted, 8, 8, uint64_t);
HAS_FIELD(twq_connector_counters, overloaded, 16, 16, uint64_t);
HAS_FIELD(twq_connector_counters, timed_out, 24, 24, uint64_t);
HAS_FIELD(twq_connector_counters, accept_errors, 32, 32, uint64_t);

HAS_SIZE(twq_ioc_settings, 56, 8, 56, 8);
HAS_FIELD(twq_ioc_settings, text, 0, 0, __u64);
HAS_FIELD(twq_ioc_settings, length, 8, 8, __u32);
HAS_FIELD(twq_ioc_settings, flags, 12, 12, __u32);
HAS_FIELD(twq_ioc_settings, error, 16, 16, __u64);
HAS_FIELD(twq_ioc_settings, name, 24, 24, char[32]);

HAS_SIZE(twq_ioc_name, 40, 4, 40, 4);
HAS_FIELD(twq_ioc_name, name, 0, 0, char[32]);
HAS_FIELD(twq_ioc_name, flags, 32, 32, __u32);

HAS_SIZE(twq_ioc_job, 64, 8, 64, 8);
HAS_FIELD(twq_ioc_job, id, 0, 0, __u64);
HAS_FIELD(twq_ioc_job, type, 8, 8, __u32);
HAS_FIELD(twq_ioc_job, flags, 12, 12, __u32);
HAS_FIELD(twq_ioc_job, arg, 16, 16, __u64);
HAS_FIELD(twq_ioc_job, delay_ns, 24, 24, __u64);
HAS_FIELD(twq_ioc_job, period_ns, 32, 32, __u64);
HAS_FIELD(twq_ioc_job, offset, 40, 40, __u64);
HAS_FIELD(twq_ioc_job, length, 48, 48, __u64);

HAS_SIZE(twq_ioc_submit, 32, 8, 32, 8);
HAS_FIELD(twq_ioc_submit, jobs, 0, 0, __u64);
HAS_FIELD(twq_ioc_submit, error, 8, 8, __u64);
HAS_FIELD(twq_ioc_submit, count, 16, 16, __u32);
HAS_FIELD(twq_ioc_submit, flags, 20, 20, __u32);
HAS_FIELD(twq_ioc_submit, taken, 24, 24, __u32);

HAS_SIZE(twq_completion, 64, 8, 64, 8);
HAS_FIELD(twq_completion, id, 0, 0, __u64);
HAS_FIELD(twq_completion, result, 8, 8, __s64);
HAS_FIELD(twq_completion, state, 16, 16, __u32);
HAS_FIELD(twq_completion, flags, 20, 20, __u32);
HAS_FIELD(twq_completion, duration_ns, 24, 24, __u64);
HAS_FIELD(twq_completion, digest, 32, 32, __u8[32]);

HAS_SIZE(twq_ioc_target, 16, 8, 16, 8);
HAS_FIELD(twq_ioc_target, id, 0, 0, __u64);
HAS_FIELD(twq_ioc_target, value, 8, 8, __u32);
HAS_FIELD(twq_ioc_target, flags, 12, 12, __u32);

HAS_SIZE(twq_ioc_shutdown, 8, 4, 8, 4);
HAS_FIELD(twq_ioc_shutdown, flags, 0, 0, __u32);

HAS_SIZE(twq_ioc_await, 16, 8, 16, 4);
HAS_FIELD(twq_ioc_await, deadline, 0, 0, __s64);
HAS_FIELD(twq_ioc_await, flags, 8, 8, __u32);

HAS_SIZE(twq_ioc_histogram, 200, 8, 200, 8);
HAS_FIELD(twq_ioc_histogram, sum_ns, 0, 0, __u64);
HAS_FIELD(twq_ioc_histogram, bucket, 8, 8, __u64[24]);

HAS_SIZE(twq_ioc_stats, 640, 8, 640, 8);
HAS_FIELD(twq_ioc_stats, name, 0, 0, char[32]);
HAS_FIELD(twq_ioc_stats, state, 32, 32, __u32);
HAS_FIELD(twq_ioc_stats, workers, 36, 36, __u32);
HAS_FIELD(twq_ioc_stats, active, 40, 40, __u32);
HAS_FIELD(twq_ioc_stats, idle, 44, 44, __u32);
HAS_FIELD(twq_ioc_stats, sleeping, 48, 48, __u32);
HAS_FIELD(twq_ioc_stats, largest, 52, 52, __u32);
HAS_FIELD(twq_ioc_stats, queued, 56, 56, __u32);
HAS_FIELD(twq_ioc_stats, delayed, 60, 60, __u32);
HAS_FIELD(twq_ioc_stats, spilled, 64, 64, __u32);
HAS_FIELD(twq_ioc_stats, blocked, 68, 68, __u32);
HAS_FIELD(twq_ioc_stats, io, 72, 72, __u32);
HAS_FIELD(twq_ioc_stats, one_off, 76, 76, __u32);
HAS_FIELD(twq_ioc_stats, pending, 80, 80, __u32);
HAS_FIELD(twq_ioc_stats, submitted, 88, 88, __u64);
HAS_FIELD(twq_ioc_stats, completed, 96, 96, __u64);
HAS_FIELD(twq_ioc_stats, failed, 104, 104, __u64);
HAS_FIELD(twq_ioc_stats, cancelled, 112, 112, __u64);
HAS_FIELD(twq_ioc_stats, discarded, 120, 120, __u64);
HAS_FIELD(twq_ioc_stats, expired, 128, 128, __u64);
HAS_FIELD(twq_ioc_stats, rejected, 136, 136, __u64);
HAS_FIELD(twq_ioc_stats, ran_in_caller, 144, 144, __u64);
HAS_FIELD(twq_ioc_stats, threads_started, 152, 152, __u64);
HAS_FIELD(twq_ioc_stats, missed_ticks, 160, 160, __u64);
HAS_FIELD(twq_ioc_stats, time_queued, 168, 168, struct twq_ioc_histogram);
HAS_FIELD(twq_ioc_stats, time_running, 368, 368, struct twq_ioc_histogram);
