/* SPDX-License-Identifier: GPL-2.0 */
/* A dma-buf, as a device reaches it and as the CPU does. */
#ifndef RKP_VERBS_IMPORT_H
#define RKP_VERBS_IMPORT_H

#include <linux/dma-buf.h>

struct rkp_chunk;

struct rkp_import {
	struct dma_buf *dmabuf; /* the caller's, until rkp_import_release() */
	struct dma_buf_attachment *attachment;
	struct sg_table *table; /* if there is one, the buffer is pinned */
	struct iosys_map map;
	bool accessing;
};

#ifdef CONFIG_DMA_SHARED_BUFFER
/* rkp_import_release() undoes both, however far they got. */
int rkp_import_for_device(struct rkp_import *import, struct device *device,
			  struct rkp_chunk *chunks, u32 count);
int rkp_import_for_cpu(struct rkp_import *import);
void rkp_import_release(struct rkp_import *import);

int rkp_import_copy(struct rkp_import *import, u64 offset, void *host, u32 length, bool inwards);
int rkp_import_flush(struct rkp_import *import);
#else
static inline int rkp_import_for_device(struct rkp_import *import, struct device *device,
					struct rkp_chunk *chunks, u32 count)
{
	return -EOPNOTSUPP;
}

static inline int rkp_import_for_cpu(struct rkp_import *import)
{
	return -EOPNOTSUPP;
}

static inline void rkp_import_release(struct rkp_import *import)
{
}

static inline int rkp_import_copy(struct rkp_import *import, u64 offset, void *host, u32 length,
				  bool inwards)
{
	return -EOPNOTSUPP;
}

static inline int rkp_import_flush(struct rkp_import *import)
{
	return 0;
}
#endif

#endif /* RKP_VERBS_IMPORT_H */
