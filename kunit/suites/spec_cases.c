// SPDX-License-Identifier: GPL-2.0
/* Test parameters for the fixture: specs from a table, or random ones. */
#include "spec_cases.h"

#define TESTS_IN_A_SET BITS_PER_LONG_LONG

/* A parameter is its number plus 1, as NULL ends the list. */
const void *spec_case_next(const struct spec_case *rows, size_t count, const void *previous,
			   char *description)
{
	for (uintptr_t i = (uintptr_t)previous; i < count * TESTS_IN_A_SET; i++) {
		const struct spec_case *row = &rows[i / TESTS_IN_A_SET];
		u32 test = i % TESTS_IN_A_SET;

		if (!(row->tests & BIT_ULL(test)))
			continue;
		snprintf(description, KUNIT_PARAM_DESC_SIZE, "%s %s", rkp_test_names[test],
			 row->name);
		return (void *)(i + 1);
	}
	return NULL;
}

/* Changes the parameters that the spec's test would refuse. */
void spec_fit_to_test(struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	if (test->one_word || (test->atomic && spec->size != sizeof(u32)))
		spec->size = sizeof(u64);
	else if (test->flood)
		spec->size = round_up(spec->size, sizeof(u64));
	else if (!spec->size && test_is_in(spec, ONLY(WRITE_LAT) | STREAMS))
		spec->size = 1;

	if (rkp_test_is_latency(spec->test) || test_is_in(spec, ATOMICS | IOS | MIXED_IOS))
		spec->bidirectional = 0;
	if (test->pattern != RKP_PATTERN_BANDWIDTH)
		spec->queue.post_list = 1;
	if (test->pattern == RKP_PATTERN_REQUEST)
		spec->queue.cq_mod = 1;
	/* Verbs have no swap, and no atomic of 32 bits. */
	if (test->atomic &&
	    (spec->size != sizeof(u64) || test_is_in(spec, TESTS(SWAP_LAT, SWAP_BW))))
		spec->atomic.emulate = 1;
}

/* Runs the row and the test that the KUnit parameter selects. */
struct fixture *spec_case_run(struct kunit *test, const struct spec_case *rows)
{
	uintptr_t number = (uintptr_t)test->param_value - 1;
	struct fixture *fx = test->priv;

	fx->spec.test = number % TESTS_IN_A_SET;
	fixture_configure(fx, &rows[number / TESTS_IN_A_SET].changes);
	spec_fit_to_test(&fx->spec);
	fixture_run(fx);
	return fx;
}

/* The KUnit parameter is a seed. It picks one of @tests, and the options common to all. */
void spec_randomize(struct kunit *test, struct rnd_state *random, u64 tests)
{
	struct fixture *fx = test->priv;
	struct rkp_spec *spec = &fx->spec;

	for (u32 skip = (uintptr_t)test->param_value % hweight64(tests); skip; skip--)
		tests &= tests - 1;
	spec->test = __ffs64(tests);
	rand_init(test, random);
	spec->iterations = rand_range(random, 1, 30);
	spec->warmup = rand_range(random, 0, 3);
	spec->queue.tx_depth = rand_range(random, 1, rand_range(random, 0, 1) ? 12 : 3);
	spec->queue.rx_depth = rand_range(random, 1, rand_range(random, 0, 1) ? 40 : 4);
	spec->queue.post_list = rand_range(random, 1, spec->queue.tx_depth);
	spec->queue.cq_mod = rand_range(random, 1, spec->queue.tx_depth);
	spec->queue.inline_size = rand_range(random, 0, 1) * 64;
	spec->qps = rand_range(random, 1, 3);
	spec->bidirectional = rand_range(random, 0, 1);
	spec->verify = rand_range(random, 0, 1);
	fx->mock->script.coherent = rand_range(random, 0, 1);
}
