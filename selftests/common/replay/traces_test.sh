#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# traces_test.sh [--kernel]: every step of every recorded trace, in either shell.
count=0 failed=0

for trace in "$(dirname "$0")"/../../traces/*.trace; do
	count=$((count + 1))
	steps=$(grep -c ' => ' "$trace")
	if twq-replay "$@" "$trace" | grep -q ": $steps steps replayed, 0 differences"; then
		echo "ok $count $(basename "$trace"), $steps steps"
	else
		echo "not ok $count $(basename "$trace")"
		failed=1
	fi
done
echo "1..$count"
exit $failed
