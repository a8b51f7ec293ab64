// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "interrupt.h"
#include "run/explain.h"
#include "run/machine.h"
#include "run/rank.h"
#include "run/verdict.h"

#define RECHECK_MS 20

struct rank {
	struct rkp_group *group;
	const struct rkp_order *order;
	const struct rkp_backend *backend;
	struct rkp_watcher *watcher;
	struct rkp_handle *handle;
	bool handle_failed;
	bool finishing; /* so the peer's report may come first without being bad news */
	struct rkp_status status;
	struct rkp_end local, remote;
	struct json_object *mail[RKP_NR_MESSAGE_TYPES];
};

/* Wraps every call to the back end. */
static int called(struct rank *rank, int ret)
{
	rank->handle_failed |= ret != 0;
	return ret;
}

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
	int ret = rkp_group_poll(rank->group, rank->handle->fd, &message);

	if (ret > 0)
		ret = take_mail(rank, &message);
	if (called(rank, rank->backend->status(rank->handle, &rank->status, &rank->local)))
		return -1;
	if (rank->watcher)
		rank->watcher->progress(rank->watcher, &rank->status.counters);
	if (ret || rkp_interrupted() || peer_gave_up(rank))
		return -1;
	return rank->status.state == RDMAKPERF_STATE_STOPPED ? -1 : 0;
}

static int await_state(struct rank *rank, enum rdmakperf_state state)
{
	while (rank->status.state < state)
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

/*
 * Once the job is in @state, trade what it then knows. Rank 0 speaks first, so
 * that no message of rank 1 arrives in the middle of its measurement.
 */
static struct json_object *exchange(struct rank *rank, enum rdmakperf_state state,
				    enum rkp_message_type type,
				    struct json_object *(*compose)(struct rank *rank))
{
	if ((rank->order->place.rank && await_mail(rank, type)) || await_state(rank, state) ||
	    rkp_group_send(rank->group, type, compose(rank)) || await_mail(rank, type))
		return NULL;
	return rank->mail[type];
}

static struct json_object *compose_address(struct rank *rank)
{
	struct json_object *body = rkp_json_from_record(&rkp_address_record, &rank->local.address);
	struct json_object *qpns = rkp_json_put(body, "qpns", rkp_json_array());

	for (u32 i = 0; i < rank->order->spec.qps; i++)
		rkp_json_append(qpns, json_object_new_uint64(rank->local.qpns[i]));
	return body;
}

static int connect_job(struct rank *rank)
{
	struct json_object *body, *qpns, *qpn;

	body = exchange(rank, RDMAKPERF_STATE_OPEN, RKP_MSG_ADDRESS, compose_address);
	if (!body)
		return -1;
	qpns = rkp_json_get(body, "qpns");
	if (!rkp_json_to_record(body, &rkp_address_record, &rank->remote.address) ||
	    rkp_json_length(qpns) != rank->order->spec.qps)
		return rkp_group_misspoke(rank->group);
	rkp_json_for_each(qpn, i, qpns)
		rank->remote.qpns[i] = json_object_get_int(qpn);
	return called(rank, rank->backend->connect(rank->handle, &rank->remote));
}

static struct json_object *compose_region(struct rank *rank)
{
	return rkp_json_from_record(&rkp_region_record, &rank->local.region);
}

static int start_job(struct rank *rank)
{
	struct json_object *body;

	body = exchange(rank, RDMAKPERF_STATE_READY, RKP_MSG_REGION, compose_region);
	if (!body)
		return -1;
	if (!rkp_json_to_record(body, &rkp_region_record, &rank->remote.region))
		return rkp_group_misspoke(rank->group);
	return called(rank, rank->backend->start(rank->handle, &rank->remote.region));
}

static struct json_object *compose_sent(struct rank *rank)
{
	struct json_object *body = rkp_json_object();

	rank->finishing = true;
	rkp_json_put_u64(body, "sent", rank->status.counters.sent);
	return body;
}

static int finish_job(struct rank *rank)
{
	struct json_object *body = exchange(rank, RDMAKPERF_STATE_SENT, RKP_MSG_SENT, compose_sent);

	if (!body ||
	    called(rank, rank->backend->finish(rank->handle, rkp_json_get_u64(body, "sent"))))
		return -1;
	return await_state(rank, RDMAKPERF_STATE_DONE);
}

/* Returns when the job has let go of the device, so the next one has it alone. */
static void stop_job(struct rank *rank)
{
	u64 deadline = rkp_clock_ns() + rank->order->spec.timeout_ns;
	struct rkp_handle *handle = rank->handle;

	if (rank->handle_failed || called(rank, rank->backend->stop(handle)))
		return;
	while (!called(rank, rank->backend->status(handle, &rank->status, &rank->local)) &&
	       rank->status.state != RDMAKPERF_STATE_STOPPED) {
		/* Without reading: what comes next may be for the next run. */
		rkp_group_beat(rank->group);
		poll(&(struct pollfd){ handle->fd, POLLIN, 0 }, 1, RECHECK_MS);
		if (rkp_clock_ns() > deadline) {
			called(rank, rkp_problem(&handle->problem, RKP_ERROR,
						 "the job does not stop; its driver is stuck, so "
						 "see the kernel log"));
			break;
		}
	}
}

static void run_job(struct rank *rank, struct rkp_run *run)
{
	struct rkp_end_report *own = &run->ends[rank->order->place.rank];

	if (connect_job(rank) || start_job(rank) || finish_job(rank))
		stop_job(rank);
	if (!rank->handle_failed && run->histogram)
		called(rank, rank->backend->histogram(rank->handle, run->histogram));

	own->counters = rank->status.counters;
	own->error = rank->status.error;
	own->page_size = rank->local.region.page_size;
	if (rank->handle_failed)
		own->problem = rank->handle->problem;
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
	struct rank rank = { group, order, order->backend, watcher, .handle = NULL };
	struct json_object *port_counters = rkp_read_port_counters(&order->place);
	struct rkp_end_report *own = &run->ends[order->place.rank];

	rank.local.qpns = rkp_must(calloc(order->spec.qps, sizeof(u32)));
	rank.remote.qpns = rkp_must(calloc(order->spec.qps, sizeof(u32)));
	if (!own->problem.outcome)
		rank.handle = rank.backend->open(&order->spec, &order->place, &own->problem);
	if (rank.handle)
		run_job(&rank, run);
	own->port_counters = rkp_port_counters_since(&order->place, port_counters);
	trade_reports(&rank, run);
	if (rank.handle) {
		stop_job(&rank);
		rank.backend->close(rank.handle);
	}
	rkp_reach_verdict(run, order->place.rank, group);

	for (int i = 0; i < RKP_NR_MESSAGE_TYPES; i++)
		json_object_put(rank.mail[i]);
	free(rank.remote.qpns);
	free(rank.local.qpns);
}
