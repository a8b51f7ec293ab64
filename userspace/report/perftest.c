// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * perftest's table and JSON, spelled as the scripts that read perftest expect them. At a server,
 * the spec, the endpoint and the rows all come from the client.
 */
#include <json-c/json_pointer.h>
#include <math.h>

#include "report/document.h"

#define RULE \
	"---------------------------------------------------------------------------------------"

#define PEAK "/peak_bytes_per_s"
#define PORT_DIR "/sys/class/infiniband/%s/ports/%u"

/* A histogram with more buckets than this would not fit into a note. */
#define MAX_BUCKETS 8192

struct rkp_perftest_column {
	const char *heading; /* with the spaces after it; NULL in the last row */
	const char *name; /* in perftest's JSON */
	const char *pointer; /* into a row */
	double unit;
	int decimals;
	enum rkp_perftest_output alone; /* the --output that prints only this column, or 0 */
};

/* clang-format off */
static const struct rkp_perftest_column mebibyte_columns[] = {
	{ "#bytes     ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations    ", "n_iterations", "/messages", 1, 0, 0 },
	{ "BW peak[MiB/sec]    ", "BW_peak", PEAK, SZ_1M, 2, 0 },
	{ "BW average[MiB/sec]   ", "BW_average", "/bytes_per_s", SZ_1M, 2,
	  RKP_PERFTEST_BANDWIDTH },
	{ "MsgRate[Mpps]", "MsgRate", "/messages_per_s", 1e6, 6, RKP_PERFTEST_MESSAGE_RATE },
	{},
};

static const struct rkp_perftest_column gigabit_columns[] = {
	{ "#bytes     ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations    ", "n_iterations", "/messages", 1, 0, 0 },
	{ "BW peak[Gb/sec]    ", "BW_peak", PEAK, 125e6, 2, 0 },
	{ "BW average[Gb/sec]   ", "BW_average", "/bytes_per_s", 125e6, 2, RKP_PERFTEST_BANDWIDTH },
	{ "MsgRate[Mpps]", "MsgRate", "/messages_per_s", 1e6, 6, RKP_PERFTEST_MESSAGE_RATE },
	{},
};

static const struct rkp_perftest_column latency_columns[] = {
	{ "#bytes ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations    ", "n_iterations", "/messages", 1, 0, 0 },
	{ "t_min[usec]    ", "t_min", "/latency_ns/min", 1e3, 2, 0 },
	{ "t_max[usec]  ", "t_max", "/latency_ns/max", 1e3, 2, 0 },
	{ "t_typical[usec]    ", "t_typical", "/latency_ns/p50", 1e3, 2, 0 },
	{ "t_avg[usec]    ", "t_avg", "/latency_ns/mean", 1e3, 2, RKP_PERFTEST_LATENCY },
	{ "t_stdev[usec]   ", "t_stdev", "/latency_ns/stdev", 1e3, 2, 0 },
	{ "99% percentile[usec]   ", "percentile_99", "/latency_ns/p99", 1e3, 2, 0 },
	{ "99.9% percentile[usec] ", "percentile_99.9", "/latency_ns/p999", 1e3, 2, 0 },
	{},
};

static const struct rkp_perftest_column timed_latency_columns[] = {
	{ "#bytes        ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations       ", "n_iterations", "/messages", 1, 0, 0 },
	{ "t_avg[usec]    ", "t_avg", "/latency_ns/mean", 1e3, 2, RKP_PERFTEST_LATENCY },
	{ "tps average", "tps_average", "/messages_per_s", 1, 2, 0 },
	{},
};

/* clang-format on */

/* Takes @value. In the JSON, an underscore joins the words of the label. */
static void put_setting(struct rkp_perftest_table *table, const char *label,
			struct json_object *value, const char *unit)
{
	char key[RKP_NAME_SIZE] = "";

