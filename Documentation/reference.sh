#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# reference.sh rst|man VERSION OUTPUT
#
# Turns the public headers' comments into a manual page for each header, or a man
# page for each name. kernel-doc comes from the Linux source.
set -euo pipefail

format=$1 version=$2 output=$3
linux=$(Documentation/linux-source.sh)

kernel_doc() {
	"$linux/scripts/kernel-doc" -Werror "$@"
}

write_rst() {
	local title="<$2>" rule

	rule=${title//?/=}
	{
		printf '%s\n%s\n' "$title" "$rule"
		# The first sed leaves out the empty definition of a struct whose fields are all private.
		kernel_doc -rst -sphinx-version 3.1 "$1" |
			sed -zE 's/\*\*Definition\*\*::\s+struct \w+ \{\s+\};\s+\*\*Members\*\*/Its fields are private./g' |
			sed -E "/^\.\. c:/!s/\b(${functions// /|})\(\)/:c:func:\`\1\`/g"
	} >"$output/${2//[\/.]/-}.rst"
}

# kernel-doc writes one stream, headed for the kernel's own manual.
write_man() {
	local section=3

	[ "$2" != twq/twq.h ] || return 0 # it only includes the others
	[ "$2" != twq/api/linux_names.h ] || return 0 # it only renames
	[ "$2" != twq/kernel.h ] || section=9
	mkdir -p "$output/man$section"
	kernel_doc -man -no-doc-sections "$1" | awk -F'"' -v folder="$output/man$section" \
		-v section=$section -v header="${2/#twq\/api\/*/twq/twq.h}" -v version="$version" '
		/^\.TH / {
			close(page)
			name = $4
			suffix = section (sub(/^[a-z]+ /, "", name) ? "type" : "")
			page = folder "/" name "." suffix
			printf ".TH %s %s \"%s\" \"twq %s\" \"twq manual\"\n", name, suffix, $6, version >page
			print ".nh\n.ad l" >page
			next
		}
		previous == ".SH NAME" { $0 = name substr($0, index($0, " \\- ")); gsub(/[@%]/, "") }
		previous == ".SH SYNOPSIS" { print ".B #include <" header ">\n.PP" >page }
		/^\.BI / { sub(/ "  "/, "\" \"") }
		/^\.SH / { $0 = toupper($0) }
		# What is left of a private member.
		$0 != ".BI \"" { print >page }
		{ previous = $0 }'
}

functions=$(sed -n 's/^ \* \([a-z0-9_]*\)() -.*/\1/p' include/twq/{,api/}*.h | xargs)
mkdir -p "$output"
for header in include/twq/{,api/}*.h include/uapi/linux/twq.h; do
	name=${header#include/}
	"write_$format" "$header" "${name#uapi/}"
done
