#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The gdb commands and the bash completion, as installed.
# shellcheck source=selftests/shipping/common.sh
. "$(dirname "$0")/common.sh"

debug() {
	timeout 120 gdb -nx -batch -iex 'set debuginfod enabled off' -x prefix/share/twq/twq_gdb.py "$@"
}

test_gdb_lists_pools_workers_and_tasks_live_and_from_a_core() {
	local listings=(-ex 'twq pools' -ex 'twq workers' -ex 'twq queue web')

	install_here
	build_program debuggee "$top/selftests/shipping/debuggee.c" -g -pthread
	cat >expected <<-END
		over: terminated workers=0 active=0 waiting=0 core=1 max=1 pool
		quiet: running workers=1 active=0 waiting=0 core=1 max=2 pool
		web: running workers=1 active=1 waiting=8 core=1 max=1 pool
		quiet: worker=1 thread idle
		web: worker=1 thread running serve(0x1)
		web: queued serve(0x2) task
		web: queued serve(0x3)
		web: queued serve(0x4)
		web: spilled serve(0x5)
		web: blocked serve(0x6)
		web: timer serve(0x7) task
		web: timer serve(0x8) task
		web: timer serve(0x9) task
	END
	MALLOC_ARENA_MAX=1 debug -ex 'break ready' -ex run "${listings[@]}" -ex 'gcore core' debuggee >live
	debug "${listings[@]}" debuggee core >dead
	for seen in live dead; do
		sed -En 's/(pool|task|thread)=[0-9a-fx]+/\1/; /^(web|quiet|over): /p' "$seen" | diff expected -
	done
	debug -ex "thread apply $(sed -n 's/^web: .* thread=\([0-9]*\).*/\1/p' dead) bt" debuggee core >stack
	contains stack 'in serve (arg=0x1)'
	exits 1 debug -ex 'twq queue nothing' debuggee core
	contains err "no pool is named 'nothing'"
	exits 1 debug -ex 'twq pools' debuggee
	contains err 'libtwq is not loaded yet'
}

# Types $1 into an interactive bash, and prints every word that it offers for the last.
offers() {
	local typed="twqctl $1"

	printf '%s\e*\001echo \n' "$typed" | INPUTRC=/dev/null HISTFILE=/dev/null \
		setsid -w bash --noprofile --rcfile bashrc -i 2>/dev/null |
		sed "s|^${typed%"${typed##*[ =]}"}||"
}

completes() {
	diff <(echo "$2") <(offers "$1")
}

prepare_bash() {
	install_here
	export PATH=$prefix/bin:$PATH XDG_DATA_DIRS=$prefix/share
	echo '. /usr/share/bash-completion/bash_completion' >bashrc
}

test_bash_completes_commands_options_and_files() {
	prepare_bash
	touch data-1 data-2
	completes 's' 'scrub set shutdown stats submit sum'
	completes 'sum --' '--help --kernel --pool'
	completes 'stats --' '--help --json --prometheus'
	completes 'sum --kernel da' 'data-1 data-2'
	completes 'scrub --slow 1s da' 'data-1 data-2'
	completes 'scrub --slow da' 'da'
	completes 'submit --count 2 web s' 'sha256 sleep spin'
	completes 'submit web sha256 da' 'data-1 data-2'
	completes 'nonsense da' 'da'
}

test_bash_completes_every_setting() {
	prepare_bash
	build_program keys "$top/selftests/shipping/keys.c"
	completes 'create web ' "$(./keys | sed '/^name$/d; s/$/=/' | sort | xargs)"
	completes 'set web max=2 policy=d' 'discard discard-oldest'
	completes 'sum --pool growth=' 'auto blocked eager queue-first'
}

test_bash_completes_the_kernels_pools() {
	prepare_bash
	cat >guest.sh <<-END
		twqctl create web; twqctl create worker; twqctl create mail
		BASH_COMPLETION_COMPAT_DIR=compat
		. /usr/share/bash-completion/bash_completion
		. $prefix/share/bash-completion/completions/twqctl
		COMP_LINE='twqctl destroy --now w' COMP_WORDS=(\$COMP_LINE) COMP_CWORD=3 COMP_POINT=\${#COMP_LINE}
		_twqctl twqctl
		echo "\${COMPREPLY[@]}"
	END
	# Since bash-completion 2.12, the functions that twq's script calls are in a file of their own.
	mkdir compat
	find /etc -path '/etc/bash_completion.d/*_compat.bash' -exec cp -t compat {} +
	BUILD=$built "$top/selftests/vm/run.sh" -k 6.12 -p "$BASH" -f guest.sh -f compat -f "$prefix/share" \
		-f /usr/share/bash-completion/bash_completion '/usr/local/bin/bash guest.sh' >seen
	[ "$(tail -n 1 seen)" = 'web worker' ]
}

run_cases
