// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connects the ranks, chooses the port and CPUs of each endpoint, and queries its device. */
#include "backends/memory/memory.h"
#include "group/perftest.h"
#include "run/session.h"

/* With -R or -z a stock server never listens on TCP, so the wait for one is short. */
#define CM_CONNECT_NS (3 * NSEC_PER_SEC)

/* The other ranks' ports as last listed, which the next variant can often use too. */
struct remote_ports {
	const struct rkp_placement *listed_for; /* or NULL */
	struct rkp_message *replies; /* by rank */
	u32 ranks;
};

int rkp_session_err_at(const struct rkp_session *session, u32 rank, const struct rkp_err *theirs,
		       struct rkp_err *err)
{
	if (!session->host_of[rank])
		return rkp_err_set(err, theirs->outcome, "%s", theirs->text);
	/* An interrupt on another host is an error here. */
	return rkp_err_set(err, theirs->outcome == RKP_UNSUPPORTED ? RKP_UNSUPPORTED : RKP_ERROR,
			   "at %s, %s", rkp_group_connection(session->group, rank)->peer,
			   theirs->text);
}

static void connect_ranks(struct rkp_session *session)
{
	const struct rkp_config *config = session->config;
	const struct rkp_bootstrap params = {
		.ranks = session->ranks,
		.timeout_ns = config->spec.timeout_ns,
		.launcher = config->launcher,
		.hosts = config->nr_hosts ? config->hosts : NULL,
		.tcp_port = config->tcp_port,
		.source = config->perftest.source,
		.opening = config->perftest.enabled ? &config->perftest.opening : NULL,
		.connect_ns = config->perftest.asks_for_cm && !rkp_given(config, TIMEOUT_NS) ?
				      CM_CONNECT_NS :
				      0,
		.busy_timeout = rkp_given(config, TIMEOUT_NS),
		.thread_main = rkp_agent_thread,
	};
	struct rkp_group *group = config->launcher ? &config->launcher->group : &session->own_group;

	session->group = config->perftest.accepted ?: group;
	if (config->perftest.accepted)
		return;
	if (rkp_bootstrap_connect(&params, group, &session->err)) {
		if (config->perftest.asks_for_cm && !group->count)
			rkp_err_append(&session->err, RKP_PERFTEST_NO_CM_HINT);
	} else if (config->perftest.opening.flags & RKP_OPENING_NEEDS_PERFTEST &&
		   !group->connections->raw) {
		rkp_err_set(&session->err, RKP_UNSUPPORTED,
			    "this test needs the same ib_* command as its server");
	}
	for (u32 i = 0; i < group->count && group->connections[i].has_host; i++) {
		const struct rkp_host *host = &group->connections[i].host.host;
		/* A launcher may put many ranks on one host. A server is taken to have its own. */
		u32 index = config->nr_hosts ? session->nr_hosts : 0;

		while (index < session->nr_hosts &&
		       strcmp(session->hosts[index].name, host->name) != 0)
			index++;
		if (index == session->nr_hosts)
			session->hosts[session->nr_hosts++] = *host;
		session->host_of[i + 1] = index;
	}
}

bool rkp_session_was_refused(const struct rkp_session *session)
{
	const struct rkp_group *group = session->group;

	return group &&
	       (!group->count || (!group->connections->has_host && !group->connections->raw));
}

u32 rkp_session_local_rank(const struct rkp_session *session, u32 rank)
{
	u32 count = 0;

	for (u32 other = 0; other < rank; other++)
		if (session->host_of[other] == session->host_of[rank])
			count++;
	return count;
}

bool rkp_config_has_flood(const struct rkp_config *config)
{
	for (unsigned int i = 0; i < config->nr_tests; i++)
		if (rkp_tests[config->tests[i]].flood)
			return true;
	return false;
}

/* Returns the only device that the ranks of @end need to list, or "". */
static const char *device_to_list(const struct rkp_variant *variant, u32 end)
{
	return variant->devices[end].count ? "" : variant->selectors[end].device;
}

