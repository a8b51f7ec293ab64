// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Storage I/O, as NVMe-oF and NFS do it. The initiator maps and registers an I/O's pages, and
 * sends a command. The target writes to those pages or reads them, and responds. The response
 * invalidates the key, or else the initiator does.
 *
 * An I/O that is split takes one command for each part, as in the block layer. A small write
 * may have its data in the command. Commands are answered in order.
 *
 * reg_lat is an I/O that stops short of its command, and so has no PDUs.
 */
#include "engine/proto/pdu.h"

/* The flags of a command. */
#define IO_INVALIDATE BIT(0)
#define IO_CORRUPT BIT(1)
#define IO_READ BIT(2)
#define IO_MEASURED BIT(3)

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

/* A command in flight. */
struct io_cmd {
	struct rkp_remote_buf buf;
	u64 number; /* of its I/O */
	u64 start_ns; /* of its I/O, if it is the first part */
	u64 stage_ns; /* when its current stage began, for the breakdown */
	u32 flags;
	enum rkp_area_id area; /* of this end's data */
	u32 slot; /* in that area */
	u32 from; /* with @length, its part of the slot */
	u32 length;
	u32 index; /* for struct rkp_io_ops */
	bool waiting; /* for a local invalidation, or at the target for its data */
};

/* The transfer of a read command, whose pages the target holds for longer than the command. */
struct io_transfer {
	u32 slot;
	u32 index;
};

struct io_qp {
	struct io_cmd *cmds; /* a ring, with the parts of each slot side by side */
	u32 nr_cmds;
	u64 next_number; /* the I/O that the next command belongs to */

	/* The last measured I/O that has brought data to this end. */
	bool has_last;
	u32 last_slot;
	u64 last_number;

	/* These count the commands that have reached each stage at the initiator. */
	u64 registered;
	u64 built;
	u64 posted;
	u64 answered;
	u64 invalidating;
	u64 finished;

	/* These count those at the target. */
	u64 commanded;
	u64 transferring;
	u64 fetched;
	u64 responded;

	struct io_transfer *transfers; /* a ring of @nr_cmds, in the order of their completions */
	u64 transfers_head;
	u64 transfers_tail;
	u32 *holds; /* for each slot, how many transfers have its pages */
};

static bool has_reads(const struct rkp_spec *spec)
{
	return rkp_spec_test(spec)->fetches || rkp_spec_test(spec)->mixes;
}

static u32 nr_parts(const struct rkp_spec *spec)
{
	return spec->io.split ? DIV_ROUND_UP(spec->size, spec->io.split) : 1;
}

static bool writes_in_capsule(const struct rkp_spec *spec)
{
	return !rkp_spec_test(spec)->fetches && spec->size <= spec->io.in_capsule &&
	       nr_parts(spec) == 1;
}

static int io_validate(const struct rkp_spec *spec, struct rkp_spec_error *err)
{
	u64 commands = (u64)spec->queue.tx_depth * nr_parts(spec);

	if (!spec->size)
		return RKP_REJECT(err, SIZE, "an I/O has at least one byte");
	if (spec->io.split % RKP_IO_PAGE)
		return RKP_REJECT(err, SPLIT, "an I/O is split at a multiple of 4096 bytes");
	if (commands > RDMAKPERF_MAX_DEPTH)
		return RKP_REJECT_LIMIT(err, SPLIT, "too many commands in flight on a QP", commands,
					RDMAKPERF_MAX_DEPTH);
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
	const struct rkp_test *test = rkp_spec_test(spec);

	return !test->fetches && !test->no_data && !writes_in_capsule(spec);
}

/* Each I/O in flight has pages of its own. */
static struct rkp_area *add_area(struct rkp_setup *setup, const struct rkp_spec *spec,
				 enum rkp_area_id id)
{
	struct rkp_area *area = &setup->areas[id];

	area->slots = setup->io.slots;
	area->stride = ALIGN(spec->size, rkp_page_size());
	return area;
}

