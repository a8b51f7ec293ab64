// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>

#include "engine/layout.h"
#include "report/read.h"
#include "report/warnings.h"

/* A clock in the CPU takes tens of nanoseconds; one across a bus, a microsecond or more. */
#define SLOW_CLOCK_NS 500
#define MISSED_RATE 0.95

/* Each text is kept once. */
void rkp_warn(struct json_object *document, const char *format, ...)
{
	struct json_object *warnings = rkp_json_get(document, "warnings"), *old, *new;
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	new = rkp_json_text(text);
	rkp_json_for_each(old, i, warnings) {
		if (json_object_equal(old, new)) {
			json_object_put(new);
			return;
		}
	}
	rkp_json_append(warnings, new);
}

static void check_end(struct json_object *document, struct json_object *end)
{
	struct json_object *host = rkp_host_of(document, end);
	const char *name = rkp_json_get_text(host, "name"),
		   *governor = rkp_json_get_text(host, "governor");

	if (*governor && strcmp(governor, "performance") != 0)
		rkp_warn(document,
			 "the CPU governor of %s is '%s', so its speed varies; for steady "
			 "figures, set it to 'performance'",
			 name, governor);
	if (rkp_json_get_u64(end, "clock_ns") > SLOW_CLOCK_NS)
		rkp_warn(document,
			 "the clock of %s (%s) takes over %u ns to read, which every sample "
			 "includes; use a clock source in the CPU, such as tsc",
			 name, rkp_json_get_text(host, "clock_source"), SLOW_CLOCK_NS);
}

/* A target that has nothing to do sleeps, and so does that of a null back end. */
static bool target_polls(struct json_object *result)
{
	struct json_object *end = rkp_json_at(rkp_json_get(result, "endpoints"), 1);
	struct rkp_objection why;
	struct rkp_layout layout;
	struct rkp_spec spec;

	if (!rkp_json_to_record(rkp_json_get(result, "spec"), &rkp_spec_record, &spec) ||
	    rkp_spec_validate(&spec, &why))
		return false;
	rkp_layout_init(&layout, &spec, 1, &(struct rkp_caps){});
	return layout.initiates ||
	       ((layout.arrivals || layout.drains) && !rkp_text_is(end, "link", "none"));
}

/* Returns whether a CPU of @end was among those @taken. */
static bool check_cpus(struct json_object *document, struct json_object *end,
		       struct json_object *taken)
{
	const char *host = rkp_json_get_text(rkp_host_of(document, end), "name");
	char place[2 * RKP_NAME_SIZE];
	struct json_object *cpu;

	rkp_json_for_each(cpu, i, rkp_json_get(end, "cpus")) {
		snprintf(place, sizeof(place), "CPU %d of %s", json_object_get_int(cpu), host);
		if (rkp_json_get(taken, place)) {
			rkp_warn(document,
				 "two threads spin on %s, so the figures are the scheduler's; give "
				 "each its own with --cpu, or use --poll yield",
				 place);
			return true;
		}
		rkp_json_put_bool(taken, place, true);
	}
	return false;
}

static void check_sharing(struct json_object *document, struct json_object *result)
{
	struct json_object *ends = rkp_json_get(result, "endpoints"), *taken = rkp_json_object();
	size_t count = target_polls(result) ? rkp_json_length(ends) : 1;

	for (size_t rank = 0; rank < count; rank++)
		if (check_cpus(document, rkp_json_at(ends, rank), taken))
			break;
	json_object_put(taken);
}

void rkp_add_warnings(struct json_object *document)
{
	struct json_object *result, *end;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		struct json_object *spec = rkp_json_get(result, "spec");

		if (!rkp_json_get(result, "messages"))
			continue;
		rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints"))
			check_end(document, end);
		if (!strcmp(rkp_json_get_text(spec, "poll"), "spin"))
			check_sharing(document, result);
		if (rkp_json_get_double(result, "messages_per_s") <
		    MISSED_RATE * rkp_json_get_double(spec, "rate"))
			rkp_warn(
				document,
				"%s fell behind --rate, so its latency grows with the length of the run",
				rkp_json_get_text(result, "test"));
	}
}
