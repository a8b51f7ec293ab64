// SPDX-License-Identifier: GPL-2.0
/*
 * The streaming DMA API, as kunit/Kbuild renames it: an IOMMU with bounce
 * buffers. The device sees a copy of each mapping, which only a sync reconciles
 * with what the CPU sees.
 */
#include <linux/dma-mapping.h>

#include "mock_internal.h"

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

/* With a gap after each mapping, so that running off the end hits nothing. */
static dma_addr_t insert(struct mock *mock, struct mapping *mapping)
{
	guard(spinlock)(&mock->lock);
	mapping->dma = ALIGN(mock->next_dma, roundup_pow_of_two(mapping->size));
	if (mock->script.misaligned)
		mapping->dma += PAGE_SIZE;
	mock->next_dma = mapping->dma + mapping->size + PAGE_SIZE;
	list_add(&mapping->node, &mock->mappings);
	mock->objects++;
	return mapping->dma;
}

dma_addr_t mock_dma_map(struct device *dev, struct page *page, size_t offset, size_t size,
			enum dma_data_direction direction, unsigned long attrs)
{
	struct mock *mock = dev_get_drvdata(dev);
	size_t copied = mock->script.coherent ? 0 : size;
	struct mapping *mapping;

	if (mock_call_fails(mock))
		return DMA_MAPPING_ERROR;
	mapping = kmalloc(struct_size(mapping, bounce, copied), GFP_KERNEL);
	if (!mapping)
		return DMA_MAPPING_ERROR;
	mapping->size = size;
	mapping->direction = direction;
	mapping->cpu = page_address(page) + offset;
	mapping->view = copied ? mapping->bounce : mapping->cpu;
	memcpy(mapping->bounce, mapping->cpu, copied);
	return insert(mock, mapping);
}

void mock_dma_unmap(struct device *dev, dma_addr_t dma, size_t size,
		    enum dma_data_direction direction, unsigned long attrs)
{
	struct mock *mock = dev_get_drvdata(dev);
	struct mapping *mapping;

	guard(spinlock)(&mock->lock);
	mapping = find_mapping(mock, dma, size);
	if (!mapping || size != mapping->size) {
		mock_breaks(mock, MOCK_UNMAPPED);
		return;
	}
	if (direction != mapping->direction)
		mock_breaks(mock, MOCK_DIRECTION);
	/* This also lets KASAN see pages that were freed before they were unmapped. */
	if (mapping->direction != DMA_TO_DEVICE)
		memmove(mapping->cpu, mapping->view, size);
	list_del(&mapping->node);
	mock->objects--;
	kfree(mapping);
}

static void sync_range(struct mock *mock, u64 dma, size_t size, enum dma_data_direction direction,
		       bool for_cpu)
{
	struct mapping *mapping;
	size_t offset;

	guard(spinlock)(&mock->lock);
	mock->log.syncs++;
	mapping = find_mapping(mock, dma, size);
	if (!mapping || direction != mapping->direction) {
		mock_breaks(mock, mapping ? MOCK_DIRECTION : MOCK_UNMAPPED);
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

/* An access by the device. */
enum mock_rule mock_dma_copy(struct mock *mock, u64 dma, void *data, u32 length, bool write)
{
	struct mapping *mapping = find_mapping(mock, dma, length);
	size_t offset;

	if (!mapping)
		return MOCK_UNMAPPED;
	if (mapping->direction == (write ? DMA_TO_DEVICE : DMA_FROM_DEVICE))
		return MOCK_DIRECTION;
	offset = dma - mapping->dma;
	if (write) {
		memcpy(mapping->view + offset, data, length);
		return MOCK_OBEYED;
	}
	memcpy(data, mapping->view + offset, length);
	/* Hardware would send the stale bytes without a word, so this is no error. */
	if (mapping->direction == DMA_TO_DEVICE && memcmp(data, mapping->cpu + offset, length))
		mock_breaks(mock, MOCK_UNSYNCED);
	return MOCK_OBEYED;
}
