// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Explains a flood that a path has stopped: which pairs are dead, and which ports they share. */
#include "run/session.h"

#define MAX_PROBE_NS (4 * NSEC_PER_SEC)
#define MAX_PORTS_NAMED 4
#define MAX_PAIRS_NAMED 12

/* What a port has to do with the dead pairs. The lowest rank on a port stands for it. */
struct port_counts {
	u32 dead;
	u32 unexplained; /* dead pairs in which neither port is isolated */
	bool isolated; /* it is down, or all of its pairs with other ports are dead */
};

static bool is_dead(const struct rkp_dead_pairs *pairs, u32 from, u32 to)
{
	return pairs->dead[from * pairs->nr_ranks + to];
}

/*
 * A port is suspect if it reaches no other, or if it is in every dead pair that such ports do not
 * explain. If the ports only fall into groups, as when a link between switches fails, none is.
 */
void rkp_dead_pairs_find_suspects(struct rkp_dead_pairs *pairs, const u32 *port_of,
				  const bool *is_down)
{
	struct port_counts *ports = rkp_nofail(calloc(pairs->nr_ranks, sizeof(*ports)));
	u32 ranks = pairs->nr_ranks, unexplained = 0;
	bool any_down = false;

	for (u32 rank = 0; rank < ranks; rank++) {
		ports[rank].isolated = true;
		if (is_down[rank])
			any_down = true;
	}
	for (u32 i = 0; i < ranks * ranks; i++)
		if (!pairs->dead[i] && port_of[i / ranks] != port_of[i % ranks])
			ports[port_of[i / ranks]].isolated = false;
	/* If its only peers are down, a port that is up is not to blame for reaching none. */
	for (u32 rank = 0; rank < ranks && any_down; rank++) {
		bool has_live_peer = false;

		for (u32 other = 0; other < ranks; other++)
			if (port_of[other] != port_of[rank] && !is_down[other])
				has_live_peer = true;
		if (!is_down[rank] && !has_live_peer)
			ports[rank].isolated = false;
	}

	for (u32 i = 0; i < ranks * ranks; i++) {
		struct port_counts *from = &ports[port_of[i / ranks]];
		struct port_counts *to = &ports[port_of[i % ranks]];
		u32 is_unexplained = from->isolated || to->isolated ? 0 : 1;

		if (!pairs->dead[i])
			continue;
		unexplained += is_unexplained;
		from->dead++;
		from->unexplained += is_unexplained;
		if (to == from)
			continue;
		to->dead++;
		to->unexplained += is_unexplained;
	}
	for (u32 rank = 0; rank < ranks; rank++)
		if (ports[rank].isolated || (unexplained && ports[rank].unexplained == unexplained))
			pairs->suspects[rank] = ports[rank].dead;
	free(ports);
}

static void fill_pairs(const struct rkp_session *session, struct rkp_placement *placement,
		       const u8 *matrix)
{
	struct rkp_dead_pairs *pairs = &placement->dead_pairs;
	u32 ranks = placement->ranks, port_of[RDMAKPERF_MAX_RANKS] = {};
	bool is_down[RDMAKPERF_MAX_RANKS] = {};

	pairs->nr_ranks = ranks;
	pairs->dead = rkp_nofail(calloc((size_t)ranks * ranks, sizeof(*pairs->dead)));
	pairs->suspects = rkp_nofail(calloc(ranks, sizeof(*pairs->suspects)));
	for (u32 from = 0; from < ranks; from++) {
		while (session->host_of[port_of[from]] != session->host_of[from] ||
		       !rkp_is_same_port(&placement->endpoints[port_of[from]].port,
					 &placement->endpoints[from].port))
			port_of[from]++;
		is_down[from] = matrix[from * ranks + from] == RKP_PAIR_PORT_DOWN;

		for (u32 to = 0; to < ranks; to++) {
			u8 state = matrix[from * ranks + to];

			if (to == from || state == RKP_PAIR_ALIVE)
				continue;
			if (state == RKP_PAIR_UNTESTED) {
				pairs->untested++;
			} else {
				pairs->dead[from * ranks + to] = true;
				pairs->count++;
			}
		}
	}
	rkp_dead_pairs_find_suspects(pairs, port_of, is_down);
}

