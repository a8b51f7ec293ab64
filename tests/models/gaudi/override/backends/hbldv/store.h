/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* This replaces the product's file. Plain memory would keep only the last store to a FIFO. */
#ifndef RKP_BACKENDS_HBLDV_STORE_H
#define RKP_BACKENDS_HBLDV_STORE_H

#include "env.h"

void gaudi_model_store(volatile void *address, uint64_t value, unsigned int bytes);

static __always_inline void rkp_store32(volatile void *address, u32 value)
{
	gaudi_model_store(address, value, sizeof(value));
}

static __always_inline void rkp_store64(volatile void *address, u64 value)
{
	gaudi_model_store(address, value, sizeof(value));
}

#endif /* RKP_BACKENDS_HBLDV_STORE_H */
