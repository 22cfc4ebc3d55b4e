# SPDX-License-Identifier: GPL-2.0 OR MIT
# What the top Makefile builds for the debug guest alone, and for the guests of check-kernels.

# There, mapping libraries is most of what a command costs. -w: twqctl looks up no host.
$(BUILD)/static/twqctl: $(call objects,user/twqctl/*.c) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -static -Wl,-w,-s -o $@ $^ -luring -lcrypto

module-debug: $(BUILD)/static/twqctl

.PHONY: check-kernels guest-programs arm64-programs

guest-programs: $(addprefix $(BUILD)/,twqctl twq-replay twq-differential torture \
		tests/device_test tests/io_test tests/io_forbidden_test)
	@:

# Static, against the libraries that come with the guest. -w: no test looks up a host.
arm64-programs: needs-cross needs-kernels
	+@root=$$(selftests/vm/kernel.sh arm64)/root && $(MAKE) --no-print-directory -o needs-user \
		BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar TEST_CFLAGS=-O0 \
		CPPFLAGS="-idirafter $$root/usr/include -idirafter $$root/usr/include/aarch64-linux-gnu" \
		LDFLAGS="-static -Wl,-w -L$$root/usr/lib/aarch64-linux-gnu" guest-programs

module-arm64: arm64-programs

check-kernels: sample-newest sample-rt sample-arm64 module-debug
check-kernels: guest-programs $(BUILD)/client32 ## run the guest tests on the newest kernel, PREEMPT_RT, arm64 and 8 CPUs
	@selftests/run.sh kernels
