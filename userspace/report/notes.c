// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words below a table: how to read it, and what went wrong. */
#include <ctype.h>

#include "report/intervals.h"
#include "report/print.h"
#include "report/units.h"

#define MOST_TROUBLED 4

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

/* Returns whether there was any. */
static bool print_trouble(struct json_object *end, const char *name, size_t ranks, FILE *out)
{
	struct json_object *counters = rkp_json_get(end, "port_counters");
	u64 rank = rkp_json_get_u64(end, "rank");
	bool any = false;

	if (!json_object_is_type(counters, json_type_object))
		return false;
	json_object_object_foreach(counters, counter, value) {
		if (!tells_of_trouble(counter))
			continue;
		if (!any && ranks > 2)
			fprintf(out, "%s: retransmits or errors at the port of rank %llu:", name,
				rank);
		else if (!any)
			fprintf(out, "%s: retransmits or errors at the %s's port:", name,
				rank ? "server" : "client");
		fprintf(out, "%s %s +%s", any ? "," : "", counter, json_object_get_string(value));
		any = true;
	}
	fputs(any ? "\n" : "", out);
	return any;
}

static void print_troubles(struct json_object *ends, const char *name, FILE *out)
{
	unsigned int troubled = 0;
	struct json_object *end;

	rkp_json_for_each(end, i, ends) {
		if (troubled == MOST_TROUBLED) {
			fprintf(out, "%s: the JSON has the counters of the other ranks\n", name);
			return;
		}
		troubled += print_trouble(end, name, rkp_json_length(ends), out);
	}
}

/* Where the work was not quite what the test's name says. */
static void print_substitutes(struct json_object *result, const char *name, FILE *out)
{
	struct json_object *ends = rkp_json_get(result, "endpoints");
	bool source = rkp_any_has(ends, "packs_source"), sink = rkp_any_has(ends, "packs_sink");
	const struct rkp_test *test = rkp_test_of(result);

	if (rkp_json_get_bool(result, "emulated"))
		fprintf(out, "%s: emulated; the target's CPU %s\n", name,
			test && rkp_op_is_atomic(test->op) ?
				"serves each atomic" :
				"copies the data, which travels in sends");
	if (source || sink)
		fprintf(out,
			"%s: packed; the %s is copied, as it has more entries than the device takes\n",
			name,
			source && sink ? "list at each end" :
			source	       ? "sender's list" :
					 "receiver's list");
	if (rkp_json_get_bool(result, "payloads_unchecked"))
		fprintf(out, "%s: payloads in the card's memory were not checked\n", name);
}

static struct rkp_text bandwidth_of(struct json_object *ends, size_t rank)
{
	return rkp_format_bandwidth(rkp_json_get_double(rkp_json_at(ends, rank), "bytes_per_s"));
}

static void print_result_notes(struct json_object *document, struct json_object *result, FILE *out)
{
	struct json_object *comparison =
		rkp_find_comparison(document, rkp_json_get_u64(result, "id"));
	struct json_object *ends = rkp_json_get(result, "endpoints"), *element;
	u64 lost = rkp_json_get_u64(result, "lost");
	struct rkp_label label = rkp_label(result);
	const char *name = label.text;

	if (rkp_text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
		fprintf(out, "%s: cut short\n", name);
	print_substitutes(result, name, out);
	if (rkp_json_get_bool(rkp_json_get(result, "spec"), "bidirectional") &&
	    !rkp_is_flood(result))
		fprintf(out, "%s: the sum of %s from the client and %s from the server\n", name,
			bandwidth_of(ends, 0).text, bandwidth_of(ends, 1).text);
	if (rkp_json_get(result, "worst_interval")) {
		fprintf(out, "%s: the slowest interval was ", name);
		rkp_print_interval(rkp_json_get(result, "worst_interval"), out);
	}
	if (lost)
		fprintf(out, "%s: %llu of %llu messages were lost, and are not counted\n", name,
			lost, lost + rkp_json_get_u64(result, "messages"));
	print_troubles(ends, name, out);
	rkp_json_for_each(element, i, rkp_json_get(comparison, "differences"))
		fprintf(out, "%s: %s\n", name, json_object_get_string(element));
}

static const struct {
	const char *name, *whose, *what;
} latency_kinds[] = {
	{ "half_round_trip", "Ping-pong latency", "half the round trip" },
	{ "round_trip", "The latency of a read, an atomic or an I/O", "the whole round trip" },
	{ "registration", "Registration latency", "the time to register, without the undoing" },
	{ "from_due", "Latency", "the whole time from when a message was due" },
};

static bool any_latency_is(struct json_object *results, const char *kind)
{
	struct json_object *result;

	rkp_json_for_each(result, i, results)
		if (rkp_text_is(result, "latency_kind", kind))
			return true;
	return false;
}

static bool any_is_flood(struct json_object *results)
{
	struct json_object *result;

	rkp_json_for_each(result, i, results)
		if (rkp_json_get(result, "messages") && rkp_is_flood(result))
			return true;
	return false;
}

void rkp_print_notes(struct json_object *document, bool compares, FILE *out)
{
	struct json_object *results = rkp_json_get(document, "results"), *result;
	const char *gap = "\n";

	for (size_t i = 0; i < ARRAY_SIZE(latency_kinds); i++) {
		if (!any_latency_is(results, latency_kinds[i].name))
			continue;
		fprintf(out, "%s%s is %s%s.\n", gap, latency_kinds[i].whose,
			compares ? "the median of " : "", latency_kinds[i].what);
		gap = "";
	}
	if (any_is_flood(results))
		fprintf(out,
			"%sA flood's figures are of all ranks together, over the slowest one's time.\n",
			gap);
	rkp_print_storage_notes(results, out);
	rkp_print_memory(results, out);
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
		    rkp_text_is(result, "status", rkp_status_names[RKP_INTERRUPTED]))
			continue;
		if (rkp_text_is(result, "status", rkp_status_names[RKP_FAILED]) ||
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
