// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A complete client of the netlink family: send_lat between two jobs on one port.
 * Documentation/netlink.md explains the steps. Exiting closes the jobs.
 */
#include <err.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rdmakperf.h"

#define RANKS 2
#define ROUND_TRIPS 1000
#define RECHECK_US 10000

struct job {
	__u32 id;
	struct nl_msg *reply; /* the last one */
};

static struct nl_sock *sock;
static int family;

static int on_reply(struct nl_msg *message, void *context)
{
	struct job *job = context;

	if (genlmsg_hdr(nlmsg_hdr(message))->cmd == RDMAKPERF_CMD_JOB_NTF)
		return NL_OK;
	nlmsg_free(job->reply);
	nlmsg_get(message);
	job->reply = message;
	return NL_OK;
}

static int on_ack(struct nl_msg *message, void *acked)
{
	*(int *)acked = 1;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *unused)
{
	errx(1, "the module refused the request: %s", strerror(-error->error));
}

static void call(struct job *job, struct nl_msg *message)
{
	int ret, acked = 0;

	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, job);
	nl_socket_modify_cb(sock, NL_CB_ACK, NL_CB_CUSTOM, on_ack, &acked);
	ret = nl_send_auto(sock, message);
	while (ret >= 0 && !acked)
		ret = nl_recvmsgs_default(sock);
	if (ret < 0)
		errx(1, "netlink: %s", nl_geterror(ret));
	nlmsg_free(message);
}

static struct nl_msg *request(const struct job *job, int command)
{
	struct nl_msg *message = nlmsg_alloc();

	if (!message)
		errx(1, "out of memory");
	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command,
		    RDMAKPERF_FAMILY_VERSION);
	if (command != RDMAKPERF_CMD_JOB_OPEN)
		nla_put_u32(message, RDMAKPERF_A_JOB_ID, job->id);
	return message;
}

static struct nlattr *reply_attr(const struct job *job, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(job->reply), GENL_HDRLEN, type);
}

static struct nlattr *reply_nested(const struct job *job, int nest, int type)
{
	return nla_find(nla_data(reply_attr(job, nest)), nla_len(reply_attr(job, nest)), type);
}

static void open_job(struct job *job, int rank, const char *device, int gid_index)
{
	struct nl_msg *message = request(job, RDMAKPERF_CMD_JOB_OPEN);
	struct nlattr *nest = nla_nest_start(message, RDMAKPERF_A_JOB_SPEC | NLA_F_NESTED);

	nla_put_u32(message, RDMAKPERF_A_SPEC_TEST, RDMAKPERF_TEST_SEND_LAT);
	nla_put_u64(message, RDMAKPERF_A_SPEC_ITERATIONS, ROUND_TRIPS);
	nla_put_u32(message, RDMAKPERF_A_SPEC_TX_DEPTH, 16);
	nla_put_u32(message, RDMAKPERF_A_SPEC_RX_DEPTH, 16);
	nla_nest_end(message, nest);

	nest = nla_nest_start(message, RDMAKPERF_A_JOB_PLACE | NLA_F_NESTED);
	nla_put_string(message, RDMAKPERF_A_PLACE_DEVICE, device);
	nla_put_u32(message, RDMAKPERF_A_PLACE_GID_INDEX, gid_index);
	nla_put_u32(message, RDMAKPERF_A_PLACE_RANK, rank);
	nla_nest_end(message, nest);
	call(job, message);
	job->id = nla_get_u32(reply_attr(job, RDMAKPERF_A_JOB_ID));
}

