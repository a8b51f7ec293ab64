// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The lists on a command line: tests, groups, sizes, CPUs, back ends, hosts and devices. */
#include <netdb.h>

#include "backends/memory/memory.h"
#include "cli/cli.h"

#define GROUP_ALL "all"
#define ANY_BACKEND RKP_NR_BACKENDS

/* This keeps counting past the end of @list, so that the error can give the full length. */
static void append(u32 *list, bool *named, unsigned int *count, u32 value, bool is_named)
{
	if (*count < RKP_MAX_LIST) {
		list[*count] = value;
		if (named)
			named[*count] = is_named;
	}
	++*count;
}

unsigned int rkp_list_groups(const char **names)
{
	unsigned int count = 0;

	for (u32 test = 0; test < RKP_NR_TESTS; test++) {
		unsigned int i = 0;

		while (i < count && strcmp(names[i], rkp_tests[test].group) != 0)
			i++;
		if (i == count)
			names[count++] = rkp_tests[test].group;
	}
	names[count++] = GROUP_ALL;
	return count;
}

/* A test's row names one group. Besides that, "basic" includes "core". */
static const char *subgroup_of(const char *group)
{
	return !strcmp(group, "basic") ? "core" : "";
}

bool rkp_group_has_test(const char *group, u32 test)
{
	return !strcmp(group, GROUP_ALL) || !strcmp(group, rkp_tests[test].group) ||
	       !strcmp(subgroup_of(group), rkp_tests[test].group);
}

/* Latency tests run before the others, except in "all", which keeps the order of the rows. */
static void append_group(struct rkp_config *config, const char *group)
{
	bool all = !strcmp(group, GROUP_ALL);

	for (int pass = 0; pass < 3; pass++) {
		for (u32 test = 0; test < RKP_NR_TESTS; test++) {
			int position = rkp_test_is_latency(test) ? 1 : 2;

			if (all || rkp_tests[test].first_in_group)
				position = 0;
			if (position == pass && (all || !strcmp(group, rkp_tests[test].group)))
				append(config->tests, config->test_named, &config->nr_tests, test,
				       false);
		}
	}
}

int rkp_parse_tests(struct rkp_config *config, const char *text, struct rkp_err *err)
{
	const char *names[RKP_NR_TESTS + RKP_MAX_GROUPS];
	unsigned int count = RKP_NR_TESTS + rkp_list_groups(names + RKP_NR_TESTS);
	struct rkp_err why;

	memcpy(names, rkp_test_names, RKP_NR_TESTS * sizeof(*names));
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		int index = rkp_parse_choice(item, names, count, &why);

		if (index < 0)
			return rkp_usage_error(err, "unknown test: %s", why.text);
		if (index < RKP_NR_TESTS) {
			append(config->tests, config->test_named, &config->nr_tests, index, true);
			continue;
		}
		append_group(config, subgroup_of(names[index]));
		append_group(config, names[index]);
	}
	return rkp_check_count(config->nr_tests, RKP_MAX_LIST, err);
}

int rkp_parse_sizes(struct rkp_config *config, const char *text, struct rkp_err *err)
{
	u64 max = rkp_spec_record.fields[RDMAKPERF_A_SPEC_SIZE].max, first, last;

	if (rkp_check_commas(text, err))
		return -EINVAL;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		char *from, *to;
		unsigned int ends = rkp_split_pair(item, ':', &from, &to);

		if (ends > 2)
			return rkp_usage_error(err, "a range has two ends, as in 2:8M");
		if (rkp_parse_bytes(from, 0, max, &first, err) ||
		    rkp_parse_bytes(to, 0, max, &last, err))
			return -EINVAL;
		if (first > last)
			return rkp_usage_error(err, "the range '%s:%s' must rise", from, to);
		for (u64 size = first; size <= last; size = size ? 2 * size : 1)
			append(config->sizes, config->size_named, &config->nr_sizes, size,
			       ends == 1);
	}
	return rkp_check_count(config->nr_sizes, RKP_MAX_LIST, err);
}

int rkp_parse_cpus(struct rkp_config *config, const char *text, struct rkp_err *err)
{
	if (rkp_check_commas(text, err))
		return -EINVAL;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		char *from, *to;
		u32 first, last;

		if (rkp_split_pair(item, '-', &from, &to) > 2)
			return rkp_usage_error(err, "a range has two ends, as in 4-7");
		if (rkp_parse_u32(from, 0, CPU_SETSIZE - 1, &first, err) ||
		    rkp_parse_u32(to, 0, CPU_SETSIZE - 1, &last, err))
			return -EINVAL;
		if (first > last)
			return rkp_usage_error(err, "the range '%s-%s' must rise", from, to);
		for (u32 cpu = first; cpu <= last; cpu++)
			append(config->cpus, NULL, &config->nr_cpus, cpu, false);
	}
	return rkp_check_count(config->nr_cpus, RKP_MAX_LIST, err);
}

