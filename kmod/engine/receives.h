/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting receives. Needs the data path. */
#ifndef RKP_ENGINE_RECEIVES_H
#define RKP_ENGINE_RECEIVES_H

#include "engine/slots.h"

static void rkp_aim_receive(struct rkp_lane *lane, struct rkp_channel *ch, u32 index)
{
	const struct rkp_layout *layout = &lane->layout;
	u32 slots = layout->areas[layout->recv_area].slots, slot = ch->next_slot;
	struct rkp_entry *list = lane->recv_lists + (size_t)index * layout->recv_entries;
	struct rkp_span sink = rkp_span(lane, ch, RKP_SINK, slot, 0, lane->spec.size);
	struct rkp_request request = {
		.id = rkp_id(RKP_ID_RECEIVE, ch->qp, slot),
		.area = layout->recv_area,
		.length = layout->grh + layout->recv_length,
	};

	/* Those that never carry a payload all point at the start of the scratch area. */
	if (slots) {
		request.offset = rkp_slot_offset(layout, request.area, ch->qp, slot) - layout->grh;
		ch->next_slot = slot + 1 < slots ? slot + 1 : 0;
	}
	rkp_recv_prepare(lane->path, &lane->recvs[index], &request, index + 1 == RKP_RECV_BATCH);
	if (layout->recv_entries > 1)
		rkp_recv_set_list(&lane->recvs[index], list,
				  rkp_span_list(lane, &sink, list, layout->recv_entries));
}

static void rkp_aim_receives(struct rkp_lane *lane, struct rkp_channel *ch, u32 first)
{
	for (u32 i = first; i < RKP_RECV_BATCH; i++)
		rkp_aim_receive(lane, ch, i);
	lane->recvs_aimed_at = ch;
}

/* Otherwise each WR of the batch keeps the slot that it was given. */
static inline bool rkp_receives_rotate(const struct rkp_layout *layout)
{
	return layout->areas[layout->recv_area].slots > 1 &&
	       (layout->cycle == 1 || layout->recv_area != RKP_SINK);
}

static noinline int rkp_post_receives(struct rkp_lane *lane, struct rkp_channel *ch)
{
	while (ch->spent) {
		u32 count = min_t(u32, ch->spent, RKP_RECV_BATCH), first = RKP_RECV_BATCH - count;
		int ret;

		if (rkp_receives_rotate(&lane->layout))
			rkp_aim_receives(lane, ch, first);
		else if (lane->recvs_aimed_at != ch)
			rkp_aim_receives(lane, ch, 0);
		ret = rkp_path_receive(lane->path, ch->qp, &lane->recvs[first]);
		if (ret)
			return rkp_lane_fail(lane, ch, RDMAKPERF_CAUSE_SYSTEM, -ret);
		ch->spent -= count;
	}
	return 0;
}

static __always_inline int rkp_replenish(struct rkp_lane *lane, struct rkp_channel *ch)
{
	return unlikely(ch->spent >= lane->repost_at) ? rkp_post_receives(lane, ch) : 0;
}

#endif /* RKP_ENGINE_RECEIVES_H */
