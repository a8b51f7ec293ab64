/* SPDX-License-Identifier: GPL-2.0 */
/* Specs for the rig, from a table or at random, each for a set of tests. */
#ifndef RKP_KUNIT_SHAPES_H
#define RKP_KUNIT_SHAPES_H

#include "draw.h"
#include "rig.h"

#define ONLY(name) BIT_ULL(TEST(name))
#define TESTS(first, last) GENMASK_ULL(TEST(last), TEST(first))

#define ATOMICS TESTS(ADD_LAT, CSWAP_BW)
#define TAGS TESTS(TAG_LAT, TAG_SYNC_BW)
#define STREAMS TESTS(STREAM_LAT, STREAM_BW)
#define FLOODS TESTS(FLOOD_PUT, FLOOD_G)
#define IOS TESTS(IO_READ_LAT, IO_WRITE_BW)

/* Except in the floods, each _lat test is followed by its _bw test. */
#define BANDWIDTH ((TESTS(SEND_LAT, STREAM_BW) | IOS) & 0xaaaaaaaaaaaaaaaaULL)

/* For a tagged message of the default size. */
#define RENDEZVOUS .tag.eager_limit = (RIG_SIZE - 1)

struct shape {
	const char *name;
	u64 tests;
	struct rkp_spec changes;
};

/* Defines next_of_<table>(), which gives a test each shape with each of its tests. */
#define SHAPES_PARAM(table)                                                         \
	static const void *next_of_##table(const void *previous, char *description) \
	{                                                                           \
		return shape_next(table, ARRAY_SIZE(table), previous, description); \
	}

const void *shape_next(const struct shape *shapes, size_t count, const void *previous,
		       char *description);
void shape_fit(struct rkp_spec *spec);
struct rig *shape_run(struct kunit *test, const struct shape *shapes);
void shape_draw(struct kunit *test, struct rnd_state *random, u64 tests);

#endif /* RKP_KUNIT_SHAPES_H */
