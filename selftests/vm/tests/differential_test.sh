#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# In a guest: the same workqueue programs on Linux's workqueue and on twq's. Only the 6.12 guest
# has the interpreter for Linux's; the others run the cases under ONLY=test_twq_.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

recording=$(realpath "$(dirname "$0")/../../traces/workqueue.recording")

set_other_cpus() {
	for cpu in /sys/devices/system/cpu/cpu[1-9]*/online; do echo "$1" >"$cpu"; done
}

# on linux|twq ARGUMENT...
# Linux runs on one CPU, since with more its order depends on where timers and workers land.
on() {
	local kind=$1 status=0

	shift
	insmod "/twq/on_$kind.ko"
	[ "$kind" = twq ] || set_other_cpus 0
	taskset 1 twq-differential -d "/dev/on_$kind" "$@" || status=$?
	set_other_cpus 1
	rmmod "on_$kind"
	return "$status"
}

test_new_programs_do_the_same_on_both() {
	echo "seed ${SEED:=1000}"
	on linux record "$SEED" "${COUNT:-50}" >new
	on twq replay new
}

test_linux_still_does_as_recorded() {
	on linux replay "$recording"
}

test_twq_does_as_recorded() {
	on twq replay "$recording"
}

test_a_difference_is_reported() {
	awk '!done && sub(/running=0/, "running=1") { done = 1 } 1' "$recording" >altered
	exits 1 on twq -t 0 replay altered
	contains out 'but seen'
}

run_cases
