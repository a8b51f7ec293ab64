// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling a fake extended CQ, which checks that its caller follows ibv_create_cq_ex(3). */
#include "backends/verbs/verbs.h"
#include "unit.h"

#define MAX_WCS 16

static struct rkp_ctx ctx;

static struct fake_cq {
	struct ibv_cq_ex cq;
	u32 produced, consumed;
	bool in_batch, has_current;
	u32 batches;
	int error; /* returned in place of ENOENT */
} fake;

/* Sends, receives with and without an immediate, and errors of both, in every order. */
static struct ibv_wc completion(u32 number)
{
	return (struct ibv_wc){
		.wr_id = rkp_wr_id(number % 3 ? RKP_WR_RECV : RKP_WR_DATA, 1, number),
		.status = number % 7 == 6 ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS,
		.opcode = number % 4 == 1 ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.vendor_err = number + 1,
		.byte_len = number + 2,
		.imm_data = number + 3,
		.wc_flags = number % 2 ? IBV_WC_WITH_IMM : 0,
	};
}

static int advance(void)
{
	fake.has_current = fake.consumed < fake.produced;
	if (!fake.has_current)
		return fake.error ?: ENOENT;
	fake.cq.wr_id = completion(fake.consumed).wr_id;
	fake.cq.status = completion(fake.consumed++).status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int ret = advance();

	assert_false(fake.in_batch);
	assert_int_equal(attr->comp_mask, 0);
	fake.in_batch = !ret;
	if (!ret)
		fake.batches++;
	return ret;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	assert_true(fake.in_batch && fake.has_current);
	assert_false(ctx.device.caps.quirks & RKP_QUIRK(NO_NEXT_POLL));
	return advance();
}

static void end_poll(struct ibv_cq_ex *cq)
{
	assert_true(fake.in_batch);
	fake.in_batch = false;
	fake.has_current = false;
}

/* After an error, only the vendor's error code of a WC is valid. */
static struct ibv_wc current(bool needs_success)
{
	assert_true(fake.has_current);
	assert_false(needs_success && fake.cq.status);
	return completion(fake.consumed - 1);
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	return current(true).opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *cq)
{
	return current(false).vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
	return current(true).byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *cq)
{
	return current(true).imm_data;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *cq)
{
	return current(true).wc_flags;
}

static void begin(bool one_by_one)
{
	fake = (struct fake_cq){ .cq = {
					 .start_poll = start_poll,
					 .next_poll = next_poll,
					 .end_poll = end_poll,
					 .read_opcode = read_opcode,
					 .read_vendor_err = read_vendor_err,
					 .read_byte_len = read_byte_len,
					 .read_imm_data = read_imm_data,
					 .read_wc_flags = read_wc_flags,
				 } };
	ctx.extended_cq = &fake.cq;
	ctx.device.caps.quirks = one_by_one ? RKP_QUIRK(NO_NEXT_POLL) : 0;
}

static void check_completion(const struct ibv_wc *wc, u32 number)
{
	struct ibv_wc expected = completion(number);

	assert_int_equal(wc->wr_id, expected.wr_id);
	assert_int_equal(wc->status, expected.status);
	if (expected.status) {
		assert_int_equal(wc->vendor_err, expected.vendor_err);
	} else if (rkp_wr_id_kind(expected.wr_id) == RKP_WR_RECV) {
		assert_int_equal(wc->opcode, expected.opcode);
		assert_int_equal(wc->byte_len, expected.byte_len);
		assert_int_equal(wc->wc_flags, expected.wc_flags);
		assert_true(!expected.wc_flags || wc->imm_data == expected.imm_data);
	}
}

static void poll_at_random(bool one_by_one)
{
	struct random random = random_seeded(11);
	u32 seen = 0, nonempty = 0;

	begin(one_by_one);
	for (int trial = 0; trial < 2000; trial++) {
		int max_wcs = 1 + random_below(&random, MAX_WCS), count;
		struct ibv_wc wcs[MAX_WCS];

		fake.produced += one_in(&random, 2) ? random_below(&random, MAX_WCS + 4) : 0;
		memset(wcs, 0xff, sizeof(wcs));
		count = rkp_extended_poll(&ctx, wcs, max_wcs);
		assert_false(fake.in_batch);
		assert_int_equal(count, min(fake.produced - seen, (u32)max_wcs));
		for (int i = 0; i < count; i++)
			check_completion(&wcs[i], seen++);
		assert_int_equal(fake.consumed, seen);
		if (count)
			nonempty++;
	}
	assert_int_equal(fake.batches, one_by_one ? seen : nonempty);
}

static void a_batch_loses_and_repeats_nothing(void **state)
{
	poll_at_random(false);
}

static void single_polls_lose_and_repeat_nothing(void **state)
{
	poll_at_random(true);
}

static void a_broken_cq_gives_a_negative_error_and_ends_its_batch(void **state)
{
	static const int errors[] = { EIO, -EIO };
	struct ibv_wc wcs[MAX_WCS];

	for (int one_by_one = 0; one_by_one < 2; one_by_one++) {
		for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
			for (u32 good = 0; good < 3; good++) {
				begin(one_by_one);
				fake.produced = good;
				fake.error = errors[i];
				assert_int_equal(rkp_extended_poll(&ctx, wcs, MAX_WCS), -EIO);
				assert_false(fake.in_batch);
			}
		}
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(a_batch_loses_and_repeats_nothing),
	cmocka_unit_test(single_polls_lose_and_repeat_nothing),
	cmocka_unit_test(a_broken_cq_gives_a_negative_error_and_ends_its_batch),
};

TOPIC("extended", tests)
