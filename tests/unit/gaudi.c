// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The Gaudi data path on plain memory, for faults that a working card never shows. */
#include "backends/hbldv/datapath.h"
#include "unit.h"

/* The numbers are those of the vendor's headers on x86-64. */
#ifdef __LP64__
HBL_SIZE(hbl_open, 16);
HBL_FIELD(hbl_open, accel_fd, 8);
HBL_SIZE(hbl_device_info, 32);
HBL_FIELD(hbl_device_info, external_ports, 16);
HBL_FIELD(hbl_device_info, hardware_ports, 24);
HBL_SIZE(hbl_port_setup, 168);
HBL_FIELD(hbl_port_setup, ring, 4);
HBL_FIELD(hbl_port_setup, rings_memory, 8);
HBL_FIELD(hbl_port_setup, caps, 80);
HBL_FIELD(hbl_port_setup, port, 160);
HBL_SIZE(hbl_port_info, 44);
HBL_FIELD(hbl_port_info, max_cq_bytes, 12);
HBL_FIELD(hbl_port_info, max_cqs, 37);
HBL_FIELD(hbl_port_info, max_fifos, 38);
HBL_SIZE(hbl_cq_setup, 8);
HBL_SIZE(hbl_cq_info, 48);
HBL_FIELD(hbl_cq_info, entries, 8);
HBL_FIELD(hbl_cq_info, produced, 16);
HBL_FIELD(hbl_cq_info, registers, 24);
HBL_FIELD(hbl_cq_info, number, 36);
HBL_FIELD(hbl_cq_info, register_offset, 40);
HBL_SIZE(hbl_fifo_setup, 24);
HBL_SIZE(hbl_fifo, 32);
HBL_FIELD(hbl_fifo, registers, 8);
HBL_FIELD(hbl_fifo, register_offset, 16);
HBL_FIELD(hbl_fifo, number, 20);
HBL_FIELD(hbl_fifo, bytes, 24);
HBL_SIZE(hbl_qp_setup, 56);
HBL_FIELD(hbl_qp_setup, kind, 28);
HBL_FIELD(hbl_qp_setup, priority, 36);
HBL_FIELD(hbl_qp_setup, lag_size, 40);
HBL_SIZE(hbl_qp_info, 24);
HBL_FIELD(hbl_qp_info, send_ring, 8);
HBL_FIELD(hbl_qp_info, receive_ring, 16);
HBL_SIZE(hbl_memory_args, 40);
HBL_FIELD(hbl_memory_args, op, 24);
HBL_FIELD(hbl_memory_args, flags, 28);
HBL_SIZE(hbl_info_args, 24);
HBL_FIELD(hbl_info_args, result_bytes, 8);
HBL_SIZE(hbl_hardware_info, 304);
HBL_FIELD(hbl_hardware_info, memory_bytes, 16);
HBL_FIELD(hbl_hardware_info, ports, 256);
HBL_FIELD(hbl_hardware_info, external_ports, 264);

HBL_SIZE(hbl_swqe, 32);
HBL_SIZE(hbl_rwqe, 16);
HBL_SIZE(hbl_cqe, 16);
#endif

#define OUR_QP 3

struct fake_card {
	struct rkp_ctx ctx;
	struct rkp_hw_qp queues[RKP_HW_QP_KINDS], *by_qpn[2];
	struct hbl_cqe entries[4];
	struct hbl_fifo fifo;
	__le32 produced, fifo_consumed;
	u64 doorbell, consumed;
};

static struct fake_card *fake_card_init(void)
{
	static struct fake_card card;

	card = (struct fake_card){ .by_qpn = { card.queues },
				   .fifo.consumed = &card.fifo_consumed };
	card.queues->receive_id = 77;
	card.ctx.by_qpn = card.by_qpn;
	card.ctx.first_qpn = OUR_QP;
	card.ctx.nr_qpns = ARRAY_SIZE(card.by_qpn);
	card.ctx.cq = (struct rkp_hw_cq){ card.entries, &card.produced, &card.consumed, .mask = 3 };
	card.ctx.doorbells = (struct rkp_doorbell_fifo){ &card.doorbell, .units = 1, .capacity = 64,
							 .wrap_mask = 63, .fifo = &card.fifo };
	return &card;
}

static int poll_one(struct fake_card *card, u32 header, struct rkp_wc *wc)
{
	card->entries[0] = (struct hbl_cqe){ .header = htole32(header), .tag = htole32(5) };
	card->produced = htole32(1);
	return rkp_poll_cq(&card->ctx, wc, 1);
}

static void a_cqe_for_an_unknown_qp_is_an_error(void **state)
{
	static const u32 unknown[] = { OUR_QP - 1, OUR_QP + 1, OUR_QP + 2, HBL_CQE_QP };
	struct rkp_wc wc;

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		assert_int_equal(poll_one(fake_card_init(), HBL_CQE_VALID | unknown[i], &wc),
				 -EPROTO);
}

static void undocumented_cqe_bits_are_ignored(void **state)
{
	struct rkp_wc wc = {};

	assert_int_equal(poll_one(fake_card_init(), 0xfe000000 | OUR_QP, &wc), 1);
	assert_true(wc.id == 77 && wc.tag == 5 && wc.written);
}

static void a_stuck_doorbell_fifo_times_out(void **state)
{
	struct fake_card *card = fake_card_init();

	for (u32 i = 0; i < 64 - HBL_FIFO_GUARD; i++)
		assert_int_equal(rkp_ring_doorbell(&card->ctx, card->queues), 0);
	assert_int_equal(rkp_ring_doorbell(&card->ctx, card->queues), -ETIMEDOUT);
	card->ctx.base.job.stop = RDMAKPERF_CAUSE_STOPPED;
	assert_int_equal(rkp_ring_doorbell(&card->ctx, card->queues), -ECANCELED);
}

static const unit_test tests[] = {
	cmocka_unit_test(a_cqe_for_an_unknown_qp_is_an_error),
	cmocka_unit_test(undocumented_cqe_bits_are_ignored),
	cmocka_unit_test(a_stuck_doorbell_fifo_times_out),
};

TOPIC("gaudi", tests);
