// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/sweep.h"
#include "engine/payload.h"
#include "interrupt.h"
#include "report/document.h"
#include "report/progress.h"
#include "run/path_check.h"

struct sweep {
	const struct rkp_request *request;
	struct json_object *document;
	struct rkp_session session;
	bool opened;
	u64 random;

	struct rkp_watcher watcher;
	struct rkp_progress progress;
	struct rkp_histogram histogram;

	/* The first of each status. */
	struct rkp_problem firsts[RKP_NR_STATUSES];
	bool ran[RKP_MAX_VARIANTS];
};

static void show_progress(struct rkp_watcher *watcher, const struct rkp_counters *counters)
{
	rkp_progress_show(&container_of(watcher, struct sweep, watcher)->progress, counters);
}

/* What the ranks cannot see for themselves. */
static void judge(const struct rkp_spec *spec, struct rkp_run *run)
{
	if (run->problem.outcome)
		return;
	if (spec->inject)
		rkp_problem(&run->problem, RKP_ERROR,
			    "the injected fault was not seen: message %llu was lost, or the run "
			    "ended before it; set the count with -n",
			    spec->inject_at);
	else if (!rkp_run_delivered(run))
		rkp_problem(&run->problem, RKP_ERROR,
			    "every message was lost; check the link and the path's MTU");
}

static void run_round(struct sweep *sweep, unsigned int variant, struct rkp_result *result)
{
	struct rkp_run run = { .histogram = result->histogram ? &sweep->histogram : NULL };

	sweep->progress.result = result;
	rkp_session_run(&sweep->session, variant, &result->spec, &sweep->watcher, &run);
	judge(&result->spec, &run);
	rkp_result_add(result, &run);
	/* After wrong data the other tests still mean something. After these they do not. */
	if (run.problem.outcome == RKP_ERROR || run.problem.outcome == RKP_INTERRUPTED)
		sweep->session.problem = run.problem;
	else if (rkp_interrupted())
		rkp_problem(&sweep->session.problem, RKP_INTERRUPTED, "interrupted");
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

static void run_rounds(struct sweep *sweep, struct rkp_result *results)
{
	unsigned int count = sweep->request->nr_variants, order[RKP_MAX_VARIANTS] = {};

	for (u32 round = 0; round < sweep->request->rounds; round++) {
		shuffle(sweep, order, count);
		for (unsigned int i = 0; i < count && !sweep->session.problem.outcome; i++)
			if (!results[order[i]].problem.outcome)
				run_round(sweep, order[i], &results[order[i]]);
	}
}

static void file_result(struct sweep *sweep, unsigned int variant, struct rkp_result *result)
{
	struct rkp_problem *first;

	if (!result->problem.outcome && result->nr_rounds < sweep->request->rounds)
		rkp_problem(&result->problem, RKP_INTERRUPTED, "%s",
			    rkp_interrupted() ? "interrupted" : "another variant's run broke");
	sweep->ran[variant] |= result->problem.outcome != RKP_UNSUPPORTED;
	first = &sweep->firsts[result->problem.outcome];
	if (!first->outcome)
		*first = result->problem;
	rkp_document_add_result(sweep->document, result);
}

static void measure(struct sweep *sweep, const struct rkp_spec *spec)
{
	const struct rkp_request *request = sweep->request;
	struct rkp_result results[RKP_MAX_VARIANTS];
	unsigned int i;

	for (i = 0; i < request->nr_variants; i++) {
		rkp_result_init(&results[i], request->variants[i].name, spec, request->rounds,
				rkp_session_endpoints(&sweep->session, i));
		if (sweep->opened)
			rkp_session_admits(&sweep->session, i, spec, &results[i].problem);
		else
			results[i].problem = sweep->session.problem;
	}
	run_rounds(sweep, results);
	sweep->progress.done++;

	for (i = 0; i < request->nr_variants; i++)
		file_result(sweep, i, &results[i]);
	for (i = 1; i < request->nr_variants; i++)
		rkp_document_compare(sweep->document, &results[0], &results[i]);
	for (i = 0; i < request->nr_variants; i++)
		rkp_result_release(&results[i]);
}

/* A session that never opened still gets a row for everything that was asked. */
static void measure_all(struct sweep *sweep)
{
	const struct rkp_request *request = sweep->request;

	for (unsigned int t = 0; t < request->nr_tests; t++) {
		for (unsigned int s = 0; s < rkp_request_sizes(request); s++) {
			struct rkp_spec spec =
				rkp_tune(request, &sweep->session.common, request->tests[t], s);

			if (sweep->opened && sweep->session.problem.outcome)
				return;
			measure(sweep, &spec);
		}
	}
}

static bool ran_enough(const struct sweep *sweep)
{
	const struct rkp_request *request = sweep->request;
	bool any = false;

	for (unsigned int i = 0; i < request->nr_variants; i++) {
		const struct rkp_survey *ends = sweep->session.surveys[i];

		if (request->variants_named && (ends[0].problem.outcome || ends[1].problem.outcome))
			return false;
		any |= sweep->ran[i];
	}
	return any;
}

static struct rkp_problem conclude(const struct sweep *sweep)
{
	if (sweep->session.problem.outcome == RKP_INTERRUPTED)
		return sweep->session.problem;
	if (sweep->firsts[RKP_FAILED].outcome)
		return sweep->firsts[RKP_FAILED];
	if (sweep->firsts[RKP_ERROR].outcome)
		return sweep->firsts[RKP_ERROR];
	return ran_enough(sweep) ? (struct rkp_problem){} : sweep->firsts[RKP_UNSUPPORTED];
}

/* Fills @document, whatever goes wrong, and says in @ending how it went as a whole. */
void rkp_sweep(const struct rkp_request *request, struct json_object *document,
	       struct rkp_problem *ending)
{
	struct sweep *sweep = rkp_must(calloc(1, sizeof(*sweep)));
	struct rkp_session *session = &sweep->session;

	sweep->request = request;
	sweep->document = document;
	sweep->random = (u64)request->spec.seed << 32;
	sweep->watcher.progress = show_progress;
	rkp_progress_init(&sweep->progress, request->nr_tests * rkp_request_sizes(request),
			  request->rounds);

	sweep->opened = !rkp_session_open(session, request) && !rkp_check_path(session);
	for (unsigned int i = 0; i < session->nr_hosts; i++)
		rkp_json_append(rkp_json_get(document, "hosts"),
				rkp_json_from_record(&rkp_host_record, &session->hosts[i]));
	measure_all(sweep);
	rkp_progress_clear(&sweep->progress);

	*ending = conclude(sweep);
	rkp_json_put_problem(document, ending);
	rkp_session_close(session, ending);
	free(sweep);
}
