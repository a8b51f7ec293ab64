// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Moves jobs one state at a time. Unlike the CLI's, they can share a socket. */
#include <poll.h>

#include "abuse.h"
#include "util.h"

#define RECHECK_MS 20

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

/* Returns 0 if the message is anything but the reply to job-open. */
u32 new_job_id(struct nlmsghdr *message)
{
	struct nlattr *id;

	if (message->nlmsg_type == NLMSG_ERROR ||
	    genlmsg_hdr(message)->cmd != RDMAKPERF_CMD_JOB_OPEN)
		return 0;
	id = nlmsg_find_attr(message, GENL_HDRLEN, RDMAKPERF_A_JOB_ID);
	return id ? nla_get_u32(id) : 0;
}

int job_open(struct job *job, struct rkp_netlink *netlink, const struct rkp_spec *spec,
	     const struct rkp_place *place)
{
	int ret;

	*job = (struct job){ .netlink = netlink, .qps = spec->qps };
	rkp_netlink_begin(netlink, RDMAKPERF_CMD_JOB_OPEN);
	rkp_netlink_put_record(netlink, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, spec);
	rkp_netlink_put_record(netlink, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, place);
	ret = rkp_netlink_call(netlink);
	if (netlink->reply)
		job->id = new_job_id(nlmsg_hdr(netlink->reply));
	return ret;
}

static struct rkp_netlink *job_begin(struct job *job, int command)
{
	rkp_netlink_begin(job->netlink, command);
	nla_put_u32(job->netlink->request, RDMAKPERF_A_JOB_ID, job->id);
	return job->netlink;
}

static void get_record(struct job *job, int type, const struct rkp_record *record, void *object)
{
	rkp_netlink_get_record(rkp_netlink_find(job->netlink, type), record, object);
}

int job_get(struct job *job)
{
	int ret = rkp_netlink_call(job_begin(job, RDMAKPERF_CMD_JOB_GET));
	struct nlattr *state = rkp_netlink_find(job->netlink, RDMAKPERF_A_JOB_STATE);

	if (ret)
		return ret;
	if (!state)
		return -EPROTO;
	job->status.state = nla_get_u32(state);
	get_record(job, RDMAKPERF_A_JOB_COUNTERS, &rkp_counters_record, &job->status.counters);
	get_record(job, RDMAKPERF_A_JOB_ERROR, &rkp_error_record, &job->status.error);
	get_record(job, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record, &job->address);
	get_record(job, RDMAKPERF_A_JOB_REGION, &rkp_region_record, &job->region);
	nla_memcpy(job->qpns, rkp_netlink_find(job->netlink, RDMAKPERF_A_JOB_QPNS),
		   sizeof(job->qpns));
	return 0;
}

int job_close(struct job *job)
{
	return rkp_netlink_call(job_begin(job, RDMAKPERF_CMD_JOB_CLOSE));
}

/* Lets @job advance from the state in which it and @peer wait. */
static int advance(struct job *job, struct job *peer)
{
	struct rkp_netlink *nl;

	job->advanced_from = job->status.state;
	if (job->status.state == RDMAKPERF_STATE_OPEN) {
		nl = job_begin(job, RDMAKPERF_CMD_JOB_CONNECT);
		rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
				       &peer->address);
		nla_put(nl->request, RDMAKPERF_A_JOB_QPNS, (int)(job->qps * sizeof(u32)),
			peer->qpns);
	} else if (job->status.state == RDMAKPERF_STATE_READY) {
		nl = job_begin(job, RDMAKPERF_CMD_JOB_START);
		rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_REGION, &rkp_region_record,
				       &peer->region);
	} else {
		int ret = rkp_netlink_call(job_begin(peer, RDMAKPERF_CMD_PAIRS_GET));
		struct rkp_pair pair = {};

		if (ret)
			return ret;
		get_record(peer, RDMAKPERF_A_JOB_PAIR, &rkp_pair_record, &pair);
		nl = job_begin(job, RDMAKPERF_CMD_JOB_FINISH);
		nla_put_u64(nl->request, RDMAKPERF_A_JOB_PEER_SENT, pair.sent);
		nla_put_u64(nl->request, RDMAKPERF_A_JOB_PEER_TALLY, pair.tally);
	}
	return rkp_netlink_call(nl);
}

/* Queries both jobs, and lets them advance if they wait for their owner short of @goal. */
int pair_step(struct job *pair, enum rdmakperf_state goal)
{
	u32 state;
	int ret;

	for (int rank = 0; rank < 2; rank++) {
		ret = job_get(&pair[rank]);
		if (ret)
			return ret;
	}
	state = pair[0].status.state;
	if (state != pair[1].status.state || state >= goal || pair[0].advanced_from >= state)
		return 0;
	if (state != RDMAKPERF_STATE_OPEN && state != RDMAKPERF_STATE_READY &&
	    state != RDMAKPERF_STATE_SENT)
		return 0;
	ret = advance(&pair[0], &pair[1]);
	if (ret)
		return ret;
	return advance(&pair[1], &pair[0]);
}

static void wait_notification(const struct job *job)
{
	poll(&(struct pollfd){ nl_socket_get_fd(job->netlink->socket), POLLIN, 0 }, 1, RECHECK_MS);
}

void job_await(struct job *job, enum rdmakperf_state state)
{
	for (;;) {
		must(job_get(job), "job-get");
		if (job->status.state >= state)
			return;
		wait_notification(job);
	}
}

/* Returns once both are in @goal or past it, or with false once either has stopped. */
bool pair_reach(struct job *pair, enum rdmakperf_state goal)
{
	for (;;) {
		int ret = pair_step(pair, goal);
		u32 first = pair[0].status.state, second = pair[1].status.state;

		must(ret == -EBUSY ? 0 : ret, "advancing a pair");
		if (max(first, second) == RDMAKPERF_STATE_STOPPED)
			return false;
		if (min(first, second) >= goal)
			return true;
		/* No notification announces this state, and it soon passes. */
		if (goal != RDMAKPERF_STATE_CONNECTING || !pair[0].advanced_from)
			wait_notification(&pair[0]);
	}
}

/* Returns when both have released the device. */
void pair_close(struct job *pair)
{
	for (int rank = 0; rank < 2; rank++)
		must(rkp_netlink_call(job_begin(&pair[rank], RDMAKPERF_CMD_JOB_STOP)), "job-stop");
	for (int rank = 0; rank < 2; rank++) {
		job_await(&pair[rank], RDMAKPERF_STATE_STOPPED);
		must(job_close(&pair[rank]), "job-close");
	}
}
