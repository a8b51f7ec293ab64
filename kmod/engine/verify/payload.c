// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Filling, checking and copying payloads, at the speed of memory. */
#include "engine/verify/vector.h"

#define WORD 8U

/* One pass of a loop takes this much, so that it is bound by memory and not by its additions. */
#define LINE (8 * WORD)

/* A message can be a gigabyte, so the loops give up the FPU and reschedule this often. */
#define BLOCK (512 * LINE)

/* This is the finalizer of SplitMix64, a bijection in which every bit affects every other. */
u64 rkp_mix(u64 value)
{
	value += RKP_WORD_STEP;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline u64 word_at(struct rkp_payload_seq seq, u32 offset)
{
	return seq.first + offset / WORD * seq.step;
}

static inline u8 byte_at(struct rkp_payload_seq seq, u32 offset)
{
	return word_at(seq, offset) >> (offset % WORD * 8);
}

static inline struct rkp_payload_seq seq_from(struct rkp_payload_seq seq, u32 offset)
{
	return (struct rkp_payload_seq){ word_at(seq, offset), seq.step };
}

static __always_inline void write_pair(u8 *to, u64 *even, u64 *odd, u64 step)
{
	put_unaligned_le64(*even, to);
	put_unaligned_le64(*odd, to + WORD);
	*even += 2 * step;
	*odd += 2 * step;
}

/* Returns @length, which is a number of whole lines. */
static u32 write_lines(u8 *to, u32 length, struct rkp_payload_seq seq)
{
	u64 even = seq.first, step = seq.step, odd = even + step;

	for (const u8 *end = to + length; to < end; to += LINE) {
		write_pair(to, &even, &odd, step);
		write_pair(to + 16, &even, &odd, step);
		write_pair(to + 32, &even, &odd, step);
		write_pair(to + 48, &even, &odd, step);
	}
	return length;
}

void rkp_payload_fill(void *buffer, u32 from, u32 length, struct rkp_payload_seq seq)
{
	u32 end = from + length, part;

	for (; from < end; from += part, buffer += part) {
		part = min((end - from) / LINE * LINE, BLOCK);
		if (from % WORD || end - from < WORD) {
			part = 1;
			*(u8 *)buffer = byte_at(seq, from);
		} else if (!part) {
			part = WORD;
			put_unaligned_le64(word_at(seq, from), buffer);
		} else {
			part = rkp_vector_fill(buffer, part, seq_from(seq, from)) ?:
				       write_lines(buffer, part, seq_from(seq, from));
		}
		if (part == BLOCK)
			rkp_cond_resched();
	}
}

static __always_inline bool pair_differs(const u8 *at, u64 *even, u64 *odd, u64 step)
{
	if (unlikely(get_unaligned_le64(at) != *even) ||
	    unlikely(get_unaligned_le64(at + WORD) != *odd))
		return true;
	*even += 2 * step;
	*odd += 2 * step;
	return false;
}

/* Returns how many bytes are right, in whole lines from the first. */
static u32 check_lines(const u8 *bytes, u32 length, struct rkp_payload_seq seq)
{
	u64 even = seq.first, step = seq.step, odd = even + step;
	u32 right = rkp_vector_check(bytes, length, seq);
	const u8 *at = bytes, *end = bytes + length;

	if (right)
		return right;
	for (; at < end; at += LINE)
		if (pair_differs(at, &even, &odd, step) ||
		    pair_differs(at + 16, &even, &odd, step) ||
		    pair_differs(at + 32, &even, &odd, step) ||
		    pair_differs(at + 48, &even, &odd, step))
			break;
	return at - bytes;
}

/* Returns how much is right at the start of @bytes: some lines, a word, a byte, or nothing. */
static __always_inline u32 check_start(const u8 *bytes, u32 from, u32 left,
				       struct rkp_payload_seq seq)
{
	if (from % WORD || left < WORD || get_unaligned_le64(bytes) != word_at(seq, from))
		return *bytes == byte_at(seq, from) ? 1 : 0;
	return check_lines(bytes, min(left / LINE * LINE, BLOCK), seq_from(seq, from)) ?: WORD;
}

bool rkp_payload_check(const void *buffer, u32 from, u32 length, struct rkp_payload_seq seq,
		       struct rkp_mismatch *found)
{
	u32 end = from + length, part;

	for (; from < end; from += part, buffer += part) {
		part = check_start(buffer, from, end - from, seq);
		if (unlikely(!part)) {
			*found = (struct rkp_mismatch){ from, byte_at(seq, from), *(u8 *)buffer };
			return false;
		}
		if (part == BLOCK)
			rkp_cond_resched();
	}
	return true;
}

void rkp_copy_in_parts(void *to, const void *from, u32 length)
{
	for (; length > SZ_1M; length -= SZ_1M, to += SZ_1M, from += SZ_1M) {
		memcpy(to, from, SZ_1M);
		rkp_cond_resched();
	}
	memcpy(to, from, length);
}
