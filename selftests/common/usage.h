/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the process has in use. */
#ifndef TWQ_SELFTESTS_USAGE_H
#define TWQ_SELFTESTS_USAGE_H

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = -2;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static inline int count_threads(void)
{
	return count_entries("/proc/self/task");
}

static inline int count_descriptors(void)
{
	return count_entries("/proc/self/fd");
}

static inline size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* It allocates nothing, which under a sanitizer would add to what it measures. */
static inline long statm_kib(int column)
{
	int fd = open("/proc/self/statm", O_RDONLY);
	char line[100] = "";
	long pages[2];

	if (read(fd, line, sizeof(line) - 1) < 0 ||
	    sscanf(line, "%ld %ld", &pages[0], &pages[1]) != 2)
		abort();
	close(fd);
	return pages[column] * (sysconf(_SC_PAGESIZE) / 1024);
}

static inline long mapped_kib(void)
{
	return statm_kib(0);
}

static inline long resident_kib(void)
{
	return statm_kib(1);
}

#endif
