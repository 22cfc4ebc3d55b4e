# SPDX-License-Identifier: GPL-2.0 OR MIT
ccflags-y := -I$(src)/include

obj-m := twq.o
twq-y := $(addprefix kernel/,main.o debugfs.o device.o ioctl.o client.o jobs.o sha256.o)

# The behaviour tests, on request and for a kernel that has KUnit.
obj-$(TWQ_KUNIT) += twq_kunit.o
twq_kunit-y := kernel/kunit.o
