// SPDX-License-Identifier: GPL-2.0
/* The mock's hardware: it executes WRs, and injects the faults that the test has asked for. */
#include "compat.h"
#include "internal.h"

struct packet {
	struct mock *mock;
	struct mock_qp *from;
	struct mock_qp *to;
	const struct mock_send_wqe *send;
	enum mock_fault_type fault_type;
	const struct mock_fault *fault;
};

static struct mock_traffic *traffic_of(struct packet *packet)
{
	return &packet->mock->log.from[packet->from->attr.port_num];
}

static u64 line_bit(u64 address)
{
	return BIT_ULL(address / 64 % BITS_PER_LONG_LONG);
}

static void note_remote_access(struct packet *packet, int access)
{
	packet->mock->log.from[packet->to->attr.port_num].exercised |= access;
	traffic_of(packet)->remote_lines |= line_bit(packet->send->remote_addr);
}

static struct ib_wc blank_wc(struct mock_qp *qp, u64 id, enum ib_wc_status status)
{
	return (struct ib_wc){
		.wr_id = id,
		.qp = &qp->ib,
		.status = status,
		.vendor_err = MOCK_VENDOR_ERROR,
		.opcode = MOCK_JUNK,
		.byte_len = MOCK_JUNK,
		.ex.imm_data = cpu_to_be32(MOCK_JUNK),
	};
}

static const struct mock_recv_wqe *next_receive(struct mock_qp *qp)
{
	return &qp->rq->recvs[qp->rq->ring.done % qp->rq->ring.size];
}

/* Returns its id. */
static u64 consume_recv(struct mock_qp *qp)
{
	u64 id = next_receive(qp)->id;

	qp->rq->ring.done++;
	return id;
}

static void fail_receive(struct mock_qp *qp, enum ib_wc_status status)
{
	struct ib_wc wc = blank_wc(qp, consume_recv(qp), status);

	qp->attr.qp_state = IB_QPS_ERR;
	mock_cq_push(qp->ib.recv_cq, &qp->rq->ring, &wc);
}

static void corrupt_wc(struct ib_wc *wc, enum mock_fault_type type)
{
	if (type == MOCK_SWAP_IMMEDIATE)
		wc->ex.imm_data = cpu_to_be32(swab32(be32_to_cpu(wc->ex.imm_data)));
	if (type == MOCK_STRIP_IMMEDIATE)
		wc->wc_flags &= ~(IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE);
	if (type == MOCK_SHORTEN)
		wc->byte_len--;
	if (type == MOCK_BAD_WR_ID)
		wc->wr_id = MOCK_JUNK;
}

static void complete_receive(struct packet *packet, enum ib_wc_opcode opcode, u32 length)
{
	struct mock_qp *qp = packet->to;
	struct ib_wc wc = blank_wc(qp, consume_recv(qp), IB_WC_SUCCESS);

	wc.opcode = opcode;
	wc.byte_len = length;
	if (packet->send->opcode == IB_WR_SEND_WITH_INV) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = packet->send->invalidated;
	} else if (packet->send->opcode != IB_WR_SEND) {
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = packet->send->immediate;
	}
	mock_finish_recv(packet->from, qp, packet->send, &wc);
	corrupt_wc(&wc, packet->fault_type);
	if (packet->fault_type != MOCK_DROP_COMPLETION)
		mock_cq_push(qp->ib.recv_cq, &qp->rq->ring, &wc);
	if (packet->fault_type == MOCK_REPEAT_COMPLETION)
		mock_cq_push(qp->ib.recv_cq, &qp->rq->ring, &wc);
}

static bool is_rnr(struct packet *packet)
{
	struct mock_ring *rq = &packet->to->rq->ring;

	return rq->done == rq->posted && mock_violation(packet->mock, MOCK_NO_RECEIVE);
}

/* A datagram's receive starts with a GRH, or with room for one. */
static enum mock_rule scatter(struct packet *packet, const struct mock_sgl *list, u32 header)
{
	struct mock_traffic *traffic = traffic_of(packet);
	u32 length = packet->send->list.length;
	struct ib_pd *pd = packet->to->ib.pd;
	struct ib_grh grh = {};
	enum mock_rule rule;

