/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that the module builds on. compat/probes.c finds HAVE_*. */
#ifndef RKP_COMPAT_H
#define RKP_COMPAT_H

#include <linux/mm.h>
#include <net/genetlink.h>

#include "probes.h"

#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* MAX_ORDER was exclusive until 6.4, and was renamed in 6.8. */
#ifdef MAX_PAGE_ORDER
#define RKP_MAX_PAGE_ORDER MAX_PAGE_ORDER
#else
#define RKP_MAX_PAGE_ORDER ilog2(MAX_ORDER_NR_PAGES)
#endif

/* Without the flag, a workqueue is per-CPU by default. */
#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/* Without this macro, the extended ack has no field to name a missing attribute. */
#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type)                                            \
	({                                                                         \
		if (!(info)->attrs[type])                                          \
			GENL_SET_ERR_MSG(info, "a required attribute is missing"); \
		!(info)->attrs[type];                                              \
	})
#endif

/*
 * The generated policies have const ranges. Older kernels declare the pointer without const,
 * although they never write through it.
 */
#undef NLA_POLICY_FULL_RANGE
#define NLA_POLICY_FULL_RANGE(nla_type, limits)      \
	{ .type = (nla_type),                        \
	  .validation_type = NLA_VALIDATE_RANGE_PTR, \
	  .range = (typeof_member(struct nla_policy, range))(limits) }

#endif /* RKP_COMPAT_H */
