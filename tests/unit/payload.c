// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Payloads, immediates and markers: every way for data to be wrong must fail the check. */
#include "engine/verify/payload.h"
#include "unit.h"

#define SHORT 41
#define GUARD 0xa5

/* More than two of the blocks that the loops work in, and a tail. */
#define BLOCK (SZ_64K / 2)
#define LONG (2 * BLOCK + 21)

static struct rkp_payload_seq word(u32 seed, u32 rank, u32 qp, u64 number)
{
	return rkp_payload(rkp_payload_key(seed, rank, qp) + number * RKP_MESSAGE_STEP);
}

static u8 buffer[LONG];

static void expect_guard(const u8 *bytes, u32 length)
{
	for (u32 i = 0; i < length; i++)
		assert_int_equal(bytes[i], GUARD);
}

#define WORD word(7, 0, 3, 100)

static void expect_mismatch(const u8 *bytes, u32 length, u32 offset)
{
	struct rkp_mismatch found;

	if (rkp_payload_check(bytes, 0, length, WORD, &found))
		fail_msg("length %u, offset %u", length, offset);
	assert_int_equal(found.offset, offset);
	assert_int_equal(found.actual, bytes[offset]);
	assert_int_not_equal(found.expected, found.actual);
}

static bool passes(const u8 *bytes, u32 length)
{
	struct rkp_mismatch unused;

	return rkp_payload_check(bytes, 0, length, WORD, &unused);
}

/* Both ends must agree, whatever their byte order and whichever world they are in. */
static void bytes_on_the_wire(void **state)
{
	static const u8 expected[] = { 1, 2, 3, 4, 5, 6, 7, 8, 0x16, 0x7e, 0x4d };

	rkp_payload_fill(buffer, 0, sizeof(expected), rkp_payload(0x0807060504030201));
	assert_memory_equal(buffer, expected, sizeof(expected));
	/* SplitMix64's first output from a state of 0. */
	assert_int_equal(rkp_mix(0), 0xe220a8397b1dcdafULL);
}

static void every_length_stays_in_bounds(void **state)
{
	for (u32 length = 0; length <= SHORT; length++) {
		memset(buffer, GUARD, length + 8);
		rkp_payload_fill(buffer, 0, length, rkp_poison(WORD));
		rkp_payload_fill(buffer, 0, length, WORD);
		assert_true(passes(buffer, length));
		expect_guard(buffer + length, 8);
	}
}

static void flip_each_bit(u32 length, u32 offset)
{
	for (int bit = 0; bit < 8; bit++) {
		buffer[offset] ^= BIT(bit);
		expect_mismatch(buffer, length, offset);
		buffer[offset] ^= BIT(bit);
	}
}

static void every_bit_at_every_length(void **state)
{
	for (u32 length = 1; length <= SHORT; length++) {
		rkp_payload_fill(buffer, 0, length, WORD);
		for (u32 offset = 0; offset < length; offset++)
			flip_each_bit(length, offset);
	}
}

static void edges_of_blocks(void **state)
{
	static const u32 offsets[] = { 0, BLOCK - 1, BLOCK, 2 * BLOCK - 1, 2 * BLOCK, LONG - 1 };

	rkp_payload_fill(buffer, 0, LONG, WORD);
	assert_true(passes(buffer, LONG));
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		flip_each_bit(LONG, offsets[i]);
}

/* From 512 bytes on, a CPU that has vector instructions uses them, 128 bytes at a time. */
static void long_payloads_are_the_same_as_their_bytes(void **state)
{
	static u8 bytes[2 * SZ_1K];

	for (u32 i = 0; i < sizeof(bytes); i++)
		rkp_payload_fill(bytes + i, i, 1, WORD);
	for (u32 length = 500; length <= 800; length++) {
		u32 from = length % 19;
		u8 *start = buffer + 1 + length % 37;
		struct rkp_mismatch unused;

		memset(buffer, GUARD, sizeof(bytes));
		rkp_payload_fill(start, from, length, WORD);
		assert_memory_equal(start, bytes + from, length);
		expect_guard(start - 1, 1);
		expect_guard(start + length, 128);
		assert_true(rkp_payload_check(start, from, length, WORD, &unused));
	}
}

static void every_bit_of_a_long_payload(void **state)
{
	const u32 length = 5 * 128 + 64 + 8 + 3;

	rkp_payload_fill(buffer, 0, length, WORD);
	for (u32 offset = 0; offset < length; offset++)
		flip_each_bit(length, offset);
}

