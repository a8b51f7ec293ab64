// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The lines above a table, which say where the tests ran, and how. */
#include "report/document.h"

#define MAX_LINES 8

struct preamble {
	struct json_object *doc;
	struct json_object *measured; /* the results that have measurements */
	struct json_object *variants; /* the first of those results for each variant */
	FILE *out;
};

/* Returns whether one line describes both endpoints. */
static bool same_location(struct json_object *doc, struct json_object *a, struct json_object *b)
{
	return rkp_same_port(doc, a, b) && rkp_same_value(a, b, "gid_index") &&
	       rkp_same_value(rkp_get_host(doc, a), rkp_get_host(doc, b), "kernel");
}

/* Returns whether @same holds for each rank that both results have. */
static bool all_ranks(struct json_object *doc, struct json_object *a, struct json_object *b,
		      bool (*same)(struct json_object *, struct json_object *,
				   struct json_object *))
{
	size_t count =
		min(rkp_json_length(rkp_get_endpoints(a)), rkp_json_length(rkp_get_endpoints(b)));

	for (size_t rank = 0; rank < count; rank++)
		if (!same(doc, rkp_get_endpoint(a, rank), rkp_get_endpoint(b, rank)))
			return false;
	return true;
}

/* With more than two ranks, consecutive ranks on one port share a line. */
static void print_endpoints(const struct preamble *p, struct json_object *result, bool with_variant)
{
	size_t count = rkp_json_length(rkp_get_endpoints(result)), first = 0, next;

	for (int lines = 0; first < count && lines < MAX_LINES; lines++, first = next) {
		struct json_object *ep = rkp_get_endpoint(result, first), *cpus;
		struct json_object *host = rkp_get_host(p->doc, ep);

		for (next = first + 1; count > 2 && next < count; next++)
			if (!same_location(p->doc, ep, rkp_get_endpoint(result, next)))
				break;
		if (count == 2)
			fputs(first ? "Server" : "Client", p->out);
		else if (next == first + 1)
			fprintf(p->out, "Rank %zu", first);
		else
			fprintf(p->out, "Ranks %zu to %zu", first, next - 1);
		if (with_variant)
			fprintf(p->out, " of %s", rkp_variant_label(result).text);

		fprintf(p->out, ": %s, ", rkp_json_get_text(host, "name"));
		if (!rkp_has_link(ep, RKP_LINK_NONE)) {
			fprintf(p->out, "%s port %llu, GID %llu (%s, %s), ",
				rkp_json_get_text(ep, "device"), rkp_json_get_u64(ep, "port"),
				rkp_json_get_u64(ep, "gid_index"),
				rkp_json_get_text(ep,
						  rkp_has_link(ep, RKP_LINK_IWARP) ? "ip" : "gid"),
				rkp_json_get_text(ep, "link"));
			if (rkp_json_get_u64(ep, "lid"))
				fprintf(p->out, "LID %llu, P_Key %#llx, ",
					rkp_json_get_u64(ep, "lid"), rkp_json_get_u64(ep, "pkey"));
		}
		cpus = next == first + 1 ? rkp_json_get(ep, "cpus") : NULL;
		rkp_json_for_each(cpu, i, cpus)
			fprintf(p->out, "%s%d", i ? "," : "CPU ", json_object_get_int(cpu));
		fprintf(p->out, "%sLinux %s\n", cpus ? ", " : "",
			rkp_json_get_text(host, "kernel"));
	}
	if (first < count)
		fprintf(p->out, "Ranks %zu to %zu: see the JSON\n", first, count - 1);
}

static const char *get_setting(struct json_object *result, const char *key)
{
	return json_object_get_string(rkp_json_get(rkp_get_spec(result), key)) ?: "";
}

/* Returns whether all the results of a variant have the same value for the setting @key. */
static bool is_set_by_variant(const struct preamble *p, const char *key)
{
	rkp_json_for_each(result, i, p->measured) {
		/* The column headings already have the values of a varied setting. */
		if (rkp_varies(rkp_json_get_text(result, "varied"), key))
			return false;
		rkp_json_for_each(first, j, p->variants)
			if (strcmp(get_setting(result, key), get_setting(first, key)) != 0 &&
			    !strcmp(rkp_variant_label(result).text, rkp_variant_label(first).text))
				return false;
	}
	return true;
}

