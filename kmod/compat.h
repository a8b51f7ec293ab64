/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that the module builds on. */
#ifndef RKP_COMPAT_H
#define RKP_COMPAT_H

#include <linux/mmzone.h>
#include <linux/version.h>

#define RKP_KERNEL_BEFORE(major, minor)                                        \
	(LINUX_VERSION_MAJOR == (major) ? LINUX_VERSION_PATCHLEVEL < (minor) : \
					  LINUX_VERSION_MAJOR < (major))

#if RKP_KERNEL_BEFORE(6, 12)
#include <asm/unaligned.h>
#else
#include <linux/unaligned.h>
#endif

/* MAX_ORDER was exclusive until 6.4, and was renamed in 6.8. */
#if defined(MAX_PAGE_ORDER)
#define RKP_MAX_PAGE_ORDER MAX_PAGE_ORDER
#else
#define RKP_MAX_PAGE_ORDER ilog2(MAX_ORDER_NR_PAGES)
#endif

/* From 6.2 the plain calls expect the buffer's reservation lock to be held. */
#if RKP_KERNEL_BEFORE(6, 2)
#define dma_buf_vmap_unlocked dma_buf_vmap
#define dma_buf_vunmap_unlocked dma_buf_vunmap
#endif

/* A namespace became a string in 6.13. */
#if RKP_KERNEL_BEFORE(6, 13)
#define RKP_DMA_BUF_NAMESPACE DMA_BUF
#else
#define RKP_DMA_BUF_NAMESPACE "DMA_BUF"
#endif

/*
 * The generated policies, which include this file after <net/netlink.h>, have const ranges.
 * Older kernels declare the pointer without const, although they never write through it.
 */
#ifdef NLA_POLICY_FULL_RANGE
#undef NLA_POLICY_FULL_RANGE
#define NLA_POLICY_FULL_RANGE(nla_type, limits)                                \
	{                                                                      \
		.type = (nla_type), .validation_type = NLA_VALIDATE_RANGE_PTR, \
		.range = (typeof_member(struct nla_policy, range))(limits)     \
	}
#endif

#endif /* RKP_COMPAT_H */
