// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.concurrent.*;
import java.util.function.LongSupplier;

/** The programs on a ForkJoinPool: {@code Programs POOL LOAD}. This file has rounds.c, recursions.h and leaves.c. */
public final class Programs {
    private static final int SORT_CUTOFF = 64, QUEENS_FORKED_ROWS = 5;

    private static ForkJoinPool pool;

    /** Times the program on a worker, from which forks are cheapest. */
    static void time(Runnable program) {
        if (pool == null || pool.getParallelism() != Frame.workers) {
            if (pool != null) pool.shutdown();
            pool = new ForkJoinPool(Frame.workers);
        }
        long start = System.nanoTime();
        /* A caller that joined the task might run some of it, as one thread more than the others have. */
        CompletableFuture.runAsync(program, pool).join();
        Frame.addFigure("ms", (System.nanoTime() - start) / 1e6);
    }

    static void reportChecksum(long checksum) { Frame.addFigure("checksum", checksum & (1L << 48) - 1); }

    static long addWord(long checksum, int word) { return checksum * 1000003 + Integer.toUnsignedLong(word); }

    static void reportResult(int[] words) {
        long checksum = 0;
        for (int word : words) checksum = addWord(checksum, word);
        reportChecksum(checksum);
    }

    private static void timeRecursion(LongSupplier program) {
        long[] result = new long[1];
        time(() -> result[0] = program.getAsLong());
        reportChecksum(result[0]);
    }

    /** A fork whose result is not boxed. Callers first try to take it back, which is faster than a join. */
    abstract static class Fork extends RecursiveAction {
        private long result;

        abstract long call();

        @Override protected final void compute() { result = call(); }

        final long stolenResult() {
            join();
            return result;
        }
    }

    private static long emptyForks(long forks) {
        if (forks == 0) return 1;
        Fork other = new Fork() {
            @Override long call() { return emptyForks(forks / 2); }
        };
        other.fork();
        return emptyForks((forks - 1) / 2) + (other.tryUnfork() ? other.call() : other.stolenResult());
    }

    private static long stir(long value, int steps) {
        for (int i = 0; i < steps; i++) value = (value ^ value >>> 29) * 0x9e3779b97f4a7c15L + 1;
        return value;
    }

    private static long lopsidedTree(long count, long parentSeed) {
        if (count == 0) return parentSeed;
        long seed = stir(parentSeed, 8), small = (count - 1) / 4;
        Fork large = new Fork() {
            @Override long call() { return lopsidedTree(count - 1 - small, seed + 1); }
        };
        large.fork();
        return lopsidedTree(small, seed) + (large.tryUnfork() ? large.call() : large.stolenResult());
    }

    private static void insertionSort(int[] keys, int from, int to) {
        for (int i = from + 1; i < to; i++) {
            int key = keys[i], hole = i;
            for (; hole > from && keys[hole - 1] > key; hole--) keys[hole] = keys[hole - 1];
            keys[hole] = key;
        }
    }

    private static int partition(int[] keys, int from, int to) {
        int a = keys[from], b = keys[from + (to - from) / 2], c = keys[to - 1];
        int pivot = Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
        for (int low = from, high = to - 1;; low++, high--) {
            while (keys[low] < pivot) low++;
            while (keys[high] > pivot) high--;
            if (low >= high) return low;
            int key = keys[low];
            keys[low] = keys[high];
            keys[high] = key;
        }
    }

    private static long quicksort(int[] keys, int from, int to) {
        if (to - from <= SORT_CUTOFF) {
            insertionSort(keys, from, to);
            return to - from;
        }
        int middle = partition(keys, from, to);
        Fork upper = new Fork() {
            @Override long call() { return quicksort(keys, middle, to); }
        };
        upper.fork();
        return quicksort(keys, from, middle) + (upper.tryUnfork() ? upper.call() : upper.stolenResult());
    }

    private static void quicksortRound(long count) {
        int[] keys = new int[(int) count];
        for (int i = 0; i < count; i++) keys[i] = (int) Frame.scramble(i) & Integer.MAX_VALUE;
        time(() -> quicksort(keys, 0, keys.length));
        reportResult(keys);
    }

    private static long solve(int all, int columns, int left, int right) {
        long solutions = columns == all ? 1 : 0;
        for (int free = all & ~(columns | left | right); free != 0; free &= free - 1) {
            int square = free & -free;
            solutions += solve(all, columns | square, (left | square) << 1, (right | square) >>> 1);
        }
        return solutions;
    }

    private static long placeQueen(int all, int row, int columns, int left, int right, int square) {
        columns |= square;
        left = (left | square) << 1;
        right = (right | square) >>> 1;
        return queens(all, row + 1, columns, left, right, all & ~(columns | left | right));
    }

    private static long queens(int all, int row, int columns, int left, int right, int untried) {
        if (untried == 0 || row == QUEENS_FORKED_ROWS) return solve(all, columns, left, right);
        int square = untried & -untried;
        if (untried == square) return placeQueen(all, row, columns, left, right, square);
        Fork others = new Fork() {
            @Override long call() { return queens(all, row, columns, left, right, untried - square); }
        };
        others.fork();
        return placeQueen(all, row, columns, left, right, square)
                + (others.tryUnfork() ? others.call() : others.stolenResult());
    }

    private static long treeSearch(long siblings, long firstSeed) {
        long visited = siblings == 1 ? 1 : 0, seed = siblings == 1 ? stir(firstSeed, 50) : firstSeed;
        long count = siblings > 1 ? siblings : (seed >>> 32) % 400 < 99 ? 4 : 0;
        if (count == 0) return 1;
        Fork upper = new Fork() {
            @Override long call() { return treeSearch(count - count / 2, seed + count / 2); }
        };
        upper.fork();
        return visited + treeSearch(count / 2, seed) + (upper.tryUnfork() ? upper.call() : upper.stolenResult());
    }

    private static void afterwardsRound(long ms) throws InterruptedException {
        Loops.stencilRound(100);
        long before = Jdk.cpuNs();
        Thread.sleep(ms);
        Frame.addFigure("cpu_ms", (Jdk.cpuNs() - before) / 1e6);
    }

    public static void main(String[] args) throws Exception {
        Frame.serve(switch (args[1]) {
            case "tree" -> forks -> timeRecursion(() -> lopsidedTree(forks, 1));
            case "quicksort" -> Programs::quicksortRound;
            case "queens" -> rows -> timeRecursion(() -> queens((1 << rows) - 1, 0, 0, 0, 0, (1 << rows) - 1));
            case "search" -> roots -> timeRecursion(() -> treeSearch(roots, 1));
            case "forks" -> forks -> timeRecursion(() -> emptyForks(forks));
            case "stencil" -> Loops::stencilRound;
            case "mandelbrot" -> Loops::mandelbrotRound;
            case "matmul" -> Loops::matmulRound;
            case "prefix" -> Loops::prefixRound;
            case "elimination" -> Loops::eliminationRound;
            case "axpy" -> Loops::axpyRound;
            case "afterwards" -> Programs::afterwardsRound;
            default -> throw new IllegalArgumentException(args[1]);
        });
    }
}
