// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/proto/pdu.h"

static int create_matcher(const struct rkp_lane *lane, struct rkp_tag_state *tag)
{
	tag->receives = rkp_calloc(lane->spec.queue.tx_depth, sizeof(*tag->receives));
	tag->messages = rkp_calloc(lane->spec.queue.rx_depth, sizeof(*tag->messages));
	tag->held = rkp_calloc(lane->spec.queue.rx_depth, lane->setup.segment ?: 1);
	return tag->receives && tag->messages && tag->held ? 0 : -ENOMEM;
}

static int create_shapes(struct rkp_qp *ch)
{
	struct rkp_shapes *shapes = rkp_calloc(1, sizeof(*shapes));

	if (!shapes)
		return -ENOMEM;
	shapes->iovs[RKP_SOURCE].shape = &shapes->source;
	shapes->iovs[RKP_SINK].shape = &shapes->sink;
	ch->mail->shapes = shapes;
	ch->iovs = shapes->iovs;
	return 0;
}

static int create_mailbox(const struct rkp_lane *lane, struct rkp_qp *ch)
{
	ch->mail = rkp_calloc(1, sizeof(*ch->mail));
	if (!ch->mail)
		return -ENOMEM;
	if (rkp_op_is_tagged(lane->setup.op) && lane->setup.role.receiver)
		return create_matcher(lane, &ch->mail->tag);
	if (lane->setup.op == RKP_OP_SENDRECV)
		return create_shapes(ch);
	if (rkp_op_is_io(lane->setup.op)) {
		ch->mail->io.slots =
			rkp_calloc(lane->spec.queue.tx_depth, sizeof(*ch->mail->io.slots));
		return ch->mail->io.slots ? 0 : -ENOMEM;
	}
	if (!rkp_op_is_atomic(lane->setup.op))
		return 0;
	ch->mail->atomic.values = rkp_calloc(lane->spec.queue.tx_depth, sizeof(u64));
	return ch->mail->atomic.values ? 0 : -ENOMEM;
}

/* rkp_mailboxes_destroy() undoes it, however far it got. */
int rkp_mailboxes_create(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	rkp_for_each_channel(ch, lane) {
		if (create_mailbox(lane, ch))
			return -ENOMEM;
		rkp_cond_resched();
	}
	return 0;
}

void rkp_mailboxes_destroy(struct rkp_lane *lane)
{
	struct rkp_qp *ch;

	rkp_for_each_channel(ch, lane) {
		if (!ch->mail)
			return;
		rkp_free(ch->mail->shapes);
		rkp_free(ch->mail->io.slots);
		rkp_free(ch->mail->atomic.values);
		rkp_free(ch->mail->tag.held);
		rkp_free(ch->mail->tag.messages);
		rkp_free(ch->mail->tag.receives);
		rkp_free(ch->mail);
		rkp_cond_resched();
	}
}
