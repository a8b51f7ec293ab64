/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The records, other than the spec, that pass between a job and its owner. Each mirrors the
 * attribute set of the same name in uapi/rdmakperf.yaml, which documents its fields.
 */
#ifndef RKP_ENGINE_SPEC_ABI_H
#define RKP_ENGINE_SPEC_ABI_H

#include "engine/spec/record.h"

#define RKP_BUS_ADDRESS_SIZE 20

/* Where a job runs: its device, port and CPU, its rank and lane, and any memory of its owner. */
struct rkp_place {
	u64 source_addr;
	u64 sink_addr;
	char device[RKP_NAME_SIZE];
	u8 ip[RKP_ADDRESS_SIZE];
	u32 port;
	u32 gid_index;
	u32 pkey_index;
	u32 ifindex;
	u32 rank;
	u32 cpu;
	u32 lane;
	u32 null_path;
	u32 source_fd;
	u32 sink_fd;
	u32 comp_vector;
	u32 pause;
	u32 quirks;
	u32 no_quirks;
	/* Only the owner uses this: a GPU's index or bus address, or "" for the nearest. */
	char gpu[RKP_BUS_ADDRESS_SIZE];
};

/* What a back end and its device offer a job. */
struct rkp_caps {
	u64 max_region;
	u64 max_io;
	u64 max_memory;
	u64 max_dma;
	u32 iwarp;
	u32 max_qps;
	u32 max_depth;
	u32 max_cqe;
	u32 max_outs;
	u32 signals_all;
	u32 null_path;
	u32 max_sge;
	u32 max_read_sge;
	u32 posts_atomics;
	u32 serves_atomics;
	u32 writes_only;
	u32 events;
	u32 callbacks;
	u32 registrar;
	u32 max_srq_depth;
	u32 device_memory;
	u32 shared_memory;
	u32 imports;
	u32 stages;
	u32 relaxed_ordering;
	u32 max_jobs;
	u32 opaque_device_memory;
	u32 rc_only;
	u32 no_rdma_cm;
	u32 no_empty_messages;
	u32 no_sg_lists;
	u32 write_cqes;
	u32 peermem;
	u32 odp_rc;
	u32 odp_ud;
	u32 comp_vectors;
	u32 max_moderation_count;
	u32 max_moderation_us;
	u32 adaptive_moderation;
	u32 quirks;
	u32 max_total_outs;
	u32 software;
	u32 active_mtu;
	u32 max_message;
	char driver[RKP_NAME_SIZE];
};

/* Returns the allocator that memory of this kind comes from. */
static inline enum rdmakperf_provider rkp_caps_allocator(const struct rkp_caps *caps,
							 enum rdmakperf_memory kind)
{
	if (kind == RDMAKPERF_MEMORY_DEVICE)
		return caps->device_memory;
	return kind == RDMAKPERF_MEMORY_SHARED ? caps->shared_memory : RDMAKPERF_PROVIDER_HOST;
}

/* What a peer needs, besides the QP numbers, to connect to a job. */
struct rkp_address {
	u8 gid[RKP_ADDRESS_SIZE];
	u8 ip[RKP_ADDRESS_SIZE];
	u32 lid;
	u32 psn;
	u32 cm_port;
	u32 token;
	u32 outs;
};

/* The memory that a peer may access. The YAML calls the flush fields fence-addr and fence-rkey. */
struct rkp_region {
	u64 addr;
	u32 rkey;
	u32 page_size;
	u64 flush_addr;
	u32 flush_rkey;
};

/* What a job has done and measured. */
struct rkp_counters {
	u64 sent;
	u64 received;
	u64 messages;
	u64 lost;
	u64 elapsed_ns;
	u64 immediates;
	u64 payloads;
	u64 samples;
	u64 min_ns;
	u64 max_ns;
	u64 sum_ns;
	u64 squares_low;
	u64 squares_high;
	u64 started_ns;
	u64 cpu_ns;
	u64 clock_ns;
	u64 map_ns;
	u64 register_ns;
	u64 post_ns;
	u64 wait_ns;
	u64 invalidate_ns;
	u64 bounced;
	u64 stopped_ns;
	u64 arrivals;
	u64 peak_messages;
	u64 peak_ns;
	u64 paused;
	u64 reads;
	u64 open_ns;
	u64 connect_ns;
	u64 memory_ns;
	u64 close_ns;
	u64 comp_vector;
	u64 handler_cpu;
	u64 events;
	u64 local_events;
};

/* The first thing that went wrong in a job. */
struct rkp_error {
	u32 cause;
	u32 step;
	u32 code;
	u32 detail;
	u32 event;
	u32 qp;
	u32 offset;
	u32 peer_rank;
	u64 message;
	u64 expected;
	u64 actual;
	u64 posted;
	u64 completed;
	u64 received;
	u64 credits;
	u64 word;
};

/* What a job has sent to one of its peers. */
struct rkp_pair {
	u64 sent;
	u64 messages;
	u64 elapsed_ns;
	u64 tally;
};

/* One bucket of a latency histogram. */
struct rkp_bucket {
	u64 ns;
	u64 count;
};

extern const char *const rkp_allocator_names[RDMAKPERF_PROVIDER_GAUDI + 1];
extern const char *const rkp_state_names[RDMAKPERF_STATE_STOPPED + 1];
extern const char *const rkp_step_names[RDMAKPERF_STEP_FINISH + 1];
extern const char *const rkp_cause_names[RDMAKPERF_CAUSE_INLINE + 1];
extern const struct rkp_record rkp_place_record, rkp_caps_record, rkp_address_record,
	rkp_region_record, rkp_counters_record, rkp_error_record, rkp_bucket_record,
	rkp_pair_record;

#endif /* RKP_ENGINE_SPEC_ABI_H */
