// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "attrs.h"
#include "jobs.h"
#include "netlink.h"

/* Room for every record of a reply to job-get, apart from the QP numbers. */
#define STATUS_SIZE 1024

RKP_DEFINE_POLICY(spec, RDMAKPERF_A_SPEC_MAX);
RKP_DEFINE_POLICY(place, RDMAKPERF_A_PLACE_MAX);
RKP_DEFINE_POLICY(address, RDMAKPERF_A_ADDRESS_MAX);
RKP_DEFINE_POLICY(region, RDMAKPERF_A_REGION_MAX);

/* With a static string, which the ack will carry after we return. */
static int refuse(struct genl_info *info, const struct nlattr *attr, const char *text, int ret)
{
	if (info->extack)
		info->extack->_msg = text;
	NL_SET_BAD_ATTR(info->extack, attr);
	return ret;
}

static struct sk_buff *new_reply(struct genl_info *info, size_t size)
{
	struct sk_buff *reply = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);

	if (reply && !genlmsg_put_reply(reply, info, &rkp_family, 0, info->genlhdr->cmd)) {
		nlmsg_free(reply);
		return NULL;
	}
	return reply;
}

/* @ret is the result of filling the reply. */
static int send_reply(struct genl_info *info, struct sk_buff *reply, int ret)
{
	if (ret) {
		nlmsg_free(reply);
		return ret;
	}
	nlmsg_end(reply, nlmsg_hdr(reply));
	return genlmsg_reply(reply, info);
}

static int refuse_place(struct genl_info *info, int ret)
{
	const struct nlattr *place = info->attrs[RDMAKPERF_A_JOB_PLACE];

	if (ret == -ENXIO)
		return refuse(info, nla_find_nested(place, RDMAKPERF_A_PLACE_CPU) ?: place,
			      "that CPU is not online", ret);
	return refuse(info, nla_find_nested(place, RDMAKPERF_A_PLACE_DEVICE) ?: place,
		      "no device of that name offers kernel verbs", ret);
}

static int device_get(struct sk_buff *skb, struct genl_info *info)
{
	struct rkp_place place;
	struct sk_buff *reply;
	struct rkp_caps caps;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_PLACE))
		return -EINVAL;
	rkp_attrs_parse(&rkp_place_record, info->attrs[RDMAKPERF_A_JOB_PLACE], &place);
	if (rkp_jobs_caps(&place, genl_info_net(info), &caps))
		return refuse_place(info, -ENODEV);
	reply = new_reply(info, STATUS_SIZE);
	if (!reply)
		return -ENOMEM;
	return send_reply(info, reply,
			  rkp_attrs_put(reply, RDMAKPERF_A_JOB_CAPS, &rkp_caps_record, &caps));
}

/* Only a hint: if it cannot be sent, the owner finds out by asking. */
static void notify(const struct rkp_owner *owner, u32 id)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(sizeof(id)), GFP_KERNEL | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &rkp_family, 0, RDMAKPERF_CMD_JOB_NTF) : NULL;

	if (!header || nla_put_u32(skb, RDMAKPERF_A_JOB_ID, id)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_unicast(sock_net(owner->sock), skb, owner->portid);
}

static int refuse_open(struct genl_info *info, const struct rkp_spec_error *why, int ret)
{
	const struct nlattr *spec = info->attrs[RDMAKPERF_A_JOB_SPEC];

	if (why->text)
		return refuse(info, nla_find_nested(spec, why->attr) ?: spec, why->text, ret);
	if (ret == -ENODEV || ret == -ENXIO)
		return refuse_place(info, ret);
	if (ret == -EMFILE)
		return refuse(info, NULL,
			      "the module runs " __stringify(RKP_MAX_JOBS) " jobs at most", ret);
	if (ret == -EDQUOT)
		return refuse(info, spec, "more memory than the module's max_memory_mb allows",
			      ret);
	return ret;
}

