// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Reads the file that build.c runs, checks it, and sorts its rules:
 *
 *	# A name, the steps that it needs, and options. Its commands are indented.
 *	program: main.o library +heavy
 *		cc -o program main.o library.a
 *	library: +retry=3
 *		curl -fO https://example.org/library.a
 */
#include <ctype.h>
#include <err.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buildfile.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define reject(line, format, ...) errx(2, "%s:%u: " format, path, line, ##__VA_ARGS__)

/* A rule as the file has it. */
struct node {
	struct rule rule;
	unsigned int line;
	char **input_names;
	/* For sorting: */
	enum {
		UNSEEN,
		ON_PATH,
		SORTED
	} state;
	struct node *needed_by, *needs;
	size_t next_input, index;
};

static const char *path;
static struct node *nodes;
static size_t node_count, node_capacity;
static struct rule *sorted;
static size_t sorted_count;

static void *must(void *allocated)
{
	if (!allocated)
		err(2, "%s", path);
	return allocated;
}

bool parse_number(const char *text, unsigned int *number)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	*number = value;
	return isdigit((unsigned char)*text) && !*end && value <= MAX_NUMBER;
}

static void add_word(struct node *node, const char *word)
{
	struct rule *rule = &node->rule;

	if (!strcmp(word, "+heavy")) {
		rule->heavy = true;
	} else if (!strncmp(word, "+retry=", strlen("+retry="))) {
		if (!parse_number(strchr(word, '=') + 1, &rule->retries))
			reject(node->line, "'%s' needs a number from 0 to %d", word, MAX_NUMBER);
	} else if (*word == '+') {
		reject(node->line, "unknown option '%s'", word);
	} else {
		node->input_names =
			must(reallocarray(node->input_names, rule->input_count + 1, sizeof(word)));
		node->input_names[rule->input_count++] = must(strdup(word));
	}
}

static void add_rule(char *text, unsigned int line)
{
	char *words = strsep(&text, "#");
	char *name = strtok(strsep(&words, ":"), BLANKS);
	struct node *node;

	if (!words || !name || strtok(NULL, BLANKS))
		reject(line, "expected 'NAME: INPUTS' or an indented command");
	if (node_count == node_capacity) {
		node_capacity = 2 * node_capacity + 16;
		nodes = must(reallocarray(nodes, node_capacity, sizeof(*nodes)));
	}
	node = &nodes[node_count++];
	*node = (struct node){ .rule.name = must(strdup(name)), .line = line };
	for (char *word = strtok(words, BLANKS); word; word = strtok(NULL, BLANKS))
		add_word(node, word);
}

static void add_command(const char *text, unsigned int line)
{
	struct rule *rule;
	char *script;

	if (!node_count)
		reject(line, "a command comes before the first step");
	rule = &nodes[node_count - 1].rule;
	if (asprintf(&script, "%s%s\n", rule->script ? rule->script : "", text) < 0)
		err(2, "%s", path);
	free(rule->script);
	rule->script = script;
}

static void add_line(char *text, size_t length, unsigned int line)
{
	size_t indent;

	if (strlen(text) != length)
		reject(line, "a NUL byte; the file must be UTF-8 or ASCII");
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	indent = strspn(text, BLANKS);
	if (!text[indent] || text[indent] == '#')
		return;
	if (indent)
		add_command(text + indent, line);
	else
		add_rule(text, line);
}

static struct node *find(char *name)
{
	ENTRY *entry = hsearch((ENTRY){ .key = name }, FIND);

	return entry ? entry->data : NULL;
}

static void index_names(void)
{
	if (!hcreate(2 * node_count))
		err(2, "%s", path);
	for (struct node *node = nodes; node < nodes + node_count; node++) {
		struct node *first = find(node->rule.name);

		if (first)
			reject(node->line, "'%s' is already defined on line %u", node->rule.name,
			       first->line);
		must(hsearch((ENTRY){ .key = node->rule.name, .data = node }, ENTER));
	}
}

static void reject_cycle(const struct node *last)
{
	const struct node *node = last;
	char *text;
	size_t size;
	FILE *cycle = must(open_memstream(&text, &size));

	do {
		node = node->needs;
		fprintf(cycle, " -> %s", node->rule.name);
	} while (node != last);
	if (fclose(cycle))
		err(2, "%s", path);
	reject(last->line, "cycle: %s%s", last->rule.name, text);
}

/* Its inputs are all sorted. */
static void append_sorted(struct node *node)
{
	struct rule *rule = &node->rule;

	rule->inputs = must(calloc(rule->input_count + 1, sizeof(*rule->inputs)));
	for (size_t i = 0; i < rule->input_count; i++) {
		rule->inputs[i] = find(node->input_names[i])->index;
		free(node->input_names[i]);
	}
	free(node->input_names);
	node->state = SORTED;
	node->index = sorted_count;
	sorted[sorted_count++] = *rule;
}

/* Depth first, with the path kept in the nodes so that a long chain needs no stack. */
static void sort_from(struct node *node)
{
	while (node) {
		char *name;

		node->state = ON_PATH;
		if (node->next_input == node->rule.input_count) {
			append_sorted(node);
			node = node->needed_by;
			continue;
		}
		name = node->input_names[node->next_input++];
		node->needs = find(name);
		if (!node->needs)
			reject(node->line, "unknown step '%s'", name);
		if (node->needs->state == ON_PATH)
			reject_cycle(node);
		if (node->needs->state == UNSEEN) {
			node->needs->needed_by = node;
			node = node->needs;
		}
	}
}

struct rule *buildfile_read(const char *file_path, size_t *count)
{
	FILE *file = fopen(file_path, "re");
	char *text = NULL;
	size_t size = 0;
	ssize_t length;

	path = file_path;
	if (!file)
		err(2, "%s", path);
	for (unsigned int line = 1; (length = getline(&text, &size, file)) >= 0; line++)
		add_line(text, length, line);
	if (!feof(file))
		err(2, "%s", path);
	free(text);
	fclose(file);
	if (!node_count)
		errx(2, "%s has no steps", path);

	index_names();
	sorted = must(calloc(node_count, sizeof(*sorted)));
	for (size_t i = 0; i < node_count; i++) {
		if (nodes[i].state == UNSEEN)
			sort_from(&nodes[i]);
	}
	hdestroy();
	free(nodes);
	*count = sorted_count;
	return sorted;
}
