// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <signal.h>

#include "run/run.h"
#include "engine/verify/payload.h"
#include "util.h"
#include "report/compare.h"
#include "report/document.h"
#include "report/intervals.h"
#include "report/journal.h"
#include "report/progress.h"
#include "report/stats.h"
#include "report/status.h"
#include "report/units.h"
#include "report/warnings.h"
#include "run/audience.h"
#include "run/path_check.h"
#include "run/shapes.h"

/* The rounds of a pilot, which serve only to learn how much rounds vary. */
#define PILOT_ROUNDS 8

/* A job publishes its counters this often when there are intervals. */
#define SNAPSHOT_NS (5 * NSEC_PER_MSEC)

struct sweep {
	const struct rkp_config *request;
	struct json_object *document;
	struct rkp_session session;
	bool opened;
	u64 random;
	const struct rkp_datatype *datatype; /* of the case at hand, or NULL */

	struct rkp_watcher watcher;
	struct rkp_progress progress;
	struct rkp_intervals intervals;
	FILE *live;
	struct rkp_histogram histogram;
};

static void show_interval(struct rkp_intervals *intervals, const struct rkp_result *result,
			  struct json_object *interval)
{
	struct sweep *sweep = container_of(intervals, struct sweep, intervals);

	rkp_progress_clear(&sweep->progress);
	if (sweep->request->audience) {
		sweep->request->audience->interval(result, interval);
		return;
	}
	fprintf(sweep->live, "%s %s on %s  ", rkp_test_names[result->spec.test],
		rkp_format_size(result->spec.size).text, result->name);
	rkp_print_interval(interval, sweep->live);
	/* An endless run would go on for ever after "| head" has gone. */
	if (fflush(sweep->live) && errno == EPIPE && !result->spec.iterations &&
	    !result->spec.duration_ns && !rkp_interrupted())
		raise(SIGINT);
}

static u64 watch(struct rkp_watcher *watcher, struct rkp_lanes *lanes)
{
	struct sweep *sweep = container_of(watcher, struct sweep, watcher);
	const struct rkp_counters *now = &lanes->status.counters;
	struct rkp_result *result = sweep->progress.result;
	struct rkp_histogram *histogram = result->histogram ? &sweep->histogram : NULL;

	rkp_progress_show(&sweep->progress, now);
	if (!result->spec.interval_ns)
		return 0;
	/* The last interval waits for the final figures. */
	if (lanes->status.state < RDMAKPERF_STATE_SENT &&
	    !rkp_interval_left(&sweep->intervals, &result->spec, now) &&
	    (!histogram || !rkp_lanes_histogram(lanes, histogram)))
		rkp_interval_close(&sweep->intervals, result, now, histogram);
	return rkp_interval_left(&sweep->intervals, &result->spec, now) + SNAPSHOT_NS;
}

/* What the ranks cannot see for themselves. */
static void judge(const struct rkp_spec *spec, struct rkp_run *run)
{
	if (run->err.outcome)
		return;
	if (spec->inject)
		rkp_err_set(&run->err, RKP_ERROR,
			    "the injected fault was not seen: message %llu was lost, or the run "
			    "ended before it; set the count with -n",
			    spec->inject_at);
	else if (!rkp_run_delivered(run))
		rkp_err_set(&run->err, RKP_ERROR,
			    "every message was lost; check the link and the path's MTU");
}

