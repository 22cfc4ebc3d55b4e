#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# The module as operators and drivers meet it. This runs in a guest.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

pools=/sys/kernel/debug/twq

has() {
	grep -qx "$2" "$pools/$1/stats"
}

# The pids of the kernel threads whose names match $1.
threads() {
	grep -lx "$1" /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3
}

logged() {
	dmesg | grep -qF "$1"
}

no_threads() {
	[ -z "$(threads "$1")" ]
}

# Counts to $1, or on the slow debug kernel to $2.
rounds() {
	if [ -e /proc/lockdep ]; then seq "$2"; else seq "$1"; fi
}

reload() {
	wait_for rmmod twq
	insmod /twq/twq.ko "$@"
}

test_a_named_pool_outlives_its_commands() {
	exits 0 twqctl create web core=1 max=1 queue=2
	exits 0 twqctl submit web hold
	contains out 1
	exits 1 twqctl submit web sleep 1ms --count 3
	contains err '2 of 3 jobs were taken'
	exits 0 twqctl set web queue=10 histograms=on
	exits 0 twqctl submit web nop --delay 1h
	wait_for grep -q 'worker=1 pid=[0-9]* job=hold id=1 for=' "$pools"/web/workers
	contains "$pools"/web/queue 'job=sleep id=3'
	contains "$pools"/web/queue 'job=nop id=4 due=3'
	twqctl list | grep -E '^web +running +1 +1 +2 +1 +0 +0 +1$'
	exits 1 twqctl wait web --timeout 1ms
	exits 0 twqctl cancel web 2 1
	printf '2 cancelled\n1 asked to stop\n' | cmp - out
	exits 0 twqctl wait web
	twqctl stats web --json | grep '"completed":1,"failed":1,"cancelled":1,'
	twqctl stats --prometheus | grep -x 'twq_delayed{pool="web"} 1'
	exits 0 twqctl shutdown web --now
	exits 0 twqctl wait web
	contains "$pools"/web/state terminated
	exits 0 twqctl destroy web
	[ ! -e "$pools"/web ]
}

test_a_stuck_pool_shows_as_stalled_and_says_why() {
	twqctl create soc@0:codec core=1 max=1
	twqctl config soc@0:codec | grep -x stall=30s
	twqctl set soc@0:codec stall=100ms
	twqctl submit soc@0:codec hold
	# A stall is logged once, and names only the workers that have begun to run by then.
	wait_for grep -q job=hold "$pools"/soc@0:codec/workers
	twqctl submit soc@0:codec sleep 1ms
	twqctl submit soc@0:codec nop --delay 1h
	wait_for logged 'twq: soc@0:codec: worker 1 has been running job 1 (hold) for'
	twqctl list | grep -E '^soc@0:codec +stalled '
	twqctl top --every 1ms --count 1 | grep -E '^soc@0:codec +stalled '
	twqctl stats --prometheus | grep -x 'twq_stalled{pool="soc@0:codec"} 1'
	twqctl workers soc@0:codec | grep -E '^ +1 +[1-9][0-9]* +[1-9][0-9]{2,} +1 hold$'
	twqctl queue soc@0:codec | grep -E '^ +[1-9][0-9]{2,} +- +2 sleep$'
	twqctl queue soc@0:codec --json | grep -E '^\{"age_ns":0,"due_ns":3[0-9]{12},"id":3,"name":"nop"\}$'
	twqctl config soc@0:codec --json | grep '^{"name":"soc@0:codec","core":"1",.*"stall":"100ms",.*"}$'
	twqctl cancel soc@0:codec 1
	twqctl wait soc@0:codec
	twqctl list | grep -E '^soc@0:codec +running '
	[ "$(dmesg | grep -c 'twq: soc@0:codec: stalled:')" = 1 ]
	twqctl destroy soc@0:codec
}

test_workqueues_are_listed() {
	twqctl workqueues | grep -E '^MAX-ACTIVE .* NAME$'
	twqctl workqueues --json | grep '^{"max_active":[0-9]*,.*"name":"events"}$'
}

test_an_operators_name_does_not_keep_a_driver_from_loading() {
	twqctl create sample
	insmod /twq/twq_sample.ko
	twqctl list | grep '^sample+1 '
	exits 1 twqctl create sample+1
	rmmod twq_sample
	twqctl destroy sample
}

test_waiting_shows_how_jobs_end() {
	twqctl create ends
	echo abc >file
	exits 0 twqctl submit ends sha256 file --wait
	contains out "1 done $(sha256sum file | cut -c1-64)"
	exits 1 twqctl submit ends fail 5 --count 2 --wait
	contains out '3 failed Input/output error'
	twqctl submit ends sleep 1h --count 5 --wait &
	wait_for has ends pending=5
	kill -KILL $!
	wait_for has ends pending=0
	twqctl destroy ends
}

test_top_shows_rates() {
	twqctl create ticks histograms=on
	twqctl submit ticks nop --every 10ms
	wait_for grep -q '^completed=[1-9]' "$pools"/ticks/stats
	twqctl top --every 500ms --count 3 | grep -E '^ticks .* [1-9][0-9]* +0 +[0-9.]+ +[0-9.]+$'
	twqctl destroy ticks
}

