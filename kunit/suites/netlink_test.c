// SPDX-License-Identifier: GPL-2.0
/* The netlink interface, through a real socket: policies, replies and extended acks. */
#include <linux/cred.h>
#include <linux/delay.h>

#include "netlink.h"
#include "fixture.h"

#define PLACE(name) RDMAKPERF_A_PLACE_##name

/* A record that user space sends, and a command that takes it. */
struct input {
	const char *name;
	const struct rkp_record *record;
	u8 command;
	u16 nest;
};

static const struct input inputs[] = {
	{ "spec", &rkp_spec_record, CMD(JOB_OPEN), JOB(SPEC) },
	{ "place", &rkp_place_record, CMD(JOB_OPEN), JOB(PLACE) },
	{ "address", &rkp_address_record, CMD(JOB_CONNECT), JOB(ADDRESS) },
	{ "region", &rkp_region_record, CMD(JOB_START), JOB(REGION) },
};

KUNIT_ARRAY_PARAM_DESC(input, inputs, name);

/*
 * The request lacks its other attributes, so if the policy lets it pass, the
 * handler reports one as missing and points at none.
 */
static void expect_policy(struct kunit *test, const struct input *input, u16 type, const void *data,
			  int length, int error)
{
	struct client *client = ((struct fixture *)test->priv)->client;
	struct sk_buff *request = client_begin(client, input->command);
	struct nlattr *nest = nla_nest_start(request, input->nest);

	nla_put(request, type, length, data);
	nla_nest_end(request, nest);
	KUNIT_EXPECT_EQ_MSG(test, client_call(client), error ?: -EINVAL, "attribute %u", type);
	KUNIT_EXPECT_PTR_EQ_MSG(test, client->bad_attr, error ? nla_data(nest) : NULL,
				"attribute %u", type);
	KUNIT_EXPECT_EQ(test, !client->missing, !!error);
}

static void expect_number(struct kunit *test, const struct rkp_field *field, u64 value, int error)
{
	const struct input *input = test->param_value;
	u32 narrow = value;

	expect_policy(test, input, rkp_field_attr(input->record, field),
		      field->width == sizeof(value) ? (void *)&value : &narrow, field->width,
		      error);
}

/* The generated policy must have the ranges of the record, which user space relies on. */
static void ranges(struct kunit *test)
{
	const struct input *input = test->param_value;
	const struct rkp_field *field;

	rkp_for_each_field(field, input->record) {
		u64 most = rkp_field_max(field);

		if (!rkp_field_is_numeric(field))
			continue;
		expect_number(test, field, field->min, 0);
		expect_number(test, field, most, 0);
		if (field->min)
			expect_number(test, field, field->min - 1, -ERANGE);
		if (most != U32_MAX && most != U64_MAX)
			expect_number(test, field, most + 1, -ERANGE);
	}
}

static void expect_bad_attr(struct kunit *test, const struct nlattr *attr)
{
	struct client *client = ((struct fixture *)test->priv)->client;

	KUNIT_EXPECT_EQ(test, client_call(client), -EINVAL);
	KUNIT_EXPECT_PTR_EQ_MSG(test, client->bad_attr, attr, "attribute %u", nla_type(attr));
}

static void expect_list_lengths(struct kunit *test, const struct input *input, u16 type)
{
	static const u32 items[RKP_LIST_SIZE + 1];

	expect_policy(test, input, type, items, 0, 0);
	expect_policy(test, input, type, items, sizeof(struct rkp_list), 0);
	expect_policy(test, input, type, items, sizeof(items), -ERANGE);
	expect_policy(test, input, type, items, sizeof(*items) + 1, -ERANGE);
}

static void lengths_and_types(struct kunit *test)
{
	const struct input *input = test->param_value;
	char letters[RKP_NAME_SIZE + 1] = {};
	const struct rkp_field *field;

	memset(letters, 'x', RKP_NAME_SIZE);
	rkp_for_each_field(field, input->record) {
		u16 type = rkp_field_attr(input->record, field);

		if (field->kind == RKP_LIST) {
			expect_list_lengths(test, input, type);
			continue;
		}
		if (field->kind != RKP_NAME) {
			expect_policy(test, input, type, letters, field->width - 1,
				      rkp_field_is_numeric(field) ? -EINVAL : -ERANGE);
			continue;
		}
		expect_policy(test, input, type, letters + 1, RKP_NAME_SIZE, 0);
		expect_policy(test, input, type, letters, RKP_NAME_SIZE + 1, -EINVAL);
		expect_policy(test, input, type, letters, 4, -EINVAL);
	}
	expect_policy(test, input, input->record->max_attr + 1, letters, 4, -EINVAL);
}

