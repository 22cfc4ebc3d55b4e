#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# "make vm", and that a guest which goes wrong cannot pass.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

top=$(realpath "$(dirname "$0")/../../..")
vm=$top/selftests/vm/run.sh

test_output_and_failure_are_passed_on_and_strays_killed() {
	# shellcheck disable=SC2016 # for the guest's shell
	MAKEFLAGS='' exits 2 make -s -C "$top" vm \
		CMD='sleep 1000 </dev/twq & for i in "a b" $(ls /dev/twq); do echo "$i"; done; echo oh >&2; exit 7'
	printf 'a b\n/dev/twq\n' | cmp - out
	contains err oh
	contains err 'Error 7'
}

test_without_a_command_there_is_a_shell() {
	mkfifo keys
	# On a busy host the port can still be sending this when the shell exits.
	# shellcheck disable=SC2016 # for the guest's shell
	(wait_for grep -qs guest: out && echo 'printf %9000s end$((6 * 7)); exit') >keys &
	exits 0 timeout 120 "$vm" <keys
	contains out end42
}

test_a_hung_guest_fails() {
	exits 125 "$vm" -t 1 'sleep 1000'
	contains err 'still running'
}

test_a_silent_guest_fails() {
	exits 125 "$vm" 'reboot -f'
	contains err 'without reporting'
}

test_a_kernel_warning_fails() {
	exits 125 "$vm" 'echo "<4>WARNING: planted" >/dev/kmsg'
	contains err planted
}

run_cases
