/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The records of perftest's control protocol, and how each end finds out whether its peer speaks
 * that or ours. Documentation/protocol.md describes both.
 */
#ifndef RKP_GROUP_PERFTEST_H
#define RKP_GROUP_PERFTEST_H

#include "group/group.h"

/* This is the last version that has no parameter block, which a later peer then omits too. */
#define RKP_PERFTEST_VERSION "6.27"

/* An opening is perftest's first record, which has its version. */
#define RKP_OPENING_SIZE 16

/* An address record is longer if it has a GID. */
#define RKP_PERFTEST_SHORT_ADDRESS 59
#define RKP_PERFTEST_LONG_ADDRESS 108

/* Our opening has a signature where perftest has padding, and then flags and digests. */
enum {
	RKP_OPENING_GPU = BIT(0), /* this end has device memory */
	RKP_OPENING_ODP = BIT(1), /* this end has on-demand paging */
	RKP_OPENING_NEEDS_OURS = BIT(2), /* perftest's protocol cannot run its test */
	RKP_OPENING_NEEDS_PERFTEST = BIT(3), /* ours cannot */
};

struct rkp_opening {
	u8 flags;
	u16 shared; /* a digest of the options that perftest needs alike at both ends */
	u16 own; /* a digest of those that each end may set for itself */
	bool has_own; /* one of those was given; this is not sent */
};

/* One QP, and the memory that its peer may use. */
struct rkp_perftest_address {
	u32 lid;
	u32 outs;
	u32 qpn;
	u32 psn;
	u32 rkey;
	u64 addr;
	u8 gid[RKP_ADDRESS_SIZE];
};

void rkp_opening_send(struct rkp_connection *conn, const struct rkp_opening *opening);
/* Returns whether @bytes are one of our openings, or the start of one. */
bool rkp_opening_is_ours(const u8 *bytes, size_t length);
/* Returns 606 for "6.06", or -EPROTO. */
int rkp_opening_version(const u8 *bytes);

/*
 * Each of these waits for the peer's first bytes, and leaves the connection raw if perftest's
 * protocol is to follow. @opening is this end's. An error breaks the connection.
 */
void rkp_identify_server(struct rkp_connection *server, const struct rkp_opening *opening);
void rkp_identify_client(struct rkp_connection *client, const struct rkp_opening *opening);

/* @size is that of the short or the long record. */
void rkp_perftest_format_address(char *text, size_t size, const struct rkp_perftest_address *from);
int rkp_perftest_parse_address(const char *text, size_t size, struct rkp_perftest_address *to);

/* cm_listener.c: a stock client with -R or -z calls through rdma_cm, and never over TCP */

struct rkp_cm_listener {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;
};

/* Returns a descriptor that is readable when a client has called, or -1. */
int rkp_cm_listen(struct rkp_cm_listener *listener, u16 port);
/* Rejects that client and gives its @ip. Returns false if the event was no call. */
bool rkp_cm_reject(struct rkp_cm_listener *listener, u8 *ip);
void rkp_cm_close(struct rkp_cm_listener *listener);

#define RKP_PERFTEST_NO_CM_HINT \
	RKP_HINT "with a stock perftest, drop -R and -z at both ends, or run rdmakperf at both"

#endif /* RKP_GROUP_PERFTEST_H */
