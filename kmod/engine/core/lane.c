// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/proto/pdu.h"

static unsigned int choose_mode(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	unsigned int role = (setup->role.initiator ? 0 : RKP_MODE_TARGET) |
			    (setup->qps == 1 ? RKP_MODE_ONE_QP : 0);
	/* A write and its notice are composed like a list, as the prepared WRs are all alike. */
	bool lists = spec->sgl.iov.items[0] || spec->sgl.recv_iov.items[0] ||
		     setup->bounce_source || setup->bounce_sink || setup->basic.notify_sends;

	return (setup->pattern == RKP_PATTERN_BANDWIDTH ? 0 : role) |
	       (setup->pattern == RKP_PATTERN_PING_PONG ? RKP_MODE_PING_PONG : 0) |
	       (setup->pattern == RKP_PATTERN_REQUEST ? RKP_MODE_REQUEST : 0) |
	       (rkp_op_has_imm(setup->op) ? RKP_MODE_IMM : 0) |
	       (setup->basic.polls_memory ? RKP_MODE_WATCH : 0) |
	       (spec->verify ? RKP_MODE_VERIFY : 0) | (setup->lossy ? RKP_MODE_LOSSY : 0) |
	       (lists ? RKP_MODE_LISTS : 0) | (setup->work_slots ? RKP_MODE_PROTOCOL : 0);
}

static u64 message_length(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	if (setup->role.receiver && rkp_op_is_send(setup->op))
		return setup->grh + spec->size;
	return setup->role.receiver && setup->basic.notify_sends ? 0 : U64_MAX;
}

/* In a flood, the part of a key that is not its source's name. */
u64 rkp_lane_target_key(const struct rkp_lane *lane, u32 rank, u32 qp)
{
	return rkp_payload_key(lane->spec.seed, rank, qp % lane->spec.qps);
}

static u64 key_of(const struct rkp_lane *lane, u32 rank, u32 of_lane, u32 to_rank, u32 qp)
{
	const struct rkp_spec *spec = &lane->spec;

	if (lane->setup.flood)
		return rkp_flood_key(rkp_lane_target_key(lane, to_rank, qp), rank, of_lane);
	return rkp_payload_key(spec->seed, rank, of_lane * spec->qps + qp % spec->qps);
}

static void init_channel(struct rkp_lane *lane, u32 qp)
{
	const struct rkp_job *job = lane->job;
	const struct rkp_place *place = &job->place;
	struct rkp_peer_id far = rkp_job_qp_peer(job, qp);

	lane->channels[qp] = (struct rkp_qp){
		.qp = qp,
		.far_qp = rkp_job_remote_qp_index(job, qp),
		.leads = rkp_job_is_active_side(job, qp),
		.victim = !place->rank && !qp,
		.region = &rkp_job_remote(job, qp)->region,
		.iovs = lane->iovs,
		.source_key = key_of(lane, place->rank, place->lane, far.rank, qp),
		.sink_key = key_of(lane, far.rank, far.lane, place->rank, qp),
		.spent = lane->setup.cap.max_recv_wr,
		.settled = true,
	};
}

static bool sends_lone_requests(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	bool in_packets = rkp_op_is_tagged(setup->op) || setup->op == RKP_OP_STREAM;

	return setup->pattern != RKP_PATTERN_BANDWIDTH &&
	       (in_packets ? spec->size <= setup->segment : rkp_op_is_atomic(setup->op));
}

static u32 chain_length(const struct rkp_spec *spec, const struct rkp_setup *setup)
{
	/* An I/O target posts its data at once, so no response may wait behind it. */
	if (setup->io.rw_wrs)
		return 1;
	/* A chunk leaves before the next is copied. */
	if (setup->pipelined)
		return 1;
	/* Looking for a second request would only delay the first. */
	if (sends_lone_requests(spec, setup))
		return 1;
	/* Answers, and the parts of a large message, leave together whatever the post list. */
	if (setup->work_slots)
		return max_t(u32, spec->queue.post_list, RKP_POLL_BATCH);
	return spec->queue.post_list * (setup->basic.notify_sends ? 2 : 1);
}

