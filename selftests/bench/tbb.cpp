// SPDX-License-Identifier: GPL-2.0 OR MIT
/* oneTBB: an arena with a slot for each worker. A caller that joins in takes one of those. */
#include <future>
#include <vector>

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "bench.h"
#include "graph.h"

namespace flow = tbb::flow;

static tbb::task_arena &arena(void *pool)
{
	return *static_cast<tbb::task_arena *>(pool);
}

static tbb::task_scheduler_handle scheduler;
static tbb::global_control *limit;

static void *create(int workers)
{
	scheduler = tbb::task_scheduler_handle(tbb::attach());
	/* The limit counts the main thread, and by default there is one thread to a CPU. */
	limit = new tbb::global_control(tbb::global_control::max_allowed_parallelism, workers + 1);
	return new tbb::task_arena(workers, 0);
}

static void post(void *pool, long first, long count)
{
	for (long ticket = first; ticket < first + count; ticket++)
		arena(pool).enqueue([ticket] { run_task(ticket); });
}

/* An arena cannot be drained, and a task_group around the tasks would slow them down. */
static void destroy(void *pool)
{
	await_tickets();
	delete &arena(pool);
	tbb::finalize(scheduler);
	delete limit;
}

static void submit_and_wait(void *pool, long count)
{
	for (long ticket = 1; ticket <= count; ticket++) {
		auto promise = std::make_shared<std::promise<void>>();

		arena(pool).enqueue([ticket, promise] {
			run_task(ticket);
			promise->set_value();
		});
		promise->get_future().get();
	}
}

static void invoke_all(void *pool, long count)
{
	arena(pool).execute([count] {
		tbb::task_group group;

		for (long ticket = 1; ticket <= count; ticket++)
			group.run([ticket] { run_task(ticket); });
		group.wait();
	});
}

static void spawn_one(tbb::task_group &group, long ticket, long count)
{
	if (ticket > count)
		return;
	group.run([&group, ticket, count] {
		spawn_one(group, 2 * ticket, count);
		spawn_one(group, 2 * ticket + 1, count);
		run_task(ticket);
	});
}

static void spawn(void *pool, long count)
{
	arena(pool).execute([count] {
		tbb::task_group group;

		spawn_one(group, 1, count);
		group.wait();
	});
}

/* The other way to flood it: each producer has a slot, spawns there, and at the end joins in. */
static void empty_in_group_round(long share)
{
	void *pool = create((int)options.workers);

	arena(pool).initialize((int)(options.workers + options.producers), options.producers);
	expect_tickets(1, share, options.producers);
	run_producers(invoke_all, pool, share);
	destroy(pool);
}

/* A node that has run cannot be given a successor, so nothing starts until all edges are made. */
template <typename Policy> static void run_flow_graph(const struct graph *graph)
{
	flow::graph whole;
	std::vector<flow::continue_node<flow::continue_msg, Policy>> nodes;

	nodes.reserve(graph->nodes);
	for (long node = 0; node < graph->nodes; node++) {
		nodes.emplace_back(whole, [node](const flow::continue_msg &) noexcept {
			run_task(node + 1);
			return flow::continue_msg();
		});
		for (long i = graph->first[node]; i < graph->first[node + 1]; i++)
			flow::make_edge(nodes[graph->inputs[i]], nodes[node]);
	}
	for (long node = 0; node < graph->nodes; node++) {
		if (graph->first[node] == graph->first[node + 1])
			nodes[node].try_put(flow::continue_msg());
	}
	whole.wait_for_all();
}

template <typename Policy> static void run_graph(void *pool, const struct graph *graph)
{
	arena(pool).execute([graph] { run_flow_graph<Policy>(graph); });
}

template <graph_shape shape, typename Policy = flow::queueing> static void graph_round(long share)
{
	void *pool = create((int)options.workers);

	run_graphs(run_graph<Policy>, pool, shape, share);
	destroy(pool);
}

static const struct load loads[] = {
	{ "empty-in-group", empty_in_group_round, 0, 0 },
	{ "wavefront", graph_round<GRAPH_WAVEFRONT>, GRAPH_SIZE, 0 },
	{ "chain", graph_round<GRAPH_CHAIN>, GRAPH_SIZE, 0 },
	{ "fan-in", graph_round<GRAPH_FAN_IN>, GRAPH_SIZE, 0 },
	/* A lightweight node is no task: it runs inside the call that makes it ready. */
	{ "wavefront-lightweight", graph_round<GRAPH_WAVEFRONT, flow::lightweight>, GRAPH_SIZE, 0 },
	{ "chain-lightweight", graph_round<GRAPH_CHAIN, flow::lightweight>, GRAPH_SIZE, 0 },
	{ "fan-in-lightweight", graph_round<GRAPH_FAN_IN, flow::lightweight>, GRAPH_SIZE, 0 },
	{},
};

const struct contender contender = {
	.create = create,
	.post = post,
	.destroy = destroy,
	.submit_and_wait = submit_and_wait,
	.invoke_all = invoke_all,
	.spawn = spawn,
	.loads = loads,
};
