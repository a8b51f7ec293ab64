// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/verdict.h"
#include "interrupt.h"
#include "run/explain.h"

static const char *const roles[] = { "the client", "the server" };

static unsigned int weight(const struct rkp_end_report *end)
{
	if (!end->problem.outcome)
		return 0;
	return rkp_error_weight(end->problem.outcome == RKP_ERROR ? &end->error :
								    &(struct rkp_error){});
}

static void add_port_counters(struct rkp_run *run, u32 rank)
{
	const char *separator = "";

	if (!run->ends[rank].port_counters)
		return;
	rkp_problem_add(&run->problem, ". Port counters of %s: ", roles[rank]);
	json_object_object_foreach(run->ends[rank].port_counters, name, value) {
		rkp_problem_add(&run->problem, "%s%s +%s", separator, name,
				json_object_get_string(value));
		separator = ", ";
	}
	if (!*separator)
		rkp_problem_add(&run->problem, "none moved");
}

static void add_witness(struct rkp_run *run, u32 rank)
{
	if (run->ends[rank].problem.outcome)
		rkp_problem_add(&run->problem, ". At %s: %s", roles[rank],
				run->ends[rank].problem.text);
}

static void blame(struct rkp_run *run, u32 rank, u32 own_rank)
{
	const struct rkp_problem *problem = &run->ends[rank].problem;

	run->culprit = &run->ends[rank];
	if (problem->outcome == RKP_INTERRUPTED) {
		rkp_problem(&run->problem, RKP_ERROR, "%s was interrupted", roles[rank]);
	} else if (problem->outcome == RKP_UNSUPPORTED && rank == own_rank) {
		run->problem = *problem;
	} else {
		rkp_problem(&run->problem, problem->outcome, "rank %u, %s: %s", rank, roles[rank],
			    problem->text);
	}
	if (problem->outcome == RKP_ERROR)
		add_witness(run, !rank);
}

void rkp_reach_verdict(struct rkp_run *run, u32 own_rank, const struct rkp_group *group)
{
	u32 heavier = weight(&run->ends[1]) > weight(&run->ends[0]);
	enum rkp_outcome outcome = run->ends[heavier].problem.outcome;
	bool wrong = run->ends[0].problem.outcome == RKP_FAILED ||
		     run->ends[1].problem.outcome == RKP_FAILED;

	if (wrong) {
		blame(run, run->ends[0].problem.outcome != RKP_FAILED, own_rank);
	} else if (rkp_interrupted() && (outcome || !run->heard)) {
		rkp_problem(&run->problem, RKP_INTERRUPTED, "interrupted");
	} else if (!run->heard) {
		/* A peer that is gone explains whatever this end saw. */
		rkp_problem(&run->problem, RKP_ERROR, "%s", group->problem.text);
		add_witness(run, own_rank);
	} else if (outcome) {
		blame(run, heavier, own_rank);
	}

	if (run->problem.outcome == RKP_ERROR && outcome != RKP_INTERRUPTED) {
		add_port_counters(run, 0);
		add_port_counters(run, 1);
	}
}