static void append_suspects(const struct rkp_session *session,
			    const struct rkp_placement *placement, struct rkp_err *err)
{
	const struct rkp_dead_pairs *pairs = &placement->dead_pairs;
	u32 count = 0;

	for (u32 rank = 0; rank < pairs->nr_ranks; rank++) {
		const struct rkp_port *port = &placement->endpoints[rank].port;

		if (pairs->suspects[rank] && count++ < MAX_PORTS_NAMED)
			rkp_err_append(err,
				       RKP_DETAIL
				       "suspect: %s %s port %u, rank %u (%u of %u dead pairs)",
				       session->hosts[session->host_of[rank]].name, port->device,
				       port->port, rank, pairs->suspects[rank], pairs->count);
	}
	if (count > MAX_PORTS_NAMED)
		rkp_err_append(err, ", and %u more ports", count - MAX_PORTS_NAMED);
	else if (!count)
		rkp_err_append(err,
			       RKP_DETAIL "they share no port, so suspect a switch or a route");
}

static void append_pairs(const struct rkp_dead_pairs *pairs, struct rkp_err *err)
{
	u32 count = 0;

	rkp_err_append(err, RKP_DETAIL "dead in both directions:");
	for (u32 from = 0; from < pairs->nr_ranks; from++)
		for (u32 to = from + 1; to < pairs->nr_ranks; to++)
			if (is_dead(pairs, from, to) && count++ < MAX_PAIRS_NAMED)
				rkp_err_append(err, "%s %u and %u", count > 1 ? "," : "", from, to);
	if (count > MAX_PAIRS_NAMED)
		rkp_err_append(err, ", ...");
	if (pairs->untested)
		rkp_err_append(err, RKP_DETAIL "%u more pairs could not be probed",
			       pairs->untested);
}

static struct rkp_spec pair_spec(const struct rkp_placement *placement)
{
	struct rkp_spec spec = rkp_probe_spec(placement, 2);

	spec.size = spec.conn.mtu;
	if (!rkp_given(placement->config, TIMEOUT_NS))
		spec.timeout_ns = MAX_PROBE_NS;
	/* The jobs of a rank share one CPU, so they sleep if they can. */
	spec.poll = RDMAKPERF_POLL_EVENT;
	for (u32 rank = 0; rank < placement->ranks; rank++) {
		const struct rkp_endpoint *endpoint = &placement->endpoints[rank];

		if (!endpoint->attr.caps.events && !rkp_port_is_down(&endpoint->port))
			spec.poll = RDMAKPERF_POLL_YIELD;
	}
	return spec;
}

void rkp_session_find_dead_pairs(struct rkp_session *session, struct rkp_placement *placement,
				 struct rkp_err *err)
{
	const struct rkp_dead_pairs *pairs = &placement->dead_pairs;
	const struct rkp_spec spec = pair_spec(placement);
	const struct rkp_err first = *err;
	u32 ranks = placement->ranks;
	u8 *matrix;

	if (session->group->lost || placement->endpoints[0].backend->no_device)
		return;
	matrix = rkp_nofail(calloc(ranks, ranks));
	rkp_session_probe_pairs(session, placement, &spec, matrix);
	fill_pairs(session, placement, matrix);
	free(matrix);
	if (!pairs->count)
		return;

	rkp_err_set(err, RKP_ERROR, "%u of %u pairs of ranks are dead", pairs->count,
		    ranks * (ranks - 1));
	append_suspects(session, placement, err);
	append_pairs(pairs, err);
	rkp_err_append(err, RKP_DETAIL "%s", first.text);
}
