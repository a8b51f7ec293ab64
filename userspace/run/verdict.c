// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/verdict.h"
#include "util.h"
#include "run/explain.h"

struct judge {
	struct rkp_run *run;
	const struct rkp_group *group;
};

/* Two ranks have roles. More go by the names of their connections, which say where they are. */
static const char *name_of(const struct judge *judge, u32 rank)
{
	if (judge->run->nr_ranks == 2)
		return rank ? "the server" : "the client";
	return rank ? rkp_group_member(judge->group, rank)->peer : "rank 0";
}

static unsigned int weight(const struct rkp_rank_result *end)
{
	if (!end->err.outcome)
		return 0;
	if (end->err.outcome == RKP_FAILED)
		return U32_MAX;
	return rkp_error_weight(end->err.outcome == RKP_ERROR ? &end->error :
								&(struct rkp_error){});
}

/* The other end of the QP that failed at @rank; @rank itself if there is none. */
static u32 partner_of(const struct rkp_run *run, u32 rank)
{
	const struct rkp_error *error = &run->ranks[rank].error;

	if (run->nr_ranks == 2)
		return !rank;
	if (error->cause <= RDMAKPERF_CAUSE_REMOVED || error->step < RDMAKPERF_STEP_RESOLVE_ADDRESS)
		return rank;
	return error->peer_rank < run->nr_ranks ? error->peer_rank : rank;
}

static void add_port_counters(const struct judge *judge, u32 rank)
{
	struct rkp_run *run = judge->run;
	const struct rkp_port_counters *counters = &run->ranks[rank].port_counters;

	if (!run->ranks[rank].received)
		return;
	rkp_err_append(&run->err, ". Port counters of %s: ", name_of(judge, rank));
	for (u32 i = 0; i < counters->count; i++)
		rkp_err_append(&run->err, "%s%s +%llu", i ? ", " : "", counters->items[i].name,
			       counters->items[i].value);
	if (!counters->count)
		rkp_err_append(&run->err, "none moved");
}

static void add_witness(struct rkp_err *verdict, const char *name,
			const struct rkp_rank_result *end)
{
	if (end->err.outcome)
		rkp_err_append(verdict, ". At %s: %s", name, end->err.text);
}

static void blame(const struct judge *judge, u32 rank)
{
	struct rkp_run *run = judge->run;
	const struct rkp_err *err = &run->ranks[rank].err;
	u32 partner = partner_of(run, rank);

	run->failed_rank = &run->ranks[rank];
	if (err->outcome == RKP_INTERRUPTED)
		rkp_err_set(&run->err, RKP_ERROR, "%s was interrupted", name_of(judge, rank));
	else if (err->outcome == RKP_UNSUPPORTED && !rank)
		run->err = *err;
	else if (run->nr_ranks == 2)
		rkp_err_set(&run->err, err->outcome, "rank %u, %s: %s", rank, name_of(judge, rank),
			    err->text);
	else
		rkp_err_set(&run->err, err->outcome, "%s: %s", name_of(judge, rank), err->text);
	if (err->outcome == RKP_ERROR && partner != rank)
		add_witness(&run->err, name_of(judge, partner), &run->ranks[partner]);
}

/* The peers of a stopped process see only silence, and would have the link take the blame. */
static void blame_stop(struct rkp_err *verdict, const char *name, const struct rkp_rank_result *end)
{
	struct rkp_err effect = *verdict;

	rkp_err_set(
		verdict, RKP_ERROR,
		"the process of %s was stopped for %.1f s during the run, which may explain this: %s",
		name, (double)end->counters.stopped_ns / NSEC_PER_SEC, effect.text);
}

static void blame_longest_stop(const struct judge *judge)
{
	struct rkp_run *run = judge->run;
	u32 longest = 0;

	for (u32 rank = 1; rank < run->nr_ranks; rank++)
		if (run->ranks[rank].counters.stopped_ns > run->ranks[longest].counters.stopped_ns)
			longest = rank;
	if (run->ranks[longest].counters.stopped_ns)
		blame_stop(&run->err, name_of(judge, longest), &run->ranks[longest]);
}

void rkp_reach_verdict(struct rkp_run *run, const struct rkp_group *group)
{
	const struct judge judge = { run, group };
	bool heard = rkp_run_has_all_results(run);
	enum rkp_outcome outcome;
	u32 worst = 0, partner;

	for (u32 rank = 1; rank < run->nr_ranks; rank++)
		if (weight(&run->ranks[rank]) > weight(&run->ranks[worst]))
			worst = rank;
	outcome = run->ranks[worst].err.outcome;
	partner = partner_of(run, worst);

	if (outcome != RKP_FAILED && rkp_interrupted() && (outcome || !heard)) {
		rkp_err_set(&run->err, RKP_INTERRUPTED, "interrupted");
	} else if (outcome != RKP_FAILED && outcome != RKP_INTERRUPTED && !heard) {
		/* A rank that is gone explains whatever the others saw. */
		rkp_err_set(&run->err, RKP_ERROR, "%s", group->lost->err.text);
		add_witness(&run->err, name_of(&judge, worst), &run->ranks[worst]);
	} else if (outcome) {
		blame(&judge, worst);
	}

	if (run->err.outcome != RKP_ERROR || outcome == RKP_INTERRUPTED)
		return;
	blame_longest_stop(&judge);
	add_port_counters(&judge, min(worst, partner));
	if (partner != worst)
		add_port_counters(&judge, max(worst, partner));
}

void rkp_reach_verdict_alone(const struct rkp_rank_result *own, const struct rkp_group *group,
			     struct rkp_err *verdict)
{
	if (own->err.outcome == RKP_FAILED) {
		*verdict = own->err;
	} else if (rkp_interrupted()) {
		rkp_err_set(verdict, RKP_INTERRUPTED, "interrupted");
	} else {
		rkp_err_set(verdict, RKP_ERROR, "%s", group->lost->err.text);
		add_witness(verdict, "this end", own);
		if (own->counters.stopped_ns)
			blame_stop(verdict, "this end", own);
	}
}
