// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Jobs moved one state at a time. Unlike the CLI's, they can share a socket and show their id. */
#include <poll.h>

#include "abuse.h"
#include "util.h"

#define RECHECK_MS 20

const char *const state_names[RDMAKPERF_STATE_STOPPED + 1] = {
	"opening", "open", "connecting", "ready", "running", "sent", "done", "stopped",
};

void must(int ret, const char *what)
{
	if (ret)
		errx(1, "%s: %s", what, strerror(-ret));
}

void connect_to_module(struct rkp_netlink *netlink)
{
	struct rkp_err err;

	if (rkp_netlink_open(netlink, &err))
		errx(1, "%s", err.text);
}

struct rkp_spec small_spec(bool rdma_cm)
{
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.test = RDMAKPERF_TEST_SEND_BW;
	spec.bidirectional = true;
	spec.iterations = 2;
	spec.queue.rx_depth = 4;
	spec.poll = RDMAKPERF_POLL_YIELD;
	spec.conn.qp_timeout = 18;
	spec.timeout_ns = 60 * NSEC_PER_SEC;
	spec.conn.rdma_cm = rdma_cm;
	return spec;
}

struct rkp_place lab_place(u32 rank)
{
	struct rkp_place place = { .device = "rxe0", .port = 1, .gid_index = 1, .rank = rank };

	rkp_ip_parse("198.51.100.1", place.ip);
	return place;
}

int take_job_id(struct nlattr *attributes, int length, void *id)
{
	nla_memcpy(id, nla_find(attributes, length, RDMAKPERF_A_JOB_ID), sizeof(u32));
	return 0;
}

int job_open(struct job *job, struct rkp_netlink *netlink, const struct rkp_spec *spec,
	     const struct rkp_place *place)
{
	struct nl_msg *request = rkp_netlink_request(netlink, RDMAKPERF_CMD_JOB_OPEN);

	*job = (struct job){ .netlink = netlink, .qps = spec->qps };
	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, spec);
	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, place);
	return rkp_netlink_call(netlink, request, take_job_id, &job->id);
}

static struct nl_msg *job_request(struct job *job, int command)
{
	struct nl_msg *request = rkp_netlink_request(job->netlink, command);

	nla_put_u32(request, RDMAKPERF_A_JOB_ID, job->id);
	return request;
}

static void take_record(struct nlattr *nest, const struct rkp_record *record, void *object)
{
	if (nest)
		rkp_netlink_get_record(nest, record, object);
}

static int take_status(struct nlattr *attributes, int length, void *context)
{
	struct nlattr *found[RDMAKPERF_A_JOB_MAX + 1];
	struct job *job = context;

	if (nla_parse(found, RDMAKPERF_A_JOB_MAX, attributes, length, NULL) ||
	    !found[RDMAKPERF_A_JOB_STATE])
		return -EPROTO;
	job->status.state = nla_get_u32(found[RDMAKPERF_A_JOB_STATE]);
	take_record(found[RDMAKPERF_A_JOB_COUNTERS], &rkp_counters_record, &job->status.counters);
	take_record(found[RDMAKPERF_A_JOB_ERROR], &rkp_error_record, &job->status.error);
	take_record(found[RDMAKPERF_A_JOB_ADDRESS], &rkp_address_record, &job->address);
	take_record(found[RDMAKPERF_A_JOB_REGION], &rkp_region_record, &job->region);
	nla_memcpy(job->qpns, found[RDMAKPERF_A_JOB_QPNS], sizeof(job->qpns));
	return 0;
}

int job_get(struct job *job)
{
	return rkp_netlink_call(job->netlink, job_request(job, RDMAKPERF_CMD_JOB_GET), take_status,
				job);
}

int job_close(struct job *job)
{
	return rkp_netlink_call(job->netlink, job_request(job, RDMAKPERF_CMD_JOB_CLOSE), NULL,
				NULL);
}

