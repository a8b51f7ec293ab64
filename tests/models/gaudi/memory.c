// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each region, of the host's memory or the card's, is a file that any process can write to. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model.h"

#define REGION_BITS 36
#define FIRST_HANDLE 0x500
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* This process's mappings of the files, made when first needed. */
static struct view {
	struct view *next;
	char *memory;
	u64 bytes;
} views[MAX_CARDS][MAX_REGIONS], *open_views;

/* No CPU pointer looks like this, and nor does an address of another card. */
static u64 base_of(unsigned int card, unsigned int region)
{
	return (0xfff0ULL + card) << 48 | (u64)region << REGION_BITS;
}

static unsigned int region_of(u64 address)
{
	return (address >> REGION_BITS) % MAX_REGIONS;
}

static u64 page_align(u64 bytes)
{
	return (bytes + PAGE - 1) & -PAGE;
}

static const char *path_of(unsigned int card, unsigned int region)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/memory-%u-%u", config_directory(), card, region);
	return path;
}

static void drop_stale_views(void)
{
	static u64 unmaps;

	if (unmaps == fabric->unmaps)
		return;
	unmaps = fabric->unmaps;
	for (; open_views; open_views = open_views->next) {
		munmap(open_views->memory, open_views->bytes);
		open_views->memory = NULL;
	}
}

static char *view_of(unsigned int card, unsigned int region)
{
	struct view *view = &views[card][region];
	int file;

	drop_stale_views();
	if (view->memory)
		return view->memory;
	file = open(path_of(card, region), O_RDWR | O_CLOEXEC);
	check_host(file >= 0, "open a region");
	view->bytes = lseek(file, 0, SEEK_END);
	view->memory = mmap(NULL, view->bytes, READ_WRITE, MAP_SHARED, file, 0);
	check_host(view->memory != MAP_FAILED, "map a region");
	close(file);
	view->next = open_views;
	open_views = view;
	return view->memory;
}

/* Returns NULL unless the card has mapped the entire range. */
char *memory_find(unsigned int card, u64 address, u32 bytes)
{
	unsigned int region = region_of(address);
	const struct span *span = &fabric->cards[card].regions[region];
	u64 offset = address - base_of(card, region);

	if (offset < span->start || offset >= span->end || bytes > span->end - offset)
		return NULL;
	return view_of(card, region) + offset;
}

