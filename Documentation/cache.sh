# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# Sourced by the scripts that fill folders of the cache from Debian's packages, which are unpacked
# and never installed. It is here because the manual builds without selftests/.

apt=(-o APT::Sandbox::User="$(id -un)")

# From here on apt works on lists of its own, with these options, and leaves the machine's alone.
use_own_lists() {
	mkdir -p apt/partial
	apt+=(-o Dir::Cache="$PWD/apt" -o Dir::State::Lists="$PWD/apt" -o Dir::State::Status=/dev/null
		-o Acquire::Languages=none "$@")
	apt-get -qq "${apt[@]}" update
}

use_architecture() {
	use_own_lists -o APT::Architecture="$1" -o APT::Architectures="$1"
}

# Unpacks packages into `root`.
unpack() {
	local deb

	apt-get -qq "${apt[@]}" download "$@"
	for deb in *.deb; do
		dpkg -x "$deb" root
		rm "$deb"
	done
}

# cached NAME COMMAND...
#
# Prints the path of that folder of the cache. Unless it is complete, COMMAND fills it first.
cached() {
	local dir=${TWQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/twq}/$1

	mkdir -p "${dir%/*}"
	exec 9>"$dir.lock"
	flock 9
	if [ ! -e "$dir/.complete" ]; then
		echo "preparing $dir" >&2
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir" || return
		"${@:2}" >&2
		touch "$dir/.complete"
	fi
	echo "$dir"
}
