# SPDX-License-Identifier: GPL-2.0 OR MIT
# The contenders that run whole programs. LACE names a checkout of Lace that is built in its build/.

.PHONY: bench-parallel bench-parallel-programs

PROGRAMS := $(BENCH)/programs
PROGRAMS_SOURCE := selftests/bench/programs
PROGRAMS_WORK := $(call objects,$(addprefix $(PROGRAMS_SOURCE)/,leaves.c loops.c rounds.c))
PROGRAMS_FRAME := $(PROGRAMS_WORK) $(BENCH_FRAME)
PROGRAMS_SHARED := $(PROGRAMS_FRAME) $(addprefix $(PROGRAMS_SOURCE)/,programs.h recursions.h)
PROGRAMS_PEERS := $(addprefix $(PROGRAMS)/,tbb gnu_openmp llvm_openmp pthreadpool rayon)

# Java never fuses a multiply and an add, and its results must be the same to the bit. The
# alignment and the unrolling keep an inner loop equally fast in every contender's program.
$(PROGRAMS_WORK): TWQ_CFLAGS += -ffp-contract=off -falign-functions=64 -funroll-loops

$(PROGRAMS_PEERS): | needs-bench

$(PROGRAMS)/serial: $(PROGRAMS_SOURCE)/serial.c $(PROGRAMS_SHARED)
	$(call say,CC) $(LINK) -o $@ $< $(PROGRAMS_FRAME) -lm

$(PROGRAMS)/twq: $(PROGRAMS_SOURCE)/twq.c selftests/bench/twq_pool.h $(PROGRAMS_SHARED) $(BENCH_LIBRARY)
	$(call say,CC) $(LINK) -o $@ $< $(PROGRAMS_FRAME) $(WITH_INSTALLED_TWQ) \
		-Wl,-rpath,'$$ORIGIN/../prefix/lib' -lm

$(PROGRAMS)/tbb: $(PROGRAMS_SOURCE)/tbb.cpp $(PROGRAMS_SHARED)
	$(call say,CXX) $(CXX) -std=c++20 -DNDEBUG $(CFLAGS) -pthread -o $@ $< $(PROGRAMS_FRAME) -ltbb

$(PROGRAMS)/gnu_openmp: $(PROGRAMS_SOURCE)/openmp.c $(PROGRAMS_SHARED)
	$(call say,CC) gcc $(TWQ_CFLAGS) $(CFLAGS) -fopenmp -o $@ $< $(PROGRAMS_FRAME) -lm

$(PROGRAMS)/llvm_openmp: $(PROGRAMS_SOURCE)/openmp.c $(PROGRAMS_SHARED)
	$(call say,CC) clang $(TWQ_CFLAGS) $(CFLAGS) -fopenmp -o $@ $< $(PROGRAMS_FRAME) -lm

$(PROGRAMS)/pthreadpool: $(PROGRAMS_SOURCE)/pthreadpool.c $(PROGRAMS_SHARED)
	$(call say,CC) $(LINK) -o $@ $< $(PROGRAMS_FRAME) -lpthreadpool -lm

$(PROGRAMS)/rayon: selftests/bench/Cargo.toml $(PROGRAMS_SOURCE)/rayon.rs $(PROGRAMS_FRAME)
	$(call say,CARGO) $(WITH_CARGO)

$(BENCH)/classes/Programs.class: $(addprefix $(PROGRAMS_SOURCE)/,Programs.java Loops.java) \
		$(BENCH)/classes/Jdk.class
	$(call say,JAVAC) javac -Xlint:all,-serial -Werror -cp $(@D) -d $(@D) $(filter %.java,$^)

$(PROGRAMS)/lace: $(PROGRAMS_SOURCE)/lace.c $(PROGRAMS_SHARED) $(LACE)/build/lib/liblace.a
	$(call say,CC) $(LINK) -DNDEBUG -isystem $(LACE)/src -isystem $(LACE)/build -o $@ \
		$(filter-out %.h,$^) -lm

bench-parallel-programs: $(PROGRAMS)/serial $(PROGRAMS)/twq $(PROGRAMS_PEERS) \
	$(BENCH)/classes/Programs.class $(BENCH)/threads $(if $(LACE),$(PROGRAMS)/lace)
	$(if $(LACE),,@rm -f $(PROGRAMS)/lace)

bench-programs: bench-parallel-programs

bench-parallel: bench-parallel-programs ## only the whole programs of "bench"; LACE=DIR adds Lace
	@selftests/bench/run.py $(BENCH) --programs $(BENCH_OPTIONS)
