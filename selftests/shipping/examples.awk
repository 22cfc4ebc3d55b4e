# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Writes each code block of reStructuredText that has a :name: to the file of that
# name. A block of C needs none: it is then named after its page and line.

function finish() {
	if (file)
		close(file)
	inside = blanks = started = 0
	file = ""
}

function depth() {
	return match($0, /[^ \t]/) - 1
}

inside && (FNR == 1 || (NF && depth() <= outer)) { finish() }

$1 == ".." && $2 ~ /^code(-block)?::$/ {
	inside = 1
	outer = depth()
	if (tolower($3) == "c") {
		file = FILENAME
		gsub(/.*\/|\.rst$/, "", file)
		file = file "-" FNR ".c"
	}
	next
}

!inside { next }
!NF { blanks += started; next }
!started && $1 == ":name:" { file = $2 }
!started && $1 ~ /^:[a-z-]+:$/ { next }

file {
	if (!started)
		margin = depth()
	for (started = 1; blanks; blanks--)
		print "" >file
	print substr($0, margin + 1) >file
}
