// SPDX-License-Identifier: GPL-2.0
/* The tag matcher against a model: one log of all that was offered, searched from its start. */
#include "rand.h"
#include "engine/proto/match.h"

#define NR_STEPS 300

/* Few enough that tags collide, and at both ends of the word. */
#define TAG_BITS (BIT_ULL(63) | BIT_ULL(32) | BIT_ULL(1) | BIT_ULL(0))

struct entry {
	struct rkp_match_entry envelope;
	bool is_message;
	bool waiting;
};

static bool fits(const struct entry *message, const struct entry *receive)
{
	u64 mask = receive->envelope.mask;

	return (message->envelope.tag & mask) == (receive->envelope.tag & mask);
}

static struct entry *oldest_partner(struct entry *log, const struct entry *entry)
{
	for (struct entry *other = log; other < entry; other++)
		if (other->waiting && other->is_message != entry->is_message &&
		    (entry->is_message ? fits(entry, other) : fits(other, entry)))
			return other;
	return NULL;
}

/* In spells, so that each queue both grows long and runs dry. */
static void draw_entry(struct entry *entry, u32 step, struct rnd_state *random)
{
	entry->is_message = rand_range(random, 0, 4) < (step / 30 % 2 ? 1 : 4);
	entry->envelope.tag = rand_u64(random) & TAG_BITS;
	entry->envelope.mask = entry->is_message || rand_range(random, 0, 1) ? U64_MAX :
									       rand_u64(random);
	/* The caller need not clear it. */
	entry->envelope.next = &entry->envelope;
}

static void expect_queue(struct kunit *test, const struct rkp_queue *queue, const struct entry *log,
			 bool messages)
{
	const struct rkp_match_entry *at = queue->first;

	for (const struct entry *entry = log; entry < log + NR_STEPS; entry++) {
		if (!entry->waiting || entry->is_message != messages)
			continue;
		KUNIT_ASSERT_PTR_EQ(test, at, &entry->envelope);
		at = at->next;
	}
	KUNIT_EXPECT_NULL(test, at);
}

/* Returns whether it found a partner. */
static bool offer(struct kunit *test, struct rkp_matcher *matcher, struct entry *log,
		  struct entry *entry)
{
	struct entry *partner = oldest_partner(log, entry);
	struct rkp_match_entry *expected = partner ? &partner->envelope : NULL;

	if (entry->is_message) {
		KUNIT_ASSERT_PTR_EQ(test, rkp_match_message(matcher, &entry->envelope), expected);
	} else {
		KUNIT_ASSERT_PTR_EQ(test, rkp_match_probe(matcher, &entry->envelope), expected);
		KUNIT_ASSERT_PTR_EQ(test, rkp_match_receive(matcher, &entry->envelope), expected);
	}
	entry->waiting = !partner;
	if (partner)
		partner->waiting = false;
	return partner;
}

SEEDS_PARAM(8);

static void the_oldest_that_fits(struct kunit *test)
{
	struct entry *log = kunit_kcalloc(test, NR_STEPS, sizeof(*log), GFP_KERNEL);
	struct rkp_matcher matcher = {};
	struct rnd_state random;
	u32 matches[2] = {};

	KUNIT_ASSERT_NOT_NULL(test, log);
	rand_init(test, &random);
	for (u32 step = 0; step < NR_STEPS; step++) {
		draw_entry(&log[step], step, &random);
		matches[log[step].is_message] += offer(test, &matcher, log, &log[step]);
	}
	expect_queue(test, &matcher.posted, log, false);
	expect_queue(test, &matcher.unexpected, log, true);
	KUNIT_EXPECT_GT(test, min(matches[0], matches[1]), 10);
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(the_oldest_that_fits, next_seed), {} };

static struct kunit_suite suite = { .name = "rkp_match", .test_cases = cases };

kunit_test_suite(suite);
