// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ranks on a made-up back end, whose every number says which job and QP it belongs to. */
#include "group/frame.h"
#include "run/exchange.h"
#include "unit.h"

#define MOST_RANKS 5

struct job {
	struct rkp_handle handle;
	u32 rank, lane;
	u32 connected, started;
	struct rkp_pair sum;
};

static struct rkp_spec spec;
static struct rkp_job_args orders[MOST_RANKS];
static struct rkp_lanes lanes[MOST_RANKS];
static struct job jobs[MOST_RANKS][RDMAKPERF_MAX_LANES];
static struct json_object *offers[MOST_RANKS];

#define to_job(of_handle) container_of(of_handle, struct job, handle)

static u32 name(u32 rank, u32 lane, u32 qp)
{
	return rank << 24 | lane << 16 | qp;
}

static int check_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	struct job *job = to_job(handle);
	struct rkp_peer_id far = rkp_spec_peer(&spec, job->rank, job->lane, job->connected++);

	assert_int_equal(remote->address.token, name(far.rank, far.lane, 0));
	assert_int_equal(remote->address.gid[15], far.rank);
	for (u32 i = 0; i < spec.qps; i++)
		assert_int_equal(remote->qpns[i],
				 name(far.rank, far.lane, far.peer * spec.qps + i));
	return 0;
}

static int check_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	struct job *job = to_job(handle);
	struct rkp_peer_id far = rkp_spec_peer(&spec, job->rank, job->lane, job->started++);

	assert_int_equal(remote->addr, (u64)name(far.rank, far.lane, 0) << 32);
	return 0;
}

static int make_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	struct job *job = to_job(handle);

	for (u32 peer = 0; peer < rkp_spec_nr_peers(&spec, job->rank); peer++) {
		struct rkp_peer_id far = rkp_spec_peer(&spec, job->rank, job->lane, peer);

		pairs[peer] = (struct rkp_pair){ .sent = name(far.rank, far.lane, 1),
						 .messages = 10 * job->rank + far.rank,
						 .elapsed_ns = 100 - job->lane,
						 .tally = U64_MAX };
	}
	return 0;
}

static int keep_sum(struct rkp_handle *handle, const struct rkp_pair *sum)
{
	to_job(handle)->sum = *sum;
	return 0;
}

static const struct rkp_backend backend = { .connect = check_connect,
					    .start = check_start,
					    .pairs = make_pairs,
					    .finish = keep_sum };

static void open_job(u32 rank, u32 lane)
{
	static u32 qpns[MOST_RANKS][RDMAKPERF_MAX_LANES][64];
	struct rkp_lane_job *job = &lanes[rank].jobs[lane];

	jobs[rank][lane] = (struct job){ .rank = rank, .lane = lane };
	job->handle = &jobs[rank][lane].handle;
	job->local.address = (struct rkp_address){ .gid[15] = rank, .token = name(rank, lane, 0) };
	job->local.region.addr = (u64)name(rank, lane, 0) << 32;
	job->local.qpns = qpns[rank][lane];
	for (u32 i = 0; i < ARRAY_SIZE(qpns[0][0]); i++)
		job->local.qpns[i] = name(rank, lane, i);
}

static void begin(u32 test, u32 ranks, bool no_self)
{
	spec = (struct rkp_spec){ .test = test,
				  .ranks = ranks,
				  .lanes = 3,
				  .qps = 2,
				  .no_self = no_self };
	for (u32 rank = 0; rank < ranks; rank++) {
		orders[rank] = (struct rkp_job_args){ .backend = &backend,
						      .spec = spec,
						      .place.rank = rank };
		lanes[rank].order = &orders[rank];
		lanes[rank].count = rkp_spec_nr_lanes(&spec, rank);
		lanes[rank].peers = rkp_spec_nr_peers(&spec, rank);
		for (u32 lane = 0; lane < lanes[rank].count; lane++)
			open_job(rank, lane);
	}
}

static struct rkp_exchange trade(enum rdmakperf_state state)
{
	struct rkp_exchange exchange = rkp_exchange_at(&spec, state);

