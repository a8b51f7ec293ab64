// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every rank but 0 is an agent, whether it is a thread, a server's child or a launched process. It
 * needs no options, and does what rank 0 asks. Only a server limits those requests, because any
 * other agent belongs to the same user as rank 0.
 */
#include "run/rank.h"

#define HELLO_TIMEOUT_NS (5 * NSEC_PER_SEC)
#define IDLE_TIMEOUT_NS (30 * NSEC_PER_SEC)

/* Whatever its own time-out, a silent client holds a server no longer than this. */
#define MAX_CLIENT_TIMEOUT_NS (60 * NSEC_PER_SEC)

struct agent {
	struct rkp_group *group;
	const struct rkp_server_options *server; /* or NULL */
	struct rkp_err *status;
	u64 end_ns; /* when --max-time expires */
	u32 rank;
	struct rkp_ports ports; /* from the last listing */
	struct rkp_job_args variants[RKP_MAX_VARIANTS]; /* from each query; a run sets the spec */
};

/* Sets a server's deadline to --max-time, or to the time-out @name if that expires sooner. */
static void set_deadline(struct agent *agent, u64 timeout_ns, const char *name)
{
	struct rkp_group *group = agent->group;

	if (!agent->server || rkp_interrupted())
		return;
	if (timeout_ns && rkp_clock_ns() + timeout_ns < agent->end_ns) {
		group->deadline_ns = rkp_clock_ns() + timeout_ns;
		rkp_err_set(&group->deadline_err, RKP_ERROR, "%s: %s time-out (%llu s)",
			    group->connections->peer, name, timeout_ns / NSEC_PER_SEC);
	} else {
		group->deadline_ns = agent->end_ns;
		rkp_err_set(&group->deadline_err, RKP_ERROR,
			    "the session exceeded its time limit (%g s); "
			    "raise the server's --max-time",
			    (double)agent->server->max_time_ns / NSEC_PER_SEC);
	}
}

static int receive_hello(struct agent *agent, u64 server_id)
{
	struct rkp_message msg = { .type = RKP_MSG_HOST, .host.server_id = server_id };
	u64 timeout_ns, min_timeout_ns = rkp_spec_record.fields[RDMAKPERF_A_SPEC_TIMEOUT_NS].min;
	struct rkp_group *group = agent->group;
	int ret;

	set_deadline(agent, HELLO_TIMEOUT_NS, "hello");
	rkp_host_query(&msg.host.host);
	rkp_group_send(group, 0, &msg);
	ret = rkp_group_receive(group, &msg);
	if (ret)
		return ret;
	if (msg.type != RKP_MSG_HELLO || !msg.hello.rank || msg.hello.rank >= RDMAKPERF_MAX_RANKS) {
		rkp_message_release(&msg);
		return rkp_group_protocol_error(group, 0);
	}

	timeout_ns = msg.hello.timeout_ns;
	if (agent->server)
		timeout_ns = min(max(timeout_ns, min_timeout_ns), MAX_CLIENT_TIMEOUT_NS);
	agent->rank = msg.hello.rank;
	group->connections->timeout_ns = timeout_ns;
	group->connections->heartbeats = timeout_ns != 0;
	return 0;
}

/* The client's device name is only compared with those that exist. */
static int handle_ports(struct agent *agent, const struct rkp_msg_ports *request)
{
	struct rkp_message reply = { .type = RKP_MSG_PORTS_REPLY, .ports_reply = {} };

	/* With a thread for each of many ranks, listing the ports for all would take seconds. */
	if (rkp_interrupted())
		return rkp_err_set(agent->status, RKP_INTERRUPTED, "interrupted");
	rkp_ports_query(request->backend, request->device, request->pkey,
			agent->server ? agent->server->port_filter : NULL, &agent->ports,
			&reply.ports_reply.err);
	reply.ports_reply.list = (struct rkp_port_list){ agent->ports.rows, agent->ports.count };
	rkp_group_send(agent->group, 0, &reply);
	return 0;
}

