// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	uapi/rdmakperf.yaml */
/* YNL-GEN kernel source */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "netlink_gen.h"

#include <uapi/rdmakperf.h>
#include <compat.h>

/* Integer value ranges */
static const struct netlink_range_validation rdmakperf_a_spec_size_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_iterations_range = {
	.max	= RDMAKPERF_MAX_ITERATIONS,
};

static const struct netlink_range_validation rdmakperf_a_spec_duration_ns_range = {
	.max	= RDMAKPERF_MAX_DURATION_NS,
};

static const struct netlink_range_validation rdmakperf_a_spec_tx_depth_range = {
	.min	= 1ULL,
	.max	= RDMAKPERF_MAX_DEPTH,
};

static const struct netlink_range_validation rdmakperf_a_spec_rx_depth_range = {
	.min	= 1ULL,
	.max	= RDMAKPERF_MAX_DEPTH,
};

static const struct netlink_range_validation rdmakperf_a_spec_cq_mod_range = {
	.min	= 1ULL,
	.max	= RDMAKPERF_MAX_DEPTH,
};

static const struct netlink_range_validation rdmakperf_a_spec_inline_size_range = {
	.max	= RDMAKPERF_MAX_INLINE_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_inject_at_range = {
	.max	= RDMAKPERF_MAX_ITERATIONS,
};

static const struct netlink_range_validation rdmakperf_a_spec_timeout_ns_range = {
	.min	= RDMAKPERF_MIN_TIMEOUT_NS,
	.max	= RDMAKPERF_MAX_TIMEOUT_NS,
};

static const struct netlink_range_validation rdmakperf_a_spec_rate_range = {
	.max	= RDMAKPERF_MAX_RATE,
};

static const struct netlink_range_validation rdmakperf_a_spec_interval_ns_range = {
	.max	= RDMAKPERF_MAX_INTERVAL_NS,
};

static const struct netlink_range_validation rdmakperf_a_spec_eager_limit_range = {
	.max	= RDMAKPERF_MAX_EAGER_LIMIT,
};

static const struct netlink_range_validation rdmakperf_a_spec_recv_size_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_iov_stride_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_recv_iov_stride_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_pipeline_threshold_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_pipeline_buffer_size_range = {
	.min	= 1ULL,
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_first_size_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_spec_margin_ns_range = {
	.max	= RDMAKPERF_MAX_DURATION_NS,
};

static const struct netlink_range_validation rdmakperf_a_spec_burst_range = {
	.max	= RDMAKPERF_MAX_RATE,
};

static const struct netlink_range_validation rdmakperf_a_spec_comp_vector_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_spec_cq_moderation_count_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_spec_cq_moderation_us_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_spec_in_capsule_range = {
	.max	= RDMAKPERF_MAX_IN_CAPSULE,
};

static const struct netlink_range_validation rdmakperf_a_spec_split_range = {
	.max	= RDMAKPERF_MAX_SIZE,
};

static const struct netlink_range_validation rdmakperf_a_place_pkey_index_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_place_cpu_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_place_source_fd_range = {
	.max	= S32_MAX,
};

static const struct netlink_range_validation rdmakperf_a_place_sink_fd_range = {
	.max	= S32_MAX,
};

static const struct netlink_range_validation rdmakperf_a_place_comp_vector_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_address_lid_range = {
	.max	= U16_MAX,
};

static const struct netlink_range_validation rdmakperf_a_address_psn_range = {
	.max	= 16777215ULL,
};

static const struct netlink_range_validation rdmakperf_a_address_cm_port_range = {
	.max	= U16_MAX,
};

/* Common nested types */
const struct nla_policy rdmakperf_address_nl_policy[RDMAKPERF_A_ADDRESS_OUTS + 1] = {
	[RDMAKPERF_A_ADDRESS_LID] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_address_lid_range),
	[RDMAKPERF_A_ADDRESS_GID] = NLA_POLICY_EXACT_LEN(16),
	[RDMAKPERF_A_ADDRESS_PSN] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_address_psn_range),
	[RDMAKPERF_A_ADDRESS_IP] = NLA_POLICY_EXACT_LEN(16),
	[RDMAKPERF_A_ADDRESS_CM_PORT] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_address_cm_port_range),
	[RDMAKPERF_A_ADDRESS_TOKEN] = { .type = NLA_U32, },
	[RDMAKPERF_A_ADDRESS_OUTS] = { .type = NLA_U32, },
};

