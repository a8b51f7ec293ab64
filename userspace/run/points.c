// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Expands a config into points. Among the cases of a test, the pair of memory kinds changes
 * fastest, then the size, and then the datatype.
 */
#include "engine/spec/quirks.h"
#include "engine/verify/payload.h"
#include "run/session.h"

#define NR_MEMORY_PAIRS (RKP_NR_MEMORIES * RKP_NR_MEMORIES)
#define MAX_EDGE_SIZES 7

/* As in MPICH, a count gets as many layouts as make this many elements, and one more. */
#define ELEMENTS_PER_COUNT 64000

/*
 * These are the default sizes of a staged test: on either side of the pipeline's threshold and of
 * a chunk boundary, and one chunk more than there are buffers.
 */
static unsigned int list_edge_sizes(const struct rkp_spec *spec, u32 *sizes)
{
	u64 threshold = spec->pipeline.threshold, chunk = spec->pipeline.buffer_size;
	u64 boundary = ALIGN(threshold + 3, chunk);
	u64 overflow = max(chunk * spec->pipeline.buffers, boundary + chunk) + 1;
	const u64 edges[MAX_EDGE_SIZES] = {
		threshold - 1, threshold,    threshold + 1, boundary - 1,
		boundary,      boundary + 1, overflow,
	};
	unsigned int count = 0;

	/* No size lies below a threshold of 0, or above one that turns the pipeline off. */
	for (int i = 0; i < MAX_EDGE_SIZES; i++)
		if (edges[i] < SZ_1G / 2 - RKP_GUARD_BYTES)
			sizes[count++] = edges[i];
	if (!count)
		sizes[count++] = SZ_1M;
	return count;
}

static unsigned int count_sizes(const struct rkp_config *config, const struct rkp_test *test)
{
	u32 sizes[MAX_EDGE_SIZES];

	if (test->takes_datatypes && config->sendrecv.nr_counts)
		return config->sendrecv.nr_counts;
	if (config->nr_sizes)
		return config->nr_sizes;
	return test->staged ? list_edge_sizes(&config->spec, sizes) : 1;
}

static unsigned int count_memory_pairs(const struct rkp_config *config, const struct rkp_test *test)
{
	return config->memtype == RKP_MEMTYPE_ALL && test->takes_memory ? NR_MEMORY_PAIRS : 1;
}

static unsigned int count_cases(const struct rkp_config *config, const struct rkp_test *test)
{
	unsigned int datatypes = test->takes_datatypes ? config->sendrecv.nr_types : 1;

	return count_memory_pairs(config, test) * count_sizes(config, test) * datatypes;
}

unsigned int rkp_config_count_cases(const struct rkp_config *config)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < config->nr_tests; i++)
		count += count_cases(config, &rkp_tests[config->tests[i]]);
	return count;
}

static const struct rkp_datatype *case_datatype(const struct rkp_config *config,
						const struct rkp_test *test, unsigned int index)
{
	if (!test->takes_datatypes)
		return NULL;
	index /= count_memory_pairs(config, test) * count_sizes(config, test);
	return &config->sendrecv.types[index];
}

/* A size that is too large must not wrap around before the check that rejects it. */
static u32 saturate(u64 bytes)
{
	return min(bytes, SZ_1G);
}

/* Returns false if the case leaves the size to the test's default. */
static bool set_case_size(const struct rkp_config *config, unsigned int index,
			  struct rkp_spec *spec)
{
	const struct rkp_test *test = rkp_spec_test(spec);
	const struct rkp_datatype *type = case_datatype(config, test, index);
	unsigned int i = index / count_memory_pairs(config, test) % count_sizes(config, test);
	const struct rkp_sendrecv *sendrecv = &config->sendrecv;
	u32 sizes[MAX_EDGE_SIZES] = {};
	u64 count, layouts, messages;

	if (type && sendrecv->nr_counts) {
		spec->size = saturate((u64)sendrecv->counts[i] * type->bytes);
	} else if (type || config->nr_sizes) {
		spec->size = config->sizes[i];
	} else if (test->staged) {
		/* The variants of a comparison may have different edges, and even fewer. */
		i %= list_edge_sizes(spec, sizes);
		spec->size = sizes[i];
	} else {
		return false;
	}
	if (!test->random_layouts)
		return true;

