#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Prints the cache folder that has the Linux source, after filling it if need be. The manual
# needs its kernel-doc.
set -euo pipefail

# shellcheck source=Documentation/cache.sh
. "$(dirname "$0")/cache.sh"

fill() {
	unpack linux-source-6.12
	tar -xf root/usr/src/linux-source-6.12.tar.xz --strip-components=1
	rm -rf root
}

cached source fill
