// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backends/pages.h"
#include "engine/spec/setup.h"
#include "host.h"

/* From Linux 6.1, before libc's headers had it. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

static void prefer_node(const struct rkp_pages *pages, u64 node)
{
	unsigned long nodes;

	if (node >= 8 * sizeof(nodes))
		return;
	nodes = BIT(node);
	syscall(SYS_mbind, pages->mapping, pages->mapped, MPOL_PREFERRED, &nodes,
		8 * sizeof(nodes) + 1, 0);
}

/* Collapsing works however this machine sets huge pages up, and tells whether it did. */
static bool make_huge(void *cpu, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += RKP_HUGE_PAGE)
		*(char *)(cpu + offset) = 0;
	return !madvise(cpu, bytes, MADV_COLLAPSE);
}

/* Zeroed, and near @device. Returns the size of the pages, or a negative errno. */
long rkp_pages_allocate(struct rkp_pages *pages, u64 bytes, const char *device)
{
	size_t base = sysconf(_SC_PAGESIZE), page = bytes >= RKP_HUGE_PAGE ? RKP_HUGE_PAGE : base;
	size_t length = ALIGN(bytes, page);
	void *mapping = mmap(NULL, length + page - base, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		return -errno;
	pages->mapping = mapping;
	pages->mapped = length + page - base;
	pages->cpu = mapping + (-(uintptr_t)mapping & (page - 1));
	prefer_node(pages, rkp_device_numa_node(device));
	if (page != base)
		return make_huge(pages->cpu, length) ? page : base;
	madvise(mapping, length, MADV_NOHUGEPAGE);
	return base;
}

void rkp_pages_free(struct rkp_pages *pages)
{
	if (pages->mapping)
		munmap(pages->mapping, pages->mapped);
}
