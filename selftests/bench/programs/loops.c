// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The programs that are made of parallel loops. Loops.java has the same. */
#include <stdlib.h>
#include <sys/param.h>

#include "programs.h"

#define GRID 128
#define GRID_STRIDE (GRID + 2)
#define IMAGE_WIDTH 512
#define ORBIT_LIMIT 256
#define TILE 32
#define PREFIX_BLOCK 4096
#define PREFIX_REPEATS 20
#define AXPY_REPEATS 1000

/* From 0 to 1. */
static double *random_numbers(size_t count)
{
	double *numbers = allocate((long)count, sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = (double)(scramble(i) % 1024) / 1024;
	return numbers;
}

struct stencil {
	double *from, *to;
	long steps;
};

static long relax_rows(void *arg, size_t from, size_t to)
{
	const struct stencil *stencil = arg;

	for (size_t row = from + 1; row <= to; row++) {
		const double *in = stencil->from + row * GRID_STRIDE;
		double *out = stencil->to + row * GRID_STRIDE;

		for (long x = 1; x <= GRID; x++)
			out[x] = (in[x - 1] + in[x + 1] + in[x - GRID_STRIDE] +
				  in[x + GRID_STRIDE]) /
				 4;
	}
	return 0;
}

static void relax(void *arg)
{
	struct stencil *stencil = arg;
	struct loop loop = { relax_rows, stencil, GRID, 16, true };

	for (long step = 0; step < stencil->steps; step++) {
		double *written = stencil->to;

		run_loop(&loop);
		stencil->to = stencil->from;
		stencil->from = written;
	}
}

void stencil_round(long steps)
{
	size_t cells = GRID_STRIDE * GRID_STRIDE;
	struct stencil stencil = { random_numbers(cells), random_numbers(cells), steps };

	time_loops(relax, &stencil);
	report_result(stencil.from, cells * sizeof(double));
	free(stencil.from);
	free(stencil.to);
}

struct image {
	uint32_t *row_totals;
	long rows;
};

/* The upper half of the set, so that the last rows cost about 50 times as much as the first. */
static long draw_rows(void *arg, size_t from, size_t to)
{
	const struct image *image = arg;

	for (size_t row = from; row < to; row++) {
		double ci = 1.25 - 1.25 * (double)row / (double)image->rows;
		uint32_t total = 0;

		for (int column = 0; column < IMAGE_WIDTH; column++) {
			double cr = 2.5 * column / IMAGE_WIDTH - 2, r = 0, i = 0;

			for (int n = 0; n < ORBIT_LIMIT && r * r + i * i <= 4; n++, total++) {
				double next = r * r - i * i + cr;

				i = 2 * r * i + ci;
				r = next;
			}
		}
		image->row_totals[row] += total;
	}
	return 0;
}

static void draw(void *arg)
{
	struct image *image = arg;

	run_loop(&(struct loop){ draw_rows, image, image->rows, 1, false });
}

void mandelbrot_round(long rows)
{
	struct image image = { allocate(rows, sizeof(uint32_t)), rows };

	time_loops(draw, &image);
	report_result(image.row_totals, rows * sizeof(uint32_t));
	free(image.row_totals);
}

struct product {
	double *a, *b, *c;
	size_t order;
};

/* Adds to the tile of c at (@top, @left) what the columns of a from @first give it. */
static void multiply_tile(const struct product *product, size_t top, size_t left, size_t first)
{
	size_t n = product->order, right = MIN(left + TILE, n);

	for (size_t i = top; i < MIN(top + TILE, n); i++) {
		for (size_t k = first; k < MIN(first + TILE, n); k++) {
			double a = product->a[i * n + k];

			for (size_t j = left; j < right; j++)
				product->c[i * n + j] += a * product->b[k * n + j];
		}
	}
}

static long multiply_tiles(void *arg, size_t from, size_t to)
{
	const struct product *product = arg;
	size_t across = howmany(product->order, TILE);

	for (size_t tile = from; tile < to; tile++) {
		for (size_t first = 0; first < product->order; first += TILE)
			multiply_tile(product, tile / across * TILE, tile % across * TILE, first);
	}
	return 0;
}

static void multiply(void *arg)
{
	struct product *product = arg;
	size_t across = howmany(product->order, TILE);

	run_loop(&(struct loop){ multiply_tiles, product, across * across, 1, true });
}

void matmul_round(long order)
{
	size_t cells = order * order;
	double *all = random_numbers(3 * cells);
	struct product product = { all, all + cells, all + 2 * cells, order };

	time_loops(multiply, &product);
	report_result(product.c, cells * sizeof(double));
	free(all);
}

struct scan {
	uint32_t *values, *sums;
	size_t count;
};

static long sum_blocks(void *arg, size_t from, size_t to)
{
	const struct scan *scan = arg;

	for (size_t block = from; block < to; block++) {
		size_t end = MIN((block + 1) * PREFIX_BLOCK, scan->count);
		uint32_t sum = 0;

		for (size_t i = block * PREFIX_BLOCK; i < end; i++)
			sum += scan->values[i];
		scan->sums[block + 1] = sum;
	}
	return 0;
}

static long scan_blocks(void *arg, size_t from, size_t to)
{
	const struct scan *scan = arg;
	size_t end = MIN(to * PREFIX_BLOCK, scan->count);
	uint32_t sum = scan->sums[from];

	for (size_t i = from * PREFIX_BLOCK; i < end; i++) {
		sum += scan->values[i];
		scan->values[i] = sum;
	}
	return 0;
}

static void scan_repeatedly(void *arg)
{
	struct scan *scan = arg;
	size_t blocks = howmany(scan->count, PREFIX_BLOCK);

	for (int repeat = 0; repeat < PREFIX_REPEATS; repeat++) {
		run_loop(&(struct loop){ sum_blocks, scan, blocks, 4, true });
		for (size_t block = 1; block < blocks; block++)
			scan->sums[block] += scan->sums[block - 1];
		run_loop(&(struct loop){ scan_blocks, scan, blocks, 4, true });
	}
}

void prefix_round(long count)
{
	struct scan scan = { allocate(count, sizeof(uint32_t)),
			     allocate(count / PREFIX_BLOCK + 2, sizeof(uint32_t)), count };

	for (long i = 0; i < count; i++)
		scan.values[i] = (uint32_t)scramble(i);
	time_loops(scan_repeatedly, &scan);
	report_result(scan.values, count * sizeof(uint32_t));
	free(scan.values);
	free(scan.sums);
}

struct system {
	double *cells;
	size_t order, pivot;
};

static long eliminate_rows(void *arg, size_t from, size_t to)
{
	const struct system *system = arg;
	size_t n = system->order, k = system->pivot;
	const double *pivot = system->cells + k * n;

	for (size_t i = from; i < to; i++) {
		double *row = system->cells + (k + 1 + i) * n, factor = row[k] / pivot[k];

		for (size_t j = k; j < n; j++)
			row[j] -= factor * pivot[j];
	}
	return 0;
}

/* Each loop is shorter than the one before, down to one row of two cells. */
static void eliminate(void *arg)
{
	struct system *system = arg;

	for (size_t rows = system->order - 1; rows; rows--, system->pivot++)
		run_loop(&(struct loop){ eliminate_rows, system, rows, 8192 / rows + 1, true });
}

void elimination_round(long order)
{
	struct system system = { random_numbers(order * order), order, 0 };

	/* With a dominant diagonal, no rows need to be exchanged. */
	for (long i = 0; i < order; i++)
		system.cells[i * order + i] += (double)order;
	time_loops(eliminate, &system);
	report_result(system.cells, order * order * sizeof(double));
	free(system.cells);
}

struct vectors {
	double *x, *y;
	size_t count;
};

static long add_elements(void *arg, size_t from, size_t to)
{
	const struct vectors *vectors = arg;

	for (size_t i = from; i < to; i++)
		vectors->y[i] += 0.5 * vectors->x[i];
	return 0;
}

/* An iteration takes under a nanosecond, so all depends on the grain. */
static void add_repeatedly(void *arg)
{
	struct vectors *vectors = arg;

	for (int repeat = 0; repeat < AXPY_REPEATS; repeat++)
		run_loop(&(struct loop){ add_elements, vectors, vectors->count, 8192, true });
}

void axpy_round(long count)
{
	double *all = random_numbers(2 * count);
	struct vectors vectors = { all, all + count, count };

	time_loops(add_repeatedly, &vectors);
	report_result(vectors.y, count * sizeof(double));
	free(all);
}
