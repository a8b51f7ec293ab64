// SPDX-License-Identifier: GPL-2.0
/*
 * Each section is compiled alone against the kernel's headers, and HAVE_NAME is defined if it
 * compiles. Distributions backport interfaces, so a version number does not tell.
 */
#if defined(PROBE_HEADERS)
/* If even this fails, the fault is in the compiler or the headers, and not in the kernel's age. */
#include <rdma/ib_verbs.h>

#elif defined(PROBE_BASELINE)
/* The newest interfaces that the module cannot do without. */
#include <linux/kthread.h>
#include <net/genetlink.h>
#include <rdma/rdma_cm.h>

void *probe[] = { kthread_use_mm, rdma_lock_handler, (void *)offsetof(struct genl_ops, policy) };
u64 range = NLA_VALIDATE_RANGE_PTR;

#elif defined(PROBE_LINUX_UNALIGNED_H)
#include <linux/unaligned.h>

#elif defined(PROBE_RDMA_SET_MIN_RNR_TIMER)
#include <rdma/rdma_cm.h>

void *probe = rdma_set_min_rnr_timer;

#elif defined(PROBE_IB_DEVICE_SG_GAPS_REG)
#include <rdma/ib_verbs.h>

u64 probe = IB_DEVICE_SG_GAPS_REG;

#elif defined(PROBE_WQ_PERCPU)
#include <linux/workqueue.h>

int probe = WQ_PERCPU;

#elif defined(PROBE_DMA_BUF)
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/iosys-map.h>

static_assert(IS_ENABLED(CONFIG_DMA_SHARED_BUFFER));
int (*probe)(struct dma_buf *dmabuf, struct iosys_map *map) = dma_buf_vmap;
int usage = DMA_RESV_USAGE_KERNEL;

#elif defined(PROBE_DMA_BUF_VMAP_UNLOCKED)
#include <linux/dma-buf.h>

void *probe = dma_buf_vmap_unlocked;

#elif defined(PROBE_DMA_BUF_INVALIDATE_MAPPINGS)
#include <linux/dma-buf.h>

struct dma_buf_attach_ops probe = { .invalidate_mappings = NULL };

#elif defined(PROBE_QUOTED_IMPORT_NS)
/* Where the macro adds the quotes itself, the string comes out longer. */
#include <linux/module.h>

#undef MODULE_INFO
#define MODULE_INFO(tag, info) static_assert(sizeof(info) == sizeof("A"))
MODULE_IMPORT_NS("A");
#endif
