// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/follower.h"
#include "engine/spec/peers.h"
#include "group/meeting.h"
#include "util.h"
#include "run/cpus.h"
#include "run/machine.h"
#include "backends/ports.h"
#include "run/rank.h"
#include "run/survey.h"
#include "run/verdict.h"

/* However patient a client is, it does not hold a server longer by falling silent. */
#define LONGEST_SILENCE_NS (60 * NSEC_PER_SEC)

struct follower {
	struct rkp_group *group;
	const struct rkp_server_options *limits;
	struct rkp_err *ending;
	u64 end_ns;
	u32 rank;
	struct rkp_ports ports; /* as listed last */
	struct rkp_job_args orders[RKP_MAX_VARIANTS]; /* as surveyed; the spec is each run's */
};

static void expire_in(struct follower *follower, u64 wait_ns, const char *what)
{
	struct rkp_group *group = follower->group;

	if (!follower->limits || rkp_interrupted())
		return;
	group->deadline_ns = follower->end_ns;
	rkp_err_set(&group->expiry, RKP_ERROR,
		    "a client may stay for %g s at most; raise the server's --max-time",
		    (double)follower->limits->max_time_ns / NSEC_PER_SEC);
	if (wait_ns && rkp_clock_ns() + wait_ns < follower->end_ns) {
		group->deadline_ns = rkp_clock_ns() + wait_ns;
		rkp_err_set(&group->expiry, RKP_ERROR, "%s %s for %llu s", group->connections->peer,
			    what, wait_ns / NSEC_PER_SEC);
	}
}

static struct json_object *make_hello(u64 server_id)
{
	struct json_object *hello = rkp_json_object();
	struct rkp_host host;

	rkp_describe_host(&host);
	rkp_json_put(hello, "host", rkp_json_from_record(&rkp_host_record, &host));
	if (server_id)
		rkp_json_put_u64(hello, "server_id", server_id);
	return hello;
}

static int greet(struct follower *follower, u64 server_id)
{
	const struct rkp_field *timeout = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_TIMEOUT_NS];
	struct rkp_group *group = follower->group;
	struct rkp_message hello;
	u64 rank, silence_ns;

	expire_in(follower, RKP_HELLO_NS, "did not introduce itself");
	rkp_group_send(group, 0, RKP_MSG_HELLO, make_hello(server_id));
	if (rkp_group_receive(group, &hello))
		return -1;
	rank = rkp_json_get_u64(hello.body, "rank");
	silence_ns = rkp_json_get_u64(hello.body, "timeout_ns");
	json_object_put(hello.body);
	if (hello.type != RKP_MSG_HELLO || !rank || rank >= RDMAKPERF_MAX_RANKS)
		return rkp_group_misspoke(group, 0);

	if (follower->limits)
		silence_ns = min(max(silence_ns, timeout->min), LONGEST_SILENCE_NS);
	follower->rank = rank;
	group->connections->silence_ns = silence_ns;
	group->connections->beating = silence_ns;
	return 0;
}

/* The device's name is only compared with those that there are. */
static int list_ports(struct follower *follower, struct json_object *request)
{
	const struct rkp_backend *backend = rkp_backend_find(rkp_json_get_text(request, "backend"));
	struct json_object *reply, *rows;
	const struct rkp_port *row;
	struct rkp_err err = {};

	if (!backend)
		return rkp_group_misspoke(follower->group, 0);
	/* With a thread for each of many ranks, to list the ports for all would take seconds. */
	if (rkp_interrupted())
		return rkp_err_set(follower->ending, RKP_INTERRUPTED, "interrupted");
	follower->ports.count = 0;
	rkp_ports_of(backend, rkp_json_get_text(request, "device"),
		     rkp_json_get_u64(request, "pkey"),
		     follower->limits ? follower->limits->port_filter : NULL, &follower->ports,
		     &err);
	reply = rkp_json_object();
	rkp_json_put_err(reply, &err);
	rows = rkp_json_put(reply, "ports", rkp_json_array());
	rkp_for_each_port(row, &follower->ports)
		rkp_json_append(rows, rkp_json_from_record(&rkp_port_record, row));
	rkp_group_send(follower->group, 0, RKP_MSG_PORTS, reply);
	return 0;
}

/* The order of the variant that @body names, with its spec; NULL if either is bad. */
static struct rkp_job_args *find_order(struct follower *follower, struct json_object *body)
{
	struct rkp_spec_error why;
	struct rkp_job_args *order;
	u64 variant;

	if (!rkp_json_to_u64(rkp_json_get(body, "variant"), &variant) ||
	    variant >= RKP_MAX_VARIANTS)
		return NULL;
	order = &follower->orders[variant];
	if (!rkp_json_to_record(rkp_json_get(body, "spec"), &rkp_spec_record, &order->spec) ||
	    rkp_spec_validate(&order->spec, &why))
		return NULL;
	return order;
}

/* The client names a row of our own list, so no name of its making reaches a path. */
static bool take_seat(struct follower *follower, struct json_object *body,
		      struct rkp_job_args *order)
{
	u32 lanes = order->spec.lanes, slot = rkp_json_get_u64(body, "slot") % RDMAKPERF_MAX_RANKS;
	u64 row = rkp_json_get_u64(body, "row");

