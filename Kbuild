# SPDX-License-Identifier: GPL-2.0 OR MIT

ifeq ($(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL) \< 6001),1)
$(error twq needs Linux 6.1 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

ccflags-y := -I$(src)/include -I$(src)/kernel

obj-m := twq.o
twq-y := $(addprefix kernel/,module.o main.o freezer.o debugfs.o)
twq-y += $(addprefix kernel/dev/,device.o ioctl.o submit.o completion.o settings.o \
	list.o job_types.o test_jobs.o file_jobs.o job.o client.o pool.o)
twq-$(CONFIG_LOCKDEP) += kernel/lockdep.o
