// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks, before any test, that there is an RDMA path and that it carries full-size packets. */
#include "run/session.h"

#define MAX_PROBE_NS (4 * NSEC_PER_SEC)
#define MIN_MTU 256

/* With this many, ordinary loss on UC or UD does not look like a path that drops everything. */
#define ROUND_TRIPS 4

enum probe_result {
	PROBE_OK,
	PROBE_NO_PATH,
	PROBE_TOO_LARGE,
	PROBE_OTHER_ERROR
};

struct probe {
	enum probe_result result;
	u32 ranks[2]; /* between which it failed */
	struct rkp_err err;
};

/* A run's handshake is a small packet, so one run tests both sizes, between every pair of ranks. */
static struct probe send_probe(struct rkp_session *session, struct rkp_point point, u32 size)
{
	struct probe probe = { .ranks = { 0, 1 } };
	const struct rkp_error *error;
	struct rkp_run run;

	point.spec.size = size;
	point.spec.iterations = ROUND_TRIPS;
	/* More ranks take long to connect, and see a dead path when RC's retries run out. */
	if (point.spec.ranks == 2)
		point.spec.timeout_ns = min(point.spec.timeout_ns, MAX_PROBE_NS);
	rkp_run_init(&run, &point.spec);
	rkp_session_run(session, &point, true, NULL, &run);
	probe.err = run.err;
	error = run.failed_rank ? &run.failed_rank->error : NULL;

	if (!run.err.outcome) {
		probe.result = run.ranks[0].counters.lost == ROUND_TRIPS ? PROBE_TOO_LARGE :
									   PROBE_OK;
	} else if (run.err.outcome != RKP_ERROR || !error ||
		   error->cause == RDMAKPERF_CAUSE_REMOVED ||
		   error->cause == RDMAKPERF_CAUSE_STOPPED ||
		   error->step < RDMAKPERF_STEP_RESOLVE_ADDRESS) {
		probe.result = PROBE_OTHER_ERROR;
	} else {
		if (run.nr_ranks == 2) {
			error = &run.ranks[0].error;
		} else if (error->peer_rank < run.nr_ranks) {
			probe.ranks[0] = run.failed_rank - run.ranks;
			probe.ranks[1] = error->peer_rank;
		}
		probe.result = error->step <= RDMAKPERF_STEP_GREET ? PROBE_NO_PATH :
								     PROBE_TOO_LARGE;
	}
	rkp_run_release(&run);
	return probe;
}

static void append_ends(const struct rkp_placement *placement, const u32 *ranks,
			struct rkp_err *err)
{
	for (int i = 0; i < 2; i++) {
		const struct rkp_port *port = &placement->endpoints[ranks[i]].port;

		rkp_err_append(err, i ? " to" : " from");
		if (placement->ranks > 2)
			rkp_err_append(err, " rank %u's", ranks[i]);
		rkp_err_append(
			err, " %s GID %u (%s)", port->device, port->gid_index,
			rkp_ip_format(port->link == RKP_LINK_IWARP ? port->ip : port->gid).text);
	}
}

static enum probe_result check_path(struct rkp_session *session, const struct rkp_point *point,
				    struct rkp_err *err)
{
	static const char *const hints[] = {
		[RKP_LINK_INFINIBAND] = "that both ports are in one subnet and partition (--pkey)",
		[RKP_LINK_ROCE_V1] = "that both ports are on one Ethernet segment and VLAN",
		[RKP_LINK_ROCE_V2] =
			"the GIDs (-x), the link, and that nothing drops UDP port 4791",
		[RKP_LINK_IWARP] = "the link, and that no firewall drops TCP to unprivileged ports",
		[RKP_LINK_INTERNAL] = "that these two ports are wired to each other (-d, -i)",
		[RKP_LINK_NONE] = "the link",
	};
	const struct rkp_placement *placement = point->placement;
	const u32 mtu = point->spec.conn.mtu;
	const struct probe probe = send_probe(session, *point, mtu);

