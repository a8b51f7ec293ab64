// SPDX-License-Identifier: GPL-2.0
/* Two QPs on the mock, driven by plain verbs, for the tests of the mock itself. */
#include "qp_pair.h"

#define SEND_ID 1
#define QKEY 0x1234

/* The mock pauses at random, but not this often in a row. */
#define MAX_POLLS 100

#define REMOTE_ACCESS (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

void qp_pair_set_ports(struct qp_pair *pair, enum mock_port from, enum mock_port to)
{
	for (int i = 0; i < 2; i++) {
		struct ib_qp_attr *attr = &pair->sides[i].attr;

		attr->port_num = i ? to : from;
		attr->ah_attr = (struct rdma_ah_attr){
			.type = rdma_ah_find_type(&pair->mock->ib, attr->port_num),
			.port_num = attr->port_num,
		};
		rdma_ah_set_dlid(&attr->ah_attr, mock_lid(i ? from : to));
	}
}

void qp_pair_init(struct qp_pair *pair, struct mock *mock)
{
	*pair = (struct qp_pair){ .mock = mock,
				  .type = IB_QPT_RC,
				  .cq_size = 4 * QP_PAIR_DEPTH,
				  .max_sge = 1,
				  .last_state = IB_QPS_RTS };
	for (int i = 0; i < 2; i++)
		pair->sides[i] = (struct qp_pair_side){
			.attr = { .qp_access_flags = REMOTE_ACCESS, .qkey = QKEY },
			.direction = DMA_BIDIRECTIONAL,
			.access = IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS,
		};
	qp_pair_set_ports(pair, MOCK_IB_A, MOCK_IB_B);
}

/* Stores NULL in place of an ERR_PTR, for qp_pair_destroy(), and returns the errno. */
#define KEEP(place, object)                           \
	({                                            \
		typeof(place) made = (object);        \
		(place) = IS_ERR(made) ? NULL : made; \
		PTR_ERR_OR_ZERO(made);                \
	})

static int create_side(struct qp_pair *pair, struct qp_pair_side *side)
{
	struct ib_qp_init_attr init = {
		.send_cq = pair->cq,
		.recv_cq = pair->cq,
		.cap = { QP_PAIR_DEPTH, QP_PAIR_DEPTH, pair->max_sge, pair->max_sge,
			 QP_PAIR_LENGTH },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = pair->type,
	};

	side->cpu = (u8 *)get_zeroed_page(GFP_KERNEL);
	if (!side->cpu)
		return -ENOMEM;
	side->dma = ib_dma_map_single(&pair->mock->ib, side->cpu, PAGE_SIZE, side->direction);
	side->sge = (struct ib_sge){ side->dma, QP_PAIR_LENGTH, pair->pd->local_dma_lkey };
	return KEEP(side->qp, ib_create_qp(pair->pd, &init));
}

