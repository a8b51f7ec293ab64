// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/follower.h"
#include "interrupt.h"
#include "run/cpus.h"
#include "run/machine.h"
#include "run/ports.h"
#include "run/rank.h"
#include "run/survey.h"

/* However patient a client is, it does not hold a server longer by falling silent. */
#define LONGEST_SILENCE_NS (60 * NSEC_PER_SEC)

struct follower {
	struct rkp_group *group;
	const struct rkp_limits *limits;
	struct rkp_problem *ending;
	u64 end_ns;
	struct rkp_ports ports;
};

static void expire_in(struct follower *follower, u64 wait_ns, const char *what)
{
	struct rkp_group *group = follower->group;

	if (!follower->limits || rkp_interrupted())
		return;
	group->deadline_ns = follower->end_ns;
	rkp_problem(&group->expiry, RKP_ERROR,
		    "a client may stay for %g s at most; raise the server's --max-time",
		    (double)follower->limits->time_ns / NSEC_PER_SEC);
	if (wait_ns && rkp_clock_ns() + wait_ns < follower->end_ns) {
		group->deadline_ns = rkp_clock_ns() + wait_ns;
		rkp_problem(&group->expiry, RKP_ERROR, "%s %s for %llu s", group->peer, what,
			    wait_ns / NSEC_PER_SEC);
	}
}

static int greet(struct follower *follower)
{
	const struct rkp_field *timeout = &rkp_spec_record.fields[RDMAKPERF_A_SPEC_TIMEOUT_NS];
	struct rkp_group *group = follower->group;
	struct json_object *hello;
	struct rkp_host host;

	rkp_describe_host(&host);
	expire_in(follower, RKP_HELLO_NS, "did not introduce itself");
	hello = rkp_group_ask(group, RKP_MSG_HELLO, rkp_json_from_record(&rkp_host_record, &host));
	if (!hello)
		return -1;
	if (follower->limits) {
		group->silence_ns = min(max(rkp_json_get_u64(hello, "timeout_ns"), timeout->min),
					LONGEST_SILENCE_NS);
		group->beating = true;
	}
	json_object_put(hello);
	return 0;
}

static int list_ports(struct follower *follower, struct json_object *request)
{
	struct json_object *reply = rkp_json_object(), *rows;
	const struct rkp_port *row;
	struct rkp_problem problem;

	rkp_ports_list(&follower->ports, rkp_json_get_u64(request, "pkey"), &problem);
	rkp_json_put_problem(reply, &problem);
	rows = rkp_json_put(reply, "ports", rkp_json_array());
	rkp_for_each_port(row, &follower->ports)
		rkp_json_append(rows, rkp_json_from_record(&rkp_port_record, row));
	return rkp_group_send(follower->group, RKP_MSG_PORTS, reply);
}

/* The client names a row of our own list, so no name of its making reaches a path. */
static bool parse_order(struct follower *follower, struct json_object *body,
			struct rkp_order *order)
{
	struct rkp_objection why;
	u64 row;

	order->backend = rkp_find_backend(rkp_json_get_text(body, "backend"));
	if (!order->backend ||
	    !rkp_json_to_record(rkp_json_get(body, "spec"), &rkp_spec_record, &order->spec) ||
	    rkp_spec_validate(&order->spec, &why))
		return false;
	if (order->backend->null_path)
		order->place = rkp_port_place(&rkp_null_port, 1);
	else if (rkp_json_to_u64(rkp_json_get(body, "row"), &row) && row < follower->ports.count)
		order->place = rkp_port_place(&follower->ports.rows[row], 1);
	else
		return false;

	/* The client may be on this machine, and have taken the best. */
	if (rkp_cpus_from_json(rkp_json_get(body, "cpus"), order->cpus) < order->spec.lanes)
		rkp_choose_cpus(order->place.device, order->spec.lanes, order->spec.lanes,
				order->cpus);
	return true;
}

static int admit(struct follower *follower, const struct rkp_order *order,
		 struct rkp_problem *problem)
{
	const struct rkp_limits *limits = follower->limits;
	struct rkp_layout layout;
	u64 memory;

	rkp_layout_init(&layout, &order->spec, 1, &(struct rkp_caps){});
	memory = rkp_layout_memory(&layout) * order->spec.lanes;
	if (limits && memory > limits->memory)
		return rkp_problem(
			problem, RKP_UNSUPPORTED,
			"the test needs %llu KiB, and the server's --max-memory is %llu KiB",
			memory / 1024, limits->memory / 1024);
	if (limits && order->spec.duration_ns > limits->time_ns)
		return rkp_problem(problem, RKP_UNSUPPORTED,
				   "the test is longer than the server's --max-time of %g s",
				   (double)limits->time_ns / NSEC_PER_SEC);
	return rkp_check_cpus(order->cpus, order->spec.lanes, problem);
}

static int take_survey(struct follower *follower, const struct rkp_order *order)
{
	struct rkp_survey survey = {};

	if (order->spec.qps != 1)
		return rkp_group_misspoke(follower->group);
	if (!admit(follower, order, &survey.problem))
		rkp_survey(order, &survey);
	return rkp_group_send(follower->group, RKP_MSG_SURVEY,
			      rkp_survey_to_json(&survey, order->spec.lanes));
}

static int take_run(struct follower *follower, const struct rkp_order *order)
{
	struct rkp_run run = {};

	admit(follower, order, &run.ends[1].problem);
	rkp_rank_run(follower->group, order, NULL, &run);
	if (!run.heard || run.problem.outcome == RKP_INTERRUPTED)
		*follower->ending = run.problem;
	rkp_run_release(&run);
	return follower->ending->outcome ? -1 : 0;
}

static int take_request(struct follower *follower, const struct rkp_message *request)
{
	struct rkp_order order = {};

	if (request->type == RKP_MSG_PORTS)
		return list_ports(follower, request->body);
	if ((request->type != RKP_MSG_SURVEY && request->type != RKP_MSG_RUN) ||
	    !parse_order(follower, request->body, &order))
		return rkp_group_misspoke(follower->group);
	return request->type == RKP_MSG_RUN ? take_run(follower, &order) :
					      take_survey(follower, &order);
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
 * Serve one client to the end, and close @group. @limits is NULL for the rank in
 * the client's own process. Returns whether it was a client at all.
 */
bool rkp_follow(struct rkp_group *group, const struct rkp_limits *limits,
		struct rkp_problem *ending)
{
	struct follower *follower = rkp_must(calloc(1, sizeof(*follower)));
	bool client;

	*ending = (struct rkp_problem){};
	follower->group = group;
	follower->limits = limits;
	follower->ending = ending;
	follower->end_ns = limits ? rkp_clock_ns() + limits->time_ns : 0;
	client = !greet(follower);
	if (client)
		serve_requests(follower);
	if (!ending->outcome)
		*ending = group->problem;
	rkp_group_close(group, ending);
	free(follower);
	return client;
}
