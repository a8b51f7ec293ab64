// SPDX-License-Identifier: GPL-2.0
/* The netlink interface for a job with several peers. */
#include "netlink.h"
#include "fixture.h"

#define LANES 3

/* The target's job has a peer for each lane of rank 0. */
#define TARGET 1

static struct fixture *lanes_on_one_word(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fixture_configure(
		fx,
		&(struct rkp_spec){ .test = TEST(FADD_BW), .size = 8, .lanes = LANES, .qps = 2 });
	fx->spec.atomic.shared_word = 1;
	fixture_share_cpu(fx);
	return fx;
}

static const struct rkp_conn_info *target_peer(struct fixture *fx, u32 peer)
{
	u32 unused;

	return &fixture_peer(fx, &fx->ends[TARGET], peer % LANES, &unused)->job->local;
}

static int connect_target(struct fixture *fx, u32 peer)
{
	struct sk_buff *request =
		client_begin_job(fx->client, CMD(JOB_CONNECT), fx->ends[TARGET].id);

	rkp_attrs_put(request, JOB(ADDRESS), &rkp_address_record, &target_peer(fx, peer)->address);
	nla_put(request, JOB(QPNS), fx->spec.qps * sizeof(u32), target_peer(fx, peer)->qpns);
	return client_call(fx->client);
}

static int start_target(struct fixture *fx, u32 peer)
{
	rkp_attrs_put(client_begin_job(fx->client, CMD(JOB_START), fx->ends[TARGET].id),
		      JOB(REGION), &rkp_region_record, &target_peer(fx, peer)->region);
	return client_call(fx->client);
}

/* Take all ends from @state to two states on: the target by netlink, and the rest directly. */
static void step(struct fixture *fx, enum rdmakperf_state state,
		 int (*send_peer)(struct fixture *fx, u32 peer),
		 void (*advance)(struct fixture *fx, u32 index))
{
	for (u32 peer = 0; peer < LANES; peer++) {
		KUNIT_ASSERT_FALSE(fx->test, rkp_job_may_advance(fx->ends[TARGET].job, state));
		KUNIT_ASSERT_EQ(fx->test, send_peer(fx, peer), 0);
	}
	KUNIT_EXPECT_EQ(fx->test, send_peer(fx, LANES), -EBUSY);
	for (u32 i = 0; i < fx->nr_ends; i++)
		if (i != TARGET)
			advance(fx, i);
	for (u32 i = 0; i < fx->nr_ends; i++)
		fixture_wait(fx, i, state + 2);
}

/* Returns how many pairs @end has, and their sum in @sum. */
static u32 add_pairs(struct fixture *fx, struct fixture_end *end, struct rkp_pair *sum)
{
	struct client *client = fx->client;
	struct rkp_pair pair;
	struct nlattr *attr;
	u32 count = 0;
	int left;

	KUNIT_ASSERT_EQ(fx->test, client_command(client, CMD(PAIRS_GET), end->id), 0);
	nla_for_each_attr(attr, nlmsg_attrdata(client->buffer, GENL_HDRLEN),
			  nlmsg_attrlen(client->buffer, GENL_HDRLEN), left) {
		KUNIT_ASSERT_EQ(fx->test, nla_type(attr), JOB(PAIR));
		KUNIT_ASSERT_LT(fx->test, count, end->job->setup.peers);
		rkp_attrs_parse(&rkp_pair_record, attr, &pair, NULL);
		KUNIT_EXPECT_MEMEQ(fx->test, &pair, &end->job->pairs[count], sizeof(pair));
		sum->sent += pair.sent;
		sum->tally += pair.tally;
		count++;
	}
	return count;
}

/* Sends job-finish with the sum of the initiators' tallies, plus @excess. */
static void finish_target(struct fixture *fx, u64 excess)
{
	struct rkp_pair sum = { .tally = excess };
	struct sk_buff *request;

	for (u32 i = 0; i < fx->nr_ends; i++)
		if (i != TARGET)
			KUNIT_EXPECT_EQ(fx->test, add_pairs(fx, &fx->ends[i], &sum), 1);
	request = client_begin_job(fx->client, CMD(JOB_FINISH), fx->ends[TARGET].id);
	nla_put_u64_64bit(request, JOB(PEER_SENT), sum.sent, JOB(PAD));
	nla_put_u64_64bit(request, JOB(PEER_TALLY), sum.tally, JOB(PAD));
	KUNIT_ASSERT_EQ(fx->test, client_call(fx->client), 0);
	fixture_wait(fx, TARGET, STATE(DONE));
}

