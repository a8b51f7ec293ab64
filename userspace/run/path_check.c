// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/path_check.h"
#include "util.h"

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

	if (run->err.outcome != RKP_ERROR || !run->failed_rank)
		return false;
	error = &run->failed_rank->error;
	return error->cause != RDMAKPERF_CAUSE_REMOVED && error->cause != RDMAKPERF_CAUSE_STOPPED &&
	       error->step >= RDMAKPERF_STEP_RESOLVE_ADDRESS;
}

struct probe {
	struct rkp_session *session;
	const struct rkp_venue *venue;
	u32 ends[2]; /* the ranks between which it failed */
	struct rkp_err err;
};

static enum passage find_fault(struct probe *probe, const struct rkp_run *run)
{
	const struct rkp_error *error = &run->failed_rank->error;
	u32 step = run->nr_ranks > 2 ? error->step : run->ranks[0].error.step;

	if (run->nr_ranks > 2 && error->peer_rank < run->nr_ranks) {
		probe->ends[0] = run->failed_rank - run->ranks;
		probe->ends[1] = error->peer_rank;
	}
	return step <= RDMAKPERF_STEP_GREET ? NO_PATH : TOO_LARGE;
}

/* A run's greeting is its small packet, so one run asks both questions, of every pair. */
static enum passage send_probe(struct probe *probe, u32 size)
{
	struct rkp_spec spec = rkp_small_spec(probe->venue, probe->venue->ranks);
	enum passage passage;
	struct rkp_run run;

	spec.size = size;
	spec.iterations = ROUND_TRIPS;
	/* Many ranks take long to connect, and have RC's retries to tell them of a dead path. */
	if (spec.ranks == 2)
		spec.timeout_ns = min(spec.timeout_ns, LONGEST_PROBE_NS);
	rkp_run_init(&run, &spec);
	rkp_session_run(probe->session, probe->venue, &spec, NULL, &run);
	probe->err = run.err;

	if (!run.err.outcome)
		passage = run.ranks[0].counters.lost == ROUND_TRIPS ? TOO_LARGE : PASSES;
	else
		passage = blames_the_path(&run) ? find_fault(probe, &run) : OTHER_TROUBLE;
	rkp_run_release(&run);
	return passage;
}

static void name_ends(const struct probe *probe, struct rkp_err *err)
{
	for (int i = 0; i < 2; i++) {
		const struct rkp_port *end = rkp_port_at(probe->venue, probe->ends[i]);

		rkp_err_append(err, i ? " to" : " from");
		if (probe->venue->ranks > 2)
			rkp_err_append(err, " rank %u's", probe->ends[i]);
		rkp_err_append(
			err, " %s GID %u (%s)", end->device, end->gid_index,
			rkp_ip_format(end->link == RKP_LINK_IWARP ? end->ip : end->gid).text);
	}
}

static void explain_no_path(const struct probe *probe, struct rkp_err *err)
{
	static const char *const suspects[] = {
		[RKP_LINK_INFINIBAND] = "that both ports are in one subnet and partition (--pkey)",
		[RKP_LINK_ROCE_V1] = "that both ports are on one Ethernet segment and VLAN",
		[RKP_LINK_ROCE_V2] =
			"the GIDs (-x), the link, and that nothing drops UDP port 4791",
		[RKP_LINK_IWARP] = "the link, and that no firewall drops TCP to unprivileged ports",
		[RKP_LINK_INTERNAL] = "that these two ports are wired to each other (-d, -i)",
		[RKP_LINK_NONE] = "the link",
	};

	rkp_err_set(err, RKP_ERROR, "%sthere is no RDMA path at all",
		    probe->session->nr_hosts > 1 ? "the control connection works, but " : "");
	name_ends(probe, err);
	rkp_err_append(err, "; check %s", suspects[rkp_port_at(probe->venue, 0)->link]);
}

static void explain_too_large(const struct probe *probe, u32 mtu, struct rkp_err *err)
{
	struct probe smaller = *probe;
	u32 size = mtu / 2;

	while (size >= SMALLEST_MTU && send_probe(&smaller, size) == TOO_LARGE)
		size /= 2;
	rkp_err_set(err, RKP_ERROR, "small packets pass");
	name_ends(probe, err);
	rkp_err_append(err,
		       ", but full-size ones of %u bytes do not: the path's MTU is below the "
		       "ends'; raise it on the switches and routers between them",
		       mtu);
	if (size >= SMALLEST_MTU && !smaller.err.outcome)
		rkp_err_append(err, ", or use -m %u, which passes", size);
}

static int check_path(struct rkp_session *session, const struct rkp_venue *venue, u32 mtu)
{
	struct probe probe = { .session = session, .venue = venue, .ends = { 0, 1 } };
	enum passage passage = send_probe(&probe, mtu);
	struct rkp_err *err = &session->err;

	if (passage == PASSES)
		return 0;
	if (passage == OTHER_TROUBLE) {
		*err = probe.err;
		return -1;
	}
	if (passage == NO_PATH)
		explain_no_path(&probe, err);
	else
		explain_too_large(&probe, mtu, err);
	return probe.err.outcome ? rkp_err_append(err, ". The probe: %s", probe.err.text) : -1;
}

/* Within one port, no packet leaves the device. */
static bool stays_inside(const struct rkp_session *session, const struct rkp_venue *venue)
{
	const struct rkp_port *first = rkp_port_at(venue, 0);

	for (u32 rank = 1; rank < venue->ranks && first != &rkp_null_port; rank++)
		if (session->members[rank].host || rkp_port_at(venue, rank)->port != first->port ||
		    strcmp(rkp_port_at(venue, rank)->device, first->device) != 0)
			return false;
	return true;
}

static bool same_path(const struct rkp_venue *a, const struct rkp_venue *b)
{
	struct rkp_spec specs[] = { rkp_small_spec(a, a->ranks), rkp_small_spec(b, b->ranks) };

	if (specs[0].ranks != specs[1].ranks || specs[0].conn.mtu != specs[1].conn.mtu)
		return false;
	for (u32 rank = 0; rank < a->ranks; rank++)
		if (memcmp(rkp_port_at(a, rank), rkp_port_at(b, rank), sizeof(struct rkp_port)) !=
		    0)
			return false;
	return true;
}

/* Returns -1 with the session's problem set. */
int rkp_check_paths(struct rkp_session *session)
{
	const struct rkp_venue *checked = NULL;
	struct rkp_err unused;

	for (unsigned int i = 0; i < session->request->nr_variants; i++) {
		const struct rkp_venue *venue = &session->venues[i];
		struct rkp_spec spec = rkp_small_spec(venue, venue->ranks);

		if (rkp_session_admits(session, venue, &spec, &unused) ||
		    stays_inside(session, venue) || (checked && same_path(checked, venue)))
			continue;
		if (check_path(session, venue, spec.conn.mtu))
			return -1;
		checked = venue;
	}
	return 0;
}
