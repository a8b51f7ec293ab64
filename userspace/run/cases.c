// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/cases.h"
#include "engine/verify/payload.h"

#define NR_PAIRS (RKP_NR_MEMORIES * RKP_NR_MEMORIES)
#define MOST_EDGES 7

/* As in MPICH, a count gets as many layouts as make this many elements, and one more. */
#define ELEMENTS_FOR_LAYOUTS 64000

/* Either side of the threshold and of a chunk's edge, and a chunk more than there are buffers. */
static unsigned int list_edges(const struct rkp_spec *spec, u32 *sizes)
{
	u64 threshold = spec->pipeline.threshold, chunk = spec->pipeline.buffer_size;
	u64 edge = ALIGN(threshold + 3, chunk), all = chunk * spec->pipeline.buffers;
	const u64 edges[MOST_EDGES] = { threshold - 1,
					threshold,
					threshold + 1,
					edge - 1,
					edge,
					edge + 1,
					max(all, edge + chunk) + 1 };
	unsigned int count = 0;

	/* Nothing lies below a threshold of 0, or above one that turns the pipeline off. */
	for (int i = 0; i < MOST_EDGES; i++)
		if (edges[i] < SZ_1G / 2 - RKP_GUARD_BYTES)
			sizes[count++] = edges[i];
	if (!count)
		sizes[count++] = SZ_1M;
	return count;
}

static unsigned int count_amounts(const struct rkp_config *request, u32 test)
{
	u32 edges[MOST_EDGES];

	if (test == RDMAKPERF_TEST_SENDRECV && request->sendrecv.nr_counts)
		return request->sendrecv.nr_counts;
	if (request->nr_sizes)
		return request->nr_sizes;
	return test == RDMAKPERF_TEST_PIPELINE ? list_edges(&request->spec, edges) : 1;
}

static unsigned int count_pairs(const struct rkp_config *request, u32 test)
{
	return request->memtype == RKP_MEMTYPE_ALL && rkp_test_takes_memory(&rkp_tests[test]) ?
		       NR_PAIRS :
		       1;
}

/* The pair of memories changes fastest, and the datatype slowest. */
unsigned int rkp_count_cases(const struct rkp_config *request, u32 test)
{
	return count_pairs(request, test) * count_amounts(request, test) *
	       (test == RDMAKPERF_TEST_SENDRECV ? request->sendrecv.nr_types : 1);
}

unsigned int rkp_config_count_cases(const struct rkp_config *request)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < request->nr_tests; i++)
		count += rkp_count_cases(request, request->tests[i]);
	return count;
}

const struct rkp_datatype *rkp_datatype_of(const struct rkp_config *request, u32 test,
					   unsigned int index)
{
	if (test != RDMAKPERF_TEST_SENDRECV)
		return NULL;
	return &request->sendrecv
			.types[index / count_pairs(request, test) / count_amounts(request, test)];
}

/* A size past the limit must reach the check that says so. */
static u32 saturate(u64 bytes)
{
	return min(bytes, SZ_1G);
}

static void count_by_default(const struct rkp_config *request, struct rkp_spec *spec, u64 messages)
{
	spec->verify = true;
	if (!spec->iterations && !rkp_given(request, DURATION_NS))
		spec->iterations = messages;
}

static void size_sendrecv(const struct rkp_config *request, const struct rkp_datatype *type,
			  unsigned int amount, struct rkp_spec *spec)
{
	const struct rkp_sendrecv *asked = &request->sendrecv;
	u64 count, layouts;

	memcpy(spec->datatype.fields.items, type->fields, sizeof(type->fields));
	spec->size = asked->nr_counts ? saturate((u64)asked->counts[amount] * type->bytes) :
					request->sizes[amount];
	count = spec->size / type->bytes;
	spec->recv_size = saturate((asked->recv_count ?: 2 * count) * type->bytes);
	layouts = min(max(ELEMENTS_FOR_LAYOUTS / (count ?: 1) + 1, asked->min_layouts),
		      asked->max_layouts);
	/* Once with room for just the message, and once with more. */
	count_by_default(request, spec, 2 * layouts * asked->repeat);
}

bool rkp_size_case(const struct rkp_config *request, unsigned int index, struct rkp_spec *spec)
{
	const struct rkp_datatype *type = rkp_datatype_of(request, spec->test, index);
	unsigned int amount =
		index / count_pairs(request, spec->test) % count_amounts(request, spec->test);
	u32 edges[MOST_EDGES] = {};

	if (type) {
		size_sendrecv(request, type, amount, spec);
		return true;
	}
	if (request->nr_sizes)
		spec->size = request->sizes[amount];
	if (spec->test != RDMAKPERF_TEST_PIPELINE)
		return request->nr_sizes;
	/* The variants of a comparison may differ in their edges, and even in how many. */
	if (!request->nr_sizes) {
		amount %= list_edges(spec, edges);
		spec->size = edges[amount];
	}
	spec->recv_size = spec->recv_size ?: saturate(2ULL * spec->size);
	count_by_default(request, spec, 2ULL * (spec->pipeline.buffers + 1));
	return true;
}

static u32 draw_memory(u64 random, bool device_memory)
{
	static const u32 kinds[] = { RDMAKPERF_MEMORY_REG_HOST, RDMAKPERF_MEMORY_HOST,
				     RDMAKPERF_MEMORY_SHARED, RDMAKPERF_MEMORY_DEVICE };

	return kinds[rkp_mix(random) % (ARRAY_SIZE(kinds) - !device_memory)];
}

/* A random kind is one that can be had. */
void rkp_place_case(const struct rkp_config *request, unsigned int index, bool device_memory,
		    struct rkp_spec *spec)
{
	u64 random = rkp_payload_key(spec->seed, spec->test, 0) + 2ULL * index;

	if (!rkp_test_takes_memory(&rkp_tests[spec->test]))
		return;
	if (request->memtype == RKP_MEMTYPE_ALL) {
		spec->mem.sendmem = index % NR_PAIRS / RKP_NR_MEMORIES;
		spec->mem.recvmem = index % RKP_NR_MEMORIES;
	} else if (request->memtype == RKP_MEMTYPE_RANDOM) {
		spec->mem.sendmem = draw_memory(random, device_memory);
		spec->mem.recvmem = draw_memory(random + 1, device_memory);
	} else if (spec->test == RDMAKPERF_TEST_PIPELINE) {
		spec->mem.sendmem = rkp_given(request, SENDMEM) ? spec->mem.sendmem :
								  RDMAKPERF_MEMORY_HOST;
		spec->mem.recvmem = rkp_given(request, RECVMEM) ? spec->mem.recvmem :
								  RDMAKPERF_MEMORY_HOST;
	}
}
