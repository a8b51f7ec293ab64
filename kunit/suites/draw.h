/* SPDX-License-Identifier: GPL-2.0 */
/* Random choices that are the same in every run. */
#ifndef RKP_KUNIT_DRAW_H
#define RKP_KUNIT_DRAW_H

#include <kunit/test.h>
#include <linux/prandom.h>

#include "engine/verify/payload.h"

/* Defines next_seed(), which gives a test the parameters 1 to @count. */
#define SEEDS_PARAM(count)                                                    \
	static const void *next_seed(const void *previous, char *description) \
	{                                                                     \
		return draw_next_seed(previous, description, count);          \
	}

#define DRAW_FROM(random, array) ((array)[draw(random, 0, ARRAY_SIZE(array) - 1)])

static inline const void *draw_next_seed(const void *previous, char *description, u32 count)
{
	uintptr_t seed = (uintptr_t)previous + 1;

	snprintf(description, KUNIT_PARAM_DESC_SIZE, "seed %lu", seed);
	return seed <= count ? (void *)seed : NULL;
}

static inline void draw_begin(struct kunit *test, struct rnd_state *random)
{
	prandom_seed_state(random, rkp_mix((uintptr_t)test->param_value));
}

static inline u32 draw(struct rnd_state *random, u32 least, u32 most)
{
	return least + prandom_u32_state(random) % (most - least + 1);
}

static inline u64 draw_word(struct rnd_state *random)
{
	return rkp_mix(prandom_u32_state(random));
}

#endif /* RKP_KUNIT_DRAW_H */
