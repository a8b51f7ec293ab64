/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reassembly of a byte stream, whose sends, PDUs and receives each have their own boundaries. */
#ifndef RKP_ENGINE_PROTO_STREAM_H
#define RKP_ENGINE_PROTO_STREAM_H

#include "env.h"

/* Bytes that lie within one send, one PDU and one receive. */
struct rkp_stream_frag {
	u64 message; /* the number of the send */
	u32 from; /* the offset in that send */
	u32 at; /* the offset in the receive */
	u32 length;
};

/*
 * Moves @frag, which starts out zeroed, on to as many as possible of the @available bytes
 * that follow it.
 */
static inline void rkp_stream_frag_next(struct rkp_stream_frag *frag, u32 available, u32 send_size,
					u32 recv_size)
{
	frag->from += frag->length;
	frag->at += frag->length;
	if (frag->from == send_size) {
		frag->from = 0;
		frag->message++;
	}
	if (frag->at == recv_size)
		frag->at = 0;
	frag->length = min(available, min(send_size - frag->from, recv_size - frag->at));
}

#endif /* RKP_ENGINE_PROTO_STREAM_H */
