/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind one area of a job: its pages, their DMA mappings, and its MR. */
#ifndef RKP_VERBS_BUFFER_H
#define RKP_VERBS_BUFFER_H

#include <linux/dma-buf.h>
#include <rdma/ib_verbs.h>

#include "engine/core/job.h"

/*
 * The start of every MR whose address the peer can see, because a real address would leak
 * the kernel's layout. It is aligned to any MR page, and fits 32 bits for older drivers.
 */
#define RKP_IOVA BIT_ULL(30)

/* Memory of the job's owner: either pages at @addr in @mm, or a dma-buf. */
struct rkp_umem {
	struct mm_struct *mm;
	unsigned long addr;

	struct dma_buf *dmabuf;
	struct dma_buf_attachment *attach;
	struct sg_table *sgt; /* while it is set, the dma-buf is pinned */
#ifdef HAVE_DMA_BUF
	struct iosys_map map;
#endif
	bool cpu_access; /* between dma_buf_begin_cpu_access() and dma_buf_end_cpu_access() */
};

struct rkp_mr_page {
	struct page *page;
	u64 dma;
};

struct rkp_buffer {
	void *cpu;
	u64 iova;
	u32 lkey;
	bool needs_sync;
	bool no_dma; /* it has no mapping or MR: it is staged, or each I/O or WR makes its own */
	enum dma_data_direction dir;
	struct ib_device *ibdev;
	struct ib_mr *mr;
	struct rkp_mr_page *pages;
	u32 nr_pages;
	u32 page_shift;
	struct rkp_umem umem; /* set before the job's thread starts */
};

/* An I/O's MR has pages of 4 KiB, as nvme-rdma's has, or else the smallest up to @base_page. */
static inline u32 rkp_choose_io_page(u64 page_sizes, u32 base_page)
{
	page_sizes &= GENMASK_ULL(ilog2(base_page), ilog2(SZ_4K));
	return page_sizes & -page_sizes;
}

/* buffer.c */
int rkp_access_flags(u32 access);
bool rkp_dma_may_bounce(struct ib_device *ibdev);
u64 rkp_buffer_max_size(struct ib_device *ibdev);
u64 rkp_buffer_max_dma(struct ib_device *ibdev);
u32 rkp_io_page_size(struct ib_device *ibdev);
int rkp_buffer_alloc(struct rkp_buffer *buffer, struct ib_device *ibdev,
		     const struct rkp_area *area, bool no_cpu_access);
void rkp_buffer_free(struct rkp_buffer *buffer);
int rkp_buffer_register(struct rkp_buffer *buffer, const struct rkp_area *area, struct ib_qp *qp,
			struct ib_cqe *cqe);
void rkp_buffer_sync(struct rkp_buffer *buffer, u64 offset, u32 length, bool for_cpu);

/* umem.c */
int rkp_umem_get(struct rkp_umem *umem, const struct rkp_job *job, enum rkp_area_id id,
		 struct rkp_spec_error *why);
void rkp_umem_put(struct rkp_umem *umem);
int rkp_umem_pin(const struct rkp_umem *umem, struct page **pages, u32 count);

/* dmabuf.c */
#ifdef HAVE_DMA_BUF
const char *rkp_umem_dmabuf_get(struct rkp_umem *umem, int fd, u64 bytes);
void rkp_umem_dmabuf_put(struct rkp_umem *umem);
int rkp_umem_dmabuf_map(struct rkp_umem *umem, struct device *dev, struct rkp_mr_page *pages,
			u32 count);
int rkp_umem_dmabuf_vmap(struct rkp_umem *umem);
int rkp_umem_dmabuf_copy(struct rkp_umem *umem, u64 offset, void *host, u32 length, bool to_dmabuf);
int rkp_umem_dmabuf_flush(struct rkp_umem *umem);
#else
/* The first always fails, so the others are never reached. */
#define rkp_umem_dmabuf_get(umem, fd, bytes) ((void)(fd), "this kernel cannot import a dma-buf")
#define rkp_umem_dmabuf_put(umem) ((void)0)
#define rkp_umem_dmabuf_map(umem, dev, pages, count) (-EOPNOTSUPP)
#define rkp_umem_dmabuf_vmap(umem) (-EOPNOTSUPP)
#define rkp_umem_dmabuf_copy(umem, offset, host, length, to_dmabuf) (-EOPNOTSUPP)
#define rkp_umem_dmabuf_flush(umem) 0
#endif

#endif /* RKP_VERBS_BUFFER_H */
