// SPDX-License-Identifier: GPL-2.0
/* Memory that a job's owner supplies: its own pages, or a dma-buf. */
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "verbs/buffer.h"

#define PIN_BATCH 512U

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

	if (area->bytes && area->memory == RDMAKPERF_MEMORY_SHARED) {
		if (!current->mm || !addr || !PAGE_ALIGNED(addr) || addr > ULONG_MAX)
			return rkp_spec_reject(why, attr,
					       "shared memory needs the address of a page");
		mmgrab(current->mm);
		umem->mm = current->mm;
		umem->addr = addr;
	} else if (area->bytes && area->memory == RDMAKPERF_MEMORY_DEVICE) {
		int fd = source ? job->place.source_fd : job->place.sink_fd;
		const char *error = rkp_umem_dmabuf_get(umem, fd, area->bytes);

		if (error)
			return rkp_spec_reject(why, attr, error);
	}
	return 0;
}

/* Any MR over the memory must be deregistered first. A second call is harmless. */
void rkp_umem_put(struct rkp_umem *umem)
{
	if (umem->dmabuf)
		rkp_umem_dmabuf_put(umem);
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