const struct nla_policy rdmakperf_place_nl_policy[RDMAKPERF_A_PLACE_NO_QUIRKS + 1] = {
	[RDMAKPERF_A_PLACE_DEVICE] = { .type = NLA_NUL_STRING, .len = 63, },
	[RDMAKPERF_A_PLACE_PORT] = NLA_POLICY_RANGE(NLA_U32, 1, 255),
	[RDMAKPERF_A_PLACE_GID_INDEX] = NLA_POLICY_MAX(NLA_U32, 255),
	[RDMAKPERF_A_PLACE_PKEY_INDEX] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_place_pkey_index_range),
	[RDMAKPERF_A_PLACE_IP] = NLA_POLICY_EXACT_LEN(16),
	[RDMAKPERF_A_PLACE_IFINDEX] = { .type = NLA_U32, },
	[RDMAKPERF_A_PLACE_RANK] = NLA_POLICY_MAX(NLA_U32, 1023),
	[RDMAKPERF_A_PLACE_CPU] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_place_cpu_range),
	[RDMAKPERF_A_PLACE_LANE] = NLA_POLICY_MAX(NLA_U32, 255),
	[RDMAKPERF_A_PLACE_NULL_PATH] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_PLACE_SOURCE_FD] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_place_source_fd_range),
	[RDMAKPERF_A_PLACE_SINK_FD] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_place_sink_fd_range),
	[RDMAKPERF_A_PLACE_SOURCE_ADDR] = { .type = NLA_U64, },
	[RDMAKPERF_A_PLACE_SINK_ADDR] = { .type = NLA_U64, },
	[RDMAKPERF_A_PLACE_PAUSE] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_PLACE_COMP_VECTOR] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_place_comp_vector_range),
	[RDMAKPERF_A_PLACE_QUIRKS] = { .type = NLA_U32, },
	[RDMAKPERF_A_PLACE_NO_QUIRKS] = NLA_POLICY_MAX(NLA_U32, 1),
};

const struct nla_policy rdmakperf_region_nl_policy[RDMAKPERF_A_REGION_FENCE_RKEY + 1] = {
	[RDMAKPERF_A_REGION_ADDR] = { .type = NLA_U64, },
	[RDMAKPERF_A_REGION_RKEY] = { .type = NLA_U32, },
	[RDMAKPERF_A_REGION_PAGE_SIZE] = { .type = NLA_U32, },
	[RDMAKPERF_A_REGION_FENCE_ADDR] = { .type = NLA_U64, },
	[RDMAKPERF_A_REGION_FENCE_RKEY] = { .type = NLA_U32, },
};

