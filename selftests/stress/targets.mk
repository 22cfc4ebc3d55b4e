# SPDX-License-Identifier: GPL-2.0 OR MIT
# Long runs on real threads. DURATION, TASKS and SEED reach them through the environment.

.PHONY: stress-programs stress strand stress-tsan stress-asan
.SECONDARY: $(call objects,selftests/stress/*.c)

$(BUILD)/stress/%: $(BUILD)/obj/selftests/stress/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -Wl,--wrap=pthread_create -o $@ $^ -luring

stress-programs: $(BUILD)/stress/soak $(BUILD)/stress/strand

# glibc counts what its threads have cached as in use, which would blur the figures for the heap.
stress: $(BUILD)/stress/soak ## mix everything for DURATION seconds, or until TASKS tasks have run
	@GLIBC_TUNABLES=glibc.malloc.tcache_count=0 $<

strand: $(BUILD)/stress/strand ## hunt for stranded tasks for DURATION seconds
	@$<

stress-tsan stress-asan: stress-%: variant-%
	+@$(call make_variant,$*,-s $(BUILD)/variants/$*/stress/soak)
	@setarch -R $(BUILD)/variants/$*/stress/soak