	if (header + length > list->length)
		return MOCK_TOO_LONG;
	if (length)
		traffic->remote_lines |= line_bit(list->entries->addr + header);
	traffic->longest_scatter = max(traffic->longest_scatter, list->count);
	rule = mock_sgl_copy(pd, list, 0, header, IB_ACCESS_LOCAL_WRITE, (u8 *)&grh);
	if (rule)
		return rule;
	return mock_sgl_copy(pd, list, header, length, IB_ACCESS_LOCAL_WRITE, packet->mock->wire);
}

static enum ib_wc_status deliver_send(struct packet *packet)
{
	struct mock_qp *qp = packet->to;
	u32 header = qp->ib.qp_type == IB_QPT_UD ? sizeof(struct ib_grh) : 0;
	enum mock_rule rule;

	if (is_rnr(packet))
		return IB_WC_RNR_RETRY_EXC_ERR;
	rule = scatter(packet, &next_receive(qp)->list, header);
	if (!rule && packet->send->opcode == IB_WR_SEND_WITH_INV)
		rule = mock_mr_invalidate(qp->ib.pd, packet->send->invalidated);
	if (mock_violation(packet->mock, rule)) {
		fail_receive(qp, rule == MOCK_TOO_LONG ? IB_WC_LOC_LEN_ERR : IB_WC_LOC_PROT_ERR);
		return rule == MOCK_TOO_LONG ? IB_WC_REM_INV_REQ_ERR : IB_WC_REM_OP_ERR;
	}
	complete_receive(packet, IB_WC_RECV, header + packet->send->list.length);
	return IB_WC_SUCCESS;
}

static bool access_remote(struct packet *packet, int access)
{
	const struct mock_send_wqe *send = packet->send;
	struct ib_sge remote = { send->remote_addr, send->list.length, send->key };
	enum mock_rule rule = MOCK_ACCESS;

	note_remote_access(packet, access);
	if (packet->to->attr.qp_access_flags & access)
		rule = mock_mr_copy(packet->to->ib.pd, &remote, access, packet->mock->wire);
	return !mock_violation(packet->mock, rule);
}

static bool access_local(struct packet *packet, int access)
{
	const struct mock_send_wqe *send = packet->send;
	struct mock *mock = packet->mock;

	if (!(send->flags & IB_SEND_INLINE))
		return !mock_violation(mock, mock_sgl_copy(packet->from->ib.pd, &send->list, 0,
							   send->list.length, access, mock->wire));
	if (mock_has_bug(mock, BUG_COPIES_INLINE_LATE))
		memcpy(mock->wire, (void *)(uintptr_t)send->list.entries->addr, send->list.length);
	else
		memcpy(mock->wire, send->inlined, send->list.length);
	return true;
}

static void corrupt_payload(struct packet *packet)
{
	if (packet->fault_type == MOCK_FLIP_BYTE)
		packet->mock->wire[MOCK_FLIPPED] ^= 0xff;
	if (packet->fault_type == MOCK_ADD) {
		u8 *word = packet->mock->wire + packet->fault->offset;

		put_unaligned_le64(get_unaligned_le64(word) + packet->fault->addend, word);
	}
}

static enum ib_wc_status deliver_write(struct packet *packet)
{
	bool immediate = packet->send->opcode == IB_WR_RDMA_WRITE_WITH_IMM;

	if (immediate && is_rnr(packet))
		return IB_WC_RNR_RETRY_EXC_ERR;
	if (!access_remote(packet, IB_ACCESS_REMOTE_WRITE))
		return IB_WC_REM_ACCESS_ERR;
	if (immediate)
		complete_receive(packet, IB_WC_RECV_RDMA_WITH_IMM, packet->send->list.length);
	return IB_WC_SUCCESS;
}

static enum ib_wc_status respond(struct packet *packet)
{
	corrupt_payload(packet);
	return access_local(packet, IB_ACCESS_LOCAL_WRITE) ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
}

static enum ib_wc_status deliver_read(struct packet *packet)
{
	u32 key = packet->send->invalidated;
	enum ib_wc_status status;

	if (!access_remote(packet, IB_ACCESS_REMOTE_READ))
		return IB_WC_REM_ACCESS_ERR;
	status = respond(packet);
	if (!status && key &&
	    mock_violation(packet->mock, mock_mr_invalidate(packet->from->ib.pd, key)))
		return IB_WC_LOC_PROT_ERR;
	return status;
}

