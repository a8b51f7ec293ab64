// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* perftest's eight programs: their client, their server, and what scripts look for in them. */
#include <unistd.h>

#include "cli/perftest.h"
#include "group/perftest.h"
#include "run/rank.h"

#define DEVICES "/sys/class/infiniband"

/* Besides the spec, the two ends must agree on these settings. The "head" note carries them. */
static const char *const head_keys[RKP_NR_SETTINGS] = {
	[RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",
	[RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",
	[RKP_SETTING_BANDWIDTH_GATE] = "limit_bw",
	[RKP_SETTING_RATE_GATE] = "limit_msgrate",
	[RKP_SETTING_SAVE] = "save",
};

/*
 * A script may read the table of either end. In our protocol, the client therefore sends its server
 * a note for the head of the table, for each row, and for its end. In perftest's, each end runs a
 * sweep of its own.
 */
struct perftest {
	struct rkp_args *args;
	struct rkp_perftest_table *table;
	struct rkp_observer observer;
	struct rkp_report report;
};

/* Nothing may follow the table, and --output prints numbers alone. */
static void print_notes(struct rkp_args *args)
{
	char text[RKP_TEXT_SIZE];

	for (unsigned int i = 0; i < args->perftest.notes.count; i++) {
		rkp_copy_printable(text, sizeof(text), args->perftest.notes.items[i]);
		if (args->perftest.table.output)
			rkp_remark("%s", text);
		else
			printf(" Note: %s\n", text);
	}
	rkp_strv_clear(&args->perftest.notes);
	fflush(stdout);
}

static void begin_table(struct perftest *perftest, const struct rkp_spec *spec,
			struct json_object *endpoint, const char *peer)
{
	struct rkp_args *args = perftest->args;
	const struct rkp_config *config = &args->config;
	const struct {
		const char *name;
		u32 wanted, used;
	} limits[] = {
		{ "mtu", config->mtu_limit, spec->conn.mtu },
		{ "outs", config->outs_limit, spec->conn.outs },
		{ "inline_size", args->perftest.inline_size, spec->queue.inline_size },
		{ "size", config->nr_sizes == 1 && !peer ? config->sizes[0] : 0, spec->size },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].used < limits[i].wanted && (args->translation.host || peer))
			rkp_perftest_note(args, "--%s is lowered to %u", limits[i].name,
					  limits[i].used);
	print_notes(args);
	rkp_perftest_begin(perftest->table, spec, endpoint, peer);
}

/* Takes the reference to @value. */
static void send_note(struct rkp_session *session, const char *key, struct json_object *value)
{
	struct json_object *note = rkp_json_object();

	rkp_json_put(note, key, value);
	rkp_session_send_note(session, json_object_to_json_string(note));
	json_object_put(note);
}

static void point_start(struct rkp_observer *observer, struct rkp_session *session,
			const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const char *const *values = perftest->args->translation.values;
	struct json_object *endpoint, *head;

	rkp_perftest_start_row(perftest->table, result->info->port.device, result->info->port.port);
	if (perftest->table->columns)
		return;
	endpoint = rkp_endpoint_to_json(result, 0);
	begin_table(perftest, &result->spec, endpoint, result->peer);
	json_object_put(endpoint);
	if (result->peer)
		return;

	head = rkp_json_object();
	rkp_json_put(head, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	rkp_json_put(head, "endpoint", rkp_endpoint_to_json(result, 1));
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (head_keys[setting] && values[setting])
			rkp_json_put_text(head, head_keys[setting], values[setting]);
	send_note(session, "head", head);
}

/* The server cannot receive notes during a run, so only the client prints these rows. */
static void interval_done(struct rkp_observer *observer, const struct rkp_result *result,
			  const struct rkp_interval *interval)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row = rkp_perftest_row(perftest->table, result, interval);

	rkp_perftest_add_row(perftest->table, row);
	json_object_put(row);
}

static void point_done(struct rkp_observer *observer, struct rkp_session *session,
		       const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row;

	if (result->error.cause == RDMAKPERF_CAUSE_COMPLETION)
		fprintf(stderr, " Completion with error at %s\n",
			perftest->args->translation.host && !result->error_rank ? "client" :
										  "server");
	if (perftest->args->perftest.run_infinitely)
		return;
	row = rkp_perftest_row(perftest->table, result, NULL);
	if (!row)
		return;
	rkp_perftest_add_row(perftest->table, row);
	send_note(session, "row", row);
	if (result->total.lost)
		rkp_remark("%llu messages of %u bytes were lost, and are not counted",
			   result->total.lost, result->spec.size);
}

/* Scripts look for these words of perftest's. Our own explanation follows them. */
static void print_failure(struct perftest *perftest, struct rkp_session *session,
			  const struct rkp_err *status)
{
	const struct rkp_args *args = perftest->args;
	struct json_object *gates = rkp_json_get(perftest->report.doc, "requirements");

	if (rkp_session_was_refused(session)) {
		fprintf(stderr, "Couldn't connect to %s:%u\n", args->translation.host,
			args->config.tcp_port);
		fputs(" Unable to init the socket connection\n", stderr);
	} else if (status->outcome == RKP_ERROR) {
		fputs(" Failed to exchange data between server and clients\n", stderr);
	}
	rkp_json_for_each(gate, i, gates) {
		if (status->outcome != RKP_FAILED ||
		    !strcmp(rkp_json_get_text(gate, "status"), "ok"))
			continue;
		if (*rkp_json_get_text(gate, "require") == 'b')
			fputs("Error: BW result is below bw limit\n", stderr);
		else
			fputs("Error: Msg rate  is below msg_rate limit\n", stderr);
	}
}

static void sweep_done(struct rkp_observer *observer, struct rkp_session *session,
		       struct rkp_err *status)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const struct rkp_err *cause = NULL;
	struct rkp_err err;

	if (perftest->table->columns) {
		if (!rkp_quiet)
			rkp_print_scheduling(perftest->report.doc, stderr);
		if (rkp_perftest_end(perftest->table, &err) && !status->outcome)
			cause = &err;

		/* -w and -y are checked while the server is connected, so it gets our status. */
		rkp_report_apply_gates(&perftest->report);
		rkp_report_conclude(&perftest->report, cause, status);
		send_note(session, "end", rkp_json_object());
	}
	print_failure(perftest, session, status);
}

