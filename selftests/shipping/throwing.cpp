// SPDX-License-Identifier: GPL-2.0 OR MIT
// Throws from a task that runs where the argument says, under a handler that must not get it.
#include <cstdlib>
#include <exception>
#include <string>
#include <twq/parallel.h>

static long fail(void *)
{
	throw 1;
}

static long hold(void *)
{
	return twq_sleep(TWQ_FOREVER);
}

static long run_failure(void *pool)
{
	twq_task task;

	twq_task_init(&task, fail, nullptr);
	try {
		twq_submit(static_cast<twq_pool *>(pool), &task);
		twq_task_wait(&task, TWQ_FOREVER);
	} catch (...) {
	}
	std::_Exit(1);
}

static long fail_in_join(void *)
{
	try {
		twq_join(fail, nullptr, fail, nullptr);
	} catch (...) {
	}
	std::_Exit(1);
}

static long fail_in_loop(void *, size_t, size_t)
{
	throw 1;
}

int main(int, char **argv)
{
	twq_config config = twq_config_fixed(1);
	std::string where = argv[1];
	bool aside = where == "caller-runs" || where == "new-thread";
	twq_pool *pool;

	std::set_terminate([] { std::_Exit(0); });
	if (aside)
		twq_config_parse(&config, ("queue=0 policy=" + where).c_str(), nullptr);
	if (twq_pool_create(&config, &pool, nullptr) || (aside && twq_execute(pool, hold, nullptr)))
		return 2;
	try {
		// With no helper, the exception is sure to be thrown under these handlers.
		if (where == "join" || where == "loop")
			twq_shutdown(pool);
		if (where == "join")
			twq_parallel(pool, fail_in_join, nullptr);
		if (where == "loop")
			twq_for(pool, 1, fail_in_loop, nullptr);
	} catch (...) {
		return 1;
	}
	if (where != "inline")
		run_failure(pool);
	twq_execute(pool, run_failure, pool);
	// A destroy would shut the pool down before the task could submit its child.
	twq_wait_idle(pool, TWQ_FOREVER);
	return 1;
}
