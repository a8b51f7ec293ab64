// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Changing bytes mostly breaks the JSON. Changing an entire value reaches the decoders. */
#include <ctype.h>

#include "fuzz.h"
#include "../random.h"

size_t mutate(u8 *bytes, size_t length, size_t room,
	      unsigned int seed) __asm__("LLVMFuzzerCustomMutator");
size_t mutate_bytes(u8 *bytes, size_t length, size_t room) __asm__("LLVMFuzzerMutate");

/* clang-format off */
static const char *const values[] = {
	"0", "1", "2", "255", "4096", "65536", "2147483648", "4294967295", "4294967296",
	"9223372036854775808", "18446744073709551615", "-1", "0.5", "1e999", "NaN", "null", "true",
	"false", "{}", "{\"rnr\\r\":18446744073709551615}", "[]", "[1,2,3,4,5,6,7,8,9]",
	"[{},null]", "\"\"", "\"ok\"", "\"failed\"", "\"unsupported\"", "\"interrupted\"",
	"\"UD\"", "\"iWARP\"", "\"InfiniBand\"", "\"::\"", "\"fe80::1\"",
	"\"=%s%n\\u001b[2J\\n\\u0000\"", "\"\\ud800\xff\"",
	"\"a name that is longer than the sixty-four bytes which a record has for it\"",
};

/* clang-format on */

/* This usually returns a value of the same JSON type as one that starts with @first. */
static const char *pick_value(struct random *random, u8 first)
{
	for (;;) {
		const char *value = random_pick(random, values);

		if (*value == (char)first || (isdigit(*value) && isdigit(first)) ||
		    one_in(random, 32))
			return value;
	}
}

/* Returns where the value at @at ends. Brackets within strings mislead it, which does no harm. */
static size_t end_of_value(const u8 *bytes, size_t at, size_t length)
{
	for (int depth = 0; at < length && bytes[at] != '\n'; at++) {
		depth += (bytes[at] == '[' || bytes[at] == '{') -
			 (bytes[at] == ']' || bytes[at] == '}');
		if (depth < 0 || (!depth && bytes[at] == ','))
			break;
	}
	return at;
}

size_t mutate(u8 *bytes, size_t length, size_t room, unsigned int seed)
{
	struct random random = random_seeded(seed * 2654435761U);
	size_t start = random_below(&random, length + 1), end, size;
	const u8 *key_end = memmem(bytes + start, length - start, "\":", 2);
	const char *value;

	if (!key_end || key_end + 2 == bytes + length || *bytes == FOR_PARSER || one_in(&random, 4))
		return mutate_bytes(bytes, length, room);
	start = key_end + 2 - bytes;
	end = end_of_value(bytes, start, length);
	value = pick_value(&random, bytes[start]);
	size = strnlen(value, room);
	if (length + size > room)
		return mutate_bytes(bytes, length, room);
	memmove(bytes + start + size, bytes + end, length - end);
	memcpy(bytes + start, value, size);
	return start + size + length - end;
}
