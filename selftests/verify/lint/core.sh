#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# core.sh FOLDER
#
# Holds the core in FOLDER to its shape, and prints what breaks it.
set -uo pipefail

cd "$1" || exit
centre=(lib/*.h config/*.h queue/*.h task/*.h worker/*.h submit/*.h pool/*.h)
most_lines=5500

includes_of() {
	sed -n 's|^#include <twq/core/\(.*\)>$|\1|p' "$1"
}

# core.h lists the headers in order, and those that it leaves to a shell come last.
includes_point_upwards() {
	local file included above=' '

	for file in $(includes_of core.h) io/task.h io/io.h; do
		for included in $(includes_of "$file"); do
			[[ $above = *" $included "* ]] || echo "$file includes $included, which is not above it"
		done
		above+="$file "
	done
	for file in layers.h */*.h; do
		[[ $above = *" $file "* ]] || echo "core.h does not list $file"
	done
}

nothing_is_declared_ahead() {
	grep -lPz '\nstatic [^=;{}]*\);\n' ./*/*.h | sed 's/$/ declares a function ahead/'
}

# A part's fields are its own.
nobody_reaches_in() {
	local part fields

	while read -r part fields; do
		grep -nE "pool->($fields)\b" ./*/*.h | grep -v "^\./$part/" | sed "s/^/outside $part: /"
	done <<-END
		queue queue
		task tasks|stalls
		worker workers|idle
		submit admission
		pool life|timers
	END
}

the_centre_names_no_layer() {
	grep -niE 'group|periodic|schedul|twq_io|\bI/O|uring\b' "${centre[@]}" | grep -vi during
}

the_centre_includes_no_layer() {
	local file included

	for file in "${centre[@]}"; do
		for included in $(includes_of "$file"); do
			[[ " ${centre[*]} base.h port.h " = *" $included "* ]] || echo "$file includes the layer $included"
		done
	done
}

the_core_knows_no_shell() {
	grep -nE '__KERNEL__|#include *("|<[^t])' ./*.h ./*/*.h
}

the_centre_is_small() {
	local lines

	lines=$(cat "${centre[@]}" | wc -l)
	[ "$lines" -le $most_lines ] || echo "the centre has $lines lines, and may have $most_lines"
}

! {
	includes_point_upwards
	nothing_is_declared_ahead
	nobody_reaches_in
	the_centre_names_no_layer
	the_centre_includes_no_layer
	the_core_knows_no_shell
	the_centre_is_small
	true
} | grep .
