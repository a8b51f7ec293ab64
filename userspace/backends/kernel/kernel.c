// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The kernel back end. Each job has a netlink socket of its own, and the module does the
 * work. Only device and shared memory are allocated here, and passed to the module.
 */
#include "backends/backend.h"
#include "backends/kernel/netlink.h"
#include "backends/memory/memory.h"
#include "engine/selftest/selftest.h"

#define OLDER_MODULE "the loaded module is older than this rdmakperf"
#define RELOAD_HINT "unload it with 'rmmod rdmakperf', and load the module of " RKP_VERSION

struct kernel_job {
	struct rkp_handle handle;
	struct rkp_netlink nl;
	struct rkp_memory memory[RKP_SINK + 1];
	u32 id;
	u32 cpu;
	u32 qps; /* for each peer */
	u32 peers;
};

static struct kernel_job *to_job(struct rkp_handle *handle)
{
	return container_of(handle, struct kernel_job, handle);
}

/* Describes the errno of a request that failed. */
static int request_error(struct rkp_netlink *nl, int ret, struct rkp_err *err)
{
	if (ret == -EPERM)
		return rkp_err_set(
			err, RKP_UNSUPPORTED,
			"permission denied: the module needs CAP_NET_ADMIN; run as root, "
			"outside any user namespace");
	if (ret == -ENOENT || ret == -ESRCH)
		return rkp_err_set(err, RKP_ERROR, "the rdmakperf module was unloaded");
	return rkp_err_set(err, ret == -ENODEV || ret == -EOPNOTSUPP ? RKP_UNSUPPORTED : RKP_ERROR,
			   "the module refused the request: %s",
			   *nl->extack ? nl->extack : strerror(-ret));
}

static int query_caps(struct rkp_netlink *nl, const struct rkp_place *place, struct rkp_caps *caps,
		      struct rkp_err *err)
{
	struct nlattr *nest;
	int ret;

	rkp_netlink_begin(nl, RDMAKPERF_CMD_DEVICE_GET);
	rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, place);
	ret = rkp_netlink_call(nl);
	if (ret)
		return request_error(nl, ret, err);
	nest = rkp_netlink_find(nl, RDMAKPERF_A_JOB_CAPS);
	if (!nest)
		return request_error(nl, -EPROTO, err);
	rkp_netlink_get_record(nest, &rkp_caps_record, caps);

	/* A module that reports no limits lays buffers out differently, and would see bad data. */
	if (!caps->max_jobs)
		return rkp_err_set(err, RKP_UNSUPPORTED, OLDER_MODULE "; " RELOAD_HINT);
	return 0;
}

static int kernel_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_netlink nl;
	int ret;

	ret = rkp_netlink_open(&nl, err);
	if (!ret)
		ret = query_caps(&nl, place, caps, err);
	rkp_netlink_close(&nl);
	return ret;
}

/* The module cannot pin CUDA's managed memory, so its shared memory is always a memfd. */
static void kernel_probe_memory(const struct rkp_spec *spec, const struct rkp_place *place,
				struct rkp_caps *caps)
{
	struct rkp_memory page = {};

	rkp_allocators_probe(spec, caps);
	caps->shared_memory = RDMAKPERF_PROVIDER_MEMFD;
	if (caps->imports && caps->device_memory == RDMAKPERF_PROVIDER_CUDA)
		caps->imports = !rkp_memory_alloc(&page, place, caps, RDMAKPERF_MEMORY_DEVICE, 1) &&
				!page.allocator->export(&page);
	rkp_memory_free(&page);
}

/* Allocates the job's device or shared memory, and names it in @place. */
static int alloc_memory(struct kernel_job *job, const struct rkp_spec *spec,
			struct rkp_place *place, struct rkp_err *err)
{
	struct rkp_spec_error why;
	struct rkp_caps caps = {};
	struct rkp_setup setup;
	int ret;

