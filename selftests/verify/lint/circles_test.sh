#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# Shows that circles.sh can fail, on a tree in which high.c calls low/low.c.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

circles=$(realpath "$(dirname "$0")/circles.sh")

make_tree() {
	mkdir low
	echo 'void low(void);' >low/low.h
	echo 'void high(void);' >high.h
	printf '#include "low.h"\nvoid low(void) {}\n' >low/low.c
	printf '#include "high.h"\n#include "low/low.h"\nvoid high(void) { low(); }\n' >high.c
}

check_tree() {
	cc -I. -c -o high.o high.c
	cc -I. -c -o low/low.o low/low.c
	LC_ALL=C "$circles" . 2>said
}

refused_with() {
	if check_tree; then false; fi
	grep -q "$1" said
}

test_a_tree_without_a_circle_passes() {
	make_tree
	check_tree
}

test_a_circle_of_includes_fails() {
	make_tree
	echo '#include "../high.h"' >>low/low.c
	refused_with 'contains a loop'
}

test_a_circle_of_calls_fails() {
	make_tree
	echo 'void high(void); void back(void) { high(); }' >>low/low.c
	refused_with 'contains a loop'
}

test_a_function_that_its_header_lacks_fails() {
	make_tree
	echo 'void hidden(void) {}' >>low/low.c
	echo 'void hidden(void); void other(void) { hidden(); }' >>high.c
	refused_with 'high.c uses hidden'
}

run_cases
