// SPDX-License-Identifier: GPL-2.0
/* A job's life: every way to end it in every state, its owner, and the limits. */
#include <linux/moduleparam.h>

#include "netlink.h"
#include "fixture.h"

static const char *const states[] = {
	"opening", "open", "connecting", "ready", "running", "sent", "done", "stopped",
};

static void name_state(const char *const *name, char *description)
{
	strscpy(description, *name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(state, states, name_state);

/* This imitates a slow driver: it returns only once the job has been told to stop. */
static void block_until_stopped(void *context)
{
	unsigned long deadline = jiffies + 2 * FIXTURE_TIMEOUT;
	const struct rkp_cq *cq = context;

	while (!READ_ONCE(cq->lane->job->stop) && time_before(jiffies, deadline))
		usleep_range(500, 1000);
}

static void hold_opening(struct fixture *fx)
{
	fx->mock->script.creating_cq = block_until_stopped;
	KUNIT_ASSERT_EQ(fx->test, fixture_open(fx, 0), 0);
	KUNIT_ASSERT_EQ(fx->test, fixture_open(fx, 1), 0);
	/* One PD each. */
	EVENTUALLY(fx->test, READ_ONCE(fx->mock->log.calls) == 2);
}

/* These states pass by themselves unless the device does nothing. */
static void hold_busy(struct fixture *fx, u32 state, void (*enter)(struct fixture *fx, u32 rank))
{
	KUNIT_ASSERT_TRUE(fx->test, fixture_advance(fx, state - 1));
	WRITE_ONCE(fx->mock->script.frozen, true);
	enter(fx, 0);
	enter(fx, 1);
}

/* Bring both ends to the state that is the test's parameter, and keep them there. */
static u32 hold(struct fixture *fx)
{
	u32 state = (const char *const *)fx->test->param_value - states;

	fx->spec.timeout_ns = 100ULL * NSEC_PER_SEC;
	if (state == STATE(OPENING))
		hold_opening(fx);
	else if (state == STATE(CONNECTING))
		hold_busy(fx, state, fixture_connect);
	else if (state == STATE(RUNNING))
		hold_busy(fx, state, fixture_start);
	else if (state == STATE(STOPPED))
		fixture_run(fx);
	else
		fixture_advance(fx, state);

	for (u32 rank = 0; rank < 2; rank++) {
		fixture_wait(fx, rank, state);
		KUNIT_ASSERT_EQ(fx->test, fx->ends[rank].status.state, state);
	}
	return state;
}

/* Sends a command with every attribute that it needs, for a job of one QP. */
static int command(struct client *client, u8 cmd, u32 id)
{
	struct sk_buff *request = client_begin_job(client, cmd, id);

	if (cmd == CMD(JOB_CONNECT)) {
		rkp_attrs_put(request, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
			      &(struct rkp_address){});
		nla_put_u32(request, RDMAKPERF_A_JOB_QPNS, 2);
	}
	if (cmd == CMD(JOB_START))
		rkp_attrs_put(request, RDMAKPERF_A_JOB_REGION, &rkp_region_record,
			      &(struct rkp_region){});
	if (cmd == CMD(JOB_FINISH))
		nla_put_u64_64bit(request, RDMAKPERF_A_JOB_PEER_SENT, 0, RDMAKPERF_A_JOB_PAD);
	return client_call(client);
}

static void expect_reply(struct fixture *fx, u32 state)
{
	struct nlattr **reply = fx->client->reply;
	struct kunit *test = fx->test;

	KUNIT_ASSERT_EQ(test, command(fx->client, CMD(JOB_GET), fx->ends[0].id), 0);
	KUNIT_ASSERT_NOT_NULL(test, reply[RDMAKPERF_A_JOB_STATE]);
	KUNIT_EXPECT_EQ(test, nla_get_u32(reply[RDMAKPERF_A_JOB_STATE]), state);
	KUNIT_EXPECT_NOT_NULL(test, reply[RDMAKPERF_A_JOB_COUNTERS]);
	KUNIT_EXPECT_EQ(test, !!reply[RDMAKPERF_A_JOB_ADDRESS], state == STATE(OPEN));
	KUNIT_EXPECT_EQ(test, !!reply[RDMAKPERF_A_JOB_QPNS], state == STATE(OPEN));
	KUNIT_EXPECT_EQ(test, !!reply[RDMAKPERF_A_JOB_REGION], state == STATE(READY));
	KUNIT_EXPECT_EQ(test, !!reply[RDMAKPERF_A_JOB_ERROR], state == STATE(STOPPED));
}

static void commands_in_the_wrong_state(struct kunit *test)
{
	static const u8 awaited[ARRAY_SIZE(states)] = {
		[STATE(OPEN)] = CMD(JOB_CONNECT),
		[STATE(READY)] = CMD(JOB_START),
		[STATE(SENT)] = CMD(JOB_FINISH),
	};
	struct fixture *fx = test->priv;
	u32 state = hold(fx), id = fx->ends[0].id;

	for (u8 cmd = CMD(JOB_CONNECT); cmd <= CMD(JOB_FINISH); cmd++)
		if (cmd != awaited[state])
			KUNIT_EXPECT_EQ_MSG(test, command(fx->client, cmd, id), -EBUSY, "%u", cmd);
	KUNIT_EXPECT_EQ(test, command(fx->client, CMD(HISTOGRAM_GET), id),
			state < STATE(DONE) ? -EBUSY : 0);
	KUNIT_EXPECT_EQ(test, command(fx->client, CMD(PAIRS_GET), id),
			state < STATE(SENT) ? -EBUSY : 0);
	expect_reply(fx, state);
	if (awaited[state]) {
		KUNIT_EXPECT_EQ(test, command(fx->client, awaited[state], id), 0);
		KUNIT_EXPECT_EQ(test, command(fx->client, awaited[state], id), -EBUSY);
	}
}

/* A result that was final stays a success. */
static void expect_ended(struct fixture *fx, u32 state, enum rdmakperf_cause cause)
{
	for (u32 rank = 0; rank < 2; rank++) {
		fixture_wait(fx, rank, STATE(STOPPED));
		fixture_expect_error(fx, rank, state < STATE(DONE) ? cause : CAUSE(NONE));
	}
	KUNIT_EXPECT_EQ(fx->test, mock_audit(fx->mock), 0);
	expect_reply(fx, STATE(STOPPED));
}

static void stopping(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u32 state = hold(fx);

	for (u32 rank = 0; rank < 2; rank++)
		KUNIT_EXPECT_EQ(test, command(fx->client, CMD(JOB_STOP), fx->ends[rank].id), 0);
	expect_ended(fx, state, CAUSE(STOPPED));
}

/* Each job holds its owner's socket until it has been freed. */
static unsigned int sock_refs(const struct sock *sock)
{
	return refcount_read(&sock->sk_refcnt);
}

static void closing(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct sock *sock = fx->client->socket->sk;
	unsigned int before = sock_refs(sock);

	hold(fx);
	for (u32 rank = 0; rank < 2; rank++) {
		u32 id = fx->ends[rank].id;

		KUNIT_EXPECT_EQ(test, command(fx->client, CMD(JOB_CLOSE), id), 0);
		KUNIT_EXPECT_EQ(test, command(fx->client, CMD(JOB_GET), id), -ESRCH);
		KUNIT_EXPECT_EQ(test, command(fx->client, CMD(JOB_CLOSE), id), -ESRCH);
	}
	EVENTUALLY(test, sock_refs(sock) == before);
	KUNIT_EXPECT_EQ(test, mock_audit(fx->mock), 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(put_sock, sock_put, struct sock *);

static void owner_exit(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct sock *sock = fx->client->socket->sk;

	hold(fx);
	sock_hold(sock);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_sock, sock), 0);
	client_close(fx->client);
	EVENTUALLY(test, sock_refs(sock) == 1);
	KUNIT_EXPECT_EQ(test, mock_audit(fx->mock), 0);
}

static void unloading(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct sock *sock = fx->client->socket->sk;
	unsigned int before = sock_refs(sock);

	hold(fx);
	fixture_unload(fx);
	KUNIT_EXPECT_EQ(test, sock_refs(sock), before);
	KUNIT_EXPECT_EQ(test, mock_audit(fx->mock), 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_mock, mock_destroy, struct mock *);

static void use_own_device(struct fixture *fx)
{
	static const char name[] = "rkpremoved";
	struct mock *mock = mock_create(name, MOCK_IB_B);

	KUNIT_ASSERT_NOT_NULL(fx->test, mock);
	KUNIT_ASSERT_EQ(fx->test, kunit_add_action_or_reset(fx->test, destroy_mock, mock), 0);
	fx->mock = mock;
	strscpy(fx->ends[0].place.device, name);
	strscpy(fx->ends[1].place.device, name);
}

static void device_removal(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u32 state;

	use_own_device(fx);
	state = hold(fx);
	mock_unregister(fx->mock);
	KUNIT_EXPECT_EQ(test, mock_audit(fx->mock), 0);
	expect_ended(fx, state, CAUSE(REMOVED));
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 0), -ENODEV);
}

static u64 progress(struct fixture_end *end)
{
	rkp_job_get_status(end->job, &end->status);
	return end->status.counters.messages;
}

struct load {
	const char *name;
	struct rkp_spec changes;
};

static const struct load loads[] = {
	{ "sends", { .test = TEST(SEND_BW) } },
	{ "writes", { .test = TEST(WRITE_BW) } },
	{ "sends by event", { .test = TEST(SEND_BW), .poll = POLL(EVENT) } },
	{ "sends in softirq", { .test = TEST(SEND_BW), .poll = POLL(SOFTIRQ) } },
	{ "io_read", { .test = TEST(IO_READ_BW), .qps = 2, .io.srq = 1 } },
	{ "io_write in softirq", { .test = TEST(IO_WRITE_BW), .qps = 2, .poll = POLL(SOFTIRQ) } },
	{ "reg_lat in a workqueue", { .test = TEST(REG_LAT), .poll = POLL(WORKQUEUE) } },
};

KUNIT_ARRAY_PARAM_DESC(load, loads, name);

static void start_endless_run(struct fixture *fx)
{
	fixture_configure(fx, &((const struct load *)fx->test->param_value)->changes);
	fixture_configure(fx, &(struct rkp_spec){ .duration_ns = 3600ULL * NSEC_PER_SEC });
	KUNIT_ASSERT_TRUE(fx->test, fixture_advance(fx, STATE(READY)));
	fixture_start(fx, 1);
	fixture_start(fx, 0);
	EVENTUALLY(fx->test, progress(&fx->ends[0]));
}

static void stopping_under_load(struct kunit *test)
{
	struct fixture *fx = test->priv;

	start_endless_run(fx);
	rkp_job_stop(fx->ends[0].job, CAUSE(STOPPED));
	fixture_wait(fx, 0, STATE(STOPPED));
	KUNIT_EXPECT_EQ(test, fixture_expect_error(fx, 0, CAUSE(STOPPED))->step, STEP(MEASURE));
	KUNIT_EXPECT_GT(test, fx->ends[0].status.counters.messages, 0);
}

/* The job that stops second sees its peer's QP vanish, but must still report the removal. */
static void device_removal_under_load(struct kunit *test)
{
	struct fixture *fx = test->priv;

	use_own_device(fx);
	start_endless_run(fx);
	fixture_share_cpu(fx);
	mock_unregister(fx->mock);
	expect_ended(fx, STATE(RUNNING), CAUSE(REMOVED));
}

/* The target's owner may be waiting for a slower rank. */
static void a_finished_target_does_not_time_out(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(SEND_BW);
	fx->spec.poll = POLL(EVENT);
	fixture_share_cpu(fx);
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(SENT)));
	EVENTUALLY(test, READ_ONCE(fixture_lane(fx, 1)->first.received) == LAST_MSG + 1);
	fixture_shorten_timeout(fx, 1);
	msleep(100);
	KUNIT_EXPECT_EQ(test, rkp_job_finish(fx->ends[1].job, LAST_MSG + 1, 0), 0);
	fixture_wait(fx, 1, STATE(DONE));
	fixture_expect_error(fx, 1, CAUSE(NONE));
}