	if (!table->output)
		printf(" %-16s: %s%s\n", label, json_object_get_string(value), unit);
	for (const char *at = label; *at; at++)
		if (*at != '.')
			rkp_strcatf(key, sizeof(key), "%c", strchr(" -", *at) ? '_' : *at);
	rkp_json_put(rkp_json_get(table->json, "test_info"), key, value);
}

static void put_text(struct rkp_perftest_table *table, const char *label, const char *text)
{
	char printable[RKP_NAME_SIZE];

	/* This also bounds the length of a client's text. */
	rkp_copy_printable(printable, sizeof(printable), text);
	put_setting(table, label, rkp_json_text(printable), "");
}

static void put_number(struct rkp_perftest_table *table, const char *label, u64 number,
		       const char *unit)
{
	put_setting(table, label, rkp_nofail(json_object_new_uint64(number)), unit);
}

static void put_title(struct rkp_perftest_table *table, const struct rkp_spec *spec)
{
	static const char *const operations[] = {
		[RKP_OP_SEND] = "Send",
		[RKP_OP_SEND_IMM] = "Send_imm",
		[RKP_OP_WRITE] = "RDMA_Write",
		[RKP_OP_WRITE_IMM] = "RDMA_Write_imm",
		[RKP_OP_READ] = "RDMA_Read",
		[RKP_OP_FADD] = "Atomic FETCH_AND_ADD",
		[RKP_OP_CSWAP] = "Atomic CMP_AND_SWAP",
	};
	char title[RKP_NAME_SIZE];

	snprintf(title, sizeof(title), "%s %s%s%s Test", operations[rkp_spec_test(spec)->op],
		 spec->bidirectional ? "Bidirectional " : "",
		 spec->queue.post_list > 1 ? "Post List " : "",
		 rkp_test_is_latency(spec->test) ? "Latency" : "BW");
	if (!table->output)
		printf(RULE "\n%20s%s\n", "", title);
	for (char *at = title; (at = strchr(at, ' '));)
		*at = '_';
	rkp_json_put_text(rkp_json_get(table->json, "test_info"), "test", title);
}

static void print_heading(const struct rkp_perftest_table *table)
{
	printf(RULE "\n ");
	for (const struct rkp_perftest_column *column = table->columns; column->heading; column++)
		fputs(column->heading, stdout);
	puts(table->cpu_util ? "    CPU_Util[%]" : "");
}

static void put_quirks(struct rkp_perftest_table *table, struct json_object *ep)
{
	char names[RKP_TEXT_SIZE] = "";

	rkp_json_for_each(quirk, i, rkp_json_get(ep, "quirks"))
		rkp_strcatf(names, sizeof(names), "%s%s", i ? ", " : "",
			    rkp_json_get_text(quirk, "name"));
	if (*names)
		put_text(table, "Quirks", names);
}

