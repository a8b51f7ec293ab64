/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the engine needs from libc. kmod/env/env.h is the kernel's version, and documents each call.
 */
#ifndef RKP_ENV_ENV_H
#define RKP_ENV_ENV_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <linux/types.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define U32_MAX ((u32)~0U)
#define U64_MAX ((u64)~0ULL)
#define SZ_1K 0x400
#define SZ_4K 0x1000
#define SZ_64K 0x10000
#define SZ_128K 0x20000
#define SZ_1M 0x100000
#define SZ_1G 0x40000000
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define __force
#define noinline __attribute__((__noinline__))
#define __printf(string, first) __attribute__((__format__(printf, string, first)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
/* clang-format off */
#define DIV_ROUND_UP(x, by) (((x) + (by) - 1) / (by))
#define ALIGN(x, to) (((x) + (to) - 1) / (to) * (to))
#define sizeof_field(type, member) sizeof(((type *)0)->member)
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
/* clang-format on */

/* Unlike the kernel's, these evaluate their arguments twice. */
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min_t(type, a, b) min((type)(a), (type)(b))
#define max_t(type, a, b) max((type)(a), (type)(b))

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)

#define cpu_to_le32 htole32
#define le32_to_cpu le32toh
#define cpu_to_le64 htole64
#define le64_to_cpu le64toh
#define cpu_to_be32 htobe32
#define be32_to_cpu be32toh

static inline u64 get_unaligned_le64(const void *from)
{
	u64 value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

static inline void put_unaligned_le64(u64 value, void *to)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}

static inline int fls64(u64 x)
{
	return x ? (__builtin_clzll(x) ^ 63) + 1 : 0;
}

static inline bool is_power_of_2(u64 x)
{
	return x && !(x & (x - 1));
}

static inline u64 div_u64_rem(u64 dividend, u32 divisor, u32 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

static inline u64 mul_u64_u64_div_u64(u64 a, u64 b, u64 divisor)
{
#ifdef __SIZEOF_INT128__
	return (__uint128_t)a * b / divisor;
#else
	return (u64)((long double)a * b / divisor);
#endif
}

static inline void *rkp_calloc(size_t count, size_t size)
{
	return calloc(count, size);
}

static inline void rkp_free(void *memory)
{
	free(memory);
}

#define RKP_DMA_MAY_NEED_SYNC false

static inline u32 rkp_page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static inline u64 rkp_read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline u64 rkp_clock_ns(void)
{
	return rkp_read_clock(CLOCK_MONOTONIC);
}

static inline u64 rkp_thread_cpu_ns(void)
{
	return rkp_read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static inline u32 rkp_random(void)
{
	u32 value;

	if (getentropy(&value, sizeof(value)))
		abort();
	return value;
}

static inline void rkp_cond_resched(void)
{
}

static inline void rkp_yield(void)
{
	sched_yield();
}

static inline void rkp_yield_if_realtime(void)
{
	int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

	if (policy == SCHED_FIFO || policy == SCHED_RR)
		sched_yield();
}

/* Tracepoints exist only in the kernel. */
static inline void trace_rdmakperf_job_state(u32 id, const char *state)
{
}

static inline void trace_rdmakperf_job_error(u32 id, const char *step, const char *cause, u32 code)
{
}

struct rkp_monitor {
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

static inline void rkp_monitor_init(struct rkp_monitor *monitor)
{
	pthread_mutex_init(&monitor->lock, NULL);
	pthread_cond_init(&monitor->changed, NULL);
}

static inline void rkp_monitor_lock(struct rkp_monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);
}

static inline void rkp_monitor_unlock(struct rkp_monitor *monitor)
{
	pthread_mutex_unlock(&monitor->lock);
}

static inline void rkp_monitor_wake(struct rkp_monitor *monitor)
{
	pthread_cond_broadcast(&monitor->changed);
}

static inline void rkp_monitor_wait(struct rkp_monitor *monitor)
{
	pthread_cond_wait(&monitor->changed, &monitor->lock);
}

#endif /* RKP_ENV_ENV_H */
