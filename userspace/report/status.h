/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The status of a whole command, which gives its exit status. */
#ifndef RKP_REPORT_STATUS_H
#define RKP_REPORT_STATUS_H

#include "json/json.h"

/*
 * Decides from the results, lines and requirements of @document, and writes the status into it.
 * A status that it already has stays, unless that is "ok" or "failed": the caller sets one for
 * what no result shows, such as an interrupt.
 */
void rkp_conclude(struct json_object *document, struct rkp_err *ending);

#endif /* RKP_REPORT_STATUS_H */
