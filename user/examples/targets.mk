# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for the examples.

.PHONY: examples

EXAMPLES := $(addprefix $(BUILD)/examples/,build copy daemon httpd kvd)
.SECONDARY: $(call objects,user/examples/*.c)

all: $(filter-out %/httpd %/kvd,$(EXAMPLES))
examples: $(EXAMPLES) ## build the examples; httpd needs llhttp, and kvd GLib

# The library needs neither, so a machine that lacks one builds the other examples.
if_possible = $(if $(shell CC='$(CC)' user/packaging/deps.sh check $1 2>&1),,$(BUILD)/examples/$1)
all: $(call if_possible,httpd) $(call if_possible,kvd)

# Debian 12 has llhttp only as source. Later releases have a library.
LLHTTP_OBJECTS := $(patsubst /usr/share/%.c,$(BUILD)/obj/%.o,$(wildcard /usr/share/llhttp/*.c))
LLHTTP_CPPFLAGS := $(if $(LLHTTP_OBJECTS),-isystem /usr/share/include/llhttp)
GLIB_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))

$(LLHTTP_OBJECTS): $(BUILD)/obj/%.o: /usr/share/%.c
	$(call say,CC) $(COMPILE) $(LLHTTP_CPPFLAGS) -w -c -o $@ $<

$(call objects,user/examples/httpd.c): TWQ_CPPFLAGS += $(LLHTTP_CPPFLAGS)
$(call objects,user/examples/httpd.c): | needs-httpd
$(BUILD)/examples/httpd: $(LLHTTP_OBJECTS)
$(BUILD)/examples/httpd: EXAMPLE_LIBRARIES := $(if $(LLHTTP_OBJECTS),,-lllhttp)
$(call objects,user/examples/kvd.c): TWQ_CPPFLAGS += $(GLIB_CPPFLAGS)
$(call objects,user/examples/kvd.c): | needs-kvd
$(BUILD)/examples/kvd: EXAMPLE_LIBRARIES := -lglib-2.0
$(BUILD)/examples/build: $(call objects,user/examples/buildfile.c)

$(BUILD)/examples/%: $(BUILD)/obj/user/examples/%.o $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring $(EXAMPLE_LIBRARIES)
