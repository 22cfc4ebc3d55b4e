# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for the differential test of workqueues.

.PHONY: check-workqueue

module-6.12 module-debug module-newest module-rt module-arm64: KBUILD_OPTIONS += TWQ_ON_TWQ=m
module-6.12: KBUILD_OPTIONS += TWQ_ON_LINUX=m

# Static, for the debug guest. -w: it looks up no host.
$(BUILD)/twq-differential: $(call objects,selftests/common/differential/*.c) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -static -Wl,-w -o $@ $^ -luring

check check-user: $(BUILD)/twq-differential

check-workqueue: all $(BUILD)/twq-differential module-6.12 ## compare twq's workqueue with Linux's on COUNT new programs
	@selftests/vm/run.sh -t $$((120 + $(or $(COUNT),1000))) -f selftests -p $(BUILD)/twq-differential \
		"SEED=$(or $(SEED),$$(date +%s)) COUNT=$(or $(COUNT),1000) selftests/vm/tests/differential_test.sh"
