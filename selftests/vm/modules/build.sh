#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# build.sh KDIR OUTPUT [VARIABLE=VALUE]...
#
# Builds twq.ko in OUTPUT, and beside it the test modules that the variables ask for.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
top=$(realpath "$here/../../..")

"$top/kernel/build.sh" "$@"
kdir=$1 output=$(realpath "$2")
shift 2

mkdir -p "$output/tests"
ln -sf -t "$output/tests" "$here"/{Kbuild,*.c}
unset MAKEFLAGS MAKELEVEL CFLAGS LDFLAGS
make -s -C "$kdir" -j"$(nproc)" M="$output/tests" TWQ_TOP="$top" CONFIG_DEBUG_INFO_BTF_MODULES= \
	KBUILD_EXTRA_SYMBOLS="$output/Module.symvers" "$@" modules >&2
find "$output/tests" -name '*.ko' -exec cp -pt "$output" {} +
