// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers of the netlink family. Its policies and its table of operations are in
 * netlink_gen.c. No handler waits for a job's thread.
 */
#include <linux/module.h>

#include "jobs.h"
#include "netlink.h"
#include "netlink_gen.h"

/* This is room for all the records of any reply, apart from the QP numbers. */
#define RECORDS_SIZE 1024

/* A bucket has two attributes, and the cursor must still fit after it. */
#define BUCKET_SIZE (nla_total_size(0) + 3 * nla_total_size_64bit(sizeof(u64)))
#define PAIR_SIZE (nla_total_size(0) + 4 * nla_total_size_64bit(sizeof(u64)))

struct genl_family rkp_family = {
	.name = RDMAKPERF_FAMILY_NAME,
	.version = RDMAKPERF_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = rdmakperf_nl_ops,
	.n_ops = ARRAY_SIZE(rdmakperf_nl_ops),
};

static int parse_nest(struct genl_info *info, int type, const struct rkp_record *record,
		      void *object)
{
	if (GENL_REQ_ATTR_CHECK(info, type))
		return -EINVAL;
	return rkp_attrs_parse(record, info->attrs[type], object, info->extack);
}

/* Returns the attribute that an error should point at: @type, or its nest if it is absent. */
static const struct nlattr *attr_or_nest(struct genl_info *info, int nest, int type)
{
	return nla_find_nested(info->attrs[nest], type) ?: info->attrs[nest];
}

/*
 * The engine's messages are static strings, but not literals as NL_SET_ERR_MSG() requires,
 * and NL_SET_ERR_MSG_FMT() would truncate them at 80 characters.
 */
static void set_spec_extack(struct genl_info *info, const struct rkp_spec_error *err)
{
	if (!info->extack)
		return;
	info->extack->_msg = err->text;
	NL_SET_BAD_ATTR(info->extack, attr_or_nest(info, RDMAKPERF_A_JOB_SPEC, err->attr));
}

static struct sk_buff *reply_alloc(struct genl_info *info, size_t size)
{
	struct sk_buff *reply = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);

	if (reply && !genlmsg_put_reply(reply, info, &rkp_family, 0, info->genlhdr->cmd)) {
		nlmsg_free(reply);
		return NULL;
	}
	return reply;
}

/* Consumes @reply, and sends it unless @ret says that it could not be filled. */
static int reply_send(struct genl_info *info, struct sk_buff *reply, int ret)
{
	if (ret) {
		nlmsg_free(reply);
		return ret;
	}
	nlmsg_end(reply, nlmsg_hdr(reply));
	return genlmsg_reply(reply, info);
}

/* A notification is only a hint. If it cannot be sent, the owner finds out with job-get. */
static void notify(const struct rkp_owner *owner, u32 id)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(sizeof(id)), GFP_KERNEL | __GFP_NOWARN);
	void *header;

	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &rkp_family, 0, RDMAKPERF_CMD_JOB_NTF);
	if (!header || nla_put_u32(skb, RDMAKPERF_A_JOB_ID, id)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_unicast(sock_net(owner->sock), skb, owner->portid);
}

/* Describes an error of rkp_jobs_query_caps() or rkp_jobs_open(), and returns it. */
static int set_open_extack(struct genl_info *info, int ret)
{
	struct netlink_ext_ack *extack = info->extack;
	const struct nlattr *attr;

	switch (ret) {
	case -ENODEV:
		attr = attr_or_nest(info, RDMAKPERF_A_JOB_PLACE, RDMAKPERF_A_PLACE_DEVICE);
		NL_SET_ERR_MSG_ATTR(extack, attr, "no device of that name offers kernel verbs");
		break;
	case -ENXIO:
		attr = attr_or_nest(info, RDMAKPERF_A_JOB_PLACE, RDMAKPERF_A_PLACE_CPU);
		NL_SET_ERR_MSG_ATTR(extack, attr, "that CPU is not online");
		break;
	case -ENOPROTOOPT:
		NL_SET_ERR_MSG(extack,
			       "this kernel cannot give a job the caller's scheduling policy");
		return -EOPNOTSUPP;
	case -EMFILE:
		NL_SET_ERR_MSG(extack,
			       "the module runs " __stringify(RKP_MAX_JOBS) " jobs at most");
		break;
	case -EDQUOT:
		NL_SET_ERR_MSG_ATTR(extack, info->attrs[RDMAKPERF_A_JOB_SPEC],
				    "more memory than the module's max_memory_mb allows");
		break;
	}
	return ret;
}

