/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a module that is older than this program lacks of the spec. Zeroed, it lacks nothing. */
#ifndef RKP_BACKENDS_GAPS_H
#define RKP_BACKENDS_GAPS_H

#include "engine/spec/spec.h"
#include "json/json.h"

enum rkp_gap_kind {
	RKP_GAP_NONE,
	RKP_GAP_VALUES, /* those above @most; tests and choices are only ever appended */
	RKP_GAP_PARAMETER, /* so it can only be at its default */
};

struct rkp_gaps {
	struct rkp_gap {
		enum rkp_gap_kind kind;
		u64 most;
	} of[RDMAKPERF_A_SPEC_MAX + 1];
};

/* Fails if @spec needs anything that is lacking, and names it. */
int rkp_gaps_admit(const struct rkp_gaps *gaps, const struct rkp_spec *spec, struct rkp_err *err);

struct json_object *rkp_gaps_to_json(const struct rkp_gaps *gaps);
void rkp_gaps_from_json(struct json_object *json, struct rkp_gaps *gaps);

#endif /* RKP_BACKENDS_GAPS_H */