static int run_sweep(struct perftest *perftest)
{
	struct rkp_args *args = perftest->args;
	struct rkp_config *config = &args->config;
	struct rkp_err err;

	/* A passive end hears nothing of a sweep but its last size. */
	if (config->nr_sizes > 1 && rkp_perftest_is_passive(config)) {
		config->sizes[0] = config->sizes[config->nr_sizes - 1];
		config->nr_sizes = 1;
	}
	if (rkp_report_open(&perftest->report, &args->output, args->cmdline, &err))
		return rkp_command_fail(&err);
	config->observer = &perftest->observer;
	rkp_report_begin(&perftest->report);
	rkp_sweep(config, &perftest->report, stderr, &err);
	return rkp_report_close(&perftest->report, &err);
}

/* Scripts wait for the banner before they start the client. */
static void server_listening(void *context, bool listens)
{
	struct perftest *perftest = context;

	if (!listens)
		fprintf(stderr,
			"Couldn't listen to port %u\n Unable to init the socket connection\n",
			perftest->args->server.port);
	else if (!perftest->table->output)
		puts("\n************************************\n"
		     "* Waiting for client to connect... *\n"
		     "************************************");
	fflush(stdout);
}

/* The config was parsed for a client, and this end is the second in each pair of values. */
static int server_run_own_test(void *context, struct rkp_group *client)
{
	struct perftest *perftest = context;
	struct rkp_config *config = &perftest->args->config;

	config->variants->backends[0] = config->variants->backends[1];
	if (config->nr_cpus > 1)
		config->cpus[0] = config->cpus[1];
	config->perftest.accepted = client;
	config->perftest.server = &perftest->args->server;
	return run_sweep(perftest);
}

static int server_begin_table(struct perftest *perftest, struct json_object *head,
			      struct rkp_err *err)
{
	struct rkp_translation *translation = &perftest->args->translation;
	struct rkp_spec_error why;
	struct rkp_spec spec;
	int ret;

	if (!rkp_json_to_record(rkp_json_get(head, "spec"), &rkp_spec_record, &spec) ||
	    rkp_spec_validate(&spec, &why))
		return rkp_err_set(err, RKP_ERROR, "the client's note is malformed");

