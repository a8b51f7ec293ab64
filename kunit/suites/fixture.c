// SPDX-License-Identifier: GPL-2.0
/* The fixture takes a test's jobs through their states, as the CLI does. */
#include <linux/jhash.h>

#include "netlink.h"
#include "fixture.h"
#include "verbs/verbs.h"

static DECLARE_WAIT_QUEUE_HEAD(changed);
static struct mock *shared_mock;

int fixture_suite_init(struct kunit_suite *suite)
{
	int ret = rkp_devices_init();

	if (ret)
		return ret;
	shared_mock = mock_create(FIXTURE_DEVICE, MOCK_ROCE);
	ret = shared_mock ? rkp_netlink_init() : -ENODEV;
	if (ret && shared_mock)
		mock_destroy(shared_mock);
	if (ret)
		rkp_devices_exit();
	return ret;
}

void fixture_suite_exit(struct kunit_suite *suite)
{
	rkp_netlink_exit();
	rkp_devices_exit();
	mock_destroy(shared_mock);
}

/*
 * The ends share one CPU, so a busy host cannot delay one and not the other. No end times
 * out before the test does, unless the test shortens its time-out.
 */
static void set_defaults(struct fixture *fx, u32 seed)
{
	const struct rkp_spec spec = {
		.size = MSG_SIZE,
		.warmup = NR_WARMUP,
		.iterations = NR_MEASURED,
		.queue.tx_depth = 8,
		.queue.rx_depth = 8,
		.poll = RDMAKPERF_POLL_YIELD,
		.seed = seed,
		.timeout_ns = jiffies64_to_nsecs(2 * FIXTURE_TIMEOUT),
	};

	rkp_record_init(&rkp_spec_record, &fx->spec);
	fixture_configure(fx, &spec);
	fx->nr_ends = 2;
	for (u32 rank = 0; rank < 2; rank++) {
		struct rkp_place *place = &fx->ends[rank].place;

		rkp_record_init(&rkp_place_record, place);
		strscpy(place->device, FIXTURE_DEVICE);
		place->rank = rank;
		place->port = rank ? MOCK_IB_B : MOCK_IB_A;
		place->cpu = cpumask_last(cpu_online_mask);
	}
}

int fixture_init(struct kunit *test)
{
	struct fixture *fx = kunit_kzalloc(test, sizeof(*fx), GFP_KERNEL);
	u32 seed = jhash(test->name, strlen(test->name), test->param_index);

	test->priv = NULL;
	if (!fx)
		return -ENOMEM;
	fx->test = test;
	fx->mock = shared_mock;
	fx->client = client_create(test);
	mock_reset(fx->mock, seed);
	set_defaults(fx, seed);
	if (rkp_jobs_init())
		return -ENOMEM;
	test->priv = fx;
	return 0;
}

void fixture_exit(struct kunit *test)
{
	struct fixture *fx = test->priv;

	if (!fx)
		return;
	rkp_jobs_exit();
	KUNIT_EXPECT_EQ_MSG(test, mock_audit(fx->mock), fx->expected_rules,
			    "each bit is a rule of enum mock_rule");
}

/* Ends every job as unloading the module does, and initializes the job table again. */
void fixture_unload(struct fixture *fx)
{
	rkp_jobs_exit();
	for (u32 i = 0; i < fx->nr_ends; i++)
		fx->ends[i].job = NULL;
	fx->test->priv = NULL;
	KUNIT_ASSERT_EQ(fx->test, rkp_jobs_init(), 0);
	fx->test->priv = fx;
}

/* A duration replaces the count. */
void fixture_configure(struct fixture *fx, const struct rkp_spec *changes)
{
	spec_change(&fx->spec, changes);
	if (changes->duration_ns)
		fx->spec.iterations = 0;
}

void fixture_use_roce(struct fixture *fx, enum ib_gid_type type)
{
	int index = mock_roce_gid_index(fx->mock, type);

	KUNIT_ASSERT_GE(fx->test, index, 0);
	for (u32 rank = 0; rank < 2; rank++) {
		fx->ends[rank].place.port = MOCK_ROCE;
		fx->ends[rank].place.gid_index = index;
	}
}

static void notify(const struct rkp_owner *owner, u32 id)
{
	wake_up(&changed);
}

