// SPDX-License-Identifier: GPL-2.0
/* The mock's memory regions: fast registration, and the checks on every access. */
#include "internal.h"

struct mock_mr {
	struct ib_mr ib;
	struct list_head node;
	u32 nr_pages;
	u32 max_pages;
	u32 key; /* 0 until it is registered */
	int access;
	u32 *lengths; /* of each entry of @pages, in an MR of type SG_GAPS; or NULL */
	u64 pages[];
};

#define to_mock_mr(mr) container_of(mr, struct mock_mr, ib)

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct mock *mock = to_mock(pd->device);
	struct mock_mr *mr;

	if (max_pages > mock->personality->max_pages)
		return ERR_PTR(mock_reject(mock, MOCK_PAGE_LIST));
	mr = mock_call_fails(mock) ? NULL : kzalloc(struct_size(mr, pages, max_pages), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	if (type == IB_MR_TYPE_SG_GAPS && !mock_has_bug(mock, BUG_IGNORES_SG_GAPS))
		mr->lengths = kcalloc(max_pages, sizeof(*mr->lengths), GFP_KERNEL | __GFP_NOFAIL);
	mr->max_pages = max_pages;
	mr->ib.lkey = mock_add_object(mock) << 8;
	mr->ib.rkey = mr->ib.lkey;

	guard(spinlock_bh)(&mock->lock);
	list_add(&mr->node, &mock->mrs);
	return &mr->ib;
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_mr *mr = to_mock_mr(ib);

	guard(spinlock_bh)(&mock->lock);
	list_del(&mr->node);
	mock->objects--;
	kfree(mr->lengths);
	kfree(mr);
	return 0;
}

static int add_page(struct ib_mr *ib, u64 dma)
{
	struct mock_mr *mr = to_mock_mr(ib);

	if (mr->nr_pages == mr->max_pages)
		return -ENOMEM;
	if (mr->nr_pages && mock_has_bug(to_mock(ib->device), BUG_ASSUMES_CONTIGUOUS))
		dma = mr->pages[mr->nr_pages - 1] + ib->page_size;
	mr->pages[mr->nr_pages++] = dma;
	return 0;
}

static int map_with_gaps(struct mock_mr *mr, struct scatterlist *list, int count)
{
	mr->ib.iova = sg_dma_address(list);
	mr->ib.length = 0;
	for (; mr->nr_pages < min_t(u32, count, mr->max_pages); list = sg_next(list)) {
		mr->lengths[mr->nr_pages] = sg_dma_len(list);
		mr->pages[mr->nr_pages++] = sg_dma_address(list);
		mr->ib.length += sg_dma_len(list);
	}
	return mr->nr_pages;
}

static int map_mr_sg(struct ib_mr *mr, struct scatterlist *list, int count, unsigned int *offset)
{
	struct mock *mock = to_mock(mr->device);

	if (!is_power_of_2(mr->page_size) || !(mr->page_size & mock->personality->page_sizes))
		return mock_reject(mock, MOCK_PAGE_SIZE);
	/* The real driver goes on too, unless its allocation has to wait. */
	if (mock_has_fault(mock, MOCK_MAP_MR_SLEEPS) && in_softirq())
		mock_reject(mock, MOCK_SLEEPS);
	to_mock_mr(mr)->nr_pages = 0;
	if (to_mock_mr(mr)->lengths)
		return map_with_gaps(to_mock_mr(mr), list, count);
	return ib_sg_to_pages(mr, list, count, offset, add_page);
}

enum mock_rule mock_mr_register(const struct mock_send_wqe *send)
{
	struct mock_mr *mr = to_mock_mr(send->mr);

	if (mr->key)
		return MOCK_REGISTERED_TWICE;
	if (send->key >> 8 != mr->ib.rkey >> 8)
		return MOCK_KEY;
	if (ib_check_mr_access(mr->ib.device, send->access))
		return MOCK_ACCESS;
	if (send->access & IB_ACCESS_REMOTE_ATOMIC && !mr->ib.device->attrs.atomic_cap)
		return MOCK_ACCESS;
	mr->key = send->key;
	mr->access = send->access;
	return MOCK_OK;
}

static struct mock_mr *find_mr(struct ib_pd *pd, u32 key)
{
	struct mock *mock = to_mock(pd->device);
	u32 ignored = mock_has_bug(mock, BUG_IGNORES_KEY_TAG) ? 0xff : 0;
	struct mock_mr *mr;

	list_for_each_entry(mr, &mock->mrs, node)
		if (key && (mr->key | ignored) == (key | ignored) &&
		    (mr->ib.pd == pd || mock_has_bug(mock, BUG_IGNORES_PD)))
			return mr;
	return NULL;
}

enum mock_rule mock_mr_invalidate(struct ib_pd *pd, u32 key)
{
	struct mock_mr *mr = find_mr(pd, key);

