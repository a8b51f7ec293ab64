// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Storage I/O, as NVMe-oF and NFS do it. The initiator maps and registers an I/O's pages, and
 * sends a command. The target writes to those pages or reads them, and responds. The response
 * invalidates the key, or else the initiator does.
 *
 * reg_lat is an I/O that stops short of its command, and so has no PDUs.
 */
#include "engine/proto/pdu.h"

/* The flags of a command. */
#define IO_INVALIDATE BIT(0)
#define IO_CORRUPT BIT(1)

/* Some devices register the target's pages, at least this many at a time. */
#define PAGES_PER_MR 32

struct io_command {
	__le64 addr;
	__le32 rkey;
	__le32 flags;
};

struct io_response {
	__le64 number;
	__le64 reserved;
};

RKP_PDU_ASSERT_FIELDS(struct io_command);
RKP_PDU_ASSERT_FIELDS(struct io_response);

struct io_slot {
	struct rkp_remote_buf buf;
	u32 flags;
	u64 stage_ns; /* when its current stage began, for the breakdown */
};

struct io_qp {
	struct io_slot *slots;
	u32 nr_slots;

	/* These count the I/Os that have reached each stage at the initiator. */
	u64 registered;
	u64 answered;
	u64 invalidating;
	u64 sample_ns; /* when reg_lat's current sample began */

	/* These count those at the target. */
	u64 commanded;
	u64 transferring;
	u64 transferred;
	u64 responded;
};

static int io_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	if (!spec->size)
		return RKP_REJECT(err, SIZE, "an I/O has at least one byte");
	if (!rkp_spec_test(spec)->no_data)
		return 0;
	if (spec->io.registration != RDMAKPERF_REGISTRATION_EACH)
		return RKP_REJECT(err, REGISTRATION, "reg_lat registers each time");
	if (spec->rate || spec->inject)
		return RKP_REJECT(err, TEST, "reg_lat sends nothing to pace or corrupt");
	return 0;
}

/* The target of a write command reads the initiator's pages. */
static bool io_uses_reads(const struct rkp_spec *spec)
{
	return !rkp_spec_test(spec)->fetches && !rkp_spec_test(spec)->no_data;
}

static void setup_target(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	u32 pages = DIV_ROUND_UP(spec->size, RKP_IO_PAGE);
	/* The pages move in SGE lists, and each MR takes a registration and an invalidation. */
	u32 wrs = DIV_ROUND_UP(pages, min_t(u32, spec->sgl.max_sge, PAGES_PER_MR)) +
		  2 * DIV_ROUND_UP(pages, PAGES_PER_MR);

	setup->rdma_reads = io_uses_reads(spec);
	setup->opcodes |= BIT(RKP_OP_SEND_INV) |
			  BIT(setup->rdma_reads ? RKP_OP_READ : RKP_OP_WRITE);
	setup->cap.max_send_sge = min(pages, spec->sgl.max_sge);
	setup->io.rw_wrs = min_t(u64, (u64)wrs * spec->queue.tx_depth, SZ_1G);
	setup->srq = spec->io.srq;
	/* A transfer is posted at once, so no response may be left waiting behind it. */
	setup->proto.post_singly = true;
	/* rdma_rw may sleep. */
	if (setup->poll == RDMAKPERF_POLL_SOFTIRQ)
		setup->poll = RDMAKPERF_POLL_WORKQUEUE;
}

static void io_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps)
{
	bool commands = !rkp_spec_test(spec)->no_data, target = setup->role.target;
	struct rkp_area *area;

	if (commands)
		rkp_setup_enable_pdus(setup, spec, 0);
	/* An I/O takes a registration, a command and an invalidation. */
	setup->proto.wrs = 4 * spec->queue.tx_depth;
	setup->proto.signal_tracked = true;
	setup->proto.own_samples = !commands;
	/* The response confirms delivery. */
	setup->flush_read = false;
	if (target)
		setup->io.area = setup->fetches ? RKP_SOURCE : RKP_SINK;
	else
		setup->io.area = setup->fetches ? RKP_SINK : RKP_SOURCE;
	if (target && !commands)
		return;
	if (target)
		setup_target(setup, spec);

	/* Each I/O in flight has pages of its own. */
	area = &setup->areas[setup->io.area];
	area->slots = setup->pattern == RKP_PATTERN_BANDWIDTH ? spec->queue.tx_depth : 1;
	area->stride = ALIGN(spec->size, rkp_page_size());
	area->per_io = target || spec->io.registration == RDMAKPERF_REGISTRATION_EACH;
	setup->exposed = target ? RKP_NR_AREAS : setup->io.area;
	if (!area->per_io)
		area->access = rkp_setup_io_access(setup);
	else if (commands && !target)
		setup->io.qp_access = rkp_setup_io_access(setup);
}

