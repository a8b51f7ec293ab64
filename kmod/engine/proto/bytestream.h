/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reassembling a byte stream, whose sends, packets and receives each have their own edges. */
#ifndef RKP_ENGINE_READER_H
#define RKP_ENGINE_READER_H

#include "env.h"

/* Bytes that lie within one send and one receive. */
struct rkp_stream_frag {
	u64 message; /* the send's number */
	u32 from; /* within it */
	u32 at; /* within the receive */
	u32 length;
};

/*
 * Move on from @part, which starts as zeros, to as much as can be had of the
 * @available bytes that follow it. Sends have @size bytes and receives @room.
 */
static inline void rkp_stream_frag_next(struct rkp_stream_frag *part, u32 available, u32 size,
					u32 room)
{
	part->from += part->length;
	part->at += part->length;
	if (part->from == size) {
		part->from = 0;
		part->message++;
	}
	if (part->at == room)
		part->at = 0;
	part->length = min(available, min(size - part->from, room - part->at));
}

#endif /* RKP_ENGINE_READER_H */
