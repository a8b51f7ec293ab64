// SPDX-License-Identifier: GPL-2.0
/* Payloads, immediates and markers: every way for data to be wrong must fail the check. */
#include <kunit/test.h>

#include "engine/verify/payload.h"

#define SHORT 41
#define GUARD 0xa5

/* More than two of the blocks that the loops work in, and a tail. */
#define LONG (SZ_64K + 21)

static struct rkp_payload_seq word(u32 seed, u32 rank, u32 qp, u64 number)
{
	return rkp_payload(rkp_payload_key(seed, rank, qp) + number * RKP_MESSAGE_STEP);
}

#define WORD word(7, 0, 3, 100)

static void expect_mismatch(struct kunit *test, const u8 *bytes, u32 length, u32 offset)
{
	struct rkp_mismatch found;

	KUNIT_ASSERT_FALSE_MSG(test, rkp_payload_check(bytes, 0, length, WORD, &found),
			       "length %u, offset %u", length, offset);
	KUNIT_ASSERT_EQ(test, found.offset, offset);
	KUNIT_ASSERT_EQ(test, found.actual, bytes[offset]);
	KUNIT_ASSERT_NE(test, found.expected, found.actual);
}

static bool passes(const u8 *bytes, u32 length)
{
	struct rkp_mismatch unused;

	return rkp_payload_check(bytes, 0, length, WORD, &unused);
}

/* Both ends must agree, whatever their byte order and whichever world they are in. */
static void bytes_on_the_wire(struct kunit *test)
{
	static const u8 expected[] = { 1, 2, 3, 4, 5, 6, 7, 8, 0x16, 0x7e, 0x4d };

	rkp_payload_fill(test->priv, 0, sizeof(expected), rkp_payload(0x0807060504030201));
	KUNIT_EXPECT_MEMEQ(test, test->priv, expected, sizeof(expected));
	/* SplitMix64's first output from a state of 0. */
	KUNIT_EXPECT_EQ(test, rkp_mix(0), 0xe220a8397b1dcdafULL);
}

static void every_length_stays_in_bounds(struct kunit *test)
{
	u8 *bytes = test->priv;

	for (u32 length = 0; length <= SHORT; length++) {
		memset(bytes, GUARD, length + 8);
		rkp_payload_fill(bytes, 0, length, rkp_poison(WORD));
		rkp_payload_fill(bytes, 0, length, WORD);
		KUNIT_EXPECT_TRUE(test, passes(bytes, length));
		KUNIT_EXPECT_NULL(test, memchr_inv(bytes + length, GUARD, 8));
	}
}

static void flip_each_bit(struct kunit *test, u32 length, u32 offset)
{
	u8 *bytes = test->priv;

	for (int bit = 0; bit < 8; bit++) {
		bytes[offset] ^= BIT(bit);
		expect_mismatch(test, bytes, length, offset);
		bytes[offset] ^= BIT(bit);
	}
}

static void every_bit_at_every_length(struct kunit *test)
{
	for (u32 length = 1; length <= SHORT; length++) {
		rkp_payload_fill(test->priv, 0, length, WORD);
		for (u32 offset = 0; offset < length; offset++)
			flip_each_bit(test, length, offset);
	}
}

static void edges_of_blocks(struct kunit *test)
{
	static const u32 offsets[] = { 0, SZ_32K - 1, SZ_32K, SZ_64K - 1, SZ_64K, LONG - 1 };

	rkp_payload_fill(test->priv, 0, LONG, WORD);
	KUNIT_EXPECT_TRUE(test, passes(test->priv, LONG));
	for (int i = 0; i < ARRAY_SIZE(offsets); i++)
		flip_each_bit(test, LONG, offsets[i]);
}

/* Even a message of one byte, for as long as a byte can tell. */
static void stale(struct kunit *test)
{
	for (u64 age = 1; age < 256; age++) {
		rkp_payload_fill(test->priv, 0, 1, word(7, 0, 3, 100 - age));
		expect_mismatch(test, test->priv, 1, 0);
	}
	for (int shift = 8; shift < 64; shift++) {
		rkp_payload_fill(test->priv, 0, 8, word(7, 0, 3, 100 + BIT_ULL(shift)));
		KUNIT_EXPECT_FALSE(test, passes(test->priv, 8));
	}
}

