// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Any rank but 0 in a run: it makes an offer when asked, and ends with one report. */
#include "run/rank.h"

struct spoke {
	struct rkp_rank rank;
	enum rkp_message_type expected; /* COLLECT or DEAL; an END may come at any time */
	struct json_object *mail;
	bool reported;
};

static bool take(struct rkp_rank *rank, const struct rkp_message *message)
{
	struct spoke *spoke = container_of(rank, struct spoke, rank);

	if (message->type == RKP_MSG_END) {
		rank->called_off = true;
		return true;
	}
	/* These may have crossed the report. */
	if (spoke->reported)
		return message->type == RKP_MSG_COLLECT || message->type == RKP_MSG_DEAL;
	if (message->type != spoke->expected ||
	    (message->type == RKP_MSG_DEAL &&
	     !rkp_deal_is_sound(&rank->exchange, rank->order->place.rank, message->body)))
		return false;
	spoke->expected = RKP_MSG_END;
	spoke->mail = json_object_get(message->body);
	return true;
}

static int await_mail(struct spoke *spoke, enum rkp_message_type type)
{
	json_object_put(spoke->mail);
	spoke->mail = NULL;
	spoke->expected = type;
	while (!spoke->mail)
		if (rkp_rank_pump(&spoke->rank))
			return -1;
	return 0;
}

static struct json_object *trade(struct rkp_rank *rank)
{
	struct spoke *spoke = container_of(rank, struct spoke, rank);
	struct json_object *offer;

	offer = await_mail(spoke, RKP_MSG_COLLECT) ? NULL : rkp_rank_offer(rank);
	if (!offer)
		return NULL;
	rkp_group_send(rank->group, 0, RKP_MSG_OFFER, offer);
	return await_mail(spoke, RKP_MSG_DEAL) ? NULL : json_object_get(spoke->mail);
}

/* The report's port counters are spent, and it is heard if rank 0 has ended the run. */
void rkp_run_as_spoke(struct rkp_group *group, const struct rkp_job_args *order,
		      struct rkp_rank_result *report)
{
	struct spoke spoke = {
		.rank = { .group = group,
			  .order = order,
			  .report = report,
			  .take = take,
			  .trade = trade },
	};

	rkp_rank_run(&spoke.rank);
	rkp_rank_sum_up(&spoke.rank);
	rkp_group_send(group, 0, RKP_MSG_REPORT, rkp_end_report_to_json(report));
	spoke.reported = true;
	while (!spoke.rank.called_off && !group->lost)
		rkp_rank_listen(&spoke.rank, -1);
	report->received = spoke.rank.called_off;

	rkp_rank_release(&spoke.rank);
	json_object_put(spoke.mail);
	rkp_port_counters_release(&report->port_counters);
}