	ret = query_caps(&job->nl, place, &caps, err);
	if (ret)
		return ret;
	if (rkp_spec_validate(spec, &why))
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
	kernel_probe_memory(spec, place, &caps);
	rkp_setup_init(&setup, spec, place->rank, &caps);
	if (rkp_setup_check(&setup, spec, &caps, &why))
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);

	for (int i = RKP_SOURCE; i <= RKP_SINK; i++) {
		const struct rkp_area *area = &setup.areas[i];
		struct rkp_memory *memory = &job->memory[i];

		if (!area->bytes || !rkp_memory_needs_allocator(area->memory))
			continue;
		ret = rkp_memory_alloc(memory, place, &caps, area->memory, area->bytes);
		if (!ret && area->no_cpu_map)
			ret = memory->allocator->export(memory);
		if (ret) {
			rkp_err_errno(err, ret, "allocating memory for the module failed");
			rkp_err_append(err, "; %s", RKP_DEVICE_MEMORY_HINT);
			rkp_cuda_append_error(err);
			return ret;
		}
	}
	place->source_fd = max(job->memory[RKP_SOURCE].dmabuf, 0);
	place->sink_fd = max(job->memory[RKP_SINK].dmabuf, 0);
	place->source_addr = (uintptr_t)job->memory[RKP_SOURCE].mapping;
	place->sink_addr = (uintptr_t)job->memory[RKP_SINK].mapping;
	return 0;
}

/* The spec is valid here, so a module whose policy refuses a parameter must be older. */
static int missing_param_error(unsigned int attr, const struct rkp_spec *spec, struct rkp_err *err)
{
	const struct rkp_field *field = &rkp_spec_record.fields[attr];
	char name[RKP_NAME_SIZE];

	rkp_err_set(err, RKP_UNSUPPORTED, OLDER_MODULE ", and lacks ");
	if (attr == RDMAKPERF_A_SPEC_TEST)
		rkp_err_append(err, "the test");
	else
		rkp_err_append(err, "--%s", rkp_option_name(field, name, sizeof(name)));
	if (field->kind == RKP_CHOICE)
		rkp_err_append(err, " %s", field->names[rkp_field_get(field, spec)]);
	else if (field->kind == RKP_NUMBER || field->kind == RKP_BYTES)
		rkp_err_append(err, " %llu", rkp_field_get(field, spec));
	return rkp_err_append(err, "; " RELOAD_HINT);
}

/* Rank 0 has checked that the run fits on its own, so other runs must hold the rest. */
static int memory_limit_error(struct rkp_netlink *nl, const struct rkp_spec *spec,
			      const struct rkp_place *place, struct rkp_err *err)
{
	struct rkp_caps caps = {};
	struct rkp_setup setup;
	int ret;

	ret = query_caps(nl, place, &caps, err);
	if (ret)
		return ret;
	rkp_setup_init(&setup, spec, place->rank, &caps);
	return rkp_err_set(err, RKP_ERROR,
			   "the module is busy: a job needs %llu MiB, and other jobs leave less of "
			   "its max_memory_mb, %llu MiB",
			   DIV_ROUND_UP(rkp_setup_memory(&setup), SZ_1M), caps.max_memory / SZ_1M);
}

static int open_job(struct kernel_job *job, const struct rkp_spec *spec, struct rkp_place place,
		    const char *case_name, struct rkp_err *err)
{
	struct rkp_netlink *nl = &job->nl;
	struct nlattr *id;
	int ret;

	ret = rkp_netlink_open(nl, err);
	if (ret)
		return ret;
	if (rkp_spec_needs_allocator(spec)) {
		ret = alloc_memory(job, spec, &place, err);
		if (ret)
			return ret;
	}

	rkp_netlink_begin(nl, RDMAKPERF_CMD_JOB_OPEN);
	rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_SPEC, &rkp_spec_record, spec);
	rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_PLACE, &rkp_place_record, &place);
	if (case_name)
		nla_put_string(nl->request, RDMAKPERF_A_JOB_CASE_NAME, case_name);
	ret = rkp_netlink_call(nl);
	if (case_name && ret == -EINVAL)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   OLDER_MODULE ", and lacks the selftest; " RELOAD_HINT);
	/* Only the extended ack distinguishes the netlink core's EINVAL from the module's. */
	if (nl->bad_param && (ret == -ERANGE || !strcmp(nl->extack, "Unknown attribute type")))
		return missing_param_error(nl->bad_param, spec, err);
	if (ret == -ENXIO)
		return rkp_err_cpu_offline(place.cpu, err);
	if (ret == -ENODEV)
		return rkp_err_set(err, RKP_ERROR, "the device %s is gone", place.device);
	if (ret == -EMFILE)
		return rkp_err_set(err, RKP_ERROR, "the module is busy with other jobs: %s",
				   nl->extack);
	if (ret == -EDQUOT && !case_name)
		return memory_limit_error(nl, spec, &place, err);
	if (ret)
		return request_error(nl, ret, err);

	id = rkp_netlink_find(nl, RDMAKPERF_A_JOB_ID);
	if (!id)
		return request_error(nl, -EPROTO, err);
	job->id = nla_get_u32(id);
	return 0;
}

