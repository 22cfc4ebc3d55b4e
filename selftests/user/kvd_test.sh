#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# The key-value example, used through Redis's own clients.
# shellcheck disable=SC2317,SC2016 # run_cases calls the functions; the protocol has dollar signs
here=$(realpath "$(dirname "$0")")
kvd=$(realpath "${BUILD:-build}")/examples/kvd
# shellcheck source=selftests/common/tap.sh
. "$here/../common/tap.sh"

# Serves ./log, and sets $server and $port.
serve() {
	rm -f banner
	"$kvd" log "port=0 ${1-}" >banner 2>complaints &
	server=$!
	trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT
	wait_for grep -qs 'listening on 127.0.0.1 port' banner
	port=$(awk '{ print $NF }' banner)
}

stop() {
	kill "$server"
	wait "$server"
}

cli() {
	timeout 60 redis-cli -h 127.0.0.1 -p "$port" "$@"
}

replies() {
	local said

	said=$(cli "${@:2}")
	[ "$said" = "$1" ] || ! echo "$2 gave '$said', not '$1'"
}

# Sends printf's text, and prints the words of all replies. The server must close the connection.
converse() {
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf %b "$1" >&3
	timeout 60 cat <&3 | tr -d '\r' | xargs -d '\n'
}

test_kvd_keeps_any_bytes_over_a_restart() {
	head -c 1000000 /dev/urandom >large
	serve
	replies PONG ping
	replies '' get missing
	replies OK set key old
	replies OK set key $'new\r\nline'
	replies OK set '' ''
	replies OK -x set big <large
	stop
	serve poller-io=threads
	replies $'new\r\nline' get key
	replies '""' --no-raw get ''
	replies '(nil)' --no-raw get missing
	cli get big | head -c -1 | cmp - large
	stop
}

test_kvd_answers_a_pipeline_in_order_and_a_client_reads_its_writes() {
	local set='*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\n' get='*2\r\n$3\r\nGET\r\n$1\r\nk\r\n'

	serve
	[ "$(converse "$get${set}a\r\n${set}b\r\n${get}PING\r\n${set}c\r\n$get?")" = \
		'$-1 +OK +OK $1 b +PONG +OK $1 c -ERR protocol error: expected an array of bulk strings' ]
}

test_kvd_refuses_malformed_input_and_states_its_limits() {
	serve
	for text in 'POST / HTTP/1.1\r\n' '*-1\r\n' '*1\n' '*1\r\n:1\r\n' '*1\r\n$\r\n' '*1\r\n$1\r\nab\r\n' \
		'*1\r\n$18446744073709551617\r\n'; do
		[ "$(converse "$text")" = '-ERR protocol error: expected an array of bulk strings' ]
	done
	converse '*0\r\n' | grep -q '1 to 64 words'
	converse '*65\r\n' | grep -q '1 to 64 words'
	converse '*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1048576\r\n' | grep -q 'limited to 1 MiB'
	head -c 3000000 /dev/zero | cli -x set key 2>&1 | grep -q 'limited to 1 MiB'
	cli flushall | grep -q 'unknown command'
	cli set key value EX 1 | grep -q 'wrong number of arguments'
	[ "$(cat log)" = 'kvd log' ]
	replies PONG ping
}

has_subscribers() {
	[ "$(cli publish "$2" probe)" = "$1" ]
}

test_kvd_pushes_to_a_subscriber_that_outlasts_the_idle_timeout() {
	serve idle-timeout=500ms
	stdbuf -oL redis-cli -h 127.0.0.1 -p "$port" subscribe news sport news >heard &
	subscriber=$!
	wait_for has_subscribers 1 sport
	# This ends when the server closes a connection that is younger than the subscriber's.
	converse ''
	replies 0 publish weather rain
	seq 500 | sed 's/^/publish news item/' | cli >counts
	[ "$(sort -u counts)" = 1 ]
	wait_for grep -qx item500 heard
	sed -n 's/^item//p' heard | cmp - <(seq 500)
	kill "$subscriber"
	wait_for has_subscribers 0 news
	stop
}

