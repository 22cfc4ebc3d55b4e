#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# Installing from source, and building against what was installed.
# shellcheck source=selftests/shipping/common.sh
. "$(dirname "$0")/common.sh"

test_the_tarball_installs_with_the_callers_compiler_and_flags() {
	local lib=$PWD/stage/opt/twq/lib64 each

	unpack_tarball
	# Sphinx and the Linux source are not to be needed.
	mkdir traps
	ln -s /bin/false traps/sphinx-build
	PATH=$PWD/traps:$PATH TWQ_CACHE=/dev/null/cache make -s -j"$(nproc)" -C "twq-$version" install \
		DESTDIR="$PWD/stage" PREFIX=/opt/twq LIBDIR=/opt/twq/lib64 CC=clang \
		CPPFLAGS=-DFROM_CPPFLAGS CFLAGS='-O0 -Werror -frecord-command-line' \
		LDFLAGS=-Wl,--build-id=0xfeedc0de
	rm -r "twq-$version"
	for each in "$lib/libtwq.so" stage/opt/twq/bin/twqctl; do
		readelf -n -p .GCC.command.line "$each" >notes
		grep -q 'clang.*FROM_CPPFLAGS.* -O0' notes
		contains notes 'Build ID: feedc0de'
	done
	exits 1 grep -r "$PWD" "$lib/pkgconfig" "$lib/cmake"
	use_library "$lib"
	PKG_CONFIG_SYSROOT_DIR=$PWD/stage first_steps stage/opt/twq/bin
}

# deb_test.sh does the same for the packages and the man pages.
test_the_product_builds_and_installs_without_selftests() {
	local make=(make -s -j"$(nproc)" -C "twq-$version" CFLAGS=-O0 PREFIX="$PWD/prefix") kernel

	kernel=$("$top/selftests/vm/kernel.sh" 6.12)
	unpack_tarball
	rm -r "twq-$version/selftests"
	"${make[@]}" 2>said
	ls "twq-$version"/build/{libtwq.a,libtwq.so,twqctl}
	"${make[@]}" module install install-kernel install-dkms KDIR="$kernel/build" 2>>said
	exits 1 grep selftests said
	ls "twq-$version/build/twq.ko" prefix/lib/twq/twq.ko "prefix/src/twq-$version/dkms.conf"
	use_library "$PWD/prefix/lib"
	first_steps prefix/bin
}

test_the_tests_build_and_run_under_kselftest() {
	local linux

	linux=$("$top/selftests/vm/kernel.sh" source)
	make -s -C "$top/selftests" KSELFTEST="$linux/tools/testing/selftests" OUTPUT="$PWD" \
		LIBTWQ="$built/libtwq.a" "$PWD/abi_test" "$PWD/device_test"
	./abi_test
}

test_a_clone_installs_into_a_folder_with_an_odd_name() {
	local prefix="$PWD/my R&D"

	needs_a_checkout
	git clone -q "file://$top" clone
	make -s -j"$(nproc)" -C clone install PREFIX="$prefix" CFLAGS=-O0 >said
	[ -z "$(git -C clone status --porcelain)" ]
	rm -rf clone
	eval "$(grep export said)"
	first_steps "$prefix/bin"
}

test_the_tarball_is_the_tracked_files_and_repeatable() {
	unpack_tarball
	files_in "twq-$version" | cut -c3- | diff - <(git -C "$top" ls-files | sort)
	[ "$(cd "twq-$version" && echo *)" = \
		'CMakeLists.txt Documentation Kbuild LICENSE Makefile README.md include kernel selftests user' ]
	cp "$built/twq-$version.tar.gz" first
	git -C "twq-$version" init -q
	git -C "twq-$version" add -f .
	find "twq-$version" -exec touch -h {} +
	GIT_COMMITTER_DATE=$(git -C "$top" log -1 --format=%cI) git -C "twq-$version" \
		-c user.name=test -c user.email=test@example.org commit -q -m test
	make -s -C "twq-$version" dist
	cmp first "twq-$version/build/twq-$version.tar.gz"
}

test_uninstall_removes_all_of_twq_and_nothing_else() {
	local where=(DESTDIR="$PWD/stage" PREFIX=/usr)

	mkdir -p stage/usr/{lib/pkgconfig,include/linux,share/man/man3} module
	touch stage/usr/{lib/pkgconfig/other.pc,include/linux/other.h,share/man/man3/other.3}
	touch module/{twq.ko,Module.symvers}
	files_in stage >before
	(umask 077 && make_here -o module install install-{man,kernel,dkms} MODULE_DIR="$PWD/module" "${where[@]}")
	[ "$(files_in stage | wc -l)" -gt 100 ]
	[ -z "$(find stage -mindepth 1 ! -perm -044)" ]
	make_here uninstall BUILD="$PWD/nothing" "${where[@]}"
	files_in stage | diff before -
	[ -z "$(find stage -name '*twq*')" ]
	[ ! -e nothing ]
}

