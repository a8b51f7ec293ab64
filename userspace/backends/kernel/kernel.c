// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel back end: each job is a socket, and the module does the rest. */
#include "backends/backend.h"
#include "backends/kernel/handover.h"
#include "backends/kernel/netlink.h"
#include "backends/kernel/policy.h"

struct kernel_job {
	struct rkp_handle handle;
	struct rkp_netlink netlink;
	struct rkp_handover handover;
	u32 id;
	u32 cpu;
	u32 qps; /* for each peer */
	u32 peers;
};

#define to_job(of_handle) container_of(of_handle, struct kernel_job, handle)

static int explain(struct rkp_netlink *netlink, int ret, struct rkp_err *err)
{
	const char *text = *netlink->refusal ? netlink->refusal : strerror(-ret);

	switch (-ret) {
	case 0:
		return 0;
	case EPERM:
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "the module serves only the administrator; for kernel figures, "
				   "run as root (CAP_NET_ADMIN, outside any user namespace)");
	case ENOENT:
	case ESRCH:
		return rkp_err_set(err, RKP_ERROR, "the rdmakperf module was unloaded");
	case ENODEV:
	case EOPNOTSUPP:
		return rkp_err_set(err, RKP_UNSUPPORTED, "the module refuses: %s", text);
	default:
		return rkp_err_set(err, RKP_ERROR, "the module refuses: %s", text);
	}
}

static int take_caps(struct nlattr *attributes, int length, void *caps)
{
	struct nlattr *nest = nla_find(attributes, length, RDMAKPERF_A_JOB_CAPS);

	if (!nest)
		return -EPROTO;
	rkp_netlink_get_record(nest, &rkp_caps_record, caps);
	return 0;
}

static int kernel_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_netlink netlink;
	struct nl_msg *request;
	int ret = rkp_netlink_open(&netlink, err);

	if (!ret) {
		request = rkp_netlink_request(&netlink, RDMAKPERF_CMD_DEVICE_GET);
		rkp_netlink_put_record(request, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, place);
		ret = explain(&netlink, rkp_netlink_call(&netlink, request, take_caps, caps), err);
	}
	rkp_netlink_close(&netlink);
	/* A module that gives no limits lays buffers out differently, and would see wrong data. */
	if (!ret && !caps->max_jobs)
		return rkp_err_set(
			err, RKP_UNSUPPORTED,
			"the loaded module is older than this rdmakperf; unload it with "
			"'rmmod rdmakperf', and load the one that came with the program");
	return ret;
}

/* Closing the socket closes the job. */
static void kernel_close(struct rkp_handle *handle)
{
	rkp_netlink_close(&to_job(handle)->netlink);
	rkp_handover_free(&to_job(handle)->handover);
	free(to_job(handle));
}

static int take_id(struct nlattr *attributes, int length, void *id)
{
	return nla_memcpy(id, nla_find(attributes, length, RDMAKPERF_A_JOB_ID), sizeof(u32)) ?
		       0 :
		       -EPROTO;
}

/* Rank 0 has checked that the run alone fits, so the rest is held by other runs. */
static int explain_no_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			     struct rkp_err *err)
{
	struct rkp_setup setup;
	struct rkp_caps caps;

	if (kernel_probe(place, &caps, err))
		return -1;
	rkp_setup_init(&setup, spec, place->rank, &caps);
	return rkp_err_set(
		err, RKP_ERROR,
		"the module is busy: a job needs %llu MiB, and other jobs leave less of its "
		"max_memory_mb, %llu MiB",
		DIV_ROUND_UP(rkp_setup_memory(&setup), SZ_1M), caps.max_memory / SZ_1M);
}

static int open_job(struct kernel_job *job, const struct rkp_spec *spec,
		    const struct rkp_place *place, struct rkp_err *err)
{
	struct nl_msg *request = rkp_netlink_request(&job->netlink, RDMAKPERF_CMD_JOB_OPEN);
	int ret;

	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, spec);
	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, place);
	ret = rkp_netlink_call(&job->netlink, request, take_id, &job->id);
	switch (-ret) {
	case ENXIO:
		return rkp_err_cpu_offline(place->cpu, err);
	case ENODEV:
		return rkp_err_set(err, RKP_ERROR, "the device %s is gone", place->device);
	case EMFILE:
		return rkp_err_set(err, RKP_ERROR, "the module is busy with other jobs: %s",
				   job->netlink.refusal);
	case EDQUOT:
		return explain_no_memory(spec, place, err);
	default:
		return explain(&job->netlink, ret, err);
	}
}

