// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.Arrays;

/** loops.c in Java. A loop is halved down to its grain. */
final class Loops {
    private static final int GRID = 128, GRID_STRIDE = GRID + 2, IMAGE_WIDTH = 512, ORBIT_LIMIT = 256, TILE = 32;
    private static final int PREFIX_BLOCK = 4096, PREFIX_REPEATS = 20, AXPY_REPEATS = 1000;

    private interface Body { void run(int from, int to); }

    private static long loop(int from, int to, int grain, Body body) {
        if (to - from <= grain) {
            body.run(from, to);
            return 0;
        }
        int middle = from + (to - from) / 2;
        Programs.Fork upper = new Programs.Fork() {
            @Override long call() { return loop(middle, to, grain, body); }
        };
        upper.fork();
        loop(from, middle, grain, body);
        return upper.tryUnfork() ? upper.call() : upper.stolenResult();
    }

    private static double[] randomNumbers(int first, int count) {
        double[] numbers = new double[count];
        Arrays.setAll(numbers, i -> Frame.scramble(first + i) % 1024 / 1024.0);
        return numbers;
    }

    /** In the order of a little-endian machine's memory. */
    private static void reportResult(double[] numbers) {
        long checksum = 0;
        for (double number : numbers) {
            long bits = Double.doubleToRawLongBits(number);
            checksum = Programs.addWord(Programs.addWord(checksum, (int) bits), (int) (bits >>> 32));
        }
        Programs.reportChecksum(checksum);
    }

    private static void relaxRow(double[] in, double[] out, int start) {
        for (int x = start + 1; x <= start + GRID; x++)
            out[x] = (in[x - 1] + in[x + 1] + in[x - GRID_STRIDE] + in[x + GRID_STRIDE]) / 4;
    }

    static void stencilRound(long steps) {
        int cells = GRID_STRIDE * GRID_STRIDE;
        double[][] grids = {randomNumbers(0, cells), randomNumbers(0, cells)};
        Programs.time(() -> {
            for (int step = 0; step < steps; step++) {
                double[] in = grids[step % 2], out = grids[1 - step % 2];
                loop(0, GRID, 16, (from, to) -> {
                    for (int row = from + 1; row <= to; row++) relaxRow(in, out, row * GRID_STRIDE);
                });
            }
        });
        reportResult(grids[(int) steps % 2]);
    }

    private static int drawRow(double ci) {
        int total = 0;
        for (int column = 0; column < IMAGE_WIDTH; column++) {
            double cr = 2.5 * column / IMAGE_WIDTH - 2, r = 0, i = 0;
            for (int n = 0; n < ORBIT_LIMIT && r * r + i * i <= 4; n++, total++) {
                double next = r * r - i * i + cr;
                i = 2 * r * i + ci;
                r = next;
            }
        }
        return total;
    }

    static void mandelbrotRound(long rows) {
        int[] totals = new int[(int) rows];
        Programs.time(() -> loop(0, totals.length, 1, (from, to) -> {
            for (int row = from; row < to; row++) totals[row] += drawRow(1.25 - 1.25 * row / rows);
        }));
        Programs.reportResult(totals);
    }

    private static void multiplyTile(double[] a, double[] b, double[] c, int n, int top, int left, int first) {
        int right = Math.min(left + TILE, n);
        for (int i = top; i < Math.min(top + TILE, n); i++) {
            for (int k = first; k < Math.min(first + TILE, n); k++) {
                double factor = a[i * n + k];
                for (int j = left; j < right; j++) c[i * n + j] += factor * b[k * n + j];
            }
        }
    }

    static void matmulRound(long order) {
        int n = (int) order, cells = n * n, across = (n + TILE - 1) / TILE;
        double[] a = randomNumbers(0, cells), b = randomNumbers(cells, cells), c = randomNumbers(2 * cells, cells);
        Programs.time(() -> loop(0, across * across, 1, (from, to) -> {
            for (int tile = from; tile < to; tile++) {
                for (int first = 0; first < n; first += TILE)
                    multiplyTile(a, b, c, n, tile / across * TILE, tile % across * TILE, first);
            }
        }));
        reportResult(c);
    }

    static void prefixRound(long count) {
        int blocks = (int) (count + PREFIX_BLOCK - 1) / PREFIX_BLOCK;
        int[] values = new int[(int) count], sums = new int[blocks + 1];
        Arrays.setAll(values, i -> (int) Frame.scramble(i));
        Body sumBlocks = (from, to) -> {
            for (int block = from; block < to; block++) {
                int sum = 0, end = Math.min((block + 1) * PREFIX_BLOCK, values.length);
                for (int i = block * PREFIX_BLOCK; i < end; i++) sum += values[i];
                sums[block + 1] = sum;
            }
        };
        Body scanBlocks = (from, to) -> {
            int sum = sums[from], end = Math.min(to * PREFIX_BLOCK, values.length);
            for (int i = from * PREFIX_BLOCK; i < end; i++) values[i] = sum += values[i];
        };
        Programs.time(() -> {
            for (int repeat = 0; repeat < PREFIX_REPEATS; repeat++) {
                loop(0, blocks, 4, sumBlocks);
                for (int block = 1; block < blocks; block++) sums[block] += sums[block - 1];
                loop(0, blocks, 4, scanBlocks);
            }
        });
        Programs.reportResult(values);
    }

    private static void eliminateRow(double[] cells, int row, int pivot, int length) {
        double factor = cells[row] / cells[pivot];
        for (int j = 0; j < length; j++) cells[row + j] -= factor * cells[pivot + j];
    }

    static void eliminationRound(long order) {
        int n = (int) order;
        double[] cells = randomNumbers(0, n * n);
        for (int i = 0; i < n; i++) cells[i * n + i] += n;
        Programs.time(() -> {
            for (int rows = n - 1; rows > 0; rows--) {
                int k = n - 1 - rows;
                loop(0, rows, 8192 / rows + 1, (from, to) -> {
                    for (int i = from; i < to; i++) eliminateRow(cells, (k + 1 + i) * n + k, k * n + k, n - k);
                });
            }
        });
        reportResult(cells);
    }

    static void axpyRound(long count) {
        double[] x = randomNumbers(0, (int) count), y = randomNumbers(x.length, x.length);
        Programs.time(() -> {
            for (int repeat = 0; repeat < AXPY_REPEATS; repeat++) {
                loop(0, y.length, 8192, (from, to) -> {
                    for (int i = from; i < to; i++) y[i] += 0.5 * x[i];
                });
            }
        });
        reportResult(y);
    }
}
