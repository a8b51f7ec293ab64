// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Labels, headings and keys are spelled as the scripts that read perftest expect them. */
#include <json-c/json_pointer.h>
#include <math.h>

#include "cli/ib_table.h"
#include "report/read.h"
#include "backends/ports.h"

#define RULE \
	"---------------------------------------------------------------------------------------"

struct rkp_ib_column {
	const char *heading; /* with the spaces after it. NULL ends a list. */
	const char *key;
	const char *pointer; /* into a row; NULL for what is not measured */
	double unit;
	int decimals;
	enum rkp_ib_output alone; /* the output that is this column alone, if any */
};

#define COUNT(heading, key, pointer)           \
	{                                      \
		heading, key, pointer, 1, 0, 0 \
	}
#define TIME(heading, key, figure)                             \
	{                                                      \
		heading, key, "/latency_ns/" figure, 1e3, 2, 0 \
	}
#define MEAN(heading)                                                        \
	{                                                                    \
		heading, "t_avg", "/latency_ns/mean", 1e3, 2, RKP_IB_LATENCY \
	}

/* clang-format off */
#define BANDWIDTH_COLUMNS(name, unit) {                                                         \
	COUNT("#bytes     ", "MsgSize", "/size"),                                               \
	COUNT("#iterations    ", "n_iterations", "/messages"),                                  \
	{ "BW peak[" name "]    ", "BW_peak", NULL, unit, 2, 0 },                               \
	{ "BW average[" name "]   ", "BW_average", "/bytes_per_s", unit, 2, RKP_IB_BANDWIDTH }, \
	{ "MsgRate[Mpps]", "MsgRate", "/messages_per_s", 1e6, 6, RKP_IB_MESSAGE_RATE },         \
	{},                                                                                     \
}

static const struct rkp_ib_column mebibyte_columns[] = BANDWIDTH_COLUMNS("MiB/sec", SZ_1M);
static const struct rkp_ib_column gigabit_columns[] = BANDWIDTH_COLUMNS("Gb/sec", 1e9 / 8);

static const struct rkp_ib_column latency_columns[] = {
	COUNT("#bytes ", "MsgSize", "/size"),
	COUNT("#iterations    ", "n_iterations", "/messages"),
	TIME("t_min[usec]    ", "t_min", "min"),
	TIME("t_max[usec]  ", "t_max", "max"),
	TIME("t_typical[usec]    ", "t_typical", "p50"),
	MEAN("t_avg[usec]    "),
	TIME("t_stdev[usec]   ", "t_stdev", "stdev"),
	TIME("99% percentile[usec]   ", "percentile_99", "p99"),
	TIME("99.9% percentile[usec] ", "percentile_99.9", "p999"),
	{},
};

static const struct rkp_ib_column timed_latency_columns[] = {
	COUNT("#bytes        ", "MsgSize", "/size"),
	COUNT("#iterations       ", "n_iterations", "/messages"),
	MEAN("t_avg[usec]    "),
	{ "tps average", "tps_average", "/messages_per_s", 1, 2, 0 },
	{},
};

/* clang-format on */

static const struct rkp_ib_column *choose_columns(const struct rkp_ib_table *table,
						  const struct rkp_spec *spec)
{
	if (!rkp_test_is_latency(spec->test))
		return table->gigabits ? gigabit_columns : mebibyte_columns;
	return spec->iterations ? latency_columns : timed_latency_columns;
}

/* In the JSON, a space is an underscore. Takes the reference to @value. */
static void put_setting(struct rkp_ib_table *table, const char *label, struct json_object *value,
			const char *unit)
{
	char key[RKP_NAME_SIZE];

	if (!table->output)
		printf(" %-16s: %s%s\n", label, json_object_get_string(value), unit);
	snprintf(key, sizeof(key), "%s", label);
	for (char *at = key; (at = strchr(at, ' '));)
		*at = '_';
	rkp_json_put(rkp_json_get(table->json, "test_info"), key, value);
}

static void put_text(struct rkp_ib_table *table, const char *label, const char *text)
{
	char printable[RKP_NAME_SIZE];

	rkp_copy_printable(printable, sizeof(printable), text);
	put_setting(table, label, rkp_json_text(printable), "");
}

static void put_number(struct rkp_ib_table *table, const char *label, u64 number, const char *unit)
{
	put_setting(table, label, rkp_nofail(json_object_new_uint64(number)), unit);
}