static void another_owners_job(struct kunit *test)
{
	struct client *other = client_create(test);
	struct fixture *fx = test->priv;

	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	for (u8 cmd = CMD(JOB_CONNECT); cmd <= CMD(HISTOGRAM_GET); cmd++)
		KUNIT_EXPECT_EQ_MSG(test, command(other, cmd, fx->ends[0].id), -ESRCH, "%u", cmd);
	KUNIT_EXPECT_EQ(test, command(other, CMD(PAIRS_GET), fx->ends[0].id), -ESRCH);
	client_close(other);
	expect_reply(fx, STATE(OPEN));
	KUNIT_EXPECT_EQ(test, READ_ONCE(fx->ends[0].job->stop), CAUSE(NONE));
}

/* @room jobs fit, the next is refused with @error, and closing one makes room. */
static void expect_limit(struct fixture *fx, u32 room, int error)
{
	struct sock *sock = fx->client->socket->sk;
	struct kunit *test = fx->test;
	unsigned int full;

	while (room--)
		KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	full = sock_refs(sock);
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 1), error);
	KUNIT_EXPECT_EQ(test, sock_refs(sock), full);

	KUNIT_EXPECT_EQ(test, rkp_jobs_close(sock, fx->ends[0].id), 0);
	EVENTUALLY(test, sock_refs(sock) == full - 1);
	KUNIT_EXPECT_EQ(test, fixture_open(fx, 1), 0);
}