static struct rkp_port_selector selector_of(const struct rkp_session *session,
					    const struct rkp_variant *variant, u32 rank)
{
	const struct rkp_device_list *list = &variant->devices[rank ? 1 : 0];
	struct rkp_port_selector selector = variant->selectors[rank ? 1 : 0];

	if (list->count)
		memcpy(selector.device,
		       list->names[rkp_session_local_rank(session, rank) % list->count],
		       sizeof(selector.device));
	return selector;
}

static bool has_same_ports(const struct rkp_placement *a, const struct rkp_placement *b)
{
	const struct rkp_variant *x = a->variant, *y = b->variant;

	for (u32 end = 0; end < 2; end++)
		if (x->backends[end]->list_ports != y->backends[end]->list_ports ||
		    strcmp(device_to_list(x, end), device_to_list(y, end)) != 0)
			return false;
	return a->config->pkey == b->config->pkey && a->ranks == b->ranks;
}

static int list_remote_ports(struct rkp_session *session, const struct rkp_placement *placement,
			     struct remote_ports *remote)
{
	const struct rkp_variant *variant = placement->variant;
	struct rkp_message request = {
		.type = RKP_MSG_PORTS,
		.ports = { .backend = variant->backends[1], .pkey = placement->config->pkey },
	};

	if (remote->listed_for && has_same_ports(remote->listed_for, placement))
		return 0;
	snprintf(request.ports.device, RKP_NAME_SIZE, "%s", device_to_list(variant, 1));
	rkp_group_broadcast(session->group, placement->ranks, &request);
	rkp_messages_free(remote->replies, remote->ranks);
	remote->listed_for = placement;
	remote->ranks = placement->ranks;
	remote->replies = rkp_group_gather(session->group, remote->ranks, RKP_MSG_PORTS_REPLY);
	return remote->replies ? 0 : rkp_group_error(session->group, &session->err);
}

/* Chooses a port of @end without regard to the other end, whose port is down. */
static int choose_alone(const struct rkp_port_choice *choice, int end,
			const struct rkp_port **chosen, struct rkp_err *err)
{
	const struct rkp_port_selector selectors[2] = { choice->selectors[end],
							choice->selectors[end] };
	struct rkp_port_choice alone = *choice;

	alone.ports[0] = choice->ports[end];
	alone.ports[1] = choice->ports[end];
	alone.names[0] = choice->names[end];
	alone.selectors = selectors;
	alone.control_ip = NULL;
	return rkp_ports_choose(&alone, chosen, err);
}

/* A flood takes a port that is down if the rank has no other, in order to name all dead pairs. */
static bool take_port_down(struct rkp_placement *placement, const struct rkp_port_choice *choice,
			   u32 rank)
{
	const struct rkp_port *down = rkp_ports_find_down(choice, rank ? 1 : 0);

	if (!down || !rkp_config_has_flood(placement->config))
		return false;
	placement->endpoints[rank].port = *down;
	placement->endpoints[rank].port_row = down - choice->ports[rank ? 1 : 0].rows;
	placement->has_port_down = true;
	return true;
}

/*
 * The first two ranks whose ports are up, as a rule ranks 0 and 1, choose together. The ports of
 * the others are chosen to match.
 */