static void put_title(struct rkp_ib_table *table, const struct rkp_spec *spec)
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

	snprintf(title, sizeof(title), "%s %s%s%s Test", operations[rkp_tests[spec->test].op],
		 spec->bidirectional ? "Bidirectional " : "",
		 spec->queue.post_list > 1 ? "Post List " : "",
		 rkp_test_is_latency(spec->test) ? "Latency" : "BW");
	if (!table->output)
		printf(RULE "\n%20s%s\n", "", title);
	for (char *at = title; (at = strchr(at, ' '));)
		*at = '_';
	rkp_json_put_text(rkp_json_get(table->json, "test_info"), "test", title);
}

static void put_path(struct rkp_ib_table *table, const struct rkp_spec *spec,
		     struct json_object *end)
{
	const struct rkp_field *connection = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_CONNECTION];

	put_text(table, "Backend", rkp_json_get_text(end, "backend"));
	put_text(table, "Connection type", connection->names[spec->conn.connection]);
	if (rkp_text_is(end, "link", rkp_link_names[RKP_LINK_NONE]))
		return;
	put_text(table, "Device", rkp_json_get_text(end, "device"));
	if (rkp_json_get_bool(end, "software_provider"))
		put_text(table, "Provider", "software, which says nothing about a NIC");
	put_text(table, "Link type",
		 rkp_text_is(end, "link", rkp_link_names[RKP_LINK_INFINIBAND]) ? "IB" : "Ethernet");
	put_number(table, "GID index", rkp_json_get_u64(end, "gid_index"), "");
	put_number(table, "Mtu", spec->conn.mtu, "[B]");
	put_text(table, "rdma_cm QPs", spec->conn.rdma_cm ? "ON" : "OFF");
}

static void put_queues(struct rkp_ib_table *table, const struct rkp_spec *spec)
{
	enum rkp_op op = rkp_tests[spec->test].op;

	put_number(table, "Number of qps", spec->qps, "");
	put_number(table, "TX depth", spec->queue.tx_depth, "");
	if (rkp_op_is_send(op) || rkp_op_has_imm(op))
		put_number(table, "RX depth", spec->queue.rx_depth, "");
	if (spec->queue.post_list > 1)
		put_number(table, "Post List", spec->queue.post_list, "");
	if (op == RKP_OP_READ || rkp_op_is_atomic(op))
		put_number(table, "Outstand reads", spec->conn.outs, "");
	else
		put_number(table, "Max inline data", spec->queue.inline_size, "[B]");
	if (spec->atomic.emulate || rkp_spec_needs_target_cpu(spec))
		put_text(table, "Emulated", "by the target's CPU");
	if (rkp_test_is_latency(spec->test))
		return;
	put_number(table, "CQ Moderation", spec->queue.cq_mod, "");
	put_text(table, "Peak", "not measured, so 0.00 as with -N");
}

/* @spec is valid, and of a test that perftest has. */
void rkp_ib_table_begin(struct rkp_ib_table *table, const struct rkp_spec *spec,
			struct json_object *end)
{
	table->columns = choose_columns(table, spec);
	table->json = rkp_json_object();
	rkp_json_put(table->json, "test_info", rkp_json_object());
	put_title(table, spec);
	put_path(table, spec, end);
	put_queues(table, spec);
	if (table->output)
		return;
	printf(RULE "\n ");
	for (const struct rkp_ib_column *column = table->columns; column->heading; column++)
		fputs(column->heading, stdout);
	putchar('\n');
	fflush(stdout);
}

static double value_of(const struct rkp_ib_column *column, struct json_object *row)
{
	struct json_object *value;

	if (!column->pointer || json_pointer_get(row, column->pointer, &value))
		return NAN;
	return rkp_json_to_double(value) / column->unit;
}

static void print_cell(const struct rkp_ib_column *column, double value)
{
	/* Two decimals would round a small bandwidth to nothing. */
	int decimals = column->alone == RKP_IB_BANDWIDTH && value < 0.1 ? 6 : column->decimals;
	int width = column[1].heading ? (int)strlen(column->heading) - 1 : 0;

	/* 0.00 is what perftest prints for a peak that it has not measured. */
	printf(" %-*.*f", width, decimals, column->pointer ? value : 0);
}

void rkp_ib_table_add(struct rkp_ib_table *table, struct json_object *row)
{
	struct json_object *results = rkp_json_put(table->json, "results", rkp_json_object());

	for (const struct rkp_ib_column *column = table->columns; column->heading; column++) {
		double value = value_of(column, row);

		if (column->decimals)
			rkp_json_put_double(results, column->key, value);
		else
			rkp_json_put_u64(results, column->key,
					 rkp_json_get_u64(row, column->pointer + 1));
		if (!table->output)
			print_cell(column, value);
		else if (table->output == column->alone)
			printf("%f", value);
	}
	putchar('\n');
	fflush(stdout);
}

void rkp_ib_table_end(const struct rkp_ib_table *table)
{
	if (!table->output)
		puts(RULE);
	fflush(stdout);
}