static int mask_for(enum ib_qp_type type, enum ib_qp_state state)
{
	bool rc = type == IB_QPT_RC, ud = type == IB_QPT_UD;

	if (state == IB_QPS_INIT)
		return IB_QP_PKEY_INDEX | IB_QP_PORT | (ud ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (state == IB_QPS_RTR)
		return (ud ? 0 : IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN) |
		       (rc ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER : 0);
	return IB_QP_SQ_PSN |
	       (rc ? IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC :
		     0);
}

static int connect_side(struct qp_pair *pair, struct qp_pair_side *side, struct qp_pair_side *peer)
{
	int ret = 0;

	side->attr.dest_qp_num = peer->qp->qp_num;
	for (int state = IB_QPS_INIT; !ret && state <= pair->last_state; state++) {
		side->attr.qp_state = state;
		ret = ib_modify_qp(side->qp, &side->attr,
				   IB_QP_STATE | mask_for(pair->type, state));
	}
	return ret;
}

int qp_pair_register(struct qp_pair *pair, struct qp_pair_side *side)
{
	struct ib_reg_wr request = {
		.wr = { .wr_id = SEND_ID, .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.access = side->access,
	};
	struct scatterlist entry;
	int ret;

	if (!side->mr && KEEP(side->mr, ib_alloc_mr(pair->pd, IB_MR_TYPE_MEM_REG, 1)))
		return -ENOMEM;
	sg_init_one(&entry, side->cpu, PAGE_SIZE);
	sg_dma_address(&entry) = side->dma;
	sg_dma_len(&entry) = PAGE_SIZE;
	if (ib_map_mr_sg(side->mr, &entry, 1, NULL, PAGE_SIZE) != 1)
		return -ERANGE;
	request.mr = side->mr;
	request.key = side->mr->rkey;
	side->sge.lkey = side->mr->lkey;
	ret = ib_post_send(side->qp, &request.wr, NULL);
	if (ret)
		return ret;
	return qp_pair_wait_send(pair);
}

static int prepare_send(struct qp_pair *pair)
{
	struct qp_pair_side *from = &pair->sides[0], *to = &pair->sides[1];
	int ret;

	pair->wr = (struct ib_send_wr){
		.wr_id = SEND_ID,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &from->sge,
		.num_sge = 1,
	};
	if (pair->type != IB_QPT_UD) {
		pair->rdma.remote_addr = to->dma;
		pair->rdma.rkey = to->sge.lkey;
		return 0;
	}
	to->sge.length += sizeof(struct ib_grh);
	ret = KEEP(pair->ah, rdma_create_ah(pair->pd, &from->attr.ah_attr, 0));
	pair->ud.ah = pair->ah;
	pair->ud.remote_qpn = to->qp->qp_num;
	pair->ud.remote_qkey = QKEY;
	return ret;
}

int qp_pair_create(struct qp_pair *pair)
{
	bool registers = pair->type == IB_QPT_RC && pair->last_state == IB_QPS_RTS;
	struct ib_cq_init_attr attr = { .cqe = pair->cq_size };
	struct qp_pair_side *sides = pair->sides;
	int ret = KEEP(pair->pd, ib_alloc_pd(&pair->mock->ib, 0));

	if (ret)
		return ret;
	ret = KEEP(pair->cq, ib_create_cq(&pair->mock->ib, NULL, NULL, NULL, &attr));
	for (int i = 0; i < 2 && !ret; i++)
		ret = create_side(pair, &sides[i]);
	for (int i = 0; i < 2 && !ret; i++)
		ret = connect_side(pair, &sides[i], &sides[1 - i]);
	for (int i = 0; i < 2 && registers && !ret; i++)
		ret = qp_pair_register(pair, &sides[i]);
	if (ret)
		return ret;
	return prepare_send(pair);
}

static void destroy_side(struct qp_pair *pair, struct qp_pair_side *side)
{
	if (side->qp)
		ib_destroy_qp(side->qp);
	if (side->mr)
		ib_dereg_mr(side->mr);
	if (side->dma)
		ib_dma_unmap_single(&pair->mock->ib, side->dma, PAGE_SIZE, side->direction);
	free_page((unsigned long)side->cpu);
}

void qp_pair_destroy(struct qp_pair *pair)
{
	destroy_side(pair, &pair->sides[0]);
	destroy_side(pair, &pair->sides[1]);
	if (pair->ah)
		rdma_destroy_ah(pair->ah, 0);
	if (pair->cq)
		ib_destroy_cq(pair->cq);
	if (pair->pd)
		ib_dealloc_pd(pair->pd);
}

int qp_pair_post_send(struct qp_pair *pair)
{
	return ib_post_send(pair->sides[0].qp, &pair->wr, NULL);
}

int qp_pair_post_recv(struct qp_pair *pair)
{
	struct ib_recv_wr request = { .sg_list = &pair->sides[1].sge, .num_sge = 1 };

	return ib_post_recv(pair->sides[1].qp, &request, NULL);
}

/* Returns the status of the next send completion. */
int qp_pair_wait_send(struct qp_pair *pair)
{
	struct ib_wc wc;

	for (int i = 0; i < MAX_POLLS; i++)
		if (ib_poll_cq(pair->cq, 1, &wc) == 1 && wc.wr_id == SEND_ID)
			return wc.status;
	return -ETIMEDOUT;
}

int qp_pair_exchange(struct qp_pair *pair)
{
	int ret = qp_pair_post_recv(pair);

	if (ret)
		return ret;
	ret = qp_pair_post_send(pair);
	if (ret)
		return ret;
	return qp_pair_wait_send(pair);
}