static int hand_over(struct kernel_job *job, const struct rkp_spec *spec, struct rkp_place *place,
		     struct rkp_err *err)
{
	struct rkp_caps caps;

	if (!rkp_spec_needs_allocator(spec))
		return 0;
	return kernel_probe(place, &caps, err) ?:
		       rkp_handover_allocate(&job->handover, spec, place, &caps, err);
}

static struct rkp_handle *kernel_open(const struct rkp_spec *spec, const struct rkp_place *place,
				      struct rkp_err *err)
{
	struct kernel_job *job = rkp_nofail(calloc(1, sizeof(*job)));
	struct rkp_place own = *place;

	if (rkp_netlink_open(&job->netlink, err) || hand_over(job, spec, &own, err) ||
	    open_job(job, spec, &own, err)) {
		kernel_close(&job->handle);
		return NULL;
	}
	job->cpu = place->cpu;
	job->qps = spec->qps;
	job->peers = rkp_spec_nr_peers(spec, place->rank);
	job->handle.fd = nl_socket_get_fd(job->netlink.socket);
	return &job->handle;
}

static struct nl_msg *job_request(struct rkp_handle *handle, int command)
{
	struct nl_msg *request = rkp_netlink_request(&to_job(handle)->netlink, command);

	nla_put_u32(request, RDMAKPERF_A_JOB_ID, to_job(handle)->id);
	return request;
}

static int job_call(struct rkp_handle *handle, struct nl_msg *request, rkp_reply_fn *on_reply,
		    void *context)
{
	struct rkp_netlink *netlink = &to_job(handle)->netlink;
	int ret = rkp_netlink_call(netlink, request, on_reply, context);

	if (ret == -ENXIO)
		return rkp_err_cpu_offline(to_job(handle)->cpu, &handle->err);
	return ret == -EBUSY ? 0 : explain(netlink, ret, &handle->err);
}

static int kernel_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	struct nl_msg *request = job_request(handle, RDMAKPERF_CMD_JOB_CONNECT);

	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record,
			       &remote->address);
	nla_put(request, RDMAKPERF_A_JOB_QPNS, (int)(to_job(handle)->qps * sizeof(u32)),
		remote->qpns);
	return job_call(handle, request, NULL, NULL);
}

static int kernel_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	struct nl_msg *request = job_request(handle, RDMAKPERF_CMD_JOB_START);

	rkp_netlink_put_record(request, RDMAKPERF_A_JOB_REGION, &rkp_region_record, remote);
	return job_call(handle, request, NULL, NULL);
}

static int kernel_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers)
{
	struct nl_msg *request = job_request(handle, RDMAKPERF_CMD_JOB_FINISH);

	nla_put_u64(request, RDMAKPERF_A_JOB_PEER_SENT, from_peers->sent);
	nla_put_u64(request, RDMAKPERF_A_JOB_PEER_TALLY, from_peers->tally);
	return job_call(handle, request, NULL, NULL);
}

static int kernel_stop(struct rkp_handle *handle)
{
	return job_call(handle, job_request(handle, RDMAKPERF_CMD_JOB_STOP), NULL, NULL);
}

struct status_reply {
	struct rkp_status *status;
	struct rkp_conn_info *local;
	u32 qps;
};

