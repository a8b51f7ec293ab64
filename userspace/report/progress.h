/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One line on a terminal that shows what is running. Elsewhere, nothing. */
#ifndef RKP_REPORT_PROGRESS_H
#define RKP_REPORT_PROGRESS_H

#include "report/result.h"

struct rkp_progress {
	struct rkp_result *result;
	unsigned int done;
	unsigned int total;
	bool enabled;
	u64 shown_ns;
};

void rkp_progress_init(struct rkp_progress *progress, unsigned int total);
void rkp_progress_show(struct rkp_progress *progress, const struct rkp_counters *counters);
void rkp_progress_clear(struct rkp_progress *progress);

#endif /* RKP_REPORT_PROGRESS_H */