/* The source must be added before the sink. */
static void add_per_io_area(struct rkp_setup *setup, const struct rkp_spec *spec,
			    enum rkp_area_id id)
{
	add_area(setup, spec, id)->per_io = true;
	if (!setup->io.nr_areas++)
		setup->io.area = id;
}

static void setup_target(struct rkp_setup *setup, const struct rkp_spec *spec, u32 depth)
{
	u32 pages = DIV_ROUND_UP(setup->io.split, RKP_IO_PAGE);
	/* The pages move in SGE lists, and each MR takes a registration and an invalidation. */
	u32 wrs = DIV_ROUND_UP(pages, min_t(u32, spec->sgl.max_sge, PAGES_PER_MR)) +
		  2 * DIV_ROUND_UP(pages, PAGES_PER_MR);

	setup->rdma_reads = io_uses_reads(spec);
	setup->opcodes |= BIT(RKP_OP_SEND_INV);
	if (has_reads(spec)) {
		setup->opcodes |= BIT(RKP_OP_WRITE);
		add_per_io_area(setup, spec, RKP_SOURCE);
	}
	if (setup->rdma_reads) {
		setup->opcodes |= BIT(RKP_OP_READ);
		add_per_io_area(setup, spec, RKP_SINK);
	}
	if (setup->io.nr_areas) {
		setup->cap.max_send_sge = min(pages, spec->sgl.max_sge);
		setup->io.rw_wrs = min_t(u64, (u64)wrs * depth, SZ_1G);
	}
	setup->srq = spec->io.srq;
	/* A transfer is posted at once, so no response may be left waiting behind it. */
	setup->proto.post_singly = true;
	/* rdma_rw may sleep. */
	if (setup->poll == RDMAKPERF_POLL_SOFTIRQ)
		setup->poll = RDMAKPERF_POLL_WORKQUEUE;
}

/* Lets the target reach the data of one of the initiator's areas. */
static void expose_area(struct rkp_setup *setup, const struct rkp_spec *spec, enum rkp_area_id id)
{
	switch (spec->io.registration) {
	case RDMAKPERF_REGISTRATION_EACH:
		add_per_io_area(setup, spec, id);
		if (setup->pdu.enabled)
			setup->io.qp_access |= rkp_io_access(id);
		break;
	case RDMAKPERF_REGISTRATION_ONCE:
		add_area(setup, spec, id)->access = rkp_io_access(id);
		break;
	default:
		add_area(setup, spec, id)->staged = true;
		add_area(setup, spec, RKP_IO_BOUNCE)->access |= rkp_io_access(id);
	}
}

static void setup_initiator(struct rkp_setup *setup, const struct rkp_spec *spec)
{
	if (setup->io.in_capsule) {
		add_area(setup, spec, RKP_SOURCE)->staged = spec->io.registration ==
							    RDMAKPERF_REGISTRATION_COPY;
		rkp_setup_gather_pdus(setup, spec);
	} else if (!setup->fetches) {
		expose_area(setup, spec, RKP_SOURCE);
	}
	if (has_reads(spec))
		expose_area(setup, spec, RKP_SINK);
}

static void io_setup(struct rkp_setup *setup, const struct rkp_spec *spec,
		     const struct rkp_caps *caps)
{
	u32 parts = nr_parts(spec), depth = spec->queue.tx_depth * parts;
	bool commands = !rkp_spec_test(spec)->no_data;

	setup->io = (struct rkp_io_setup){
		.slots = setup->pattern == RKP_PATTERN_BANDWIDTH ? spec->queue.tx_depth : 1,
		.size = spec->size,
		.parts = parts,
		.split = parts > 1 ? spec->io.split : spec->size,
		.in_capsule = writes_in_capsule(spec),
	};
	if (commands) {
		rkp_setup_enable_pdus(setup, spec, setup->io.in_capsule ? spec->size : 0);
		setup->pdu.responses = depth;
	}
	/* A command takes a registration, a send and an invalidation. */
	setup->proto.wrs = 4 * depth;
	setup->proto.signal_tracked = true;
	setup->proto.own_samples = !commands;
	/* The response confirms delivery. */
	setup->flush_read = false;
	/* The commands carry all the addresses. */
	setup->exposed = RKP_NR_AREAS;

	if (setup->role.initiator)
		setup_initiator(setup, spec);
	else if (commands)
		setup_target(setup, spec, depth);
}