int fixture_open(struct fixture *fx, u32 index)
{
	struct rkp_owner owner = { .sock = fx->client->socket->sk, .notify = notify };
	struct fixture_end *end = &fx->ends[index];
	int ret;

	if (fx->opening)
		fx->opening(&fx->spec, end->place.rank);
	ret = rkp_jobs_open(&owner, &fx->spec, &end->place, &end->id, &fx->why);
	if (ret)
		return ret;
	rkp_jobs_lock();
	end->job = rkp_jobs_find(owner.sock, end->id);
	rkp_jobs_unlock();
	KUNIT_ASSERT_NOT_NULL(fx->test, end->job);
	return 0;
}

static u32 state_of(struct fixture_end *end)
{
	rkp_job_get_status(end->job, &end->status);
	return end->status.state;
}

/* Waits until the end has reached @state. It polls, as not every change is notified. */
void fixture_wait(struct fixture *fx, u32 index, enum rdmakperf_state state)
{
	unsigned long deadline = jiffies + FIXTURE_TIMEOUT;
	struct fixture_end *end = &fx->ends[index];

	while (!wait_event_timeout(changed, state_of(end) >= state, 1))
		KUNIT_ASSERT_TRUE_MSG(fx->test, time_before(jiffies, deadline),
				      "end %u is in state %u, not %u", index, end->status.state,
				      state);
}

/* How many ends are in @state or past it. */
static u32 count_from(struct fixture *fx, enum rdmakperf_state state)
{
	u32 count = 0;

	for (u32 i = 0; i < fx->nr_ends; i++)
		count += state_of(&fx->ends[i]) >= state;
	return count;
}

/* Returns false as soon as any end fails. */
static bool wait_for_all(struct fixture *fx, enum rdmakperf_state state)
{
	KUNIT_ASSERT_TRUE_MSG(fx->test,
			      wait_event_timeout(changed,
						 count_from(fx, state) == fx->nr_ends ||
							 count_from(fx, STATE(STOPPED)),
						 FIXTURE_TIMEOUT),
			      "only %u ends have reached state %u", count_from(fx, state), state);
	return !count_from(fx, STATE(STOPPED));
}

/* Returns a peer of @end, and sets @back to the index of @end among that peer's peers. */
struct fixture_end *fixture_peer(struct fixture *fx, const struct fixture_end *end, u32 peer,
				 u32 *back)
{
	struct rkp_peer_id far = rkp_spec_peer(&fx->spec, end->place.rank, end->place.lane, peer);
	struct fixture_end *other = fx->ends;

	while (other->place.rank != far.rank || other->place.lane != far.lane)
		KUNIT_ASSERT_LT(fx->test, ++other - fx->ends, fx->nr_ends);
	*back = far.peer;
	return other;
}

/* Sums what the peers of @end have sent to it. They must have reached SENT. */
struct rkp_pair fixture_incoming(struct fixture *fx, const struct fixture_end *end)
{
	struct rkp_pair sum = {};

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_pair *pairs = fixture_peer(fx, end, peer, &back)->job->pairs;

		sum.sent += pairs[back].sent;
		sum.messages += pairs[back].messages;
		sum.tally += pairs[back].tally;
	}
	return sum;
}

void fixture_connect(struct fixture *fx, u32 index)
{
	struct fixture_end *end = &fx->ends[index];

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_conn_info *far = &fixture_peer(fx, end, peer, &back)->job->local;

		KUNIT_ASSERT_EQ(fx->test, 0,
				rkp_job_connect(end->job, &far->address,
						far->qpns + back * fx->spec.qps));
	}
}

void fixture_start(struct fixture *fx, u32 index)
{
	struct fixture_end *end = &fx->ends[index];

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_conn_info *far = &fixture_peer(fx, end, peer, &back)->job->local;

		KUNIT_ASSERT_EQ(fx->test, rkp_job_start(end->job, &far->region), 0);
	}
}

/* The result is ignored, because a target may fail at any time. */
static void finish(struct fixture *fx, u32 index)
{
	struct rkp_pair sum = fixture_incoming(fx, &fx->ends[index]);

	rkp_job_finish(fx->ends[index].job, sum.sent, sum.tally);
}

static void open_end(struct fixture *fx, u32 index)
{
	int ret = fixture_open(fx, index);

	KUNIT_ASSERT_EQ_MSG(fx->test, ret, 0, "%s", fx->why.text ?: "");
}