/* The job's thread would find these too, but could not say which attribute is at fault. */
static int check_place(struct genl_info *info, const struct rkp_spec *spec,
		       const struct rkp_place *place)
{
	struct netlink_ext_ack *extack = info->extack;
	const struct nlattr *attr;
	unsigned int type;

	if (place->null_path)
		return 0;
	type = rkp_device_find_bad_attr(place, genl_info_net(info), spec->conn.rdma_cm);
	if (!type)
		return 0;

	attr = attr_or_nest(info, RDMAKPERF_A_JOB_PLACE, type);
	if (type == RDMAKPERF_A_PLACE_PORT)
		NL_SET_ERR_MSG_ATTR(extack, attr, "the device has no such port");
	else if (type == RDMAKPERF_A_PLACE_GID_INDEX)
		NL_SET_ERR_MSG_ATTR(extack, attr, "the port has no GID at that gid-index");
	else
		NL_SET_ERR_MSG_ATTR(extack, attr, "the port has no P_Key at that pkey-index");
	return -EINVAL;
}

int rdmakperf_nl_device_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct rkp_place place;
	struct sk_buff *reply;
	struct rkp_caps caps;
	int ret;

	ret = parse_nest(info, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, &place);
	if (ret)
		return ret;
	ret = rkp_jobs_query_caps(&place, genl_info_net(info), &caps);
	if (ret)
		return set_open_extack(info, ret);

	reply = reply_alloc(info, RECORDS_SIZE);
	if (!reply)
		return -ENOMEM;
	ret = rkp_attrs_put(reply, RDMAKPERF_A_JOB_CAPS, &rkp_caps_record, &caps);
	return reply_send(info, reply, ret);
}

static int open_case(struct genl_info *info, const struct rkp_owner *owner,
		     const struct rkp_place *place, u64 timeout_ns, u32 *id)
{
	const struct nlattr *name = info->attrs[RDMAKPERF_A_JOB_CASE_NAME];
	const struct rkp_st_case *c;

	if (!RKP_HAS_SELFTEST) {
		NL_SET_ERR_MSG_ATTR(info->extack, name,
				    "it was built without CONFIG_INFINIBAND_RDMAKPERF_SELFTEST");
		return -EOPNOTSUPP;
	}
	c = rkp_st_case_find(nla_data(name));
	if (!c) {
		NL_SET_ERR_MSG_ATTR(info->extack, name, "its selftest has no case of that name");
		return -EOPNOTSUPP;
	}
	return rkp_jobs_open_case(owner, c, place, timeout_ns, id);
}

int rdmakperf_nl_job_open_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct rkp_owner owner = { NETLINK_CB(skb).sk, info->snd_portid, notify };
	struct rkp_spec_error err = {};
	struct rkp_place place;
	struct sk_buff *reply;
	struct rkp_spec *spec;
	int ret;
	u32 id;

	spec = rkp_calloc(1, sizeof(*spec));
	if (!spec)
		return -ENOMEM;
	ret = parse_nest(info, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, spec);
	if (ret)
		goto free_spec;
	ret = parse_nest(info, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, &place);
	if (ret)
		goto free_spec;
	ret = check_place(info, spec, &place);
	if (ret)
		goto free_spec;

	/* A job that names no CPU may have to share one, so by default it does not spin. */
	if (!nla_find_nested(info->attrs[RDMAKPERF_A_JOB_PLACE], RDMAKPERF_A_PLACE_CPU)) {
		place.cpu = RKP_ANY_CPU;
		if (!nla_find_nested(info->attrs[RDMAKPERF_A_JOB_SPEC], RDMAKPERF_A_SPEC_POLL))
			spec->poll = RDMAKPERF_POLL_YIELD;
	}

	if (info->attrs[RDMAKPERF_A_JOB_CASE_NAME])
		ret = open_case(info, &owner, &place, spec->timeout_ns, &id);
	else
		ret = rkp_jobs_open(&owner, spec, &place, &id, &err);
	if (ret) {
		if (err.text)
			set_spec_extack(info, &err);
		else
			ret = set_open_extack(info, ret);
		goto free_spec;
	}

	reply = reply_alloc(info, nla_total_size(sizeof(id)));
	if (reply)
		ret = reply_send(info, reply, nla_put_u32(reply, RDMAKPERF_A_JOB_ID, id));
	else
		ret = -ENOMEM;
	/* Nobody could use a job whose id did not reach its owner. */
	if (ret)
		rkp_jobs_close(owner.sock, id);
