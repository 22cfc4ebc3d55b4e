/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The values of settings as text: counts, durations, sizes and lists of CPUs. */
#ifndef TWQ_CORE_SETTINGS_VALUE_H
#define TWQ_CORE_SETTINGS_VALUE_H

#include <twq/core/setup/check.h>

#define TWQ_BLANKS " \t\f\v"

/* A piece of the caller's text; it is not terminated. */
struct twq_span {
	const char *start;
	size_t length;
};

/* For "%.*s"; short enough to leave room for the rest of a message. */
static int twq_quoted(struct twq_span span)
{
	return span.length < 40 ? (int)span.length : 40;
}

static void twq_span_skip(struct twq_span *span, size_t count)
{
	span->start += count;
	span->length -= count;
}

static void twq_span_trim(struct twq_span *span)
{
	while (span->length && strchr(TWQ_BLANKS, *span->start))
		twq_span_skip(span, 1);
	while (span->length && strchr(TWQ_BLANKS, span->start[span->length - 1]))
		span->length--;
}

/* Moves what precedes @separator from @rest to @head, and trims both; false if there is none. */
static bool twq_span_cut(struct twq_span *rest, char separator, struct twq_span *head)
{
	const char *found = memchr(rest->start, separator, rest->length);

	head->start = rest->start;
	head->length = found ? (size_t)(found - rest->start) : rest->length;
	twq_span_skip(rest, head->length + !!found);
	twq_span_trim(head);
	twq_span_trim(rest);
	return found;
}

/* Letter case, and '_' for '-', make no difference. */
static bool twq_span_is(struct twq_span span, const char *word)
{
	if (span.length != strlen(word))
		return false;
	for (size_t i = 0; i < span.length; i++) {
		char c = span.start[i];

		if ((twq_is_letter(c) ? c | 0x20 : c == '_' ? '-' : c) != word[i])
			return false;
	}
	return true;
}

static int twq_span_choice(struct twq_span span, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (words[i] && twq_span_is(span, words[i]))
			return (int)i;
	}
	return -EINVAL;
}

/* A decimal number. @whole saturates, and digits past the ninth decimal place are dropped. */
struct twq_decimal {
	uint64_t whole;
	uint64_t billionths;
	bool has_point;
};

/* Consumes the number at the start of @span, leaving its unit. */
static bool twq_read_decimal(struct twq_span *span, struct twq_decimal *number)
{
	unsigned int digits = 0, weight = 100000000;

	*number = (struct twq_decimal){};
	for (; span->length; twq_span_skip(span, 1)) {
		char c = *span->start;

		if (c == '.' && !number->has_point) {
			number->has_point = true;
			continue;
		}
		if (!twq_is_digit(c))
			break;
		digits++;
		if (number->has_point) {
			number->billionths += (uint64_t)(c - '0') * weight;
			weight /= 10;
		} else if (number->whole > TWQ_FOREVER / 10) {
			number->whole = TWQ_FOREVER;
		} else {
			number->whole = number->whole * 10 + (c - '0');
		}
	}
	twq_span_trim(span);
	return digits;
}

/* @number times @unit, rounded up and saturating. A unit past a second is whole seconds. */
static int64_t twq_decimal_times(struct twq_decimal number, uint64_t unit)
{
	uint64_t part = unit > TWQ_SEC ?
				number.billionths * twq_divide(unit, TWQ_SEC) :
				twq_divide(number.billionths * unit + TWQ_SEC - 1, TWQ_SEC);

	if (number.whole > twq_divide(TWQ_FOREVER - part, unit))
		return TWQ_FOREVER;
	return (int64_t)(number.whole * unit + part);
}

static int twq_parse_count(const char *key, struct twq_span text, bool per_cpu, unsigned int limit,
			   unsigned int *count, struct twq_error *error)
{
	struct twq_span unit = text;
	struct twq_decimal number;
	bool valid = twq_read_decimal(&unit, &number);
	int64_t value;

	if (valid && per_cpu && twq_span_is(unit, "x"))
		value = twq_decimal_times(number, twq_usable_cpus());
	else if (valid && !unit.length && !number.has_point)
		value = twq_decimal_times(number, 1);
	else
		return twq_invalid(error, "%s: '%.*s' is not a whole number%s", key,
				   twq_quoted(text), text.start,
				   per_cpu ? ", or a count per CPU such as 1.5x" : "");
	if (value > limit)
		return twq_invalid(error, "%s: %.*s is over the limit of %u", key, twq_quoted(text),
				   text.start, limit);
	*count = (unsigned int)value;
	return 0;
}

/* From the longest down. The first name is the symbol; the others may also be plural. */
static const struct twq_unit {
	int64_t ns;
	const char *names[3];
} twq_units[] = {
	{ 86400 * TWQ_SEC, { "d", "day" } },
	{ 3600 * TWQ_SEC, { "h", "hr", "hour" } },
	{ 60 * TWQ_SEC, { "m", "min", "minute" } },
	{ TWQ_SEC, { "s", "sec", "second" } },
	{ TWQ_MSEC, { "ms", "msec", "millisecond" } },
	{ TWQ_USEC, { "us", "usec", "microsecond" } },
	{ 1, { "ns", "nsec", "nanosecond" } },
};

