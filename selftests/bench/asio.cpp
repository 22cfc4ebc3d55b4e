// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Boost.Asio's thread_pool. */
#include <atomic>
#include <future>
#include <utility>
#include <vector>

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "bench.h"

namespace asio = boost::asio;

static asio::thread_pool &threads(void *pool)
{
	return *static_cast<asio::thread_pool *>(pool);
}

static void *create(int workers)
{
	return new asio::thread_pool(workers);
}

static void post(void *pool, long first, long count)
{
	for (long ticket = first; ticket < first + count; ticket++)
		asio::post(threads(pool), [ticket] { run_task(ticket); });
}

static void destroy(void *pool)
{
	threads(pool).join();
	delete &threads(pool);
}

static void submit_and_wait(void *pool, long count)
{
	for (long ticket = 1; ticket <= count; ticket++)
		asio::post(threads(pool), asio::use_future([ticket] { run_task(ticket); })).get();
}

/* One future for the batch is cheaper than one for each task. */
static void invoke_all(void *pool, long count)
{
	std::atomic<long> unfinished(count);
	std::promise<void> all_ended;
	std::future<void> future = all_ended.get_future();

	for (long ticket = 1; ticket <= count; ticket++) {
		asio::post(threads(pool), [&, ticket] {
			run_task(ticket);
			if (--unfinished == 0)
				std::promise<void>(std::move(all_ended)).set_value();
		});
	}
	future.get();
}

static void strands_round(long share)
{
	asio::thread_pool pool(options.workers);
	std::vector<asio::strand<asio::thread_pool::executor_type>> strands;

	for (long i = 0; i < options.size; i++)
		strands.push_back(asio::make_strand(pool));
	expect_lane_order(share);
	start_clock();
	for (long i = 0; i < share; i++)
		asio::post(strands[i % options.size], [i] { run_task(i + 1); });
	pool.join();
	stop_clock();
}

static const struct load loads[] = { { "strands", strands_round, 1, 0 }, {} };

const struct contender contender = {
	.create = create,
	.post = post,
	.destroy = destroy,
	.submit_and_wait = submit_and_wait,
	.invoke_all = invoke_all,
	.loads = loads,
};
