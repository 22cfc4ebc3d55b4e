#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# The example programs, used as their users would.
# shellcheck disable=SC2317 # run_cases calls the functions
here=$(realpath "$(dirname "$0")")
examples=$(realpath "${BUILD:-build}")/examples
# shellcheck source=selftests/common/tap.sh
. "$here/../common/tap.sh"

# Serves ./www, and sets $server, $port and $url.
serve() {
	mkdir -p www
	printf hello >www/hello.txt
	"$examples/httpd" --port 0 "$@" www >banner &
	server=$!
	trap 'kill -9 $server 2>/dev/null || true' EXIT
	wait_for grep -q 'listening on 127.0.0.1 port' banner
	port=$(awk '{ print $NF }' banner)
	url=http://127.0.0.1:$port
}

fetch() {
	curl --noproxy '*' --silent --max-time 60 --path-as-is "$@"
}

answers() {
	local status

	status=$(fetch -o body -w '%{http_code}' "${@:3}" "$url$2")
	[ "$status" = "$1" ] || ! echo "$2 gave $status, not $1"
}

metric_is() {
	fetch "$url/metrics" | grep -qx "$1"
}

check_files_are_served() {
	mkdir www/sub
	echo '<p>index' >www/sub/index.html
	echo spaced >'www/a b'
	: >www/empty
	head -c 20000000 /dev/urandom >www/large
	for name in hello.txt empty large; do
		fetch "$url/$name" | cmp - "www/$name"
	done
	fetch "$url/sub/" | cmp - www/sub/index.html
	fetch "$url/a%20b?query" | cmp - 'www/a b'
	fetch --head "$url/large" "$url/sub/" >headers
	contains headers 'Content-Length: 20000000'
	contains headers 'Content-Type: text/html'
	[ "$(fetch -o one -o two -w '%{num_connects}' "$url/large" "$url/hello.txt")" = 10 ]
	kill "$server"
	wait "$server"
}

test_httpd_serves_files_over_one_connection() {
	serve
	check_files_are_served
}

test_httpd_does_the_same_without_io_uring() {
	serve --pool 'io=threads io-rings=2'
	check_files_are_served
}

test_httpd_serves_nothing_outside_its_directory() {
	serve
	echo secret >outside
	ln -s ../outside www/relative
	ln -s "$PWD/outside" www/absolute
	ln -s hello.txt www/inside
	mkfifo www/fifo
	for path in /../outside /%2e%2e/outside /..%2foutside "/$PWD/outside" /relative /absolute \
		/fifo /missing /; do
		answers 404 "$path"
	done
	answers 200 /inside
}

test_httpd_refuses_bad_requests() {
	serve
	answers 400 /hello.txt%00.html
	answers 400 /%4
	answers 414 "/$(printf 'a%.0s' {1..5000})"
	answers 405 /hello.txt --data body
	answers 400 /hello.txt --request 'NOT HTTP'
	answers 200 /hello.txt
}

test_httpd_answers_pipelined_and_split_requests_in_order() {
	serve
	head -c 9000000 /dev/zero | tr '\0' z >www/large
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /large HTTP/1.1\r\n\r\nGET /missing HTTP/1.1\r\n\r\nGET /hel' >&3
	wait_for metric_is 'httpd_connections 2'
	printf 'lo.txt HTTP/1.0\r\n\r\n' >&3
	[ "$(tr -s z <&3 | grep -oE 'HTTP/1.1 [0-9]+|^z|hello' | xargs)" = \
		'HTTP/1.1 200 z HTTP/1.1 404 HTTP/1.1 200 hello' ]
}

# A client that closes before its reply comes answers the first part with a reset.
test_httpd_survives_clients_that_leave() {
	serve
	truncate -s 50M www/large
	kill -STOP "$server"
	for _ in {1..20}; do
		printf 'GET /large HTTP/1.1\r\n\r\n' >"/dev/tcp/127.0.0.1/$port"
	done
	kill -CONT "$server"
	answers 200 /hello.txt
	kill "$server"
	wait "$server"
}

refuses_connections() {
	! fetch -o body "$url/hello.txt"
}

