/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM twq

#if !defined(TWQ_KERNEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TWQ_KERNEL_TRACE_H

#include <linux/tracepoint.h>

#include <twq/core/base.h>

/* clang-format off */
DECLARE_EVENT_CLASS(twq_task,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work),
	TP_ARGS(pool, work),
	TP_STRUCT__entry(__array(char, pool, TWQ_NAME_SIZE) __field(void *, fn) __field(void *, arg)
			 __array(char, job, TWQ_NAME_SIZE) __field(u64, id)),
	TP_fast_assign(memcpy(__entry->pool, twq_pool_name(pool), TWQ_NAME_SIZE);
		       __entry->fn = twq_entry_call(*work).fn;
		       __entry->arg = twq_entry_call(*work).arg;
		       __entry->id = twq_trace_job(twq_entry_call(*work), __entry->job);),
	TP_printk("pool=%s function=%ps arg=%p job=%s id=%llu", __entry->pool, __entry->fn,
		  __entry->arg, __entry->job, __entry->id)
);

DECLARE_EVENT_CLASS(twq_verdict,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work, long result),
	TP_ARGS(pool, work, result),
	TP_STRUCT__entry(__array(char, pool, TWQ_NAME_SIZE) __field(void *, fn) __field(void *, arg)
			 __field(long, result) __array(char, job, TWQ_NAME_SIZE) __field(u64, id)),
	TP_fast_assign(memcpy(__entry->pool, twq_pool_name(pool), TWQ_NAME_SIZE);
		       __entry->fn = twq_entry_call(*work).fn;
		       __entry->arg = twq_entry_call(*work).arg;
		       __entry->result = result;
		       __entry->id = twq_trace_job(twq_entry_call(*work), __entry->job);),
	TP_printk("pool=%s function=%ps arg=%p result=%ld job=%s id=%llu", __entry->pool,
		  __entry->fn, __entry->arg, __entry->result, __entry->job, __entry->id)
);

DECLARE_EVENT_CLASS(twq_worker,
	TP_PROTO(struct twq_pool *pool, unsigned int number),
	TP_ARGS(pool, number),
	TP_STRUCT__entry(__array(char, pool, TWQ_NAME_SIZE) __field(unsigned int, number)),
	TP_fast_assign(memcpy(__entry->pool, twq_pool_name(pool), TWQ_NAME_SIZE);
		       __entry->number = number;),
	TP_printk("pool=%s worker=%u", __entry->pool, __entry->number)
);

DEFINE_EVENT(twq_task, twq_submit,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work), TP_ARGS(pool, work));
DEFINE_EVENT(twq_task, twq_due,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work), TP_ARGS(pool, work));
DEFINE_EVENT(twq_task, twq_cancel,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work), TP_ARGS(pool, work));
DEFINE_EVENT(twq_task, twq_start,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work), TP_ARGS(pool, work));
DEFINE_EVENT(twq_verdict, twq_end,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work, long result),
	TP_ARGS(pool, work, result));
DEFINE_EVENT(twq_verdict, twq_reject,
	TP_PROTO(struct twq_pool *pool, const struct twq_entry *work, long result),
	TP_ARGS(pool, work, result));
DEFINE_EVENT(twq_worker, twq_worker_start,
	TP_PROTO(struct twq_pool *pool, unsigned int number), TP_ARGS(pool, number));
DEFINE_EVENT(twq_worker, twq_worker_exit,
	TP_PROTO(struct twq_pool *pool, unsigned int number), TP_ARGS(pool, number));

TRACE_EVENT(twq_state,
	TP_PROTO(struct twq_pool *pool, unsigned int state),
	TP_ARGS(pool, state),
	TP_STRUCT__entry(__array(char, pool, TWQ_NAME_SIZE) __array(char, state, 12)),
	TP_fast_assign(memcpy(__entry->pool, twq_pool_name(pool), TWQ_NAME_SIZE);
		       strscpy_pad(__entry->state, twq_state_name(state), sizeof(__entry->state));),
	TP_printk("pool=%s state=%s", __entry->pool, __entry->state)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