/* A job that names no CPU may have to share one, so it spins only if it is told to. */
static void default_cpu(struct genl_info *info, struct rkp_spec *spec, struct rkp_place *place)
{
	if (nla_find_nested(info->attrs[RDMAKPERF_A_JOB_PLACE], RDMAKPERF_A_PLACE_CPU))
		return;
	place->cpu = RKP_ANY_CPU;
	if (!nla_find_nested(info->attrs[RDMAKPERF_A_JOB_SPEC], RDMAKPERF_A_SPEC_POLL))
		spec->poll = RDMAKPERF_POLL_YIELD;
}

static int job_open(struct sk_buff *skb, struct genl_info *info)
{
	struct rkp_owner owner = { NETLINK_CB(skb).sk, info->snd_portid, notify };
	struct rkp_spec_error why = {};
	struct rkp_place place;
	struct sk_buff *reply;
	struct rkp_spec *spec;
	int ret;
	u32 id;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_SPEC) ||
	    GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_PLACE))
		return -EINVAL;
	spec = rkp_calloc(1, sizeof(*spec));
	if (!spec)
		return -ENOMEM;
	rkp_attrs_parse(&rkp_spec_record, info->attrs[RDMAKPERF_A_JOB_SPEC], spec);
	rkp_attrs_parse(&rkp_place_record, info->attrs[RDMAKPERF_A_JOB_PLACE], &place);
	default_cpu(info, spec, &place);
	ret = rkp_jobs_open(&owner, spec, &place, &id, &why);
	rkp_free(spec);
	if (ret)
		return refuse_open(info, &why, ret);

	reply = new_reply(info, nla_total_size(sizeof(id)));
	ret = reply ? send_reply(info, reply, nla_put_u32(reply, RDMAKPERF_A_JOB_ID, id)) : -ENOMEM;
	/* Nobody could use a job whose id did not reach its owner. */
	if (ret)
		rkp_jobs_close(owner.sock, id);
	return ret;
}

static int job_connect(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *qpns = info->attrs[RDMAKPERF_A_JOB_QPNS];
	struct rkp_address address;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_ADDRESS) ||
	    GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_QPNS))
		return -EINVAL;
	if (nla_len(qpns) != job->spec.qps * sizeof(u32))
		return refuse(info, qpns, "there must be one number for each QP", -EINVAL);
	rkp_attrs_parse(&rkp_address_record, info->attrs[RDMAKPERF_A_JOB_ADDRESS], &address);
	return rkp_job_connect(job, &address, nla_data(qpns));
}

static int job_start(struct rkp_job *job, struct genl_info *info)
{
	struct rkp_region region;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_REGION))
		return -EINVAL;
	rkp_attrs_parse(&rkp_region_record, info->attrs[RDMAKPERF_A_JOB_REGION], &region);
	return rkp_job_start(job, &region);
}

static int job_finish(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *tally = info->attrs[RDMAKPERF_A_JOB_PEER_TALLY];

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_PEER_SENT))
		return -EINVAL;
	return rkp_job_finish(job, nla_get_u64(info->attrs[RDMAKPERF_A_JOB_PEER_SENT]),
			      tally ? nla_get_u64(tally) : 0);
}

static int put_status(struct sk_buff *reply, struct rkp_job *job, const struct rkp_status *status)
{
	const struct rkp_conn_info *local = &job->local;

	if (nla_put_u32(reply, RDMAKPERF_A_JOB_STATE, status->state) ||
	    rkp_attrs_put(reply, RDMAKPERF_A_JOB_COUNTERS, &rkp_counters_record, &status->counters))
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
	struct rkp_status status;
	struct sk_buff *reply;
	size_t size = STATUS_SIZE;
	bool moved;

	rkp_job_get_status(job, &status);
	moved = status.state != RDMAKPERF_STATE_STOPPED && rkp_jobs_was_moved(job);
	if (moved && status.state == RDMAKPERF_STATE_DONE)
		return refuse(info, NULL, "the job's thread was moved off its CPU", -ENXIO);
	if (status.state == RDMAKPERF_STATE_OPEN)
		size += job->setup.qps * sizeof(u32);
	reply = new_reply(info, size);
	return reply ? send_reply(info, reply, put_status(reply, job, &status)) : -ENOMEM;
}

