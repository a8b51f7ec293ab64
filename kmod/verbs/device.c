// SPDX-License-Identifier: GPL-2.0
#include "verbs/device.h"
#include "verbs/memory.h"

struct rkp_device {
	struct list_head node;
	struct list_head claims;
	struct ib_device *ib;
	struct completion unclaimed;
	bool leaving;
};

/*
 * Our own list, because a reference from a lookup by name would block the
 * device's removal without telling us. The lock guards every member above.
 */
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);
static struct ib_client client;

/* Not by dev_name(), whose string a rename frees. */
static struct rkp_device *find_device(const char *name, const struct net *net)
{
	struct rkp_device *device;

	lockdep_assert_held(&devices_lock);
	list_for_each_entry(device, &devices, node)
		if (!strcmp(device->ib->name, name) && rdma_dev_access_netns(device->ib, net))
			return device;
	return NULL;
}

/*
 * siw looks for an entry's page only onwards from that of the entry before it, even in
 * another MR, and so sends whatever lies near the wrong page.
 */
static u32 usable_entries(struct ib_device *ib)
{
	if (ib->ops.driver_id == RDMA_DRIVER_SIW)
		return 1;
	return min(ib->attrs.max_send_sge, ib->attrs.max_recv_sge);
}

/* An I/O's pages, and the caller's, are registered one by one. */
static u64 base_page_limit(const struct ib_device_attr *attrs)
{
	if (!(attrs->page_size_cap & PAGE_SIZE))
		return 0;
	return (u64)attrs->max_fast_reg_page_list_len * PAGE_SIZE;
}

/* Nobody would sync a dma-buf's bounce buffers. */
static bool can_import(struct ib_device *ib)
{
	return IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) && !ib_uses_virt_dma(ib) && !rkp_may_bounce(ib);
}

static struct rkp_caps caps_of(struct ib_device *ib)
{
	const struct ib_device_attr *attrs = &ib->attrs;
	bool iwarp = rdma_protocol_iwarp(ib, rdma_start_port(ib));
	bool atomics = attrs->atomic_cap != IB_ATOMIC_NONE && !iwarp;

	return (struct rkp_caps){
		.iwarp = iwarp,
		.max_qps = attrs->max_qp,
		.max_depth = attrs->max_qp_wr,
		.max_cqe = attrs->max_cqe,
		.max_outs = min(attrs->max_qp_rd_atom, attrs->max_qp_init_rd_atom),
		.max_region = rkp_buffer_limit(ib),
		.max_sge = usable_entries(ib),
		.max_read_sge = iwarp ? 1 : min(attrs->max_sge_rd, attrs->max_send_sge),
		/* mlx5 advertises them, but its kernel post refuses them. */
		.posts_atomics = atomics && ib->ops.driver_id != RDMA_DRIVER_MLX5,
		.serves_atomics = atomics,
		.events = true,
		.callbacks = true,
		.registrar = RDMAKPERF_REGISTRAR_FAST_REG,
		.max_io = base_page_limit(attrs),
		.max_srq_depth = attrs->max_srq_wr,
		.device_memory = RDMAKPERF_PROVIDER_DMA_BUF,
		.shared_memory = RDMAKPERF_PROVIDER_MEMFD,
		.imports = can_import(ib),
		/* mlx5 turns it on in ib_alloc_mr(), and no registration can turn it off. */
		.relaxed_ordering = ib->ops.driver_id == RDMA_DRIVER_MLX5,
	};
}

int rkp_device_caps(const char *name, const struct net *net, struct rkp_caps *caps)
{
	struct rkp_device *device;

	mutex_lock(&devices_lock);
	device = find_device(name, net);
	if (device)
		*caps = caps_of(device->ib);
	mutex_unlock(&devices_lock);
	return device ? 0 : -ENODEV;
}

/* Returns the device that @job's place names, or NULL. */
struct ib_device *rkp_device_claim(struct rkp_claim *claim, struct rkp_job *job,
				   const struct net *net)
{
	mutex_lock(&devices_lock);
	claim->job = job;
	claim->device = find_device(job->place.device, net);
	if (claim->device)
		list_add(&claim->node, &claim->device->claims);
	mutex_unlock(&devices_lock);
	return claim->device ? claim->device->ib : NULL;
}

void rkp_device_release(struct rkp_claim *claim)
{
	struct rkp_device *device = claim->device;

	if (!device)
		return;
	mutex_lock(&devices_lock);
	list_del(&claim->node);
	if (device->leaving && list_empty(&device->claims))
		complete(&device->unclaimed);
	mutex_unlock(&devices_lock);
	claim->device = NULL;
}

static int add_device(struct ib_device *ib)
{
	struct rkp_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	INIT_LIST_HEAD(&device->claims);
	init_completion(&device->unclaimed);
	ib_set_client_data(ib, &client, device);

	mutex_lock(&devices_lock);
	list_add_tail(&device->node, &devices);
	mutex_unlock(&devices_lock);
	return 0;
}

/*
 * No object may outlive this call. A stopped job's thread destroys its objects
 * and drops its claim without any help from its owner, so the wait is bounded
 * even if the owner is frozen.
 */
static void remove_device(struct ib_device *ib, void *data)
{
	struct rkp_device *device = data;
	struct rkp_claim *claim;
	bool claimed;

	mutex_lock(&devices_lock);
	list_del(&device->node);
	device->leaving = true;
	claimed = !list_empty(&device->claims);
	list_for_each_entry(claim, &device->claims, node)
		rkp_job_stop(claim->job, RDMAKPERF_CAUSE_REMOVED);
	mutex_unlock(&devices_lock);

	if (claimed)
		wait_for_completion(&device->unclaimed);
	kfree(device);
}

static struct ib_client client = {
	.name = RDMAKPERF_FAMILY_NAME,
	.add = add_device,
	.remove = remove_device,
};

int rkp_devices_init(void)
{
	return ib_register_client(&client);
}

void rkp_devices_exit(void)
{
	ib_unregister_client(&client);
}
