/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Filling and checking payloads with vector instructions, where the CPU and the context allow them.
 * Each function takes a run of whole words, and returns how many of its bytes it has filled or
 * found right. That may be none, and the caller does the rest. The loops are in assembly, so that
 * both worlds run the same instructions whatever their compilers' options.
 */
#ifndef RKP_ENGINE_VERIFY_VECTOR_H
#define RKP_ENGINE_VERIFY_VECTOR_H

#include "engine/verify/payload.h"
#include "simd.h"

#ifdef RKP_HAVE_AVX2

/* One pass of a loop takes four registers. */
#define RKP_VECTOR_PASS 128U

/* For less, taking the FPU costs the kernel more than the vectors save. */
#define RKP_VECTOR_MIN 512U

/* clang-format off */

/* This puts the first 16 words in YMM0 to YMM3, and 16 steps in each word of YMM4. */
#define RKP_AVX2_FIRST_PASS					\
	"vmovq %[first], %%xmm0\n\t"				\
	"vmovq %[step], %%xmm4\n\t"				\
	"vpbroadcastq %%xmm0, %%ymm0\n\t"			\
	"vpbroadcastq %%xmm4, %%ymm4\n\t"			\
	"vpslldq $8, %%ymm4, %%ymm1\n\t"			\
	"vpaddq %%ymm1, %%ymm0, %%ymm0\n\t"			\
	"vpaddq %%ymm4, %%ymm4, %%ymm4\n\t"			\
	"vperm2i128 $8, %%ymm4, %%ymm4, %%ymm1\n\t"		\
	"vpaddq %%ymm1, %%ymm0, %%ymm0\n\t"			\
	"vpaddq %%ymm4, %%ymm4, %%ymm4\n\t"			\
	"vpaddq %%ymm4, %%ymm0, %%ymm1\n\t"			\
	"vpaddq %%ymm4, %%ymm4, %%ymm4\n\t"			\
	"vpaddq %%ymm4, %%ymm0, %%ymm2\n\t"			\
	"vpaddq %%ymm4, %%ymm1, %%ymm3\n\t"			\
	"vpaddq %%ymm4, %%ymm4, %%ymm4\n\t"

#define RKP_AVX2_NEXT_PASS					\
	"vpaddq %%ymm4, %%ymm0, %%ymm0\n\t"			\
	"vpaddq %%ymm4, %%ymm1, %%ymm1\n\t"			\
	"vpaddq %%ymm4, %%ymm2, %%ymm2\n\t"			\
	"vpaddq %%ymm4, %%ymm3, %%ymm3\n\t"			\
	"sub $-128, %[at]\n\t"					\
	"cmp %[end], %[at]\n\t"					\
	"jb 1b\n\t"

static __always_inline u32 rkp_vector_fill(void *at, u32 length, struct rkp_payload_seq seq)
{
	if (length < RKP_VECTOR_MIN || !rkp_avx2_begin())
		return 0;
	length -= length % RKP_VECTOR_PASS;
	asm volatile(RKP_AVX2_FIRST_PASS
		     ".p2align 5\n"
		     "1:\n\t"
		     "vmovdqu %%ymm0, (%[at])\n\t"
		     "vmovdqu %%ymm1, 32(%[at])\n\t"
		     "vmovdqu %%ymm2, 64(%[at])\n\t"
		     "vmovdqu %%ymm3, 96(%[at])\n\t"
		     RKP_AVX2_NEXT_PASS
		     "vzeroupper"
		     : [at] "+&r" (at)
		     : [end] "r" (at + length), [first] "r" (seq.first), [step] "r" (seq.step)
		     : RKP_AVX2_CLOBBERS);
	rkp_avx2_end();
	return length;
}

/* This collects the wrong bits in YMM5, so it cannot say where they were. It then returns 0. */
static __always_inline u32 rkp_vector_check(const void *at, u32 length, struct rkp_payload_seq seq)
{
	bool right;

	if (length < RKP_VECTOR_MIN || !rkp_avx2_begin())
		return 0;
	length -= length % RKP_VECTOR_PASS;
	asm volatile(RKP_AVX2_FIRST_PASS
		     "vpxor %%ymm5, %%ymm5, %%ymm5\n\t"
		     ".p2align 5\n"
		     "1:\n\t"
		     "vpxor (%[at]), %%ymm0, %%ymm6\n\t"
		     "vpxor 32(%[at]), %%ymm1, %%ymm7\n\t"
		     "vpor %%ymm7, %%ymm6, %%ymm6\n\t"
		     "vpxor 64(%[at]), %%ymm2, %%ymm7\n\t"
		     "vpor %%ymm7, %%ymm6, %%ymm6\n\t"
		     "vpxor 96(%[at]), %%ymm3, %%ymm7\n\t"
		     "vpor %%ymm7, %%ymm6, %%ymm6\n\t"
		     "vpor %%ymm6, %%ymm5, %%ymm5\n\t"
		     RKP_AVX2_NEXT_PASS
		     "vptest %%ymm5, %%ymm5\n\t"
		     "setz %[right]\n\t"
		     "vzeroupper"
		     : [at] "+&r" (at), [right] "=q" (right)
		     : [end] "r" (at + length), [first] "r" (seq.first), [step] "r" (seq.step)
		     : RKP_AVX2_CLOBBERS);
	rkp_avx2_end();
	return right ? length : 0;
}

/* clang-format on */

#else

static inline u32 rkp_vector_fill(void *at, u32 length, struct rkp_payload_seq seq)
{
	return 0;
}

static inline u32 rkp_vector_check(const void *at, u32 length, struct rkp_payload_seq seq)
{
	return 0;
}

#endif

#endif /* RKP_ENGINE_VERIFY_VECTOR_H */
