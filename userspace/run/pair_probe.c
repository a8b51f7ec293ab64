// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Probes the path between each pair of ranks with a ping-pong of its own, so that one pair's error
 * stops no other. In round R, rank A meets rank R - A, modulo the number of ranks. A dead pair
 * costs a time-out, so a rank runs a batch of rounds at once, with a job for each.
 *
 * As in a run, rank 0 gathers and scatters a table in each of the states OPEN, READY and SENT. It
 * has a row for each job: an enum rkp_pair_state, an address, a QP number and a region.
 */
#include "run/session.h"

/* This is half of what the module runs, which leaves room for its other users. */
#define MAX_JOBS_PER_HOST 64

/* rdma_cm may use up one time-out on the address and the route, and another on the connection. */
#define TIMEOUTS_PER_STATE 3

struct probe_job {
	struct rkp_rank_job job;
	enum rkp_pair_state state;
	u32 qpn;
	bool is_client;
	bool in_use; /* it is open, and neither it nor its peer has failed */
};

struct batch {
	struct rkp_group *group;
	const struct rkp_job_args *args;
	const struct rkp_msg_probe *request;
	u32 rank;
	struct probe_job jobs[RKP_MAX_PROBE_ROUNDS];
};

static const enum rdmakperf_state states[] = { RDMAKPERF_STATE_OPEN, RDMAKPERF_STATE_READY,
					       RDMAKPERF_STATE_SENT };

static u32 peer_of(const struct rkp_msg_probe *request, u32 rank, u32 job)
{
	return (request->first_round % request->ranks + job + request->ranks - rank) %
	       request->ranks;
}

static size_t row_size(void)
{
	return 1 + rkp_wire_record_size(&rkp_address_record) + sizeof(u32) +
	       rkp_wire_record_size(&rkp_region_record);
}

bool rkp_error_is_on_path(const struct rkp_error *error)
{
	if (error->step < RDMAKPERF_STEP_RESOLVE_ADDRESS)
		return false;
	if (error->cause == RDMAKPERF_CAUSE_SYSTEM)
		return error->code != ENOMEM && error->code != EAGAIN;
	return error->cause == RDMAKPERF_CAUSE_COMPLETION ||
	       error->cause == RDMAKPERF_CAUSE_STALLED || error->cause == RDMAKPERF_CAUSE_CM;
}

static void open_jobs(struct batch *batch)
{
	struct rkp_place place = batch->args->place;
	bool down = !batch->args->backend || rkp_port_went_down(&place);
	struct rkp_err unused;

	place.cpu = batch->args->cpus[0];
	for (u32 i = 0; i < batch->request->rounds; i++) {
		u32 peer = peer_of(batch->request, batch->rank, i);
		struct probe_job *probe = &batch->jobs[i];

		probe->state = down ? RKP_PAIR_PORT_DOWN : RKP_PAIR_UNTESTED;
		if (down || peer == batch->rank)
			continue;
		probe->is_client = batch->rank < peer;
		probe->job.local.qpns = &probe->qpn;
		place.rank = probe->is_client ? 0 : 1;
		probe->job.handle =
			batch->args->backend->open(&batch->request->spec, &place, &unused);
		probe->in_use = probe->job.handle;
		if (probe->in_use)
			probe->state = RKP_PAIR_ALIVE;
	}
}

static u64 deadline_of(const struct batch *batch)
{
	return rkp_clock_ns() + TIMEOUTS_PER_STATE * batch->request->spec.timeout_ns;
}

static void wait_for_jobs(struct batch *batch, enum rdmakperf_state state)
{
	u64 deadline_ns = deadline_of(batch);

	for (u32 i = 0; i < batch->request->rounds; i++) {
		struct probe_job *probe = &batch->jobs[i];
		const struct rkp_status *status = &probe->job.status;

		/* The client's round trips show that packets pass in both directions. */
		if (!probe->in_use || (state == RDMAKPERF_STATE_SENT && !probe->is_client))
			continue;
		if (rkp_job_wait(batch->args, &probe->job, state, batch->group, deadline_ns))
			probe->state = RKP_PAIR_UNTESTED;
		else if (status->state == RDMAKPERF_STATE_STOPPED)
			probe->state = rkp_error_is_on_path(&status->error) ? RKP_PAIR_DEAD :
									      RKP_PAIR_UNTESTED;
		probe->in_use = probe->state == RKP_PAIR_ALIVE;
	}
}