static void attributes_out_of_place(struct kunit *test)
{
	struct client *client = ((struct fixture *)test->priv)->client;
	struct sk_buff *request = client_begin(client, CMD(JOB_OPEN));

	expect_bad_attr(test, nla_reserve(request, JOB(ID), sizeof(u32)));
	request = client_begin(client, CMD(JOB_GET));
	expect_bad_attr(test, nla_reserve(request, JOB(PEER_SENT), sizeof(u64)));
	/* This nest lacks NLA_F_NESTED. */
	request = client_begin(client, CMD(JOB_OPEN));
	expect_bad_attr(test, nla_reserve(request, JOB(SPEC), 0));
}

static void missing_attributes(struct kunit *test)
{
	static const u16 needs[][2] = {
		{ CMD(JOB_CONNECT), JOB(ADDRESS) },
		{ CMD(JOB_START), JOB(REGION) },
		{ CMD(JOB_FINISH), JOB(PEER_SENT) },
	};
	struct fixture *fx = test->priv;

	for (u8 cmd = CMD(DEVICE_GET); cmd <= CMD(HISTOGRAM_GET); cmd++) {
		u16 first = cmd == CMD(JOB_OPEN) ? JOB(SPEC) : JOB(ID);

		client_begin(fx->client, cmd);
		KUNIT_EXPECT_EQ(test, client_call(fx->client), -EINVAL);
		KUNIT_EXPECT_EQ(test, fx->client->missing,
				cmd == CMD(DEVICE_GET) ? JOB(PLACE) : first);
	}
	KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	for (int i = 0; i < ARRAY_SIZE(needs); i++) {
		KUNIT_EXPECT_EQ(test, client_command(fx->client, needs[i][0], fx->ends[0].id),
				-EINVAL);
		KUNIT_EXPECT_EQ(test, fx->client->missing, needs[i][1]);
	}
}

static void every_command_needs_privilege(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct cred *plain = prepare_creds();

	KUNIT_ASSERT_NOT_NULL(test, plain);
	cap_lower(plain->cap_effective, CAP_NET_ADMIN);
	/* Each test has a thread of its own, which takes these with it. */
	commit_creds(plain);
	for (u8 cmd = CMD(DEVICE_GET); cmd <= CMD(PAIRS_GET); cmd++) {
		if (cmd == CMD(JOB_NTF))
			continue;
		client_begin(fx->client, cmd);
		KUNIT_EXPECT_EQ_MSG(test, client_call(fx->client), -EPERM, "command %u", cmd);
	}
}

static int open_job(struct fixture *fx, u32 rank)
{
	struct sk_buff *request = client_begin(fx->client, CMD(JOB_OPEN));
	int ret;

	rkp_attrs_put(request, JOB(SPEC), &rkp_spec_record, &fx->spec);
	rkp_attrs_put(request, JOB(PLACE), &rkp_place_record, &fx->ends[rank].place);
	ret = client_call(fx->client);
	if (!ret)
		fx->ends[rank].id = nla_get_u32(fx->client->reply[JOB(ID)]);
	return ret;
}

static void expect_refusal(struct fixture *fx, int error, u16 nest, u16 type, const char *words)
{
	struct client *client = fx->client;
	const struct nlattr *attr;

	KUNIT_EXPECT_EQ(fx->test, open_job(fx, 0), error);
	attr = nlmsg_find_attr(nlmsg_hdr(client->request), GENL_HDRLEN, nest);
	KUNIT_EXPECT_PTR_EQ(fx->test, client->bad_attr, nla_find_nested(attr, type));
	KUNIT_EXPECT_TRUE_MSG(fx->test, strstr(client->message, words), "%s", client->message);
}

/* The module finds each new fault before it reaches the earlier ones. */
static void refusals_name_the_attribute(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->ends[0].place.cpu = nr_cpu_ids;
	expect_refusal(fx, -ENXIO, JOB(PLACE), PLACE(CPU), "not online");
	fx->spec.qps = MOCK_MAX_QPS + 1;
	expect_refusal(fx, -EOPNOTSUPP, JOB(SPEC), SPEC(QPS), "QP count");
	fx->spec.queue.cq_mod = fx->spec.queue.tx_depth + 1;
	expect_refusal(fx, -EINVAL, JOB(SPEC), SPEC(CQ_MOD), "send depth");
	strscpy(fx->ends[0].place.device, FIXTURE_DEVICE "2");
	expect_refusal(fx, -ENODEV, JOB(PLACE), PLACE(DEVICE), "no device");
}

