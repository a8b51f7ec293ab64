/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The control messages between ranks, and their encoding. A frame is "RKPF", a 16-bit version,
 * a 16-bit type and a 32-bit length, all big-endian, and then a JSON object or a binary table.
 * Documentation/protocol.md gives the order of the messages.
 */
#ifndef RKP_GROUP_WIRE_H
#define RKP_GROUP_WIRE_H

#include "backends/ports.h"
#include "util.h"
#include "report/result.h"

/* Raise this whenever a message changes. tests/unit/protocol.c checks that. */
#define RKP_WIRE_VERSION 2
#define RKP_WIRE_HEADER_SIZE 12
#define RKP_WIRE_MAX_JSON (256 * 1024)
#define RKP_WIRE_MAX_DEPTH 8
#define RKP_WIRE_MAX_TABLE (4U * SZ_1M)

/* This follows a peer's name in a message. */
#define RKP_WIRE_PROTOCOL_ERROR "sent a malformed or unexpected message"

enum rkp_message_type {
	RKP_MSG_HELLO,
	RKP_MSG_BUSY,
	RKP_MSG_HEARTBEAT,
	RKP_MSG_BYE,
	RKP_MSG_PORTS,
	RKP_MSG_QUERY,
	RKP_MSG_RUN,
	RKP_MSG_GATHER,
	RKP_MSG_RESULT,
	RKP_MSG_END,
	RKP_MSG_GATHER_REPLY,
	RKP_MSG_SCATTER,
	RKP_MSG_NOTE,
	RKP_MSG_HOST,
	RKP_MSG_PORTS_REPLY,
	RKP_MSG_QUERY_REPLY,
	RKP_MSG_PROBE,
	RKP_MSG_WARM,
	RKP_NR_MESSAGE_TYPES,
};

/* A growing array of bytes. It starts zeroed, and its owner frees @bytes. */
struct rkp_wire_buf {
	u8 *bytes;
	size_t length;
	size_t capacity;
};

/* The memory and the scheduling of a rank's process. */
struct rkp_resources {
	struct rkp_ram ram;
	bool realtime; /* it runs under SCHED_FIFO or SCHED_RR */
	bool autogroup; /* its autogroup gives it a weight that a kernel thread cannot have */
};

/* What a rank finds when it queries a back end on a port. */
struct rkp_endpoint_attr {
	struct rkp_caps caps;
	u32 max_inline; /* the query looks no higher than its spec's inline size */
	struct rkp_cpu_list cpus; /* one for each lane */
	struct rkp_resources resources;
	char gpu[RKP_BUS_ADDRESS_SIZE]; /* its bus address, if the spec may need one */
	struct rkp_driver_info driver;
};

struct rkp_msg_host {
	struct rkp_host host;
	u64 server_id; /* 0 unless the sender is a server */
};

struct rkp_message {
	enum rkp_message_type type;
	u32 from; /* the sender's rank, which the receiving group fills in */
	union {
		struct rkp_msg_host host; /* BUSY has only its server_id */
		struct {
			u32 rank;
			u64 timeout_ns; /* 0 for no heartbeats */
		} hello;
		struct rkp_err bye;
		struct rkp_msg_ports {
			const struct rkp_backend *backend;
			char device[RKP_NAME_SIZE];
			u32 pkey;
		} ports;
		struct rkp_msg_ports_reply {
			struct rkp_err err;
			struct rkp_port_list list;
		} ports_reply;
		struct rkp_msg_query {
			u32 variant;
			const struct rkp_backend *backend;
			u32 row; /* an index into the rank's last list of ports */
			u32 local_rank; /* how many ranks on its host choose their CPUs before it */
			struct rkp_cpu_list cpus; /* empty if the rank is to choose */
			char gpu[RKP_BUS_ADDRESS_SIZE]; /* as in struct rkp_place */
			u32 quirks; /* likewise */
			u32 no_quirks;
			struct rkp_spec spec;
		} query;
		struct {
			struct rkp_err err;
			struct rkp_endpoint_attr attr;
		} query_reply;
		struct rkp_msg_run {
			u32 variant;
			bool path_check; /* the run only probes the path */
			struct rkp_spec spec;
			bool collects; /* the rank collects the costs of its host */
		} run;
		struct rkp_msg_probe {
			u32 variant;
			u32 ranks;
			u32 first_round; /* a round has one pair for each rank */
			u32 rounds;
			struct rkp_spec spec; /* for one pair */
		} probe;
		struct rkp_rank_result result;
		struct rkp_wire_buf table; /* GATHER_REPLY and SCATTER */
		const char *note; /* the text of a JSON object */
	};
};

/* Rank 0 relays an entry for every pair of ranks, which is too much to parse as text. */
static inline bool rkp_wire_is_table(enum rkp_message_type type)
{
	return type == RKP_MSG_GATHER_REPLY || type == RKP_MSG_SCATTER;
}

void rkp_wire_buf_reserve(struct rkp_wire_buf *buffer, size_t more);
void rkp_wire_buf_append(struct rkp_wire_buf *buffer, const void *bytes, size_t length);

/* A table holds the fields of records in order, each big-endian. The getters advance @from. */
size_t rkp_wire_record_size(const struct rkp_record *record);
void rkp_wire_put_number(struct rkp_wire_buf *out, u64 value, size_t width);
u64 rkp_wire_get_number(const u8 **from, size_t width);
void rkp_wire_put_record(struct rkp_wire_buf *out, const struct rkp_record *record,
			 const void *object);
int rkp_wire_get_record(const u8 **from, const struct rkp_record *record, void *object);

void rkp_wire_put_header(struct rkp_wire_buf *out, enum rkp_message_type type, u32 length);
void rkp_wire_encode(struct rkp_wire_buf *out, const struct rkp_message *msg);
/*
 * Returns the length of the first frame in @bytes, or 0 if it is incomplete. It fails with
 * -EPROTONOSUPPORT for another version, or else -EIO, and words @err to follow the peer's name.
 */
long rkp_wire_decode(const u8 *bytes, size_t length, struct rkp_message *msg, struct rkp_err *err);
/* Frees what a decoded message points to. */
void rkp_message_release(struct rkp_message *msg);

#endif /* RKP_GROUP_WIRE_H */
