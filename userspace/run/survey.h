/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a back end can do at a place, found out once before any test. */
#ifndef RKP_RUN_SURVEY_H
#define RKP_RUN_SURVEY_H

#include "json/json.h"
#include "host.h"
#include "run/run.h"

struct rkp_survey {
	struct rkp_caps caps;
	struct rkp_ram ram;
	bool realtime;
	bool autogroup; /* which the module's threads cannot join */
	u32 cpus[RDMAKPERF_MAX_LANES]; /* of the order */
	u32 max_inline; /* up to the inline size of the order */
};

/* In each, @err is why it can do nothing. */
void rkp_survey(const struct rkp_job_args *order, struct rkp_survey *survey, struct rkp_err *err);
struct json_object *rkp_survey_to_json(const struct rkp_survey *survey, u32 lanes,
				       const struct rkp_err *err);
bool rkp_survey_from_json(struct json_object *json, struct rkp_survey *survey, struct rkp_err *err);
struct json_object *rkp_cpus_to_json(const u32 *cpus, u32 count);
u32 rkp_cpus_from_json(struct json_object *array, u32 *cpus);

#endif /* RKP_RUN_SURVEY_H */
