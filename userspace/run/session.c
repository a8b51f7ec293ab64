// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "group/tcp.h"
#include "run/cpus.h"
#include "run/session.h"

static bool parse_ports(struct json_object *reply, struct rkp_ports *ports,
			struct rkp_problem *problem)
{
	struct json_object *rows = rkp_json_get(reply, "ports"), *row;

	if (!rkp_json_to_problem(reply, problem) || rkp_json_length(rows) > RKP_MAX_PORTS)
		return false;
	rkp_json_for_each(row, i, rows)
		if (!rkp_json_to_record(row, &rkp_port_record, &ports->rows[ports->count++]))
			return false;
	return ports->count || problem->outcome;
}

static int fetch_ports(struct rkp_session *session)
{
	struct json_object *request = rkp_json_object(), *reply;
	struct rkp_problem theirs;
	bool understood;

	rkp_json_put_u64(request, "pkey", session->request->pkey);
	reply = rkp_group_ask(&session->group, RKP_MSG_PORTS, request);
	understood = parse_ports(reply, &session->ports[1], &theirs);
	json_object_put(reply);
	if (!understood)
		return rkp_session_misspoke(session);
	if (theirs.outcome)
		return rkp_problem(&session->problem, RKP_UNSUPPORTED, "at %s, %s",
				   session->group.peer, theirs.text);
	return 0;
}

static int choose_places(struct rkp_session *session)
{
	const struct rkp_request *request = session->request;
	u8 control_ip[RKP_ADDRESS_SIZE] = {};
	struct rkp_choice choice = {
		.ports = { &session->ports[0], &session->ports[1] },
		.wishes = request->wishes,
		.names = { "this machine", request->host ? session->group.peer : "this machine" },
		.control_ip = request->host ? control_ip : NULL,
		.route_to = rkp_route_to,
		.pkey = request->pkey,
		.needs_ip = request->spec.rdma_cm,
	};

	rkp_tcp_peer(session->group.fd, control_ip);
	return rkp_choose_ports(&choice, session->chosen, &session->problem);
}

static int settle_link(struct rkp_session *session)
{
	const struct rkp_port *const *chosen = session->chosen;
	const struct rkp_port *narrower = chosen[chosen[1]->active_mtu < chosen[0]->active_mtu];
	const struct rkp_request *request = session->request;
	struct rkp_common *common = &session->common;

	common->mtu = narrower->active_mtu;
	common->software = chosen[0]->software_provider || chosen[1]->software_provider;
	common->caps.iwarp = chosen[0]->link == RKP_LINK_IWARP;
	if (!is_power_of_2(common->mtu))
		return rkp_session_misspoke(session);
	if (rkp_given(request, MTU) && request->spec.mtu > common->mtu)
		return rkp_problem(&session->problem, RKP_UNSUPPORTED,
				   "the MTU %u is more than %s port %u has: the limit is %u",
				   request->spec.mtu, narrower->device, narrower->port,
				   common->mtu);
	if (common->caps.iwarp && (rkp_given(request, MTU) || rkp_given(request, SL) ||
				   request->spec.connection != RDMAKPERF_TRANSPORT_RC))
		return rkp_problem(&session->problem, RKP_UNSUPPORTED,
				   "iWARP runs over TCP: it has only RC, and no -m or -S");
	return 0;
}

/* One small message on one QP, connected as the tests will be. */
struct rkp_spec rkp_session_small_spec(const struct rkp_session *session)
{
	struct rkp_spec spec =
		rkp_tune(session->request, &session->common, RDMAKPERF_TEST_SEND_LAT, 0);

	spec.size = 1;
	spec.iterations = 1;
	spec.duration_ns = 0;
	spec.warmup = 0;
	spec.qps = 1;
	spec.tx_depth = 1;
	spec.rx_depth = 1;
	spec.post_list = 1;
	spec.cq_mod = 1;
	spec.outs = 1;
	spec.inline_size = 0;
	spec.rate = 0;
	spec.interval_ns = 0;
	spec.bidirectional = false;
	spec.verify = false;
	spec.inject = RDMAKPERF_INJECT_NONE;
	return spec;
}

/* NULL if none could be chosen. */
static const struct rkp_port *port_of(const struct rkp_session *session, unsigned int variant,
				      u32 rank)
{
	return session->request->variants[variant].backends[rank]->null_path ?
		       &rkp_null_port :
		       session->chosen[rank];
}

static struct rkp_order own_order(const struct rkp_session *session, unsigned int variant,
				  const struct rkp_spec *spec)
{
	struct rkp_order order = { session->request->variants[variant].backends[0],
				   *spec,
				   rkp_port_place(port_of(session, variant, 0), 0),
				   {} };

	memcpy(order.cpus, session->surveys[variant][0].cpus, sizeof(order.cpus));
	return order;
}

/* With no CPUs, the peer chooses them. */
static struct json_object *peer_order(const struct rkp_session *session, unsigned int variant,
				      const struct rkp_spec *spec, u32 nr_cpus)
{
	struct json_object *body = rkp_json_object();

	rkp_json_put_text(body, "backend", session->request->variants[variant].backends[1]->name);
	if (session->chosen[1])
		rkp_json_put_u64(body, "row", session->chosen[1] - session->ports[1].rows);
	rkp_json_put(body, "cpus", rkp_cpus_to_json(session->surveys[variant][1].cpus, nr_cpus));
	rkp_json_put(body, "spec", rkp_json_from_record(&rkp_spec_record, spec));
	return body;
}

