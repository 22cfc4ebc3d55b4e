/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A connector's settings and counters as text. It is a header because it uses the core's tables. */
#ifndef TWQ_USER_NET_TEXT_H
#define TWQ_USER_NET_TEXT_H

#include <arpa/inet.h>

#include <twq/core/core.h>

#include "net/connector.h"

static int twq_read_address(const struct twq_key *key __always_unused, struct twq_span text,
			    void *field, struct twq_error *error)
{
	struct twq_connector_config *config =
		container_of(field, struct twq_connector_config, address);
	char host[sizeof(config->parsed_address)];
	struct in6_addr binary;

	if (text.length >= sizeof(config->parsed_address))
		return twq_invalid(error, "address: longer than the limit of %zu characters",
				   sizeof(config->parsed_address) - 1);
	config->address = NULL;
	memset(config->parsed_address, 0, sizeof(config->parsed_address));
	memcpy(config->parsed_address, text.start, text.length);
	/* The resolver would take "8080", or "010.0.0.1" as octal. It is left an IPv6 zone. */
	snprintf(host, sizeof(host), "%.*s", (int)strcspn(config->parsed_address, "%"),
		 config->parsed_address);
	if (inet_pton(AF_INET, config->parsed_address, &binary) ||
	    inet_pton(AF_INET6, host, &binary))
		return 0;
	return twq_invalid(error,
			   "address: '%s' is not a numeric address, such as 127.0.0.1 or ::1",
			   config->parsed_address);
}

static void twq_write_address(struct twq_text *text, const struct twq_key *key __always_unused,
			      const void *field)
{
	twq_print(text, "%s",
		  twq_connector_address(container_of(field, struct twq_connector_config, address)));
}

static const struct twq_key_type twq_address_key = { twq_read_address, twq_write_address };

static int twq_check_timeout(const char *key, int64_t timeout, struct twq_error *error)
{
	if (timeout > 0)
		return 0;
	return twq_invalid(error, "%s: timeouts must be positive; forever is none", key);
}

int twq_connector_check(const struct twq_connector_config *config, struct twq_error *error)
{
	if (config->port > UINT16_MAX)
		return twq_invalid(error, "port: %u is over the limit of %u", config->port,
				   UINT16_MAX);
	if (twq_check_timeout("idle-timeout", config->idle_timeout_ns, error) ||
	    twq_check_timeout("read-timeout", config->read_timeout_ns, error) ||
	    twq_check_timeout("write-timeout", config->write_timeout_ns, error) ||
	    twq_check_timeout("resume-timeout", config->resume_timeout_ns, error) ||
	    twq_check_count("max-connections", config->max_connections, TWQ_MAX_IO_DEPTH, error) ||
	    twq_check_count("acceptors", config->acceptors, TWQ_MAX_ACCEPTORS, error) ||
	    twq_check_count("pollers", config->pollers, TWQ_MAX_IO_RINGS, error))
		return -EINVAL;
	return 0;
}

/* These refuse a zero as they read it, so that a file's error has the key's own line. */
static int twq_read_timeout(const struct twq_key *key, struct twq_span text, void *field,
			    struct twq_error *error)
{
	return twq_read_duration(key, text, field, error) ?:
		       twq_check_timeout(key->name, *(int64_t *)field, error);
}

static int twq_read_places(const struct twq_key *key, struct twq_span text, void *field,
			   struct twq_error *error)
{
	return twq_read_count(key, text, field, error) ?:
		       twq_check_count(key->name, *(unsigned int *)field, key->limit, error);
}

static int twq_read_some_threads(const struct twq_key *key, struct twq_span text, void *field,
				 struct twq_error *error)
{
	return twq_read_threads(key, text, field, error) ?:
		       twq_check_count(key->name, *(unsigned int *)field, key->limit, error);
}

static const struct twq_key_type twq_timeout_key = { twq_read_timeout, twq_write_duration };
static const struct twq_key_type twq_places_key = { twq_read_places, twq_write_count };
static const struct twq_key_type twq_some_threads_key = { twq_read_some_threads, twq_write_count };

#define TWQ_CONNECTOR_KEY(word, field, key_type) \
	.name = (word), .offset = offsetof(struct twq_connector_config, field), .type = &(key_type)

static const struct twq_key twq_connector_keys[] = {
	{ TWQ_CONNECTOR_KEY("address", address, twq_address_key) },
	{ TWQ_CONNECTOR_KEY("port", port, twq_count_key), UINT16_MAX },
	{ TWQ_CONNECTOR_KEY("max-connections", max_connections, twq_places_key), TWQ_MAX_IO_DEPTH },
	{ TWQ_CONNECTOR_KEY("acceptors", acceptors, twq_some_threads_key), TWQ_MAX_ACCEPTORS },
	{ TWQ_CONNECTOR_KEY("pollers", pollers, twq_some_threads_key), TWQ_MAX_IO_RINGS },
	{ TWQ_CONNECTOR_KEY("poller-io", io, twq_choice_key), TWQ_WORDS(twq_io_words) },
	{ TWQ_CONNECTOR_KEY("idle-timeout", idle_timeout_ns, twq_timeout_key) },
	{ TWQ_CONNECTOR_KEY("read-timeout", read_timeout_ns, twq_timeout_key) },
	{ TWQ_CONNECTOR_KEY("write-timeout", write_timeout_ns, twq_timeout_key) },
	{ TWQ_CONNECTOR_KEY("resume-timeout", resume_timeout_ns, twq_timeout_key) },
};

