/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* MMIO stores. The tests replace this file through the include path, to reach their model. */
#ifndef RKP_BACKENDS_HBLDV_STORE_H
#define RKP_BACKENDS_HBLDV_STORE_H

#include "env.h"

static __always_inline void rkp_store32(volatile void *address, u32 value)
{
	*(volatile __le32 *)address = htole32(value);
}

static __always_inline void rkp_store64(volatile void *address, u64 value)
{
	*(volatile __le64 *)address = htole64(value);
}

#endif /* RKP_BACKENDS_HBLDV_STORE_H */
