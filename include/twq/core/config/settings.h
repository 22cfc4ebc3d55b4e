/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Settings as text. One table of keys drives both reading and writing. */
#ifndef TWQ_CORE_CONFIG_SETTINGS_H
#define TWQ_CORE_CONFIG_SETTINGS_H

#include <twq/core/config/value.h>

enum twq_key_type {
	TWQ_KEY_NAME,
	TWQ_KEY_WORKERS,
	TWQ_KEY_COUNT,
	TWQ_KEY_QUEUE,
	TWQ_KEY_DURATION,
	TWQ_KEY_SWITCH,
	TWQ_KEY_GROWTH,
	TWQ_KEY_IO,
	TWQ_KEY_POLICY,
	TWQ_KEY_NICE,
	TWQ_KEY_CPUS,
	TWQ_KEY_STACK,
};

static const struct twq_key {
	const char *name;
	size_t offset;
	enum twq_key_type type;
	unsigned int limit;
} twq_keys[] = {
	{ "name", offsetof(struct twq_config, name), TWQ_KEY_NAME, 0 },
	{ "core", offsetof(struct twq_config, core), TWQ_KEY_WORKERS, TWQ_MAX_WORKERS },
	{ "max", offsetof(struct twq_config, max), TWQ_KEY_WORKERS, TWQ_MAX_WORKERS },
	{ "queue", offsetof(struct twq_config, queue), TWQ_KEY_QUEUE, TWQ_MAX_QUEUE },
	{ "keepalive", offsetof(struct twq_config, keepalive_ns), TWQ_KEY_DURATION, 0 },
	{ "policy", offsetof(struct twq_config, policy), TWQ_KEY_POLICY, 0 },
	{ "growth", offsetof(struct twq_config, growth), TWQ_KEY_GROWTH, 0 },
	{ "core-timeout", offsetof(struct twq_config, core_timeout), TWQ_KEY_SWITCH, 0 },
	{ "ordered", offsetof(struct twq_config, ordered), TWQ_KEY_SWITCH, 0 },
	{ "grace", offsetof(struct twq_config, grace_ns), TWQ_KEY_DURATION, 0 },
	{ "io", offsetof(struct twq_config, io), TWQ_KEY_IO, 0 },
	{ "io-rings", offsetof(struct twq_config, io_rings), TWQ_KEY_WORKERS, TWQ_MAX_IO_RINGS },
	{ "io-depth", offsetof(struct twq_config, io_depth), TWQ_KEY_COUNT, TWQ_MAX_IO_DEPTH },
	{ "prestart", offsetof(struct twq_config, prestart), TWQ_KEY_SWITCH, 0 },
	{ "histograms", offsetof(struct twq_config, histograms), TWQ_KEY_SWITCH, 0 },
	{ "freezable", offsetof(struct twq_config, freezable), TWQ_KEY_SWITCH, 0 },
	{ "tunable", offsetof(struct twq_config, tunable), TWQ_KEY_SWITCH, 0 },
	{ "nice", offsetof(struct twq_config, nice), TWQ_KEY_NICE, 0 },
	{ "cpus", offsetof(struct twq_config, cpus), TWQ_KEY_CPUS, 0 },
	{ "stack", offsetof(struct twq_config, stack_kib), TWQ_KEY_STACK, 0 },
};

/* Odd positions mean on. */
static const char *const twq_switch_words[] = {
	"off", "on", "false", "true", "no", "yes", "0", "1"
};

static const char *const twq_growth_words[] = {
	[TWQ_GROWTH_AUTO] = "auto",
	[TWQ_GROWTH_QUEUE_FIRST] = "queue-first",
	[TWQ_GROWTH_EAGER] = "eager",
};

static const char *const twq_io_words[] = {
	[TWQ_IO_AUTO] = "auto",
	[TWQ_IO_URING] = "uring",
	[TWQ_IO_THREADS] = "threads",
};

static const char *const twq_policy_words[] = {
	[TWQ_POLICY_ABORT] = "abort",	  [TWQ_POLICY_CALLER_RUNS] = "caller-runs",
	[TWQ_POLICY_DISCARD] = "discard", [TWQ_POLICY_DISCARD_OLDEST] = "discard-oldest",
	[TWQ_POLICY_BLOCK] = "block",	  [TWQ_POLICY_NEW_THREAD] = "new-thread",
	[TWQ_POLICY_SPILL] = "spill",	  [TWQ_POLICY_REPORT] = "report",
	[TWQ_POLICY_CUSTOM] = "custom",
};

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

