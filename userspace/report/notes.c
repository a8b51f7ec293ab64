// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words around a table: where it ran, how to read it, and what went wrong. */
#include <ctype.h>

#include "report/print.h"
#include "report/units.h"

static bool flag(struct json_object *object, const char *key)
{
	return json_object_get_boolean(rkp_json_get(object, key));
}

static bool text_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(rkp_json_get_text(object, key), text);
}

static void print_end(struct json_object *document, struct json_object *end, FILE *out)
{
	struct json_object *host = json_object_array_get_idx(rkp_json_get(document, "hosts"),
							     rkp_json_get_u64(end, "host"));

	fprintf(out, "%s: %s, %s port %llu, GID %llu (%s, %s)",
		rkp_json_get_u64(end, "rank") ? "Server" : "Client",
		rkp_json_get_text(host, "name"), rkp_json_get_text(end, "device"),
		rkp_json_get_u64(end, "port"), rkp_json_get_u64(end, "gid_index"),
		rkp_json_get_text(end, text_is(end, "link", "iWARP") ? "ip" : "gid"),
		rkp_json_get_text(end, "link"));
	if (rkp_json_get_u64(end, "lid"))
		fprintf(out, ", LID %llu, P_Key %#llx", rkp_json_get_u64(end, "lid"),
			rkp_json_get_u64(end, "pkey"));
	fprintf(out, ", CPU %llu, Linux %s\n", rkp_json_get_u64(end, "cpu"),
		rkp_json_get_text(host, "kernel"));
}

static bool any_flag(struct json_object *array, const char *key)
{
	struct json_object *element;

	rkp_json_for_each(element, i, array)
		if (flag(element, key))
			return true;
	return false;
}

void rkp_print_setting(struct json_object *document, bool compares, FILE *out)
{
	struct json_object *result = rkp_first_measured(document), *end;
	struct json_object *ends = rkp_json_get(result, "endpoints");
	struct json_object *spec = rkp_json_get(result, "spec");
	bool software = any_flag(ends, "software_provider");
	bool emulated = any_flag(rkp_json_get(document, "hosts"), "emulated_cpu");
	size_t rounds = rkp_json_length(rkp_json_get(result, "rounds"));

	rkp_json_for_each(end, i, ends)
		print_end(document, end, out);
	fprintf(out, "Method: ");
	if (!compares)
		fprintf(out, "%s back end, ", rkp_json_get_text(result, "backend"));
	fprintf(out, "%s%s, MTU %llu, %s polling, %zu round%s%s, seed %llu\n",
		rkp_json_get_text(spec, "connection"), flag(spec, "rdma_cm") ? " by rdma_cm" : "",
		rkp_json_get_u64(spec, "mtu"), rkp_json_get_text(spec, "poll"), rounds,
		rounds == 1 ? "" : "s",
		flag(spec, "verify") ? ", every byte verified on the clock" : "",
		rkp_json_get_u64(spec, "seed"));
	if (software || emulated)
		fprintf(out, "These are figures of %s%s%s, and say nothing about a NIC.\n",
			software ? "a software provider" : "", software && emulated ? " on " : "",
			emulated ? "an emulated CPU" : "");
}

static const char *label(struct json_object *result, char *buffer, size_t size)
{
	snprintf(buffer, size, "%s %s on %s", rkp_json_get_text(result, "test"),
		 rkp_format_size(rkp_json_get_u64(result, "size")).text,
		 rkp_json_get_text(result, "variant"));
	return buffer;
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

	if (!counters)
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
	return json_object_get_double(
		rkp_json_get(json_object_array_get_idx(ends, rank), "bytes_per_s"));
}

static void print_result_notes(struct json_object *document, struct json_object *result, FILE *out)
{
	struct json_object *comparison =
		rkp_find_comparison(document, rkp_json_get_u64(result, "id"));
	struct json_object *ends = rkp_json_get(result, "endpoints"), *element;
	u64 lost = rkp_json_get_u64(result, "lost");
	char name[3 * RKP_NAME_SIZE];

	label(result, name, sizeof(name));
	if (text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
		fprintf(out, "%s: cut short\n", name);
	if (flag(rkp_json_get(result, "spec"), "bidirectional"))
		fprintf(out, "%s: the sum of %s from the client and %s from the server\n", name,
			rkp_format_bandwidth(bytes_per_s(ends, 0)).text,
			rkp_format_bandwidth(bytes_per_s(ends, 1)).text);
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
	rkp_json_for_each(result, i, results)
		if (rkp_json_get(result, "messages"))
			print_result_notes(document, result, out);
}

/* On standard error. A reason that several results share is given once, without their names. */
void rkp_print_reasons(struct json_object *document)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	struct json_object *counts = rkp_json_object();
	char name[3 * RKP_NAME_SIZE];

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
			rkp_say("%s: %s", label(result, name, sizeof(name)), reason);
		} else {
			rkp_say("%s", reason);
			rkp_json_put_u64(counts, reason, 0);
		}
	}
	json_object_put(counts);
}
