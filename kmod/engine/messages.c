// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/messages.h"

#define PLACE(attr, ...) [RDMAKPERF_A_PLACE_##attr] = RKP_FIELD(rkp_place, __VA_ARGS__)

static const struct rkp_field place_fields[] = {
	PLACE(DEVICE, device, RKP_NAME),
	PLACE(PORT, port, RKP_NUMBER, RKP_RANGE(1, 255), .initial = 1),
	PLACE(GID_INDEX, gid_index, RKP_NUMBER, RKP_RANGE(0, 255)),
	PLACE(PKEY_INDEX, pkey_index, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	PLACE(IP, ip, RKP_ADDRESS),
	PLACE(IFINDEX, ifindex, RKP_NUMBER),
	PLACE(RANK, rank, RKP_NUMBER, RKP_RANGE(0, 1)),
	PLACE(CPU, cpu, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
};

#define CAPS(attr, ...) [RDMAKPERF_A_CAPS_##attr] = RKP_FIELD(rkp_caps, __VA_ARGS__)

static const struct rkp_field caps_fields[] = {
	CAPS(IWARP, iwarp, RKP_FLAG),		CAPS(MAX_QPS, max_qps, RKP_NUMBER),
	CAPS(MAX_DEPTH, max_depth, RKP_NUMBER), CAPS(MAX_CQE, max_cqe, RKP_NUMBER),
	CAPS(MAX_OUTS, max_outs, RKP_NUMBER),	CAPS(MAX_REGION, max_region, RKP_BYTES),
};

#define ADDRESS(attr, ...) [RDMAKPERF_A_ADDRESS_##attr] = RKP_FIELD(rkp_address, __VA_ARGS__)

static const struct rkp_field address_fields[] = {
	ADDRESS(LID, lid, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	ADDRESS(GID, gid, RKP_ADDRESS),
	ADDRESS(PSN, psn, RKP_NUMBER, RKP_RANGE(0, 0xffffff)),
	ADDRESS(IP, ip, RKP_ADDRESS),
	ADDRESS(CM_PORT, cm_port, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	ADDRESS(TOKEN, token, RKP_NUMBER),
};

#define REGION(attr, ...) [RDMAKPERF_A_REGION_##attr] = RKP_FIELD(rkp_region, __VA_ARGS__)

static const struct rkp_field region_fields[] = {
	REGION(ADDR, addr, RKP_NUMBER),
	REGION(RKEY, rkey, RKP_NUMBER),
	REGION(PAGE_SIZE, page_size, RKP_BYTES),
};

#define COUNTER(attr, member) \
	[RDMAKPERF_A_COUNTERS_##attr] = RKP_FIELD(rkp_counters, member, RKP_NUMBER)

static const struct rkp_field counters_fields[] = {
	COUNTER(SENT, sent),
	COUNTER(RECEIVED, received),
	COUNTER(MESSAGES, messages),
	COUNTER(LOST, lost),
	COUNTER(ELAPSED_NS, elapsed_ns),
	COUNTER(IMMEDIATES, immediates),
	COUNTER(PAYLOADS, payloads),
	COUNTER(SAMPLES, samples),
	COUNTER(MIN_NS, min_ns),
	COUNTER(MAX_NS, max_ns),
	COUNTER(SUM_NS, sum_ns),
	COUNTER(SQUARES_LOW, squares_low),
	COUNTER(SQUARES_HIGH, squares_high),
};

static const char *const cause_names[] = {
	"none",	   "stopped", "removed",   "system",	   "refused", "completion", "cm",
	"stalled", "payload", "immediate", "no_immediate", "length",  "count",
};

static const char *const step_names[] = {
	"open_device",	   "alloc_pd", "create_cq",	  "create_qp",	   "alloc_memory",
	"register_memory", "listen",   "resolve_address", "resolve_route", "connect",
	"post_receives",   "greet",    "warm_up",	  "measure",	   "finish",
};

#define ERROR(attr, ...) [RDMAKPERF_A_ERROR_##attr] = RKP_FIELD(rkp_error, __VA_ARGS__)

static const struct rkp_field error_fields[] = {
	ERROR(CAUSE, cause, RKP_CHOICE, RKP_NAMES(cause_names)),
	ERROR(STEP, step, RKP_CHOICE, RKP_NAMES(step_names)),
	ERROR(CODE, code, RKP_NUMBER),
	ERROR(DETAIL, detail, RKP_NUMBER),
	ERROR(EVENT, event, RKP_NUMBER),
	ERROR(QP, qp, RKP_NUMBER),
	ERROR(MESSAGE, message, RKP_NUMBER),
	ERROR(OFFSET, offset, RKP_NUMBER),
	ERROR(EXPECTED, expected, RKP_NUMBER),
	ERROR(ACTUAL, actual, RKP_NUMBER),
	ERROR(POSTED, posted, RKP_NUMBER),
	ERROR(COMPLETED, completed, RKP_NUMBER),
	ERROR(RECEIVED, received, RKP_NUMBER),
	ERROR(CREDITS, credits, RKP_NUMBER),
};

static const struct rkp_field bucket_fields[] = {
	[RDMAKPERF_A_BUCKET_NS] = RKP_FIELD(rkp_bucket, ns, RKP_NUMBER),
	[RDMAKPERF_A_BUCKET_COUNT] = RKP_FIELD(rkp_bucket, count, RKP_NUMBER),
};

const struct rkp_record rkp_place_record = RKP_RECORD(rkp_place, place_fields);
const struct rkp_record rkp_caps_record = RKP_RECORD(rkp_caps, caps_fields);
const struct rkp_record rkp_address_record = RKP_RECORD(rkp_address, address_fields);
const struct rkp_record rkp_region_record = RKP_RECORD(rkp_region, region_fields);
const struct rkp_record rkp_counters_record = RKP_RECORD(rkp_counters, counters_fields);
const struct rkp_record rkp_error_record = RKP_RECORD(rkp_error, error_fields);
const struct rkp_record rkp_bucket_record = RKP_RECORD(rkp_bucket, bucket_fields);
