// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The type, range and default of each parameter of a spec. The module's policy has the same
 * ranges from uapi/rdmakperf.yaml, which KUnit checks.
 */
#include "engine/spec/params.h"

const char *const rkp_registrar_names[RDMAKPERF_REGISTRAR_REG_MR + 1] = { "auto", "fast_reg",
									  "window", "reg_mr" };

const char *const rkp_memory_names[RKP_NR_MEMORIES] = { "reg_host", "host", "device", "shared" };

static const char *const poll_names[] = {
	"spin", "yield", "event", "softirq", "workqueue", "direct"
};

static const char *const transport_names[] = { "RC", "UC", "UD" };
static const char *const inject_names[] = { "none", "payload", "imm", "gap" };
static const char *const registration_names[] = { "each", "once", "copy" };
static const char *const lkey_names[] = { "mr", "dma" };
static const char *const moderation_names[] = { "auto", "fixed", "adaptive" };
static const char *const invalidate_names[] = { "remote", "local" };

#define PARAM(attr, member, kind, ...) \
	[RDMAKPERF_A_SPEC_##attr] = RKP_FIELD(rkp_spec, member, kind, __VA_ARGS__)
#define PARAM_IN(group, attr, member, ...) \
	[RDMAKPERF_A_SPEC_##attr] = RKP_NAMED_FIELD(#member, rkp_spec, group.member, __VA_ARGS__)
#define PIPELINE_PARAM(attr, member, ...)    \
	[RDMAKPERF_A_SPEC_PIPELINE_##attr] = \
		RKP_NAMED_FIELD("pipeline_" #member, rkp_spec, pipeline.member, __VA_ARGS__)

static const struct rkp_field spec_fields[] = {
	PARAM(TEST, test, RKP_CHOICE, RKP_NAMES(rkp_test_names)),
	PARAM(SIZE, size, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE), .initial = 8),
	PARAM(ITERATIONS, iterations, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_ITERATIONS)),
	PARAM(DURATION_NS, duration_ns, RKP_NANOSECONDS, RKP_RANGE(0, RDMAKPERF_MAX_DURATION_NS)),
	PARAM(WARMUP, warmup, RKP_NUMBER),
	PARAM_IN(queue, TX_DEPTH, tx_depth, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_DEPTH),
		 .initial = 1),
	PARAM_IN(queue, RX_DEPTH, rx_depth, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_DEPTH),
		 .initial = 1),
	PARAM_IN(queue, POST_LIST, post_list, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_POST_LIST),
		 .initial = 1),
	PARAM_IN(queue, CQ_MOD, cq_mod, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_DEPTH),
		 .initial = 1),
	PARAM_IN(queue, INLINE_SIZE, inline_size, RKP_BYTES,
		 RKP_RANGE(0, RDMAKPERF_MAX_INLINE_SIZE)),
	PARAM(QPS, qps, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_QPS), .initial = 1),
	PARAM(BIDIRECTIONAL, bidirectional, RKP_FLAG),
	PARAM_IN(conn, CONNECTION, connection, RKP_CHOICE, RKP_NAMES(transport_names)),
	PARAM_IN(conn, MTU, mtu, RKP_BYTES, RKP_RANGE(RDMAKPERF_MIN_MTU, RDMAKPERF_MAX_MTU),
		 .initial = 1024),
	PARAM_IN(conn, SL, sl, RKP_NUMBER, RKP_RANGE(0, 15)),
	PARAM_IN(conn, TCLASS, tclass, RKP_NUMBER, RKP_RANGE(0, 255)),
	PARAM_IN(conn, HOP_LIMIT, hop_limit, RKP_NUMBER, RKP_RANGE(1, 255), .initial = 64),
	PARAM_IN(conn, OUTS, outs, RKP_NUMBER, RKP_RANGE(1, 255), .initial = 1),
	PARAM_IN(conn, RDMA_CM, rdma_cm, RKP_FLAG),
	PARAM_IN(conn, QP_TIMEOUT, qp_timeout, RKP_NUMBER, RKP_RANGE(1, 31), .initial = 14),
	/* Soft-RoCE takes 7 as endless, so that default would hide a dead peer. */
	PARAM_IN(conn, RETRY_COUNT, retry_count, RKP_NUMBER, RKP_RANGE(0, 7), .initial = 6),
	PARAM(POLL, poll, RKP_CHOICE, RKP_NAMES(poll_names)),
	PARAM(VERIFY, verify, RKP_FLAG),
	PARAM(INJECT, inject, RKP_CHOICE, RKP_NAMES(inject_names)),
	PARAM(INJECT_AT, inject_at, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_ITERATIONS)),
	PARAM(SEED, seed, RKP_NUMBER),
	PARAM(TIMEOUT_NS, timeout_ns, RKP_NANOSECONDS,
	      RKP_RANGE(RDMAKPERF_MIN_TIMEOUT_NS, RDMAKPERF_MAX_TIMEOUT_NS),
	      .initial = 10ULL * NSEC_PER_SEC),
	PARAM(LANES, lanes, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_LANES), .initial = 1),
	PARAM(RATE, rate, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_RATE)),
	PARAM(INTERVAL_NS, interval_ns, RKP_NANOSECONDS, RKP_RANGE(0, RDMAKPERF_MAX_INTERVAL_NS)),
	PARAM_IN(user, USE_OLD_POST_SEND, use_old_post_send, RKP_FLAG),
	PARAM(RANKS, ranks, RKP_NUMBER, RKP_RANGE(2, RDMAKPERF_MAX_RANKS), .initial = 2),
	PARAM(NO_SELF, no_self, RKP_FLAG),
	PARAM_IN(atomic, ONE_SIDED, one_sided, RKP_FLAG),
	PARAM_IN(atomic, EMULATE, emulate, RKP_FLAG),
	PARAM_IN(tag, WILDCARD, wildcard, RKP_FLAG),
	PARAM_IN(tag, PROBE, probe, RKP_FLAG),
	PARAM_IN(tag, EAGER_LIMIT, eager_limit, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_EAGER_LIMIT),
		 .initial = 8192),
	PARAM(RECV_SIZE, recv_size, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAM_IN(stream, RECV_DATA, recv_data, RKP_FLAG),
	PARAM_IN(sgl, IOV, iov, RKP_LIST),
	PARAM_IN(sgl, IOV_STRIDE, iov_stride, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAM_IN(sgl, RECV_IOV, recv_iov, RKP_LIST),
	PARAM_IN(sgl, RECV_IOV_STRIDE, recv_iov_stride, RKP_BYTES,
		 RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAM_IN(sgl, MAX_SGE, max_sge, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_SGE), .initial = 1),
	PARAM_IN(mem, SENDMEM, sendmem, RKP_CHOICE, RKP_NAMES(rkp_memory_names)),
	PARAM_IN(mem, RECVMEM, recvmem, RKP_CHOICE, RKP_NAMES(rkp_memory_names)),
	PARAM_IN(io, REGISTRATION, registration, RKP_CHOICE, RKP_NAMES(registration_names)),
	PARAM_IN(io, INVALIDATE, invalidate, RKP_CHOICE, RKP_NAMES(invalidate_names)),
	PARAM_IN(io, REGISTRAR, registrar, RKP_CHOICE, RKP_NAMES(rkp_registrar_names)),
	PARAM_IN(io, SRQ, srq, RKP_FLAG),
	PARAM_IN(io, BREAKDOWN, breakdown, RKP_FLAG),
	PIPELINE_PARAM(THRESHOLD, threshold, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE),
		       .initial = 2 * SZ_64K),
	PIPELINE_PARAM(BUFFERS, buffers, RKP_NUMBER, RKP_RANGE(1, RDMAKPERF_MAX_PIPELINE_BUFFERS),
		       .initial = 4),
	PIPELINE_PARAM(BUFFER_SIZE, buffer_size, RKP_BYTES, RKP_RANGE(1, RDMAKPERF_MAX_SIZE),
		       .initial = SZ_1M),
	PARAM_IN(mem, STAGE_SEND, stage_send, RKP_FLAG),
	PARAM_IN(mem, STAGE_RECV, stage_recv, RKP_FLAG),
	PARAM_IN(user, NO_GPU, no_gpu, RKP_FLAG),
	PARAM(OPAQUE, opaque, RKP_FLAG),
	PARAM_IN(datatype, FIELDS, fields, RKP_LIST),
	PARAM_IN(datatype, FIRST_LAYOUT, first_layout, RKP_NUMBER),
	PARAM_IN(conn, FORCE_TCLASS, force_tclass, RKP_FLAG),
	PARAM_IN(atomic, SHARED_WORD, shared_word, RKP_FLAG),
	PARAM(BARE, bare, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_QPS)),
	PARAM(FIRST_SIZE, first_size, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAM(MARGIN_NS, margin_ns, RKP_NANOSECONDS, RKP_RANGE(0, RDMAKPERF_MAX_DURATION_NS)),
	PARAM(PEAK, peak, RKP_FLAG),
	PARAM(BURST, burst, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_RATE)),
	PARAM(BYTE_RATE, byte_rate, RKP_NUMBER),
	PARAM_IN(mem, ODP, odp, RKP_FLAG),
	PARAM_IN(mem, STRICT_ORDERING, strict_ordering, RKP_FLAG),
	PARAM(LKEY, lkey, RKP_CHOICE, RKP_NAMES(lkey_names)),
	PARAM_IN(cq, CQ_POOL, cq_pool, RKP_FLAG),
	PARAM_IN(cq, COMP_VECTOR, comp_vector, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	PARAM_IN(cq, FORCE_COMP_VECTOR, force_comp_vector, RKP_FLAG),
	PARAM_IN(cq, CQ_MODERATION, cq_moderation, RKP_CHOICE, RKP_NAMES(moderation_names)),
	PARAM_IN(cq, CQ_MODERATION_COUNT, cq_moderation_count, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	PARAM_IN(cq, CQ_MODERATION_US, cq_moderation_us, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	PARAM_IN(io, IN_CAPSULE, in_capsule, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_IN_CAPSULE)),
	PARAM_IN(io, SPLIT, split, RKP_BYTES, RKP_RANGE(0, RDMAKPERF_MAX_SIZE)),
	PARAM_IN(io, RWMIXREAD, rwmixread, RKP_NUMBER, RKP_RANGE(0, 100), .initial = 50),
};

const struct rkp_record rkp_spec_record = RKP_RECORD(rkp_spec, spec_fields);
