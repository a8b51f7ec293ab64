// SPDX-License-Identifier: GPL-2.0
/*
 * The streaming DMA API, as kunit/Kbuild renames it: an IOMMU with bounce
 * buffers. The device sees a copy of each mapping, which only a sync reconciles
 * with what the CPU sees.
 */
#include <linux/dma-mapping.h>

#include "internal.h"

struct mapping {
	struct list_head node;
	u64 dma;
	size_t size;
	enum dma_data_direction direction;
	u8 *cpu;
	u8 *view; /* the device's; @cpu if it is coherent */
	u8 bounce[];
};

static struct mapping *find_mapping(struct mock *mock, u64 dma, size_t length)
{
	struct mapping *mapping;

	list_for_each_entry(mapping, &mock->mappings, node)
		if (dma - mapping->dma < mapping->size &&
		    length <= mapping->size - (dma - mapping->dma))
			return mapping;
	return NULL;
}

/* A gap follows each mapping, so that an overrun hits no other. */
static dma_addr_t reserve(struct mock *mock, size_t size)
{
	dma_addr_t dma;

	guard(spinlock_bh)(&mock->lock);
	dma = ALIGN(mock->next_dma, roundup_pow_of_two(max(size, PAGE_SIZE)));
	if (mock->script.misaligned)
		dma += PAGE_SIZE;
	mock->next_dma = dma + size + PAGE_SIZE;
	return dma;
}

static bool map_at(struct mock *mock, dma_addr_t dma, u8 *cpu, size_t size,
		   enum dma_data_direction direction)
{
	size_t copied = mock->script.coherent ? 0 : size;
	struct mapping *mapping;

	if (mock_call_fails(mock))
		return false;
	mapping = kmalloc(struct_size(mapping, bounce, copied),
			  in_softirq() ? GFP_ATOMIC : GFP_KERNEL);
	if (!mapping)
		return false;
	mapping->dma = dma;
	mapping->size = size;
	mapping->direction = direction;
	mapping->cpu = cpu;
	mapping->view = copied ? mapping->bounce : cpu;
	memcpy(mapping->bounce, cpu, copied);

	guard(spinlock_bh)(&mock->lock);
	list_add(&mapping->node, &mock->mappings);
	mock->objects++;
	return true;
}

dma_addr_t mock_dma_map(struct device *dev, struct page *page, size_t offset, size_t size,
			enum dma_data_direction direction, unsigned long attrs)
{
	struct mock *mock = dev_get_drvdata(dev);
	dma_addr_t dma = reserve(mock, size);

	scoped_guard(spinlock_bh, &mock->lock) mock->log.pages++;
	return map_at(mock, dma, page_address(page) + offset, size, direction) ? dma :
										 DMA_MAPPING_ERROR;
}

void mock_dma_unmap(struct device *dev, dma_addr_t dma, size_t size,
		    enum dma_data_direction direction, unsigned long attrs)
{
	struct mock *mock = dev_get_drvdata(dev);
	struct mapping *mapping;

	guard(spinlock_bh)(&mock->lock);
	mapping = find_mapping(mock, dma, size);
	if (!mapping || size != mapping->size) {
		mock_violation(mock, MOCK_UNMAPPED);
		return;
	}
	if (direction != mapping->direction)
		mock_violation(mock, MOCK_DIRECTION);
	if (mock_mr_exposes(mock, dma, size) || mock_qp_uses_dma(mock, dma, size))
		mock_violation(mock, MOCK_IN_USE);
	/* This also lets KASAN see pages that were freed before they were unmapped. */
	if (mapping->direction != DMA_TO_DEVICE)
		memmove(mapping->cpu, mapping->view, size);
	list_del(&mapping->node);
	mock->objects--;
	kfree(mapping);
}

/* An entry with no length was merged into the one before. */
void mock_dma_unmap_list(struct device *dev, struct scatterlist *list, int count,
			 enum dma_data_direction direction, unsigned long attrs)
{
	struct scatterlist *entry;
	dma_addr_t dma = 0;
	int i;

	for_each_sg(list, entry, count, i) {
		if (sg_dma_len(entry))
			dma = sg_dma_address(entry);
		mock_dma_unmap(dev, dma, entry->length, direction, attrs);
		dma += entry->length;
	}
}

/* The length of the list as one entry, or 0 if it cannot be merged. */
static size_t merged_length(struct scatterlist *entry, int count)
{
	size_t length = entry->length;

	/* Without this, an entry has one length for both the CPU and the device. */
	if (!IS_ENABLED(CONFIG_NEED_SG_DMA_LENGTH))
		return 0;
	while (--count) {
		if (!PAGE_ALIGNED(entry->offset + entry->length) || sg_next(entry)->offset)
			return 0;
		entry = sg_next(entry);
		length += entry->length;
	}
	return length;
}

