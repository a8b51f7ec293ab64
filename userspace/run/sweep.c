// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <signal.h>

#include "run/run.h"
#include "engine/verify/payload.h"
#include "util.h"
#include "report/result.h"
#include "run/path_check.h"
#include "run/shapes.h"

/* The rounds of a pilot, which serve only to learn how much rounds vary. */
#define PILOT_ROUNDS 8

/* A job publishes its counters this often when there are intervals. */
#define SNAPSHOT_NS (5 * NSEC_PER_MSEC)

struct sweep {
	const struct rkp_config *request;
	struct rkp_report *report;
	struct rkp_session session;
	bool opened;
	u64 random;
	const struct rkp_datatype *datatype; /* of the case at hand, or NULL */

	struct rkp_watcher watcher;
	struct rkp_progress progress;
	struct rkp_result *result; /* the one that is running */
	struct rkp_interval_state intervals;
	FILE *live;
	struct rkp_histogram histogram;
};

static void end_interval(struct sweep *sweep, const struct rkp_counters *now,
			 const struct rkp_histogram *histogram)
{
	struct rkp_result *result = sweep->result;
	struct rkp_interval interval;

	if (!rkp_result_add_interval(result, &sweep->intervals, now, histogram, &interval))
		return;
	rkp_progress_clear(&sweep->progress);
	if (sweep->request->observer) {
		sweep->request->observer->interval(sweep->request->observer, result, &interval);
		return;
	}
	rkp_print_interval(result, &interval, sweep->live);
	/* An endless run would go on for ever after "| head" has gone. */
	if (fflush(sweep->live) && errno == EPIPE && !result->spec.iterations &&
	    !result->spec.duration_ns && !rkp_interrupted())
		raise(SIGINT);
}

static u64 watch(struct rkp_watcher *watcher, struct rkp_lanes *lanes)
{
	struct sweep *sweep = container_of(watcher, struct sweep, watcher);
	const struct rkp_counters *now = &lanes->status.counters;
	struct rkp_result *result = sweep->result;
	struct rkp_histogram *histogram = result->histogram ? &sweep->histogram : NULL;

	rkp_progress_show(&sweep->progress, result, now);
	if (!result->spec.interval_ns)
		return 0;
	/* The last interval waits for the final figures. */
	if (lanes->status.state < RDMAKPERF_STATE_SENT &&
	    !rkp_interval_remaining(&sweep->intervals, &result->spec, now) &&
	    (!histogram || !rkp_lanes_histogram(lanes, histogram)))
		end_interval(sweep, now, histogram);
	return rkp_interval_remaining(&sweep->intervals, &result->spec, now) + SNAPSHOT_NS;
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
	sweep->result = result;
	memset(&sweep->intervals, 0, sizeof(sweep->intervals));
	rkp_session_run(session, &session->venues[variant], &result->spec, &sweep->watcher, &run);
	if (result->spec.interval_ns)
		end_interval(sweep, &run.ranks[0].counters, run.histogram);
	judge(&result->spec, &run);
	if (run.err.outcome == RKP_FAILED && rkp_tests[result->spec.test].op == RKP_OP_SENDRECV)
		rkp_explain_shapes(session->venues[variant].variant, sweep->datatype, &result->spec,
				   &run);
	rkp_result_add_run(result, &run);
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
	if (!sweep->request->observer)
		return;
	rkp_progress_clear(&sweep->progress);
	sweep->request->observer->point_done(sweep->request->observer, &sweep->session, result);
}

static void run_variants(struct sweep *sweep, const struct rkp_spec *specs, u32 rounds,
			 struct rkp_result *results)
{
	const struct rkp_session *session = &sweep->session;

	for (unsigned int i = 0; i < sweep->request->nr_variants; i++) {
		const struct rkp_venue *venue = &session->venues[i];
		unsigned int baseline = i - i % sweep->request->nr_compared;

		results[i] = (struct rkp_result){
			.spec = specs[i],
			.backend = venue->variant->name,
			.varied = venue->variant->varied,
			.datatype = sweep->datatype ? sweep->datatype->name : NULL,
			.baseline = i == baseline ? NULL : &results[baseline],
			.info = rkp_session_endpoints(session, venue, &specs[i]),
			.planned_rounds = rounds,
		};
		rkp_result_init(&results[i]);
		if (!rkp_session_admits(session, venue, &specs[i], &results[i].err) &&
		    sweep->request->observer)
			sweep->request->observer->point_start(sweep->request->observer,
							      &sweep->session, &results[i]);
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
	u32 rounds = 0;

	for (unsigned int i = 0; i < sweep->request->nr_variants; i++) {
		bool baseline = !pilot[i].baseline;

		if (pilot[i].err.outcome == RKP_UNSUPPORTED && !baseline)
			continue;
		if (pilot[i].err.outcome || pilot[i].nr_rounds < PILOT_ROUNDS)
			return 0;
		if (!baseline)
			rounds = max(rounds, rkp_result_rounds_needed(&pilot[i],
								      sweep->request->precision));
	}
	if (rounds == RKP_MAX_PRECISION_ROUNDS)
		rkp_report_warn(
			sweep->report,
			"%s is too noisy for --precision within %u rounds; try longer ones, with -D",
			rkp_test_names[pilot->spec.test], RKP_MAX_PRECISION_ROUNDS);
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

	for (unsigned int i = 0; i < request->nr_variants; i++)
		file_result(sweep, &results[i]);
	rkp_report_add_results(sweep->report, results, request->nr_variants);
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
 * Fills @report, whatever goes wrong, and says in @ending how it went as a whole.
 * Intervals are printed to @live as they end.
 */
void rkp_sweep(const struct rkp_config *request, struct rkp_report *report, FILE *live,
	       struct rkp_err *ending)
{
	struct sweep *sweep = rkp_nofail(calloc(1, sizeof(*sweep)));
	struct rkp_session *session = &sweep->session;

	sweep->request = request;
	sweep->report = report;
	sweep->random = (u64)request->spec.seed << 32;
	sweep->watcher.progress = watch;
	sweep->live = live;
	rkp_progress_init(&sweep->progress, rkp_config_count_cases(request));
	for (unsigned int i = 0; i < request->nr_compared; i++)
		rkp_report_add_variant(report, request->variants[i].name,
				       request->variants[i].varied);

	sweep->opened = !rkp_session_open(session, request) && !rkp_check_paths(session);
	for (unsigned int i = 0; i < session->nr_hosts; i++)
		rkp_report_add_host(report, &session->hosts[i]);
	measure_all(sweep);
	rkp_progress_clear(&sweep->progress);

	rkp_report_conclude(report, &session->err, ending);
	if (request->observer)
		request->observer->sweep_done(request->observer, session, ending);
	rkp_session_close(session, ending);
	free(sweep);
}

void rkp_session_send_note(struct rkp_session *session, const char *note)
{
	rkp_group_send(session->group, 1, RKP_MSG_NOTE, json_tokener_parse(note));
}