const struct nla_policy rdmakperf_spec_nl_policy[RDMAKPERF_A_SPEC_RWMIXREAD + 1] = {
	[RDMAKPERF_A_SPEC_TEST] = NLA_POLICY_MAX(NLA_U32, 38),
	[RDMAKPERF_A_SPEC_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_size_range),
	[RDMAKPERF_A_SPEC_ITERATIONS] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_iterations_range),
	[RDMAKPERF_A_SPEC_DURATION_NS] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_duration_ns_range),
	[RDMAKPERF_A_SPEC_WARMUP] = { .type = NLA_U32, },
	[RDMAKPERF_A_SPEC_TX_DEPTH] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_tx_depth_range),
	[RDMAKPERF_A_SPEC_RX_DEPTH] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_rx_depth_range),
	[RDMAKPERF_A_SPEC_POST_LIST] = NLA_POLICY_RANGE(NLA_U32, 1, RDMAKPERF_MAX_POST_LIST),
	[RDMAKPERF_A_SPEC_CQ_MOD] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_cq_mod_range),
	[RDMAKPERF_A_SPEC_INLINE_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_inline_size_range),
	[RDMAKPERF_A_SPEC_QPS] = NLA_POLICY_RANGE(NLA_U32, 1, RDMAKPERF_MAX_QPS),
	[RDMAKPERF_A_SPEC_BIDIRECTIONAL] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_CONNECTION] = NLA_POLICY_MAX(NLA_U32, 2),
	[RDMAKPERF_A_SPEC_MTU] = NLA_POLICY_RANGE(NLA_U32, RDMAKPERF_MIN_MTU, RDMAKPERF_MAX_MTU),
	[RDMAKPERF_A_SPEC_SL] = NLA_POLICY_MAX(NLA_U32, 15),
	[RDMAKPERF_A_SPEC_TCLASS] = NLA_POLICY_MAX(NLA_U32, 255),
	[RDMAKPERF_A_SPEC_HOP_LIMIT] = NLA_POLICY_RANGE(NLA_U32, 1, 255),
	[RDMAKPERF_A_SPEC_OUTS] = NLA_POLICY_RANGE(NLA_U32, 1, 255),
	[RDMAKPERF_A_SPEC_RDMA_CM] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_QP_TIMEOUT] = NLA_POLICY_RANGE(NLA_U32, 1, 31),
	[RDMAKPERF_A_SPEC_RETRY_COUNT] = NLA_POLICY_MAX(NLA_U32, 7),
	[RDMAKPERF_A_SPEC_POLL] = NLA_POLICY_MAX(NLA_U32, 5),
	[RDMAKPERF_A_SPEC_VERIFY] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_INJECT] = NLA_POLICY_MAX(NLA_U32, 3),
	[RDMAKPERF_A_SPEC_INJECT_AT] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_inject_at_range),
	[RDMAKPERF_A_SPEC_SEED] = { .type = NLA_U32, },
	[RDMAKPERF_A_SPEC_TIMEOUT_NS] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_timeout_ns_range),
	[RDMAKPERF_A_SPEC_LANES] = NLA_POLICY_RANGE(NLA_U32, 1, RDMAKPERF_MAX_LANES),
	[RDMAKPERF_A_SPEC_RATE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_rate_range),
	[RDMAKPERF_A_SPEC_INTERVAL_NS] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_interval_ns_range),
	[RDMAKPERF_A_SPEC_USE_OLD_POST_SEND] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_RANKS] = NLA_POLICY_RANGE(NLA_U32, 2, RDMAKPERF_MAX_RANKS),
	[RDMAKPERF_A_SPEC_NO_SELF] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_ONE_SIDED] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_EMULATE] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_WILDCARD] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_PROBE] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_EAGER_LIMIT] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_eager_limit_range),
	[RDMAKPERF_A_SPEC_RECV_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_recv_size_range),
	[RDMAKPERF_A_SPEC_RECV_DATA] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_IOV] = { .type = NLA_BINARY, },
	[RDMAKPERF_A_SPEC_IOV_STRIDE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_iov_stride_range),
	[RDMAKPERF_A_SPEC_RECV_IOV] = { .type = NLA_BINARY, },
	[RDMAKPERF_A_SPEC_RECV_IOV_STRIDE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_recv_iov_stride_range),
	[RDMAKPERF_A_SPEC_MAX_SGE] = NLA_POLICY_RANGE(NLA_U32, 1, RDMAKPERF_MAX_SGE),
	[RDMAKPERF_A_SPEC_SENDMEM] = NLA_POLICY_MAX(NLA_U32, 3),
	[RDMAKPERF_A_SPEC_RECVMEM] = NLA_POLICY_MAX(NLA_U32, 3),
	[RDMAKPERF_A_SPEC_REGISTRATION] = NLA_POLICY_MAX(NLA_U32, 2),
	[RDMAKPERF_A_SPEC_INVALIDATE] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_REGISTRAR] = NLA_POLICY_MAX(NLA_U32, 3),
	[RDMAKPERF_A_SPEC_SRQ] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_BREAKDOWN] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_PIPELINE_THRESHOLD] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_pipeline_threshold_range),
	[RDMAKPERF_A_SPEC_PIPELINE_BUFFERS] = NLA_POLICY_RANGE(NLA_U32, 1, RDMAKPERF_MAX_PIPELINE_BUFFERS),
	[RDMAKPERF_A_SPEC_PIPELINE_BUFFER_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_pipeline_buffer_size_range),
	[RDMAKPERF_A_SPEC_STAGE_SEND] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_STAGE_RECV] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_NO_GPU] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_OPAQUE] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_FIELDS] = { .type = NLA_BINARY, },
	[RDMAKPERF_A_SPEC_FIRST_LAYOUT] = { .type = NLA_U32, },
	[RDMAKPERF_A_SPEC_FORCE_TCLASS] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_SHARED_WORD] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_BARE] = NLA_POLICY_MAX(NLA_U32, RDMAKPERF_MAX_QPS),
	[RDMAKPERF_A_SPEC_FIRST_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_first_size_range),
	[RDMAKPERF_A_SPEC_MARGIN_NS] = NLA_POLICY_FULL_RANGE(NLA_U64, &rdmakperf_a_spec_margin_ns_range),
	[RDMAKPERF_A_SPEC_PEAK] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_BURST] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_burst_range),
	[RDMAKPERF_A_SPEC_BYTE_RATE] = { .type = NLA_U64, },
	[RDMAKPERF_A_SPEC_ODP] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_STRICT_ORDERING] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_LKEY] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_CQ_POOL] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_COMP_VECTOR] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_comp_vector_range),
	[RDMAKPERF_A_SPEC_FORCE_COMP_VECTOR] = NLA_POLICY_MAX(NLA_U32, 1),
	[RDMAKPERF_A_SPEC_CQ_MODERATION] = NLA_POLICY_MAX(NLA_U32, 2),
	[RDMAKPERF_A_SPEC_CQ_MODERATION_COUNT] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_cq_moderation_count_range),
	[RDMAKPERF_A_SPEC_CQ_MODERATION_US] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_cq_moderation_us_range),
	[RDMAKPERF_A_SPEC_IN_CAPSULE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_in_capsule_range),
	[RDMAKPERF_A_SPEC_SPLIT] = NLA_POLICY_FULL_RANGE(NLA_U32, &rdmakperf_a_spec_split_range),
	[RDMAKPERF_A_SPEC_RWMIXREAD] = NLA_POLICY_MAX(NLA_U32, 100),
};

