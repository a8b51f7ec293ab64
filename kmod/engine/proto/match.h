/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tag matching. A message takes the oldest posted receive that it fits, and a
 * receive the oldest unexpected message. The caller owns the envelopes.
 */
#ifndef RKP_ENGINE_MATCH_H
#define RKP_ENGINE_MATCH_H

#include "env.h"

struct rkp_match_entry {
	struct rkp_match_entry *next;
	u64 tag;
	u64 mask; /* the bits that must agree; all of them in a message */
	u64 number;
	u64 address; /* of a payload that is still at its source */
};

struct rkp_queue {
	struct rkp_match_entry *first;
	struct rkp_match_entry *last;
};

/* It starts as zeros. */
struct rkp_matcher {
	struct rkp_queue posted;
	struct rkp_queue unexpected;
};

static inline struct rkp_match_entry *rkp_queue_find(const struct rkp_queue *queue,
						     const struct rkp_match_entry *wanted,
						     struct rkp_match_entry **before)
{
	struct rkp_match_entry *at = queue->first;

	for (*before = NULL; at && ((at->tag ^ wanted->tag) & at->mask & wanted->mask);
	     at = at->next)
		*before = at;
	return at;
}

static inline void rkp_queue_append(struct rkp_queue *queue, struct rkp_match_entry *envelope)
{
	envelope->next = NULL;
	*(queue->last ? &queue->last->next : &queue->first) = envelope;
	queue->last = envelope;
}

static __always_inline struct rkp_match_entry *rkp_match(struct rkp_queue *others,
							 struct rkp_queue *own,
							 struct rkp_match_entry *envelope)
{
	struct rkp_match_entry *before, *found = rkp_queue_find(others, envelope, &before);

	if (!found) {
		rkp_queue_append(own, envelope);
		return NULL;
	}
	*(before ? &before->next : &others->first) = found->next;
	if (others->last == found)
		others->last = before;
	return found;
}

/* Each returns the other side of the match. Without one it keeps its own, and returns NULL. */
static inline struct rkp_match_entry *rkp_match_message(struct rkp_matcher *matcher,
							struct rkp_match_entry *message)
{
	return rkp_match(&matcher->posted, &matcher->unexpected, message);
}

static inline struct rkp_match_entry *rkp_match_receive(struct rkp_matcher *matcher,
							struct rkp_match_entry *receive)
{
	return rkp_match(&matcher->unexpected, &matcher->posted, receive);
}

/* The message that @receive would take, which stays where it is. */
static inline const struct rkp_match_entry *rkp_match_probe(const struct rkp_matcher *matcher,
							    const struct rkp_match_entry *receive)
{
	struct rkp_match_entry *unused;

	return rkp_queue_find(&matcher->unexpected, receive, &unused);
}

#endif /* RKP_ENGINE_MATCH_H */