static int take_status(struct nlattr *attributes, int length, void *context)
{
	struct status_reply *reply = context;
	struct rkp_status *status = reply->status;
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, attributes, length, left) {
		switch (nla_type(attr)) {
		case RDMAKPERF_A_JOB_STATE:
			status->state = nla_get_u32(attr);
			break;
		case RDMAKPERF_A_JOB_COUNTERS:
			rkp_netlink_get_record(attr, &rkp_counters_record, &status->counters);
			break;
		case RDMAKPERF_A_JOB_ERROR:
			rkp_netlink_get_record(attr, &rkp_error_record, &status->error);
			break;
		case RDMAKPERF_A_JOB_ADDRESS:
			rkp_netlink_get_record(attr, &rkp_address_record, &reply->local->address);
			break;
		case RDMAKPERF_A_JOB_QPNS:
			nla_memcpy(reply->local->qpns, attr, (int)(reply->qps * sizeof(u32)));
			break;
		case RDMAKPERF_A_JOB_REGION:
			rkp_netlink_get_record(attr, &rkp_region_record, &reply->local->region);
			break;
		}
	}
	return 0;
}

static int kernel_status(struct rkp_handle *handle, struct rkp_status *status,
			 struct rkp_conn_info *local)
{
	struct status_reply reply = { status, local, to_job(handle)->qps * to_job(handle)->peers };

	return job_call(handle, job_request(handle, RDMAKPERF_CMD_JOB_GET), take_status, &reply);
}

struct histogram_reply {
	struct rkp_histogram *histogram;
	u64 from_ns;
	bool more;
};

static int take_buckets(struct nlattr *attributes, int length, void *context)
{
	struct histogram_reply *reply = context;
	struct rkp_bucket bucket;
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, attributes, length, left) {
		if (nla_type(attr) == RDMAKPERF_A_JOB_BUCKET) {
			rkp_netlink_get_record(attr, &rkp_bucket_record, &bucket);
			reply->histogram->counts[rkp_bucket_of(bucket.ns)] = bucket.count;
		} else if (nla_type(attr) == RDMAKPERF_A_JOB_FROM_NS) {
			reply->from_ns = nla_get_u64(attr);
			reply->more = true;
		}
	}
	return 0;
}

static int kernel_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram)
{
	struct histogram_reply reply = { .histogram = histogram };
	int ret;

	memset(histogram, 0, sizeof(*histogram));
	do {
		struct nl_msg *request = job_request(handle, RDMAKPERF_CMD_HISTOGRAM_GET);

		nla_put_u64(request, RDMAKPERF_A_JOB_FROM_NS, reply.from_ns);
		reply.more = false;
		ret = job_call(handle, request, take_buckets, &reply);
	} while (!ret && reply.more);
	return ret;
}

struct pairs_reply {
	struct rkp_pair *next;
	struct rkp_pair *end;
};

static int take_pairs(struct nlattr *attributes, int length, void *context)
{
	struct pairs_reply *reply = context;
	const struct rkp_pair *first = reply->next;
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, attributes, length, left)
		if (nla_type(attr) == RDMAKPERF_A_JOB_PAIR && reply->next < reply->end)
			rkp_netlink_get_record(attr, &rkp_pair_record, reply->next++);
	return reply->next > first ? 0 : -EPROTO;
}

static int kernel_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	struct pairs_reply reply = { pairs, pairs + to_job(handle)->peers };
	const struct rkp_pair *first;
	int ret;

	do {
		struct nl_msg *request = job_request(handle, RDMAKPERF_CMD_PAIRS_GET);

		first = reply.next;
		nla_put_u32(request, RDMAKPERF_A_JOB_FIRST_PEER, first - pairs);
		ret = job_call(handle, request, take_pairs, &reply);
	} while (!ret && reply.next > first && reply.next < reply.end);
	return ret;
}

/* The two differ only in the place that they are given. */
#define KERNEL_CALLS                                                                   \
	.probe = kernel_probe, .open = kernel_open, .connect = kernel_connect,         \
	.start = kernel_start, .finish = kernel_finish, .stop = kernel_stop,           \
	.status = kernel_status, .histogram = kernel_histogram, .pairs = kernel_pairs, \
	.close = kernel_close, .in_kernel = true, .find_gaps = rkp_kernel_find_gaps

const struct rkp_backend rkp_kernel_backend = {
	.name = "kernel",
	.probe_memory = rkp_handover_probe,
	KERNEL_CALLS,
};

const struct rkp_backend rkp_kernel_null_backend = {
	.name = "kernel-null",
	.no_device = true,
	KERNEL_CALLS,
};