/* RDMAKPERF_CMD_DEVICE_GET - do */
const struct nla_policy rdmakperf_device_get_nl_policy[RDMAKPERF_A_JOB_PLACE + 1] = {
	[RDMAKPERF_A_JOB_PLACE] = NLA_POLICY_NESTED(rdmakperf_place_nl_policy),
};

/* RDMAKPERF_CMD_JOB_OPEN - do */
const struct nla_policy rdmakperf_job_open_nl_policy[RDMAKPERF_A_JOB_CASE_NAME + 1] = {
	[RDMAKPERF_A_JOB_SPEC] = NLA_POLICY_NESTED(rdmakperf_spec_nl_policy),
	[RDMAKPERF_A_JOB_PLACE] = NLA_POLICY_NESTED(rdmakperf_place_nl_policy),
	[RDMAKPERF_A_JOB_CASE_NAME] = { .type = NLA_NUL_STRING, .len = 63, },
};

/* RDMAKPERF_CMD_JOB_CONNECT - do */
const struct nla_policy rdmakperf_job_connect_nl_policy[RDMAKPERF_A_JOB_QPNS + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
	[RDMAKPERF_A_JOB_ADDRESS] = NLA_POLICY_NESTED(rdmakperf_address_nl_policy),
	[RDMAKPERF_A_JOB_QPNS] = { .type = NLA_BINARY, },
};

