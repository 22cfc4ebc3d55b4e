# SPDX-License-Identifier: GPL-2.0 OR MIT
ccflags-y := -I$(src)/include -I$(src)/kernel

obj-m := twq.o
twq-y := $(addprefix kernel/,main.o freezer.o trace.o debugfs.o device.o ioctl.o \
	station.o client.o classes.o jobs.o files.o)

# The behaviour tests, on request and for a kernel that has KUnit.
obj-$(TWQ_KUNIT) += twq_kunit.o
twq_kunit-y := kernel/kunit.o

# The driver of selftests/torture, on request.
obj-$(TWQ_TORTURE) += twq_torture.o
twq_torture-y := kernel/torture.o

# The benchmark, on request.
obj-$(TWQ_BENCH) += twq_bench.o
twq_bench-y := kernel/bench.o

# A driver that suspends the system, on request.
obj-$(TWQ_SUSPEND) += twq_suspend.o
twq_suspend-y := kernel/suspend.o