	/* This client is one of perftest's programs, and so must be the same one. */
	translation->test_given = true;
	if (rkp_spec_transport(&spec)->datagram)
		translation->spec.size = min(translation->spec.size, spec.conn.mtu);
	ret = rkp_translation_check_spec(translation, &spec, RKP_UNSUPPORTED, err);
	if (ret)
		return ret;
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++) {
		const char *key = head_keys[setting];

		if (key && translation->given[setting] &&
		    (!rkp_json_get(head, key) ||
		     strcmp(rkp_json_get_text(head, key), translation->values[setting]) != 0))
			return rkp_translation_mismatch(translation, setting, RKP_UNSUPPORTED, err);
	}
	perftest->table->swaps_ends = true;
	begin_table(perftest, &spec, rkp_json_get(head, "endpoint"), NULL);
	return 0;
}

static int server_take_note(void *context, const char *text, struct rkp_err *err)
{
	struct json_object *note = json_tokener_parse(text);
	struct perftest *perftest = context;
	int ret = 0;

	if (!perftest->table->columns) {
		ret = server_begin_table(perftest, rkp_json_get(note, "head"), err);
	} else {
		if (rkp_json_get(note, "row"))
			rkp_perftest_add_row(perftest->table, rkp_json_get(note, "row"));
		if (rkp_json_get(note, "end"))
			ret = rkp_perftest_end(perftest->table, err);
	}
	json_object_put(note);
	return ret;
}

/* A client that has sent no note is "run" or "compare", and has not been checked yet. */
static int server_check_run(void *context, const struct rkp_job_args *job, struct rkp_err *err)
{
	struct perftest *perftest = context;
	struct rkp_args *args = perftest->args;

	rkp_perftest_start_row(perftest->table, job->place.device, job->place.port);
	if (perftest->table->columns)
		return 0;
	if (args->perftest.out_json || perftest->table->output)
		return rkp_err_set(err, RKP_ERROR,
				   "the server's --out_json and --output need a client that is an "
				   "ib_* command too");
	return rkp_translation_check_job(&args->translation, job, err);
}

/* Applies the options that depend on this end's port, which is the first of @ports. */
static int apply_port(struct rkp_args *args, const struct rkp_ports *ports, struct rkp_err *err)
{
	struct rkp_port_filter *filter = &args->translation.port_filter;
	const struct rkp_port *row, *port = ports->rows, *ipv6 = NULL;
	struct rkp_config *config = &args->config;
	char pkey[RKP_NAME_SIZE];

	if (port->link == RKP_LINK_IWARP) {
		config->perftest.opening.flags |= RKP_OPENING_NEEDS_OURS;
		rkp_given(config, SL) = false;
	}
	rkp_for_each_port(row, ports)
		if (row->link == RKP_LINK_ROCE_V2 && !rkp_ip_is_v4(row->gid) &&
		    (!ipv6 || rkp_ip_is_link_local(ipv6->gid)))
			ipv6 = row;
	if (args->perftest.ipv6 && ipv6 && !filter->require_gid)
		filter->place.gid_index = ipv6->gid_index;

	if (args->perftest.pkey_index) {
		if (!rkp_read_line(pkey, sizeof(pkey), DEVICES "/%s/ports/%u/pkeys/%u",
				   port->device, port->port, args->perftest.pkey_index) ||
		    rkp_parse_u16(pkey, &config->pkey, err))
			return rkp_err_set(err, RKP_UNSUPPORTED, "%s port %u has no P_Key index %u",
					   port->device, port->port, args->perftest.pkey_index);
	}
	return rkp_perftest_check_counters(&args->perftest.table, port->device, port->port, err);
}

