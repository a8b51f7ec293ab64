// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends random requests from several threads. Each runs real pairs of jobs on a socket of
 * its own, and between the valid requests sends invalid ones: to its own jobs, to those of
 * the others, and on one socket that all of them share. Numbers, sizes and types are
 * corrupted, but never an address.
 */
#include <unistd.h>

#include "abuse.h"
#include "../../random.h"

#define NR_THREADS 3
/* A pair is then replaced, since invalid requests may have left it waiting for ever. */
#define MAX_STEPS 400

struct counts {
	unsigned long accepted, refused, foreign, started, done;
};

struct client {
	struct random random;
	struct rkp_netlink netlink;
	struct job pair[2];
	unsigned int steps_left;
	bool valid_only; /* this pair gets no invalid request from its owner */
	u32 shown_id; /* for the others to try */
	struct counts counts;
	pthread_t thread;
};

static struct client clients[NR_THREADS];
static struct rkp_netlink shared;
static u32 shared_id;
static unsigned long nr_messages;

/* Every test gets a spec that it can run with, and a pair that has one peer each. */
static void fit_spec_to_test(struct random *random, struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	spec->size = test->atomic || test->flood ? sizeof(u64) : 1 + random_bits(random, 13);
	spec->bidirectional = !rkp_test_is_latency(spec->test) && !test->one_way &&
			      one_in(random, 2);
	spec->no_self = test->flood;
	spec->atomic.emulate = test->atomic && one_in(random, 2);
	spec->tag.eager_limit = random_bits(random, 13);
	rkp_spec_set_implied(spec);
	if (!spec->conn.rdma_cm && !rkp_spec_uses_protocol(spec) && !test->fetches &&
	    !test->flood && one_in(random, 4))
		spec->conn.connection = RDMAKPERF_TRANSPORT_UC;
}

static struct rkp_spec random_spec(struct random *random)
{
	struct rkp_spec spec = small_spec(one_in(random, 4));

	spec.test = random_below(random, RKP_NR_TESTS);
	spec.poll = RDMAKPERF_POLL_YIELD + random_below(random, RDMAKPERF_POLL_DIRECT);
	spec.cq.cq_pool = rkp_poll_calls_back(spec.poll) && one_in(random, 2);
	spec.lkey = one_in(random, 3) ? RDMAKPERF_LKEY_DMA : RDMAKPERF_LKEY_MR;
	spec.iterations = 1 + random_below(random, 8);
	spec.qps = 1 + random_below(random, 3);
	spec.verify = one_in(random, 2);
	fit_spec_to_test(random, &spec);
	return spec;
}

static void put_corrupt_field(struct random *random, struct nl_msg *request, int type,
			      const struct rkp_field *field)
{
	const u64 values[] = {
		0,	 field->min - 1,	 rkp_field_max(field), rkp_field_max(field) + 1,
		U64_MAX, random_bits(random, 12)
	};
	u64 value = random_pick(random, values);
	u8 filler[2 * RKP_NAME_SIZE];
	int length = (int)random_below(random, sizeof(filler));

	memset(filler, 'x', sizeof(filler));
	if (rkp_field_is_numeric(field) && !one_in(random, 3))
		nla_put(request, type, field->width, &value);
	else
		nla_put(request, one_in(random, 2) ? type : (int)random_bits(random, 16),
			length + (length == RKP_ADDRESS_SIZE), filler);
}

/* Of two attributes of one type the later counts, so the corrupt ones go at the end. */
static void put_record(struct random *random, struct rkp_netlink *nl, int type,
		       const struct rkp_record *record, const void *object)
{
	struct nlattr *nest = nlmsg_tail(nlmsg_hdr(nl->request));

	if (one_in(random, 16))
		return;
	rkp_netlink_put_record(nl, type, record, object);
	while (one_in(random, 3)) {
		int attr = RKP_A_FIRST + random_below(random, record->max_attr + 1 - RKP_A_FIRST);

		put_corrupt_field(random, nl->request, attr, &record->fields[attr]);
	}
	nla_nest_end(nl->request, nest);
}

