// SPDX-License-Identifier: GPL-2.0 OR MIT
/* twq's tasks with inputs, in the graphs of graph.c. */
#include "graph.h"
#include "twq_pool.h"

static void run_graph(void *pool, const struct graph *graph)
{
	struct twq_task *tasks = malloc(graph->nodes * sizeof(*tasks));
	struct twq_task **inputs = malloc(graph->nodes * sizeof(*inputs));

	require(tasks && inputs, "allocating");
	for (long node = 0; node < graph->nodes; node++) {
		size_t count = 0;

		for (long i = graph->first[node]; i < graph->first[node + 1]; i++)
			inputs[count++] = &tasks[graph->inputs[i]];
		twq_task_init(&tasks[node], ticket_task, (void *)(node + 1));
		expect_verdict(twq_submit_after(pool, &tasks[node], inputs, count), 0);
	}
	expect_verdict(twq_task_wait(&tasks[graph->nodes - 1], TWQ_FOREVER), 0);
	free(inputs);
	free(tasks);
}

static void graph_round(enum graph_shape shape, long share)
{
	struct twq_pool *pool = make_pool(NULL);

	run_graphs(run_graph, pool, shape, share);
	expect_verdict(twq_pool_destroy(pool), 0);
}

static void wavefront_round(long share)
{
	graph_round(GRAPH_WAVEFRONT, share);
}

static void chain_round(long share)
{
	graph_round(GRAPH_CHAIN, share);
}

static void fan_in_round(long share)
{
	graph_round(GRAPH_FAN_IN, share);
}

static const struct load loads[] = {
	{ "wavefront", wavefront_round, GRAPH_SIZE, 0 },
	{ "chain", chain_round, GRAPH_SIZE, 0 },
	{ "fan-in", fan_in_round, GRAPH_SIZE, 0 },
	{},
};

const struct contender contender = { .loads = loads };
