# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for benchmarks.

.PHONY: bench bench-programs bench-kernel

BENCH := $(BUILD)/bench
BENCH_FRAME := $(call objects,$(addprefix selftests/bench/,bench.c blocks.c graph.c loads.c order.c tally.c))
BENCH_PREFIX := $(BENCH)/prefix
BENCH_LIBRARY := $(BENCH_PREFIX)/lib/pkgconfig/twq.pc
BENCH_TWQ := $(addprefix $(BENCH)/,twq twq_graphs twq_io twq_lanes twq_memory)
TOMCAT := /usr/share/java/tomcat10-embed-core.jar
BENCH_PEERS := $(addprefix $(BENCH)/,threads glib libuv tbb asio rayon classes/Jdk.class classes/FileServer.class)

# All of "all" is made first, so that the inner make has nothing to build at the same time.
$(BENCH_LIBRARY): $(BUILD)/libtwq.so $(BUILD)/twqctl | all needs-test
	$(call say,INSTALL,$(BENCH_PREFIX)) $(MAKE) -s install DESTDIR= PREFIX=$(abspath $(BENCH_PREFIX))

# As an application is built: with what pkg-config says of the installed library, and nothing else.
WITH_INSTALLED_TWQ = -D_GNU_SOURCE -Wl,-rpath,'$$ORIGIN/prefix/lib' \
	$$(PKG_CONFIG_PATH=$(dir $(BENCH_LIBRARY)) pkg-config --cflags --libs twq)

$(BENCH_TWQ): $(BENCH)/%: selftests/bench/%.c selftests/bench/twq_pool.h $(BENCH_FRAME) $(BENCH_LIBRARY)
	$(call say,CC) $(LINK) -o $@ $< $(BENCH_FRAME) $(WITH_INSTALLED_TWQ) -lm

$(BENCH_PEERS): | needs-bench

$(BENCH)/glib: PEER_FLAGS = $$(pkg-config --cflags --libs glib-2.0)
$(BENCH)/libuv: PEER_FLAGS = -luv
$(BENCH)/tbb: PEER_FLAGS = -ltbb

$(addprefix $(BENCH)/,threads glib libuv): $(BENCH)/%: selftests/bench/%.c $(BENCH_FRAME)
	$(call say,CC) $(LINK) -o $@ $^ $(PEER_FLAGS) -lm

$(addprefix $(BENCH)/,tbb asio): $(BENCH)/%: selftests/bench/%.cpp $(BENCH_FRAME)
	$(call say,CXX) $(CXX) -std=c++20 -DNDEBUG $(CFLAGS) -pthread -o $@ $^ $(PEER_FLAGS)

# Cargo works on a copy, since it writes a lock file beside the manifest.
WITH_CARGO = install -pD -m 644 -t $@.crate $(filter-out %.o,$^) && \
	cargo build --quiet --release --offline --manifest-path $@.crate/Cargo.toml \
	--target-dir $@.crate/target --config 'source.crates-io.replace-with="debian"' \
	--config 'source.debian.directory="/usr/share/cargo/registry"' && \
	$(LINK) -o $@ $(filter %.o,$^) $@.crate/target/release/libcontender.a -lm

$(BENCH)/rayon: selftests/bench/Cargo.toml selftests/bench/rayon.rs $(BENCH_FRAME)
	$(call say,CARGO) $(WITH_CARGO)

$(BENCH)/classes/Jdk.class: $(addprefix selftests/bench/,Jdk.java Frame.java Graphs.java Priorities.java)
	$(call say,JAVAC) javac -Xlint:all -Werror -d $(@D) $^

$(BENCH)/classes/FileServer.class: selftests/bench/FileServer.java
	$(call say,JAVAC) javac -Xlint:all,-classfile,-path -Werror -cp $(TOMCAT) -d $(@D) $^

bench-programs: $(BENCH_TWQ) $(BUILD)/examples/httpd $(BUILD)/examples/kvd $(BENCH_PEERS)

bench: bench-programs ## time twq beside its peers; try BENCH_OPTIONS=--help
	@selftests/bench/run.py $(BENCH) $(BENCH_OPTIONS)

$(BENCH)/ioctl: $(call objects,selftests/bench/ioctl.c) $(CLIENT_OBJECTS) $(BUILD)/libtwq.a
	$(call say,LD) $(LINK) -o $@ $^ -luring

bench-kernel: all $(BENCH)/ioctl module-$(KERNEL) ## time twq.ko beside workqueues, in a guest
	@echo 'Linux $(KERNEL) in an emulated guest: only the ratios mean anything.'
	@$(VM) -p $(BENCH)/ioctl 'insmod /twq/twq_bench.ko && cat /proc/twq_bench && rmmod twq_bench && ioctl'
