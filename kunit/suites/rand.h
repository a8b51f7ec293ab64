/* SPDX-License-Identifier: GPL-2.0 */
/* Random choices that are the same in every run. */
#ifndef RKP_KUNIT_RAND_H
#define RKP_KUNIT_RAND_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "engine/verify/payload.h"

/* Defines next_seed(), which gives a test the parameters 1 to @count. */
#define SEEDS_PARAM(count)                                                    \
	static const void *next_seed(const void *previous, char *description) \
	{                                                                     \
		return rand_next_seed(previous, description, count);          \
	}

#define RAND_PICK(random, array) ((array)[rand_range(random, 0, ARRAY_SIZE(array) - 1)])

static inline const void *rand_next_seed(const void *previous, char *description, u32 count)
{
	uintptr_t seed = (uintptr_t)previous + 1;

	snprintf(description, KUNIT_PARAM_DESC_SIZE, "seed %lu", seed);
	return seed <= count ? (void *)seed : NULL;
}

static inline void rand_init(struct kunit *test, struct rnd_state *random)
{
	prandom_seed_state(random, rkp_mix((uintptr_t)test->param_value));
}

static inline u32 rand_range(struct rnd_state *random, u32 min, u32 max)
{
	return min + prandom_u32_state(random) % (max - min + 1);
}

static inline u64 rand_u64(struct rnd_state *random)
{
	return rkp_mix(prandom_u32_state(random));
}

#endif /* RKP_KUNIT_RAND_H */
