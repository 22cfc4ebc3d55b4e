/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A connector's settings as text and in pool files, live changes, and its counters as text. */
#ifndef TWQ_IO_OPERATING_H
#define TWQ_IO_OPERATING_H

#include "connector.h"

static const char *front_text(struct rig *rig)
{
	twq_connector_config_format(&front, rig->text, sizeof(rig->text));
	return rig->text;
}

static void one_text_sets_a_connector_and_its_pool(struct rig *rig)
{
	static const char all[] =
		"address=::1\nport=8080\nmax-connections=7\nacceptors=2\npollers=3\n"
		"poller-io=threads\nidle-timeout=5m\nread-timeout=1500ms\n"
		"write-timeout=forever\nresume-timeout=2s\n";
	static const char *const bad[][2] = {
		{ "port=65536", "port: 65536 is over the limit of 65535" },
		{ "port=1 port=2", "port: given twice" },
		{ "address=localhost", "address: 'localhost' is not a numeric address" },
		{ "address=8080", "is not a numeric address" },
		{ "address=010.0.0.1", "is not a numeric address" },
		{ "address=*", "is not a numeric address" },
		{ "address=127.0.0.1:80", "is not a numeric address" },
		{ "address=0000000000000000000000000000000000000000000000000000000000000",
		  "longer than" },
		{ "idle-timeout=60", "idle-timeout: '60' needs a unit" },
		{ "idle-timeout=0", "idle-timeout: timeouts must be positive" },
		{ "max-connections=0", "max-connections: 0 is not between 1" },
		{ "pollers=0", "pollers: 0 is not between 1" },
		{ "port=1 max=many", "max: 'many'" },
		{ "max=1; port=1", "';' would make a comment of 'port'" },
	};

	front = twq_connector_config_default();
	CHECK_EQ(twq_connector_config_parse(&front, NULL, "address=fe80::1%lo", NULL), 0);
	CHECK_EQ(twq_connector_config_parse(&front, NULL, all, NULL), 0);
	CHECK_EQ(front.port, 8080);
	CHECK_EQ(front.read_timeout_ns, 1500 * TWQ_MSEC);
	CHECK_EQ(front.io, TWQ_IO_THREADS);
	CHECK_EQ(twq_connector_config_parse(&front, &rig->config,
					    "max=9 Idle_Timeout = 5 min io=uring", NULL),
		 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK_EQ(twq_connector_config_parse(&front, &rig->config, bad[i][0], &rig->error),
			 -EINVAL);
		CHECK_CONTAINS(rig->error.message, bad[i][1]);
	}
	CHECK_EQ(strcmp(front_text(rig), all), 0);
	CHECK_EQ(rig->config.max, 9);
	CHECK_EQ(rig->config.io, TWQ_IO_URING);
	CHECK_EQ(twq_connector_config_parse(&front, NULL, "max=9", NULL), -EINVAL);
	CHECK_EQ(twq_config_parse(&rig->config, "port=9", NULL), -EINVAL);
}

