// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/payload.h"

#define WORD_STEP 0x9e3779b97f4a7c15ULL

/* A message can be a gigabyte, so the loops pause this often. */
#define BLOCK_WORDS 4096U

/* The SplitMix64 finaliser: a bijection in which every bit affects every other. */
u64 rkp_mix(u64 value)
{
	value += WORD_STEP;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static void write_words(__le64 *to, u32 length, u64 word, u64 step)
{
	u32 left = length / sizeof(*to);
	__le64 tail;

	while (left) {
		u32 words = min(left, BLOCK_WORDS);

		for (u32 i = 0; i < words; i++, word += step)
			to[i] = cpu_to_le64(word);
		to += words;
		left -= words;
		if (left)
			rkp_breathe();
	}
	tail = cpu_to_le64(word);
	memcpy(to, &tail, length % sizeof(*to));
}

void rkp_payload_fill(void *buffer, u32 length, u64 first_word)
{
	write_words(buffer, length, first_word, WORD_STEP);
}

/* The complement of the payload, so that any byte left unwritten is wrong. */
void rkp_payload_poison(void *buffer, u32 length, u64 first_word)
{
	write_words(buffer, length, ~first_word, -WORD_STEP);
}

static bool check_bytes(const u8 *buffer, u32 offset, u32 length, u64 first_word,
			struct rkp_mismatch *found)
{
	for (; offset < length; offset++) {
		u8 expected = (first_word + offset / 8 * WORD_STEP) >> (offset % 8 * 8);

		if (buffer[offset] != expected) {
			*found = (struct rkp_mismatch){ offset, expected, buffer[offset] };
			return false;
		}
	}
	return true;
}

/* Whole blocks are compared without a branch; only a bad one is searched. */
bool rkp_payload_check(const void *buffer, u32 length, u64 first_word, struct rkp_mismatch *found)
{
	const __le64 *from = buffer;
	u32 total = length / sizeof(*from), done = 0;
	u64 word = first_word;

	while (done < total) {
		u32 words = min(total - done, BLOCK_WORDS);
		__le64 difference = 0;

		for (u32 i = 0; i < words; i++, word += WORD_STEP)
			difference |= from[i] ^ cpu_to_le64(word);
		if (difference)
			break;
		from += words;
		done += words;
		if (done < total)
			rkp_breathe();
	}
	return check_bytes(buffer, done * sizeof(*from), length, first_word, found);
}
