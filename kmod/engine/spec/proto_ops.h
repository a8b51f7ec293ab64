/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The interface of a protocol, which turns a test's messages into WRs. Each protocol is one
 * file in engine/proto/, and engine/spec/tests.def says which tests use it.
 */
#ifndef RKP_ENGINE_SPEC_PROTO_OPS_H
#define RKP_ENGINE_SPEC_PROTO_OPS_H

#include "engine/spec/params.h"

struct rkp_caps;
struct rkp_lane;
struct rkp_pdu;
struct rkp_qp;
struct rkp_setup;
struct rkp_wr;

/**
 * enum rkp_next_wr - what &rkp_proto_ops.next_wr has done, unless it has failed
 * @RKP_WR_NONE: there is nothing to post now
 * @RKP_WR_BUILT: it has built a WR whose completion means nothing to it
 * @RKP_WR_SIGNALED: the same, but the WR must be signaled
 * @RKP_WR_TRACKED: it has built a WR, and wants &rkp_proto_ops.send_done called for it
 */
enum rkp_next_wr {
	RKP_WR_NONE,
	RKP_WR_BUILT,
	RKP_WR_SIGNALED,
	RKP_WR_TRACKED,
};

/**
 * struct rkp_proto_ops - a protocol
 * @validate: reject a spec that the protocol cannot run on any device
 * @set_implied: fill in the parameters that follow from others
 * @uses_reads: whether it fetches a message's data by RDMA read
 * @setup: choose the job's role, size its queues and count the slots of its areas
 * @check: reject a spec that the protocol cannot run on this device
 * @qp_state_size: bytes of zeroed state for each QP, at &rkp_qp.priv
 * @init_qp: allocate what that state points to
 * @destroy_qp: free it, however far @init_qp got
 * @prepare: initialize the buffers; the default is rkp_buffers_prepare()
 * @reset: ready them for the measurement; the default is rkp_buffers_reset()
 * @next_wr: build the next WR that can be posted on a QP; returns an &enum rkp_next_wr
 * @after_post: a post has just carried the messages from number @first on
 * @send_done: the oldest tracked WR has completed; the default counts a message as finished
 * @transfer_done: the oldest WR with the id of rkp_transfer_wr_id() has completed
 * @recv_data: an %RKP_PDU_DATA has arrived
 * @recv_response: an %RKP_PDU_RESPONSE has arrived, and some message is not finished
 * @after_recv: do what need not delay the answer to the PDU that has just arrived
 * @tally: a QP's part of &rkp_pair.tally, which the target gets for @final_check
 * @final_check: check the data after the run; the default is rkp_buffers_check_last()
 *
 * Only @setup and @next_wr are required, and @recv_data if the protocol sends PDUs. The basic
 * tests have no @next_wr, because the loop posts their WRs itself.
 *
 * The pattern counts a message in &rkp_qp.posted. The protocol counts it in
 * &rkp_qp_proto.issued once it has built its WRs, in &rkp_qp_proto.finished once it is
 * complete, and at the peer in &rkp_qp.received.
 *
 * The operations up to @check only compute, and also run in the CLI. Those from @next_wr to
 * @after_recv may run in softirq. All return 0 or a negative errno, unless stated otherwise.
 */
struct rkp_proto_ops {
	int (*validate)(const struct rkp_spec *spec, struct rkp_spec_error *err);
	void (*set_implied)(struct rkp_spec *spec);
	bool (*uses_reads)(const struct rkp_spec *spec);
	void (*setup)(struct rkp_setup *setup, const struct rkp_spec *spec,
		      const struct rkp_caps *caps);
	int (*check)(const struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps, struct rkp_spec_error *err);

	size_t qp_state_size;
	int (*init_qp)(struct rkp_lane *lane, struct rkp_qp *qp);
	void (*destroy_qp)(struct rkp_qp *qp);
	int (*prepare)(struct rkp_lane *lane);
	void (*reset)(struct rkp_lane *lane);

	int (*next_wr)(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr);
	void (*after_post)(struct rkp_lane *lane, struct rkp_qp *qp, u64 first);
	int (*send_done)(struct rkp_lane *lane, struct rkp_qp *qp);
	int (*transfer_done)(struct rkp_lane *lane, struct rkp_qp *qp);
	int (*recv_data)(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu);
	int (*recv_response)(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu);
	int (*after_recv)(struct rkp_lane *lane, struct rkp_qp *qp);

	u64 (*tally)(const struct rkp_qp *qp);
	int (*final_check)(struct rkp_lane *lane);
};

#define RKP_TEST(id, text, protocol, ...) extern const struct rkp_proto_ops rkp_##protocol##_proto;
#include "engine/spec/tests.def"
#undef RKP_TEST

extern const struct rkp_proto_ops rkp_bare_proto;

#endif /* RKP_ENGINE_SPEC_PROTO_OPS_H */