static enum ib_wc_status deliver_atomic(struct packet *packet)
{
	enum mock_rule rule =
		mock_atomic(packet->to, packet->send, packet->fault_type == MOCK_RACE);
	struct mock *mock = packet->mock;

	note_remote_access(packet, IB_ACCESS_REMOTE_ATOMIC);
	if (mock_violation(mock, rule))
		return rule == MOCK_ALIGNMENT ? IB_WC_REM_INV_REQ_ERR : IB_WC_REM_ACCESS_ERR;
	memcpy(mock->wire, &mock->fetched, sizeof(mock->fetched));
	if (packet->fault_type == MOCK_REPEAT)
		mock_atomic(packet->to, packet->send, false);
	return respond(packet);
}

/* Sending to a destroyed QP violates no rule. */
static struct mock_qp *find_peer(struct packet *packet)
{
	struct mock_qp *qp;

	list_for_each_entry(qp, &packet->mock->qps, node)
		if (qp->ib.qp_num == packet->send->qpn &&
		    qp->ib.qp_type == packet->from->ib.qp_type)
			return qp->attr.qp_state == IB_QPS_RTR || qp->attr.qp_state == IB_QPS_RTS ?
				       qp :
				       NULL;
	return NULL;
}

static enum mock_rule check_headers(struct packet *packet)
{
	struct mock_qp *from = packet->from, *to = packet->to;

	if (from->ib.qp_type == IB_QPT_UD && packet->send->qkey != to->attr.qkey)
		return MOCK_QKEY;
	if (from->ib.qp_type != IB_QPT_UD &&
	    (from->attr.sq_psn != to->attr.rq_psn || to->attr.dest_qp_num != from->ib.qp_num))
		return MOCK_PSN;
	return mock_check_path(from, to, &packet->send->ah);
}

static enum ib_wc_status deliver(struct packet *packet)
{
	packet->to = find_peer(packet);
	if (!packet->to || mock_violation(packet->mock, check_headers(packet)))
		return IB_WC_RETRY_EXC_ERR;
	if (packet->fault_type == MOCK_DROP)
		return IB_WC_SUCCESS;
	if (packet->send->opcode == IB_WR_RDMA_READ)
		return deliver_read(packet);
	if (mock_is_atomic(packet->send->opcode))
		return deliver_atomic(packet);
	corrupt_payload(packet);
	if (packet->send->opcode == IB_WR_RDMA_WRITE ||
	    packet->send->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		return deliver_write(packet);
	if (packet->fault_type == MOCK_REPEAT)
		deliver_send(packet);
	return deliver_send(packet);
}

static void count_traffic(struct packet *packet)
{
	struct mock_traffic *traffic = traffic_of(packet);
	const struct mock_send_wqe *send = packet->send;

	traffic->requests++;
	traffic->bytes += send->list.length;
	if (send->flags & IB_SEND_INLINE)
		traffic->inlined++;
	if (send->flags & IB_SEND_SIGNALED)
		traffic->signaled++;
	if (send->ah.ah_flags & IB_AH_GRH)
		traffic->routed++;
	if (send->opcode == IB_WR_SEND_WITH_INV)
		traffic->remote_invalidations++;
	traffic->opcodes |= BIT_ULL(send->opcode);
	if (send->list.length)
		traffic->local_lines |= line_bit(send->list.entries->addr);
	traffic->longest_list = max(traffic->longest_list, send->list.count);
	traffic->attr = packet->from->attr;
	traffic->attr.ah_attr = send->ah;
}

static enum ib_wc_status inject_qp_error(struct ib_qp *qp)
{
	struct ib_event event = { .device = qp->device, .element.qp = qp };

	event.event = IB_EVENT_QP_FATAL;
	qp->event_handler(&event, qp->qp_context);
	return IB_WC_REM_OP_ERR;
}

static enum ib_wc_status execute_local(struct packet *packet)
{
	const struct mock_send_wqe *send = packet->send;
	enum mock_rule rule;

	if (send->opcode == IB_WR_REG_MR) {
		traffic_of(packet)->registrations++;
		rule = mock_mr_register(send);
	} else {
		traffic_of(packet)->invalidations++;
		rule = mock_mr_invalidate(packet->from->ib.pd, send->invalidated);
	}
	return mock_violation(packet->mock, rule) ? IB_WC_MW_BIND_ERR : IB_WC_SUCCESS;
}

static enum ib_wc_status execute(struct packet *packet)
{
	const struct mock_send_wqe *send = packet->send;
	enum ib_wc_status status;

