#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# Workqueues in a guest: the sample, sysfs and reclaim; and a driver's lanes.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

queues=/sys/module/twq/workqueues

run() {
	echo "$1" >/sys/module/twq_work/parameters/run
}

sample_has_handled_some() {
	[ "$(cat /sys/module/twq_work_sample/parameters/handled)" -gt 5 ]
}

test_the_sample_handles_events_and_unloads() {
	insmod /twq/twq_work_sample.ko
	wait_for sample_has_handled_some
	wait_for grep '^completed=[1-9]' "$queues"/work_sample/stats
	rmmod twq_work_sample
	[ ! -e "$queues"/work_sample ]
}

test_sysfs_sets_max_active_and_tells_namesakes_apart() {
	insmod /twq/twq_work.ko
	if echo 2 >"$queues"/lower/max_active; then false; fi
	for wrong in 0 513 many; do
		if echo "$wrong" >"$queues"/lower#2/max_active; then false; fi
	done
	contains "$queues"/lower#2/max_active 3
	echo 7 >"$queues"/lower#2/max_active
	contains "$queues"/lower#2/max_active 7
	rmmod twq_work
}

test_stacked_reclaim_queues_need_no_new_thread() {
	local limit=/proc/sys/kernel/threads-max before status=0

	insmod /twq/twq_work.ko
	before=$(cat "$limit")
	echo 20 >"$limit"
	run reclaim || status=1
	echo "$before" >"$limit"
	rmmod twq_work
	return "$status"
}

test_twqctl_lists_a_drivers_lanes() {
	insmod /twq/twq_work.ko
	run lanes
	exits 0 twqctl lanes native --json
	contains out '{"number":1,"limit":7,"capacity":3,"paused":1,"active":2,"waiting":3,"submitted":6,"ended":1,"rejected":4}'
	contains out '{"number":4096,"limit":7,"capacity":4098,"paused":0,"active":0,"waiting":0,'
	contains err 'only the first 4096 are listed'
	[ "$(wc -l <out)" = 4096 ]
	exits 0 twqctl lanes native
	[ "$(sed -n 2p out | tr -s ' ')" = ' 1 7 3 1 2 3 6 1 4' ]
	rmmod twq_work
}

# For a guest with more than four CPUs, under ONLY=wide_.
wide_machines_have_a_pool_for_each_group() {
	insmod /twq/twq_work.ko
	run groups
	rmmod twq_work
}

run_cases
