// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;

/** The JDK's pools: {@code Jdk POOL LOAD PRODUCERS WORKERS COUNT}, with the loads of twq.c. */
public final class Jdk {
    private static final int WARM_UP_ROUNDS = 4, INVOKED = 1000, TIMERS = 1_000_000, SMALL_QUEUE = 64;

    /** Each worker counts its own tasks. The padding keeps counters on separate cache lines. */
    private static final class ForkJoinWorker extends ForkJoinWorkerThread {
        final long[] count = newCounter();

        ForkJoinWorker(ForkJoinPool pool) { super(pool); }
    }

    private static final class Worker extends Thread {
        final long[] count = newCounter();

        Worker(Runnable body) { super(body); }
    }

    private interface Producer { void produce(long share) throws Exception; }

    private static final Queue<long[]> counters = new ConcurrentLinkedQueue<>();
    private static final AtomicLong uncounted = new AtomicLong();
    private static final Runnable EMPTY = () -> {
        Thread thread = Thread.currentThread();
        if (thread instanceof ForkJoinWorker worker) worker.count[16]++;
        else ((Worker) thread).count[16]++;
    };
    private static final Runnable HOLD = () -> {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException stopped) {
            return;
        }
    };

    private static String kind;
    private static int producers, workers;

    private static long[] newCounter() {
        long[] counter = new long[32];
        counters.add(counter);
        return counter;
    }

    /** Returns the nanoseconds until all producers are through, and the pool too if it is to drain. */
    private static long time(ExecutorService pool, boolean drain, long share, Producer producer) throws Exception {
        Thread[] threads = new Thread[producers];
        long start = System.nanoTime();
        for (int i = 0; i < producers; i++) {
            threads[i] = new Worker(() -> {
                try {
                    producer.produce(share);
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        long produced = System.nanoTime();
        if (drain) pool.shutdown();
        else pool.shutdownNow();
        pool.awaitTermination(1, TimeUnit.HOURS);
        return (drain ? System.nanoTime() : produced) - start;
    }

    private static ExecutorService plainPool() {
        if (kind.equals("ForkJoinPool")) return new ForkJoinPool(workers, ForkJoinWorker::new, null, true);
        return Executors.newFixedThreadPool(workers, Worker::new);
    }

    private static ExecutorService smallPool(RejectedExecutionHandler policy) {
        return new ThreadPoolExecutor(workers, workers, 1, TimeUnit.MINUTES,
                new ArrayBlockingQueue<>(SMALL_QUEUE), Worker::new, policy);
    }

    private static long executeAll(ExecutorService pool, long share) throws Exception {
        return time(pool, true, share, n -> { while (n-- > 0) pool.execute(EMPTY); });
    }

    private static long reject(RejectedExecutionHandler policy, boolean runs, long share) throws Exception {
        ExecutorService pool = smallPool(policy);
        for (int i = 0; i < workers + SMALL_QUEUE; i++) pool.execute(HOLD);
        return time(pool, false, share, n -> {
            for (long i = 0; i < n; i++) {
                try {
                    pool.execute(EMPTY);
                } catch (RejectedExecutionException refused) {
                    continue;
                }
            }
            if (!runs) uncounted.addAndGet(n);
        });
    }

    private static long scheduleAndCancel(long share) throws Exception {
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(workers);
        pool.setRemoveOnCancelPolicy(true);
        SplittableRandom random = new SplittableRandom(1);
        Future<?>[] timers = new Future<?>[TIMERS];
        for (int i = 0; i < TIMERS; i++)
            timers[i] = pool.schedule(EMPTY, 3_600_000 + random.nextInt(3_600_000), TimeUnit.MILLISECONDS);
        return time(pool, false, share, n -> {
            for (long done = 0; done < n; done++) {
                int i = random.nextInt(TIMERS);
                timers[i].cancel(false);
                timers[i] = pool.schedule(EMPTY, 3_600_000 + random.nextInt(3_600_000), TimeUnit.MILLISECONDS);
            }
            uncounted.addAndGet(n);
        });
    }

    /** The JDK has no spill, new-thread or block policy; these are the usual handlers for them. */
    private static long round(String load, long share) throws Exception {
        switch (load) {
            case "empty":
                return executeAll(plainPool(), share);
            case "submit-and-wait": {
                ExecutorService pool = plainPool();
                return time(pool, true, share, n -> { while (n-- > 0) pool.submit(EMPTY).get(); });
            }
            case "invoke-all": {
                ExecutorService pool = plainPool();
                List<Callable<Object>> tasks = Collections.nCopies(INVOKED, Executors.callable(() -> { }));
                return time(pool, true, share, n -> {
                    for (long done = 0; done < n; done += INVOKED) uncounted.addAndGet(pool.invokeAll(tasks).size());
                });
            }
            case "schedule-and-cancel":
                return scheduleAndCancel(share);
            case "abort":
                return reject(new ThreadPoolExecutor.AbortPolicy(), false, share);
            case "caller-runs":
                return reject(new ThreadPoolExecutor.CallerRunsPolicy(), true, share);
            case "discard":
                return reject(new ThreadPoolExecutor.DiscardPolicy(), false, share);
            case "discard-oldest":
                return reject(new ThreadPoolExecutor.DiscardOldestPolicy(), false, share);
            case "spill": {
                Queue<Runnable> overflow = new LinkedBlockingQueue<>();
                return reject((task, pool) -> overflow.add(task), false, share);
            }
            case "new-thread":
                return reject((task, pool) -> new Worker(() -> { }).start(), false, share);
            case "block":
                return executeAll(smallPool((task, pool) -> {
                    try {
                        pool.getQueue().put(task);
                    } catch (InterruptedException e) {
                        throw new RejectedExecutionException(e);
                    }
                }), share);
            default:
                throw new IllegalArgumentException(load);
        }
    }

    private static double measure(String load, long share) throws Exception {
        counters.clear();
        uncounted.set(0);
        long nanoseconds = round(load, share);
        long ran = uncounted.get() + counters.stream().mapToLong(counter -> counter[16]).sum();
        if (ran != share * producers) throw new IllegalStateException(ran + " tasks ran");
        return ran * 1e9 / nanoseconds;
    }

    public static void main(String[] args) throws Exception {
        kind = args[0];
        producers = Integer.parseInt(args[2]);
        workers = Integer.parseInt(args[3]);
        long share = Long.parseLong(args[4]) / producers;
        for (int i = 0; i < WARM_UP_ROUNDS; i++) measure(args[1], share / 2);
        System.out.printf("%.0f%n", measure(args[1], share));
    }
}
