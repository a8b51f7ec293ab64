/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For a command that shows a sweep as it goes. With @group, it may send the other ranks notes. */
#ifndef RKP_RUN_AUDIENCE_H
#define RKP_RUN_AUDIENCE_H

#include "group/group.h"
#include "report/result.h"

struct rkp_audience {
	/* Only for a result that can run. */
	void (*begins)(struct rkp_group *group, const struct rkp_result *result);
	void (*interval)(const struct rkp_result *result, const struct rkp_interval *interval);
	/* In these two, @group is NULL if the ranks never met. */
	void (*ends)(struct rkp_group *group, const struct rkp_result *result);
	void (*concludes)(struct rkp_group *group, struct rkp_report *report,
			  struct rkp_err *ending);
};

#endif /* RKP_RUN_AUDIENCE_H */
