#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# sample.sh KDIR OUTPUT [VARIABLE=VALUE]...
#
# Builds the sample driver as a stranger would: from a copy outside the tree,
# against what "make install-kernel" installs of the module in OUTPUT.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
kdir=$1 output=$(realpath "$2")
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

unset MAKEFLAGS MAKELEVEL CFLAGS LDFLAGS
make -s -C "$top" -o module install-kernel MODULE_DIR="$output" PREFIX="$work/prefix" DESTDIR= >/dev/null
cp -r "$top/kernel/samples" "$work/"
make -s -C "$kdir" M="$work/samples" TWQ_PREFIX="$work/prefix" CONFIG_DEBUG_INFO_BTF_MODULES= \
	KBUILD_EXTRA_SYMBOLS="$work/prefix/lib/twq/Module.symvers" "$@" modules >&2
cp "$work"/samples/*.ko "$output/"