free_spec:
	rkp_free(spec);
	return ret;
}

/* Runs @handler on the job that the request names, which cannot be closed meanwhile. */
static int with_job(struct sk_buff *skb, struct genl_info *info,
		    int (*handler)(struct rkp_job *job, struct genl_info *info))
{
	const struct nlattr *id = info->attrs[RDMAKPERF_A_JOB_ID];
	struct rkp_job *job;
	int ret;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_ID))
		return -EINVAL;

	rkp_jobs_lock();
	job = rkp_jobs_find(NETLINK_CB(skb).sk, nla_get_u32(id));
	ret = job ? handler(job, info) : -ESRCH;
	rkp_jobs_unlock();

	if (ret == -ESRCH)
		NL_SET_ERR_MSG_ATTR(info->extack, id, "this socket has no such job");
	else if (ret == -EBUSY)
		NL_SET_ERR_MSG_ATTR(info->extack, id, "the job is in the wrong state for that");
	return ret;
}

static int job_connect(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *qpns = info->attrs[RDMAKPERF_A_JOB_QPNS];
	struct rkp_address address;
	int ret;

	ret = parse_nest(info, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record, &address);
	if (ret)
		return ret;
	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_QPNS))
		return -EINVAL;
	if (nla_len(qpns) != job->spec.qps * sizeof(u32)) {
		NL_SET_ERR_MSG_ATTR(info->extack, qpns, "there must be one number for each QP");
		return -EINVAL;
	}
	return rkp_job_connect(job, &address, nla_data(qpns));
}

int rdmakperf_nl_job_connect_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_connect);
}

static int job_start(struct rkp_job *job, struct genl_info *info)
{
	struct rkp_region region;
	int ret;

	ret = parse_nest(info, RDMAKPERF_A_JOB_REGION, &rkp_region_record, &region);
	if (ret)
		return ret;
	return rkp_job_start(job, &region);
}

int rdmakperf_nl_job_start_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_start);
}

static int job_finish(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *tally = info->attrs[RDMAKPERF_A_JOB_PEER_TALLY];

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_PEER_SENT))
		return -EINVAL;
	return rkp_job_finish(job, nla_get_u64(info->attrs[RDMAKPERF_A_JOB_PEER_SENT]),
			      tally ? nla_get_u64(tally) : 0);
}

int rdmakperf_nl_job_finish_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_finish);
}

static int job_stop(struct rkp_job *job, struct genl_info *info)
{
	rkp_job_stop(job, RDMAKPERF_CAUSE_STOPPED);
	return 0;
}

int rdmakperf_nl_job_stop_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_stop);
}

static int put_verdict(struct sk_buff *reply, const struct rkp_job *job)
{
	const struct rkp_st_result *result = RKP_HAS_SELFTEST ? rkp_st_job_result(job) : NULL;

	if (result && (nla_put_u32(reply, RDMAKPERF_A_JOB_VERDICT, result->verdict) ||
		       nla_put_string(reply, RDMAKPERF_A_JOB_REASON, result->reason)))
		return -EMSGSIZE;
	return 0;
}

static int put_status(struct sk_buff *reply, struct rkp_job *job, const struct rkp_status *status)
{
	const struct rkp_conn_info *local = &job->local;

	if (nla_put_u32(reply, RDMAKPERF_A_JOB_STATE, status->state) ||
	    rkp_attrs_put(reply, RDMAKPERF_A_JOB_COUNTERS, &rkp_counters_record, &status->counters))
		return -EMSGSIZE;
	if (status->state >= RDMAKPERF_STATE_DONE && put_verdict(reply, job))
		return -EMSGSIZE;

	switch (status->state) {
	case RDMAKPERF_STATE_OPEN:
		if (nla_put(reply, RDMAKPERF_A_JOB_QPNS, job->setup.qps * sizeof(u32), local->qpns))
			return -EMSGSIZE;
		return rkp_attrs_put(reply, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
				     &local->address);
	case RDMAKPERF_STATE_READY:
		return rkp_attrs_put(reply, RDMAKPERF_A_JOB_REGION, &rkp_region_record,
				     &local->region);
	case RDMAKPERF_STATE_STOPPED:
		return rkp_attrs_put(reply, RDMAKPERF_A_JOB_ERROR, &rkp_error_record,
				     &status->error);
	default:
		return 0;
	}
}

