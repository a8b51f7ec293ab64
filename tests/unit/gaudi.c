// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The Gaudi data path on plain memory, for what no card that works would do. */
#include "backends/hbldv/datapath.h"
#include "unit.h"

#define OUR_QP 3

struct rig {
	struct rkp_ctx ctx;
	struct rkp_hw_qp queues[RKP_HW_QP_KINDS], *by_qpn[2];
	struct hbl_cqe entries[4];
	struct hbl_fifo fifo;
	__le32 produced, fifo_consumed;
	u64 doorbell, consumed;
};

static struct rig *make_rig(void)
{
	static struct rig rig;

	rig = (struct rig){ .by_qpn = { rig.queues }, .fifo.consumed = &rig.fifo_consumed };
	rig.queues->receive_id = 77;
	rig.ctx.by_qpn = rig.by_qpn;
	rig.ctx.first_qpn = OUR_QP;
	rig.ctx.nr_qpns = ARRAY_SIZE(rig.by_qpn);
	rig.ctx.cq = (struct rkp_hw_cq){ rig.entries, &rig.produced, &rig.consumed, .mask = 3 };
	rig.ctx.doorbells = (struct rkp_doorbell_fifo){ &rig.doorbell, .units = 1, .capacity = 64,
							.wrap_mask = 63, .fifo = &rig.fifo };
	return &rig;
}

static int poll_one(struct rig *rig, u32 header, struct rkp_wc *wc)
{
	rig->entries[0] = (struct hbl_cqe){ .header = htole32(header), .tag = htole32(5) };
	rig->produced = htole32(1);
	return rkp_poll_cq(&rig->ctx, wc, 1);
}

static void a_cqe_for_an_unknown_qp_is_an_error(void **state)
{
	static const u32 strangers[] = { OUR_QP - 1, OUR_QP + 1, OUR_QP + 2, HBL_CQE_QP };
	struct rkp_wc wc;

	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		assert_int_equal(poll_one(make_rig(), HBL_CQE_VALID | strangers[i], &wc), -EPROTO);
}

static void the_undocumented_bits_of_a_cqe_mean_nothing(void **state)
{
	struct rkp_wc wc = {};

	assert_int_equal(poll_one(make_rig(), 0xfe000000 | OUR_QP, &wc), 1);
	assert_true(wc.id == 77 && wc.tag == 5 && wc.written);
}

static void a_fifo_that_never_empties_ends_the_wait(void **state)
{
	struct rig *rig = make_rig();

	for (u32 rung = 0; rung < 64 - HBL_FIFO_GUARD; rung++)
		assert_int_equal(rkp_ring_doorbell(&rig->ctx, rig->queues), 0);
	assert_int_equal(rkp_ring_doorbell(&rig->ctx, rig->queues), -ETIMEDOUT);
	rig->ctx.base.job.stop = RDMAKPERF_CAUSE_STOPPED;
	assert_int_equal(rkp_ring_doorbell(&rig->ctx, rig->queues), -ECANCELED);
}

static const unit_test tests[] = {
	cmocka_unit_test(a_cqe_for_an_unknown_qp_is_an_error),
	cmocka_unit_test(the_undocumented_bits_of_a_cqe_mean_nothing),
	cmocka_unit_test(a_fifo_that_never_empties_ends_the_wait),
};

TOPIC("gaudi", tests);
