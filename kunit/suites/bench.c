// SPDX-License-Identifier: GPL-2.0
#include "bench.h"

#define SEND_ID 1
#define QKEY 0x1234

/* The mock pauses at random, but not this often in a row. */
#define MOST_POLLS 100

#define REMOTE_ACCESS (IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

void bench_aim(struct bench *bench, enum mock_port from, enum mock_port to)
{
	for (int i = 0; i < 2; i++) {
		struct ib_qp_attr *attr = &bench->sides[i].attr;

		attr->port_num = i ? to : from;
		attr->ah_attr = (struct rdma_ah_attr){
			.type = rdma_ah_find_type(&bench->mock->ib, attr->port_num),
			.port_num = attr->port_num,
		};
		rdma_ah_set_dlid(&attr->ah_attr, mock_lid(i ? from : to));
	}
}

void bench_init(struct bench *bench, struct mock *mock)
{
	*bench = (struct bench){ .mock = mock,
				 .type = IB_QPT_RC,
				 .cq_size = 4 * BENCH_DEPTH,
				 .max_sge = 1,
				 .last_state = IB_QPS_RTS };
	for (int i = 0; i < 2; i++)
		bench->sides[i] = (struct bench_side){
			.attr = { .qp_access_flags = REMOTE_ACCESS, .qkey = QKEY },
			.direction = DMA_BIDIRECTIONAL,
			.access = IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS,
		};
	bench_aim(bench, MOCK_IB_A, MOCK_IB_B);
}

/* Keeps @object only if it is one, so that bench_down() need not tell. */
#define KEEP(place, object)                           \
	({                                            \
		typeof(place) made = (object);        \
		(place) = IS_ERR(made) ? NULL : made; \
		PTR_ERR_OR_ZERO(made);                \
	})

static int create_side(struct bench *bench, struct bench_side *side)
{
	struct ib_qp_init_attr init = {
		.send_cq = bench->cq,
		.recv_cq = bench->cq,
		.cap = { BENCH_DEPTH, BENCH_DEPTH, bench->max_sge, bench->max_sge, BENCH_LENGTH },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = bench->type,
	};

	side->cpu = (u8 *)get_zeroed_page(GFP_KERNEL);
	if (!side->cpu)
		return -ENOMEM;
	side->dma = ib_dma_map_single(&bench->mock->ib, side->cpu, PAGE_SIZE, side->direction);
	side->sge = (struct ib_sge){ side->dma, BENCH_LENGTH, bench->pd->local_dma_lkey };
	return KEEP(side->qp, ib_create_qp(bench->pd, &init));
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

static int connect_side(struct bench *bench, struct bench_side *side, struct bench_side *peer)
{
	int ret = 0;

	side->attr.dest_qp_num = peer->qp->qp_num;
	for (int state = IB_QPS_INIT; !ret && state <= bench->last_state; state++) {
		side->attr.qp_state = state;
		ret = ib_modify_qp(side->qp, &side->attr,
				   IB_QP_STATE | mask_for(bench->type, state));
	}
	return ret;
}

int bench_register(struct bench *bench, struct bench_side *side)
{
	struct ib_reg_wr request = {
		.wr = { .wr_id = SEND_ID, .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.access = side->access,
	};
	struct scatterlist entry;

	if (!side->mr && KEEP(side->mr, ib_alloc_mr(bench->pd, IB_MR_TYPE_MEM_REG, 1)))
		return -ENOMEM;
	sg_init_one(&entry, side->cpu, PAGE_SIZE);
	sg_dma_address(&entry) = side->dma;
	sg_dma_len(&entry) = PAGE_SIZE;
	if (ib_map_mr_sg(side->mr, &entry, 1, NULL, PAGE_SIZE) != 1)
		return -ERANGE;
	request.mr = side->mr;
	request.key = side->mr->rkey;
	side->sge.lkey = side->mr->lkey;
	return ib_post_send(side->qp, &request.wr, NULL) ?: bench_await(bench);
}

static int prepare_send(struct bench *bench)
{
	struct bench_side *from = &bench->sides[0], *to = &bench->sides[1];
	int ret;

	bench->wr = (struct ib_send_wr){
		.wr_id = SEND_ID,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &from->sge,
		.num_sge = 1,
	};
	if (bench->type != IB_QPT_UD) {
		bench->rdma.remote_addr = to->dma;
		bench->rdma.rkey = to->sge.lkey;
		return 0;
	}
	to->sge.length += sizeof(struct ib_grh);
	ret = KEEP(bench->ah, rdma_create_ah(bench->pd, &from->attr.ah_attr, 0));
	bench->ud.ah = bench->ah;
	bench->ud.remote_qpn = to->qp->qp_num;
	bench->ud.remote_qkey = QKEY;
	return ret;
}

int bench_up(struct bench *bench)
{
	bool registers = bench->type == IB_QPT_RC && bench->last_state == IB_QPS_RTS;
	struct ib_cq_init_attr attr = { .cqe = bench->cq_size };
	struct bench_side *sides = bench->sides;
	int ret = KEEP(bench->pd, ib_alloc_pd(&bench->mock->ib, 0));

	ret = ret ?: KEEP(bench->cq, ib_create_cq(&bench->mock->ib, NULL, NULL, NULL, &attr));
	for (int i = 0; i < 2; i++)
		ret = ret ?: create_side(bench, &sides[i]);
	for (int i = 0; i < 2; i++)
		ret = ret ?: connect_side(bench, &sides[i], &sides[!i]);
	for (int i = 0; i < 2 && registers; i++)
		ret = ret ?: bench_register(bench, &sides[i]);
	return ret ?: prepare_send(bench);
}

static void destroy_side(struct bench *bench, struct bench_side *side)
{
	if (side->qp)
		ib_destroy_qp(side->qp);
	if (side->mr)
		ib_dereg_mr(side->mr);
	if (side->dma)
		ib_dma_unmap_single(&bench->mock->ib, side->dma, PAGE_SIZE, side->direction);
	free_page((unsigned long)side->cpu);
}

void bench_down(struct bench *bench)
{
	destroy_side(bench, &bench->sides[0]);
	destroy_side(bench, &bench->sides[1]);
	if (bench->ah)
		rdma_destroy_ah(bench->ah, 0);
	if (bench->cq)
		ib_destroy_cq(bench->cq);
	if (bench->pd)
		ib_dealloc_pd(bench->pd);
}

int bench_post(struct bench *bench)
{
	return ib_post_send(bench->sides[0].qp, &bench->wr, NULL);
}

int bench_receive(struct bench *bench)
{
	struct ib_recv_wr request = { .sg_list = &bench->sides[1].sge, .num_sge = 1 };

	return ib_post_recv(bench->sides[1].qp, &request, NULL);
}

/* For a completion from a send queue. */
int bench_await(struct bench *bench)
{
	struct ib_wc wc;

	for (int i = 0; i < MOST_POLLS; i++)
		if (ib_poll_cq(bench->cq, 1, &wc) == 1 && wc.wr_id == SEND_ID)
			return wc.status;
	return -ETIMEDOUT;
}

int bench_exchange(struct bench *bench)
{
	int ret = bench_receive(bench);

	ret = ret ?: bench_post(bench);
	return ret ?: bench_await(bench);
}
