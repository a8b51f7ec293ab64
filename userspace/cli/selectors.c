// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options that select a device, a port or a GID: "[BACKEND=]CLIENT[:SERVER],...". */
#include "cli/values.h"

#define ANY_BACKEND RKP_NR_BACKENDS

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

int rkp_parse_selector(struct rkp_selectors *selectors, enum rkp_selector_field field,
		       const char *text, struct rkp_err *err)
{
	bool seen[ARRAY_SIZE(selectors->pairs)] = {};

	for (char *rest = strdupa(text), *item; (item = rkp_next_item(&rest, ','));) {
		struct rkp_selector_pair *pair;
		int backend = ANY_BACKEND;
		char *client, *server;

		if (strchr(item, '='))
			backend = rkp_parse_backend(strsep(&item, "="), err);
		if (backend < 0)
			return backend;
		if (!*item)
			return rkp_usage_error(err, "the value is empty");
		if (seen[backend])
			return rkp_usage_error(
				err,
				"'%s' is a second value; give one for each back end, "
				"as in verbs=A,kernel=B, or for each end, as in A:B",
				item);
		seen[backend] = true;

		pair = &selectors->pairs[backend];
		pair->nr_ends[field] = rkp_split_pair(item, ':', &client, &server);
		if (pair->nr_ends[field] > 2)
			return rkp_usage_error(err, "there are only two ends, as in CLIENT:SERVER");
		if (parse_end(&pair->ends[0], field, client, err) ||
		    parse_end(&pair->ends[1], field, server, err))
			return -EINVAL;
	}
	return 0;
}

void rkp_selectors_apply(const struct rkp_selectors *selectors, bool loopback,
			 struct rkp_variant *variant)
{
	for (unsigned int end = 0; end < 2; end++) {
		struct rkp_port_selector *selector = &variant->selectors[end];

		*selector = (struct rkp_port_selector){ .port = RKP_ANY, .gid_index = RKP_ANY };
		for (int field = 0; field < RKP_NR_SELECTOR_FIELDS; field++) {
			const struct rkp_selector_pair *pair = &selectors->pairs[ANY_BACKEND];

			for (int i = 0; i < RKP_NR_BACKENDS; i++)
				if (rkp_backends[i] == variant->backends[end] &&
				    selectors->pairs[i].nr_ends[field])
					pair = &selectors->pairs[i];
			if (!pair->nr_ends[field] || (end >= pair->nr_ends[field] && !loopback))
				continue;

			if (field == RKP_SELECT_DEVICE)
				memcpy(selector->device, pair->ends[end].device,
				       sizeof(selector->device));
			else if (field == RKP_SELECT_PORT)
				selector->port = pair->ends[end].port;
			else
				selector->gid_index = pair->ends[end].gid_index;
		}
	}
}