/* @spec is valid, and of a test that perftest has. @ep is this end's own endpoint. */
void rkp_perftest_begin(struct rkp_perftest_table *table, const struct rkp_spec *spec,
			struct json_object *ep, const char *peer)
{
	const struct rkp_field *connection = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_CONNECTION];
	enum rkp_op op = rkp_spec_test(spec)->op;

	if (rkp_test_is_latency(spec->test))
		table->columns = spec->iterations ? latency_columns : timed_latency_columns;
	else
		table->columns = table->gigabits ? gigabit_columns : mebibyte_columns;
	table->json = rkp_json_object();
	rkp_json_put(table->json, "test_info", rkp_json_object());
	put_title(table, spec);

	put_text(table, "Backend", rkp_json_get_text(ep, "backend"));
	if (peer) {
		put_text(table, "Peer", peer);
		put_text(table, "Verified", "nothing");
	}
	put_text(table, "Dual-port", "OFF");
	put_text(table, "Connection type", connection->names[spec->conn.connection]);
	put_text(table, "Using SRQ", "OFF");
	if (spec->mem.odp || rkp_spec_uses(spec, RDMAKPERF_MEMORY_DEVICE))
		put_text(table, "Memory", spec->mem.odp ? "on demand" : "GPU");
	if (rkp_spec_stages(spec))
		put_text(table, "Staged", "through host memory, with no GPUDirect");
	if (!rkp_has_link(ep, RKP_LINK_NONE)) {
		put_text(table, "Device", rkp_json_get_text(ep, "device"));
		if (rkp_json_get_bool(ep, "software_provider"))
			put_text(table, "Provider", "software, which says nothing about a NIC");
		put_quirks(table, ep);
		put_text(table, "Transport type", rkp_has_link(ep, RKP_LINK_IWARP) ? "IW" : "IB");
		put_text(table, "Link type",
			 rkp_has_link(ep, RKP_LINK_INFINIBAND) ? "IB" : "Ethernet");
		put_number(table, "GID index", rkp_json_get_u64(ep, "gid_index"), "");
		put_number(table, "Mtu", spec->conn.mtu, "[B]");
		put_text(table, "rdma_cm QPs", spec->conn.rdma_cm ? "ON" : "OFF");
		put_text(table, "Data ex. method", "Ethernet");
	}

	put_number(table, "Number of qps", spec->qps, "");
	put_number(table, "TX depth", spec->queue.tx_depth, "");
	if (rkp_op_is_send(op) || rkp_op_has_imm(op))
		put_number(table, "RX depth", spec->queue.rx_depth, "");
	if (spec->queue.post_list > 1)
		put_number(table, "Post List", spec->queue.post_list, "");
	if (op == RKP_OP_READ || rkp_spec_test(spec)->atomic)
		put_number(table, "Outstand reads", spec->conn.outs, "");
	else
		put_number(table, "Max inline data", spec->queue.inline_size, "[B]");
	if (spec->atomic.emulate || rkp_spec_needs_target_cpu(spec))
		put_text(table, "Emulated", "by the target's CPU");
	if (!rkp_test_is_latency(spec->test)) {
		put_number(table, "CQ Moderation", spec->queue.cq_mod, "");
		if (!spec->peak)
			put_text(table, "Peak", "not measured with -N, -D or a large -n");
	}
	table->max_samples = spec->iterations;
	if (!table->output)
		print_heading(table);
	fflush(stdout);
}

bool rkp_perftest_use_cycles(struct rkp_perftest_table *table)
{
	FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
	char line[RKP_TEXT_SIZE];

	while (cpuinfo && !table->mhz && fgets(line, sizeof(line), cpuinfo))
		if (!strncmp(line, "cpu MHz", strlen("cpu MHz")) && strchr(line, ':'))
			table->mhz = strtod(strchr(line, ':') + 1, NULL);
	if (cpuinfo)
		fclose(cpuinfo);
	return table->mhz;
}

/* Reads the counters of -W anew, and with @print shows how far each has risen. */
static int read_counters(struct rkp_perftest_table *table, bool print, struct rkp_err *err)
{
	char *rest = table->counters ? strdupa(table->counters) : NULL, *name;
	u64 value;

	for (size_t i = 0; (name = strsep(&rest, ",")); i++) {
		if (i == ARRAY_SIZE(table->counts))
			return rkp_err_set(err, RKP_USAGE, "-W takes %zu counters at most", i);
		if (!rkp_read_number(table->port_dir, name, &value))
			return rkp_err_set(err, RKP_UNSUPPORTED, "there is no counter %s/%s",
					   table->port_dir, name);
		if (print)
			printf("\t%s=%llu\n", name, value - table->counts[i]);
		table->counts[i] = value;
	}
	return 0;
}

/* Returns perftest's measure since the last call: user time, as a part of user and idle time. */
static double read_cpu_util(struct rkp_perftest_table *table)
{
	double user = table->user_ticks, idle = table->idle_ticks, ticks[4];
	char line[RKP_TEXT_SIZE], *at = line + strlen("cpu");

	if (!rkp_read_line(line, sizeof(line), "/proc/stat"))
		return NAN;
	for (size_t i = 0; i < ARRAY_SIZE(ticks); i++)
		ticks[i] = strtod(at, &at);
	table->user_ticks = ticks[0];
	table->idle_ticks = ticks[3];
	user = table->user_ticks - user;
	return user ? 100 * user / (user + table->idle_ticks - idle) : 0;
}