static int open_minimal(struct fixture *fx, const char *device)
{
	struct sk_buff *request = client_begin(fx->client, CMD(JOB_OPEN));
	struct nlattr *nest = nla_nest_start(request, JOB(SPEC));

	nla_nest_end(request, nest);
	nest = nla_nest_start(request, JOB(PLACE));
	if (device)
		nla_put_string(request, PLACE(DEVICE), device);
	nla_nest_end(request, nest);
	return client_call(fx->client);
}

static void an_absent_attribute_is_reported_at_its_nest(struct kunit *test)
{
	struct fixture *fx = test->priv;

	KUNIT_EXPECT_EQ(test, open_minimal(fx, NULL), -ENODEV);
	KUNIT_EXPECT_PTR_EQ(test, fx->client->bad_attr,
			    nlmsg_find_attr(nlmsg_hdr(fx->client->request), GENL_HDRLEN,
					    JOB(PLACE)));
}

/* The defaults are part of the interface, so they are spelled out here. */
static void defaults(struct kunit *test)
{
	static const struct rkp_spec spec = {
		.timeout_ns = 10ULL * NSEC_PER_SEC,
		.size = 8,
		.queue.tx_depth = 1,
		.queue.rx_depth = 1,
		.queue.post_list = 1,
		.queue.cq_mod = 1,
		.qps = 1,
		.conn.mtu = 1024,
		.conn.hop_limit = 64,
		.conn.outs = 1,
		.poll = RDMAKPERF_POLL_YIELD,
		.conn.qp_timeout = 14,
		.conn.retry_count = 6,
		.lanes = 1,
		.ranks = 2,
		.tag.eager_limit = 8192,
		.sgl.max_sge = 1,
		.io.registrar = RDMAKPERF_REGISTRAR_FAST_REG,
		.io.rwmixread = 50,
		.pipeline.threshold = SZ_128K,
		.pipeline.buffers = 4,
		.pipeline.buffer_size = SZ_1M,
	};
	struct rkp_place place = { .device = FIXTURE_DEVICE,
				   .port = 1,
				   .cpu = cpumask_first(current->cpus_ptr) };
	struct fixture *fx = test->priv;
	struct rkp_job *job;

	KUNIT_ASSERT_EQ(test, open_minimal(fx, FIXTURE_DEVICE), 0);
	rkp_jobs_lock();
	job = rkp_jobs_find(fx->client->socket->sk, nla_get_u32(fx->client->reply[JOB(ID)]));
	rkp_jobs_unlock();
	KUNIT_ASSERT_NOT_NULL(test, job);
	KUNIT_EXPECT_MEMEQ(test, &job->spec, &spec, sizeof(spec));
	KUNIT_EXPECT_MEMEQ(test, &job->place, &place, sizeof(place));
}

static void jobs_that_name_no_cpu_spread_out(struct kunit *test)
{
	struct fixture *fx = test->priv;
	unsigned int cpu;

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	for (int pass = 0; pass < 2; pass++) {
		for_each_online_cpu(cpu) {
			struct rkp_job *job;

			KUNIT_ASSERT_EQ(test, open_minimal(fx, FIXTURE_DEVICE), 0);
			rkp_jobs_lock();
			job = rkp_jobs_find(fx->client->socket->sk,
					    nla_get_u32(fx->client->reply[JOB(ID)]));
			rkp_jobs_unlock();
			KUNIT_ASSERT_NOT_NULL(test, job);
			KUNIT_EXPECT_EQ(test, job->place.cpu, cpu);
		}
	}
}

static void device_capabilities(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_caps caps;

	rkp_attrs_put(client_begin(fx->client, CMD(DEVICE_GET)), JOB(PLACE), &rkp_place_record,
		      &fx->ends[0].place);
	KUNIT_ASSERT_EQ(test, client_call(fx->client), 0);
	rkp_attrs_parse(&rkp_caps_record, fx->client->reply[JOB(CAPS)], &caps, NULL);
	KUNIT_EXPECT_EQ(test, caps.iwarp, 0);
	KUNIT_EXPECT_EQ(test, caps.max_jobs, RKP_MAX_JOBS);
	KUNIT_EXPECT_EQ(test, caps.max_qps, MOCK_MAX_QPS);
	KUNIT_EXPECT_EQ(test, caps.max_depth, MOCK_MAX_DEPTH);
	KUNIT_EXPECT_EQ(test, caps.max_cqe, MOCK_MAX_CQE);
	KUNIT_EXPECT_EQ(test, caps.max_outs, MOCK_MAX_OUTS);
	KUNIT_EXPECT_EQ(test, caps.max_region, MOCK_MAX_REGION);
	KUNIT_EXPECT_EQ(test, caps.max_sge, MOCK_MAX_SGE);
	KUNIT_EXPECT_EQ(test, caps.max_read_sge, MOCK_MAX_READ_SGE);
	KUNIT_EXPECT_TRUE(test, caps.posts_atomics && caps.serves_atomics);
}

