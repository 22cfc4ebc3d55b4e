// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Counts tasks and adds up their tickets, so that a lost task and a repeated one do not cancel. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "bench.h"

/* Only the thread that has taken it writes to it. It passes to another when that one ends. */
struct tally {
	_Alignas(128) _Atomic uint64_t count;
	_Atomic uint64_t sum;
	atomic_bool taken;
};

/* The hook has a line to itself, since every task reads it. */
_Alignas(128) void (*task_work)(long ticket);

static struct tally tallies[8192];
static atomic_int tallies_used;
static __thread struct tally *own;
static pthread_key_t own_key;
static _Atomic uint64_t expected_count, expected_sum;

static void give_back(void *tally)
{
	((struct tally *)tally)->taken = false;
}

static __attribute__((constructor)) void make_key(void)
{
	require(!pthread_key_create(&own_key, give_back), "a thread key");
}

/* With one writer, it takes no locked instruction. */
static void add(_Atomic uint64_t *total, uint64_t amount)
{
	amount += atomic_load_explicit(total, memory_order_relaxed);
	atomic_store_explicit(total, amount, memory_order_relaxed);
}

static void add_up(long ticket)
{
	struct tally *tally = own;

	add(&tally->sum, ticket);
	add(&tally->count, 1);
	if (task_work)
		task_work(ticket);
}

static __attribute__((noinline)) void take_tally_and_add_up(long ticket)
{
	int index = 0, used = tallies_used;

	while (atomic_exchange(&tallies[index].taken, true))
		require(++index < (int)(sizeof(tallies) / sizeof(*tallies)), "too many threads");
	while (used <= index && !atomic_compare_exchange_weak(&tallies_used, &used, index + 1))
		;
	own = &tallies[index];
	pthread_setspecific(own_key, own);
	add_up(ticket);
}

void run_task(long ticket)
{
	if (own)
		add_up(ticket);
	else
		take_tally_and_add_up(ticket);
}

void expect_tickets(long first, long count, long times)
{
	expected_count += count * times;
	expected_sum += ((uint64_t)count * (count - 1) / 2 + (uint64_t)count * first) * times;
}

static int64_t tasks_to_come(void)
{
	uint64_t count = expected_count;

	for (int i = 0; i < tallies_used; i++)
		count -= tallies[i].count;
	return (int64_t)count;
}

void await_tickets(void)
{
	int64_t left;

	/* Looking seldom leaves the CPUs to the workers. */
	while ((left = tasks_to_come()) > 0) {
		if (left > 1)
			sleep_until(now_ns() + 500000);
		else
			sched_yield();
	}
}

void check_tickets(void)
{
	uint64_t sum = 0;

	if (tasks_to_come())
		errx(EXIT_FAILURE, "%lld tasks too few ran", (long long)tasks_to_come());
	for (int i = 0; i < tallies_used; i++)
		sum += tallies[i].sum;
	require(sum == expected_sum, "some tasks ran in place of others");
}