/* A bucket's nest, with two attributes and their padding, and then the cursor. */
#define BUCKET_ROOM (nla_total_size(0) + 3 * nla_total_size_64bit(sizeof(u64)))

static int put_buckets(struct sk_buff *reply, const struct rkp_histogram *histogram, u64 from_ns)
{
	for (u32 i = rkp_bucket_of(from_ns); histogram && i < RKP_NR_BUCKETS; i++) {
		/* While the job runs, a count is at worst a moment old. */
		u64 count = data_race(histogram->counts[i]);
		struct rkp_bucket bucket = { rkp_bucket_middle(i), count };

		if (!bucket.count)
			continue;
		if (skb_tailroom(reply) < BUCKET_ROOM)
			return nla_put_u64_64bit(reply, RDMAKPERF_A_JOB_FROM_NS, bucket.ns,
						 RDMAKPERF_A_JOB_PAD);
		if (rkp_attrs_put(reply, RDMAKPERF_A_JOB_BUCKET, &rkp_bucket_record, &bucket))
			return -EMSGSIZE;
	}
	return 0;
}

static int histogram_get(struct rkp_job *job, struct genl_info *info)
{
	const struct nlattr *from = info->attrs[RDMAKPERF_A_JOB_FROM_NS];
	struct rkp_status status;
	struct sk_buff *reply;

	rkp_job_get_status(job, &status);
	if (status.state < RDMAKPERF_STATE_DONE && !job->spec.interval_ns)
		return -EBUSY;
	reply = new_reply(info, GENLMSG_DEFAULT_SIZE);
	if (!reply)
		return -ENOMEM;
	return send_reply(info, reply,
			  put_buckets(reply, job->histogram, from ? nla_get_u64(from) : 0));
}

#define PAIR_ROOM (nla_total_size(0) + 4 * nla_total_size_64bit(sizeof(u64)))

/* A job that stopped early may not have written its pairs, and then they are zeros. */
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
	reply = new_reply(info, GENLMSG_DEFAULT_SIZE);
	if (!reply)
		return -ENOMEM;
	for (; peer < job->setup.peers && !ret && skb_tailroom(reply) >= PAIR_ROOM; peer++)
		ret = rkp_attrs_put(reply, RDMAKPERF_A_JOB_PAIR, &rkp_pair_record,
				    &job->pairs[peer]);
	return send_reply(info, reply, ret);
}

static int refuse_id(struct genl_info *info, int ret)
{
	const struct nlattr *id = info->attrs[RDMAKPERF_A_JOB_ID];

	if (ret == -ESRCH)
		return refuse(info, id, "this socket has no such job", ret);
	if (ret == -EBUSY)
		return refuse(info, id, "the job is in the wrong state for that", ret);
	return ret;
}

static int dispatch(struct rkp_job *job, struct genl_info *info)
{
	switch (info->genlhdr->cmd) {
	case RDMAKPERF_CMD_JOB_CONNECT:
		return job_connect(job, info);
	case RDMAKPERF_CMD_JOB_START:
		return job_start(job, info);
	case RDMAKPERF_CMD_JOB_FINISH:
		return job_finish(job, info);
	case RDMAKPERF_CMD_JOB_STOP:
		rkp_job_stop(job, RDMAKPERF_CAUSE_STOPPED);
		return 0;
	case RDMAKPERF_CMD_JOB_GET:
		return job_get(job, info);
	case RDMAKPERF_CMD_HISTOGRAM_GET:
		return histogram_get(job, info);
	case RDMAKPERF_CMD_PAIRS_GET:
		return pairs_get(job, info);
	default:
		return -EOPNOTSUPP;
	}
}

static int job_command(struct sk_buff *skb, struct genl_info *info)
{
	struct rkp_job *job;
	int ret;

	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_ID))
		return -EINVAL;
	job = rkp_jobs_get(NETLINK_CB(skb).sk, nla_get_u32(info->attrs[RDMAKPERF_A_JOB_ID]));
	if (!job)
		return refuse_id(info, -ESRCH);
	ret = dispatch(job, info);
	rkp_jobs_put(job);
	return refuse_id(info, ret);
}

