# SPDX-License-Identifier: GPL-2.0 OR MIT
# "make help" lists the targets.

VERSION := $(shell sed -n 's/^.define TWQ_VERSION "\(.*\)"/\1/p' include/twq/twq.h)
KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build
CFLAGS ?= -O2 -g

# CMakeLists.txt reads these five, so each stays plain words on one line.
SONAME := libtwq.so.0
TWQ_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Iinclude/uapi -Iuser
TWQ_CFLAGS := -std=gnu11 -Wall -Wextra -pthread
LIBRARY_SOURCES := user/*.c user/port/*.c user/io/*.c user/net/*.c
LIBRARY_CFLAGS := -fPIC -fno-semantic-interposition -fexceptions

COMPILE = $(CC) $(TWQ_CPPFLAGS) $(CPPFLAGS) $(TWQ_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(TWQ_CFLAGS) $(CFLAGS) $(LDFLAGS)

# Progress goes to standard error, which leaves standard output to "make vm". V=1 shows commands.
say = $(if $(V),,@printf '  %-6s %s\n' $1 $(or $2,$@) >&2;) mkdir -p $(@D);
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))

LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))

.DELETE_ON_ERROR:
.PHONY: all module deps clean help

all: $(addprefix $(BUILD)/,libtwq.so libtwq.a twqctl) ## build the userspace parts

# Goals that follow "deps" on the command line wait for it, even under -j.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

needs-%: $(AFTER_DEPS)
	@CC='$(CC)' user/packaging/deps.sh check $*

$(LIBRARY_OBJECTS): TWQ_CFLAGS += $(LIBRARY_CFLAGS)

$(BUILD)/obj/%.o: %.c | needs-user
	$(call say,CC) $(COMPILE) -c -o $@ $<

$(BUILD)/libtwq.a: $(LIBRARY_OBJECTS)
	$(call say,AR) rm -f $@; $(AR) rcs $@ $^

$(BUILD)/libtwq.so.$(VERSION): $(LIBRARY_OBJECTS) user/libtwq.map
	$(call say,LD) $(LINK) -shared -Wl,-soname,$(SONAME),--version-script,user/libtwq.map \
		-Wl,--no-undefined-version -o $@ $(LIBRARY_OBJECTS) -luring

$(BUILD)/libtwq.so: $(BUILD)/libtwq.so.$(VERSION)
	@ln -sf $(<F) $(BUILD)/$(SONAME); ln -sf $(SONAME) $@

$(BUILD)/twqctl: $(call objects,user/twqctl/*.c) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring -lcrypto

MODULE_DIR := $(BUILD)/module

module: $(AFTER_DEPS) ## build twq.ko against the kernel in KDIR
	$(call say,KBUILD,$(BUILD)/twq.ko) kernel/build.sh '$(KDIR)' $(MODULE_DIR)
	@cp $(MODULE_DIR)/twq.ko $(BUILD)/

deps: ## install the Debian packages that the other targets need; "deps bench" adds the peers
	@user/packaging/deps.sh install $(if $(filter bench coverage,$(MAKECMDGOALS)),'.+')

clean: ## remove all that was built; cached kernels stay
	rm -rf $(BUILD)

help: ## show this
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16
	@echo
	@echo 'Variables: CC CPPFLAGS CFLAGS LDFLAGS PREFIX LIBDIR DESTDIR KDIR BUILD, and V=1 for commands.'

# The product builds and installs without selftests/.
include $(wildcard user/*/targets.mk Documentation/targets.mk selftests/targets.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
