// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The notes below a table, which say how to read it, and the reasons on standard error. */
#include <ctype.h>

#include "backends/backend.h"
#include "report/document.h"

#define MAX_PORTS_SHOWN 4

/* A note says so if the lanes' CPUs have handled less than this share of their events. */
#define MIN_LOCAL_EVENTS 0.9

static const struct {
	const char *kind; /* the value of "latency_kind" */
	const char *subject;
	const char *meaning;
} latency_kinds[] = {
	{ "half_round_trip", "Ping-pong latency", "half the round trip" },
	{ "round_trip", "The latency of a request, such as a read,", "the full round trip" },
	{ "registration", "Registration latency", "the time to register, without deregistration" },
	{ "at_depth", "The latency of an I/O in a bandwidth test",
	  "its full time with the queue kept full" },
	{ "from_due", "Latency", "the full time from when a message was due" },
};

const char *rkp_latency_meaning(struct json_object *result)
{
	for (size_t i = 0; i < ARRAY_SIZE(latency_kinds); i++)
		if (rkp_text_is(result, "latency_kind", latency_kinds[i].kind))
			return latency_kinds[i].meaning;
	return rkp_json_get_text(result, "latency_kind");
}

static void print_definitions(struct json_object *doc, struct json_object *measured, FILE *out)
{
	bool compares = rkp_nr_variants(doc) > 1;
	const char *blank = "\n";

	for (size_t i = 0; i < ARRAY_SIZE(latency_kinds); i++) {
		const char *kind = latency_kinds[i].kind;
		struct json_object *found =
			rkp_json_find(result, measured, rkp_text_is(result, "latency_kind", kind));

		if (!found)
			continue;
		fprintf(out, "%s%s is %s%s.\n", blank, latency_kinds[i].subject,
			compares && rkp_headline_latency(found) ? "the median of " : "",
			latency_kinds[i].meaning);
		blank = "";
	}
	if (!compares && rkp_json_find(result, measured, rkp_has_too_few_samples(result, "p999")))
		fputs("p90 needs 10 samples, p99 needs 100, and p99.9 needs 1000.\n", out);
	if (rkp_json_find(result, measured, rkp_is_flood(result)))
		fprintf(out,
			"%sA flood's results are the sum of all ranks, over the slowest rank's time.\n",
			blank);
}

/* Prints @text once for a test and a variant, or a whole grid, however many sizes they have. */
static void print_once(struct json_object *seen, struct json_object *result, const char *text,
		       FILE *out)
{
	struct rkp_label label = rkp_variant_label(result);
	char line[RKP_TEXT_SIZE] = "";

	if (rkp_split_varied(rkp_varied_setting(result) ?: "").count > 1) {
		label = rkp_backend_label(rkp_json_get_text(result, "backend"));
		rkp_strcatf(label.text, sizeof(label.text), ", where it applies");
	}
	rkp_strcatf(line, sizeof(line), "%s on %s: %s", rkp_json_get_text(result, "test"),
		    label.text, text);
	if (rkp_set_add(seen, line))
		fprintf(out, "%s\n", line);
}

