// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/payload.h"

#define WORD_STEP 0x9e3779b97f4a7c15ULL

/* Words in one pass of a loop, so that it is bound by memory and not by its own additions. */
#define LINE_WORDS 8

/* A message can be a gigabyte, so the loops pause this often. */
#define BLOCK_LINES 512U

/* The SplitMix64 finaliser: a bijection in which every bit affects every other. */
u64 rkp_mix(u64 value)
{
	value += WORD_STEP;
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static __always_inline void write_pair(__le64 *to, u64 *even, u64 *odd, u64 step)
{
	to[0] = cpu_to_le64(*even);
	to[1] = cpu_to_le64(*odd);
	*even += 2 * step;
	*odd += 2 * step;
}

static void write_words(__le64 *to, u32 length, u64 even, u64 step)
{
	u32 lines = length / (LINE_WORDS * sizeof(*to)), rest = length % (LINE_WORDS * sizeof(*to));
	u64 odd = even + step;
	__le64 tail;

	while (lines) {
		u32 block = min(lines, BLOCK_LINES);

		for (const __le64 *end = to + block * LINE_WORDS; to < end; to += LINE_WORDS) {
			write_pair(to, &even, &odd, step);
			write_pair(to + 2, &even, &odd, step);
			write_pair(to + 4, &even, &odd, step);
			write_pair(to + 6, &even, &odd, step);
		}
		lines -= block;
		if (lines)
			rkp_breathe();
	}
	for (; rest >= sizeof(*to); rest -= sizeof(*to), even += step)
		*to++ = cpu_to_le64(even);
	tail = cpu_to_le64(even);
	memcpy(to, &tail, rest);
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

static __always_inline bool pair_differs(const __le64 *from, u64 *even, u64 *odd)
{
	if (unlikely(from[0] != cpu_to_le64(*even)) || unlikely(from[1] != cpu_to_le64(*odd)))
		return true;
	*even += 2 * WORD_STEP;
	*odd += 2 * WORD_STEP;
	return false;
}

/* How many of @lines, from the first, are right. */
static u32 check_lines(const __le64 *from, u32 lines, u64 even)
{
	const __le64 *at = from, *end = from + lines * LINE_WORDS;
	u64 odd = even + WORD_STEP;

	for (; at < end; at += LINE_WORDS)
		if (pair_differs(at, &even, &odd) || pair_differs(at + 2, &even, &odd) ||
		    pair_differs(at + 4, &even, &odd) || pair_differs(at + 6, &even, &odd))
			break;
	return (at - from) / LINE_WORDS;
}

/* By lines, then words, and by bytes only from the first word that is wrong or partial. */
bool rkp_payload_check(const void *buffer, u32 length, u64 first_word, struct rkp_mismatch *found)
{
	const __le64 *from = buffer;
	u32 total = length / sizeof(*from), done = 0, good;

	do {
		good = check_lines(from + done, min((total - done) / LINE_WORDS, BLOCK_LINES),
				   first_word + done * WORD_STEP);
		done += good * LINE_WORDS;
		if (good == BLOCK_LINES)
			rkp_breathe();
	} while (good == BLOCK_LINES);
	while (done < total && from[done] == cpu_to_le64(first_word + done * WORD_STEP))
		done++;
	return check_bytes(buffer, done * sizeof(*from), length, first_word, found);
}