int rkp_parse_gpus(struct rkp_config *config, const char *text, struct rkp_err *err)
{
	u32 index;

	config->nr_gpus = 0;
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		char *gpu;

		if (config->nr_gpus == RKP_MAX_GPUS)
			return rkp_usage_error(err, "'%s' exceeds the limit of %u GPUs", item,
					       RKP_MAX_GPUS);
		gpu = config->gpus[config->nr_gpus++];
		if (rkp_pci_parse(item, gpu))
			continue;
		if (rkp_parse_u32(item, 0, U32_MAX, &index, err))
			return rkp_usage_error(
				err,
				"'%s' is neither a GPU's index nor a bus address such as 0000:1b:00.0",
				item);
		snprintf(gpu, RKP_BUS_ADDRESS_SIZE, "%u", index);
	}
	return rkp_check_count(config->nr_gpus, RKP_MAX_GPUS, err);
}

/* Returns an index into rkp_backends. */
static int parse_backend(const char *name, struct rkp_err *err)
{
	const char *names[RKP_NR_BACKENDS];

	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		names[i] = rkp_backends[i]->name;
	return rkp_parse_choice(name, names, RKP_NR_BACKENDS, err);
}

/* An item is a back end, or a pair such as "kernel:verbs". */
int rkp_parse_variants(struct rkp_config *config, const char *text, struct rkp_err *err)
{
	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		const struct rkp_backend *ends[2];
		struct rkp_variant *variant;
		char *names[2];

		if (config->nr_variants == RKP_MAX_VARIANTS)
			return rkp_usage_error(err, "'%s' exceeds the limit of %u back ends", item,
					       RKP_MAX_VARIANTS);
		if (rkp_split_pair(item, ':', &names[0], &names[1]) > 2)
			return rkp_usage_error(err, "a pair has two ends, as in kernel:verbs");
		for (int end = 0; end < 2; end++) {
			int index = parse_backend(names[end], err);

			if (index < 0)
				return index;
			ends[end] = rkp_backends[index];
		}

		variant = &config->variants[config->nr_variants++];
		memcpy(variant->backends, ends, sizeof(ends));
		snprintf(variant->name, sizeof(variant->name), "%s", ends[0]->name);
		if (ends[0] == ends[1])
			continue;
		if (ends[0]->no_device != ends[1]->no_device || ends[0]->own_devices ||
		    ends[1]->own_devices)
			return rkp_usage_error(err, "%s cannot talk to %s", ends[0]->name,
					       ends[1]->name);
		rkp_strcatf(variant->name, sizeof(variant->name), ":%s", ends[1]->name);
	}
	return 0;
}

int rkp_parse_hosts(struct rkp_config *config, char **hosts, struct rkp_err *err)
{
	config->hosts = hosts;
	for (char *host; (host = hosts[config->nr_hosts]); config->nr_hosts++) {
		size_t length = strlen(host);
		const char *colon = strchr(host, ':');

		if (!length || length >= NI_MAXHOST)
			return rkp_usage_error(err, "'%s' is not a host's name or address", host);
		if (strchr(host, ','))
			return rkp_usage_error(err, "'%s': put spaces between hosts", host);

		/* An IPv6 address often comes in brackets. */
		if (length > 2 && *host == '[' && host[length - 1] == ']') {
			memmove(host, host + 1, length - 2);
			host[length - 2] = '\0';
		} else if (colon && (colon == strrchr(host, ':') || strstr(host, "]:"))) {
			return rkp_usage_error(err, "'%s': give the TCP port with -p", host);
		}

		for (unsigned int i = 0; i < config->nr_hosts; i++)
			if (!strcasecmp(hosts[i], host))
				return rkp_usage_error(err,
						       "'%s' is named twice; a server is one rank",
						       host);
	}
	return 0;
}

static int parse_end(struct rkp_port_selector *end, enum rkp_selector_field field, const char *text,
		     struct rkp_err *err)
{
	const struct rkp_field *port = &rkp_place_record.fields[RDMAKPERF_A_PLACE_PORT];
	const struct rkp_field *gid = &rkp_place_record.fields[RDMAKPERF_A_PLACE_GID_INDEX];