test_ldconfig_runs_only_for_a_folder_that_the_loader_searches() {
	mkdir mocks
	cat >mocks/ldconfig <<-END
		#!/bin/sh
		if [ \$# = 0 ]; then touch '$PWD/ran'; else echo '$PWD/known/lib: (from here)'; fi
	END
	chmod +x mocks/ldconfig
	PATH=$PWD/mocks:$PATH
	make_here install PREFIX="$PWD/unknown"
	make_here install PREFIX="$PWD/known" DESTDIR="$PWD/stage"
	[ ! -e ran ]
	make_here install PREFIX="$PWD/known"
	[ -e ran ]
}

test_each_header_compiles_alone() {
	local header compiler

	install_here
	for header in $(cd prefix/include && echo */*.h twq/api/*.h); do
		for compiler in {gcc,clang}' -xc -std=c11 -Wstrict-prototypes -Wshadow' {g++,clang++}' -xc++ -std=c++17'; do
			printf '#include <%s>\n' "$header" "$header" |
				$compiler -Wall -Wextra -Wpedantic -Wundef -Werror -Iprefix/include -fsyntax-only -
		done
	done
}

test_every_declared_function_is_exported_with_a_version_and_links_from_cxx() {
	install_here
	(cd prefix/include && printf '#include <%s>\n' */*.h) >all.h
	gcc -xc -Iprefix/include -fsyntax-only -aux-info prototypes all.h
	sed -n 's|^/\* prefix/.* extern [^(]*[ *]\([a-z0-9_]*\) (.*|\1|p' prototypes | sort >declared
	contains declared twq_submit
	nm -D --defined-only prefix/lib/libtwq.so | sed '/ A TWQ_/d; s/.* T \(.*\)@@TWQ_.*/\1/' |
		sort | diff declared -
	sed 's/.*/auto use_& = &;/' declared | cat all.h - >all.cpp
	g++ -std=c++17 -shared -fPIC -Wl,--no-undefined -Iprefix/include all.cpp -Lprefix/lib -ltwq
	readelf -d prefix/lib/libtwq.so | grep -F 'soname: [libtwq.so.0]'
	[ "$(pkg-config --modversion twq)" = "$version" ]
}

test_thread_sanitizer_sees_through_the_installed_library() {
	local compiler

	install_here
	for compiler in gcc clang; do
		CC=$compiler build_program sanitized "$top/selftests/shipping/sanitized.c" -fsanitize=thread
		setarch -R ./sanitized
		exits 66 setarch -R ./sanitized race
		[ "$(grep -c 'WARNING: ThreadSanitizer' err)" = 1 ]
	done
}

test_an_exception_that_leaves_a_task_ends_the_program_wherever_it_runs() {
	local where

	install_here
	CC=g++ build_program throwing "$top/selftests/shipping/throwing.cpp"
	for where in worker inline caller-runs new-thread join loop; do
		./throwing "$where"
	done
}

test_pkg_config_links_statically() {
	install_here
	extract_examples
	# shellcheck disable=SC2046 # one flag a word
	cc -static -o primes primes.c $(pkg-config --static --cflags --libs twq)
	./primes | cmp - primes.out
}

test_cmake_finds_a_moved_tree_and_checks_its_version() {
	install_here
	mv prefix moved
	cmake_example twq::static "$PWD/moved"
	ldd cmake/primes >libraries
	exits 1 grep libtwq libraries
	sed -i "s/(twq [0-9.]*/(twq $version.1/" CMakeLists.txt
	exits 1 cmake -S . -B cmake
	contains err "version: $version"
}

# subproject EXAMPLE [OPTION]...: builds and runs that project of the manual, which is extracted.
subproject() {
	cp "$1" CMakeLists.txt
	cmake -S . -B cmake "${@:2}"
	cmake --build cmake -j"$(nproc)"
	cmake/primes | cmp - primes.out
}

test_cmake_builds_the_library_as_a_subproject_whatever_the_parent_prefers() {
	mkdir 'my project'
	cd 'my project'
	extract_examples
	unpack_tarball
	mv "twq-$version" twq
	rm -r twq/selftests
	files_in twq >before
	cat >>subdirectory.cmake <<-END
		add_executable(dynamic primes.c)
		target_link_libraries(dynamic twq::twq)
	END
	subproject subdirectory.cmake -DCMAKE_C_STANDARD=99 -DCMAKE_C_EXTENSIONS=OFF \
		-DCMAKE_C_VISIBILITY_PRESET=hidden -DCMAKE_UNITY_BUILD=ON -DCMAKE_C_FLAGS='-DNDEBUG -Werror'
	files_in twq | diff before -
	ldd cmake/primes >libraries
	exits 1 grep libtwq libraries
	cmake/dynamic | cmp - primes.out
	ldd cmake/dynamic | grep -F "libtwq.so.0 => $PWD/cmake/twq/"
	diff <(nm -Dj --defined-only "$built/libtwq.so") <(nm -Dj --defined-only cmake/twq/libtwq.so)

	exits 1 cmake -S twq -B alone
	contains err 'run make'
	exits 1 cmake -S . -B .
	contains err "overwrite twq's Makefile"
	cmp twq/Makefile "$top/Makefile"
}

test_cmake_fetches_the_library_from_a_git_url() {
	needs_a_checkout
	extract_examples
	sed -i "s|file:///path/to/twq|\"file://$top\"|; s/GIT_TAG main/GIT_TAG $(git -C "$top" rev-parse HEAD)/" \
		fetch.cmake
	subproject fetch.cmake
}

run_cases
