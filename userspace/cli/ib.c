// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * perftest's eight programs. A script may read either end's table, so the client
 * sends its server a note for the head of the table, for each row, and for its end.
 */
#include "cli/ib_options.h"
#include "cli/serve.h"
#include "cli/test_options.h"
#include "util.h"
#include "report/report.h"
#include "run/audience.h"
#include "run/run.h"

#define BANNER                                     \
	"\n************************************\n" \
	"* Waiting for client to connect... *\n"   \
	"************************************"

/* The settings beside the spec on which the two ends have to agree, with their keys in a note. */
static const char *const terms[RKP_NR_SETTINGS] = {
	[RKP_SETTING_BACKEND] = "backend",
	[RKP_SETTING_ALL] = "all",
	[RKP_SETTING_CPU] = "cpu",
	[RKP_SETTING_PKEY] = "pkey",
	[RKP_SETTING_BANDWIDTH_GATE] = "limit_bw",
	[RKP_SETTING_RATE_GATE] = "limit_msgrate",
	[RKP_SETTING_SAVE] = "save",
};

/* A process is one end of one test. */
static struct {
	struct rkp_ib_options options;
	struct rkp_test_options run;
	struct rkp_perftest_table table;
} self;

static void tell_server(struct rkp_group *group, const char *key, struct json_object *value)
{
	struct json_object *note = rkp_json_object();

	rkp_json_put(note, key, value);
	rkp_group_send(group, 1, RKP_MSG_NOTE, note);
}

static void show_head(struct rkp_group *group, const struct rkp_result *result)
{
	const struct rkp_translation *translation = &self.options.translation;
	struct json_object *head;

	if (self.table.columns)
		return;
	head = rkp_endpoint_to_json(result, 0);
	rkp_perftest_begin(&self.table, &result->spec, head);
	json_object_put(head);
	head = rkp_json_object();
	rkp_json_put(head, "spec", rkp_json_from_record(&rkp_spec_record, &result->spec));
	rkp_json_put(head, "endpoint", rkp_endpoint_to_json(result, 1));
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (terms[setting] && translation->values[setting])
			rkp_json_put_text(head, terms[setting], translation->values[setting]);
	tell_server(group, "head", head);
}

/* The server is in a run, and takes no note. */
static void show_interval(const struct rkp_result *result, const struct rkp_interval *interval)
{
	struct json_object *row = rkp_perftest_row(result, interval);

	rkp_perftest_add_row(&self.table, row);
	json_object_put(row);
}

static void show_result(struct rkp_group *group, const struct rkp_result *result)
{
	struct json_object *row;

	if (self.options.switches[RKP_IB_ENDLESS])
		return;
	row = rkp_perftest_row(result, NULL);
	if (!row)
		return;
	rkp_perftest_add_row(&self.table, row);
	tell_server(group, "row", row);
	if (result->total.lost)
		rkp_log("%llu messages of %u bytes were lost, and are in no figure",
			result->total.lost, result->spec.size);
}

/* The limits are applied while the server can still hear of it, so that it exits alike. */
static void conclude(struct rkp_group *group, struct rkp_report *report, struct rkp_err *ending)
{
	struct rkp_err err;
	bool unsaved;

	if (!self.table.columns)
		return;
	rkp_report_print_scheduling(report, stderr);
	unsaved = rkp_perftest_end(&self.table, &err) && !ending->outcome;
	rkp_report_apply_gates(report);
	rkp_report_conclude(report, unsaved ? &err : NULL, ending);
	tell_server(group, "end", rkp_json_object());
}

static int be_client(char *const *whole)
{
	static const struct rkp_audience audience = { show_head, show_interval, show_result,
						      conclude };
	struct rkp_output *output = &self.run.output;
	struct rkp_report report;
	struct rkp_err ending;

	output->format = NULL;
	output->json_option = "--save";
	output->json_path = self.options.save_path;
	output->ignore_governor = self.options.switches[RKP_IB_ANY_FREQUENCY];
	if (rkp_report_open(&report, output, whole, &ending))
		rkp_exit_with(&ending);
	self.run.request.audience = &audience;
	self.run.request.inline_limit = self.options.inline_limit;
	rkp_signals_init();
	rkp_report_begin(&report);
	rkp_sweep(&self.run.request, &report, stderr, &ending);
	return rkp_report_close(&report, &ending);
}

static bool agrees(unsigned int setting, struct json_object *head, const struct rkp_spec *spec)
{
	const struct rkp_translation *translation = &self.options.translation;
	const struct rkp_field *field;

	if (setting > RDMAKPERF_A_SPEC_MAX)
		return !terms[setting] || (rkp_json_get(head, terms[setting]) &&
					   !strcmp(rkp_json_get_text(head, terms[setting]),
						   translation->values[setting]));
	field = &rkp_spec_record.fields[setting];
	return rkp_field_get(field, spec) == rkp_field_get(field, &translation->spec);
}

