// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The devices of libibverbs, their capabilities, and the back end's table. */
#include <stdio.h>

#include "backends/nic.h"
#include "backends/verbs/verbs.h"

/* Returns NULL and sets errno on failure. */
struct ibv_context *rkp_verbs_open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	for (int i = 0; devices && devices[i] && !context; i++) {
		if (!strcmp(ibv_get_device_name(devices[i]), name)) {
			context = ibv_open_device(devices[i]);
			error = errno;
		}
	}
	if (devices)
		ibv_free_device_list(devices);
	errno = error;
	return context;
}

/* The kernel driver advertises memory windows, whether or not its provider has them. */
static bool lacks_windows(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_mw *mw;
	bool lacks;

	if (!pd)
		return false;
	mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	lacks = !mw && errno == EOPNOTSUPP;
	if (mw)
		ibv_dealloc_mw(mw);
	ibv_dealloc_pd(pd);
	return lacks;
}

static void fill_info(const struct ibv_device *device, const struct ibv_device_attr *attr,
		      struct rkp_device_info *info)
{
	bool iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
	bool atomics = attr->atomic_cap != IBV_ATOMIC_NONE;
	bool mws = attr->device_cap_flags &
		   (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B);

	snprintf(info->sysfs, sizeof(info->sysfs), "%s", device->dev_path);
	info->caps = (struct rkp_caps){
		.iwarp = iwarp,
		.max_qps = attr->max_qp,
		.max_depth = attr->max_qp_wr,
		.max_cqe = attr->max_cqe,
		.max_outs = min(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom),
		.max_total_outs = attr->max_res_rd_atom,
		.max_region = attr->max_mr_size,
		.max_sge = attr->max_sge,
		.max_read_sge = iwarp ? 1 : min(attr->max_sge_rd, attr->max_sge),
		.posts_atomics = atomics,
		.serves_atomics = atomics,
		.events = true,
		.registrar = mws ? RDMAKPERF_REGISTRAR_WINDOW : RDMAKPERF_REGISTRAR_REG_MR,
		.max_io = attr->max_mr_size,
		.max_srq_depth = attr->max_srq_wr,
		.stages = true,
	};
}

static void query_extended_caps(struct ibv_context *context, struct rkp_caps *caps)
{
	struct ibv_device_attr_ex attr = {};

	caps->comp_vectors = context->num_comp_vectors;
	if (ibv_query_device_ex(context, NULL, &attr))
		return;
	caps->max_moderation_count = attr.cq_mod_caps.max_cq_count;
	caps->max_moderation_us = attr.cq_mod_caps.max_cq_period;
	if (attr.odp_caps.general_caps & IBV_ODP_SUPPORT) {
		caps->odp_rc = attr.odp_caps.per_transport_caps.rc_odp_caps;
		caps->odp_ud = attr.odp_caps.per_transport_caps.ud_odp_caps;
	}
}

/* The job cannot reuse this context, because rdma_cm opens its own. */
static int query_device(const struct rkp_place *place, bool try_window,
			struct rkp_device_info *info, struct rkp_err *err)
{
	const char *name = place->device;
	struct ibv_context *context = rkp_verbs_open_device(name);
	struct ibv_device_attr attr;
	int ret;

	if (!context) {
		ret = rkp_err_errno(err, rkp_errno(), "cannot open %s", name);
		/* A device that this user can never open is unsupported, and not broken. */
		if (ret == -EACCES || ret == -EPERM || ret == -ENOENT)
			err->outcome = RKP_UNSUPPORTED;
		if (ret == -EAGAIN)
			rkp_err_append(err, "; the limit on RDMA objects is reached: raise "
					    "hca_handle in the cgroup's rdma.max");
		return ret;
	}
	ret = -ibv_query_device(context, &attr);
	if (ret) {
		rkp_err_errno(err, ret, "cannot query %s", name);
		goto out_close;
	}
	fill_info(context->device, &attr, info);
	if (try_window && info->caps.registrar == RDMAKPERF_REGISTRAR_WINDOW &&
	    lacks_windows(context))
		info->caps.quirks = RKP_QUIRK(NO_WINDOWS);
	rkp_caps_apply_quirks(&info->caps, rkp_driver_by_vendor(attr.vendor_id), false, place);
out_close:
	query_extended_caps(context, &info->caps);
	ibv_close_device(context);
	return ret;
}

/*
 * mlx5 delivers a small message in its CQE, and libmlx5 copies it to the SGE's address,
 * which for a dma-buf is not a CPU address. It reads this variable for each new QP. Every
 * job of a run calls this before it opens its device. No other provider reads the variable,
 * so it is set whatever the vendor ID, which the maker of a card may have changed.
 */
void rkp_verbs_set_scatter_to_cqe(const struct rkp_spec *spec)
{
	static const char name[] = "MLX5_SCATTER_TO_CQE";
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool set_by_us;
	bool dmabuf = rkp_spec_receives_in_device(spec);

	pthread_mutex_lock(&lock);
	if (dmabuf && strcmp(getenv(name) ?: "", "0") != 0)
		set_by_us = !setenv(name, "0", true);
	else if (!dmabuf && set_by_us && !unsetenv(name))
		set_by_us = false;
	pthread_mutex_unlock(&lock);
}

static int verbs_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_device_info info = {};
	int ret;

	/* Only sysfs shows that a device has been removed. */
	ret = rkp_sysfs_check(err);
	if (ret)
		return ret;
	ret = query_device(place, true, &info, err);
	if (ret == -ENODEV)
		rkp_ports_explain_no_verbs(place->device, err);
	*caps = info.caps;
	return ret;
}

static struct rkp_handle *verbs_open(const struct rkp_spec *spec, const struct rkp_place *place,
				     struct rkp_err *err)
{
	struct rkp_ctx *ctx = rkp_nofail(calloc(1, sizeof(*ctx)));

	rkp_verbs_set_scatter_to_cqe(spec);
	if (query_device(place, rkp_spec_test(spec)->registers, &ctx->device, err))
		goto err_free;
	if (rkp_spec_needs_allocator(spec))
		rkp_verbs_probe_memory(spec, place, &ctx->device.caps);
	ctx->base.container = ctx;
	ctx->base.job.ops = &rkp_verbs_job_ops;
	if (rkp_thread_open(&ctx->base, spec, place, &ctx->device.caps, err))
		goto err_free;
	return &ctx->base.handle;

err_free:
	free(ctx);
	return NULL;
}

/*
 * A driver that cannot disassociate a user context sends no event when it is removed, and
 * blocks until the context is closed. Its uverbs entry disappears from sysfs first.
 */
static int verbs_status(struct rkp_handle *handle, struct rkp_status *status,
			struct rkp_conn_info *local)
{
	struct rkp_ctx *ctx = container_of(handle, struct rkp_ctx, base.handle);

	if (access(ctx->device.sysfs, F_OK) && errno == ENOENT)
		rkp_job_stop(&ctx->base.job, RDMAKPERF_CAUSE_REMOVED);
	return rkp_thread_status(handle, status, local);
}

const struct rkp_backend rkp_verbs_backend = {
	.name = "verbs",
	.label = "user (libibverbs)",
	.uverbs = true,
	.probe = verbs_probe,
	.probe_memory = rkp_verbs_probe_memory,
	.open = verbs_open,
	RKP_THREAD_OPS,
	.status = verbs_status,
	.close = rkp_thread_close,
	.cases = &rkp_verbs_case_ops,
};
