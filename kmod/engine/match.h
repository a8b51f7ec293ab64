/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tag matching. A message takes the oldest posted receive that it fits, and a
 * receive the oldest unexpected message. The caller owns the envelopes.
 */
#ifndef RKP_ENGINE_MATCH_H
#define RKP_ENGINE_MATCH_H

#include "env.h"

struct rkp_envelope {
	struct rkp_envelope *next;
	u64 tag;
	u64 mask; /* the bits that must agree; all of them in a message */
	u64 number;
	u64 address; /* of a payload that is still at its source */
};

struct rkp_queue {
	struct rkp_envelope *first;
	struct rkp_envelope *last;
};

/* It starts as zeros. */
struct rkp_matcher {
	struct rkp_queue posted;
	struct rkp_queue unexpected;
};

/* Each returns the other side of the match. Without one it keeps its own, and returns NULL. */
struct rkp_envelope *rkp_match_message(struct rkp_matcher *matcher, struct rkp_envelope *message);
struct rkp_envelope *rkp_match_receive(struct rkp_matcher *matcher, struct rkp_envelope *receive);

/* The message that @receive would take, which stays where it is. */
const struct rkp_envelope *rkp_match_probe(const struct rkp_matcher *matcher,
					   const struct rkp_envelope *receive);

#endif /* RKP_ENGINE_MATCH_H */
