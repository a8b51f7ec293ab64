// SPDX-License-Identifier: GPL-2.0
/* The mock's completion queues, which hold exactly as much as was asked for. */
#include "internal.h"

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *bundle)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_cq *cq = to_mock_cq(ib);

	if (mock->script.creating_cq)
		mock->script.creating_cq(ib->cq_context);
	if (!attr->cqe || attr->cqe > mock->personality->max_cqe ||
	    attr->comp_vector >= MOCK_NR_VECTORS)
		return -EINVAL;
	if (mock_call_fails(mock))
		return -ENOMEM;
	cq->entries = kcalloc(attr->cqe, sizeof(*cq->entries), GFP_KERNEL);
	if (!cq->entries)
		return -ENOMEM;
	ib->cqe = attr->cqe;
	/* A CQ of the core's pool has no context, and stays until the device goes. */
	if (ib->cq_context)
		mock_add_object(mock);
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	struct mock *mock = to_mock(cq->device);

	guard(spinlock_bh)(&mock->lock);
	kfree(to_mock_cq(cq)->entries);
	if (to_mock_cq(cq)->armed)
		mock->armed--;
	if (cq->cq_context)
		mock->objects--;
	return 0;
}

/* The handler runs under the lock, as on Soft-RoCE. */
static void raise_event(struct mock_cq *cq)
{
	struct mock *mock = to_mock(cq->ib.device);

	cq->armed = false;
	mock->armed--;
	mock->log.events++;
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

/* Polling this CQE frees every slot of @ring that has been executed so far. */
void mock_cq_push(struct ib_cq *ib, struct mock_ring *ring, struct ib_wc *wc)
{
	struct ib_event event = { .device = ib->device,
				  .element.cq = ib,
				  .event = IB_EVENT_CQ_ERR };
	struct mock_cq *cq;

	ib = mock_route_wc(ib, wc);
	if (!ib)
		return;
	cq = to_mock_cq(ib);
	if (cq->head - cq->tail < ib->cqe) {
		cq->entries[cq->head++ % ib->cqe] = (struct mock_cqe){ *wc, ring, ring->done };
		if (cq->armed && mock_wc_wakes(cq, wc))
			raise_event(cq);
		return;
	}
	mock_violation(to_mock(ib->device), MOCK_CQ_OVERRUN);
	if (ib->event_handler)
		ib->event_handler(&event, ib->cq_context);
}

void mock_cq_forget(struct ib_cq *ib, struct ib_qp *qp)
{
	struct mock_cq *cq = to_mock_cq(ib);

	for (u32 i = cq->tail; i != cq->head; i++)
		if (cq->entries[i % ib->cqe].wc.qp == qp)
			cq->entries[i % ib->cqe].ring = NULL;
}

static int poll_cq(struct ib_cq *ib, int limit, struct ib_wc *wcs)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_cq *cq = to_mock_cq(ib);
	int count = 0;

	guard(spinlock_bh)(&mock->lock);
	mock_advance(mock);
	while (count < limit && cq->tail != cq->head) {
		struct mock_cqe *entry = &cq->entries[cq->tail++ % ib->cqe];

		if (!entry->ring)
			continue;
		entry->ring->freed = entry->frees;
		wcs[count++] = entry->wc;
	}
	return count;
}

/* A completion that is already in the CQ raises no event. */
static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct mock *mock = to_mock(ib->device);
	struct mock_cq *cq = to_mock_cq(ib);

	guard(spinlock_bh)(&mock->lock);
	mock_advance(mock);
	if (mock_has_fault(mock, MOCK_ARMS_ONLY_IF_EMPTY) && (flags & IB_CQ_REPORT_MISSED_EVENTS) &&
	    cq->head != cq->tail) {
		mock->log.refused_arms++;
		return 1;
	}
	if (!cq->armed)
		mock->armed++;
	cq->armed = true;
	mock_ring_doorbell(mock);
	return flags & IB_CQ_REPORT_MISSED_EVENTS && cq->head != cq->tail;
}

static int modify_cq(struct ib_cq *ib, u16 count, u16 period)
{
	struct mock *mock = to_mock(ib->device);

	guard(spinlock_bh)(&mock->lock);
	mock->log.moderation_count = count;
	mock->log.moderation_us = period;
	return 0;
}

const struct ib_device_ops mock_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.modify_cq = modify_cq,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, mock_cq, ib),
};
