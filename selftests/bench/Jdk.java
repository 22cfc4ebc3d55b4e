// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;

/**
 * The JDK's pools, under the loads of loads.c and twq.c: {@code Jdk POOL LOAD}. A JVM serves one
 * pool and one load, so that no other shapes the code that it compiles.
 */
public final class Jdk {
    private static final int HOUR_MS = 3_600_000, MIDDLE = 32;

    private static String kind;
    private static long sink;

    static ExecutorService plainPool() {
        if (kind.endsWith("ForkJoinPool")) return forkJoinPool(true);
        return Executors.newFixedThreadPool(Frame.workers, Frame.Worker::new);
    }

    /** Its documentation has the FIFO mode for tasks that are never joined. */
    private static ForkJoinPool forkJoinPool(boolean fifo) {
        return new ForkJoinPool(Frame.workers, Frame.ForkJoinWorker::new, null, fifo);
    }

    private static BlockingQueue<Runnable> boundedQueue() {
        return kind.endsWith("linked") ? new LinkedBlockingQueue<>(Frame.size) : new ArrayBlockingQueue<>(Frame.size);
    }

    private static ThreadPoolExecutor pool(int core, BlockingQueue<Runnable> queue, RejectedExecutionHandler policy) {
        return new ThreadPoolExecutor(core, Frame.workers, 1, TimeUnit.MINUTES, queue, Frame.Worker::new, policy);
    }

    /**
     * In JDK 17 a ForkJoinPool that is shut down while its last worker goes idle overlooks the tasks
     * that were just submitted, and cancels them. So the workers must have taken them all first.
     */
    static void destroy(ExecutorService pool) throws InterruptedException {
        while (pool instanceof ForkJoinPool stealing && stealing.hasQueuedSubmissions()) LockSupport.parkNanos(100_000);
        shutDown(pool);
    }

    private static void shutDown(ExecutorService pool) throws InterruptedException {
        pool.shutdown();
        Frame.require(pool.awaitTermination(1, TimeUnit.MINUTES), "the pool did not end");
    }

    private static void runOn(ExecutorService pool, long share, Frame.Round producer) throws Exception {
        Frame.expectTickets(1, share, Frame.producers);
        Frame.runProducers(producer, share);
        destroy(pool);
    }

    private static void flood(ExecutorService pool, long share) throws Exception {
        runOn(pool, share, count -> {
            for (long ticket = 1; ticket <= count; ticket++) pool.execute(Frame.task(ticket));
        });
    }

    private static void compute(int steps) {
        long value = steps;
        for (int i = 0; i < steps; i++) value = (value ^ value >>> 29) * 0x9e3779b97f4a7c15L;
        if (value == 1) sink++;
    }

    private static void work(boolean even, long share) throws Exception {
        int mean = (int) ((long) Frame.size * Frame.steps / 1000);
        Frame.taskWork = ticket -> compute(even ? mean : ticket % 64 != 0 ? mean / 2 : mean * 65 / 2);
        flood(plainPool(), share);
    }

    private static void roundTrip(long share) throws Exception {
        AtomicIntegerArray answer = new AtomicIntegerArray(2 * MIDDLE);
        ExecutorService pool = plainPool();
        Frame.taskWork = ticket -> answer.setRelease(MIDDLE, ticket);
        runOn(pool, share, count -> {
            for (long ticket = 1; ticket <= count; ticket++) {
                Frame.Task task = Frame.task(ticket);
                pool.execute(task);
                while (answer.getAcquire(MIDDLE) != task.ticket()) continue;
            }
            Frame.stopClock();
        });
    }

    private static void submitAndWait(long share) throws Exception {
        ExecutorService pool = plainPool();
        runOn(pool, share, count -> {
            for (long ticket = 1; ticket <= count; ticket++) pool.submit((Callable<Object>) Frame.task(ticket)).get();
        });
    }

    private static void batches(ExecutorService pool, long share, Frame.Round batch) throws Exception {
        Frame.expectTickets(1, Frame.size, share / Frame.size * Frame.producers);
        Frame.expectTickets(1, share % Frame.size, Frame.producers);
        Frame.runProducers(count -> {
            for (long left = count; left > 0; left -= Frame.size) batch.run(Math.min(left, Frame.size));
        }, share);
        destroy(pool);
    }

    private static void invokeAll(long share) throws Exception {
        ExecutorService pool = plainPool();
        List<Callable<Object>> tasks = new ArrayList<>();
        while (tasks.size() < Frame.size) tasks.add(Frame.task(tasks.size() + 1));
        batches(pool, share, count -> pool.invokeAll(tasks.subList(0, (int) count)));
    }

