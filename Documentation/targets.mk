# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for the manual.

SPHINX := sphinx-build -q -W --keep-going -D version=$(VERSION) -D release=$(VERSION)

.PHONY: docs man

# Sphinx reads one folder, so the pages are copied to where the reference is written.
# The link beside the copy lets them quote code from the tests.
docs: man needs-docs ## build the manual in build/html, and the man pages
	$(call say,SPHINX,$(BUILD)/html) rm -rf $(BUILD)/manual $(BUILD)/html && \
		mkdir $(BUILD)/manual && cp -R Documentation $(BUILD)/manual/pages && \
		ln -s '$(CURDIR)/selftests' $(BUILD)/manual/ && \
		Documentation/reference.sh rst $(VERSION) $(BUILD)/manual/pages/reference && \
		$(SPHINX) -d $(BUILD)/manual/.doctrees $(BUILD)/manual/pages $(BUILD)/html

man: $(BUILD)/man/man1/twqctl.1 ## build only the man pages, in build/man

# It is written last, and stands for them all.
$(BUILD)/man/man1/twqctl.1: $(wildcard include/twq/*.h include/twq/api/*.h include/uapi/linux/*.h) \
		$(addprefix Documentation/,twqctl.rst reference.sh conf.py) | needs-docs
	$(call say,MAN,$(BUILD)/man) rm -rf $(BUILD)/man && \
		Documentation/reference.sh man $(VERSION) $(BUILD)/man && \
		$(SPHINX) -b man -D root_doc=twqctl -D include_patterns=twqctl.rst \
		-d $(BUILD)/man/.doctrees Documentation $(@D)