static int io_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	u32 registrar = spec->io.registrar;

	if (!setup->role.initiator || !setup->io.nr_areas ||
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

	state->nr_cmds = rkp_setup_nr_commands(&lane->setup);
	state->cmds = rkp_calloc(state->nr_cmds, sizeof(*state->cmds));
	state->transfers = rkp_calloc(state->nr_cmds, sizeof(*state->transfers));
	state->holds = rkp_calloc(lane->setup.io.slots, sizeof(*state->holds));
	return state->cmds && state->transfers && state->holds ? 0 : -ENOMEM;
}

static void io_destroy_qp(struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	rkp_free(state->holds);
	rkp_free(state->transfers);
	rkp_free(state->cmds);
}

static struct io_cmd *cmd_of(const struct rkp_qp *qp, u64 count)
{
	const struct io_qp *state = qp->priv;

	return &state->cmds[rkp_modulo(count, state->nr_cmds)];
}

static bool is_last_part(const struct rkp_lane *lane, const struct io_cmd *cmd)
{
	return cmd->from + cmd->length == lane->spec.size;
}

static bool is_in_capsule(const struct rkp_lane *lane, const struct io_cmd *cmd)
{
	return lane->setup.io.in_capsule && !(cmd->flags & IO_READ);
}

/* Works out which I/O a QP's next command is for, and where this end has its data. */
static struct io_cmd *start_cmd(struct rkp_lane *lane, struct rkp_qp *qp, u64 count, u32 flags)
{
	const struct rkp_io_setup *io = &lane->setup.io;
	struct io_cmd *cmd = cmd_of(qp, count);
	struct io_qp *state = qp->priv;
	u32 place = cmd - state->cmds;
	bool read = flags & IO_READ;

	cmd->number = state->next_number;
	cmd->flags = flags;
	cmd->area = read == lane->setup.role.initiator ? RKP_SINK : RKP_SOURCE;
	cmd->slot = place / io->parts;
	cmd->from = place % io->parts * io->split;
	cmd->length = min(io->split, io->size - cmd->from);
	cmd->index = rkp_setup_io_index(&lane->setup, cmd->area, qp->index, place);
	cmd->waiting = false;
	if (is_last_part(lane, cmd))
		state->next_number++;
	return cmd;
}

static u64 cmd_offset(const struct rkp_lane *lane, const struct rkp_qp *qp,
		      const struct io_cmd *cmd, enum rkp_area_id area)
{
	return rkp_slot_offset(&lane->setup, area, qp->index, cmd->slot) + cmd->from;
}

/* Without verification, every measured I/O has this payload. */
static u64 measured_payload(const struct rkp_lane *lane)
{
	return rkp_payload_number(lane, U64_MAX);
}

/* Checks the data of an I/O that is complete at this end, or leaves it to the final check. */
static int check_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct io_cmd *cmd)
{
	struct io_qp *state = qp->priv;
	int ret;

	if (!lane->spec.verify) {
		state->has_last = cmd->flags & IO_MEASURED;
		state->last_slot = cmd->slot;
		state->last_number = cmd->number;
		return 0;
	}
	ret = rkp_slot_check(lane, qp, cmd->slot, cmd->number, cmd->number);
	/* Only the flag tells a target that the warm-up was cut short. */
	if (!ret && (cmd->flags & IO_MEASURED) && !rkp_is_measured(lane, cmd->number))
		lane->counters.payloads++;
	return ret;
}

/* With the local DMA lkey every send is signaled, as a ULP's is, so that it can be unmapped. */
static enum rkp_next_wr untracked_send(const struct rkp_lane *lane)
{
	return lane->spec.lkey == RDMAKPERF_LKEY_DMA ? RKP_WR_SIGNALED : RKP_WR_BUILT;
}

