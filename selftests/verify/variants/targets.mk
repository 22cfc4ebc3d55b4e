# SPDX-License-Identifier: GPL-2.0 OR MIT
# The userspace C suite under sanitizers and for other architectures, each in a build of its own.

VARIANTS := tsan asan arm64 i386

foreign = liburing=$$(selftests/verify/variants/liburing.sh $1) && \
	set -- CC=$2-gcc AR=$2-ar CFLAGS='-O2 -Werror' CPPFLAGS="-isystem $$liburing/include $4" \
	LDFLAGS="-L$$liburing/lib -Wl,-rpath,/usr/$2/lib,--dynamic-linker,/usr/$2/lib/$3"

VARIANT_tsan = set -- CFLAGS='-O1 -g1 -fsanitize=thread'
VARIANT_asan = set -- CFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all'
VARIANT_arm64 = $(call foreign,arm64,aarch64-linux-gnu,ld-linux-aarch64.so.1)
VARIANT_i386 = $(call foreign,i386,i686-linux-gnu,ld-linux.so.2,-D_TIME_BITS=64)

# $(call make_variant,VARIANT,GOALS). A cross compiler would not find twqctl's OpenSSL headers.
make_variant = $(VARIANT_$1) && \
	$(MAKE) --no-print-directory -o needs-user BUILD=$(BUILD)/variants/$1 \
	TEST_CFLAGS=-O0 "$$@" $2

# Optimising the tests themselves would cost more time than it saves.
$(BUILD)/obj/selftests/%.o: override CFLAGS += $(TEST_CFLAGS)

.PHONY: variants check-variants variant-programs $(addprefix variant-,$(VARIANTS))

variant-programs: $(USER_TESTS)
	@:

$(addprefix variant-,$(VARIANTS)): variant-%: needs-user
	+@$(call make_variant,$*,variant-programs)

variant-arm64 variant-i386: needs-cross

variants: $(addprefix variant-,$(VARIANTS))

check-variants: variants ## run the C tests under sanitizers, and for arm64 and 32-bit x86
	@selftests/verify/variants/run.sh $(VARIANTS)