static void job_limit(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.test = TEST(WRITE_BW);
	expect_limit(fx, RKP_MAX_JOBS, -EMFILE);
}

static int set_memory_limit(const char *mb)
{
	for (const struct kernel_param *param = __start___param; param < __stop___param; param++)
		if (!strcmp(param->name, KBUILD_MODNAME ".max_memory_mb"))
			return param->ops->set(mb, param);
	return -ENOENT;
}

static void lift_memory_limit(void *unused)
{
	set_memory_limit("0");
}

static void memory_limit(struct kunit *test)
{
	struct fixture *fx = test->priv;

	KUNIT_ASSERT_EQ(test, kunit_add_action(test, lift_memory_limit, NULL), 0);
	KUNIT_ASSERT_EQ(test, set_memory_limit("1"), 0);
	/* Four buffers would just fit, but the queues count too. */
	fixture_configure(fx, &(struct rkp_spec){ .test = TEST(WRITE_BW), .size = SZ_256K });
	expect_limit(fx, 3, -EDQUOT);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(commands_in_the_wrong_state,
						      state_gen_params),
				     KUNIT_CASE_PARAM(stopping, state_gen_params),
				     KUNIT_CASE_PARAM(closing, state_gen_params),
				     KUNIT_CASE_PARAM(owner_exit, state_gen_params),
				     KUNIT_CASE_PARAM(unloading, state_gen_params),
				     KUNIT_CASE_PARAM(device_removal, state_gen_params),
				     KUNIT_CASE_PARAM(stopping_under_load, load_gen_params),
				     KUNIT_CASE_PARAM(device_removal_under_load, load_gen_params),
				     KUNIT_CASE(a_finished_target_does_not_time_out),
				     KUNIT_CASE(another_owners_job),
				     KUNIT_CASE(job_limit),
				     KUNIT_CASE(memory_limit),
				     {} };

FIXTURE_SUITE(rkp_lifetime, cases);
