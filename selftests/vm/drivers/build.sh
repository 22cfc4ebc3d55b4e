#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# build.sh KDIR MODULE_DIR OUTPUT
#
# Builds loop, dm-crypt and dm-delay from the Linux source twice: as they are, into OUTPUT/linux,
# and converted, into OUTPUT/twq. It uses only what "make install-kernel" installs of the
# module in MODULE_DIR. OUTPUT/linux also gets the null cipher.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../../..")
kdir=$1 module=$(realpath "$2") output=$(realpath -m "$3")
linux=$("$top/selftests/vm/kernel.sh" source)
prefix=$output/prefix

unset MAKEFLAGS MAKELEVEL CFLAGS LDFLAGS
make -s -C "$top" -o module install-kernel MODULE_DIR="$module" PREFIX="$prefix" DESTDIR= >/dev/null
for kind in linux twq; do
	work=$output/source/$kind
	mkdir -p "$work" "$output/$kind"
	cp -p "$linux"/drivers/{block/loop.c,md/{dm-crypt.c,dm-audit.h,dm-delay.c}} "$work/"
	echo 'obj-m := loop.o dm-crypt.o dm-delay.o' >"$work/Kbuild"
	if [ "$kind" = twq ]; then
		"$prefix/bin/twq-convert" "$work"/{loop.c,dm-crypt.c,dm-audit.h,dm-delay.c}
	else
		cp -p "$linux/crypto/crypto_null.c" "$work/"
		echo 'obj-m += crypto_null.o' >>"$work/Kbuild"
	fi
	make -s -C "$kdir" -j"$(nproc)" M="$work" KCFLAGS="-I$prefix/include" CONFIG_DEBUG_INFO_BTF_MODULES= \
		KBUILD_EXTRA_SYMBOLS="$prefix/lib/twq/Module.symvers" modules >&2
	cp "$work"/*.ko "$output/$kind/"
done
