#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The debug kernel must report a driver's mistakes with work items and with tasks. A guest that
# reports anything has failed, so this runs on the host and reads what it printed.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

vm=$(realpath "$(dirname "$0")/../run.sh")

# Lockdep makes only one report, so the other waits are looked up in the chains that it has seen.
# shellcheck disable=SC2016 # for the guest's shell
mistakes='insmod /twq/twq_work.ko
	run=/sys/module/twq_work/parameters/run
	echo waits >$run
	awk "/^irq/ { print \"\" } /^[[]/ && \$2 != \"rcu_read_lock\" { printf \"%s \", \$2 }" /proc/lockdep_chains |
		grep "(twq_"
	echo 1 >/proc/sys/kernel/hung_task_timeout_secs
	echo hang >$run
	echo 0 >/proc/sys/kernel/hung_task_timeout_secs
	echo leaks >$run
	echo circle >$run
	dmesg | tail -n 900
	rmmod twq_work'

test_lockdep_and_the_hung_task_detector_see_through_twq() {
	local item='(twq_work)locker' queue='(twq_wq)lower'
	local task='(twq_task)take_mutex' pool='(twq_pool)native'

	exits 125 "$vm" -k debug -t 400 "$mistakes"
	for order in "$item taken" "$queue $item" "at_flush_work $item" "at_cancel_work $item" \
		"at_disable_work $item" "at_flush_queue $queue" "at_drain $queue" "$task taken" \
		"at_task_wait $task" "at_task_cancel $task" "at_wait_idle $pool"; do
		contains out "$order"
	done
	grep -A40 'blocked for more than' out | grep twq_flush
	contains out 'leak_in_work [twq_work] returned with a lock held'
	contains out 'leak_in_task [twq_work] returned with a lock held'
	contains out 'possible circular locking dependency'
}

run_cases
