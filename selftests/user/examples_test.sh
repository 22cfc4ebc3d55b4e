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
	wait_for metric_is 'twq_connector_connections{.*} 2'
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
	wait_for metric_is 'twq_connector_connections{.*} 2'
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
	wait_for metric_is 'twq_connector_overloaded_total{.*} [1-9][0-9]*'
}

test_httpd_makes_a_burst_wait_under_block() {
	serve --pool 'max=1 queue=0 policy=block'
	wait_for has_made_a_burst_wait
	metric_is 'twq_connector_overloaded_total{.*} 0'
}

has_made_a_burst_wait() {
	! is_saturated_by_a_burst && [ "$(grep -c '^HTTP/1.1 200 ' statuses)" = 50 ] &&
		metric_is 'twq_connector_waited_total{.*} [1-9][0-9]*'
}

hears() {
	local line

	read -rt 60 line <&3
	[ "$line" = "$1"$'\r' ] || ! echo "heard '$line', not '$1'"
}

test_httpd_answers_an_expectation_before_the_body() {
	serve
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /hello.txt HTTP/1.1\r\nContent-Length: 2\r\nexp' >&3
	wait_for metric_is 'twq_connector_connections{.*} 2'
	printf 'ect: 100-Continue \r\n\r\n' >&3
	hears 'HTTP/1.1 100 Continue'
	hears ''
	printf 'abGET /missing HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nc' >&3
	[ "$(grep -oE 'HTTP/1.1 [0-9]+' <&3 | xargs)" = 'HTTP/1.1 200 HTTP/1.1 404' ]

	# A body that would be refused is not asked for.
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	printf 'PUT /new HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n' >&3
	hears 'HTTP/1.1 405 Method Not Allowed'
	answers 200 /hello.txt -H 'Expect: 100-continue'
	answers 200 /hello.txt -H 'Expect: 100-continue' -H 'Transfer-Encoding: chunked' -X GET -d body
	answers 417 /hello.txt -H 'Expect: 100-continue-and-more'
	answers 200 /hello.txt -H 'Expected: nothing'
}

