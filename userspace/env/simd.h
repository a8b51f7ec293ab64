/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When the engine may use vector registers. kmod/env/simd.h is the kernel's version. */
#ifndef RKP_ENV_SIMD_H
#define RKP_ENV_SIMD_H

#ifdef __x86_64__
#include <stdbool.h>

#define RKP_HAVE_AVX2

/* VZEROUPPER changes every register. */
#define RKP_AVX2_CLOBBERS                                                                       \
	"cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
		"xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

static inline bool rkp_avx2_begin(void)
{
	return __builtin_cpu_supports("avx2");
}

static inline void rkp_avx2_end(void)
{
}
#endif

#endif /* RKP_ENV_SIMD_H */
