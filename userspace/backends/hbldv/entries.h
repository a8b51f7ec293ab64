/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a Gaudi reads and writes in its rings. Every word is little-endian. */
#ifndef RKP_BACKENDS_HBLDV_ENTRIES_H
#define RKP_BACKENDS_HBLDV_ENTRIES_H

#include "env.h"

/* Bits of @command. */
#define HBL_WRITE 2
#define HBL_INDEX_SHIFT 8 /* the low byte of the slot; Gaudi 3 has none in a send entry */
#define HBL_CACHE_SOURCE BIT(15) /* Gaudi 3, for its own memory */
#define HBL_ASK_FOR_ACK BIT(31)

/* Bits of @completion. */
#define HBL_CACHE_SINK BIT(24) /* Gaudi 3, for the peer's own memory */
#define HBL_WANTS_CQE BIT(31)

/* A write is one entry of each kind, in the same slot. This one says what the peer gets... */
struct hbl_send_entry {
	__le32 command;
	__le32 bytes;
	__le64 source;
	__le64 sink;
	__le32 tag;
	__le32 completion;
};

/* ...and this one, despite its name, what the sender does. */
struct hbl_receive_entry {
	__le32 command;
	__le32 completion;
	__le32 bytes;
	__le32 unused;
};

/* Bits of @header. */
#define HBL_CQE_QP (BIT(24) - 1)
#define HBL_CQE_OWN_WRITE BIT(24)
#define HBL_CQE_VALID BIT(31)

/* It has no status: a write that fails gets none, but an asynchronous event. */
struct hbl_cqe {
	__le32 header;
	__le32 index; /* of our own write */
	__le32 tag; /* of the peer's */
	__le32 unused;
};

/* A doorbell is two words: how many writes there have been, and the QP with its port. */
#define HBL_DOORBELL_BYTES 8
#define HBL_DOORBELL_PORT_SHIFT 24
#define HBL_GAUDI3_WRITES_WRAP BIT(22)
#define HBL_GAUDI3_FIFO_WRAP 2048
#define HBL_FIFO_GUARD 2 /* units of the FIFO that must stay free */

static_assert(sizeof(struct hbl_send_entry) == 32, "send entry");
static_assert(sizeof(struct hbl_receive_entry) == 16, "receive entry");
static_assert(sizeof(struct hbl_cqe) == 16, "CQE");

#endif /* RKP_BACKENDS_HBLDV_ENTRIES_H */