/* The part of the set-up that needs none of the data path's types. */
int rkp_lane_init(struct rkp_lane *lane, struct rkp_job *job, struct rkp_ctx *path)
{
	const struct rkp_setup *setup = &job->setup;
	const struct rkp_spec *spec = &job->spec;

	lane->job = job;
	lane->path = path;
	lane->spec = *spec;
	lane->setup = *setup;
	lane->mode = choose_mode(spec, setup);
	lane->nr_sends = chain_length(spec, setup);
	lane->depth = spec->queue.tx_depth;
	lane->steps_singly = setup->cycle > 1 && lane->nr_sends == 1;
	lane->repost_at = rkp_setup_repost_at(setup);
	lane->iovs[RKP_SOURCE] = rkp_spec_source_iov(spec);
	lane->iovs[RKP_SINK] = rkp_spec_sink_iov(spec);
	lane->message_step = setup->flood ? RKP_ROUND_STEP : RKP_MESSAGE_STEP;
	lane->window = setup->basic.credits ? spec->queue.rx_depth : U64_MAX;
	lane->takes_writes = setup->role.receiver && setup->op == RKP_OP_WRITE_IMM;
	lane->message_length = message_length(spec, setup);
	lane->deadline_ns = U64_MAX;
	lane->turns_per_clock = 1;

	if (setup->areas[RKP_SOURCE].no_cpu_map || setup->areas[RKP_SINK].no_cpu_map) {
		lane->peephole = rkp_calloc(1, RKP_PEEPHOLE_BYTES);
		if (!lane->peephole)
			return -ENOMEM;
	}
	lane->channels = setup->qps == 1 ? &lane->first :
					   rkp_calloc(setup->qps, sizeof(*lane->channels));
	if (!lane->channels)
		return -ENOMEM;
	for (u32 qp = 0; qp < setup->qps; qp++)
		init_channel(lane, qp);
	lane->turn = lane->channels;
	return setup->work_slots ? rkp_mailboxes_create(lane) : 0;
}

void rkp_lane_destroy(struct rkp_lane *lane)
{
	rkp_free(lane->peephole);
	rkp_free(lane->recv_lists);
	rkp_free(lane->send_lists);
	rkp_free(lane->wcs);
	rkp_free(lane->recvs);
	rkp_free(lane->sends);
	if (lane->channels)
		rkp_mailboxes_destroy(lane);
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
	struct rkp_qp *ch;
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
	struct rkp_qp *ch;
	u64 sent = 0, through = 0, arrived = 0;

	rkp_for_each_channel(ch, lane) {
		sent += ch->posted;
		through += ping_pong ? ch->received : ch->completed;
		arrived += ch->received - min_t(u64, ch->received, lane->spec.warmup);
	}
	/* A message counts as received only once its immediate has passed. */
	if ((lane->mode & RKP_MODE_IMM) && !lane->setup.lossy)
		counters->immediates = arrived + lane->early;
	counters->sent = sent;
	counters->received = rkp_lane_received(lane);
	if (lane->started_ns) {
		counters->messages = through - (u64)lane->spec.warmup * lane->setup.qps;
		counters->started_ns = lane->started_ns;
		counters->elapsed_ns = lane->now_ns - lane->started_ns;
	}
	lane->published_ns = lane->now_ns;
	rkp_job_publish_counters(lane->job, counters);
}

