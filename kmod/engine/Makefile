# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The objects of the engine, for kmod/Kbuild.

rdmakperf-y += engine/areas.o
rdmakperf-y += engine/core/job.o
rdmakperf-y += engine/datatype.o
rdmakperf-y += engine/iov.o
rdmakperf-y += engine/lane.o
rdmakperf-y += engine/layout.o
rdmakperf-y += engine/mailbox.o
rdmakperf-y += engine/null.o
rdmakperf-y += engine/null_device.o
rdmakperf-y += engine/payload.o
rdmakperf-y += engine/spec/abi.o
rdmakperf-y += engine/spec/params.o
rdmakperf-y += engine/spec/record.o
rdmakperf-y += engine/spec/spec.o
rdmakperf-y += engine/support.o
rdmakperf-y += engine/validate.o