static int choose_ports(struct rkp_session *session, struct rkp_placement *placement,
			const struct rkp_ports *local, struct remote_ports *remote)
{
	struct rkp_port_selector selectors[2] = { selector_of(session, placement->variant, 0) };
	struct rkp_endpoint *endpoints = placement->endpoints;
	struct rkp_port_choice choice = {
		.ports[0] = { local->rows, local->count },
		.selectors = selectors,
		.names[0] = "this machine",
		.route_to = rkp_route_to,
		.failed = placement->failed_paths,
		.nr_failed = placement->nr_failed_paths,
		.pkey = placement->config->pkey,
		.needs_ip = placement->config->spec.conn.rdma_cm,
	};
	const struct rkp_port *chosen[2] = {};
	bool own_is_down;
	int ret;

	ret = list_remote_ports(session, placement, remote);
	if (ret)
		return ret;
	own_is_down = take_port_down(placement, &choice, 0);

	for (u32 rank = 1; rank < placement->ranks; rank++) {
		const struct rkp_connection *conn = rkp_group_connection(session->group, rank);
		const struct rkp_msg_ports_reply *reply = &remote->replies[rank].ports_reply;
		u8 control_ip[RKP_ADDRESS_SIZE] = {};
		bool is_first = !chosen[0];

		if (reply->err.outcome) {
			/* Another back end may find a port where this one has found none. */
			remote->listed_for = NULL;
			return rkp_session_err_at(session, rank, &reply->err, &placement->err);
		}
		if (!reply->list.count) {
			rkp_group_protocol_error(session->group, rank);
			return rkp_group_error(session->group, &session->err);
		}

		rkp_tcp_peer_address(conn->fd, control_ip);
		selectors[1] = selector_of(session, placement->variant, rank);
		choice.ports[1] = reply->list;
		choice.names[1] = session->host_of[rank] ? conn->peer : "this machine";
		choice.control_ip = session->host_of[rank] ? control_ip : NULL;
		if (take_port_down(placement, &choice, rank))
			continue;
		if (is_first && own_is_down) {
			ret = choose_alone(&choice, 1, chosen, &placement->err);
			selectors[0] = selectors[1];
			choice.names[0] = choice.names[1];
		} else {
			ret = rkp_ports_choose(&choice, chosen, &placement->err);
		}
		if (ret)
			return ret;

		endpoints[rank].port = *chosen[1];
		endpoints[rank].port_row = chosen[1] - reply->list.rows;
		if (!own_is_down)
			rkp_ports_list_passed_over(&choice, chosen, 1, is_first,
						   &endpoints[rank].passed_over);
		if (is_first && !own_is_down) {
			endpoints[0].port = *chosen[0];
			rkp_ports_list_passed_over(&choice, chosen, 0, true,
						   &endpoints[0].passed_over);
		}
		choice.ports[0] = (struct rkp_port_list){ chosen[0], 1 };
	}
	if (chosen[0] || own_is_down)
		return 0;

	ret = choose_alone(&choice, 0, chosen, &placement->err);
	if (!ret)
		endpoints[0].port = *chosen[0];
	return ret;
}

/* Sets the constraints that follow from the ports, and checks the user's options against them. */
static int check_link(struct rkp_placement *placement)
{
	struct rkp_constraints *constraints = &placement->constraints;
	const struct rkp_port *lowest = &placement->endpoints[0].port;
	const struct rkp_config *config = placement->config;

	for (u32 rank = 0; rank < placement->ranks; rank++) {
		const struct rkp_port *port = &placement->endpoints[rank].port;

		if (rkp_port_is_down(lowest) ||
		    (port->active_mtu < lowest->active_mtu && !rkp_port_is_down(port)))
			lowest = port;
		if (port->software_provider)
			constraints->software = true;
	}
	constraints->mtu = lowest->active_mtu;
	constraints->caps.iwarp = lowest->link == RKP_LINK_IWARP;

	if (rkp_given(config, MTU) && config->spec.conn.mtu > lowest->active_mtu &&
	    lowest->link != RKP_LINK_NONE)
		return rkp_err_set(&placement->err, RKP_UNSUPPORTED,
				   "MTU %u exceeds the active MTU of %s port %u: the limit is %u",
				   config->spec.conn.mtu, lowest->device, lowest->port,
				   lowest->active_mtu);
	if (constraints->caps.iwarp && (rkp_given(config, MTU) || rkp_given(config, SL) ||
					config->spec.conn.connection != RDMAKPERF_TRANSPORT_RC))
		return rkp_err_set(&placement->err, RKP_UNSUPPORTED,
				   "iWARP runs over TCP: it has only RC, and no -m or -S");
	return 0;
}

struct rkp_spec rkp_probe_spec(const struct rkp_placement *placement, u32 ranks)
{
	const struct rkp_config *config = placement->config;
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	if (ranks > 2)
		spec.test = RDMAKPERF_TEST_FLOOD_PUT;
	else if (placement->endpoints[0].backend->writes_only)
		spec.test = RDMAKPERF_TEST_WRITE_IMM_LAT;
	else
		spec.test = RDMAKPERF_TEST_SEND_LAT;
	spec.ranks = ranks;
	spec.no_self = ranks > 2;
	spec.size = sizeof(u64);
	spec.iterations = 1;
	spec.warmup = 0;
	spec.queue.tx_depth = 1;
	spec.queue.rx_depth = 1;
	spec.poll = RDMAKPERF_POLL_YIELD;