static void put_operands(struct client *client, int command)
{
	struct nl_msg *request = client->netlink.request;
	struct random *random = &client->random;
	const struct job *peer = &client->pair[random_below(random, 2)];
	struct rkp_place place = lab_place(random_below(random, 2));
	struct rkp_spec spec = random_spec(random);
	struct rkp_address address = peer->address;
	u32 qps = one_in(random, 4) ? random_below(random, JOB_MAX_QPS) : peer->qps;

	memcpy(address.gid, place.ip, sizeof(address.gid));
	memcpy(address.ip, place.ip, sizeof(address.ip));
	if (command == RDMAKPERF_CMD_JOB_OPEN)
		put_record(random, &client->netlink, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, &spec);
	if (command == RDMAKPERF_CMD_JOB_OPEN || command == RDMAKPERF_CMD_DEVICE_GET)
		put_record(random, &client->netlink, RDMAKPERF_A_JOB_PLACE, &rkp_place_record,
			   &place);
	if (command == RDMAKPERF_CMD_JOB_CONNECT) {
		put_record(random, &client->netlink, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
			   &address);
		nla_put(request, RDMAKPERF_A_JOB_QPNS, (int)(qps * sizeof(u32)), peer->qpns);
	}
	if (command == RDMAKPERF_CMD_JOB_START)
		put_record(random, &client->netlink, RDMAKPERF_A_JOB_REGION, &rkp_region_record,
			   &peer->region);
	if (command == RDMAKPERF_CMD_JOB_FINISH) {
		nla_put_u64(request, RDMAKPERF_A_JOB_PEER_SENT, random_bits(random, 64));
		nla_put_u64(request, RDMAKPERF_A_JOB_PEER_TALLY, random_bits(random, 64));
	}
	if (command == RDMAKPERF_CMD_PAIRS_GET)
		nla_put_u32(request, RDMAKPERF_A_JOB_FIRST_PEER, random_bits(random, 32));
	if (command == RDMAKPERF_CMD_HISTOGRAM_GET)
		nla_put_u64(request, RDMAKPERF_A_JOB_FROM_NS, random_bits(random, 64));
}

static bool takes_id(int command)
{
	return command != RDMAKPERF_CMD_DEVICE_GET && command != RDMAKPERF_CMD_JOB_OPEN;
}

static void begin_random_request(struct client *client, int command, u32 id)
{
	struct random *random = &client->random;
	struct nlmsghdr *header;

	rkp_netlink_begin(&client->netlink, command);
	header = nlmsg_hdr(client->netlink.request);
	if (takes_id(command))
		nla_put_u32(client->netlink.request, RDMAKPERF_A_JOB_ID, id);
	put_operands(client,
		     one_in(random, 16) ? (int)random_below(random, RDMAKPERF_CMD_MAX) : command);
	if (one_in(random, 16))
		header->nlmsg_len -= random_below(random, header->nlmsg_len - NLMSG_HDRLEN + 1);
	if (one_in(random, 64))
		header->nlmsg_flags |= NLM_F_DUMP;
}

static int random_command(struct random *random)
{
	return (int)random_below(random, RDMAKPERF_CMD_MAX + 2);
}

static void count_answer(struct client *client, int ret)
{
	static const int known[] = { EINVAL, ERANGE, EOPNOTSUPP, ESRCH, EBUSY,
				     ENODEV, ENXIO,  EMFILE,	 EDQUOT };
	bool is_known = !ret;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		is_known |= ret == -known[i];
	if (!is_known)
		errx(1, "an answer was %s: %s", strerror(-ret), client->netlink.extack);
	if (ret)
		client->counts.refused++;
	else
		client->counts.accepted++;
}

static void send_invalid(struct client *client, u32 id, bool foreign)
{
	int command = random_command(&client->random);
	struct job stray = { .netlink = &client->netlink };
	int ret;

	begin_random_request(client, command, id);
	ret = rkp_netlink_call(&client->netlink);
	if (client->netlink.reply)
		stray.id = new_job_id(nlmsg_hdr(client->netlink.reply));
	count_answer(client, ret);
	if (foreign && takes_id(command) && !ret)
		errx(1, "command %d reached another socket's job", command);
	if (foreign && ret == -ESRCH)
		client->counts.foreign++;
	if (stray.id)
		must(job_close(&stray), "closing a stray job");
}