test_errors_say_what_to_do() {
	exits 1 twqctl stats nowhere
	contains err "no such pool: 'nowhere' (see 'twqctl list'"
	exits 2 twqctl create bad queue=unbounded
	contains err 'no unbounded queues'
	twqctl create twice
	exits 1 twqctl create twice
	exits 1 twqctl submit twice dance
	contains err "no such job: 'dance'"
	exits 2 twqctl submit twice sleep 5
	exits 2 twqctl submit twice nop --json
	exits 1 twqctl cancel twice 99
	has twice submitted=0
	twqctl destroy twice
	for command in $(twqctl --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
		twqctl "$command" --help | grep "^Usage: twqctl $command"
	done
}

test_cat_and_echo_are_enough() {
	twqctl create plain core=1 max=1
	echo 'max=3 queue=7' >"$pools"/plain/config
	if echo 'queue=1 max=0' >"$pools"/plain/config; then false; fi
	contains "$pools"/plain/config queue=7
	dmesg | grep 'twq: plain: max: 0 is not'
	twqctl submit plain sleep 1h
	if echo pause >"$pools"/plain/state; then false; fi
	echo shutdown >"$pools"/plain/state
	contains "$pools"/plain/state shutdown
	echo stop >"$pools"/plain/state
	wait_for has plain state=terminated
	twqctl destroy plain
}

sample_has_handled() {
	[ "$(cat /sys/module/twq_sample/parameters/handled)" -gt "$1" ]
}

test_a_drivers_pool_is_visible_but_its_own() {
	insmod /twq/twq_sample.ko
	wait_for sample_has_handled 5
	twqctl list | grep '^sample '
	for command in 'set sample max=3' 'shutdown sample' 'destroy sample' 'submit sample nop'; do
		# shellcheck disable=SC2086 # several words
		exits 1 twqctl $command
		contains err "is a driver's"
	done
	twqctl set sample histograms=on stall=1m
	wait_for grep -q '^time_running=' "$pools"/sample/stats
	exits 1 twqctl set sample histograms=off max=3
	twqctl config sample | grep -x histograms=on
	if echo max=3 >"$pools"/sample/config; then false; fi
	if rmmod twq; then false; fi
	rmmod twq_sample
	insmod /twq/twq_sample.ko tunable=1
	twqctl set sample max=3
	exits 1 twqctl set sample freezable=off
	contains err 'only its driver'
	echo max=4 >"$pools"/sample/config
	if echo stop >"$pools"/sample/state; then false; fi
	logged 'twq: sample: only its driver may shut it down'
	has sample state=running
	rmmod twq_sample
}

test_a_job_pins_the_module_that_defines_it() {
	twqctl create maths
	insmod /twq/twq_sample.ko
	twqctl submit maths square 7 --wait | grep -x '1 done 49'
	twqctl submit maths square 7 --every 1ms
	if rmmod twq_sample; then false; fi
	twqctl cancel maths 2
	wait_for rmmod twq_sample
	exits 1 twqctl submit maths square 7
	twqctl destroy maths
}

test_unloading_amid_starts_and_retirements_leaves_nothing() {
	for _ in $(rounds 5 1); do
		reload 'pools="name=churn core=0 max=8 queue=0 keepalive=0 policy=spill; name=other"'
		has other state=running
		insmod /twq/twq_sample.ko
		twqctl submit churn sleep 100us --every 1ms --count 4
		twqctl submit churn hold
		twqctl submit churn sleep 1ms --count 200 >/dev/null
		rmmod twq_sample
	done
	reload
	wait_for no_threads '\(churn\|sample\)-.*'
	[ -z "$(ls "$pools")" ]
}

test_a_bad_parameter_loads_nothing() {
	rmmod twq
	if insmod /twq/twq.ko 'pools="name=good; name=bad max=0"'; then false; fi
	[ ! -e "$pools" ]
	dmesg | grep 'twq: pools: number 2: max: 0'
	insmod /twq/twq.ko
}

test_debugfs_survives_pools_that_come_and_go() {
	(while [ ! -e enough ]; do cat "$pools"/*/* >/dev/null 2>&1 || true; done) &
	for _ in $(rounds 6 2); do
		twqctl create brief
		twqctl submit brief sleep 1ms --count 50 >/dev/null
		exec 5<"$pools"/brief/workers 6>"$pools"/brief/config
		twqctl destroy brief --now
		if cat <&5 || echo max=9 >&6; then false; fi
	done
	touch enough
	wait
}

test_idle_workers_are_no_load() {
	twqctl create idle core=16 max=16 prestart=on
	wait_for has idle sleeping=16
	[ "$(threads 'idle-.*' | wc -l)" = 16 ]
	# State I is what the load average and the hung-task check both pass over.
	for pid in $(threads 'idle-.*'); do
		wait_for grep -q '^State:.I' "/proc/$pid/status"
	done
	twqctl destroy idle
}

test_workers_return_to_a_cpu_that_comes_back() {
	local cpu=/sys/devices/system/cpu/cpu1/online

	twqctl create bound core=1 max=1 cpus=1
	twqctl submit bound spin 1ms --every 5ms
	echo 0 >"$cpu"
	twqctl submit bound nop --wait
	echo 1 >"$cpu"
	twqctl submit bound nop --wait
	grep -x 'Cpus_allowed_list:.1' "/proc/$(threads 'bound-[0-9]*')/status"
	twqctl destroy bound
}

test_a_32_bit_process_can_use_the_device() {
	[ "$(uname -m)" = x86_64 ] || skip 'client32 is written for x86'
	exits 0 client32
}

run_cases
