/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The data path: what a back end gives the engine, as static inline functions,
 * before it includes engine/drive.h. Nothing here is called indirectly.
 *
 * Types:
 *   struct rkp_ctx   a job's queues and registered areas
 *   struct rkp_send_wr   one prepared send request
 *   struct rkp_recv_wr   one prepared receive request
 *   struct rkp_wc     one completion, as the device gives it
 *
 * Requests lie in arrays. Preparing one links it to the next unless it is the
 * last, and posting one posts it and all that follow:
 *   void rkp_send_wr_init(path, send, request, last)    unsignalled
 *   void rkp_send_end_chain(send)                       makes it the last after all
 *   void rkp_send_move(path, send, bytes)               adds to a message's two addresses
 *   void rkp_send_wr_set_signaled(send, id), rkp_send_wr_clear_signaled(send)
 *   void rkp_send_set_immediate(send, network_order_value)
 *   void rkp_recv_wr_init(path, recv, request, last)
 *   int rkp_post_send(path, qp, first), rkp_post_recv(path, qp, first)
 *   int rkp_poll_cq(path, wcs, most)                  a count, or -errno
 *   struct rkp_completion rkp_wc_decode(wc)
 *
 * A prepared request can be given a scatter list in place of its one entry. A path
 * that has none includes engine/listless.h for these:
 *   struct rkp_sge_entry
 *   void rkp_entry_prepare(path, entry, request)
 *   void rkp_send_set_list(send, entries, count), rkp_recv_set_list(recv, entries, count)
 *
 * Where its caps have a registrar, a path defines RKP_PATH_HAS_IO and these, for one
 * slot of the layout's io_area, counted over all QPs. Each returns 0 or a negative
 * errno, or 1 if it has made @send a request, unsignalled, that does the rest:
 *   int rkp_io_map(path, slot)
 *   int rkp_io_register(path, slot, send, key)
 *   int rkp_io_invalidate(path, slot, send)
 *   void rkp_io_unmap(path, slot)
 * The target posts a read or write of a slot at once, signalled if it has an id:
 *   int rkp_io_transfer(path, slot, request)
 *   void rkp_io_transferred(path, slot)
 *   void rkp_send_invalidate(send, rkey)            makes a send one with invalidate
 *
 * Where its caps have events or callbacks, a path defines RKP_PATH_SLEEPS and these.
 * Both return by the time given:
 *   int rkp_path_sleep(path, most_ns)     after an empty poll; it may only arm the CQ
 *   int rkp_path_delegate(path, most_ns)  has the CQ's context call rkp_lane_poll()
 *
 * Where it has hidden areas, a path defines RKP_PATH_COPIES and these. They may sleep,
 * and return 0 or a negative errno. Copies are done, for the device too, once flushed:
 *   int rkp_path_copy(path, area, offset, host, length, inwards)
 *   int rkp_path_flush_copies(path, area)
 *
 * Other memory belongs to the device except between these two:
 *   void *rkp_path_to_cpu(path, area, offset, length)
 *   void rkp_path_to_device(path, area, offset, length)
 */
#ifndef RKP_ENGINE_PATH_H
#define RKP_ENGINE_PATH_H

#include "engine/core/job.h"

/* The Q_Key of every UD QP. Its top bit is clear, so it needs no privilege. */
#define RKP_QKEY 0x726b7066

/* 0.64 ms. Credits keep a receive posted, so this is only a safety net. */
#define RKP_MIN_RNR_TIMER 12
#define RKP_RNR_RETRY 6

/* Beyond one for each peer, whose QPs connect one at a time. */
#define RKP_CM_BACKLOG 8

/* The private data of a request through rdma_cm. Some protocols pad it. */
struct rkp_cm_request {
	__be32 token;
	__be32 qp; /* among those of the job that accepts */
};

/* Returns the QP that a request asks for, or U32_MAX if it is not for this job to accept. */
static inline u32 rkp_cm_requested_qp(const struct rkp_job *job, const void *data, size_t length)
{
	struct rkp_cm_request request;
	u32 qp;

	if (length < sizeof(request))
		return U32_MAX;
	memcpy(&request, data, sizeof(request));
	qp = be32_to_cpu(request.qp);
	if (be32_to_cpu(request.token) != job->local.address.token || qp >= job->setup.qps ||
	    rkp_job_is_active_side(job, qp))
		return U32_MAX;
	return qp;
}

static inline struct rkp_cm_request rkp_cm_request(const struct rkp_job *job, u32 qp)
{
	return (struct rkp_cm_request){ cpu_to_be32(rkp_job_remote(job, qp)->address.token),
					cpu_to_be32(rkp_job_remote_qp_index(job, qp)) };
}

struct rkp_wr {
	u64 id;
	u64 offset;
	u64 remote_addr;
	u64 operand; /* what an atomic adds, or swaps in */
	u64 compare;
	u32 rkey;
	enum rkp_op op;
	enum rkp_area_id area;
	u32 length;
	u32 qp;
	bool inlined;
};

struct rkp_remote_buf {
	u64 addr;
	u32 rkey;
};

/* To some NICs a length of 0 means 2 GiB, yet iWARP wants an entry for any read. */
static inline int rkp_request_entries(const struct rkp_wr *request, const struct rkp_setup *setup)
{
	return request->length || (setup->iwarp && request->op == RKP_OP_READ);
}

/* With a @status other than 0, only @id and @vendor_error mean anything. */
struct rkp_completion {
	u64 id;
	u32 status;
	u32 vendor_error;
	u32 length;
	__be32 immediate;
	bool has_immediate;
	bool written; /* the receive was used up by a write with immediate */
	bool invalidated; /* the key that @immediate then holds, in the CPU's order */
};

#endif /* RKP_ENGINE_PATH_H */