	if (field == RKP_SELECT_PORT)
		return rkp_parse_u32(text, port->min, rkp_field_max(port), &end->port, err);
	if (field == RKP_SELECT_GID)
		return rkp_parse_u32(text, gid->min, rkp_field_max(gid), &end->gid_index, err);
	if (strlen(text) >= sizeof(end->device))
		return rkp_usage_error(err, "the device name is too long");
	snprintf(end->device, sizeof(end->device), "%s", text);
	return 0;
}

/* Adds a further device to those that -d has named for @backend. */
static int add_device(struct rkp_selectors *selectors, int backend, const char *name,
		      struct rkp_err *err)
{
	struct rkp_device_list *list = &selectors->devices[backend];
	struct rkp_port_selector next = {};

	if (selectors->nr_ends[backend][RKP_SELECT_DEVICE] > 1 || strchr(name, ':'))
		return rkp_usage_error(err,
				       "give either a list, as in A,B,C, or two ends, as in A:B");
	if (list->count == RKP_MAX_DEVICES)
		return rkp_usage_error(err, "'%s' exceeds the limit of %u devices", name,
				       RKP_MAX_DEVICES);
	if (parse_end(&next, RKP_SELECT_DEVICE, name, err))
		return -EINVAL;
	if (!list->count)
		memcpy(list->names[list->count++], selectors->ends[backend][0].device,
		       RKP_NAME_SIZE);
	memcpy(list->names[list->count++], next.device, RKP_NAME_SIZE);
	return 0;
}

int rkp_parse_selector(struct rkp_selectors *selectors, enum rkp_selector_field field,
		       const char *text, struct rkp_err *err)
{
	bool seen[ARRAY_SIZE(selectors->ends)] = {};

	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		int backend = ANY_BACKEND;
		char *client, *server;

		if (strchr(item, '='))
			backend = parse_backend(strsep(&item, "="), err);
		if (backend < 0)
			return backend;
		if (!*item)
			return rkp_usage_error(err, "the value is empty");
		if (seen[backend] && field == RKP_SELECT_DEVICE) {
			if (add_device(selectors, backend, item, err))
				return -EINVAL;
			continue;
		}
		if (seen[backend])
			return rkp_usage_error(
				err,
				"'%s' is a second value; give one for each back end, "
				"as in verbs=A,kernel=B, or for each end, as in A:B",
				item);
		seen[backend] = true;
		if (field == RKP_SELECT_DEVICE)
			selectors->devices[backend].count = 0;

		selectors->nr_ends[backend][field] = rkp_split_pair(item, ':', &client, &server);
		if (selectors->nr_ends[backend][field] > 2)
			return rkp_usage_error(err, "there are only two ends, as in CLIENT:SERVER");
		if (parse_end(&selectors->ends[backend][0], field, client, err) ||
		    parse_end(&selectors->ends[backend][1], field, server, err))
			return -EINVAL;
	}
	return 0;
}

void rkp_selectors_apply(const struct rkp_selectors *selectors, bool loopback,
			 struct rkp_variant *variant)
{
	for (unsigned int end = 0; end < 2; end++) {
		struct rkp_port_selector *selector = &variant->selectors[end];
		struct rkp_device_list *list = &variant->devices[end];

		*selector = (struct rkp_port_selector){ .port = RKP_ANY, .gid_index = RKP_ANY };
		for (int field = 0; field < RKP_NR_SELECTOR_FIELDS; field++) {
			int from = ANY_BACKEND;

			for (int i = 0; i < RKP_NR_BACKENDS; i++)
				if (rkp_backends[i] == variant->backends[end] &&
				    selectors->nr_ends[i][field])
					from = i;
			if (field == RKP_SELECT_DEVICE) {
				*list = selectors->devices[from];
				if (list->count) {
					memcpy(selector->device, list->names[loopback ? end : 0],
					       RKP_NAME_SIZE);
					continue;
				}
			}
			if (selectors->nr_ends[from][field] <= (loopback ? 0 : end))
				continue;
			if (field == RKP_SELECT_DEVICE)
				memcpy(selector->device, selectors->ends[from][end].device,
				       RKP_NAME_SIZE);
			else if (field == RKP_SELECT_PORT)
				selector->port = selectors->ends[from][end].port;
			else
				selector->gid_index = selectors->ends[from][end].gid_index;
		}
	}
}