/* Prints "yield polling (kernel: event)", or else "yield or event polling". */
static void print_setting(const struct preamble *p, const char *before, const char *key,
			  const char *after)
{
	const char *usual = get_setting(rkp_json_at(p->variants, 0), key);
	struct json_object *seen;

	fputs(before, p->out);
	if (is_set_by_variant(p, key)) {
		fprintf(p->out, "%s%s", usual, after);
		rkp_json_for_each(result, i, p->variants)
			if (strcmp(get_setting(result, key), usual) != 0)
				fprintf(p->out, " (%s: %s)", rkp_variant_label(result).text,
					get_setting(result, key));
		return;
	}
	seen = rkp_json_object();
	rkp_json_for_each(result, i, p->measured)
		if (rkp_set_add(seen, get_setting(result, key)))
			fprintf(p->out, "%s%s", i ? " or " : "", get_setting(result, key));
	fputs(after, p->out);
	json_object_put(seen);
}

/* Prints @all if every result has the flag @key, and @some if only some have it. */
static void print_flag(const struct preamble *p, const char *key, const char *all, const char *some)
{
	size_t count =
		rkp_json_count(result, p->measured, rkp_json_get_bool(rkp_get_spec(result), key));

	if (count)
		fputs(count == rkp_json_length(p->measured) ? all : some, p->out);
}

static void print_method(const struct preamble *p)
{
	struct json_object *first = rkp_json_at(p->measured, 0);
	struct json_object *client = rkp_get_endpoint(first, 0);
	const char *clock = rkp_json_get_text(rkp_get_host(p->doc, client), "clock_source");
	size_t fewest = SIZE_MAX, most = 0;
	const char *all_verified = ", every byte verified";
	const char *some_verified = ", some payloads verified";

	fputs("Method: ", p->out);
	if (rkp_nr_variants(p->doc) <= 1)
		fprintf(p->out, "%s back end, ",
			rkp_backend_label(rkp_json_get_text(first, "backend")).text);
	print_setting(p, "", "connection", "");
	print_flag(p, "rdma_cm", " by rdma_cm", ", some by rdma_cm");
	print_setting(p, ", MTU ", "mtu", "");
	print_setting(p, ", ", "poll", " polling");
	rkp_json_for_each(result, i, p->measured) {
		struct json_object *rounds = rkp_lazy_array_get(rkp_json_get(result, "rounds"));

		fewest = min(fewest, rkp_json_length(rounds));
		most = max(most, rkp_json_length(rounds));
		json_object_put(rounds);
	}
	fputs(", ", p->out);
	if (fewest < most)
		fprintf(p->out, "%zu to ", fewest);
	fprintf(p->out, "%zu round%s", most, most == 1 ? "" : "s");
	if (rkp_any_has(rkp_results(p->doc), "payloads_unchecked"))
		all_verified = some_verified;
	print_flag(p, "verify", all_verified, some_verified);

	fprintf(p->out, ", %s clock (%llu %s)", clock, rkp_json_get_u64(client, "clock_ns"),
		rkp_is_exact_result(first) ? "insn" : "ns");
	rkp_json_for_each(result, i, p->variants) {
		struct json_object *host = rkp_get_host(p->doc, rkp_get_endpoint(result, 0));

		if (!rkp_text_is(host, "clock_source", clock))
			fprintf(p->out, " (%s: %s)", rkp_variant_label(result).text,
				rkp_json_get_text(host, "clock_source"));
	}
	print_setting(p, ", seed ", "seed", "");
	fputc('\n', p->out);
}

