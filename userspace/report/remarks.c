// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "report/remarks.h"
#include "report/read.h"

static bool is_emulated(struct json_object *result)
{
	return rkp_json_get_bool(result, "emulated");
}

static bool is_packed(struct json_object *result)
{
	return rkp_json_get_bool(result, "packed");
}

static bool is_unchecked(struct json_object *result)
{
	return rkp_json_get_bool(result, "payloads_unchecked");
}

static bool uses_udmabuf(struct json_object *result)
{
	struct json_object *end;

	rkp_json_for_each(end, i, rkp_json_get(result, "endpoints")) {
		struct json_object *memory = rkp_json_get(end, "memory");

		if (rkp_text_is(rkp_json_get(memory, "send"), "provider", "udmabuf") ||
		    rkp_text_is(rkp_json_get(memory, "recv"), "provider", "udmabuf"))
			return true;
	}
	return false;
}

const struct rkp_remark rkp_remarks[] = {
	{ "emulated", "the target's CPU did the work of a one-sided operation", is_emulated },
	{ "packed", "a scatter list was copied, as the device takes fewer SGEs", is_packed },
	{ "udmabuf", "host memory stood in for device memory, and no GPU was used", uses_udmabuf },
	{ "unchecked", "payloads in a device's memory were not checked", is_unchecked },
	{},
};

bool rkp_result_has_remark(struct json_object *result, const struct rkp_remark *remark)
{
	return !rkp_has_status(result, RKP_UNSUPPORTED) && remark->applies(result);
}

bool rkp_line_has_remark(struct json_object *document, struct json_object *line,
			 const struct rkp_remark *remark)
{
	struct json_object *results = rkp_json_get(document, "results"), *id;

	rkp_json_for_each(id, i, rkp_json_get(line, "result_ids"))
		if (rkp_result_has_remark(rkp_json_at(results, json_object_get_uint64(id)), remark))
			return true;
	return false;
}
