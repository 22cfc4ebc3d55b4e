// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.IntStream;

/** The graphs of graph.c, as async stages of CompletableFuture. Node N has ticket N + 1. */
final class Graphs {
    interface Shape { int[] inputsOf(int node, int nodes); }

    /** The inputs of each node in the graph that is running. */
    private static int[][] graph;
    /** Counts the graphs of a round. A node that has run has this number as its mark. */
    private static long number;
    private static long[] marks;

    static int[] wavefront(int node, int nodes) {
        int width = (int) Math.sqrt(nodes), column = node % width;
        /* If the last row is short, its end waits for the whole of the row above. */
        int above = node == nodes - 1 ? node - column - 1 : node - width;
        if (node < width) return chain(node, nodes);
        return column == 0 ? new int[] {above} : new int[] {node - 1, above};
    }

    static int[] chain(int node, int nodes) { return node == 0 ? new int[0] : new int[] {node - 1}; }

    static int[] fanIn(int node, int nodes) { return IntStream.range(0, node == nodes - 1 ? node : 0).toArray(); }

    private static int[][] makeGraph(Shape shape, int nodes) {
        return IntStream.range(0, nodes).mapToObj(node -> shape.inputsOf(node, nodes)).toArray(int[][]::new);
    }

    private static void checkInputs(int ticket) {
        for (int input : graph[ticket - 1]) Frame.require(marks[input] == number, "a task ran before its input");
        marks[ticket - 1] = number;
    }

    private static CompletableFuture<Void> allOf(CompletableFuture<?>[] stages, int[] inputs) {
        CompletableFuture<?>[] chosen = new CompletableFuture<?>[inputs.length];
        for (int i = 0; i < inputs.length; i++) chosen[i] = stages[inputs[i]];
        return CompletableFuture.allOf(chosen);
    }

    private static void runGraph(Executor pool, Runnable[] tasks) {
        CompletableFuture<?>[] stages = new CompletableFuture<?>[graph.length];
        for (int node = 0; node < stages.length; node++) {
            int[] inputs = graph[node];
            stages[node] = switch (inputs.length) {
                case 0 -> CompletableFuture.runAsync(tasks[node], pool);
                case 1 -> stages[inputs[0]].thenRunAsync(tasks[node], pool);
                case 2 -> stages[inputs[0]].runAfterBothAsync(stages[inputs[1]], tasks[node], pool);
                default -> allOf(stages, inputs).thenRunAsync(tasks[node], pool);
            };
        }
        stages[stages.length - 1].join();
    }

    static void round(Shape shape, long share) throws Exception {
        int[][] whole = makeGraph(shape, Frame.size), rest = makeGraph(shape, (int) (share % Frame.size));
        Runnable[] tasks = new Runnable[Frame.size];
        ExecutorService pool = Jdk.plainPool();
        Frame.require(Frame.producers == 1, "this load has one producer");
        Arrays.setAll(tasks, node -> new Frame.Task(node + 1));
        marks = new long[Frame.size];
        number = 0;
        Frame.taskWork = Graphs::checkInputs;
        Frame.startClock();
        for (long left = share; left > 0; left -= Frame.size) {
            graph = left < Frame.size ? rest : whole;
            number++;
            Frame.expectTickets(1, graph.length, 1);
            runGraph(pool, tasks);
        }
        Frame.stopClock();
        Jdk.destroy(pool);
    }
}