/* Closing the socket closes the job. */
static void kernel_close(struct rkp_handle *handle)
{
	struct kernel_job *job = to_job(handle);

	rkp_netlink_close(&job->nl);
	for (size_t i = 0; i < ARRAY_SIZE(job->memory); i++)
		rkp_memory_free(&job->memory[i]);
	free(job);
}

/* @case_name is NULL for a test. */
static struct rkp_handle *open_handle(const struct rkp_spec *spec, const struct rkp_place *place,
				      const char *case_name, struct rkp_err *err)
{
	struct kernel_job *job = rkp_nofail(calloc(1, sizeof(*job)));

	if (open_job(job, spec, *place, case_name, err)) {
		kernel_close(&job->handle);
		return NULL;
	}
	job->cpu = place->cpu;
	job->qps = spec->qps;
	job->peers = rkp_spec_nr_peers(spec, place->rank);
	job->handle.fd = nl_socket_get_fd(job->nl.socket);
	return &job->handle;
}

static struct rkp_handle *kernel_open(const struct rkp_spec *spec, const struct rkp_place *place,
				      struct rkp_err *err)
{
	return open_handle(spec, place, NULL, err);
}

static struct rkp_netlink *job_begin(struct rkp_handle *handle, int command)
{
	struct kernel_job *job = to_job(handle);

	rkp_netlink_begin(&job->nl, command);
	nla_put_u32(job->nl.request, RDMAKPERF_A_JOB_ID, job->id);
	return &job->nl;
}

static int job_call(struct rkp_handle *handle)
{
	struct kernel_job *job = to_job(handle);
	int ret = rkp_netlink_call(&job->nl);

	/* A job is in the wrong state only if it has failed, which its status will show. */
	if (!ret || ret == -EBUSY)
		return 0;
	if (ret == -ENXIO)
		return rkp_err_cpu_offline(job->cpu, &handle->err);
	return request_error(&job->nl, ret, &handle->err);
}

static int kernel_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_JOB_CONNECT);

	rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_ADDRESS, &rkp_address_record, &remote->address);
	nla_put(nl->request, RDMAKPERF_A_JOB_QPNS, (int)(to_job(handle)->qps * sizeof(u32)),
		remote->qpns);
	return job_call(handle);
}

static int kernel_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_JOB_START);

	rkp_netlink_put_record(nl, RDMAKPERF_A_JOB_REGION, &rkp_region_record, remote);
	return job_call(handle);
}

static int kernel_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers)
{
	struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_JOB_FINISH);

	nla_put_u64(nl->request, RDMAKPERF_A_JOB_PEER_SENT, from_peers->sent);
	nla_put_u64(nl->request, RDMAKPERF_A_JOB_PEER_TALLY, from_peers->tally);
	return job_call(handle);
}

static int kernel_stop(struct rkp_handle *handle)
{
	job_begin(handle, RDMAKPERF_CMD_JOB_STOP);
	return job_call(handle);
}

static int kernel_status(struct rkp_handle *handle, struct rkp_status *status,
			 struct rkp_conn_info *local)
{
	struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_JOB_GET);
	struct kernel_job *job = to_job(handle);
	struct nlattr *state;
	int ret;

	ret = job_call(handle);
	if (ret)
		return ret;
	state = rkp_netlink_find(nl, RDMAKPERF_A_JOB_STATE);
	if (!state)
		return request_error(nl, -EPROTO, &handle->err);
	status->state = nla_get_u32(state);

	/* The reply has only what the job knows in this state. */
	rkp_netlink_get_record(rkp_netlink_find(nl, RDMAKPERF_A_JOB_COUNTERS), &rkp_counters_record,
			       &status->counters);
	rkp_netlink_get_record(rkp_netlink_find(nl, RDMAKPERF_A_JOB_ERROR), &rkp_error_record,
			       &status->error);
	if (!local)
		return 0;
	if (status->state == RDMAKPERF_STATE_OPEN) {
		rkp_netlink_get_record(rkp_netlink_find(nl, RDMAKPERF_A_JOB_ADDRESS),
				       &rkp_address_record, &local->address);
		nla_memcpy(local->qpns, rkp_netlink_find(nl, RDMAKPERF_A_JOB_QPNS),
			   (int)(sizeof(u32) * job->qps * job->peers));
	} else if (status->state == RDMAKPERF_STATE_READY) {
		rkp_netlink_get_record(rkp_netlink_find(nl, RDMAKPERF_A_JOB_REGION),
				       &rkp_region_record, &local->region);
	}
	return 0;
}

