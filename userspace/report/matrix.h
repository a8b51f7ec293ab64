/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each rank of a flood did to each, and which pairs were slow. */
#ifndef RKP_REPORT_MATRIX_H
#define RKP_REPORT_MATRIX_H

#include "json/json.h"

/* A matrix has a row of these for each initiator, and a column for each target. */
struct rkp_cell {
	u64 messages;
	u64 elapsed_ns;
};

struct json_object *rkp_matrix_to_json(const struct rkp_cell *matrix, u32 ranks);

#endif /* RKP_REPORT_MATRIX_H */
