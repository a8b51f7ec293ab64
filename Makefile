# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

VERSION := 0.1.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
BUILD ?= build

LIBRARIES := libibverbs librdmacm libnl-genl-3.0 libnl-route-3.0 json-c smartcols

# Only for running under mpirun or srun.
pmix = $(shell pkg-config --exists pmix && echo pmix)

# Lazily, since "make demo" and "make test" install the libraries first.
cppflags = -D_GNU_SOURCE -DRKP_VERSION='"$(VERSION)"' -Iuserspace -Iuserspace/env -Ikmod -Iuapi \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) $(pmix))) \
	$(if $(pmix),-DRKP_HAVE_PMIX) $(CPPFLAGS)
cflags = -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wno-unused-parameter \
	-Wshadow -Wmissing-prototypes -Wformat=2 $(CFLAGS)
ldlibs = $(shell pkg-config --libs $(LIBRARIES) $(pmix)) -lm -ldl $(LDLIBS)

CLI_SOURCES := $(wildcard kmod/engine/*.c $(addprefix userspace/,$(addsuffix /*.c, \
	env backends $(addprefix backends/,hbldv kernel null verbs) group run report cli)))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/user/%.o)

.PHONY: all cli module install clean uapi demo test test-hbldv test-debug lint kunit bench \
	print-flags

ifneq ($(wildcard $(KDIR)/Makefile),)
all: cli module
else
all: cli
	@echo "No kernel headers in $(KDIR), so only the CLI was built. Install them, or set KDIR."
endif

cli: $(BUILD)/rdmakperf

$(BUILD)/rdmakperf: $(CLI_OBJECTS)
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^ $(ldlibs)

$(BUILD)/user/%.o: %.c Makefile
	@pkg-config --exists $(LIBRARIES) || \
		{ echo "A library is missing: run scripts/setup" >&2; exit 1; }
	@mkdir -p $(@D)
	$(CC) $(cppflags) $(cflags) -MMD -MP -c -o $@ $<

# The kernel has no vector registers, and --verify must cost the same in both worlds.
$(BUILD)/user/kmod/engine/payload.o: cflags += -fno-tree-vectorize -fno-tree-slp-vectorize

-include $(CLI_OBJECTS:.o=.d)

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
module_dir = $(abspath $(BUILD))/kmod/$(release)

module:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR)" >&2; exit 1; }
	@mkdir -p $(module_dir) $(BUILD)/kmod/uapi
	@cp -rsf $(CURDIR)/kmod/. $(module_dir)
	@cp -rsf $(CURDIR)/uapi/. $(BUILD)/kmod/uapi
	$(MAKE) -C $(KDIR) M=$(module_dir) modules

install: all
	install -Dm755 $(BUILD)/rdmakperf $(DESTDIR)$(PREFIX)/bin/rdmakperf
	install -d $(DESTDIR)$(PREFIX)/libexec/rdmakperf
	ln -sf ../../bin/rdmakperf $(DESTDIR)$(PREFIX)/libexec/rdmakperf/perf_test
ifneq ($(wildcard $(KDIR)/Makefile),)
	install -Dm644 $(module_dir)/rdmakperf.ko $(DESTDIR)/lib/modules/$(release)/extra/rdmakperf.ko
	$(if $(DESTDIR),,depmod $(release))
endif

clean:
	rm -rf build

uapi:
	scripts/uapi_header.py uapi/rdmakperf.yaml >uapi/rdmakperf.h

demo:
	@scripts/setup lab
	@scripts/lab rdmakperf compare

kunit:
	@scripts/setup test
	@scripts/kunit

lint:
	@scripts/setup test
	@scripts/lint

test:
	@scripts/setup test
	@scripts/test

# The hbldv back end over the model of a Gaudi. It boots no guest.
test-hbldv:
	@scripts/setup test
	@pytest-3 -q scripts/e2e/test_hbldv.py scripts/e2e/test_perf_test.py -k 'not soft_roce'

# The end-to-end tests on a kernel with KASAN, lockdep, kmemleak and fault injection.
test-debug:
	@scripts/setup test
	RDMAKPERF_SLACK=60 pytest-3 scripts/e2e --kernels debug

$(BUILD)/payload-bench: $(BUILD)/user/userspace/bench/payload.o $(BUILD)/user/kmod/engine/payload.o
	$(CC) $(cflags) $(LDFLAGS) -o $@ $^

bench:
	@scripts/setup test
	@$(MAKE) -s cli $(BUILD)/payload-bench
	@scripts/bench.py

print-flags:
	@echo $(cppflags) $(cflags)

-include userspace/tests/tests.mk
