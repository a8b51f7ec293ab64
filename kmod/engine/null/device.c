// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The null device: it completes what is posted, and plays the peer. */
#include "engine/null/null.h"

static void complete_with(struct rkp_ctx *path, struct rkp_completion done)
{
	path->ring[path->tail++ & path->ring_mask].done = done;
}

static void give_control(struct rkp_ctx *path, u32 qp, u32 length)
{
	path->peers[qp].receives--;
	complete_with(path, (struct rkp_completion){ .id = rkp_wr_id(RKP_WR_RECV, qp, 0),
						     .length = length });
}

static __always_inline struct rkp_completion next_message(struct rkp_ctx *path, u32 qp)
{
	const struct rkp_lane *lane = &path->lane;
	struct rkp_null_peer *peer = &path->peers[qp];

	peer->receives--;
	return (struct rkp_completion){
		.id = rkp_wr_id(RKP_WR_RECV, qp, 0),
		.length = lane->spec.size,
		.immediate = cpu_to_be32(rkp_immediate(lane->channels[qp].sink_key, peer->given++)),
		.has_immediate = lane->mode & RKP_MODE_IMM,
		.written = lane->takes_writes,
	};
}

static void set_marker(struct rkp_ctx *path, u32 qp)
{
	u8 *slot = path->areas[RKP_SINK] + (size_t)qp * path->lane.setup.areas[RKP_SINK].stride;

	slot[path->lane.spec.size - 1] = rkp_marker(path->peers[qp].given++);
}

static void give_pong(struct rkp_ctx *path, u32 qp)
{
	if (path->lane.setup.basic.polls_memory)
		set_marker(path, qp);
	else
		complete_with(path, next_message(path, qp));
}

static void answer(struct rkp_ctx *path, u32 qp, u32 messages)
{
	const struct rkp_setup *setup = &path->lane.setup;
	struct rkp_null_peer *peer = &path->peers[qp];

	peer->taken += messages;
	if (setup->pattern == RKP_PATTERN_PING_PONG && setup->role.initiator)
		give_pong(path, qp);
	while (setup->basic.credits && peer->taken - peer->credited >= setup->quantum) {
		peer->credited += setup->quantum;
		give_control(path, qp, setup->control_length);
	}
}

int rkp_post_send(struct rkp_ctx *path, u32 qp, struct rkp_send_wr *first)
{
	struct rkp_null_peer *peer = &path->peers[qp];
	bool messages = rkp_wr_id_kind(first->id) == RKP_WR_DATA;
	u32 count = 0;

	for (const struct rkp_send_wr *send = first; send; send = send->next, count++)
		if (send->flags & RKP_NULL_SIGNALED)
			complete_with(path, (struct rkp_completion){ .id = send->id });

	if (messages) {
		answer(path, qp, count);
	} else if (!peer->greeted || first->length == RKP_BARRIER_LENGTH) {
		peer->greeted = true;
		give_control(path, qp, first->length);
	}
	return 0;
}

int rkp_post_recv(struct rkp_ctx *path, u32 qp, struct rkp_recv_wr *first)
{
	struct rkp_null_peer *peer = &path->peers[qp];

	for (const struct rkp_recv_wr *recv = first; recv; recv = recv->next)
		peer->receives++;
	if (!peer->greeted && !path->lane.channels[qp].leads) {
		peer->greeted = true;
		give_control(path, qp, path->lane.setup.control_length);
	}
	return 0;
}

/* The target sleeps until it is told how much was sent, and then receives that much. */
static bool await_total(struct rkp_ctx *path)
{
	struct rkp_job *job = path->lane.job;
	u32 extra;
	u64 each;

	if (rkp_job_wait_owner(job, RDMAKPERF_STATE_SENT))
		return false;
	each = div_u64_rem(job->peer_sent, job->setup.qps, &extra);
	for (u32 qp = 0; qp < job->setup.qps; qp++)
		path->peers[qp].to_give = each + (qp < extra);
	path->total_known = true;
	return true;
}

/* A ping-pong's messages come one at a time, on each QP in turn, once the last is answered. */
static int give_ping(struct rkp_ctx *path, struct rkp_wc *wc)
{
	u32 qp = path->giving;
	struct rkp_null_peer *peer = &path->peers[qp];

	if (peer->given == peer->to_give || peer->given != peer->taken)
		return 0;
	path->giving = qp + 1 == path->lane.setup.qps ? 0 : qp + 1;
	if (path->lane.setup.basic.polls_memory) {
		set_marker(path, qp);
		return 0;
	}
	wc->done = next_message(path, qp);
	return 1;
}

static int give_stream(struct rkp_ctx *path, struct rkp_wc *wcs, int most)
{
	u32 qp = path->giving;
	struct rkp_null_peer *peer = &path->peers[qp];
	int count = min_t(u64, peer->to_give - peer->given, min_t(u32, most, peer->receives));

	for (int i = 0; i < count; i++)
		wcs[i].done = next_message(path, qp);
	if (peer->given == peer->to_give && qp + 1 < path->lane.setup.qps)
		path->giving++;
	return count;
}

int rkp_poll_cq(struct rkp_ctx *path, struct rkp_wc *wcs, int most)
{
	int count = min_t(u32, most, path->tail - path->head);

	for (int i = 0; i < count; i++)
		wcs[i] = path->ring[path->head++ & path->ring_mask];
	if (count || !path->lane.serving || (!path->total_known && !await_total(path)))
		return count;
	return path->lane.setup.pattern == RKP_PATTERN_PING_PONG ? give_ping(path, wcs) :
								   give_stream(path, wcs, most);
}

/* For a path whose lane is set up. rkp_null_destroy() undoes it, however far it got. */
int rkp_null_create(struct rkp_ctx *path)
{
	const struct rkp_job *job = path->lane.job;
	u32 entries = BIT(fls64(rkp_setup_cq_entries(&job->setup)));

	path->ring_mask = entries - 1;
	path->ring = rkp_calloc(entries, sizeof(*path->ring));
	path->peers = rkp_calloc(job->setup.qps, sizeof(*path->peers));
	for (int i = 0; i < RKP_NR_AREAS; i++) {
		path->areas[i] = rkp_calloc(1, job->setup.areas[i].bytes ?: 1);
		if (!path->areas[i])
			return -ENOMEM;
	}
	return path->ring && path->peers ? 0 : -ENOMEM;
}

void rkp_null_destroy(struct rkp_ctx *path)
{
	for (int i = 0; i < RKP_NR_AREAS; i++)
		rkp_free(path->areas[i]);
	rkp_free(path->peers);
	rkp_free(path->ring);
}
