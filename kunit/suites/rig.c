// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>

#include "netlink.h"
#include "rig.h"
#include "verbs/verbs.h"

static DECLARE_WAIT_QUEUE_HEAD(changed);
static struct mock *shared_mock;

int rig_suite_init(struct kunit_suite *suite)
{
	int ret = rkp_devices_init();

	if (ret)
		return ret;
	shared_mock = mock_create(RIG_DEVICE, MOCK_ROCE);
	ret = shared_mock ? rkp_netlink_init() : -ENODEV;
	if (ret && shared_mock)
		mock_destroy(shared_mock);
	if (ret)
		rkp_devices_exit();
	return ret;
}

void rig_suite_exit(struct kunit_suite *suite)
{
	rkp_netlink_exit();
	rkp_devices_exit();
	mock_destroy(shared_mock);
}

/*
 * The ends take turns on one CPU, so a busy host cannot stop one and not the other. No end
 * times out before the test gives up, unless the test has it do so.
 */
static void set_defaults(struct rig *rig, u32 seed)
{
	const struct rkp_spec spec = {
		.size = RIG_SIZE,
		.warmup = RIG_WARMUP,
		.iterations = RIG_ITERATIONS,
		.queue.tx_depth = 8,
		.queue.rx_depth = 8,
		.poll = RDMAKPERF_POLL_YIELD,
		.seed = seed,
		.timeout_ns = jiffies64_to_nsecs(2 * RIG_PATIENCE),
	};

	rkp_record_init(&rkp_spec_record, &rig->spec);
	rig_configure(rig, &spec);
	rig->nr_ends = 2;
	for (u32 rank = 0; rank < 2; rank++) {
		struct rkp_place *place = &rig->ends[rank].place;

		rkp_record_init(&rkp_place_record, place);
		strscpy(place->device, RIG_DEVICE);
		place->rank = rank;
		place->port = rank ? MOCK_IB_B : MOCK_IB_A;
		place->cpu = cpumask_last(cpu_online_mask);
	}
}

int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	u32 seed = jhash(test->name, strlen(test->name), test->param_index);

	test->priv = NULL;
	if (!rig)
		return -ENOMEM;
	rig->test = test;
	rig->mock = shared_mock;
	rig->client = client_create(test);
	mock_reset(rig->mock, seed);
	set_defaults(rig, seed);
	if (rkp_jobs_init())
		return -ENOMEM;
	test->priv = rig;
	return 0;
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	rkp_jobs_exit();
	KUNIT_EXPECT_EQ_MSG(test, mock_audit(rig->mock), rig->expected_rules,
			    "each bit is a rule of enum mock_rule");
}

/* End every job as unloading the module does, and be ready for more. */
void rig_unload(struct rig *rig)
{
	rkp_jobs_exit();
	for (u32 i = 0; i < rig->nr_ends; i++)
		rig->ends[i].job = NULL;
	rig->test->priv = NULL;
	KUNIT_ASSERT_EQ(rig->test, rkp_jobs_init(), 0);
	rig->test->priv = rig;
}

/* A duration replaces the count. */
void rig_configure(struct rig *rig, const struct rkp_spec *changes)
{
	spec_change(&rig->spec, changes);
	if (changes->duration_ns)
		rig->spec.iterations = 0;
}

void rig_use_roce(struct rig *rig, enum ib_gid_type type)
{
	int index = mock_roce_gid_index(rig->mock, type);

	KUNIT_ASSERT_GE(rig->test, index, 0);
	for (u32 rank = 0; rank < 2; rank++) {
		rig->ends[rank].place.port = MOCK_ROCE;
		rig->ends[rank].place.gid_index = index;
	}
}

static void notify(const struct rkp_owner *owner, u32 id)
{
	wake_up(&changed);
}

int rig_open(struct rig *rig, u32 index)
{
	struct rkp_owner owner = { .sock = rig->client->socket->sk, .notify = notify };
	struct rig_end *end = &rig->ends[index];
	int ret;

	if (rig->opening)
		rig->opening(&rig->spec, end->place.rank);
	ret = rkp_jobs_open(&owner, &rig->spec, &end->place, &end->id, &rig->why);
	if (ret)
		return ret;
	rkp_jobs_lock();
	end->job = rkp_jobs_find(owner.sock, end->id);
	rkp_jobs_unlock();
	KUNIT_ASSERT_NOT_NULL(rig->test, end->job);
	return 0;
}

