/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The options of sendrecv, as MPICH's tests take them. Each list replaces an earlier one. */
#ifndef RKP_CLI_DATATYPES_H
#define RKP_CLI_DATATYPES_H

#include "cli/values.h"

enum rkp_sendrecv_option {
	RKP_SENDRECV_TYPES,
	RKP_SENDRECV_COUNTS,
	RKP_SENDRECV_RECV_COUNT,
	RKP_SENDRECV_LAYOUTS,
	RKP_SENDRECV_REPEAT,
};

int rkp_parse_sendrecv(struct rkp_sendrecv *sendrecv, enum rkp_sendrecv_option option,
		       const char *text, struct rkp_err *err);

/* Once the tests and the sizes are known, fills in what was not given. */
int rkp_complete_sendrecv(struct rkp_config *request, struct rkp_err *err);

#endif /* RKP_CLI_DATATYPES_H */
