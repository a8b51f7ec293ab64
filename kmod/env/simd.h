/* SPDX-License-Identifier: GPL-2.0 */
/* When the engine may use vector registers. userspace/env/simd.h is this file's twin. */
#ifndef RKP_ENV_SIMD_H
#define RKP_ENV_SIMD_H

#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#define RKP_HAVE_AVX2

/* The compiler keeps nothing in these registers, and refuses to be told about them. */
#define RKP_AVX2_CLOBBERS "cc", "memory"

/*
 * Returns false if this CPU has no AVX2, or this context has interrupted another user of the FPU.
 * Otherwise preemption is off until rkp_avx2_end(). A softirq may call this too.
 */
static inline bool rkp_avx2_begin(void)
{
	if (!boot_cpu_has(X86_FEATURE_AVX2) || !boot_cpu_has(X86_FEATURE_AVX) || !irq_fpu_usable())
		return false;
	kernel_fpu_begin();
	return true;
}

static inline void rkp_avx2_end(void)
{
	kernel_fpu_end();
}
#endif

#endif /* RKP_ENV_SIMD_H */
