# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for tests and guests.

KERNEL ?= 6.12
VM_TIMEOUT ?= 120
TRACES ?= $(wildcard selftests/traces/*.trace)

# CMD reaches the guest as typed, except that make's $$ stands for $.
export TWQ_VM_COMMAND := $(subst $$$$,$$,$(value CMD))
unexport CMD
MAKEOVERRIDES := $(filter BUILD=% V=%,$(MAKEOVERRIDES))
export BUILD

VM := selftests/vm/run.sh -k $(KERNEL) -t $(VM_TIMEOUT)
CLIENT_OBJECTS := $(call objects,user/twqctl/device.c user/twqctl/message.c)

.PHONY: check check-user vm replay demo lint

all: $(BUILD)/twq-replay

$(BUILD)/twq-replay: $(call objects,selftests/common/replay/*.c) $(CLIENT_OBJECTS) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring

$(BUILD)/obj/selftests/%.o: TWQ_CPPFLAGS += -Iselftests/common

USER_TESTS := $(patsubst selftests/user/%.c,$(BUILD)/tests/%,$(wildcard selftests/user/*_test.c))
LINK_TEST = $(LINK) -Wl,--wrap=pthread_create -o $@ $^ -luring

$(USER_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/selftests/user/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK_TEST)

$(BUILD)/tests/device_test: $(call objects,selftests/vm/tests/device_test.c) $(CLIENT_OBJECTS) \
		$(BUILD)/libtwq.a
	$(call say,LD) $(LINK_TEST)

USER_PROGRAMS := $(addprefix $(BUILD)/,twq-sim bench/twq bench/twq_graphs bench/twq_lanes bench/twq_memory \
	bench/programs/serial bench/programs/twq)

check-user: all $(USER_TESTS) $(USER_PROGRAMS) needs-test ## run the userspace tests
	@selftests/run.sh user

sample-%: module-%
	$(call say,KBUILD,$@) selftests/vm/sample.sh "$$(selftests/vm/kernel.sh $*)/build" $(BUILD)/module-$*

$(BUILD)/client32: selftests/vm/tests/client32.c include/uapi/linux/twq.h | needs-user
	$(call say,CC) $(CC) -m32 -O1 -Wall -ffreestanding -nostdlib -static -fno-pie -fno-stack-protector \
		-Iinclude/uapi -idirafter /usr/include/x86_64-linux-gnu -o $@ $<

check: sample-debug sample-6.1 sample-6.12 $(BUILD)/tests/device_test $(BUILD)/client32 shipping-ready
check: variants models faults fuzzers stress-programs $(BUILD)/torture
check: all $(USER_TESTS) $(USER_PROGRAMS) needs-test ## run every test
	@selftests/run.sh all

lint: needs-lint needs-user needs-vm needs-debug ## check style and types
	@selftests/verify/lint/run.sh

module-%: KBUILD_OPTIONS := TWQ_BENCH=m TWQ_SUSPEND=m TWQ_WORK=m
module-debug: KBUILD_OPTIONS := TWQ_KUNIT=m TWQ_WORK=m
module-debug: needs-debug
module-%: needs-user needs-vm
	$(call say,KBUILD,$(BUILD)/$@) kernel=$$(selftests/vm/kernel.sh $*) && \
		selftests/vm/modules/build.sh "$$kernel/build" $(BUILD)/$@ $(KBUILD_OPTIONS)

vm: all module-$(KERNEL) ## run CMD, or a shell, in a guest with the module loaded
	@$(VM) $(addprefix -f ,$(FILES)) -- "$$TWQ_VM_COMMAND"

replay: all module-$(KERNEL) ## replay TRACES in userspace and in the kernel
	@$(BUILD)/twq-replay $(TRACES); user=$$?; \
		$(VM) -p $(BUILD)/twq-replay $$(printf ' -f %s' $(TRACES)) \
		twq-replay --kernel $(TRACES) && exit $$user

demo: all module-$(KERNEL) ## hash a tree and overload a pool, in userspace and in the kernel
	@selftests/common/replay/demo.sh $(KERNEL)

include $(wildcard selftests/*/targets.mk selftests/*/*/targets.mk)
