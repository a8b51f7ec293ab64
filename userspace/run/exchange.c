// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An offer has, for each lane, its part for all and then its part for each peer.
 * A deal has, for each lane and each of its peers, both parts of that far end.
 */
#include "run/exchange.h"
#include "engine/spec/peers.h"
#include "group/pack.h"

struct rkp_exchange rkp_exchange_at(const struct rkp_spec *spec, enum rdmakperf_state state)
{
	struct rkp_exchange exchange = { .spec = spec, .state = state };

	if (state == RDMAKPERF_STATE_SENT) {
		exchange.bytes_for_each = rkp_packed_size(&rkp_pair_record);
		return exchange;
	}
	exchange.for_all = state == RDMAKPERF_STATE_OPEN ? &rkp_address_record : &rkp_region_record;
	exchange.bytes_for_all = rkp_packed_size(exchange.for_all);
	if (state == RDMAKPERF_STATE_OPEN)
		exchange.bytes_for_each = spec->qps * sizeof(u32);
	return exchange;
}

static size_t bytes_of_lane(const struct rkp_exchange *exchange, u32 rank)
{
	return exchange->bytes_for_all +
	       rkp_spec_nr_peers(exchange->spec, rank) * exchange->bytes_for_each;
}

static u32 nr_far_ends(const struct rkp_spec *spec, u32 rank)
{
	return rkp_spec_nr_lanes(spec, rank) * rkp_spec_nr_peers(spec, rank);
}

static const u8 *bytes_of(struct json_object *table)
{
	return (const u8 *)json_object_get_string(table);
}

/* Frees @start. */
static struct json_object *make_table(u8 *start, const u8 *end)
{
	struct json_object *table = json_object_new_string_len((char *)start, (int)(end - start));

	free(start);
	return rkp_nofail(table);
}

static int offer_pairs(struct rkp_lanes *lanes, struct rkp_lane_job *job, u8 **to)
{
	struct rkp_pair *pairs = rkp_nofail(calloc(lanes->peers, sizeof(*pairs)));
	int ret = lanes->order->backend->pairs(job->handle, pairs);

	for (u32 peer = 0; peer < lanes->peers; peer++)
		rkp_pack(to, &rkp_pair_record, &pairs[peer]);
	free(pairs);
	return ret;
}

static int offer_lane(const struct rkp_exchange *exchange, struct rkp_lanes *lanes,
		      struct rkp_lane_job *job, u8 **to)
{
	switch (exchange->state) {
	case RDMAKPERF_STATE_OPEN:
		rkp_pack(to, &rkp_address_record, &job->local.address);
		for (u32 i = 0; i < lanes->peers * exchange->spec->qps; i++)
			rkp_pack_number(to, job->local.qpns[i], sizeof(u32));
		return 0;
	case RDMAKPERF_STATE_READY:
		rkp_pack(to, &rkp_region_record, &job->local.region);
		return 0;
	default:
		return offer_pairs(lanes, job, to);
	}
}

struct json_object *rkp_make_offer(const struct rkp_exchange *exchange, struct rkp_lanes *lanes)
{
	u8 *start =
		rkp_nofail(calloc(lanes->count, bytes_of_lane(exchange, lanes->order->place.rank)));
	struct rkp_lane_job *job;
	u8 *to = start;

	rkp_for_each_job(job, lanes) {
		if (offer_lane(exchange, lanes, job, &to)) {
			rkp_lanes_failed(lanes, job);
			free(start);
			return NULL;
		}
	}
	return make_table(start, to);
}

/* Whether @table is @count rows, which start with the part for all. Any number is a count. */
static bool has_rows(const struct rkp_exchange *exchange, struct json_object *table, u32 count,
		     size_t row_bytes)
{
	union {
		struct rkp_address address;
		struct rkp_region region;
	} unused;

	if ((size_t)json_object_get_string_len(table) != count * row_bytes)
		return false;
	for (u32 i = 0; i < count && exchange->for_all; i++) {
		const u8 *row = bytes_of(table) + i * row_bytes;

		if (!rkp_unpack(&row, exchange->for_all, &unused))
			return false;
	}
	return true;
}

bool rkp_offer_is_sound(const struct rkp_exchange *exchange, u32 rank, struct json_object *offer)
{
	return has_rows(exchange, offer, rkp_spec_nr_lanes(exchange->spec, rank),
			bytes_of_lane(exchange, rank));
}

