// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/tune.h"

#define LATENCY_SIZE 8
#define BANDWIDTH_SIZE SZ_64K

/* Enough in flight to fill any link, and little enough to drain soon on a slow one. */
#define WINDOW_BYTES (16ULL * SZ_1M)
#define CHAIN_BYTES SZ_1M
#define WARM_UP_BYTES SZ_1M

const struct rkp_common rkp_unlimited = {
	.caps = { U64_MAX, false, U32_MAX, U32_MAX, U32_MAX, U32_MAX, false, false },
	.max_inline = U32_MAX,
	.mtu = 4096,
};

void rkp_common_narrow(struct rkp_common *common, const struct rkp_caps *caps, u32 max_inline)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_caps_record)
		if (field->kind != RKP_FLAG &&
		    rkp_field_get(field, caps) < rkp_field_get(field, &common->caps))
			rkp_field_set(field, &common->caps, rkp_field_get(field, caps));
	common->caps.signals_all |= caps->signals_all;
	common->max_inline = min(common->max_inline, max_inline);
}

static u32 between(u64 value, u32 least, u32 most)
{
	return min(max(value, least), most);
}

static bool any_test_is(const struct rkp_request *request, enum rkp_pattern pattern)
{
	for (unsigned int i = 0; i < request->nr_tests; i++)
		if (rkp_tests[request->tests[i]].pattern == pattern)
			return true;
	return false;
}

/* In a list of tests, an option is for those to which it applies. */
static void drop_foreign_options(const struct rkp_request *request, struct rkp_spec *spec)
{
	enum rkp_pattern pattern = rkp_tests[spec->test].pattern;
	bool streams = any_test_is(request, RKP_STREAM);

	if (pattern != RKP_STREAM && streams) {
		spec->bidirectional = false;
		spec->post_list = 1;
	}
	if (pattern == RKP_REQUEST && (streams || any_test_is(request, RKP_PING_PONG)))
		spec->cq_mod = 1;
}

/* Depths follow from the size and the QPs alone, so a size runs alike alone and in a sweep. */
static void size_queues(const struct rkp_request *request, struct rkp_spec *spec, u32 shrink)
{
	enum rkp_pattern pattern = rkp_tests[spec->test].pattern;
	u64 size = spec->size ?: 1, in_window = WINDOW_BYTES / (size * spec->qps);
	u32 tx = min(pattern == RKP_STREAM ? 128 : 32, 4096 / spec->qps), rx = 4 * tx;
	u32 chain;

	tx = between(min(tx, in_window) >> shrink, 2, tx ?: 2);
	rx = max((spec->verify ? min(rx, in_window) : rx) >> shrink, spec->verify ? 2 : 4);
	if (!rkp_given(request, TX_DEPTH))
		spec->tx_depth = max(tx, max(spec->post_list, spec->cq_mod));
	if (!rkp_given(request, RX_DEPTH))
		spec->rx_depth = pattern == RKP_STREAM ? max(rx, spec->tx_depth) : rx;

	/* A paced message leaves when it is due, and is timed to its own completion. */
	chain = spec->rate && pattern == RKP_STREAM ?
			1 :
			between(min(spec->tx_depth / 4, CHAIN_BYTES / size), 1, 32);
	if (!rkp_given(request, POST_LIST) && pattern == RKP_STREAM)
		spec->post_list = chain;
	if (!rkp_given(request, CQ_MOD) && pattern != RKP_REQUEST)
		spec->cq_mod = max(chain, spec->post_list);
}

static bool wants_shallower(const struct rkp_spec *spec, const struct rkp_caps *caps)
{
	struct rkp_objection why;
	struct rkp_layout layout;

	for (u32 rank = 0; rank < 2 && !rkp_spec_validate(spec, &why); rank++) {
		rkp_layout_init(&layout, spec, rank, false);
		if (rkp_layout_check(&layout, spec, caps, &why) &&
		    (why.attr == RDMAKPERF_A_SPEC_TX_DEPTH ||
		     why.attr == RDMAKPERF_A_SPEC_RX_DEPTH ||
		     (why.attr == RDMAKPERF_A_SPEC_SIZE && spec->verify)))
			return true;
	}
	return false;
}

/* Only defaults give way to a device's limits. What the user set is never changed. */
static struct rkp_spec fit_queues(const struct rkp_request *request, const struct rkp_spec *spec,
				  const struct rkp_caps *caps)
{
	for (u32 shrink = 0;; shrink++) {
		struct rkp_spec attempt = *spec;

		size_queues(request, &attempt, shrink);
		if (caps->signals_all && !rkp_given(request, CQ_MOD))
			attempt.cq_mod = 1;
		if (shrink == 8 || !wants_shallower(&attempt, caps))
			return attempt;
	}
}

static u32 default_size(const struct rkp_spec *spec)
{
	if (rkp_test_is_latency(spec->test))
		return LATENCY_SIZE;
	return spec->connection == RDMAKPERF_TRANSPORT_UD ? spec->mtu : BANDWIDTH_SIZE;
}

struct rkp_spec rkp_tune(const struct rkp_request *request, const struct rkp_common *common,
			 u32 test, unsigned int size_index)
{
	struct rkp_spec spec = request->spec;

	spec.test = test;
	spec.rdma_cm |= common->caps.iwarp;
	if (!rkp_given(request, MTU))
		spec.mtu = common->mtu;
	spec.size = request->nr_sizes ? request->sizes[size_index] : default_size(&spec);
	drop_foreign_options(request, &spec);

	if (!spec.iterations && !spec.duration_ns && !rkp_given(request, DURATION_NS))
		spec.duration_ns = max(NSEC_PER_SEC / request->rounds, 20 * NSEC_PER_MSEC);
	if (!rkp_given(request, WARMUP))
		spec.warmup = between(WARM_UP_BYTES / max((u64)spec.size * spec.qps, 1ULL), 1,
				      max(128 / spec.qps, 2U));
	if (!rkp_given(request, INLINE_SIZE) && rkp_tests[test].op != RKP_OP_READ &&
	    spec.size <= min(common->max_inline, RKP_DEFAULT_INLINE))
		spec.inline_size = spec.size;
	if (!rkp_given(request, OUTS))
		spec.outs = between(common->caps.max_outs, 1, 128);
	if (!rkp_given(request, POLL))
		spec.poll = common->software ? RDMAKPERF_POLL_YIELD : RDMAKPERF_POLL_SPIN;
	return fit_queues(request, &spec, &common->caps);
}

/* A request of which nothing makes sense, on any device, is bad usage. */
int rkp_request_check(const struct rkp_request *request, struct rkp_problem *problem)
{
	struct rkp_objection why = {};

	for (unsigned int t = 0; t < request->nr_tests; t++) {
		for (unsigned int s = 0; s < rkp_request_sizes(request); s++) {
			struct rkp_spec spec =
				rkp_tune(request, &rkp_unlimited, request->tests[t], s);

			if (!rkp_spec_validate(&spec, &why))
				return 0;
		}
	}
	return rkp_objection_problem(&why, RKP_USAGE, problem);
}
