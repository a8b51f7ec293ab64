// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words above a table: where it ran, and how. */
#include "report/print.h"

#define MOST_LINES 8

static bool is_alike(struct json_object *a, struct json_object *b, const char *key)
{
	return json_object_equal(rkp_json_get(a, key), rkp_json_get(b, key));
}

static bool same_port(struct json_object *a, struct json_object *b)
{
	return is_alike(a, b, "host") && is_alike(a, b, "device") && is_alike(a, b, "port") &&
	       is_alike(a, b, "gid_index");
}

static void print_port(struct json_object *end, FILE *out)
{
	fprintf(out, "%s port %llu, GID %llu (%s, %s), ", rkp_json_get_text(end, "device"),
		rkp_json_get_u64(end, "port"), rkp_json_get_u64(end, "gid_index"),
		rkp_json_get_text(end, rkp_text_is(end, "link", "iWARP") ? "ip" : "gid"),
		rkp_json_get_text(end, "link"));
	if (rkp_json_get_u64(end, "lid"))
		fprintf(out, "LID %llu, P_Key %#llx, ", rkp_json_get_u64(end, "lid"),
			rkp_json_get_u64(end, "pkey"));
}

static void print_end(struct json_object *document, struct json_object *end, bool with_cpus,
		      FILE *out)
{
	struct json_object *cpu, *cpus = with_cpus ? rkp_json_get(end, "cpus") : NULL;
	struct json_object *host = rkp_host_of(document, end);

	fprintf(out, ": %s, ", rkp_json_get_text(host, "name"));
	if (!rkp_text_is(end, "link", "none"))
		print_port(end, out);
	rkp_json_for_each(cpu, i, cpus)
		fprintf(out, "%s%d", i ? "," : "CPU ", json_object_get_int(cpu));
	fprintf(out, "%sLinux %s\n", cpus ? ", " : "", rkp_json_get_text(host, "kernel"));
}

/* Of more than two, those on one port share a line. */
static void print_ends(struct json_object *document, struct json_object *result, bool named,
		       FILE *out)
{
	struct json_object *ends = rkp_json_get(result, "endpoints");
	size_t count = rkp_json_length(ends), first = 0, next;

	for (int lines = 0; first < count && lines < MOST_LINES; lines++, first = next) {
		struct json_object *end = rkp_json_at(ends, first);

		for (next = first + 1; count > 2 && next < count; next++)
			if (!same_port(end, rkp_json_at(ends, next)))
				break;
		if (count == 2)
			fprintf(out, first ? "Server" : "Client");
		else if (next == first + 1)
			fprintf(out, "Rank %zu", first);
		else
			fprintf(out, "Ranks %zu to %zu", first, next - 1);
		if (named)
			fprintf(out, " of %s", rkp_variant_label(result).text);
		print_end(document, end, next == first + 1, out);
	}
	if (first < count)
		fprintf(out, "Ranks %zu to %zu: see the JSON\n", first, count - 1);
}

static bool same_ports(struct json_object *a, struct json_object *b)
{
	struct json_object *ours = rkp_json_get(a, "endpoints"),
			   *theirs = rkp_json_get(b, "endpoints");

	for (size_t i = 0; i < min(rkp_json_length(ours), rkp_json_length(theirs)); i++)
		if (!same_port(rkp_json_at(ours, i), rkp_json_at(theirs, i)))
			return false;
	return true;
}

/* The first result with figures of each variant. */
static struct json_object *sample_variants(struct json_object *document)
{
	struct json_object *samples = rkp_json_array(), *seen = rkp_json_object(), *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		struct rkp_label label = rkp_variant_label(result);

		if (!rkp_json_get(result, "messages") || rkp_json_get(seen, label.text))
			continue;
		rkp_json_put_bool(seen, label.text, true);
		rkp_json_append(samples, json_object_get(result));
	}
	json_object_put(seen);
	return samples;
}

/* Returns whether any is elsewhere than @first. */
static bool print_other_ends(struct json_object *document, struct json_object *samples,
			     struct json_object *first, FILE *out)
{
	struct json_object *result;
	bool any = false;

	rkp_json_for_each(result, i, samples) {
		if (same_ports(first, result))
			continue;
		print_ends(document, result, true, out);
		any = true;
	}
	return any;
}

/* The value of @first's spec, and those that differ from it. */
static void print_values(struct json_object *samples, struct json_object *first, const char *key,
			 FILE *out)
{
	struct json_object *spec = rkp_json_get(first, "spec"), *result;

	fputs(json_object_get_string(rkp_json_get(spec, key)) ?: "", out);
	rkp_json_for_each(result, i, samples) {
		struct json_object *value = rkp_json_get(rkp_json_get(result, "spec"), key);

		if (value && !json_object_equal(value, rkp_json_get(spec, key)))
			fprintf(out, " (%s: %s)", rkp_variant_label(result).text,
				json_object_get_string(value));
	}
}

static void print_method(struct json_object *document, struct json_object *samples, bool compares,
			 FILE *out)
{
	struct json_object *first = rkp_first_measured(document),
			   *spec = rkp_json_get(first, "spec");
	size_t rounds = rkp_json_length(rkp_json_get(first, "rounds"));

	fprintf(out, "Method: ");
	if (!compares)
		fprintf(out, "%s back end, ", rkp_json_get_text(first, "backend"));
	print_values(samples, first, "connection", out);
	fprintf(out, "%s, MTU ", rkp_json_get_bool(spec, "rdma_cm") ? " by rdma_cm" : "");
	print_values(samples, first, "mtu", out);
	fprintf(out, ", ");
	print_values(samples, first, "poll", out);
	fprintf(out, " polling, %zu round%s%s, %s clock (%llu ns), seed %llu\n", rounds,
		rounds == 1 ? "" : "s",
		rkp_json_get_bool(spec, "verify") ? ", every byte verified" : "",
		rkp_json_get_text(rkp_json_at(rkp_json_get(document, "hosts"), 0), "clock_source"),
		rkp_json_get_u64(rkp_json_at(rkp_json_get(first, "endpoints"), 0), "clock_ns"),
		rkp_json_get_u64(spec, "seed"));
}

static void print_caveats(struct json_object *document, FILE *out)
{
	bool emulated = rkp_any_has(rkp_json_get(document, "hosts"), "emulated_cpu");
	bool software = false, null = false, atomics = false;
	struct json_object *result, *comparison;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		software |= rkp_any_has(rkp_json_get(result, "endpoints"), "software_provider");
		null |= rkp_text_is(rkp_json_at(rkp_json_get(result, "endpoints"), 0), "link",
				    "none");
	}
	rkp_json_for_each(comparison, i, rkp_json_get(document, "comparisons"))
		atomics |= !is_alike(rkp_result_of(document, comparison, "baseline_id"),
				     rkp_result_of(document, comparison, "result_id"), "emulated");
	if (atomics)
		fprintf(out,
			"Some atomics are emulated on one side of a comparison only; see the notes.\n");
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
	struct json_object *first = rkp_first_measured(document),
			   *samples = sample_variants(document);
	bool elsewhere;

	print_ends(document, first, false, out);
	elsewhere = print_other_ends(document, samples, first, out);
	print_method(document, samples, compares, out);
	if (elsewhere)
		fprintf(out, "The devices differ, so a ratio compares them too.\n");
	print_caveats(document, out);
	json_object_put(samples);
}