static void build_table(const struct batch *batch, struct rkp_wire_buf *table)
{
	for (u32 i = 0; i < batch->request->rounds; i++) {
		const struct probe_job *probe = &batch->jobs[i];

		rkp_wire_put_number(table, probe->state, 1);
		rkp_wire_put_record(table, &rkp_address_record, &probe->job.local.address);
		rkp_wire_put_number(table, probe->qpn, sizeof(u32));
		rkp_wire_put_record(table, &rkp_region_record, &probe->job.local.region);
	}
}

/* Returns the row's state, or -EPROTO. */
static int parse_row(const u8 *row, struct rkp_conn_info *info)
{
	u64 state = rkp_wire_get_number(&row, 1);

	if (state > RKP_PAIR_PORT_DOWN ||
	    rkp_wire_get_record(&row, &rkp_address_record, &info->address))
		return -EPROTO;
	*info->qpns = rkp_wire_get_number(&row, sizeof(u32));
	return rkp_wire_get_record(&row, &rkp_region_record, &info->region) ? -EPROTO : (int)state;
}

static bool table_is_valid(const struct batch *batch, const struct rkp_wire_buf *table)
{
	u32 qpn;
	struct rkp_conn_info unused = { .qpns = &qpn };

	if (table->length != batch->request->rounds * row_size())
		return false;
	for (u32 i = 0; i < batch->request->rounds; i++)
		if (parse_row(table->bytes + i * row_size(), &unused) < 0)
			return false;
	return true;
}

/* Hands each job the row of its peer, which lets it leave @state. */
static void apply_table(struct batch *batch, enum rdmakperf_state state,
			const struct rkp_wire_buf *table)
{
	const struct rkp_backend *backend = batch->args->backend;
	u32 qpn;
	struct rkp_conn_info remote = { .qpns = &qpn };

	for (u32 i = 0; i < batch->request->rounds && state != RDMAKPERF_STATE_SENT; i++) {
		struct probe_job *probe = &batch->jobs[i];
		int ret;

		if (parse_row(table->bytes + i * row_size(), &remote) != RKP_PAIR_ALIVE)
			probe->in_use = false;
		if (!probe->in_use)
			continue;
		if (state == RDMAKPERF_STATE_OPEN)
			ret = backend->connect(probe->job.handle, &remote);
		else
			ret = backend->start(probe->job.handle, &remote.region);
		if (ret) {
			probe->state = RKP_PAIR_UNTESTED;
			probe->in_use = false;
		}
	}
}

/* Until a job has stopped, it counts against limits that the next batch needs. */
static void close_jobs(struct batch *batch)
{
	const struct rkp_backend *backend = batch->args->backend;
	u64 deadline_ns = deadline_of(batch);

	for (u32 i = 0; i < batch->request->rounds; i++)
		if (batch->jobs[i].job.handle)
			backend->stop(batch->jobs[i].job.handle);
	for (u32 i = 0; i < batch->request->rounds; i++) {
		struct rkp_rank_job *job = &batch->jobs[i].job;

		if (!job->handle)
			continue;
		rkp_job_wait(batch->args, job, RDMAKPERF_STATE_STOPPED, batch->group, deadline_ns);
		backend->close(job->handle);
	}
}

static int nonroot_exchange(struct batch *batch, enum rdmakperf_state state)
{
	struct rkp_message msg = { .type = RKP_MSG_GATHER_REPLY, .table = {} };
	int ret;

	build_table(batch, &msg.table);
	rkp_group_send(batch->group, 0, &msg);
	rkp_message_release(&msg);

	ret = rkp_group_receive(batch->group, &msg);
	if (ret)
		return ret;
	if (msg.type == RKP_MSG_SCATTER && table_is_valid(batch, &msg.table))
		apply_table(batch, state, &msg.table);
	else
		ret = rkp_group_protocol_error(batch->group, 0);
	rkp_message_release(&msg);
	return ret;
}

