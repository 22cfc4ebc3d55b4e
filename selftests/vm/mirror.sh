#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Prints the Debian mirror that apt uses for this machine's own release.
set -euo pipefail

# shellcheck source=/dev/null
. /etc/os-release
# shellcheck disable=SC2016 # for apt
apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $VERSION_CODENAME" |
	sed -n 1p | grep . || {
	echo "apt knows no mirror of Debian: run 'make deps' on Debian 12 or 13" >&2
	exit 1
}
