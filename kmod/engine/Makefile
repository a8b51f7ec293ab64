# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# For kmod/Kbuild. Every source in the engine's folders is built, so a new protocol needs no
# line here. The test with realpath skips the links to deleted sources in a build tree.

engine-dir := $(dir $(lastword $(MAKEFILE_LIST)))
engine-sources := $(foreach file,$(sort $(wildcard $(engine-dir)*/*.c)),$(if $(realpath $(file)),$(file)))

engine-objects := $(patsubst $(engine-dir)%.c,engine/%.o,$(engine-sources))
selftest-objects := $(filter engine/selftest/%,$(engine-objects))

rdmakperf-y += $(filter-out $(selftest-objects),$(engine-objects))
