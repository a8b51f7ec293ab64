# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

VERSION := 0.1.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
BUILD ?= build
PKG_CONFIG ?= pkg-config
PKG_LIBS ?= --libs

LIBRARIES := libibverbs librdmacm libnl-genl-3.0 libnl-route-3.0 json-c smartcols

# Silent, since "make demo" and "make test" start on a machine that has no library yet.
pkg_config = $(shell $(PKG_CONFIG) $(1) 2>/dev/null)

# Only for running under mpirun or srun.
pmix := $(if $(call pkg_config,--modversion pmix),pmix)

cppflags := -D_GNU_SOURCE -DRKP_VERSION='"$(VERSION)"' -Iuserspace -Iuserspace/env -Ikmod -Iuapi \
	$(patsubst -I%,-isystem %,$(call pkg_config,--cflags $(LIBRARIES) $(pmix))) \
	$(if $(pmix),-DRKP_HAVE_PMIX) $(CPPFLAGS)
cflags := -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wno-unused-parameter \
	-Wshadow -Wmissing-prototypes -Wformat=2 $(CFLAGS)
ldlibs := $(call pkg_config,$(PKG_LIBS) $(LIBRARIES) $(pmix)) -lm -ldl -lrt $(LDLIBS)

# record COMPILER: write into $@ all that decides how it builds, apart from the sources.
# The file changes only when that does, and whatever is compiled depends on it.
define record
@$(PKG_CONFIG) --exists $(LIBRARIES) || { echo "A library is missing: run scripts/setup" >&2; exit 1; }
@mkdir -p $(@D)
@now=$$($(1) --version && $(PKG_CONFIG) --modversion $(LIBRARIES) $(pmix) && \
	echo '$(subst ','\'',$(1) $(cppflags) $(cflags) $(LDFLAGS) $(ldlibs))') && \
	{ [ "$$now" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$now" >$@; }
endef
FLAGS := $(BUILD)/flags

CLI_SOURCES := $(sort $(shell find kmod/engine \
	$(addprefix userspace/,env json backends group run report cli) -name '*.c'))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/user/%.o)

.PHONY: all cli cli-arm64 module clean uapi demo check test test-hbldv test-debug test-kernels lint kunit bench FORCE

have_headers := $(wildcard $(KDIR)/Makefile)

ifneq ($(have_headers),)
all: cli module
else
all: cli
	@echo "No kernel headers in $(KDIR), so only the CLI was built. Install them, or set KDIR."
endif

cli: $(BUILD)/rdmakperf

$(BUILD)/rdmakperf: $(CLI_OBJECTS)
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^ $(ldlibs)

# For the lab's arm64 guest, and linked against its libraries.
cli-arm64:
	@root=$$(scripts/kernel arm64-root) && libraries=$$root/usr/lib/aarch64-linux-gnu && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$libraries/pkgconfig \
	$(MAKE) cli BUILD=build/arm64 CC=aarch64-linux-gnu-gcc CFLAGS='-O2 -Werror' \
		LDFLAGS="-Wl,-rpath-link,$$libraries"

$(FLAGS): FORCE
	$(call record,$(CC))

$(BUILD)/user/%.o: %.c Makefile $(FLAGS)
	@mkdir -p $(@D)
	$(CC) $(cppflags) $(cflags) -MMD -MP -c -o $@ $<

# --verify must cost the same in both worlds, and the kernel's compiler vectorizes nothing.
$(BUILD)/user/kmod/engine/verify/payload.o: private cflags += -fno-tree-vectorize -fno-tree-slp-vectorize

# Every sample calls libc for the time, and need not go through the PLT.
$(filter %/datapath.o %/null.o,$(CLI_OBJECTS)): private cflags += -fno-plt

-include $(CLI_OBJECTS:.o=.d)

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
module_dir = $(abspath $(BUILD))/kmod/$(release)

module:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR)" >&2; exit 1; }
	@mkdir -p $(module_dir) $(BUILD)/kmod/uapi
	@cp -rsf $(CURDIR)/kmod/. $(module_dir)
	@cp -rsf $(CURDIR)/uapi/. $(BUILD)/kmod/uapi
	$(MAKE) -C $(KDIR) M=$(module_dir) RDMA_STACK=$(abspath $(RDMA_STACK)) modules

clean:
	rm -rf build

uapi:
	scripts/uapi

demo:
	@scripts/setup lab
	@scripts/lab --exact rdmakperf compare

kunit:
	@scripts/setup test
	@scripts/kunit

lint:
	@scripts/setup test
	@scripts/lint

# Every test that boots no guest.
check:
	@scripts/setup check
	@scripts/test host

test:
	@scripts/setup test
	@scripts/test $(if $(SLOW),slow)

# The hbldv back end over the model of a Gaudi. It boots no guest.
test-hbldv:
	@scripts/setup test
	@pytest-3 -q tests/cli/test_hbldv.py tests/cli/test_perf_test.py

# KUnit and the end-to-end tests on a kernel with KASAN, lockdep, kmemleak and fault injection.
test-debug:
	@scripts/setup test
	@scripts/test debug
	RDMAKPERF_SLACK=60 pytest-3 tests/guest --kernels debug -m 'not smoke'

# Builds for Debian's oldest and newest kernels and for arm64, and boots each once.
test-kernels:
	@scripts/setup test
	@scripts/lint kernels
	pytest-3 tests/guest/test_kernels.py

$(BUILD)/payload-bench: $(BUILD)/user/userspace/bench/payload.o $(BUILD)/user/kmod/engine/verify/payload.o
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^

bench:
	@scripts/setup test
	@$(MAKE) -s cli $(BUILD)/payload-bench
	@scripts/bench.py $(BENCH)

include packaging/install.mk
-include tests/tests.mk