static void a_pool_file_starts_and_changes_a_connector(struct rig *rig)
{
	int first, second;

	configure_connector(rig, NULL);
	CHECK_EQ(twq_pools_create(&rig->config, &rig->pools), 0);
	CHECK_EQ(twq_pools_load(rig->pools, "[web] port=80", NULL), -EINVAL);
	CHECK_EQ(twq_pools_connector(rig->pools, "web", &front), -EINVAL);
	twq_pools_destroy(rig->pools);
	CHECK_EQ(twq_pools_create_with(&rig->config, &front, &rig->pools), 0);
	CHECK_EQ(
		twq_pools_load(
			rig->pools,
			"address=127.0.0.1 read-timeout=1h\n[admin]\nport=9\n[web]\ncore=1 max=1 max-connections=1\n",
			NULL),
		0);
	CHECK_EQ(twq_pools_connector(rig->pools, "none", &front), -ENOENT);

	CHECK_EQ(twq_pools_load(rig->pools, "[web]\nport=7\n[admin]\npollers=0\n", &rig->error),
		 -EINVAL);
	CHECK_CONTAINS(rig->error.message, "pollers: 0");
	CHECK_EQ(rig->error.line, 4);
	CHECK_EQ(twq_pools_connector(rig->pools, "web", &front), 0);
	CHECK_CONTAINS(front_text(rig), "port=0\nmax-connections=1\n");
	CHECK_EQ(front.read_timeout_ns, 3600 * TWQ_SEC);
	CHECK(front.pool == twq_pools_find(rig->pools, "web"));
	start_connector(rig);
	first = say(rig, dial(), 'e');
	second = say(rig, dial(), 'e');
	CHECK_EQ(hear(rig, first), 'e');
	CHECK(is_silent(second));

	CHECK_EQ(twq_pools_load(rig->pools, "[web] max-connections=2", NULL), 0);
	CHECK_EQ(twq_pools_connector(rig->pools, "web", &front), 0);
	CHECK_EQ(front.read_timeout_ns, TWQ_FOREVER);
	CHECK_EQ(twq_connector_configure(connector, &front, NULL), 0);
	CHECK_EQ(hear(rig, second), 'e');

	front.max_connections = 1;
	CHECK_EQ(twq_connector_configure(connector, &front, NULL), 0);
	close(first);
	first = say(rig, dial(), 'e');
	WAIT_FOR(atomic_read(&closes));
	CHECK(is_silent(first));
	close(second);
	CHECK_EQ(hear(rig, first), 'e');

	/* A section that a load leaves out stays as it was. */
	CHECK_EQ(twq_pools_connector(rig->pools, "admin", &front), 0);
	CHECK_EQ(twq_connector_configure(connector, &front, &rig->error), -EINVAL);
	CHECK_CONTAINS(rig->error.message, "port: it cannot change");
	stop_connector(rig);
}

static void counters_are_written_as_a_pools_are(struct rig *rig)
{
	struct twq_connector_counters two[2] = {
		[1] = { .pool = "admin", .port = 9, .waited = 1ULL << 40 }
	};
	size_t length;

	configure_connector(rig, "name=web");
	start_connector(rig);
	CHECK_EQ(hear(rig, say(rig, dial(), 'e')), 'e');
	two[0] = *front_stats();
	CHECK_EQ(two[0].port, twq_connector_port(connector));
	two[0].port = 80;
	length = twq_connector_stats_format(two, 1, TWQ_FORMAT_JSON, rig->text, sizeof(rig->text));
	CHECK_EQ(length, strlen(rig->text));
	CHECK_CONTAINS(rig->text,
		       "{\"pool\":\"web\",\"port\":80,\"connections\":1,\"suspended\":0,");
	CHECK_CONTAINS(rig->text, ",\"accepted\":1,\"refused\":0,\"waited\":0,\"overloaded\":0,");
	CHECK_CONTAINS(rig->text, ",\"timed_out\":0,\"accept_errors\":0}\n");
	twq_connector_stats_format(two, 2, TWQ_FORMAT_PROMETHEUS, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text, "# TYPE twq_connector_connections gauge\n");
	CHECK_CONTAINS(rig->text,
		       "# TYPE twq_connector_waited_total counter\n"
		       "twq_connector_waited_total{pool=\"web\",port=\"80\"} 0\n"
		       "twq_connector_waited_total{pool=\"admin\",port=\"9\"} 1099511627776\n");
	twq_connector_stats_format(two, 1, TWQ_FORMAT_TEXT, rig->text, sizeof(rig->text));
	CHECK_CONTAINS(rig->text, "pool=web\nport=80\nconnections=1\n");
	stop_connector(rig);
}

/* clang-format off */
#define OPERATING_CASES(CASE) \
	CASE(one_text_sets_a_connector_and_its_pool) \
	CASE(a_pool_file_starts_and_changes_a_connector) \
	CASE(counters_are_written_as_a_pools_are)
/* clang-format on */

#endif
