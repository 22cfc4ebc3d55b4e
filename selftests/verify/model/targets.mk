# SPDX-License-Identifier: GPL-2.0 OR MIT
# Models of the sleep, wake and steal protocols, for the Spin model checker.

MODELS := $(addprefix $(BUILD)/model/,lock parker wait idle steal join)

.PHONY: models check-model

# Spin writes its verifier into the current folder. MODEL_FLAGS=-DTASKS=3 widens idle.pml.
$(MODELS): $(BUILD)/model/%: selftests/verify/model/%.pml \
		$(addprefix selftests/verify/model/,memory.pml futex.pml flaws.pml) | needs-model
	$(call say,SPIN) mkdir -p $@.source && cd $@.source && \
		spin $(MODEL_FLAGS) -a $(abspath $<) >&2 && \
		$(CC) -O1 -w -DSAFETY -o ../$* pan.c

models: $(MODELS)

check-model: models ## model-check sleeping, waking and stealing under weak memory order
	@selftests/verify/model/run.sh