	spec.conn = rkp_default_conn(config, &placement->constraints);
	/* The probe posts no reads, and the user's -o may be more than the device allows. */
	spec.conn.outs = rkp_spec_record.fields[RDMAKPERF_A_SPEC_OUTS].initial;
	spec.timeout_ns = config->spec.timeout_ns;
	spec.user.use_old_post_send = config->spec.user.use_old_post_send;
	spec.seed = config->spec.seed;
	/* A device that has no fast registration can still send with the local DMA lkey. */
	spec.lkey = config->spec.lkey;
	return spec;
}

/* Copies the CPUs that --cpu names for the lanes of @rank, and returns how many: all or none. */
static u32 named_cpus(const struct rkp_config *config, u32 rank, u32 *cpus)
{
	u32 count = config->nr_cpus ? config->spec.lanes : 0;

	for (u32 lane = 0; lane < count; lane++)
		cpus[lane] = config->cpus[(rank * count + lane) % config->nr_cpus];
	return count;
}

static int query_endpoints(struct rkp_session *session, struct rkp_placement *placement)
{
	struct rkp_message request = { .type = RKP_MSG_QUERY, .query.variant = placement->index };
	struct rkp_endpoint *own = &placement->endpoints[0];
	const struct rkp_config *config = placement->config;
	struct rkp_spec *spec = &request.query.spec;
	struct rkp_job_args *args = &placement->own_args;
	struct rkp_err *err = &placement->err;
	struct rkp_message *replies;

	*spec = rkp_probe_spec(placement, 2);
	spec->lanes = config->spec.lanes;
	spec->user.no_gpu = config->spec.user.no_gpu;
	/* A rank looks for allocators of device and shared memory only if the spec needs one. */
	if (config->memtype || rkp_spec_needs_allocator(&config->spec))
		spec->mem.recvmem = RDMAKPERF_MEMORY_SHARED;
	if (rkp_given(config, INLINE_SIZE))
		spec->queue.inline_size = config->spec.queue.inline_size;
	else
		spec->queue.inline_size = config->inline_limit ?: RKP_DEFAULT_INLINE;

	*args = (struct rkp_job_args){ .backend = own->backend, .spec = *spec };
	args->place = rkp_port_place(&own->port, 0);
	memcpy(args->place.gpu, config->gpus[0], sizeof(args->place.gpu));
	args->place.quirks = config->quirks;
	args->place.no_quirks = config->no_quirks;
	request.query.quirks = config->quirks;
	request.query.no_quirks = config->no_quirks;
	args->device_inode = rkp_device_inode(own->port.device);
	args->netdev_mtu = rkp_netdev_mtu(own->port.ifindex);
	if (!named_cpus(config, 0, args->cpus))
		rkp_cpus_choose(own->port.device, 0, spec->lanes, args->cpus);
	for (u32 rank = 1; rank < placement->ranks; rank++) {
		request.query.backend = placement->endpoints[rank].backend;
		request.query.row = placement->endpoints[rank].port_row;
		/* A server may be on the client's machine, so it leaves rank 0's CPUs free. */
		request.query.local_rank =
			rkp_session_local_rank(session, rank) + (config->nr_hosts ? 1 : 0);
		request.query.cpus.count = named_cpus(config, rank, request.query.cpus.cpus);
		memcpy(request.query.gpu, config->gpus[rank % (config->nr_gpus ?: 1)],
		       sizeof(request.query.gpu));
		rkp_group_send(session->group, rank, &request);
	}
	if (rkp_port_is_down(&own->port))
		args->backend = NULL;
	else
		rkp_endpoint_query(args, &own->attr, err);
	rkp_driver_read("", &own->port, &own->attr.driver);

	replies = rkp_group_gather(session->group, placement->ranks, RKP_MSG_QUERY_REPLY);
	if (!replies)
		return rkp_group_error(session->group, &session->err);
	for (u32 rank = 1; rank < placement->ranks; rank++) {
		const struct rkp_err *theirs = &replies[rank].query_reply.err;

		placement->endpoints[rank].attr = replies[rank].query_reply.attr;
		/* The first error is kept, but "unsupported" must not hide a real one. */
		if (theirs->outcome && (!err->outcome || (err->outcome == RKP_UNSUPPORTED &&
							  theirs->outcome != RKP_UNSUPPORTED)))
			rkp_session_err_at(session, rank, theirs, err);
	}
	rkp_messages_free(replies, placement->ranks);
	return err->outcome ? -EIO : 0;
}

