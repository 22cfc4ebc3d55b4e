// SPDX-License-Identifier: GPL-2.0 OR MIT
/* I/O tasks and the connector under default settings, where io_uring is forbidden. */
#include "forbid.h"
#include "io/all.h"

static int choose_backend(struct rig *rig)
{
	forbid(rig, SYS_io_uring_setup, SECCOMP_RET_ERRNO | EPERM);
	return -EPERM;
}

static void the_reason_can_be_read_and_io_uring_required(struct rig *rig)
{
	/* Each filter overrides those before it. */
	static const int refusals[][2] = { { SYS_io_uring_enter, EACCES },
					   { SYS_io_uring_setup, EPERM },
					   { SYS_io_uring_setup, 38 /* no such call */ },
					   { SYS_io_uring_setup, ENOMEM } };

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct twq_config required = twq_config_default();

		forbid(rig, refusals[i][0], SECCOMP_RET_ERRNO | refusals[i][1]);
		make_pool(rig, "");
		twq_io_prep_write(&io[0], file_holding(rig, ""), "same", 4, 0);
		CHECK_EQ(perform(rig, 0), 4);
		CHECK_EQ(twq_io_status(rig->pool), -refusals[i][1]);

		CHECK_EQ(set(rig, "io=uring"), -refusals[i][1]);
		CHECK_CONTAINS(rig->error.message, "io: io_uring cannot be used");
		CHECK_EQ(perform(rig, 0), 4);
		required.io = TWQ_IO_URING;
		CHECK_EQ(twq_pool_create(&required, &rig->other_pool, NULL), -refusals[i][1]);
	}
}

#define CASES(CASE) IO_CASES(CASE) CASE(the_reason_can_be_read_and_io_uring_required)

RUN_CASES(CASES)