static bool has_own_mr(const struct rkp_lane *lane, const struct io_cmd *cmd)
{
	return lane->setup.areas[cmd->area].per_io;
}

static bool is_bounced(const struct rkp_lane *lane, const struct io_cmd *cmd)
{
	return lane->setup.areas[RKP_IO_BOUNCE].slots && !is_in_capsule(lane, cmd);
}

static bool invalidates_remotely(const struct rkp_lane *lane)
{
	return lane->spec.io.invalidate == RDMAKPERF_INVALIDATE_REMOTE &&
	       lane->spec.io.registrar != RDMAKPERF_REGISTRAR_REG_MR && lane->setup.pdu.enabled;
}

static bool needs_local_invalidation(const struct rkp_lane *lane, const struct io_cmd *cmd)
{
	return has_own_mr(lane, cmd) && !(cmd->flags & IO_INVALIDATE);
}

/* The pattern has no samples of a bandwidth test, unless that is paced. */
static bool times_each_io(const struct rkp_lane *lane)
{
	return lane->setup.pattern == RKP_PATTERN_BANDWIDTH && !lane->spec.rate;
}

/* Adds the time since a command's last stage ended to @total_ns, unless that is NULL. */
static void end_stage(struct rkp_lane *lane, struct io_cmd *cmd, u64 *total_ns)
{
	u64 now;

	if (!lane->spec.io.breakdown || !lane->clock.started_ns)
		return;
	now = rkp_clock_ns();
	if (total_ns)
		*total_ns += now - cmd->stage_ns;
	cmd->stage_ns = now;
}