static int io_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	u32 registrar = spec->io.registrar;

	if (!setup->role.initiator || !setup->areas[setup->io.area].per_io ||
	    registrar == RDMAKPERF_REGISTRAR_AUTO || registrar == caps->registrar)
		return 0;
	if (caps->registrar == RDMAKPERF_REGISTRAR_FAST_REG)
		return RKP_REJECT(err, REGISTRAR, "this back end supports only fast_reg");
	if (registrar == RDMAKPERF_REGISTRAR_FAST_REG)
		return RKP_REJECT(err, REGISTRAR, "this back end does not support fast_reg");
	if (registrar == RDMAKPERF_REGISTRAR_WINDOW)
		return RKP_REJECT(err, REGISTRAR, "the device has no memory windows of type 2");
	return 0;
}

static int io_init_qp(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	state->nr_slots = lane->setup.areas[lane->setup.io.area].slots;
	state->slots = rkp_calloc(lane->spec.queue.tx_depth, sizeof(*state->slots));
	return state->slots ? 0 : -ENOMEM;
}

static void io_destroy_qp(struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	rkp_free(state->slots);
}

static u32 slot_index(const struct rkp_qp *qp, u64 number)
{
	const struct io_qp *state = qp->priv;

	return rkp_modulo(number, state->nr_slots);
}

static struct io_slot *slot_of(const struct rkp_qp *qp, u64 number)
{
	const struct io_qp *state = qp->priv;

	return &state->slots[slot_index(qp, number)];
}

/* struct rkp_io_ops counts the slots of all QPs together. */
static u32 lane_slot(const struct rkp_qp *qp, u64 number)
{
	const struct io_qp *state = qp->priv;

	return qp->index * state->nr_slots + slot_index(qp, number);
}

static bool registers_each(const struct rkp_lane *lane)
{
	return lane->spec.io.registration == RDMAKPERF_REGISTRATION_EACH;
}

static bool invalidates_remotely(const struct rkp_lane *lane)
{
	return registers_each(lane) && lane->spec.io.invalidate == RDMAKPERF_INVALIDATE_REMOTE &&
	       lane->spec.io.registrar != RDMAKPERF_REGISTRAR_REG_MR && lane->setup.pdu.enabled;
}

/* Adds the time since an I/O's last stage ended to @total_ns, unless that is NULL. */
static void end_stage(struct rkp_lane *lane, const struct rkp_qp *qp, u64 number, u64 *total_ns)
{
	struct io_slot *slot;
	u64 now;

	if (!lane->spec.io.breakdown || !lane->clock.started_ns)
		return;
	slot = slot_of(qp, number);
	now = rkp_clock_ns();
	if (total_ns)
		*total_ns += now - slot->stage_ns;
	slot->stage_ns = now;
}

/* A post is charged to each I/O whose command it carried, because each waited for all of it. */
static void io_after_post(struct rkp_lane *lane, struct rkp_qp *qp, u64 first)
{
	for (; lane->spec.io.breakdown && first < qp->proto.issued; first++)
		end_stage(lane, qp, first, &lane->counters.post_ns);
}

/* The back end builds registrations and invalidations itself, in the place of @wr. */
static struct rkp_send_wr *native_wr(struct rkp_lane *lane, struct rkp_wr *wr)
{
	wr->op = RKP_OP_NONE;
	wr->signaled = false;
	return (void *)lane->tx.sends + (wr - lane->tx.wrs) * lane->ops->loop->send_size;
}

static int fail_registration(struct rkp_lane *lane, struct rkp_qp *qp, int error)
{
	lane->job->step = RDMAKPERF_STEP_REGISTER_MEMORY;
	return rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -error);
}

/* A sample of reg_lat ends here, and so leaves out the invalidation. */
static void end_sample(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	if (lane->clock.started_ns)
		rkp_histogram_add(lane->job->histogram, &lane->counters,
				  rkp_clock_ns() - state->sample_ns);
	end_stage(lane, qp, state->answered++, &lane->counters.wait_ns);
}

