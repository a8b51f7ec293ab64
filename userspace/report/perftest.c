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

struct rkp_perftest_column {
	const char *heading; /* with the spaces after it; NULL in the last row */
	const char *name; /* in perftest's JSON */
	const char *pointer; /* into a row; NULL for what is not measured */
	double unit;
	int decimals;
	enum rkp_perftest_output alone; /* the --output that prints only this column, or 0 */
};

/* clang-format off */
static const struct rkp_perftest_column mebibyte_columns[] = {
	{ "#bytes     ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations    ", "n_iterations", "/messages", 1, 0, 0 },
	{ "BW peak[MiB/sec]    ", "BW_peak", NULL, SZ_1M, 2, 0 },
	{ "BW average[MiB/sec]   ", "BW_average", "/bytes_per_s", SZ_1M, 2,
	  RKP_PERFTEST_BANDWIDTH },
	{ "MsgRate[Mpps]", "MsgRate", "/messages_per_s", 1e6, 6, RKP_PERFTEST_MESSAGE_RATE },
	{},
};

static const struct rkp_perftest_column gigabit_columns[] = {
	{ "#bytes     ", "MsgSize", "/size", 1, 0, 0 },
	{ "#iterations    ", "n_iterations", "/messages", 1, 0, 0 },
	{ "BW peak[Gb/sec]    ", "BW_peak", NULL, 125e6, 2, 0 },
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

/* Takes @value. In the JSON, each space of the label is an underscore. */
static void put_setting(struct rkp_perftest_table *table, const char *label,
			struct json_object *value, const char *unit)
{
	char key[RKP_NAME_SIZE];

	if (!table->output)
		printf(" %-16s: %s%s\n", label, json_object_get_string(value), unit);
	snprintf(key, sizeof(key), "%s", label);
	for (char *at = key; (at = strchr(at, ' '));)
		*at = '_';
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

/* @spec is valid, and of a test that perftest has. @ep is this end's own endpoint. */
void rkp_perftest_begin(struct rkp_perftest_table *table, const struct rkp_spec *spec,
			struct json_object *ep)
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
	put_text(table, "Connection type", connection->names[spec->conn.connection]);
	if (!rkp_has_link(ep, RKP_LINK_NONE)) {
		put_text(table, "Device", rkp_json_get_text(ep, "device"));
		if (rkp_json_get_bool(ep, "software_provider"))
			put_text(table, "Provider", "software, which says nothing about a NIC");
		put_text(table, "Link type",
			 rkp_has_link(ep, RKP_LINK_INFINIBAND) ? "IB" : "Ethernet");
		put_number(table, "GID index", rkp_json_get_u64(ep, "gid_index"), "");
		put_number(table, "Mtu", spec->conn.mtu, "[B]");
		put_text(table, "rdma_cm QPs", spec->conn.rdma_cm ? "ON" : "OFF");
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
		put_text(table, "Peak", "not measured, so 0.00 as with -N");
	}

	if (table->output)
		return;
	printf(RULE "\n ");
	for (const struct rkp_perftest_column *column = table->columns; column->heading; column++)
		fputs(column->heading, stdout);
	putchar('\n');
	fflush(stdout);
}

struct json_object *rkp_perftest_row(const struct rkp_result *result,
				     const struct rkp_interval *interval)
{
	static const char *const keys[] = { "messages_per_s", "bytes_per_s", "latency_ns" };
	const struct rkp_spec *spec = &result->spec;
	struct json_object *json, *counted, *row;

	if (interval) {
		json = rkp_interval_to_json(result, interval);
		counted = json;
	} else {
		json = rkp_result_to_json(result, 0);
		if (!rkp_json_get_u64(json, "messages")) {
			json_object_put(json);
			return NULL;
		}
		/* With -b, perftest sums the rates but counts the iterations of one direction. */
		counted = rkp_get_endpoint(json, 0);
	}

	row = rkp_json_object();
	rkp_json_put_u64(row, "size", spec->size);
	rkp_json_put_u64(row, "messages", rkp_json_get_u64(counted, "messages"));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (rkp_json_get(json, keys[i]))
			rkp_json_put(row, keys[i], json_object_get(rkp_json_get(json, keys[i])));
	json_object_put(json);
	return row;
}

void rkp_perftest_add_row(struct rkp_perftest_table *table, struct json_object *row)
{
	struct json_object *results = rkp_json_put(table->json, "results", rkp_json_object());

	for (const struct rkp_perftest_column *column = table->columns; column->heading; column++) {
		int width = column[1].heading ? (int)strlen(column->heading) - 1 : 0;
		int decimals = column->decimals;
		struct json_object *json;
		double value = NAN;

		if (column->pointer && !json_pointer_get(row, column->pointer, &json))
			value = rkp_json_to_double(json) / column->unit;
		if (column->decimals)
			rkp_json_put_double(results, column->name, value);
		else
			rkp_json_put_u64(results, column->name,
					 rkp_json_get_u64(row, column->pointer + 1));

		/* Two decimals would round a small bandwidth to nothing. */
		if (column->alone == RKP_PERFTEST_BANDWIDTH && value < 0.1)
			decimals = 6;
		/* perftest too prints 0.00 for a peak that it has not measured. */
		if (!table->output)
			printf(" %-*.*f", width, decimals, column->pointer ? value : 0);
		else if (table->output == column->alone)
			printf("%f", value);
	}
	putchar('\n');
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
