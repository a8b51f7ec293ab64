// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Settling where each variant runs: its ports, its MTU, its CPUs, and what they can do. */
#include "group/tcp.h"
#include "backends/memory/memory.h"
#include "util.h"
#include "run/choose.h"
#include "run/cpus.h"
#include "run/limits.h"
#include "run/session.h"
#include "run/staging.h"

/* The ports that were listed last, which the next variant may well choose from too. */
struct listing {
	const struct rkp_venue *venue; /* for which; NULL if none is whole */
	struct rkp_ports own;
	struct json_object *replies; /* by rank */
	struct rkp_ports theirs, settled; /* room to choose in */
};

/* Says where, unless that is here. Another host's interrupt is an error here. Returns -1. */
int rkp_problem_at(const struct rkp_session *session, u32 rank, const struct rkp_err *theirs,
		   struct rkp_err *err)
{
	if (!session->members[rank].host)
		return rkp_err_set(err, theirs->outcome, "%s", theirs->text);
	return rkp_err_set(err, theirs->outcome == RKP_UNSUPPORTED ? RKP_UNSUPPORTED : RKP_ERROR,
			   "at %s, %s", rkp_group_member(session->group, rank)->peer, theirs->text);
}

static bool lists_alike(const struct rkp_venue *a, const struct rkp_venue *b)
{
	for (u32 end = 0; end < 2; end++)
		if (rkp_backend_at(a, end)->list_ports != rkp_backend_at(b, end)->list_ports ||
		    strcmp(a->variant->selectors[end].device, b->variant->selectors[end].device) !=
			    0)
			return false;
	return a->request->pkey == b->request->pkey && a->ranks == b->ranks;
}

/* No server is disturbed for a variant that cannot run here. */
static int list_ports(struct rkp_session *session, struct rkp_venue *venue, struct listing *listing)
{
	const struct rkp_port_selector *wishes = venue->variant->selectors;
	struct json_object *request;

	if (listing->venue && lists_alike(listing->venue, venue))
		return 0;
	listing->venue = NULL;
	if (rkp_ports_of(rkp_backend_at(venue, 0), wishes[0].device, venue->request->pkey,
			 venue->request->port_filter, &listing->own, &venue->err) ||
	    rkp_session_join(session))
		return -1;

	request = rkp_json_object();
	rkp_json_put_text(request, "backend", rkp_backend_at(venue, 1)->name);
	rkp_json_put_text(request, "device", wishes[1].device);
	rkp_json_put_u64(request, "pkey", venue->request->pkey);
	rkp_group_tell(session->group, venue->ranks, RKP_MSG_PORTS, request);
	json_object_put(listing->replies);
	listing->replies = rkp_group_gather(session->group, venue->ranks, RKP_MSG_PORTS);
	if (!listing->replies)
		return rkp_session_lost(session);
	listing->venue = venue;
	return 0;
}

static bool parse_ports(struct json_object *reply, struct rkp_ports *ports, struct rkp_err *err)
{
	struct json_object *rows = rkp_json_get(reply, "ports"), *row;

	ports->count = 0;
	if (!rkp_json_to_err(reply, err) || rkp_json_length(rows) > RKP_MAX_PORTS)
		return false;
	rkp_json_for_each(row, i, rows)
		if (!rkp_json_to_record(row, &rkp_port_record, &ports->rows[ports->count]) ||
		    !is_power_of_2(ports->rows[ports->count++].active_mtu))
			return false;
	return ports->count || err->outcome;
}

/* Rank 0's port is chosen together with rank 1's, and those of the rest to match it. */
static int choose_port(struct rkp_session *session, struct rkp_venue *venue, u32 rank,
		       struct listing *listing)
{
	const struct rkp_connection *connection = rkp_group_member(session->group, rank);
	bool here = !session->members[rank].host;
	u8 control_ip[RKP_ADDRESS_SIZE] = {};
	const struct rkp_port *chosen[2];
	const struct rkp_choice choice = {
		.ports = { rank == 1 ? &listing->own : &listing->settled, &listing->theirs },
		.wishes = venue->variant->selectors,
		.names = { "this machine", here ? "this machine" : connection->peer },
		.control_ip = here ? NULL : control_ip,
		.route_to = rkp_route_to,
		.pkey = venue->request->pkey,
		.needs_ip = venue->request->spec.conn.rdma_cm,
	};

	rkp_tcp_peer(connection->fd, control_ip);
	if (rkp_choose_ports(&choice, chosen, &venue->err))
		return -1;
	venue->seats[0].port = *chosen[0];
	venue->seats[rank].port = *chosen[1];
	venue->seats[rank].row = chosen[1] - listing->theirs.rows;
	listing->settled.rows[0] = venue->seats[0].port;
	listing->settled.count = 1;
	return 0;
}

static int choose_ports(struct rkp_session *session, struct rkp_venue *venue,
			struct listing *listing)
{
	struct rkp_err theirs;

