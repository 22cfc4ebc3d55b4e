// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that list what is in a kernel pool, and the workqueues. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

enum column_type {
	TEXT,
	U32,
	U64,
	TIME, /* nanoseconds; a table has milliseconds. Negative stands for none. */
	JOB_ID, /* of a struct twq_ioc_task, which may have none */
};

/* One field of an item, in a table and in JSON. */
struct column {
	const char *key, *heading;
	enum column_type type;
	size_t offset;
};

#define COLUMN(item, field, heading, type)                          \
	{                                                           \
#field, heading, type, offsetof(struct item, field) \
	}

static struct device device;

/* The kernel gives only printable ASCII. */
static void print_json_string(const char *text, size_t length)
{
	putchar('"');
	for (size_t i = 0; i < length; i++)
		printf("%s%c", strchr("\"\\", text[i]) ? "\\" : "", text[i]);
	putchar('"');
}

static void print_field(const struct column *column, const void *item, bool json)
{
	const void *field = (const char *)item + column->offset;
	int width = json ? 0 : 10;

	if (column->type == TEXT && json)
		print_json_string(field, strlen(field));
	else if (column->type == TEXT)
		printf("%s", (const char *)field);
	else if (column->type == U32)
		printf("%*u", width, *(const __u32 *)field);
	else if ((column->type == TIME && *(const __s64 *)field < 0) ||
		 (column->type == JOB_ID &&
		  !(((const struct twq_ioc_task *)item)->flags & TWQ_TASK_IS_JOB)))
		printf("%*s", width, json ? "null" : "-");
	else
		printf("%*llu", width,
		       *(const __u64 *)field / (column->type == TIME && !json ? TWQ_MSEC : 1));
}

/* A name may hold blanks, so it is the last column. JSON has an object a line. */
static void print_items(const struct column *columns, const char *items, size_t size, int count,
			bool json)
{
	for (const struct column *column = columns; !json && column->key; column++)
		printf(column->type == TEXT ? "%s%c" : "%10s%c", column->heading,
		       column[1].key ? ' ' : '\n');
	for (int i = 0; i < count; i++) {
		for (const struct column *column = columns; column->key; column++) {
			if (json)
				printf("%c\"%s\":", column == columns ? '{' : ',', column->key);
			else if (column != columns)
				putchar(' ');
			print_field(column, items + i * size, json);
		}
		puts(json ? "}" : "");
	}
}

/* Exits on a failure. The items are followed by one that is zeroed. */
static char *fetch(const struct arguments *arguments, enum twq_ioc_list_kind kind, size_t size,
		   int *count)
{
	char *items = calloc(TWQ_IOC_MAX_LISTED + 1, size);
	struct twq_ioc_list list = { .items = (uintptr_t)items,
				     .capacity = TWQ_IOC_MAX_LISTED,
				     .kind = kind };

	if (!items)
		errx(EXIT_FAILURE, "out of memory");
	*count = arguments->word_count ? device_attach(&device, arguments->words[0]) :
					 device_open(&device);
	*count = *count ?: device_ioctl(&device, TWQ_IOC_LIST, &list);
	if (*count == -ENOTTY)
		errx(EXIT_FAILURE, "the twq module that is loaded is too old for this command");
	if (*count < 0)
		exit(device_failure(&device, *count));
	if (*count == TWQ_IOC_MAX_LISTED)
		complain("only the first %d are listed", *count);
	return items;
}

static int list(const struct arguments *arguments, enum twq_ioc_list_kind kind, size_t size,
		const struct column *columns)
{
	int count;
	char *items = fetch(arguments, kind, size, &count);

	print_items(columns, items, size, count, arguments->format == TWQ_FORMAT_JSON);
	free(items);
	return EXIT_SUCCESS;
}

int command_workers(const struct arguments *arguments)
{
	static const struct column columns[] = {
		COLUMN(twq_ioc_task, worker, "WORKER", U32),
		COLUMN(twq_ioc_task, pid, "PID", U32),
		COLUMN(twq_ioc_task, age_ns, "AGE-MS", TIME),
		COLUMN(twq_ioc_task, id, "ID", JOB_ID),
		COLUMN(twq_ioc_task, name, "TASK", TEXT),
		{},
	};

	return list(arguments, TWQ_LIST_RUNNING, sizeof(struct twq_ioc_task), columns);
}

int command_queue(const struct arguments *arguments)
{
	static const struct column columns[] = {
		COLUMN(twq_ioc_task, age_ns, "AGE-MS", TIME),
		COLUMN(twq_ioc_task, due_ns, "DUE-MS", TIME),
		COLUMN(twq_ioc_task, id, "ID", JOB_ID),
		COLUMN(twq_ioc_task, name, "TASK", TEXT),
		{},
	};

	return list(arguments, TWQ_LIST_WAITING, sizeof(struct twq_ioc_task), columns);
}

int command_lanes(const struct arguments *arguments)
{
	static const struct column columns[] = {
		COLUMN(twq_ioc_lane, number, "LANE", U32),
		COLUMN(twq_ioc_lane, limit, "LIMIT", U32),
		COLUMN(twq_ioc_lane, capacity, "CAPACITY", U32),
		COLUMN(twq_ioc_lane, paused, "PAUSED", U32),
		COLUMN(twq_ioc_lane, active, "ACTIVE", U32),
		COLUMN(twq_ioc_lane, waiting, "WAITING", U32),
		COLUMN(twq_ioc_lane, submitted, "SUBMITTED", U64),
		COLUMN(twq_ioc_lane, ended, "ENDED", U64),
		COLUMN(twq_ioc_lane, rejected, "REJECTED", U64),
		{},
	};

	return list(arguments, TWQ_LIST_LANES, sizeof(struct twq_ioc_lane), columns);
}

int command_workqueues(const struct arguments *arguments)
{
	static const struct column columns[] = {
		COLUMN(twq_ioc_workqueue, max_active, "MAX-ACTIVE", U32),
		COLUMN(twq_ioc_workqueue, active, "ACTIVE", U64),
		COLUMN(twq_ioc_workqueue, waiting, "WAITING", U64),
		COLUMN(twq_ioc_workqueue, delayed, "DELAYED", U64),
		COLUMN(twq_ioc_workqueue, completed, "COMPLETED", U64),
		COLUMN(twq_ioc_workqueue, cancelled, "CANCELLED", U64),
		COLUMN(twq_ioc_workqueue, rejected, "REJECTED", U64),
		COLUMN(twq_ioc_workqueue, rescued, "RESCUED", U64),
		COLUMN(twq_ioc_workqueue, name, "NAME", TEXT),
		{},
	};

	return list(arguments, TWQ_LIST_WORKQUEUES, sizeof(struct twq_ioc_workqueue), columns);
}

/* In JSON each value is a string, as 'twqctl set' takes it. */
int command_config(const struct arguments *arguments)
{
	int length;
	char *text = fetch(arguments, TWQ_LIST_SETTINGS, 1, &length), *rest;

	if (arguments->format == TWQ_FORMAT_JSON) {
		for (char *line = strtok_r(text, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest)) {
			const char *value = strchrnul(line, '=');

			putchar(line == text ? '{' : ',');
			print_json_string(line, value - line);
			putchar(':');
			value += !!*value;
			print_json_string(value, strlen(value));
		}
		puts("}");
	} else {
		fputs(text, stdout);
	}
	free(text);
	return EXIT_SUCCESS;
}