/* Nothing is known of perftest's device, so the defaults take it to be like ours. */
static int place_with_perftest(struct rkp_session *session, struct rkp_placement *placement,
			       const struct rkp_ports *local)
{
	struct rkp_constraints *constraints = &placement->constraints;
	u32 mtu;

	placement->ranks = 1;
	if (rkp_perftest_open(session, placement, local, &mtu))
		return -EPROTO;
	placement->has_ports = true;
	if (check_link(placement) || query_endpoints(session, placement))
		return -EIO;
	placement->endpoints[1] = placement->endpoints[0];
	constraints->mtu = min(constraints->mtu, mtu);
	constraints->bare = true;
	return 0;
}

static int place_with_ranks(struct rkp_session *session, struct rkp_placement *placement,
			    const struct rkp_ports *local, struct remote_ports *remote)
{
	if (!placement->endpoints[0].backend->no_device &&
	    choose_ports(session, placement, local, remote))
		return -EIO;
	for (u32 rank = 0; rank < placement->ranks; rank++)
		if (placement->endpoints[rank].backend->no_device)
			placement->endpoints[rank].port = rkp_null_port;
	placement->has_ports = true;
	if (check_link(placement) || query_endpoints(session, placement) ||
	    placement->has_port_down)
		return -EIO;
	return 0;
}

/* If this fails, either the placement or the session has the error. */
static void place_variant(struct rkp_session *session, struct rkp_placement *placement,
			  const struct rkp_ports *local, struct remote_ports *remote)
{
	struct rkp_constraints *constraints = &placement->constraints;
	cpu_set_t *used;

	constraints->instruction_clock = session->hosts[0].instruction_clock;
	if (session->group->connections->raw ? place_with_perftest(session, placement, local) :
					       place_with_ranks(session, placement, local, remote))
		return;

	used = rkp_nofail(calloc(session->nr_hosts, sizeof(*used)));
	for (u32 rank = 0; rank < placement->ranks; rank++) {
		const struct rkp_endpoint_attr *attr = &placement->endpoints[rank].attr;
		cpu_set_t *used_there = &used[session->host_of[rank]];

		rkp_constraints_add_caps(constraints, &attr->caps, attr->max_inline);
		if (attr->resources.realtime && constraints->software)
			constraints->realtime = true;
		if (!attr->caps.device_memory || !(attr->caps.imports || attr->caps.stages))
			constraints->no_device_memory = true;
		for (u32 lane = 0; lane < placement->config->spec.lanes; lane++) {
			if (CPU_ISSET(attr->cpus.cpus[lane], used_there))
				placement->shares_cpus = true;
			CPU_SET(attr->cpus.cpus[lane], used_there);
		}
	}
	free(used);
	constraints->endpoints = placement->endpoints;
	rkp_limits_divide(session, placement);
}

