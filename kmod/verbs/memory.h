/* SPDX-License-Identifier: GPL-2.0 */
/* One area of a job: pages, their DMA mappings, and the MR over them. */
#ifndef RKP_VERBS_MEMORY_H
#define RKP_VERBS_MEMORY_H

#include <rdma/ib_verbs.h>

#include "verbs/foreign.h"
#include "verbs/import.h"

/*
 * Where an MR that the peer can see starts: a real address would tell it about
 * this kernel. Aligned to any MR page, and within 32 bits for older drivers.
 */
#define RKP_IOVA BIT_ULL(30)

struct rkp_chunk {
	struct page *page;
	u64 dma;
};

struct rkp_buffer {
	void *cpu;
	u64 iova;
	u32 lkey;
	bool needs_sync;
	bool unmapped; /* and unregistered, as it is staged, or each I/O does both */
	enum dma_data_direction direction;
	struct ib_device *ib;
	struct ib_mr *mr;
	struct rkp_chunk *chunks; /* each is one MR page */
	u32 nr_chunks;
	u32 chunk_shift;
	struct rkp_foreign foreign; /* set before the job's thread starts */
	struct rkp_import import;
};

int rkp_access_flags(u32 access);
bool rkp_may_bounce(struct ib_device *ib);
u64 rkp_buffer_limit(struct ib_device *ib);
int rkp_buffer_alloc(struct rkp_buffer *buffer, struct ib_device *ib, const struct rkp_area *area,
		     bool opaque);
int rkp_buffer_register(struct rkp_buffer *buffer, const struct rkp_area *area, struct ib_qp *qp);
void rkp_buffer_sync(struct rkp_buffer *buffer, u64 offset, u32 length, bool for_cpu);
void rkp_buffer_free(struct rkp_buffer *buffer);

#endif /* RKP_VERBS_MEMORY_H */
