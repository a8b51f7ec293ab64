// SPDX-License-Identifier: GPL-2.0
#include "shapes.h"

#define TESTS_IN_A_SET BITS_PER_LONG_LONG

/* A parameter is its number plus 1, as NULL ends the list. */
const void *shape_next(const struct shape *shapes, size_t count, const void *previous,
		       char *description)
{
	for (uintptr_t i = (uintptr_t)previous; i < count * TESTS_IN_A_SET; i++) {
		const struct shape *shape = &shapes[i / TESTS_IN_A_SET];
		u32 test = i % TESTS_IN_A_SET;

		if (!(shape->tests & BIT_ULL(test)))
			continue;
		snprintf(description, KUNIT_PARAM_DESC_SIZE, "%s %s", rkp_test_names[test],
			 shape->name);
		return (void *)(i + 1);
	}
	return NULL;
}

static u32 fitting_size(const struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	if (test->one_word || (rkp_op_is_atomic(test->op) && spec->size != sizeof(u32)))
		return sizeof(u64);
	if (test->flood)
		return round_up(spec->size, sizeof(u64));
	return spec->size ?: spec->test == TEST(WRITE_LAT) || test->op == RKP_OP_STREAM;
}

/* Take out what the test has no use for. */
void shape_fit(struct rkp_spec *spec)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	spec->size = fitting_size(spec);
	if (rkp_test_is_latency(spec->test) || rkp_op_is_atomic(test->op) || rkp_op_is_io(test->op))
		spec->bidirectional = 0;
	if (test->pattern != RKP_PATTERN_BANDWIDTH)
		spec->queue.post_list = 1;
	if (test->pattern == RKP_PATTERN_REQUEST)
		spec->queue.cq_mod = 1;
	if (rkp_op_is_atomic(test->op) && !rkp_spec_has_native_atomic(spec))
		spec->atomic.emulate = 1;
}

/* Run the shape and the test that are the parameter. */
struct rig *shape_run(struct kunit *test, const struct shape *shapes)
{
	uintptr_t number = (uintptr_t)test->param_value - 1;
	struct rig *rig = test->priv;

	rig->spec.test = number % TESTS_IN_A_SET;
	rig_configure(rig, &shapes[number / TESTS_IN_A_SET].changes);
	shape_fit(&rig->spec);
	rig_run(rig);
	return rig;
}

/* From the seed that is the parameter: each of @tests in turn, and what any test takes. */
void shape_draw(struct kunit *test, struct rnd_state *random, u64 tests)
{
	struct rig *rig = test->priv;
	struct rkp_spec *spec = &rig->spec;

	for (u32 skip = (uintptr_t)test->param_value % hweight64(tests); skip; skip--)
		tests &= tests - 1;
	spec->test = __ffs64(tests);
	draw_begin(test, random);
	spec->iterations = draw(random, 1, 30);
	spec->warmup = draw(random, 0, 3);
	spec->queue.tx_depth = draw(random, 1, draw(random, 0, 1) ? 12 : 3);
	spec->queue.rx_depth = draw(random, 1, draw(random, 0, 1) ? 40 : 4);
	spec->queue.post_list = draw(random, 1, spec->queue.tx_depth);
	spec->queue.cq_mod = draw(random, 1, spec->queue.tx_depth);
	spec->queue.inline_size = draw(random, 0, 1) * 64;
	spec->qps = draw(random, 1, 3);
	spec->bidirectional = draw(random, 0, 1);
	spec->verify = draw(random, 0, 1);
	rig->mock->script.coherent = draw(random, 0, 1);
}
