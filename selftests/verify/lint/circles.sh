#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# circles.sh FOLDER
#
# Fails if the files in FOLDER depend on each other in a circle, where x.c and x.h count as one.
# FOLDER holds the sources with their objects beside them, as Kbuild leaves it. A file depends on
# what it includes and on what defines the symbols that it uses. Each such symbol must be declared
# in its own file's header or in a public one, so that the includes tell a reader the truth.
set -euo pipefail

public=$(realpath "$(dirname "$0")/../../../include/twq")
cd "$1"
mapfile -t sources < <(find -L . -type f -name '*.[ch]' -printf '%P\n')

# Prints "USER USED" for each include.
includes() {
	local file name

	for file in "${sources[@]}"; do
		sed -n 's/^# *include *"\(.*\)".*/\1/p' "$file" | while read -r name; do
			[ ! -e "$(dirname "$file")/$name" ] || name=$(dirname "$file")/$name
			name=$(realpath -ms --relative-to=. "$name")
			echo "${file%.?} ${name%.?}"
		done
	done
}

# Prints "USER USED SYMBOL" for each symbol that one object takes from another. A stock kernel
# builds no lockdep.o.
calls() {
	printf '%s\n' "${sources[@]}" | sed -n '/^lockdep/d; s/\.c$/.o/p' | xargs nm -APg | awk '
		{ sub(/\.o:$/, "", $1) }
		$3 == "U" { used[$1 " " $2] }
		$3 != "U" { home[$2] = $1 }
		END {
			for (use in used)
				if (split(use, part) && part[2] in home)
					print part[1], home[part[2]], part[2]
		}'
}

status=0
uses=$(calls)
while read -r user used symbol; do
	[ -n "$symbol" ] || continue
	grep -qsw "$symbol" "$used.h" "$public"/{,api/}*.h && continue
	echo "$user.c uses $symbol, which $used.h does not declare" >&2
	status=1
done <<<"$uses"
{
	includes
	cut -d' ' -f1,2 <<<"$uses"
} | tsort >/dev/null || status=1
exit $status