    @SuppressWarnings("serial")
    private static final class Spawner extends CountedCompleter<Void> {
        private final int ticket, count;

        Spawner(Spawner parent, int ticket, int count) {
            super(parent);
            this.ticket = ticket;
            this.count = count;
        }

        @Override public void compute() {
            int children = Math.max(0, Math.min(2, count - 2 * ticket + 1));
            if (children > 0) setPendingCount(children);
            for (int i = 0; i < children; i++) new Spawner(this, 2 * ticket + i, count).fork();
            Frame.runTask(ticket);
            propagateCompletion();
        }
    }

    private static void spawn(long share) throws Exception {
        ForkJoinPool pool = forkJoinPool(false);
        batches(pool, share, count -> pool.invoke(new Spawner(null, 1, (int) count)));
    }

    /** Returns when each task is due, for the caller to fill in; the task replaces that with its lateness. */
    private static long[] watchLatency(long share) {
        long[] times = new long[(int) share];
        Frame.taskWork = ticket -> times[ticket - 1] = System.nanoTime() - times[ticket - 1];
        return times;
    }

    private static void addLatencyFigures(long[] times) {
        Arrays.sort(times);
        Frame.addFigure("latency_ns", times[times.length / 2]);
        Frame.addFigure("latency_p99_ns", times[times.length * 99 / 100]);
    }

