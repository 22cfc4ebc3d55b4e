#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# What needs a stock guest: its tracing, its suspend, its memory, and run.sh's faulty disk.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

test_every_tracepoint_fires() {
	local tracing=/sys/kernel/debug/tracing

	echo 1 >"$tracing"/events/twq/enable
	twqctl create traced core=1 max=1 queue=0
	twqctl submit traced hold
	exits 1 twqctl submit traced nop
	twqctl submit traced nop --delay 1ms
	wait_for grep -q "twq_due: pool=traced .* job=nop id=2" "$tracing"/trace
	twqctl cancel traced 2
	twqctl destroy traced
	echo 0 >"$tracing"/events/twq/enable
	cat "$tracing"/trace >seen
	for event in submit due cancel start end reject worker_start worker_exit state; do
		contains seen "twq_$event: pool=traced "
	done
	contains seen 'function=twq_job_run'
	grep 'twq_start: pool=traced .* job=hold id=1$' seen
	contains seen 'state=terminated'
}

test_freezable_pools_go_through_a_suspend() {
	insmod /twq/twq_suspend.ko || { dmesg | grep twq_suspend && false; }
	rmmod twq_suspend
}

# The CPUs of the first worker of pool $1, once it has run a job.
cpus_of() {
	twqctl submit "$1" nop --wait >/dev/null
	sed -n 's/^Cpus_allowed_list:\t//p' "$(dirname "$(grep -lx "$1-1" /proc/[0-9]*/comm)")/status"
}

# For a guest that boots with isolcpus=1, under ONLY=isolated_.
isolated_workers_keep_off_an_isolated_cpu_unless_it_is_named() {
	twqctl create free core=1 max=1
	[ "$(cpus_of free)" = 0 ]
	twqctl set free cpus=1
	[ "$(cpus_of free)" = 1 ]
	twqctl set free cpus=all
	[ "$(cpus_of free)" = 0 ]
	twqctl destroy free
}

test_a_worker_returns_to_its_cpus() {
	twqctl create bound core=1 max=1 cpus=1
	[ "$(cpus_of bound)" = 1 ]
	# This is what a cpuset does to every kthread when it isolates some other CPU.
	taskset -p 3 "$(grep -lx bound-1 /proc/[0-9]*/comm | cut -d/ -f3)"
	[ "$(cpus_of bound)" = 1 ]
	echo 0 >/sys/devices/system/cpu/cpu1/online
	twqctl submit bound nop --wait
	echo 1 >/sys/devices/system/cpu/cpu1/online
	[ "$(cpus_of bound)" = 1 ]
	twqctl destroy bound
}

test_a_queue_that_does_not_fit_is_refused() {
	local made=0

	while twqctl create "large$made" max=1 core=1 queue=1048576 histograms=on 2>err; do
		made=$((made + 1))
	done
	contains err 'out of memory'
	while [ "$made" != 0 ]; do
		made=$((made - 1))
		twqctl destroy "large$made"
	done
	dmesg >log
	exits 1 grep oom-killer log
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
