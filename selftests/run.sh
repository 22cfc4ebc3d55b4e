#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# run.sh user|all|drivers|kernels
#
# Runs the test programs, one for each CPU at a time, and adds up their TAP. A program
# also fails if it exits badly or reports fewer cases than it planned. With CI set,
# a skip is a failure.
set -uo pipefail

# A background job inherits SIGINT as ignored, and a test that sends it would then never end.
[ -z "$(trap -p INT)" ] || exec env --default-signal=INT "$0" "$@"

cd "$(dirname "$0")/.." || exit
BUILD=$(realpath "${BUILD:-build}")
export BUILD PATH=$BUILD:$PATH
logs=$BUILD/logs

count() {
	grep -acE "$1" "$2"
}

run_suite() {
	local log=$logs/${1// /-}.log status=0 start=$SECONDS ok bad skips plan

	"${@:2}" >"$log" 2>&1 </dev/null || status=$?
	skips=$(count '^ok .*# SKIP' "$log")
	ok=$(($(count '^ok ' "$log") - skips))
	bad=$(count '^not ok ' "$log")
	plan=$(awk -F'[.][.]' '/^1\.\.[0-9]+/ { sum += $2 } END { print sum + 0 }' "$log")
	if [ "$bad" = 0 ] && [[ $status != 0 || $plan = 0 || $plan != $((ok + skips)) ]]; then
		echo "not ok: exit status $status after $((ok + skips)) of $plan cases" >>"$log"
		bad=1
	fi
	if [ -n "${CI:-}" ]; then
		bad=$((bad + skips)) skips=0
	fi
	printf '%-28s %3d ok, %d not ok, %d skipped in %d s\n' "$1" "$ok" "$bad" "$skips" \
		$((SECONDS - start))
	if [ $((bad + skips)) != 0 ]; then
		grep -avE '^ok [^#]*$|^# +(RUN|OK) ' "$log" | tail -n 150 | sed 's/^/    /'
	fi
	echo "$ok $bad $skips" >>"$logs/totals"
}

suite() {
	while [ "$(jobs -pr | wc -l)" -ge "$(nproc)" ]; do
		wait -n
	done
	started=$((started + 1))
	# In one piece, so that two reports do not mix.
	printf '%s\n' "$(run_suite "$@")" &
}

# in_guest 'KERNEL [OPTION]...' COMMAND...
in_guest() {
	local guest=$1 built=$BUILD programs=("$BUILD/client32" "$(command -v sha256sum)")

	shift
	if [[ $guest = arm64* ]]; then
		built=$BUILD/arm64 programs=("$(selftests/vm/kernel.sh arm64)/root/usr/bin/sha256sum")
	fi
	programs+=("$built"/{twq-replay,twq-differential,torture,tests/{device,io,io_forbidden}_test})
	# shellcheck disable=SC2086 # one option a word
	selftests/vm/run.sh -t 1200 -k $guest -f selftests -b 2047 -b 2048 -b 10243 \
		"${programs[@]/#/-p}" \
		"ip link set lo up; export TWQ_SCRATCH_DISK=/dev/nvme0n1
		status=0; for each in $*; do \$each || status=1; done; exit \$status"
}

user_suites() {
	local program

	# The longest come first, so that no CPU is left idle at the end.
	suite 'simulator' twq-sim
	suite 'commands' selftests/user/host_test.sh
	suite 'examples' selftests/user/examples_test.sh
	for program in selftests/user/*_test.c; do
		program=$(basename "$program" .c)
		suite "$program" "$BUILD/tests/$program"
	done
	suite 'traces' selftests/common/replay/traces_test.sh
	suite 'workqueue recording' twq-differential replay selftests/traces/workqueue.recording
	suite 'converter' selftests/user/convert_test.sh
	suite 'twqctl sum' selftests/common/sum_test.sh
	suite 'simulated workqueues' twq-sim --workqueues --count 20000
	suite 'simulated forks' twq-sim --parallel --count 20000
	suite 'benchmarks' selftests/bench/smoke_test.sh
}

hardening_suites() {
	local variant

	for variant in tsan asan i386 arm64; do
		suite "$variant" selftests/verify/variants/run.sh $variant
	done
	suite 'small cases' twq-sim --small
	suite 'mutants' make -s check-mutants
	suite 'cache traffic' twq-sim --traffic
	suite 'models' selftests/verify/model/run.sh
	suite 'injected faults' setarch -R "$BUILD/variants/asan/faults/injected"
	suite 'real limits' "$BUILD/faults/limits"
	suite 'fuzz' selftests/verify/fuzz/run.sh
	suite 'key-value example' selftests/user/kvd_test.sh
	suite 'stranded tasks' "$BUILD/stress/strand"
	suite 'soak' "$BUILD/stress/soak"
}

shipping_suites() {
	suite 'packages' selftests/shipping/deb_test.sh
	suite 'installing' selftests/shipping/install_test.sh
	suite 'gdb and completion' selftests/shipping/tools_test.sh
	suite 'manual' selftests/shipping/manual_test.sh
}

through_device=(device_test "'selftests/common/replay/traces_test.sh --kernel'"
	"'selftests/common/sum_test.sh --kernel'" selftests/vm/tests/operator_test.sh)
on_stock=("${through_device[@]}" io_test io_forbidden_test selftests/vm/tests/stock_test.sh
	selftests/vm/tests/work_test.sh)
workqueue_replay="'env ONLY=test_twq_ selftests/vm/tests/differential_test.sh'"

kernel_suites() {
	local kernel

	suite 'debug kernel' in_guest debug selftests/vm/tests/kunit.sh "${through_device[@]}" torture
	suite 'torture on 6.12' in_guest 6.12 "'torture lawful'" "'torture soak'"
	suite 'workqueue beside Linux' in_guest 6.12 selftests/vm/tests/differential_test.sh
	suite 'an isolated CPU' selftests/vm/run.sh -o isolcpus=1 -f selftests \
		'ONLY=isolated_ selftests/vm/tests/stock_test.sh'
	suite 'reports of mistakes' selftests/vm/tests/reports_test.sh
	suite 'eight CPUs' selftests/vm/run.sh -c 8 -f selftests 'ONLY=wide_ selftests/vm/tests/work_test.sh'
	suite 'guest rig' selftests/vm/tests/rig_test.sh
	for kernel in 6.1 6.12; do
		suite "Linux $kernel" in_guest "$kernel" "${on_stock[@]}"
	done
}

more_kernel_suites() {
	suite 'arm64' in_guest 'arm64 -t 1800' "${on_stock[@]}" "$workqueue_replay"
	suite 'debug kernel, 8 CPUs' in_guest 'debug -c 8 -t 1800' selftests/vm/tests/kunit.sh
	suite 'the newest kernel' in_guest 'newest -t 1800' "${on_stock[@]}" "$workqueue_replay"
	suite 'PREEMPT_RT' in_guest 'rt -M nvme -t 1800' "${on_stock[@]}" "$workqueue_replay"
}

# with_drivers KERNEL full|light [OPTION]...
with_drivers() {
	selftests/vm/run.sh -k "$1" -t 2400 -d 256M -w "${@:3}" -p /sbin/dmsetup -p /sbin/mke2fs \
		-p /sbin/e2fsck -f selftests/common/tap.sh -f selftests/vm/drivers \
		-f "$BUILD/drivers-$1/linux" -f "$BUILD/drivers-$1/twq" \
		"selftests/vm/drivers/drivers_test.sh '$BUILD/drivers-$1' $2"
}

driver_suites() {
	suite 'drivers under KASAN' with_drivers drivers light -m 256M
	suite 'drivers on 6.12' with_drivers 6.12 full -m 512M -M dm-mod -M xts
	suite 'share of drivers' env PYTHONPATH=kernel python3 -B selftests/vm/drivers/share.py \
		"$(selftests/vm/kernel.sh source)"
}

mkdir -p "$logs"
: >"$logs/totals"
started=0
case ${1:-} in
all)
	kernel_suites
	shipping_suites
	hardening_suites
	user_suites
	;;
drivers) driver_suites ;;
kernels) more_kernel_suites ;;
*) user_suites ;;
esac
wait
# A suite that was killed before it could report has failed.
awk -v started=$started '{ passed += $1; failed += $2; skipped += $3 } END {
	failed += started - NR
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed != 0
}' "$logs/totals"
