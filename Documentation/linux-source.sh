#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Prints the cache folder that has the Linux source, after filling it if need be. The manual
# needs its kernel-doc. Debian's package is unpacked, never installed.
set -euo pipefail

cache=${TWQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twq}
dir=$cache/source

fill() {
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download linux-source-6.12
	dpkg -x linux-source-6.12_*.deb root
	rm linux-source-6.12_*.deb
	tar -xf root/usr/src/linux-source-6.12.tar.xz --strip-components=1
	rm -rf root
}

mkdir -p "$cache"
exec 9>"$dir.lock"
flock 9
if [ ! -e "$dir/.complete" ]; then
	echo "preparing the Linux source in $dir" >&2
	rm -rf "$dir"
	mkdir "$dir"
	cd "$dir"
	fill >&2
	touch "$dir/.complete"
fi
echo "$dir"
