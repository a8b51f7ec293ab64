// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "util.h"
#include "run/cpus.h"
#include "run/explain.h"
#include "run/machine.h"
#include "run/rank.h"

#define RECHECK_MS 20

/* Wait for a message or for @other_fd, a tick at most. */
void rkp_rank_listen(struct rkp_rank *rank, int other_fd)
{
	struct rkp_message message;

	if (!rkp_group_poll(rank->group, other_fd, &message))
		return;
	if (!rank->take(rank, &message))
		rkp_group_misspoke(rank->group, message.from);
	json_object_put(message.body);
}

static int look(struct rkp_rank *rank)
{
	rkp_stops_check(&rank->stops);
	if (rkp_lanes_refresh(&rank->lanes))
		return -1;
	if (rank->watcher)
		rank->group->tick_ns = rank->watcher->progress(rank->watcher, &rank->lanes);
	return rank->group->lost || rank->called_off || rkp_interrupted() ||
			       rank->lanes.any_stopped ?
		       -1 :
		       0;
}

/* Wait until anything happens. */
int rkp_rank_pump(struct rkp_rank *rank)
{
	rkp_rank_listen(rank, rank->lanes.fd);
	return look(rank);
}

static int await_state(struct rkp_rank *rank, enum rdmakperf_state state)
{
	int ret = look(rank);

	while (!ret && rank->lanes.status.state < state)
		ret = rkp_rank_pump(rank);
	return ret;
}

/* Once the jobs have something to offer. */
struct json_object *rkp_rank_offer(struct rkp_rank *rank)
{
	if (await_state(rank, rank->exchange.state))
		return NULL;
	return rkp_make_offer(&rank->exchange, &rank->lanes);
}

static int pass(struct rkp_rank *rank, enum rdmakperf_state state)
{
	struct json_object *deal;
	int ret;

	rank->exchange = rkp_exchange_at(&rank->order->spec, state);
	deal = rank->trade(rank);
	ret = deal ? rkp_take_deal(&rank->exchange, &rank->lanes, deal) : -1;
	json_object_put(deal);
	return ret;
}

/* Up to DONE, in which the jobs keep their QPs for the peers that are not done yet. */
int rkp_rank_run(struct rkp_rank *rank)
{
	u64 busy_ns;

	rank->port_counters = rkp_read_port_counters(&rank->order->place);
	if (rank->report->err.outcome || rkp_lanes_open(&rank->lanes, rank->order) ||
	    pass(rank, RDMAKPERF_STATE_OPEN) || pass(rank, RDMAKPERF_STATE_READY))
		return -1;
	busy_ns = rkp_machine_cpu_ns();
	if (pass(rank, RDMAKPERF_STATE_SENT) || await_state(rank, RDMAKPERF_STATE_DONE))
		return -1;
	rank->report->machine_cpu_ns = rkp_machine_cpu_ns() - busy_ns;
	return 0;
}

/* Returns when the jobs have let go of the device, so the next run has it alone. */
static void stop_jobs(struct rkp_rank *rank)
{
	u64 deadline = rkp_clock_ns() + rank->order->spec.timeout_ns;
	struct rkp_lanes *lanes = &rank->lanes;

	if (lanes->err.outcome || rkp_lanes_stop(lanes))
		return;
	while (!rkp_lanes_refresh(lanes) && lanes->status.state != RDMAKPERF_STATE_STOPPED) {
		/* Without reading: what comes next may be for the next run. */
		rkp_group_beat(rank->group);
		poll(&(struct pollfd){ lanes->fd, POLLIN, 0 }, 1, RECHECK_MS);
		if (rkp_clock_ns() > deadline) {
			rkp_err_set(&lanes->err, RKP_ERROR,
				    "the job does not stop; its driver is stuck, so "
				    "see the kernel log");
			return;
		}
	}
}

/* Fills in the report, however far the run got. */
void rkp_rank_sum_up(struct rkp_rank *rank)
{
	u64 stopped_ns = rkp_stops_total(&rank->stops, rank->order->spec.timeout_ns);
	struct rkp_rank_result *own = rank->report;
	struct rkp_lanes *lanes = &rank->lanes;
	struct rkp_lane_job *job;

	if (lanes->status.state != RDMAKPERF_STATE_DONE || lanes->any_stopped)
		stop_jobs(rank);
	rank->group->tick_ns = 0;
	if (!lanes->err.outcome && rank->histogram)
		rkp_lanes_histogram(lanes, rank->histogram);

	own->counters = lanes->status.counters;
	own->counters.stopped_ns = stopped_ns;
	own->error = lanes->status.error;
	own->extended_verbs = lanes->jobs->local.extended;
	own->port_counters = rkp_port_counters_since(&rank->order->place, &rank->port_counters);
	rkp_for_each_job(job, lanes)
		own->page_size = max(own->page_size, job->local.region.page_size);
	if (lanes->err.outcome)
		own->err = lanes->err;
	else if (own->error.cause == RDMAKPERF_CAUSE_STOPPED && rkp_interrupted())
		rkp_err_set(&own->err, RKP_INTERRUPTED, "interrupted");
	else if (own->error.cause)
		rkp_explain(rank->order, &own->error, &own->err);
}

void rkp_rank_release(struct rkp_rank *rank)
{
	stop_jobs(rank);
	rkp_lanes_close(&rank->lanes);
}

struct json_object *rkp_end_report_to_json(const struct rkp_rank_result *end)
{
	struct json_object *json = rkp_json_object(), *counters;

	rkp_json_put_err(json, &end->err);
	rkp_json_put(json, "error", rkp_json_from_record(&rkp_error_record, &end->error));
	rkp_json_put(json, "counters", rkp_json_from_record(&rkp_counters_record, &end->counters));
	rkp_json_put_u64(json, "page_size", end->page_size);
	rkp_json_put_u64(json, "machine_cpu_ns", end->machine_cpu_ns);
	rkp_json_put_bool(json, "extended", end->extended_verbs);
	counters = rkp_json_put(json, "port_counters", rkp_json_object());
	for (u32 i = 0; i < end->port_counters.count; i++)
		rkp_json_put_u64(counters, end->port_counters.items[i].name,
				 end->port_counters.items[i].value);
	return json;
}

/* Leaves @end alone unless all of @json is good. */
bool rkp_end_report_from_json(struct json_object *json, struct rkp_rank_result *end)
{
	struct json_object *counters = rkp_json_get(json, "port_counters");
	struct rkp_rank_result parsed = {
		.machine_cpu_ns = rkp_json_get_u64(json, "machine_cpu_ns"),
		.page_size = rkp_json_get_u64(json, "page_size"),
		.extended_verbs = rkp_json_get_bool(json, "extended"),
	};
	u64 amount;

	if (!rkp_json_to_err(json, &parsed.err) ||
	    !rkp_json_to_record(rkp_json_get(json, "error"), &rkp_error_record, &parsed.error) ||
	    !rkp_json_to_record(rkp_json_get(json, "counters"), &rkp_counters_record,
				&parsed.counters))
		return false;
	if (json_object_is_type(counters, json_type_object)) {
		json_object_object_foreach(counters, name, value)
			if (rkp_json_to_u64(value, &amount))
				rkp_port_counters_add(&parsed.port_counters, name, amount);
	}
	*end = parsed;
	return true;
}
