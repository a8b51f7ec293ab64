// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/match.h"

static struct rkp_envelope *find(const struct rkp_queue *queue, const struct rkp_envelope *wanted,
				 struct rkp_envelope **before)
{
	struct rkp_envelope *at = queue->first;

	for (*before = NULL; at && ((at->tag ^ wanted->tag) & at->mask & wanted->mask);
	     at = at->next)
		*before = at;
	return at;
}

static void append(struct rkp_queue *queue, struct rkp_envelope *envelope)
{
	envelope->next = NULL;
	*(queue->last ? &queue->last->next : &queue->first) = envelope;
	queue->last = envelope;
}

static struct rkp_envelope *match(struct rkp_queue *others, struct rkp_queue *own,
				  struct rkp_envelope *envelope)
{
	struct rkp_envelope *before, *found = find(others, envelope, &before);

	if (!found) {
		append(own, envelope);
		return NULL;
	}
	*(before ? &before->next : &others->first) = found->next;
	if (others->last == found)
		others->last = before;
	return found;
}

struct rkp_envelope *rkp_match_message(struct rkp_matcher *matcher, struct rkp_envelope *message)
{
	return match(&matcher->posted, &matcher->unexpected, message);
}

struct rkp_envelope *rkp_match_receive(struct rkp_matcher *matcher, struct rkp_envelope *receive)
{
	return match(&matcher->unexpected, &matcher->posted, receive);
}

const struct rkp_envelope *rkp_match_probe(const struct rkp_matcher *matcher,
					   const struct rkp_envelope *receive)
{
	struct rkp_envelope *unused;

	return find(&matcher->unexpected, receive, &unused);
}
