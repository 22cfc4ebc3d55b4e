/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Makes a system call fail for the rest of a case, as a container's profile would. */
#ifndef TWQ_SELFTESTS_FORBID_H
#define TWQ_SELFTESTS_FORBID_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

/* It binds the calling thread and those that it starts. */
static inline void forbid(struct rig *rig, unsigned int call, unsigned int verdict)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, verdict),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		skip_case(rig, "no seccomp filters here");
}

#endif
