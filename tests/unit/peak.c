// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The peak of a bandwidth test, against a search of every pair of marks. */
#include "engine/core/peak.h"
#include "unit.h"

#define MESSAGES 200

static u64 simulate(struct rkp_peak *peak, struct random *random)
{
	u64 now = 1000, depth = random_between(random, 1, 32);

	rkp_peak_begin(peak, MESSAGES);
	while (peak->completed < MESSAGES) {
		rkp_peak_mark(peak, now);
		peak->posted = min(peak->completed + depth, MESSAGES);
		now += 50 + random_bits(random, 16);
		peak->completed += random_below(random, peak->posted - peak->completed + 1);
	}
	rkp_peak_mark(peak, now);
	return now - 1000;
}

static void the_peak_is_the_best_span(void **state)
{
	struct rkp_peak_mark marks[2 * MESSAGES + 2];
	struct random random = random_seeded(1);

	for (int run = 0; run < 200; run++) {
		/* Every second run has too few marks for all that happens. */
		struct rkp_peak peak = { .marks = marks,
					 .capacity = run % 2 ? 16 : ARRAY_SIZE(marks) };
		u64 ns = simulate(&peak, &random), messages = MESSAGES;
		double best = (double)ns / MESSAGES;

		assert_in_range(peak.count, 2, peak.capacity);
		for (const struct rkp_peak_mark *end = marks; end < marks + peak.count; end++)
			for (const struct rkp_peak_mark *start = marks;
			     start->posted < end->completed; start++)
				best = fmin(best, (double)(end->first_ns - start->last_ns) /
							  (double)(end->completed - start->posted));
		rkp_peak_find(&peak, &messages, &ns);
		assert_near((double)ns / (double)messages, best, 0.001);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(the_peak_is_the_best_span),
};

TOPIC("peak", tests)
