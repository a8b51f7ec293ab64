/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Helpers for the model's own test. */
#ifndef GAUDI_TEST_H
#define GAUDI_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include "abi.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define BYTES 4096
#define SLOTS 256
#define ENTRIES 4
#define TAG 0xcafef00d

/* One end of a connection: each argument that a test may corrupt, and what the calls returned. */
struct end {
	struct port_request port;
	struct ibv_qp_attr attr;
	struct qp_request request;
	u32 slots, masks[3];
	/* One write: its two WQEs, its doorbell, and then the store that consumes its CQE. */
	u32 send[8], receive[4], doorbell[2], consumer[2], consumer_bytes;

	int accel;
	char *buffer;
	u64 address;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct cq_reply cq;
	struct fifo_reply *fifo;
	struct ibv_qp *qp;
	struct qp_reply queues;
	u32 consumed;
};

extern bool gaudi3;

void end_open(struct end *end, unsigned int card, unsigned int port);
void end_describe(struct end *end, const struct end *peer, int gid);
int end_create(struct end *end);
int end_connect(struct end *end);
void end_post(struct end *end, u32 count);
void end_consume(struct end *end);
u32 *end_wait(struct end *end);
void end_assert_event(struct end *end, enum ibv_event_type type, u32 detail);
void end_close(struct end *end);

#endif
