/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Errors as values, and text that is safe to print. */
#ifndef RKP_ENV_PROBLEM_H
#define RKP_ENV_PROBLEM_H

#include "env.h"

/* The first five are a result's status. */
enum rkp_outcome {
	RKP_OK,
	RKP_FAILED,
	RKP_UNSUPPORTED,
	RKP_ERROR,
	RKP_INTERRUPTED,
	RKP_USAGE,
};

#define RKP_NR_STATUSES (RKP_INTERRUPTED + 1)

struct rkp_problem {
	enum rkp_outcome outcome;
	char text[2048];
};

extern const char *const rkp_status_names[RKP_NR_STATUSES];

/* Both return -1. */
__printf(3, 4) int rkp_problem(struct rkp_problem *problem, enum rkp_outcome outcome,
			       const char *format, ...);
__printf(2, 3) int rkp_problem_add(struct rkp_problem *problem, const char *format, ...);

int rkp_exit_status(enum rkp_outcome outcome);
void rkp_copy_printable(char *to, size_t size, const char *from);
__printf(1, 2) void rkp_say(const char *format, ...);

/* For the few small allocations without which nothing could even be reported. */
void *rkp_must(void *allocation);

#endif /* RKP_ENV_PROBLEM_H */