static int twq_parse_policy(struct twq_span text, struct twq_policy *policy,
			    struct twq_error *error)
{
	struct twq_span word;
	bool has_argument = twq_span_cut(&text, ':', &word);
	int kind = twq_parse_choice("policy", word, twq_policy_words, ARRAY_SIZE(twq_policy_words),
				    error);
	int ret;

	if (kind < 0)
		return kind;
	policy->kind = kind;
	if (!has_argument)
		return 0;
	if (kind == TWQ_POLICY_BLOCK)
		ret = twq_parse_duration("policy", text, &policy->timeout_ns, error);
	else if (kind == TWQ_POLICY_NEW_THREAD || kind == TWQ_POLICY_SPILL)
		ret = twq_parse_count("policy", text, false, twq_policy_ceiling(kind),
				      &policy->limit, error);
	else
		return twq_invalid(error, "policy: %s takes no argument", twq_policy_words[kind]);
	if (!ret && !policy->timeout_ns && !policy->limit)
		return twq_invalid(error, "policy: %s:0 would do nothing; use abort",
				   twq_policy_words[kind]);
	return ret;
}

static int twq_parse_chain(struct twq_span text, struct twq_policy *chain, struct twq_error *error)
{
	memset(chain, 0, TWQ_POLICY_CHAIN * sizeof(*chain));
	for (unsigned int i = 0; i < TWQ_POLICY_CHAIN; i++) {
		struct twq_span link;
		bool more = twq_span_cut(&text, ',', &link);
		int ret = twq_parse_policy(link, &chain[i], error);

		if (ret || !more)
			return ret;
	}
	return twq_invalid(error, "policy: a chain is limited to %d policies", TWQ_POLICY_CHAIN);
}

static int twq_parse_value(struct twq_config *config, const struct twq_key *key,
			   struct twq_span text, struct twq_error *error)
{
	void *field = (char *)config + key->offset;
	int ret = 0;

	switch (key->type) {
	case TWQ_KEY_NAME:
		if (twq_check_name(text.start, text.length, error))
			return -EINVAL;
		memset(field, 0, TWQ_NAME_SIZE);
		memcpy(field, text.start, text.length);
		break;
	case TWQ_KEY_QUEUE:
		if (!twq_span_is(text, "unbounded"))
			return twq_parse_count(key->name, text, false, key->limit, field, error);
		config->queue = TWQ_UNBOUNDED;
		break;
	case TWQ_KEY_WORKERS:
	case TWQ_KEY_COUNT:
		return twq_parse_count(key->name, text, key->type == TWQ_KEY_WORKERS, key->limit,
				       field, error);
	case TWQ_KEY_DURATION:
		return twq_parse_duration(key->name, text, field, error);
	case TWQ_KEY_SWITCH:
		ret = twq_parse_choice(key->name, text, twq_switch_words,
				       ARRAY_SIZE(twq_switch_words), error);
		*(bool *)field = ret % 2;
		break;
	case TWQ_KEY_GROWTH:
		ret = twq_parse_choice(key->name, text, twq_growth_words,
				       ARRAY_SIZE(twq_growth_words), error);
		config->growth = ret;
		break;
	case TWQ_KEY_IO:
		ret = twq_parse_choice(key->name, text, twq_io_words, ARRAY_SIZE(twq_io_words),
				       error);
		config->io = ret;
		break;
	case TWQ_KEY_POLICY:
		return twq_parse_chain(text, field, error);
	case TWQ_KEY_NICE:
		return twq_parse_nice(text, field, error);
	case TWQ_KEY_CPUS:
		return twq_parse_cpus(text, field, error);
	case TWQ_KEY_STACK:
		return twq_parse_kib(key->name, text, field, error);
	}
	return min(ret, 0);
}

#define TWQ_VALUE_END TWQ_BLANKS "\r\n#;"