static int job_get(struct rkp_job *job, struct genl_info *info)
{
	size_t size = RECORDS_SIZE + RKP_ST_REASON_SIZE;
	struct rkp_status status;
	struct sk_buff *reply;

	rkp_job_get_status(job, &status);
	/* Every request checks the thread's CPU, but only the final result is refused. */
	if (status.state != RDMAKPERF_STATE_STOPPED && rkp_jobs_was_moved(job) &&
	    status.state == RDMAKPERF_STATE_DONE) {
		GENL_SET_ERR_MSG(info, "the job's thread was moved off its CPU");
		return -ENXIO;
	}

	if (status.state == RDMAKPERF_STATE_OPEN)
		size += job->setup.qps * sizeof(u32);
	reply = reply_alloc(info, size);
	if (!reply)
		return -ENOMEM;
	return reply_send(info, reply, put_status(reply, job, &status));
}

int rdmakperf_nl_job_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_get);
}

static int job_close(struct rkp_job *job, struct genl_info *info)
{
	rkp_jobs_close_locked(job);
	return 0;
}

int rdmakperf_nl_job_close_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, job_close);
}

static int histogram_get(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *from = info->attrs[RDMAKPERF_A_JOB_FROM_NS];
	u32 i = from ? rkp_bucket_of(nla_get_u64(from)) : 0;
	struct rkp_status status;
	struct sk_buff *reply;
	int ret = 0;

	rkp_job_get_status(job, &status);
	if (status.state < RDMAKPERF_STATE_DONE && !job->spec.interval_ns)
		return -EBUSY;
	reply = reply_alloc(info, GENLMSG_DEFAULT_SIZE);
	if (!reply)
		return -ENOMEM;

	for (; job->histogram && i < RKP_NR_BUCKETS && !ret; i++) {
		/* While the job runs, a count may be slightly out of date. */
		u64 count = data_race(job->histogram->counts[i]);
		struct rkp_bucket bucket = { rkp_bucket_middle(i), count };

		if (!count)
			continue;
		if (skb_tailroom(reply) < BUCKET_SIZE) {
			ret = nla_put_u64_64bit(reply, RDMAKPERF_A_JOB_FROM_NS, bucket.ns,
						RDMAKPERF_A_JOB_PAD);
			break;
		}
		ret = rkp_attrs_put(reply, RDMAKPERF_A_JOB_BUCKET, &rkp_bucket_record, &bucket);
	}
	return reply_send(info, reply, ret);
}

int rdmakperf_nl_histogram_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, histogram_get);
}

/* A job that stopped early may not have written its pairs, which are then zeros. */
static int pairs_get(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *first = info->attrs[RDMAKPERF_A_JOB_FIRST_PEER];
	u32 peer = first ? nla_get_u32(first) : 0;
	struct rkp_status status;
	struct sk_buff *reply;
	int ret = 0;

	rkp_job_get_status(job, &status);
	if (status.state < RDMAKPERF_STATE_SENT)
		return -EBUSY;
	reply = reply_alloc(info, GENLMSG_DEFAULT_SIZE);
	if (!reply)
		return -ENOMEM;

	for (; peer < job->setup.peers && !ret && skb_tailroom(reply) >= PAIR_SIZE; peer++)
		ret = rkp_attrs_put(reply, RDMAKPERF_A_JOB_PAIR, &rkp_pair_record,
				    &job->pairs[peer]);
	return reply_send(info, reply, ret);
}

int rdmakperf_nl_pairs_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	return with_job(skb, info, pairs_get);
}

/* By the time of this call, netlink_release() has marked the socket dead. */
static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct netlink_notify *closed = data;

	if (event == NETLINK_URELEASE && closed->protocol == NETLINK_GENERIC)
		rkp_jobs_close_orphans();
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_event };

int rkp_netlink_init(void)
{
	int ret;

	ret = netlink_register_notifier(&socket_notifier);
	if (ret)
		return ret;
	ret = genl_register_family(&rkp_family);
	if (ret)
		netlink_unregister_notifier(&socket_notifier);
	return ret;
}

/* Each of these calls waits until its callbacks have returned. */
void rkp_netlink_exit(void)
{
	genl_unregister_family(&rkp_family);
	netlink_unregister_notifier(&socket_notifier);
}
