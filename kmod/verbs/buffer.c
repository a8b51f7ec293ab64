// SPDX-License-Identifier: GPL-2.0
/* Allocating, mapping and registering the buffers of a job. */
#include <linux/vmalloc.h>

#include "engine/spec/quirks.h"
#include "verbs/buffer.h"

int rkp_access_flags(u32 access)
{
	return (access & RKP_LOCAL_WRITE ? IB_ACCESS_LOCAL_WRITE : 0) |
	       (access & RKP_REMOTE_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
	       (access & RKP_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
	       (access & RKP_REMOTE_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* A limit on the size of a mapping is the sign of bounce buffers. */
bool rkp_dma_may_bounce(struct ib_device *ibdev)
{
	return !ib_uses_virt_dma(ibdev) && dma_max_mapping_size(ibdev->dma_device) != SIZE_MAX;
}

/* The MR page sizes that the device supports and that can be allocated and mapped in one piece. */
static u64 mr_page_sizes(struct ib_device *ibdev)
{
	u64 largest = PAGE_SIZE << RKP_MAX_PAGE_ORDER;

	if (!(ibdev->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return 0;
	/* Bounce buffers are aligned only to a page. */
	if (rkp_dma_may_bounce(ibdev))
		largest = PAGE_SIZE;
	return ibdev->attrs.page_size_cap & GENMASK_ULL(ilog2(largest), PAGE_SHIFT);
}

/* The most bytes that one fast registration can cover. */
u64 rkp_buffer_max_size(struct ib_device *ibdev)
{
	u64 sizes = mr_page_sizes(ibdev);

	if (!sizes)
		return 0;
	return min((u64)ibdev->attrs.max_fast_reg_page_list_len << ilog2(sizes),
		   ibdev->attrs.max_mr_size);
}

/* The most bytes that can be allocated and mapped in one piece, for the local DMA lkey. */
u64 rkp_buffer_max_dma(struct ib_device *ibdev)
{
	size_t largest = PAGE_SIZE << RKP_MAX_PAGE_ORDER;

	if (ib_uses_virt_dma(ibdev))
		return largest;
	return min(largest, dma_max_mapping_size(ibdev->dma_device));
}

/* Returns the MR page size for memory that comes in base pages, or 0 if there is none. */
u32 rkp_io_page_size(struct ib_device *ibdev)
{
	u64 sizes = ibdev->attrs.page_size_cap;

	if (rkp_driver_by_id(ibdev->ops.driver_id)->kernel_quirks & RKP_QUIRK(BASE_MR_PAGES))
		sizes &= PAGE_SIZE;
	return rkp_choose_io_page(sizes, PAGE_SIZE);
}

/* Maps @page for DMA and appends it. On failure it is still the caller's. */
static int add_page(struct rkp_buffer *buffer, struct page *page)
{
	struct ib_device *ibdev = buffer->ibdev;
	u64 dma = 0;

	if (!buffer->no_dma) {
		dma = ib_dma_map_page(ibdev, page, 0, BIT(buffer->page_shift), buffer->dir);
		if (ib_dma_mapping_error(ibdev, dma))
			return -ENOMEM;
		if (!ib_uses_virt_dma(ibdev) && dma_need_sync(ibdev->dma_device, dma))
			buffer->needs_sync = true;
	}
	buffer->pages[buffer->nr_pages++] = (struct rkp_mr_page){ page, dma };
	cond_resched();
	return 0;
}

static void free_page_list(struct rkp_buffer *buffer)
{
	for (u32 i = 0; i < buffer->nr_pages && !buffer->umem.dmabuf; i++) {
		struct rkp_mr_page *entry = &buffer->pages[i];

		if (!buffer->no_dma)
			ib_dma_unmap_page(buffer->ibdev, entry->dma, BIT(buffer->page_shift),
					  buffer->dir);
		if (buffer->umem.mm)
			unpin_user_pages_dirty_lock(&entry->page, 1, true);
		else
			__free_pages(entry->page, buffer->page_shift - PAGE_SHIFT);
		cond_resched();
	}
	rkp_free(buffer->pages);
	buffer->pages = NULL;
	buffer->nr_pages = 0;
}

static int alloc_page_list(struct rkp_buffer *buffer, u32 count, u32 shift, gfp_t gfp)
{
	buffer->page_shift = shift;
	buffer->pages = rkp_calloc(count, sizeof(*buffer->pages));
	if (!buffer->pages)
		return -ENOMEM;

	/* The peer can read the pages, and some providers take references to their tails. */
	gfp |= __GFP_ZERO | __GFP_COMP;
	while (buffer->nr_pages < count) {
		struct page *page =
			alloc_pages_node(ibdev_to_node(buffer->ibdev), gfp, shift - PAGE_SHIFT);

		if (!page)
			goto err_release;
		if (add_page(buffer, page)) {
			__free_pages(page, shift - PAGE_SHIFT);
			goto err_release;
		}
	}
	return 0;

err_release:
	free_page_list(buffer);
	return -ENOMEM;
}

/* Uses the smallest MR page, from @min_size up, that keeps the page list within its limit. */
static int alloc_mr_pages(struct rkp_buffer *buffer, u64 bytes, u64 min_size, gfp_t gfp)
{
	for (u64 sizes = mr_page_sizes(buffer->ibdev) & -min_size; sizes; sizes &= sizes - 1) {
		u32 shift = __ffs64(sizes);
		u64 count = (bytes + BIT_ULL(shift) - 1) >> shift;

		if (count <= buffer->ibdev->attrs.max_fast_reg_page_list_len)
			return alloc_page_list(buffer, count, shift, gfp);
	}
	return -E2BIG;
}

/* Without an MR, a slot must be physically contiguous to fit one SGE. */
static int alloc_dma_blocks(struct rkp_buffer *buffer, const struct rkp_area *area)
{
	u32 shift = PAGE_SHIFT + get_order(rkp_area_dma_bytes(area));
	int ret;

	if (area->per_recv)
		buffer->dir = DMA_FROM_DEVICE;
	ret = alloc_page_list(buffer, (area->bytes + BIT_ULL(shift) - 1) >> shift, shift, RKP_GFP);
	/* The request of each receive syncs its slot, so the engine need not. */
	if (area->per_recv)
		buffer->needs_sync = false;
	return ret;
}

static int pin_user_buffer(struct rkp_buffer *buffer, u32 count)
{
	struct page **pinned = rkp_calloc(count, sizeof(*pinned));
	int ret = -ENOMEM;

	buffer->pages = rkp_calloc(count, sizeof(*buffer->pages));
	if (!pinned || !buffer->pages)
		goto out_free;
	ret = rkp_umem_pin(&buffer->umem, pinned, count);
	if (ret)
		goto out_free;
	while (buffer->nr_pages < count && !ret)
		ret = add_page(buffer, pinned[buffer->nr_pages]);
	unpin_user_pages(pinned + buffer->nr_pages, count - buffer->nr_pages);
out_free:
	rkp_free(pinned);
	return ret;
}

static int import_dmabuf(struct rkp_buffer *buffer, u32 count, bool no_cpu_access)
{
	int ret;

	/* The caps that allowed this job may be those of an earlier device of the same name. */
	if (ib_uses_virt_dma(buffer->ibdev))
		return -EOPNOTSUPP;
	buffer->pages = rkp_calloc(count, sizeof(*buffer->pages));
	if (!buffer->pages)
		return -ENOMEM;
	buffer->nr_pages = count;
	if (!buffer->no_dma) {
		ret = rkp_umem_dmabuf_map(&buffer->umem, buffer->ibdev->dma_device, buffer->pages,
					  count);
		if (ret)
			return ret;
	}
	if (no_cpu_access)
		return 0;
	return rkp_umem_dmabuf_vmap(&buffer->umem);
}

static int vmap_buffer(struct rkp_buffer *buffer)
{
	unsigned int order = buffer->page_shift - PAGE_SHIFT;
	unsigned int count = buffer->nr_pages << order;
	struct page **pages = rkp_calloc(count, sizeof(*pages));

	if (!pages)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++)
		pages[i] = buffer->pages[i >> order].page + (i & (BIT(order) - 1));
	buffer->cpu = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	rkp_free(pages);
	return buffer->cpu ? 0 : -ENOMEM;
}

/* rkp_buffer_free() must follow, whatever the result. */
int rkp_buffer_alloc(struct rkp_buffer *buffer, struct ib_device *ibdev,
		     const struct rkp_area *area, bool no_cpu_access)
{
	u32 count = min_t(u64, PFN_UP(area->bytes), INT_MAX);
	int ret = -ENOMEM;

	buffer->ibdev = ibdev;
	/* With DMA_FROM_DEVICE, the poison that we write would not reach a bounce buffer. */
	buffer->dir = area->access & RKP_LOCAL_WRITE ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	buffer->no_dma = area->per_io || area->per_wr || area->staged;
	buffer->page_shift = PAGE_SHIFT;

	if (buffer->umem.dmabuf)
		return import_dmabuf(buffer, count, no_cpu_access);

	if (buffer->umem.mm) {
		ret = pin_user_buffer(buffer, count);
	} else if (area->dma_lkey) {
		ret = alloc_dma_blocks(buffer, area);
	} else if (buffer->no_dma) {
		/* These are scattered base pages, like those of the page cache. */
		ret = alloc_page_list(buffer, count, PAGE_SHIFT, RKP_GFP);
	} else {
		/* Huge pages are not worth reclaiming for. The region reports the size used. */
		if (area->bytes >= RKP_HUGE_PAGE && !area->base_pages)
			ret = alloc_mr_pages(buffer, area->bytes, RKP_HUGE_PAGE,
					     GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_NORETRY);
		if (ret)
			ret = alloc_mr_pages(buffer, area->bytes, PAGE_SIZE, RKP_GFP);
	}
	if (ret)
		return ret;
	return vmap_buffer(buffer);
}

/* Every QP that could reach the memory must be destroyed first. */
void rkp_buffer_free(struct rkp_buffer *buffer)
{
	if (buffer->mr)
		ib_dereg_mr(buffer->mr);
	if (buffer->cpu)
		vunmap(buffer->cpu);
	free_page_list(buffer);
	rkp_umem_put(&buffer->umem);
}

/*
 * The pages were mapped one by one, so that any part of one can be synced. The scatterlist
 * for ib_map_mr_sg() is therefore filled in here, and not by ib_dma_map_sg().
 */
static int map_mr(struct rkp_buffer *buffer, u64 bytes, u32 mr_page_size)
{
	struct scatterlist *sgl = rkp_calloc(buffer->nr_pages, sizeof(*sgl));
	u32 page_size = BIT(buffer->page_shift);
	int mapped;

	if (!sgl)
		return -ENOMEM;
	sg_init_table(sgl, buffer->nr_pages);
	for (u32 i = 0; i < buffer->nr_pages; i++) {
		u32 length = min_t(u64, page_size, bytes - (u64)i * page_size);

		sg_set_page(&sgl[i], buffer->pages[i].page, length, 0);
		sg_dma_address(&sgl[i]) = buffer->pages[i].dma;
		sg_dma_len(&sgl[i]) = length;
	}
	mapped = ib_map_mr_sg(buffer->mr, sgl, buffer->nr_pages, NULL, mr_page_size);
	rkp_free(sgl);
	if (mapped < 0)
		return mapped;

	/* A DMA address that is not aligned to the MR page cuts the list short. */
	if (mapped != buffer->nr_pages || buffer->mr->length != bytes ||
	    !IS_ALIGNED(buffer->mr->iova, page_size))
		return -ERANGE;
	return 0;
}

/* Imported memory comes in base pages, which may be larger than any that the device has. */
static u32 mr_page_size(const struct rkp_buffer *buffer)
{
	u32 size = BIT(buffer->page_shift);

	if (buffer->ibdev->attrs.page_size_cap & size)
		return size;
	return rkp_io_page_size(buffer->ibdev) ?: size;
}

/* Posts IB_WR_REG_MR on a connected RC QP. The caller waits for its completion. */
int rkp_buffer_register(struct rkp_buffer *buffer, const struct rkp_area *area, struct ib_qp *qp,
			struct ib_cqe *cqe)
{
	u32 page_size = mr_page_size(buffer);
	struct ib_mr *mr =
		ib_alloc_mr(qp->pd, IB_MR_TYPE_MEM_REG, DIV_ROUND_UP_ULL(area->bytes, page_size));
	struct ib_reg_wr reg = {
		.wr = { .wr_cqe = cqe, .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr,
		.access = rkp_access_flags(area->access),
	};
	int ret;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	buffer->mr = mr;
	ret = map_mr(buffer, area->bytes, page_size);
	if (ret)
		return ret;

	/*
	 * Hide the address if it goes on the wire, as that of an iWARP read's sink does. Other
	 * MRs keep theirs, which rdmavt requires in a local SGE.
	 */
	if ((area->access & RKP_REMOTE_ACCESS) ||
	    rdma_protocol_iwarp(buffer->ibdev, rdma_start_port(buffer->ibdev)))
		mr->iova = RKP_IOVA;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	buffer->iova = mr->iova;
	buffer->lkey = mr->lkey;
	return ib_post_send(qp, &reg.wr, NULL);
}

void rkp_buffer_sync(struct rkp_buffer *buffer, u64 offset, u32 length, bool for_cpu)
{
	u32 page_size = BIT(buffer->page_shift);

	while (length) {
		u32 in_page = offset & (page_size - 1), part = min(length, page_size - in_page);
		u64 dma = buffer->pages[offset >> buffer->page_shift].dma + in_page;

		if (for_cpu)
			ib_dma_sync_single_for_cpu(buffer->ibdev, dma, part, buffer->dir);
		else
			ib_dma_sync_single_for_device(buffer->ibdev, dma, part, buffer->dir);
		offset += part;
		length -= part;
	}
}
