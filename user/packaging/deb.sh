#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# deb.sh VERSION OUTPUT
#
# Builds the Debian packages in a copy of the source, since dpkg wants debian/ at its top.
set -euo pipefail

version=$1 output=$2
source=$output/twq-$version

rm -rf "$output"
mkdir -p "$source"
cp -R Kbuild LICENSE Makefile README.md Documentation include kernel user user/packaging/debian \
	"$source"
# debhelper moves HOME, and with it the cache that kernel-doc is in.
linux=$(Documentation/linux-source.sh)
export TWQ_CACHE=${linux%/*}
cd "$source"
cat >debian/changelog <<END
twq ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END
cat LICENSE - >debian/copyright <<END

On Debian, the GNU General Public License is in /usr/share/common-licenses/GPL-2.
END
# The calling make's variables are not the packages'.
unset MAKEFLAGS MAKELEVEL BUILD DESTDIR CFLAGS CPPFLAGS LDFLAGS
dpkg-buildpackage --build=binary --no-sign --no-pre-clean >../log 2>&1 || {
	tail -n 40 ../log >&2
	exit 1
}