static int kernel_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram)
{
	u64 from_ns = 0;

	memset(histogram, 0, sizeof(*histogram));
	for (;;) {
		struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_HISTOGRAM_GET);
		struct rkp_bucket bucket;
		struct nlattr *attr;
		int ret, left;

		nla_put_u64(nl->request, RDMAKPERF_A_JOB_FROM_NS, from_ns);
		ret = job_call(handle);
		if (ret || !nl->reply)
			return ret;
		nlmsg_for_each_attr(attr, nlmsg_hdr(nl->reply), GENL_HDRLEN, left) {
			if (nla_type(attr) != RDMAKPERF_A_JOB_BUCKET)
				continue;
			rkp_netlink_get_record(attr, &rkp_bucket_record, &bucket);
			histogram->counts[rkp_bucket_of(bucket.ns)] = bucket.count;
		}
		attr = rkp_netlink_find(nl, RDMAKPERF_A_JOB_FROM_NS);
		if (!attr)
			return 0;
		from_ns = nla_get_u64(attr);
	}
}

static int kernel_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	u32 count = 0, peers = to_job(handle)->peers;

	while (count < peers) {
		struct rkp_netlink *nl = job_begin(handle, RDMAKPERF_CMD_PAIRS_GET);
		struct nlattr *attr;
		int ret, left;

		nla_put_u32(nl->request, RDMAKPERF_A_JOB_FIRST_PEER, count);
		ret = job_call(handle);
		if (ret || !nl->reply)
			return ret;
		if (!rkp_netlink_find(nl, RDMAKPERF_A_JOB_PAIR))
			return request_error(nl, -EPROTO, &handle->err);
		nlmsg_for_each_attr(attr, nlmsg_hdr(nl->reply), GENL_HDRLEN, left)
			if (nla_type(attr) == RDMAKPERF_A_JOB_PAIR && count < peers)
				rkp_netlink_get_record(attr, &rkp_pair_record, &pairs[count++]);
	}
	return 0;
}

static struct rkp_handle *case_open(const struct rkp_st_case *c, const struct rkp_place *place,
				    u64 timeout_ns, struct rkp_err *err)
{
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.timeout_ns = timeout_ns;
	return open_handle(&spec, place, c->name, err);
}

static int case_status(struct rkp_handle *handle, struct rkp_status *status,
		       struct rkp_st_result *result)
{
	struct rkp_netlink *nl = &to_job(handle)->nl;
	struct nlattr *verdict, *reason;
	int ret;

	ret = kernel_status(handle, status, NULL);
	if (ret)
		return ret;
	verdict = rkp_netlink_find(nl, RDMAKPERF_A_JOB_VERDICT);
	reason = rkp_netlink_find(nl, RDMAKPERF_A_JOB_REASON);
	if (verdict && reason) {
		result->verdict = nla_get_u32(verdict);
		nla_strlcpy(result->reason, reason, sizeof(result->reason));
	}
	return 0;
}

static const struct rkp_case_ops case_ops = {
	.open = case_open,
	.status = case_status,
	.close = kernel_close,
};

/* The two back ends differ only in the place that they are given. */
#define KERNEL_OPS                                                                     \
	.probe = kernel_probe, .open = kernel_open, .connect = kernel_connect,         \
	.start = kernel_start, .finish = kernel_finish, .stop = kernel_stop,           \
	.status = kernel_status, .histogram = kernel_histogram, .pairs = kernel_pairs, \
	.close = kernel_close, .in_kernel = true

const struct rkp_backend rkp_kernel_backend = {
	.name = "kernel",
	.cases = &case_ops,
	.probe_memory = kernel_probe_memory,
	KERNEL_OPS,
};

const struct rkp_backend rkp_kernel_null_backend = {
	.name = "kernel-null",
	.no_device = true,
	KERNEL_OPS,
};
