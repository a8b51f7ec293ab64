/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Storage-shaped I/O, as NVMe-oF and NFS do it. The initiator maps and registers an
 * I/O's pages and sends a command. The target writes to them or reads them, and
 * responds. The registration ends with that response, or by a request of the
 * initiator's own. Needs the data path.
 */
#ifndef RKP_ENGINE_IO_H
#define RKP_ENGINE_IO_H

#include "engine/packets.h"

/* In a command, above its key. */
#define RKP_IO_INVALIDATE BIT(0)
#define RKP_IO_SPOIL BIT(1)

static inline u32 rkp_io_slot(const struct rkp_lane *lane, u64 number)
{
	return rkp_modulo(number, lane->setup.areas[lane->setup.io.area].slots);
}

static inline struct rkp_command_slot *rkp_command_of(struct rkp_lane *lane, struct rkp_qp *ch,
						      u64 number)
{
	return &ch->mail->io.slots[rkp_io_slot(lane, number)];
}

/* As the path counts them. */
static inline u32 rkp_io_index(const struct rkp_lane *lane, const struct rkp_qp *ch, u64 number)
{
	return ch->qp * lane->setup.areas[lane->setup.io.area].slots + rkp_io_slot(lane, number);
}

static inline bool rkp_registers_each(const struct rkp_lane *lane)
{
	return lane->spec.io.registration == RDMAKPERF_REGISTRATION_EACH;
}

static inline bool rkp_target_invalidates(const struct rkp_lane *lane)
{
	return rkp_registers_each(lane) &&
	       lane->spec.io.invalidate == RDMAKPERF_INVALIDATE_REMOTE &&
	       lane->spec.io.registrar != RDMAKPERF_REGISTRAR_REG_MR && lane->setup.pdu.enabled;
}

/* Charge the time since the last lap of an I/O to @stage, or to none. */
static void rkp_lap(struct rkp_lane *lane, struct rkp_command_slot *command, u64 *stage)
{
	u64 now;

	if (!lane->spec.io.breakdown || !lane->started_ns)
		return;
	now = rkp_clock_ns();
	if (stage)
		*stage += now - command->since_ns;
	command->since_ns = now;
}

/* A post is charged to each I/O whose command it carried, as each waited for all of it. */
static void rkp_lap_posted(struct rkp_lane *lane, struct rkp_qp *ch, u64 from)
{
	for (; lane->spec.io.breakdown && from < ch->mail->issued; from++)
		rkp_lap(lane, rkp_command_of(lane, ch, from), &lane->counters.post_ns);
}

#ifdef RKP_PATH_HAS_IO
#include "engine/initiator.h"
#include "engine/target.h"

static enum rkp_work rkp_io_work(struct rkp_lane *lane, struct rkp_qp *ch, struct rkp_send_wr *send)
{
	return lane->setup.role.initiator ? rkp_initiator_work(lane, ch, send) :
					    rkp_target_work(lane, ch, send);
}

static int rkp_io_done(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return lane->setup.role.initiator ? rkp_initiator_done(lane, ch) :
					    rkp_transfer_done(lane, ch);
}

static int rkp_take_io(struct rkp_lane *lane, struct rkp_qp *ch, const struct rkp_packet *packet)
{
	return lane->setup.role.initiator ? rkp_take_response(lane, ch, packet) :
					    rkp_take_command(lane, ch, packet);
}
#else
static inline enum rkp_work rkp_io_work(struct rkp_lane *lane, struct rkp_qp *ch,
					struct rkp_send_wr *send)
{
	return RKP_WORK_NONE;
}

static inline int rkp_io_done(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return rkp_bad_packet(lane, ch);
}

static inline int rkp_take_io(struct rkp_lane *lane, struct rkp_qp *ch,
			      const struct rkp_packet *packet)
{
	return rkp_bad_packet(lane, ch);
}
#endif

#endif /* RKP_ENGINE_IO_H */