/* A post is charged to each command that it carried, because each waited for all of it. */
static void io_after_post(struct rkp_lane *lane, struct rkp_qp *qp, u64 first)
{
	struct io_qp *state = qp->priv;

	/* A registration that takes no WR is never posted. */
	state->posted = max(state->posted, state->answered);
	for (; lane->spec.io.breakdown && state->posted != state->built; state->posted++)
		end_stage(lane, cmd_of(qp, state->posted), &lane->counters.post_ns);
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

static void add_sample(struct rkp_lane *lane, const struct io_cmd *first)
{
	if (lane->clock.started_ns)
		rkp_histogram_add(lane->job->histogram, &lane->counters,
				  rkp_clock_ns() - first->start_ns);
}

/* A sample of reg_lat ends here, and so leaves out the invalidation. */
static void end_registration(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd = cmd_of(qp, state->answered++);

	add_sample(lane, cmd);
	end_stage(lane, cmd, &lane->counters.wait_ns);
}

/* Copies @length bytes, from byte @from of a slot, between @area and the bounce buffer. */
static void bounce(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_span span, u32 slot,
		   bool to_span)
{
	u64 offset = rkp_slot_offset(&lane->setup, RKP_IO_BOUNCE, qp->index, slot) + span.from;

	rkp_span_copy(lane, span, rkp_area_begin_cpu(lane, RKP_IO_BOUNCE, offset, span.length),
		      to_span);
	rkp_area_end_cpu(lane, RKP_IO_BOUNCE, offset, span.length);
	rkp_cond_resched();
}

static struct rkp_span cmd_span(const struct rkp_lane *lane, const struct rkp_qp *qp,
				const struct io_cmd *cmd)
{
	return rkp_slot_span(lane, qp, cmd->area, cmd->slot, cmd->from, cmd->length);
}

/* The bounce buffer is poisoned too, or its old bytes could pass for those of a lost read. */
static void poison(struct rkp_lane *lane, struct rkp_qp *qp, u32 slot, u64 payload)
{
	rkp_slot_poison(lane, qp, slot, payload);
	if (lane->setup.areas[RKP_IO_BOUNCE].slots)
		bounce(lane, qp, rkp_slot_span(lane, qp, RKP_SINK, slot, 0, lane->spec.size), slot,
		       false);
}

/* Gives a verified I/O its own payload, or poison, before its first part moves. */
static void prepare_data(struct rkp_lane *lane, struct rkp_qp *qp, const struct io_cmd *cmd)
{
	if (!lane->spec.verify || cmd->from || !lane->setup.pdu.enabled)
		return;
	if (cmd->area == RKP_SOURCE)
		rkp_slot_fill(lane, qp, cmd->slot, cmd->number, cmd->flags & IO_CORRUPT);
	else
		poison(lane, qp, cmd->slot, cmd->number);
}

/* As in fio, each I/O of a mix is a read by chance. The seed fixes the sequence. */
static u32 choose_flags(const struct rkp_lane *lane, const struct rkp_qp *qp, u64 number)
{
	u32 flags = rkp_is_measured(lane, number) ? IO_MEASURED : 0;

	if (lane->setup.fetches ||
	    (rkp_spec_test(&lane->spec)->mixes &&
	     rkp_modulo(rkp_mix(qp->source_key + number), 100) < lane->spec.io.rwmixread))
		flags |= IO_READ;
	if (rkp_should_inject(lane, qp, RDMAKPERF_INJECT_PAYLOAD, number))
		flags |= IO_CORRUPT;
	return flags;
}

/* Points a command at memory that was registered once: at its data, or at a copy. */
static void use_registered(struct rkp_lane *lane, struct rkp_qp *qp, struct io_cmd *cmd)
{
	enum rkp_area_id area = is_bounced(lane, cmd) ? RKP_IO_BOUNCE : cmd->area;

	if (area == RKP_IO_BOUNCE && cmd->area == RKP_SOURCE) {
		bounce(lane, qp, cmd_span(lane, qp, cmd), cmd->slot, false);
		end_stage(lane, cmd, &lane->counters.register_ns);
	}
	cmd->buf.addr = lane->maps[area].iova + cmd_offset(lane, qp, cmd, area);
	cmd->buf.rkey = lane->maps[area].rkey;
}

static int register_next(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	const struct rkp_io_ops *ops = &lane->ops->io;
	bool commands = lane->setup.pdu.enabled;
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd;
	int ret;

	cmd = start_cmd(lane, qp, state->registered++, choose_flags(lane, qp, state->next_number));
	prepare_data(lane, qp, cmd);
	if (!cmd->from && (!commands || times_each_io(lane)))
		cmd->start_ns = rkp_clock_ns();
	end_stage(lane, cmd, NULL);

	if (is_in_capsule(lane, cmd)) {
		cmd->buf = (struct rkp_remote_buf){};
		return RKP_WR_NONE;
	}
	if (!has_own_mr(lane, cmd)) {
		use_registered(lane, qp, cmd);
		return RKP_WR_NONE;
	}

	if (invalidates_remotely(lane))
		cmd->flags |= IO_INVALIDATE;
	ret = ops->map ? ops->map(lane->ctx, cmd->index) : 0;
	if (ret)
		return fail_registration(lane, qp, ret);
	end_stage(lane, cmd, &lane->counters.map_ns);
	ret = ops->reg(lane->ctx, cmd->index, native_wr(lane, wr), &cmd->buf);
	if (ret < 0)
		return fail_registration(lane, qp, ret);
	end_stage(lane, cmd, &lane->counters.register_ns);
	if (commands)
		return ret ? RKP_WR_BUILT : RKP_WR_NONE;

	state->built++;
	qp->proto.issued++;
	if (ret)
		return RKP_WR_TRACKED;
	end_registration(lane, qp);
	return RKP_WR_NONE;
}

static int send_command(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct io_qp *state = qp->priv;
	const struct io_cmd *cmd = cmd_of(qp, state->built++);
	struct rkp_span data = cmd_span(lane, qp, cmd);
	const struct io_command command = {
		.addr = cpu_to_le64(cmd->buf.addr),
		.rkey = cpu_to_le32(cmd->buf.rkey),
		.flags = cpu_to_le32(cmd->flags),
	};

	/* The first part may be answered before the last has a credit. */
	if (!cmd->from)
		qp->proto.issued++;
	rkp_pdu_build(lane, qp, wr, RKP_PDU_DATA, &command,
		      is_in_capsule(lane, cmd) ? &data : NULL);
	return untracked_send(lane);
}

/* No key of its own reaches the pages of @cmd any more. */
static int finish_cmd(struct rkp_lane *lane, struct rkp_qp *qp, struct io_cmd *cmd)
{
	if (has_own_mr(lane, cmd)) {
		end_stage(lane, cmd, &lane->counters.invalidate_ns);
		if (lane->ops->io.unmap)
			lane->ops->io.unmap(lane->ctx, cmd->index);
		end_stage(lane, cmd, &lane->counters.map_ns);
	} else if (is_bounced(lane, cmd) && cmd->area == RKP_SINK) {
		bounce(lane, qp, cmd_span(lane, qp, cmd), cmd->slot, true);
		end_stage(lane, cmd, &lane->counters.register_ns);
	}
	if (!is_last_part(lane, cmd))
		return 0;

	qp->proto.finished++;
	if (times_each_io(lane))
		add_sample(lane, cmd - (lane->setup.io.parts - 1));
	if (!(cmd->flags & IO_READ))
		return 0;
	if (cmd->flags & IO_MEASURED)
		lane->counters.reads++;
	return check_data(lane, qp, cmd);
}

/* Finishes the commands, in order, up to one whose invalidation is still to come. */
static int finish_cmds(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	while (state->finished != state->invalidating) {
		struct io_cmd *cmd = cmd_of(qp, state->finished);
		int ret;

		if (cmd->waiting)
			break;
		state->finished++;
		ret = finish_cmd(lane, qp, cmd);
		if (ret)
			return ret;
	}
	return 0;
}

static int invalidate_next(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd = cmd_of(qp, state->invalidating++);
	int ret = 0;

	if (needs_local_invalidation(lane, cmd))
		ret = lane->ops->io.invalidate(lane->ctx, cmd->index, native_wr(lane, wr));
	if (ret < 0)
		return fail_registration(lane, qp, ret);
	if (ret) {
		cmd->waiting = true;
		return RKP_WR_TRACKED;
	}
	/* It took no WR, so no completion will tell the pattern. */
	lane->proto_pending = true;
	ret = finish_cmds(lane, qp);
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
		else if (state->built != state->registered)
			ret = send_command(lane, qp, wr);
		else if (state->next_number != qp->posted && rkp_pdu_has_credit(lane, qp))
			ret = register_next(lane, qp, wr);
		else
			return RKP_WR_NONE;
	} while (ret == RKP_WR_NONE);
	return ret;
}

