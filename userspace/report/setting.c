// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words above a table: where it ran, and how. */
#include "report/print.h"
#include "report/shrink.h"

#define MOST_LINES 8

static bool is_alike(struct json_object *a, struct json_object *b, const char *key)
{
	return json_object_equal(rkp_json_get(a, key), rkp_json_get(b, key));
}

static bool same_address(struct json_object *document, struct json_object *a, struct json_object *b)
{
	return rkp_same_port(document, a, b) && is_alike(a, b, "gid_index");
}

/* Whether one line describes both. */
static bool same_place(struct json_object *document, struct json_object *a, struct json_object *b)
{
	return same_address(document, a, b) &&
	       is_alike(rkp_host_of(document, a), rkp_host_of(document, b), "kernel");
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
			if (!same_place(document, end, rkp_json_at(ends, next)))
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

static bool all_ends(struct json_object *document, struct json_object *a, struct json_object *b,
		     bool (*same)(struct json_object *, struct json_object *, struct json_object *))
{
	struct json_object *ours = rkp_json_get(a, "endpoints"),
			   *theirs = rkp_json_get(b, "endpoints");

	for (size_t i = 0; i < min(rkp_json_length(ours), rkp_json_length(theirs)); i++)
		if (!same(document, rkp_json_at(ours, i), rkp_json_at(theirs, i)))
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

static void print_other_ends(struct json_object *document, struct json_object *samples,
			     struct json_object *first, FILE *out)
{
	struct json_object *result;

	rkp_json_for_each(result, i, samples)
		if (!all_ends(document, first, result, same_place))
			print_ends(document, result, true, out);
}

static bool compares_devices(struct json_object *document)
{
	struct json_object *comparison;

	rkp_json_for_each(comparison, i, rkp_json_get(document, "comparisons"))
		if (!all_ends(document, rkp_result_of(document, comparison, "baseline_id"),
			      rkp_result_of(document, comparison, "result_id"), rkp_same_port))
			return true;
	return false;
}

static const char *setting_of(struct json_object *result, const char *key)
{
	return json_object_get_string(rkp_json_get(rkp_json_get(result, "spec"), key)) ?: "";
}

/* An object whose keys are the values that a setting has in the results with figures. */
static struct json_object *values_of(struct json_object *document, const char *key)
{
	struct json_object *values = rkp_json_object(), *result;

	rkp_json_for_each(result, i, rkp_json_get(document, "results"))
		if (rkp_json_get(result, "messages"))
			rkp_json_put_bool(values, setting_of(result, key), true);
	return values;
}

/* Whether the first result of each variant has the value that all of its results have. */
static bool goes_by_variant(struct json_object *document, struct json_object *samples,
			    const char *key)
{
	struct json_object *result, *sample;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		if (!rkp_json_get(result, "messages"))
			continue;
		/* The heading of a varied setting says its value already. */
		if (!strncmp(rkp_json_get_text(result, "varied"), key, strlen(key)))
			return false;
		rkp_json_for_each(sample, j, samples)
			if (strcmp(setting_of(result, key), setting_of(sample, key)) != 0 &&
			    !strcmp(rkp_variant_label(result).text, rkp_variant_label(sample).text))
				return false;
	}
	return true;
}

static void print_choices(struct json_object *document, const char *key, FILE *out)
{
	struct json_object *values = values_of(document, key);
	const char *separator = "";

	json_object_object_foreach(values, value, unused) {
		(void)unused;
		fprintf(out, "%s%s", separator, value);
		separator = " or ";
	}
	json_object_put(values);
}

/* "yield or event polling", or "yield polling (kernel: event)". */
static void print_values(struct json_object *document, struct json_object *samples, const char *key,
			 const char *after, FILE *out)
{
	const char *usual = setting_of(rkp_json_at(samples, 0), key);
	struct json_object *result;

	if (!goes_by_variant(document, samples, key)) {
		print_choices(document, key, out);
		fputs(after, out);
		return;
	}
	fprintf(out, "%s%s", usual, after);
	rkp_json_for_each(result, i, samples)
		if (strcmp(setting_of(result, key), usual) != 0)
			fprintf(out, " (%s: %s)", rkp_variant_label(result).text,
				setting_of(result, key));
}

/* The words for a flag that all results have, for one that only some have, or else none. */
static const char *describe_flag(struct json_object *document, const char *key, const char *all,
				 const char *some)
{
	struct json_object *values = values_of(document, key);
	const char *words = "";

	if (rkp_json_get(values, "true"))
		words = json_object_object_length(values) == 1 ? all : some;
	json_object_put(values);
	return words;
}

static void print_rounds(struct json_object *document, FILE *out)
{
	size_t fewest = SIZE_MAX, most = 0;
	struct json_object *result, *rounds;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		if (!rkp_json_get(result, "messages"))
			continue;
		rounds = rkp_unfold(rkp_json_get(result, "rounds"));
		fewest = min(fewest, rkp_json_length(rounds));
		most = max(most, rkp_json_length(rounds));
		json_object_put(rounds);
	}
	if (fewest < most)
		fprintf(out, "%zu to ", fewest);
	fprintf(out, "%zu round%s", most, most == 1 ? "" : "s");
}