int rkp_perftest_check_counters(struct rkp_perftest_table *table, const char *device, u32 port,
				struct rkp_err *err)
{
	snprintf(table->port_dir, sizeof(table->port_dir), PORT_DIR, device, port);
	return read_counters(table, false, err);
}

void rkp_perftest_start_row(struct rkp_perftest_table *table, const char *device, u32 port)
{
	rkp_perftest_check_counters(table, device, port, &(struct rkp_err){});
	if (table->cpu_util)
		read_cpu_util(table);
}

static struct json_object *new_row(u32 size, u64 messages, double rate, double peak)
{
	struct json_object *row = rkp_json_object();

	rkp_json_put_u64(row, "size", size);
	rkp_json_put_u64(row, "messages", messages);
	rkp_json_put_double(row, "messages_per_s", rate);
	rkp_json_put_double(row, "bytes_per_s", rate * size);
	if (peak)
		rkp_json_put_double(row, &PEAK[1], peak * size);
	return row;
}

static double peak_rate(const struct rkp_counters *counters)
{
	return counters->peak_ns ? rkp_rate((double)counters->peak_messages, counters->peak_ns) : 0;
}

/* perftest adds the rates of the two ends, each over its own time. */
static struct json_object *bidirectional_row(const struct rkp_result *result)
{
	enum rkp_op op = rkp_spec_test(&result->spec)->op;
	struct json_object *ends = rkp_json_array(), *row;
	double rate = 0, peak = 0;
	u64 messages[2];

	for (u32 rank = 0; rank < 2; rank++) {
		const struct rkp_counters *counters = &result->ranks[rank].counters;
		u64 lost = min(result->ranks[1 - rank].counters.lost, counters->messages);
		double own_rate;

		messages[rank] = counters->messages - lost;
		own_rate = rkp_rate((double)messages[rank], counters->elapsed_ns);
		rkp_json_append(ends, new_row(result->spec.size, messages[rank], own_rate,
					      peak_rate(counters)));
		rate += own_rate;
		peak += peak_rate(counters);
	}
	/* It counts the iterations of one direction, unless a timed end sees both. */
	if (result->spec.duration_ns && (rkp_op_is_send(op) || rkp_op_has_imm(op)))
		messages[0] += messages[1];
	row = new_row(result->spec.size, messages[0], rate, peak);
	rkp_json_put(row, "ends", ends);
	return row;
}

struct json_object *rkp_perftest_row(const struct rkp_perftest_table *table,
				     const struct rkp_result *result,
				     const struct rkp_interval *interval)
{
	const struct rkp_spec *spec = &result->spec;
	struct json_object *json, *buckets, *row = NULL;
	u64 messages;

	/* An interval has only this end's messages, which perftest then counts twice. */
	if (interval)
		return new_row(spec->size, interval->messages,
			       rkp_rate((double)interval->messages, interval->elapsed_ns) *
				       (spec->bidirectional ? 2 : 1),
			       0);

	json = rkp_result_to_json(result, 0);
	messages = rkp_json_get_u64(json, "messages");
	if (messages && spec->bidirectional) {
		row = bidirectional_row(result);
	} else if (messages) {
		/* With perftest, the warm-up of a ping-pong is one of its iterations. */
		if (spec->bare && spec->iterations &&
		    rkp_spec_test(spec)->pattern == RKP_PATTERN_PING_PONG)
			messages += spec->warmup;
		row = new_row(spec->size, messages,
			      rkp_json_to_double(rkp_json_get(json, "messages_per_s")),
			      peak_rate(&result->total));
		rkp_json_put(row, "latency_ns", json_object_get(rkp_json_get(json, "latency_ns")));
		buckets = rkp_json_get(json, "histogram");
		if (table->samples && rkp_json_length(buckets) <= MAX_BUCKETS)
			rkp_json_put(row, "histogram", json_object_get(buckets));
	}
	json_object_put(json);
	return row;
}

