# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# Bash completion for twqctl. Commands and options come from its own help.

_twqctl_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

_twqctl_setting() {
	local key=${cur%%=*}

	if [[ $cur != *=* ]]; then
		_twqctl_offer {core,max,queue,keepalive,policy,growth,core-timeout,ordered,grace}= \
			{io,io-rings,io-depth,prestart,histograms,freezable,tunable,stall,reclaim,nice,cpus,stack}=
		compopt -o nospace
		return
	fi
	cur=${cur#*=}
	case $key in
	policy)
		_twqctl_offer abort caller-runs discard discard-oldest block new-thread spill report
		;;
	io) _twqctl_offer auto uring threads ;;
	growth) _twqctl_offer auto queue-first eager blocked ;;
	core-timeout | ordered | prestart | histograms | freezable | tunable | reclaim) _twqctl_offer on off ;;
	esac
}

# Offers what may follow the operands "$@" of the command.
_twqctl_operand() {
	case ${words[1]}:$#:${2:-} in
	sum:* | scrub:0: | submit:2:sha256) _filedir ;;
	create:0: | list:* | top:* | workqueues:*) ;;
	*:0:) _twqctl_offer "$("$twqctl" list 2>/dev/null | sed '1d; s/ .*//')" ;;
	create:* | set:*) _twqctl_setting ;;
	submit:1:) _twqctl_offer nop sleep spin fail hold sha256 ;;
	esac
}

_twqctl() {
	local cur prev words cword twqctl=${1/#\~\//$HOME/} usage operands=() i

	_init_completion -n = || return
	if [ "$cword" = 1 ]; then
		_twqctl_offer --help --version "$("$twqctl" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
		return
	fi
	usage=$("$twqctl" "${words[1]}" --help 2>/dev/null) || return
	usage=${usage%%$'\n'*}
	# The usage line shows an option that has a value as "[--name VALUE]".
	if [ "$prev" = --pool ]; then
		_twqctl_setting
	elif [[ $cur = -* ]]; then
		_twqctl_offer --help "$(grep -o -e '--[a-z-]*' <<<"$usage")"
	elif [[ $usage != *"[$prev "* ]]; then
		for ((i = 2; i < cword; i++)); do
			[[ ${words[i]} = -* || $usage = *"[${words[i - 1]} "* ]] || operands+=("${words[i]}")
		done
		_twqctl_operand "${operands[@]}"
	fi
}

complete -F _twqctl twqctl
