/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The cases of a test, each a result of its own: its sizes or datatypes, and kinds of memory. */
#ifndef RKP_RUN_CASES_H
#define RKP_RUN_CASES_H

#include "run/run.h"

unsigned int rkp_count_cases(const struct rkp_config *request, u32 test);

/* Each is for case @index of the test that @spec names. This returns whether it has a size. */
bool rkp_size_case(const struct rkp_config *request, unsigned int index, struct rkp_spec *spec);
void rkp_place_case(const struct rkp_config *request, unsigned int index, bool device_memory,
		    struct rkp_spec *spec);

/* NULL but for sendrecv. */
const struct rkp_datatype *rkp_datatype_of(const struct rkp_config *request, u32 test,
					   unsigned int index);

#endif /* RKP_RUN_CASES_H */
