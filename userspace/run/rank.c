// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "interrupt.h"
#include "run/cpus.h"
#include "run/explain.h"
#include "run/machine.h"
#include "run/rank.h"
#include "run/verdict.h"

#define RECHECK_MS 20

struct rank {
	struct rkp_group *group;
	const struct rkp_order *order;
	struct rkp_watcher *watcher;
	struct rkp_lanes lanes;
	bool finishing; /* so the peer's report may come first without being bad news */
	struct json_object *mail[RKP_NR_MESSAGE_TYPES];
};

/* What the ranks trade, lane for lane, when their jobs are in a state. */
struct exchange {
	enum rdmakperf_state state;
	enum rkp_message_type type;
	struct json_object *(*compose)(const struct rkp_lane_job *job, u32 qps);
	bool (*parse)(struct json_object *json, struct rkp_lane_job *job, u32 qps);
};

static struct json_object *compose_address(const struct rkp_lane_job *job, u32 qps)
{
	struct json_object *json = rkp_json_from_record(&rkp_address_record, &job->local.address);
	struct json_object *qpns = rkp_json_put(json, "qpns", rkp_json_array());

	for (u32 i = 0; i < qps; i++)
		rkp_json_append(qpns, json_object_new_uint64(job->local.qpns[i]));
	return json;
}

static bool parse_address(struct json_object *json, struct rkp_lane_job *job, u32 qps)
{
	struct json_object *qpns = rkp_json_get(json, "qpns"), *qpn;

	if (rkp_json_length(qpns) != qps)
		return false;
	rkp_json_for_each(qpn, i, qpns)
		job->remote.qpns[i] = json_object_get_int(qpn);
	return rkp_json_to_record(json, &rkp_address_record, &job->remote.address);
}

static struct json_object *compose_region(const struct rkp_lane_job *job, u32 qps)
{
	return rkp_json_from_record(&rkp_region_record, &job->local.region);
}

static bool parse_region(struct json_object *json, struct rkp_lane_job *job, u32 qps)
{
	return rkp_json_to_record(json, &rkp_region_record, &job->remote.region);
}

static struct json_object *compose_sent(const struct rkp_lane_job *job, u32 qps)
{
	return json_object_new_uint64(job->status.counters.sent);
}

static bool parse_sent(struct json_object *json, struct rkp_lane_job *job, u32 qps)
{
	return rkp_json_to_u64(json, &job->peer_sent);
}

static const struct exchange addresses = { RDMAKPERF_STATE_OPEN, RKP_MSG_ADDRESS, compose_address,
					   parse_address };
static const struct exchange regions = { RDMAKPERF_STATE_READY, RKP_MSG_REGION, compose_region,
					 parse_region };
static const struct exchange totals = { RDMAKPERF_STATE_SENT, RKP_MSG_SENT, compose_sent,
					parse_sent };

static int take_mail(struct rank *rank, struct rkp_message *message)
{
	if (message->type < RKP_MSG_ADDRESS || rank->mail[message->type]) {
		json_object_put(message->body);
		return rkp_group_misspoke(rank->group);
	}
	rank->mail[message->type] = message->body;
	return 0;
}

static bool peer_gave_up(const struct rank *rank)
{
	struct json_object *report = rank->mail[RKP_MSG_REPORT];

	return report && (!rank->finishing || strcmp(rkp_json_get_text(report, "status"),
						     rkp_status_names[RKP_OK]) != 0);
}

/* Wait until anything happens, for a tick at most. Returns -1 if the run is over. */
static int pump(struct rank *rank)
{
	struct rkp_message message;
	int ret = rkp_group_poll(rank->group, rank->lanes.fd, &message);

	if (ret > 0)
		ret = take_mail(rank, &message);
	if (rkp_lanes_refresh(&rank->lanes))
		return -1;
	if (rank->watcher)
		rank->group->tick_ns = rank->watcher->progress(rank->watcher, &rank->lanes);
	return ret || rkp_interrupted() || peer_gave_up(rank) || rank->lanes.any_stopped ? -1 : 0;
}

static int await_state(struct rank *rank, enum rdmakperf_state state)
{
	while (rank->lanes.status.state < state)
		if (pump(rank))
			return -1;
	return 0;
}

static int await_mail(struct rank *rank, enum rkp_message_type type)
{
	while (!rank->mail[type])
		if (pump(rank))
			return -1;
	return 0;
}

static int speak(struct rank *rank, const struct exchange *exchange)
{
	struct json_object *body = rkp_json_object();
	struct json_object *entries = rkp_json_put(body, "lanes", rkp_json_array());
	struct rkp_lane_job *job;

	rank->finishing = exchange == &totals;
	rkp_for_each_job(job, &rank->lanes)
		rkp_json_append(entries, exchange->compose(job, rank->order->spec.qps));
	return rkp_group_send(rank->group, exchange->type, body);
}

