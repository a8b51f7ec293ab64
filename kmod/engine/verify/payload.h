/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What messages carry. Every word of a payload depends on the seed, the sender,
 * the QP, the message's number and the word's position, so stale, shifted,
 * repeated and misdelivered data all fail the check. Words are little-endian on
 * every machine.
 */
#ifndef RKP_ENGINE_VERIFY_PAYLOAD_H
#define RKP_ENGINE_VERIFY_PAYLOAD_H

#include "env.h"

/* This is odd, so that the low byte differs among any 256 messages in a row. */
#define RKP_MESSAGE_STEP 0xd1342543de82ef95ULL
#define RKP_WORD_STEP 0x9e3779b97f4a7c15ULL
#define RKP_IMMEDIATE_STEP 0x9e3779b1U

/* The words of a payload. Each is @step more than the one before. */
struct rkp_payload_seq {
	u64 first;
	u64 step;
};

struct rkp_mismatch {
	u32 offset; /* in the message */
	u8 expected;
	u8 actual;
};

u64 rkp_mix(u64 value);

static inline u64 rkp_payload_key(u32 seed, u32 rank, u32 qp)
{
	return rkp_mix((u64)seed << 32 | rank << 16 | qp);
}

static inline struct rkp_payload_seq rkp_payload(u64 first_word)
{
	return (struct rkp_payload_seq){ first_word, RKP_WORD_STEP };
}

/* Returns the complement of a payload, so that any byte left unwritten is wrong. */
static inline struct rkp_payload_seq rkp_poison(struct rkp_payload_seq seq)
{
	return (struct rkp_payload_seq){ ~seq.first, -seq.step };
}

/*
 * A flood's word can be traced to its origin. It is the key of its target and QP, plus a
 * number of steps. From the low bits up, that number holds the word's position, its sender's
 * lane and rank, and its round.
 */
#define RKP_ORIGIN_LANE_SHIFT 27
#define RKP_ORIGIN_RANK_SHIFT 32
#define RKP_ORIGIN_ROUND_SHIFT 42
#define RKP_ROUND_STEP (RKP_WORD_STEP << RKP_ORIGIN_ROUND_SHIFT)

static inline u64 rkp_flood_key(u64 target_key, u64 rank, u64 lane)
{
	return target_key +
	       (rank << RKP_ORIGIN_RANK_SHIFT | lane << RKP_ORIGIN_LANE_SHIFT) * RKP_WORD_STEP;
}

/* The factor is the inverse of the step, modulo 2^64. */
static inline u64 rkp_flood_word_origin(u64 target_key, u64 word)
{
	return (word - target_key) * 0xf1de83e19937733dULL;
}

/* Returns the immediate of a message, in host byte order. */
static inline u32 rkp_immediate(u64 key, u64 number)
{
	return (u32)(key >> 32) + (u32)number * RKP_IMMEDIATE_STEP;
}

/* Returns the last byte of a polled write. It is never 0, nor the same twice in a row. */
static inline u8 rkp_marker(u64 number)
{
	return (number & 0x7f) + 1;
}

/* @buffer, aligned or not, has @length bytes of a payload from byte @from on. */
void rkp_payload_fill(void *buffer, u32 from, u32 length, struct rkp_payload_seq seq);
bool rkp_payload_check(const void *buffer, u32 from, u32 length, struct rkp_payload_seq seq,
		       struct rkp_mismatch *found);
void rkp_copy_in_parts(void *to, const void *from, u32 length);

/* Up to two seq, which may overlap, take less time to move than a call does. */
static __always_inline void rkp_copy(void *to, const void *from, u32 length)
{
	size_t word = sizeof(u64);

	if (length >= word && length <= 2 * word) {
		memcpy(to, from, word);
		memcpy(to + length - word, from + length - word, word);
	} else {
		rkp_copy_in_parts(to, from, length);
	}
}

#endif /* RKP_ENGINE_VERIFY_PAYLOAD_H */
