# SPDX-License-Identifier: GPL-2.0 OR MIT
# libFuzzer on settings text.

FUZZERS := fuzz/settings fuzz/sections
VARIANT_fuzz = set -- CC=clang \
	CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

.PHONY: fuzzers fuzz
.SECONDARY: $(call objects,selftests/verify/fuzz/*.c)

$(BUILD)/fuzz/%: $(BUILD)/obj/selftests/verify/fuzz/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -fsanitize=fuzzer -o $@ $^ -luring

fuzzers: needs-user needs-fuzz
	+@$(call make_variant,fuzz,-s $(addprefix $(BUILD)/variants/fuzz/,$(FUZZERS)))

fuzz: fuzzers ## fuzz the settings parser, briefly or for DURATION seconds
	@selftests/verify/fuzz/run.sh $(DURATION)
