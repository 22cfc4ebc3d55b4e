# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash
#
# Sourced by shell tests, which also run under the guest's busybox. A case is a
# function. It runs in an empty folder, and any command that fails ends it.

# Fails unless the command exits with status $1. Leaves its output in `out` and `err`.
exits() {
	local expected=$1 status=0

	shift
	"$@" >out 2>err || status=$?
	[ $status = "$expected" ] && return
	echo "'$*' exited with $status, not $expected"
	cat err
	return 1
}

contains() {
	grep -qF -- "$2" "$1" && return
	echo "$1 lacks '$2':"
	head -n 20 "$1"
	return 1
}

wait_for() {
	local tries=1200

	until "$@"; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || return 1
		sleep 0.05
	done
}

skip() {
	echo "$*"
	exit 4
}

# Runs every function of the calling script whose name starts with test_, or with $ONLY.
run_cases() {
	local name work status count=0 failed=0

	echo 'TAP version 13'
	# shellcheck disable=SC2013 # one name a word
	for name in $(sed -n "s/^\(${ONLY:-test_}[a-z0-9_]*\)() {\$/\1/p" "$0"); do
		count=$((count + 1))
		work=$(mktemp -d)
		chmod 755 "$work"
		(
			set -e
			cd "$work"
			$name
		) >"$work.log" 2>&1 </dev/null
		status=$?
		[ $status = 0 ] || sed 's/^/# /' "$work.log"
		case $status in
		0) echo "ok $count $name" ;;
		4) echo "ok $count $name # SKIP" ;;
		*) echo "not ok $count $name" && failed=1 ;;
		esac
		chmod -R u+rwx "$work"
		rm -rf "$work" "$work.log"
	done
	echo "1..$count"
	exit $failed
}
