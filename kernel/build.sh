#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# build.sh KDIR OUTPUT [VARIABLE=VALUE]...
#
# Builds the module against KDIR. Kbuild writes beside the sources, so each
# kernel gets a tree of links to them in OUTPUT.
set -euo pipefail

top=$(realpath "$(dirname "$0")/..")
if [ ! -e "$1/Makefile" ]; then
	echo "no kernel build tree at '$1': install the kernel's headers, or set KDIR" >&2
	exit 1
fi
kdir=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
shift 2

# Objects of another kernel can look up to date.
if [ "$(cat "$output/.kdir" 2>/dev/null)" != "$kdir" ]; then
	find "$output" \( -name '*.o' -o -name '*.ko' \) -delete
	echo "$kdir" >"$output/.kdir"
fi
ln -sfn -t "$output" "$top"/{Kbuild,include}
for folder in kernel kernel/{dev,port}; do
	mkdir -p "$output/$folder"
	ln -sf -t "$output/$folder" "$top/$folder"/*.[ch]
done
unset MAKEFLAGS MAKELEVEL CFLAGS LDFLAGS
make -s -C "$kdir" -j"$(nproc)" M="$output" CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules >&2
