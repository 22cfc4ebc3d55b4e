/* SPDX-License-Identifier: GPL-2.0 OR MIT */

/**
 * DOC: Linux's spellings
 *
 * In userspace, <twq/workqueue.h> includes this file if %TWQ_LINUX_NAMES is defined. It gives
 * each name that Linux has without its prefix. It also defines HZ as 1000, and jiffies and
 * container_of() unless the program has done so.
 */
#ifndef TWQ_API_LINUX_NAMES_H
#define TWQ_API_LINUX_NAMES_H

/* Types. */
#define work_struct twq_work_struct
#define delayed_work twq_delayed_work
#define workqueue_struct twq_workqueue_struct
#define work_func_t twq_work_func_t

/* Work items. */
#define INIT_WORK TWQ_INIT_WORK
#define INIT_WORK_ONSTACK TWQ_INIT_WORK_ONSTACK
#define INIT_DELAYED_WORK TWQ_INIT_DELAYED_WORK
#define INIT_DELAYED_WORK_ONSTACK TWQ_INIT_DELAYED_WORK_ONSTACK
#define INIT_DEFERRABLE_WORK TWQ_INIT_DEFERRABLE_WORK
#define INIT_DEFERRABLE_WORK_ONSTACK TWQ_INIT_DEFERRABLE_WORK_ONSTACK
#define DECLARE_WORK TWQ_DECLARE_WORK
#define DECLARE_DELAYED_WORK TWQ_DECLARE_DELAYED_WORK
#define DECLARE_DEFERRABLE_WORK TWQ_DECLARE_DEFERRABLE_WORK
#define __WORK_INITIALIZER TWQ___WORK_INITIALIZER
#define __DELAYED_WORK_INITIALIZER TWQ___DELAYED_WORK_INITIALIZER
#define destroy_work_on_stack twq_destroy_work_on_stack
#define destroy_delayed_work_on_stack twq_destroy_delayed_work_on_stack
#define from_work twq_from_work
#define to_delayed_work twq_to_delayed_work
#define work_pending twq_work_pending
#define delayed_work_pending twq_delayed_work_pending
#define work_busy twq_work_busy
#define WORK_BUSY_PENDING TWQ_WORK_BUSY_PENDING
#define WORK_BUSY_RUNNING TWQ_WORK_BUSY_RUNNING
#define current_work twq_current_work
#define current_is_workqueue_rescuer twq_current_is_workqueue_rescuer

/* Queues. */
#define alloc_workqueue twq_alloc_workqueue
#define alloc_ordered_workqueue twq_alloc_ordered_workqueue
#define create_workqueue twq_create_workqueue
#define create_singlethread_workqueue twq_create_singlethread_workqueue
#define create_freezable_workqueue twq_create_freezable_workqueue
#define destroy_workqueue twq_destroy_workqueue
#define workqueue_set_max_active twq_workqueue_set_max_active
#define WQ_BH TWQ_WQ_BH
#define WQ_UNBOUND TWQ_WQ_UNBOUND
#define WQ_FREEZABLE TWQ_WQ_FREEZABLE
#define WQ_MEM_RECLAIM TWQ_WQ_MEM_RECLAIM
#define WQ_HIGHPRI TWQ_WQ_HIGHPRI
#define WQ_CPU_INTENSIVE TWQ_WQ_CPU_INTENSIVE
#define WQ_SYSFS TWQ_WQ_SYSFS
#define WQ_POWER_EFFICIENT TWQ_WQ_POWER_EFFICIENT
#define WQ_PERCPU TWQ_WQ_PERCPU
#define WQ_MAX_ACTIVE TWQ_WQ_MAX_ACTIVE
#define WQ_UNBOUND_MAX_ACTIVE TWQ_WQ_UNBOUND_MAX_ACTIVE
#define WQ_DFL_ACTIVE TWQ_WQ_DFL_ACTIVE
#define system_wq twq_system_wq
#define system_percpu_wq twq_system_percpu_wq
#define system_highpri_wq twq_system_highpri_wq
#define system_long_wq twq_system_long_wq
#define system_unbound_wq twq_system_unbound_wq
#define system_dfl_wq twq_system_dfl_wq
#define system_freezable_wq twq_system_freezable_wq
#define system_power_efficient_wq twq_system_power_efficient_wq
#define system_freezable_power_efficient_wq twq_system_freezable_power_efficient_wq
#define system_bh_wq twq_system_bh_wq
#define system_bh_highpri_wq twq_system_bh_highpri_wq

/* Queueing, flushing and cancelling. */
#define queue_work twq_queue_work
#define queue_delayed_work twq_queue_delayed_work
#define mod_delayed_work twq_mod_delayed_work
#define schedule_work twq_schedule_work
#define schedule_delayed_work twq_schedule_delayed_work
#define flush_work twq_flush_work
#define flush_delayed_work twq_flush_delayed_work
#define flush_workqueue twq_flush_workqueue
#define flush_scheduled_work twq_flush_scheduled_work
#define drain_workqueue twq_drain_workqueue
#define cancel_work twq_cancel_work
#define cancel_work_sync twq_cancel_work_sync
#define cancel_delayed_work twq_cancel_delayed_work
#define cancel_delayed_work_sync twq_cancel_delayed_work_sync
#define disable_work twq_disable_work
#define disable_work_sync twq_disable_work_sync
#define disable_delayed_work twq_disable_delayed_work
#define disable_delayed_work_sync twq_disable_delayed_work_sync
#define enable_work twq_enable_work
#define enable_delayed_work twq_enable_delayed_work
#define enable_and_queue_work twq_enable_and_queue_work

/* Time. */
#define msecs_to_jiffies twq_msecs_to_jiffies
#define usecs_to_jiffies twq_usecs_to_jiffies
#define jiffies_to_msecs twq_jiffies_to_msecs

#ifndef jiffies
#define jiffies twq_jiffies
#endif

/* <sys/param.h> has an HZ of 100, with which every delay would be a tenth as long. */
#include <sys/param.h>
#undef HZ
#define HZ TWQ_HZ

#ifndef container_of
#define container_of twq_container_of
#endif

#endif