	switch (probe.result) {
	case PROBE_OK:
		*err = (struct rkp_err){};
		return PROBE_OK;
	case PROBE_OTHER_ERROR:
		*err = probe.err;
		return PROBE_OTHER_ERROR;
	case PROBE_NO_PATH:
		rkp_err_set(err, RKP_ERROR, "%sthere is no RDMA path at all",
			    session->nr_hosts > 1 ? "the control connection works, but " : "");
		append_ends(placement, probe.ranks, err);
		rkp_err_append(err, RKP_HINT "check %s", hints[placement->endpoints[0].port.link]);
		break;
	case PROBE_TOO_LARGE:
		rkp_err_set(err, RKP_ERROR, "small packets pass");
		append_ends(placement, probe.ranks, err);
		rkp_err_append(err,
			       ", but full-size ones of %u bytes do not" RKP_HINT
			       "the path's MTU is below the ports'; raise it on the switches and "
			       "routers between them",
			       mtu);
		for (u32 size = mtu / 2; size >= MIN_MTU; size /= 2) {
			enum probe_result result = send_probe(session, *point, size).result;

			if (result == PROBE_OK)
				rkp_err_append(err, ", or use -m %u, which passes", size);
			if (result != PROBE_TOO_LARGE)
				break;
		}
		break;
	}
	if (probe.err.outcome)
		rkp_err_append(err, RKP_DETAIL "the probe: %s", probe.err.text);
	return probe.result;
}

static bool needs_check(const struct rkp_session *session, const struct rkp_point *point,
			const struct rkp_point *checked)
{
	const struct rkp_endpoint *endpoints = point->placement->endpoints;
	bool loopback = true, same_path = checked->placement &&
					  checked->spec.ranks == point->spec.ranks &&
					  checked->spec.conn.mtu == point->spec.conn.mtu;

	for (u32 rank = 0; rank < point->spec.ranks; rank++) {
		const struct rkp_port *port = &endpoints[rank].port;

		/* Between QPs on one port, no packet leaves the device. */
		if (session->host_of[rank] || !rkp_is_same_port(port, &endpoints[0].port))
			loopback = false;
		if (same_path)
			same_path = !memcmp(port, &checked->placement->endpoints[rank].port,
					    sizeof(*port));
	}
	return !endpoints[0].backend->no_device && !loopback && !same_path;
}

static void describe_port_down(const struct rkp_session *session,
			       const struct rkp_placement *placement, struct rkp_err *err)
{
	u32 rank = 0;

	while (!rkp_port_is_down(&placement->endpoints[rank].port))
		rank++;
	rkp_err_set(err, RKP_ERROR,
		    "%s has %s port %u, but it is not active" RKP_HINT
		    "check the link, and on InfiniBand the subnet manager",
		    session->hosts[session->host_of[rank]].name,
		    placement->endpoints[rank].port.device, placement->endpoints[rank].port.port);
}

void rkp_append_failed_paths(const struct rkp_placement *placement, struct rkp_err *err)
{
	for (u32 i = 0; i < placement->nr_failed_paths; i++) {
		const struct rkp_port *ends = placement->failed_paths[i].ends;

		rkp_err_append(err, "%s from %s port %u to %s port %u", i ? "," : "",
			       ends[0].device, ends[0].port, ends[1].device, ends[1].port);
	}
}

/* @checked is the last point that has passed. */
static enum probe_result check_placement(struct rkp_session *session,
					 struct rkp_placement *placement, struct rkp_point *checked,
					 struct rkp_err *err)
{
	enum probe_result result;
	struct rkp_point point;

	if (placement->has_port_down && !placement->err.outcome) {
		describe_port_down(session, placement, err);
		return PROBE_NO_PATH;
	}
	do {
		point = (struct rkp_point){ .spec = rkp_probe_spec(placement, placement->ranks),
					    .placement = placement };
		if (rkp_point_check(session, &point) || !needs_check(session, &point, checked))
			return PROBE_OK;
		result = check_path(session, &point, err);
	} while (result == PROBE_NO_PATH && !rkp_session_choose_again(session, placement));

	if (result == PROBE_OK) {
		*checked = point;
	} else if (placement->nr_failed_paths) {
		rkp_err_append(err, RKP_DETAIL "there was no path either");
		rkp_append_failed_paths(placement, err);
	}
	return result;
}

int rkp_session_check_paths(struct rkp_session *session)
{
	struct rkp_point checked = {};
	struct rkp_err first = {};

	for (unsigned int i = 0; i < session->config->nr_variants; i++) {
		struct rkp_placement *placement = &session->placements[i];
		enum probe_result result;
		struct rkp_err err = {};

		result = check_placement(session, placement, &checked, &err);
		if (result == PROBE_OK)
			continue;
		/* Only a flood goes on, so that each variant finds its own dead pairs. */
		if (result == PROBE_OTHER_ERROR || !rkp_config_has_flood(placement->config)) {
			first = err;
			break;
		}
		rkp_session_find_dead_pairs(session, placement, &err);
		placement->err = err;
		if (!first.outcome)
			first = err;
	}
	if (!first.outcome)
		return 0;
	session->err = first;
	return -EHOSTUNREACH;
}