/* An invalidation has completed, or in reg_lat the registration before it. */
static int initiator_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;

	if (state->finished != state->invalidating) {
		cmd_of(qp, state->finished)->waiting = false;
		return finish_cmds(lane, qp);
	}
	if (lane->setup.pdu.enabled || state->answered == state->built)
		return rkp_pdu_fail(lane, qp);
	end_registration(lane, qp);
	return 0;
}

static int io_recv_response(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct io_response *response = pdu->fields;
	struct io_qp *state = qp->priv;
	u64 count = state->answered;
	struct io_cmd *cmd = cmd_of(qp, count);
	bool remote = cmd->flags & IO_INVALIDATE;

	/* Unless the target has invalidated just this key, it could still reach the pages. */
	if (count == state->built || le64_to_cpu(response->number) != count ||
	    pdu->wc->invalidated != remote ||
	    (remote && (__force u32)pdu->wc->immediate != cmd->buf.rkey))
		return rkp_pdu_fail(lane, qp);
	end_stage(lane, cmd, &lane->counters.wait_ns);
	state->answered++;
	if (state->invalidating != count || needs_local_invalidation(lane, cmd))
		return 0;
	state->invalidating++;
	return finish_cmds(lane, qp);
}

/*
 * As in nvmet-rdma, the data in a command stays in its receive buffer. It is gone by the final
 * check, so without verification the first measured write is checked in place of the last.
 */