static void one_call_per_peer(struct kunit *test)
{
	struct fixture *fx = lanes_on_one_word(test);

	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	KUNIT_ASSERT_EQ(test, client_command(fx->client, CMD(JOB_GET), fx->ends[TARGET].id), 0);
	KUNIT_EXPECT_EQ(test, nla_len(fx->client->reply[JOB(QPNS)]),
			LANES * fx->spec.qps * sizeof(u32));
	step(fx, STATE(OPEN), connect_target, fixture_connect);
	step(fx, STATE(READY), start_target, fixture_start);
	finish_target(fx, 0);
	KUNIT_EXPECT_EQ(test, fx->ends[TARGET].status.state, STATE(DONE));
	KUNIT_EXPECT_EQ(test, fx->ends[TARGET].status.counters.payloads, 1);
}

static void a_wrong_tally(struct kunit *test)
{
	struct fixture *fx = lanes_on_one_word(test);
	const struct rkp_error *error;

	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(SENT)));
	finish_target(fx, BIT_ULL(40));
	error = fixture_expect_error(fx, TARGET, CAUSE(FETCHED_SUM));
	KUNIT_EXPECT_EQ(test, error->actual - error->expected, BIT_ULL(40));
}

static void each_peer_has_a_pair(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_pair sum = {};

	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(FLOOD_P), .size = 8, .ranks = 3 });
	fixture_run(fx);
	KUNIT_EXPECT_EQ(test, add_pairs(fx, &fx->ends[2], &sum), 3);
	KUNIT_EXPECT_EQ(test, sum.sent, 3 * (NR_WARMUP + NR_MEASURED));
}

#define MANY_RANKS 300

/* Returns how many pairs one reply has. */
static u32 count_pairs_from(struct fixture *fx, u32 first)
{
	struct client *client = fx->client;
	struct nlattr *attr;
	u32 count = 0;
	int left;

	nla_put_u32(client_begin_job(client, CMD(PAIRS_GET), fx->ends[0].id), JOB(FIRST_PEER),
		    first);
	KUNIT_ASSERT_EQ(fx->test, client_call(client), 0);
	nla_for_each_attr(attr, nlmsg_attrdata(client->buffer, GENL_HDRLEN),
			  nlmsg_attrlen(client->buffer, GENL_HDRLEN), left) {
		struct rkp_pair pair;

		rkp_attrs_parse(&rkp_pair_record, attr, &pair, NULL);
		KUNIT_ASSERT_EQ(fx->test, pair.sent, first + count++);
	}
	return count;
}

static void pairs_come_in_pages(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u32 pages = 0, first = 0;

	fixture_configure(
		fx, &(struct rkp_spec){ .test = TEST(FLOOD_P), .size = 8, .ranks = MANY_RANKS });
	fx->ends[0].place.null_path = 1;
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	rkp_job_stop(fx->ends[0].job, CAUSE(STOPPED));
	fixture_wait(fx, 0, STATE(STOPPED));
	for (u32 peer = 0; peer < MANY_RANKS; peer++)
		fx->ends[0].job->pairs[peer].sent = peer;
	for (u32 count; (count = count_pairs_from(fx, first)); pages++)
		first += count;
	KUNIT_EXPECT_EQ(test, first, MANY_RANKS);
	KUNIT_EXPECT_GT(test, pages, 1);
	KUNIT_EXPECT_EQ(test, count_pairs_from(fx, U32_MAX), 0);
}

/* The target of atomics has one lane for all of the initiator's. */
static void no_such_lane(struct kunit *test)
{
	struct fixture *fx = lanes_on_one_word(test);

	for (u32 rank = 0; rank < 2; rank++) {
		fx->ends[rank].place.lane = rank ? 1 : LANES;
		KUNIT_EXPECT_EQ(test, fixture_open(fx, rank), -EINVAL);
		KUNIT_EXPECT_EQ(test, fx->why.attr, SPEC(LANES));
	}
}

static void no_such_rank(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->ends[1].place.rank = 2;
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, fx->why.attr, SPEC(RANKS));
}

static struct kunit_case cases[] = { KUNIT_CASE(one_call_per_peer),
				     KUNIT_CASE(a_wrong_tally),
				     KUNIT_CASE(each_peer_has_a_pair),
				     KUNIT_CASE(pairs_come_in_pages),
				     KUNIT_CASE(no_such_lane),
				     KUNIT_CASE(no_such_rank),
				     {} };

FIXTURE_SUITE(rkp_netlink_peers, cases);