static void shifted(struct kunit *test)
{
	static const u32 shifts[] = { 1, 4, 8, 64, 256, SZ_4K, SZ_32K };
	u8 *bytes = test->priv;

	for (int i = 0; i < ARRAY_SIZE(shifts); i++) {
		rkp_payload_fill(bytes, 0, LONG, WORD);
		memmove(bytes, bytes + shifts[i], 64);
		KUNIT_EXPECT_FALSE_MSG(test, passes(bytes, 64), "by %u", shifts[i]);
	}
}

/* One packet in the place of the next. */
static void repeated(struct kunit *test)
{
	u8 *bytes = test->priv;

	for (u32 packet = 8; packet <= SZ_32K; packet *= 2) {
		rkp_payload_fill(bytes, 0, 2 * packet, WORD);
		memcpy(bytes + packet, bytes, packet);
		KUNIT_EXPECT_FALSE_MSG(test, passes(bytes, 2 * packet), "of %u", packet);
	}
}

static void misdelivered(struct kunit *test)
{
	const struct rkp_payload_seq others[] = {
		word(8, 0, 3, 100), word(7, 1, 3, 100),	   word(7, 0, 2, 100),
		word(7, 0, 4, 99),  word(7, 0, 4099, 100), word(3, 0, 7, 100),
	};

	for (int i = 0; i < ARRAY_SIZE(others); i++) {
		rkp_payload_fill(test->priv, 0, 8, others[i]);
		KUNIT_EXPECT_FALSE_MSG(test, passes(test->priv, 8), "stream %d", i);
	}
}

static void poison_is_wrong_in_every_byte(struct kunit *test)
{
	u8 *good = test->priv, *poison = kunit_kmalloc(test, LONG, GFP_KERNEL);
	u32 alike = 0;

	KUNIT_ASSERT_NOT_NULL(test, poison);
	rkp_payload_fill(good, 0, LONG, WORD);
	rkp_payload_fill(poison, 0, LONG, rkp_poison(WORD));
	for (u32 i = 0; i < LONG; i++)
		alike += (good[i] ^ poison[i]) != 0xff;
	KUNIT_EXPECT_EQ(test, alike, 0);
}

static void immediates_tell_messages_apart(struct kunit *test)
{
	u64 key = rkp_payload_key(7, 0, 3);
	u32 first = rkp_immediate(key, 0);

	for (int shift = 0; shift < 32; shift++)
		KUNIT_EXPECT_NE(test, rkp_immediate(key, BIT_ULL(shift)), first);
	KUNIT_EXPECT_NE(test, rkp_immediate(rkp_payload_key(7, 1, 3), 0), first);
	KUNIT_EXPECT_NE(test, rkp_immediate(rkp_payload_key(7, 0, 4), 0), first);
}

static void markers_always_change(struct kunit *test)
{
	for (u64 number = 0; number < 600; number++) {
		KUNIT_ASSERT_NE(test, rkp_marker(number), 0);
		KUNIT_ASSERT_NE(test, rkp_marker(number), rkp_marker(number + 1));
	}
}

/* Short copies take a way of their own. */
static void copies_of_every_length(struct kunit *test)
{
	u8 from[SHORT], *to = test->priv;

	rkp_payload_fill(from, 0, SHORT, WORD);
	for (u32 length = 0; length <= SHORT; length++) {
		memset(to, GUARD, SHORT + 2);
		rkp_copy(to + 1, from, length);
		KUNIT_ASSERT_TRUE_MSG(test, passes(to + 1, length), "length %u", length);
		KUNIT_ASSERT_EQ(test, to[0], GUARD);
		KUNIT_ASSERT_NULL(test, memchr_inv(to + 1 + length, GUARD, SHORT + 1 - length));
	}
}

static int allocate(struct kunit *test)
{
	test->priv = kunit_kmalloc(test, LONG, GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case cases[] = { KUNIT_CASE(bytes_on_the_wire),
				     KUNIT_CASE(every_length_stays_in_bounds),
				     KUNIT_CASE(every_bit_at_every_length),
				     KUNIT_CASE(edges_of_blocks),
				     KUNIT_CASE(stale),
				     KUNIT_CASE(shifted),
				     KUNIT_CASE(repeated),
				     KUNIT_CASE(misdelivered),
				     KUNIT_CASE(poison_is_wrong_in_every_byte),
				     KUNIT_CASE(immediates_tell_messages_apart),
				     KUNIT_CASE(markers_always_change),
				     KUNIT_CASE(copies_of_every_length),
				     {} };

static struct kunit_suite suite = { .name = "rkp_payload", .init = allocate, .test_cases = cases };

kunit_test_suite(suite);
