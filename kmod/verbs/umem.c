// SPDX-License-Identifier: GPL-2.0
/* Memory that a job's owner supplies: its own pages, or a dma-buf. */
#include <linux/dma-resv.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>

#include "verbs/buffer.h"

#define PIN_BATCH 512U

/* The time for an exporter to move its buffer to where the device can reach it. */
#define MOVE_TIMEOUT (10 * HZ)

/**
 * rkp_umem_get() - take a reference to the owner's memory for an area, if it uses any
 * @umem: zeroed; rkp_umem_put() must follow, whatever the result
 * @job: an initialized job
 * @id: RKP_SOURCE or RKP_SINK
 * @why: says what is wrong with the memory
 *
 * Context: The owner's process. This pins nothing, and so returns at once.
 * Return: 0, or -EINVAL with @why.
 */
int rkp_umem_get(struct rkp_umem *umem, const struct rkp_job *job, enum rkp_area_id id,
		 struct rkp_spec_error *why)
{
	const struct rkp_area *area = &job->setup.areas[id];
	bool source = id == RKP_SOURCE;
	u32 attr = source ? RDMAKPERF_A_SPEC_SENDMEM : RDMAKPERF_A_SPEC_RECVMEM;
	u64 addr = source ? job->place.source_addr : job->place.sink_addr;
	struct dma_buf *dmabuf;

	if (area->bytes && area->memory == RDMAKPERF_MEMORY_SHARED) {
		if (!current->mm || !addr || !PAGE_ALIGNED(addr) || addr > ULONG_MAX)
			return rkp_spec_reject(why, attr,
					       "shared memory needs the address of a page");
		mmgrab(current->mm);
		umem->mm = current->mm;
		umem->addr = addr;
	} else if (area->bytes && area->memory == RDMAKPERF_MEMORY_DEVICE) {
		if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
			return rkp_spec_reject(why, attr, "this kernel has no dma-buf");
		dmabuf = dma_buf_get(source ? job->place.source_fd : job->place.sink_fd);
		if (IS_ERR(dmabuf))
			return rkp_spec_reject(why, attr,
					       "device memory needs the descriptor of a dma-buf");
		umem->dmabuf = dmabuf;
		if (!(dmabuf->file->f_mode & FMODE_WRITE))
			return rkp_spec_reject(why, attr, "the dma-buf is not open for writing");
		if (dmabuf->size < area->bytes)
			return rkp_spec_reject(why, attr,
					       "the dma-buf is smaller than the job's buffers");
	}
	return 0;
}

/* Any MR over the memory must be deregistered first. A second call is harmless. */
void rkp_umem_put(struct rkp_umem *umem)
{
	if (IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) && umem->dmabuf) {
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
	if (umem->mm)
		mmdrop(umem->mm);
	*umem = (struct rkp_umem){};
}

/*
 * Pins all of the pages or none, from a kernel thread. The CPU writes even to a source, to
 * fill it. A job may run for days, so the pin is long-term, unlike that of a direct I/O.
 */
int rkp_umem_pin(const struct rkp_umem *umem, struct page **pages, u32 count)
{
	int ret = 0;

	if (!mmget_not_zero(umem->mm))
		return -ESRCH;
	kthread_use_mm(umem->mm);
	for (u32 done = 0; done < count; cond_resched()) {
		int pinned = pin_user_pages_fast(umem->addr + done * PAGE_SIZE,
						 min(count - done, PIN_BATCH),
						 FOLL_WRITE | FOLL_LONGTERM, pages + done);

		if (pinned <= 0) {
			unpin_user_pages(pages, done);
			ret = pinned < 0 ? pinned : -EFAULT;
			break;
		}
		done += pinned;
	}
	kthread_unuse_mm(umem->mm);
	mmput(umem->mm);
	return ret;
}

/* The dma-buf is pinned for as long as it is mapped, so it cannot move. */
static void move_notify(struct dma_buf_attachment *attach)
{
}

/* Without peer-to-peer, a GPU would move the buffer to host memory, and we would measure that. */
static const struct dma_buf_attach_ops attach_ops = {
	.allow_peer2peer = true,
	.move_notify = move_notify,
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

	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		return -EOPNOTSUPP;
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
	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		return -EOPNOTSUPP;
	return dma_buf_vmap_unlocked(umem->dmabuf, &umem->map);
}

/* The CPU keeps its access to the dma-buf until rkp_umem_dmabuf_flush(). */
int rkp_umem_dmabuf_copy(struct rkp_umem *umem, u64 offset, void *host, u32 length, bool to_dmabuf)
{
	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		return -EOPNOTSUPP;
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
	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) || !umem->cpu_access)
		return 0;
	umem->cpu_access = false;
	return dma_buf_end_cpu_access(umem->dmabuf, DMA_BIDIRECTIONAL);
}

MODULE_IMPORT_NS(RKP_DMA_BUF_NAMESPACE);