static int check_capsule(struct rkp_lane *lane, struct rkp_qp *qp, const struct io_cmd *cmd,
			 const struct rkp_pdu *pdu)
{
	u64 payload = lane->spec.verify ? cmd->number : measured_payload(lane);
	bool measured = cmd->flags & IO_MEASURED;
	struct io_qp *state = qp->priv;
	struct rkp_mismatch found;

	if (!lane->spec.verify && (!measured || state->has_last))
		return 0;
	if (!rkp_payload_check(pdu->payload, 0, pdu->length,
			       rkp_lane_payload(lane, qp->sink_key, payload), &found))
		return rkp_qp_fail_payload(lane, qp, cmd->number, &found);
	state->has_last = true;
	if (measured)
		lane->counters.payloads++;
	return 0;
}

static int io_recv_command(struct rkp_lane *lane, struct rkp_qp *qp, const struct rkp_pdu *pdu)
{
	const struct io_command *command = pdu->fields;
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd;

	if (state->commanded - state->responded == state->nr_cmds)
		return rkp_pdu_fail(lane, qp);
	cmd = start_cmd(lane, qp, state->commanded++, le32_to_cpu(command->flags));
	cmd->buf =
		(struct rkp_remote_buf){ le64_to_cpu(command->addr), le32_to_cpu(command->rkey) };
	if (is_in_capsule(lane, cmd) && pdu->length == cmd->length)
		return check_capsule(lane, qp, cmd, pdu);
	/* The peer may ask for a direction that this test has no buffer for. */
	if (pdu->length || !lane->setup.areas[cmd->area].per_io)
		return rkp_pdu_fail(lane, qp);
	return 0;
}

static int start_transfer(struct rkp_lane *lane, struct rkp_qp *qp, struct io_cmd *cmd)
{
	struct io_qp *state = qp->priv;
	bool oldest = state->transferring++ == state->responded, read = cmd->flags & IO_READ;
	struct rkp_wr wr;
	int ret;

	if (is_in_capsule(lane, cmd))
		return 0;
	prepare_data(lane, qp, cmd);
	rkp_wr_init(&wr, qp, read ? RKP_OP_WRITE : RKP_OP_READ, cmd->area,
		    cmd_offset(lane, qp, cmd, cmd->area), cmd->length);
	wr.id = read ? 0 : rkp_transfer_wr_id(qp);
	wr.remote_addr = cmd->buf.addr;
	wr.rkey = cmd->buf.rkey;
	state->holds[cmd->slot]++;
	cmd->waiting = !read;
	ret = lane->ops->io.transfer(lane->ctx, cmd->index, &wr, read && oldest);
	return ret ? rkp_qp_fail(lane, qp, RDMAKPERF_CAUSE_SYSTEM, -ret) : 0;
}

/*
 * The response to a read command follows its data on the QP, and its completion frees the
 * pages. The response to a write command waits until the data has arrived.
 */
static int target_next_wr(struct rkp_lane *lane, struct rkp_qp *qp, struct rkp_wr *wr)
{
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd = cmd_of(qp, state->responded);
	struct io_response response = {};
	int ret;

	while (state->responded == state->transferring || cmd->waiting) {
		struct io_cmd *next = cmd_of(qp, state->transferring);

		/* An I/O starts once the one before it in its slot has let go of all the pages. */
		if (state->transferring == state->commanded ||
		    (!next->from && state->holds[next->slot]))
			return RKP_WR_NONE;
		ret = start_transfer(lane, qp, next);
		if (ret)
			return ret;
	}

	response.number = cpu_to_le64(state->responded++);
	qp->proto.rx_consumed++;
	if (is_last_part(lane, cmd))
		qp->received++;
	rkp_pdu_build(lane, qp, wr, RKP_PDU_RESPONSE, &response, NULL);
	if (cmd->flags & IO_INVALIDATE) {
		wr->op = RKP_OP_SEND_INV;
		wr->rkey = cmd->buf.rkey;
	}
	if (!(cmd->flags & IO_READ))
		return untracked_send(lane);
	state->transfers[rkp_modulo(state->transfers_head++, state->nr_cmds)] =
		(struct io_transfer){ cmd->slot, cmd->index };
	return RKP_WR_TRACKED;
}