static u32 state_of(struct rig_end *end)
{
	rkp_job_get_status(end->job, &end->status);
	return end->status.state;
}

/* Until the end is in @state or past it. Not every change is announced. */
void rig_await(struct rig *rig, u32 index, enum rdmakperf_state state)
{
	unsigned long deadline = jiffies + RIG_PATIENCE;
	struct rig_end *end = &rig->ends[index];

	while (!wait_event_timeout(changed, state_of(end) >= state, 1))
		KUNIT_ASSERT_TRUE_MSG(rig->test, time_before(jiffies, deadline),
				      "end %u is in state %u, not %u", index, end->status.state,
				      state);
}

/* How many ends are in @state or past it. */
static u32 count_from(struct rig *rig, enum rdmakperf_state state)
{
	u32 count = 0;

	for (u32 i = 0; i < rig->nr_ends; i++)
		count += state_of(&rig->ends[i]) >= state;
	return count;
}

/* Returns false as soon as any end fails. */
static bool await_all(struct rig *rig, enum rdmakperf_state state)
{
	KUNIT_ASSERT_TRUE_MSG(rig->test,
			      wait_event_timeout(changed,
						 count_from(rig, state) == rig->nr_ends ||
							 count_from(rig, STATE(STOPPED)),
						 RIG_PATIENCE),
			      "only %u ends have reached state %u", count_from(rig, state), state);
	return !count_from(rig, STATE(STOPPED));
}

/* @back is set to which of that end's peers @end is. */
struct rig_end *rig_peer(struct rig *rig, const struct rig_end *end, u32 peer, u32 *back)
{
	struct rkp_peer_id far = rkp_spec_peer(&rig->spec, end->place.rank, end->place.lane, peer);
	struct rig_end *other = rig->ends;

	while (other->place.rank != far.rank || other->place.lane != far.lane)
		KUNIT_ASSERT_LT(rig->test, ++other - rig->ends, rig->nr_ends);
	*back = far.peer;
	return other;
}

/* The sum of what the peers of @end, which are in SENT or past it, have started towards it. */
struct rkp_pair rig_incoming(struct rig *rig, const struct rig_end *end)
{
	struct rkp_pair sum = {};

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_pair *pairs = rig_peer(rig, end, peer, &back)->job->pairs;

		sum.sent += pairs[back].sent;
		sum.messages += pairs[back].messages;
		sum.tally += pairs[back].tally;
	}
	return sum;
}

void rig_connect(struct rig *rig, u32 index)
{
	struct rig_end *end = &rig->ends[index];

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_conn_info *far = &rig_peer(rig, end, peer, &back)->job->local;

		KUNIT_ASSERT_EQ(rig->test, 0,
				rkp_job_connect(end->job, &far->address,
						far->qpns + back * rig->spec.qps));
	}
}

void rig_start(struct rig *rig, u32 index)
{
	struct rig_end *end = &rig->ends[index];

	for (u32 peer = 0, back; peer < end->job->setup.peers; peer++) {
		const struct rkp_conn_info *far = &rig_peer(rig, end, peer, &back)->job->local;

		KUNIT_ASSERT_EQ(rig->test, rkp_job_start(end->job, &far->region), 0);
	}
}

/* An end that is serving may fail at any time, and then refuses. */
static void finish(struct rig *rig, u32 index)
{
	struct rkp_pair sum = rig_incoming(rig, &rig->ends[index]);

	rkp_job_finish(rig->ends[index].job, sum.sent, sum.tally);
}

static void open_end(struct rig *rig, u32 index)
{
	int ret = rig_open(rig, index);

	KUNIT_ASSERT_EQ_MSG(rig->test, ret, 0, "%s", rig->why.text ?: "");
}

/* Rank 0 has its own port, and every other rank that of rank 1. */
static void add_end(struct rig *rig, u32 rank, u32 lane)
{
	struct rkp_place *place;

	KUNIT_ASSERT_LT(rig->test, rig->nr_ends, RIG_MAX_ENDS);
	place = &rig->ends[rig->nr_ends++].place;
	*place = rig->ends[!!rank].place;
	place->rank = rank;
	place->lane = lane;
}

