/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From the journal that a crash left behind to a document like any other. */
#ifndef RKP_REPORT_RECOVER_H
#define RKP_REPORT_RECOVER_H

#include "json/json.h"

/* @document has its results, comparisons and variants. A second call changes nothing. */
int rkp_recover(struct json_object *document);

#endif /* RKP_REPORT_RECOVER_H */