test_kvd_drops_a_subscriber_that_does_not_read() {
	head -c 1000000 /dev/zero >large
	serve write-timeout=forever
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf '*2\r\n$9\r\nSUBSCRIBE\r\n$4\r\nnews\r\n' >&3
	wait_for has_subscribers 1 news
	cli -r 60 -x publish news <large >counts
	[ "$(uniq counts | xargs)" = '1 0' ]
	[ "$(timeout 60 wc -c <&3)" -lt 60000000 ]
}

has_lines() {
	[ "$(cat "${@:2}" | wc -l)" -ge "$1" ]
}

test_kvd_has_every_acknowledged_write_after_kill_9() {
	local round writer count

	for round in 1 2 3; do
		serve
		# A kill leaves the page cache alone, so only this shows that writes reach the disk.
		count=$(basename "$(find "/proc/$server/fd" -lname "$PWD/log")")
		(($(awk '/^flags/ { print $2 }' "/proc/$server/fdinfo/$count") & 010000))
		for writer in "$round"{a..h}; do
			touch "acks.$writer"
			seq 3000 | sed "s/.*/set $writer& value&/" |
				stdbuf -oL redis-cli -h 127.0.0.1 -p "$port" >"acks.$writer" 2>/dev/null &
		done
		wait_for has_lines 200 acks."$round"?
		kill -9 "$server"
		wait
	done
	serve
	for writer in {1..3}{a..h}; do
		count=$(grep -cx OK "acks.$writer" || true)
		seq "$count" | sed "s/^/get $writer/" | cli | cmp - <(seq "$count" | sed 's/^/value/')
	done
}

# overwrite OFFSET COUNT: puts so many bytes of its input into the log.
overwrite() {
	dd of=log bs=1 seek="$1" count="$2" conv=notrunc status=none
}

offset_of() {
	grep -abo "$1" log | cut -d : -f 1
}

test_kvd_drops_an_unfinished_write_and_refuses_a_damaged_log() {
	serve
	replies OK set one 1
	replies OK set two 'a value that is torn in the middle'
	exits 1 "$kvd" log port=0
	contains err 'another process is using it'
	stop
	overwrite "$(offset_of 'that is torn')" 1 </dev/zero
	serve
	contains complaints 'dropped an unfinished write'
	replies '' get two
	replies OK set three 3
	replies OK set four 4
	stop
	serve
	[ ! -s complaints ]
	replies 1 get one
	replies 3 get three
	stop
	cp log whole
	# A wrong byte in a command, and one that makes a length reach past the last batch.
	for damage in "$(offset_of three) 85" '18 8'; do
		printf '\1' | overwrite "${damage% *}" 1
		cp log damaged
		exits 1 "$kvd" log port=0
		contains err "damaged at byte ${damage#* }"
		cmp log damaged
		cp whole log
	done
	# The disk has kept the end of the last batch, but not its header.
	overwrite $(($(offset_of four) - 65)) 60 </dev/zero
	serve
	contains complaints 'dropped an unfinished write'
	replies 3 get three
	replies '' get four
	stop
	for count in 3 100; do
		seq "$count" >foreign
		exits 1 "$kvd" foreign port=0
		contains err "not a log of kvd's"
		seq "$count" | cmp - foreign
	done
	exits 2 "$kvd" other port=http
	contains err "port: 'http' is not a whole number"
	[ ! -e other ]
}

test_kvd_acknowledges_no_write_that_failed() {
	head -c 300000 /dev/zero >large
	ulimit -Sf 280
	trap '' XFSZ
	serve
	replies OK set small 1
	exits 1 cli -x set big <large
	exits 1 wait "$server"
	contains complaints 'cannot write the log'
	serve
	replies 1 get small
}

# The pool is far too small for 50 clients, who must wait and not be dropped.
test_kvd_bears_redis_benchmark_and_shares_its_syncs() {
	serve 'core=1 max=1 queue=2'
	timeout 100 redis-benchmark -h 127.0.0.1 -p "$port" -c 50 -n 3200 -t ping,set,get --csv >report
	[ "$(cut -d '"' -f 2 report | xargs)" = 'test PING_INLINE PING_MBULK SET GET' ]
	stop
	[ "$(grep -ac '^SET' log)" = 3200 ]
	[ "$(awk '/^wrote/ { print $2 }' banner)" -lt 1600 ]
}

run_cases
