// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.Queue;
import java.util.concurrent.*;

/** The JDK's pools: {@code Jdk POOL LOAD PRODUCERS WORKERS COUNT}, as bench.h describes. */
public final class Jdk {
    private static final int WARM_UP_ROUNDS = 4;

    /** A thread that counts its own tasks. The padding keeps counters on separate cache lines. */
    private static final class Worker extends ForkJoinWorkerThread {
        final long[] count = newCounter();

        Worker(ForkJoinPool pool) { super(pool); }
    }

    private static final Queue<long[]> counters = new ConcurrentLinkedQueue<>();
    private static final Runnable EMPTY = () -> ((Worker) Thread.currentThread()).count[16]++;

    private static long[] newCounter() {
        long[] counter = new long[32];
        counters.add(counter);
        return counter;
    }

    private static double measure(int producers, int workers, long share) throws Exception {
        ExecutorService pool = new ForkJoinPool(workers, Worker::new, null, true);
        Thread[] threads = new Thread[producers];
        counters.clear();
        long start = System.nanoTime();
        for (int i = 0; i < producers; i++) {
            threads[i] = new Thread(() -> {
                for (long n = 0; n < share; n++) pool.execute(EMPTY);
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
        double seconds = (System.nanoTime() - start) / 1e9;
        long ran = counters.stream().mapToLong(counter -> counter[16]).sum();
        if (ran != share * producers) throw new IllegalStateException(ran + " tasks ran");
        return ran / seconds;
    }

    public static void main(String[] args) throws Exception {
        int producers = Integer.parseInt(args[2]), workers = Integer.parseInt(args[3]);
        long share = Long.parseLong(args[4]) / producers;
        for (int i = 0; i < WARM_UP_ROUNDS; i++) measure(producers, workers, share / 2);
        System.out.printf("%.0f%n", measure(producers, workers, share));
    }
}
