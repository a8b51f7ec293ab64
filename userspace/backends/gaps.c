// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "backends/gaps.h"
#include "backends/backend.h"

static bool falls_into(const struct rkp_gap *gap, const struct rkp_field *field,
		       const struct rkp_spec *spec)
{
	if (gap->kind == RKP_GAP_PARAMETER)
		return !rkp_field_is_default(field, spec);
	return gap->kind == RKP_GAP_VALUES && rkp_field_get(field, spec) > gap->most;
}

static void add_name(const struct rkp_gap *gap, const struct rkp_field *field,
		     const struct rkp_spec *spec, struct rkp_err *err)
{
	char name[RKP_NAME_SIZE];

	if (rkp_field_attr(&rkp_spec_record, field) == RDMAKPERF_A_SPEC_TEST)
		rkp_err_append(err, "the test");
	else
		rkp_err_append(err, "--%s", rkp_option_name(field, name, sizeof(name)));
	if (field->kind == RKP_CHOICE)
		rkp_err_append(err, " %s", field->names[rkp_field_get(field, spec)]);
	else if (gap->kind == RKP_GAP_VALUES)
		rkp_err_append(err, " above %llu", gap->most);
}

int rkp_gaps_admit(const struct rkp_gaps *gaps, const struct rkp_spec *spec, struct rkp_err *err)
{
	const struct rkp_field *field;
	bool lacks = false;

	rkp_for_each_field(field, &rkp_spec_record) {
		unsigned int attr = rkp_field_attr(&rkp_spec_record, field);

		if (!falls_into(&gaps->of[attr], field, spec))
			continue;
		if (lacks)
			rkp_err_append(err, ", ");
		else
			rkp_err_set(err, RKP_UNSUPPORTED,
				    "the loaded module is older than this rdmakperf, and lacks ");
		add_name(&gaps->of[attr], field, spec, err);
		lacks = true;
		/* The parameters of a test that it lacks are no news. */
		if (attr == RDMAKPERF_A_SPEC_TEST)
			break;
	}
	if (!lacks)
		return 0;
	return rkp_err_append(err, "; install the module of " RKP_VERSION
				   ", and unload the old one with 'rmmod rdmakperf'");
}

/* A parameter that is lacking is false. One with fewer values has the largest. */
struct json_object *rkp_gaps_to_json(const struct rkp_gaps *gaps)
{
	struct json_object *json = rkp_json_object();
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		const struct rkp_gap *gap = &gaps->of[rkp_field_attr(&rkp_spec_record, field)];

		if (gap->kind == RKP_GAP_PARAMETER)
			rkp_json_put_bool(json, field->name, false);
		else if (gap->kind == RKP_GAP_VALUES)
			rkp_json_put_u64(json, field->name, gap->most);
	}
	return json;
}

void rkp_gaps_from_json(struct json_object *json, struct rkp_gaps *gaps)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		struct rkp_gap *gap = &gaps->of[rkp_field_attr(&rkp_spec_record, field)];
		struct json_object *value = rkp_json_get(json, field->name);

		if (rkp_field_is_numeric(field) && rkp_json_to_u64(value, &gap->most))
			gap->kind = RKP_GAP_VALUES;
		else
			gap->kind = value ? RKP_GAP_PARAMETER : RKP_GAP_NONE;
	}
}
