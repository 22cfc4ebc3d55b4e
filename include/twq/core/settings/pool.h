/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pool's settings as text. A new setting is a line in twq_pool_keys. */
#ifndef TWQ_CORE_SETTINGS_POOL_H
#define TWQ_CORE_SETTINGS_POOL_H

#include <twq/core/settings/scan.h>
#include <twq/core/setup/change.h>

static const char *const twq_growth_words[] = {
	[TWQ_GROWTH_AUTO] = "auto",
	[TWQ_GROWTH_QUEUE_FIRST] = "queue-first",
	[TWQ_GROWTH_EAGER] = "eager",
	[TWQ_GROWTH_BLOCKED] = "blocked",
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

static int twq_read_chain(const struct twq_key *key __always_unused, struct twq_span text,
			  void *field, struct twq_error *error)
{
	struct twq_policy *chain = field;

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

static void twq_write_chain(struct twq_text *text, const struct twq_key *key __always_unused,
			    const void *field)
{
	const struct twq_policy *chain = field;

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

static const struct twq_key_type twq_chain_key = { twq_read_chain, twq_write_chain };

static int twq_read_name(const struct twq_key *key __always_unused, struct twq_span text,
			 void *field, struct twq_error *error)
{
	if (twq_check_name(text.start, text.length, error))
		return -EINVAL;
	memset(field, 0, TWQ_NAME_SIZE);
	memcpy(field, text.start, text.length);
	return 0;
}

static void twq_write_name(struct twq_text *text, const struct twq_key *key __always_unused,
			   const void *field)
{
	twq_print(text, "%s", (const char *)field);
}

static const struct twq_key_type twq_name_key = { twq_read_name, twq_write_name };

static int twq_read_queue(const struct twq_key *key, struct twq_span text, void *field,
			  struct twq_error *error)
{
	if (!twq_span_is(text, "unbounded"))
		return twq_read_count(key, text, field, error);
	*(unsigned int *)field = TWQ_UNBOUNDED;
	return 0;
}

static void twq_write_queue(struct twq_text *text, const struct twq_key *key, const void *field)
{
	if (*(const unsigned int *)field == TWQ_UNBOUNDED)
		twq_print(text, "unbounded");
	else
		twq_write_count(text, key, field);
}

static const struct twq_key_type twq_queue_key = { twq_read_queue, twq_write_queue };

static int twq_read_nice(const struct twq_key *key __always_unused, struct twq_span text,
			 void *field, struct twq_error *error)
{
	return twq_parse_nice(text, field, error);
}

static void twq_write_nice(struct twq_text *text, const struct twq_key *key __always_unused,
			   const void *field)
{
	twq_print(text, "%d", *(const int *)field);
}

static const struct twq_key_type twq_nice_key = { twq_read_nice, twq_write_nice };

static int twq_read_cpus(const struct twq_key *key __always_unused, struct twq_span text,
			 void *field, struct twq_error *error)
{
	return twq_parse_cpus(text, field, error);
}

static void twq_write_cpus(struct twq_text *text, const struct twq_key *key __always_unused,
			   const void *field)
{
	twq_print_cpus(text, field);
}

static const struct twq_key_type twq_cpus_key = { twq_read_cpus, twq_write_cpus };

static int twq_read_stack(const struct twq_key *key, struct twq_span text, void *field,
			  struct twq_error *error)
{
	return twq_parse_kib(key->name, text, field, error);
}

static void twq_write_stack(struct twq_text *text, const struct twq_key *key __always_unused,
			    const void *field)
{
	const unsigned int *kib = field;

	twq_print(text, "%u%s", *kib, *kib ? "k" : "");
}

static const struct twq_key_type twq_stack_key = { twq_read_stack, twq_write_stack };

static int twq_read_stall(const struct twq_key *key, struct twq_span text, void *field,
			  struct twq_error *error)
{
	if (!twq_span_is(text, "off"))
		return twq_parse_duration(key->name, text, field, error);
	*(int64_t *)field = 0;
	return 0;
}

static void twq_write_stall(struct twq_text *text, const struct twq_key *key __always_unused,
			    const void *field)
{
	if (*(const int64_t *)field)
		twq_print_duration(text, *(const int64_t *)field);
	else
		twq_print(text, "off");
}

static const struct twq_key_type twq_stall_key = { twq_read_stall, twq_write_stall };

#define TWQ_POOL_FIELD(field) .offset = offsetof(struct twq_config, field)

static const struct twq_key twq_pool_keys[] = {
	{ "name", TWQ_POOL_FIELD(name), &twq_name_key },
	{ "core", TWQ_POOL_FIELD(core), &twq_threads_key, TWQ_MAX_WORKERS },
	{ "max", TWQ_POOL_FIELD(max), &twq_threads_key, TWQ_MAX_WORKERS },
	{ "queue", TWQ_POOL_FIELD(queue), &twq_queue_key, TWQ_MAX_QUEUE },
	{ "keepalive", TWQ_POOL_FIELD(keepalive_ns), &twq_duration_key },
	{ "policy", TWQ_POOL_FIELD(policy), &twq_chain_key },
	{ "growth", TWQ_POOL_FIELD(growth), &twq_choice_key, TWQ_WORDS(twq_growth_words) },
	{ "core-timeout", TWQ_POOL_FIELD(core_timeout), &twq_switch_key },
	{ "ordered", TWQ_POOL_FIELD(ordered), &twq_switch_key },
	{ "grace", TWQ_POOL_FIELD(grace_ns), &twq_duration_key },
	{ "io", TWQ_POOL_FIELD(io), &twq_choice_key, TWQ_WORDS(twq_io_words) },
	{ "io-rings", TWQ_POOL_FIELD(io_rings), &twq_threads_key, TWQ_MAX_IO_RINGS },
	{ "io-depth", TWQ_POOL_FIELD(io_depth), &twq_count_key, TWQ_MAX_IO_DEPTH },
	{ "prestart", TWQ_POOL_FIELD(prestart), &twq_switch_key },
	{ "histograms", TWQ_POOL_FIELD(histograms), &twq_switch_key },
	{ "freezable", TWQ_POOL_FIELD(freezable), &twq_switch_key },
	{ "tunable", TWQ_POOL_FIELD(tunable), &twq_switch_key },
	{ "stall", TWQ_POOL_FIELD(stall_ns), &twq_stall_key },
	{ "reclaim", TWQ_POOL_FIELD(reclaim), &twq_switch_key },
	{ "nice", TWQ_POOL_FIELD(nice), &twq_nice_key },
	{ "cpus", TWQ_POOL_FIELD(cpus), &twq_cpus_key },
	{ "stack", TWQ_POOL_FIELD(stack_kib), &twq_stack_key },
};

static const struct twq_key_table twq_pool_table = { twq_pool_keys, ARRAY_SIZE(twq_pool_keys) };

static int twq_apply_text(struct twq_config *config, const void *text, struct twq_error *error)
{
	struct twq_target target = { .table = &twq_pool_table, .settings = config };

	return twq_scan_text(text, &target, error);
}

int twq_config_parse(struct twq_config *config, const char *text, struct twq_error *error)
{
	struct twq_config parsed = *config;
	int ret = twq_apply_text(&parsed, text, error);

	if (!ret)
		*config = parsed;
	return ret;
}

size_t twq_config_format(const struct twq_config *config, char *buffer, size_t size)
{
	struct twq_text text = { buffer, size, 0 };

	twq_print_settings(&text, &twq_pool_table, config);
	return text.length;
}

int twq_pool_set(struct twq_pool *pool, const char *text, struct twq_error *error)
{
	return twq_change_pool(pool, twq_apply_text, text, error);
}

#endif
