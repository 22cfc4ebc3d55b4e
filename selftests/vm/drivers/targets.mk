# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for Linux's own drivers, converted to twq.

.PHONY: check-drivers bench-drivers

ROUNDS ?= 3

module-drivers: needs-debug $(BUILD)/static/twqctl

drivers-%: module-% needs-drivers
	$(call say,KBUILD,$(BUILD)/$@) selftests/vm/drivers/build.sh \
		"$$(selftests/vm/kernel.sh $*)/build" $(BUILD)/module-$* $(BUILD)/$@

check-drivers: all drivers-6.12 drivers-drivers ## run Linux's loop, dm-crypt and dm-delay on twq
	@selftests/run.sh drivers

bench-drivers: all drivers-6.12 ## time dm-crypt on twq and on Linux's workqueue, in a guest
	@echo 'Linux 6.12 in an emulated guest: only the ratios mean anything.'
	@selftests/vm/run.sh -t 900 -M dm-mod -M xts -M crypto_null -M brd -p /sbin/dmsetup \
		-p /usr/bin/fio -f selftests/vm/drivers -f $(BUILD)/drivers-6.12/linux \
		-f $(BUILD)/drivers-6.12/twq selftests/vm/drivers/bench.sh $(BUILD)/drivers-6.12 $(ROUNDS)