static int register_next(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	const struct rkp_io_ops *ops = &lane->ops->io;
	const struct rkp_setup *setup = &lane->setup;
	struct io_qp *state = qp->priv;
	u64 number = state->registered++;
	struct io_slot *slot = slot_of(qp, number);
	u32 index = lane_slot(qp, number);
	int ret;

	if (!setup->pdu.enabled)
		state->sample_ns = rkp_clock_ns();
	else if (!setup->fetches)
		rkp_source_prepare(lane, qp, number);
	else if (lane->spec.verify)
		rkp_slot_poison(lane, qp, slot_index(qp, number), number);
	end_stage(lane, qp, number, NULL);

	if (!registers_each(lane)) {
		const struct rkp_region *region = &lane->job->local.region;

		slot->buf.addr = region->addr + (u64)index * setup->areas[setup->io.area].stride;
		slot->buf.rkey = region->rkey;
		return RKP_WR_NONE;
	}
	ret = ops->map ? ops->map(lane->ctx, index) : 0;
	if (ret)
		return fail_registration(lane, qp, ret);
	end_stage(lane, qp, number, &lane->counters.map_ns);
	ret = ops->reg(lane->ctx, index, native_wr(lane, wr), &slot->buf);
	if (ret < 0)
		return fail_registration(lane, qp, ret);
	end_stage(lane, qp, number, &lane->counters.register_ns);
	if (setup->pdu.enabled)
		return ret ? RKP_WR_BUILT : RKP_WR_NONE;

	qp->proto.issued++;
	if (ret)
		return RKP_WR_TRACKED;
	end_sample(lane, qp);
	return RKP_WR_NONE;
}

static int send_command(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	u64 number = qp->proto.issued++;
	const struct rkp_remote_buf *buf = &slot_of(qp, number)->buf;
	struct io_command command = { cpu_to_le64(buf->addr), cpu_to_le32(buf->rkey), 0 };

	if (invalidates_remotely(lane))
		command.flags |= cpu_to_le32(IO_INVALIDATE);
	if (rkp_should_inject(lane, qp, RDMAKPERF_INJECT_PAYLOAD, number))
		command.flags |= cpu_to_le32(IO_CORRUPT);
	rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &command, NULL);
	return RKP_WR_BUILT;
}

/* No key reaches the pages of the oldest I/O any more. */
static int finish_io(struct rkp_lane *lane, struct rkp_qp *qp)
{
	u64 number = qp->proto.finished++;

	if (registers_each(lane)) {
		end_stage(lane, qp, number, &lane->counters.invalidate_ns);
		if (lane->ops->io.unmap)
			lane->ops->io.unmap(lane->ctx, lane_slot(qp, number));
		end_stage(lane, qp, number, &lane->counters.map_ns);
	}
	return lane->setup.fetches ? rkp_sink_check(lane, qp, number) : 0;
}

static int invalidate_next(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct io_qp *state = qp->priv;
	u32 index = lane_slot(qp, state->invalidating++);
	int ret = lane->ops->io.invalidate(lane->ctx, index, native_wr(lane, wr));

	if (ret < 0)
		return fail_registration(lane, qp, ret);
	if (ret)
		return RKP_WR_TRACKED;
	/* It took no WR, so no completion will tell the pattern. */
	lane->proto_pending = true;
	ret = finish_io(lane, qp);
	if (ret)
		return ret;
	return RKP_WR_NONE;
}

static int initiator_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct io_qp *state = qp->priv;
	int ret;

	do {
		if (state->invalidating != state->answered)
			ret = invalidate_next(lane, qp, wr);
		else if (!rkp_proto_may_issue(lane, qp))
			return RKP_WR_NONE;
		else if (state->registered == qp->proto.issued)
			ret = register_next(lane, qp, wr);
		else
			ret = send_command(lane, qp, wr);
	} while (ret == RKP_WR_NONE);
	return ret;
}

/* An invalidation has completed, or in reg_lat the registration before it. */
static int initiator_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	if (qp->proto.finished != state->invalidating)
		return finish_io(lane, qp);
	if (lane->setup.pdu.enabled || state->answered == qp->proto.issued)
		return rkp_pdu_fail(lane, qp);
	end_sample(lane, qp);
	return 0;
}

static int io_recv_response(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct io_response *response = pdu->fields;
	bool remote = invalidates_remotely(lane);
	struct io_qp *state = qp->priv;
	u64 number = state->answered;

	/* Unless the target has invalidated just this key, it could still reach the pages. */
	if (number == qp->proto.issued || le64_to_cpu(response->number) != number ||
	    pdu->wc->invalidated != remote ||
	    (remote && (__force u32)pdu->wc->immediate != slot_of(qp, number)->buf.rkey))
		return rkp_pdu_fail(lane, qp);
	end_stage(lane, qp, number, &lane->counters.wait_ns);
	state->answered++;
	if (registers_each(lane) && !remote)
		return 0;
	state->invalidating++;
	return finish_io(lane, qp);
}

