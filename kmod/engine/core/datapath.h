/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The data path, through which the engine posts, polls and reaches memory. A back end gives
 * the hot part as inline functions, which engine/loop/loop.h lists, and the rest in a
 * struct rkp_datapath_ops.
 */
#ifndef RKP_ENGINE_CORE_DATAPATH_H
#define RKP_ENGINE_CORE_DATAPATH_H

#include "engine/spec/setup.h"

struct rkp_lane;
struct rkp_qp;

/* Each back end defines these four. */
struct rkp_ctx; /* a job's device resources */
struct rkp_send_wr; /* a send WR, as the device takes it */
struct rkp_recv_wr; /* a receive WR, likewise */
struct rkp_wc; /* a completion, as the device gives it */

/* A wr_id holds the kind of WR, the index of its QP, and a number that depends on the kind. */
enum rkp_wr_kind {
	RKP_WR_RECV, /* the number is its slot */
	RKP_WR_DATA, /* the number is how many messages it completes */
	RKP_WR_CONTROL,
	RKP_WR_FLUSH,
};

static inline u64 rkp_wr_id(enum rkp_wr_kind kind, u32 qp, u32 number)
{
	return number * BIT_ULL(32) | qp << 2 | kind;
}

static inline enum rkp_wr_kind rkp_wr_id_kind(u64 id)
{
	return id & 3;
}

static inline u32 rkp_wr_id_qp(u64 id)
{
	return (u32)id >> 2;
}

static inline u32 rkp_wr_id_number(u64 id)
{
	return id >> 32;
}

/* This matches struct ib_sge and struct ibv_sge, so that a list goes to the device as it is. */
struct rkp_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

/* A work request, in terms that all back ends share. */
struct rkp_wr {
	u64 id;
	/* the operation; RKP_OP_NONE in a receive, and if struct rkp_io_ops has built the WR */
	enum rkp_op op;
	u32 qp; /* the index of the QP */
	enum rkp_area_id area; /* with @offset and @length, the local buffer */
	u32 length;
	u64 offset;
	struct rkp_sge *sg_list; /* must last until the WR is posted */
	u64 remote_addr; /* for a read, a write or an atomic */
	u32 rkey; /* for those too; for RKP_OP_SEND_INV, the key to invalidate */
	__be32 imm; /* the immediate data */
	u64 operand; /* what an atomic adds, or swaps in */
	u64 compare; /* what a compare-and-swap expects */
	u32 num_sge; /* if it is not 0, @sg_list takes the place of that buffer */
	bool inlined; /* the provider copies the data when it is posted */
	bool signaled; /* it asks for a completion; the loop passes this on */
};

/* To some NICs an SGE of length 0 means 2 GiB, but iWARP needs an SGE for every read. */
static inline int rkp_wr_num_sge(const struct rkp_wr *wr, const struct rkp_setup *setup)
{
	if (wr->num_sge)
		return (int)wr->num_sge;
	return wr->length || (setup->iwarp && wr->op == RKP_OP_READ) ? 1 : 0;
}

/* A decoded work completion. */
struct rkp_completion {
	u64 id;
	u32 status; /* 0, or an error, with which only @id and @vendor_error are valid */
	u32 vendor_error; /* the device's own code */
	u32 length; /* the bytes received */
	/* valid with @has_immediate; with @invalidated it is the key, in the CPU's order */
	__be32 immediate;
	bool has_immediate;
	bool is_write_imm; /* a write with immediate has consumed the receive */
	bool invalidated; /* a send with invalidate has consumed it */
};

/* How the CPU and the device address an area. */
struct rkp_area_map {
	void *cpu; /* its address, unless it has rkp_area.no_cpu_map */
	u64 iova; /* with @lkey, for SGEs */
	u32 lkey;
	u32 rkey; /* with @iova, for a peer, if the area allows remote access */
	bool needs_sync; /* the CPU may touch it only between two calls of rkp_datapath_ops.sync */
};

struct rkp_remote_buf {
	u64 addr;
	u32 rkey;
};

