# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# Sourced by the tests of what twq ships. They work outside the checkout, as a user would.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../common/tap.sh"

top=$(realpath "$(dirname "$0")/../..")
built=$(realpath "${BUILD:-$top/build}")
version=$("$built/twqctl" --version | cut -d' ' -f2)
unset BUILD MAKEFLAGS MAKELEVEL PREFIX LIBDIR DESTDIR
export LC_ALL=C

# What takes long is made once, here, for all of a script's cases.
shared=$(mktemp -d)
trap 'rm -rf "$shared"' EXIT

# once FUNCTION: runs it in the folder $shared/FUNCTION, unless it has succeeded there.
once() {
	[ ! -e "$shared/$1/.done" ] || return 0
	rm -rf "${shared:?}/$1"
	mkdir "$shared/$1"
	(
		cd "$shared/$1" || exit
		"$1"
		touch .done
	)
}

make_here() {
	make -s -C "$top" BUILD="$built" "$@"
}

# use_library LIBDIR
use_library() {
	export PKG_CONFIG_PATH=$1/pkgconfig LD_LIBRARY_PATH=$1
}

# Installs what is built already as $prefix.
install_here() {
	prefix=$PWD/prefix
	make_here install PREFIX="$prefix" >/dev/null
	use_library "$prefix/lib"
}

needs_a_checkout() {
	[ -e "$top/.git" ] || skip 'this is no git checkout'
}

# Leaves the source in twq-$version.
unpack_tarball() {
	needs_a_checkout
	make_here dist
	tar -xf "$built/twq-$version.tar.gz"
}

# build_program NAME SOURCE [FLAG]...
build_program() {
	local flags

	# Not -r: pkg-config escapes the spaces in a path.
	# shellcheck disable=SC2162
	read -a flags < <(pkg-config --cflags --libs twq)
	"${CC:-cc}" -Wall -Wextra -Werror -o "$@" "${flags[@]}"
}

# A user's first two steps, with the library in use and the twqctl in folder $1.
first_steps() {
	# shellcheck disable=SC2016 # Markdown's backquotes
	sed -n '/^```c$/,/^```$/{/^```/!p;/^```$/q}' "$top/README.md" >example.c
	build_program example example.c
	ldd example >libraries
	contains libraries "libtwq.so.0 => $LD_LIBRARY_PATH/"
	[ "$(./example)" = 49 ]
	"$1/twqctl" sum example example.c | cmp - <(sha256sum example example.c)
}

# Writes the manual's examples into the working directory. $1 may name another source tree.
# shellcheck disable=SC2120
extract_examples() {
	awk -f "$top/selftests/shipping/examples.awk" "${1:-$top}"/Documentation/*.rst
}

# Builds and runs the manual's CMake project, with target $1, against the prefix $2.
cmake_example() {
	extract_examples
	sed -i "s/twq::twq/$1/" CMakeLists.txt
	cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$2"
	cmake --build cmake
	env -u LD_LIBRARY_PATH cmake/primes | cmp - primes.out
}

files_in() {
	(cd "$1" && find . ! -type d | sort)
}
