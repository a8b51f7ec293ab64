// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Implements struct rkp_exchange_ops over the group. The root, which is rank 0, gathers every
 * rank's local table, and scatters a remote table to each. Since it scatters nothing before it has
 * them all, each exchange is also a barrier. At the end it gathers the results.
 */
#include "run/session.h"

struct root {
	struct rkp_rank rank;
	struct rkp_run *run;
	struct rkp_wire_buf *tables; /* each rank's local table; empty until it has arrived */
	u32 missing_tables;
	bool all_sent; /* the last exchange is over, so a rank may report success */
	bool end_sent;
	bool peer_collects; /* rank 1 is on another host */
	bool awaits_warm;
};

struct nonroot {
	struct rkp_rank rank;
	enum rkp_message_type expected; /* GATHER or SCATTER, or END once that has arrived */
	bool result_sent;
};

static int root_receive(struct rkp_rank *rank, struct rkp_message *msg)
{
	struct root *root = container_of(rank, struct root, rank);
	struct rkp_rank_result *result;
	struct rkp_wire_buf *table;

	if (msg->from >= root->run->nr_ranks)
		return -EPROTO;
	result = &root->run->ranks[msg->from];
	table = &root->tables[msg->from];
	if (result->received)
		return -EPROTO;

	switch (msg->type) {
	case RKP_MSG_GATHER_REPLY:
		if (!root->missing_tables || table->length ||
		    !rkp_table_is_valid(&rank->args->spec, rank->exchange_state, msg->from,
					&msg->table, false))
			return -EPROTO;
		rkp_wire_buf_append(table, msg->table.bytes, msg->table.length);
		root->missing_tables--;
		return 0;
	case RKP_MSG_WARM:
		if (!root->awaits_warm)
			return -EPROTO;
		root->awaits_warm = false;
		return 0;
	case RKP_MSG_RESULT:
		if (msg->result.err.outcome)
			rank->ended = true;
		else if (!root->all_sent && !root->end_sent)
			return -EPROTO;
		*result = msg->result;
		result->received = true;
		msg->result.port_counters = (struct rkp_port_counters){};
		return 0;
	default:
		return -EPROTO;
	}
}

static int root_exchange(struct rkp_rank *rank)
{
	struct root *root = container_of(rank, struct root, rank);
	struct rkp_message scatter = { .type = RKP_MSG_SCATTER, .table = {} };
	enum rdmakperf_state state = rank->exchange_state;
	const struct rkp_spec *spec = &rank->args->spec;
	int ret;

	ret = rkp_rank_publish(rank);
	if (ret)
		return ret;

	/* The others wait to be asked, so that no table arrives while rank 0 is measuring. */
	for (u32 i = 0; i < spec->ranks; i++)
		root->tables[i].length = 0;
	rkp_wire_buf_append(&root->tables[0], rank->local.bytes, rank->local.length);
	root->missing_tables = spec->ranks - 1;
	rkp_group_broadcast(rank->group, spec->ranks,
			    &(struct rkp_message){ .type = RKP_MSG_GATHER });
	while (root->missing_tables) {
		ret = rkp_rank_wait(rank);
		if (ret)
			return ret;
	}

	for (u32 i = 1; i < spec->ranks; i++) {
		rkp_remote_table_build(spec, state, i, root->tables, &scatter.table);
		rkp_group_send(rank->group, i, &scatter);
	}
	free(scatter.table.bytes);
	rkp_remote_table_build(spec, state, 0, root->tables, &rank->remote);

	root->all_sent = state == RDMAKPERF_STATE_SENT;
	if (root->all_sent && root->run->matrix)
		rkp_matrix_build(spec, root->tables, root->run->matrix);
	return 0;
}

static int root_warm(struct rkp_rank *rank)
{
	struct root *root = container_of(rank, struct root, rank);
	int ret = 0;

	if (!root->peer_collects)
		return 0;
	root->awaits_warm = true;
	rkp_group_send(rank->group, 1, &(struct rkp_message){ .type = RKP_MSG_WARM });
	while (!ret && root->awaits_warm)
		ret = rkp_rank_wait(rank);
	return ret;
}

/* END is sent once: early if anything has gone wrong, or else when all ranks are done. */
static void root_send_end(struct rkp_rank *rank)
{
	struct root *root = container_of(rank, struct root, rank);

	if (root->end_sent)
		return;
	rkp_group_broadcast(rank->group, root->run->nr_ranks,
			    &(struct rkp_message){ .type = RKP_MSG_END });
	root->end_sent = true;
}

static void root_finish(struct rkp_rank *rank)
{
	struct rkp_run *run = container_of(rank, struct root, rank)->run;

	run->ranks[0].received = true;
	for (u32 i = 1; i < run->nr_ranks; i++) {
		while (!run->ranks[i].received && !rkp_group_connection(rank->group, i)->broken) {
			if (rank->ended || rank->group->lost)
				root_send_end(rank);
			rkp_rank_receive(rank, -1);
		}
	}
	root_send_end(rank);
}