/* A list ends at the end of its attribute, or at its first 0. */
static void a_list_is_as_long_as_it_is_sent(struct kunit *test)
{
	static const u32 items[] = { 3, 5, 0, 9 };
	struct fixture *fx = test->priv;

	for (u32 count = 1; count <= ARRAY_SIZE(items); count++) {
		struct sk_buff *request = client_begin(fx->client, CMD(JOB_OPEN));
		struct nlattr *nest = nla_nest_start(request, JOB(SPEC));

		nla_put(request, SPEC(IOV), count * sizeof(u32), items);
		nla_nest_end(request, nest);
		rkp_attrs_put(request, JOB(PLACE), &rkp_place_record, &fx->ends[0].place);
		/* The size is 8. */
		KUNIT_EXPECT_EQ(test, client_call(fx->client), count == 1 ? -EINVAL : 0);
		KUNIT_EXPECT_PTR_EQ(test, fx->client->bad_attr, count == 1 ? nla_data(nest) : NULL);
	}
}

static void one_number_per_qp(struct kunit *test)
{
	struct fixture *fx = test->priv;

	fx->spec.qps = 2;
	KUNIT_ASSERT_TRUE(test, fixture_advance(fx, STATE(OPEN)));
	for (int length = 4; length <= 12; length += 8) {
		struct sk_buff *request =
			client_begin_job(fx->client, CMD(JOB_CONNECT), fx->ends[0].id);

		nla_nest_end(request, nla_nest_start(request, JOB(ADDRESS)));
		expect_bad_attr(test, nla_reserve(request, JOB(QPNS), length));
	}
}

/* Returns the first reply that shows @state. */
static struct nlattr **poll_until(struct fixture *fx, u32 rank, enum rdmakperf_state state)
{
	unsigned long deadline = jiffies + FIXTURE_TIMEOUT;
	struct nlattr **reply = fx->client->reply;

	do {
		usleep_range(2000, 4000);
		KUNIT_ASSERT_EQ(fx->test, 0,
				client_command(fx->client, CMD(JOB_GET), fx->ends[rank].id));
	} while (nla_get_u32(reply[JOB(STATE)]) < state && time_before(jiffies, deadline));
	KUNIT_ASSERT_EQ(fx->test, nla_get_u32(reply[JOB(STATE)]), state);
	return reply;
}

/* Give each end what the other publishes in @state. Neither may move on before it is read. */
static void exchange(struct fixture *fx, enum rdmakperf_state state, u8 command)
{
	struct rkp_conn_info ends[2];
	u32 qpns[2][2];

	for (u32 rank = 0; rank < 2; rank++) {
		struct nlattr **reply = poll_until(fx, rank, state);

		rkp_attrs_parse(&rkp_counters_record, reply[JOB(COUNTERS)],
				&fx->ends[rank].status.counters, NULL);
		if (state == STATE(OPEN)) {
			rkp_attrs_parse(&rkp_address_record, reply[JOB(ADDRESS)],
					&ends[rank].address, NULL);
			nla_memcpy(qpns[rank], reply[JOB(QPNS)], sizeof(qpns[rank]));
		} else if (state == STATE(READY)) {
			rkp_attrs_parse(&rkp_region_record, reply[JOB(REGION)], &ends[rank].region,
					NULL);
		}
	}
	for (u32 peer = 0; peer < 2; peer++) {
		struct sk_buff *request = client_begin_job(fx->client, command, fx->ends[!peer].id);

		if (state == STATE(OPEN)) {
			rkp_attrs_put(request, JOB(ADDRESS), &rkp_address_record,
				      &ends[peer].address);
			nla_put(request, JOB(QPNS), sizeof(qpns[peer]), qpns[peer]);
		} else if (state == STATE(READY)) {
			rkp_attrs_put(request, JOB(REGION), &rkp_region_record, &ends[peer].region);
		} else {
			nla_put_u64_64bit(request, JOB(PEER_SENT),
					  fx->ends[peer].status.counters.sent, JOB(PAD));
		}
		KUNIT_ASSERT_EQ(fx->test, client_call(fx->client), 0);
	}
}

