// SPDX-License-Identifier: GPL-2.0
/* Cutting streams, lists and payloads into pieces, against models that go byte by byte. */
#include "rand.h"
#include "engine/spec/iov.h"
#include "engine/proto/bytestream.h"

#define NR_ROUNDS 100
#define MOST_ENTRY 9
#define MOST_PAYLOAD 200
#define GUARD 0xa5

SEEDS_PARAM(3);

/* @position is that of the packet's first byte in the stream. */
static void expect_packet(struct kunit *test, struct rkp_stream_frag *part, u32 position,
			  u32 length, u32 size, u32 room)
{
	for (u32 end = position + length; position < end;) {
		u32 edge = position + 1;

		while (edge < end && edge % size && edge % room)
			edge++;
		rkp_stream_frag_next(part, end - position, size, room);
		KUNIT_ASSERT_TRUE_MSG(
			test,
			part->message == position / size && part->from == position % size &&
				part->at == position % room && part->length == edge - position,
			"byte %u of sends of %u in receives of %u", position, size, room);
		position = edge;
	}
}

static void a_stream_is_cut_at_every_edge(struct kunit *test)
{
	struct rnd_state random;

	rand_init(test, &random);
	for (int round = 0; round < NR_ROUNDS; round++) {
		u32 size = rand_range(&random, 1, 20), room = rand_range(&random, 1, 20), length;
		struct rkp_stream_frag part = {};

		for (u32 position = 0; position < 100; position += length) {
			length = rand_range(&random, 1, 30);
			expect_packet(test, &part, position, length, size, room);
		}
	}
}

/* Where a byte of the message lies in the buffer, and in which entry. */
static u32 place_of(const struct rkp_iov *iov, u32 byte, u32 *entry)
{
	u32 within = byte;

	for (*entry = 0; *entry < iov->count && within >= iov->lengths[*entry]; ++*entry)
		within -= iov->lengths[*entry];
	return iov->stride ? *entry * iov->stride + within : byte;
}

/* One piece for each entry that is touched. */
static void expect_pieces(struct kunit *test, const struct rkp_iov *iov, u32 from, u32 bytes)
{
	u32 byte = from, first, last, before = U32_MAX;
	struct rkp_piece piece;

	rkp_for_each_piece(piece, iov, from, bytes) {
		KUNIT_ASSERT_GT(test, piece.length, 0);
		KUNIT_ASSERT_EQ(test, piece.offset, place_of(iov, byte, &first));
		byte += piece.length;
		place_of(iov, byte - 1, &last);
		KUNIT_ASSERT_TRUE(test, first == last && first != before && byte <= from + bytes);
		before = first;
	}
	KUNIT_ASSERT_EQ(test, byte, from + bytes);
}

static void a_cursor_follows_its_list(struct kunit *test)
{
	u32 lengths[RKP_LIST_SIZE];
	struct rnd_state random;

	rand_init(test, &random);
	for (int round = 0; round < NR_ROUNDS; round++) {
		struct rkp_iov iov = { lengths, round ? rand_range(&random, 0, 6) : RKP_LIST_SIZE };
		u32 size = iov.count ? 0 : rand_range(&random, 1, 50), from, unused;

		for (u32 i = 0; i < iov.count; i++) {
			lengths[i] = rand_range(&random, 1, MOST_ENTRY);
			size += lengths[i];
		}
		if (iov.count && rand_range(&random, 0, 1))
			iov.stride = MOST_ENTRY + rand_range(&random, 0, 3);
		KUNIT_ASSERT_EQ(test, rkp_iov_span(&iov, size),
				place_of(&iov, size - 1, &unused) + 1);
		expect_pieces(test, &iov, 0, size);
		from = rand_range(&random, 0, size - 1);
		expect_pieces(test, &iov, from, rand_range(&random, 0, size - from));
	}
}

static u8 byte_of(struct rkp_payload_seq words, u32 offset)
{
	__le64 word = cpu_to_le64(words.first + offset / 8 * words.step);

	return ((u8 *)&word)[offset % 8];
}

static void expect_flip(struct kunit *test, u8 *bytes, u32 from, u32 length,
			struct rkp_payload_seq words, u32 at)
{
	struct rkp_mismatch found;

	KUNIT_ASSERT_TRUE(test, rkp_payload_check(bytes, from, length, words, &found));
	bytes[at] ^= 0x10;
	KUNIT_ASSERT_FALSE(test, rkp_payload_check(bytes, from, length, words, &found));
	KUNIT_ASSERT_EQ(test, found.offset, from + at);
	KUNIT_ASSERT_EQ(test, found.expected, byte_of(words, from + at));
	KUNIT_ASSERT_EQ(test, found.actual, bytes[at]);
}

static void a_payload_can_start_anywhere(struct kunit *test)
{
	u8 buffer[MOST_PAYLOAD + 16], model[sizeof(buffer)];
	struct rnd_state random;

	rand_init(test, &random);
	for (int round = 0; round < NR_ROUNDS; round++) {
		u32 from = rand_range(&random, 0, SZ_1G - MOST_PAYLOAD),
		    length = rand_range(&random, 1, MOST_PAYLOAD);
		struct rkp_payload_seq words = rkp_payload(rand_u64(&random));
		u32 skew = rand_range(&random, 1, 8);

		memset(buffer, GUARD, sizeof(buffer));
		memset(model, GUARD, sizeof(model));
		for (u32 i = 0; i < length; i++)
			model[skew + i] = byte_of(words, from + i);
		rkp_payload_fill(buffer + skew, from, length, words);
		KUNIT_ASSERT_EQ_MSG(test, memcmp(buffer, model, sizeof(buffer)), 0,
				    "%u bytes from %u", length, from);
		expect_flip(test, buffer + skew, from, length, words,
			    rand_range(&random, 0, length - 1));
	}
}

static struct kunit_case cases[] = { KUNIT_CASE_PARAM(a_stream_is_cut_at_every_edge, next_seed),
				     KUNIT_CASE_PARAM(a_cursor_follows_its_list, next_seed),
				     KUNIT_CASE_PARAM(a_payload_can_start_anywhere, next_seed),
				     {} };

static struct kunit_suite suite = { .name = "rkp_pieces", .test_cases = cases };

kunit_test_suite(suite);