static const struct rkp_exchange_ops root_ops = {
	.exchange = root_exchange,
	.receive = root_receive,
	.warm = root_warm,
	.abort = root_send_end,
	.finish = root_finish,
};

void rkp_session_run(struct rkp_session *session, const struct rkp_point *point, bool path_check,
		     struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct rkp_message request = {
		.type = RKP_MSG_RUN,
		.run = { .variant = point->placement->index,
			 .path_check = path_check,
			 .spec = point->spec },
	};
	struct rkp_job_args args = point->placement->own_args;
	struct rkp_cost_collector costs;
	struct root root = {
		.rank = { .ops = &root_ops,
			  .args = &args,
			  .group = session->group,
			  .result = &run->ranks[0],
			  .histogram = run->histogram,
			  .watcher = watcher },
		.run = run,
		.tables = rkp_nofail(calloc(run->nr_ranks, sizeof(struct rkp_wire_buf))),
	};

	args.spec = point->spec;
	rkp_cost_collector_init(&costs, &run->ranks[0].costs,
				!session->config->nr_hosts && !session->config->launcher);
	if (watcher)
		root.rank.collector = watcher->collector ?: &costs.collector;

	/* Hosts are numbered in the order of their first ranks, which are the ones that collect. */
	for (u32 rank = 1, last_host = 0; rank < point->spec.ranks; rank++) {
		request.run.collects = watcher && session->host_of[rank] > last_host;
		last_host = max(last_host, session->host_of[rank]);
		root.peer_collects |= request.run.collects;
		rkp_group_send(session->group, rank, &request);
	}
	rkp_rank_run(&root.rank);
	rkp_run_find_cause(run, session->group);
	for (u32 i = 0; i < run->nr_ranks; i++)
		free(root.tables[i].bytes);
	free(root.tables);
}

static int nonroot_receive(struct rkp_rank *rank, struct rkp_message *msg)
{
	struct nonroot *self = container_of(rank, struct nonroot, rank);

	if (msg->type == RKP_MSG_END) {
		rank->ended = true;
		return 0;
	}
	if (msg->type == RKP_MSG_WARM) {
		if (self->result_sent)
			return 0;
		if (rank->exchange_state != RDMAKPERF_STATE_SENT || rank->collecting)
			return -EPROTO;
		rkp_rank_begin_collecting(rank);
		rkp_group_send(rank->group, 0, msg);
		return 0;
	}
	if (msg->type != RKP_MSG_GATHER && msg->type != RKP_MSG_SCATTER)
		return -EPROTO;
	/* Rank 0 may have sent this before it received the result. */
	if (self->result_sent)
		return 0;
	if (msg->type != self->expected)
		return -EPROTO;
	if (msg->type == RKP_MSG_SCATTER) {
		if (!rkp_table_is_valid(&rank->args->spec, rank->exchange_state,
					rank->args->place.rank, &msg->table, true))
			return -EPROTO;
		rkp_wire_buf_append(&rank->remote, msg->table.bytes, msg->table.length);
	}
	self->expected = RKP_MSG_END;
	return 0;
}

static int nonroot_wait(struct nonroot *self, enum rkp_message_type type)
{
	int ret = 0;

	self->expected = type;
	while (!ret && self->expected == type)
		ret = rkp_rank_wait(&self->rank);
	return ret;
}

static int nonroot_exchange(struct rkp_rank *rank)
{
	struct nonroot *self = container_of(rank, struct nonroot, rank);
	int ret;

	ret = nonroot_wait(self, RKP_MSG_GATHER);
	if (ret)
		return ret;
	ret = rkp_rank_publish(rank);
	if (ret)
		return ret;
	rkp_group_send(rank->group, 0,
		       &(struct rkp_message){ .type = RKP_MSG_GATHER_REPLY, .table = rank->local });
	return nonroot_wait(self, RKP_MSG_SCATTER);
}

static void nonroot_finish(struct rkp_rank *rank)
{
	rkp_group_send(rank->group, 0,
		       &(struct rkp_message){ .type = RKP_MSG_RESULT, .result = *rank->result });
	container_of(rank, struct nonroot, rank)->result_sent = true;
	while (!rank->ended && !rank->group->lost)
		rkp_rank_receive(rank, -1);
}

static const struct rkp_exchange_ops nonroot_ops = {
	.exchange = nonroot_exchange,
	.receive = nonroot_receive,
	.finish = nonroot_finish,
};

bool rkp_nonroot_run(struct rkp_group *group, const struct rkp_job_args *args, bool collects,
		     struct rkp_rank_result *result)
{
	struct rkp_cost_collector costs;
	struct nonroot self = {
		.rank = { .ops = &nonroot_ops, .args = args, .group = group, .result = result },
	};

	rkp_cost_collector_init(&costs, &result->costs, false);
	if (collects)
		self.rank.collector = &costs.collector;
	rkp_rank_run(&self.rank);
	return self.rank.ended;
}