/**
 * struct rkp_io_ops - registration and data transfer for each I/O
 * @map: DMA-map an extent at the initiator; optional
 * @reg: register the extent, and fill in @buf
 * @invalidate: end that registration
 * @unmap: undo @map; optional
 * @transfer: at the target, post a read or a write of an extent; it is signaled if @wr has an
 *	id. With @more the next post on that QP follows at once, and may carry it.
 * @transfer_done: release what @transfer took; optional
 *
 * rkp_setup_io_extent() gives the memory that an @index stands for. The result is 0 or a
 * negative errno. @reg and @invalidate return 1 if they have made @send an unsignaled WR that
 * does the work once it is posted.
 */
struct rkp_io_ops {
	int (*map)(struct rkp_ctx *ctx, u32 index);
	int (*reg)(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send,
		   struct rkp_remote_buf *buf);
	int (*invalidate)(struct rkp_ctx *ctx, u32 index, struct rkp_send_wr *send);
	void (*unmap)(struct rkp_ctx *ctx, u32 index);
	int (*transfer)(struct rkp_ctx *ctx, u32 index, const struct rkp_wr *wr, bool more);
	void (*transfer_done)(struct rkp_ctx *ctx, u32 index);
};

/**
 * struct rkp_loop_ops - the entry points of engine/loop/, as compiled for one back end
 * @send_size: the size of its struct rkp_send_wr
 * @recv_size: the size of its struct rkp_recv_wr
 * @wc_size: the size of its struct rkp_wc
 * @init_sends: build the send WRs of a basic test for a QP
 * @post_wrs: post the first @count of &rkp_lane_tx.wrs
 * @post_control: post one signaled WR, or one receive, and leave those of the lane alone
 * @post_recvs: post all of a QP's consumed receives again; on an error it fails the job
 * @step: post what the pattern now allows on a QP; on an error it fails the job
 * @poll: poll once, and handle the completions; returns how many, or fails the job
 * @run: poll until &rkp_lane.running is false; on an error it fails the job
 */
struct rkp_loop_ops {
	size_t send_size;
	size_t recv_size;
	size_t wc_size;
	void (*init_sends)(struct rkp_lane *lane, struct rkp_qp *qp);
	int (*post_wrs)(struct rkp_lane *lane, struct rkp_qp *qp, u32 count);
	int (*post_control)(struct rkp_lane *lane, const struct rkp_wr *wr);
	int (*post_recvs)(struct rkp_lane *lane, struct rkp_qp *qp);
	int (*step)(struct rkp_lane *lane, struct rkp_qp *qp);
	int (*poll)(struct rkp_lane *lane);
	int (*run)(struct rkp_lane *lane);
};

/**
 * struct rkp_datapath_ops - the part of a data path that is not inline
 * @loop: always &rkp_loop, which engine/loop/loop.h defines
 * @get_map: describe an area, once all are registered
 * @sync: give a range to the CPU or back to the device; for &rkp_area_map.needs_sync
 * @copy: copy between @host and an area that has no CPU mapping; may sleep
 * @flush_copies: wait until those copies are done, for the device too; may sleep
 * @wait_cq_event: after an empty poll, arm the CQ or sleep for its event; for &rkp_caps.events
 * @run_in_cq: have the CQ's own context call &rkp_loop_ops.poll; for &rkp_caps.callbacks
 * @io: for &rkp_caps.registrar
 *
 * All after @get_map are needed only with what they name. Those that can fail return 0 or a
 * negative errno, and those that wait return within @timeout_ns.
 */
struct rkp_datapath_ops {
	const struct rkp_loop_ops *loop;
	struct rkp_area_map (*get_map)(struct rkp_ctx *ctx, enum rkp_area_id area);
	void (*sync)(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, u32 length,
		     bool for_cpu);
	int (*copy)(struct rkp_ctx *ctx, enum rkp_area_id area, u64 offset, void *host, u32 length,
		    bool to_area);
	int (*flush_copies)(struct rkp_ctx *ctx, enum rkp_area_id area);
	int (*wait_cq_event)(struct rkp_ctx *ctx, u64 timeout_ns);
	int (*run_in_cq)(struct rkp_ctx *ctx, u64 timeout_ns);
	struct rkp_io_ops io;
};

#endif /* RKP_ENGINE_CORE_DATAPATH_H */