static struct json_object *client_of(struct json_object *result)
{
	return rkp_json_at(rkp_json_get(result, "endpoints"), 0);
}

static void print_clocks(struct json_object *document, struct json_object *samples, FILE *out)
{
	struct json_object *first = client_of(rkp_json_at(samples, 0)), *result;
	const char *usual = rkp_json_get_text(rkp_host_of(document, first), "clock_source");

	fprintf(out, "%s clock (%llu ns)", usual, rkp_json_get_u64(first, "clock_ns"));
	rkp_json_for_each(result, i, samples) {
		struct json_object *host = rkp_host_of(document, client_of(result));

		if (!rkp_text_is(host, "clock_source", usual))
			fprintf(out, " (%s: %s)", rkp_variant_label(result).text,
				rkp_json_get_text(host, "clock_source"));
	}
}

static void print_method(struct json_object *document, struct json_object *samples, bool compares,
			 FILE *out)
{
	bool unchecked = rkp_any_has(rkp_json_get(document, "results"), "payloads_unchecked");
	const char *partly = ", some payloads verified";

	fprintf(out, "Method: ");
	if (!compares)
		fprintf(out, "%s back end, ",
			rkp_json_get_text(rkp_json_at(samples, 0), "backend"));
	print_values(document, samples, "connection", "", out);
	fprintf(out, "%s, MTU ",
		describe_flag(document, "rdma_cm", " by rdma_cm", ", some by rdma_cm"));
	print_values(document, samples, "mtu", "", out);
	fprintf(out, ", ");
	print_values(document, samples, "poll", " polling", out);
	fprintf(out, ", ");
	print_rounds(document, out);
	fprintf(out, "%s, ",
		describe_flag(document, "verify", unchecked ? partly : ", every byte verified",
			      partly));
	print_clocks(document, samples, out);
	fprintf(out, ", seed ");
	print_values(document, samples, "seed", "", out);
	fputc('\n', out);
}

/* Of each host that did not have the default policy, priority and CPU quota. */
void rkp_print_scheduling(struct json_object *document, FILE *out)
{
	struct json_object *said = rkp_json_object(), *host;
	struct rkp_err line;

	rkp_json_for_each(host, i, rkp_json_get(document, "hosts")) {
		const char *scheduling = rkp_json_get_text(host, "scheduling");

		rkp_err_set(&line, RKP_OK, "Scheduling on %s: %s", rkp_json_get_text(host, "name"),
			    scheduling);
		if (!*scheduling || rkp_json_get(said, line.text) ||
		    json_object_object_length(said) == MOST_LINES)
			continue;
		rkp_json_put_bool(said, line.text, true);
		fprintf(out, "%s\n", line.text);
	}
	json_object_put(said);
}

static void print_caveats(struct json_object *document, FILE *out)
{
	bool emulated = rkp_any_has(rkp_json_get(document, "hosts"), "emulated_cpu");
	bool software = false, null = false, one_sided = false;
	struct json_object *result, *comparison;

	rkp_json_for_each(result, i, rkp_json_get(document, "results")) {
		if (!rkp_json_get(result, "messages"))
			continue;
		software |= rkp_any_has(rkp_json_get(result, "endpoints"), "software_provider");
		null |= rkp_text_is(rkp_json_at(rkp_json_get(result, "endpoints"), 0), "link",
				    "none");
	}
	rkp_json_for_each(comparison, i, rkp_json_get(document, "comparisons"))
		one_sided |= !is_alike(rkp_result_of(document, comparison, "baseline_id"),
				       rkp_result_of(document, comparison, "result_id"),
				       "emulated");
	if (one_sided)
		fprintf(out,
			"An operation is emulated on one side of a comparison only; see the notes.\n");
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

	print_ends(document, first, false, out);
	print_other_ends(document, samples, first, out);
	print_method(document, samples, compares, out);
	rkp_print_scheduling(document, out);
	if (compares_devices(document))
		fprintf(out, "The devices differ, so a ratio compares them too.\n");
	print_caveats(document, out);
	json_object_put(samples);
}
