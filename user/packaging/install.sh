#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# install.sh install|uninstall PART...
#
# Each part lists its files once, for both actions. targets.mk supplies the variables.
set -euo pipefail

action=$1
here=$(dirname "$0")

# Not every shell expands the tilde in "make PREFIX=~/dir".
absolute() {
	realpath -ms -- "${1/#\~\//$HOME/}"
}

prefix=$(absolute "${PREFIX:-/}")
libdir=$(absolute "${LIBDIR:?}")
prefix=${prefix%/}

# place PATH COMMAND...: COMMAND makes the file whose path is its last argument.
place() {
	local path=$DESTDIR$1 folder

	folder=$(dirname "$path")
	if [ "$action" = install ]; then
		mkdir -p "$folder"
		"${@:2}" "$path"
		return
	fi
	rm -f "$path"
	# Only twq's own folders go: others may have been there before.
	while [[ ($folder = */twq || $folder = */twq/api) && -d $folder ]]; do
		rmdir --ignore-fail-on-non-empty "$folder"
		[[ $folder = */api ]] || break
		folder=${folder%/api}
	done
}

# copy FOLDER FILE...
copy() {
	local file

	for file in "${@:2}"; do
		place "$1/${file##*/}" install -m 644 "$file"
	done
}

# fill_in TEMPLATE PATH
fill_in() {
	local text

	text=$(<"$1")
	text=${text//@VERSION@/$VERSION}
	text=${text//@PREFIX@/"${prefix// /\\ }"}
	text=${text//@LIBDIR@/"${libdir// /\\ }"}
	text=${text//@LIBDIR_TO_PREFIX@/"$(realpath -ms --relative-to="$libdir" "$prefix/")"}
	install -m 644 /dev/stdin "$2" <<<"$text"
}

# Makes the library findable where the loader looks, and elsewhere says how.
announce_library() {
	local PATH=$PATH:/sbin

	if [[ $'\n'$(ldconfig -vNX 2>/dev/null) = *$'\n'"$libdir:"* ]]; then
		ldconfig || echo "Run ldconfig as root." >&2
	elif [ "$action" = install ]; then
		echo "To build and run programs with this copy of libtwq:"
		printf '  export PKG_CONFIG_PATH=%q LD_LIBRARY_PATH=%q\n' "$libdir/pkgconfig" "$libdir"
	fi
}

part_user() {
	local name

	for name in include/twq/*.h; do
		[ "$name" = include/twq/kernel.h ] || copy "$prefix/include/twq" "$name"
	done
	copy "$prefix/include/twq/api" include/twq/api/*.h
	copy "$prefix/include/linux" include/uapi/linux/twq.h
	copy "$libdir" "$BUILD/libtwq.a" "$BUILD/libtwq.so.$VERSION"
	place "$libdir/$SONAME" ln -sf "libtwq.so.$VERSION"
	place "$libdir/libtwq.so" ln -sf "$SONAME"
	for name in pkgconfig/twq.pc cmake/twq/twq-config{,-version}.cmake; do
		place "$libdir/$name" fill_in "$here/${name##*/}.in"
	done
	place "$prefix/bin/twqctl" install "$BUILD/twqctl"
	place "$prefix/share/bash-completion/completions/twqctl" install -m 644 "$here/completion.sh"
	copy "$prefix/share/twq" "$here/twq_gdb.py"
	[ -n "$DESTDIR" ] || announce_library
}

# Removed by name, so that uninstalling needs no tool to make them again.
part_man() {
	local section

	for section in 1 3 9; do
		if [ "$action" = install ]; then
			copy "$prefix/share/man/man$section" "$BUILD/man/man$section"/*
		else
			rm -f "$DESTDIR$prefix/share/man/man$section"/{twqctl.1,twq_*,TWQ_*,devm_twq_*}
		fi
	done
}

part_kernel() {
	copy "$prefix/include/twq" include/twq/{twq,kernel,parallel,workqueue}.h
	copy "$prefix/include/twq/api" include/twq/api/*.h
	place "$prefix/bin/twq-convert" install kernel/convert.py
	copy "$prefix/lib/twq" "$MODULE_DIR"/{twq.ko,Module.symvers}
}

part_dkms() {
	local source=$prefix/src/twq-$VERSION folder

	rm -rf "${DESTDIR}${source:?}"
	[ "$action" = install ] || return 0
	copy "$source" Kbuild
	# The core's folders are found, so that a new one cannot be left out.
	for folder in kernel kernel/{dev,port} $(find include/twq/core -type d); do
		copy "$source/$folder" "$folder"/*.[ch]
	done
	copy "$source/include/twq" include/twq/{twq,kernel,parallel,workqueue}.h
	copy "$source/include/twq/api" include/twq/api/*.h
	copy "$source/include/uapi/linux" include/uapi/linux/twq.h
	place "$source/kernel/convert.py" install kernel/convert.py
	place "$source/dkms.conf" fill_in "$here/dkms.conf.in"
	place "$source/keep-symbols.sh" install "$here/keep-symbols.sh"
}

umask 022
for part in "${@:2}"; do
	"part_$part"
done