/* Regions are allocated round-robin, so that a stale address stays unmapped for long. */
static int create_region(struct card *card, u64 bytes, char *host)
{
	unsigned int tried = 0;
	const char *path;
	int file;

	do {
		card->last_region = (card->last_region + 1) % MAX_REGIONS;
		if (tried++ == MAX_REGIONS || bytes >> REGION_BITS)
			return fail_quietly(ENOMEM);
	} while (card->regions[card->last_region].bytes);
	path = path_of(card->index, card->last_region);
	unlink(path);
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	check_host(file >= 0 && !ftruncate(file, bytes), "create a region");
	if (host) {
		memcpy(view_of(card->index, card->last_region), host, bytes);
		check_host(mmap(host, bytes, READ_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == host,
			   "share host memory");
	}
	close(file);
	card->regions[card->last_region] = (struct region){ bytes, host };
	return 0;
}

/* Returns false if the program has freed or replaced the pages that it mapped. */
static bool is_still_mapped(const struct region *region, char *view)
{
	bool follows;

	if (msync(region->host, region->bytes, MS_ASYNC))
		return false;
	store_release(*view, ~*region->host);
	follows = load_acquire(*region->host) == *view;
	store_release(*view, ~*view);
	return follows;
}

static void return_pages(const struct region *region, char *view)
{
	char *copy;

	if (!is_still_mapped(region, view)) {
		violation(EFAULT, "host memory was freed before it was unmapped");
		return;
	}
	copy = mmap(NULL, region->bytes, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check_host(copy != MAP_FAILED, "copy host memory");
	memcpy(copy, view, region->bytes);
	check_host(mremap(copy, region->bytes, region->bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
			  region->host) == region->host,
		   "return host memory");
}

static void destroy_region(struct card *card, unsigned int index)
{
	struct region *region = &card->regions[index];

	if (region->host)
		return_pages(region, view_of(card->index, index));
	else
		card->dram_used -= region->bytes;
	*region = (struct region){};
	unlink(path_of(card->index, index));
	fabric->unmaps++;
	drop_stale_views();
}

static bool overlaps(const char *host, u64 bytes)
{
	for (unsigned int card = 0; card < MAX_CARDS; card++) {
		for (unsigned int i = 0; cards[card] && i < MAX_REGIONS; i++) {
			const struct region *other = &cards[card]->regions[i];

			if (other->host && host < other->host + other->bytes &&
			    other->host < host + bytes)
				return true;
		}
	}
	return false;
}

static int map_host(struct card *card, u64 *value)
{
	u64 start = value[0] % PAGE, end = start + value[2];
	char *host = (char *)(value[0] - start); /* NOLINT(performance-no-int-to-ptr) */

	if (!value[2] || value[1] || end < start)
		return violation(EINVAL, "host memory is mapped with a bad size or with a hint");
	if (msync(host, end, MS_ASYNC))
		return violation(EFAULT, "the host memory to map does not exist");
	if (overlaps(host, page_align(end)))
		return violation(EINVAL,
				 "two mappings share a page, which only a real card allows");
	if (create_region(card, page_align(end), host))
		return fail_quietly(ENOMEM);
	card->shared->regions[card->last_region] = (struct span){ start, end };
	value[0] = base_of(card->index, card->last_region) + start;
	return 0;
}

static int allocate(struct card *card, u64 *value)
{
	u64 bytes = page_align(value[0]);

	if (!bytes || value[1] || value[2])
		return violation(EINVAL, "device memory is allocated with a bad size or page size");
	if (bytes > card->config->dram - card->dram_used || create_region(card, bytes, NULL))
		return fail_quietly(ENOMEM);
	card->dram_used += bytes;
	value[0] = FIRST_HANDLE + card->last_region;
	return 0;
}

static bool is_idle_device_memory(const struct card *card, u64 index)
{
	return index < MAX_REGIONS && card->regions[index].bytes &&
	       !card->shared->regions[index].end;
}

static int map_device(struct card *card, u64 *value)
{
	u64 index = value[1] - FIRST_HANDLE;

	if (value[0] || !is_idle_device_memory(card, index))
		return violation(EINVAL, "the handle to map is unknown or mapped, or has a hint");
	card->shared->regions[index].end = card->regions[index].bytes;
	value[0] = base_of(card->index, index);
	return 0;
}

static int free_device(struct card *card, u64 handle)
{
	if (!is_idle_device_memory(card, handle - FIRST_HANDLE))
		return violation(EINVAL, "the handle to free is unknown or still mapped");
	destroy_region(card, handle - FIRST_HANDLE);
	return 0;
}

static int unmap_either(struct card *card, u64 address)
{
	unsigned int index = region_of(address);
	struct span *span = &card->shared->regions[index];

	if (!span->end || address != base_of(card->index, index) + span->start)
		return violation(EINVAL, "the address to unmap is not one that a map returned");
	*span = (struct span){};
	if (card->regions[index].host)
		destroy_region(card, index);
	return 0;
}

int memory_call(struct card *card, struct memory_call *call)
{
	if (call->zero)
		return violation(EINVAL, "the memory ioctl has a context or an element count");
	if (call->op == MEMORY_MAP && call->flags == MEMORY_HOST)
		return map_host(card, call->value);
	if (call->op == MEMORY_ALLOC && call->flags <= 1)
		return allocate(card, call->value);
	if (call->op == MEMORY_MAP && !call->flags)
		return map_device(card, call->value);
	if (call->op == MEMORY_UNMAP && !call->flags)
		return unmap_either(card, call->value[0]);
	if (call->op == MEMORY_FREE && !call->flags)
		return free_device(card, call->value[0]);
	return violation(EINVAL, "unknown memory operation %u with flags %#x", call->op,
			 call->flags);
}

/* Returns how many regions were left. */
unsigned int memory_release(struct card *card)
{
	unsigned int left = 0;

	for (unsigned int i = 0; i < MAX_REGIONS; i++) {
		if (card->regions[i].bytes) {
			destroy_region(card, i);
			left++;
		}
	}
	return left;
}
