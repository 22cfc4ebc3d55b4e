#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# run.sh VARIANT...
#
# Runs the C tests that "make variants" has built, but for those in `left-out`.
# The slow variants do a quarter of the rounds of each case, unless FULL is set.
set -uo pipefail

cd "$(dirname "$0")/../../.." || exit
status=0

export ASAN_OPTIONS=detect_stack_use_after_return=1:max_uar_stack_size_log=16
export UBSAN_OPTIONS=print_stacktrace=1
# Without the last, ThreadSanitizer kills a forked child that starts a thread.
export TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0:die_after_fork=0

run() {
	local variant=$1 program=$2 launcher=() options=() where programs cases reason

	case $variant in
	# Their shadow memory collides with the widest address randomisation.
	tsan | asan) launcher=(setarch -R) ;;
	arm64) launcher=(qemu-aarch64) ;;
	esac
	if [[ $variant =~ ^(tsan|arm64)$ && -z ${FULL:-} ]]; then
		options=(-d 4)
	fi
	echo "# $variant: $program"
	while read -r where programs cases reason; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $where = "$variant" && $program = $programs ]] || continue
		echo "# not under $variant: $program $cases: $reason"
		[ "$cases" != '*' ] || return 0
		options+=(-x "$cases")
	done <selftests/verify/variants/left-out
	"${launcher[@]}" "${BUILD:-build}/variants/$variant/tests/$program" "${options[@]}"
}

for variant in "${@:?usage: run.sh VARIANT...}"; do
	for source in selftests/user/*_test.c; do
		run "$variant" "$(basename "$source" .c)" || status=1
	done
done
exit $status
