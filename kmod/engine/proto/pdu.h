/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a protocol knows of one QP, and its packets' header. engine/protocol.h tells more. */
#ifndef RKP_ENGINE_MAILBOX_H
#define RKP_ENGINE_MAILBOX_H

#include "engine/core/lane.h"
#include "engine/proto/match.h"
#include "engine/proto/bytestream.h"

enum rkp_packet_kind {
	RKP_PACKET_NOTE, /* has only the two counts */
	RKP_PACKET_MESSAGE, /* or a segment of one; the only kind that takes a credit */
	RKP_PACKET_FETCHED, /* answers an atomic */
	RKP_PACKET_RESPONSE, /* and an I/O's command */
};

struct rkp_pdu_hdr {
	__le32 kind;
	__le32 credits; /* how many of the peer's message packets are done with, ever */
	__le32 acks; /* and how many of its messages are acknowledged */
	__le32 qp; /* the receiver's, which a shared receive queue would not tell */
	__le64 first; /* a tag, an operand, a fetched value, an I/O's address or number, flags */
	__le64 second; /* a place in the source, what to compare with, a key and flags, or an end */
};

static_assert(sizeof(struct rkp_pdu_hdr) == RKP_PDU_HDR_BYTES, "as the layout has it");

struct rkp_atomic_state {
	/* At the initiator, what each cswap in flight expects. At the target, the replies. */
	u64 *values;
	u64 guess; /* of the word, after those in flight */
	u64 last; /* value fetched */
	u64 tally;
	u64 replied;
};

struct rkp_tag_state {
	struct rkp_matcher matcher;
	struct rkp_match_entry *receives; /* a ring of tx_depth */
	struct rkp_match_entry *messages; /* and of rx_depth */
	void *held; /* their payloads, if they came unexpected */
	u64 wanted; /* how many receives have been posted */
	u64 arrived;
	u64 matched;
	u64 fetching; /* the first message whose reads are not all posted */
	u32 fetched_bytes; /* of that one */
};

struct rkp_command_slot {
	struct rkp_remote_buf key;
	u32 flags;
	u64 since_ns; /* of the stage that it is in, for a breakdown */
};

struct rkp_io_state {
	struct rkp_command_slot *slots; /* one for each of the io_area */

	/* How many I/Os have got this far at the initiator... */
	u64 registered;
	u64 answered;
	u64 invalidating;
	/* ...and at the target. */
	u64 commanded;
	u64 moving;
	u64 moved;
	u64 responded;
};

struct rkp_chunk_state {
	/* Of the message that goes out, or that reads are posted for. */
	u32 slot;
	u32 far_slot;
	bool begun;
	bool written;

	u32 landed_bytes; /* of the one that comes in */
	u64 landed; /* messages */

	/* Reads of one chunk each. */
	u64 asked;
	u64 fetched;

	/* Where the target sends what is read. */
	u64 served;
	u64 spoiled; /* a message's number, plus 1 */
};

/* Of the messages of sendrecv that are going out and coming in. */
struct rkp_shapes {
	struct rkp_dtype_layout source;
	struct rkp_dtype_layout far_sink;
	struct rkp_dtype_layout sink;
	struct rkp_iov iovs[RKP_SINK + 1];
};

/* The 32-bit counts wrap. */
struct rkp_mailbox {
	/* Requests in the send queue. */
	u32 queued;
	u32 retired;
	u32 silent; /* since the last signalled one */

	/* Message packets: ours, and then the peer's. */
	u32 paid;
	u32 credited;
	u32 landed;
	u32 consumed;
	u32 granted;

	u32 acks;
	u32 acks_told;

	/* Our messages. The pattern counts one as posted before it is either. */
	u64 issued;
	u64 finished;
	u32 issued_bytes; /* of the next */

	struct rkp_atomic_state atomic;
	struct rkp_tag_state tag;
	struct rkp_io_state io;
	struct rkp_chunk_state chunk;
	struct rkp_shapes *shapes;
	struct rkp_stream_frag part; /* the last of a stream that was read */
};

int rkp_mailboxes_create(struct rkp_lane *lane);
void rkp_mailboxes_destroy(struct rkp_lane *lane);

#endif /* RKP_ENGINE_MAILBOX_H */
