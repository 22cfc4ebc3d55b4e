#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Searches every state of each model that "make models" has built, and then has each
# mistake in flaws.pml caught.
set -uo pipefail

here=$(dirname "$(realpath "$0")")
cd "${BUILD:-$here/../../../build}/model" || exit
count=0 failed=0

# verdict MODEL FLAW REORDERS prints "holds", "fails" or what cut the search short.
verdict() {
	FLAW=$2 REORDERS=$3 "./$1" -E -n -b -m100000 -w21 >"$1.log" 2>&1
	if grep -q '^pan:1: assertion violated *[^ -]' "$1.log"; then
		echo fails
	elif grep -q 'errors: 0$' "$1.log" && ! grep -qi 'search not completed' "$1.log"; then
		echo holds
	else
		head -n 1 "$1.log"
	fi
}

# expect VERDICT DESCRIPTION MODEL FLAW REORDERS
expect() {
	local seen states

	seen=$(verdict "${@:3}")
	states=$(awk '/states, stored/ { print $1 }' "$3.log")
	count=$((count + 1))
	if [ "$seen" = "$1" ]; then
		echo "ok $count $3 $1 $2 ($states states)"
	else
		grep -E 'pan:|rror' "$3.log" | sed 's/^/# /'
		echo "not ok $count $3 $2: $seen"
		failed=1
	fi
}

echo 'TAP version 13'
for model in lock parker wait idle steal join; do
	expect holds 'as written' $model 0 1
done
while read -r _ name number _ model kind _; do
	name=$(tr 'A-Z_' 'a-z ' <<<"$name")
	expect fails "if $name" "$model" "$number" 1
	[ "$kind" != reordering ] || expect holds "in sequential memory if $name" "$model" "$number" 0
done < <(grep '^#define' "$here/flaws.pml")
echo "1..$count"
exit $failed
