#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# demo.sh KERNEL: the same work in libtwq, here, and in twq.ko, in a guest.
set -euo pipefail

cd "$(dirname "$0")/../../.."
build=${BUILD:-build}
tree=/usr/include/openssl trace=selftests/common/replay/demo.trace
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

show_sums() {
	echo
	echo "$1"
	sed -n '1,2s/^/  /p' "$2"
	echo "  ... $(wc -l <"$2") files"
}

# "OUTCOME STATE WORKERS QUEUED RUNNING" in columns.
columns() {
	sed -E 's/.* => //; s/\| |[a-z]+=//g' "$1" |
		awk '{ printf "%-9s %-10s %2s %2s %-5s\n", $1, $2, $3, $4, $5 }'
}

echo "Hashing $tree and overloading a pool, here and in a Linux $1 guest..."
find $tree -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum >"$work/reference"
"$build/twqctl" sum $tree >"$work/user.sums"
"$build/twq-replay" --show $trace >"$work/user.steps"
selftests/vm/run.sh -k "$1" -p "$build/twq-replay" -f $tree -f $trace \
	"twqctl sum --kernel $tree && twq-replay --kernel --show $trace" >"$work/guest"
grep -v ' => ' "$work/guest" >"$work/kernel.sums"
grep ' => ' "$work/guest" >"$work/kernel.steps"

show_sums 'twqctl sum (libtwq: pthreads, io_uring)' "$work/user.sums"
show_sums 'twqctl sum --kernel (twq.ko: kthreads, kfifo)' "$work/kernel.sums"
cmp "$work/reference" "$work/user.sums"
cmp "$work/reference" "$work/kernel.sums"
printf '\nBoth agree with sha256sum, byte for byte.\n\n'

echo "A pool with $(sed -n 's/^pool //p' $trace); W is workers and Q is queued:"
heading='outcome   state       W  Q tasks'
printf '\n%-8s | %-32s | %s\n' '' userspace kernel
printf '%-8s | %s | %s\n' step "$heading" "$heading"
paste -d'|' <(sed 's/ => .*/ /' "$work/user.steps") <(columns "$work/user.steps" | sed 's/.*/ & /') \
	<(columns "$work/kernel.steps" | sed 's/^/ /')
cmp "$work/user.steps" "$work/kernel.steps"
printf '\nBoth took the same steps.\n'
