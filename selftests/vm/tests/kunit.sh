#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# In the debug guest: runs the KUnit suites and prints their cases as one TAP
# list. insmod succeeds even when they fail.
set -e
debug=/sys/kernel/debug

echo N >$debug/failslab/ignore-gfp-wait
echo 0 >$debug/failslab/verbose
insmod /twq/twq_kunit.ko
awk '
	/^    1\.\.[0-9]+$/ { planned += substr($1, 4) }
	/^    (not )?ok / { sub(/^ +/, ""); print; next }
	/^    / && !/KTAP version|# module|# Subtest|# speed|1\.\./ { print "#" $0 }
	/^[^ ]+:[0-9]+: / { print "#    " $0 }
	END { print "1.." planned }
' $debug/kunit/twq_*/results
rmmod twq_kunit
