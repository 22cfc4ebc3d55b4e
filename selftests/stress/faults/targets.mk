# SPDX-License-Identifier: GPL-2.0 OR MIT
# The library when the system refuses it things: by injection, and at real limits.

.PHONY: faults check-faults
.SECONDARY: $(call objects,selftests/stress/faults/*.c)

# Each function that the program has a wrapper for is wrapped.
$(BUILD)/faults/%: $(BUILD)/obj/selftests/stress/faults/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) $$(nm $< | sed -n 's/.* T __wrap_/-Wl,--wrap=/p') -o $@ $^ -luring

faults: $(BUILD)/faults/limits variant-asan
	+@$(call make_variant,asan,-s $(BUILD)/variants/asan/faults/injected)

check-faults: faults ## make each allocation, thread start and ring call fail, and hit real limits
	@setarch -R $(BUILD)/variants/asan/faults/injected && $(BUILD)/faults/limits
