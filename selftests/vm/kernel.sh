#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# kernel.sh 6.1|6.12|rt|newest|arm64|debug|drivers|source
#
# Prints the cache folder of a guest kernel, after filling it if need be. The
# folder has `vmlinuz`, the kernel's own `modules`, and `build`, the tree to build
# modules against. For arm64, `root` also has the programs and libraries that the
# tests need. `source` is the Linux source tree itself. Packages are unpacked,
# never installed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
# shellcheck source=Documentation/cache.sh
. "$here/../../Documentation/cache.sh"

# Debian 12's own kernel is 6.1, and it offers 6.12 under longer names. Debian 13's own is 6.12.
on_debian_12() {
	grep -qs '^12\.' /etc/debian_version
}

series=''
! on_debian_12 || series=6.12-

# Has apt use these suites of Debian in place of the machine's.
use_suites() {
	local keys=/usr/share/keyrings/debian-archive-keyring.gpg mirror

	mirror=$("$here/mirror.sh")
	printf '%s main\n' "${@/#/"deb [signed-by=$keys] $mirror "}" >sources.list
	use_own_lists -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=-
}

# The dependencies of package $1 whose names match $2.
depends() {
	apt-cache "${apt[@]}" depends "$1" 2>/dev/null |
		awk -v want="$2" '/Depends:/ && $2 ~ want { print $2; n++ } END { exit !n }' || {
		echo "apt does not know $1: run 'make deps' on Debian 12 or 13" >&2
		return 1
	}
}

# Gives the parts of the unpacked release $1 their names in the folder.
arrange() {
	mv "$(find root -type f \( -name "vmlinuz-$1" -o -name vmlinuz \))" vmlinuz
	ln -s "$(find root -path "*/lib/modules/$1/kernel" -printf '%h\n')" modules
	ln -s "root/usr/src/linux-headers-$1" build
	# The packaged makefile names the common headers by their installed path.
	sed -i "s|\([ =]\)/usr/src/|\1$PWD/root/usr/src/|" build/Makefile
	rm -rf apt
}

# The arguments after the flavour are more packages to unpack.
fill_stock() {
	local image headers parts

	image=$(depends "linux-image-$1" '^linux-image-')
	headers=$(depends "linux-headers-$1" '^linux-headers-')
	parts=$(depends "$headers" '^linux-(headers|kbuild)-')
	# shellcheck disable=SC2086 # one package a word
	unpack "$image" "$headers" $parts "${@:2}"
	arrange "${headers#linux-headers-}"
}

fill_oldest() {
	on_debian_12 || use_suites bookworm
	fill_stock cloud-amd64
}

fill_arm64() {
	local kbuild

	use_architecture arm64
	fill_stock "${series}cloud-arm64" busybox-static coreutils libc6 libssl-dev liburing-dev
	# Kbuild's tools run on this machine.
	kbuild=$(basename root/usr/lib/linux-kbuild-*)
	apt=("${apt[@]::2}")
	unpack "$kbuild"
}

# The kernel in the backports of Debian 13.
fill_newest() {
	local libraries=$PWD/root/usr/lib/x86_64-linux-gnu headers release tool

	use_suites trixie trixie-backports
	headers=$(depends linux-headers-cloud-amd64/trixie-backports '^linux-headers-')
	release=${headers#linux-headers-}
	# shellcheck disable=SC2046 # one package a word
	unpack "$headers" $(depends "$headers" '^linux-(headers|kbuild|base)-') \
		linux-{binary,modules}-"$release" libc6 libelf1t64
	arrange "$release"
	# These two need Debian 13's C library.
	for tool in build/scripts/mod/modpost.real-lsb-64 build/tools/objtool/objtool.real-x86; do
		mv "$tool" "$tool.elf"
		install /dev/stdin "$tool" <<-END
			#!/bin/sh
			exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "\$0.elf" "\$@"
		END
	done
	# Debian 12's compiler will do, without the one option that it lacks.
	echo 'CC = gcc-12' >>build/.kernelvariables
	sed -i '/^CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT=/d' build/include/config/auto.conf
	# The modules are built without BTF, so pahole's version is of no concern.
	# shellcheck disable=SC2016 # for make
	echo 'override PAHOLE_VERSION = $(CONFIG_PAHOLE_VERSION)' >>build/.kernelvariables
}

# The arguments are the files of options.
fill_debug() {
	local source option

	source=$("$here/kernel.sh" source)
	echo "building the kernel; this takes five to ten minutes, once"
	unset MAKEFLAGS MAKELEVEL CC CFLAGS LDFLAGS
	make -s -C "$source" O="$PWD/build" tinyconfig >build.log
	"$source/scripts/kconfig/merge_config.sh" -m -O build build/.config "$@" >>build.log
	make -s -C build olddefconfig
	# A check that Kconfig dropped would pass for ever.
	while read -r option; do
		grep -qxF "$option" build/.config || {
			echo "the debug kernel lacks $option"
			return 1
		}
	done < <(grep -h '^CONFIG_' "$@")
	make -s -C build -j"$(nproc)" bzImage modules
	cp build/arch/x86/boot/bzImage vmlinuz
}

case ${1:-} in
6.1) cached 6.1 fill_oldest ;;
6.12) cached 6.12 fill_stock "${series}cloud-amd64" ;;
rt) cached rt fill_stock "${series}rt-amd64" ;;
newest) cached newest fill_newest ;;
arm64) cached arm64 fill_arm64 ;;
source) exec "$here/../../Documentation/linux-source.sh" ;;
debug | drivers)
	configs=("$here/debug.config")
	[ "$1" = debug ] || configs+=("$here/drivers.config")
	cached "$1-$(cat "${configs[@]}" | sha256sum | cut -c1-12)" fill_debug "${configs[@]}"
	;;
*)
	echo "unknown kernel '${1:-}': choose 6.1, 6.12, rt, newest, arm64, debug or drivers" >&2
	exit 2
	;;
esac
