// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-buf.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "verbs/foreign.h"

#define PIN_BATCH 512U

static const char *take_dmabuf(struct rkp_foreign *foreign, int fd, u64 bytes)
{
	struct dma_buf *dmabuf;

	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		return "this kernel has no dma-buf";
	dmabuf = dma_buf_get(fd);
	if (IS_ERR(dmabuf))
		return "device memory needs the descriptor of a dma-buf";
	foreign->dmabuf = dmabuf;
	if (!(dmabuf->file->f_mode & FMODE_WRITE))
		return "the dma-buf is not open for writing";
	return dmabuf->size < bytes ? "the dma-buf is smaller than the job's buffers" : NULL;
}

static const char *take_pages(struct rkp_foreign *foreign, u64 address)
{
	if (!current->mm || !address || !PAGE_ALIGNED(address) || address > ULONG_MAX)
		return "shared memory needs the address of a page";
	mmgrab(current->mm);
	foreign->mm = current->mm;
	foreign->address = address;
	return NULL;
}

int rkp_foreign_take(struct rkp_foreign *foreign, const struct rkp_job *job, enum rkp_area_id id,
		     struct rkp_spec_error *why)
{
	const struct rkp_area *area = &job->setup.areas[id];
	const struct rkp_place *place = &job->place;
	bool source = id == RKP_SOURCE;
	const char *text = NULL;

	if (area->bytes && area->memory == RDMAKPERF_MEMORY_DEVICE)
		text = take_dmabuf(foreign, source ? place->source_fd : place->sink_fd,
				   area->bytes);
	if (area->bytes && area->memory == RDMAKPERF_MEMORY_SHARED)
		text = take_pages(foreign, source ? place->source_addr : place->sink_addr);
	if (!text)
		return 0;
	return rkp_spec_reject(why, source ? RDMAKPERF_A_SPEC_SENDMEM : RDMAKPERF_A_SPEC_RECVMEM,
			       text);
}

void rkp_foreign_drop(struct rkp_foreign *foreign)
{
	if (IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) && foreign->dmabuf)
		dma_buf_put(foreign->dmabuf);
	if (foreign->mm)
		mmdrop(foreign->mm);
	*foreign = (struct rkp_foreign){};
}

/* A job may run for days, so the pin is a long-term one, unlike a single direct I/O's. */
static int pin_all(unsigned long address, struct page **pages, u32 count, unsigned int flags)
{
	for (u32 done = 0; done < count; cond_resched()) {
		int ret = pin_user_pages_fast(address + done * PAGE_SIZE,
					      min(count - done, PIN_BATCH), flags | FOLL_LONGTERM,
					      pages + done);

		if (ret <= 0) {
			unpin_user_pages(pages, done);
			return ret ?: -EFAULT;
		}
		done += ret;
	}
	return 0;
}

int rkp_foreign_pin(const struct rkp_foreign *foreign, struct page **pages, u32 count)
{
	int ret;

	if (!mmget_not_zero(foreign->mm))
		return -ESRCH;
	kthread_use_mm(foreign->mm);
	/* Even a source is written, by the CPU that fills it. */
	ret = pin_all(foreign->address, pages, count, FOLL_WRITE);
	kthread_unuse_mm(foreign->mm);
	mmput(foreign->mm);
	return ret;
}
