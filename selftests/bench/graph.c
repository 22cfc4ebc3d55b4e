// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The shapes of the graphs, and the proof that each task ran after its inputs. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"
#include "graph.h"

static struct {
	_Alignas(128) struct graph graph;
	/* Counts the graphs of a round. A node that has run has this number as its mark. */
	long number;
	long *marks;
} current;

static void check_inputs(long ticket)
{
	const struct graph *graph = &current.graph;

	for (long i = graph->first[ticket - 1]; i < graph->first[ticket]; i++)
		require(current.marks[graph->inputs[i]] == current.number,
			"a task ran before its input");
	current.marks[ticket - 1] = current.number;
}

/* Returns the end of what it has written at @next. */
static long *list_inputs(long *next, enum graph_shape shape, long node, long nodes)
{
	long width = (long)sqrt((double)nodes), column = node % width;

	switch (shape) {
	case GRAPH_WAVEFRONT:
		if (column)
			*next++ = node - 1;
		/* If the last row is short, its end waits for the whole of the row above. */
		if (node >= width)
			*next++ = node == nodes - 1 ? node - column - 1 : node - width;
		break;
	case GRAPH_CHAIN:
		if (node)
			*next++ = node - 1;
		break;
	case GRAPH_FAN_IN:
		for (long input = 0; node == nodes - 1 && input < node; input++)
			*next++ = input;
		break;
	}
	return next;
}

static struct graph make_graph(enum graph_shape shape, long nodes)
{
	struct graph graph = { nodes, allocate(nodes + 1, sizeof(long)),
			       allocate(2 * nodes + 1, sizeof(long)) };
	long *next = graph.inputs;

	for (long node = 0; node < nodes; node++) {
		next = list_inputs(next, shape, node, nodes);
		graph.first[node + 1] = next - graph.inputs;
	}
	return graph;
}

static void free_graph(struct graph *graph)
{
	free(graph->first);
	free(graph->inputs);
}

void run_graphs(void (*run)(void *pool, const struct graph *graph), void *pool,
		enum graph_shape shape, long share)
{
	struct graph whole = make_graph(shape, options.size);
	struct graph rest = make_graph(shape, share % options.size);

	require(options.producers == 1, "this load has one producer");
	current.marks = allocate(options.size, sizeof(*current.marks));
	current.number = 0;
	task_work = check_inputs;
	start_clock();
	for (; share > 0; share -= options.size) {
		current.graph = share < options.size ? rest : whole;
		current.number++;
		expect_tickets(1, current.graph.nodes, 1);
		run(pool, &current.graph);
	}
	stop_clock();
	/* Before the pool is drained, which would hide a graph that returned early. */
	check_tickets();
	free(current.marks);
	free_graph(&rest);
	free_graph(&whole);
}
