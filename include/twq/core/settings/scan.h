/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The syntax of settings text: keys, values, quotes, comments and lines. */
#ifndef TWQ_CORE_SETTINGS_SCAN_H
#define TWQ_CORE_SETTINGS_SCAN_H

#include <twq/core/settings/key.h>

#define TWQ_VALUE_END TWQ_BLANKS "\r\n#;"

/* A struct that settings are read into. */
struct twq_target {
	const struct twq_key_table *table;
	void *settings;
	uint64_t seen; /* a bit for each key that has been given */
	struct twq_target *next; /* another that the same text may set; they share no key */
};

struct twq_scanner {
	const char *next;
	unsigned int line;
	struct twq_target *targets;
	bool has_sections;
};

/* Moves past blanks, line ends and comments; false at the end of the text. */
static bool twq_scan_to_word(struct twq_scanner *scanner)
{
	for (;;) {
		const char *c = scanner->next + strspn(scanner->next, TWQ_BLANKS);

		if (*c == '#' || *c == ';')
			c += strcspn(c, "\r\n");
		scanner->next = c;
		if (*c != '\r' && *c != '\n')
			return *c;
		scanner->next += c[0] == '\r' && c[1] == '\n' ? 2 : 1;
		scanner->line++;
	}
}

static struct twq_span twq_scan_word(struct twq_scanner *scanner, const char *enders)
{
	struct twq_span word = { scanner->next, strcspn(scanner->next, enders) };

	scanner->next += word.length;
	scanner->next += strspn(scanner->next, TWQ_BLANKS);
	return word;
}

static const struct twq_key *twq_find_key(const struct twq_key_table *table, struct twq_span word)
{
	for (size_t i = 0; i < table->count; i++) {
		if (twq_span_is(word, table->keys[i].name))
			return &table->keys[i];
	}
	return NULL;
}

/* Returns the target of which @word is a key, or NULL. */
static struct twq_target *twq_find_target(const struct twq_scanner *scanner, struct twq_span word)
{
	struct twq_target *target = scanner->targets;

	while (target && !twq_find_key(target->table, word))
		target = target->next;
	return target;
}

/*
 * A value may hold blanks, and settings may share a line. So a value runs on
 * until a comment, a section, a key, or any word that has '=' after it.
 */
static struct twq_span twq_scan_value(struct twq_scanner *scanner)
{
	struct twq_span value = twq_scan_word(scanner, TWQ_VALUE_END);

	for (;;) {
		struct twq_scanner ahead = *scanner;
		struct twq_span word = twq_scan_word(&ahead, "=[" TWQ_VALUE_END);

		if (!word.length || *ahead.next == '=' || twq_find_target(scanner, word))
			return value;
		value.length = word.start + word.length - value.start;
		*scanner = ahead;
	}
}

/* Returns false if @value opens a quote and does not end by closing it. */
static bool twq_unquote(struct twq_span *value)
{
	char quote = *value->start;

	if (quote != '"' && quote != '\'')
		return true;
	if (value->length < 2 || value->start[value->length - 1] != quote)
		return false;
	*value = (struct twq_span){ value->start + 1, value->length - 2 };
	twq_span_trim(value);
	return true;
}

/* Whoever writes "core=2; max=8" may mean both, so the second is not dropped as a comment. */
static int twq_check_semicolon(struct twq_scanner ahead, struct twq_error *error)
{
	struct twq_span word;

	ahead.next += strspn(ahead.next, TWQ_BLANKS);
	if (*ahead.next != ';')
		return 0;
	ahead.next += strspn(ahead.next, ";" TWQ_BLANKS);
	word = twq_scan_word(&ahead, "=" TWQ_VALUE_END);
	if (*word.start != '[' && !(*ahead.next == '=' && twq_find_target(&ahead, word)))
		return 0;
	return twq_invalid(
		error, "';' would make a comment of '%.*s'; remove it, or write '#' for a comment",
		twq_quoted(word), word.start);
}

/* A no-break space or a typographic dash would look right in any other message. */
static void twq_blame_non_ascii(struct twq_span text, struct twq_error *error)
{
	for (size_t i = 0; i < text.length; i++) {
		if (text.start[i] & 0x80)
			twq_explain(error, "'%.*s' has a character that is not ASCII; retype it",
				    twq_quoted(text), text.start);
	}
}

static int twq_scan_setting(struct twq_scanner *scanner, struct twq_error *error)
{
	struct twq_span word = twq_scan_word(scanner, "=" TWQ_VALUE_END), value;
	struct twq_target *target = twq_find_target(scanner, word);
	const struct twq_key *key;
	uint64_t bit;

	if (!target)
		return twq_invalid(error, "unknown key '%.*s'", twq_quoted(word), word.start);
	key = twq_find_key(target->table, word);
	bit = 1ULL << (key - target->table->keys);
	if (scanner->has_sections && twq_span_is(word, "name"))
		return twq_invalid(error, "name: it is the section that names a pool");
	if (target->seen & bit)
		return twq_invalid(error, "%s: given twice", key->name);
	target->seen |= bit;
	if (*scanner->next != '=')
		return twq_invalid(error, "%s: '=' and a value must follow", key->name);
	scanner->next += 1 + strspn(scanner->next + 1, TWQ_BLANKS);
	value = twq_scan_value(scanner);
	if (!twq_unquote(&value))
		return twq_invalid(error, "%s: %.*s does not end with its closing quote", key->name,
				   twq_quoted(value), value.start);
	if (!value.length)
		return twq_invalid(error, "%s: the value is missing", key->name);
	return key->type->read(key, value, (char *)target->settings + key->offset, error) ?:
		       twq_check_semicolon(*scanner, error);
}

static int twq_scan_begin(struct twq_scanner *scanner, const char *text, struct twq_target *targets,
			  struct twq_error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	*scanner = (struct twq_scanner){ .next = text, .line = 1, .targets = targets };
	if (!text)
		return twq_invalid(error, "the settings text is NULL");
	if (strnlen(text, TWQ_SETTINGS_MAX + 1) > TWQ_SETTINGS_MAX)
		return twq_invalid(error, "the settings text is over the limit of %d bytes",
				   TWQ_SETTINGS_MAX);
	if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
		scanner->next += strlen(byte_order_mark);
	return 0;
}

/* Returns @ret, having put @line to a failure. */
static int twq_at_line(int ret, unsigned int line, struct twq_error *error)
{
	if (ret && error)
		error->line = line;
	return ret;
}

/* Reads up to the end of the text, or of its section. */
static int twq_scan_settings(struct twq_scanner *scanner, struct twq_error *error)
{
	int ret = 0;

	for (struct twq_target *target = scanner->targets; target; target = target->next)
		target->seen = 0;
	while (!ret && twq_scan_to_word(scanner) &&
	       !(scanner->has_sections && *scanner->next == '[')) {
		const char *start = scanner->next;

		ret = twq_scan_setting(scanner, error);
		if (ret)
			twq_blame_non_ascii((struct twq_span){ start, scanner->next - start },
					    error);
	}
	return twq_at_line(ret, scanner->line, error);
}

/* Reads a text that has no sections. After a failure, the targets may hold anything. */
static int twq_scan_text(const char *text, struct twq_target *targets, struct twq_error *error)
{
	struct twq_scanner scanner;

	return twq_scan_begin(&scanner, text, targets, error) ?: twq_scan_settings(&scanner, error);
}

#endif
