// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CSV format: one row for each result. */
#include <json-c/json_pointer.h>

#include "report/document.h"

/* What a column's pointer leads into. */
enum source {
	RESULT,
	COMPARISON,
	CLIENT_HOST,
	SERVER_HOST,
	ORIGIN, /* the document, or for a merged result its file */
	COMPUTED, /* see compute() */
	NR_SOURCES
};

/* Scripts may read columns by position, so a new one goes after all the others. */
static const struct column {
	const char *heading;
	const char *pointer;
	enum source source;
} columns[] = {
	{ "test", "/test", RESULT },
	{ "backend", "/backend", RESULT },
	{ "variant", "/variant", RESULT },
	{ "size", "/size", RESULT },
	{ "status", "/status", RESULT },
	{ "messages", "/messages", RESULT },
	{ "seconds", "/seconds", RESULT },
	{ "messages_per_s", "/messages_per_s", RESULT },
	{ "bytes_per_s", "/bytes_per_s", RESULT },
	{ "lost", "/lost", RESULT },
	{ "latency_kind", "/latency_kind", RESULT },
	{ "min_ns", "/latency_ns/min", RESULT },
	{ "p50_ns", "/latency_ns/p50", RESULT },
	{ "p90_ns", "/latency_ns/p90", RESULT },
	{ "p99_ns", "/latency_ns/p99", RESULT },
	{ "p999_ns", "/latency_ns/p999", RESULT },
	{ "max_ns", "/latency_ns/max", RESULT },
	{ "mean_ns", "/latency_ns/mean", RESULT },
	{ "stdev_ns", "/latency_ns/stdev", RESULT },
	{ "metric", "/metric", COMPARISON },
	{ "ratio", "/ratio", COMPARISON },
	{ "ci95_low", "/ci95/0", COMPARISON },
	{ "ci95_high", "/ci95/1", COMPARISON },
	{ "verdict", "/verdict", COMPARISON },
	{ "client_cpu_ns", "/endpoints/0/cpu_ns_per_message/thread", RESULT },
	{ "server_cpu_ns", "/endpoints/1/cpu_ns_per_message/thread", RESULT },
	{ "client_machine_cpu_ns", "/endpoints/0/cpu_ns_per_message/machine", RESULT },
	{ "server_machine_cpu_ns", "/endpoints/1/cpu_ns_per_message/machine", RESULT },
	{ "client_device", "/endpoints/0/device", RESULT },
	{ "server_device", "/endpoints/1/device", RESULT },
	{ "software_provider", "/endpoints/0/software_provider", RESULT },
	{ "qps", "/spec/qps", RESULT },
	{ "lanes", "/spec/lanes", RESULT },
	{ "bidirectional", "/spec/bidirectional", RESULT },
	{ "verify", "/spec/verify", RESULT },
	{ "seed", "/spec/seed", RESULT },
	{ "reason", "/reason", RESULT },
	{ "varied", "/varied", RESULT },
	{ "ranks", "/spec/ranks", RESULT },
	{ "slow_pairs", "/matrix/slow_count", RESULT },
	{ "emulated", "/emulated", RESULT },
	{ "packed", "/packed", RESULT },
	{ "payloads_unchecked", "/payloads_unchecked", RESULT },
	{ "datatype", "/datatype", RESULT },
	{ "count", "/count", RESULT },
	{ "sendmem", "/spec/sendmem", RESULT },
	{ "recvmem", "/spec/recvmem", RESULT },
	{ "pipelined", "/pipelined", RESULT },
	{ "client_send_provider", "/endpoints/0/memory/send/provider", RESULT },
	{ "client_send_path", "/endpoints/0/memory/send/path", RESULT },
	{ "client_recv_provider", "/endpoints/0/memory/recv/provider", RESULT },
	{ "client_recv_path", "/endpoints/0/memory/recv/path", RESULT },
	{ "server_send_provider", "/endpoints/1/memory/send/provider", RESULT },
	{ "server_send_path", "/endpoints/1/memory/send/path", RESULT },
	{ "server_recv_provider", "/endpoints/1/memory/recv/provider", RESULT },
	{ "server_recv_path", "/endpoints/1/memory/recv/path", RESULT },
	{ "loopback_bytes_per_s", "/loopback/bytes_per_s", RESULT },
	{ "no_verdict", "/no_verdict", COMPARISON },
	{ "too_few_samples", "/0", COMPUTED },
	{ "scheduling", "/1", COMPUTED },
	{ "stopped_ns", "/2", COMPUTED },
	{ "incomplete", "/3", COMPUTED },
	{ "date", "/date", ORIGIN },
	{ "label", "/label", ORIGIN },
	{ "client_host", "/name", CLIENT_HOST },
	{ "server_host", "/name", SERVER_HOST },
	{ "client_kernel", "/kernel", CLIENT_HOST },
	{ "server_kernel", "/kernel", SERVER_HOST },
	{ "mtu", "/spec/mtu", RESULT },
	{ "connection", "/spec/connection", RESULT },
	{ "poll", "/spec/poll", RESULT },
	{ "tx_depth", "/spec/tx_depth", RESULT },
	{ "rx_depth", "/spec/rx_depth", RESULT },
	{ "post_list", "/spec/post_list", RESULT },
	{ "cq_mod", "/spec/cq_mod", RESULT },
	{ "inline_size", "/spec/inline_size", RESULT },
	{ "checked_immediates", "/checked/immediates", RESULT },
	{ "checked_payloads", "/checked/payloads", RESULT },
	{ "time_unit", "/4", COMPUTED },
	{ "link_share", "/link_share", RESULT },
	{ "client_link_gbps", "/endpoints/0/link_gbps", RESULT },
	{ "server_link_gbps", "/endpoints/1/link_gbps", RESULT },
	{ "client_driver", "/endpoints/0/driver/name", RESULT },
	{ "server_driver", "/endpoints/1/driver/name", RESULT },
	{ "client_firmware", "/endpoints/0/driver/firmware", RESULT },
	{ "server_firmware", "/endpoints/1/driver/firmware", RESULT },
	{ "client_host_user_ns", "/cost_per_message/0/user_ns", RESULT },
	{ "client_host_system_ns", "/cost_per_message/0/system_ns", RESULT },
	{ "client_host_softirq_ns", "/cost_per_message/0/softirq_ns", RESULT },
	{ "client_host_context_switches", "/cost_per_message/0/context_switches", RESULT },
	{ "client_host_softirqs", "/cost_per_message/0/softirqs", RESULT },
	{ "client_host_interrupts", "/cost_per_message/0/interrupts", RESULT },
	{ "client_host_other_work", "/cost_per_message/0/other_work", RESULT },
};

