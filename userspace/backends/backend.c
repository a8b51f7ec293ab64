// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "backends/backend.h"

const struct rkp_backend *const rkp_backends[RKP_NR_BACKENDS] = {
	[RKP_BACKEND_KERNEL] = &rkp_kernel_backend,
	[RKP_BACKEND_VERBS] = &rkp_verbs_backend,
	[RKP_BACKEND_HBLDV] = &rkp_hbldv_backend,
	[RKP_BACKEND_NULL] = &rkp_null_backend,
	[RKP_BACKEND_KERNEL_NULL] = &rkp_kernel_null_backend,
};

const struct rkp_backend *rkp_find_backend(const char *name)
{
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (!strcmp(rkp_backends[i]->name, name))
			return rkp_backends[i];
	return NULL;
}

/* The long option that sets a parameter: "timeout" for timeout_ns. */
const char *rkp_option_name(const struct rkp_field *field, char *buffer, size_t size)
{
	snprintf(buffer, size, "%s", field->name);
	if (field->kind == RKP_NANOSECONDS)
		*strrchr(buffer, '_') = '\0';
	for (char *at = buffer; (at = strchr(at, '_'));)
		*at = '-';
	return buffer;
}

int rkp_objection_problem(const struct rkp_objection *why, enum rkp_outcome outcome,
			  struct rkp_problem *problem)
{
	const struct rkp_field *field = &rkp_spec_record.fields[why->attr];
	char name[RKP_NAME_SIZE];

	rkp_problem(problem, outcome, "%s", why->text);
	if (why->wanted || why->limit)
		rkp_problem_add(problem, ": %llu, and the limit is %llu", why->wanted, why->limit);
	if (field->help)
		rkp_problem_add(problem, " (see --%s)", rkp_option_name(field, name, sizeof(name)));
	return -1;
}

/* Returns -1. */
int rkp_cpu_lost(u32 cpu, struct rkp_problem *problem)
{
	return rkp_problem(problem, RKP_ERROR,
			   "CPU %u went offline, or the affinity of its polling thread was changed",
			   cpu);
}
