#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash
#
# The guest's PID 1. The console is the kernel's log, and ttyS1 and ttyS2 are the
# command's output and errors. Only a guest that gets to the end says "exit".
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin HOME=/tmp
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t debugfs debug /sys/kernel/debug
mkdir /dev/pts && mount -t devpts pts /dev/pts 2>/dev/null
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
exec >/dev/kmsg 2>&1

give_up() {
	echo "twq-vm: fault: $*"
	reboot -f
}

# Init and the kernel's threads take no notice.
kill_all_but() {
	local process

	for process in /proc/[0-9]*; do
		case " $* " in
		*" ${process#/proc/} "*) ;;
		*) kill -KILL "${process#/proc/}" 2>/dev/null ;;
		esac
	done
}

run_command() {
	if [ ! -e /twq/command ]; then
		# The end of a session discards unsent output, and stty waits until there is none.
		setsid -c sh -c 'PS1="guest:\w# " sh; stty echo' <>/dev/ttyS1 >&0 2>&0
		return 0
	fi
	# Held open, so that the ports keep their settings.
	exec 3>/dev/ttyS1 4>/dev/ttyS2
	stty -F /dev/ttyS1 raw 115200
	stty -F /dev/ttyS2 raw 115200
	# Through pipes, so that programs do not take the ports for a terminal.
	mkfifo /twq/out /twq/err
	cat /twq/out >&3 &
	local out=$!
	cat /twq/err >&4 &
	local err=$!
	setsid sh /twq/command </dev/null >/twq/out 2>/twq/err 3>&- 4>&-
	local status=$?
	# Whatever the command left running would keep the pipes and the module busy.
	kill_all_but $out $err
	wait $out $err
	# The last close waits until a port has sent everything.
	exec 3>&- 4>&-
	return $status
}

unload() {
	local tries=50

	while [ -d /sys/module/twq ] && ! rmmod twq 2>/dev/null; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || give_up "the module cannot be unloaded"
		sleep 0.1
	done
}

check_debug_kernel() {
	local leaks=/sys/kernel/debug/kmemleak line

	grep -q 'debug_locks: *1' /proc/lockdep_stats || give_up "lockdep has turned itself off"
	# kmemleak passes over objects younger than 5 s, and over those it has not seen twice.
	echo scan >$leaks || give_up "kmemleak has turned itself off"
	sleep 5
	echo scan >$leaks
	grep -q . $leaks || return 0
	# A line at a time, since the log refuses a long write.
	head -n 70 $leaks | while IFS= read -r line; do echo "$line"; done
	give_up "kmemleak found leaks"
}

while read -r module; do
	insmod "$module" || give_up "$module cannot be loaded"
done </twq/modules
insmod /twq/twq.ko || give_up "the module cannot be loaded"
cd "$(cat /twq/directory)" || give_up "no working directory"
run_command
status=$?
kill_all_but
unload
[ ! -e /proc/lockdep_stats ] || check_debug_kernel
echo "twq-vm: exit $status"
reboot -f