/* Rank 0 has its own port, and every other rank that of rank 1. */
static void add_end(struct fixture *fx, u32 rank, u32 lane)
{
	struct rkp_place *place;

	KUNIT_ASSERT_LT(fx->test, fx->nr_ends, FIXTURE_MAX_ENDS);
	place = &fx->ends[fx->nr_ends++].place;
	*place = fx->ends[!!rank].place;
	place->rank = rank;
	place->lane = lane;
}

static void place_ends(struct fixture *fx)
{
	fx->nr_ends = 0;
	for (u32 lane = 0; lane < fx->spec.lanes; lane++)
		for (u32 rank = 0; rank < fx->spec.ranks; rank++)
			if (lane < rkp_spec_nr_lanes(&fx->spec, rank))
				add_end(fx, rank, lane);
}

/* Opens every end of the spec and advances them to @state: OPEN, READY, SENT or DONE. */
bool fixture_advance(struct fixture *fx, enum rdmakperf_state state)
{
	static const struct {
		void (*act)(struct fixture *fx, u32 index);
		enum rdmakperf_state state;
	} stages[] = {
		{ open_end, STATE(OPEN) },
		{ fixture_connect, STATE(READY) },
		{ fixture_start, STATE(SENT) },
		{ finish, STATE(DONE) },
	};

	place_ends(fx);
	for (int i = 0; i < ARRAY_SIZE(stages) && stages[i].state <= state; i++) {
		for (u32 index = fx->nr_ends; index--;)
			stages[i].act(fx, index);
		if (!wait_for_all(fx, stages[i].state))
			return false;
	}
	return true;
}

/* Then the test and the jobs never run at once, and a wake-up needs no interrupt. */
void fixture_share_cpu(struct fixture *fx)
{
	KUNIT_ASSERT_EQ(fx->test, set_cpus_allowed_ptr(current, cpumask_of(fx->ends[1].place.cpu)),
			0);
}

static void stop_all(struct fixture *fx)
{
	for (u32 i = 0; i < fx->nr_ends; i++)
		rkp_job_stop(fx->ends[i].job, CAUSE(STOPPED));
	for (u32 i = 0; i < fx->nr_ends; i++)
		fixture_wait(fx, i, STATE(STOPPED));
}

/*
 * Runs the jobs as far as they get. The first end to fail may only have seen the effect of
 * another's error, so the others keep running until fixture_expect_error().
 */
void fixture_run(struct fixture *fx)
{
	fixture_share_cpu(fx);
	fx->failed = !fixture_advance(fx, STATE(DONE));
	if (!fx->failed)
		stop_all(fx);
}

/* Starts every end, for a run that will not finish. */
void fixture_start_all(struct fixture *fx)
{
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(fx->test, fixture_advance(fx, STATE(READY)));
	for (u32 index = fx->nr_ends; index--;)
		fixture_start(fx, index);
}

/* It is valid from the state OPEN until the end stops. */
struct rkp_lane *fixture_lane(struct fixture *fx, u32 index)
{
	struct rkp_ctx *path = container_of(fx->ends[index].job, struct rkp_ctx, job);

	return &path->lane;
}

/* From now on, the end times out if it makes no progress between two timer checks. */
void fixture_shorten_timeout(struct fixture *fx, u32 index)
{
	WRITE_ONCE(fixture_lane(fx, index)->spec.timeout_ns, 1);
}

/* A test calls this once the run has stalled as intended, so that timing cannot matter. */
void fixture_time_out(struct fixture *fx, u32 index)
{
	fixture_shorten_timeout(fx, index);
	fixture_wait(fx, index, STATE(STOPPED));
}

static void describe_errors(struct fixture *fx)
{
	for (u32 i = 0; i < fx->nr_ends; i++) {
		const struct rkp_error *error = &fx->ends[i].status.error;

		kunit_info(fx->test, "end %u: cause %u, step %u, code %u, message %llu\n", i,
			   error->cause, error->step, error->code, error->message);
	}
}

const struct rkp_error *fixture_expect_error(struct fixture *fx, u32 index,
					     enum rdmakperf_cause cause)
{
	const struct rkp_error *error = &fx->ends[index].status.error;

	if (fx->failed) {
		if (cause != CAUSE(NONE))
			fixture_wait(fx, index, STATE(STOPPED));
		stop_all(fx);
		fx->failed = false;
	}
	if (error->cause != cause)
		describe_errors(fx);
	KUNIT_ASSERT_EQ_MSG(fx->test, error->cause, cause, "end %u", index);
	return error;
}
