#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The Debian packages, built from the tarball without its tests. They are only unpacked here;
# upgrade.sh installs them.
# shellcheck source=selftests/shipping/common.sh
. "$(dirname "$0")/common.sh"

root=$shared/packages/root

packages() {
	local deb

	unpack_tarball
	rm -r "twq-$version/selftests"
	DEB_BUILD_OPTIONS=noopt DPKG_DEB_COMPRESSOR_TYPE=gzip make -s -C "twq-$version" deb
	mv "twq-$version"/build/deb/*.deb .
	rm -r "twq-$version"
	for deb in *.deb; do
		dpkg -x "$deb" "$root"
	done
}

package() {
	echo "$shared/packages/$1_$version"_*.deb
}

test_the_packages_build_and_run_the_examples() {
	once packages
	use_library "$root/usr/lib/$(cc -print-multiarch)"
	PKG_CONFIG_SYSROOT_DIR=$root first_steps "$root/usr/bin"
	cmake_example twq::twq "$root/usr"
	man -M "$root/usr/share/man" -w twqctl twq_submit twq_submit_atomic
}

test_the_packages_declare_what_they_need() {
	once packages
	dpkg -f "$(package libtwq0)" Depends | grep liburing
	dpkg -f "$(package libtwq-dev)" Depends | grep -F "libtwq0 (= $version)"
	dpkg -f "$(package twqctl)" Depends | grep libssl
	dpkg -f "$(package twq-dkms)" Depends | grep dkms
	dpkg -I "$(package libtwq0)" triggers | grep ldconfig
	dpkg -I "$(package twq-dkms)" postinst | grep -x "DKMS_VERSION=$version"
	dpkg -I "$(package twq-dkms)" prerm | grep 'dkms remove'
}

# So a program's package depends on the oldest release that has the functions which it calls.
test_the_library_says_which_release_brought_each_symbol() {
	once packages
	dpkg -I "$(package libtwq0)" symbols >listed
	sed -n 's/^ \(twq_.*\) 0\.1\.0$/\1/p' listed |
		diff - <(grep -v '^#' "$top/selftests/user/abi/library-symbols" | sort)
	contains listed ' twq_for@TWQ_0.2 0.2.0'
}

# dkms_build NAME KDIR
# The kernel gets a name of its own: for one that is installed here, DKMS would make a signing key.
dkms_build() {
	mkdir -p tree modules
	PATH=$PATH:/usr/sbin dkms build "twq/$version" -k "$1-guest" --kernelsourcedir "$2" \
		--sourcetree "$root/usr/src" --dkmstree "$PWD/tree" --installtree "$PWD/modules"
}

test_too_old_a_kernel_gets_one_error_that_names_the_oldest() {
	local kdir old

	once packages
	kdir=$("$top/selftests/vm/kernel.sh" 6.1)/build
	for old in 5.10 6.0; do
		# With this status DKMS skips the kernel, and the package's install goes on.
		exits 77 dkms_build "$old" "$kdir"
		contains err "twq needs Linux 6.1 or later, and this is $old"
		exits 2 "$top/kernel/build.sh" "$kdir" module VERSION="${old%.*}" PATCHLEVEL="${old#*.}"
		contains err "twq needs Linux 6.1 or later, and this is $old"
		[ -z "$(find module -name '*.o')" ]
	done
}

dkms_module_works_on() {
	local kdir products

	once packages
	kdir=$("$top/selftests/vm/kernel.sh" "$1")/build
	products=$PWD/tree/twq/$version/$1-guest/$(uname -m)/module
	mkdir "module-$1"
	dkms_build "$1" "$kdir" || {
		cat "tree/twq/$version/build/make.log"
		return 1
	}
	extract_examples
	make -s -C "$kdir" M="$PWD" TWQ_PREFIX="$root/usr/src/twq-$version" \
		KBUILD_EXTRA_SYMBOLS="$products/Module.symvers"
	xz -dcf "$products"/twq.ko* >"module-$1/twq.ko"
	cp "$root/usr/bin/twqctl" .
	BUILD=$PWD "$top/selftests/vm/run.sh" -k "$1" -f hello.ko \
		'twqctl sum --kernel hello.ko && insmod hello.ko && rmmod hello && dmesg' >seen
	contains seen "$(sha256sum hello.ko)"
	contains seen "Linux version $1."
	contains seen "$(cat hello.out)"
}

test_dkms_builds_a_module_for_6_1() {
	dkms_module_works_on 6.1
}

test_dkms_builds_a_module_for_6_12() {
	dkms_module_works_on 6.12
}

run_cases