unsigned int mock_dma_map_list(struct device *dev, struct scatterlist *list, int count,
			       enum dma_data_direction direction, unsigned long attrs)
{
	struct mock *mock = dev_get_drvdata(dev);
	size_t merged = mock->script.merges ? merged_length(list, count) : 0;
	struct scatterlist *entry;
	dma_addr_t dma = 0;
	int i;

	for_each_sg(list, entry, count, i) {
		sg_dma_len(entry) = merged && i ? 0 : merged ?: entry->length;
		sg_dma_address(entry) = DMA_MAPPING_ERROR;
		if (sg_dma_len(entry)) {
			dma = reserve(mock, entry->offset + sg_dma_len(entry)) + entry->offset;
			sg_dma_address(entry) = dma;
		}
		if (!map_at(mock, dma, sg_virt(entry), entry->length, direction)) {
			mock_dma_unmap_list(dev, list, i, direction, attrs);
			return 0;
		}
		dma += entry->length;
	}
	guard(spinlock_bh)(&mock->lock);
	mock->log.lists++;
	return merged ? 1 : count;
}

int mock_dma_map_table(struct device *dev, struct sg_table *table,
		       enum dma_data_direction direction, unsigned long attrs)
{
	table->nents = mock_dma_map_list(dev, table->sgl, table->orig_nents, direction, attrs);
	return table->nents ? 0 : -ENOMEM;
}

static void sync_range(struct mock *mock, u64 dma, size_t size, enum dma_data_direction direction,
		       bool for_cpu)
{
	struct mapping *mapping;
	size_t offset;

	guard(spinlock_bh)(&mock->lock);
	mock->log.syncs++;
	mapping = find_mapping(mock, dma, size);
	if (!mapping || direction != mapping->direction) {
		mock_violation(mock, mapping ? MOCK_DIRECTION : MOCK_UNMAPPED);
		return;
	}
	offset = dma - mapping->dma;
	if (for_cpu && direction != DMA_TO_DEVICE)
		memmove(mapping->cpu + offset, mapping->view + offset, size);
	if (!for_cpu && direction != DMA_FROM_DEVICE)
		memmove(mapping->view + offset, mapping->cpu + offset, size);
}

void mock_dma_sync_for_cpu(struct device *dev, dma_addr_t dma, size_t size,
			   enum dma_data_direction direction)
{
	sync_range(dev_get_drvdata(dev), dma, size, direction, true);
}

void mock_dma_sync_for_device(struct device *dev, dma_addr_t dma, size_t size,
			      enum dma_data_direction direction)
{
	sync_range(dev_get_drvdata(dev), dma, size, direction, false);
}

bool mock_dma_need_sync(struct device *dev, dma_addr_t dma)
{
	struct mock *mock = dev_get_drvdata(dev);

	return !mock->script.coherent;
}

size_t mock_dma_max_size(struct device *dev)
{
	struct mock *mock = dev_get_drvdata(dev);

	return mock->script.max_mapping ?: SIZE_MAX;
}

static enum mock_rule copy_within(struct mock *mock, struct mapping *mapping, size_t offset,
				  void *data, u32 length, bool write)
{
	if (mapping->direction == (write ? DMA_TO_DEVICE : DMA_FROM_DEVICE))
		return MOCK_DIRECTION;
	if (write) {
		memcpy(mapping->view + offset, data, length);
		return MOCK_OK;
	}
	memcpy(data, mapping->view + offset, length);
	/* Hardware would silently send the stale bytes, so the WR still succeeds. */
	if (mapping->direction == DMA_TO_DEVICE && memcmp(data, mapping->cpu + offset, length))
		mock_violation(mock, MOCK_UNSYNCED);
	return MOCK_OK;
}

/* Performs a DMA, which may span the entries of a merged scatterlist. */
enum mock_rule mock_dma_copy(struct mock *mock, u64 dma, void *data, u32 length, bool write)
{
	enum mock_rule rule = MOCK_OK;

	for (u32 done = 0, part; done < length && !rule; done += part) {
		struct mapping *mapping = find_mapping(mock, dma + done, 1);
		size_t offset;

		if (!mapping)
			return MOCK_UNMAPPED;
		offset = dma + done - mapping->dma;
		part = min_t(size_t, length - done, mapping->size - offset);
		rule = copy_within(mock, mapping, offset, data + done, part, write);
	}
	return rule;
}