static int job_close(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RDMAKPERF_A_JOB_ID))
		return -EINVAL;
	return refuse_id(info, rkp_jobs_close(NETLINK_CB(skb).sk,
					      nla_get_u32(info->attrs[RDMAKPERF_A_JOB_ID])));
}

static const struct nla_policy device_get_policy[] = {
	[RDMAKPERF_A_JOB_PLACE] = NLA_POLICY_NESTED(place_policy),
};

static const struct nla_policy open_policy[] = {
	[RDMAKPERF_A_JOB_SPEC] = NLA_POLICY_NESTED(spec_policy),
	[RDMAKPERF_A_JOB_PLACE] = NLA_POLICY_NESTED(place_policy),
};

static const struct nla_policy connect_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
	[RDMAKPERF_A_JOB_ADDRESS] = NLA_POLICY_NESTED(address_policy),
	[RDMAKPERF_A_JOB_QPNS] = { .type = NLA_BINARY, .len = RKP_MAX_QPS * sizeof(u32) },
};

static const struct nla_policy start_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
	[RDMAKPERF_A_JOB_REGION] = NLA_POLICY_NESTED(region_policy),
};

static const struct nla_policy finish_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
	[RDMAKPERF_A_JOB_PEER_SENT] = { .type = NLA_U64 },
	[RDMAKPERF_A_JOB_PEER_TALLY] = { .type = NLA_U64 },
};

static const struct nla_policy histogram_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
	[RDMAKPERF_A_JOB_FROM_NS] = { .type = NLA_U64 },
};

static const struct nla_policy pairs_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
	[RDMAKPERF_A_JOB_FIRST_PEER] = { .type = NLA_U32 },
};

static const struct nla_policy id_policy[] = {
	[RDMAKPERF_A_JOB_ID] = { .type = NLA_U32 },
};

/* Not GENL_UNS_ADMIN_PERM, which anyone who can make a user namespace has. */
#define OP(command, handler, attrs)                                                   \
	{                                                                             \
		.cmd = RDMAKPERF_CMD_##command, .doit = (handler), .policy = (attrs), \
		.maxattr = ARRAY_SIZE(attrs) - 1, .flags = GENL_ADMIN_PERM            \
	}

static const struct genl_ops ops[] = {
	OP(DEVICE_GET, device_get, device_get_policy),
	OP(JOB_OPEN, job_open, open_policy),
	OP(JOB_CONNECT, job_command, connect_policy),
	OP(JOB_START, job_command, start_policy),
	OP(JOB_FINISH, job_command, finish_policy),
	OP(JOB_STOP, job_command, id_policy),
	OP(JOB_GET, job_command, id_policy),
	OP(JOB_CLOSE, job_close, id_policy),
	OP(HISTOGRAM_GET, job_command, histogram_policy),
	OP(PAIRS_GET, job_command, pairs_policy),
};

struct genl_family rkp_family = {
	.name = RDMAKPERF_FAMILY_NAME,
	.version = RDMAKPERF_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

/* By now netlink_release() has marked the socket dead. */
static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	struct netlink_notify *closed = data;

	if (event == NETLINK_URELEASE && closed->protocol == NETLINK_GENERIC)
		rkp_jobs_close_orphans();
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_closed };

int rkp_netlink_init(void)
{
	int ret;

	rkp_attrs_policy(&rkp_spec_record, spec_policy, spec_ranges);
	rkp_attrs_policy(&rkp_place_record, place_policy, place_ranges);
	rkp_attrs_policy(&rkp_address_record, address_policy, address_ranges);
	rkp_attrs_policy(&rkp_region_record, region_policy, region_ranges);

	ret = netlink_register_notifier(&socket_notifier);
	if (ret)
		return ret;
	ret = genl_register_family(&rkp_family);
	if (ret)
		netlink_unregister_notifier(&socket_notifier);
	return ret;
}

/* Both calls wait for those who are in our code. */
void rkp_netlink_exit(void)
{
	genl_unregister_family(&rkp_family);
	netlink_unregister_notifier(&socket_notifier);
}