/* The kernel and user space cannot do a storage I/O in the same way, so each way is described. */
static void print_storage_notes(struct json_object *measured, FILE *out)
{
	static const char *const registrars[ARRAY_SIZE(rkp_registrar_names)] = {
		[RDMAKPERF_REGISTRAR_FAST_REG] =
			"the initiator DMA-maps and fast-registers each I/O",
		[RDMAKPERF_REGISTRAR_WINDOW] =
			"user verbs have no fast registration, so the initiator binds a memory window for each I/O",
		[RDMAKPERF_REGISTRAR_REG_MR] =
			"the initiator calls ibv_reg_mr() and ibv_dereg_mr() for each I/O",
	};
	struct json_object *seen = rkp_json_object();

	rkp_json_for_each(result, i, measured) {
		const struct rkp_backend *target = rkp_get_backend(rkp_get_endpoint(result, 1));
		const struct rkp_test *test = rkp_get_test(result);
		struct json_object *spec = rkp_get_spec(result);

		if (!test || !test->registers)
			continue;
		if (!test->fetches &&
		    rkp_json_get_u64(result, "size") <= rkp_json_get_u64(spec, "in_capsule")) {
			print_once(seen, result, "a small write is sent in its command", out);
			if (!test->mixes)
				continue;
		}
		for (size_t r = 0; r < ARRAY_SIZE(registrars); r++)
			if (registrars[r] && rkp_text_is(spec, "registrar", rkp_registrar_names[r]))
				print_once(seen, result, registrars[r], out);
		if (test->no_data)
			continue;
		if (rkp_text_is(spec, "registration", "copy"))
			print_once(seen, result,
				   "the initiator copies each I/O through registered memory", out);
		if (rkp_json_get_u64(spec, "split") &&
		    rkp_json_get_u64(spec, "split") < rkp_json_get_u64(result, "size"))
			fprintf(out, "%s: each I/O is split into commands of %s\n",
				rkp_label(result).text,
				rkp_format_size(rkp_json_get_u64(spec, "split")).text);
		if (target && !target->in_kernel)
			print_once(
				seen, result,
				"the target posts plain reads and writes on registered memory, where the kernel's uses rdma_rw",
				out);
		else if (rkp_text_is(spec, "poll", "softirq"))
			print_once(seen, result,
				   "the target runs in a workqueue, since rdma_rw may sleep", out);
	}
	json_object_put(seen);
}

static bool is_default_memory(struct json_object *memory)
{
	return !memory ||
	       (rkp_text_is(memory, "kind", rkp_memory_names[RDMAKPERF_MEMORY_REG_HOST]) &&
		rkp_text_is(memory, "path", "direct"));
}

static bool uses_other_memory(struct json_object *ep)
{
	return !is_default_memory(rkp_get_memory(ep, "send")) ||
	       !is_default_memory(rkp_get_memory(ep, "recv")) ||
	       rkp_json_get_u64(ep, "bounced_messages");
}

/* If both ends have the buffer @key, the server's is named only if it differs. */
static void add_memory_cell(struct rkp_grid *grid, struct json_object *result, const char *key)
{
	struct json_object *client = rkp_get_memory(rkp_get_endpoint(result, 0), key);
	char text[RKP_TEXT_SIZE] = "";

	for (size_t rank = 0; rank < 2; rank++) {
		struct json_object *ep = rkp_get_endpoint(result, rank);
		struct json_object *memory = rkp_get_memory(ep, key);
		u64 bounced = rkp_json_get_u64(ep, "bounced_messages");

		if (!memory || (rank && json_object_equal(memory, client)))
			continue;
		rkp_strcatf(text, sizeof(text), "%s%s", *text ? "; server " : "",
			    rkp_json_get_text(memory, "provider"));
		if (*rkp_json_get_text(memory, "gpu"))
			rkp_strcatf(text, sizeof(text), " %s", rkp_json_get_text(memory, "gpu"));
		rkp_strcatf(text, sizeof(text), ", %s", rkp_json_get_text(memory, "path"));
		if (*rkp_json_get_text(memory, "registration"))
			rkp_strcatf(text, sizeof(text), " by %s",
				    rkp_json_get_text(memory, "registration"));
		if (bounced && rkp_text_is(memory, "path", "direct"))
			rkp_strcatf(text, sizeof(text), " (%llu bounced)", bounced);
	}
	rkp_grid_cell(grid, "%s", text);
}

