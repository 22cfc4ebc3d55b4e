#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# run.sh [OPTION]... [COMMAND]
#
# Runs COMMAND, or an interactive shell, in a QEMU guest with twq.ko loaded. The working
# directory is the same as here. Exits as COMMAND does, or with 125 if the guest hung,
# fell silent or logged a kernel warning.
#
#   -k KERNEL   one of kernel.sh's
#   -i VMLINUZ  is booted in place of that kernel's own
#   -t SECONDS  when the guest counts as hung
#   -c CPUS     how many it has
#   -m SIZE     its memory, such as 256M
#   -p PROGRAM  is put on its PATH
#   -f PATH     is copied to where it is here
#   -M MODULE   of the kernel's own is loaded, unless it is built in
#   -d SIZE     gives it a blank disk, /dev/nvme0n1
#   -b SECTOR   is unreadable on that disk, which has 8 MiB unless -d says otherwise
#   -o OPTION   is added to the kernel's command line
#   -w          wakes it whenever it has suspended to RAM
set -euo pipefail

here=$(dirname "$(realpath "$0")")
build=${BUILD:-$here/../../build}
kernel=6.12 seconds=120 cpus=2 programs=() paths=() modules=() bad_sectors=()
vmlinuz='' memory='' disk='' option_added='' wake='' waker=''
warning='BUG[: ]|WARNING:|UBSAN:|KASAN:|Oops|Kernel panic|INFO: (task|rcu)|twq-vm: fault'

while getopts k:i:t:c:m:p:f:M:d:b:o:w option; do
	case $option in
	k) kernel=$OPTARG ;;
	i) vmlinuz=$OPTARG ;;
	t) seconds=$OPTARG ;;
	c) cpus=$OPTARG ;;
	m) memory=$OPTARG ;;
	p) programs+=("$OPTARG") ;;
	f) paths+=("$OPTARG") ;;
	M) modules+=("$OPTARG") ;;
	d) disk=$OPTARG ;;
	b) bad_sectors+=("$OPTARG") disk=${disk:-8M} ;;
	w) wake=yes ;;
	o) option_added=" $OPTARG" ;;
	*) exit 2 ;;
	esac
done
command=${*:OPTIND}

"$here/../../user/packaging/deps.sh" check vm
image=$("$here/kernel.sh" "$kernel")
work=$(mktemp -d)
trap '[ -z "$waker" ] || kill "$waker"; rm -rf "$work"' EXIT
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

# Lists the module for init, after those that it needs.
add_module() {
	local name=${1//[-_]/[-_]} file needed

	! grep -qs "/$name.ko" "$image/modules/modules.builtin" "$root/twq/modules" || return 0
	file=$(find "$image/modules/" -name "$name.ko.xz" | grep .) || {
		echo "kernel '$kernel' has no module $1: is $image from an older twq? Then delete it" >&2
		exit 1
	}
	for needed in $(/sbin/modinfo -F depends "$file" | tr , ' '); do add_module "$needed"; done
	xz -dc "$file" >"$root/lib/$1.ko"
	echo "/lib/$1.ko" >>"$root/twq/modules"
}

pack_initramfs() {
	local each

	mkdir -p "$root"/{bin,dev,lib,proc,sys,tmp,twq,usr/local/bin} "$root$PWD"
	chmod 1777 "$root/tmp"
	cp "$system/bin/busybox" "$root/bin/"
	[ -z "$system" ] || cp "$system"/lib/*-linux-gnu/{ld-linux*,libc.so.6} "$root/lib/"
	: >"$root/twq/modules"
	for each in "${modules[@]}"; do add_module "$each"; done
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

options='panic=-1 oops=panic panic_on_warn=1 printk.devkmsg=on loglevel=5'
qemu=(qemu-system-x86_64) console=ttyS0 twqctl=$build/twqctl system=''
ports=(-device 'isa-serial,chardev=out,index=1' -device 'isa-serial,chardev=err,index=2')
case $kernel in
# The debug kernels are slow to allocate, and scan all memory for leaks, so they get no
# more than they use. The plain one has ACPI's tables but not its interpreter, and no PCI.
debug)
	options+=' initcall_blacklist=acpi_init,param_sysfs_builtin_init,i8042_init'
	options+=' pci=off pty.legacy_count=0'
	memory=${memory:-512M} twqctl=$build/static/twqctl
	;;
drivers)
	# The ACPI code of the default machine would take half a minute to route one interrupt.
	qemu+=(-M q35)
	options+=' initcall_blacklist=param_sysfs_builtin_init,i8042_init pty.legacy_count=0'
	memory=${memory:-512M} twqctl=$build/static/twqctl
	;;
arm64)
	qemu=(qemu-system-aarch64 -M virt -cpu cortex-a72)
	console=ttyAMA0 twqctl=$build/arm64/twqctl system=$image/root
	ports=(-chardev 'null,id=unused' -device 'pci-serial-4x,chardev1=unused,chardev2=out,chardev3=err')
	;;
esac
programs+=("$twqctl")
pack_initramfs
# A guest's spinlocks stall if its CPUs compete for the host's, so more than two then take turns.
threads=multi
[ "$cpus" -le 2 ] || [ "$cpus" -le "$(nproc)" ] || threads=single
qemu+=(-nodefaults -display none -no-reboot -nic none -accel "tcg,thread=$threads" -smp "$cpus"
	-m "${memory:-2G}" -kernel "${vmlinuz:-$image/vmlinuz}" -initrd "$work/initramfs"
	-append "console=$console $options$option_added" -serial "file:$work/console" "${ports[@]}")
if [ -n "$disk" ]; then
	truncate -s "$disk" "$work/disk"
	for sector in "${bad_sectors[@]}"; do
		printf '[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "%s"\n' "$sector"
	done >"$work/faults"
	qemu+=(-drive "id=disk,if=none,format=raw,cache=unsafe,rerror=report,file=blkdebug:$work/faults:$work/disk"
		-device 'nvme,drive=disk,serial=twq')
fi
# The guest's own alarm clock could ring before a slow guest has fallen asleep.
if [ -n "$wake" ]; then
	mkfifo "$work/monitor.in"
	ln -s /dev/null "$work/monitor.out"
	qemu+=(-monitor "pipe:$work/monitor")
	while sleep 1; do echo system_wakeup; done >"$work/monitor.in" 2>&1 &
	waker=$!
fi
touch "$work/console" "$work/qemu"
ended=0
if [ -z "$command" ]; then
	"${qemu[@]}" -chardev stdio,id=out,signal=off -chardev null,id=err || ended=$?
else
	# Pipes, since QEMU would reopen and truncate an output that is a file.
	{ timeout --foreground -k 5 "$seconds" "${qemu[@]}" -chardev file,id=out,path=/dev/fd/3 \
		-chardev file,id=err,path=/dev/stdout 2>"$work/qemu" </dev/null | cat >&2; } 3>&1 |
		cat || ended=$?
fi

[ $ended != 124 ] || fail "still running after $seconds s"
! grep -aqE "$warning" "$work/console" || fail "$(grep -aE -m1 "$warning" "$work/console")"
status=$(sed -n 's/.*twq-vm: exit \([0-9]*\).*/\1/p' "$work/console")
[ -n "$status" ] || fail "stopped without reporting a result"
exit "$status"
