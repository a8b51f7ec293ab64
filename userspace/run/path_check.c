// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/path_check.h"
#include "ip.h"

#define LONGEST_PROBE_NS (4 * NSEC_PER_SEC)
#define SMALLEST_MTU 256

/* So that ordinary loss on UC or UD is not taken for a path that drops them all. */
#define ROUND_TRIPS 4

enum passage {
	PASSES,
	NO_PATH,
	TOO_LARGE,
	OTHER_TROUBLE,
};

static bool blames_the_path(const struct rkp_run *run)
{
	const struct rkp_error *error;

	if (run->problem.outcome != RKP_ERROR || !run->culprit)
		return false;
	error = &run->culprit->error;
	return error->cause != RDMAKPERF_CAUSE_REMOVED && error->cause != RDMAKPERF_CAUSE_STOPPED &&
	       error->step >= RDMAKPERF_STEP_RESOLVE_ADDRESS;
}

/* A run's greeting is its small packet, so one run asks both questions. */
static enum passage probe(struct rkp_session *session, unsigned int variant, u32 size,
			  struct rkp_problem *problem)
{
	struct rkp_spec spec = rkp_session_small_spec(session);
	struct rkp_run run = {};
	enum passage passage;

	spec.size = size;
	spec.lanes = 1;
	spec.iterations = ROUND_TRIPS;
	spec.timeout_ns = min(spec.timeout_ns, LONGEST_PROBE_NS);
	rkp_session_run(session, variant, &spec, NULL, &run);
	*problem = run.problem;

	if (!run.problem.outcome)
		passage = run.ends[0].counters.lost == ROUND_TRIPS ? TOO_LARGE : PASSES;
	else if (blames_the_path(&run))
		passage = run.ends[0].error.step <= RDMAKPERF_STEP_GREET ? NO_PATH : TOO_LARGE;
	else
		passage = OTHER_TROUBLE;
	rkp_run_release(&run);
	return passage;
}

static void name_ends(struct rkp_session *session)
{
	for (int rank = 0; rank < 2; rank++) {
		const struct rkp_port *end = session->chosen[rank];

		rkp_problem_add(
			&session->problem, " %s %s GID %u (%s)", rank ? "to" : "from", end->device,
			end->gid_index,
			rkp_ip_format(end->link == RKP_LINK_IWARP ? end->ip : end->gid).text);
	}
}

static void explain_no_path(struct rkp_session *session)
{
	static const char *const suspects[] = {
		[RKP_LINK_INFINIBAND] = "that both ports are in one subnet and partition (--pkey)",
		[RKP_LINK_ROCE_V1] = "that both ports are on one Ethernet segment and VLAN",
		[RKP_LINK_ROCE_V2] =
			"the GIDs (-x), the link, and that nothing drops UDP port 4791",
		[RKP_LINK_IWARP] = "the link, and that no firewall drops TCP to unprivileged ports",
	};

	rkp_problem(&session->problem, RKP_ERROR, "%sthere is no RDMA path at all",
		    session->request->host ? "the control connection works, but " : "");
	name_ends(session);
	rkp_problem_add(&session->problem, "; check %s", suspects[session->chosen[0]->link]);
}

static void explain_too_large(struct rkp_session *session, unsigned int variant, u32 mtu)
{
	u32 size = mtu / 2;
	struct rkp_problem unused;

	while (size >= SMALLEST_MTU && probe(session, variant, size, &unused) == TOO_LARGE)
		size /= 2;
	rkp_problem(&session->problem, RKP_ERROR, "small packets pass");
	name_ends(session);
	rkp_problem_add(&session->problem,
			", but full-size ones of %u bytes do not: the path's MTU is below the "
			"ends'; raise it on the switches and routers between them",
			mtu);
	if (size >= SMALLEST_MTU && !unused.outcome)
		rkp_problem_add(&session->problem, ", or use -m %u, which passes", size);
}

/* Returns -1 with the session's problem set. */
int rkp_check_path(struct rkp_session *session)
{
	const struct rkp_request *request = session->request;
	struct rkp_spec spec = rkp_session_small_spec(session);
	struct rkp_problem seen;
	unsigned int variant = 0;
	enum passage passage;

	if (!session->chosen[0])
		return 0;
	/* Within one port, no packet leaves the device. */
	if (!request->host && !strcmp(session->chosen[0]->device, session->chosen[1]->device) &&
	    session->chosen[0]->port == session->chosen[1]->port)
		return 0;
	while (request->variants[variant].backends[0]->null_path ||
	       rkp_session_admits(session, variant, &spec, &seen))
		if (++variant == request->nr_variants)
			return 0;

	passage = probe(session, variant, spec.mtu, &seen);
	if (passage == PASSES)
		return 0;
	if (passage == OTHER_TROUBLE) {
		session->problem = seen;
		return -1;
	}
	if (passage == NO_PATH)
		explain_no_path(session);
	else
		explain_too_large(session, variant, spec.mtu);
	return seen.outcome ? rkp_problem_add(&session->problem, ". The probe: %s", seen.text) : -1;
}
