// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Warns of what makes a document's results doubtful, and suggests a remedy. It reads the document,
 * so that a result that is recovered from a journal gets the same warnings.
 */
#include "backends/backend.h"
#include "report/document.h"

/* A clock in the CPU is read in tens of nanoseconds, and one across a bus in a microsecond. */
#define SLOW_CLOCK_NS 500
#define MIN_RATE_FRACTION 0.95

/*
 * A polling thread with a smaller share of its CPU was preempted. Several lanes or ranks end at
 * different times and then sleep, so their bound is lower. A short run is not checked.
 */
#define MIN_CPU_SHARE 0.75
#define MIN_CPU_SHARE_OF_MANY 0.5
#define MIN_SECONDS 0.1

static void check_host(struct json_object *doc, struct json_object *ep, bool ignore_governor)
{
	struct json_object *host = rkp_get_host(doc, ep);
	const char *governor = rkp_json_get_text(host, "governor");
	const char *name = rkp_json_get_text(host, "name");

	if (!ignore_governor && *governor && strcmp(governor, "performance") != 0)
		rkp_document_warn(
			doc,
			"the CPU governor of %s is '%s', so its speed varies; for steady results, set it to 'performance'",
			name, governor);
	if (rkp_json_get_u64(ep, "clock_ns") > SLOW_CLOCK_NS)
		rkp_document_warn(
			doc,
			"the clock of %s (%s) takes over %u ns to read, which every sample includes; use a clock source in the CPU, such as tsc",
			name, rkp_json_get_text(host, "clock_source"), SLOW_CLOCK_NS);
}

static void check_clock_step(struct json_object *doc, struct json_object *result)
{
	struct json_object *host = rkp_get_host(doc, rkp_get_endpoint(result, 0));
	struct json_object *latency = rkp_json_get(result, "latency_ns");

	if (rkp_json_get(result, "messages_per_s") && (!latency || rkp_json_get(latency, "min")))
		return;
	rkp_document_warn(
		doc,
		"the clock of %s (%s) advances in steps of %s, so shorter times are left out; use a finer clock source, such as tsc",
		rkp_json_get_text(host, "name"), rkp_json_get_text(host, "clock_source"),
		rkp_format_time(rkp_json_get_double(host, "clock_step_ns")).text);
}

static void check_stopped(struct json_object *doc, struct json_object *result)
{
	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		const struct rkp_backend *backend = rkp_get_backend(ep);
		u64 stopped_ns = rkp_json_get_u64(ep, "stopped_ns");

		if (!stopped_ns)
			continue;
		/* A job in the kernel goes on while its process is stopped. */
		rkp_document_warn(
			doc, "the process of rank %zu was stopped for %s during %s%s", rank,
			rkp_format_time((double)stopped_ns).text, rkp_label(result).text,
			backend && backend->in_kernel ? "" : ", and the results include that time");
		return;
	}
}

/* Returns whether two threads of the first @nr_ranks ranks are on one CPU. */
static bool check_shared_cpu(struct json_object *doc, struct json_object *result, size_t nr_ranks)
{
	struct json_object *used = rkp_json_object();
	char name[2 * RKP_NAME_SIZE];

	for (size_t rank = 0; rank < nr_ranks; rank++) {
		struct json_object *ep = rkp_get_endpoint(result, rank);

		rkp_json_for_each(cpu, i, rkp_json_get(ep, "cpus")) {
			snprintf(name, sizeof(name), "CPU %d of %s", json_object_get_int(cpu),
				 rkp_json_get_text(rkp_get_host(doc, ep), "name"));
			if (rkp_set_add(used, name))
				continue;
			rkp_document_warn(
				doc,
				"two threads spin on %s, so the results measure the scheduler; give each its own with --cpu, or use --poll yield",
				name);
			json_object_put(used);
			return true;
		}
	}
	json_object_put(used);
	return false;
}

static size_t count_polling(struct json_object *result)
{
	struct json_object *endpoints = rkp_get_endpoints(result);

	return rkp_json_get_bool(rkp_json_at(endpoints, 1), "polls") ? rkp_json_length(endpoints) :
								       1;
}

static bool lost_cpu(struct json_object *result, size_t rank)
{
	struct json_object *spec = rkp_get_spec(result), *endpoints = rkp_get_endpoints(result);
	bool many = rkp_is_flood(result) || rkp_json_get_u64(spec, "lanes") > 1;

	/* The thread sleeps, or a software provider works in the time that it yields. */
	if (!rkp_text_is(spec, "poll", "spin") &&
	    (!rkp_text_is(spec, "poll", "yield") || rkp_any_has(endpoints, "software_provider")))
		return false;
	if (rkp_json_get_double(result, "seconds") < MIN_SECONDS ||
	    rkp_json_get_u64(spec, "rate") || rkp_any_has(endpoints, "stopped_ns"))
		return false;
	/* With no device between them, the ranks run one after the other. */
	if (rank && rkp_has_link(rkp_json_at(endpoints, 0), RKP_LINK_NONE))
		return false;
	return rkp_json_get_double(rkp_json_at(endpoints, rank), "cpu_share") <
	       (many ? MIN_CPU_SHARE_OF_MANY : MIN_CPU_SHARE);
}

bool rkp_result_lost_cpu(struct json_object *result)
{
	for (size_t rank = 0; rank < count_polling(result); rank++)
		if (lost_cpu(result, rank))
			return true;
	return false;
}

static void check_polling(struct json_object *doc, struct json_object *result)
{
	size_t nr_polling = count_polling(result);

	if (rkp_text_is(rkp_get_spec(result), "poll", "spin") &&
	    check_shared_cpu(doc, result, nr_polling))
		return;
	for (size_t rank = 0; rank < nr_polling; rank++) {
		struct json_object *ep = rkp_get_endpoint(result, rank);

		if (lost_cpu(result, rank))
			rkp_document_warn(
				doc,
				"the polling thread on CPU %d of %s did not get its CPU: other work or a CPU quota took over a quarter of the time, so the results are too slow",
				json_object_get_int(rkp_json_at(rkp_json_get(ep, "cpus"), 0)),
				rkp_json_get_text(rkp_get_host(doc, ep), "name"));
	}
}

void rkp_document_add_warnings(struct json_object *doc, bool ignore_governor)
{
	rkp_json_for_each(result, i, rkp_results(doc)) {
		if (!rkp_is_measured(result))
			continue;
		rkp_json_for_each(ep, rank, rkp_get_endpoints(result))
			check_host(doc, ep, ignore_governor);
		check_clock_step(doc, result);
		check_stopped(doc, result);
		check_polling(doc, result);
		if (rkp_json_get_double(result, "messages_per_s") <
		    MIN_RATE_FRACTION * rkp_json_get_double(rkp_get_spec(result), "rate"))
			rkp_document_warn(
				doc,
				"%s fell behind --rate, so its latency grows with the length of the run",
				rkp_json_get_text(result, "test"));
	}
}