	if (packet->from->attr.qp_state == IB_QPS_ERR)
		return IB_WC_WR_FLUSH_ERR;
	if (packet->fault_type == MOCK_FAIL)
		return inject_qp_error(&packet->from->ib);
	if (mock_is_local(send->opcode))
		return execute_local(packet);
	if (!mock_fetches(send->opcode) && !access_local(packet, 0))
		return IB_WC_LOC_PROT_ERR;
	count_traffic(packet);
	status = deliver(packet);
	/* Only RC learns of an error at the responder. */
	return packet->from->ib.qp_type == IB_QPT_RC ? status : IB_WC_SUCCESS;
}

static void choose_fault(struct packet *packet)
{
	for (int i = 0; i < MOCK_NR_FAULTS; i++) {
		struct mock_fault *fault = &packet->mock->script.faults[i];

		if (fault->port != packet->from->attr.port_num ||
		    fault->length != packet->send->list.length)
			continue;
		if (fault->seen < BITS_PER_LONG_LONG && fault->which & BIT_ULL(fault->seen)) {
			packet->fault_type = fault->type;
			packet->fault = fault;
			fault->hits++;
		}
		fault->seen++;
	}
}

/* Only the contents are swapped, so send completions stay in order. */
static void reorder(struct mock_qp *qp)
{
	struct mock_send_wqe *first = &qp->sends[qp->sq.done % qp->sq.size];
	struct mock_send_wqe *second = &qp->sends[(qp->sq.done + 1) % qp->sq.size];

	swap(first->list, second->list);
	swap(first->immediate, second->immediate);
}

static enum mock_fault_type send_next(struct mock *mock, struct mock_qp *qp)
{
	const struct mock_send_wqe *send = &qp->sends[qp->sq.done % qp->sq.size];
	struct packet packet = { .mock = mock, .from = qp, .send = send };
	struct ib_wc wc;

	if (!mock_is_local(send->opcode) && qp->attr.qp_state != IB_QPS_ERR)
		choose_fault(&packet);
	qp->stalled = packet.fault_type == MOCK_STALL;
	if (qp->stalled)
		return MOCK_STALL;
	if (packet.fault_type == MOCK_REORDER)
		reorder(qp);
	wc = blank_wc(qp, send->id, execute(&packet));
	qp->sq.done++;
	if (wc.status)
		qp->attr.qp_state = IB_QPS_ERR;
	mock_finish_send(qp, packet.to, send, &wc);
	if (wc.status || send->flags & IB_SEND_SIGNALED)
		mock_cq_push(qp->ib.send_cq, &qp->sq, &wc);
	return packet.fault_type;
}

static bool has_work(const struct mock_qp *qp)
{
	return qp->sq.done != qp->sq.posted && !qp->stalled && !mock_send_waits(qp);
}

static void advance_qp(struct mock *mock, struct mock_qp *qp)
{
	/* The pace varies from a pause to a burst, so that queues both fill and empty. */
	static const u32 budgets[] = { 0, 1, 2, U32_MAX };
	u32 budget = 0;

	if (has_work(qp))
		budget = budgets[prandom_u32_state(&mock->random) % ARRAY_SIZE(budgets)];
	while (budget-- && has_work(qp))
		if (send_next(mock, qp) == MOCK_REORDER)
			send_next(mock, qp);
	while (qp->attr.qp_state == IB_QPS_ERR && qp->own.ring.done != qp->own.ring.posted)
		fail_receive(qp, IB_WC_WR_FLUSH_ERR);
}

/* Returns whether there is more to do. */
bool mock_advance(struct mock *mock)
{
	struct mock_qp *qp;
	bool more = false;

	if (READ_ONCE(mock->script.frozen))
		return false;
	list_for_each_entry(qp, &mock->qps, node) {
		advance_qp(mock, qp);
		more |= has_work(qp);
	}
	return more;
}

void mock_run_hardware(struct work_struct *work)
{
	struct mock *mock = container_of(work, struct mock, hardware);

	guard(spinlock_bh)(&mock->lock);
	if (mock_advance(mock))
		mock_ring_doorbell(mock);
}
