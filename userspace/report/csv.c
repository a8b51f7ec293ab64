// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CSV format: one row for each result. */
#include <json-c/json_pointer.h>

#include "report/document.h"

/* Scripts may read columns by position, so a new one goes after all the others. */
static const struct column {
	const char *heading;
	const char *pointer; /* into the result, or into its comparison */
	bool of_comparison;
} columns[] = {
	{ "test", "/test", false },
	{ "backend", "/backend", false },
	{ "variant", "/variant", false },
	{ "size", "/size", false },
	{ "status", "/status", false },
	{ "messages", "/messages", false },
	{ "seconds", "/seconds", false },
	{ "messages_per_s", "/messages_per_s", false },
	{ "bytes_per_s", "/bytes_per_s", false },
	{ "lost", "/lost", false },
	{ "latency_kind", "/latency_kind", false },
	{ "min_ns", "/latency_ns/min", false },
	{ "p50_ns", "/latency_ns/p50", false },
	{ "p90_ns", "/latency_ns/p90", false },
	{ "p99_ns", "/latency_ns/p99", false },
	{ "p999_ns", "/latency_ns/p999", false },
	{ "max_ns", "/latency_ns/max", false },
	{ "mean_ns", "/latency_ns/mean", false },
	{ "stdev_ns", "/latency_ns/stdev", false },
	{ "metric", "/metric", true },
	{ "ratio", "/ratio", true },
	{ "ci95_low", "/ci95/0", true },
	{ "ci95_high", "/ci95/1", true },
	{ "verdict", "/verdict", true },
	{ "client_cpu_ns", "/endpoints/0/cpu_ns_per_message/thread", false },
	{ "server_cpu_ns", "/endpoints/1/cpu_ns_per_message/thread", false },
	{ "client_machine_cpu_ns", "/endpoints/0/cpu_ns_per_message/machine", false },
	{ "server_machine_cpu_ns", "/endpoints/1/cpu_ns_per_message/machine", false },
	{ "client_device", "/endpoints/0/device", false },
	{ "server_device", "/endpoints/1/device", false },
	{ "software_provider", "/endpoints/0/software_provider", false },
	{ "qps", "/spec/qps", false },
	{ "lanes", "/spec/lanes", false },
	{ "bidirectional", "/spec/bidirectional", false },
	{ "verify", "/spec/verify", false },
	{ "seed", "/spec/seed", false },
	{ "reason", "/reason", false },
	{ "varied", "/varied", false },
	{ "ranks", "/spec/ranks", false },
	{ "slow_pairs", "/matrix/slow_count", false },
	{ "emulated", "/emulated", false },
	{ "packed", "/packed", false },
	{ "payloads_unchecked", "/payloads_unchecked", false },
	{ "datatype", "/datatype", false },
	{ "count", "/count", false },
	{ "sendmem", "/spec/sendmem", false },
	{ "recvmem", "/spec/recvmem", false },
	{ "pipelined", "/pipelined", false },
	{ "client_send_provider", "/endpoints/0/memory/send/provider", false },
	{ "client_send_path", "/endpoints/0/memory/send/path", false },
	{ "client_recv_provider", "/endpoints/0/memory/recv/provider", false },
	{ "client_recv_path", "/endpoints/0/memory/recv/path", false },
	{ "server_send_provider", "/endpoints/1/memory/send/provider", false },
	{ "server_send_path", "/endpoints/1/memory/send/path", false },
	{ "server_recv_provider", "/endpoints/1/memory/recv/provider", false },
	{ "server_recv_path", "/endpoints/1/memory/recv/path", false },
	{ "loopback_bytes_per_s", "/loopback/bytes_per_s", false },
	{ "no_verdict", "/no_verdict", true },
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

void rkp_print_csv(struct json_object *doc, FILE *out)
{
	static const char *const keys[] = { "p90", "p99", "p999" };
	const struct column *end = columns + ARRAY_SIZE(columns), *column;

	for (column = columns; column < end; column++)
		fprintf(out, "%s,", column->heading);
	/* These columns come last. They are computed, and no key of a result has them. */
	fputs("too_few_samples,scheduling,stopped_ns,incomplete\n", out);
	rkp_json_for_each(result, id, rkp_results(doc)) {
		struct json_object *comparison = rkp_find_comparison(doc, id), *value;
		const char *separator = "", *scheduling = "";
		u64 stopped_ns = 0;

		for (column = columns; column < end; column++) {
			struct json_object *object = column->of_comparison ? comparison : result;

			if (!json_pointer_get(object, column->pointer, &value) && value)
				print_text(json_object_get_string(value), out);
			fputc(',', out);
		}
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			if (!rkp_has_too_few_samples(result, keys[i]))
				continue;
			fprintf(out, "%s%s", separator, keys[i]);
			separator = " ";
		}
		rkp_json_for_each(ep, rank, rkp_get_endpoints(result)) {
			stopped_ns = max(stopped_ns, rkp_json_get_u64(ep, "stopped_ns"));
			if (!*scheduling)
				scheduling = rkp_json_get_text(rkp_get_host(doc, ep), "scheduling");
		}
		fputc(',', out);
		print_text(scheduling, out);
		fputc(',', out);
		if (stopped_ns)
			fprintf(out, "%llu", stopped_ns);
		fprintf(out, ",%s\n", rkp_json_get_bool(doc, "incomplete") ? "true" : "false");
	}
}