	for (u32 rank = 1; rank < venue->ranks; rank++) {
		if (!parse_ports(rkp_json_at(listing->replies, rank), &listing->theirs, &theirs))
			return rkp_session_misspoke(session, rank);
		if (theirs.outcome)
			return rkp_problem_at(session, rank, &theirs, &venue->err);
		if (choose_port(session, venue, rank, listing))
			return -1;
	}
	return 0;
}

static int settle_link(struct rkp_venue *venue)
{
	const struct rkp_port *narrowest = rkp_port_at(venue, 0);
	const struct rkp_config *request = venue->request;
	struct rkp_common *common = &venue->common;

	for (u32 rank = 0; rank < venue->ranks; rank++) {
		const struct rkp_port *port = rkp_port_at(venue, rank);

		narrowest = port->active_mtu < narrowest->active_mtu ? port : narrowest;
		common->software |= port->software_provider;
	}
	common->mtu = narrowest->active_mtu;
	common->caps.iwarp = narrowest->link == RKP_LINK_IWARP;
	if (rkp_given(request, MTU) && request->spec.conn.mtu > common->mtu &&
	    narrowest != &rkp_null_port)
		return rkp_err_set(&venue->err, RKP_UNSUPPORTED,
				   "the MTU %u is more than %s port %u has: the limit is %u",
				   request->spec.conn.mtu, narrowest->device, narrowest->port,
				   common->mtu);
	if (common->caps.iwarp && (rkp_given(request, MTU) || rkp_given(request, SL) ||
				   request->spec.conn.connection != RDMAKPERF_TRANSPORT_RC))
		return rkp_err_set(&venue->err, RKP_UNSUPPORTED,
				   "iWARP runs over TCP: it has only RC, and no -m or -S");
	return 0;
}

/* One small message on one QP for each peer, connected as the tests will be. */
struct rkp_spec rkp_small_spec(const struct rkp_venue *venue, u32 ranks)
{
	const struct rkp_spec *asked = &venue->request->spec;
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	/* A back end with ports of its own is a card that only writes. */
	spec.test = rkp_backend_at(venue, 0)->list_ports ? RDMAKPERF_TEST_WRITE_IMM_LAT :
							   RDMAKPERF_TEST_SEND_LAT;
	if (ranks > 2)
		spec.test = RDMAKPERF_TEST_FLOOD_PUT;
	spec.ranks = ranks;
	spec.no_self = ranks > 2;
	spec.size = sizeof(u64);
	spec.iterations = 1;
	spec.warmup = 0;
	spec.queue.tx_depth = 1;
	spec.queue.rx_depth = 1;
	spec.poll = RDMAKPERF_POLL_YIELD;

	spec.conn.connection = asked->conn.connection;
	spec.conn.rdma_cm = asked->conn.rdma_cm || venue->common.caps.iwarp;
	spec.conn.mtu = rkp_given(venue->request, MTU) ? asked->conn.mtu : venue->common.mtu;
	spec.conn.sl = asked->conn.sl;
	spec.conn.tclass = asked->conn.tclass;
	spec.conn.force_tclass = spec.conn.rdma_cm && rkp_given(venue->request, TCLASS) &&
				 !spec.conn.tclass;
	spec.conn.hop_limit = asked->conn.hop_limit;
	spec.conn.qp_timeout = asked->conn.qp_timeout;
	spec.conn.retry_count = asked->conn.retry_count;
	spec.timeout_ns = asked->timeout_ns;
	spec.user.use_old_post_send = asked->user.use_old_post_send;
	spec.seed = asked->seed;
	return spec;
}

struct rkp_job_args rkp_own_order(const struct rkp_venue *venue, const struct rkp_spec *spec)
{
	struct rkp_job_args order = { rkp_backend_at(venue, 0),
				      *spec,
				      rkp_port_place(rkp_port_at(venue, 0), 0),
				      {} };

	memcpy(order.cpus, venue->seats[0].survey.cpus, sizeof(order.cpus));
	return order;
}

/* Returns how many of a seat's CPUs the user has named: all, or none. */
static u32 assign_cpus(struct rkp_venue *venue, u32 rank)
{
	const struct rkp_config *request = venue->request;
	u32 count = request->nr_cpus ? request->spec.lanes : 0;

	for (u32 lane = 0; lane < count; lane++)
		venue->seats[rank].survey.cpus[lane] =
			request->cpus[(rank * count + lane) % request->nr_cpus];
	return count;
}

static void order_survey(struct rkp_session *session, struct rkp_venue *venue, u32 rank,
			 const struct rkp_spec *spec)
{
	struct json_object *body = rkp_json_object();
	struct rkp_seat *seat = &venue->seats[rank];

	rkp_json_put_u64(body, "variant", venue->index);
	rkp_json_put_text(body, "backend", rkp_backend_at(venue, rank)->name);
	rkp_json_put_u64(body, "row", seat->row);
	rkp_json_put_u64(body, "slot", session->members[rank].slot);
	rkp_json_put(body, "cpus", rkp_cpus_to_json(seat->survey.cpus, assign_cpus(venue, rank)));
	rkp_json_put(body, "spec", rkp_json_from_record(&rkp_spec_record, spec));
	rkp_group_send(session->group, rank, RKP_MSG_SURVEY, body);
}

