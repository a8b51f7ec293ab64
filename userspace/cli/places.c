// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "backends/hbldv/abi.h"
#include "cli/places.h"

struct parser {
	struct rkp_places *places;
	enum rkp_place_part part;
	struct rkp_typed_part *typed; /* by the item at hand */
	bool seen[RKP_NR_BACKENDS + 1];
};

static int take_end(void *context, const char *text, struct rkp_err *err)
{
	const struct rkp_field *field = &rkp_place_record.fields[RDMAKPERF_A_PLACE_PORT];
	struct parser *parser = context;
	struct rkp_typed_part *typed = parser->typed;
	unsigned int end = typed->count++;
	struct rkp_place place = {};

	if (end == 2)
		return rkp_err_set(err, RKP_USAGE, "there are two ends, the client and the server");
	if (parser->part == RKP_PART_DEVICE) {
		if (strlen(text) >= RKP_NAME_SIZE)
			return rkp_err_set(err, RKP_USAGE, "no device has so long a name");
		snprintf(typed->devices[end], RKP_NAME_SIZE, "%s", text);
		return 0;
	}
	if (parser->part == RKP_PART_GID)
		field = &rkp_place_record.fields[RDMAKPERF_A_PLACE_GID_INDEX];
	if (rkp_parse_field(text, field, &place, err))
		return -1;
	typed->numbers[end] = rkp_field_get(field, &place);
	return 0;
}

static int find_backend(const char *text, size_t length, u64 *index, struct rkp_err *err)
{
	const char *names[RKP_NR_BACKENDS];
	char name[RKP_NAME_SIZE];

	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		names[i] = rkp_backends[i]->name;
	snprintf(name, sizeof(name), "%.*s", (int)length, text);
	return rkp_parse_choice(name, names, RKP_NR_BACKENDS, index, err);
}

static int take_item(void *context, const char *text, struct rkp_err *err)
{
	const char *equals = strchr(text, '='), *value = equals ? equals + 1 : text;
	struct parser *parser = context;
	u64 backend = RKP_NR_BACKENDS;

	if (equals && find_backend(text, equals - text, &backend, err))
		return -1;
	if (!*value)
		return rkp_err_set(err, RKP_USAGE, "the value is empty");
	if (parser->seen[backend])
		return rkp_err_set(err, RKP_USAGE,
				   "'%s' is a second value; give one for each back end, as in "
				   "verbs=A,kernel=B, or for each end, as in A:B",
				   text);
	parser->seen[backend] = true;
	parser->typed = &parser->places->parts[backend][parser->part];
	parser->typed->count = 0;
	return rkp_parse_list(value, ':', take_end, parser, err);
}

int rkp_parse_places(struct rkp_places *places, enum rkp_place_part part, const char *text,
		     struct rkp_err *err)
{
	struct parser parser = { .places = places, .part = part };

	return rkp_parse_list(text, ',', take_item, &parser, err);
}

static const struct rkp_typed_part *typed_for(const struct rkp_places *places,
					      const struct rkp_backend *backend,
					      enum rkp_place_part part)
{
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (rkp_backends[i] == backend && places->parts[i][part].count)
			return &places->parts[i][part];
	return &places->parts[RKP_NR_BACKENDS][part];
}

/* Whether -d names a Gaudi for the client. */
bool rkp_places_name_card(const struct rkp_places *places)
{
	const struct rkp_typed_part *typed = typed_for(places, &rkp_hbldv_backend, RKP_PART_DEVICE);

	return typed->count && rkp_is_card_name(typed->devices[0]);
}

/* Unless a lone value is @one_for_all, it is the client's, and elsewhere the route decides. */
void rkp_make_wishes(const struct rkp_places *places, bool one_for_all, struct rkp_variant *variant)
{
	for (unsigned int end = 0; end < 2; end++) {
		struct rkp_port_selector *wish = &variant->selectors[end];

		*wish = (struct rkp_port_selector){ "", RKP_ANY, RKP_ANY };
		for (int part = 0; part < RKP_NR_PARTS; part++) {
			const struct rkp_typed_part *typed =
				typed_for(places, variant->backends[end], part);
			unsigned int from = one_for_all && typed->count == 1 ? 0 : end;

			if (from >= typed->count)
				continue;
			if (part == RKP_PART_DEVICE)
				memcpy(wish->device, typed->devices[from], sizeof(wish->device));
			else if (part == RKP_PART_PORT)
				wish->port = typed->numbers[from];
			else
				wish->gid_index = typed->numbers[from];
		}
	}
}