    /** Of Java's threads only: the compiler's and the collector's time is not held against the pool. */
    static long cpuNs() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        return Arrays.stream(threads.getAllThreadIds()).map(threads::getThreadCpuTime).sum();
    }

    private static void trickle(long share) throws Exception {
        long[] times = watchLatency(share);
        ExecutorService pool = plainPool();
        runOn(pool, share, count -> {
            long leadIn = count / 10, before = 0;
            for (int ticket = 1; ticket <= count; ticket++) {
                if (ticket == leadIn + 1) before = cpuNs();
                times[ticket - 1] = System.nanoTime();
                pool.execute(new Frame.Task(ticket));
                LockSupport.parkNanos(Frame.size);
            }
            Frame.addFigure("cpu_ns", (double) (cpuNs() - before) / (count - leadIn));
        });
        addLatencyFigures(times);
    }

    private static void create(long share) throws Exception {
        Frame.expectTickets(1, share, 1);
        for (long ticket = 1; ticket <= share; ticket++) {
            ExecutorService pool = plainPool();
            pool.execute(Frame.task(ticket));
            /* The worker that this has started cannot go idle before it has taken the task. */
            shutDown(pool);
        }
    }

    /** The JDK has no policy that blocks, spills or starts a thread; these get the usual handlers. */
    private static void block(Runnable task, ThreadPoolExecutor pool) {
        try {
            pool.getQueue().put(task);
        } catch (InterruptedException e) {
            throw new RejectedExecutionException(e);
        }
    }

    /** Nor does it grow eagerly. As in Tomcat, the queue feigns to be full while the pool can grow. */
    @SuppressWarnings("serial")
    private static final class EagerQueue extends LinkedBlockingQueue<Runnable> {
        private ThreadPoolExecutor pool;
        private volatile boolean grown;

        EagerQueue() { super(Frame.size); }

        @Override public boolean offer(Runnable task) {
            if (!grown && pool.getPoolSize() == pool.getMaximumPoolSize()) grown = true;
            return (grown || pool.getActiveCount() + size() < pool.getPoolSize()) && super.offer(task);
        }
    }

    private static void eager(long share) throws Exception {
        EagerQueue queue = new EagerQueue();
        queue.pool = pool(1, queue, Jdk::block);
        flood(queue.pool, share);
    }

    /** Every submit finds the workers held and the queue full. Returns how many were refused. */
    private static long reject(long share, RejectedExecutionHandler policy, long survivors) throws Exception {
        ThreadPoolExecutor pool = pool(Frame.workers, boundedQueue(), policy);
        Semaphore gate = new Semaphore(0);
        for (int i = 0; i < Frame.workers; i++) pool.execute(gate::acquireUninterruptibly);
        for (int i = 0; i < Frame.size; i++) pool.getQueue().add(() -> { });
        Frame.expectTickets(share - survivors + 1, survivors, 1);
        Frame.startClock();
        long refused = executeAll(pool, share);
        Frame.stopClock();
        gate.release(Frame.workers);
        destroy(pool);
        return refused;
    }

    private static long executeAll(ThreadPoolExecutor pool, long count) {
        long refused = 0;
        for (long ticket = 1; ticket <= count; ticket++) {
            try {
                pool.execute(Frame.task(ticket));
            } catch (RejectedExecutionException e) {
                refused++;
            }
        }
        return refused;
    }

    private static void spill(long share) throws Exception {
        Queue<Runnable> overflow = new ConcurrentLinkedQueue<>();
        reject(share, (task, pool) -> overflow.add(task), share);
        overflow.forEach(Runnable::run);
    }

    private static void newThread(long share) throws Exception {
        List<Thread> threads = new ArrayList<>();
        reject(share, (task, pool) -> {
            Thread thread = new Frame.Worker(task);
            threads.add(thread);
            thread.start();
        }, share);
        for (Thread thread : threads) thread.join();
    }

    private static Future<?> scheduleFarAhead(ScheduledExecutorService pool, long ticket) {
        long delayMs = HOUR_MS + Frame.scramble(ticket) % HOUR_MS;
        return pool.schedule((Callable<Object>) Frame.task(ticket), delayMs, TimeUnit.MILLISECONDS);
    }

    private static void scheduleAndCancel(long share) throws Exception {
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(Frame.workers, Frame.Worker::new);
        pool.setRemoveOnCancelPolicy(true);
        Future<?>[] timers = new Future<?>[Frame.size];
        Arrays.setAll(timers, i -> scheduleFarAhead(pool, i + 1));
        /* Moving these to the old generation is part of making them, which is not timed. */
        System.gc();
        Frame.startClock();
        for (long ticket = timers.length + 1; ticket <= timers.length + share; ticket++) {
            int i = (int) (Frame.scramble(-ticket) % timers.length);
            Frame.require(timers[i].cancel(false), "a cancel");
            timers[i] = scheduleFarAhead(pool, ticket);
        }
        Frame.stopClock();
        Frame.require(pool.getQueue().size() == timers.length, "timers were lost");
        pool.getQueue().clear();
        destroy(pool);
    }

    private static void lateness(long share) throws Exception {
        ScheduledExecutorService pool = new ScheduledThreadPoolExecutor(Frame.workers, Frame.Worker::new);
        long[] times = watchLatency(share);
        runOn(pool, share, count -> {
            Future<?> last = null;
            for (int ticket = 1; ticket <= count; ticket++) {
                long delayNs = 5_000_000 + (long) ticket * Frame.size;
                times[ticket - 1] = System.nanoTime() + delayNs;
                last = pool.schedule((Callable<Object>) new Frame.Task(ticket), delayNs, TimeUnit.NANOSECONDS);
            }
            last.get();
        });
        addLatencyFigures(times);
    }

    public static void main(String[] args) throws Exception {
        kind = args[0];
        Frame.serve(switch (args[1]) {
            case "empty" -> share -> flood(plainPool(), share);
            case "work" -> share -> work(true, share);
            case "uneven" -> share -> work(false, share);
            case "round-trip" -> Jdk::roundTrip;
            case "submit-and-wait" -> Jdk::submitAndWait;
            case "invoke-all" -> Jdk::invokeAll;
            case "spawn" -> Jdk::spawn;
            case "trickle" -> Jdk::trickle;
            case "create" -> Jdk::create;
            case "block" -> share -> flood(pool(Frame.workers, boundedQueue(), Jdk::block), share);
            case "hand-off" -> share -> flood(pool(Frame.workers, new SynchronousQueue<>(), Jdk::block), share);
            case "eager" -> Jdk::eager;
            case "abort" -> share ->
                    Frame.require(reject(share, new ThreadPoolExecutor.AbortPolicy(), 0) == share, "refusals");
            case "caller-runs" -> share -> reject(share, new ThreadPoolExecutor.CallerRunsPolicy(), share);
            case "discard" -> share -> reject(share, new ThreadPoolExecutor.DiscardPolicy(), 0);
            case "discard-oldest" -> share ->
                    reject(share, new ThreadPoolExecutor.DiscardOldestPolicy(), Math.min(share, Frame.size));
            case "spill" -> Jdk::spill;
            case "new-thread" -> Jdk::newThread;
            case "schedule-and-cancel" -> Jdk::scheduleAndCancel;
            case "lateness" -> Jdk::lateness;
            case "wavefront" -> share -> Graphs.round(Graphs::wavefront, share);
            case "chain" -> share -> Graphs.round(Graphs::chain, share);
            case "fan-in" -> share -> Graphs.round(Graphs::fanIn, share);
            case "priorities" -> Priorities::round;
            default -> throw new IllegalArgumentException(args[1]);
        });
    }
}