	/* Each layout is received twice: with room for just the message, and with more. */
	if (type) {
		memcpy(spec->datatype.fields.items, type->fields, sizeof(type->fields));
		count = spec->size / type->bytes;
		spec->recv_size = saturate((sendrecv->recv_count ?: 2 * count) * type->bytes);
		layouts = max(ELEMENTS_PER_COUNT / (count ?: 1) + 1, sendrecv->min_layouts);
		messages = 2 * min(layouts, sendrecv->max_layouts) * sendrecv->repeat;
	} else {
		if (!spec->recv_size)
			spec->recv_size = saturate(2ULL * spec->size);
		messages = 2ULL * (spec->pipeline.buffers + 1);
	}
	spec->verify = true;
	if (!spec->iterations && !rkp_given(config, DURATION_NS))
		spec->iterations = messages;
	return true;
}

static void set_case_memory(const struct rkp_config *config, unsigned int index,
			    bool no_device_memory, struct rkp_spec *spec)
{
	static const u32 kinds[] = { RDMAKPERF_MEMORY_REG_HOST, RDMAKPERF_MEMORY_HOST,
				     RDMAKPERF_MEMORY_SHARED, RDMAKPERF_MEMORY_DEVICE };
	u64 random = rkp_payload_key(spec->seed, spec->test, 0) + 2ULL * index;
	size_t nr_kinds = no_device_memory ? ARRAY_SIZE(kinds) - 1 : ARRAY_SIZE(kinds);

	if (!rkp_spec_test(spec)->takes_memory)
		return;
	if (config->memtype == RKP_MEMTYPE_ALL) {
		spec->mem.sendmem = index % NR_MEMORY_PAIRS / RKP_NR_MEMORIES;
		spec->mem.recvmem = index % RKP_NR_MEMORIES;
	} else if (config->memtype == RKP_MEMTYPE_RANDOM) {
		spec->mem.sendmem = kinds[rkp_mix(random) % nr_kinds];
		spec->mem.recvmem = kinds[rkp_mix(random + 1) % nr_kinds];
	} else if (rkp_spec_test(spec)->staged) {
		if (!rkp_given(config, SENDMEM))
			spec->mem.sendmem = RDMAKPERF_MEMORY_HOST;
		if (!rkp_given(config, RECVMEM))
			spec->mem.recvmem = RDMAKPERF_MEMORY_HOST;
	}
}

struct rkp_spec rkp_case_spec(const struct rkp_config *config,
			      const struct rkp_constraints *constraints, u32 test,
			      unsigned int index)
{
	struct rkp_spec spec = config->spec;
	bool has_size;

	spec.test = test;
	has_size = set_case_size(config, index, &spec);
	set_case_memory(config, index, constraints->no_device_memory, &spec);
	rkp_spec_set_defaults(&spec, config, constraints, has_size);
	return spec;
}

int rkp_config_check(const struct rkp_config *config, struct rkp_err *err)
{
	struct rkp_constraints unlimited;
	struct rkp_spec_error why = {};

	rkp_constraints_init(&unlimited);
	for (unsigned int t = 0; t < config->nr_tests; t++) {
		for (unsigned int i = 0; i < count_cases(config, &rkp_tests[config->tests[t]]);
		     i++) {
			struct rkp_spec spec =
				rkp_case_spec(config, &unlimited, config->tests[t], i);

			if (!rkp_spec_validate(&spec, &why))
				return 0;
		}
	}
	return rkp_err_from_spec(&why, RKP_USAGE, err);
}

static int check_endpoint(const struct rkp_endpoint *endpoint, const struct rkp_spec *spec,
			  u32 rank, struct rkp_spec_error *why)
{
	struct rkp_setup setup;

	/* If a quirk sets the limit, rkp_setup_check() has the better reason. */
	if (spec->queue.inline_size > endpoint->attr.max_inline &&
	    endpoint->attr.max_inline < rkp_quirks_max_inline(spec, &endpoint->attr.caps))
		return rkp_spec_reject_limit(why, RDMAKPERF_A_SPEC_INLINE_SIZE,
					     "inline size exceeds the device's limit",
					     spec->queue.inline_size, endpoint->attr.max_inline);
	if (spec->size > endpoint->port.max_message)
		return rkp_spec_reject_limit(why, RDMAKPERF_A_SPEC_SIZE,
					     "message size exceeds the port's limit", spec->size,
					     endpoint->port.max_message);
	rkp_setup_init(&setup, spec, rank, &endpoint->attr.caps);
	return rkp_setup_check(&setup, spec, &endpoint->attr.caps, why);
}

