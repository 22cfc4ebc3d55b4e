#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# kernel.sh 6.1|6.12|debug|source
#
# Prints the cache folder of a guest kernel, after filling it if need be. The
# folder has `vmlinuz` and `build`, the tree to build modules against; `source`
# is the Linux source tree itself. Packages are unpacked, never installed.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
cache=${TWQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twq}

# The dependencies of package $1 whose names match $2.
depends() {
	apt-cache depends "$1" 2>/dev/null |
		awk -v want="$2" '/Depends:/ && $2 ~ want { print $2; n++ } END { exit !n }' || {
		echo "apt does not know $1: run 'make deps' on Debian 12" >&2
		return 1
	}
}

unpack() {
	local deb

	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"
	for deb in *.deb; do
		dpkg -x "$deb" root
		rm "$deb"
	done
}

fill_stock() {
	local image headers parts release

	image=$(depends "linux-image-$1" '^linux-image-')
	headers=$(depends "linux-headers-$1" '^linux-headers-')
	parts=$(depends "$headers" '^linux-(headers|kbuild)-')
	# shellcheck disable=SC2086 # one package a word
	unpack "$image" "$headers" $parts
	release=${headers#linux-headers-}
	mv "root/boot/vmlinuz-$release" vmlinuz
	rm -rf root/lib/modules root/usr/lib/modules
	ln -s "root/usr/src/$headers" build
	# The packaged makefile names the common headers by their installed path.
	sed -i "s| /usr/src/| $PWD/root/usr/src/|" build/Makefile
}

fill_debug() {
	local source option

	source=$("$here/kernel.sh" source)
	echo "building the debug kernel; this takes about five minutes, once"
	unset MAKEFLAGS MAKELEVEL CC CFLAGS LDFLAGS
	make -s -C "$source" O="$PWD/build" tinyconfig >build.log
	"$source/scripts/kconfig/merge_config.sh" -m -O build build/.config \
		"$here/debug.config" >>build.log
	make -s -C build olddefconfig
	# A check that Kconfig dropped would pass for ever.
	while read -r option; do
		grep -qxF "$option" build/.config || {
			echo "the debug kernel lacks $option"
			return 1
		}
	done < <(grep '^CONFIG_' "$here/debug.config")
	make -s -C build -j"$(nproc)" bzImage modules
	cp build/arch/x86/boot/bzImage vmlinuz
}

case ${1:-} in
6.1) dir=$cache/6.1 fill=(fill_stock cloud-amd64) ;;
6.12) dir=$cache/6.12 fill=(fill_stock 6.12-cloud-amd64) ;;
source) exec "$here/../../Documentation/linux-source.sh" ;;
debug) dir=$cache/debug-$(sha256sum <"$here/debug.config" | cut -c1-12) fill=(fill_debug) ;;
*)
	echo "unknown kernel '${1:-}': choose 6.1, 6.12 or debug" >&2
	exit 2
	;;
esac

mkdir -p "$cache"
exec 9>"$dir.lock"
flock 9
if [ ! -e "$dir/.complete" ]; then
	echo "preparing kernel '$1' in $dir" >&2
	rm -rf "$dir"
	mkdir "$dir"
	cd "$dir"
	"${fill[@]}" >&2
	touch "$dir/.complete"
fi
echo "$dir"
