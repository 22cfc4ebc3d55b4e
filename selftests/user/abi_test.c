// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Programs and settings that were made for release 0.1.0 must go on working. The files in
 * abi/ record that release, so a failure is fixed in the product and never in them.
 * host_test.sh checks the symbols, the interface for drivers and twqctl's commands.
 */
#include "harness.h"

#include <linux/twq.h>
#include <twq/connector.h>
#include <twq/io.h>
#include <twq/user.h>

#include "abi/settings.h"

#ifdef __i386__
#define IS_I386 true
#else
#define IS_I386 false
#endif

#define HAS_TYPE(name, type) CHECK(__builtin_types_compatible_p(typeof(name), type))
#define HAS_VALUE(name, value) CHECK_EQ(name, value)
#define HAS_SIZE(name, size, alignment, size32, alignment32)                            \
	do {                                                                            \
		CHECK_EQ(sizeof(struct name), IS_I386 ? (size32) : (size));             \
		CHECK_EQ(_Alignof(struct name), IS_I386 ? (alignment32) : (alignment)); \
	} while (0)
#define HAS_FIELD(name, field, offset, offset32, type)                                   \
	do {                                                                             \
		CHECK_EQ(offsetof(struct name, field), IS_I386 ? (offset32) : (offset)); \
		HAS_TYPE(((struct name *)0)->field, type);                               \
	} while (0)

static void structs_keep_their_layout(struct rig *rig)
{
	if (sizeof(void *) != 8 && !IS_I386)
		skip_case(rig, "no layouts are recorded for this architecture");
#include "abi/structs.h"
}

static void constants_keep_their_values(struct rig *rig)
{
#include "abi/constants.h"
}

static void functions_keep_their_types(struct rig *rig)
{
#include "abi/functions.h"
}

static void check_settings(struct rig *rig, const struct twq_config *seen,
			   const struct twq_config *meant)
{
	CHECK_EQ(strcmp(seen->name, meant->name), 0);
	CHECK_EQ(seen->core, meant->core);
	CHECK_EQ(seen->max, meant->max);
	CHECK_EQ(seen->queue, meant->queue);
	CHECK_EQ(seen->io_depth, meant->io_depth);
	CHECK_EQ(seen->io_rings, meant->io_rings);
	CHECK_EQ(seen->io, meant->io);
	CHECK_EQ(seen->growth, meant->growth);
	CHECK_EQ(seen->core_timeout, meant->core_timeout);
	CHECK_EQ(seen->ordered, meant->ordered);
	CHECK_EQ(seen->prestart, meant->prestart);
	CHECK_EQ(seen->histograms, meant->histograms);
	CHECK_EQ(seen->freezable, meant->freezable);
	CHECK_EQ(seen->tunable, meant->tunable);
	CHECK_EQ(seen->nice, meant->nice);
	CHECK_EQ(seen->stack_kib, meant->stack_kib);
	CHECK_EQ(memcmp(seen->cpus, meant->cpus, sizeof(seen->cpus)), 0);
	CHECK_EQ(seen->keepalive_ns, meant->keepalive_ns);
	CHECK_EQ(seen->grace_ns, meant->grace_ns);
	CHECK_EQ(memcmp(seen->policy, meant->policy, sizeof(seen->policy)), 0);
}

static void old_settings_mean_what_they_did(struct rig *rig)
{
	unsigned int cpus = twq_config_default().max;

	for (size_t i = 0; i < ARRAY_SIZE(old_texts); i++) {
		snprintf(circumstances, sizeof(circumstances), "text %zu", i);
		rig->config = (struct twq_config){};
		if (twq_config_parse(&rig->config, old_texts[i].text, &rig->error))
			FAIL_CASE("%s", rig->error.message);
		check_settings(rig, &rig->config, &old_texts[i].means);
	}
	CHECK_EQ(twq_config_parse(&rig->config, "core=1.25x max=2X io-rings=.1x", NULL), 0);
	CHECK_EQ(rig->config.core, (5 * cpus + 3) / 4);
	CHECK_EQ(rig->config.max, 2 * cpus);
	CHECK_EQ(rig->config.io_rings, (cpus + 9) / 10);
}

static void an_old_pool_file_loads(struct rig *rig)
{
	char path[] = P_tmpdir "/twq-XXXXXX";
	int fd = mkstemp(path), ret;

	CHECK_EQ(write(fd, old_file, strlen(old_file)), strlen(old_file));
	close(fd);
	CHECK_EQ(twq_pools_create(&old_base, &rig->pools), 0);
	ret = twq_pools_load_file(rig->pools, path, &rig->error);
	unlink(path);
	if (ret)
		FAIL_CASE("line %u: %s", rig->error.line, rig->error.message);
	for (size_t i = 0; i < ARRAY_SIZE(old_pools); i++) {
		struct twq_pool *pool = twq_pools_find(rig->pools, old_pools[i].name);

		snprintf(circumstances, sizeof(circumstances), "pool %zu", i);
		CHECK(pool);
		twq_pool_config(pool, &rig->config);
		check_settings(rig, &rig->config, &old_pools[i]);
	}
}

/* clang-format off */
#define CASES(CASE) \
	CASE(structs_keep_their_layout) \
	CASE(constants_keep_their_values) \
	CASE(functions_keep_their_types) \
	CASE(old_settings_mean_what_they_did) \
	CASE(an_old_pool_file_loads)
/* clang-format on */

RUN_CASES(CASES)