/* Sends the request that the client has built, and does not wait for an answer. */
static void send_on_shared_socket(struct client *client)
{
	struct nlmsghdr *header = nlmsg_hdr(client->netlink.request);

	header->nlmsg_flags |= NLM_F_REQUEST;
	if (send(nl_socket_get_fd(shared.socket), header, header->nlmsg_len, 0) < 0)
		err(1, "send");
}

/* An answer goes to whichever thread reads first. One that finds a new job closes the last. */
static void use_shared_socket(struct client *client)
{
	struct nlmsghdr message[1024] = {};

	begin_random_request(client, random_command(&client->random), READ_ONCE(shared_id));
	send_on_shared_socket(client);
	while (recv(nl_socket_get_fd(shared.socket), message, sizeof(message), MSG_DONTWAIT) > 0) {
		u32 id = new_job_id(message);

		if (!id)
			continue;
		rkp_netlink_begin(&client->netlink, RDMAKPERF_CMD_JOB_CLOSE);
		nla_put_u32(client->netlink.request, RDMAKPERF_A_JOB_ID,
			    __atomic_exchange_n(&shared_id, id, __ATOMIC_RELAXED));
		send_on_shared_socket(client);
	}
}

static void replace_pair(struct client *client)
{
	struct rkp_spec spec = random_spec(&client->random);

	if (one_in(&client->random, 4)) {
		rkp_netlink_close(&client->netlink);
		connect_to_module(&client->netlink);
	}
	for (u32 rank = 0; rank < 2; rank++) {
		struct rkp_place place = lab_place(rank);

		place.cpu = random_below(&client->random, 2);
		if (client->pair[rank].id)
			count_answer(client, job_close(&client->pair[rank]));
		count_answer(client,
			     job_open(&client->pair[rank], &client->netlink, &spec, &place));
	}
	WRITE_ONCE(client->shown_id, client->pair[0].id);
	client->valid_only = one_in(&client->random, 2);
	client->steps_left = MAX_STEPS;
}

static void send_valid(struct client *client)
{
	struct job *pair = client->pair;
	u32 advanced_from = pair[0].advanced_from;
	int ret = client->steps_left ? pair_step(pair, RDMAKPERF_STATE_DONE) : -ESRCH;
	u32 first = pair[0].status.state, second = pair[1].status.state;
	bool done = first == RDMAKPERF_STATE_DONE && second == RDMAKPERF_STATE_DONE;

	if (!ret && advanced_from != pair[0].advanced_from && first == RDMAKPERF_STATE_READY)
		client->counts.started++;
	if (done)
		client->counts.done++;
	if (ret || done || max(first, second) == RDMAKPERF_STATE_STOPPED) {
		replace_pair(client);
	} else {
		client->steps_left--;
		usleep(1000);
	}
}

static void *run_client(void *context)
{
	struct client *client = context;
	const struct client *neighbour = &clients[(client - clients + 1) % NR_THREADS];
	struct random *random = &client->random;

	/* However slow the machine is, the storm lasts until a pair has come through it. */
	while (client->counts.accepted + client->counts.refused < nr_messages ||
	       !client->counts.done) {
		send_valid(client);
		send_invalid(client, READ_ONCE(neighbour->shown_id), true);
		use_shared_socket(client);
		if (!client->valid_only)
			send_invalid(client, client->pair[random_below(random, 2)].id, false);
	}
	return NULL;
}

int run_storm(char **arguments)
{
	u32 seed = strtoul(arguments[0], NULL, 0);

	nr_messages = strtoul(arguments[1], NULL, 0) / NR_THREADS;
	connect_to_module(&shared);
	for (int i = 0; i < NR_THREADS; i++) {
		clients[i].random = random_seeded(seed * NR_THREADS + i);
		connect_to_module(&clients[i].netlink);
		must(-pthread_create(&clients[i].thread, NULL, run_client, &clients[i]), "thread");
	}
	for (int i = 0; i < NR_THREADS; i++) {
		const struct counts *counts = &clients[i].counts;

		pthread_join(clients[i].thread, NULL);
		printf("accepted=%lu refused=%lu foreign=%lu started=%lu done=%lu\n",
		       counts->accepted, counts->refused, counts->foreign, counts->started,
		       counts->done);
	}
	return 0;
}