/* Prints a line for each host that did not have the default policy, priority and CPU quota. */
void rkp_print_scheduling(struct json_object *doc, FILE *out)
{
	struct json_object *seen = rkp_json_object();

	rkp_json_for_each(host, i, rkp_json_get(doc, "hosts")) {
		const char *scheduling = rkp_json_get_text(host, "scheduling");
		char line[RKP_TEXT_SIZE] = "";

		rkp_strcatf(line, sizeof(line), "Scheduling on %s: %s",
			    rkp_json_get_text(host, "name"), scheduling);
		if (*scheduling && json_object_object_length(seen) < MAX_LINES &&
		    rkp_set_add(seen, line))
			fprintf(out, "%s\n", line);
	}
	json_object_put(seen);
}

/* The results of a null back end, a software provider or an emulator must not pass for a NIC's. */
void rkp_print_caveats(struct json_object *doc, FILE *out)
{
	bool emulated = rkp_any_has(rkp_json_get(doc, "hosts"), "emulated_cpu");
	bool software = false, no_device = false;

	rkp_json_for_each(result, i, rkp_results(doc)) {
		if (!rkp_is_measured(result))
			continue;
		if (rkp_any_has(rkp_get_endpoints(result), "software_provider"))
			software = true;
		if (rkp_has_link(rkp_get_endpoint(result, 0), RKP_LINK_NONE))
			no_device = true;
	}
	if (no_device)
		fputs("A null back end completes at once and moves nothing: "
		      "it shows rdmakperf's own cost.\n",
		      out);
	if (software || emulated)
		fprintf(out, "These results are from %s%s%s, and say nothing about a NIC.\n",
			software ? "a software provider" : "", software && emulated ? " on " : "",
			emulated ? "an emulated CPU" : "");
	if (rkp_any_has(rkp_results(doc), "instruction_clock"))
		fputs("The clock counts instructions (insn): it shows the work on one CPU, "
		      "and not what caches, system calls or a second CPU do to time.\n",
		      out);
}

/* Prints the document's label, and the date and label of each file that it was merged from. */
void rkp_print_origin(struct json_object *doc, FILE *out)
{
	if (rkp_json_get(doc, "label"))
		fprintf(out, "Label: %s\n", rkp_json_get_text(doc, "label"));
	rkp_json_for_each(file, i, rkp_json_get(doc, "files")) {
		const char *label = rkp_json_get_text(file, "label");

		if (rkp_json_get(file, "date"))
			fprintf(out, "File %s: %s%s%s\n", rkp_json_get_text(file, "name"), label,
				*label ? ", " : "", rkp_json_get_text(file, "date"));
	}
}

void rkp_print_preamble(struct json_object *doc, struct json_object *measured, FILE *out)
{
	struct json_object *first = rkp_json_at(measured, 0), *seen = rkp_json_object();
	const struct preamble p = { doc, measured, rkp_json_array(), out };
	bool devices_differ = false, emulation_differs = false;

	rkp_json_for_each(result, i, measured)
		if (rkp_set_add(seen, rkp_variant_label(result).text))
			rkp_json_append(p.variants, json_object_get(result));

	rkp_print_origin(doc, out);
	print_endpoints(&p, first, false);
	rkp_json_for_each(result, i, p.variants)
		if (!all_ranks(doc, first, result, same_location))
			print_endpoints(&p, result, true);
	rkp_print_links(doc, p.variants, out);
	print_method(&p);
	rkp_print_scheduling(doc, out);

	rkp_json_for_each(comparison, i, rkp_json_get(doc, "comparisons")) {
		struct json_object *a =
			rkp_result_by_id(doc, rkp_json_get(comparison, "baseline_id"));
		struct json_object *b =
			rkp_result_by_id(doc, rkp_json_get(comparison, "result_id"));

		if (!all_ranks(doc, a, b, rkp_same_port))
			devices_differ = true;
		if (!rkp_same_value(a, b, "emulated"))
			emulation_differs = true;
	}
	if (devices_differ)
		fputs("The devices differ, so a ratio compares them too.\n", out);
	if (emulation_differs)
		fputs("An operation is emulated on one side of a comparison only; see the notes.\n",
		      out);
	rkp_print_caveats(doc, out);

	json_object_put(p.variants);
	json_object_put(seen);
}
