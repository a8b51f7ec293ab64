/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that a job's owner hands over: a dma-buf, or pages of its own. */
#ifndef RKP_VERBS_FOREIGN_H
#define RKP_VERBS_FOREIGN_H

#include "engine/core/job.h"

struct rkp_foreign {
	struct dma_buf *dmabuf;
	struct mm_struct *mm;
	unsigned long address; /* in @mm */
};

/* In the owner's context. It takes only references, and so returns at once. */
int rkp_foreign_take(struct rkp_foreign *foreign, const struct rkp_job *job, enum rkp_area_id id,
		     struct rkp_spec_error *why);

/* A second call is harmless. */
void rkp_foreign_drop(struct rkp_foreign *foreign);

/* In a kernel thread. Pins all of the pages, or none. */
int rkp_foreign_pin(const struct rkp_foreign *foreign, struct page **pages, u32 count);

#endif /* RKP_VERBS_FOREIGN_H */
