// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words around a table: where it ran, how to read it, and what went wrong. */
#include <ctype.h>

#include "report/intervals.h"
#include "report/print.h"
#include "report/units.h"

static bool text_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(rkp_json_get_text(object, key), text);
}

static void print_port(struct json_object *end, FILE *out)
{
	fprintf(out, "%s port %llu, GID %llu (%s, %s), ", rkp_json_get_text(end, "device"),
		rkp_json_get_u64(end, "port"), rkp_json_get_u64(end, "gid_index"),
		rkp_json_get_text(end, text_is(end, "link", "iWARP") ? "ip" : "gid"),
		rkp_json_get_text(end, "link"));
	if (rkp_json_get_u64(end, "lid"))
		fprintf(out, "LID %llu, P_Key %#llx, ", rkp_json_get_u64(end, "lid"),
			rkp_json_get_u64(end, "pkey"));
}

static void print_end(struct json_object *document, struct json_object *end, FILE *out)
{
	struct json_object *host = rkp_json_at(rkp_json_get(document, "hosts"),
					       rkp_json_get_u64(end, "host")),
			   *cpu;

	fprintf(out, "%s: %s, ", rkp_json_get_u64(end, "rank") ? "Server" : "Client",
		rkp_json_get_text(host, "name"));
	if (!text_is(end, "link", "none"))
		print_port(end, out);
	rkp_json_for_each(cpu, i, rkp_json_get(end, "cpus"))
		fprintf(out, "%s%d", i ? "," : "CPU ", json_object_get_int(cpu));
	fprintf(out, ", Linux %s\n", rkp_json_get_text(host, "kernel"));
}

static bool any_flag(struct json_object *array, const char *key)
{
	struct json_object *element;

	rkp_json_for_each(element, i, array)
		if (rkp_json_get_bool(element, key))
			return true;
	return false;
}

static void print_caveats(struct json_object *document, FILE *out)
{
	bool emulated = any_flag(rkp_json_get(document, "hosts"), "emulated_cpu"), software = false,
	     null = false;
	struct json_object *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		software |= any_flag(rkp_json_get(result, "endpoints"), "software_provider");
		null |= text_is(rkp_json_at(rkp_json_get(result, "endpoints"), 0), "link", "none");
	}
	if (null)
		fprintf(out, "A null back end completes at once and moves nothing: it shows "
			     "rdmakperf's own cost.\n");
	if (software || emulated)
		fprintf(out, "These are figures of %s%s%s, and say nothing about a NIC.\n",
			software ? "a software provider" : "", software && emulated ? " on " : "",
			emulated ? "an emulated CPU" : "");
}

void rkp_print_setting(struct json_object *document, bool compares, FILE *out)
{
	struct json_object *result = rkp_first_measured(document), *end;
	struct json_object *ends = rkp_json_get(result, "endpoints"),
			   *spec = rkp_json_get(result, "spec");
	size_t rounds = rkp_json_length(rkp_json_get(result, "rounds"));

	rkp_json_for_each(end, i, ends)
		print_end(document, end, out);
	fprintf(out, "Method: ");
	if (!compares)
		fprintf(out, "%s back end, ", rkp_json_get_text(result, "backend"));
	fprintf(out, "%s%s, MTU %llu, %s polling, %zu round%s%s, %s clock (%llu ns), seed %llu\n",
		rkp_json_get_text(spec, "connection"),
		rkp_json_get_bool(spec, "rdma_cm") ? " by rdma_cm" : "",
		rkp_json_get_u64(spec, "mtu"), rkp_json_get_text(spec, "poll"), rounds,
		rounds == 1 ? "" : "s",
		rkp_json_get_bool(spec, "verify") ? ", every byte verified" : "",
		rkp_json_get_text(rkp_json_at(rkp_json_get(document, "hosts"), 0), "clock_source"),
		rkp_json_get_u64(rkp_json_at(ends, 0), "clock_ns"), rkp_json_get_u64(spec, "seed"));
	print_caveats(document, out);
}

struct rkp_label rkp_label(struct json_object *result)
{
	struct rkp_label label;

	snprintf(label.text, sizeof(label.text), "%s %s on %s", rkp_json_get_text(result, "test"),
		 rkp_format_size(rkp_json_get_u64(result, "size")).text,
		 rkp_json_get_text(result, "variant"));
	return label;
}

/* Drivers name their counters as they please, but trouble has few words. */
static bool tells_of_trouble(const char *counter)
{
	static const char *const words[] = { "err",	"retr", "rnr",	   "seq",   "dup",
					     "discard", "drop", "timeout", "out_of" };

	for (const char *at = counter; *at; at++) {
		/* Only at the start of a word: "ack_deferred" is no error. */
		if (at > counter && at[-1] != '_' && !isupper((u8)*at))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (!strncasecmp(at, words[i], strlen(words[i])))
				return true;
	}
	return false;
}