struct twq_scanner {
	const char *next;
	unsigned int line;
	unsigned long seen; /* a bit for each key that has been given */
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

static const struct twq_key *twq_find_key(struct twq_span word)
{
	for (size_t i = 0; i < ARRAY_SIZE(twq_keys); i++) {
		if (twq_span_is(word, twq_keys[i].name))
			return &twq_keys[i];
	}
	return NULL;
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

		if (!word.length || *ahead.next == '=' || twq_find_key(word))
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
	if (*word.start != '[' && !(*ahead.next == '=' && twq_find_key(word)))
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

static int twq_scan_setting(struct twq_scanner *scanner, struct twq_config *config,
			    struct twq_error *error)
{
	struct twq_span word = twq_scan_word(scanner, "=" TWQ_VALUE_END), value;
	const struct twq_key *key = twq_find_key(word);

	if (!key)
		return twq_invalid(error, "unknown key '%.*s'", twq_quoted(word), word.start);
	if (scanner->has_sections && key->type == TWQ_KEY_NAME)
		return twq_invalid(error, "name: it is the section that names a pool");
	if (scanner->seen & (1UL << (key - twq_keys)))
		return twq_invalid(error, "%s: given twice", key->name);
	scanner->seen |= 1UL << (key - twq_keys);
	if (*scanner->next != '=')
		return twq_invalid(error, "%s: '=' and a value must follow", key->name);
	scanner->next += 1 + strspn(scanner->next + 1, TWQ_BLANKS);
	value = twq_scan_value(scanner);
	if (!twq_unquote(&value))
		return twq_invalid(error, "%s: %.*s does not end with its closing quote", key->name,
				   twq_quoted(value), value.start);
	if (!value.length)
		return twq_invalid(error, "%s: the value is missing", key->name);
	return twq_parse_value(config, key, value, error) ?: twq_check_semicolon(*scanner, error);
}

static int twq_scan_begin(struct twq_scanner *scanner, const char *text, struct twq_error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	*scanner = (struct twq_scanner){ .next = text, .line = 1 };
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
static int twq_scan_settings(struct twq_scanner *scanner, struct twq_config *config,
			     struct twq_error *error)
{
	int ret = 0;

	scanner->seen = 0;
	while (!ret && twq_scan_to_word(scanner) &&
	       !(scanner->has_sections && *scanner->next == '[')) {
		const char *start = scanner->next;

		ret = twq_scan_setting(scanner, config, error);
		if (ret)
			twq_blame_non_ascii((struct twq_span){ start, scanner->next - start },
					    error);
	}
	return twq_at_line(ret, scanner->line, error);
}

int twq_config_parse(struct twq_config *config, const char *text, struct twq_error *error)
{
	struct twq_config parsed = *config;
	struct twq_scanner scanner;

	if (twq_scan_begin(&scanner, text, error) || twq_scan_settings(&scanner, &parsed, error))
		return -EINVAL;
	*config = parsed;
	return 0;
}

static void twq_print_chain(struct twq_text *text, const struct twq_policy *chain)
{
	for (unsigned int i = 0; i < twq_chain_length(chain); i++) {
		twq_print(text, "%s%s", i ? "," : "", twq_policy_words[chain[i].kind]);
		if (chain[i].kind == TWQ_POLICY_BLOCK && chain[i].timeout_ns) {
			twq_print(text, ":");
			twq_print_duration(text, chain[i].timeout_ns);
		} else if ((chain[i].kind == TWQ_POLICY_NEW_THREAD ||
			    chain[i].kind == TWQ_POLICY_SPILL) &&
			   chain[i].limit) {
			twq_print(text, ":%u", chain[i].limit);
		}
	}
}

static void twq_print_value(struct twq_text *text, const struct twq_config *config,
			    const struct twq_key *key)
{
	const void *field = (const char *)config + key->offset;

	switch (key->type) {
	case TWQ_KEY_NAME:
		twq_print(text, "%s", config->name);
		break;
	case TWQ_KEY_WORKERS:
	case TWQ_KEY_COUNT:
	case TWQ_KEY_QUEUE:
		if (*(const unsigned int *)field == TWQ_UNBOUNDED)
			twq_print(text, "unbounded");
		else
			twq_print(text, "%u", *(const unsigned int *)field);
		break;
	case TWQ_KEY_DURATION:
		twq_print_duration(text, *(const int64_t *)field);
		break;
	case TWQ_KEY_SWITCH:
		twq_print(text, "%s", twq_switch_words[*(const bool *)field]);
		break;
	case TWQ_KEY_GROWTH:
		twq_print(text, "%s", twq_growth_words[config->growth]);
		break;
	case TWQ_KEY_IO:
		twq_print(text, "%s", twq_io_words[config->io]);
		break;
	case TWQ_KEY_POLICY:
		twq_print_chain(text, field);
		break;
	case TWQ_KEY_NICE:
		twq_print(text, "%d", config->nice);
		break;
	case TWQ_KEY_CPUS:
		twq_print_cpus(text, field);
		break;
	case TWQ_KEY_STACK:
		twq_print(text, "%u%s", config->stack_kib, config->stack_kib ? "k" : "");
		break;
	}
}

size_t twq_config_format(const struct twq_config *config, char *buffer, size_t size)
{
	struct twq_text text = { buffer, size, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(twq_keys); i++) {
		if (twq_keys[i].type == TWQ_KEY_NAME && !config->name[0])
			continue;
		twq_print(&text, "%s=", twq_keys[i].name);
		twq_print_value(&text, config, &twq_keys[i]);
		twq_print(&text, "\n");
	}
	return text.length;
}

#endif
