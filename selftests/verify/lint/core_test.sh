#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# Shows that core.sh can fail, on copies of the core.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../../common/tap.sh"

here=$(realpath "$(dirname "$0")")

# refused_with MESSAGE FILE LINE
refused_with() {
	cp -r "$here/../../../include/twq/core" .
	echo "$3" >>"core/$2"
	exits 1 "$here/core.sh" core
	contains out "$1"
}

test_an_include_that_points_downwards_fails() {
	refused_with 'not above it' task/state.h '#include <twq/core/timer/schedule.h>'
}

test_a_header_that_is_not_listed_fails() {
	refused_with 'does not list' task/new.h ''
}

test_a_declaration_ahead_fails() {
	refused_with 'ahead' task/state.h 'static void twq_later(struct twq_pool *pool);'
}

test_reaching_into_another_part_fails() {
	refused_with 'outside worker' task/state.h 'pool->workers.busy++;'
}

test_naming_a_layer_fails() {
	refused_with 'a group' task/state.h '/* a group */'
}

test_knowing_a_shell_fails() {
	refused_with __KERNEL__ group/group.h '#ifdef __KERNEL__'
}

test_a_large_centre_fails() {
	refused_with 'lines, and may have' task/state.h "$(seq 9999)"
}

run_cases