test_httpd_takes_absolute_urls_and_the_connectors_settings() {
	serve --pool 'address=127.0.0.1 idle-timeout=1s max=1'
	answers 200 / --request-target "$url/hello.txt?query"
	answers 400 / --request-target '*'
	exec 3<>"/dev/tcp/127.0.0.1/$port"
	timeout 30 cat <&3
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

# Runs the file `steps` in the background, and sets $builder. A shell ignores SIGINT for such a job.
start_build() {
	env --default-signal=INT "$examples/build" "$@" steps >out 2>err &
	builder=$!
	trap 'touch go; kill $builder 2>/dev/null || true' EXIT
}

build_ends_with() {
	local status=0

	wait_for are_gone "$builder"
	wait "$builder" || status=$?
	[ "$status" = "$1" ] || ! echo "build exited with $status, not $1: $(cat err)"
}

# A zombie still has its entry.
are_gone() {
	local pid

	for pid; do
		[ ! -e "/proc/$pid" ] || return 1
	done
}

has_lines() {
	[ "$(grep -sc -- "$3" "$2")" = "$1" ]
}

# A step that logs its start and its end, and lasts until there is a file `go`.
gated_step() {
	printf '%s\n' "$1: ${2-}" "	echo + $1 >>log" '	until [ -e go ]; do sleep 0.02; done' \
		"	echo - $1 >>log"
}

# The most steps that ran at once, of those whose names start with $1.
peak() {
	awk -v name="^${1-}" '$2 ~ name { now += $1 == "+" ? 1 : -1; if (now > most) most = now }
		END { print most }' log
}

# A step that never ends, after the commands in $2. It adds a child and a grandchild to `pids`.
endless_step() {
	printf '%s\n' "$1" "	${2-:}" '	sleep 600 &' '	echo $$ $! >>pids' '	wait'
}

endless_steps_are_gone() {
	# shellcheck disable=SC2046 # one pid a word
	are_gone $(cat pids)
}

test_build_runs_each_step_once_and_after_its_inputs() {
	cat >steps <<-'EOF'
		all: last
		last: left right left
		 test -e left
		 test -e right
		 echo last
		right: first +heavy
		 test -e first
		 mkdir right
		left: first
		 test -e first
		 mkdir left
		first:
		 cat
		 mkdir first
	EOF
	echo 'not for the steps' | exits 0 "$examples/build" -j 8 steps
	[ "$(cat out)" = last ]
	[ ! -s err ]
}

test_build_reads_a_file_as_people_type_it() {
	printf '\xef\xbb\xbfc :\tb  a\t# last: really\r\n\techo "c # d"  \r\n\r\n \t\r\n' >steps
	printf '# comment\r\nb:a +retry=1 \r\n  # indented\n    echo \\\r\n\tb\r\na:\r\n\n echo a' >>steps
	exits 0 "$examples/build" steps
	printf 'a\nb\nc # d\n' | cmp - out
}

test_build_runs_many_more_jobs_than_workers_up_to_its_limit() {
	for i in {1..50}; do
		gated_step "step$i"
	done >steps
	start_build -j 20
	wait_for has_lines 20 log +
	[ "$(awk '/^Threads/ { print $2 }' "/proc/$builder/status")" -lt 10 ]
	touch go
	build_ends_with 0
	has_lines 50 log +
	[ "$(peak)" = 20 ]
}

test_build_holds_heavy_steps_to_both_limits() {
	for i in {1..6}; do
		gated_step "heavy$i" +heavy
	done >steps
	gated_step light >>steps
	start_build -j 5 -H 2
	wait_for has_lines 3 log +
	touch go
	build_ends_with 0
	[ "$(peak heavy) $(peak)" = '2 3' ]

	rm go log
	start_build -j 3 -H 6
	wait_for has_lines 3 log +
	touch go
	build_ends_with 0
	has_lines 7 log +
	[ "$(peak)" = 3 ]
}

test_build_retries_with_back_off() {
	cat >steps <<-'EOF'
		flaky: +retry=2 +heavy
		 date +%s%3N >>starts
		 test $(wc -l <starts) = 3
		next: flaky
		 echo next
	EOF
	exits 0 "$examples/build" -b 100 steps
	contains out next
	contains err 'flaky: exit status 1; retry 2 of 2 in 200 ms'
	xargs <starts | awk '{ exit !($2 - $1 >= 100 && $3 - $2 >= 200) }'

	printf 'broken: +retry=2\n echo tried\n exit 7\n' >steps
	exits 1 "$examples/build" -b 0 steps
	has_lines 3 out tried
	contains err 'broken: failed: exit status 7'
}

test_build_stops_everything_at_the_first_failure() {
	{
		endless_step slow:
		printf 'bad:\n until [ -s pids ]; do sleep 0.02; done\n false\n echo ran\n'
		printf 'queued:\n echo ran\ndependent: bad\n echo ran\n'
	} >steps
	start_build -j 2
	build_ends_with 1
	endless_steps_are_gone
	[ ! -s out ]
	contains err 'slow: stopped'
	contains err '0 of 4 steps succeeded; bad failed first'
}

test_build_keeps_going_if_told_to() {
	cat >steps <<-'EOF'
		bad: +heavy
		 exit 3
		child: bad
		 echo child
		grandchild: child good +heavy
		 echo grandchild
		crash:
		 kill -9 $$
		good: +heavy
		 echo good
	EOF
	exits 1 "$examples/build" -k -j 1 steps
	[ "$(cat out)" = good ]
	contains err 'bad: failed: exit status 3'
	contains err 'crash: failed: killed by signal 9'
	contains err 'grandchild: skipped because bad failed'
	contains err '1 of 5 steps succeeded'
}

test_build_stops_children_and_grandchildren_on_a_signal() {
	{
		endless_step 'tidy: +heavy' 'trap "touch tidied" TERM'
		endless_step plain:
		printf 'backing-off: +retry=1\n false\nlater: plain\n echo ran\n'
	} >steps
	for signal in INT TERM; do
		rm -f pids tidied
		start_build -k -j 3 -b 600000
		wait_for has_lines 2 pids .
		wait_for grep -q 'retry 1 of 1' err
		kill -"$signal" "$builder"
		build_ends_with $((128 + $(kill -l "$signal")))
		endless_steps_are_gone
		[ -e tidied ]
		[ ! -s out ]
		contains err '0 of 4 steps succeeded; interrupted'
	done
}

test_build_kills_what_ignores_sigterm_or_outlives_its_step() {
	printf 'leaves:\n sleep 600 &\n echo $! >left\n' >steps
	endless_step 'stubborn: leaves' 'trap "" TERM' >>steps
	start_build
	wait_for test -s pids
	are_gone "$(cat left)"
	kill "$builder"
	build_ends_with 143
	endless_steps_are_gone
}

test_build_shows_progress_and_obeys_ctrl_c_on_a_terminal() {
	echo first: >steps
	endless_step 'second: first' >>steps
	mkfifo keys
	env --default-signal=INT script -qec "exec '$examples/build' steps" /dev/null <keys >out 2>err &
	builder=$!
	trap 'kill $builder 2>/dev/null || true' EXIT
	exec 3>keys
	wait_for test -s pids
	wait_for grep -qF '[1/2, 1 running]' out
	printf '\003' >&3
	build_ends_with 130
	endless_steps_are_gone
	contains out 'second: stopped'
}

# $1 follows two good lines, which must not run.
build_rejects() {
	printf 'good:\n touch ran\n%b' "$1" >steps
	exits 2 "$examples/build" steps
	contains err "$2"
	[ ! -e ran ]
}

test_build_names_the_line_of_an_error_and_runs_nothing() {
	build_rejects 'a: b\nb: c\nc: good d\nd: b' 'steps:6: cycle: d -> b -> c -> d'
	build_rejects 'a: a' 'steps:3: cycle: a -> a'
	build_rejects '\r\n# again\r\ngood:' "steps:5: 'good' is already defined on line 1"
	build_rejects 'a: good god' "steps:3: unknown step 'god'"
	build_rejects 'a: +light' "steps:3: unknown option '+light'"
	build_rejects 'a: +retry=-1' "steps:3: '+retry=-1' needs a number"
	build_rejects 'a\0:\0' 'steps:3: a NUL byte'
	for line in 'echo' 'a b: good' ': good' 'a # b:'; do
		build_rejects "$line" "steps:3: expected 'NAME: INPUTS'"
	done
	printf '\n echo early\n' >steps
	exits 2 "$examples/build" steps
	contains err 'steps:2: a command comes before the first step'
}

test_build_names_what_is_wrong_with_its_arguments() {
	echo '# nothing' >steps
	exits 2 "$examples/build" steps
	contains err 'steps has no steps'
	exits 2 "$examples/build" missing
	contains err 'missing: No such file'
	exits 2 "$examples/build" .
	contains err 'Is a directory'
	exits 2 "$examples/build"
	contains err usage
	for number in 0 -1 2x '' 4294967297; do
		exits 2 "$examples/build" -j "$number" steps
		contains err "-j needs a number from 1 to 1000000, not '$number'"
	done
}

run_cases
