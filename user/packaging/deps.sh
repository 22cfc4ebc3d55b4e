#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# deps.sh install [GROUP]  installs GROUP's Debian packages, or all that lint and check need
# deps.sh check GROUP      installs nothing; fails with a list of those that GROUP lacks
set -euo pipefail

llhttp='libllhttp-dev <llhttp.h>'
! grep -qs '^12\.' /etc/debian_version || llhttp='node-llhttp /usr/share/llhttp/llhttp.c'

# GROUP PACKAGE PROOF, where PROOF is a command, <a header> or /a/file.
needs='
user make make
user gcc cc
user libc6-dev <stdio.h>
user liburing-dev <liburing.h>
user libssl-dev <openssl/evp.h>
httpd '$llhttp'
kvd pkgconf pkg-config
kvd libglib2.0-dev /usr/include/glib-2.0/glib.h
test '$llhttp'
test libglib2.0-dev /usr/include/glib-2.0/glib.h
test redis-tools redis-cli
test python3 python3
test curl curl
test wrk wrk
test pkgconf pkg-config
test bsdutils script
test time /usr/bin/time
vm qemu-system-x86 qemu-system-x86_64
vm busybox-static /usr/share/doc/busybox-static
vm cpio cpio
vm gcc-12 gcc-12
vm libelf-dev <libelf.h>
vm xz-utils xz
vm pahole pahole
vm kmod /sbin/modinfo
vm python3 python3
docs python3-sphinx sphinx-build
docs perl perl
docs xz-utils xz
deb build-essential /usr/share/build-essential/list
deb debhelper dh
deb dh-dkms dh_dkms
ship clang clang++
ship g++ g++
ship cmake cmake
ship gdb gdb
ship git git
ship dkms /usr/sbin/dkms
ship man-db man
ship groff-base groff
ship bash-completion /usr/share/bash-completion/bash_completion
cross gcc-aarch64-linux-gnu aarch64-linux-gnu-gcc
cross libc6-dev-arm64-cross /usr/aarch64-linux-gnu/include/stdio.h
cross gcc-i686-linux-gnu i686-linux-gnu-gcc
cross libc6-dev-i386-cross /usr/i686-linux-gnu/include/stdio.h
cross qemu-user qemu-aarch64
model spin spin
fuzz clang clang
fuzz libclang-rt-dev /usr/share/doc/libclang-rt-dev
coverage gcovr gcovr
debug bc bc
debug bison bison
debug flex flex
debug perl perl
drivers dmsetup /sbin/dmsetup
drivers e2fsprogs /sbin/e2fsck
drivers fio fio
upgrade debootstrap /usr/sbin/debootstrap
kernels qemu-system-arm qemu-system-aarch64
bench g++ c++
bench pkgconf pkg-config
bench libglib2.0-dev /usr/include/glib-2.0/glib.h
bench libtbb-dev /usr/include/oneapi/tbb.h
bench clang clang
bench libomp-dev /usr/share/doc/libomp-dev
bench libpthreadpool-dev <pthreadpool.h>
bench default-jdk-headless javac
bench libuv1-dev <uv.h>
bench libboost-dev /usr/include/boost/asio.hpp
bench cargo cargo
bench librust-rayon-dev /usr/share/doc/librust-rayon-dev
bench libtomcat10-embed-java /usr/share/java/tomcat10-embed-core.jar
bench libjakarta-annotation-api-java /usr/share/java/jakarta-annotation-api.jar
bench procps pgrep
bench nginx /usr/sbin/nginx
bench redis-server redis-server
bench redis-tools redis-benchmark
bench fio fio
bench wrk wrk
bench openssl openssl
bench python3-matplotlib /usr/lib/python3/dist-packages/matplotlib
lint clang-format clang-format
lint clang-tidy clang-tidy
lint sparse sparse
lint shellcheck shellcheck
lint mypy mypy
lint git git
'

has() {
	case $1 in
	/*) [ -e "$1" ] ;;
	'<'*) echo "#include $1" | ${CC:-cc} -E -x c - >/dev/null 2>&1 ;;
	cc) ${CC:-cc} --version >/dev/null 2>&1 ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

# The missing packages of the groups that match $1.
missing() {
	local group package proof

	while read -r group package proof; do
		[[ $group =~ ^($1)$ ]] && ! has "$proof" && echo "$package"
	done <<<"$needs" | sort -u | xargs || true
}

case ${1:-} in
install)
	apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
	[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
	# Also when nothing is missing: the guests' kernels are found through these lists.
	"${apt[@]}" update
	packages=$(missing "${2:-$(awk 'NF && $1 != "bench" && $1 != "coverage" { print $1 }' <<<"$needs" | paste -sd '|')}")
	# shellcheck disable=SC2086 # one package a word
	[ -z "$packages" ] || "${apt[@]}" install -y --no-install-recommends $packages
	;;
check)
	packages=$(missing "$2")
	if [ -n "$packages" ]; then
		echo "These Debian packages are missing: $packages" >&2
		echo "Install them, or run 'make deps'." >&2
		exit 1
	fi
	;;
*)
	echo "usage: deps.sh install [GROUP] | check GROUP" >&2
	exit 2
	;;
esac
