// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The tag matcher against a model: one log of all that was submitted, searched from its start. */
#include "engine/proto/match.h"
#include "unit.h"

#define NR_STEPS 300

/* The bits are few enough that tags collide, and are at both ends of the word. */
#define TAG_BITS (BIT_ULL(63) | BIT_ULL(32) | BIT_ULL(1) | BIT_ULL(0))

struct entry {
	struct rkp_match_entry item;
	bool is_message;
	bool waiting;
};

static bool fits(const struct entry *message, const struct entry *receive)
{
	u64 mask = receive->item.mask;

	return (message->item.tag & mask) == (receive->item.tag & mask);
}

static struct entry *oldest_partner(struct entry *history, const struct entry *entry)
{
	for (struct entry *other = history; other < entry; other++)
		if (other->waiting && other->is_message != entry->is_message &&
		    (entry->is_message ? fits(entry, other) : fits(other, entry)))
			return other;
	return NULL;
}

/* Messages and receives come in bursts, so that each queue both grows long and empties. */
static void generate_entry(struct entry *entry, u32 step, struct random *random)
{
	entry->is_message = random_between(random, 0, 4) < (step / 30 % 2 ? 1 : 4);
	entry->item.tag = random_u64(random) & TAG_BITS;
	entry->item.mask = entry->is_message || random_between(random, 0, 1) ? U64_MAX :
									       random_u64(random);
	/* The caller need not clear it. */
	entry->item.next = &entry->item;
}

static void expect_queue(const struct rkp_match_queue *queue, const struct entry *history,
			 bool messages)
{
	const struct rkp_match_entry *at = queue->first;

	for (const struct entry *entry = history; entry < history + NR_STEPS; entry++) {
		if (!entry->waiting || entry->is_message != messages)
			continue;
		assert_ptr_equal(at, &entry->item);
		at = at->next;
	}
	assert_null(at);
}

/* Returns whether it found a partner. */
static bool submit(struct rkp_matcher *matcher, struct entry *history, struct entry *entry)
{
	struct entry *partner = oldest_partner(history, entry);
	struct rkp_match_entry *expected = partner ? &partner->item : NULL;

	if (entry->is_message) {
		assert_ptr_equal(rkp_match_message(matcher, &entry->item), expected);
	} else {
		assert_ptr_equal(rkp_match_probe(matcher, &entry->item), expected);
		assert_ptr_equal(rkp_match_receive(matcher, &entry->item), expected);
	}
	entry->waiting = !partner;
	if (partner)
		partner->waiting = false;
	return partner;
}

static void check_matcher(u32 seed)
{
	struct entry history[NR_STEPS] = {};
	struct rkp_matcher matcher = {};
	struct random random = random_seeded(seed);
	u32 matches[2] = {};

	for (u32 step = 0; step < NR_STEPS; step++) {
		generate_entry(&history[step], step, &random);
		if (submit(&matcher, history, &history[step]))
			matches[history[step].is_message ? 1 : 0]++;
	}
	expect_queue(&matcher.posted, history, false);
	expect_queue(&matcher.unexpected, history, true);
	assert_true(min(matches[0], matches[1]) > 10);
}

static void the_oldest_that_matches_is_taken(void **state)
{
	for (u32 seed = 1; seed <= 8; seed++)
		check_matcher(seed);
}

static const unit_test tests[] = {
	cmocka_unit_test(the_oldest_that_matches_is_taken),
};

TOPIC("match", tests)
