// SPDX-License-Identifier: GPL-2.0
/* Registering the mock as a device, and counting its objects. */
#include "internal.h"

/* This is not a CPU address, a physical address, or the IOVA of one of the module's MRs. */
#define FIRST_DMA BIT_ULL(44)

bool mock_call_fails(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	return ++mock->log.calls == mock->script.failing_call;
}

/* Returns a number that no other object has. */
u32 mock_add_object(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	mock->objects++;
	return ++mock->next_number;
}

void mock_remove_object(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	mock->objects--;
}

int mock_reject(struct mock *mock, enum mock_rule rule)
{
	guard(spinlock_bh)(&mock->lock);
	mock_violation(mock, rule);
	return -EINVAL;
}

u64 mock_audit(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	return mock->log.violations | (mock->objects ? BIT_ULL(MOCK_LEAK) : 0);
}

void mock_reset(struct mock *mock, u32 seed)
{
	mock_impersonate(mock, &mock_plain, true);

	guard(spinlock_bh)(&mock->lock);
	memset(&mock->script, 0, sizeof(mock->script));
	memset(&mock->log, 0, sizeof(mock->log));
	prandom_seed_state(&mock->random, seed);
	/* A leak must not fail the next test too. */
	mock->objects = 0;
}

void mock_remove_atomics(struct mock *mock)
{
	guard(spinlock_bh)(&mock->lock);
	mock->ib.attrs.atomic_cap = IB_ATOMIC_NONE;
}

void mock_limit_read_lists(struct mock *mock, u32 entries)
{
	guard(spinlock_bh)(&mock->lock);
	mock->ib.attrs.max_sgl_rd = entries;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->max_mr_size = U64_MAX;
	attr->max_qp = MOCK_MAX_QPS;
	mock_fill_attrs(to_mock(ib), attr);
	return 0;
}

static int alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	if (mock_call_fails(to_mock(pd->device)))
		return -ENOMEM;
	mock_add_object(to_mock(pd->device));
	return 0;
}

static int dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct mock *mock = to_mock(pd->device);

	if (atomic_read(&pd->usecnt))
		mock_reject(mock, MOCK_LEAK);
	mock_remove_object(mock);
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.query_device = query_device,
	.alloc_pd = alloc_pd,
	.dealloc_pd = dealloc_pd,
	INIT_RDMA_OBJ_SIZE(ib_pd, mock_pd, ib),
};

static void init_device(struct mock *mock, u8 node_type, enum mock_port last)
{
	spin_lock_init(&mock->lock);
	INIT_LIST_HEAD(&mock->mappings);
	INIT_LIST_HEAD(&mock->mrs);
	INIT_LIST_HEAD(&mock->qps);
	xa_init(&mock->listeners);
	xa_init(&mock->qps_by_number);
	INIT_WORK(&mock->hardware, mock_run_hardware);
	mock->next_dma = FIRST_DMA;
	mock_reset(mock, 0);

	mock->ib.node_type = node_type;
	mock->ib.phys_port_cnt = last;
	mock->ib.num_comp_vectors = MOCK_NR_VECTORS;
	mock->ib.local_dma_lkey = MOCK_DMA_LKEY;
	ib_set_device_ops(&mock->ib, &device_ops);
	ib_set_device_ops(&mock->ib, &mock_port_ops);
	ib_set_device_ops(&mock->ib, &mock_mr_ops);
	ib_set_device_ops(&mock->ib, &mock_cq_ops);
	ib_set_device_ops(&mock->ib, &mock_qp_ops);
	ib_set_device_ops(&mock->ib, &mock_srq_ops);
	ib_set_device_ops(&mock->ib, &mock_post_ops);
	ib_set_device_ops(&mock->ib, &mock_iwarp_ops);
}

/* Without a parent device for DMA, the core would hand out CPU addresses. */
static int add_parent(struct mock *mock, const char *name)
{
	struct device *parent = root_device_register(name);

	if (IS_ERR(parent))
		return PTR_ERR(parent);
	dev_set_drvdata(parent, mock);
	parent->dma_parms = &mock->dma_parms;
	mock->parent = parent;
	mock->ib.dev.parent = parent;
	return 0;
}

static int add_netdev(struct mock *mock)
{
	u32 port = mock_is_iwarp(mock) ? 1 : MOCK_ROCE;

	if (mock->ib.phys_port_cnt < port)
		return 0;
	mock->netdev = mock_netdev_create(mock_is_iwarp(mock) ? MOCK_IWARP_IP : MOCK_IP);
	return mock->netdev ? ib_device_set_netdev(&mock->ib, mock->netdev, port) : -ENOMEM;
}

static struct mock *create(const char *name, u8 node_type, enum mock_port last)
{
	struct mock *mock = ib_alloc_device(mock, ib);

	if (!mock)
		return NULL;
	init_device(mock, node_type, last);
	mock->wire = kvmalloc(MOCK_MAX_MESSAGE, GFP_KERNEL);
	if (!mock->wire || add_parent(mock, name) || add_netdev(mock) ||
	    ib_register_device(&mock->ib, name, mock->parent)) {
		mock_destroy(mock);
		return NULL;
	}
	mock->registered = true;
	return mock;
}

struct mock *mock_create(const char *name, enum mock_port last)
{
	return create(name, RDMA_NODE_IB_CA, last);
}

struct mock *mock_create_iwarp(const char *name)
{
	return create(name, RDMA_NODE_RNIC, 1);
}

void mock_unregister(struct mock *mock)
{
	if (mock->registered)
		ib_unregister_device(&mock->ib);
	mock->registered = false;
}

void mock_destroy(struct mock *mock)
{
	struct net_device *netdev = mock->netdev;
	struct device *parent = mock->parent;

	mock_unregister(mock);
	cancel_work_sync(&mock->hardware);
	kvfree(mock->wire);
	ib_dealloc_device(&mock->ib);
	if (netdev)
		mock_netdev_destroy(netdev);
	if (parent)
		root_device_unregister(parent);
}