/* One rank's lack of support must not hide another's error. */
static bool outweighs(const struct rkp_err *err, const struct rkp_err *other)
{
	if (other->outcome == RKP_UNSUPPORTED)
		return err->outcome && err->outcome != RKP_UNSUPPORTED;
	return err->outcome && !other->outcome;
}

static int take_surveys(struct rkp_session *session, struct rkp_venue *venue,
			const struct rkp_err *own)
{
	struct json_object *replies =
		rkp_group_gather(session->group, venue->ranks, RKP_MSG_SURVEY);
	struct rkp_err theirs;
	int ret = replies ? 0 : rkp_session_lost(session);

	venue->err = *own;
	for (u32 rank = 1; rank < venue->ranks && !ret; rank++) {
		if (!rkp_survey_from_json(rkp_json_at(replies, rank), &venue->seats[rank].survey,
					  &theirs))
			ret = rkp_session_misspoke(session, rank);
		else if (outweighs(&theirs, &venue->err))
			rkp_problem_at(session, rank, &theirs, &venue->err);
	}
	json_object_put(replies);
	return ret || venue->err.outcome ? -1 : 0;
}

static int survey(struct rkp_session *session, struct rkp_venue *venue)
{
	const struct rkp_config *request = venue->request;
	struct rkp_spec spec = rkp_small_spec(venue, 2);
	struct rkp_survey *own = &venue->seats[0].survey;
	struct rkp_err err;
	struct rkp_job_args order;

	spec.lanes = request->spec.lanes;
	spec.user.no_gpu = request->spec.user.no_gpu;
	/* That has each rank look for its providers. */
	if (request->memtype || rkp_spec_needs_allocator(&request->spec))
		spec.mem.recvmem = RDMAKPERF_MEMORY_SHARED;
	spec.queue.inline_size = rkp_given(request, INLINE_SIZE) ? request->spec.queue.inline_size :
				 request->inline_limit		 ?:
								   RKP_DEFAULT_INLINE;
	if (!assign_cpus(venue, 0))
		rkp_choose_cpus(rkp_port_at(venue, 0)->device, 0, spec.lanes, own->cpus);
	for (u32 rank = 1; rank < venue->ranks; rank++)
		order_survey(session, venue, rank, &spec);
	order = rkp_own_order(venue, &spec);
	rkp_survey(&order, own, &err);
	return take_surveys(session, venue, &err);
}

static void sum_up(const struct rkp_session *session, struct rkp_venue *venue)
{
	cpu_set_t *taken = rkp_nofail(calloc(session->nr_hosts, sizeof(*taken)));

	for (u32 rank = 0; rank < venue->ranks; rank++) {
		const struct rkp_survey *found = &venue->seats[rank].survey;
		cpu_set_t *there = &taken[session->members[rank].host];

		rkp_common_narrow(&venue->common, &found->caps, found->max_inline);
		venue->common.realtime |= found->realtime;
		venue->common.lacks_device_memory |= !rkp_has_device_memory(&found->caps);
		for (u32 lane = 0; lane < venue->request->spec.lanes; lane++) {
			venue->crowded |= CPU_ISSET(found->cpus[lane], there);
			CPU_SET(found->cpus[lane], there);
		}
	}
	free(taken);
	rkp_divide_limits(session, venue);
}

static void settle(struct rkp_session *session, struct rkp_venue *venue, struct listing *listing)
{
	if (rkp_check_local_jobs(session, venue, &venue->err))
		return;
	if (rkp_backend_at(venue, 0)->no_device ?
		    rkp_session_join(session) :
		    list_ports(session, venue, listing) || choose_ports(session, venue, listing))
		return;
	venue->placed = true;
	if (!settle_link(venue) && !survey(session, venue))
		sum_up(session, venue);
}

/* What stands in the way of one variant is its own problem. Fails only if the group does. */
int rkp_settle_venues(struct rkp_session *session)
{
	struct listing *listing = rkp_nofail(calloc(1, sizeof(*listing)));

	/* Launched ranks are waiting to hear how it ends, whatever happens here. */
	if (session->request->launcher)
		rkp_session_join(session);
	for (unsigned int i = 0; i < session->request->nr_variants && !session->err.outcome; i++) {
		settle(session, &session->venues[i], listing);
		if (rkp_interrupted())
			rkp_err_set(&session->err, RKP_INTERRUPTED, "interrupted");
	}
	json_object_put(listing->replies);
	free(listing);
	return session->err.outcome ? -1 : 0;
}
