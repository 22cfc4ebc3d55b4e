#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash disable=SC2317
#
# drivers_test.sh FOLDER full|light
#
# In a guest with a blank disk: uses the loop, dm-crypt and dm-delay that build.sh has put in FOLDER.
# Light is for a debug kernel: less data, and no cipher, which would take most of the time.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

drivers=$(realpath "$1")
disk=/dev/nvme0n1
scale=4 room=32 cipher='aes-xts-plain64 000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f'
if [ "$2" = light ]; then
	scale=1 room=16 cipher='cipher_null-ecb -'
	insmod "$drivers/linux/crypto_null.ko"
fi
export DM_DISABLE_UDEV=1

# load linux|twq
load() {
	trap unload EXIT
	for driver in loop dm-crypt dm-delay; do
		insmod "$drivers/$1/$driver.ko"
	done
}

# Takes down whatever is there, from the top.
unload() {
	trap - EXIT
	for each in top swapped pinned; do
		! grep -q " $PWD/$each " /proc/mounts || umount "$each"
	done
	! grep -q crypt /proc/swaps || swapoff /dev/mapper/crypt
	dmsetup remove_all
	[ ! -e /sys/block/loop0/loop ] || losetup -d /dev/loop0
	! grep -q " $PWD/bottom " /proc/mounts || wait_for umount bottom
	rmmod dm-delay dm-crypt loop
}

# Under 50 ms, dm-delay would use a thread of its own and no workqueue.
# delay DEVICE READ_MS
delay() {
	dmsetup create delay --table "0 $(blockdev --getsz "$1") delay $1 0 $2 $1 0 50"
}

# crypt DEVICE [OPTION]...
crypt() {
	local device=$1

	shift
	dmsetup create crypt --table "0 $(blockdev --getsz "$device") crypt $cipher 0 $device 0 $# $*"
}

# dm-crypt on dm-delay on loop on file $1.
stack_on() {
	truncate -s 64M "$1"
	losetup /dev/loop0 "$1"
	delay /dev/loop0 50
	crypt /dev/mapper/delay
}

stack() {
	mkdir -p bottom
	mount -t ext4 "$disk" bottom
	stack_on bottom/image
}

make_filesystem() {
	/usr/local/bin/mke2fs -qF -t ext4 -b 4096 -J size=4 -E nodiscard,lazy_journal_init "$1" "$2"
}

# The contents of file number $1, in which no block is like one of another file.
contents() {
	seq "$1"
	cat seed
}

# Each writer has a cgroup, for which loop makes a work item.
write_files() {
	local writers=

	for writer in 1 2 3 4; do
		mkdir -p "/sys/fs/cgroup/$writer"
		(
			echo 0 >"/sys/fs/cgroup/$writer/cgroup.procs"
			contents "$writer" | dd of="$1/$writer" bs=64k conv=fsync status=none
		) &
		writers="$writers $!"
	done
	for writer in $writers; do wait "$writer"; done
}

check_files() {
	for file in $(seq "$2"); do
		contents "$file" | cmp - "$1/$file"
	done
}

fill_filesystem() {
	head -c $((scale * 400000)) /dev/urandom >seed
	make_filesystem /dev/mapper/crypt 48M
	mkdir -p top
	mount -t ext4 /dev/mapper/crypt top
	write_files top
	umount top
}

check_filesystem() {
	echo 3 >/proc/sys/vm/drop_caches
	e2fsck -fn /dev/mapper/crypt
	mount -t ext4 -o ro /dev/mapper/crypt top
	check_files top 4
	umount top
}

test_the_drivers_use_twq_and_no_workqueue() {
	load twq
	for driver in loop dm-crypt dm-delay; do
		[ -e "/sys/module/twq/holders/$(echo "$driver" | tr - _)" ]
		strings "$drivers/linux/$driver.ko" | grep -x queue_work_on
		strings "$drivers/twq/$driver.ko" >names
		exits 1 grep -xE 'queue_work_on|(alloc|destroy)_workqueue|system_.*wq' names
	done
}

test_a_filesystem_on_all_three_keeps_its_data() {
	make_filesystem "$disk" 128M
	load twq
	stack
	fill_filesystem
	check_filesystem
	unload
	# What the converted drivers wrote is what Linux's own read.
	load linux
	stack
	check_filesystem
}

# With no_read_workqueue the disk's interrupt hands each read to system_bh_wq.
test_each_way_that_dm_crypt_queues_work() {
	load twq
	for options in same_cpu_crypt 'submit_from_crypt_cpus high_priority' no_read_workqueue; do
		# shellcheck disable=SC2086 # one option a word
		crypt "$disk" $options
		fill_filesystem
		check_filesystem
		dmsetup remove crypt
	done
}

