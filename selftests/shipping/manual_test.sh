#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The manual builds, and its examples work. Each block of C is a whole program or
# module; if it is named X.c, a block named X.out is what it prints or logs.
# shellcheck source=selftests/shipping/common.sh
. "$(dirname "$0")/common.sh"

is_module() {
	grep -q '<linux/module.h>' "$1"
}

needs_the_device() {
	grep -q '<linux/twq.h>' "$1"
}

# printed_as_shown EXAMPLE OUTPUT
printed_as_shown() {
	[ ! -e "$1.out" ] || diff -u "$1.out" "$2"
}

test_the_manual_builds_without_a_warning_and_lists_every_function() {
	local name

	exits 0 make -s -C "$top" docs BUILD="$PWD"
	[ "$(grep -cvE '^  (MAN|SPHINX) ' err)" = 0 ]
	{
		nm -D --defined-only "$built/libtwq.so" | sed -n 's/.* T \([^@]*\).*/\1/p'
		awk '{ print $2 }' "$built/module-6.12/Module.symvers"
	} | sort -u >exported
	contains exported twq_submit_atomic
	while read -r name; do
		grep -qF "id=\"c.$name\"" html/reference/*.html
		compgen -G "man/man[39]/$name.[39]" >/dev/null
	done <exported
	groff -man -t -ww -z man/man*/* 2>&1 | diff /dev/null -
	man -l man/man3/twq_submit.3 >page
	contains page '#include <twq/twq.h>'
	contains page 'twq_submit - have a task run'
}

test_every_block_of_c_is_extracted() {
	extract_examples
	[ "$(cat "$top"/Documentation/*.rst | grep -ciE '^\s*\.\. (source)?code(-block)?:: c$')" = \
		"$(find . -name '*.c' | wc -l)" ]
	for output in *.out; do
		[ -e "${output%.out}.c" ]
	done
}

test_the_programs_print_what_is_shown() {
	local source

	install_here
	extract_examples
	for source in *.c; do
		if is_module "$source" || needs_the_device "$source"; then
			continue
		fi
		echo "$source"
		build_program program "$source" -fsanitize=address
		timeout 60 ./program >seen
		printed_as_shown "${source%.c}" seen
	done
	sh -e with-pkg-config.sh | cmp - primes.out
}

test_the_modules_and_commands_work_in_a_guest() {
	local source name modules=() programs=()

	install_here
	make_here -o module install-kernel MODULE_DIR="$built/module-6.12" PREFIX="$prefix"
	mkdir examples
	cd examples
	extract_examples
	for source in *.c; do
		name=${source%.c}
		if is_module "$source"; then
			modules+=("$name")
			grep -qw "$name.o" Kbuild || echo "obj-m += $name.o" >>Kbuild
			echo "dmesg -c >/dev/null; insmod $name.ko; rmmod $name.ko" >>guest.sh
			echo "dmesg | sed 's/^[^]]*] /$name> /'" >>guest.sh
		elif needs_the_device "$source"; then
			programs+=("$name")
			build_program "$name" "$source" -static
			echo "./$name >seen; sed 's/^/$name> /' seen" >>guest.sh
		fi
	done
	[ ${#modules[@]} != 0 ]
	[ ${#programs[@]} != 0 ]
	KDIR=$("$top/selftests/vm/kernel.sh" 6.12)/build TWQ_PREFIX=$prefix KCFLAGS=-Werror sh -e with-kbuild.sh
	BUILD=$built "$top/selftests/vm/run.sh" -k 6.12 -f "$PWD" \
		'sh -e guest.sh && sh -e session.sh && sh -e debugfs.sh' >../seen
	for name in "${modules[@]}" "${programs[@]}"; do
		printed_as_shown "$name" <(sed -n "s/^$name> //p" ../seen)
	done
}

test_the_timeline_is_what_a_pool_does() {
	extract_examples
	"$built/twq-replay" timeline.trace
}

test_the_synopsis_is_twqctls_own() {
	extract_examples
	"$built/twqctl" --help | sed -n 's/^  \([a-z]*\) .*/\1/p' | xargs -I{} "$built/twqctl" {} --help |
		sed -n 's/ *$//; s/^Usage: //p' | diff synopsis.txt -
}

# shellcheck disable=SC2016 # reStructuredText's backquotes
test_every_setting_is_listed_and_every_advised_one_is_valid() {
	local settings

	install_here
	build_program keys "$top/selftests/shipping/keys.c"
	./keys >keys.txt
	sed -n '/^key  *default/,/^$/s/^``\([a-z-]*\)``.*/\1/p' "$top/Documentation/settings.rst" |
		sort | diff <(sort keys.txt) -
	grep -oE '``[a-z-]+=[^`]*``' "$top/Documentation/sizing.rst" | tr -d '`' >advised
	contains advised ordered=on
	while read -r settings; do
		"$built/twqctl" sum --pool "$settings" /dev/null
	done <advised
}

run_cases
