/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What jobs must learn of their peers to go on from a state: addresses and QP numbers
 * from OPEN, regions from READY, and counts from SENT. Each rank makes an offer with
 * what its jobs have to say, and rank 0 deals each what its far ends have said to it.
 * Both are tables whose shape follows from the spec.
 */
#ifndef RKP_RUN_EXCHANGE_H
#define RKP_RUN_EXCHANGE_H

#include "report/result.h"
#include "run/lanes.h"

struct rkp_exchange {
	const struct rkp_spec *spec;
	enum rdmakperf_state state;
	const struct rkp_record *for_all; /* what a job tells every peer; may be NULL */
	size_t bytes_for_all;
	size_t bytes_for_each;
};

struct rkp_exchange rkp_exchange_at(const struct rkp_spec *spec, enum rdmakperf_state state);

/* NULL, or -1, with the problem of @lanes set. */
struct json_object *rkp_make_offer(const struct rkp_exchange *exchange, struct rkp_lanes *lanes);
int rkp_take_deal(const struct rkp_exchange *exchange, struct rkp_lanes *lanes,
		  struct json_object *deal);

/* What a peer has sent needs checking first. */
bool rkp_offer_is_sound(const struct rkp_exchange *exchange, u32 rank, struct json_object *offer);
bool rkp_deal_is_sound(const struct rkp_exchange *exchange, u32 rank, struct json_object *deal);

/* @offers are by rank. */
struct json_object *rkp_make_deal(const struct rkp_exchange *exchange,
				  struct json_object *const *offers, u32 rank);
void rkp_count_pairs(const struct rkp_exchange *exchange, struct json_object *const *offers,
		     struct rkp_cell *matrix);

#endif /* RKP_RUN_EXCHANGE_H */
