/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Results in perftest's table and JSON. At a server, all that these are given is a client's. */
#ifndef RKP_CLI_IB_TABLE_H
#define RKP_CLI_IB_TABLE_H

#include <stdio.h>

#include "engine/spec/spec.h"
#include "json/json.h"

/* The whole table, or one bare number for each row. */
enum rkp_ib_output {
	RKP_IB_TABLE,
	RKP_IB_BANDWIDTH,
	RKP_IB_MESSAGE_RATE,
	RKP_IB_LATENCY,
};

struct rkp_ib_table {
	enum rkp_ib_output output;
	bool gigabits;

	const struct rkp_ib_column *columns; /* NULL until it has begun */
	struct json_object *json; /* perftest's, with the last row */
};

/* @end is this end's entry among a result's endpoints. */
void rkp_ib_table_begin(struct rkp_ib_table *table, const struct rkp_spec *spec,
			struct json_object *end);
/* @row has a result's size, messages, rates and latency_ns. */
void rkp_ib_table_add(struct rkp_ib_table *table, struct json_object *row);
void rkp_ib_table_end(const struct rkp_ib_table *table);

#endif /* RKP_CLI_IB_TABLE_H */