counter() {
	awk -v name="$2" '$1 == name { print $2 }' "/proc/$1"
}

# MiB that are free, or could be. The root filesystem can be swapped out.
spare() {
	awk '/^(MemAvailable|Shmem):/ { sum += $2 } END { print int(sum / 1024) }' /proc/meminfo
}

# Pins all memory but $room MiB, and then keeps twice as much in files. KASAN's quarantine of freed
# objects may take 8 MiB of that room. It shrinks only at a slab allocation that may sleep, which
# opening a file makes and swapping seldom does, so the data is in many files.
test_swap_on_dm_crypt_under_memory_pressure() {
	local out in threads status=0

	load twq
	delay "$disk" 0
	crypt /dev/mapper/delay
	mkswap /dev/mapper/crypt
	swapon /dev/mapper/crypt
	head -c 1048576 /dev/urandom >seed
	mkdir pinned swapped
	mount -t ramfs pinned pinned
	mount -t tmpfs -o size=1G swapped swapped
	# After a fragmenting allocation Linux would keep 4 MiB more free, out of the little room.
	echo 0 >/proc/sys/vm/watermark_boost_factor
	echo 3 >/proc/sys/vm/drop_caches
	# In steps, since a debug kernel needs memory of its own for each page.
	while [ "$(spare)" -gt $((room + 1)) ]; do
		dd if=/dev/zero bs=1M count=$((($(spare) - room) / 2)) status=none >>pinned/all
	done
	out=$(counter vmstat pswpout) in=$(counter vmstat pswpin)
	for file in $(seq -w $((2 * room))); do
		contents "$file" | tee "swapped/$file"
	done | md5sum >written
	# Reading it back swaps in both directions, and now the system can start no thread.
	mkfifo go back
	cat go swapped/* >back &
	md5sum <back >read_back &
	threads=$(cat /proc/sys/kernel/threads-max)
	echo 1 >/proc/sys/kernel/threads-max
	: >go
	wait $! || status=$?
	echo "$threads" >/proc/sys/kernel/threads-max
	dmesg | sed -n '/invoked oom-killer/,/Out of memory/p'
	[ "$status" = 0 ]
	cmp written read_back
	out=$(($(counter vmstat pswpout) - out)) in=$(($(counter vmstat pswpin) - in))
	echo "$out pages went out, and $in came in"
	[ $((out < in ? out : in)) -gt $((room * 128)) ]
	[ "$(counter vmstat oom_kill)" = 0 ]
}

# An idle kworker keeps the name of the last queue that it served, even of one that is gone. A thread
# that has been joined is listed until it is reaped.
has_no_thread() {
	! cat /proc/[0-9]*/comm | grep -vE '^kworker/u?[0-9]' | grep -E 'twq|crypt|delayd|loop'
}

test_unloading_leaves_no_thread() {
	make_filesystem "$disk" 128M
	for _ in 1 2; do
		load twq
		stack
		dd if=/dev/zero of=/dev/mapper/crypt bs=64k count=16 conv=fsync
		exits 1 rmmod twq
		exits 1 has_no_thread
		unload
		rmmod twq
		wait_for has_no_thread
		insmod /twq/twq.ko
	done
}

keep_writing() {
	for round in $(seq 1000); do
		contents "$round" | head -c 262144 >written
		dd if=written of=/dev/mapper/crypt bs=64k oflag=direct status=none
		dd if=/dev/mapper/crypt bs=64k count=4 iflag=direct status=none | cmp - written
		touch progress
		[ ! -e stop ] || return 0
	done
	return 1
}

# The queue of loop is freezable, and those of the other two are not.
test_suspend_to_ram_while_writing() {
	head -c 262144 /dev/urandom >seed
	# Linux 6.12's NVMe driver trips lockdep at a suspend, so this goes last and does without it.
	basename "$(realpath /sys/class/nvme/nvme0/device)" >address
	cat address >/sys/bus/pci/drivers/nvme/unbind
	load twq
	stack_on image
	keep_writing &
	for _ in 1 2 3; do
		wait_for rm progress
		echo mem >/sys/power/state
	done
	wait_for rm progress
	touch stop
	wait $!
	[ "$(cat /sys/power/suspend_stats/success)" = 3 ]
}

mount -t cgroup2 cgroups /sys/fs/cgroup
echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /etc
ln -s /proc/mounts /etc/mtab
wait_for test -b "$disk"
run_cases
