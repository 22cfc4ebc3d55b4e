#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The userspace commands, in ways that need more than a guest's busybox.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../common/tap.sh"

top=$(realpath "$(dirname "$0")/../..")

test_streams_are_hashed_like_files() {
	head -c 700000 /dev/urandom >data
	sha256sum - /dev/null /proc/version - <data >expected
	exits 0 twqctl sum - /dev/null /proc/version - < <(cat data)
	cmp out expected
	exits 0 twqctl sum - /dev/null /proc/version - <data
	cmp out expected
}

test_forbidden_files_and_folders_are_reported() {
	local as_user=()

	mkdir -p tree/closed
	echo a | tee tree/a tree/secret >tree/z
	chmod 0 tree/closed tree/secret
	cp "$(command -v twqctl)" .
	[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	exits 1 "${as_user[@]}" ./twqctl sum tree
	sha256sum tree/a tree/z | cmp - out
	contains err 'tree/closed: Permission denied'
	contains err 'tree/secret: Permission denied'
}

peak_kib() {
	/usr/bin/time -f %M -o peak twqctl sum "$1" >out
	cat peak
}

test_memory_grows_only_with_the_page_of_names() {
	local base

	mkdir some many
	(cd some && seq 40000 | xargs touch)
	(cd many && seq 160000 | xargs touch)
	truncate -s 500M large
	base=$(peak_kib some)
	[ "$(peak_kib large)" -lt $((base + 2048)) ]
	# The page of names that is being sorted is still growing at this size, by 40 bytes a name.
	[ "$(peak_kib many)" -lt $((base + 6144)) ]
	find many -type f | LC_ALL=C sort | cmp - <(cut -c67- out)
}

test_closed_standard_descriptors_are_errors() {
	echo a >a
	exits 1 sh -c 'twqctl sum a <&- >&-'
	exits 1 sh -c 'twqctl sum - <&-'
	contains err '-: Bad file descriptor'
}

test_progress_shows_on_a_terminal() {
	echo a >a
	script -qec 'twqctl sum a >out' /dev/null >terminal
	contains terminal 'files, '
	sha256sum a | cmp - out
}

test_a_missing_module_is_named() {
	[ ! -e /dev/twq ] || skip 'the module is loaded here'
	exits 1 twqctl sum --kernel /dev/null
	contains err 'module is not loaded'
}

test_replay_shows_a_difference() {
	sed '5s/workers=2/workers=3/' "$top/selftests/traces/classic.trace" >wrong.trace
	exits 1 twq-replay wrong.trace
	contains err 'wrong.trace:5: submit 3'
	contains err 'expected: accepted | state=running workers=3'
	contains err 'seen:     accepted | state=running workers=2'
}

test_replay_refuses_what_is_no_trace() {
	: >empty
	printf 'pool max=1 core=1\njump 1 => ok | state=running\n' >odd
	exits 1 twq-replay empty odd missing
	contains err 'empty:0: the file has no steps'
	contains err 'odd:2: unknown step'
	contains err 'missing:0: cannot read'
}

# twq_join() is inline.
documented_functions() {
	sed -n 's/^ \* \([a-z0-9_]*\)() -.*/\1/p' "$@" | grep -vx twq_join | sort
}

test_each_shell_exports_what_its_headers_declare() {
	local headers=("$top"/include/twq/{,api/}*.h)

	nm -D --defined-only "$(dirname "$(command -v twqctl)")/libtwq.so" |
		sed -n 's/.* T \([^@]*\).*/\1/p' | sort |
		diff - <(documented_functions "${headers[@]/*kernel.h//dev/null}")
	sed -n 's/^EXPORT_SYMBOL_GPL(\(.*\));/\1/p' "$top"/kernel/{,*/}*.[ch] | sort |
		diff - <(documented_functions "$top"/include/twq/{api/*,kernel,parallel,workqueue}.h)
}

recorded() {
	grep -v '^#' "$top/selftests/user/abi/$1"
}

# Fails, and prints them, if the file `present` lacks any lines of the record $1.
lacks_nothing_of() {
	recorded "$1" >promised
	! grep -vxFf present promised
}

test_the_library_keeps_the_symbols_of_its_first_release() {
	local library

	library=$(dirname "$(command -v twqctl)")/libtwq.so
	objdump -p "$library" | grep -q 'SONAME  *libtwq\.so\.0$'
	nm -D --defined-only "$library" | sed -n 's/@@/@/; s/.* T //p' >present
	lacks_nothing_of library-symbols
	# A newer function in that node would let the loader start a program on too old a library.
	grep '@TWQ_0$' present | exits 1 grep -vxFf promised
}

test_the_module_keeps_the_interface_of_its_first_release() {
	grep -rh --include='*.[ch]' '^EXPORT_SYMBOL_GPL(' "$top/kernel" | sed 's/.*(\(.*\));/\1/' >present
	lacks_nothing_of module-symbols

	# The header needs so little of the kernel that its types can be checked without one.
	mkdir linux
	echo 'typedef long long s64; typedef unsigned long long u64; struct list_head {};' >linux/list.h
	"${CC:-cc}" -fsyntax-only -I. -I"$top/include" -include twq/kernel.h \
		-D'HAS_TYPE(name, type)=_Static_assert(__builtin_types_compatible_p(typeof(name), type), #name)' \
		"$top/selftests/user/abi/kernel.h"
}

# Options are read in order, so --help is reached only if those before it are accepted.
test_twqctl_keeps_the_commands_of_its_first_release() {
	local words

	recorded twqctl-commands >commands
	while read -ra words; do
		exits 0 twqctl "${words[@]}" --help
	done <commands
	exits 0 twqctl --version
}

run_cases
