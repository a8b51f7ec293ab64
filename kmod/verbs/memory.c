// SPDX-License-Identifier: GPL-2.0
/* The pages of a buffer: where they come from, and their mappings. */
#include <linux/vmalloc.h>

#include "compat.h"
#include "verbs/memory.h"

/* A limit to the size of a mapping means bounce buffers. */
bool rkp_may_bounce(struct ib_device *ib)
{
	return !ib_uses_virt_dma(ib) && dma_max_mapping_size(ib->dma_device) != SIZE_MAX;
}

/* The MR page sizes that the device takes, and that can be allocated and mapped whole. */
static u64 usable_page_sizes(struct ib_device *ib)
{
	u64 largest = PAGE_SIZE << RKP_MAX_PAGE_ORDER;

	if (!(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return 0;
	/* Bounce buffers are aligned only to a page. */
	if (rkp_may_bounce(ib))
		largest = PAGE_SIZE;
	return ib->attrs.page_size_cap & GENMASK_ULL(ilog2(largest), PAGE_SHIFT);
}

/* The most bytes that one fast registration can cover. */
u64 rkp_buffer_limit(struct ib_device *ib)
{
	u64 sizes = usable_page_sizes(ib);

	if (!sizes)
		return 0;
	return min((u64)ib->attrs.max_fast_reg_page_list_len << ilog2(sizes),
		   ib->attrs.max_mr_size);
}

/* The smallest page that keeps the page list within the advertised limit. */
static int choose_chunks(struct rkp_buffer *buffer, u64 bytes, u64 least)
{
	for (u64 sizes = usable_page_sizes(buffer->ib) & -least; sizes; sizes &= sizes - 1) {
		u32 shift = __ffs64(sizes);
		u64 count = (bytes + BIT_ULL(shift) - 1) >> shift;

		if (count <= buffer->ib->attrs.max_fast_reg_page_list_len) {
			buffer->chunk_shift = shift;
			return min_t(u64, count, INT_MAX);
		}
	}
	return -E2BIG;
}

/* The next chunk has its page, which is the buffer's if this succeeds. */
static int map_chunk(struct rkp_buffer *buffer)
{
	struct rkp_chunk *chunk = &buffer->chunks[buffer->nr_chunks];
	struct ib_device *ib = buffer->ib;

	if (!buffer->unmapped) {
		chunk->dma = ib_dma_map_page(ib, chunk->page, 0, BIT(buffer->chunk_shift),
					     buffer->direction);
		if (ib_dma_mapping_error(ib, chunk->dma))
			return -ENOMEM;
		if (!ib_uses_virt_dma(ib) && dma_need_sync(ib->dma_device, chunk->dma))
			buffer->needs_sync = true;
	}
	buffer->nr_chunks++;
	return 0;
}

static int add_chunk(struct rkp_buffer *buffer, gfp_t gfp)
{
	unsigned int order = buffer->chunk_shift - PAGE_SHIFT;
	struct page *page;
	int ret;

	/* Zeroed for the peer to read; compound for providers that take page references. */
	page = alloc_pages_node(ibdev_to_node(buffer->ib), gfp | __GFP_ZERO | __GFP_COMP, order);
	if (!page)
		return -ENOMEM;
	buffer->chunks[buffer->nr_chunks].page = page;
	ret = map_chunk(buffer);
	if (ret)
		__free_pages(page, order);
	return ret;
}

static int map_for_cpu(struct rkp_buffer *buffer)
{
	unsigned int order = buffer->chunk_shift - PAGE_SHIFT;
	unsigned int count = buffer->nr_chunks << order;
	struct page **pages = rkp_calloc(count, sizeof(*pages));

	if (!pages)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++)
		pages[i] = buffer->chunks[i >> order].page + (i & (BIT(order) - 1));
	buffer->cpu = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	rkp_free(pages);
	return buffer->cpu ? 0 : -ENOMEM;
}

static int add_chunks(struct rkp_buffer *buffer, int count, gfp_t gfp)
{
	int ret = 0;

	if (count < 0)
		return count;
	buffer->chunks = rkp_calloc(count, sizeof(*buffer->chunks));
	if (!buffer->chunks)
		return -ENOMEM;
	while (count-- && !ret) {
		ret = add_chunk(buffer, gfp);
		cond_resched();
	}
	return ret;
}

static int adopt_pages(struct rkp_buffer *buffer, struct page **pages, u32 count)
{
	int ret = rkp_foreign_pin(&buffer->foreign, pages, count);

	if (ret)
		return ret;
	while (buffer->nr_chunks < count && !ret) {
		buffer->chunks[buffer->nr_chunks].page = pages[buffer->nr_chunks];
		ret = map_chunk(buffer);
		cond_resched();
	}
	unpin_user_pages(pages + buffer->nr_chunks, count - buffer->nr_chunks);
	return ret;
}

static int pin_chunks(struct rkp_buffer *buffer, u32 count)
{
	struct page **pages = rkp_calloc(count, sizeof(*pages));
	int ret = pages ? adopt_pages(buffer, pages, count) : -ENOMEM;

	rkp_free(pages);
	return ret ?: map_for_cpu(buffer);
}

static int import_chunks(struct rkp_buffer *buffer, u32 count, bool opaque)
{
	int ret;

	/* The caps that allowed this may be those of an earlier device of the same name. */
	if (ib_uses_virt_dma(buffer->ib))
		return -EOPNOTSUPP;
	buffer->import.dmabuf = buffer->foreign.dmabuf;
	ret = buffer->unmapped ? 0 :
				 rkp_import_for_device(&buffer->import, buffer->ib->dma_device,
						       buffer->chunks, count);
	buffer->nr_chunks = count;
	return ret || opaque ? ret : rkp_import_for_cpu(&buffer->import);
}

static int take_foreign(struct rkp_buffer *buffer, u32 count, bool opaque)
{
	buffer->chunks = rkp_calloc(count, sizeof(*buffer->chunks));
	if (!buffer->chunks)
		return -ENOMEM;
	return buffer->foreign.mm ? pin_chunks(buffer, count) :
				    import_chunks(buffer, count, opaque);
}

static void free_chunks(struct rkp_buffer *buffer)
{
	for (u32 i = 0; i < buffer->nr_chunks && !buffer->foreign.dmabuf; i++) {
		struct rkp_chunk *chunk = &buffer->chunks[i];

		if (!buffer->unmapped)
			ib_dma_unmap_page(buffer->ib, chunk->dma, BIT(buffer->chunk_shift),
					  buffer->direction);
		if (buffer->foreign.mm)
			unpin_user_pages_dirty_lock(&chunk->page, 1, true);
		else
			__free_pages(chunk->page, buffer->chunk_shift - PAGE_SHIFT);
		cond_resched();
	}
	rkp_free(buffer->chunks);
	buffer->chunks = NULL;
	buffer->nr_chunks = 0;
}

/* rkp_buffer_free() undoes this and the registration, however far they got. */
int rkp_buffer_alloc(struct rkp_buffer *buffer, struct ib_device *ib, const struct rkp_area *area,
		     bool opaque)
{
	int pages = min_t(u64, PFN_UP(area->bytes), INT_MAX);

	buffer->ib = ib;
	/* Not from the device only: the poison that we write must reach a bounce buffer. */
	buffer->direction = area->access & RKP_LOCAL_WRITE ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	buffer->unmapped = area->per_io || area->staged;
	buffer->chunk_shift = PAGE_SHIFT;

	if (buffer->foreign.mm || buffer->foreign.dmabuf)
		return take_foreign(buffer, pages, opaque);
	/* These pages lie scattered, as the page cache's do. */
	if (buffer->unmapped)
		return add_chunks(buffer, pages, RKP_GFP) ?: map_for_cpu(buffer);

	/* Huge pages are not worth a struggle on a busy host. The region tells which it got. */
	if (area->bytes >= RKP_HUGE_PAGE &&
	    !add_chunks(buffer, choose_chunks(buffer, area->bytes, RKP_HUGE_PAGE),
			GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_NORETRY))
		return map_for_cpu(buffer);
	free_chunks(buffer);
	return add_chunks(buffer, choose_chunks(buffer, area->bytes, PAGE_SIZE), RKP_GFP) ?:
		       map_for_cpu(buffer);
}

void rkp_buffer_sync(struct rkp_buffer *buffer, u64 offset, u32 length, bool for_cpu)
{
	u32 chunk_size = BIT(buffer->chunk_shift);

	while (length) {
		u32 within = offset & (chunk_size - 1), part = min(length, chunk_size - within);
		u64 dma = buffer->chunks[offset >> buffer->chunk_shift].dma + within;

		if (for_cpu)
			ib_dma_sync_single_for_cpu(buffer->ib, dma, part, buffer->direction);
		else
			ib_dma_sync_single_for_device(buffer->ib, dma, part, buffer->direction);
		offset += part;
		length -= part;
	}
}

/* Only once no QP that could reach the memory is left. */
void rkp_buffer_free(struct rkp_buffer *buffer)
{
	if (buffer->mr)
		ib_dereg_mr(buffer->mr);
	if (buffer->cpu)
		vunmap(buffer->cpu);
	rkp_import_release(&buffer->import);
	free_chunks(buffer);
	rkp_foreign_drop(&buffer->foreign);
}