	for (u32 rank = 0; rank < spec.ranks; rank++) {
		json_object_put(offers[rank]);
		offers[rank] = rkp_make_offer(&exchange, &lanes[rank]);
		assert_true(rkp_offer_is_sound(&exchange, rank, offers[rank]));
	}
	for (u32 rank = 0; rank < spec.ranks; rank++) {
		struct json_object *deal = rkp_make_deal(&exchange, offers, rank);

		assert_true(rkp_deal_is_sound(&exchange, rank, deal));
		assert_int_equal(rkp_take_deal(&exchange, &lanes[rank], deal), 0);
		json_object_put(deal);
	}
	return exchange;
}

static void check_run(u32 test, u32 ranks, bool no_self)
{
	begin(test, ranks, no_self);
	trade(RDMAKPERF_STATE_OPEN);
	trade(RDMAKPERF_STATE_READY);
	trade(RDMAKPERF_STATE_SENT);
	for (u32 rank = 0; rank < ranks; rank++) {
		for (u32 lane = 0; lane < lanes[rank].count; lane++) {
			const struct job *job = &jobs[rank][lane];
			u64 peers = lanes[rank].peers;

			assert_int_equal(job->connected, peers);
			assert_int_equal(job->started, peers);
			assert_int_equal(job->sum.sent, peers * name(rank, lane, 1));
			assert_int_equal(job->sum.tally, -peers);
		}
	}
}

static void every_job_hears_each_far_end_in_order(void **state)
{
	check_run(RDMAKPERF_TEST_SEND_BW, 2, false);
	check_run(RDMAKPERF_TEST_FADD_BW, 2, false);
	for (u32 ranks = 2; ranks <= MOST_RANKS; ranks++) {
		check_run(RDMAKPERF_TEST_FLOOD_PUT, ranks, false);
		check_run(RDMAKPERF_TEST_FLOOD_GET, ranks, true);
	}
}

static void a_cell_sums_the_lanes_over_the_longest_time(void **state)
{
	struct rkp_cell matrix[4][4] = {};
	struct rkp_exchange exchange;

	begin(RDMAKPERF_TEST_FLOOD_PUT, 4, true);
	exchange = trade(RDMAKPERF_STATE_SENT);
	rkp_count_pairs(&exchange, offers, (struct rkp_cell *)matrix);
	assert_int_equal(matrix[3][1].messages, 3 * 31);
	assert_int_equal(matrix[1][3].elapsed_ns, 100);
	assert_int_equal(matrix[2][2].elapsed_ns, 0);
}

static void a_table_of_another_shape_or_out_of_range_is_refused(void **state)
{
	struct rkp_exchange exchange;
	struct json_object *offer;

	begin(RDMAKPERF_TEST_FADD_BW, 2, false);
	exchange = trade(RDMAKPERF_STATE_OPEN);
	assert_false(rkp_offer_is_sound(&exchange, 0, offers[1]));
	assert_false(rkp_deal_is_sound(&exchange, 1, offers[1]));
	lanes[0].jobs[2].local.address.psn = BIT(24);
	offer = rkp_make_offer(&exchange, &lanes[0]);
	assert_false(rkp_offer_is_sound(&exchange, 0, offer));
	json_object_put(offer);
}

static void the_largest_run_fits_a_frame(void **state)
{
	spec = (struct rkp_spec){ .qps = RDMAKPERF_MAX_QPS / RDMAKPERF_MAX_RANKS };
	for (u32 step = RDMAKPERF_STATE_OPEN; step <= RDMAKPERF_STATE_SENT; step++) {
		struct rkp_exchange exchange = rkp_exchange_at(&spec, step);

		assert_true((exchange.bytes_for_all + exchange.bytes_for_each) *
				    RDMAKPERF_MAX_LANES * RDMAKPERF_MAX_RANKS <=
			    RKP_TABLE_LIMIT);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(every_job_hears_each_far_end_in_order),
	cmocka_unit_test(a_cell_sums_the_lanes_over_the_longest_time),
	cmocka_unit_test(a_table_of_another_shape_or_out_of_range_is_refused),
	cmocka_unit_test(the_largest_run_fits_a_frame),
};

TOPIC("exchange", tests)
