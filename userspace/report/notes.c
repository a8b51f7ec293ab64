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
static bool print_trouble(struct json_object *end, const char *name, const char *port, FILE *out)
{
	struct json_object *counters = rkp_json_get(end, "port_counters");
	bool any = false;

	if (!json_object_is_type(counters, json_type_object))
		return false;
	json_object_object_foreach(counters, counter, value) {
		if (!tells_of_trouble(counter))
			continue;
		if (!any)
			fprintf(out, "%s: retransmits or errors at %s:", name, port);
		fprintf(out, "%s %s +%s", any ? "," : "", counter, json_object_get_string(value));
		any = true;
	}
	fputs(any ? "\n" : "", out);
	return any;
}

static bool port_came_earlier(struct json_object *document, struct json_object *ends, size_t rank)
{
	for (size_t other = rank; other--;)
		if (rkp_same_port(document, rkp_json_at(ends, other), rkp_json_at(ends, rank)))
			return true;
	return false;
}

/* The counters are a port's, so ranks that share one have read the same. */
static void print_troubles(struct json_object *document, struct json_object *ends, const char *name,
			   FILE *out)
{
	char port[RKP_NAME_SIZE];
	unsigned int troubled = 0;
	struct json_object *end;

	rkp_json_for_each(end, rank, ends) {
		if (port_came_earlier(document, ends, rank))
			continue;
		if (troubled == MOST_TROUBLED) {
			fprintf(out, "%s: the JSON has the counters of the other ranks\n", name);
			return;
		}
		if (rkp_json_length(ends) != 2)
			snprintf(port, sizeof(port), "the port of rank %zu", rank);
		else if (port_came_earlier(document, ends, 1))
			snprintf(port, sizeof(port), "the port of both ends");
		else
			snprintf(port, sizeof(port), "the %s's port", rank ? "server" : "client");
		if (print_trouble(end, name, port, out))
			troubled++;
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
			"%s: packed; the %s is copied, as it has more entries than a work request may\n",
			name,
			source && sink ? "list at each end" :
			source	       ? "sender's list" :
					 "receiver's list");
	if (rkp_json_get_bool(result, "payloads_unchecked"))
		fprintf(out, "%s: payloads in the card's memory were not checked\n", name);
	if (rkp_any_has(ends, "relaxed_ordering"))
		fprintf(out,
			"%s: the MR has PCIe relaxed ordering, so the last byte may arrive before the rest\n",
			name);
}

/* The bandwidth of some of the messages of @result, over the whole of its time. */
static struct rkp_text part_of(struct json_object *result, struct json_object *part)
{
	double share =
		rkp_json_get_double(part, "messages") / rkp_json_get_double(result, "messages");

	if (!rkp_json_get_u64(result, "size"))
		return rkp_format_rate(share * rkp_json_get_double(result, "messages_per_s"));
	return rkp_format_bandwidth(share * rkp_json_get_double(result, "bytes_per_s"));
}

static void print_parts(struct json_object *result, const char *name, FILE *out)
{
	struct json_object *ends = rkp_json_get(result, "endpoints");
	struct json_object *loopback = rkp_json_get(result, "loopback");

	if (rkp_counts_loopback(result))
		fprintf(out, "%s: the figures include loopback, from each rank to itself\n", name);
	else if (loopback)
		fprintf(out, "%s: loopback, from each rank to itself, was another %s%s\n", name,
			part_of(result, loopback).text,
			rkp_has_status(result, RKP_OK) ?
				"" :
				"; the figures include that of a round that was cut short");
	else if (rkp_json_get_bool(rkp_json_get(result, "spec"), "bidirectional") &&
		 !rkp_is_flood(result))
		fprintf(out,
			"%s: the sum of %s from the client and %s from the server, both over the slower one's time\n",
			name, part_of(result, rkp_json_at(ends, 0)).text,
			part_of(result, rkp_json_at(ends, 1)).text);
}

/* Only rank 0 is watched. */
static const char *whose_intervals(struct json_object *result)
{
	if (rkp_has_loopback(result))
		return " of rank 0, with its loopback,";
	if (rkp_is_flood(result))
		return " of rank 0";
	if (rkp_json_get_bool(rkp_json_get(result, "spec"), "bidirectional"))
		return " from the client";
	return "";
}

static void print_unmatched(struct json_object *ends, const char *name, FILE *out)
{
	struct json_object *end;

	rkp_json_for_each(end, rank, ends) {
		if (!*rkp_json_get_text(end, "unmatched"))
			continue;
		fprintf(out, "%s: at rank %zu, %s\n", name, rank,
			rkp_json_get_text(end, "unmatched"));
		return;
	}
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
	print_parts(result, name, out);
	if (rkp_json_get(result, "worst_interval")) {
		fprintf(out, "%s: the slowest interval%s was ", name, whose_intervals(result));
		rkp_print_interval(rkp_json_get(result, "worst_interval"), out);
	}
	if (lost)
		fprintf(out, "%s: %llu of %llu messages were lost, and are not counted\n", name,
			lost, lost + rkp_json_get_u64(result, "messages"));
	print_troubles(document, ends, name, out);
	if (rkp_json_get(comparison, "no_verdict"))
		fprintf(out, "%s: no verdict; %s\n", name,
			rkp_json_get_text(comparison, "no_verdict"));
	else
		print_unmatched(ends, name, out);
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

static bool any_has_too_few_samples(struct json_object *results)
{
	struct json_object *result;

	rkp_json_for_each(result, i, results)
		if (rkp_has_too_few_samples(result, "p999"))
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
	if (!compares && any_has_too_few_samples(results))
		fprintf(out, "p90 needs 10 samples, p99 needs 100, and p99.9 needs 1000.\n");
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
			rkp_log("%s: %s", rkp_label(result).text, reason);
		} else {
			rkp_log("%s", reason);
			rkp_json_put_u64(counts, reason, 0);
		}
	}
	json_object_put(counts);
	rkp_json_for_each(result, i, rkp_json_get(document, "warnings"))
		rkp_log("warning: %s", json_object_get_string(result) ?: "");
	rkp_json_for_each(result, i, rkp_json_get(document, "requirements"))
		if (rkp_json_get(result, "reason"))
			rkp_log("%s", rkp_json_get_text(result, "reason"));
}