static void print_memory_table(struct json_object *measured, FILE *out)
{
	struct rkp_grid grid;

	rkp_grid_init(&grid, (const char *const[]){ "test", ">size", "on", "sent from",
						    "received in", "", NULL });
	rkp_json_for_each(result, i, measured) {
		if (!rkp_json_find(ep, rkp_get_endpoints(result), uses_other_memory(ep)))
			continue;
		rkp_grid_case_row(&grid, result);
		rkp_grid_cell(&grid, "%s", rkp_variant_label(result).text);
		add_memory_cell(&grid, result, "send");
		add_memory_cell(&grid, result, "recv");
		rkp_grid_cell(&grid, "%s",
			      rkp_json_get_bool(result, "pipelined") ? "pipelined" : " ");
	}
	rkp_grid_print(&grid, "\nThe provider of the memory, and its path to the device:\n", out);
}

/* Each driver has its own names for counters, but few words stand for errors and retries. */
static bool is_error_counter(const char *name)
{
	static const char *const words[] = { "err",	"retr", "rnr",	   "seq",   "dup",
					     "discard", "drop", "timeout", "out_of" };

	for (const char *c = name; *c; c++) {
		/* A match must start a word, because "ack_deferred" is no error. */
		if (c > name && c[-1] != '_' && !isupper((u8)*c))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (!strncasecmp(c, words[i], strlen(words[i])))
				return true;
	}
	return false;
}

/* Returns whether any error counter of @ep rose. */
static bool print_error_counters(struct json_object *ep, const char *label, const char *port,
				 FILE *out)
{
	struct json_object *counters = rkp_json_get(ep, "port_counters");
	bool any = false;

	if (!json_object_is_type(counters, json_type_object))
		return false;
	json_object_object_foreach(counters, name, value) {
		if (!is_error_counter(name))
			continue;
		if (!any)
			fprintf(out, "%s: retransmits or errors at %s:", label, port);
		fprintf(out, "%s %s +%s", any ? "," : "", name,
			json_object_get_string(value) ?: "");
		any = true;
	}
	if (any)
		fputc('\n', out);
	return any;
}

static bool has_port_of_lower_rank(struct json_object *doc, struct json_object *result, size_t rank)
{
	for (size_t lower = rank; lower--;)
		if (rkp_same_port(doc, rkp_get_endpoint(result, lower),
				  rkp_get_endpoint(result, rank)))
			return true;
	return false;
}

static void print_port_errors(struct json_object *doc, struct json_object *result,
			      const char *label, FILE *out)
{
	char port[RKP_NAME_SIZE];
	unsigned int shown = 0;

	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		/* Ranks that share a port have read the same counters. */
		if (has_port_of_lower_rank(doc, result, rank))
			continue;
		if (shown == MAX_PORTS_SHOWN) {
			fprintf(out, "%s: the JSON has the counters of the other ranks\n", label);
			return;
		}
		if (rkp_json_length(rkp_get_endpoints(result)) != 2)
			snprintf(port, sizeof(port), "the port of rank %zu", rank);
		else if (has_port_of_lower_rank(doc, result, 1))
			snprintf(port, sizeof(port), "the port of both ends");
		else
			snprintf(port, sizeof(port), "the %s's port", rank ? "server" : "client");
		if (print_error_counters(ep, label, port, out))
			shown++;
	}
}

static void print_fallbacks(struct json_object *result, const char *label, FILE *out)
{
	struct json_object *endpoints = rkp_get_endpoints(result);
	const struct rkp_test *test = rkp_get_test(result);
	const char *packed = NULL;

	if (rkp_json_get_bool(result, "emulated"))
		fprintf(out, "%s: emulated; the target's CPU %s\n", label,
			test && test->atomic ? "serves each atomic" :
					       "copies the data, which travels in sends");

	if (rkp_any_has(endpoints, "packs_source"))
		packed = "sender's list";
	if (rkp_any_has(endpoints, "packs_sink"))
		packed = packed ? "list at each end" : "receiver's list";
	if (packed)
		fprintf(out, "%s: packed; the %s is copied, as it has too many SGEs for one WR\n",
			label, packed);

	if (rkp_json_get(result, "peer"))
		fprintf(out, "%s: the peer was %s, so nothing was verified\n", label,
			rkp_json_get_text(result, "peer"));
	if (rkp_json_get_bool(result, "payloads_unchecked"))
		fprintf(out, "%s: payloads in device memory were not checked\n", label);
	if (rkp_any_has(endpoints, "relaxed_ordering"))
		fprintf(out,
			"%s: the MR has PCIe relaxed ordering, so the last byte may arrive before the rest\n",
			label);
}