static int io_recv_command(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct io_command *command = pdu->fields;
	struct io_qp *state = qp->priv;

	if (state->commanded - state->responded == state->nr_slots)
		return rkp_pdu_fail(lane, qp);
	*slot_of(qp, state->commanded++) = (struct io_slot){
		.buf = { le64_to_cpu(command->addr), le32_to_cpu(command->rkey) },
		.flags = le32_to_cpu(command->flags),
	};
	return 0;
}

static int start_transfer(struct rkp_lane *lane, struct rkp_qp *qp)
{
	const struct rkp_setup *setup = &lane->setup;
	struct io_qp *state = qp->priv;
	u64 number = state->transferring++;
	const struct io_slot *slot = slot_of(qp, number);
	u32 index = slot_index(qp, number);
	struct rkp_wr wr;
	int ret;

	rkp_wr_init(&wr, qp, setup->fetches ? RKP_OP_WRITE : RKP_OP_READ, setup->io.area,
		    rkp_slot_offset(setup, setup->io.area, qp->index, index), lane->spec.size);
	wr.id = setup->fetches ? 0 : rkp_tracked_wr_id(qp);
	wr.remote_addr = slot->buf.addr;
	wr.rkey = slot->buf.rkey;
	if (lane->spec.verify && setup->fetches)
		rkp_slot_fill(lane, qp, index, number, slot->flags & IO_CORRUPT);
	else if (lane->spec.verify)
		rkp_slot_poison(lane, qp, index, number);
	ret = lane->ops->io.transfer(lane->ctx, lane_slot(qp, number), &wr);
	return ret ? rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -ret) : 0;
}

/*
 * The response to a read command follows its data on the QP at once, and its completion frees
 * the pages. The response to a write command waits until the data has arrived.
 */
static int target_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	bool read_command = lane->setup.fetches;
	struct io_response response = {};
	struct io_qp *state = qp->priv;
	const struct io_slot *slot;
	int ret;

	while (state->responded == (read_command ? state->transferring : state->transferred)) {
		if (state->transferring == state->commanded ||
		    state->transferring - state->transferred == state->nr_slots)
			return RKP_WR_NONE;
		ret = start_transfer(lane, qp);
		if (ret)
			return ret;
	}

	slot = slot_of(qp, state->responded);
	response.number = cpu_to_le64(state->responded++);
	qp->proto.rx_consumed++;
	qp->received++;
	rkp_pdu_build(lane, qp, wr, RKP_PDU_RESPONSE, &response, NULL);
	if (slot->flags & IO_INVALIDATE) {
		wr->op = RKP_OP_SEND_INV;
		wr->rkey = slot->buf.rkey;
	}
	return read_command ? RKP_WR_TRACKED : RKP_WR_BUILT;
}

static int target_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;
	u64 number = state->transferred;

	if (number == state->transferring)
		return rkp_pdu_fail(lane, qp);
	state->transferred++;
	if (lane->ops->io.transfer_done)
		lane->ops->io.transfer_done(lane->ctx, lane_slot(qp, number));
	return lane->setup.fetches ? 0 : rkp_sink_check(lane, qp, number);
}

static int io_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	if (lane->setup.role.initiator)
		return initiator_next_wr(lane, qp, wr);
	return target_next_wr(lane, qp, wr);
}

static int io_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	if (lane->setup.role.initiator)
		return initiator_send_done(lane, qp);
	return target_send_done(lane, qp);
}

static int io_final_check(struct rkp_lane *lane)
{
	return lane->setup.pdu.enabled ? rkp_buffers_check_last(lane) : 0;
}

const struct rkp_proto_ops rkp_io_proto = {
	.validate = io_validate,
	.uses_reads = io_uses_reads,
	.setup = io_setup,
	.check = io_check,
	.qp_state_size = sizeof(struct io_qp),
	.init_qp = io_init_qp,
	.destroy_qp = io_destroy_qp,
	.next_wr = io_next_wr,
	.after_post = io_after_post,
	.send_done = io_send_done,
	.recv_data = io_recv_command,
	.recv_response = io_recv_response,
	.final_check = io_final_check,
};
