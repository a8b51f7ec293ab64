# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The model of a Gaudi, which config.h describes, and its own test.

MODEL_TEST_SOURCES := $(wildcard tests/models/gaudi/test*.c)
MODEL_SOURCES := $(filter-out $(MODEL_TEST_SOURCES),$(wildcard tests/models/gaudi/*.c))
MODEL_INPUTS := $(wildcard tests/models/gaudi/*.h) tests/models/gaudi/model.mk Makefile

# A fortified open() is an inline function, which the model could not define.
$(TESTS)/gaudi/libhbl.so: $(MODEL_SOURCES) $(MODEL_INPUTS)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(cflags) -U_FORTIFY_SOURCE -Werror -fPIC -fvisibility=hidden -shared \
		-Wl,-soname,libhbl.so,-z,defs,-z,nodelete $(LDFLAGS) -o $@ $(MODEL_SOURCES) -ldl

$(TESTS)/gaudi/model-test: $(MODEL_TEST_SOURCES) $(TESTS)/gaudi/libhbl.so
	$(CC) -D_GNU_SOURCE $(cflags) -Werror $(LDFLAGS) -Wl,-rpath,'$$ORIGIN' -o $@ $^ -lcmocka