int rkp_session_choose_again(struct rkp_session *session, struct rkp_placement *placement)
{
	const struct rkp_variant *variant = placement->variant;
	struct rkp_endpoint *endpoints = placement->endpoints;
	const struct rkp_endpoint old[2] = { endpoints[0], endpoints[1] };
	const struct rkp_constraints old_constraints = placement->constraints;
	struct remote_ports remote = {};
	struct rkp_ports *local;

	if (placement->ranks > 2 || placement->nr_failed_paths == RKP_MAX_FAILED_PATHS)
		return -ENETUNREACH;
	placement->failed_paths[placement->nr_failed_paths++] =
		(struct rkp_port_pair){ { old[0].port, old[1].port } };
	placement->shares_cpus = false;
	rkp_constraints_init(&placement->constraints);

	local = rkp_nofail(calloc(1, sizeof(*local)));
	if (!rkp_ports_query(variant->backends[0], device_to_list(variant, 0),
			     placement->config->pkey, session->config->port_filter, local,
			     &placement->err))
		place_variant(session, placement, local, &remote);
	rkp_messages_free(remote.replies, remote.ranks);
	free(local);
	if (!placement->err.outcome && !session->err.outcome && !placement->has_port_down)
		return 0;

	/* The result describes the last ports that were probed. */
	memcpy(endpoints, old, sizeof(old));
	placement->constraints = old_constraints;
	placement->err = (struct rkp_err){};
	placement->nr_failed_paths--;
	return -ENETUNREACH;
}

static bool can_continue(struct rkp_session *session)
{
	if (rkp_interrupted())
		rkp_err_set(&session->err, RKP_INTERRUPTED, "interrupted");
	return !session->err.outcome;
}

int rkp_session_open(struct rkp_session *session, const struct rkp_config *config)
{
	struct rkp_ports *local = rkp_nofail(calloc(config->nr_variants, sizeof(*local)));
	struct remote_ports remote = {};
	bool can_run_here = false;

	session->config = config;
	session->ranks = 2;
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		const struct rkp_variant *variant = &config->variants[i];
		struct rkp_placement *placement = &session->placements[i];

		placement->variant = variant;
		placement->config = variant->config;
		placement->index = i;
		placement->ranks = variant->config->spec.ranks;
		placement->endpoints =
			rkp_nofail(calloc(placement->ranks, sizeof(struct rkp_endpoint)));
		for (u32 rank = 0; rank < placement->ranks; rank++)
			placement->endpoints[rank].backend = variant->backends[rank ? 1 : 0];
		rkp_constraints_init(&placement->constraints);
		session->ranks = max(session->ranks, placement->ranks);
	}
	session->host_of = rkp_nofail(calloc(session->ranks, sizeof(*session->host_of)));
	session->hosts = rkp_nofail(calloc(session->ranks, sizeof(*session->hosts)));
	rkp_host_query(&session->hosts[session->nr_hosts++]);

	/* Launched ranks always need the outcome. A server is contacted only if a test can run. */
	if (config->launcher)
		connect_ranks(session);
	for (unsigned int i = 0; i < config->nr_variants && can_continue(session); i++) {
		struct rkp_placement *placement = &session->placements[i];
		const struct rkp_variant *variant = placement->variant;

		if (rkp_limits_check_local_jobs(session, placement, &placement->err))
			continue;
		if (i && local[i - 1].count && has_same_ports(placement - 1, placement))
			local[i] = local[i - 1];
		else if (!variant->backends[0]->no_device)
			rkp_ports_query(variant->backends[0], device_to_list(variant, 0),
					placement->config->pkey, config->port_filter, &local[i],
					&placement->err);
		if (!placement->err.outcome)
			can_run_here = true;
	}
	if (!session->group && can_run_here && can_continue(session))
		connect_ranks(session);

	for (unsigned int i = 0; i < config->nr_variants && can_continue(session); i++)
		if (session->group && !session->placements[i].err.outcome)
			place_variant(session, &session->placements[i], &local[i], &remote);
	rkp_messages_free(remote.replies, remote.ranks);
	free(local);
	return can_continue(session) ? 0 : -EIO;
}

void rkp_session_close(struct rkp_session *session, const struct rkp_err *status)
{
	rkp_perftest_close(session);
	rkp_group_close(&session->own_group, status);
	for (unsigned int i = 0; i < session->config->nr_variants; i++) {
		free(session->placements[i].dead_pairs.suspects);
		free(session->placements[i].dead_pairs.dead);
		free(session->placements[i].endpoints);
	}
	free(session->hosts);
	free(session->host_of);
}

void rkp_session_send_note(struct rkp_session *session, const char *note)
{
	if (session->perftest)
		return;
	rkp_group_send(session->group, 1,
		       &(struct rkp_message){ .type = RKP_MSG_NOTE, .note = note });
}
