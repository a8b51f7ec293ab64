// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/staging.h"

static bool has_area(const struct rkp_spec *spec, u32 rank, enum rkp_area_id area)
{
	const struct rkp_test *test = &rkp_tests[spec->test];
	u32 source = rkp_op_fetches(test->op);

	return spec->bidirectional || test->pattern == RKP_PATTERN_PING_PONG ||
	       (rank == source) == (area == RKP_SOURCE);
}

static bool is_unreachable(enum rdmakperf_memory kind, const struct rkp_caps *caps)
{
	if (kind == RDMAKPERF_MEMORY_DEVICE)
		return !caps->imports;
	return rkp_caps_allocator(caps, kind) == RDMAKPERF_PROVIDER_CUDA;
}

/* A GPU's dma-buf has no mapping for the kernel, which has no other way to it. */
static bool is_opaque(enum rdmakperf_memory kind, const struct rkp_caps *caps)
{
	return rkp_caps_allocator(caps, kind) == RDMAKPERF_PROVIDER_CUDA && !caps->stages;
}

void rkp_stage_unreachable(struct rkp_spec *spec, const struct rkp_caps *const *ends)
{
	for (u32 rank = 0; rank < 2 && rkp_test_takes_memory(&rkp_tests[spec->test]); rank++) {
		const struct rkp_caps *caps = ends[rank];

		if (has_area(spec, rank, RKP_SOURCE)) {
			spec->mem.stage_send |= is_unreachable(spec->mem.sendmem, caps);
			spec->opaque |= is_opaque(spec->mem.sendmem, caps);
		}
		if (has_area(spec, rank, RKP_SINK)) {
			spec->mem.stage_recv |= is_unreachable(spec->mem.recvmem, caps);
			spec->opaque |= is_opaque(spec->mem.recvmem, caps);
		}
	}
}

bool rkp_stage_oversized(struct rkp_spec *spec, const struct rkp_spec *fitted,
			 const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	for (u32 rank = 0; rank < 2 && !spec->opaque && !rkp_spec_validate(fitted, &why); rank++) {
		rkp_setup_init(&setup, fitted, rank, caps);
		if (!rkp_setup_check(&setup, fitted, caps, &why))
			continue;
		if (why.attr == RDMAKPERF_A_SPEC_STAGE_SEND ||
		    why.attr == RDMAKPERF_A_SPEC_STAGE_RECV) {
			rkp_field_set(&rkp_spec_record.fields[why.attr], spec, true);
			return true;
		}
	}
	return false;
}

struct rkp_memory_info rkp_describe_memory(const struct rkp_setup *setup,
					   const struct rkp_caps *caps, enum rkp_area_id id)
{
	const struct rkp_area *area = &setup->areas[id];
	struct rkp_memory_info info = {
		.access = RKP_ACCESS_DIRECT,
		.kind = rkp_memory_names[area->memory],
		.allocator = rkp_allocator_names[rkp_caps_allocator(caps, area->memory)],
	};

	if (!area->bytes)
		info.access = RKP_ACCESS_NONE;
	else if (rkp_setup_copies(setup, id))
		info.access = area->no_cpu_map ? RKP_ACCESS_STAGED : RKP_ACCESS_BOUNCED;
	return info;
}