bool rkp_deal_is_sound(const struct rkp_exchange *exchange, u32 rank, struct json_object *deal)
{
	return has_rows(exchange, deal, nr_far_ends(exchange->spec, rank),
			exchange->bytes_for_all + exchange->bytes_for_each);
}

struct json_object *rkp_make_deal(const struct rkp_exchange *exchange,
				  struct json_object *const *offers, u32 rank)
{
	size_t for_all = exchange->bytes_for_all, for_each = exchange->bytes_for_each;
	u32 count = nr_far_ends(exchange->spec, rank),
	    peers = rkp_spec_nr_peers(exchange->spec, rank);
	u8 *start = rkp_nofail(calloc(count, for_all + for_each)), *to = start;

	for (u32 i = 0; i < count; i++) {
		struct rkp_peer_id far = rkp_spec_peer(exchange->spec, rank, i / peers, i % peers);
		const u8 *lane =
			bytes_of(offers[far.rank]) + far.lane * bytes_of_lane(exchange, far.rank);

		to = mempcpy(to, lane, for_all);
		to = mempcpy(to, lane + for_all + far.peer * for_each, for_each);
	}
	return make_table(start, to);
}

static int connect_job(const struct rkp_lanes *lanes, struct rkp_handle *handle, const u8 **from)
{
	u32 qps = lanes->order->spec.qps;
	struct rkp_conn_info remote = { .qpns = rkp_nofail(calloc(qps, sizeof(u32))) };
	int ret = 0;

	for (u32 peer = 0; peer < lanes->peers && !ret; peer++) {
		rkp_unpack(from, &rkp_address_record, &remote.address);
		for (u32 i = 0; i < qps; i++)
			remote.qpns[i] = rkp_unpack_number(from, sizeof(u32));
		ret = lanes->order->backend->connect(handle, &remote);
	}
	free(remote.qpns);
	return ret;
}

static int start_job(const struct rkp_lanes *lanes, struct rkp_handle *handle, const u8 **from)
{
	struct rkp_region remote;
	int ret = 0;

	for (u32 peer = 0; peer < lanes->peers && !ret; peer++) {
		rkp_unpack(from, &rkp_region_record, &remote);
		ret = lanes->order->backend->start(handle, &remote);
	}
	return ret;
}

static int finish_job(const struct rkp_lanes *lanes, struct rkp_handle *handle, const u8 **from)
{
	struct rkp_pair pair, sum = {};

	for (u32 peer = 0; peer < lanes->peers; peer++) {
		rkp_unpack(from, &rkp_pair_record, &pair);
		sum.sent += pair.sent;
		sum.messages += pair.messages;
		sum.tally += pair.tally;
	}
	return lanes->order->backend->finish(handle, &sum);
}

/* Lets every job go on. */
int rkp_take_deal(const struct rkp_exchange *exchange, struct rkp_lanes *lanes,
		  struct json_object *deal)
{
	static int (*const passes[])(const struct rkp_lanes *, struct rkp_handle *, const u8 **) = {
		[RDMAKPERF_STATE_OPEN] = connect_job,
		[RDMAKPERF_STATE_READY] = start_job,
		[RDMAKPERF_STATE_SENT] = finish_job,
	};
	const u8 *from = bytes_of(deal);
	struct rkp_lane_job *job;

	rkp_for_each_job(job, lanes)
		if (passes[exchange->state](lanes, job->handle, &from))
			return rkp_lanes_failed(lanes, job);
	return 0;
}

/* From the offers of SENT. A pair's lanes run side by side, so it takes as long as the slowest. */
void rkp_count_pairs(const struct rkp_exchange *exchange, struct json_object *const *offers,
		     struct rkp_cell *matrix)
{
	const struct rkp_spec *spec = exchange->spec;
	struct rkp_pair pair;

	for (u32 rank = 0; rank < spec->ranks; rank++) {
		const u8 *from = bytes_of(offers[rank]);
		u32 peers = rkp_spec_nr_peers(spec, rank);

		for (u32 i = 0; i < nr_far_ends(spec, rank); i++) {
			u32 target = rkp_spec_peer(spec, rank, i / peers, i % peers).rank;
			struct rkp_cell *cell = &matrix[rank * spec->ranks + target];

			rkp_unpack(&from, &rkp_pair_record, &pair);
			cell->messages += pair.messages;
			cell->elapsed_ns = max(cell->elapsed_ns, pair.elapsed_ns);
		}
	}
}