/* The client chooses the test, so a flag of the server's that says otherwise cannot be kept. */
static int take_head(struct json_object *head, struct rkp_err *err)
{
	const struct rkp_translation *translation = &self.options.translation;
	struct rkp_spec_error why;
	struct rkp_spec spec;

	if (!rkp_json_to_record(rkp_json_get(head, "spec"), &rkp_spec_record, &spec) ||
	    rkp_spec_validate(&spec, &why))
		return rkp_err_set(err, RKP_ERROR, "the client's note is malformed");
	if (spec.test != translation->spec.test)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "the server was started for %s, and the client for %s",
				   rkp_test_names[translation->spec.test],
				   rkp_test_names[spec.test]);
	for (unsigned int setting = 0; setting < RKP_NR_SETTINGS; setting++)
		if (translation->typed[setting] && !agrees(setting, head, &spec))
			return rkp_err_set(err, RKP_UNSUPPORTED,
					   "the server's --%s is not the client's; give both the "
					   "same flags",
					   translation->typed[setting]->name);
	rkp_perftest_begin(&self.table, &spec, rkp_json_get(head, "endpoint"));
	return 0;
}

static int take_note(void *context, struct json_object *note, struct rkp_err *err)
{
	if (!self.table.columns)
		return take_head(rkp_json_get(note, "head"), err);
	if (rkp_json_get(note, "row"))
		rkp_perftest_add_row(&self.table, rkp_json_get(note, "row"));
	return rkp_json_get(note, "end") ? rkp_perftest_end(&self.table, err) : 0;
}

/* A client that has sent no note is "run" or "compare", and take_head() has checked nothing. */
static int check_run(void *context, const struct rkp_job_args *order, struct rkp_err *err)
{
	if (self.table.columns)
		return 0;
	if (self.options.switches[RKP_IB_JSON] || self.options.output)
		return rkp_err_set(err, RKP_ERROR,
				   "the server's --out_json and --output need a client that is an "
				   "ib_* command too");
	return rkp_translation_check_run(&self.options.translation, false, order, err);
}

/* Scripts wait for it before they start the client. */
static void show_banner(void *context)
{
	if (!self.table.output)
		puts(BANNER);
	fflush(stdout);
}

static int be_server(void)
{
	static struct rkp_server_options server;

	rkp_parse_serve_options(rkp_translate_server(&self.options.translation), &server);
	server.port_filter = self.run.request.port_filter;
	server.listening = show_banner;
	server.check_run = check_run;
	server.take_note = take_note;
	rkp_signals_init();
	return rkp_server_run(&server);
}

static int run_program(const struct rkp_command *command, char **argv, char *const *whole)
{
	const struct rkp_ib_options *options = &self.options;
	const struct rkp_translation *translation = &options->translation;
	const struct rkp_port_filter *offer = &translation->offer;
	struct rkp_err err;

	rkp_parse_ib_options(command, argv, &self.options);
	/* A server does it too, so as not to wait for a client whose flags will be refused. */
	self.run.ignores_launcher = true;
	rkp_parse_test_options(&rkp_run_command,
			       rkp_translate_client(translation,
						    rkp_test_names[translation->spec.test],
						    options->host ?: "localhost"),
			       &self.run);

	self.table.output = options->output;
	self.table.gigabits = options->switches[RKP_IB_GIGABITS];
	if (options->switches[RKP_IB_JSON] &&
	    rkp_file_open(&self.table.json_file, "--out-json", options->json_path, &err))
		rkp_exit_with(&err);
	/* With -R and nothing else to go by, the address of HOST decides the device. */
	if (!translation->spec.conn.rdma_cm || *offer->place.device || offer->place.port != 1 ||
	    offer->require_gid)
		self.run.request.port_filter = offer;
	return options->host ? be_client(whole) : be_server();
}

#define PROGRAM(operation, kind, what)                                                             \
	const struct rkp_command rkp_ib_##operation##_##kind##_command = {                         \
		"ib_" #operation "_" #kind, "[HOST]", "stand in for perftest: " what, run_program, \
		&rkp_ib_##kind##_help                                                              \
	}

PROGRAM(send, lat, "send latency");
PROGRAM(send, bw, "send bandwidth");
PROGRAM(write, lat, "write latency");
PROGRAM(write, bw, "write bandwidth");
PROGRAM(read, lat, "read latency");
PROGRAM(read, bw, "read bandwidth");
PROGRAM(atomic, lat, "atomic latency");
PROGRAM(atomic, bw, "atomic bandwidth");
