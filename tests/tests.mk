# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The unit tests, the fuzzer, the CLI for the model of a Gaudi, the model of
# libcuda, and the helper of tests/guest/test_abuse.py.

FUZZ_CC ?= clang
FUZZ_FLAGS ?= -seed=1 -max_total_time=15

TESTS := $(BUILD)/tests
SANITIZE := -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -fsanitize=fuzzer-no-link

# The unit tests and the fuzzer share the product's objects.
sanitized = $(patsubst %.c,$(TESTS)/sanitized/%.o, \
	$(filter-out userspace/cli/main.c,$(CLI_SOURCES)) $(wildcard tests/$(1)/*.c))
UNIT_OBJECTS := $(call sanitized,unit)
FUZZ_OBJECTS := $(call sanitized,fuzz)
FUZZ_WRAPPED := rkp_ports_query rkp_route_to rkp_tcp_connect rkp_kernel_backend rkp_verbs_backend \
	rkp_hbldv_backend rkp_wire_decode
# It runs in a guest, where a sanitizer would cost seconds at each start.
ABUSE_OBJECTS := $(patsubst %.c,$(BUILD)/user/%.o, \
	$(filter kmod/engine/%,$(CLI_SOURCES)) userspace/backends/kernel/netlink.c \
	$(addprefix userspace/env/,err.c ip.c) $(wildcard tests/guest/abuse/*.c))

$(TESTS)/unit: $(UNIT_OBJECTS)
	$(FUZZ_CC) $(cflags) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(ldlibs) -lcmocka

$(TESTS)/fuzz: $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(cflags) $(SANITIZE) -fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Wl,--wrap=%) \
		$(LDFLAGS) -o $@ $^ $(ldlibs)

$(TESTS)/abuse: $(ABUSE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^ $(shell pkg-config --libs libnl-genl-3.0)

# The product's own objects, but for the one that stores to the card's registers.
GAUDI_PATH := userspace/backends/hbldv/datapath
$(TESTS)/gaudi/rdmakperf: $(filter-out %/$(GAUDI_PATH).o,$(CLI_OBJECTS)) \
		$(TESTS)/gaudi/transport.o $(TESTS)/gaudi/libhbl.so
	$(CC) $(cflags) $(LDFLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $^ $(ldlibs)

$(TESTS)/gaudi/transport.o: $(GAUDI_PATH).c Makefile tests/tests.mk $(FLAGS)
	@mkdir -p $(@D)
	$(CC) -iquote tests/models/gaudi/override $(cppflags) $(cflags) -g1 -MMD -MP -c -o $@ $<

include tests/models/gaudi/model.mk
$(TESTS)/gaudi/libhbl.so: $(FLAGS)

.PHONY: gaudi-model
gaudi-model: $(TESTS)/gaudi/rdmakperf $(TESTS)/gaudi/model-test

$(TESTS)/cuda/libcuda.so.1: tests/models/cuda/model.c $(FLAGS)
	@mkdir -p $(@D)
	$(CC) $(cflags) -Werror -fPIC -shared $(LDFLAGS) -o $@ $<

$(TESTS)/cuda/test: $(filter-out %/cli/main.o,$(CLI_OBJECTS)) $(BUILD)/user/tests/models/cuda/test.o
	@mkdir -p $(@D)
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^ $(ldlibs) -lcmocka

-include $(BUILD)/user/tests/models/cuda/test.d

# The CUDA allocator on a real GPU, and then the tests over the model of a NIC.
# It fails without a GPU.
.PHONY: test-gpu
test-gpu: $(TESTS)/cuda/test $(TESTS)/verbs/model.so cli
	$<
	LD_PRELOAD=$(abspath $(TESTS))/verbs/model.so VERBS_MODEL=mlx5 $(BUILD)/rdmakperf run \
		basic,atomics,messages,flood --backend verbs --memtype device --verify -n 4 \
		--poll yield --timeout 60

$(TESTS)/verbs/model.so: $(wildcard tests/models/verbs/*) $(FLAGS)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(cflags) -Werror -fPIC -shared $(LDFLAGS) -o $@ $(filter %.c,$^)

$(TESTS)/sanitized/flags: FORCE
	$(call record,$(FUZZ_CC))

$(TESTS)/sanitized/%.o: %.c Makefile tests/tests.mk $(TESTS)/sanitized/flags
	@mkdir -p $(@D)
	$(FUZZ_CC) -include tests/sanitized.h $(cppflags) $(cflags) -Werror $(SANITIZE) \
		-MMD -MP -c -o $@ $<

$(BUILD)/user/tests/%.o: private cflags += -Werror

-include $(patsubst %.o,%.d,$(sort $(UNIT_OBJECTS) $(FUZZ_OBJECTS)) $(ABUSE_OBJECTS)) \
	$(TESTS)/gaudi/transport.d

# Each pass starts from the seeds alone. An input that fails is left in $(TESTS).
.PHONY: fuzz
fuzz: $(TESTS)/fuzz
	@rm -rf $(TESTS)/corpus && mkdir $(TESTS)/corpus
	@RKP_FUZZ_SEEDS=$(TESTS)/corpus $< -artifact_prefix=$(TESTS)/ -close_fd_mask=2 \
		-timeout=10 -max_len=16384 $(FUZZ_FLAGS) $(TESTS)/corpus 2>$(TESTS)/fuzz.log || \
		{ grep -v '^#[0-9]' $(TESTS)/fuzz.log >&2; exit 1; }
	@sed -n 's/^Done /fuzz: no fault in /p' $(TESTS)/fuzz.log

.PHONY: test-programs
test-programs: cli man gaudi-model $(addprefix $(TESTS)/,unit fuzz abuse cuda/test cuda/libcuda.so.1)
test-programs: $(TESTS)/verbs/model.so
