/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The initiator of engine/io.h, and reg_lat. */
#ifndef RKP_ENGINE_INITIATOR_H
#define RKP_ENGINE_INITIATOR_H

static enum rkp_work rkp_io_failed(struct rkp_lane *lane, struct rkp_qp *ch, int ret)
{
	lane->job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret);
	return RKP_WORK_FAILED;
}

/* reg_lat files its own samples, which leave out the undoing. */
static void rkp_end_registration(struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (lane->started_ns)
		rkp_histogram_add(lane->job->histogram, &lane->counters,
				  rkp_clock_ns() - lane->registering_ns);
	rkp_lap(lane, rkp_command_of(lane, ch, ch->mail->io.answered++), &lane->counters.wait_ns);
}

/* Returns as rkp_io_register() does. */
static int rkp_open_pages(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send,
			  u64 number)
{
	struct rkp_command_slot *command = rkp_command_of(lane, ch, number);
	const struct rkp_region *region = &lane->job->local.region;
	u32 stride = lane->setup.areas[lane->setup.io.area].stride;
	u32 index = rkp_io_index(lane, ch, number);
	int ret;

	rkp_lap(lane, command, NULL);
	if (!rkp_registers_each(lane)) {
		command->key.addr = region->addr + (u64)index * stride;
		command->key.rkey = region->rkey;
		return 0;
	}
	ret = rkp_io_map(lane->path, index);
	rkp_lap(lane, command, &lane->counters.map_ns);
	ret = ret ?: rkp_io_register(lane->path, index, send, &command->key);
	rkp_lap(lane, command, &lane->counters.register_ns);
	return ret;
}

static enum rkp_work rkp_begin_io(struct rkp_lane *lane, struct rkp_qp *ch,
				  struct rkp_send_wr *send)
{
	u64 number = ch->mail->io.registered++;
	int ret;

	if (lane->spec.verify && lane->setup.op == RKP_OP_IO_WRITE)
		rkp_ready_slot(lane, ch, number);
	else if (lane->spec.verify && lane->setup.op == RKP_OP_IO_READ)
		rkp_poison_slot(lane, ch, rkp_io_slot(lane, number), number);
	if (!lane->setup.pdu.enabled)
		lane->registering_ns = rkp_clock_ns();
	ret = rkp_open_pages(lane, ch, send, number);
	if (ret < 0)
		return rkp_io_failed(lane, ch, ret);
	if (lane->setup.pdu.enabled)
		return ret ? RKP_WORK_PLAIN : RKP_WORK_NONE;
	ch->mail->issued++;
	if (!ret)
		rkp_end_registration(lane, ch);
	return ret ? RKP_WORK_ENDS : RKP_WORK_NONE;
}

static enum rkp_work rkp_send_command(struct rkp_lane *lane, struct rkp_qp *ch,
				      struct rkp_send_wr *send)
{
	u64 number = ch->mail->issued++;
	const struct rkp_remote_buf *key = &rkp_command_of(lane, ch, number)->key;
	u64 flags = (rkp_target_invalidates(lane) ? RKP_IO_INVALIDATE : 0) |
		    (rkp_spoils(lane, ch, RDMAKPERF_INJECT_PAYLOAD, number) ? RKP_IO_SPOIL : 0);

	rkp_put_header(lane, ch, send, RKP_PACKET_MESSAGE, key->addr, flags << 32 | key->rkey);
	return RKP_WORK_PLAIN;
}

/* No key reaches the oldest I/O's pages any more. */
static int rkp_finish_io(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u64 number = ch->mail->finished++;
	struct rkp_command_slot *command = rkp_command_of(lane, ch, number);

	if (rkp_registers_each(lane)) {
		rkp_lap(lane, command, &lane->counters.invalidate_ns);
		rkp_io_unmap(lane->path, rkp_io_index(lane, ch, number));
		rkp_lap(lane, command, &lane->counters.map_ns);
	}
	if (!lane->spec.verify || lane->setup.op != RKP_OP_IO_READ)
		return 0;
	return rkp_check_slot(lane, ch, rkp_io_slot(lane, number), number, number);
}

/* Where that takes no request, no completion will prompt the pattern, so the lane must. */
static enum rkp_work rkp_invalidate_io(struct rkp_lane *lane, struct rkp_qp *ch,
				       struct rkp_send_wr *send)
{
	u32 index = rkp_io_index(lane, ch, ch->mail->io.invalidating++);
	int ret = rkp_io_invalidate(lane->path, index, send);

	if (ret)
		return ret < 0 ? rkp_io_failed(lane, ch, ret) : RKP_WORK_ENDS;
	lane->restless = true;
	return rkp_finish_io(lane, ch) ? RKP_WORK_FAILED : RKP_WORK_NONE;
}

static enum rkp_work rkp_initiator_work(struct rkp_lane *lane, struct rkp_qp *ch,
					struct rkp_send_wr *send)
{
	struct rkp_io_state *state = &ch->mail->io;
	enum rkp_work work = RKP_WORK_NONE;

	while (!work) {
		if (state->invalidating != state->answered)
			work = rkp_invalidate_io(lane, ch, send);
		else if (!rkp_may_issue(lane, ch))
			break;
		else if (state->registered == ch->mail->issued)
			work = rkp_begin_io(lane, ch, send);
		else
			work = rkp_send_command(lane, ch, send);
	}
	return work;
}

/* An invalidation has completed, or in reg_lat the registration before it. */
static int rkp_initiator_done(struct rkp_lane *lane, struct rkp_qp *ch)
{
	if (ch->mail->finished != ch->mail->io.invalidating)
		return rkp_finish_io(lane, ch);
	if (lane->setup.pdu.enabled || ch->mail->io.answered == ch->mail->issued)
		return rkp_bad_packet(lane, ch);
	rkp_end_registration(lane, ch);
	return 0;
}

/* Unless it has invalidated just this key, the target could still reach the pages. */
static int rkp_take_response(struct rkp_lane *lane, struct rkp_qp *ch,
			     const struct rkp_packet *packet)
{
	struct rkp_io_state *state = &ch->mail->io;
	struct rkp_command_slot *command = rkp_command_of(lane, ch, state->answered);
	bool remote = rkp_target_invalidates(lane);

	if (packet->kind != RKP_PACKET_RESPONSE || state->answered == ch->mail->issued ||
	    packet->first != state->answered || packet->done->invalidated != remote ||
	    (remote && (__force u32)packet->done->immediate != command->key.rkey))
		return rkp_bad_packet(lane, ch);
	rkp_lap(lane, command, &lane->counters.wait_ns);
	state->answered++;
	if (rkp_registers_each(lane) && !remote)
		return 0;
	state->invalidating++;
	return rkp_finish_io(lane, ch);
}

#endif /* RKP_ENGINE_INITIATOR_H */
