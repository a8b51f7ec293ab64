/* SPDX-License-Identifier: GPL-2.0 */
/* Test parameters for the fixture: specs from a table, or random ones. */
#ifndef RKP_KUNIT_SPEC_CASES_H
#define RKP_KUNIT_SPEC_CASES_H

#include "rand.h"
#include "fixture.h"

#define ONLY(name) BIT_ULL(TEST(name))
#define TESTS(first, last) GENMASK_ULL(TEST(last), TEST(first))

#define ATOMICS TESTS(ADD_LAT, CSWAP_BW)
#define TAGS TESTS(TAG_LAT, TAG_SYNC_BW)
#define STREAMS TESTS(STREAM_LAT, STREAM_BW)
#define FLOODS TESTS(FLOOD_PUT, FLOOD_G)
#define IOS TESTS(IO_READ_LAT, IO_WRITE_BW)
#define MIXED_IOS TESTS(IO_RW_LAT, IO_RW_BW)

/* The _bw tests. */
#define BANDWIDTH                                                                                  \
	(ONLY(SEND_BW) | ONLY(SEND_IMM_BW) | ONLY(WRITE_BW) | ONLY(WRITE_IMM_BW) | ONLY(READ_BW) | \
	 ONLY(ADD_BW) | ONLY(FADD_BW) | ONLY(SWAP_BW) | ONLY(CSWAP_BW) | ONLY(TAG_BW) |            \
	 ONLY(TAG_SYNC_BW) | ONLY(STREAM_BW) | ONLY(IO_READ_BW) | ONLY(IO_WRITE_BW))

static inline bool test_is_in(const struct rkp_spec *spec, u64 tests)
{
	return BIT_ULL(spec->test) & tests;
}

/* This makes a tagged message of the default size use rendezvous. */
#define RENDEZVOUS .tag.eager_limit = (MSG_SIZE - 1)

struct spec_case {
	const char *name;
	u64 tests;
	struct rkp_spec changes;
};

/* Defines <table>_gen_params(), which yields each row of @table with each of its tests. */
#define SPEC_CASES_PARAM(table)                                                         \
	static const void *table##_gen_params(const void *previous, char *description)  \
	{                                                                               \
		return spec_case_next(table, ARRAY_SIZE(table), previous, description); \
	}

const void *spec_case_next(const struct spec_case *rows, size_t count, const void *previous,
			   char *description);
void spec_fit_to_test(struct rkp_spec *spec);
struct fixture *spec_case_run(struct kunit *test, const struct spec_case *rows);
void spec_randomize(struct kunit *test, struct rnd_state *random, u64 tests);

#endif /* RKP_KUNIT_SPEC_CASES_H */