test_httpd_finishes_a_request_when_told_to_stop() {
	serve
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /hello.txt HTTP/1.1\r\n' >&3
	wait_for metric_is 'httpd_connections 2'
	kill "$server"
	wait_for refuses_connections
	printf '\r\n' >&3
	cat <&3 >reply
	contains reply 'Connection: close'
	contains reply hello
	wait "$server"
}

test_httpd_bears_wrk_and_counts_its_requests() {
	local requests completed

	serve --pool name=web
	wrk -t1 -c64 -d1s --timeout 60s "$url/hello.txt" >report
	grep -E 'Non-2xx|Socket errors' report && false
	requests=$(awk '/requests in/ { print $1 }' report)
	completed=$(fetch "$url/metrics" | awk '$1 == "twq_completed_total{pool=\"web\"}" { print $2 }')
	[ "$requests" -gt 0 ]
	[ "$completed" -ge "$requests" ]
}

# While it is stopped, requests pile up, and then reach its one worker all at once.
is_saturated_by_a_burst() {
	local fd clients=()

	for _ in {1..50}; do
		exec {fd}<>"/dev/tcp/127.0.0.1/$port"
		clients+=("$fd")
	done
	kill -STOP "$server"
	for fd in "${clients[@]}"; do
		printf 'GET /hello.txt HTTP/1.0\r\n\r\n' >&"$fd"
	done
	kill -CONT "$server"
	for fd in "${clients[@]}"; do
		head -n 1 <&"$fd"
		exec {fd}>&-
	done >statuses
	grep -q 503 statuses
}

test_httpd_says_503_when_saturated() {
	serve --pool 'max=1 queue=0'
	wait_for is_saturated_by_a_burst
	[ "$(grep -cE '^HTTP/1.1 (200|503) ' statuses)" = 50 ]
	wait_for metric_is 'httpd_overloaded_total [1-9][0-9]*'
}

test_httpd_names_what_is_wrong_with_its_arguments() {
	serve
	exits 1 "$examples/httpd" --port "$port" www
	contains err 'Address already in use'
	exits 2 "$examples/httpd" --port 70000 www
	contains err 'port: 70000'
	exits 2 "$examples/httpd" --port 0 --pool threads=1 www
	contains err "unknown key 'threads'"
	exits 1 "$examples/httpd" --port 0 nowhere
	contains err 'nowhere: No such file'
}

test_copy_is_exact_in_bounded_memory() {
	for size in 0 1 262144 2097153 100000000; do
		head -c "$size" /dev/urandom >from
		head -c 3000000 /dev/zero >to
		/usr/bin/time -f %M -o kib "$examples/copy" from to
		cmp from to
	done
	[ "$(cat kib)" -lt 16384 ]
}

test_copy_reports_failures_and_spares_its_source() {
	head -c 3000000 /dev/zero >from
	ln from same
	exits 1 "$examples/copy" from same
	contains err 'are the same file'
	[ "$(stat -c %s from)" = 3000000 ]
	exits 1 "$examples/copy" missing to
	[ ! -e to ]
	ulimit -f 1000
	exits 1 "$examples/copy" from to
	contains err 'File too large'
}

test_daemon_stays_responsive_and_reloads_on_sighup() {
	printf '[work]\ncore=1\nmax=1\nqueue=0\n' >settings
	seq 3 >three
	mkfifo requests gate
	"$examples/daemon" settings <requests >out 2>err &
	daemon=$!
	trap 'kill -9 $daemon 2>/dev/null || true' EXIT
	exec 3>requests
	printf 'gate\nthree\n' >&3
	wait_for grep -qx 'three: busy' out

	printf '[work]\nqueue=many\n' >settings
	kill -HUP "$daemon"
	wait_for grep -q 'settings:2: queue' err
	printf '[work]\ncore=2\nmax=2\nqueue=5\n' >settings
	kill -HUP "$daemon"
	wait_for grep -q 'max=2 queue=5' err
	printf 'three\nmissing' >&3
	exec 3>&-
	wait_for grep -qx 'three: 3' out
	wait_for grep -qx 'missing: No such file or directory' out

	seq 7 >gate
	wait "$daemon"
	contains out 'gate: 7'
}

run_cases
