/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded numbers, so that a failure can be repeated. */
#ifndef RKP_TESTS_RANDOM_H
#define RKP_TESTS_RANDOM_H

#include "env.h"

#define random_pick(state, array) ((array)[random_below(state, ARRAY_SIZE(array))])

struct random {
	unsigned short words[3];
};

static inline struct random random_seeded(u32 seed)
{
	return (struct random){ { 0x330e, seed, seed >> 16 } };
}

static inline u64 random_u64(struct random *state)
{
	u64 high = (u32)jrand48(state->words);

	return high << 32 | (u32)jrand48(state->words);
}

static inline u64 random_below(struct random *state, u64 bound)
{
	return (random_u64(state) >> 8) % bound;
}

static inline u32 random_between(struct random *state, u32 min, u32 max)
{
	return min + random_below(state, max - min + 1ULL);
}

static inline bool one_in(struct random *state, u64 count)
{
	return !random_below(state, count);
}

/* Small numbers are as likely as large ones. */
static inline u64 random_bits(struct random *state, unsigned int most)
{
	u64 value = random_u64(state);

	return value >> (63 - random_below(state, most));
}

#endif /* RKP_TESTS_RANDOM_H */
