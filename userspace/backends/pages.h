/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Host memory for a job's areas, allocated as the module would. */
#ifndef RKP_BACKENDS_PAGES_H
#define RKP_BACKENDS_PAGES_H

#include "env.h"

struct rkp_pages {
	void *cpu;
	void *mapping;
	size_t mapped;
};

long rkp_pages_allocate(struct rkp_pages *pages, u64 bytes, const char *device);
void rkp_pages_free(struct rkp_pages *pages);

#endif /* RKP_BACKENDS_PAGES_H */