/* In softirq and in a workqueue the whole data path runs where the handler does. */
static void print_handlers(struct json_object *result, const char *label, FILE *out)
{
	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		double local = rkp_json_get_double(ep, "handler_on_lane_cpu");

		if (rank == MAX_PORTS_SHOWN)
			break;
		if (!(local < MIN_LOCAL_EVENTS))
			continue;
		fprintf(out,
			"%s: at rank %zu, the completion handler ran on the lane's CPU %.0f%% of the time, and most often on CPU",
			label, rank, 100 * local);
		rkp_json_for_each(cpu, i, rkp_json_get(ep, "handler_cpus"))
			fprintf(out, "%s%d", i ? "," : " ", json_object_get_int(cpu));
		fputc('\n', out);
	}
}

/* Returns the bandwidth of the messages of @part, over the total time of @result. */
static struct rkp_text format_part(struct json_object *result, struct json_object *part)
{
	double fraction =
		rkp_json_get_double(part, "messages") / rkp_json_get_double(result, "messages");

	if (!rkp_json_get_u64(result, "size"))
		return rkp_format_rate_of(result,
					  fraction * rkp_json_get_double(result, "messages_per_s"));
	return rkp_format_bandwidth_of(result,
				       fraction * rkp_json_get_double(result, "bytes_per_s"));
}

/* Says what a total is made of, and which part of the traffic the intervals show. */
static void print_traffic(struct json_object *result, const char *label, FILE *out)
{
	bool bidirectional = rkp_json_get_bool(rkp_get_spec(result), "bidirectional");
	struct json_object *worst = rkp_json_get(result, "worst_interval");
	struct json_object *loopback = rkp_json_get(result, "loopback");
	const char *scope = "";

	if (rkp_counts_loopback(result))
		fprintf(out, "%s: the results include loopback, from each rank to itself\n", label);
	else if (loopback)
		fprintf(out, "%s: loopback, from each rank to itself, was another %s%s\n", label,
			format_part(result, loopback).text,
			rkp_has_status(result, RKP_OK) ?
				"" :
				"; the results include that of the interrupted round");
	else if (bidirectional && !rkp_is_flood(result))
		fprintf(out,
			"%s: the sum of %s from the client and %s from the server, both over the slower one's time\n",
			label, format_part(result, rkp_get_endpoint(result, 0)).text,
			format_part(result, rkp_get_endpoint(result, 1)).text);

	if (!worst)
		return;
	/* Intervals are measured only at rank 0. */
	if (rkp_has_loopback(result))
		scope = " of rank 0, with its loopback,";
	else if (rkp_is_flood(result))
		scope = " of rank 0";
	else if (bidirectional)
		scope = " from the client";
	fprintf(out, "%s: the slowest interval%s was ", label, scope);
	rkp_print_interval_values(result, worst, out);
}

/* Immediates and tags are always checked. The counts are summed over a test's results. */
static void print_immediates(struct json_object *measured, FILE *out)
{
	struct json_object *sums = rkp_json_object();

	rkp_json_for_each(result, i, measured) {
		u64 count = rkp_json_get_u64(rkp_json_get(result, "checked"), "immediates");
		const struct rkp_test *test = rkp_get_test(result);
		char subject[RKP_TEXT_SIZE] = "";

		if (!count)
			continue;
		rkp_strcatf(subject, sizeof(subject), "%s: %s", rkp_json_get_text(result, "test"),
			    test && test->tagged ? "tags" : "immediates");
		rkp_json_put_u64(sums, subject, rkp_json_get_u64(sums, subject) + count);
	}
	json_object_object_foreach(sums, checked, sum)
		fprintf(out, "%s checked and right: %s\n", checked, json_object_get_string(sum));
	json_object_put(sums);
}