static void run_round(struct sweep *sweep, unsigned int variant, struct rkp_result *result)
{
	struct rkp_session *session = &sweep->session;
	struct rkp_run run;

	rkp_run_init(&run, &result->spec);
	run.histogram = result->histogram ? &sweep->histogram : NULL;
	sweep->progress.result = result;
	rkp_intervals_begin(&sweep->intervals);
	rkp_session_run(session, &session->venues[variant], &result->spec, &sweep->watcher, &run);
	if (result->spec.interval_ns)
		rkp_interval_close(&sweep->intervals, result, &run.ends[0].counters, run.histogram);
	judge(&result->spec, &run);
	if (run.err.outcome == RKP_FAILED && rkp_tests[result->spec.test].op == RKP_OP_SENDRECV)
		rkp_explain_shapes(session->venues[variant].variant, sweep->datatype, &result->spec,
				   &run);
	rkp_result_add(result, &run);
	/* After wrong data the other tests still mean something. After these they do not. */
	if (run.err.outcome == RKP_ERROR || run.err.outcome == RKP_INTERRUPTED)
		session->err = run.err;
	else if (rkp_interrupted())
		rkp_err_set(&session->err, RKP_INTERRUPTED, "interrupted");
	rkp_run_release(&run);
}

/* A fresh order each round, so that drift favours no variant. */
static void shuffle(struct sweep *sweep, unsigned int *order, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		unsigned int other = rkp_mix(sweep->random++) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
}

static void run_rounds(struct sweep *sweep, u32 rounds, struct rkp_result *results)
{
	unsigned int count = sweep->request->nr_variants, order[RKP_MAX_VARIANTS] = {};

	for (u32 round = 0; round < rounds; round++) {
		shuffle(sweep, order, count);
		for (unsigned int i = 0; i < count && !sweep->session.err.outcome; i++)
			if (!results[order[i]].err.outcome)
				run_round(sweep, order[i], &results[order[i]]);
	}
}

static void file_result(struct sweep *sweep, struct rkp_result *result)
{
	if (!result->err.outcome && result->nr_rounds < result->planned_rounds)
		rkp_err_set(&result->err, RKP_INTERRUPTED, "%s",
			    rkp_interrupted() ? "interrupted" : "another variant's run broke");
	rkp_document_add_result(sweep->document, result);
	if (!sweep->request->audience)
		return;
	rkp_progress_clear(&sweep->progress);
	sweep->request->audience->ends(sweep->session.group,
				       rkp_json_at(rkp_json_get(sweep->document, "results"),
						   result->id));
}

static void run_variants(struct sweep *sweep, const struct rkp_spec *specs, u32 rounds,
			 struct rkp_result *results)
{
	struct json_object *own_host = rkp_json_at(rkp_json_get(sweep->document, "hosts"), 0);
	const struct rkp_session *session = &sweep->session;

	for (unsigned int i = 0; i < sweep->request->nr_variants; i++) {
		const struct rkp_venue *venue = &session->venues[i];

		rkp_result_init(&results[i], venue->variant->name, &specs[i], rounds,
				rkp_session_endpoints(session, venue, &specs[i]));
		rkp_result_vary(&results[i], venue->variant->varied);
		results[i].clock_step_ns = rkp_json_get_u64(own_host, "clock_step_ns");
		results[i].datatype = sweep->datatype ? sweep->datatype->name : NULL;
		if (!rkp_session_admits(session, venue, &specs[i], &results[i].err) &&
		    sweep->request->audience)
			sweep->request->audience->begins(session->group, &results[i]);
	}
	run_rounds(sweep, rounds, results);
}

static void release_results(struct sweep *sweep, struct rkp_result *results)
{
	for (unsigned int i = 0; i < sweep->request->nr_variants; i++)
		rkp_result_release(&results[i]);
}

/* For the noisiest comparison. 0 if the pilot met trouble, which is then the result. */
static u32 rounds_after_pilot(struct sweep *sweep, const struct rkp_result *pilot)
{
	double base[PILOT_ROUNDS], other[PILOT_ROUNDS];
	u32 rounds = 0;

	for (unsigned int i = 0; i < sweep->request->nr_variants; i++) {
		bool baseline = !(i % sweep->request->nr_compared);

		if (pilot[i].err.outcome == RKP_UNSUPPORTED && !baseline)
			continue;
		if (pilot[i].err.outcome || pilot[i].nr_rounds < PILOT_ROUNDS)
			return 0;
		for (u32 round = 0; round < PILOT_ROUNDS; round++)
			(baseline ? base : other)[round] = rkp_round_figure(&pilot[i], round);
		if (!baseline)
			rounds = max(rounds,
				     rkp_rounds_for((struct rkp_series){ base, PILOT_ROUNDS },
						    (struct rkp_series){ other, PILOT_ROUNDS },
						    sweep->request->precision));
	}
	if (rounds == RKP_MOST_ROUNDS)
		rkp_warn(
			sweep->document,
			"%s is too noisy for --precision within %u rounds; try longer ones, with -D",
			rkp_test_names[pilot->spec.test], RKP_MOST_ROUNDS);
	return rounds;
}

