// SPDX-License-Identifier: GPL-2.0
/* A dma-buf that a job's owner supplies: importing it for the device, and copying by the CPU. */
#include <linux/dma-resv.h>
#include <linux/module.h>

#include "verbs/buffer.h"

#ifdef HAVE_DMA_BUF

/* Where these do not exist, the plain calls need no reservation lock. */
#ifndef HAVE_DMA_BUF_VMAP_UNLOCKED
#define dma_buf_vmap_unlocked dma_buf_vmap
#define dma_buf_vunmap_unlocked dma_buf_vunmap
#endif

/* The time for an exporter to move its buffer to where the device can reach it. */
#define MOVE_TIMEOUT (10 * HZ)

/* Returns NULL, or what is wrong with @fd. rkp_umem_put() must follow in either case. */
const char *rkp_umem_dmabuf_get(struct rkp_umem *umem, int fd, u64 bytes)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);

	if (IS_ERR(dmabuf))
		return "device memory needs the descriptor of a dma-buf";
	umem->dmabuf = dmabuf;
	if (!(dmabuf->file->f_mode & FMODE_WRITE))
		return "the dma-buf is not open for writing";
	if (dmabuf->size < bytes)
		return "the dma-buf is smaller than the job's buffers";
	return NULL;
}

void rkp_umem_dmabuf_put(struct rkp_umem *umem)
{
	rkp_umem_dmabuf_flush(umem);
	if (iosys_map_is_set(&umem->map))
		dma_buf_vunmap_unlocked(umem->dmabuf, &umem->map);
	if (umem->sgt) {
		dma_resv_lock(umem->dmabuf->resv, NULL);
		dma_buf_unmap_attachment(umem->attach, umem->sgt, DMA_BIDIRECTIONAL);
		dma_buf_unpin(umem->attach);
		dma_resv_unlock(umem->dmabuf->resv);
		dma_buf_detach(umem->dmabuf, umem->attach);
	}
	dma_buf_put(umem->dmabuf);
}

/* The dma-buf is pinned for as long as it is mapped, so it cannot move. */
static void invalidate_mappings(struct dma_buf_attachment *attach)
{
}

/* Without peer-to-peer, a GPU would move the buffer to host memory, and we would measure that. */
static const struct dma_buf_attach_ops attach_ops = {
	.allow_peer2peer = true,
#ifdef HAVE_DMA_BUF_INVALIDATE_MAPPINGS
	.invalidate_mappings = invalidate_mappings,
#else
	.move_notify = invalidate_mappings,
#endif
};

/* Pins the dma-buf, maps it for @dev, and gives @pages the addresses of its first @count pages. */
int rkp_umem_dmabuf_map(struct rkp_umem *umem, struct device *dev, struct rkp_mr_page *pages,
			u32 count)
{
	struct dma_buf_attachment *attach;
	struct scatterlist *sg;
	struct sg_table *sgt;
	unsigned int i;
	u32 done = 0;
	long ret;

	attach = dma_buf_dynamic_attach(umem->dmabuf, dev, &attach_ops, NULL);
	if (IS_ERR(attach))
		return PTR_ERR(attach);

	dma_resv_lock(umem->dmabuf->resv, NULL);
	ret = dma_buf_pin(attach);
	if (ret)
		goto err_unlock;
	sgt = dma_buf_map_attachment(attach, DMA_BIDIRECTIONAL);
	if (IS_ERR(sgt)) {
		ret = PTR_ERR(sgt);
		goto err_unpin;
	}
	umem->attach = attach;
	umem->sgt = sgt;
	ret = dma_resv_wait_timeout(umem->dmabuf->resv, DMA_RESV_USAGE_KERNEL, false, MOVE_TIMEOUT);
	dma_resv_unlock(umem->dmabuf->resv);
	if (ret <= 0)
		return ret < 0 ? ret : -ETIMEDOUT;

	/* An importer may use only the DMA addresses of the table, and not its pages. */
	for_each_sgtable_dma_sg(sgt, sg, i) {
		if (!PAGE_ALIGNED(sg_dma_address(sg) | sg_dma_len(sg)))
			return -ERANGE;
		for (u32 offset = 0; offset < sg_dma_len(sg) && done < count; offset += PAGE_SIZE)
			pages[done++].dma = sg_dma_address(sg) + offset;
	}
	return done == count ? 0 : -ERANGE;

err_unpin:
	dma_buf_unpin(attach);
err_unlock:
	dma_resv_unlock(umem->dmabuf->resv);
	dma_buf_detach(umem->dmabuf, attach);
	return ret;
}

int rkp_umem_dmabuf_vmap(struct rkp_umem *umem)
{
	return dma_buf_vmap_unlocked(umem->dmabuf, &umem->map);
}

/* The CPU keeps its access to the dma-buf until rkp_umem_dmabuf_flush(). */
int rkp_umem_dmabuf_copy(struct rkp_umem *umem, u64 offset, void *host, u32 length, bool to_dmabuf)
{
	if (!umem->cpu_access) {
		int ret = dma_buf_begin_cpu_access(umem->dmabuf, DMA_BIDIRECTIONAL);

		if (ret)
			return ret;
		umem->cpu_access = true;
	}
	for (u32 part; length; length -= part, offset += part, host += part) {
		part = min_t(u32, length, SZ_64K);
		if (to_dmabuf)
			iosys_map_memcpy_to(&umem->map, offset, host, part);
		else
			iosys_map_memcpy_from(host, &umem->map, offset, part);
		cond_resched();
	}
	return 0;
}

int rkp_umem_dmabuf_flush(struct rkp_umem *umem)
{
	if (!umem->cpu_access)
		return 0;
	umem->cpu_access = false;
	return dma_buf_end_cpu_access(umem->dmabuf, DMA_BIDIRECTIONAL);
}

#ifdef HAVE_QUOTED_IMPORT_NS
MODULE_IMPORT_NS("DMA_BUF");
#else
MODULE_IMPORT_NS(DMA_BUF);
#endif

#endif /* HAVE_DMA_BUF */