int rkp_server_check_limits(const struct rkp_server_options *server,
			    const struct rkp_job_args *args, struct rkp_err *err)
{
	struct rkp_setup setup;
	u64 memory;

	if (!server)
		return 0;
	rkp_setup_init(&setup, &args->spec, args->place.rank, &(struct rkp_caps){});
	memory = rkp_setup_memory(&setup) * rkp_spec_nr_lanes(&args->spec, args->place.rank);
	if (memory > server->max_memory)
		return rkp_err_set(
			err, RKP_ERROR,
			"the test needs %llu KiB, and the server's --max-memory is %llu KiB",
			DIV_ROUND_UP(memory, SZ_1K), server->max_memory / SZ_1K);
	if (args->spec.duration_ns > server->max_time_ns)
		return rkp_err_set(err, RKP_ERROR,
				   "the test takes %g s, and the server's --max-time is %g s",
				   (double)args->spec.duration_ns / NSEC_PER_SEC,
				   (double)server->max_time_ns / NSEC_PER_SEC);
	return 0;
}

/* A query opens only one QP, so every agent acts as rank 1 of two ranks. */
static int handle_query(struct agent *agent, const struct rkp_msg_query *query)
{
	struct rkp_message reply = { .type = RKP_MSG_QUERY_REPLY, .query_reply = {} };
	struct rkp_job_args *args = &agent->variants[query->variant];
	const struct rkp_port *port = &rkp_null_port;
	const struct rkp_spec *spec = &query->spec;
	struct rkp_spec_error why;

	if (rkp_spec_validate(spec, &why) || spec->qps * rkp_spec_nr_peers(spec, 1) != 1)
		return rkp_group_protocol_error(agent->group, 0);
	/* The client only picks a row of this rank's list, so none of its text reaches a path. */
	if (!query->backend->no_device) {
		if (query->row >= agent->ports.count)
			return rkp_group_protocol_error(agent->group, 0);
		port = &agent->ports.rows[query->row];
	}

	*args = (struct rkp_job_args){ .backend = query->backend, .spec = *spec };
	args->place = rkp_port_place(port, 1);
	memcpy(args->place.gpu, query->gpu, sizeof(query->gpu));
	if (agent->server && agent->server->gpu)
		snprintf(args->place.gpu, sizeof(args->place.gpu), "%s", agent->server->gpu);
	args->place.quirks = query->quirks;
	args->place.no_quirks = query->no_quirks;
	args->device_inode = rkp_device_inode(port->device);
	args->netdev_mtu = rkp_netdev_mtu(port->ifindex);
	if (query->cpus.count >= spec->lanes)
		memcpy(args->cpus, query->cpus.cpus, sizeof(args->cpus));
	else
		rkp_cpus_choose(port->device, query->local_rank % RDMAKPERF_MAX_RANKS * spec->lanes,
				spec->lanes, args->cpus);
	/* A flood keeps a port that is down, so that it can name its pairs. No job runs there. */
	if (rkp_port_is_down(port))
		args->backend = NULL;
	else if (!rkp_server_check_limits(agent->server, args, &reply.query_reply.err))
		rkp_endpoint_query(args, &reply.query_reply.attr, &reply.query_reply.err);
	rkp_driver_read("", port, &reply.query_reply.attr.driver);
	rkp_group_send(agent->group, 0, &reply);
	return 0;
}

static int handle_run(struct agent *agent, const struct rkp_msg_run *run)
{
	const struct rkp_server_options *server = agent->server;
	struct rkp_job_args *args = &agent->variants[run->variant];
	struct rkp_rank_result result = {};
	struct rkp_spec_error why;
	int ret = 0;

	if (rkp_spec_validate(&run->spec, &why) || !args->backend || agent->rank >= run->spec.ranks)
		return rkp_group_protocol_error(agent->group, 0);
	args->spec = run->spec;
	args->place.rank = agent->rank;
	if (server && server->check_run && !run->path_check) {
		ret = server->check_run(server->context, args, agent->status);
		if (ret)
			return ret;
	}

	/* If either check fails, the rank opens no job, and reports that as its result. */
	if (!rkp_server_check_limits(server, args, &result.err))
		rkp_cpus_claim(args->cpus, args->spec.lanes, &result.err);
	if (!rkp_nonroot_run(agent->group, args, run->collects, &result) ||
	    (result.err.outcome && rkp_interrupted())) {
		rkp_agent_find_cause(&result, agent->group, agent->status);
		ret = -ECANCELED;
	}
	rkp_port_counters_release(&result.port_counters);
	return ret;
}

