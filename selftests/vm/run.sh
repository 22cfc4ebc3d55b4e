#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# run.sh [-k KERNEL] [-t SECONDS] [-p PROGRAM]... [-f PATH]... [-b SECTOR]... [-o OPTION] [COMMAND]
#
# Runs COMMAND, or an interactive shell, in a QEMU guest with twq.ko loaded.
# Each PROGRAM is on its PATH, each PATH is where it is here, and so is the
# working directory. With -b there is an 8 MiB disk, /dev/nvme0n1, on which each
# SECTOR is unreadable. OPTION is for the kernel's command line. Exits as COMMAND
# does, or with 125 if the guest hung, fell silent or logged a kernel warning.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=${BUILD:-$here/../../build}
kernel=6.12 seconds=120 programs=() paths=() bad_sectors=() option_added=
warning='BUG[: ]|WARNING:|UBSAN:|KASAN:|Oops|Kernel panic|INFO: (task|rcu)|twq-vm: fault'

while getopts k:t:p:f:b:o: option; do
	case $option in
	k) kernel=$OPTARG ;;
	t) seconds=$OPTARG ;;
	p) programs+=("$OPTARG") ;;
	f) paths+=("$OPTARG") ;;
	b) bad_sectors+=("$OPTARG") ;;
	o) option_added=" $OPTARG" ;;
	*) exit 2 ;;
	esac
done
command=${*:OPTIND}

"$here/../../user/packaging/deps.sh" check vm
image=$("$here/kernel.sh" "$kernel")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

add_program() {
	local library

	cp "$1" "$root/usr/local/bin/"
	for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]* (0x' | cut -d' ' -f1); do
		cp -n --parents "$library" "$root"
	done
}

add_path() {
	local parent

	# Made by name, so that a path with ".." in it can be followed in the guest.
	parent=$(dirname -- "$1")
	[[ $parent = /* ]] || parent=$PWD/$parent
	mkdir -p "$root$parent"
	cp -RH --preserve=mode -- "$1" "$root$parent/"
}

pack_initramfs() {
	local each

	mkdir -p "$root"/{bin,dev,proc,sys,tmp,twq,usr/local/bin} "$root$PWD"
	chmod 1777 "$root/tmp"
	cp /bin/busybox "$root/bin/"
	install "$here/init.sh" "$root/init"
	cp "$build/module-$kernel"/*.ko "$root/twq/"
	printf '%s' "$PWD" >"$root/twq/directory"
	[ -z "$command" ] || printf '%s\n' "$command" >"$root/twq/command"
	for each in "${programs[@]}"; do add_program "$each"; done
	for each in "${paths[@]}"; do add_path "$each"; done
	chmod -R u+w "$root"
	(cd "$root" && find . -print0 | cpio --quiet -0 -o -H newc -R 0:0) >"$work/initramfs"
}

fail() {
	echo "guest ($kernel): $1. The end of its log:" >&2
	tail -qn 80 "$work/qemu" "$work/console" >&2
	exit 125
}

options='console=ttyS0 panic=-1 oops=panic panic_on_warn=1 printk.devkmsg=on loglevel=5'
memory=2G twqctl=$build/twqctl
# The debug kernel is slow to allocate, and scans all memory for leaks, so it gets
# no more than it uses: ACPI's tables but not its interpreter, and no idle devices.
if [ "$kernel" = debug ]; then
	options+=' initcall_blacklist=acpi_init,param_sysfs_builtin_init,i8042_init'
	options+=' pci=off pty.legacy_count=0'
	memory=512M twqctl=$build/static/twqctl
fi
programs+=("$twqctl")
pack_initramfs
qemu=(qemu-system-x86_64 -nodefaults -display none -no-reboot -nic none
	-accel 'tcg,thread=multi' -smp 2 -m "$memory" -kernel "$image/vmlinuz"
	-initrd "$work/initramfs" -append "$options$option_added" -serial "file:$work/console")
if [ ${#bad_sectors[@]} != 0 ]; then
	truncate -s 8M "$work/disk"
	printf '[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "%s"\n' \
		"${bad_sectors[@]}" >"$work/faults"
	qemu+=(-drive "id=disk,if=none,format=raw,rerror=report,file=blkdebug:$work/faults:$work/disk"
		-device 'nvme,drive=disk,serial=twq')
fi
touch "$work/console" "$work/qemu"
ended=0
if [ -z "$command" ]; then
	"${qemu[@]}" -chardev stdio,id=shell,signal=off -serial chardev:shell || ended=$?
else
	# Pipes, since QEMU would reopen and truncate an output that is a file.
	{ timeout --foreground -k 5 "$seconds" "${qemu[@]}" -serial file:/dev/fd/3 \
		-serial file:/dev/stdout 2>"$work/qemu" </dev/null | cat >&2; } 3>&1 | cat || ended=$?
fi

[ $ended != 124 ] || fail "still running after $seconds s"
! grep -aqE "$warning" "$work/console" || fail "$(grep -aE -m1 "$warning" "$work/console")"
status=$(sed -n 's/.*twq-vm: exit \([0-9]*\).*/\1/p' "$work/console")
[ -n "$status" ] || fail "stopped without reporting a result"
exit "$status"