static void print_trouble(struct json_object *end, const char *name, FILE *out)
{
	struct json_object *counters = rkp_json_get(end, "port_counters");
	bool any = false;

	if (!json_object_is_type(counters, json_type_object))
		return;
	json_object_object_foreach(counters, counter, value) {
		if (!tells_of_trouble(counter))
			continue;
		if (!any)
			fprintf(out, "%s: retransmits or errors at the %s's port:", name,
				rkp_json_get_u64(end, "rank") ? "server" : "client");
		fprintf(out, "%s %s +%s", any ? "," : "", counter, json_object_get_string(value));
		any = true;
	}
	fputs(any ? "\n" : "", out);
}

static double bytes_per_s(struct json_object *ends, size_t rank)
{
	return json_object_get_double(rkp_json_get(rkp_json_at(ends, rank), "bytes_per_s"));
}

static void print_result_notes(struct json_object *document, struct json_object *result, FILE *out)
{
	struct json_object *comparison =
		rkp_find_comparison(document, rkp_json_get_u64(result, "id"));
	struct json_object *ends = rkp_json_get(result, "endpoints"), *element;
	u64 lost = rkp_json_get_u64(result, "lost");
	struct rkp_label label = rkp_label(result);
	const char *name = label.text;

	if (text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
		fprintf(out, "%s: cut short\n", name);
	if (rkp_json_get_bool(rkp_json_get(result, "spec"), "bidirectional"))
		fprintf(out, "%s: the sum of %s from the client and %s from the server\n", name,
			rkp_format_bandwidth(bytes_per_s(ends, 0)).text,
			rkp_format_bandwidth(bytes_per_s(ends, 1)).text);
	if (rkp_json_get(result, "worst_interval")) {
		fprintf(out, "%s: the slowest interval was ", name);
		rkp_print_interval(rkp_json_get(result, "worst_interval"), out);
	}
	if (lost)
		fprintf(out, "%s: %llu of %llu messages were lost, and are not counted\n", name,
			lost, lost + rkp_json_get_u64(result, "messages"));
	rkp_json_for_each(element, i, ends)
		print_trouble(element, name, out);
	rkp_json_for_each(element, i, rkp_json_get(comparison, "differences"))
		fprintf(out, "%s: %s\n", name, json_object_get_string(element));
}

static bool any_latency_is(struct json_object *results, const char *kind)
{
	struct json_object *result;

	rkp_json_for_each(result, i, results)
		if (text_is(result, "latency_kind", kind))
			return true;
	return false;
}

void rkp_print_notes(struct json_object *document, bool compares, FILE *out)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	const char *median = compares ? "the median of " : "";

	if (any_latency_is(results, "half_round_trip"))
		fprintf(out, "\nSend and write latency is %shalf the round trip.\n", median);
	if (any_latency_is(results, "round_trip"))
		fprintf(out, "%sRead latency is %sthe whole round trip.\n",
			any_latency_is(results, "half_round_trip") ? "" : "\n", median);
	if (any_latency_is(results, "from_due"))
		fprintf(out, "\nLatency is %sthe whole time from when a message was due.\n",
			median);
	rkp_json_for_each(result, i, results)
		if (rkp_json_get(result, "messages"))
			print_result_notes(document, result, out);
}

/* On standard error. A reason that several results share is given once, without their names. */
void rkp_print_reasons(struct json_object *document)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	struct json_object *counts = rkp_json_object();

	rkp_json_for_each(result, i, results) {
		const char *reason = rkp_json_get_text(result, "reason");

		rkp_json_put_u64(counts, reason, rkp_json_get_u64(counts, reason) + 1);
	}
	rkp_json_for_each(result, i, results) {
		const char *reason = rkp_json_get_text(result, "reason");
		u64 count = rkp_json_get_u64(counts, reason);

		if (!*reason || !count ||
		    text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
			continue;
		if (text_is(result, "status", rkp_status_names[RKP_FAILED]) ||
		    (count == 1 && rkp_json_length(results) > 1)) {
			rkp_say("%s: %s", rkp_label(result).text, reason);
		} else {
			rkp_say("%s", reason);
			rkp_json_put_u64(counts, reason, 0);
		}
	}
	json_object_put(counts);
	rkp_json_for_each(result, i, rkp_json_get(document, "warnings"))
		rkp_say("warning: %s", json_object_get_string(result) ?: "");
	rkp_json_for_each(result, i, rkp_json_get(document, "requirements"))
		if (rkp_json_get(result, "reason"))
			rkp_say("%s", rkp_json_get_text(result, "reason"));
}