/* The apostrophe keeps a spreadsheet from running text as a formula. */
static void print_text(const char *text, FILE *out)
{
	bool quoted = strpbrk(text, "\",;");
	char first = text[strspn(text, " ")];

	fputs(quoted ? "\"" : "", out);
	if (first && strchr("=+-@", first))
		fputc('\'', out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
}

/* Returns a new array of the values that no key of a result has. */
static struct json_object *compute(struct json_object *doc, struct json_object *result)
{
	static const char *const keys[] = { "p90", "p99", "p999" };
	struct json_object *values = rkp_json_array();
	char too_few[RKP_NAME_SIZE] = "";
	const char *scheduling = "";
	u64 stopped_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (rkp_has_too_few_samples(result, keys[i]))
			rkp_strcatf(too_few, sizeof(too_few), "%s%s", *too_few ? " " : "", keys[i]);
	rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
		stopped_ns = max(stopped_ns, rkp_json_get_u64(ep, "stopped_ns"));
		if (!*scheduling)
			scheduling = rkp_json_get_text(rkp_get_host(doc, ep), "scheduling");
	}
	rkp_json_append(values, rkp_json_text(too_few));
	rkp_json_append(values, rkp_json_text(scheduling));
	rkp_json_append(values,
			stopped_ns ? json_object_new_uint64(stopped_ns) : rkp_json_text(""));
	rkp_json_append(values, json_object_new_boolean(rkp_json_get_bool(doc, "incomplete")));
	rkp_json_append(values, rkp_json_text(rkp_is_exact_result(result) ? "instructions" : "ns"));
	return values;
}

static struct json_object *get_host(struct json_object *doc, struct json_object *result,
				    size_t rank)
{
	struct json_object *ep = rkp_get_endpoint(result, rank);

	return ep ? rkp_get_host(doc, ep) : NULL;
}

void rkp_print_csv(struct json_object *doc, FILE *out)
{
	const struct column *end = columns + ARRAY_SIZE(columns), *column;

	for (column = columns; column < end; column++)
		fprintf(out, "%s%c", column->heading, column + 1 < end ? ',' : '\n');
	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *sources[NR_SOURCES] = {
			[RESULT] = result,
			[COMPARISON] = rkp_find_comparison(doc, id),
			[CLIENT_HOST] = get_host(doc, result, 0),
			[SERVER_HOST] = get_host(doc, result, 1),
			[ORIGIN] = rkp_json_at(rkp_json_get(doc, "files"), id % 2) ?: doc,
			[COMPUTED] = compute(doc, result),
		};
		struct json_object *value;

		for (column = columns; column < end; column++) {
			if (!json_pointer_get(sources[column->source], column->pointer, &value) &&
			    value)
				print_text(json_object_get_string(value), out);
			fputc(column + 1 < end ? ',' : '\n', out);
		}
		json_object_put(sources[COMPUTED]);
	}
}
