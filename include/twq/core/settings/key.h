/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keys. A table of them describes a struct, and drives both reading and writing it as text. */
#ifndef TWQ_CORE_SETTINGS_KEY_H
#define TWQ_CORE_SETTINGS_KEY_H

#include <twq/core/settings/value.h>

struct twq_key;

struct twq_key_type {
	/* @text is not empty. After a failure, @field may hold anything. */
	int (*read)(const struct twq_key *key, struct twq_span text, void *field,
		    struct twq_error *error);
	void (*write)(struct twq_text *text, const struct twq_key *key, const void *field);
};

struct twq_key {
	const char *name;
	size_t offset;
	const struct twq_key_type *type;
	unsigned int limit; /* the largest count, or the number of @words */
	const char *const *words;
};

/* A table has at most 64 keys. */
struct twq_key_table {
	const struct twq_key *keys;
	size_t count;
};

#define TWQ_WORDS(array) .limit = ARRAY_SIZE(array), .words = (array)

static int twq_read_count(const struct twq_key *key, struct twq_span text, void *field,
			  struct twq_error *error)
{
	return twq_parse_count(key->name, text, false, key->limit, field, error);
}

static int twq_read_threads(const struct twq_key *key, struct twq_span text, void *field,
			    struct twq_error *error)
{
	return twq_parse_count(key->name, text, true, key->limit, field, error);
}

static void twq_write_count(struct twq_text *text, const struct twq_key *key __always_unused,
			    const void *field)
{
	twq_print(text, "%u", *(const unsigned int *)field);
}

/* Both are an unsigned int. Threads may also be counted per CPU. */
static const struct twq_key_type twq_count_key = { twq_read_count, twq_write_count };
static const struct twq_key_type twq_threads_key = { twq_read_threads, twq_write_count };

static int twq_read_duration(const struct twq_key *key, struct twq_span text, void *field,
			     struct twq_error *error)
{
	return twq_parse_duration(key->name, text, field, error);
}

static void twq_write_duration(struct twq_text *text, const struct twq_key *key __always_unused,
			       const void *field)
{
	twq_print_duration(text, *(const int64_t *)field);
}

/* An int64_t of nanoseconds. */
static const struct twq_key_type twq_duration_key = { twq_read_duration, twq_write_duration };

/* Returns the position of @text among @words, or an error that lists them. */
static int twq_parse_choice(const char *key, struct twq_span text, const char *const *words,
			    size_t count, struct twq_error *error)
{
	int choice = twq_span_choice(text, words, count);
	char listed[112];
	struct twq_text list = { listed, sizeof(listed), 0 };

	if (choice >= 0)
		return choice;
	for (size_t i = 0; i < count; i++) {
		if (words[i])
			twq_print(&list, "%s%s", list.length ? ", " : "", words[i]);
	}
	return twq_invalid(error, "%s: '%.*s' is not one of %s", key, twq_quoted(text), text.start,
			   listed);
}

static int twq_read_choice(const struct twq_key *key, struct twq_span text, void *field,
			   struct twq_error *error)
{
	int choice = twq_parse_choice(key->name, text, key->words, key->limit, error);

	*(unsigned int *)field = choice;
	return min(choice, 0);
}

static void twq_write_choice(struct twq_text *text, const struct twq_key *key, const void *field)
{
	twq_print(text, "%s", key->words[*(const unsigned int *)field]);
}

/* An enum, with TWQ_WORDS() for its values. */
static const struct twq_key_type twq_choice_key = { twq_read_choice, twq_write_choice };

/* Odd positions mean on. */
static const char *const twq_switch_words[] = {
	"off", "on", "false", "true", "no", "yes", "0", "1"
};

static int twq_read_switch(const struct twq_key *key, struct twq_span text, void *field,
			   struct twq_error *error)
{
	int choice = twq_parse_choice(key->name, text, twq_switch_words,
				      ARRAY_SIZE(twq_switch_words), error);

	*(bool *)field = choice % 2;
	return min(choice, 0);
}

static void twq_write_switch(struct twq_text *text, const struct twq_key *key __always_unused,
			     const void *field)
{
	twq_print(text, "%s", twq_switch_words[*(const bool *)field]);
}

/* A bool. */
static const struct twq_key_type twq_switch_key = { twq_read_switch, twq_write_switch };

/* Writes a line for each key. A key without a value is left out, since it would not parse. */
static void twq_print_settings(struct twq_text *text, const struct twq_key_table *table,
			       const void *settings)
{
	for (const struct twq_key *key = table->keys; key < table->keys + table->count; key++) {
		const void *field = (const char *)settings + key->offset;
		struct twq_text value = {};

		key->type->write(&value, key, field);
		if (!value.length)
			continue;
		twq_print(text, "%s=", key->name);
		key->type->write(text, key, field);
		twq_print(text, "\n");
	}
}

#endif
