/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The plain verbs that the cases are written in, which each world implements. A case names an
 * object by its index, and memory by its offset in the one buffer. The constants have the values
 * of the uverbs ABI, which both worlds use, so they pass through unchanged.
 */
#ifndef RKP_ENGINE_SELFTEST_VERBS_H
#define RKP_ENGINE_SELFTEST_VERBS_H

#include "engine/core/qp_attr.h"
#include "engine/selftest/selftest.h"

#define ST_BUFFER_PAGES 32
#define ST_MAX_WRS 32 /* that a case may refer to at one time, and so in a list */
#define ST_MAX_SGE 256
#define ST_MAX_POLL 8
#define ST_MAX_INLINE 1024
#define ST_MAX_PRIVATE_DATA 256
#define ST_NR_PDS 2

/* A sends to B, and C to D. Each has a CQ and an rdma_cm id of the same index. */
enum rkp_st_qp_id {
	ST_A,
	ST_B,
	ST_C,
	ST_D,
	ST_SPARE, /* this QP registers memory if no other can, and this id listens */
	ST_NR_QPS,
	ST_THE_SRQ = ST_NR_QPS, /* takes the place of a QP in post_recv() */
};

/* All are in PD 0. */
enum rkp_st_mr_id {
	ST_LOCAL, /* the requester's memory */
	ST_REMOTE, /* the responder's memory */
	ST_FAST, /* is registered by a WR; in user space it is an MW within ST_REMOTE */
	ST_NR_MRS,
};

enum rkp_st_op {
	ST_WRITE,
	ST_WRITE_IMM,
	ST_SEND,
	ST_SEND_IMM,
	ST_READ,
	ST_CSWAP,
	ST_FADD,
	ST_LOCAL_INV,
	ST_REG, /* IBV_WR_BIND_MW, which the kernel replaces by IB_WR_REG_MR */
	ST_SEND_INV,
	ST_READ_INV = 11,
	ST_RECV,
};

enum rkp_st_wc_opcode {
	ST_WC_SEND,
	ST_WC_WRITE,
	ST_WC_READ,
	ST_WC_CSWAP,
	ST_WC_FADD,
	ST_WC_REG, /* IBV_WC_BIND_MW, or IB_WC_REG_MR */
	ST_WC_LOCAL_INV,
	ST_WC_RECV = 128,
	ST_WC_RECV_WRITE_IMM,
};

enum rkp_st_status {
	ST_SUCCESS,
	ST_LOC_LEN_ERR,
	ST_LOC_PROT_ERR = 4,
	ST_WR_FLUSH_ERR,
	ST_REM_INV_REQ_ERR = 9,
	ST_REM_ACCESS_ERR,
	ST_REM_OP_ERR,
	ST_RETRY_EXC_ERR,
	ST_RNR_RETRY_EXC_ERR,
};

enum rkp_st_send_flags {
	ST_FENCE = BIT(0),
	ST_SIGNALED = BIT(1),
	ST_SOLICITED = BIT(2),
	ST_INLINE = BIT(3),
};

enum rkp_st_access {
	ST_LOCAL_WRITE = BIT(0),
	ST_REMOTE_WRITE = BIT(1),
	ST_REMOTE_READ = BIT(2),
	ST_REMOTE_ATOMIC = BIT(3),
	ST_MW_BIND = BIT(4),
};

/* These are the kernel's values. libibverbs has only the first two, as a boolean. */
enum rkp_st_arm_flags {
	ST_ARM_SOLICITED = BIT(0),
	ST_ARM_NEXT = BIT(1),
	ST_ARM_REPORT_MISSED = BIT(2),
};

enum rkp_st_event {
	ST_CQ_ERR,
	ST_QP_FATAL,
	ST_QP_REQ_ERR,
	ST_QP_ACCESS_ERR,
	ST_COMM_EST,
	ST_SQ_DRAINED,
	ST_SRQ_LIMIT_REACHED = 15,
	ST_LAST_WQE_REACHED,
	ST_NR_EVENTS,
};

