// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "backends/kernel/handover.h"
#include "backends/backend.h"

/* The module can pin no managed memory, so its shared memory is always a memfd. */
void rkp_handover_probe(const struct rkp_spec *spec, const struct rkp_place *place,
			struct rkp_caps *caps)
{
	struct rkp_memory sample = {};

	rkp_allocators_probe(spec, caps);
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
	if (caps->imports && caps->device_memory == RDMAKPERF_PROVIDER_CUDA)
		caps->imports = !rkp_memory_alloc_test_page(&sample, caps);
	rkp_memory_free(&sample);
}

static int allocate(struct rkp_memory *memory, const struct rkp_area *area,
		    const struct rkp_caps *caps)
{
	int ret;

	if (!area->bytes || !rkp_memory_needs_allocator(area->memory))
		return 0;
	ret = rkp_memory_alloc(memory, caps, area->memory, area->bytes);
	return ret || !area->no_cpu_map ? ret : memory->allocator->export(memory);
}

int rkp_handover_allocate(struct rkp_handover *handover, const struct rkp_spec *spec,
			  struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_memory *source = &handover->areas[RKP_SOURCE],
			  *sink = &handover->areas[RKP_SINK];
	struct rkp_spec_error why;
	struct rkp_setup setup;
	int ret;

	if (rkp_spec_validate(spec, &why))
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
	rkp_handover_probe(spec, place, caps);
	rkp_setup_init(&setup, spec, place->rank, caps);
	if (rkp_setup_check(&setup, spec, caps, &why))
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
	ret = allocate(source, &setup.areas[RKP_SOURCE], caps) ?:
		      allocate(sink, &setup.areas[RKP_SINK], caps);
	if (ret) {
		rkp_err_set(err, RKP_ERROR, "allocating memory for the module failed: %s; %s",
			    strerror(-ret), RKP_DEVICE_MEMORY_HINT);
		rkp_cuda_append_error(err);
		return -1;
	}
	place->source_fd = max(source->dmabuf, 0);
	place->sink_fd = max(sink->dmabuf, 0);
	place->source_addr = (uintptr_t)source->mapping;
	place->sink_addr = (uintptr_t)sink->mapping;
	return 0;
}

void rkp_handover_free(struct rkp_handover *handover)
{
	for (size_t i = 0; i < ARRAY_SIZE(handover->areas); i++)
		rkp_memory_free(&handover->areas[i]);
}
