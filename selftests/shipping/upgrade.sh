#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The Debian packages, installed by apt in a throwaway root of this machine's release. The cases
# depend on each other, and run in order: install the first release, upgrade, use, purge, and install
# afresh. The module that DKMS builds there is loaded in a guest.
# shellcheck source=selftests/shipping/common.sh
. "$(dirname "$0")/common.sh"

old_version=0.1.0 old_commit=753e474
root=$shared/debian/root

if [ "$(id -u)" != 0 ] || ! git -C "$top" cat-file -e $old_commit 2>/dev/null; then
	echo "This test needs root, and a git checkout with its history." >&2
	exit 1
fi

# What a command mounts or starts ends with it, so the root can always be deleted.
isolated() {
	unshare --mount --pid --fork --kill-child --mount-proc "$@"
}

# in_root SCRIPT
in_root() {
	isolated --root="$root" --wd=/srv env -i PATH=/usr/sbin:/usr/bin HOME=/root \
		DEBIAN_FRONTEND=noninteractive INITRD=No bash -ec "$1"
}

apt_in_root() {
	in_root "apt-get -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 \
		-o Dpkg::Options::=--force-unsafe-io $*"
}

# All but the tests' own folder and the records of apt and dpkg.
paths_in_root() {
	(cd "$root" && find . -regextype egrep -regex './(srv|var/(log|cache|lib/apt))' -prune -o -print) |
		sort
}

# It has no liburing, which the packages must ask for.
debian() {
	local mirror

	mirror=$("$top/selftests/vm/mirror.sh")
	isolated /usr/sbin/debootstrap --variant=minbase \
		"$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" root "$mirror" >log
	apt_in_root update
	apt_in_root install dkms linux-{image,headers}-cloud-amd64 gcc libc6-dev pkgconf >log
	paths_in_root >before
}

# build_packages SOURCE NAME: leaves them in /srv/NAME, with the programs of that source's manual.
build_packages() {
	local source

	make -s -C "$1" deb
	mkdir -p "$root/srv/$2"
	cp "$1"/build/deb/*.deb "$root/srv/$2"
	extract_examples "$1"
	cp ./*.conf "$root/srv/$2"
	for source in *.c; do
		if [ -e "${source%.c}.out" ] && ! grep -qE '<linux/(module|twq).h>' "$source"; then
			cp "$source" "${source%.c}.out" "$root/srv/$2"
		fi
	done
}

old_packages() {
	mkdir source
	git -C "$top" archive "$old_commit" | tar -xC source
	build_packages source old
}

new_packages() {
	unpack_tarball
	build_packages "twq-$version" new
}

# shellcheck disable=SC2016 # for the root's shell
build_programs() {
	in_root "cd $1"'; for each in *.c; do cc -o ${each%.c} $each $(pkg-config --cflags --libs twq); done'
}

# shellcheck disable=SC2016 # for the root's shell
run_programs() {
	in_root "cd $1"'; for each in *.c; do timeout 60 ./${each%.c} | diff ${each%.c}.out -; done'
}

kernel_release() {
	basename "$root"/usr/lib/modules/*
}

# Every package is of version $1, and so is the one module that DKMS and modprobe know.
is_installed() {
	local release

	release=$(kernel_release)
	in_root "dpkg-query -Wf '\${Status} \${Version}\n' libtwq0 libtwq-dev twqctl twq-dkms" | uniq |
		diff - <(echo "install ok installed $1")
	in_root 'dpkg --verify libtwq0 libtwq-dev twqctl twq-dkms' | diff /dev/null -
	in_root 'dkms status' | diff - <(echo "twq/$1, $release, x86_64: installed")
	[ "$(in_root 'twqctl --version')" = "twqctl $1" ]
	in_root "modinfo -k $release -n twq" | grep /updates/dkms/
}

# DKMS keeps the signing key that it made for the first module of any package.
purge_leaves_nothing() {
	apt_in_root purge --autoremove libtwq0 libtwq-dev twqctl twq-dkms
	paths_in_root | grep -vx './var/lib/dkms/mok\.\(key\|pub\)' | diff "$shared/debian/before" -
	exits 1 grep -rl twq "$root"/{etc,var/lib/dpkg/status} "$root"/usr/lib/modules/*/modules.*
}

test_the_first_release_installs() {
	once debian
	once old_packages
	apt_in_root install './old/*.deb'
	is_installed "$old_version"
	build_programs old
	run_programs old
}

test_the_upgrade_leaves_nothing_of_the_first_release() {
	once new_packages
	apt_in_root install './new/*.deb'
	is_installed "$version"
	paths_in_root >paths
	exits 1 grep -F -e "twq-$old_version" -e "twq/$old_version" -e "twq.so.$old_version" paths
}

test_programs_that_were_built_before_the_upgrade_still_run() {
	in_root 'readlink -f /usr/lib/*/libtwq.so.0' | grep -F "libtwq.so.$version"
	run_programs old
}

test_programs_build_against_the_dev_package() {
	build_programs new
	run_programs new
}

test_the_module_from_dkms_works_in_a_guest_with_a_driver() {
	local release module

	release=$(kernel_release)
	mkdir "$root/srv/driver" module-6.12
	(cd "$root/srv/driver" && extract_examples)
	in_root "make -s -C /lib/modules/$release/build M=/srv/driver TWQ_PREFIX=/usr/src/twq-$version \
		KBUILD_EXTRA_SYMBOLS=/var/lib/dkms/twq/$version/$release/x86_64/module/Module.symvers"
	module=$(in_root "realpath \$(modinfo -k $release -n twq)")
	xz -dcf "$root$module" >module-6.12/twq.ko
	cp "$root"/usr/bin/twqctl "$root"/srv/driver/hello.{ko,out} .
	BUILD=$PWD "$top/selftests/vm/run.sh" -i "$root/boot/vmlinuz-$release" -f hello.ko \
		'twqctl sum --kernel hello.ko && insmod hello.ko && rmmod hello && dmesg &&
		grep -H . /sys/module/twq/version' >seen
	contains seen "$(sha256sum hello.ko)"
	contains seen "Linux version $release"
	contains seen "$(cat hello.out)"
	contains seen "/sys/module/twq/version:$version"
}

test_a_purge_after_the_upgrade_leaves_nothing() {
	purge_leaves_nothing
}

test_a_fresh_install_works_and_is_purged() {
	apt_in_root install './new/*.deb'
	is_installed "$version"
	run_programs new
	purge_leaves_nothing
}

run_cases
