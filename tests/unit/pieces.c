// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Cutting streams, lists and payloads into pieces, against models that go byte by byte. */
#include "engine/proto/stream.h"
#include "engine/verify/datatype.h"
#include "engine/verify/payload.h"
#include "unit.h"

#define NR_ROUNDS 300
#define MAX_ENTRY 9
#define MAX_PAYLOAD 200
#define GUARD 0xa5

/* @position is that of the PDU's first byte in the stream. */
static void expect_pdu(struct rkp_stream_frag *frag, u32 position, u32 length, u32 size,
		       u32 recv_size)
{
	for (u32 end = position + length; position < end;) {
		u32 edge = position + 1;

		while (edge < end && edge % size && edge % recv_size)
			edge++;
		rkp_stream_frag_next(frag, end - position, size, recv_size);
		if (!(frag->message == position / size && frag->from == position % size &&
		      frag->at == position % recv_size && frag->length == edge - position))
			fail_msg("byte %u of sends of %u in receives of %u", position, size,
				 recv_size);
		position = edge;
	}
}

static void a_stream_is_cut_at_every_edge(void **state)
{
	struct random random = random_seeded(1);

	for (int round = 0; round < NR_ROUNDS; round++) {
		u32 size = random_between(&random, 1, 20),
		    recv_size = random_between(&random, 1, 20), length;
		struct rkp_stream_frag frag = {};

		for (u32 position = 0; position < 100; position += length) {
			length = random_between(&random, 1, 30);
			expect_pdu(&frag, position, length, size, recv_size);
		}
	}
}

/* Returns where a byte of the message lies in the buffer, and in which entry. */
static u32 offset_of(const struct rkp_iov *iov, u32 byte, u32 *entry)
{
	u32 within = byte;

	for (*entry = 0; *entry < iov->count && within >= iov->lengths[*entry]; ++*entry)
		within -= iov->lengths[*entry];
	return iov->stride ? *entry * iov->stride + within : byte;
}

/* There must be one piece for each entry that is touched. */
static void expect_pieces(const struct rkp_iov *iov, u32 from, u32 bytes)
{
	u32 byte = from, first, last, before = U32_MAX;
	struct rkp_piece piece;

	rkp_for_each_piece(piece, iov, from, bytes) {
		assert_true(piece.length > 0);
		assert_int_equal(piece.offset, offset_of(iov, byte, &first));
		byte += piece.length;
		offset_of(iov, byte - 1, &last);
		assert_true(first == last && first != before && byte <= from + bytes);
		before = first;
	}
	assert_int_equal(byte, from + bytes);
}

static void a_cursor_follows_its_list(void **state)
{
	u32 lengths[RKP_LIST_SIZE];
	struct random random = random_seeded(1);

	for (int round = 0; round < NR_ROUNDS; round++) {
		struct rkp_iov iov = { .lengths = lengths,
				       .count = round ? random_between(&random, 0, 6) :
							RKP_LIST_SIZE };
		u32 size = iov.count ? 0 : random_between(&random, 1, 50), from, unused;

		for (u32 i = 0; i < iov.count; i++) {
			lengths[i] = random_between(&random, 1, MAX_ENTRY);
			size += lengths[i];
		}
		if (iov.count && random_between(&random, 0, 1))
			iov.stride = MAX_ENTRY + random_between(&random, 0, 3);
		assert_int_equal(rkp_iov_span(&iov, size), offset_of(&iov, size - 1, &unused) + 1);
		expect_pieces(&iov, 0, size);
		from = random_between(&random, 0, size - 1);
		expect_pieces(&iov, from, random_between(&random, 0, size - from));
	}
}

static u8 byte_of(struct rkp_payload_seq seq, u32 offset)
{
	__le64 word = cpu_to_le64(seq.first + offset / 8 * seq.step);

	return ((u8 *)&word)[offset % 8];
}

static void expect_flip(u8 *bytes, u32 from, u32 length, struct rkp_payload_seq seq, u32 at)
{
	struct rkp_mismatch found;

	assert_true(rkp_payload_check(bytes, from, length, seq, &found));
	bytes[at] ^= 0x10;
	assert_false(rkp_payload_check(bytes, from, length, seq, &found));
	assert_int_equal(found.offset, from + at);
	assert_int_equal(found.expected, byte_of(seq, from + at));
	assert_int_equal(found.actual, bytes[at]);
}

static void a_payload_can_start_anywhere(void **state)
{
	u8 buffer[MAX_PAYLOAD + 16], model[sizeof(buffer)];
	struct random random = random_seeded(1);

	for (int round = 0; round < NR_ROUNDS; round++) {
		u32 from = random_between(&random, 0, SZ_1G - MAX_PAYLOAD),
		    length = random_between(&random, 1, MAX_PAYLOAD);
		struct rkp_payload_seq seq = rkp_payload(random_u64(&random));
		u32 skew = random_between(&random, 1, 8);

		memset(buffer, GUARD, sizeof(buffer));
		memset(model, GUARD, sizeof(model));
		for (u32 i = 0; i < length; i++)
			model[skew + i] = byte_of(seq, from + i);
		rkp_payload_fill(buffer + skew, from, length, seq);
		if (memcmp(buffer, model, sizeof(buffer)) != 0)
			fail_msg("%u bytes from %u", length, from);
		expect_flip(buffer + skew, from, length, seq,
			    random_between(&random, 0, length - 1));
	}
}

static const unit_test tests[] = {
	cmocka_unit_test(a_stream_is_cut_at_every_edge),
	cmocka_unit_test(a_cursor_follows_its_list),
	cmocka_unit_test(a_payload_can_start_anywhere),
};

TOPIC("pieces", tests)
