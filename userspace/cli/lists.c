// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "cli/lists.h"

const struct rkp_test_group rkp_test_groups[] = {
	{ "core", "send_lat,send_imm_lat,write_lat,send_bw,send_imm_bw,write_bw" },
	{ "basic", "core,write_imm_lat,read_lat,write_imm_bw,read_bw" },
	{ "atomics", "add_lat,fadd_lat,swap_lat,cswap_lat,add_bw,fadd_bw,swap_bw,cswap_bw" },
	{ "messages", "tag_lat,tag_sync_lat,stream_lat,tag_bw,tag_sync_bw,stream_bw" },
	{ "flood", "flood_put,flood_putnbi,flood_p,flood_get,flood_getnbi,flood_g" },
	{ "storage", "reg_lat,io_read_lat,io_write_lat,io_read_bw,io_write_bw" },
	{ "memory", "sendrecv,pipeline" },
	{ "all", NULL },
	{},
};

static int append(u32 *list, unsigned int *count, u32 value, struct rkp_problem *problem)
{
	if (*count == RKP_MAX_LIST)
		return rkp_problem(problem, RKP_USAGE, "a list may have %u entries at most",
				   RKP_MAX_LIST);
	list[(*count)++] = value;
	return 0;
}

static int take_group(struct rkp_request *request, const struct rkp_test_group *group,
		      struct rkp_problem *problem)
{
	int ret = 0;

	if (group->members)
		return rkp_parse_tests(request, group->members, problem);
	for (u32 test = 0; test < RKP_NR_TESTS && !ret; test++)
		ret = append(request->tests, &request->nr_tests, test, problem);
	return ret;
}

static int take_test(void *context, const char *name, struct rkp_problem *problem)
{
	struct rkp_request *request = context;
	const struct rkp_test_group *group;
	struct rkp_problem why;
	u64 test;

	for (group = rkp_test_groups; group->name; group++)
		if (rkp_same_name(name, group->name))
			return take_group(request, group, problem);
	if (!rkp_parse_choice(name, rkp_test_names, RKP_NR_TESTS, &test, &why))
		return append(request->tests, &request->nr_tests, test, problem);

	rkp_problem(problem, RKP_USAGE, "unknown test: %s", why.text);
	for (group = rkp_test_groups; group->name; group++)
		rkp_problem_add(problem, ", %s", group->name);
	return -1;
}

int rkp_parse_tests(struct rkp_request *request, const char *text, struct rkp_problem *problem)
{
	return rkp_parse_list(text, ',', take_test, request, problem);
}

struct range {
	u64 bounds[2];
	unsigned int count;
};

static int take_bound(void *context, const char *text, struct rkp_problem *problem)
{
	struct range *range = context;

	if (range->count == 2)
		return rkp_problem(problem, RKP_USAGE, "a range has two ends, as in 2:8M");
	return rkp_parse_bytes(text, 0, rkp_spec_record.fields[RDMAKPERF_A_SPEC_SIZE].max,
			       &range->bounds[range->count++], problem);
}

static int take_sizes(void *context, const char *text, struct rkp_problem *problem)
{
	struct rkp_request *request = context;
	struct range range = {};
	u64 last;

	if (rkp_parse_list(text, ':', take_bound, &range, problem))
		return -1;
	last = range.bounds[range.count - 1];
	if (range.bounds[0] > last)
		return rkp_problem(problem, RKP_USAGE, "the range '%s' must rise", text);
	for (u64 size = range.bounds[0]; size <= last; size = 2 * size ?: 1)
		if (append(request->sizes, &request->nr_sizes, size, problem))
			return -1;
	return 0;
}

int rkp_parse_sizes(struct rkp_request *request, const char *text, struct rkp_problem *problem)
{
	return rkp_parse_list(text, ',', take_sizes, request, problem);
}

static int take_cpu(void *context, const char *text, struct rkp_problem *problem)
{
	struct range *range = context;

	if (range->count == 2)
		return rkp_problem(problem, RKP_USAGE, "a range has two ends, as in 4-7");
	return rkp_parse_number(text, 0, CPU_SETSIZE - 1, &range->bounds[range->count++], problem);
}

static int take_cpus(void *context, const char *text, struct rkp_problem *problem)
{
	struct rkp_request *request = context;
	struct range range = {};

	if (rkp_parse_list(text, '-', take_cpu, &range, problem))
		return -1;
	if (range.bounds[0] > range.bounds[range.count - 1])
		return rkp_problem(problem, RKP_USAGE, "the range '%s' must rise", text);
	for (u64 cpu = range.bounds[0]; cpu <= range.bounds[range.count - 1]; cpu++)
		if (append(request->cpus, &request->nr_cpus, cpu, problem))
			return -1;
	return 0;
}

int rkp_parse_cpus(struct rkp_request *request, const char *text, struct rkp_problem *problem)
{
	return rkp_parse_list(text, ',', take_cpus, request, problem);
}

static int take_backend(void *context, const char *name, struct rkp_problem *problem)
{
	struct rkp_variant *variant = context;
	const char *names[RKP_NR_BACKENDS];
	u64 index;

	if (variant->backends[1])
		return rkp_problem(problem, RKP_USAGE, "a pair has two ends, as in kernel:verbs");
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		names[i] = rkp_backends[i]->name;
	if (rkp_parse_choice(name, names, RKP_NR_BACKENDS, &index, problem))
		return -1;
	variant->backends[!!variant->backends[0]] = rkp_backends[index];
	return 0;
}

static int take_variant(void *context, const char *text, struct rkp_problem *problem)
{
	struct rkp_request *request = context;
	struct rkp_variant variant = {};
	const struct rkp_backend **ends = variant.backends;

	if (request->nr_variants == RKP_MAX_VARIANTS)
		return rkp_problem(problem, RKP_USAGE, "%u back ends can be compared at most",
				   RKP_MAX_VARIANTS);
	if (rkp_parse_list(text, ':', take_backend, &variant, problem) || !ends[0])
		return -1;
	ends[1] = ends[1] ?: ends[0];
	if (ends[0]->null_path != ends[1]->null_path)
		return rkp_problem(problem, RKP_USAGE, "a null back end cannot talk to a real one");
	snprintf(variant.name, sizeof(variant.name), ends[0] == ends[1] ? "%s" : "%s:%s",
		 ends[0]->name, ends[1]->name);
	request->variants[request->nr_variants++] = variant;
	return 0;
}

int rkp_parse_variants(struct rkp_request *request, const char *text, struct rkp_problem *problem)
{
	return rkp_parse_list(text, ',', take_variant, request, problem);
}
