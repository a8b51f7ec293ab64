// SPDX-License-Identifier: GPL-2.0
/* The RDMA devices, their capabilities, and the jobs that use each. */
#include <rdma/ib_cache.h>

#include "engine/spec/quirks.h"
#include "verbs/verbs.h"

struct rkp_device {
	struct list_head node;
	struct list_head users; /* struct rkp_ctx */
	struct ib_device *ibdev;
	struct completion unused;
	bool removing;
};

/*
 * We keep our own list because a reference from ib_device_get_by_name() would block the
 * device's removal without notifying us. The lock also guards each struct rkp_device.
 */
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);
static struct ib_client client;

static struct rkp_device *find_device(const char *name, const struct net *net)
	__must_hold(&devices_lock)
{
	struct rkp_device *device;

	lockdep_assert_held(&devices_lock);
	/* dev_name() is not safe here, because a rename frees its string. */
	list_for_each_entry(device, &devices, node)
		if (!strcmp(device->ibdev->name, name) && rdma_dev_access_netns(device->ibdev, net))
			return device;
	return NULL;
}

static void query_caps(struct ib_device *ibdev, const struct rkp_place *place,
		       struct rkp_caps *caps)
{
	const struct ib_device_attr *attrs = &ibdev->attrs;
	bool iwarp = rdma_protocol_iwarp(ibdev, rdma_start_port(ibdev));
	bool atomics = attrs->atomic_cap != IB_ATOMIC_NONE;

	*caps = (struct rkp_caps){
		.iwarp = iwarp,
		.max_qps = attrs->max_qp,
		.max_depth = attrs->max_qp_wr,
		.max_cqe = attrs->max_cqe,
		.max_outs = min(attrs->max_qp_rd_atom, attrs->max_qp_init_rd_atom),
		.max_total_outs = attrs->max_res_rd_atom,
		.max_region = rkp_buffer_max_size(ibdev),
		.max_sge = min(attrs->max_send_sge, attrs->max_recv_sge),
		.max_read_sge = iwarp ? 1 : min(attrs->max_sge_rd, attrs->max_send_sge),
		.posts_atomics = atomics,
		.serves_atomics = atomics,
		.events = true,
		.callbacks = true,
		.max_dma = rkp_buffer_max_dma(ibdev),
		.max_io = (u64)attrs->max_fast_reg_page_list_len * rkp_io_page_size(ibdev),
		.comp_vectors = ibdev->num_comp_vectors,
		.adaptive_moderation = ibdev->ops.modify_cq && ibdev->use_cq_dim,
		.registrar = RDMAKPERF_REGISTRAR_FAST_REG,
		.max_srq_depth = attrs->max_srq_wr,
		.device_memory = RDMAKPERF_PROVIDER_DMA_BUF,
		.shared_memory = RDMAKPERF_PROVIDER_MEMFD,
		/* Nothing would sync the bounce buffers of a dma-buf. */
		.imports = __is_defined(HAVE_DMA_BUF) && !ib_uses_virt_dma(ibdev) &&
			   !rkp_dma_may_bounce(ibdev),
	};

	/* Some drivers moderate a CQ and state no limits. */
	if (ibdev->ops.modify_cq) {
		caps->max_moderation_count = attrs->cq_caps.max_cq_moderation_count ?: U16_MAX;
		caps->max_moderation_us = attrs->cq_caps.max_cq_moderation_period ?: U16_MAX;
	}

	if (rkp_dma_may_bounce(ibdev))
		caps->quirks = RKP_QUIRK(BOUNCE_BUFFERS);
	rkp_caps_apply_quirks(caps, rkp_driver_by_id(ibdev->ops.driver_id), true, place);
}

/* sysfs has all else about a port, so with these its user needs no libibverbs. */
static void query_port_caps(struct ib_device *ibdev, u32 port, struct rkp_caps *caps)
{
	struct ib_port_attr attr;

	if (ib_query_port(ibdev, port, &attr))
		return;
	caps->active_mtu = max(ib_mtu_enum_to_int(attr.active_mtu), 0);
	caps->max_message = attr.max_msg_sz;
}

/**
 * rkp_device_caps() - query the capabilities of a device
 * @place: it names the device and the port
 * @net: the namespace that must have access to it
 * @caps: the result
 *
 * Return: 0, or -ENODEV.
 */
