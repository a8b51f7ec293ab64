// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verbs back end: its devices, and a thread for each job. */
#include <stdio.h>
#include <unistd.h>

#include "backends/verbs/verbs.h"

#define RXE_VENDOR 0xffffff
#define EFA_VENDOR 0x1d0f
#define SIW_VENDOR 0x626d74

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

bool rkp_verbs_is_software(const struct ibv_device_attr *attr)
{
	return attr->vendor_id == RXE_VENDOR || attr->vendor_id == SIW_VENDOR;
}

static struct rkp_caps caps_of(const struct ibv_device *device, const struct ibv_device_attr *attr)
{
	bool iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
	bool atomics = attr->atomic_cap != IBV_ATOMIC_NONE && !iwarp;

	return (struct rkp_caps){
		.iwarp = iwarp,
		.max_qps = attr->max_qp,
		.max_depth = attr->max_qp_wr,
		.max_cqe = attr->max_cqe,
		.max_outs = min(attr->max_qp_rd_atom, attr->max_qp_init_rd_atom),
		/* No attribute tells. */
		.signals_all = attr->vendor_id == EFA_VENDOR,
		/* Soft-RoCE advertises no limit, but past this one its kernel warns. */
		.max_region = attr->vendor_id == RXE_VENDOR ? SZ_1G : attr->max_mr_size,
		.max_sge = attr->max_sge,
		.max_read_sge = iwarp ? 1 : min(attr->max_sge_rd, attr->max_sge),
		.posts_atomics = atomics,
		.serves_atomics = atomics,
		.events = true,
		.registrar = attr->device_cap_flags & (IBV_DEVICE_MEM_WINDOW_TYPE_2A |
						       IBV_DEVICE_MEM_WINDOW_TYPE_2B) ?
				     RDMAKPERF_REGISTRAR_WINDOW :
				     RDMAKPERF_REGISTRAR_REG_MR,
		.max_io = attr->max_mr_size,
		.max_srq_depth = attr->max_srq_wr,
		.stages = true,
	};
}

/* Only a device that this user may never open is unsupported. */
static int explain_open_error(const char *name, int error, struct rkp_err *err)
{
	bool barred = error == EACCES || error == EPERM || error == ENOENT;

	rkp_err_set(err, barred ? RKP_UNSUPPORTED : RKP_ERROR, "cannot open %s: %s", name,
		    strerror(error));
	if (error == EAGAIN)
		rkp_err_append(err, "; the limit on RDMA objects is reached: raise hca_handle "
				    "in the cgroup's rdma.max");
	return -1;
}

/* rdma_cm opens a context of its own, so this one is not kept for the job. */
static int read_facts(const char *name, struct rkp_device_facts *facts, struct rkp_err *err)
{
	struct ibv_context *context = rkp_verbs_open_device(name);
	struct ibv_device_attr attr;
	int ret;

	if (!context)
		return explain_open_error(name, errno, err);
	ret = ibv_query_device(context, &attr);
	if (!ret) {
		facts->caps = caps_of(context->device, &attr);
		snprintf(facts->sysfs, sizeof(facts->sysfs), "%s", context->device->dev_path);
		/* In rdma-core 44, Soft-RoCE's corrupts the CQ when it runs dry. */
		facts->polls_singly = attr.vendor_id == RXE_VENDOR;
		/* It also takes every entry of a list to be as long as the first. */
		facts->miscounts_lists = attr.vendor_id == RXE_VENDOR;
	}
	ibv_close_device(context);
	return ret ? rkp_err_set(err, RKP_ERROR, "cannot query %s: %s", name, strerror(ret)) : 0;
}

static int verbs_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	struct rkp_device_facts facts = {};
	int ret = read_facts(place->device, &facts, err);

	*caps = facts.caps;
	return ret;
}

static void verbs_probe_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			       struct rkp_caps *caps)
{
	rkp_allocators_probe(spec, caps);
	caps->imports = rkp_verbs_imports(place->device, caps);
}

static int open_job(struct rkp_ctx *ctx, const struct rkp_spec *spec, const struct rkp_place *place,
		    struct rkp_err *err)
{
	rkp_memory_keep_direct(spec);
	if (read_facts(place->device, &ctx->facts, err))
		return -1;
	if (rkp_spec_needs_allocator(spec))
		verbs_probe_memory(spec, place, &ctx->facts.caps);
	return rkp_thread_open(&ctx->base, spec, place, &ctx->facts.caps, err);
}

static struct rkp_handle *verbs_open(const struct rkp_spec *spec, const struct rkp_place *place,
				     struct rkp_err *err)
{
	struct rkp_ctx *ctx = rkp_nofail(calloc(1, sizeof(*ctx)));

	ctx->base.job.ops = &rkp_verbs_job_ops;
	if (open_job(ctx, spec, place, err)) {
		free(ctx);
		return NULL;
	}
	return &ctx->base.handle;
}

/*
 * A provider that cannot take a context away from its process blocks its own
 * removal until the context is closed, and sends no event. Its uverbs entry in
 * sysfs goes first, though.
 */
static int verbs_status(struct rkp_handle *handle, struct rkp_status *status,
			struct rkp_conn_info *local)
{
	struct rkp_ctx *ctx = container_of(handle, struct rkp_ctx, base.handle);

	if (access(ctx->facts.sysfs, F_OK) && errno == ENOENT)
		rkp_job_stop(&ctx->base.job, RDMAKPERF_CAUSE_REMOVED);
	return rkp_thread_status(handle, status, local);
}

static void verbs_close(struct rkp_handle *handle)
{
	rkp_thread_close(handle);
	free(container_of(handle, struct rkp_ctx, base.handle));
}

const struct rkp_backend rkp_verbs_backend = {
	.name = "verbs",
	.uverbs = true,
	.probe = verbs_probe,
	.probe_memory = verbs_probe_memory,
	.open = verbs_open,
	RKP_THREAD_CALLS,
	.status = verbs_status,
	.close = verbs_close,
};
