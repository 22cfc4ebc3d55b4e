# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for long runs in a guest.

.PHONY: torture-kernel stress-kernel

# KERNEL=6.12 checks less, injects no faults, and does many times as much in a second.
TORTURED := $(if $(filter file,$(origin KERNEL)),debug,$(KERNEL))

module-debug module-6.12: KBUILD_OPTIONS += TWQ_TORTURE=m

# Static, since the debug kernel takes long over each mapping of each fork.
$(BUILD)/torture: $(call objects,selftests/vm/torture/torture.c user/twqctl/device.c) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -static -Wl,--wrap=pthread_create -o $@ $^ -luring

# $1 picks the cases and $2 is their DURATION. A case that hangs ends itself before the guest does.
torture = selftests/vm/run.sh -k $(TORTURED) -p $(BUILD)/torture \
	-t $$((900 + 3 * $(or $2,0) + 30 * $(or $(CYCLES),0))) \
	"SEED=$(or $(SEED),$$(date +%s)) CYCLES=$(CYCLES) DURATION=$2 torture $1"

torture-kernel: all $(BUILD)/torture module-$(TORTURED) ## faults, kills, reloads and random calls in a guest
	@$(call torture,$(CASE),$(DURATION))

stress-kernel: all $(BUILD)/torture module-$(TORTURED) ## soak the module in a guest for DURATION seconds
	@$(call torture,soak,$(or $(DURATION),60))
