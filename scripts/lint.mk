# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The slow checks of scripts/lint. Each reads only what has changed since it was clean.

LINTED = $(shell find kmod kunit tests uapi userspace -name '*.[ch]' ! -name '*_gen.[ch]')
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.clean,$(filter kmod/engine/%.c tests/%.c userspace/%.c,$(LINTED)))

.PHONY: tidy
tidy: $(TIDIED)

$(BUILD)/tidy/flags: FORCE
	$(call record,clang-tidy-19)

$(BUILD)/tidy/%.clean: %.c .clang-tidy $(BUILD)/tidy/flags
	@mkdir -p $(@D)
	clang-tidy-19 --quiet $< -- $(cppflags) $(cflags)
	$(CC) $(cppflags) -MM -MP -MT $@ -MF $(@:.clean=.d) $<
	touch $@

-include $(TIDIED:.clean=.d)

HEADERS = $(filter-out kmod/engine/loop/%,$(filter kmod/engine/%.h userspace/%.h,$(LINTED)))
HEADERS_CHECKED = $(HEADERS:%.h=$(BUILD)/headers/%.clean)

.PHONY: headers
headers: $(HEADERS_CHECKED)

$(BUILD)/headers/%.clean: %.h $(FLAGS)
	@mkdir -p $(@D)
	echo '#include "$<"' | $(CC) $(cppflags) $(cflags) -Werror -fsyntax-only \
		-MMD -MP -MT $@ -MF $(@:.clean=.d) -xc -
	touch $@

-include $(HEADERS_CHECKED:.clean=.d)

$(BUILD)/checkpatch.clean: $(LINTED) .checkpatch.conf $(CHECKPATCH)
	@mkdir -p $(@D) && touch $@.new
	echo $(filter %.c %.h,$(if $(filter-out %.c %.h,$?),$^,$?)) | \
		xargs -P $$(nproc) -n 40 $(CHECKPATCH) --file
	mv $@.new $@
