// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Builds and reads the tables that ranks exchange. A job publishes a part that is common to all of
 * its peers, and a part for each peer:
 *
 *   state  common part  part for each peer
 *   OPEN   its address  the QP numbers
 *   READY  its region
 *   SENT                the counts of what it sent there
 *
 * A rank's local table has, for each lane, the common part and then the part for each peer. Its
 * remote table has, for each lane and each of its peers, both parts that the peer published for
 * it. A table has no lengths, because they follow from the spec.
 */
#include "run/rank.h"

struct table_format {
	const struct rkp_record *common; /* or NULL */
	size_t common_size;
	size_t peer_size;
};

static struct table_format get_format(const struct rkp_spec *spec, enum rdmakperf_state state)
{
	if (state == RDMAKPERF_STATE_OPEN)
		return (struct table_format){ &rkp_address_record,
					      rkp_wire_record_size(&rkp_address_record),
					      spec->qps * sizeof(u32) };
	if (state == RDMAKPERF_STATE_READY)
		return (struct table_format){ &rkp_region_record,
					      rkp_wire_record_size(&rkp_region_record), 0 };
	return (struct table_format){ NULL, 0, rkp_wire_record_size(&rkp_pair_record) };
}

static size_t local_row_size(const struct table_format *format, const struct rkp_spec *spec,
			     u32 rank)
{
	return format->common_size + rkp_spec_nr_peers(spec, rank) * format->peer_size;
}

int rkp_local_table_build(struct rkp_rank *rank, struct rkp_wire_buf *table)
{
	struct rkp_pair *pairs = rkp_nofail(calloc(rank->nr_peers, sizeof(*pairs)));
	struct rkp_rank_job *job;
	int ret = 0;

	table->length = 0;
	rkp_for_each_job(job, rank) {
		if (rank->exchange_state == RDMAKPERF_STATE_OPEN) {
			rkp_wire_put_record(table, &rkp_address_record, &job->local.address);
			for (u32 i = 0; i < rank->nr_peers * rank->args->spec.qps; i++)
				rkp_wire_put_number(table, job->local.qpns[i], sizeof(u32));
		} else if (rank->exchange_state == RDMAKPERF_STATE_READY) {
			rkp_wire_put_record(table, &rkp_region_record, &job->local.region);
		} else {
			ret = rank->args->backend->pairs(job->handle, pairs);
			if (ret) {
				rank->err = job->handle->err;
				break;
			}
			for (u32 peer = 0; peer < rank->nr_peers; peer++)
				rkp_wire_put_record(table, &rkp_pair_record, &pairs[peer]);
		}
	}
	free(pairs);
	return ret;
}

bool rkp_table_is_valid(const struct rkp_spec *spec, enum rdmakperf_state state, u32 rank,
			const struct rkp_wire_buf *table, bool remote)
{
	struct table_format format = get_format(spec, state);
	size_t row_size = local_row_size(&format, spec, rank);
	u32 rows = rkp_spec_nr_lanes(spec, rank);
	union {
		struct rkp_address address;
		struct rkp_region region;
	} unused;

	if (remote) {
		rows *= rkp_spec_nr_peers(spec, rank);
		row_size = format.common_size + format.peer_size;
	}
	if (table->length != rows * row_size)
		return false;
	/* Only the common part of a row has fields with a range. */
	for (u32 i = 0; i < rows && format.common; i++) {
		const u8 *row = table->bytes + i * row_size;

		if (rkp_wire_get_record(&row, format.common, &unused))
			return false;
	}
	return true;
}

void rkp_remote_table_build(const struct rkp_spec *spec, enum rdmakperf_state state, u32 rank,
			    const struct rkp_wire_buf *local, struct rkp_wire_buf *table)
{
	struct table_format format = get_format(spec, state);

	table->length = 0;
	for (u32 lane = 0; lane < rkp_spec_nr_lanes(spec, rank); lane++) {
		for (u32 i = 0; i < rkp_spec_nr_peers(spec, rank); i++) {
			struct rkp_peer_id peer = rkp_spec_peer(spec, rank, lane, i);
			const u8 *row = local[peer.rank].bytes +
					peer.lane * local_row_size(&format, spec, peer.rank);

			rkp_wire_buf_append(table, row, format.common_size);
			rkp_wire_buf_append(table,
					    row + format.common_size + peer.peer * format.peer_size,
					    format.peer_size);
		}
	}
}

/* Hands each job the rows of its peers, which lets it go on to its next state. */
int rkp_remote_table_apply(struct rkp_rank *rank, const struct rkp_wire_buf *table)
{
	const struct rkp_backend *backend = rank->args->backend;
	u32 qps = rank->args->spec.qps;
	struct rkp_conn_info remote = { .qpns = rkp_nofail(calloc(qps, sizeof(u32))) };
	const u8 *from = table->bytes;
	struct rkp_rank_job *job;
	int ret = 0;

	rkp_for_each_job(job, rank) {
		struct rkp_pair pair, sum = {};

		for (u32 peer = 0; peer < rank->nr_peers && !ret; peer++) {
			if (rank->exchange_state == RDMAKPERF_STATE_OPEN) {
				rkp_wire_get_record(&from, &rkp_address_record, &remote.address);
				for (u32 i = 0; i < qps; i++)
					remote.qpns[i] = rkp_wire_get_number(&from, sizeof(u32));
				ret = backend->connect(job->handle, &remote);
			} else if (rank->exchange_state == RDMAKPERF_STATE_READY) {
				rkp_wire_get_record(&from, &rkp_region_record, &remote.region);
				ret = backend->start(job->handle, &remote.region);
			} else {
				rkp_wire_get_record(&from, &rkp_pair_record, &pair);
				sum.sent += pair.sent;
				sum.messages += pair.messages;
				sum.tally += pair.tally;
			}
		}
		if (rank->exchange_state == RDMAKPERF_STATE_SENT)
			ret = backend->finish(job->handle, &sum);
		if (ret) {
			rank->err = job->handle->err;
			break;
		}
	}
	free(remote.qpns);
	return ret;
}

/* The lanes of a pair of ranks run side by side, so the pair takes as long as its slowest lane. */
void rkp_matrix_build(const struct rkp_spec *spec, const struct rkp_wire_buf *local,
		      struct rkp_cell *matrix)
{
	struct rkp_pair pair;

	for (u32 rank = 0; rank < spec->ranks; rank++) {
		u32 peers = rkp_spec_nr_peers(spec, rank);
		const u8 *from = local[rank].bytes;

		for (u32 i = 0; i < rkp_spec_nr_lanes(spec, rank) * peers; i++) {
			u32 target = rkp_spec_peer(spec, rank, i / peers, i % peers).rank;
			struct rkp_cell *cell = &matrix[rank * spec->ranks + target];

			rkp_wire_get_record(&from, &rkp_pair_record, &pair);
			cell->messages += pair.messages;
			cell->elapsed_ns = max(cell->elapsed_ns, pair.elapsed_ns);
		}
	}
}
