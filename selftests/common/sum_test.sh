#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# sum_test.sh [--kernel]: "twqctl sum" against GNU sha256sum, in either shell.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/tap.sh"

shell=${1:-}
# By path, since busybox's shell prefers its own applet, which escapes nothing.
sha256sum=$(for each in /usr/local/bin /usr/bin; do
	[ ! -x $each/sha256sum ] || echo $each/sha256sum
done | head -n 1)

sum() {
	twqctl sum ${shell:+"$shell"} "$@"
}

make_tree() {
	local size

	mkdir -p tree/a/deep tree/a.b tree/empty
	for size in 0 1 4096 32768 131071 131072 131073 262144 1000000; do
		head -c "$size" /dev/urandom >"tree/a/$size"
	done
	for size in $(seq 60); do
		echo "$size" >"tree/a/deep/$size"
	done
	echo x >tree/a.b/x
	echo y >tree/a0
}

expect_tree() {
	find "$1" -type f -print0 | LC_ALL=C sort -z | xargs -0 "$sha256sum" >expected
}

test_a_tree_comes_out_in_byte_order() {
	make_tree
	expect_tree tree
	exits 0 sum tree
	cmp out expected
	[ ! -s err ]
	exits 0 sum tree/
	cmp out expected
}

# The walk is the same for either shell, so a guest is spared the large directory.
test_a_directory_of_two_pages_comes_out_in_order() {
	local count=17000

	[ -z "$shell" ] || count=20
	mkdir tree
	seq "$count" | (cd tree && xargs touch)
	expect_tree tree
	exits 0 sum tree
	cmp out expected
}

test_odd_names_come_out_as_sha256sum_prints_them() {
	set -- 'two words' 'back\slash' "$(printf 'new\nline')" "$(printf 'return\rhere')" \
		"$(printf 'not\377utf8')" "$(printf 'tab\tand\033escape')" -dash '*' 'two words'
	for name; do
		echo "$name" >"./$name"
	done
	"$sha256sum" -- "$@" >expected
	exits 0 sum -- "$@"
	cmp out expected
}

test_no_policy_loses_a_file() {
	make_tree
	# Twelve passes over all of it would take the debug kernel half a minute.
	[ -z "$shell" ] || [ ! -e /proc/lockdep ] || rm tree/a/?????? tree/a/1000000 tree/a/deep/[2-6]?
	expect_tree tree
	for policy in abort caller-runs discard discard-oldest block block:1us; do
		for queue in 0 1; do
			exits 0 sum --pool "max=1 queue=$queue io-depth=1 policy=$policy" tree
			cmp out expected
		done
	done
}

test_files_that_misstate_their_size_are_hashed_whole() {
	set -- /proc/sys/kernel/pid_max /sys/devices/system/cpu/possible
	"$sha256sum" "$@" >expected
	exits 0 twqctl sum "$@"
	cmp out expected
}

test_an_unreadable_file_is_reported_and_the_rest_hashed() {
	echo a >a
	echo b >b
	ln -s nowhere dangling
	"$sha256sum" a b >expected
	exits 1 sum a "$(printf 'mis\033sing')" dangling /proc/self/mem b
	cmp out expected
	contains err 'mis\x1bsing: No such file'
	contains err 'dangling: No such file'
	contains err '/proc/self/mem: '
}

test_what_a_tree_skips_is_named() {
	mkdir tree
	echo a >tree/a
	ln -s . tree/loop
	mkfifo tree/fifo
	expect_tree tree
	exits 0 sum tree
	cmp out expected
	contains err 'tree/loop: skipped'
	contains err 'tree/fifo: skipped'
}

test_few_descriptors_are_enough() {
	make_tree
	expect_tree tree
	ulimit -n 16
	exits 0 sum tree
	cmp out expected
}

test_bad_settings_are_explained() {
	exits 2 sum --pool 'keepalive=5' /dev/null
	contains err "keepalive: '5' needs a unit"
	exits 2 sum --pool 'core=4 max=2' /dev/null
	contains err 'core: 4 is more than max'
	exits 2 sum
}

test_a_full_disk_is_an_error() {
	echo a >a
	if sum a >/dev/full 2>err; then false; fi
	contains err 'cannot write'
}

has_opened() {
	[ -n "$(find "/proc/$1/fd" -type l -exec readlink {} \; | grep "$2\$" || true)" ]
}

# A background job starts with SIGINT ignored, so the signal comes from one instead.
interrupt_sum() {
	(wait_for test -s pid && wait_for has_opened "$(cat pid)" huge && kill -INT "$(cat pid)") &
	exits 130 sh -c 'echo $$ >pid; exec "$@"' - twqctl sum ${shell:+"$shell"} "$@"
	wait
	rm pid
	contains err interrupted
}

has_no_kernel_pool() {
	[ -z "$(ls /sys/kernel/debug/twq)" ]
}

test_ctrl_c_stops_it() {
	truncate -s 1000G huge
	interrupt_sum huge huge huge
	[ ! -s out ]
	interrupt_sum --pool 'max=1 queue=0 io-depth=1 policy=caller-runs' huge huge huge
	[ -z "$shell" ] || wait_for has_no_kernel_pool
}

run_cases