	order->backend = rkp_backend_find(rkp_json_get_text(body, "backend"));
	if (!order->backend || (!order->backend->no_device && row >= follower->ports.count))
		return false;
	order->place = rkp_port_place(order->backend->no_device ? &rkp_null_port :
								  &follower->ports.rows[row],
				      1);
	if (rkp_cpus_from_json(rkp_json_get(body, "cpus"), order->cpus) < lanes)
		rkp_choose_cpus(order->place.device, slot * lanes, lanes, order->cpus);
	return true;
}

static int admit(struct follower *follower, const struct rkp_job_args *order, struct rkp_err *err)
{
	const struct rkp_server_options *limits = follower->limits;
	struct rkp_setup setup;
	u64 memory;

	rkp_setup_init(&setup, &order->spec, order->place.rank, &(struct rkp_caps){});
	memory = rkp_setup_memory(&setup) * rkp_spec_nr_lanes(&order->spec, order->place.rank);
	if (limits && memory > limits->max_memory)
		return rkp_err_set(
			err, RKP_ERROR,
			"the test needs %llu KiB, and the server's --max-memory is %llu KiB",
			(memory + 1023) / 1024, limits->max_memory / 1024);
	if (limits && order->spec.duration_ns > limits->max_time_ns)
		return rkp_err_set(err, RKP_ERROR,
				   "the test takes %g s, and the server's --max-time is %g s",
				   (double)order->spec.duration_ns / NSEC_PER_SEC,
				   (double)limits->max_time_ns / NSEC_PER_SEC);
	return rkp_check_cpus(order->cpus, order->spec.lanes, err);
}

/* A survey is of one QP, so every rank takes it as the second of two. */
static int take_survey(struct follower *follower, struct json_object *body)
{
	struct rkp_job_args *order = find_order(follower, body);
	struct rkp_survey survey = {};
	struct rkp_err err;

	if (!order || order->spec.qps * rkp_spec_nr_peers(&order->spec, 1) != 1 ||
	    !take_seat(follower, body, order))
		return rkp_group_misspoke(follower->group, 0);
	if (!admit(follower, order, &err))
		rkp_survey(order, &survey, &err);
	rkp_group_send(follower->group, 0, RKP_MSG_SURVEY,
		       rkp_survey_to_json(&survey, order->spec.lanes, &err));
	return 0;
}

static int take_run(struct follower *follower, struct json_object *body)
{
	const struct rkp_server_options *limits = follower->limits;
	struct rkp_job_args *order = find_order(follower, body);
	struct rkp_rank_result report = {};

	if (!order || !order->backend || follower->rank >= order->spec.ranks)
		return rkp_group_misspoke(follower->group, 0);
	order->place.rank = follower->rank;
	if (limits && limits->check_run && !rkp_json_get_bool(body, "path_check") &&
	    limits->check_run(limits->context, order, follower->ending))
		return -1;
	admit(follower, order, &report.err);
	rkp_run_as_spoke(follower->group, order, &report);
	if (report.received && !(report.err.outcome && rkp_interrupted()))
		return 0;
	rkp_reach_verdict_alone(&report, follower->group, follower->ending);
	return -1;
}

static int take_request(struct follower *follower, const struct rkp_message *request)
{
	switch (request->type) {
	case RKP_MSG_PORTS:
		return list_ports(follower, request->body);
	case RKP_MSG_SURVEY:
		return take_survey(follower, request->body);
	case RKP_MSG_RUN:
		return take_run(follower, request->body);
	case RKP_MSG_NOTE:
		if (!follower->limits || !follower->limits->take_note)
			return 0;
		return follower->limits->take_note(follower->limits->context,
						   json_object_to_json_string(request->body),
						   follower->ending);
	default:
		return rkp_group_misspoke(follower->group, 0);
	}
}

static void serve_requests(struct follower *follower)
{
	struct rkp_message request;
	int ret;

	do {
		expire_in(follower, RKP_IDLE_NS, "asked for nothing");
		if (rkp_group_receive(follower->group, &request))
			return;
		expire_in(follower, 0, NULL);
		ret = take_request(follower, &request);
		json_object_put(request.body);
	} while (!ret);
}

/*
 * Serve one client to the end. @limits is NULL unless this is a server, since any
 * other rank is the client's own. Returns whether it was an rdmakperf at all.
 */
bool rkp_follow(struct rkp_group *group, const struct rkp_server_options *limits, u64 server_id,
		struct rkp_err *ending)
{
	struct follower *follower = rkp_nofail(calloc(1, sizeof(*follower)));
	bool client;

	*ending = (struct rkp_err){};
	follower->group = group;
	follower->limits = limits;
	follower->ending = ending;
	follower->end_ns = limits ? rkp_clock_ns() + limits->max_time_ns : 0;
	client = !greet(follower, server_id);
	if (client)
		serve_requests(follower);
	if (!ending->outcome)
		*ending = group->lost->err;
	free(follower);
	return client || group->connections->other_version;
}

/* Returns the exit status, which is rank 0's. It speaks only of what rank 0 cannot know. */
int rkp_agent_run_launched(const struct rkp_launcher *launcher, u64 patience_ns)
{
	struct rkp_err ending;
	struct rkp_group group;

	rkp_group_init(&group, 0, 1);
	if (!rkp_meeting_attend(launcher, patience_ns, &group, &ending))
		rkp_follow(&group, NULL, 0, &ending);
	if (!group.connections->parted && ending.outcome != RKP_INTERRUPTED)
		rkp_log("rank %u: %s", launcher->rank, ending.text);
	rkp_group_close(&group, &ending);
	return rkp_exit_status(ending.outcome);
}