static void place_ends(struct rig *rig)
{
	rig->nr_ends = 0;
	for (u32 lane = 0; lane < rig->spec.lanes; lane++)
		for (u32 rank = 0; rank < rig->spec.ranks; rank++)
			if (lane < rkp_spec_nr_lanes(&rig->spec, rank))
				add_end(rig, rank, lane);
}

/* Open every end of the spec and lead them to @state: OPEN, READY, SENT or DONE. */
bool rig_reach(struct rig *rig, enum rdmakperf_state state)
{
	static const struct {
		void (*act)(struct rig *rig, u32 index);
		enum rdmakperf_state leads_to;
	} stages[] = {
		{ open_end, STATE(OPEN) },
		{ rig_connect, STATE(READY) },
		{ rig_start, STATE(SENT) },
		{ finish, STATE(DONE) },
	};

	place_ends(rig);
	for (int i = 0; i < ARRAY_SIZE(stages) && stages[i].leads_to <= state; i++) {
		for (u32 index = rig->nr_ends; index--;)
			stages[i].act(rig, index);
		if (!await_all(rig, stages[i].leads_to))
			return false;
	}
	return true;
}

/* Then the test and the jobs never run at once, and a wake-up needs no interrupt. */
void rig_share_cpu(struct rig *rig)
{
	KUNIT_ASSERT_EQ(rig->test,
			set_cpus_allowed_ptr(current, cpumask_of(rig->ends[1].place.cpu)), 0);
}

static void stop_all(struct rig *rig)
{
	for (u32 i = 0; i < rig->nr_ends; i++)
		rkp_job_stop(rig->ends[i].job, CAUSE(STOPPED));
	for (u32 i = 0; i < rig->nr_ends; i++)
		rig_await(rig, i, STATE(STOPPED));
}

/*
 * Run as far as the jobs get, and leave the results in the ends. The first end to fail may
 * only have met the effect of another's fault, so the rest go on until rig_expect_error().
 */
void rig_run(struct rig *rig)
{
	rig_share_cpu(rig);
	rig->failed = !rig_reach(rig, STATE(DONE));
	if (!rig->failed)
		stop_all(rig);
}

/* Start every end, for a run that will not finish. */
void rig_launch(struct rig *rig)
{
	rig_share_cpu(rig);
	KUNIT_ASSERT_TRUE(rig->test, rig_reach(rig, STATE(READY)));
	for (u32 index = rig->nr_ends; index--;)
		rig_start(rig, index);
}

/* It is valid from the state OPEN until the end stops. */
struct rkp_lane *rig_lane(struct rig *rig, u32 index)
{
	struct rkp_ctx *path = container_of(rig->ends[index].job, struct rkp_ctx, job);

	return &path->lane;
}

/* From now on, the end times out as soon as nothing moves between two checks of its clock. */
void rig_shorten_timeout(struct rig *rig, u32 index)
{
	WRITE_ONCE(rig_lane(rig, index)->spec.timeout_ns, 1);
}

/* A test calls this once the run is stuck where it should be, so no clock decides that. */
void rig_time_out(struct rig *rig, u32 index)
{
	rig_shorten_timeout(rig, index);
	rig_await(rig, index, STATE(STOPPED));
}

static void describe_errors(struct rig *rig)
{
	for (u32 i = 0; i < rig->nr_ends; i++) {
		const struct rkp_error *error = &rig->ends[i].status.error;

		kunit_info(rig->test, "end %u: cause %u, step %u, code %u, message %llu\n", i,
			   error->cause, error->step, error->code, error->message);
	}
}

const struct rkp_error *rig_expect_error(struct rig *rig, u32 index, enum rdmakperf_cause cause)
{
	const struct rkp_error *error = &rig->ends[index].status.error;

	if (rig->failed) {
		if (cause != CAUSE(NONE))
			rig_await(rig, index, STATE(STOPPED));
		stop_all(rig);
		rig->failed = false;
	}
	if (error->cause != cause)
		describe_errors(rig);
	KUNIT_ASSERT_EQ_MSG(rig->test, error->cause, cause, "end %u", index);
	return error;
}
