#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# liburing.sh ARCH
#
# Prints the cache folder that has `include` and `lib` of Debian's liburing for
# another architecture, after filling it if need be. apt works on lists of its
# own there, so the machine's architectures and packages stay as they are.
set -euo pipefail

arch=${1:?usage: liburing.sh ARCH}
cache=${TWQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twq}
dir=$cache/liburing-$arch

foreign_apt() {
	apt-get -qq -o APT::Sandbox::User="$(id -un)" -o APT::Architecture="$arch" \
		-o APT::Architectures="$arch" -o Acquire::Languages=none -o Dir::Cache="$dir/apt" \
		-o Dir::State::Lists="$dir/apt" -o Dir::State::Status=/dev/null "$@"
}

fill() {
	mkdir -p apt/partial lib
	foreign_apt update
	foreign_apt download liburing-dev
	dpkg -x liburing-dev_*.deb root
	mv root/usr/include .
	mv root/usr/lib/*/liburing.a lib
	rm -rf apt root liburing-dev_*.deb
}

mkdir -p "$cache"
exec 9>"$dir.lock"
flock 9
if [ ! -e "$dir/.complete" ]; then
	echo "preparing liburing for $arch in $dir" >&2
	rm -rf "$dir"
	mkdir "$dir"
	cd "$dir"
	fill >&2
	touch "$dir/.complete"
fi
echo "$dir"
