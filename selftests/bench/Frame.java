// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntConsumer;

/** Options, clocks, rounds and the tally of tasks, as bench.c and tally.c have them. */
final class Frame {
    interface Round { void run(long share) throws Exception; }

    /** Tickets repeat after so many, which spares the JDK's pools an allocation for each task. */
    static final int TICKETS = 1024;
    /** Where a thread's count and sum lie in its tally, with a margin against false sharing. */
    private static final int COUNT = 16, SUM = 17, TALLY_LENGTH = 34;

    static final class ForkJoinWorker extends ForkJoinWorkerThread {
        final long[] tally = newTally();

        ForkJoinWorker(ForkJoinPool pool) { super(pool); }
    }

    static final class Worker extends Thread {
        final long[] tally = newTally();

        Worker(Runnable body) { super(body); }
    }

    record Task(int ticket) implements Runnable, Callable<Object> {
        @Override public void run() { runTask(ticket); }

        @Override public Object call() {
            runTask(ticket);
            return null;
        }
    }

    private static final Task[] TASKS = new Task[TICKETS];
    private static final Queue<long[]> tallies = new ConcurrentLinkedQueue<>();
    private static final StringBuilder figures = new StringBuilder();
    private static long share, expectedCount, expectedSum, startNs, stopNs;

    static int producers, workers, size, steps;
    static IntConsumer taskWork;

    static {
        Arrays.setAll(TASKS, Task::new);
    }

    private static long[] newTally() {
        long[] tally = new long[TALLY_LENGTH];
        tallies.add(tally);
        return tally;
    }

    static Task task(long ticket) { return TASKS[(int) ticket & (TICKETS - 1)]; }

    static void runTask(int ticket) {
        Thread thread = Thread.currentThread();
        long[] tally = thread instanceof ForkJoinWorker worker ? worker.tally : ((Worker) thread).tally;
        tally[COUNT]++;
        tally[SUM] += ticket & (TICKETS - 1);
        if (taskWork != null) taskWork.accept(ticket);
    }

    private static long sumOfTicketsBelow(long end) {
        long rest = end % TICKETS;
        return end / TICKETS * (TICKETS * (TICKETS - 1) / 2) + rest * (rest - 1) / 2;
    }

    static void expectTickets(long first, long count, long times) {
        expectedCount += count * times;
        expectedSum += (sumOfTicketsBelow(first + count) - sumOfTicketsBelow(first)) * times;
    }

    static void require(boolean condition, String what) {
        if (!condition) throw new IllegalStateException(what);
    }

    static void startClock() { startNs = System.nanoTime(); }

    static void stopClock() { stopNs = System.nanoTime(); }

    static void addFigure(String name, double value) { figures.append(name + "=" + value + " "); }

    static long scramble(long number) {
        number *= 0x9e3779b97f4a7c15L;
        return (number ^ number >>> 32) * 0x9e3779b97f4a7c15L >>> 24;
    }

    private static Worker start(Round body, long share) {
        Worker thread = new Worker(() -> {
            try {
                body.run(share);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        thread.start();
        return thread;
    }

    static void runProducers(Round producer, long share) throws Exception {
        List<Worker> others = new ArrayList<>();
        startClock();
        while (others.size() < producers - 1) others.add(start(producer, share));
        producer.run(share);
        for (Worker other : others) other.join();
    }

    /** Returns the nanoseconds that it took. It runs on a Worker, since callers may run tasks. */
    private static double runRound(Round round) throws Exception {
        tallies.clear();
        figures.setLength(0);
        expectedCount = expectedSum = stopNs = 0;
        start(count -> {
            startClock();
            round.run(count);
            if (stopNs == 0) stopClock();
        }, share).join();
        require(tallies.stream().mapToLong(tally -> tally[COUNT]).sum() == expectedCount, "the count of tasks");
        require(tallies.stream().mapToLong(tally -> tally[SUM]).sum() == expectedSum, "the sum of tickets");
        return stopNs - startNs;
    }

    /** Grows a producer's share until a round takes at least half of ms. Returns that round's time. */
    private static double runRoundOf(Round round, double ms) throws Exception {
        double ns;
        while ((ns = runRound(round)) < ms * 1e6 / 2) share = (long) (share * Math.min(ms * 1e6 / ns, 16));
        return ns;
    }

    private static double runFullRound(Round round, Map<String, Integer> options) throws Exception {
        if (options.containsKey("count")) {
            share = options.get("count") / producers;
            return runRound(round);
        }
        double ms = options.get("ms");
        share = 1;
        double ns = runRoundOf(round, ms / 4);
        share = (long) (share * ms * 1e6 / ns) + 1;
        return runRoundOf(round, ms);
    }

    /** Times a round for each line of KEY=VALUE words on standard input, and prints its figures. */
    static void serve(Round round) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine();) {
            Map<String, Integer> options = new HashMap<>();
            for (String word : lines.nextLine().split(" "))
                options.put(word.split("=")[0], Integer.valueOf(word.split("=")[1]));
            producers = options.get("producers");
            workers = options.get("workers");
            size = options.getOrDefault("size", 0);
            steps = options.getOrDefault("steps", 0);
            double ns = runFullRound(round, options), count = share * producers;
            /* No round pays for the garbage of the one before. */
            System.gc();
            System.out.println(figures + "rate=" + count * 1e9 / ns + " ns_each=" + ns / count + " count=" + count);
        }
    }
}
