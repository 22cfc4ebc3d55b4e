#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Style checks on all code, and type checks on the product's. Runs them all, then fails if any did.
set -uo pipefail

cd "$(dirname "$0")/../../.." || exit
build=${BUILD:-build}/lint
linux=$(selftests/vm/kernel.sh source) || exit
stock=$(selftests/vm/kernel.sh 6.12) || exit
failed=()

files() {
	git ls-files --cached --others --exclude-standard -- "$@"
}

lint() {
	echo "lint: $1"
	"${@:2}" || failed+=("$1")
}

formatting() {
	files '*.[ch]' '*.cpp' | xargs clang-format --dry-run -Werror
}

# It takes its options from .checkpatch.conf.
checkpatch() {
	local run=(xargs -P "$(nproc)" -n 20 "$linux/scripts/checkpatch.pl" --file)

	files '*.[ch]' ':!selftests' | "${run[@]}" &&
		files 'selftests/vm/modules/*.c' ':!selftests/vm/modules/kunit.c' | "${run[@]}" &&
		# Lists of cases are macros that expand to declarations.
		files 'selftests/*.[ch]' |
		"${run[@]}" --ignore COMPLEX_MACRO,MACRO_ARG_UNUSED,TRAILING_SEMICOLON
}

kernel_doc() {
	files 'include/twq/*.h' 'include/uapi/*.h' | xargs "$linux/scripts/kernel-doc" -none -Werror
}

scripts() {
	files '*.sh' .ci/run | xargs shellcheck -x &&
		files '*.py' | xargs mypy --strict --cache-dir "$build/mypy"
}

warnings() {
	MAKEFLAGS='' make -s -j"$(nproc)" all BUILD="$build" CFLAGS='-O2 -Werror -Wshadow'
}

tidy() {
	local libraries

	read -ra libraries < <(pkg-config --cflags glib-2.0)
	files 'user/*.c' | xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- \
		-D_GNU_SOURCE -Iinclude -Iinclude/uapi -Iuser "${libraries[@]/#-I/-isystem}" \
		-isystem /usr/share/include/llhttp 2>&1 | grep -v 'warnings\? generated'
	[ "${PIPESTATUS[1]}" = 0 ]
}

# Only what sparse says of twq's own files counts. Locks pass between functions
# in ways that it cannot follow, so their balance is left to lockdep.
sparse() {
	local said

	said=$(selftests/vm/modules/build.sh "$stock/build" "$build/module" C=2 CF=-Wno-context \
		W=1 TWQ_BENCH=m TWQ_TORTURE=m TWQ_WORK=m KCFLAGS=-Werror 2>&1) || {
		echo "$said"
		return 1
	}
	! grep -E "(lint/module|$PWD/(include|selftests))/.*(warning|error)" <<<"$said"
}

quietly() {
	local said

	said=$("$@" 2>&1) || {
		echo "$said"
		return 1
	}
}

# It reads the objects that sparse's build has left.
module_has_no_circle() {
	quietly selftests/verify/lint/circles_test.sh &&
		selftests/verify/lint/circles.sh "$build/module/kernel"
}

core_has_its_shape() {
	quietly selftests/verify/lint/core_test.sh && selftests/verify/lint/core.sh include/twq/core
}

lint clang-format formatting
lint checkpatch checkpatch
lint kernel-doc kernel_doc
lint 'shellcheck and mypy' scripts
lint 'compiler warnings' warnings
lint clang-tidy tidy
lint sparse sparse
lint 'the module has no circle' module_has_no_circle
lint 'the core has its shape' core_has_its_shape
[ ${#failed[@]} = 0 ] || {
	printf 'lint failed: %s\n' "${failed[@]}"
	exit 1
}
