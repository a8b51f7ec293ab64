// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>

#include "engine/spec/setup.h"
#include "report/read.h"
#include "report/units.h"
#include "report/warnings.h"

/* A clock in the CPU takes tens of nanoseconds; one across a bus, a microsecond or more. */
#define SLOW_CLOCK_NS 500
#define MISSED_RATE 0.95

/* Of its CPU, below which a thread that polls was kept from it. A short run cannot tell. */
#define LEAST_SHARE 0.75
#define LEAST_SHARE_OF_MANY 0.5
#define LEAST_SECONDS 0.1

/* Each text is kept once. */
void rkp_warn(struct json_object *document, const char *format, ...)
{
	struct json_object *warnings = rkp_json_get(document, "warnings"), *old, *new;
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!json_object_is_type(warnings, json_type_array))
		warnings = rkp_json_put(document, "warnings", rkp_json_array());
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
	struct rkp_spec_error why;
	struct rkp_setup setup;
	struct rkp_spec spec;

	if (!rkp_json_to_record(rkp_json_get(result, "spec"), &rkp_spec_record, &spec) ||
	    rkp_spec_validate(&spec, &why))
		return false;
	rkp_setup_init(&setup, &spec, 1, &(struct rkp_caps){});
	return setup.role.initiator || ((setup.role.receiver || setup.basic.drains_cq) &&
					!rkp_text_is(end, "link", "none"));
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

/* Returns whether two threads do spin on one CPU. */
static bool check_sharing(struct json_object *document, struct json_object *ends, size_t count)
{
	struct json_object *taken = rkp_json_object();
	bool shared = false;

	for (size_t rank = 0; rank < count && !shared; rank++)
		shared = check_cpus(document, rkp_json_at(ends, rank), taken);
	json_object_put(taken);
	return shared;
}

static void check_share(struct json_object *document, struct json_object *end, double least)
{
	if (!(rkp_json_get_double(end, "cpu_share") < least))
		return;
	rkp_warn(document,
		 "the polling thread on CPU %d of %s did not get its CPU: other work or a CPU "
		 "quota took over a quarter of the time, so the results are too slow",
		 json_object_get_int(rkp_json_at(rkp_json_get(end, "cpus"), 0)),
		 rkp_json_get_text(rkp_host_of(document, end), "name"));
}

static void check_polling(struct json_object *document, struct json_object *result)
{
	struct json_object *spec = rkp_json_get(result, "spec");
	struct json_object *ends = rkp_json_get(result, "endpoints");
	size_t count = target_polls(result) ? rkp_json_length(ends) : 1;
	bool spins = rkp_text_is(spec, "poll", "spin");
	/* Lanes and ranks end at different times, and then sleep. */
	bool many = rkp_is_flood(result) || rkp_json_get_u64(spec, "lanes") > 1;

	if (spins && check_sharing(document, ends, count))
		return;
	/* A software provider works in the time that a thread yields. */
	if (!spins &&
	    (!rkp_text_is(spec, "poll", "yield") || rkp_any_has(ends, "software_provider")))
		return;
	if (rkp_json_get_double(result, "seconds") < LEAST_SECONDS ||
	    rkp_json_get_u64(spec, "rate") || rkp_any_has(ends, "stopped_ns"))
		return;
	/* The ends of a null back end run one after the other. */
	if (rkp_text_is(rkp_json_at(ends, 0), "link", "none"))
		count = 1;
	for (size_t rank = 0; rank < count; rank++)
		check_share(document, rkp_json_at(ends, rank),
			    many ? LEAST_SHARE_OF_MANY : LEAST_SHARE);
}

static void check_stopped(struct json_object *document, struct json_object *result)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, rkp_json_get(result, "endpoints")) {
		u64 stopped_ns = rkp_json_get_u64(end, "stopped_ns");

		if (!stopped_ns)
			continue;
		rkp_warn(document, "the process of rank %zu was stopped for %s during %s%s", rank,
			 rkp_format_time((double)stopped_ns).text, rkp_label(result).text,
			 strstr(rkp_json_get_text(end, "backend"), "kernel") ?
				 "" :
				 ", and the results include that time");
		return;
	}
}

static void check_clock_step(struct json_object *document, struct json_object *result)
{
	struct json_object *latency = rkp_json_get(result, "latency_ns");
	struct json_object *host =
		rkp_host_of(document, rkp_json_at(rkp_json_get(result, "endpoints"), 0));

	if (rkp_json_get(result, "messages_per_s") && (!latency || rkp_json_get(latency, "min")))
		return;
	rkp_warn(document,
		 "the clock of %s (%s) advances in steps of %s, so what is too short to measure "
		 "is left out; use a finer clock source, such as tsc",
		 rkp_json_get_text(host, "name"), rkp_json_get_text(host, "clock_source"),
		 rkp_format_time(rkp_json_get_double(host, "clock_step_ns")).text);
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
		check_clock_step(document, result);
		check_stopped(document, result);
		check_polling(document, result);
		if (rkp_json_get_double(result, "messages_per_s") <
		    MISSED_RATE * rkp_json_get_double(spec, "rate"))
			rkp_warn(
				document,
				"%s fell behind --rate, so its latency grows with the length of the run",
				rkp_json_get_text(result, "test"));
	}
}