/* A stream's QPs run side by side, and the others' take turns. */
void rkp_lane_sum_pairs(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	if (!lane->setup.role.initiator)
		return;
	if (lane->setup.qps == 1)
		lane->first.elapsed_ns = lane->counters.elapsed_ns;
	rkp_for_each_channel(ch, lane) {
		struct rkp_pair *pair = &lane->job->pairs[ch->qp / lane->spec.qps];

		pair->sent += ch->posted;
		pair->messages += ch->posted - lane->spec.warmup;
		if (rkp_op_is_atomic(lane->setup.op))
			pair->tally += ch->mail->atomic.tally;
		else
			pair->tally +=
				min_t(u64, ch->posted, lane->job->spec.warmup) - lane->spec.warmup;
		if (lane->setup.pattern == RKP_PATTERN_BANDWIDTH)
			pair->elapsed_ns = max(pair->elapsed_ns, ch->elapsed_ns);
		else
			pair->elapsed_ns += ch->elapsed_ns;
	}
}

/*
 * If the initiator has cut its warm-up short, the target has checked the first measured
 * messages but not counted them. The tally says how many. Some may have been lost on UC
 * and UD, so there they stay uncounted.
 */
void rkp_lane_count_early(struct rkp_lane *lane)
{
	const struct rkp_setup *setup = &lane->setup;

	if (setup->role.initiator || setup->lossy || rkp_op_is_atomic(setup->op))
		return;
	lane->early = lane->job->peer_tally;
	if (rkp_op_is_tagged(setup->op))
		lane->counters.immediates += lane->early;
	if (lane->spec.verify && !rkp_op_fetches(setup->op) && setup->op != RKP_OP_REGISTER)
		lane->counters.payloads += lane->early;
}

int rkp_lane_fail(struct rkp_lane *lane, struct rkp_qp *ch, enum rdmakperf_cause cause, u32 code)
{
	struct rkp_error *error = &lane->job->error;

	error->qp = ch->qp % lane->spec.qps;
	error->peer_rank = rkp_job_qp_peer(lane->job, ch->qp).rank;
	error->posted = ch->posted;
	error->completed = ch->completed;
	error->received = ch->received;
	if (lane->setup.basic.credits)
		error->credits = ch->credited + lane->window - ch->posted;
	else if (ch->mail && lane->setup.pdu.enabled)
		error->credits = lane->spec.queue.rx_depth - (ch->mail->paid - ch->mail->credited);
	return rkp_job_fail(lane->job, cause, code);
}

int rkp_lane_mismatch(struct rkp_lane *lane, struct rkp_qp *ch, enum rdmakperf_cause cause,
		      u64 number, u64 expected, u64 actual)
{
	struct rkp_error *error = &lane->job->error;

	error->message = number;
	error->expected = expected;
	error->actual = actual;
	return rkp_lane_fail(lane, ch, cause, 0);
}

int rkp_lane_wrong_byte(struct rkp_lane *lane, struct rkp_qp *ch, u64 number,
			const struct rkp_mismatch *found)
{
	lane->job->error.offset = found->offset;
	return rkp_lane_mismatch(lane, ch, RDMAKPERF_CAUSE_PAYLOAD, number, found->expected,
				 found->actual);
}

/* No device attribute tells of a missing opcode. Only the first post does. */
int rkp_lane_post_failed(struct rkp_lane *lane, struct rkp_qp *ch, int ret)
{
	bool refused = (ch->mail ? !ch->mail->retired : !ch->posted) &&
		       (ret == -EINVAL || ret == -EOPNOTSUPP);

	return rkp_lane_fail(lane, ch, refused ? RDMAKPERF_CAUSE_REFUSED : RDMAKPERF_CAUSE_SYSTEM,
			     -ret);
}

/* Name the QP that holds the others up. */
int rkp_lane_stalled(struct rkp_lane *lane)
{
	struct rkp_qp *ch, *slowest = lane->turn;

	rkp_for_each_channel(ch, lane) {
		if (!ch->greeted || (!ch->settled && !(lane->mode & RKP_MODE_LATENCY)) ||
		    (lane->at_barrier && !ch->peer_at_barrier))
			return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_STALLED, 0);
		if (lane->serving && ch->received < slowest->received)
			slowest = ch;
	}
	return rkp_lane_fail(lane, slowest, RDMAKPERF_CAUSE_STALLED, 0);
}