void rkp_print_notes(struct json_object *doc, struct json_object *measured, FILE *out)
{
	print_definitions(doc, measured, out);
	print_immediates(measured, out);
	print_storage_notes(measured, out);
	rkp_print_quirks(doc, out);
	print_memory_table(measured, out);
	rkp_json_for_each(result, id, measured) {
		struct json_object *comparison =
			rkp_find_comparison(doc, rkp_json_get_u64(result, "id"));
		const struct rkp_label label = rkp_label(result);
		u64 lost = rkp_json_get_u64(result, "lost");

		if (rkp_has_status(result, RKP_INTERRUPTED))
			fprintf(out, "%s: interrupted\n", label.text);
		print_fallbacks(result, label.text, out);
		print_handlers(result, label.text, out);
		print_traffic(result, label.text, out);
		if (lost)
			fprintf(out, "%s: %llu of %llu messages were lost, and are not counted\n",
				label.text, lost, lost + rkp_json_get_u64(result, "messages"));
		print_port_errors(doc, result, label.text, out);

		if (rkp_json_get(comparison, "no_verdict")) {
			fprintf(out, "%s: no verdict; %s\n", label.text,
				rkp_json_get_text(comparison, "no_verdict"));
		} else {
			rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
				if (!*rkp_json_get_text(ep, "unmatched"))
					continue;
				fprintf(out, "%s: at rank %zu, %s\n", label.text, rank,
					rkp_json_get_text(ep, "unmatched"));
				break;
			}
		}
		rkp_json_for_each(difference, i, rkp_json_get(comparison, "differences"))
			fprintf(out, "%s: %s\n", label.text,
				json_object_get_string(difference) ?: "");
	}
}

/* A reason that several results share is given once, without their labels. */
static void log_result_reasons(struct json_object *results)
{
	struct json_object *counts = rkp_json_object();

	rkp_json_for_each(result, i, results) {
		const char *reason = rkp_json_get_text(result, "reason");

		rkp_json_put_u64(counts, reason, rkp_json_get_u64(counts, reason) + 1);
	}
	rkp_json_for_each(result, i, results) {
		const char *reason = rkp_json_get_text(result, "reason");
		u64 count = rkp_json_get_u64(counts, reason);

		if (!*reason || !count || rkp_has_status(result, RKP_INTERRUPTED))
			continue;
		if (rkp_has_status(result, RKP_FAILED) ||
		    (count == 1 && rkp_json_length(results) > 1)) {
			rkp_log("%s: %s", rkp_label(result).text, reason);
		} else {
			rkp_log("%s", reason);
			rkp_json_put_u64(counts, reason, 0);
		}
	}
	json_object_put(counts);
}

void rkp_log_reasons(struct json_object *doc)
{
	/* The reasons of a plan's results are logged with its lines. */
	if (!rkp_is_plan(doc))
		log_result_reasons(rkp_results(doc));
	/* An error between two cases is in no result. */
	if (!rkp_is_plan(doc) && rkp_has_status(doc, RKP_ERROR) &&
	    !rkp_json_find(result, rkp_results(doc), rkp_same_value(result, doc, "reason")))
		rkp_log("%s", rkp_json_get_text(doc, "reason"));
	rkp_json_for_each(warning, i, rkp_json_get(doc, "warnings"))
		rkp_remark("warning: %s", json_object_get_string(warning) ?: "");
	rkp_json_for_each(requirement, i, rkp_json_get(doc, "requirements"))
		if (rkp_json_get(requirement, "reason"))
			rkp_log("%s", rkp_json_get_text(requirement, "reason"));
}