/* The rounds are fixed beforehand: stopping when the interval looks narrow would bias it. */
static void measure(struct sweep *sweep, unsigned int test, unsigned int size)
{
	const struct rkp_config *request = sweep->request;
	struct rkp_result results[RKP_MAX_VARIANTS] = {};
	struct rkp_spec specs[RKP_MAX_VARIANTS];
	u32 rounds;

	sweep->datatype = rkp_datatype_of(request, request->tests[test], size);
	rkp_session_tune(&sweep->session, test, size, specs);
	run_variants(sweep, specs, request->precision ? PILOT_ROUNDS : request->rounds, results);
	rounds = request->precision ? rounds_after_pilot(sweep, results) : 0;
	if (rounds) {
		release_results(sweep, results);
		run_variants(sweep, specs, rounds, results);
	}
	sweep->progress.done++;

	for (unsigned int i = 0; i < request->nr_variants; i++) {
		unsigned int baseline = i - i % request->nr_compared;

		file_result(sweep, &results[i]);
		if (i != baseline)
			rkp_compare(sweep->document, results[baseline].id, results[i].id, true);
	}
	rkp_journal_add_results(sweep->document, results[0].id);
	release_results(sweep, results);
}

/* A session that never opened still gets a row for everything that was asked. */
static void measure_all(struct sweep *sweep)
{
	const struct rkp_config *request = sweep->request;

	for (unsigned int t = 0; t < request->nr_tests; t++) {
		for (unsigned int s = 0; s < rkp_count_cases(request, request->tests[t]); s++) {
			if (sweep->opened && sweep->session.err.outcome)
				return;
			measure(sweep, t, s);
		}
	}
}

/*
 * Fills @document, whatever goes wrong, and says in @ending how it went as a whole.
 * Intervals are printed to @live as they end.
 */
void rkp_sweep(const struct rkp_config *request, struct json_object *document, FILE *live,
	       struct rkp_err *ending)
{
	struct sweep *sweep = rkp_nofail(calloc(1, sizeof(*sweep)));
	struct rkp_session *session = &sweep->session;

	sweep->request = request;
	sweep->document = document;
	sweep->random = (u64)request->spec.seed << 32;
	sweep->watcher.progress = watch;
	sweep->intervals.announce = show_interval;
	sweep->live = live;
	rkp_progress_init(&sweep->progress, rkp_config_count_cases(request));
	for (unsigned int i = 0; i < request->nr_compared; i++)
		rkp_json_append(rkp_json_get(document, "variants"),
				rkp_json_text(rkp_variant_name(request->variants[i].name,
							       request->variants[i].varied)));

	sweep->opened = !rkp_session_open(session, request) && !rkp_check_paths(session);
	for (unsigned int i = 0; i < session->nr_hosts; i++)
		rkp_json_append(rkp_json_get(document, "hosts"),
				rkp_json_from_record(&rkp_host_record, &session->hosts[i]));
	measure_all(sweep);
	rkp_progress_clear(&sweep->progress);

	rkp_add_warnings(document);
	/* What ends a sweep between two cases is in no result. */
	if (session->err.outcome == RKP_INTERRUPTED || session->err.outcome == RKP_ERROR)
		rkp_json_put_err(document, &session->err);
	rkp_conclude(document, ending);
	if (request->audience)
		request->audience->concludes(session->group, document, ending);
	rkp_session_close(session, ending);
	free(sweep);
}
