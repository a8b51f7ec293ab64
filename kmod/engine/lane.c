// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/lane.h"

static unsigned int choose_mode(const struct rkp_spec *spec, const struct rkp_layout *layout)
{
	unsigned int role = (layout->initiates ? 0 : RKP_MODE_TARGET) |
			    (spec->qps == 1 ? RKP_MODE_ONE_QP : 0);

	return (layout->pattern == RKP_STREAM ? 0 : role) |
	       (layout->pattern == RKP_PING_PONG ? RKP_MODE_PING_PONG : 0) |
	       (layout->pattern == RKP_REQUEST ? RKP_MODE_REQUEST : 0) |
	       (rkp_op_has_imm(layout->op) ? RKP_MODE_IMM : 0) |
	       (layout->watches ? RKP_MODE_WATCH : 0) | (spec->verify ? RKP_MODE_VERIFY : 0) |
	       (layout->lossy ? RKP_MODE_LOSSY : 0);
}

static u64 message_length(const struct rkp_spec *spec, const struct rkp_layout *layout)
{
	if (layout->arrivals && rkp_op_is_send(layout->op))
		return layout->grh + spec->size;
	return layout->arrivals && layout->notices ? 0 : U64_MAX;
}

/* The part of the set-up that needs none of the data path's types. */
int rkp_lane_init(struct rkp_lane *lane, struct rkp_job *job, struct rkp_path *path)
{
	const struct rkp_spec *spec = &job->spec;
	u32 rank = job->place.rank, first_qp = job->place.lane * spec->qps;

	lane->job = job;
	lane->path = path;
	lane->spec = *spec;
	lane->layout = job->layout;
	lane->mode = choose_mode(spec, &job->layout);
	lane->nr_sends = spec->post_list * (job->layout.notices ? 2 : 1);
	lane->repost_at = min_t(u32, job->layout.quantum, RKP_RECV_BATCH);
	lane->window = job->layout.credits ? spec->rx_depth : U64_MAX;
	lane->takes_writes = job->layout.arrivals && job->layout.op == RKP_OP_WRITE_IMM;
	lane->message_length = message_length(spec, &job->layout);
	lane->deadline_ns = U64_MAX;

	lane->channels = spec->qps == 1 ? &lane->first :
					  rkp_calloc(spec->qps, sizeof(*lane->channels));
	if (!lane->channels)
		return -ENOMEM;
	for (u32 qp = 0; qp < spec->qps; qp++) {
		lane->channels[qp] = (struct rkp_channel){
			.qp = qp,
			.source_key = rkp_stream_key(spec->seed, rank, first_qp + qp),
			.sink_key = rkp_stream_key(spec->seed, !rank, first_qp + qp),
			.spent = job->layout.recv_queue,
			.settled = true,
		};
	}
	lane->turn = lane->channels;
	return 0;
}

void rkp_lane_destroy(struct rkp_lane *lane)
{
	rkp_free(lane->wcs);
	rkp_free(lane->recvs);
	rkp_free(lane->sends);
	if (lane->channels != &lane->first)
		rkp_free(lane->channels);
}

#define CLOCK_READS 16

/* The best of a few tries, as an interrupt may spoil any one. */
u64 rkp_clock_cost_ns(void)
{
	u64 best = U64_MAX;

	for (int try = 0; try < 4; try++) {
		u64 first = rkp_clock_ns(), last = first;

		for (int i = 0; i < CLOCK_READS; i++)
			last = rkp_clock_ns();
		best = min(best, last - first);
	}
	return best / CLOCK_READS;
}

u64 rkp_lane_received(struct rkp_lane *lane)
{
	struct rkp_channel *ch;
	u64 received = 0;

	rkp_for_each_channel(ch, lane)
		received += ch->received;
	return received;
}

/* Sum the channels up, for the owner to read. */
void rkp_lane_publish(struct rkp_lane *lane)
{
	struct rkp_counters *counters = &lane->counters;
	bool ping_pong = lane->mode & RKP_MODE_PING_PONG;
	struct rkp_channel *ch;
	u64 sent = 0, through = 0;

	rkp_for_each_channel(ch, lane) {
		sent += ch->posted;
		through += ping_pong ? ch->received : ch->completed;
	}
	counters->sent = sent;
	counters->received = rkp_lane_received(lane);
	if (lane->started_ns) {
		counters->messages = through - (u64)lane->spec.warmup * lane->spec.qps;
		counters->started_ns = lane->started_ns;
		counters->elapsed_ns = lane->now_ns - lane->started_ns;
	}
	lane->published_ns = lane->now_ns;
	rkp_job_publish(lane->job, counters);
}

int rkp_lane_fail(struct rkp_lane *lane, struct rkp_channel *ch, enum rdmakperf_cause cause,
		  u32 code)
{
	struct rkp_error *error = &lane->job->error;

	error->qp = ch->qp;
	error->posted = ch->posted;
	error->completed = ch->completed;
	error->received = ch->received;
	if (lane->layout.credits)
		error->credits = ch->credited + lane->window - ch->posted;
	return rkp_job_fail(lane->job, cause, code);
}

int rkp_lane_mismatch(struct rkp_lane *lane, struct rkp_channel *ch, enum rdmakperf_cause cause,
		      u64 number, u64 expected, u64 actual)
{
	struct rkp_error *error = &lane->job->error;

	error->message = number;
	error->expected = expected;
	error->actual = actual;
	return rkp_lane_fail(lane, ch, cause, 0);
}

/* No device attribute tells of a missing opcode. Only the first post does. */
int rkp_lane_post_failed(struct rkp_lane *lane, struct rkp_channel *ch, int ret)
{
	bool refused = !ch->posted && (ret == -EINVAL || ret == -EOPNOTSUPP);

	return rkp_lane_fail(lane, ch, refused ? RDMAKPERF_CAUSE_REFUSED : RDMAKPERF_CAUSE_SYSTEM,
			     -ret);
}

/* Name the QP that holds the others up. */
int rkp_lane_stalled(struct rkp_lane *lane)
{
	struct rkp_channel *ch, *slowest = lane->turn;

	rkp_for_each_channel(ch, lane) {
		if (!ch->greeted || (!ch->settled && !(lane->mode & RKP_MODE_LATENCY)))
			return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_STALLED, 0);
		if (ch->received < slowest->received)
			slowest = ch;
	}
	return rkp_lane_fail(lane, slowest, RDMAKPERF_CAUSE_STALLED, 0);
}
