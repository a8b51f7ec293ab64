// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The client and the server of perftest's programs. A script may read the table of either end, so
 * the client sends its server a note for the head of the table, for each row, and for its end.
 */
#include "cli/cli.h"

#define BANNER                                     \
	"\n************************************\n" \
	"* Waiting for client to connect... *\n"   \
	"************************************"

/* Besides the spec, the two ends must agree on these settings. The note of the head has them. */
static const char *const head_keys[RKP_NR_SETTINGS] = {
	[RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",
	[RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",
	[RKP_SETTING_BANDWIDTH_GATE] = "limit_bw",
	[RKP_SETTING_RATE_GATE] = "limit_msgrate",
	[RKP_SETTING_SAVE] = "save",
};

struct perftest {
	struct rkp_args *args;
	struct rkp_perftest_table table;
	struct rkp_observer observer; /* these two are for the client */
	struct rkp_report report;
};

/* Takes the reference to @value. */
static void send_note(struct rkp_session *session, const char *key, struct json_object *value)
{
	struct json_object *note = rkp_json_object();

	rkp_json_put(note, key, value);
	rkp_session_send_note(session, json_object_to_json_string(note));
	json_object_put(note);
}

static void client_point_start(struct rkp_observer *observer, struct rkp_session *session,
			       const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const char *const *values = perftest->args->translation.values;
	struct json_object *endpoint, *head;

	if (perftest->table.columns)
		return;
	endpoint = rkp_endpoint_to_json(result, 0);
	rkp_perftest_begin(&perftest->table, &result->spec, endpoint);
	json_object_put(endpoint);

	head = rkp_json_object();
	rkp_json_put(head, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	rkp_json_put(head, "endpoint", rkp_endpoint_to_json(result, 1));
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (head_keys[setting] && values[setting])
			rkp_json_put_text(head, head_keys[setting], values[setting]);
	send_note(session, "head", head);
}

/* The server takes no notes during a run, so only the client prints these rows. */
static void client_interval(struct rkp_observer *observer, const struct rkp_result *result,
			    const struct rkp_interval *interval)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row = rkp_perftest_row(result, interval);

	rkp_perftest_add_row(&perftest->table, row);
	json_object_put(row);
}

static void client_point_done(struct rkp_observer *observer, struct rkp_session *session,
			      const struct rkp_result *result)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	struct json_object *row;

	if (perftest->args->perftest.run_infinitely)
		return;
	row = rkp_perftest_row(result, NULL);
	if (!row)
		return;
	rkp_perftest_add_row(&perftest->table, row);
	send_note(session, "row", row);
	if (result->total.lost)
		rkp_log("%llu messages of %u bytes were lost, and are not counted",
			result->total.lost, result->spec.size);
}

static void client_sweep_done(struct rkp_observer *observer, struct rkp_session *session,
			      struct rkp_err *status)
{
	struct perftest *perftest = container_of(observer, struct perftest, observer);
	const struct rkp_err *cause = NULL;
	struct rkp_err err;

	if (!perftest->table.columns)
		return;
	rkp_print_scheduling(perftest->report.doc, stderr);
	if (rkp_perftest_end(&perftest->table, &err) && !status->outcome)
		cause = &err;

	/* The limits are applied while the server is connected, so that it exits as we do. */
	rkp_report_apply_gates(&perftest->report);
	rkp_report_conclude(&perftest->report, cause, status);
	send_note(session, "end", rkp_json_object());
}

static int run_client(struct perftest *perftest)
{
	struct rkp_args *args = perftest->args;
	struct rkp_err err;

	if (rkp_report_open(&perftest->report, &args->output, args->cmdline, &err))
		return rkp_command_fail(&err);
	perftest->observer = (struct rkp_observer){
		.point_start = client_point_start,
		.interval = client_interval,
		.point_done = client_point_done,
		.sweep_done = client_sweep_done,
	};
	args->config.observer = &perftest->observer;

	rkp_signals_init();
	rkp_report_begin(&perftest->report);
	rkp_sweep(&args->config, &perftest->report, stderr, &err);
	return rkp_report_close(&perftest->report, &err);
}

/* Scripts wait for the banner before they start the client. */
static void server_listening(void *context)
{
	struct perftest *perftest = context;

	if (perftest->table.output == RKP_PERFTEST_TABLE)
		puts(BANNER);
	fflush(stdout);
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
	rkp_perftest_begin(&perftest->table, &spec, rkp_json_get(head, "endpoint"));
	return 0;
}

static int server_take_note(void *context, const char *text, struct rkp_err *err)
{
	struct json_object *note = json_tokener_parse(text);
	struct perftest *perftest = context;
	int ret = 0;

	if (!perftest->table.columns) {
		ret = server_begin_table(perftest, rkp_json_get(note, "head"), err);
	} else {
		if (rkp_json_get(note, "row"))
			rkp_perftest_add_row(&perftest->table, rkp_json_get(note, "row"));
		if (rkp_json_get(note, "end"))
			ret = rkp_perftest_end(&perftest->table, err);
	}
	json_object_put(note);
	return ret;
}

/* A client that has sent no note is "run" or "compare", and has not been checked yet. */
static int server_check_run(void *context, const struct rkp_job_args *job, struct rkp_err *err)
{
	struct perftest *perftest = context;
	const struct rkp_args *args = perftest->args;

	if (perftest->table.columns)
		return 0;
	if (args->perftest.out_json || args->perftest.output != RKP_PERFTEST_TABLE)
		return rkp_err_set(err, RKP_ERROR,
				   "the server's --out_json and --output need a client that is an "
				   "ib_* command too");
	return rkp_translation_check_job(&args->translation, job, err);
}

int rkp_perftest_run(struct rkp_args *args)
{
	struct perftest perftest = {
		.args = args,
		.table = { .output = args->perftest.output, .gigabits = args->perftest.gigabits },
	};
	struct rkp_err err;

	if (rkp_file_open(&perftest.table.json_file, "--out-json", args->perftest.out_json_path,
			  &err))
		return rkp_command_fail(&err);
	if (args->translation.host)
		return run_client(&perftest);

	args->server.context = &perftest;
	args->server.listening = server_listening;
	args->server.check_run = server_check_run;
	args->server.take_note = server_take_note;
	return rkp_serve_command.run(args);
}
