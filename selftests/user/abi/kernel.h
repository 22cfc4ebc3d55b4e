/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What <twq/kernel.h> added for drivers in release 0.1.0. */
HAS_TYPE(devm_twq_pool_create,
	 int(struct device *, const struct twq_config *, struct twq_pool **, struct twq_error *));
HAS_TYPE(twq_await_termination_interruptible, int(struct twq_pool *, int64_t));
HAS_TYPE(twq_job_class_register, int(struct twq_job_class *));
HAS_TYPE(twq_job_class_unregister, void(struct twq_job_class *));
HAS_TYPE(twq_submit_atomic, int(struct twq_pool *, struct twq_task *));
HAS_TYPE(twq_submit_batch_interruptible,
	 int(struct twq_pool *, struct twq_task *const *, size_t, size_t *));
HAS_TYPE(twq_submit_interruptible, int(struct twq_pool *, struct twq_task *));
HAS_TYPE(twq_task_wait_interruptible, int(struct twq_task *, int64_t));
HAS_TYPE(twq_wait_idle_interruptible, int(struct twq_pool *, int64_t));
HAS_TYPE(((struct twq_job_class *)0)->name, const char *);
HAS_TYPE(((struct twq_job_class *)0)->owner, struct module *);
HAS_TYPE(((struct twq_job_class *)0)->run, s64 (*)(u64));