static void assign_cpus(struct rkp_session *session, unsigned int variant)
{
	const struct rkp_request *request = session->request;
	struct rkp_survey *ends = session->surveys[variant];
	u32 lanes = request->spec.lanes;

	if (!request->nr_cpus)
		rkp_choose_cpus(port_of(session, variant, 0)->device, 0, lanes, ends[0].cpus);
	for (u32 i = 0; request->nr_cpus && i < 2 * lanes; i++)
		ends[i / lanes].cpus[i % lanes] = request->cpus[i % request->nr_cpus];
}

static int survey_variant(struct rkp_session *session, unsigned int variant)
{
	const struct rkp_request *request = session->request;
	struct rkp_survey *surveys = session->surveys[variant];
	struct rkp_spec spec = rkp_session_small_spec(session);
	struct json_object *reply;
	struct rkp_order order;
	bool understood;

	spec.inline_size = rkp_given(request, INLINE_SIZE) ? request->spec.inline_size :
							     RKP_DEFAULT_INLINE;
	assign_cpus(session, variant);
	order = own_order(session, variant, &spec);
	rkp_survey(&order, &surveys[0]);
	reply = rkp_group_ask(&session->group, RKP_MSG_SURVEY,
			      peer_order(session, variant, &spec,
					 request->nr_cpus ? spec.lanes : 0));
	understood = rkp_survey_from_json(reply, &surveys[1]);
	json_object_put(reply);
	if (!understood)
		return rkp_session_misspoke(session);
	if (!surveys[0].problem.outcome && !surveys[1].problem.outcome)
		for (int rank = 0; rank < 2; rank++)
			rkp_common_narrow(&session->common, &surveys[rank].caps,
					  surveys[rank].max_inline);
	return 0;
}

static bool needs_a_device(const struct rkp_request *request)
{
	for (unsigned int i = 0; i < request->nr_variants; i++)
		if (!request->variants[i].backends[0]->null_path)
			return true;
	return false;
}

int rkp_session_open(struct rkp_session *session, const struct rkp_request *request)
{
	int ret;

	session->request = request;
	session->common = rkp_unlimited;
	session->nr_hosts = 1;
	rkp_describe_host(&session->hosts[0]);
	ret = needs_a_device(request) &&
	      rkp_ports_list(&session->ports[0], request->pkey, &session->problem);
	ret = ret || rkp_session_join(session);
	if (!ret && needs_a_device(request))
		ret = fetch_ports(session) || choose_places(session) || settle_link(session);
	for (unsigned int i = 0; i < request->nr_variants && !ret; i++)
		ret = survey_variant(session, i);
	return ret ? -1 : 0;
}

static int end_admits(const struct rkp_session *session, unsigned int variant, u32 rank,
		      const struct rkp_spec *spec, struct rkp_problem *problem)
{
	const struct rkp_survey *survey = &session->surveys[variant][rank];
	u32 max_message = port_of(session, variant, rank)->max_message;
	struct rkp_objection why;
	struct rkp_layout layout;

	if (survey->problem.outcome) {
		*problem = survey->problem;
		return -1;
	}
	rkp_layout_init(&layout, spec, rank, &survey->caps);
	if (spec->inline_size > survey->max_inline)
		why = (struct rkp_objection){ RDMAKPERF_A_SPEC_INLINE_SIZE,
					      "more inline bytes than the device takes",
					      spec->inline_size, survey->max_inline };
	else if (spec->size > max_message)
		why = (struct rkp_objection){ RDMAKPERF_A_SPEC_SIZE,
					      "more bytes than the port takes in a message",
					      spec->size, max_message };
	else if (!rkp_layout_check(&layout, spec, &survey->caps, &why))
		return 0;
	return rkp_objection_problem(&why, RKP_UNSUPPORTED, problem);
}

/* Whether both ends of a variant can run @spec. */
int rkp_session_admits(const struct rkp_session *session, unsigned int variant,
		       const struct rkp_spec *spec, struct rkp_problem *problem)
{
	struct rkp_objection why;
	struct rkp_problem theirs;

	if (rkp_spec_validate(spec, &why))
		return rkp_objection_problem(&why, RKP_UNSUPPORTED, problem);
	if (end_admits(session, variant, 0, spec, problem))
		return -1;
	if (end_admits(session, variant, 1, spec, &theirs))
		return rkp_problem(problem, theirs.outcome, "%s%s",
				   session->request->host ? "at the server, " : "", theirs.text);
	return 0;
}

void rkp_session_run(struct rkp_session *session, unsigned int variant, const struct rkp_spec *spec,
		     struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct rkp_order order = own_order(session, variant, spec);

	rkp_group_send(&session->group, RKP_MSG_RUN,
		       peer_order(session, variant, spec, spec->lanes));
	rkp_rank_run(&session->group, &order, watcher, run);
}

struct json_object *rkp_session_endpoints(const struct rkp_session *session, unsigned int variant)
{
	static const char *const private_keys[] = { "ifindex", "active", "max_message" };
	struct json_object *endpoints = rkp_json_array();

	for (u32 rank = 0; rank < 2 && port_of(session, variant, rank); rank++) {
		struct json_object *end =
			rkp_json_from_record(&rkp_port_record, port_of(session, variant, rank));

		for (size_t i = 0; i < ARRAY_SIZE(private_keys); i++)
			json_object_object_del(end, private_keys[i]);
		rkp_json_put_u64(end, "rank", rank);
		rkp_json_put_u64(end, "host", session->request->host ? rank : 0);
		rkp_json_put_text(end, "backend",
				  session->request->variants[variant].backends[rank]->name);
		rkp_json_put(end, "cpus",
			     rkp_cpus_to_json(session->surveys[variant][rank].cpus,
					      session->request->spec.lanes));
		rkp_json_append(endpoints, end);
	}
	return endpoints;
}
