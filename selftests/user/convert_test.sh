#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck disable=SC2317
#
# The converter of drivers.
# shellcheck source=selftests/common/tap.sh
. "$(dirname "$0")/../common/tap.sh"

convert=$(realpath "$(dirname "$0")/../../kernel/convert.py")

test_each_kind_of_name_gets_its_prefix_once() {
	cat >a.c <<-'END'
		#include <linux/module.h>
		#include <linux/workqueue.h>
		#ifdef CONFIG_X
		#include "x.h"
		#endif
		static DECLARE_WORK(w, f);
		struct a { struct delayed_work delayed_work; work_func_t f; };
		q = x ? system_wq : alloc_workqueue ("q", WQ_UNBOUND, 0);
		devm_add_action(dev, (void *)destroy_workqueue, q);
	END
	"$convert" a.c
	"$convert" a.c
	diff - a.c <<-'END'
		#include <linux/module.h>
		#include <linux/workqueue.h>
		#include <twq/workqueue.h>
		#ifdef CONFIG_X
		#include "x.h"
		#endif
		static TWQ_DECLARE_WORK(w, f);
		struct a { struct twq_delayed_work delayed_work; twq_work_func_t f; };
		q = x ? twq_system_wq : twq_alloc_workqueue ("q", TWQ_WQ_UNBOUND, 0);
		devm_add_action(dev, (void *)twq_destroy_workqueue, q);
	END
}

test_text_and_the_drivers_own_names_stay() {
	printf '/* queue_work() \351 */\r\n' >a.c
	cat >>a.c <<-'END'
		puts("\"flush_work(w)"); // INIT_WORK
		c = '"'; ops->cancel_work(a); my_queue_work(); d = '"';
		goto queue_work;
		queue_work:
		a = container_of(w, struct a, flush_work);
	END
	echo 'struct a { struct work_struct flush_work; };' >a.h
	cp a.c before
	"$convert" a.c a.h
	cmp before a.c
	contains a.h 'struct twq_work_struct flush_work;'
}

test_the_include_goes_inside_the_guard_and_outside_any_if() {
	printf '%s\n' '#ifndef A_H' '#define A_H' '#if X' '#include <x.h>' '#endif' \
		'struct work_struct w;' '#include <late.h>' '#endif' >a.h
	"$convert" a.h
	[ "$(sed -n 3p a.h)" = '#include <twq/workqueue.h>' ]
}

test_what_twq_lacks_is_listed_and_nothing_changes() {
	echo 'schedule_work(w);' | tee a.c >before
	printf '\nqueue_work_on(1, q, w);\n' >b.c
	exits 1 "$convert" a.c b.c
	contains err 'b.c:2: twq has no queue_work_on'
	exits 1 "$convert" a.c missing.c
	contains err 'missing.c: No such file'
	cmp before a.c
}

run_cases
