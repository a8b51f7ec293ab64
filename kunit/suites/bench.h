/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two QPs on the mock, driven by plain verbs and none of the module. Left as it
 * is, it sends a correct message from side 0 to side 1. A test spoils one thing.
 */
#ifndef RKP_KUNIT_BENCH_H
#define RKP_KUNIT_BENCH_H

#include "../mock/mock.h"

#define BENCH_DEPTH 2
#define BENCH_LENGTH 64

struct bench_side {
	/* Read by bench_up(). */
	struct ib_qp_attr attr;
	enum dma_data_direction direction;
	int access;

	struct ib_qp *qp;
	struct ib_mr *mr; /* on RC */
	u8 *cpu; /* one page */
	u64 dma;
	struct ib_sge sge;
};

struct bench {
	struct mock *mock;
	enum ib_qp_type type;
	u32 cq_size;
	u32 max_sge;
	enum ib_qp_state last_state;
	struct bench_side sides[2];

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_ah *ah;
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_ud_wr ud;
	};
};

void bench_init(struct bench *bench, struct mock *mock);
void bench_aim(struct bench *bench, enum mock_port from, enum mock_port to);
void bench_down(struct bench *bench);

/* Each returns 0, a negative errno, or the status of a completion. */
int bench_up(struct bench *bench);
int bench_register(struct bench *bench, struct bench_side *side);
int bench_post(struct bench *bench);
int bench_receive(struct bench *bench);
int bench_await(struct bench *bench);
int bench_exchange(struct bench *bench);

#endif /* RKP_KUNIT_BENCH_H */
