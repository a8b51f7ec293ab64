/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the engine needs from the kernel. userspace/env/env.h is its twin, and
 * the include path picks one. Beyond the kernel's own types and helper macros,
 * the contract is the functions below.
 */
#ifndef RKP_ENV_ENV_H
#define RKP_ENV_ENV_H

#include <asm/byteorder.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/ktime.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/wait.h>

#include "compat.h"
#include "trace.h"

/* A job that finds no memory fails. It never wakes the OOM killer, nor its cgroup's. */
#define RKP_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

static inline void *rkp_calloc(size_t count, size_t size)
{
	return kvcalloc(count, size, RKP_GFP);
}

static inline void rkp_free(void *memory)
{
	kvfree(memory);
}

/* Whether registered memory may have to be synchronized for the CPU or for the device. */
#define RKP_DMA_MAY_NEED_SYNC true

static inline u32 rkp_page_size(void)
{
	return PAGE_SIZE;
}

/* This is CLOCK_MONOTONIC, in both worlds. */
static inline u64 rkp_clock_ns(void)
{
	return ktime_get_ns();
}

static inline u32 rkp_random(void)
{
	return get_random_u32();
}

/* The engine calls this where user space could be preempted, but perhaps with softirqs off. */
static inline void rkp_cond_resched(void)
{
	if (!in_softirq())
		cond_resched();
}

/* This is no good way to wait, but it is the one that matches sched_yield(). */
static inline void rkp_yield(void)
{
	yield();
}

/* A real-time thread would never leave its CPU to its owner, which has the same priority. */
static inline void rkp_yield_if_realtime(void)
{
	if (current->policy == SCHED_FIFO || current->policy == SCHED_RR)
		yield();
}

/* Between ticks, only a trip through the scheduler brings the total up to date. */
static inline u64 rkp_thread_cpu_ns(void)
{
	yield();
	return current->se.sum_exec_runtime;
}

/* A lock and a condition variable, for process context. */
struct rkp_monitor {
	spinlock_t lock; /* what it guards is up to the user */
	wait_queue_head_t changed;
};

static inline void rkp_monitor_init(struct rkp_monitor *monitor)
{
	spin_lock_init(&monitor->lock);
	init_waitqueue_head(&monitor->changed);
}

static inline void rkp_monitor_lock(struct rkp_monitor *monitor) __acquires(&monitor->lock)
{
	spin_lock(&monitor->lock);
}

static inline void rkp_monitor_unlock(struct rkp_monitor *monitor) __releases(&monitor->lock)
{
	spin_unlock(&monitor->lock);
}

static inline void rkp_monitor_wake(struct rkp_monitor *monitor)
{
	wake_up_all(&monitor->changed);
}

/* Drops the lock, sleeps until it is woken, and takes the lock again. It may return early. */
static inline void rkp_monitor_wait(struct rkp_monitor *monitor) __must_hold(&monitor->lock)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(&monitor->changed, &wait, TASK_IDLE);
	spin_unlock(&monitor->lock);
	schedule();
	finish_wait(&monitor->changed, &wait);
	spin_lock(&monitor->lock);
}

#endif /* RKP_ENV_ENV_H */
