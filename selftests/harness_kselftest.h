/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Runs cases under kselftest_harness.h, from a Linux source tree. */
#undef min
#undef max
#undef __printf
#include <kselftest_harness.h>

FIXTURE(twq)
{
	struct rig *rig;
};

FIXTURE_SETUP(twq)
{
	self->rig = rig_create(_metadata);
	ASSERT_NE(self->rig, NULL);
}

FIXTURE_TEARDOWN(twq)
{
	rig_destroy(self->rig);
}

static void end_case_as_failed(struct rig *rig)
{
	struct __test_metadata *_metadata = rig->harness;

	ASSERT_TRUE(false);
}

static inline void skip_case(struct rig *rig, const char *reason)
{
	struct __test_metadata *_metadata = rig->harness;

	SKIP(_exit(KSFT_SKIP), "%s", reason);
}

#define DECLARE_CASE(name)                      \
	TEST_F_TIMEOUT(twq, name, CASE_SECONDS) \
	{                                       \
		name(self->rig);                \
	}

#define RUN_CASES(list) list(DECLARE_CASE) TEST_HARNESS_MAIN
