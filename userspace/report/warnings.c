// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>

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

static struct json_object *host_of(struct json_object *document, struct json_object *end)
{
	return rkp_json_at(rkp_json_get(document, "hosts"), rkp_json_get_u64(end, "host"));
}

static void check_end(struct json_object *document, struct json_object *end)
{
	struct json_object *host = host_of(document, end);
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

/* The target of one-way writes and reads sleeps, and so does that of a null back end. */
static bool server_polls(struct json_object *result)
{
	const char *test = rkp_json_get_text(result, "test");
	struct json_object *spec = rkp_json_get(result, "spec");

	if (rkp_json_get_bool(spec, "bidirectional"))
		return true;
	if (strstr(rkp_json_get_text(result, "backend"), "null") || strstr(test, "read"))
		return false;
	return strcmp(test, "write_bw") != 0 || rkp_json_get_bool(spec, "verify") ||
	       strcmp(rkp_json_get_text(spec, "connection"), "RC") != 0;
}

static void check_sharing(struct json_object *document, struct json_object *result)
{
	struct json_object *ends = rkp_json_get(result, "endpoints"), *cpu;
	cpu_set_t taken = {};

	for (int rank = 0; rank < 1 + server_polls(result); rank++) {
		struct json_object *end = rkp_json_at(ends, rank), *host = host_of(document, end);

		if (!json_object_equal(host, host_of(document, rkp_json_at(ends, 0))))
			CPU_ZERO(&taken);
		rkp_json_for_each(cpu, i, rkp_json_get(end, "cpus")) {
			size_t number = json_object_get_uint64(cpu);

			if (CPU_ISSET(number, &taken))
				rkp_warn(
					document,
					"two threads spin on CPU %zu of %s, so the figures are the scheduler's;"
					" give each its own with --cpu, or use --poll yield",
					number, rkp_json_get_text(host, "name"));
			CPU_SET(number, &taken);
		}
	}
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
