/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting receives. Needs the data path. */
#ifndef RKP_ENGINE_RECEIVES_H
#define RKP_ENGINE_RECEIVES_H

#include "engine/slots.h"

static void rkp_aim_receive(struct rkp_lane *lane, struct rkp_qp *ch, u32 index)
{
	const struct rkp_setup *setup = &lane->setup;
	u32 slots = setup->areas[setup->recv_area].slots, slot = ch->next_slot;
	struct rkp_sge_entry *list = lane->recv_lists + (size_t)index * setup->cap.max_recv_sge;
	struct rkp_span sink = rkp_span(lane, ch, RKP_SINK, slot, 0, lane->spec.size);
	struct rkp_wr request = {
		.id = rkp_wr_id(RKP_WR_RECV, ch->qp, slot),
		.area = setup->recv_area,
		.length = setup->grh + setup->recv_length,
	};

	/* Those that never carry a payload all point at the start of the scratch area. */
	if (slots) {
		request.offset = rkp_slot_offset(setup, request.area, ch->qp, slot) - setup->grh;
		ch->next_slot = slot + 1 < slots ? slot + 1 : 0;
	}
	rkp_recv_wr_init(lane->path, &lane->recvs[index], &request, index + 1 == RKP_RECV_BATCH);
	if (setup->cap.max_recv_sge > 1)
		rkp_recv_set_list(&lane->recvs[index], list,
				  rkp_span_list(lane, &sink, list, setup->cap.max_recv_sge));
}

static void rkp_aim_receives(struct rkp_lane *lane, struct rkp_qp *ch, u32 first)
{
	for (u32 i = first; i < RKP_RECV_BATCH; i++)
		rkp_aim_receive(lane, ch, i);
	lane->recvs_aimed_at = ch;
}

/* Otherwise each WR of the batch keeps the slot that it was given. */
static inline bool rkp_receives_rotate(const struct rkp_setup *setup)
{
	return setup->areas[setup->recv_area].slots > 1 &&
	       (setup->cycle == 1 || setup->recv_area != RKP_SINK);
}

static noinline int rkp_post_receives(struct rkp_lane *lane, struct rkp_qp *ch)
{
	while (ch->spent) {
		u32 count = min_t(u32, ch->spent, RKP_RECV_BATCH), first = RKP_RECV_BATCH - count;
		int ret;

		if (rkp_receives_rotate(&lane->setup))
			rkp_aim_receives(lane, ch, first);
		else if (lane->recvs_aimed_at != ch)
			rkp_aim_receives(lane, ch, 0);
		ret = rkp_post_recv(lane->path, ch->qp, &lane->recvs[first]);
		if (ret)
			return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret);
		ch->spent -= count;
	}
	return 0;
}

static __always_inline int rkp_replenish(struct rkp_lane *lane, struct rkp_qp *ch)
{
	return unlikely(ch->spent >= lane->repost_at) ? rkp_post_receives(lane, ch) : 0;
}

#endif /* RKP_ENGINE_RECEIVES_H */
