// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-resv.h>
#include <linux/module.h>

#include "verbs/memory.h"

/* For the exporter to move the buffer to where the device can reach it. */
#define MOVE_TIMEOUT (10 * HZ)

/* The buffer is pinned for as long as it is mapped, so there is nothing to let go of. */
static void note_move(struct dma_buf_attachment *attachment)
{
}

/* Without peer-to-peer, a GPU would move the buffer to host memory, and we would time that. */
static const struct dma_buf_attach_ops importer = {
	.allow_peer2peer = true,
	.move_notify = note_move,
};

static int pin_and_map(struct rkp_import *import)
{
	int ret = dma_buf_pin(import->attachment);
	struct sg_table *table;
	long left;

	if (ret)
		return ret;
	table = dma_buf_map_attachment(import->attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(table)) {
		dma_buf_unpin(import->attachment);
		return PTR_ERR(table);
	}
	import->table = table;
	left = dma_resv_wait_timeout(import->dmabuf->resv, DMA_RESV_USAGE_KERNEL, false,
				     MOVE_TIMEOUT);
	return left > 0 ? 0 : left ?: -ETIMEDOUT;
}

/* Only the addresses of the table are an importer's to use. It has no pages. */
static int list_addresses(struct sg_table *table, struct rkp_chunk *chunks, u32 count)
{
	struct scatterlist *entry;
	unsigned int i;
	u32 done = 0;

	for_each_sgtable_dma_sg(table, entry, i) {
		if (!PAGE_ALIGNED(sg_dma_address(entry) | sg_dma_len(entry)))
			return -ERANGE;
		for (u32 offset = 0; offset < sg_dma_len(entry) && done < count;
		     offset += PAGE_SIZE)
			chunks[done++].dma = sg_dma_address(entry) + offset;
	}
	return done == count ? 0 : -ERANGE;
}

/* Gives @chunks the addresses of the first @count pages. */
int rkp_import_for_device(struct rkp_import *import, struct device *device,
			  struct rkp_chunk *chunks, u32 count)
{
	struct dma_buf_attachment *attachment;
	int ret;

	attachment = dma_buf_dynamic_attach(import->dmabuf, device, &importer, NULL);
	if (IS_ERR(attachment))
		return PTR_ERR(attachment);
	import->attachment = attachment;
	dma_resv_lock(import->dmabuf->resv, NULL);
	ret = pin_and_map(import);
	dma_resv_unlock(import->dmabuf->resv);
	return ret ?: list_addresses(import->table, chunks, count);
}

int rkp_import_for_cpu(struct rkp_import *import)
{
	return dma_buf_vmap_unlocked(import->dmabuf, &import->map);
}

int rkp_import_copy(struct rkp_import *import, u64 offset, void *host, u32 length, bool inwards)
{
	if (!import->accessing) {
		int ret = dma_buf_begin_cpu_access(import->dmabuf, DMA_BIDIRECTIONAL);

		if (ret)
			return ret;
		import->accessing = true;
	}
	for (u32 part; length; length -= part, offset += part, host += part) {
		part = min_t(u32, length, SZ_64K);
		if (inwards)
			iosys_map_memcpy_to(&import->map, offset, host, part);
		else
			iosys_map_memcpy_from(host, &import->map, offset, part);
		cond_resched();
	}
	return 0;
}

int rkp_import_flush(struct rkp_import *import)
{
	if (!import->accessing)
		return 0;
	import->accessing = false;
	return dma_buf_end_cpu_access(import->dmabuf, DMA_BIDIRECTIONAL);
}

/* Only once no MR over it is left. */
void rkp_import_release(struct rkp_import *import)
{
	rkp_import_flush(import);
	if (iosys_map_is_set(&import->map))
		dma_buf_vunmap_unlocked(import->dmabuf, &import->map);
	if (import->table) {
		dma_resv_lock(import->dmabuf->resv, NULL);
		dma_buf_unmap_attachment(import->attachment, import->table, DMA_BIDIRECTIONAL);
		dma_buf_unpin(import->attachment);
		dma_resv_unlock(import->dmabuf->resv);
	}
	if (import->attachment)
		dma_buf_detach(import->dmabuf, import->attachment);
}

MODULE_IMPORT_NS(RKP_DMA_BUF_NAMESPACE);