/* Rank 0 speaks first, so that no message of rank 1 arrives in the middle of its measurement. */
static int trade(struct rank *rank, const struct exchange *exchange)
{
	struct json_object *entries;

	if ((rank->order->place.rank && await_mail(rank, exchange->type)) ||
	    await_state(rank, exchange->state) || speak(rank, exchange) ||
	    await_mail(rank, exchange->type))
		return -1;
	entries = rkp_json_get(rank->mail[exchange->type], "lanes");
	for (u32 i = 0; i < rank->lanes.count; i++)
		if (!exchange->parse(rkp_json_at(entries, i), &rank->lanes.jobs[i],
				     rank->order->spec.qps))
			return rkp_group_misspoke(rank->group);
	return 0;
}

static int run_to_done(struct rank *rank, struct rkp_end_report *own)
{
	struct rkp_lanes *lanes = &rank->lanes;
	u64 busy_ns;

	if (trade(rank, &addresses) || rkp_lanes_pass(lanes, addresses.state) ||
	    trade(rank, &regions))
		return -1;
	busy_ns = rkp_machine_cpu_ns();
	if (rkp_lanes_pass(lanes, regions.state) || trade(rank, &totals) ||
	    rkp_lanes_pass(lanes, totals.state) || await_state(rank, RDMAKPERF_STATE_DONE))
		return -1;
	own->machine_cpu_ns = rkp_machine_cpu_ns() - busy_ns;
	return 0;
}

/* Returns when the jobs have let go of the device, so the next run has it alone. */
static void stop_jobs(struct rank *rank)
{
	u64 deadline = rkp_clock_ns() + rank->order->spec.timeout_ns;
	struct rkp_lanes *lanes = &rank->lanes;

	if (lanes->problem.outcome || rkp_lanes_pass(lanes, RDMAKPERF_STATE_DONE))
		return;
	while (!rkp_lanes_refresh(lanes) && lanes->status.state != RDMAKPERF_STATE_STOPPED) {
		/* Without reading: what comes next may be for the next run. */
		rkp_group_beat(rank->group);
		poll(&(struct pollfd){ lanes->fd, POLLIN, 0 }, 1, RECHECK_MS);
		if (rkp_clock_ns() > deadline) {
			rkp_problem(&lanes->problem, RKP_ERROR,
				    "the job does not stop; its driver is stuck, so "
				    "see the kernel log");
			return;
		}
	}
}

static void run_jobs(struct rank *rank, struct rkp_run *run)
{
	struct rkp_end_report *own = &run->ends[rank->order->place.rank];
	struct rkp_lanes *lanes = &rank->lanes;
	struct rkp_lane_job *job;

	if (rkp_lanes_open(lanes, rank->order) || run_to_done(rank, own))
		stop_jobs(rank);
	rank->group->tick_ns = 0;
	if (!lanes->problem.outcome && run->histogram)
		rkp_lanes_histogram(lanes, run->histogram);

	own->counters = lanes->status.counters;
	own->error = lanes->status.error;
	own->extended = lanes->jobs->local.extended;
	rkp_for_each_job(job, lanes)
		own->page_size = max(own->page_size, job->local.region.page_size);
	if (lanes->problem.outcome)
		own->problem = lanes->problem;
	else if (own->error.cause == RDMAKPERF_CAUSE_STOPPED && rkp_interrupted())
		rkp_problem(&own->problem, RKP_INTERRUPTED, "interrupted");
	else if (own->error.cause)
		rkp_explain(rank->order, &own->error, &own->problem);
}

/* Each rank sends exactly one report a run, however far it got. */
static void trade_reports(struct rank *rank, struct rkp_run *run)
{
	u32 own = rank->order->place.rank;
	struct rkp_message message;

	rkp_group_send(rank->group, RKP_MSG_REPORT, rkp_end_report_to_json(&run->ends[own]));
	while (!rank->mail[RKP_MSG_REPORT])
		if (rkp_group_receive(rank->group, &message) || take_mail(rank, &message))
			return;
	run->heard = rkp_end_report_from_json(rank->mail[RKP_MSG_REPORT], &run->ends[!own]);
	if (!run->heard)
		rkp_group_misspoke(rank->group);
}

/*
 * @run is zeroed, but for a histogram if one is wanted, and this rank's problem
 * if it declines the order. It needs rkp_run_release().
 */
void rkp_rank_run(struct rkp_group *group, const struct rkp_order *order,
		  struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct rank rank = { .group = group, .order = order, .watcher = watcher };
	struct json_object *port_counters = rkp_read_port_counters(&order->place);
	struct rkp_end_report *own = &run->ends[order->place.rank];

	if (!own->problem.outcome)
		run_jobs(&rank, run);
	own->port_counters = rkp_port_counters_since(&order->place, port_counters);
	trade_reports(&rank, run);
	stop_jobs(&rank);
	rkp_lanes_close(&rank.lanes);
	rkp_reach_verdict(run, order->place.rank, group);

	for (int i = 0; i < RKP_NR_MESSAGE_TYPES; i++)
		json_object_put(rank.mail[i]);
}
