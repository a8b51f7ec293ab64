/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What messages carry. Every word of a payload depends on the seed, the sender,
 * the QP, the message's number and the word's position, so stale, shifted,
 * repeated and misdelivered data all fail the check. Words are little-endian on
 * every machine.
 */
#ifndef RKP_ENGINE_PAYLOAD_H
#define RKP_ENGINE_PAYLOAD_H

#include "env.h"

/* Odd, so that the low byte differs among any 256 messages in a row. */
#define RKP_MESSAGE_STEP 0xd1342543de82ef95ULL
#define RKP_IMMEDIATE_STEP 0x9e3779b1U

struct rkp_mismatch {
	u32 offset;
	u8 expected;
	u8 actual;
};

u64 rkp_mix(u64 value);

static inline u64 rkp_stream_key(u32 seed, u32 rank, u32 qp)
{
	return rkp_mix((u64)seed << 32 | rank << 16 | qp);
}

static inline u64 rkp_first_word(u64 key, u64 number)
{
	return key + number * RKP_MESSAGE_STEP;
}

/* In host order. */
static inline u32 rkp_immediate(u64 key, u64 number)
{
	return (u32)(key >> 32) + (u32)number * RKP_IMMEDIATE_STEP;
}

/* The last byte of a watched write: never 0, and never the same twice running. */
static inline u8 rkp_marker(u64 number)
{
	return (number & 0x7f) + 1;
}

/* @buffer is aligned to 8 bytes in all three. */
void rkp_payload_fill(void *buffer, u32 length, u64 first_word);
void rkp_payload_poison(void *buffer, u32 length, u64 first_word);
bool rkp_payload_check(const void *buffer, u32 length, u64 first_word, struct rkp_mismatch *found);

#endif /* RKP_ENGINE_PAYLOAD_H */
