// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tables of an exchange, on a fake back end whose numbers encode_id their job and QP. */
#include "run/rank.h"
#include "unit.h"

#define MAX_RANKS 5

struct job {
	struct rkp_handle handle;
	u32 rank, lane;
	u32 connected, started;
	struct rkp_pair sum;
};

static struct rkp_spec spec;
static struct rkp_job_args args[MAX_RANKS];
static struct rkp_rank all[MAX_RANKS];
static struct job jobs[MAX_RANKS][RDMAKPERF_MAX_LANES];
static struct rkp_wire_buf local[MAX_RANKS];

#define to_job(of_handle) container_of(of_handle, struct job, handle)

static u32 encode_id(u32 rank, u32 lane, u32 qp)
{
	return rank << 24 | lane << 16 | qp;
}

static int check_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	struct job *job = to_job(handle);
	struct rkp_peer_id remote_id = rkp_spec_peer(&spec, job->rank, job->lane, job->connected++);

	assert_int_equal(remote->address.token, encode_id(remote_id.rank, remote_id.lane, 0));
	assert_int_equal(remote->address.gid[15], remote_id.rank);
	for (u32 i = 0; i < spec.qps; i++)
		assert_int_equal(remote->qpns[i], encode_id(remote_id.rank, remote_id.lane,
							    remote_id.peer * spec.qps + i));
	return 0;
}

static int check_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	struct job *job = to_job(handle);
	struct rkp_peer_id remote_id = rkp_spec_peer(&spec, job->rank, job->lane, job->started++);

	assert_int_equal(remote->addr, (u64)encode_id(remote_id.rank, remote_id.lane, 0) << 32);
	return 0;
}

