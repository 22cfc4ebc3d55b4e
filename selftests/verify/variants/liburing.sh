#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# liburing.sh ARCH
#
# Prints the cache folder that has `include` and `lib` of Debian's liburing for
# another architecture, after filling it if need be.
set -euo pipefail

# shellcheck source=Documentation/cache.sh
. "$(dirname "$0")/../../../Documentation/cache.sh"

fill() {
	use_architecture "$1"
	unpack liburing-dev
	mkdir lib
	mv root/usr/include .
	mv root/usr/lib/*/liburing.a lib
	rm -rf apt root
}

cached "liburing-${1:?usage: liburing.sh ARCH}" fill "$1"
