#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# Runs twq's side of the benchmarks for a moment, so that it does not rot. No speed is judged here.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../common/tap.sh"

bench=$(realpath "${BUILD:-build}")/bench

figure() {
	grep -o "\<$1=[^ ]*" out | cut -d= -f2
}

run_each_load() {
	exits 2 "$bench/$1"
	loads=$(sed -n 's/^loads://p' err)
	[ -n "$loads" ]
	for load in $loads; do
		echo "$load"
		exits 0 "$bench/$1" "$load" count=100 size=37 ms=1
		[ "$(figure count)" = 100 ]
	done
}

test_each_load_runs_every_task_once() {
	run_each_load twq
}

test_lanes_keep_their_order() {
	run_each_load twq_lanes
	# This is enough to go round the ring of tasks twice.
	exits 0 "$bench/twq_lanes" strands count=10000 size=1
}

test_tasks_run_after_their_inputs() {
	run_each_load twq_graphs
}

test_each_program_gives_the_serial_result() {
	for problem in tree:5003 quicksort:5003 queens:8 search:37 forks:5003 stencil:37 \
		mandelbrot:37 matmul:75 prefix:20011 elimination:75 axpy:1009; do
		echo "$problem"
		exits 0 "$bench/programs/serial" "${problem%:*}" count="${problem#*:}"
		expected=$(figure checksum)
		[ "$expected" -gt 0 ]
		for workers in 1 3; do
			exits 0 "$bench/programs/twq" "${problem%:*}" count="${problem#*:}" workers="$workers"
			[ "$(figure checksum)" = "$expected" ]
		done
	done
}

test_eight_queens_have_92_solutions() {
	exits 0 "$bench/programs/serial" queens count=8
	[ "$(figure checksum)" = 92 ]
}

test_a_pool_that_drops_tasks_gets_no_figure() {
	exits 1 "$bench/twq" spill count=100 size=4 settings=policy=discard-oldest
	contains err 'too few ran'
	[ ! -s out ]
}

# The seeded moments of 1,000 tasks span about 0.1 s, and no machine may get through them sooner.
test_the_open_loop_waits_for_its_moments() {
	exits 0 "$bench/twq" open-loop count=1000 size=100000
	awk "BEGIN { exit !($(figure ns_each) >= 90000) }"
	awk "BEGIN { exit !($(figure latency_ns) <= $(figure latency_p99_ns)) }"
	awk "BEGIN { exit !(0 < $(figure post_cpu_ns) && $(figure post_cpu_ns) < $(figure cpu_ns)) }"
}

test_a_task_costs_no_allocation() {
	exits 0 "$bench/twq_memory" allocations count=1000
	[ "$(figure allocations)" = 0 ]
}

test_a_default_pool_is_under_64_kib() {
	exits 0 "$bench/twq_memory" pool-size
	awk "BEGIN { exit !($(figure bytes) < 65536) }"
}

test_memory_grows_in_step_with_the_queue() {
	exits 0 "$bench/twq_memory" queue-size
	awk "BEGIN { exit !($(figure growth) <= 10.5) }"
}

run_cases