/* The same bit is wrong twice, in any two words, so that the two might cancel. */
static void the_first_of_two_errors_is_found(void **state)
{
	for (u32 first = 8; first < 256; first += 8) {
		for (u32 second = first + 8; second < 512; second += 8) {
			rkp_payload_fill(buffer, 0, 512, WORD);
			buffer[first] ^= 1;
			buffer[second] ^= 1;
			expect_mismatch(buffer, 512, first);
		}
	}
}

/* Even a message of one byte fails, for as long as one byte can differ. */
static void stale_data_fails(void **state)
{
	for (u64 age = 1; age < 256; age++) {
		rkp_payload_fill(buffer, 0, 1, word(7, 0, 3, 100 - age));
		expect_mismatch(buffer, 1, 0);
	}
	for (int shift = 8; shift < 64; shift++) {
		rkp_payload_fill(buffer, 0, 8, word(7, 0, 3, 100 + BIT_ULL(shift)));
		assert_false(passes(buffer, 8));
	}
}

static void shifted_data_fails(void **state)
{
	static const u32 shifts[] = { 1, 4, 8, 64, 256, SZ_4K, BLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(shifts); i++) {
		rkp_payload_fill(buffer, 0, LONG, WORD);
		memmove(buffer, buffer + shifts[i], 64);
		if (passes(buffer, 64))
			fail_msg("by %u", shifts[i]);
	}
}

/* One packet is put in the place of the next. */
static void repeated_data_fails(void **state)
{
	for (u32 packet = 8; packet <= BLOCK; packet *= 2) {
		rkp_payload_fill(buffer, 0, 2 * packet, WORD);
		memcpy(buffer + packet, buffer, packet);
		if (passes(buffer, 2 * packet))
			fail_msg("of %u", packet);
	}
}

static void misdelivered_data_fails(void **state)
{
	const struct rkp_payload_seq others[] = {
		word(8, 0, 3, 100), word(7, 1, 3, 100),	   word(7, 0, 2, 100),
		word(7, 0, 4, 99),  word(7, 0, 4099, 100), word(3, 0, 7, 100),
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		rkp_payload_fill(buffer, 0, 8, others[i]);
		if (passes(buffer, 8))
			fail_msg("sender %zu", i);
	}
}

static void poison_is_wrong_in_every_byte(void **state)
{
	static u8 poison[LONG];

	rkp_payload_fill(buffer, 0, LONG, WORD);
	rkp_payload_fill(poison, 0, LONG, rkp_poison(WORD));
	for (u32 i = 0; i < LONG; i++)
		assert_int_equal(buffer[i] ^ poison[i], 0xff);
}

static void immediates_tell_messages_apart(void **state)
{
	u64 key = rkp_payload_key(7, 0, 3);
	u32 first = rkp_immediate(key, 0);

	for (int shift = 0; shift < 32; shift++)
		assert_int_not_equal(rkp_immediate(key, BIT_ULL(shift)), first);
	assert_int_not_equal(rkp_immediate(rkp_payload_key(7, 1, 3), 0), first);
	assert_int_not_equal(rkp_immediate(rkp_payload_key(7, 0, 4), 0), first);
}

static void markers_always_change(void **state)
{
	for (u64 number = 0; number < 600; number++) {
		assert_int_not_equal(rkp_marker(number), 0);
		assert_int_not_equal(rkp_marker(number), rkp_marker(number + 1));
	}
}

/* Short copies have their own code. */
static void copies_of_every_length(void **state)
{
	u8 from[SHORT], *to = buffer;

	rkp_payload_fill(from, 0, SHORT, WORD);
	for (u32 length = 0; length <= SHORT; length++) {
		memset(to, GUARD, SHORT + 2);
		rkp_copy(to + 1, from, length);
		if (!passes(to + 1, length))
			fail_msg("length %u", length);
		assert_int_equal(to[0], GUARD);
		expect_guard(to + 1 + length, SHORT + 1 - length);
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(bytes_on_the_wire),
	cmocka_unit_test(every_length_stays_in_bounds),
	cmocka_unit_test(every_bit_at_every_length),
	cmocka_unit_test(edges_of_blocks),
	cmocka_unit_test(long_payloads_are_the_same_as_their_bytes),
	cmocka_unit_test(every_bit_of_a_long_payload),
	cmocka_unit_test(the_first_of_two_errors_is_found),
	cmocka_unit_test(stale_data_fails),
	cmocka_unit_test(shifted_data_fails),
	cmocka_unit_test(repeated_data_fails),
	cmocka_unit_test(misdelivered_data_fails),
	cmocka_unit_test(poison_is_wrong_in_every_byte),
	cmocka_unit_test(immediates_tell_messages_apart),
	cmocka_unit_test(markers_always_change),
	cmocka_unit_test(copies_of_every_length),
};

TOPIC("payload", tests)