/* Consumes the unit at the start of @span. Returns its nanoseconds, or 0 if it is not one. */
static int64_t twq_read_unit(struct twq_span *span)
{
	struct twq_span word = { span->start, 0 }, singular;

	while (word.length < span->length && twq_is_letter(word.start[word.length]))
		word.length++;
	twq_span_skip(span, word.length);
	twq_span_trim(span);
	singular = word;
	if (word.length && (word.start[word.length - 1] | 0x20) == 's')
		singular.length--;
	for (size_t i = 0; i < ARRAY_SIZE(twq_units); i++) {
		const struct twq_unit *unit = &twq_units[i];

		if (twq_span_is(word, unit->names[0]) ||
		    twq_span_choice(singular, unit->names + 1, ARRAY_SIZE(unit->names) - 1) >= 0)
			return unit->ns;
	}
	return 0;
}

/* "forever", 0, or a sum of parts such as "1m 30s". */
static int twq_parse_duration(const char *key, struct twq_span text, int64_t *duration,
			      struct twq_error *error)
{
	int64_t last_unit = TWQ_FOREVER;
	struct twq_span rest = text;

	*duration = twq_span_is(text, "forever") ? TWQ_FOREVER : 0;
	if (*duration)
		return 0;
	do {
		struct twq_decimal number;
		int64_t unit, part;

		if (!twq_read_decimal(&rest, &number))
			return twq_invalid(error,
					   "%s: '%.*s' is not a duration such as 30s or forever",
					   key, twq_quoted(text), text.start);
		if (!rest.length && !*duration && !number.whole && !number.billionths)
			return 0;
		unit = twq_read_unit(&rest);
		if (!unit)
			return twq_invalid(
				error,
				"%s: '%.*s' needs a unit after each number: ns, us, ms, s, m, h or d",
				key, twq_quoted(text), text.start);
		/* "1s 500m" is more likely a slip for "1s 500ms" than a sum. */
		if (unit >= last_unit)
			return twq_invalid(error, "%s: '%.*s' must go from longer units to shorter",
					   key, twq_quoted(text), text.start);
		last_unit = unit;
		part = twq_decimal_times(number, unit);
		*duration = part > TWQ_FOREVER - *duration ? TWQ_FOREVER : *duration + part;
	} while (rest.length);
	return 0;
}

static void twq_print_duration(struct twq_text *text, int64_t duration)
{
	if (!duration || duration == TWQ_FOREVER) {
		twq_print(text, "%s", duration ? "forever" : "0");
		return;
	}
	/* Days are written as hours. */
	for (size_t i = 1; i < ARRAY_SIZE(twq_units); i++) {
		unsigned long long count = twq_divide(duration, twq_units[i].ns);

		if (count * twq_units[i].ns == (uint64_t)duration) {
			twq_print(text, "%llu%s", count, twq_units[i].names[0]);
			return;
		}
	}
}

static int twq_parse_nice(struct twq_span text, int *nice, struct twq_error *error)
{
	struct twq_span digits = text;
	bool negative = *text.start == '-';
	unsigned int size;

	twq_span_skip(&digits, negative || *text.start == '+');
	if (twq_parse_count("nice", digits, false, negative ? 20 : 19, &size, NULL))
		return twq_invalid(error, "nice: '%.*s' is not between -20 and 19",
				   twq_quoted(text), text.start);
	*nice = negative ? -(int)size : (int)size;
	return 0;
}

static int twq_parse_kib(const char *key, struct twq_span text, unsigned int *kib,
			 struct twq_error *error)
{
	static const char *const units[] = { "k", "kb", "kib", "m", "mb", "mib", "g", "gb", "gib" };
	struct twq_span unit = text;
	struct twq_decimal number;
	bool valid = twq_read_decimal(&unit, &number);
	int choice = twq_span_choice(unit, units, ARRAY_SIZE(units));
	int64_t value = twq_decimal_times(number, choice < 0 ? 1 : 1 << (choice / 3 * 10));

	if (!valid || (choice < 0 && (unit.length || value)) || value > ~0U)
		return twq_invalid(error, "%s: '%.*s' is not a size such as 256k or 8m", key,
				   twq_quoted(text), text.start);
	*kib = (unsigned int)value;
	return 0;
}

/* "all", or a list such as "0-3,8". */
static int twq_parse_cpus(struct twq_span text, uint64_t *mask, struct twq_error *error)
{
	bool more = !twq_span_is(text, "all");

	memset(mask, 0, TWQ_MAX_CPUS / 8);
	while (more) {
		struct twq_span range, start;
		unsigned int first, last;

		more = twq_span_cut(&text, ',', &range);
		if (!twq_span_cut(&range, '-', &start))
			range = start;
		if (twq_parse_count("cpus", start, false, TWQ_MAX_CPUS - 1, &first, error) ||
		    twq_parse_count("cpus", range, false, TWQ_MAX_CPUS - 1, &last, error))
			return -EINVAL;
		if (first > last)
			return twq_invalid(error, "cpus: the range %u-%u runs backwards", first,
					   last);
		for (; first <= last; first++)
			mask[first / 64] |= 1ULL << first % 64;
	}
	return 0;
}

static void twq_print_cpus(struct twq_text *text, const uint64_t *mask)
{
	const char *separator = "";

	for (unsigned int cpu = 0; cpu < TWQ_MAX_CPUS; cpu++) {
		if (!twq_has_cpu(mask, cpu))
			continue;
		if (!twq_has_cpu(mask, cpu - 1))
			twq_print(text, "%s%u", separator, cpu);
		else if (!twq_has_cpu(mask, cpu + 1))
			twq_print(text, "-%u", cpu);
		separator = ",";
	}
	if (!*separator)
		twq_print(text, "all");
}

#endif
