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
	guard(spinlock_bh)(&mock->lock);
	memset(&mock->script, 0, sizeof(mock->script));
	memset(&mock->log, 0, sizeof(mock->log));
	prandom_seed_state(&mock->random, seed);
	mock->ib.attrs.atomic_cap = IB_ATOMIC_HCA;
	mock->ib.attrs.max_sgl_rd = 0;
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
	attr->device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS;
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->page_size_cap = MOCK_PAGE_SIZES;
	attr->max_fast_reg_page_list_len = MOCK_MAX_PAGES;
	attr->max_mr_size = U64_MAX;
	attr->max_qp = MOCK_MAX_QPS;
	attr->max_qp_wr = MOCK_MAX_DEPTH;
	attr->max_srq_wr = MOCK_MAX_DEPTH;
	attr->max_cqe = MOCK_MAX_CQE;
	attr->max_qp_rd_atom = MOCK_MAX_OUTS;
	attr->max_qp_init_rd_atom = 2 * MOCK_MAX_OUTS;
	attr->max_send_sge = MOCK_MAX_SGE;
	attr->max_recv_sge = MOCK_MAX_SGE;
	attr->max_sge_rd = MOCK_MAX_READ_SGE;
	attr->atomic_cap = IB_ATOMIC_HCA;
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

static void init_device(struct mock *mock, enum mock_port last)
{
	spin_lock_init(&mock->lock);
	INIT_LIST_HEAD(&mock->mappings);
	INIT_LIST_HEAD(&mock->mrs);
	INIT_LIST_HEAD(&mock->qps);
	INIT_WORK(&mock->hardware, mock_run_hardware);
	mock->next_dma = FIRST_DMA;
	mock_reset(mock, 0);

	mock->ib.node_type = RDMA_NODE_IB_CA;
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
	if (mock->ib.phys_port_cnt < MOCK_ROCE)
		return 0;
	mock->netdev = mock_netdev_create();
	return mock->netdev ? ib_device_set_netdev(&mock->ib, mock->netdev, MOCK_ROCE) : -ENOMEM;
}

struct mock *mock_create(const char *name, enum mock_port last)
{
	struct mock *mock = ib_alloc_device(mock, ib);

	if (!mock)
		return NULL;
	init_device(mock, last);
	mock->wire = kvmalloc(MOCK_MAX_MESSAGE, GFP_KERNEL);
	if (!mock->wire || add_parent(mock, name) || add_netdev(mock) ||
	    ib_register_device(&mock->ib, name, mock->parent)) {
		mock_destroy(mock);
		return NULL;
	}
	mock->registered = true;
	return mock;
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
