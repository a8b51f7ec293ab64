/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tag matching, as in MPI. A message takes the oldest posted receive that it matches, and a
 * receive takes the oldest unexpected message. The caller owns the entries.
 */
#ifndef RKP_ENGINE_PROTO_MATCH_H
#define RKP_ENGINE_PROTO_MATCH_H

#include "env.h"

struct rkp_match_entry {
	struct rkp_match_entry *next;
	u64 tag;
	u64 mask; /* the bits that must agree; in a message, all of them */
	u64 number;
	u64 address; /* of a payload that is still in the sender's source */
};

struct rkp_match_queue {
	struct rkp_match_entry *first;
	struct rkp_match_entry *last;
};

/* It is empty when it is zeroed. */
struct rkp_matcher {
	struct rkp_match_queue posted;
	struct rkp_match_queue unexpected;
};

static inline struct rkp_match_entry *rkp_match_find(const struct rkp_match_queue *queue,
						     const struct rkp_match_entry *wanted,
						     struct rkp_match_entry **previous)
{
	struct rkp_match_entry *entry;

	*previous = NULL;
	for (entry = queue->first; entry; entry = entry->next) {
		if (!((entry->tag ^ wanted->tag) & entry->mask & wanted->mask))
			break;
		*previous = entry;
	}
	return entry;
}

/* Takes the match for @entry from @others. If there is none, it appends @entry to @own. */
static __always_inline struct rkp_match_entry *rkp_match(struct rkp_match_queue *others,
							 struct rkp_match_queue *own,
							 struct rkp_match_entry *entry)
{
	struct rkp_match_entry *previous, *found = rkp_match_find(others, entry, &previous);

	if (!found) {
		entry->next = NULL;
		if (own->last)
			own->last->next = entry;
		else
			own->first = entry;
		own->last = entry;
		return NULL;
	}
	if (previous)
		previous->next = found->next;
	else
		others->first = found->next;
	if (others->last == found)
		others->last = previous;
	return found;
}

/* Each returns the other side of the match. Without one, it queues its own and returns NULL. */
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

/* Returns the message that @receive would take, and leaves it in the queue. */
static inline const struct rkp_match_entry *rkp_match_probe(const struct rkp_matcher *matcher,
							    const struct rkp_match_entry *receive)
{
	struct rkp_match_entry *unused;

	return rkp_match_find(&matcher->unexpected, receive, &unused);
}

#endif /* RKP_ENGINE_PROTO_MATCH_H */