/* RDMAKPERF_CMD_JOB_START - do */
const struct nla_policy rdmakperf_job_start_nl_policy[RDMAKPERF_A_JOB_REGION + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
	[RDMAKPERF_A_JOB_REGION] = NLA_POLICY_NESTED(rdmakperf_region_nl_policy),
};

/* RDMAKPERF_CMD_JOB_FINISH - do */
const struct nla_policy rdmakperf_job_finish_nl_policy[RDMAKPERF_A_JOB_PEER_TALLY + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
	[RDMAKPERF_A_JOB_PEER_SENT] = { .type = NLA_U64, },
	[RDMAKPERF_A_JOB_PEER_TALLY] = { .type = NLA_U64, },
};

/* RDMAKPERF_CMD_JOB_STOP - do */
const struct nla_policy rdmakperf_job_stop_nl_policy[RDMAKPERF_A_JOB_ID + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
};

/* RDMAKPERF_CMD_JOB_GET - do */
const struct nla_policy rdmakperf_job_get_nl_policy[RDMAKPERF_A_JOB_ID + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
};

/* RDMAKPERF_CMD_JOB_CLOSE - do */
const struct nla_policy rdmakperf_job_close_nl_policy[RDMAKPERF_A_JOB_ID + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
};

/* RDMAKPERF_CMD_HISTOGRAM_GET - do */
const struct nla_policy rdmakperf_histogram_get_nl_policy[RDMAKPERF_A_JOB_FROM_NS + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
	[RDMAKPERF_A_JOB_FROM_NS] = { .type = NLA_U64, },
};

/* RDMAKPERF_CMD_PAIRS_GET - do */
const struct nla_policy rdmakperf_pairs_get_nl_policy[RDMAKPERF_A_JOB_FIRST_PEER + 1] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32, },
	[RDMAKPERF_A_JOB_FIRST_PEER] = { .type = NLA_U32, },
};

/* Ops table for rdmakperf */
const struct genl_ops rdmakperf_nl_ops[10] = {
	{
		.cmd		= RDMAKPERF_CMD_DEVICE_GET,
		.doit		= rdmakperf_nl_device_get_doit,
		.policy		= rdmakperf_device_get_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_PLACE,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_OPEN,
		.doit		= rdmakperf_nl_job_open_doit,
		.policy		= rdmakperf_job_open_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_CASE_NAME,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_CONNECT,
		.doit		= rdmakperf_nl_job_connect_doit,
		.policy		= rdmakperf_job_connect_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_QPNS,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_START,
		.doit		= rdmakperf_nl_job_start_doit,
		.policy		= rdmakperf_job_start_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_REGION,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_FINISH,
		.doit		= rdmakperf_nl_job_finish_doit,
		.policy		= rdmakperf_job_finish_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_PEER_TALLY,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_STOP,
		.doit		= rdmakperf_nl_job_stop_doit,
		.policy		= rdmakperf_job_stop_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_ID,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_GET,
		.doit		= rdmakperf_nl_job_get_doit,
		.policy		= rdmakperf_job_get_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_ID,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_JOB_CLOSE,
		.doit		= rdmakperf_nl_job_close_doit,
		.policy		= rdmakperf_job_close_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_ID,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_HISTOGRAM_GET,
		.doit		= rdmakperf_nl_histogram_get_doit,
		.policy		= rdmakperf_histogram_get_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_FROM_NS,
		.flags		= GENL_ADMIN_PERM,
	},
	{
		.cmd		= RDMAKPERF_CMD_PAIRS_GET,
		.doit		= rdmakperf_nl_pairs_get_doit,
		.policy		= rdmakperf_pairs_get_nl_policy,
		.maxattr	= RDMAKPERF_A_JOB_FIRST_PEER,
		.flags		= GENL_ADMIN_PERM,
	},
};