enum rkp_st_cm_event {
	ST_CM_ADDR_RESOLVED,
	ST_CM_ADDR_ERROR,
	ST_CM_ROUTE_RESOLVED,
	ST_CM_ROUTE_ERROR,
	ST_CM_CONNECT_REQUEST,
	ST_CM_CONNECT_RESPONSE,
	ST_CM_CONNECT_ERROR,
	ST_CM_UNREACHABLE,
	ST_CM_REJECTED,
	ST_CM_ESTABLISHED,
	ST_CM_DISCONNECTED,
	ST_NR_CM_EVENTS,
};

/* clang-format off */
#define ST_SAME(ours, theirs) ((int)(ours) == (int)(theirs))

/* A world's prefix is IB or IBV. The last value of each run stands for those before it. */
#define ST_CHECK_ABI(p) \
	static_assert(ST_SAME(ST_LOCAL_INV, p##_WR_LOCAL_INV) && \
		      ST_SAME(ST_SEND_INV, p##_WR_SEND_WITH_INV) && \
		      ST_SAME(ST_WC_LOCAL_INV, p##_WC_LOCAL_INV) && \
		      ST_SAME(ST_WC_RECV_WRITE_IMM, p##_WC_RECV_RDMA_WITH_IMM) && \
		      ST_SAME(ST_RNR_RETRY_EXC_ERR, p##_WC_RNR_RETRY_EXC_ERR) && \
		      ST_SAME(ST_INLINE, p##_SEND_INLINE) && \
		      ST_SAME(ST_MW_BIND, p##_ACCESS_MW_BIND) && \
		      ST_SAME(ST_LAST_WQE_REACHED, p##_EVENT_QP_LAST_WQE_REACHED) && \
		      ST_SAME(ST_CM_DISCONNECTED, RDMA_CM_EVENT_DISCONNECTED) && \
		      ST_SAME(RKP_QPS_ERR, p##_QPS_ERR) && \
		      ST_SAME(RKP_QP_DEST_QPN, p##_QP_DEST_QPN) && \
		      ST_SAME(p##_QPT_RC + RDMAKPERF_TRANSPORT_UD, p##_QPT_UD), \
		      "a constant of the verbs has moved")
/* clang-format on */

/* Who polls a CQ. All but the first are the kernel's ib_alloc_cq() or ib_cq_pool_get(). */
enum rkp_st_poll {
	ST_POLL_BARE,
	ST_POLL_DIRECT,
	ST_POLL_SOFTIRQ,
	ST_POLL_WORKQUEUE,
	ST_POLL_UNBOUND,
	ST_POLL_POOL,
};

enum rkp_st_cm_call {
	ST_CM_BIND, /* creates the id */
	ST_CM_LISTEN,
	ST_CM_RESOLVE_ADDR, /* of ST_SPARE */
	ST_CM_RESOLVE_ROUTE,
	ST_CM_CONNECT,
	ST_CM_ACCEPT,
	ST_CM_REJECT,
	ST_CM_DISCONNECT,
};

/* What the device and its port advertise. No quirk is applied to it. */
struct rkp_st_device {
	bool kernel;
	bool iwarp;
	bool infiniband;
	bool atomics;
	bool invalidates;
	bool sg_gaps;
	bool rnr_naks;
	bool resizes_srq;
	u32 mtu;
	u32 lid;
	u32 nr_vectors;
	u32 max_qp_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_sge_rd;
	u32 max_cqe;
	u32 max_qp_rd_atom;
	u32 max_qp_init_rd_atom;
	u32 max_srq_wr;
	u32 max_srq_sge;
	u32 max_mr_pages;
	u64 page_sizes;
};

/* A part of the buffer. */
struct rkp_st_range {
	u32 offset;
	u32 length;
};

/* It is @ranges without their first @skip bytes. */
struct rkp_st_list {
	const struct rkp_st_range *ranges;
	u32 count;
	u32 skip;
};

/* This has the layout of both worlds' SGE. */
struct rkp_st_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

struct rkp_st_wr {
	/* These are posted. */
	struct rkp_st_wr *next;
	u64 id;
	enum rkp_st_op op;
	u32 flags;
	struct rkp_st_sge *sges;
	u32 nr_sges;
	u32 imm;
	u64 remote_addr;
	u64 compare_add;
	u64 swap;
	u32 rkey; /* also the key to invalidate, or to register with */
	u32 qkey; /* a datagram goes to QP B */
	enum rkp_st_mr_id mr; /* to register, with the rights and the address that it has now */

	/* These say what should happen. A receive has only @remote. */
	enum rkp_st_qp_id qp;
	u32 length;
	struct rkp_st_list local;
	struct rkp_st_list remote;

	/* The pointers above start at these. */
	struct rkp_st_sge sge;
	struct rkp_st_range local_range;
	struct rkp_st_range remote_range;
};

struct rkp_st_wc {
	u64 id;
	u32 status;
	u32 opcode;
	u32 byte_len;
	u32 qp_num;
	u32 imm;
	u32 invalidated_rkey;
	u32 src_qp;
	u32 slid;
	bool with_imm;
	bool with_inv;
	bool with_grh;
};

struct rkp_st_qp_attr {
	u32 state;
	u32 access;
	u32 mtu; /* in bytes */
	u32 dest_qpn;
	u32 psn; /* of both directions */
	u32 max_rd_atomic;
	u32 max_dest_rd_atomic;
	u32 min_rnr_timer;
	u32 timeout;
	u32 retry_cnt;
	u32 rnr_retry;
	bool sq_draining; /* only a query sets it */
};

/* A case may change an object's members until it is created, which updates the sizes. */
struct rkp_st_qp {
	enum rdmakperf_transport transport;
	u32 pd;
	u32 send_cq;
	u32 recv_cq;
	bool srq;
	bool signal_all;
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_inline;

	u32 num; /* 0 until it is created */
	struct rkp_st_qp_attr attr; /* what modify_qp() sets */
	bool events[ST_NR_EVENTS];
};

struct rkp_st_cq {
	enum rkp_st_poll poll;
	u32 entries;
	u32 vector;

	bool created;
	bool called_in_verb; /* its completion handler ran inside one of our calls */
	u32 wakeups;
	bool events[ST_NR_EVENTS];
};

struct rkp_st_srq {
	u32 max_wr;
	u32 max_sge;
	bool events[ST_NR_EVENTS];
};

struct rkp_st_mr {
	struct rkp_st_range range;
	u32 access;
	u64 iova; /* if this is set before reg_mr(), the MR gets that address */
	u64 length; /* as mapped */
	u32 lkey;
	u32 rkey;
};

/* The parameters of a connection, in a call or an event. */
struct rkp_st_cm_param {
	const void *data;
	u32 length;
	u32 responder_resources;
	u32 initiator_depth;
};

/* What an id's events have brought. The job's monitor protects it. */
struct rkp_st_cm_id {
	u32 events; /* a bit for each */
	int status; /* of the last one that had any */
	struct rkp_st_cm_param param;
	u8 data[ST_MAX_PRIVATE_DATA];
};

/* One case while it runs. Handlers write the events and the wake-ups, with WRITE_ONCE(). */
struct rkp_st {
	struct rkp_job *job;
	const struct rkp_st_case *c;
	const struct rkp_st_verbs *verbs;
	struct rkp_st_result result;
	char step[RKP_NAME_SIZE]; /* what the case is trying, for the reason */
	u64 timeout_ns;

	/* open() sets these. */
	struct rkp_st_device dev;
	u8 *buffer;
	u64 dma; /* of the buffer, in the kernel */
	u32 dma_lkey;

	u8 *expected; /* what the buffer should hold */
	struct rkp_st_qp qps[ST_NR_QPS];
	struct rkp_st_cq cqs[ST_NR_QPS];
	struct rkp_st_srq srq;
	struct rkp_st_mr mrs[ST_NR_MRS];
	struct rkp_st_cm_id ids[ST_NR_QPS];
	u8 private_data[ST_MAX_PRIVATE_DATA]; /* starts with a random token */
	enum rkp_st_qp_id passive; /* the id that the next request gets */

	struct rkp_st_wr wrs[ST_MAX_WRS]; /* a ring */
	u32 nr_wrs;
	struct rkp_st_wc wc; /* the last one */
	struct rkp_st_sge sges[ST_MAX_SGE + 1];
	struct rkp_st_range ranges[ST_MAX_SGE];
	u8 inline_data[ST_MAX_INLINE];
};

/*
 * A call returns 0 or a negative errno, unless it says otherwise, and checks nothing that the
 * driver should. close() destroys whatever exists, also after open() has failed.
 */
struct rkp_st_verbs {
	size_t size; /* of the world's own struct, which starts with a struct rkp_st */

	int (*open)(struct rkp_st *st);
	void (*close)(struct rkp_st *st);
	/* Sleeps for about that long, or less if there is an event to record. */
	void (*sleep)(struct rkp_st *st, u32 us);
	/* Optional. It hands the whole buffer to the CPU or to the device. */
	void (*sync)(struct rkp_st *st, bool for_cpu);

	int (*create_cq)(struct rkp_st *st, u32 cq);
	/* Returns what the driver does. @wcs has room for ST_MAX_POLL, which exceeds @count. */
	int (*poll_cq)(struct rkp_st *st, u32 cq, u32 count, struct rkp_st_wc *wcs);
	/* Returns what the driver does. */
	int (*req_notify_cq)(struct rkp_st *st, u32 cq, u32 flags);

	int (*create_srq)(struct rkp_st *st);
	/* A value of 0 is left out of the mask. */
	int (*modify_srq)(struct rkp_st *st, u32 max_wr, u32 limit);
	int (*query_srq)(struct rkp_st *st, u32 *limit);

	/* This resolves the port's own address, for the QPs that rdma_cm does not connect. */
	int (*create_ah)(struct rkp_st *st);
	/* If the id of that index exists, the QP belongs to it. */
	int (*create_qp)(struct rkp_st *st, u32 qp);
	int (*modify_qp)(struct rkp_st *st, u32 qp, int mask);
	int (*query_qp)(struct rkp_st *st, u32 qp, struct rkp_st_qp_attr *attr);
	/* On failure, @bad is the index in the list that the driver blames, or else -1. */
	int (*post_send)(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad);
	int (*post_recv)(struct rkp_st *st, u32 qp, const struct rkp_st_wr *wr, int *bad);

	/* Only user space has this. The kernel needs the next two, and then an ST_REG WR. */
	int (*reg_mr)(struct rkp_st *st, u32 mr);
	int (*alloc_mr)(struct rkp_st *st, u32 mr, u32 max_pages, bool gaps);
	/* Returns how many ranges it has mapped, and sets the MR's address and length. */
	int (*map_mr)(struct rkp_st *st, u32 mr, const struct rkp_st_list *list, u32 page_size);
	int (*dereg_mr)(struct rkp_st *st, u32 mr);

	int (*cm)(struct rkp_st *st, u32 id, enum rkp_st_cm_call call,
		  const struct rkp_st_cm_param *param);

	/* Only the kernel has these. finish_rw() follows the completion of post_rw() on QP A. */
	int (*drain_qp)(struct rkp_st *st, u32 qp);
	int (*post_rw)(struct rkp_st *st, const struct rkp_st_wr *wr);
	int (*finish_rw)(struct rkp_st *st);
};

static inline u32 rkp_st_buffer_size(void)
{
	return ST_BUFFER_PAGES * rkp_page_size();
}

static inline bool rkp_st_is_atomic(enum rkp_st_op op)
{
	return op == ST_CSWAP || op == ST_FADD;
}

static inline bool rkp_st_has_imm(enum rkp_st_op op)
{
	return op == ST_SEND_IMM || op == ST_WRITE_IMM;
}

static inline bool rkp_st_uses_cm(const struct rkp_st *st)
{
	return st->dev.iwarp || st->c->needs & ST_CM;
}

/* @events is that of a QP, a CQ or the SRQ. Any context may call this. */
static inline void rkp_st_record_event(bool *events, u32 event)
{
	if (event < ST_NR_EVENTS)
		WRITE_ONCE(events[event], true);
}

/* These need the job's monitor. A request that is not the case's own must be rejected. */
bool rkp_st_is_own_request(const struct rkp_st *st, const struct rkp_st_cm_param *param);
void rkp_st_record_cm_event(struct rkp_st *st, u32 id, u32 event, int status,
			    const struct rkp_st_cm_param *param);

#endif /* RKP_ENGINE_SELFTEST_VERBS_H */