static int take_pair(struct nlattr *attributes, int length, void *pair)
{
	take_record(nla_find(attributes, length, RDMAKPERF_A_JOB_PAIR), &rkp_pair_record, pair);
	return 0;
}

/* Let @job go on from the state in which it and @peer wait. */
static int release(struct job *job, struct job *peer)
{
	struct nl_msg *request;

	job->allowed_past = job->status.state;
	if (job->status.state == RDMAKPERF_STATE_OPEN) {
		request = job_request(job, RDMAKPERF_CMD_JOB_CONNECT);
		rkp_netlink_put_record(request, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
				       &peer->address);
		nla_put(request, RDMAKPERF_A_JOB_QPNS, (int)(job->qps * sizeof(u32)), peer->qpns);
	} else if (job->status.state == RDMAKPERF_STATE_READY) {
		request = job_request(job, RDMAKPERF_CMD_JOB_START);
		rkp_netlink_put_record(request, RDMAKPERF_A_JOB_REGION, &rkp_region_record,
				       &peer->region);
	} else {
		struct rkp_pair pair = {};
		int ret = rkp_netlink_call(peer->netlink,
					   job_request(peer, RDMAKPERF_CMD_PAIRS_GET), take_pair,
					   &pair);

		if (ret)
			return ret;
		request = job_request(job, RDMAKPERF_CMD_JOB_FINISH);
		nla_put_u64(request, RDMAKPERF_A_JOB_PEER_SENT, pair.sent);
		nla_put_u64(request, RDMAKPERF_A_JOB_PEER_TALLY, pair.tally);
	}
	return rkp_netlink_call(job->netlink, request, NULL, NULL);
}

/* Look at both jobs, and release them if they wait for their owner short of @goal. */
int pair_step(struct job *pair, enum rdmakperf_state goal)
{
	int ret = job_get(&pair[0]) ?: job_get(&pair[1]);
	u32 state = pair[0].status.state;

	if (ret || state != pair[1].status.state || state >= goal || pair[0].allowed_past >= state)
		return ret;
	if (state != RDMAKPERF_STATE_OPEN && state != RDMAKPERF_STATE_READY &&
	    state != RDMAKPERF_STATE_SENT)
		return 0;
	return release(&pair[0], &pair[1]) ?: release(&pair[1], &pair[0]);
}

static void await_news(const struct job *job)
{
	poll(&(struct pollfd){ nl_socket_get_fd(job->netlink->socket), POLLIN, 0 }, 1, RECHECK_MS);
}

void job_await(struct job *job, enum rdmakperf_state state)
{
	for (;;) {
		must(job_get(job), "job-get");
		if (job->status.state >= state)
			return;
		await_news(job);
	}
}

/* Returns once both are in @goal or past it, or with false once either has stopped. */
bool pair_reach(struct job *pair, enum rdmakperf_state goal)
{
	for (;;) {
		int ret = pair_step(pair, goal);
		u32 first = pair[0].status.state, second = pair[1].status.state;

		must(ret == -EBUSY ? 0 : ret, "moving a pair on");
		if (max(first, second) == RDMAKPERF_STATE_STOPPED)
			return false;
		if (min(first, second) >= goal)
			return true;
		/* No notification announces this state, and it soon passes. */
		if (goal != RDMAKPERF_STATE_CONNECTING || !pair[0].allowed_past)
			await_news(&pair[0]);
	}
}

/* Returns when both have let go of the device. */
void pair_close(struct job *pair)
{
	for (int rank = 0; rank < 2; rank++)
		must(rkp_netlink_call(pair[rank].netlink,
				      job_request(&pair[rank], RDMAKPERF_CMD_JOB_STOP), NULL, NULL),
		     "job-stop");
	for (int rank = 0; rank < 2; rank++) {
		job_await(&pair[rank], RDMAKPERF_STATE_STOPPED);
		must(job_close(&pair[rank]), "job-close");
	}
}