static int handle_probe(struct agent *agent, const struct rkp_msg_probe *probe)
{
	struct rkp_job_args args = agent->variants[probe->variant];
	const struct rkp_spec *spec = &probe->spec;
	struct rkp_spec_error why;
	int ret;

	if (rkp_spec_validate(spec, &why) || spec->qps != 1 || !rkp_spec_test(spec)->basic ||
	    rkp_spec_test(spec)->pattern != RKP_PATTERN_PING_PONG || !probe->rounds ||
	    probe->rounds > RKP_MAX_PROBE_ROUNDS || agent->rank >= probe->ranks ||
	    probe->ranks > RDMAKPERF_MAX_RANKS)
		return rkp_group_protocol_error(agent->group, 0);

	/* The jobs of a batch need as much memory as that many lanes. */
	args.spec = *spec;
	args.spec.lanes = probe->rounds;
	ret = rkp_server_check_limits(agent->server, &args, agent->status);
	if (ret)
		return ret;
	args.spec = *spec;
	return rkp_nonroot_probe(agent->group, &args, agent->rank, probe);
}

bool rkp_agent_run(struct rkp_group *group, const struct rkp_server_options *server, u64 server_id,
		   struct rkp_err *status)
{
	struct agent *agent = rkp_nofail(calloc(1, sizeof(*agent)));
	struct rkp_message request;
	bool is_client;
	int ret;

	*status = (struct rkp_err){};
	agent->group = group;
	agent->server = server;
	agent->status = status;
	if (server)
		agent->end_ns = rkp_clock_ns() + server->max_time_ns;

	ret = receive_hello(agent, server_id);
	is_client = !ret || group->connections->version_mismatch;
	while (!ret) {
		set_deadline(agent, IDLE_TIMEOUT_NS, "idle");
		if (rkp_group_receive(group, &request))
			break;
		set_deadline(agent, 0, NULL);
		if (request.type == RKP_MSG_PORTS)
			ret = handle_ports(agent, &request.ports);
		else if (request.type == RKP_MSG_QUERY)
			ret = handle_query(agent, &request.query);
		else if (request.type == RKP_MSG_RUN)
			ret = handle_run(agent, &request.run);
		else if (request.type == RKP_MSG_PROBE)
			ret = handle_probe(agent, &request.probe);
		else if (request.type != RKP_MSG_NOTE)
			ret = rkp_group_protocol_error(group, 0);
		else if (server && server->take_note)
			ret = server->take_note(server->context, request.note, status);
		rkp_message_release(&request);
	}
	if (!status->outcome)
		*status = group->lost->err;
	free(agent);
	return is_client;
}

void *rkp_agent_thread(void *group)
{
	struct rkp_err status;

	rkp_agent_run(group, NULL, 0, &status);
	rkp_group_close(group, &status);
	free(group);
	return NULL;
}

/* A launched rank exits as rank 0 does, and prints only what rank 0 cannot know. */
int rkp_agent_run_launched(const struct rkp_launcher *launcher, u64 timeout_ns)
{
	struct rkp_group group;
	struct rkp_err status;

	if (!rkp_bootstrap_join(launcher, timeout_ns, &group, &status))
		rkp_agent_run(&group, NULL, 0, &status);
	if (!group.connections->got_bye && status.outcome != RKP_INTERRUPTED)
		rkp_log("rank %u: %s", launcher->rank, status.text);
	rkp_group_close(&group, &status);
	return rkp_exit_status(status.outcome);
}
