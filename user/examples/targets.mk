# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for the examples.

.PHONY: examples

EXAMPLES := $(addprefix $(BUILD)/examples/,build copy daemon httpd)
.SECONDARY: $(call objects,user/examples/*.c)

all: $(filter-out %/httpd,$(EXAMPLES))
examples: $(EXAMPLES) ## build the examples; httpd needs libhttp-parser

# The library needs no HTTP parser, so a machine without one builds all but httpd.
all: $(if $(shell CC='$(CC)' user/packaging/deps.sh check httpd 2>&1),,$(BUILD)/examples/httpd)

$(call objects,user/examples/httpd.c): | needs-httpd
$(BUILD)/examples/httpd: EXAMPLE_LIBRARIES := -lhttp_parser
$(BUILD)/examples/build: $(call objects,user/examples/buildfile.c)

$(BUILD)/examples/%: $(BUILD)/obj/user/examples/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring $(EXAMPLE_LIBRARIES)
