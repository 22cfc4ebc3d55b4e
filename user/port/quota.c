// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The CPU quota that cgroups set. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "port/system.h"

/* Reads up to two numbers from a file; "max", or anything else, reads as 0. */
static void read_numbers(const char *directory, const char *name, long *first, long *second)
{
	char path[PATH_MAX + 32], line[64], *rest;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		*first = strtol(line, &rest, 10);
		if (second)
			*second = strtol(rest, NULL, 10);
	}
	fclose(file);
}

static unsigned int quota_of(const char *directory, bool unified)
{
	long quota = 0, period = 0;

	if (unified) {
		read_numbers(directory, "cpu.max", &quota, &period);
	} else {
		read_numbers(directory, "cpu.cfs_quota_us", &quota, NULL);
		read_numbers(directory, "cpu.cfs_period_us", &period, NULL);
	}
	return quota > 0 && period > 0 ? (unsigned int)((quota - 1) / period + 1) : UINT_MAX;
}

static bool lists_cpu(char *controllers)
{
	while (controllers) {
		if (!strcmp(strsep(&controllers, ","), "cpu"))
			return true;
	}
	return false;
}

/* @line is "ID:CONTROLLERS:PATH"; the unified hierarchy lists no controllers. */
static unsigned int quota_along(char *line, const char *mount)
{
	char directory[PATH_MAX], *controllers, *path = line, *slash;
	unsigned int cpus = UINT_MAX;
	bool unified;

	strsep(&path, ":");
	controllers = strsep(&path, ":");
	if (!path)
		return cpus;
	unified = !*controllers;
	if (!unified && !lists_cpu(controllers))
		return cpus;
	path[strcspn(path, "\n")] = '\0';
	do {
		snprintf(directory, sizeof(directory), "%s%s%s", mount, unified ? "" : "/cpu",
			 path);
		cpus = min(cpus, quota_of(directory, unified));
		slash = strrchr(path, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return cpus;
}

unsigned int twq_quota_cpus(const char *membership, const char *mount)
{
	FILE *file = fopen(membership, "re");
	unsigned int cpus = UINT_MAX;
	char line[PATH_MAX];

	if (!file)
		return cpus;
	while (fgets(line, sizeof(line), file))
		cpus = min(cpus, quota_along(line, mount));
	fclose(file);
	return cpus;
}