int rkp_nonroot_probe(struct rkp_group *group, const struct rkp_job_args *args, u32 rank,
		      const struct rkp_msg_probe *request)
{
	struct batch batch = { .group = group, .args = args, .request = request, .rank = rank };
	int ret = 0;

	open_jobs(&batch);
	for (size_t i = 0; i < ARRAY_SIZE(states) && !ret; i++) {
		wait_for_jobs(&batch, states[i]);
		ret = nonroot_exchange(&batch, states[i]);
	}
	close_jobs(&batch);
	return ret;
}

/* Each exchange also updates @matrix, which is therefore final after the last. */
static int root_exchange(struct batch *batch, enum rdmakperf_state state, u8 *matrix)
{
	struct rkp_message scatter = { .type = RKP_MSG_SCATTER, .table = {} }, *replies;
	const struct rkp_msg_probe *request = batch->request;
	size_t size = row_size();
	int ret = 0;

	replies = rkp_group_gather(batch->group, request->ranks, RKP_MSG_GATHER_REPLY);
	if (!replies)
		return -ENOTCONN;
	build_table(batch, &replies[0].table);
	for (u32 rank = 1; rank < request->ranks && !ret; rank++)
		if (!table_is_valid(batch, &replies[rank].table))
			ret = rkp_group_protocol_error(batch->group, rank);

	for (u32 rank = 0; rank < request->ranks && !ret; rank++) {
		scatter.table.length = 0;
		for (u32 i = 0; i < request->rounds; i++) {
			u32 peer = peer_of(request, rank, i);
			const u8 *theirs = replies[peer].table.bytes + i * size;
			u8 worst = max(*theirs, replies[rank].table.bytes[i * size]);

			rkp_wire_buf_append(&scatter.table, theirs, size);
			if (worst != RKP_PAIR_ALIVE || state == RDMAKPERF_STATE_SENT)
				matrix[rank * request->ranks + peer] = worst;
		}
		if (rank)
			rkp_group_send(batch->group, rank, &scatter);
		else
			apply_table(batch, state, &scatter.table);
	}
	free(scatter.table.bytes);
	free(replies[0].table.bytes);
	rkp_messages_free(replies, request->ranks);
	return ret;
}

static int root_probe(struct rkp_group *group, const struct rkp_job_args *args,
		      const struct rkp_message *msg, u8 *matrix)
{
	struct batch batch = { .group = group, .args = args, .request = &msg->probe };
	int ret = 0;

	rkp_group_broadcast(group, msg->probe.ranks, msg);
	open_jobs(&batch);
	for (size_t i = 0; i < ARRAY_SIZE(states) && !ret; i++) {
		wait_for_jobs(&batch, states[i]);
		ret = root_exchange(&batch, states[i], matrix);
	}
	close_jobs(&batch);
	return ret;
}

void rkp_session_probe_pairs(struct rkp_session *session, const struct rkp_placement *placement,
			     const struct rkp_spec *spec, u8 *matrix)
{
	struct rkp_message msg = {
		.type = RKP_MSG_PROBE,
		.probe = { .variant = placement->index, .ranks = placement->ranks, .spec = *spec },
	};
	struct rkp_msg_probe *request = &msg.probe;
	u32 most_ranks = 1, rounds;

	for (u32 rank = 0; rank < placement->ranks; rank++)
		most_ranks = max(most_ranks, rkp_session_local_rank(session, rank) + 1);
	rounds = min(max(MAX_JOBS_PER_HOST / most_ranks, 1U), RKP_MAX_PROBE_ROUNDS);

	memset(matrix, RKP_PAIR_UNTESTED, (size_t)placement->ranks * placement->ranks);
	for (; request->first_round < request->ranks; request->first_round += rounds) {
		request->rounds = min(rounds, request->ranks - request->first_round);
		if (rkp_interrupted() ||
		    root_probe(session->group, &placement->own_args, &msg, matrix))
			return;
	}
}
