# SPDX-License-Identifier: GPL-2.0 OR MIT
# The simulator, its mutants, and coverage of the core.

.PHONY: check-sim check-mutants coverage coverage-run

SIM_OBJECTS := $(call objects,selftests/sim/*.c)
SIM_SHELL := $(call objects,selftests/sim/shell.c)

# The fortified longjmp() refuses to change stacks.
SIM_CFLAGS := -U_FORTIFY_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers
# This has each load and store of the core call memory.c. -Wp keeps the sanitizer's library out.
SIM_SHELL_CFLAGS := -fexceptions -Wp,-fsanitize=thread --param tsan-instrument-func-entry-exit=0

$(SIM_OBJECTS): TWQ_CFLAGS += $(SIM_CFLAGS)
$(SIM_SHELL) $(call objects,selftests/sim/traffic.c): TWQ_CFLAGS += $(SIM_SHELL_CFLAGS)

$(BUILD)/twq-sim: $(SIM_OBJECTS)
	$(call say,LD) $(LINK) -o $@ $^

check-sim: $(BUILD)/twq-sim ## simulate 100,000 random schedules, and all those of small cases
	@$< && $< --workqueues && $< --parallel && $< --small

# Unoptimised, since a mutant takes longer to compile than to catch.
check-mutants: $(filter-out $(SIM_SHELL),$(SIM_OBJECTS)) needs-test ## plant bugs in the core; the simulator must find each
	@selftests/sim/mutants.py $(CC) $(TWQ_CPPFLAGS) -std=gnu11 -w $(SIM_CFLAGS) \
		$(SIM_SHELL_CFLAGS) selftests/sim/shell.c $(filter %.o,$^)

# A function that is forced inline would have its branches counted once for each caller.
coverage: needs-coverage ## line and branch coverage of the core, in build/coverage
	@$(MAKE) -s coverage-run BUILD=$(BUILD)/coverage CPPFLAGS=-D__always_inline__=__unused__ \
		CFLAGS='-O0 -g --coverage -fprofile-update=atomic'

coverage-run: $(BUILD)/twq-sim $(BUILD)/twq-replay $(USER_TESTS)
	@find $(BUILD) -name '*.gcda' -delete
	@$< --count 50000 >$(BUILD)/log && $< --workqueues --count 10000 >>$(BUILD)/log && \
		$< --parallel --count 10000 >>$(BUILD)/log && \
		$(BUILD)/twq-replay $(TRACES) >>$(BUILD)/log && \
		for test in $(USER_TESTS); do $$test >>$(BUILD)/log 2>&1 || exit; done
	@gcovr --root . --filter include/twq/core/ --exclude-throw-branches --branches \
		--print-summary --txt $(BUILD)/branches.txt --html-details $(BUILD)/index.html \
		$(BUILD)/obj
