// SPDX-License-Identifier: GPL-2.0
/* The mock exporter of dma-bufs. */
#include <kunit/test-bug.h>
#include <linux/dma-mapping.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/vmalloc.h>

#include "dmabuf.h"

static int count_call(struct mock_dmabuf *buffer, enum mock_export_call call, int *count)
{
	if (buffer->refused == call)
		return -EIO;
	++*count;
	return 0;
}

static int attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	struct mock_dmabuf *buffer = dmabuf->priv;

	return count_call(buffer, MOCK_EXPORT_ATTACH, &buffer->attachments);
}

static void detach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	((struct mock_dmabuf *)dmabuf->priv)->attachments--;
}

static int pin(struct dma_buf_attachment *attachment)
{
	struct mock_dmabuf *buffer = attachment->dmabuf->priv;

	return count_call(buffer, MOCK_EXPORT_PIN, &buffer->pins);
}

static void unpin(struct dma_buf_attachment *attachment)
{
	struct mock_dmabuf *buffer = attachment->dmabuf->priv;

	buffer->misused |= buffer->mappings;
	buffer->pins--;
}

/* The pages are in reverse order, so an importer cannot rely on the first address alone. */
static void *page_at(struct mock_dmabuf *buffer, u32 index)
{
	return buffer->memory + buffer->dmabuf->size - (index + 1) * PAGE_SIZE;
}

static struct sg_table *map(struct dma_buf_attachment *attachment, enum dma_data_direction dir)
{
	struct mock_dmabuf *buffer = attachment->dmabuf->priv;
	struct sg_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	struct scatterlist *entry;
	int i;

	buffer->misused |= !buffer->pins || !attachment->peer2peer;
	if (!table || sg_alloc_table(table, buffer->dmabuf->size >> PAGE_SHIFT, GFP_KERNEL))
		goto free_table;
	for_each_sgtable_sg(table, entry, i)
		sg_set_buf(entry, page_at(buffer, i), PAGE_SIZE);
	if (buffer->refused == MOCK_EXPORT_MAP || dma_map_sgtable(attachment->dev, table, dir, 0))
		goto free_list;
	buffer->mappings++;
	buffer->total_maps++;
	return table;

free_list:
	sg_free_table(table);
free_table:
	kfree(table);
	return ERR_PTR(-EIO);
}

static void unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		  enum dma_data_direction dir)
{
	dma_unmap_sgtable(attachment->dev, table, dir, 0);
	sg_free_table(table);
	kfree(table);
	((struct mock_dmabuf *)attachment->dmabuf->priv)->mappings--;
}

static int map_for_cpu(struct dma_buf *dmabuf, struct iosys_map *view)
{
	struct mock_dmabuf *buffer = dmabuf->priv;
	u32 count = dmabuf->size >> PAGE_SHIFT;
	struct page **pages __free(kfree) = kcalloc(count, sizeof(*pages), GFP_KERNEL);

	if (!pages || count_call(buffer, MOCK_EXPORT_VMAP, &buffer->vmaps))
		return -EIO;
	for (u32 i = 0; i < count; i++)
		pages[i] = virt_to_page(page_at(buffer, i));
	iosys_map_set_vaddr(view, vmap(pages, count, VM_MAP, PAGE_KERNEL));
	return view->vaddr ? 0 : -ENOMEM;
}

static void unmap_for_cpu(struct dma_buf *dmabuf, struct iosys_map *view)
{
	vunmap(view->vaddr);
	((struct mock_dmabuf *)dmabuf->priv)->vmaps--;
}

static int begin_access(struct dma_buf *dmabuf, enum dma_data_direction dir)
{
	struct mock_dmabuf *buffer = dmabuf->priv;

	buffer->total_accesses++;
	return count_call(buffer, MOCK_EXPORT_ACCESS, &buffer->accesses);
}

static int end_access(struct dma_buf *dmabuf, enum dma_data_direction dir)
{
	((struct mock_dmabuf *)dmabuf->priv)->accesses--;
	return 0;
}

/* The last reference may outlive the test, so the test frees the memory. */
static void release(struct dma_buf *dmabuf)
{
}

static const struct dma_buf_ops exporter = {
	.attach = attach,
	.detach = detach,
	.pin = pin,
	.unpin = unpin,
	.map_dma_buf = map,
	.unmap_dma_buf = unmap,
	.vmap = map_for_cpu,
	.vunmap = unmap_for_cpu,
	.begin_cpu_access = begin_access,
	.end_cpu_access = end_access,
	.release = release,
};

static void audit(void *data)
{
	struct mock_dmabuf *buffer = data;

	if (buffer->attachments || buffer->pins || buffer->mappings || buffer->vmaps ||
	    buffer->accesses || file_count(buffer->dmabuf->file) != 1)
		kunit_fail_current_test(
			"the importer has leaked a reference, pin or mapping of a dma-buf");
	if (buffer->misused)
		kunit_fail_current_test("the importer has misused a dma-buf");
	free_pages_exact(buffer->memory, buffer->dmabuf->size);
	close_fd(buffer->fd);
}

struct mock_dmabuf *mock_dmabuf_create(struct kunit *test, size_t bytes, int flags)
{
	struct mock_dmabuf *buffer = kunit_kzalloc(test, sizeof(*buffer), GFP_KERNEL);
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	buffer->memory = alloc_pages_exact(bytes, GFP_KERNEL | __GFP_ZERO);
	KUNIT_ASSERT_NOT_NULL(test, buffer->memory);
	info.ops = &exporter;
	info.size = bytes;
	info.flags = flags;
	info.priv = buffer;
	buffer->dmabuf = dma_buf_export(&info);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buffer->dmabuf);
	buffer->fd = dma_buf_fd(buffer->dmabuf, 0);
	KUNIT_ASSERT_GE(test, buffer->fd, 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, audit, buffer), 0);
	return buffer;
}
