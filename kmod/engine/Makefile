# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The objects of the engine, for kmod/Kbuild.

rdmakperf-y += engine/spec/areas.o
rdmakperf-y += engine/core/job.o
rdmakperf-y += engine/verify/datatype.o
rdmakperf-y += engine/spec/iov.o
rdmakperf-y += engine/core/lane.o
rdmakperf-y += engine/spec/setup.o
rdmakperf-y += engine/proto/pdu.o
rdmakperf-y += engine/null/null.o
rdmakperf-y += engine/null/device.o
rdmakperf-y += engine/verify/payload.o
rdmakperf-y += engine/spec/abi.o
rdmakperf-y += engine/spec/params.o
rdmakperf-y += engine/spec/record.o
rdmakperf-y += engine/spec/spec.o
rdmakperf-y += engine/spec/caps.o
rdmakperf-y += engine/spec/validate.o
