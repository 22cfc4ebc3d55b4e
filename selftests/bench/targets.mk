# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for benchmarks.

.PHONY: bench bench-kernel

BENCH := $(BUILD)/bench
BENCH_FRAME := $(call objects,selftests/bench/bench.c)

$(BENCH)/twq: selftests/bench/twq.c $(BENCH_FRAME) $(BUILD)/libtwq.so
	$(call say,CC) $(LINK) $(TWQ_CPPFLAGS) -o $@ $< $(BENCH_FRAME) \
		-L$(BUILD) -ltwq -Wl,-rpath,'$$ORIGIN/..'

$(BENCH)/glib: selftests/bench/glib.c $(BENCH_FRAME) | needs-bench
	$(call say,CC) $(LINK) -o $@ $^ $$(pkg-config --cflags --libs glib-2.0)

$(BENCH)/tbb: selftests/bench/tbb.cpp $(BENCH_FRAME) | needs-bench
	$(call say,CXX) $(CXX) $(CFLAGS) -pthread -o $@ $^ -ltbb

$(BENCH)/Jdk.class: selftests/bench/Jdk.java | needs-bench
	$(call say,JAVAC) javac -Xlint:all -Werror -d $(@D) $<

bench: $(addprefix $(BENCH)/,twq glib tbb Jdk.class) ## time twq beside its peers
	@selftests/bench/run.py $(BENCH) $(BENCH_OPTIONS)

$(BENCH)/ioctl: $(call objects,selftests/bench/ioctl.c) $(CLIENT_OBJECTS) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring

bench-kernel: all $(BENCH)/ioctl module-$(KERNEL) ## time twq.ko beside workqueues, in a guest
	@echo 'Linux $(KERNEL) in an emulated guest: only the ratios mean anything.'
	@$(VM) -p $(BENCH)/ioctl 'insmod /twq/twq_bench.ko && cat /proc/twq_bench && rmmod twq_bench && ioctl'
