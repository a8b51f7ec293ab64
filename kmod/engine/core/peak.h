/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The peak of a bandwidth test: its best rate from any post to a later completion. */
#ifndef RKP_ENGINE_CORE_PEAK_H
#define RKP_ENGINE_CORE_PEAK_H

#include "engine/spec/setup.h"

/* How far all QPs together had come, from @first_ns until @last_ns. */
struct rkp_peak_mark {
	u64 first_ns;
	u64 last_ns;
	u64 posted;
	u64 completed;
};

struct rkp_peak {
	struct rkp_peak_mark *marks;
	u32 capacity;
	u32 count;
	u64 spacing; /* the posts and completions between two marks, so that all marks fit */
	u64 posted;
	u64 completed;
};

void rkp_peak_begin(struct rkp_peak *peak, u64 messages);
void rkp_peak_mark(struct rkp_peak *peak, u64 now_ns);
void rkp_peak_find(const struct rkp_peak *peak, u64 *messages, u64 *ns);

#endif /* RKP_ENGINE_CORE_PEAK_H */
