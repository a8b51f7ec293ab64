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

/* It counts on past the limit, so that check_count() can say by how much. */
static void append(u32 *list, unsigned int *count, u32 value)
{
	if (*count < RKP_MAX_LIST)
		list[*count] = value;
	++*count;
}

static int check_count(unsigned int count, struct rkp_err *err)
{
	if (count <= RKP_MAX_LIST)
		return 0;
	return rkp_err_set(err, RKP_USAGE, "a list may have %u entries at most, and this has %u",
			   RKP_MAX_LIST, count);
}

static rkp_item_fn take_test;

/* Marks the entries from @first up to @end. */
static void set_named(bool *named, unsigned int first, unsigned int end, bool value)
{
	for (unsigned int i = first; i < end && i < RKP_MAX_LIST; i++)
		named[i] = value;
}

static int take_group(struct rkp_config *request, const struct rkp_test_group *group,
		      struct rkp_err *err)
{
	unsigned int first = request->nr_tests;

	if (group->members && rkp_parse_list(group->members, ',', take_test, request, err))
		return -1;
	for (u32 test = 0; !group->members && test < RKP_NR_TESTS; test++)
		append(request->tests, &request->nr_tests, test);
	set_named(request->test_named, first, request->nr_tests, false);
	return 0;
}

static int take_test(void *context, const char *name, struct rkp_err *err)
{
	struct rkp_config *request = context;
	const struct rkp_test_group *group;
	struct rkp_err why;
	u64 test;

	for (group = rkp_test_groups; group->name; group++)
		if (rkp_same_name(name, group->name))
			return take_group(request, group, err);
	if (!rkp_parse_choice(name, rkp_test_names, RKP_NR_TESTS, &test, &why)) {
		append(request->tests, &request->nr_tests, test);
		set_named(request->test_named, request->nr_tests - 1, request->nr_tests, true);
		return 0;
	}

	rkp_err_set(err, RKP_USAGE, "unknown test: %s", why.text);
	for (group = rkp_test_groups; group->name; group++)
		rkp_err_append(err, ", %s", group->name);
	return -1;
}

int rkp_parse_tests(struct rkp_config *request, const char *text, struct rkp_err *err)
{
	if (rkp_parse_list(text, ',', take_test, request, err))
		return -1;
	return check_count(request->nr_tests, err);
}

struct range {
	u64 bounds[2];
	unsigned int count;
};

static int take_bound(void *context, const char *text, struct rkp_err *err)
{
	struct range *range = context;

	if (range->count == 2)
		return rkp_err_set(err, RKP_USAGE, "a range has two ends, as in 2:8M");
	return rkp_parse_bytes(text, 0, rkp_spec_record.fields[RDMAKPERF_A_SPEC_SIZE].max,
			       &range->bounds[range->count++], err);
}

static int take_sizes(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_config *request = context;
	unsigned int first = request->nr_sizes;
	struct range range = {};
	u64 last;

	if (rkp_parse_list(text, ':', take_bound, &range, err))
		return -1;
	last = range.bounds[range.count - 1];
	if (range.bounds[0] > last)
		return rkp_err_set(err, RKP_USAGE, "the range '%s' must rise", text);
	for (u64 size = range.bounds[0]; size <= last; size = 2 * size ?: 1)
		append(request->sizes, &request->nr_sizes, size);
	set_named(request->size_named, first, request->nr_sizes, range.count == 1);
	return 0;
}

int rkp_parse_sizes(struct rkp_config *request, const char *text, struct rkp_err *err)
{
	if (rkp_parse_numbers(text, take_sizes, request, err))
		return -1;
	return check_count(request->nr_sizes, err);
}

static int take_cpu(void *context, const char *text, struct rkp_err *err)
{
	struct range *range = context;

	if (range->count == 2)
		return rkp_err_set(err, RKP_USAGE, "a range has two ends, as in 4-7");
	return rkp_parse_number(text, 0, CPU_SETSIZE - 1, &range->bounds[range->count++], err);
}

static int take_cpus(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_config *request = context;
	struct range range = {};

	if (rkp_parse_list(text, '-', take_cpu, &range, err))
		return -1;
	if (range.bounds[0] > range.bounds[range.count - 1])
		return rkp_err_set(err, RKP_USAGE, "the range '%s' must rise", text);
	for (u64 cpu = range.bounds[0]; cpu <= range.bounds[range.count - 1]; cpu++)
		append(request->cpus, &request->nr_cpus, cpu);
	return 0;
}

int rkp_parse_cpus(struct rkp_config *request, const char *text, struct rkp_err *err)
{
	if (rkp_parse_numbers(text, take_cpus, request, err))
		return -1;
	return check_count(request->nr_cpus, err);
}

static int take_backend(void *context, const char *name, struct rkp_err *err)
{
	struct rkp_variant *variant = context;
	const char *names[RKP_NR_BACKENDS];
	u64 index;

	if (variant->backends[1])
		return rkp_err_set(err, RKP_USAGE, "a pair has two ends, as in kernel:verbs");
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		names[i] = rkp_backends[i]->name;
	if (rkp_parse_choice(name, names, RKP_NR_BACKENDS, &index, err))
		return -1;
	variant->backends[!!variant->backends[0]] = rkp_backends[index];
	return 0;
}

static int take_variant(void *context, const char *text, struct rkp_err *err)
{
	struct rkp_config *request = context;
	struct rkp_variant variant = {};
	const struct rkp_backend **ends = variant.backends;

	if (request->nr_variants == RKP_MAX_VARIANTS)
		return rkp_err_set(err, RKP_USAGE,
				   "%u back ends can be compared at most, and '%s' is number %u",
				   RKP_MAX_VARIANTS, text, RKP_MAX_VARIANTS + 1);
	if (rkp_parse_list(text, ':', take_backend, &variant, err) || !ends[0])
		return -1;
	ends[1] = ends[1] ?: ends[0];
	if (ends[0]->no_device != ends[1]->no_device)
		return rkp_err_set(err, RKP_USAGE, "a null back end cannot talk to a real one");
	snprintf(variant.name, sizeof(variant.name), ends[0] == ends[1] ? "%s" : "%s:%s",
		 ends[0]->name, ends[1]->name);
	request->variants[request->nr_variants++] = variant;
	return 0;
}

int rkp_parse_variants(struct rkp_config *request, const char *text, struct rkp_err *err)
{
	return rkp_parse_list(text, ',', take_variant, request, err);
}
