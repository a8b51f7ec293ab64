/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ordering against a device, for which the C11 fences are too weak on some processors. */
#ifndef RKP_BACKENDS_HBLDV_BARRIERS_H
#define RKP_BACKENDS_HBLDV_BARRIERS_H

#include "env.h"

/* Every earlier load and store comes before a store to a register. */
static __always_inline void rkp_before_register(void)
{
#if defined(__x86_64__)
	/* Only streaming stores could be late, and libc makes them. */
	asm volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
	asm volatile("dmb osh" ::: "memory");
#else
	__sync_synchronize();
#endif
}

/* The load of a word that the device wrote comes before the loads that it permits. */
static __always_inline void rkp_after_device_word(void)
{
#if defined(__x86_64__)
	asm volatile("" ::: "memory");
#elif defined(__aarch64__)
	asm volatile("dmb oshld" ::: "memory");
#else
	__sync_synchronize();
#endif
}

static __always_inline u32 rkp_device_word(const volatile __le32 *word)
{
	return le32toh(*word);
}

#endif /* RKP_BACKENDS_HBLDV_BARRIERS_H */