static void a_complete_run(struct kunit *test)
{
	struct fixture *fx = test->priv;
	struct rkp_counters counters;

	fixture_configure(fx,
			  &(struct rkp_spec){ .test = TEST(WRITE_IMM_BW), .verify = 1, .qps = 2 });
	KUNIT_ASSERT_EQ(test, open_job(fx, 0), 0);
	KUNIT_ASSERT_EQ(test, open_job(fx, 1), 0);
	exchange(fx, STATE(OPEN), CMD(JOB_CONNECT));
	exchange(fx, STATE(READY), CMD(JOB_START));
	exchange(fx, STATE(SENT), CMD(JOB_FINISH));
	poll_until(fx, 0, STATE(DONE));
	rkp_attrs_parse(&rkp_counters_record, poll_until(fx, 1, STATE(DONE))[JOB(COUNTERS)],
			&counters, NULL);
	KUNIT_EXPECT_EQ(test, counters.payloads, 2 * NR_MEASURED);
	KUNIT_EXPECT_EQ(test, counters.immediates, 2 * NR_MEASURED);

	/* Each job notifies of open, ready, sent, done and stopped. Any request collects them. */
	fixture_unload(fx);
	KUNIT_EXPECT_EQ(test, client_command(fx->client, CMD(JOB_GET), fx->ends[0].id), -ESRCH);
	KUNIT_EXPECT_EQ(test, fx->client->notifications, 2 * 5);
	KUNIT_EXPECT_TRUE(test, fx->client->notified_id == fx->ends[0].id ||
					fx->client->notified_id == fx->ends[1].id);
}

#define BUCKET_STEP 29

/* Checks the buckets of one reply against their numbers, from @next on. Returns the cursor. */
static u64 read_buckets(struct fixture *fx, u64 from_ns, u32 *next)
{
	struct client *client = fx->client;
	struct rkp_bucket bucket;
	struct nlattr *attr;
	int left;

	nla_put_u64_64bit(client_begin_job(client, CMD(HISTOGRAM_GET), fx->ends[0].id),
			  JOB(FROM_NS), from_ns, JOB(PAD));
	KUNIT_ASSERT_EQ(fx->test, client_call(client), 0);
	nla_for_each_attr(attr, nlmsg_attrdata(client->buffer, GENL_HDRLEN),
			  nlmsg_attrlen(client->buffer, GENL_HDRLEN), left) {
		if (nla_type(attr) != JOB(BUCKET))
			continue;
		rkp_attrs_parse(&rkp_bucket_record, attr, &bucket, NULL);
		KUNIT_ASSERT_EQ(fx->test, bucket.ns, rkp_bucket_middle(*next));
		KUNIT_ASSERT_EQ(fx->test, bucket.count, *next + 1);
		*next += BUCKET_STEP;
	}
	return client->reply[JOB(FROM_NS)] ? nla_get_u64(client->reply[JOB(FROM_NS)]) : 0;
}

static void a_histogram_comes_in_pages(struct kunit *test)
{
	struct fixture *fx = test->priv;
	u32 next = 0, pages = 0;
	u64 from_ns = 0;

	KUNIT_ASSERT_EQ(test, fixture_open(fx, 0), 0);
	rkp_job_stop(fx->ends[0].job, CAUSE(STOPPED));
	fixture_wait(fx, 0, STATE(STOPPED));
	for (u32 i = 0; i < RKP_NR_BUCKETS; i += BUCKET_STEP)
		fx->ends[0].job->histogram->counts[i] = i + 1;
	do {
		from_ns = read_buckets(fx, from_ns, &next);
		pages++;
	} while (from_ns && pages < RKP_NR_BUCKETS);
	KUNIT_EXPECT_GT(test, pages, 1);
	KUNIT_EXPECT_EQ(test, next, roundup(RKP_NR_BUCKETS, BUCKET_STEP));
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(ranges, input_gen_params),
				     KUNIT_CASE_PARAM(lengths_and_types, input_gen_params),
				     KUNIT_CASE(attributes_out_of_place),
				     KUNIT_CASE(missing_attributes),
				     KUNIT_CASE(every_command_needs_privilege),
				     KUNIT_CASE(refusals_name_the_attribute),
				     KUNIT_CASE(an_absent_attribute_is_reported_at_its_nest),
				     KUNIT_CASE(defaults),
				     KUNIT_CASE(jobs_that_name_no_cpu_spread_out),
				     KUNIT_CASE(device_capabilities),
				     KUNIT_CASE(a_list_is_as_long_as_it_is_sent),
				     KUNIT_CASE(one_number_per_qp),
				     KUNIT_CASE(a_complete_run),
				     KUNIT_CASE(a_histogram_comes_in_pages),
				     {} };

FIXTURE_SUITE(rkp_netlink, cases);
