// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out what a back end can do on a port. Each rank does this once for each variant. */
#include "backends/memory/memory.h"
#include "run/rank.h"

/* Opens and closes a job. Returns 0, 1 if the device refused its QP, or a negative errno. */
static int try_open(struct rkp_job_args *args, u32 inline_size, struct rkp_err *err)
{
	u64 timeout_ns = args->spec.timeout_ns;
	u32 qpn;
	struct rkp_rank_job job = { .local.qpns = &qpn };
	int ret;

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	args->spec.queue.inline_size = inline_size;
	job.handle = args->backend->open(&args->spec, &args->place, err);
	if (!job.handle)
		return -EIO;
	ret = rkp_job_wait_state(args, &job, RDMAKPERF_STATE_OPEN, NULL,
				 rkp_clock_ns() + timeout_ns);
	if (ret)
		goto err_handle;
	if (job.status.state == RDMAKPERF_STATE_STOPPED) {
		u32 code = job.status.error.code;
		/* Some drivers answer too many inline bytes with ENOMEM. */
		bool refused = code == EINVAL || code == EOPNOTSUPP || code == EPROTONOSUPPORT ||
			       (code == ENOMEM && inline_size);

		rkp_error_describe(args, &job.status.error, err);
		ret = refused && job.status.error.step == RDMAKPERF_STEP_CREATE_QP ? 1 : -EIO;
		goto out_close;
	}

	/* Until the job has stopped, it counts against limits that the next one needs. */
	ret = args->backend->stop(job.handle);
	if (ret)
		goto err_handle;
	ret = rkp_job_wait_state(args, &job, RDMAKPERF_STATE_STOPPED, NULL,
				 rkp_clock_ns() + timeout_ns);
	if (!ret)
		goto out_close;
err_handle:
	*err = job.handle->err;
out_close:
	args->backend->close(job.handle);
	return ret;
}

/* No device attribute gives the inline limit, so this bisects it by creating QPs. */
static int find_max_inline(struct rkp_job_args args, u32 *max_inline, struct rkp_err *err)
{
	long size = args.spec.queue.inline_size, accepted = -1, refused = size + 1;

	args.place.cpu = args.cpus[0];
	args.spec.mem.recvmem = RDMAKPERF_MEMORY_REG_HOST;
	while (refused - accepted > 1) {
		int ret = try_open(&args, size, err);

		if (ret < 0)
			return ret;
		if (ret)
			refused = size;
		else
			accepted = size;
		size = accepted < 0 ? 0 : (accepted + refused) / 2;
	}
	if (accepted >= 0) {
		*max_inline = accepted;
		*err = (struct rkp_err){};
		return 0;
	}
	if (err->outcome == RKP_ERROR) {
		err->outcome = RKP_UNSUPPORTED;
		rkp_err_append(err, "; the device may lack this transport (see -c)");
	}
	return -EOPNOTSUPP;
}

int rkp_endpoint_query(const struct rkp_job_args *args, struct rkp_endpoint_attr *attr,
		       struct rkp_err *err)
{
	const struct rkp_backend *backend = args->backend;
	int ret;

	*attr = (struct rkp_endpoint_attr){ .cpus.count = args->spec.lanes };
	rkp_resources_query(&attr->resources);
	memcpy(attr->cpus.cpus, args->cpus, sizeof(args->cpus));
	ret = rkp_cpus_claim(args->cpus, args->spec.lanes, err);
	if (ret)
		return ret;
	ret = backend->probe(&args->place, &attr->caps, err);
	if (ret)
		return ret;
	if (backend->probe_memory && rkp_spec_needs_allocator(&args->spec)) {
		ret = rkp_cuda_check(&args->spec, err);
		if (ret)
			return ret;
		backend->probe_memory(&args->spec, &args->place, &attr->caps);
	}
	return find_max_inline(*args, &attr->max_inline, err);
}