int rkp_device_caps(const struct rkp_place *place, const struct net *net, struct rkp_caps *caps)
{
	struct ib_device *ibdev = NULL;
	struct rkp_device *device;

	mutex_lock(&devices_lock);
	device = find_device(place->device, net);
	if (device && ib_device_try_get(device->ibdev))
		ibdev = device->ibdev;
	mutex_unlock(&devices_lock);
	if (!ibdev)
		return -ENODEV;

	/* A port's query may take the RTNL, under which some drivers call remove_one(). */
	query_caps(ibdev, place, caps);
	query_port_caps(ibdev, place->port, caps);
	ib_device_put(ibdev);
	return 0;
}

static unsigned int find_bad_attr(struct ib_device *ibdev, const struct rkp_place *place,
				  bool rdma_cm)
{
	const struct ib_gid_attr *gid;
	u16 pkey;

	if (!rdma_is_port_valid(ibdev, place->port))
		return RDMAKPERF_A_PLACE_PORT;
	/* rdma_cm, which iWARP needs, finds the GID and the P_Key by the address. */
	if (rdma_cm || rdma_protocol_iwarp(ibdev, place->port))
		return 0;
	gid = rdma_get_gid_attr(ibdev, place->port, place->gid_index);
	if (IS_ERR(gid))
		return RDMAKPERF_A_PLACE_GID_INDEX;
	rdma_put_gid_attr(gid);
	if (ib_get_cached_pkey(ibdev, place->port, place->pkey_index, &pkey))
		return RDMAKPERF_A_PLACE_PKEY_INDEX;
	return 0;
}

/**
 * rkp_device_find_bad_attr() - check a place against the tables of its device
 * @place: the place, whose device need not exist
 * @net: the namespace that must have access to the device
 * @rdma_cm: the job connects through rdma_cm
 *
 * This reads only the core's cache, and so never waits for a driver.
 *
 * Return: the attribute of @place that names something the device lacks, or 0.
 */
unsigned int rkp_device_find_bad_attr(const struct rkp_place *place, const struct net *net,
				      bool rdma_cm)
{
	struct rkp_device *device;
	unsigned int attr = 0;

	mutex_lock(&devices_lock);
	device = find_device(place->device, net);
	if (device)
		attr = find_bad_attr(device->ibdev, place, rdma_cm);
	mutex_unlock(&devices_lock);
	return attr;
}

/* From now on, removing the job's device stops the job and waits for rkp_device_put(). */
int rkp_device_get(struct rkp_ctx *ctx)
{
	mutex_lock(&devices_lock);
	ctx->device = find_device(ctx->job.place.device, ctx->net);
	if (ctx->device) {
		ctx->ibdev = ctx->device->ibdev;
		list_add(&ctx->device_node, &ctx->device->users);
	}
	mutex_unlock(&devices_lock);
	return ctx->device ? 0 : -ENODEV;
}

void rkp_device_put(struct rkp_ctx *ctx)
{
	struct rkp_device *device = ctx->device;

	if (!device)
		return;
	mutex_lock(&devices_lock);
	list_del(&ctx->device_node);
	if (device->removing && list_empty(&device->users))
		complete(&device->unused);
	mutex_unlock(&devices_lock);
	ctx->device = NULL;
}

static int add_one(struct ib_device *ibdev)
{
	struct rkp_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->ibdev = ibdev;
	INIT_LIST_HEAD(&device->users);
	init_completion(&device->unused);
	ib_set_client_data(ibdev, &client, device);

	mutex_lock(&devices_lock);
	list_add_tail(&device->node, &devices);
	mutex_unlock(&devices_lock);
	return 0;
}

/*
 * No RDMA object may outlive this call. A stopped job's thread destroys its objects and
 * puts the device without help from its owner, so the wait is bounded even if the owner
 * is frozen.
 */
static void remove_one(struct ib_device *ibdev, void *data)
{
	struct rkp_device *device = data;
	struct rkp_ctx *ctx;
	bool in_use;

	mutex_lock(&devices_lock);
	list_del(&device->node);
	device->removing = true;
	in_use = !list_empty(&device->users);
	list_for_each_entry(ctx, &device->users, device_node)
		rkp_job_stop(&ctx->job, RDMAKPERF_CAUSE_REMOVED);
	mutex_unlock(&devices_lock);

	if (in_use)
		wait_for_completion(&device->unused);
	kfree(device);
}

static struct ib_client client = {
	.name = RDMAKPERF_FAMILY_NAME,
	.add = add_one,
	.remove = remove_one,
};

int rkp_devices_init(void)
{
	return ib_register_client(&client);
}

void rkp_devices_exit(void)
{
	ib_unregister_client(&client);
}