/* A job that stalls stops by itself, so this loop ends. */
static void wait_both(struct job *jobs, enum rdmakperf_state goal)
{
	for (int arrived = 0; arrived < RANKS; usleep(RECHECK_US)) {
		arrived = 0;
		for (struct job *job = jobs; job < jobs + RANKS; job++) {
			__u32 state;

			call(job, request(job, RDMAKPERF_CMD_JOB_GET));
			state = nla_get_u32(reply_attr(job, RDMAKPERF_A_JOB_STATE));
			if (state == RDMAKPERF_STATE_STOPPED)
				errx(1, "a job stopped with the cause %u",
				     nla_get_u32(reply_nested(job, RDMAKPERF_A_JOB_ERROR,
							      RDMAKPERF_A_ERROR_CAUSE)));
			if (state == goal)
				arrived++;
		}
	}
}

static void copy_attr(struct nl_msg *message, const struct nlattr *attr, int type)
{
	nla_put(message, type, nla_len(attr), nla_data(attr));
}

static void connect_job(struct job *job, const struct job *peer)
{
	struct nl_msg *message = request(job, RDMAKPERF_CMD_JOB_CONNECT);

	copy_attr(message, reply_attr(peer, RDMAKPERF_A_JOB_ADDRESS),
		  RDMAKPERF_A_JOB_ADDRESS | NLA_F_NESTED);
	copy_attr(message, reply_attr(peer, RDMAKPERF_A_JOB_QPNS), RDMAKPERF_A_JOB_QPNS);
	call(job, message);
}

static void start_job(struct job *job, const struct job *peer)
{
	struct nl_msg *message = request(job, RDMAKPERF_CMD_JOB_START);

	copy_attr(message, reply_attr(peer, RDMAKPERF_A_JOB_REGION),
		  RDMAKPERF_A_JOB_REGION | NLA_F_NESTED);
	call(job, message);
}

static void finish_job(struct job *job, struct job *peer)
{
	struct nl_msg *message = request(job, RDMAKPERF_CMD_JOB_FINISH);

	call(peer, request(peer, RDMAKPERF_CMD_PAIRS_GET));
	copy_attr(message, reply_nested(peer, RDMAKPERF_A_JOB_PAIR, RDMAKPERF_A_PAIR_SENT),
		  RDMAKPERF_A_JOB_PEER_SENT);
	call(job, message);
}

static __u64 counter(const struct job *job, int type)
{
	return nla_get_u64(reply_nested(job, RDMAKPERF_A_JOB_COUNTERS, type));
}

static void find_module(void)
{
	sock = nl_socket_alloc();
	if (!sock || genl_connect(sock))
		errx(1, "cannot use generic netlink");
	family = genl_ctrl_resolve(sock, RDMAKPERF_FAMILY_NAME);
	if (family < 0)
		errx(1, "the module is not loaded");
	/* Notifications have no sequence number. */
	nl_socket_disable_seq_check(sock);
	nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, on_error, NULL);
}

int main(int argc, char **argv)
{
	struct job jobs[RANKS] = {};
	__u64 samples;

	if (argc != 3)
		errx(2, "usage: ping DEVICE GID_INDEX");
	find_module();
	for (int rank = 0; rank < RANKS; rank++)
		open_job(&jobs[rank], rank, argv[1], (int)strtol(argv[2], NULL, 10));
	wait_both(jobs, RDMAKPERF_STATE_OPEN);
	connect_job(&jobs[0], &jobs[1]);
	connect_job(&jobs[1], &jobs[0]);
	wait_both(jobs, RDMAKPERF_STATE_READY);
	start_job(&jobs[0], &jobs[1]);
	start_job(&jobs[1], &jobs[0]);
	wait_both(jobs, RDMAKPERF_STATE_SENT);
	finish_job(&jobs[0], &jobs[1]);
	finish_job(&jobs[1], &jobs[0]);
	wait_both(jobs, RDMAKPERF_STATE_DONE);

	samples = counter(jobs, RDMAKPERF_A_COUNTERS_SAMPLES);
	printf("%llu round trips of %llu ns on average\n", samples,
	       counter(jobs, RDMAKPERF_A_COUNTERS_SUM_NS) / samples);
	return 0;
}
