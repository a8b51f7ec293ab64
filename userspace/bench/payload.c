// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The speed of filling and checking a payload, as a share of memcpy()'s. */
#include <stdio.h>

#include "engine/verify/payload.h"

#define BYTES_TO_TIME (64UL * SZ_1M)
#define TRIES 15

enum work {
	COPY,
	FILL,
	CHECK,
	NR_WORKS
};

static u64 time_work(enum work work, void *buffer, void *other, u32 size)
{
	u64 start = rkp_clock_ns();
	struct rkp_mismatch found;

	for (u64 done = 0; done < BYTES_TO_TIME; done += size) {
		if (work == COPY)
			memcpy(other, buffer, size);
		else if (work == FILL)
			rkp_payload_fill(buffer, 0, size, rkp_payload(1));
		else if (!rkp_payload_check(buffer, 0, size, rkp_payload(1), &found))
			abort();
		/* Without this barrier, the compiler would copy only once. */
		__asm__ volatile("" : : "r"(other) : "memory");
	}
	return rkp_clock_ns() - start;
}

static void measure(u32 size)
{
	void *buffer = aligned_alloc(4096, size), *other = aligned_alloc(4096, size);
	u64 best[NR_WORKS] = { U64_MAX, U64_MAX, U64_MAX };

	if (!buffer || !other)
		abort();
	rkp_payload_fill(buffer, 0, size, rkp_payload(1));
	for (int try = 0; try < TRIES * NR_WORKS; try++) {
		u64 ns = time_work(try % NR_WORKS, buffer, other, size);

		best[try % NR_WORKS] = min(best[try % NR_WORKS], ns);
	}
	printf("| %u KiB | %.2f | %.2f |\n", size / 1024, (double)best[COPY] / (double)best[FILL],
	       (double)best[COPY] / (double)best[CHECK]);
	free(other);
	free(buffer);
}

int main(void)
{
	printf("| size | fill/memcpy | check/memcpy |\n|---|--:|--:|\n");
	for (u32 size = SZ_4K; size <= SZ_64K; size *= 2)
		measure(size);
	measure(SZ_1M);
	measure(8 * SZ_1M);
	return 0;
}
