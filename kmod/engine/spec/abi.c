// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of each record in abi.h. The ranges repeat the checks of the YAML for user space. */
#include "engine/spec/abi.h"
#include "engine/spec/params.h"

#define PLACE(...) RKP_FIELD(rkp_place, __VA_ARGS__)

static const struct rkp_field place_fields[] = {
	[RDMAKPERF_A_PLACE_DEVICE] = PLACE(device, RKP_NAME),
	[RDMAKPERF_A_PLACE_PORT] = PLACE(port, RKP_NUMBER, RKP_RANGE(1, 255), .initial = 1),
	[RDMAKPERF_A_PLACE_GID_INDEX] = PLACE(gid_index, RKP_NUMBER, RKP_RANGE(0, 255)),
	[RDMAKPERF_A_PLACE_PKEY_INDEX] = PLACE(pkey_index, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	[RDMAKPERF_A_PLACE_IP] = PLACE(ip, RKP_ADDRESS),
	[RDMAKPERF_A_PLACE_IFINDEX] = PLACE(ifindex, RKP_NUMBER),
	[RDMAKPERF_A_PLACE_RANK] = PLACE(rank, RKP_NUMBER, RKP_RANGE(0, RDMAKPERF_MAX_RANKS - 1)),
	[RDMAKPERF_A_PLACE_CPU] = PLACE(cpu, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	[RDMAKPERF_A_PLACE_LANE] = PLACE(lane, RKP_NUMBER, RKP_RANGE(0, 0xff)),
	[RDMAKPERF_A_PLACE_NULL_PATH] = PLACE(null_path, RKP_FLAG),
	[RDMAKPERF_A_PLACE_SOURCE_FD] = PLACE(source_fd, RKP_NUMBER, RKP_RANGE(0, U32_MAX / 2)),
	[RDMAKPERF_A_PLACE_SINK_FD] = PLACE(sink_fd, RKP_NUMBER, RKP_RANGE(0, U32_MAX / 2)),
	[RDMAKPERF_A_PLACE_SOURCE_ADDR] = PLACE(source_addr, RKP_NUMBER),
	[RDMAKPERF_A_PLACE_SINK_ADDR] = PLACE(sink_addr, RKP_NUMBER),
	[RDMAKPERF_A_PLACE_PAUSE] = PLACE(pause, RKP_FLAG),
	[RDMAKPERF_A_PLACE_COMP_VECTOR] = PLACE(comp_vector, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	[RDMAKPERF_A_PLACE_QUIRKS] = PLACE(quirks, RKP_NUMBER),
	[RDMAKPERF_A_PLACE_NO_QUIRKS] = PLACE(no_quirks, RKP_FLAG),
};

const char *const rkp_allocator_names[RDMAKPERF_PROVIDER_GAUDI + 1] = {
	"host", "memfd", "dma_buf", "udmabuf", "cuda", "gaudi",
};

#define CAPS(...) RKP_FIELD(rkp_caps, __VA_ARGS__)

static const struct rkp_field caps_fields[] = {
	[RDMAKPERF_A_CAPS_IWARP] = CAPS(iwarp, RKP_FLAG),
	[RDMAKPERF_A_CAPS_MAX_QPS] = CAPS(max_qps, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_DEPTH] = CAPS(max_depth, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_CQE] = CAPS(max_cqe, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_OUTS] = CAPS(max_outs, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_REGION] = CAPS(max_region, RKP_BYTES),
	[RDMAKPERF_A_CAPS_SIGNALS_ALL] = CAPS(signals_all, RKP_FLAG),
	[RDMAKPERF_A_CAPS_NULL_PATH] = CAPS(null_path, RKP_FLAG),
	[RDMAKPERF_A_CAPS_MAX_SGE] = CAPS(max_sge, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_READ_SGE] = CAPS(max_read_sge, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_POSTS_ATOMICS] = CAPS(posts_atomics, RKP_FLAG),
	[RDMAKPERF_A_CAPS_SERVES_ATOMICS] = CAPS(serves_atomics, RKP_FLAG),
	[RDMAKPERF_A_CAPS_WRITES_ONLY] = CAPS(writes_only, RKP_FLAG),
	[RDMAKPERF_A_CAPS_EVENTS] = CAPS(events, RKP_FLAG),
	[RDMAKPERF_A_CAPS_CALLBACKS] = CAPS(callbacks, RKP_FLAG),
	[RDMAKPERF_A_CAPS_REGISTRAR] = CAPS(registrar, RKP_CHOICE, RKP_NAMES(rkp_registrar_names)),
	[RDMAKPERF_A_CAPS_MAX_IO] = CAPS(max_io, RKP_BYTES),
	[RDMAKPERF_A_CAPS_MAX_SRQ_DEPTH] = CAPS(max_srq_depth, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_DEVICE_MEMORY] =
		CAPS(device_memory, RKP_CHOICE, RKP_NAMES(rkp_allocator_names)),
	[RDMAKPERF_A_CAPS_SHARED_MEMORY] =
		CAPS(shared_memory, RKP_CHOICE, RKP_NAMES(rkp_allocator_names)),
	[RDMAKPERF_A_CAPS_IMPORTS] = CAPS(imports, RKP_FLAG),
	[RDMAKPERF_A_CAPS_STAGES] = CAPS(stages, RKP_FLAG),
	[RDMAKPERF_A_CAPS_RELAXED_ORDERING] = CAPS(relaxed_ordering, RKP_FLAG),
	[RDMAKPERF_A_CAPS_MAX_JOBS] = CAPS(max_jobs, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_MEMORY] = CAPS(max_memory, RKP_BYTES),
	[RDMAKPERF_A_CAPS_OPAQUE_DEVICE_MEMORY] = CAPS(opaque_device_memory, RKP_FLAG),
	[RDMAKPERF_A_CAPS_RC_ONLY] = CAPS(rc_only, RKP_FLAG),
	[RDMAKPERF_A_CAPS_NO_RDMA_CM] = CAPS(no_rdma_cm, RKP_FLAG),
	[RDMAKPERF_A_CAPS_NO_EMPTY_MESSAGES] = CAPS(no_empty_messages, RKP_FLAG),
	[RDMAKPERF_A_CAPS_NO_SG_LISTS] = CAPS(no_sg_lists, RKP_FLAG),
	[RDMAKPERF_A_CAPS_WRITE_CQES] = CAPS(write_cqes, RKP_FLAG),
	[RDMAKPERF_A_CAPS_PEERMEM] = CAPS(peermem, RKP_FLAG),
	[RDMAKPERF_A_CAPS_ODP_RC] = CAPS(odp_rc, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_ODP_UD] = CAPS(odp_ud, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_DMA] = CAPS(max_dma, RKP_BYTES),
	[RDMAKPERF_A_CAPS_COMP_VECTORS] = CAPS(comp_vectors, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_MODERATION_COUNT] = CAPS(max_moderation_count, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_MODERATION_US] = CAPS(max_moderation_us, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_ADAPTIVE_MODERATION] = CAPS(adaptive_moderation, RKP_FLAG),
	[RDMAKPERF_A_CAPS_DRIVER] = CAPS(driver, RKP_NAME),
	[RDMAKPERF_A_CAPS_QUIRKS] = CAPS(quirks, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_MAX_TOTAL_OUTS] = CAPS(max_total_outs, RKP_NUMBER),
	[RDMAKPERF_A_CAPS_SOFTWARE] = CAPS(software, RKP_FLAG),
	[RDMAKPERF_A_CAPS_ACTIVE_MTU] = CAPS(active_mtu, RKP_BYTES),
	[RDMAKPERF_A_CAPS_MAX_MESSAGE] = CAPS(max_message, RKP_BYTES),
};

#define ADDRESS(...) RKP_FIELD(rkp_address, __VA_ARGS__)

static const struct rkp_field address_fields[] = {
	[RDMAKPERF_A_ADDRESS_LID] = ADDRESS(lid, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	[RDMAKPERF_A_ADDRESS_GID] = ADDRESS(gid, RKP_ADDRESS),
	[RDMAKPERF_A_ADDRESS_PSN] = ADDRESS(psn, RKP_NUMBER, RKP_RANGE(0, 0xffffff)),
	[RDMAKPERF_A_ADDRESS_IP] = ADDRESS(ip, RKP_ADDRESS),
	[RDMAKPERF_A_ADDRESS_CM_PORT] = ADDRESS(cm_port, RKP_NUMBER, RKP_RANGE(0, 0xffff)),
	[RDMAKPERF_A_ADDRESS_TOKEN] = ADDRESS(token, RKP_NUMBER),
	[RDMAKPERF_A_ADDRESS_OUTS] = ADDRESS(outs, RKP_NUMBER),
};

#define REGION(...) RKP_FIELD(rkp_region, __VA_ARGS__)

static const struct rkp_field region_fields[] = {
	[RDMAKPERF_A_REGION_ADDR] = REGION(addr, RKP_NUMBER),
	[RDMAKPERF_A_REGION_RKEY] = REGION(rkey, RKP_NUMBER),
	[RDMAKPERF_A_REGION_PAGE_SIZE] = REGION(page_size, RKP_BYTES),
	[RDMAKPERF_A_REGION_FENCE_ADDR] =
		RKP_NAMED_FIELD("fence_addr", rkp_region, flush_addr, RKP_NUMBER),
	[RDMAKPERF_A_REGION_FENCE_RKEY] =
		RKP_NAMED_FIELD("fence_rkey", rkp_region, flush_rkey, RKP_NUMBER),
};

#define COUNTER(member) RKP_FIELD(rkp_counters, member, RKP_NUMBER)

static const struct rkp_field counters_fields[] = {
	[RDMAKPERF_A_COUNTERS_SENT] = COUNTER(sent),
	[RDMAKPERF_A_COUNTERS_RECEIVED] = COUNTER(received),
	[RDMAKPERF_A_COUNTERS_MESSAGES] = COUNTER(messages),
	[RDMAKPERF_A_COUNTERS_LOST] = COUNTER(lost),
	[RDMAKPERF_A_COUNTERS_ELAPSED_NS] = COUNTER(elapsed_ns),
	[RDMAKPERF_A_COUNTERS_IMMEDIATES] = COUNTER(immediates),
	[RDMAKPERF_A_COUNTERS_PAYLOADS] = COUNTER(payloads),
	[RDMAKPERF_A_COUNTERS_SAMPLES] = COUNTER(samples),
	[RDMAKPERF_A_COUNTERS_MIN_NS] = COUNTER(min_ns),
	[RDMAKPERF_A_COUNTERS_MAX_NS] = COUNTER(max_ns),
	[RDMAKPERF_A_COUNTERS_SUM_NS] = COUNTER(sum_ns),
	[RDMAKPERF_A_COUNTERS_SQUARES_LOW] = COUNTER(squares_low),
	[RDMAKPERF_A_COUNTERS_SQUARES_HIGH] = COUNTER(squares_high),
	[RDMAKPERF_A_COUNTERS_STARTED_NS] = COUNTER(started_ns),
	[RDMAKPERF_A_COUNTERS_CPU_NS] = COUNTER(cpu_ns),
	[RDMAKPERF_A_COUNTERS_CLOCK_NS] = COUNTER(clock_ns),
	[RDMAKPERF_A_COUNTERS_MAP_NS] = COUNTER(map_ns),
	[RDMAKPERF_A_COUNTERS_REGISTER_NS] = COUNTER(register_ns),
	[RDMAKPERF_A_COUNTERS_POST_NS] = COUNTER(post_ns),
	[RDMAKPERF_A_COUNTERS_WAIT_NS] = COUNTER(wait_ns),
	[RDMAKPERF_A_COUNTERS_INVALIDATE_NS] = COUNTER(invalidate_ns),
	[RDMAKPERF_A_COUNTERS_BOUNCED] = COUNTER(bounced),
	[RDMAKPERF_A_COUNTERS_STOPPED_NS] = COUNTER(stopped_ns),
	[RDMAKPERF_A_COUNTERS_ARRIVALS] = COUNTER(arrivals),
	[RDMAKPERF_A_COUNTERS_PEAK_MESSAGES] = COUNTER(peak_messages),
	[RDMAKPERF_A_COUNTERS_PEAK_NS] = COUNTER(peak_ns),
	[RDMAKPERF_A_COUNTERS_PAUSED] = COUNTER(paused),
	[RDMAKPERF_A_COUNTERS_READS] = COUNTER(reads),
	[RDMAKPERF_A_COUNTERS_OPEN_NS] = COUNTER(open_ns),
	[RDMAKPERF_A_COUNTERS_CONNECT_NS] = COUNTER(connect_ns),
	[RDMAKPERF_A_COUNTERS_MEMORY_NS] = COUNTER(memory_ns),
	[RDMAKPERF_A_COUNTERS_CLOSE_NS] = COUNTER(close_ns),
	[RDMAKPERF_A_COUNTERS_COMP_VECTOR] = COUNTER(comp_vector),
	[RDMAKPERF_A_COUNTERS_HANDLER_CPU] = COUNTER(handler_cpu),
	[RDMAKPERF_A_COUNTERS_EVENTS] = COUNTER(events),
	[RDMAKPERF_A_COUNTERS_LOCAL_EVENTS] = COUNTER(local_events),
};

const char *const rkp_state_names[] = {
	"opening", "open", "connecting", "ready", "running", "sent", "done", "stopped",
};

const char *const rkp_cause_names[] = {
	"none",	   "stopped",	  "removed",	"system",	"refused", "completion", "cm",
	"stalled", "payload",	  "immediate",	"no_immediate", "length",  "count",	 "tag",
	"fetched", "fetched_sum", "final_word", "protocol",	"gap",	   "copy",	 "inline",
};

const char *const rkp_step_names[] = {
	"open_device",	   "alloc_pd", "create_cq",	  "create_qp",	   "alloc_memory",
	"register_memory", "listen",   "resolve_address", "resolve_route", "connect",
	"post_receives",   "greet",    "warm_up",	  "measure",	   "finish",
};

#define ERROR(...) RKP_FIELD(rkp_error, __VA_ARGS__)

static const struct rkp_field error_fields[] = {
	[RDMAKPERF_A_ERROR_CAUSE] = ERROR(cause, RKP_CHOICE, RKP_NAMES(rkp_cause_names)),
	[RDMAKPERF_A_ERROR_STEP] = ERROR(step, RKP_CHOICE, RKP_NAMES(rkp_step_names)),
	[RDMAKPERF_A_ERROR_CODE] = ERROR(code, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_DETAIL] = ERROR(detail, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_EVENT] = ERROR(event, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_QP] = ERROR(qp, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_MESSAGE] = ERROR(message, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_OFFSET] = ERROR(offset, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_EXPECTED] = ERROR(expected, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_ACTUAL] = ERROR(actual, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_POSTED] = ERROR(posted, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_COMPLETED] = ERROR(completed, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_RECEIVED] = ERROR(received, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_CREDITS] = ERROR(credits, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_PEER_RANK] = ERROR(peer_rank, RKP_NUMBER),
	[RDMAKPERF_A_ERROR_WORD] = ERROR(word, RKP_NUMBER),
};

static const struct rkp_field pair_fields[] = {
	[RDMAKPERF_A_PAIR_SENT] = RKP_FIELD(rkp_pair, sent, RKP_NUMBER),
	[RDMAKPERF_A_PAIR_MESSAGES] = RKP_FIELD(rkp_pair, messages, RKP_NUMBER),
	[RDMAKPERF_A_PAIR_ELAPSED_NS] = RKP_FIELD(rkp_pair, elapsed_ns, RKP_NUMBER),
	[RDMAKPERF_A_PAIR_TALLY] = RKP_FIELD(rkp_pair, tally, RKP_NUMBER),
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
const struct rkp_record rkp_pair_record = RKP_RECORD(rkp_pair, pair_fields);
