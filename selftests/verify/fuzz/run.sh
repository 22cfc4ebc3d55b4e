#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# run.sh [SECONDS]
#
# Runs the fuzzers that "make fuzzers" has built: for SECONDS between them, adding to
# a corpus that is kept, or else for a fixed number of inputs from a fixed seed.
set -uo pipefail

here=$(dirname "$(realpath "$0")")
cd "${BUILD:-$here/../../../build}/variants/fuzz/fuzz" || exit
seconds=${1:-} count=0 failed=0

# fuzz NAME INPUTS
fuzz() {
	local options=(-seed=1 -runs="$2")

	if [ -n "$seconds" ]; then
		mkdir -p "$1.corpus"
		options=(-max_total_time=$(((seconds + 1) / 2)) "$1.corpus")
	fi
	count=$((count + 1))
	if setarch -R "./$1" -dict="$here/words" -max_len=600 -timeout=60 -artifact_prefix="$PWD/" \
		-seed_inputs="$(printf '%s,' "$here"/seeds/* | sed 's/,$//')" "${options[@]}" \
		>"$1.log" 2>&1; then
		grep -a DONE "$1.log" | sed 's/^#/# inputs: /'
		echo "ok $count $1"
	else
		tail -n 50 "$1.log" | sed 's/^/# /'
		echo "not ok $count $1"
		failed=1
	fi
}

echo 'TAP version 13'
fuzz settings 50000
fuzz sections 10000
echo "1..$count"
exit $failed
