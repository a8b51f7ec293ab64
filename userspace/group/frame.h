/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Control messages on a byte stream: "RKPF", then the version and the type in
 * 16 bits each and the length in 32, all big-endian, then a JSON object or a table.
 */
#ifndef RKP_GROUP_FRAME_H
#define RKP_GROUP_FRAME_H

#include "json/json.h"

/* Raised whenever a message changes, which tests/unit/protocol.c checks. */
#define RKP_WIRE_VERSION 2
#define RKP_FRAME_HEADER 12
#define RKP_FRAME_LIMIT (256 * 1024)
#define RKP_FRAME_DEPTH 8
#define RKP_TABLE_LIMIT (4U * SZ_1M)
#define RKP_FRAME_OTHER_VERSION (-2)

/* Documentation/protocol.md has their order and their bodies. */
enum rkp_message_type {
	RKP_MSG_HELLO,
	RKP_MSG_BUSY,
	RKP_MSG_HEARTBEAT,
	RKP_MSG_BYE,
	RKP_MSG_PORTS,
	RKP_MSG_SURVEY,
	RKP_MSG_RUN,
	RKP_MSG_COLLECT,
	RKP_MSG_REPORT,
	RKP_MSG_END,
	RKP_MSG_OFFER,
	RKP_MSG_DEAL,
	RKP_MSG_NOTE,
	RKP_NR_MESSAGE_TYPES,
};

struct rkp_message {
	enum rkp_message_type type;
	struct json_object *body; /* for a table, a string that holds its bytes */
	u32 from; /* the rank, which a group fills in */
};

/* Rank 0 passes on an entry for every pair of ranks, which is too many to parse as text. */
static inline bool rkp_is_table(enum rkp_message_type type)
{
	return type == RKP_MSG_OFFER || type == RKP_MSG_DEAL;
}

void rkp_frame_header(u8 *header, enum rkp_message_type type, u32 length);
long rkp_frame_parse(const u8 *bytes, size_t length, struct rkp_message *message,
		     struct rkp_err *err);

#endif /* RKP_GROUP_FRAME_H */
