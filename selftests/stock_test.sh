#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# What needs a stock guest: its tracing, its freezer, and run.sh's faulty disk.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/tap.sh"

test_every_tracepoint_fires() {
	local tracing=/sys/kernel/debug/tracing

	echo 1 >"$tracing"/events/twq/enable
	twqctl create traced core=1 max=1 queue=0
	twqctl submit traced hold
	exits 1 twqctl submit traced nop
	twqctl destroy traced
	echo 0 >"$tracing"/events/twq/enable
	cat "$tracing"/trace >seen
	for event in submit start end reject worker_start worker_exit state; do
		contains seen "twq_$event: pool=traced "
	done
	contains seen 'function=twq_job_run'
	contains seen 'state=terminated'
}

test_only_a_freezable_pool_freezes() {
	local group=$PWD/freezer/workers

	mkdir freezer
	mount -t cgroup -o freezer freezer freezer
	mkdir "$group"
	twqctl create cold core=1 max=1 prestart=on
	twqctl submit cold nop --wait
	grep -lx cold-1 /proc/[0-9]*/comm | cut -d/ -f3 >"$group/tasks"
	echo FROZEN >"$group/freezer.state"
	twqctl submit cold nop --wait
	echo THAWED >"$group/freezer.state"

	twqctl set cold freezable=on
	twqctl submit cold spin 1ms --every 1ms
	twqctl submit cold nop --wait
	echo FROZEN >"$group/freezer.state"
	wait_for grep -q FROZEN "$group/freezer.state"
	twqctl submit cold nop >id
	exits 1 twqctl wait cold --timeout 100ms
	twqctl cancel cold "$(cat id)" | grep cancelled
	echo THAWED >"$group/freezer.state"
	twqctl submit cold nop --wait
	twqctl destroy cold
	wait_for rmdir "$group"
	umount freezer
}

test_scrub_finds_the_bad_sectors() {
	wait_for test -b /dev/nvme0n1
	for policy in block abort discard caller-runs; do
		exits 1 twqctl scrub --slow 1h --pool "max=2 queue=1 policy=$policy" /dev/nvme0n1
		cmp out - <<-END
			unreadable 1044480-1052671: Input/output error
			unreadable 5242880-5246975: Input/output error
			8388608 bytes: 12288 unreadable, 0 slow
		END
	done
}

test_scrub_reports_what_is_slow() {
	head -c 2500000 /dev/zero >file
	exits 0 twqctl scrub --slow 1ns file
	contains out 'slow 0-2499999: up to '
	exits 0 twqctl scrub --slow 1h file
	echo '2500000 bytes: 0 unreadable, 0 slow' | cmp - out
	exits 1 twqctl scrub .
	exits 1 twqctl scrub /proc/cpuinfo
	# It claims 4096 bytes and has fewer, like a disk that was pulled.
	exits 1 twqctl scrub /sys/class/misc/twq/dev
	contains out 'unreadable 0-4095: No data'
}

run_cases
