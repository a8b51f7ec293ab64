// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Records the progress of a bandwidth test, and afterwards finds its fastest span. */
#include "engine/core/peak.h"

/* The time for one message is kept in fractions of a nanosecond. */
#define FRACTIONS 256

/* Clearing the marks also takes their page faults out of the run. */
void rkp_peak_begin(struct rkp_peak *peak, u64 messages)
{
	memset(peak->marks, 0, peak->capacity * sizeof(*peak->marks));
	peak->spacing = 1 + mul_u64_u64_div_u64(2 * messages, 1, peak->capacity);
	peak->count = 0;
	peak->posted = 0;
	peak->completed = 0;
}

/* Call this after counting completions, and before posting. */
void rkp_peak_mark(struct rkp_peak *peak, u64 now_ns)
{
	if (peak->count) {
		struct rkp_peak_mark *last = &peak->marks[peak->count - 1];
		u64 events = peak->posted - last->posted + peak->completed - last->completed;

		if (!events)
			last->last_ns = now_ns;
		if (events < peak->spacing || peak->count == peak->capacity)
			return;
	}
	peak->marks[peak->count++] =
		(struct rkp_peak_mark){ now_ns, now_ns, peak->posted, peak->completed };
}

/* Returns how far @messages at the time @ns are behind a run that takes @pace for each. */
static long long lag(const struct rkp_peak *peak, u64 ns, u64 messages, u64 pace)
{
	return (long long)((ns - peak->marks->first_ns) * FRACTIONS - messages * pace);
}

/* Finds the span that gains the most on @pace, and returns false if none gains. */
static bool find_gain(const struct rkp_peak *peak, u64 pace, u64 *messages, u64 *ns)
{
	const struct rkp_peak_mark *end, *next = peak->marks, *start = next;
	long long start_lag = lag(peak, start->last_ns, start->posted, pace), most = 0;

	for (end = peak->marks; end < peak->marks + peak->count; end++) {
		long long gain;

		for (; next->posted < end->completed; next++) {
			long long next_lag = lag(peak, next->last_ns, next->posted, pace);

			if (next_lag > start_lag) {
				start = next;
				start_lag = next_lag;
			}
		}
		gain = start_lag - lag(peak, end->first_ns, end->completed, pace);
		if (gain > most && start < next && end->first_ns > start->last_ns) {
			most = gain;
			*messages = end->completed - start->posted;
			*ns = end->first_ns - start->last_ns;
		}
	}
	return most;
}

/*
 * Replaces the @messages and @ns of the whole run with those of its fastest span. A span that
 * gains on the best pace so far sets a better one, and a few such passes reach the best of all.
 */
void rkp_peak_find(const struct rkp_peak *peak, u64 *messages, u64 *ns)
{
	if (!peak->count || !*messages)
		return;
	while (find_gain(peak, mul_u64_u64_div_u64(*ns, FRACTIONS, *messages), messages, ns))
		rkp_cond_resched();
}