static const struct twq_key_table twq_connector_table = { twq_connector_keys,
							  ARRAY_SIZE(twq_connector_keys) };

int twq_connector_config_parse(struct twq_connector_config *config, struct twq_config *pool_config,
			       const char *text, struct twq_error *error)
{
	struct twq_config pool = pool_config ? *pool_config : (struct twq_config){};
	struct twq_connector_config connector = *config;
	struct twq_target targets[] = {
		{ .table = &twq_connector_table, .settings = &connector },
		{ .table = &twq_pool_table, .settings = &pool },
	};

	if (pool_config)
		targets[0].next = &targets[1];
	if (twq_scan_text(text, targets, error))
		return -EINVAL;
	*config = connector;
	if (pool_config)
		*pool_config = pool;
	return 0;
}

size_t twq_connector_config_format(const struct twq_connector_config *config, char *buffer,
				   size_t size)
{
	struct twq_text text = { buffer, size, 0 };

	twq_print_settings(&text, &twq_connector_table, config);
	return text.length;
}

static int twq_check_connector(const void *config, struct twq_error *error)
{
	return twq_connector_check(config, error);
}

static const struct twq_extension twq_connector_extension = {
	.table = &twq_connector_table,
	.size = sizeof(struct twq_connector_config),
	.check = twq_check_connector,
};

int twq_pools_create_with(const struct twq_config *base,
			  const struct twq_connector_config *connector, struct twq_pools **pools)
{
	return twq_create_pools(base, &twq_connector_extension, connector, pools);
}

int twq_pools_connector(struct twq_pools *pools, const char *name,
			struct twq_connector_config *config)
{
	int ret = twq_read_extension(pools, name, &twq_connector_extension, config);

	if (ret)
		return ret;
	config->pool = twq_pools_find(pools, name);
	config->pool_config = NULL;
	return 0;
}

#define TWQ_CONNECTOR_METRIC(field, is_counter, help) \
	TWQ_METRIC_OF(struct twq_connector_counters, field, is_counter, help)

static const struct twq_metric twq_connector_metrics[] = {
	TWQ_CONNECTOR_METRIC(connections, false, "Open connections"),
	TWQ_CONNECTOR_METRIC(suspended, false, "Connections that wait to be resumed"),
	TWQ_CONNECTOR_METRIC(accepted, true, "Connections accepted"),
	TWQ_CONNECTOR_METRIC(refused, true, "Connections that on_open closed"),
	TWQ_CONNECTOR_METRIC(waited, true, "Requests that waited for room in the pool"),
	TWQ_CONNECTOR_METRIC(overloaded, true, "Requests turned away for want of room"),
	TWQ_CONNECTOR_METRIC(timed_out, true, "Connections that a timeout closed"),
	TWQ_CONNECTOR_METRIC(accept_errors, true, "Accepts that failed"),
};

static void twq_print_connector_labels(struct twq_text *text, const void *snapshot)
{
	const struct twq_connector_counters *stats = snapshot;

	twq_print(text, "pool=\"%s\",port=\"%u\"", stats->pool, (unsigned int)stats->port);
}

static void twq_print_connector(struct twq_text *text, const void *snapshot, bool json)
{
	const struct twq_connector_counters *stats = snapshot;

	twq_print(text, json ? "{\"pool\":\"%s\",\"port\":%u" : "pool=%s\nport=%u", stats->pool,
		  (unsigned int)stats->port);
	twq_print_fields(text, twq_connector_metrics, ARRAY_SIZE(twq_connector_metrics), stats,
			 json);
	twq_print(text, "%s\n", json ? "}" : "");
}

size_t twq_connector_stats_format(const struct twq_connector_counters *stats, size_t count,
				  enum twq_format format, char *buffer, size_t size)
{
	struct twq_samples samples = { "twq_connector", stats, count, sizeof(*stats),
				       twq_print_connector_labels };
	struct twq_text text = { buffer, size, 0 };

	if (size)
		*buffer = '\0';
	if (format == TWQ_FORMAT_PROMETHEUS) {
		for (size_t i = 0; i < ARRAY_SIZE(twq_connector_metrics); i++)
			twq_print_samples(&text, &twq_connector_metrics[i], &samples);
		return text.length;
	}
	for (size_t i = 0; i < count; i++)
		twq_print_connector(&text, &stats[i], format == TWQ_FORMAT_JSON);
	return text.length;
}

#endif
