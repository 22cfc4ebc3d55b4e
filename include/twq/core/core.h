/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The executor. A shell includes its port and then this file, in one translation unit, and so
 * defines everything that <twq/twq.h> declares.
 *
 * This is also the order in which to read the core. A header includes only those that stand above
 * it here, and the centre names nothing of the layers.
 */
#ifndef TWQ_CORE_CORE_H
#define TWQ_CORE_CORE_H

/* What a shell gives the core. */
#include <twq/core/base.h>
#include <twq/core/port.h>

/* The centre. These know nothing of pools. */
#include <twq/core/lib/list.h>
#include <twq/core/lib/time.h>
#include <twq/core/lib/heap.h>
#include <twq/core/lib/text.h>
#include <twq/core/lib/spin.h>
#include <twq/core/lib/wait_table.h>
#include <twq/core/config/rules.h>
#include <twq/core/queue/ring.h>
#include <twq/core/queue/overflow.h>

/* The data. */
#include <twq/core/task/types.h>
#include <twq/core/worker/types.h>
#include <twq/core/submit/types.h>
#include <twq/core/pool/types.h>

/* What can be done under the locks. */
#include <twq/core/pool/state.h>
#include <twq/core/pool/log.h>
#include <twq/core/pool/timer.h>
#include <twq/core/task/state.h>
#include <twq/core/task/frame.h>
#include <twq/core/task/sleep.h>
#include <twq/core/submit/count.h>
#include <twq/core/queue/queue.h>
#include <twq/core/worker/count.h>
#include <twq/core/submit/admission.h>
#include <twq/core/queue/size.h>
#include <twq/core/task/complete.h>
#include <twq/core/task/holder.h>
#include <twq/core/task/stall.h>
#include <twq/core/worker/start.h>

/* Unlocking, and the calls and threads that lock. */
#include <twq/core/pool/commit.h>
#include <twq/core/task/run.h>
#include <twq/core/task/cancel.h>
#include <twq/core/pool/shutdown.h>
#include <twq/core/pool/timer_thread.h>
#include <twq/core/worker/placement.h>
#include <twq/core/worker/contention.h>
#include <twq/core/worker/idle.h>
#include <twq/core/worker/loop.h>
#include <twq/core/worker/thread.h>
#include <twq/core/submit/request.h>
#include <twq/core/submit/block.h>
#include <twq/core/submit/submit.h>
#include <twq/core/pool/configure.h>
#include <twq/core/pool/lifecycle.h>

/* The layers. A shell that has I/O tasks includes <twq/core/io/io.h> as well. */
#include <twq/core/layers.h>
#include <twq/core/batch/batch.h>
#include <twq/core/timer/schedule.h>
#include <twq/core/again/again.h>
#include <twq/core/again/kick.h>
#include <twq/core/inspect/current.h>
#include <twq/core/inspect/age.h>
#include <twq/core/inspect/stats.h>
#include <twq/core/inspect/listing.h>
#include <twq/core/inspect/report.h>
#include <twq/core/policy/chain.h>
#include <twq/core/policy/policy.h>
#include <twq/core/group/local.h>
#include <twq/core/setup/name.h>
#include <twq/core/setup/registry.h>
#include <twq/core/wait/deadlock.h>
#include <twq/core/wait/task.h>
#include <twq/core/wait/pool.h>
#include <twq/core/cancel/sync.h>
#include <twq/core/cancel/atomic.h>
#include <twq/core/parallel/types.h>
#include <twq/core/parallel/deque.h>
#include <twq/core/parallel/recruit.h>
#include <twq/core/parallel/team.h>
#include <twq/core/parallel/scope.h>
#include <twq/core/parallel/loop.h>
#include <twq/core/parallel/steal.h>
#include <twq/core/parallel/wait.h>
#include <twq/core/parallel/helper.h>
#include <twq/core/parallel/join.h>
#include <twq/core/parallel/for.h>
#include <twq/core/parallel/reduce.h>
#include <twq/core/setup/presets.h>
#include <twq/core/setup/check.h>
#include <twq/core/setup/trial.h>
#include <twq/core/setup/change.h>
#include <twq/core/watch/check.h>
#include <twq/core/watch/growth.h>
#include <twq/core/watch/stall.h>
#include <twq/core/setup/create.h>
#include <twq/core/settings/value.h>
#include <twq/core/settings/key.h>
#include <twq/core/settings/scan.h>
#include <twq/core/settings/pool.h>
#include <twq/core/compose/cause.h>
#include <twq/core/group/members.h>
#include <twq/core/group/group.h>
#include <twq/core/group/invoke.h>
#include <twq/core/lane/order.h>
#include <twq/core/lane/lane.h>
#include <twq/core/compose/promise.h>
#include <twq/core/compose/follower.h>
#include <twq/core/compose/dependency.h>
#include <twq/core/compose/again.h>
#include <twq/core/compose/submit.h>
#include <twq/core/workqueue/types.h>
#include <twq/core/workqueue/id.h>
#include <twq/core/workqueue/item.h>
#include <twq/core/workqueue/shard.h>
#include <twq/core/workqueue/lane.h>
#include <twq/core/workqueue/run.h>
#include <twq/core/workqueue/timer.h>
#include <twq/core/workqueue/pools.h>
#include <twq/core/workqueue/stats.h>
#include <twq/core/workqueue/flush.h>
#include <twq/core/workqueue/drain.h>
#include <twq/core/workqueue/make.h>
#include <twq/core/workqueue/system.h>
#include <twq/core/workqueue/lifecycle.h>
#include <twq/core/workqueue/queue.h>
#include <twq/core/workqueue/cancel.h>
#include <twq/core/workqueue/freeze.h>
#include <twq/core/workqueue/fork.h>
#include <twq/core/poolfile/set.h>
#include <twq/core/poolfile/load.h>
#include <twq/core/poolfile/destroy.h>
#include <twq/core/format/metrics.h>
#include <twq/core/format/prometheus.h>
#include <twq/core/format/stats.h>

/* Programs allocate these, so their sizes are part of the ABI. */
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_task) == 192, "struct twq_task");
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_group) == 96, "struct twq_group");
_Static_assert(sizeof(void *) != 8 || sizeof(struct twq_config) == 576, "struct twq_config");
_Static_assert(sizeof(struct twq_workqueue_counts) == 160, "struct twq_workqueue_counts");
_Static_assert(sizeof(struct twq_fork) == 10 * sizeof(void *), "struct twq_fork");
_Static_assert(sizeof(struct twq_stats) == 640, "struct twq_stats");

#endif