static int make_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	struct job *job = to_job(handle);

	for (u32 peer = 0; peer < rkp_spec_nr_peers(&spec, job->rank); peer++) {
		struct rkp_peer_id remote_id = rkp_spec_peer(&spec, job->rank, job->lane, peer);

		pairs[peer] =
			(struct rkp_pair){ .sent = encode_id(remote_id.rank, remote_id.lane, 1),
					   .messages = 10 * job->rank + remote_id.rank,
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
	static u32 qpns[MAX_RANKS][RDMAKPERF_MAX_LANES][64];
	struct rkp_rank_job *job = &all[rank].jobs[lane];

	jobs[rank][lane] = (struct job){ .rank = rank, .lane = lane };
	job->handle = &jobs[rank][lane].handle;
	job->local.address =
		(struct rkp_address){ .gid[15] = rank, .token = encode_id(rank, lane, 0) };
	job->local.region.addr = (u64)encode_id(rank, lane, 0) << 32;
	job->local.qpns = qpns[rank][lane];
	for (u32 i = 0; i < ARRAY_SIZE(qpns[0][0]); i++)
		job->local.qpns[i] = encode_id(rank, lane, i);
}

static void begin(u32 test, u32 ranks, bool no_self)
{
	spec = (struct rkp_spec){ .test = test,
				  .ranks = ranks,
				  .lanes = 3,
				  .qps = 2,
				  .no_self = no_self };
	for (u32 rank = 0; rank < ranks; rank++) {
		args[rank] = (struct rkp_job_args){ .backend = &backend,
						    .spec = spec,
						    .place.rank = rank };
		all[rank].args = &args[rank];
		all[rank].nr_jobs = rkp_spec_nr_lanes(&spec, rank);
		all[rank].nr_peers = rkp_spec_nr_peers(&spec, rank);
		for (u32 lane = 0; lane < all[rank].nr_jobs; lane++)
			open_job(rank, lane);
	}
}

static void exchange(enum rdmakperf_state state)
{
	struct rkp_wire_buf remote = {};

	for (u32 rank = 0; rank < spec.ranks; rank++) {
		all[rank].exchange_state = state;
		assert_int_equal(rkp_local_table_build(&all[rank], &local[rank]), 0);
		assert_true(rkp_table_is_valid(&spec, state, rank, &local[rank], false));
	}
	for (u32 rank = 0; rank < spec.ranks; rank++) {
		rkp_remote_table_build(&spec, state, rank, local, &remote);
		assert_true(rkp_table_is_valid(&spec, state, rank, &remote, true));
		assert_int_equal(rkp_remote_table_apply(&all[rank], &remote), 0);
	}
	free(remote.bytes);
}

static void check_run(u32 test, u32 ranks, bool no_self)
{
	begin(test, ranks, no_self);
	exchange(RDMAKPERF_STATE_OPEN);
	exchange(RDMAKPERF_STATE_READY);
	exchange(RDMAKPERF_STATE_SENT);
	for (u32 rank = 0; rank < ranks; rank++) {
		for (u32 lane = 0; lane < all[rank].nr_jobs; lane++) {
			const struct job *job = &jobs[rank][lane];
			u64 peers = all[rank].nr_peers;

			assert_int_equal(job->connected, peers);
			assert_int_equal(job->started, peers);
			assert_int_equal(job->sum.sent, peers * encode_id(rank, lane, 1));
			assert_int_equal(job->sum.tally, -peers);
		}
	}
}

static void every_job_gets_each_peer_in_order(void **state)
{
	check_run(RDMAKPERF_TEST_SEND_BW, 2, false);
	check_run(RDMAKPERF_TEST_FADD_BW, 2, false);
	for (u32 ranks = 2; ranks <= MAX_RANKS; ranks++) {
		check_run(RDMAKPERF_TEST_FLOOD_PUT, ranks, false);
		check_run(RDMAKPERF_TEST_FLOOD_GET, ranks, true);
	}
}

static void a_cell_sums_the_lanes_over_the_longest_time(void **state)
{
	struct rkp_cell matrix[4][4] = {};

	begin(RDMAKPERF_TEST_FLOOD_PUT, 4, true);
	exchange(RDMAKPERF_STATE_SENT);
	rkp_matrix_build(&spec, local, (struct rkp_cell *)matrix);
	assert_int_equal(matrix[3][1].messages, 3 * 31);
	assert_int_equal(matrix[1][3].elapsed_ns, 100);
	assert_int_equal(matrix[2][2].elapsed_ns, 0);
}

static void a_table_of_another_size_or_out_of_range_is_refused(void **state)
{
	begin(RDMAKPERF_TEST_FADD_BW, 2, false);
	exchange(RDMAKPERF_STATE_OPEN);
	assert_false(rkp_table_is_valid(&spec, RDMAKPERF_STATE_OPEN, 0, &local[1], false));
	assert_false(rkp_table_is_valid(&spec, RDMAKPERF_STATE_OPEN, 1, &local[1], true));
	all[0].jobs[2].local.address.psn = BIT(24);
	rkp_local_table_build(&all[0], &local[0]);
	assert_false(rkp_table_is_valid(&spec, RDMAKPERF_STATE_OPEN, 0, &local[0], false));
}

static void the_largest_run_fits_a_frame(void **state)
{
	size_t max_row = RKP_WIRE_MAX_TABLE / (RDMAKPERF_MAX_LANES * RDMAKPERF_MAX_RANKS);
	size_t qpns = RDMAKPERF_MAX_QPS / RDMAKPERF_MAX_RANKS * sizeof(u32);

	assert_true(rkp_wire_record_size(&rkp_address_record) + qpns <= max_row);
	assert_true(rkp_wire_record_size(&rkp_region_record) <= max_row);
	assert_true(rkp_wire_record_size(&rkp_pair_record) <= max_row);
}

static const unit_test tests[] = {
	cmocka_unit_test(every_job_gets_each_peer_in_order),
	cmocka_unit_test(a_cell_sums_the_lanes_over_the_longest_time),
	cmocka_unit_test(a_table_of_another_size_or_out_of_range_is_refused),
	cmocka_unit_test(the_largest_run_fits_a_frame),
};

TOPIC("tables", tests)