int rkp_point_check(const struct rkp_session *session, struct rkp_point *point)
{
	const struct rkp_placement *placement = point->placement;
	struct rkp_spec_error why;
	struct rkp_err theirs;

	point->valid = !rkp_spec_validate(&point->spec, &why);
	point->err = placement->err.outcome ? placement->err : session->err;
	if (point->err.outcome)
		return -ENODEV;
	if (!point->valid)
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, &point->err);
	for (u32 rank = 0; rank < placement->ranks; rank++) {
		if (check_endpoint(&placement->endpoints[rank], &point->spec, rank, &why)) {
			rkp_err_from_spec(&why, RKP_UNSUPPORTED, &theirs);
			return rkp_session_err_at(session, rank, &theirs, &point->err);
		}
	}
	return rkp_limits_check(session, point, &point->err);
}

static struct rkp_spec placement_spec(const struct rkp_placement *placement,
				      const struct rkp_constraints *constraints, u32 test,
				      unsigned int index)
{
	struct rkp_spec spec = rkp_case_spec(placement->config, constraints, test, index);

	rkp_spec_set_methods(&spec, &placement->endpoints[0].attr.caps,
			     &placement->endpoints[1].attr.caps);
	return spec;
}

/* Lowers @constraints to those of @other, and returns whether that changed them. */
static bool merge_constraints(struct rkp_constraints *constraints,
			      const struct rkp_constraints *other)
{
	const struct rkp_constraints old = *constraints;

	rkp_constraints_add_caps(constraints, &other->caps, other->max_inline);
	constraints->job_memory = min(old.job_memory, other->job_memory);
	constraints->job_locked = min(old.job_locked, other->job_locked);
	constraints->software = old.software || other->software;
	constraints->no_device_memory = old.no_device_memory || other->no_device_memory;
	return memcmp(&old.caps, &constraints->caps, sizeof(old.caps)) != 0 ||
	       old.max_inline != constraints->max_inline ||
	       old.job_memory != constraints->job_memory ||
	       old.job_locked != constraints->job_locked || old.software != constraints->software ||
	       old.no_device_memory != constraints->no_device_memory;
}

static bool specs_are_equal(const void *a, const void *b)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record)
		if (memcmp(a + field->offset, b + field->offset, field->width) != 0)
			return false;
	return true;
}

void rkp_points_expand(const struct rkp_session *session, unsigned int index,
		       struct rkp_point *points)
{
	const struct rkp_config *config = session->config;
	unsigned int t = 0;
	bool can_run[RKP_MAX_VARIANTS];
	bool shares_cpus = false;

	for (; index >= count_cases(config, &rkp_tests[config->tests[t]]); t++)
		index -= count_cases(config, &rkp_tests[config->tests[t]]);

	/* A variant's own constraints decide whether it takes part. */
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		const struct rkp_placement *placement = &session->placements[i];
		unsigned int baseline = i - i % config->nr_compared;

		points[i] = (struct rkp_point){
			.spec = placement_spec(placement, &placement->constraints,
					       placement->config->tests[t], index),
			.placement = placement,
			.baseline = i == baseline ? NULL : &points[baseline],
			.datatype = case_datatype(config, &rkp_tests[config->tests[t]], index),
		};
		can_run[i] = !rkp_point_check(session, &points[i]);
		if (can_run[i] && placement->shares_cpus)
			shares_cpus = true;
	}

	/* Those that take part must do the same work, so each is lowered to what all allow. */
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		const struct rkp_placement *placement = points[i].placement;
		struct rkp_constraints common = placement->constraints;
		struct rkp_spec spec = points[i].spec;
		bool lowered = false;

		for (unsigned int other = 0; other < config->nr_variants && can_run[i]; other++) {
			const struct rkp_point *point = &points[other];

			if (!can_run[other])
				continue;
			lowered |= merge_constraints(&common, &point->placement->constraints);
			if (other / config->nr_compared == i / config->nr_compared)
				lowered |= rkp_constraints_add_variant(&common, &point->spec);
		}
		if (lowered)
			spec = placement_spec(placement, &common, spec.test, index);
		if (shares_cpus && spec.poll == RDMAKPERF_POLL_SPIN &&
		    !rkp_given(placement->config, POLL))
			spec.poll = RDMAKPERF_POLL_YIELD;
		if (!specs_are_equal(&spec, &points[i].spec)) {
			points[i].spec = spec;
			rkp_point_check(session, &points[i]);
		}
	}
}
