/* SPDX-License-Identifier: GPL-2.0 */
/* A dma-buf whose exporter, like a GPU's, has memory that may move unless it is pinned. */
#ifndef RKP_KUNIT_MOCK_DMABUF_H
#define RKP_KUNIT_MOCK_DMABUF_H

#include <kunit/test.h>
#include <linux/dma-buf.h>

enum mock_export_call {
	MOCK_EXPORT_NONE,
	MOCK_EXPORT_ATTACH,
	MOCK_EXPORT_PIN,
	MOCK_EXPORT_MAP,
	MOCK_EXPORT_VMAP,
	MOCK_EXPORT_ACCESS,
};

struct mock_dmabuf {
	struct dma_buf *dmabuf;
	void *memory;
	int fd;
	enum mock_export_call refused;

	/* These count what the importer holds now. */
	int attachments;
	int pins;
	int mappings;
	int vmaps;
	int accesses;

	u32 total_maps;
	u32 total_accesses;
	bool misused; /* mapped unpinned or without peer-to-peer, or unpinned while mapped */
};

/* It lasts until the test ends, which fails if an importer has kept or misused anything. */
struct mock_dmabuf *mock_dmabuf_create(struct kunit *test, size_t bytes, int flags);

#endif /* RKP_KUNIT_MOCK_DMABUF_H */
