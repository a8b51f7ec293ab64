// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rank 0 in a run: it collects the offers and deals them out, and hears every report. */
#include "run/rank.h"
#include "run/verdict.h"

struct hub {
	struct rkp_rank rank;
	struct rkp_run *run;
	struct json_object **offers; /* by rank */
	u32 awaited; /* offers */
	bool finishing; /* the last deal is out, so a report may be good news */
	bool ended;
};

static bool take_offer(struct hub *hub, const struct rkp_message *message)
{
	if (!hub->awaited || hub->offers[message->from] ||
	    !rkp_offer_is_sound(&hub->rank.exchange, message->from, message->body))
		return false;
	hub->offers[message->from] = json_object_get(message->body);
	hub->awaited--;
	return true;
}

static bool take(struct rkp_rank *rank, const struct rkp_message *message)
{
	struct hub *hub = container_of(rank, struct hub, rank);
	struct rkp_rank_result *end;

	if (message->from >= hub->run->nr_ranks)
		return false;
	end = &hub->run->ranks[message->from];
	if (end->received)
		return false;
	if (message->type == RKP_MSG_OFFER)
		return take_offer(hub, message);
	if (message->type != RKP_MSG_REPORT || !rkp_end_report_from_json(message->body, end))
		return false;
	rank->called_off |= end->err.outcome != RKP_OK;
	end->received = end->err.outcome || hub->finishing || hub->ended;
	return end->received;
}

static void drop_offers(struct hub *hub)
{
	for (u32 i = 0; i < hub->run->nr_ranks; i++) {
		json_object_put(hub->offers[i]);
		hub->offers[i] = NULL;
	}
}

/* The others wait to be asked, so that no offer arrives in the middle of our measurement. */
static struct json_object *trade(struct rkp_rank *rank)
{
	struct hub *hub = container_of(rank, struct hub, rank);
	const struct rkp_exchange *exchange = &rank->exchange;
	u32 ranks = hub->run->nr_ranks;

	drop_offers(hub);
	hub->offers[0] = rkp_rank_offer(rank);
	if (!hub->offers[0])
		return NULL;
	rkp_group_tell(rank->group, ranks, RKP_MSG_COLLECT, rkp_json_object());
	for (hub->awaited = ranks - 1; hub->awaited;)
		if (rkp_rank_pump(rank))
			return NULL;

	for (u32 i = 1; i < ranks; i++)
		rkp_group_send(rank->group, i, RKP_MSG_DEAL,
			       rkp_make_deal(exchange, hub->offers, i));
	hub->finishing = exchange->state == RDMAKPERF_STATE_SENT;
	if (hub->finishing && hub->run->matrix)
		rkp_count_pairs(exchange, hub->offers, hub->run->matrix);
	return rkp_make_deal(exchange, hub->offers, 0);
}

/* Each rank is told once: early if anything has gone wrong, or else when all are done. */
static void end_run(struct hub *hub)
{
	if (!hub->ended)
		rkp_group_tell(hub->rank.group, hub->run->nr_ranks, RKP_MSG_END, rkp_json_object());
	hub->ended = true;
}

static void hear_reports(struct hub *hub)
{
	struct rkp_group *group = hub->rank.group;

	for (u32 i = 1; i < hub->run->nr_ranks; i++) {
		while (!hub->run->ranks[i].received && !rkp_group_member(group, i)->broken) {
			if (hub->rank.called_off || group->lost)
				end_run(hub);
			rkp_rank_listen(&hub->rank, -1);
		}
	}
}

void rkp_run_as_hub(struct rkp_group *group, const struct rkp_job_args *order,
		    struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct hub hub = {
		.rank = { .group = group,
			  .order = order,
			  .report = run->ranks,
			  .watcher = watcher,
			  .histogram = run->histogram,
			  .take = take,
			  .trade = trade },
		.run = run,
		.offers = rkp_nofail(calloc(run->nr_ranks, sizeof(struct json_object *))),
	};

	if (rkp_rank_run(&hub.rank))
		end_run(&hub);
	rkp_rank_sum_up(&hub.rank);
	run->ranks[0].received = true;
	hear_reports(&hub);
	end_run(&hub);
	rkp_rank_release(&hub.rank);
	rkp_reach_verdict(run, group);
	drop_offers(&hub);
	free(hub.offers);
}