/* As in perftest, a server that lacks the port that it was given does not wait for a client. */
static int check_device(struct rkp_args *args, struct rkp_err *err)
{
	const struct rkp_backend *backend =
		args->config.variants->backends[!args->translation.host];
	const struct rkp_port_filter *filter = args->config.port_filter;
	const char *device = args->translation.port_filter.place.device;
	bool names_port = filter && (*device || filter->place.port != 1 || filter->require_gid);
	struct rkp_ports *ports;
	int ret;

	/* Listing the ports of such a device may reset it. */
	if (backend->no_device || backend->own_devices || rkp_backend_of_device(device))
		return 0;

	ports = rkp_nofail(malloc(sizeof(*ports)));
	ret = rkp_ports_query(backend, device, 0, filter, ports, err);
	if (ret && !args->translation.host && !names_port) {
		/* The client may choose a back end that needs no such device. */
		rkp_perftest_note(args, "%s", err->text);
		ret = 0;
	} else if (ret) {
		if (*device && !rkp_device_inode(device))
			fprintf(stderr, "IB device %s not found\n", device);
		fputs(" Unable to find the Infiniband/RoCE device\n", stderr);
	} else if (filter && !ports->rows->active) {
		fprintf(stderr,
			" Port number %u state is Down\n Couldn't get context for the device\n",
			ports->rows->port);
		ret = rkp_err_set(err, RKP_ERROR,
				  "%s port %u is not active" RKP_HINT
				  "check the link, and on InfiniBand the subnet manager",
				  ports->rows->device, ports->rows->port);
	} else {
		ret = apply_port(args, ports, err);
	}
	free(ports);
	return ret;
}

static int run(struct rkp_args *args)
{
	struct perftest perftest = {
		.args = args,
		.table = &args->perftest.table,
		.observer = { point_start, interval_done, point_done, sweep_done },
	};
	struct rkp_server_options *server = &args->server;
	struct rkp_err err;

	/* Some scripts take any line on standard error for a failure. */
	rkp_quiet = !isatty(STDERR_FILENO);
	if (rkp_file_open(&perftest.table->json_file, "--out-json", args->perftest.out_json_path,
			  &err) ||
	    rkp_perftest_bind_cpus(&args->perftest, &err) || check_device(args, &err))
		return rkp_command_fail(&err);
	if (args->perftest.cycles && !rkp_perftest_use_cycles(perftest.table))
		rkp_perftest_note(args, "times are in microseconds, as the CPU's rate is unknown");
	print_notes(args);

	if (args->translation.host) {
		rkp_signals_init();
		return run_sweep(&perftest);
	}
	server->context = &perftest;
	server->listening = server_listening;
	server->check_run = server_check_run;
	server->take_note = server_take_note;
	server->run_own_test = server_run_own_test;
	server->own_test = &args->config;
	return rkp_serve_command.run(args);
}

/* clang-format off */
#define LAT_EXAMPLES \
	{ "The server, on node1", "-d mlx5_0 -F" }, \
	{ "Its client", "-d mlx5_0 -F node1" }, \
	{ "The same through kernel verbs, with both ends run as root", \
	  "-d mlx5_0 -F --backend kernel node1" }

#define BW_EXAMPLES \
	{ "The server, on node1", "-d mlx5_0 -q 4 -D 10 --report_gbits" }, \
	{ "Its client", "-d mlx5_0 -q 4 -D 10 --report_gbits node1" }, \
	{ "Through kernel verbs, with both ends run as root", "-d mlx5_0 --backend kernel node1" }

#define PROGRAM(program_name, op, kind, what) { \
	.name = (program_name), \
	.operands = "[HOST]", \
	.summary = "stand in for perftest: " what, \
	.description = "With no HOST it is the server, which serves one client and exits. Give " \
		"both the same flags; both print perftest's table. The other end is rdmakperf " \
		"or a stock perftest. Long names can be abbreviated, and _ is the same as -. Any " \
		"other flag of perftest's is noted as having no effect, or is refused by name.", \
	.examples = { kind##_EXAMPLES }, \
	.options = rkp_perftest_options, \
	.bit = op##_##kind, \
	.not_offered = "not an option of this test", \
	.abbreviates = true, \
	.parse = rkp_perftest_parse, \
	.run = run, \
}

const struct rkp_command rkp_perftest_commands[RKP_NR_PERFTEST_COMMANDS] = {
	PROGRAM("ib_send_lat", SEND, LAT, "send latency"),
	PROGRAM("ib_send_bw", SEND, BW, "send bandwidth"),
	PROGRAM("ib_write_lat", WRITE, LAT, "write latency"),
	PROGRAM("ib_write_bw", WRITE, BW, "write bandwidth"),
	PROGRAM("ib_read_lat", READ, LAT, "read latency"),
	PROGRAM("ib_read_bw", READ, BW, "read bandwidth"),
	PROGRAM("ib_atomic_lat", ATOMIC, LAT, "atomic latency"),
	PROGRAM("ib_atomic_bw", ATOMIC, BW, "atomic bandwidth"),
};
