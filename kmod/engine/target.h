/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The target of engine/io.h. A read's response follows its data on the QP at once, and
 * its completion frees the pages. A write's waits until the data is here.
 */
#ifndef RKP_ENGINE_TARGET_H
#define RKP_ENGINE_TARGET_H

static int rkp_take_command(struct rkp_lane *lane, struct rkp_qp *ch,
			    const struct rkp_packet *packet)
{
	struct rkp_io_state *state = &ch->mail->io;

	if (state->commanded - state->responded == lane->setup.areas[lane->setup.io.area].slots)
		return rkp_bad_packet(lane, ch);
	*rkp_command_of(lane, ch, state->commanded++) = (struct rkp_command_slot){
		.key = { packet->first, (u32)packet->second },
		.flags = packet->second >> 32,
	};
	return 0;
}

static int rkp_start_transfer(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u64 number = ch->mail->io.moving++;
	const struct rkp_command_slot *command = rkp_command_of(lane, ch, number);
	bool writes = lane->setup.op == RKP_OP_IO_READ;
	u32 slot = rkp_io_slot(lane, number);
	const struct rkp_wr request = {
		.id = writes ? 0 : rkp_wr_id(RKP_WR_DATA, ch->qp, BIT(RKP_ENDS_SHIFT)),
		.op = writes ? RKP_OP_WRITE : RKP_OP_READ,
		.qp = ch->qp,
		.area = lane->setup.io.area,
		.offset = rkp_slot_offset(&lane->setup, lane->setup.io.area, ch->qp, slot),
		.length = lane->spec.size,
		.remote_addr = command->key.addr,
		.rkey = command->key.rkey,
	};
	int ret;

	if (lane->spec.verify && writes)
		rkp_fill_slot(lane, ch, slot, number, command->flags & RKP_IO_SPOIL);
	else if (lane->spec.verify)
		rkp_poison_slot(lane, ch, slot, number);
	ret = rkp_io_transfer(lane->path, rkp_io_index(lane, ch, number), &request);
	return ret ? rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret) : 0;
}

static void rkp_respond(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send)
{
	u64 number = ch->mail->io.responded++;
	const struct rkp_command_slot *command = rkp_command_of(lane, ch, number);

	ch->mail->consumed++;
	ch->received++;
	rkp_put_header(lane, ch, send, RKP_PACKET_RESPONSE, number, 0);
	if (command->flags & RKP_IO_INVALIDATE)
		rkp_send_invalidate(send, command->key.rkey);
}

static enum rkp_work rkp_target_work(struct rkp_lane *lane, struct rkp_qp *ch,
				     struct rkp_send_wr *send)
{
	u32 slots = lane->setup.areas[lane->setup.io.area].slots;
	bool writes = lane->setup.op == RKP_OP_IO_READ;
	struct rkp_io_state *state = &ch->mail->io;

	while (state->responded == (writes ? state->moving : state->moved)) {
		if (state->moving == state->commanded || state->moving - state->moved == slots)
			return RKP_WORK_NONE;
		if (rkp_start_transfer(lane, ch))
			return RKP_WORK_FAILED;
	}
	rkp_respond(lane, ch, send);
	return writes ? RKP_WORK_ENDS : RKP_WORK_PLAIN;
}

static int rkp_transfer_done(struct rkp_lane *lane, struct rkp_qp *ch)
{
	u64 number = ch->mail->io.moved;

	if (number == ch->mail->io.moving)
		return rkp_bad_packet(lane, ch);
	ch->mail->io.moved++;
	rkp_io_transferred(lane->path, rkp_io_index(lane, ch, number));
	if (!lane->spec.verify || lane->setup.op != RKP_OP_IO_WRITE)
		return 0;
	return rkp_check_slot(lane, ch, rkp_io_slot(lane, number), number, number);
}

#endif /* RKP_ENGINE_TARGET_H */
