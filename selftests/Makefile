# SPDX-License-Identifier: GPL-2.0 OR MIT
# The C tests as kselftests, after "make" at the top:
#   make -C selftests KSELFTEST=LINUX/tools/testing/selftests [run_tests]
TOP := $(realpath $(CURDIR)/..)
LIBTWQ ?= $(TOP)/build/libtwq.a

vpath %_test.c user vm/tests
TEST_GEN_PROGS := $(basename $(notdir $(wildcard user/*_test.c vm/tests/*_test.c)))
LOCAL_HDRS := $(wildcard common/*.h common/cases/*.h user/*.h user/*/*.h) $(LIBTWQ)

CFLAGS += -O1 -g -Wall -pthread -D_GNU_SOURCE= -D_FILE_OFFSET_BITS=64
CFLAGS += -I$(TOP)/include -I$(TOP)/include/uapi -I$(TOP)/user -Icommon
LDFLAGS += -Wl,--wrap=pthread_create
LDLIBS += $(TOP)/user/twqctl/device.c $(LIBTWQ) -luring

include $(KSELFTEST)/lib.mk
