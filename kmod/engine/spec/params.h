/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The spec: the parameters of one run of one test, which are the same on every rank.
 * uapi/rdmakperf.yaml documents each parameter.
 */
#ifndef RKP_ENGINE_SPEC_PARAMS_H
#define RKP_ENGINE_SPEC_PARAMS_H

#include "engine/spec/record.h"

#define RKP_NR_TESTS (RDMAKPERF_TEST_MAX + 1)
#define RKP_NR_MEMORIES (RDMAKPERF_MEMORY_SHARED + 1)

/* How work requests are queued, posted and signaled. */
struct rkp_queue_params {
	u32 tx_depth;
	u32 rx_depth;
	u32 post_list;
	u32 cq_mod;
	u32 inline_size;
};

/* Where a CQ comes from, and how it raises events. */
struct rkp_cq_params {
	u32 cq_pool;
	u32 comp_vector;
	u32 force_comp_vector;
	u32 cq_moderation; /* enum rdmakperf_moderation */
	u32 cq_moderation_count;
	u32 cq_moderation_us;
};

/* How a back end connects its QPs. */
struct rkp_conn_params {
	u32 connection; /* enum rdmakperf_transport */
	u32 rdma_cm;
	u32 mtu;
	u32 sl;
	u32 tclass;
	u32 force_tclass;
	u32 hop_limit;
	u32 outs;
	u32 qp_timeout;
	u32 retry_count;
};

/* How a message is gathered and scattered. */
struct rkp_sgl_params {
	struct rkp_list iov;
	struct rkp_list recv_iov;
	u32 iov_stride;
	u32 recv_iov_stride;
	u32 max_sge;
};

/* Where the buffers are, and whether they are copied through bounce buffers. */
struct rkp_mem_params {
	u32 sendmem; /* enum rdmakperf_memory */
	u32 recvmem;
	u32 stage_send;
	u32 stage_recv;
	u32 odp;
	u32 strict_ordering;
};

/* Each of the next six belongs to one protocol. */
struct rkp_atomic_params {
	u32 one_sided;
	u32 emulate;
	u32 shared_word;
};

struct rkp_tag_params {
	u32 wildcard;
	u32 probe;
	u32 eager_limit;
};

struct rkp_stream_params {
	u32 recv_data;
};

struct rkp_io_params {
	u32 registration; /* enum rdmakperf_registration */
	u32 invalidate; /* enum rdmakperf_invalidate */
	u32 registrar; /* enum rdmakperf_registrar */
	u32 srq;
	u32 breakdown;
	u32 in_capsule;
	u32 split;
	u32 rwmixread;
};

struct rkp_pipeline_params {
	u32 threshold;
	u32 buffers;
	u32 buffer_size;
};

struct rkp_datatype_params {
	struct rkp_list fields;
	u32 first_layout;
};

/* Only user space reads these. They are part of the netlink ABI. */
struct rkp_user_params {
	u32 use_old_post_send;
	u32 no_gpu;
};

struct rkp_spec {
	/* What is sent, and for how long. */
	u32 test; /* enum rdmakperf_test */
	u32 size;
	u32 recv_size;
	u32 warmup;
	u64 iterations;
	u64 duration_ns;
	u64 margin_ns;
	u32 first_size;
	u32 peak;

	/* Who sends to whom. */
	u32 ranks;
	u32 lanes;
	u32 qps;
	u32 bidirectional;
	u32 no_self;
	u32 bare;

	/* How the loop is paced, and how it waits. */
	u32 rate;
	u32 burst;
	u64 byte_rate;
	u32 poll; /* enum rdmakperf_poll */
	u64 timeout_ns;
	u64 interval_ns;

	/* How the data is checked. */
	u32 seed;
	u32 verify;
	u32 opaque;
	u32 inject; /* enum rdmakperf_inject */
	u64 inject_at;

	u32 lkey; /* enum rdmakperf_lkey */
	struct rkp_queue_params queue;
	struct rkp_cq_params cq;
	struct rkp_conn_params conn;
	struct rkp_sgl_params sgl;
	struct rkp_mem_params mem;
	struct rkp_atomic_params atomic;
	struct rkp_tag_params tag;
	struct rkp_stream_params stream;
	struct rkp_io_params io;
	struct rkp_pipeline_params pipeline;
	struct rkp_datatype_params datatype;
	struct rkp_user_params user;
};

/**
 * struct rkp_spec_error - why a spec cannot run
 * @attr: the parameter to change, as an RDMAKPERF_A_SPEC_* attribute
 * @text: a static string, which the module returns in the extended ack
 * @wanted: the amount that is out of range, or 0 if @text is not about an amount
 * @limit: the bound that @wanted is beyond
 */
struct rkp_spec_error {
	unsigned int attr;
	const char *text;
	u64 wanted;
	u64 limit;
};

extern const char *const rkp_test_names[RKP_NR_TESTS];
extern const char *const rkp_registrar_names[RDMAKPERF_REGISTRAR_REG_MR + 1];
extern const char *const rkp_memory_names[RKP_NR_MEMORIES];
extern const struct rkp_record rkp_spec_record;

/* Both fill in @err and return -EINVAL, so that a check can end with the call. */
static inline int rkp_spec_reject_limit(struct rkp_spec_error *err, unsigned int attr,
					const char *text, u64 wanted, u64 limit)
{
	*err = (struct rkp_spec_error){ attr, text, wanted, limit };
	return -EINVAL;
}

static inline int rkp_spec_reject(struct rkp_spec_error *err, unsigned int attr, const char *text)
{
	return rkp_spec_reject_limit(err, attr, text, 0, 0);
}

#endif /* RKP_ENGINE_SPEC_PARAMS_H */
