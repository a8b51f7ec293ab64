/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two QPs on the mock, driven by plain verbs without the module. By default the pair sends
 * a correct message from side 0 to side 1, and each test changes one thing.
 */
#ifndef RKP_KUNIT_QP_PAIR_H
#define RKP_KUNIT_QP_PAIR_H

#include "../mock/mock.h"

#define QP_PAIR_DEPTH 2
#define QP_PAIR_LENGTH 64

struct qp_pair_side {
	/* qp_pair_create() reads these. */
	struct ib_qp_attr attr;
	enum dma_data_direction direction;
	int access;

	struct ib_qp *qp;
	struct ib_mr *mr; /* on RC */
	u8 *cpu; /* one page */
	u64 dma;
	struct ib_sge sge;
};

struct qp_pair {
	struct mock *mock;
	enum ib_qp_type type;
	u32 cq_size;
	u32 max_sge;
	enum ib_qp_state last_state;
	struct qp_pair_side sides[2];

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

void qp_pair_init(struct qp_pair *pair, struct mock *mock);
void qp_pair_set_ports(struct qp_pair *pair, enum mock_port from, enum mock_port to);
void qp_pair_destroy(struct qp_pair *pair);

/* Each returns 0, a negative errno, or the status of a completion. */
int qp_pair_create(struct qp_pair *pair);
int qp_pair_register(struct qp_pair *pair, struct qp_pair_side *side);
int qp_pair_post_send(struct qp_pair *pair);
int qp_pair_post_recv(struct qp_pair *pair);
int qp_pair_wait_send(struct qp_pair *pair);
int qp_pair_exchange(struct qp_pair *pair);

#endif /* RKP_KUNIT_QP_PAIR_H */