static void end_transfer(struct rkp_lane *lane, struct io_qp *state, u32 slot, u32 index)
{
	state->holds[slot]--;
	if (lane->ops->io.transfer_done)
		lane->ops->io.transfer_done(lane->ctx, index);
}

static int target_send_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;
	const struct io_transfer *transfer;

	if (state->transfers_tail == state->transfers_head)
		return rkp_pdu_fail(lane, qp);
	transfer = &state->transfers[rkp_modulo(state->transfers_tail++, state->nr_cmds)];
	end_transfer(lane, state, transfer->slot, transfer->index);
	return 0;
}

/*
 * The data of the oldest waiting write command has arrived. These RDMA reads are counted apart
 * from the responses, because siw completes a send before a read that was posted ahead of it.
 */
static int io_transfer_done(struct rkp_lane *lane, struct rkp_qp *qp)
{
	struct io_qp *state = qp->priv;
	struct io_cmd *cmd;

	state->fetched = max(state->fetched, state->responded);
	do {
		if (state->fetched == state->transferring)
			return rkp_pdu_fail(lane, qp);
		cmd = cmd_of(qp, state->fetched++);
	} while (!cmd->waiting);
	cmd->waiting = false;
	end_transfer(lane, state, cmd->slot, cmd->index);
	return is_last_part(lane, cmd) ? check_data(lane, qp, cmd) : 0;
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

/* Readies both directions for the measured I/Os, whose payload differs from the warm-up's. */
static void io_reset(struct rkp_lane *lane)
{
	const struct rkp_area *areas = lane->setup.areas;
	struct rkp_qp *qp;

	if (lane->spec.verify)
		return;
	rkp_for_each_qp(qp, lane) {
		for (u32 slot = 0; slot < areas[RKP_SOURCE].slots; slot++)
			rkp_slot_fill(lane, qp, slot, measured_payload(lane), false);
		for (u32 slot = 0; slot < areas[RKP_SINK].slots; slot++)
			poison(lane, qp, slot, measured_payload(lane));
	}
}

/* A target has no pause after the warm-up, so it starts with the measured payload. */
static int io_prepare(struct rkp_lane *lane)
{
	int ret = rkp_buffers_prepare(lane);

	if (!ret && lane->setup.role.target && rkp_spec_test(&lane->spec)->mixes)
		io_reset(lane);
	return ret;
}

/* The commands say which I/Os are measured, so the target needs no other count of them. */
static u64 io_tally(const struct rkp_qp *qp)
{
	return 0;
}

static int io_final_check(struct rkp_lane *lane)
{
	struct rkp_qp *qp;
	int ret;

	if (lane->spec.verify || !lane->setup.areas[RKP_SINK].slots)
		return 0;
	rkp_for_each_qp(qp, lane) {
		const struct io_qp *state = qp->priv;

		if (!state->has_last)
			continue;
		ret = rkp_slot_check(lane, qp, state->last_slot, measured_payload(lane),
				     state->last_number);
		if (ret)
			return ret;
		if (!rkp_is_measured(lane, state->last_number))
			lane->counters.payloads++;
		rkp_cond_resched();
	}
	return 0;
}

const struct rkp_proto_ops rkp_io_proto = {
	.validate = io_validate,
	.uses_reads = io_uses_reads,
	.setup = io_setup,
	.check = io_check,
	.qp_state_size = sizeof(struct io_qp),
	.init_qp = io_init_qp,
	.destroy_qp = io_destroy_qp,
	.prepare = io_prepare,
	.reset = io_reset,
	.next_wr = io_next_wr,
	.after_post = io_after_post,
	.send_done = io_send_done,
	.transfer_done = io_transfer_done,
	.recv_data = io_recv_command,
	.recv_response = io_recv_response,
	.tally = io_tally,
	.final_check = io_final_check,
};