/* Each sample is the middle of its bucket. */
static void print_samples(const struct rkp_perftest_table *table, struct json_object *buckets)
{
	u64 number = 0;

	printf("#, %s\n", table->mhz ? "cycles" : "usec");
	rkp_json_for_each(bucket, i, buckets) {
		double us = rkp_json_to_double(rkp_json_at(bucket, 0)) / 1e3;
		u64 count = 0;

		rkp_json_to_u64(rkp_json_at(bucket, 1), &count);
		for (; count && number < table->max_samples && !rkp_interrupted(); count--)
			printf("%llu, %g\n", ++number, us * (table->mhz ?: 1));
	}
	if (!table->output)
		print_heading(table);
}

/* Also puts each value in @results. */
static void print_row(const struct rkp_perftest_table *table, struct json_object *row,
		      double cpu_util, struct json_object *results)
{
	for (const struct rkp_perftest_column *column = table->columns; column->heading; column++) {
		int width = column[1].heading ? (int)strlen(column->heading) - 1 : 0;
		bool is_peak = !strcmp(column->pointer, PEAK);
		int decimals = column->decimals;
		struct json_object *json;
		double value = NAN;

		if (!json_pointer_get(row, column->pointer, &json))
			value = rkp_json_to_double(json) / column->unit;
		if (table->mhz && table->columns == latency_columns && decimals)
			value *= table->mhz;
		if (decimals)
			rkp_json_put_double(results, column->name, value);
		else
			rkp_json_put_u64(results, column->name,
					 rkp_json_get_u64(row, column->pointer + 1));

		/* Two decimals would round a small bandwidth to nothing. */
		if ((is_peak || column->alone == RKP_PERFTEST_BANDWIDTH) && value < 0.1)
			decimals = 6;
		/* perftest too prints 0.00 for a peak that it has not measured. */
		if (!table->output)
			printf(" %-*.*f", width, decimals, is_peak && isnan(value) ? 0 : value);
		else if (table->output == column->alone)
			printf("%f", value);
	}
	if (table->cpu_util) {
		rkp_json_put_double(results, "CPU_util", cpu_util);
		if (!table->output)
			printf("\t    %.2f", cpu_util);
	}
	putchar('\n');
}

void rkp_perftest_add_row(struct rkp_perftest_table *table, struct json_object *row)
{
	double cpu_util = table->cpu_util ? read_cpu_util(table) : 0;
	struct json_object *ends = rkp_json_get(row, "ends");

	if (table->samples && table->columns == latency_columns && rkp_json_get(row, "histogram"))
		print_samples(table, rkp_json_get(row, "histogram"));
	print_row(table, row, cpu_util, rkp_json_put(table->json, "results", rkp_json_object()));
	read_counters(table, true, &(struct rkp_err){});

	for (int i = 0; i < 2 && table->both_ends && rkp_json_length(ends) == 2; i++) {
		struct json_object *unused = rkp_json_object();

		printf(RULE "\n\n %s\n", i ? "Remote results: " : "Local results: ");
		print_heading(table);
		print_row(table, rkp_json_at(ends, table->swaps_ends ? 1 - i : i), cpu_util,
			  unused);
		json_object_put(unused);
	}
	fflush(stdout);
}

int rkp_perftest_end(struct rkp_perftest_table *table, struct rkp_err *err)
{
	if (!table->output)
		puts(RULE);
	fflush(stdout);
	if (rkp_json_get(table->json, "results") &&
	    rkp_file_write(&table->json_file, rkp_print_json, table->json))
		return rkp_err_set(err, RKP_ERROR, "the JSON was not written");
	return 0;
}
