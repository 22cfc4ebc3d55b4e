# SPDX-License-Identifier: GPL-2.0 OR MIT
# What the top Makefile builds for the debug guest alone.

# There, mapping libraries is most of what a command costs. -w: twqctl looks up no host.
$(BUILD)/static/twqctl: $(call objects,user/twqctl/*.c) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -static -Wl,-w,-s -o $@ $^ -luring -lcrypto

module-debug: $(BUILD)/static/twqctl