	if (!mr)
		return MOCK_KEY;
	if (!mock_has_bug(to_mock(pd->device), BUG_IGNORES_INVALIDATE))
		mr->key = 0;
	return MOCK_OK;
}

bool mock_mr_is_writable(struct ib_pd *pd, u32 lkey)
{
	struct mock_mr *mr = find_mr(pd, lkey);

	return lkey == MOCK_DMA_LKEY || (mr && mr->access & IB_ACCESS_LOCAL_WRITE);
}

/* Returns true if a peer has an rkey for any page that starts in the range. */
bool mock_mr_exposes(struct mock *mock, u64 dma, size_t size)
{
	struct mock_mr *mr;

	list_for_each_entry(mr, &mock->mrs, node)
		for (u32 i = 0; mr->key && mr->access & ~IB_ACCESS_LOCAL_WRITE && i < mr->nr_pages;
		     i++)
			if (mr->pages[i] - dma < size)
				return true;
	return false;
}

static enum mock_rule copy_pages(struct mock_mr *mr, u64 offset, u8 *data, u32 length, bool write)
{
	bool ignored = mock_has_fault(to_mock(mr->ib.device), MOCK_IGNORES_PAGE_SIZE);
	u32 page_size = ignored ? PAGE_SIZE : mr->ib.page_size;
	enum mock_rule rule = MOCK_OK;

	offset += mr->ib.iova & (page_size - 1);
	while (length && !rule) {
		u32 within = offset & (page_size - 1), part = min(length, page_size - within);
		u64 index = offset >> ilog2(page_size);

		if (index >= mr->nr_pages)
			return MOCK_PAGE_LIST;
		rule = mock_dma_copy(to_mock(mr->ib.device), mr->pages[index] + within, data, part,
				     write);
		offset += part;
		data += part;
		length -= part;
	}
	return rule;
}

static enum mock_rule copy_with_gaps(struct mock_mr *mr, u64 offset, u8 *data, u32 length,
				     bool write)
{
	enum mock_rule rule = MOCK_OK;

	for (u32 i = 0; length && !rule; i++) {
		u32 skipped = min_t(u64, offset, mr->lengths[i]);
		u32 part = min(length, mr->lengths[i] - skipped);

		rule = mock_dma_copy(to_mock(mr->ib.device), mr->pages[i] + skipped, data, part,
				     write);
		offset -= skipped;
		data += part;
		length -= part;
	}
	return rule;
}

static bool is_inside(const struct mock_mr *mr, u64 offset, u32 length)
{
	const struct mock *mock = to_mock(mr->ib.device);
	u64 size = mr->ib.length;

	if (mock_has_bug(mock, BUG_STARTS_EARLY)) {
		offset += sizeof(u64);
		size += sizeof(u64);
	}
	if (mock_has_bug(mock, BUG_ENDS_LATE))
		size += sizeof(u64);
	if (mock_has_bug(mock, BUG_ENDS_EARLY))
		size--;
	return offset <= size && length <= size - offset;
}

/* @access is the one access flag that is needed, or 0 for a local read. */
enum mock_rule mock_mr_access(struct ib_pd *pd, const struct ib_sge *sge, int access, void *data,
			      bool write)
{
	bool local = !(access & ~IB_ACCESS_LOCAL_WRITE);
	struct mock_mr *mr;
	u64 offset;

	if (!sge->length)
		return MOCK_OK;
	if (mock_is_cpu_address(sge->addr))
		return MOCK_CPU_ADDRESS;
	if (local && sge->lkey == MOCK_DMA_LKEY)
		return mock_dma_copy(to_mock(pd->device), sge->addr, data, sge->length, write);
	mr = find_mr(pd, sge->lkey);
	if (!mr)
		return MOCK_KEY;
	if (access & ~mr->access && !mock_has_bug(to_mock(pd->device), BUG_IGNORES_MR_RIGHTS))
		return MOCK_ACCESS;
	offset = sge->addr - mr->ib.iova;
	/* A check of the range's end passes, and the write lands somewhere. */
	if (mock_has_bug(to_mock(pd->device), BUG_BOUNDS_WRAP) &&
	    sge->addr + sge->length < sge->addr)
		offset = 0;
	if (!is_inside(mr, offset, sge->length))
		return MOCK_BOUNDS;
	if (mr->lengths)
		return copy_with_gaps(mr, offset, data, sge->length, write);
	return copy_pages(mr, offset, data, sge->length, write);
}

/* The access flag implies the direction. */
enum mock_rule mock_mr_copy(struct ib_pd *pd, const struct ib_sge *sge, int access, void *data)
{
	return mock_mr_access(pd, sge, access, data,
			      access & (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE));
}

/* The core shows a device to kernel clients only if it has these two. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops mock_mr_ops = {
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.map_mr_sg = map_mr_sg,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
};
