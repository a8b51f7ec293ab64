// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether a device can run a job, and if not, which parameter to change. */
#include "engine/spec/quirks.h"

/* A softirq cannot reschedule, so there is a limit to the bytes that it may have to touch. */
#define SOFTIRQ_BYTES (16U * SZ_1M)

/* The core makes a shared CQ for every vector at once, and keeps them until the device goes. */
#define POOLED_CQ_ENTRIES SZ_64K

static int check_backend(const struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	if (setup->no_transfer && spec->verify)
		return RKP_REJECT(err, VERIFY, "this back end moves nothing to verify");
	if (spec->lkey == RDMAKPERF_LKEY_DMA && !caps->max_dma)
		return RKP_REJECT(err, LKEY, "only kernel verbs have a local DMA lkey");
	if (caps->writes_only && !rkp_op_is_write(setup->op))
		return RKP_REJECT(err, TEST, "the device has only RDMA write");
	if (caps->rc_only && spec->conn.connection != RDMAKPERF_TRANSPORT_RC)
		return RKP_REJECT(err, CONNECTION, "the device has only RC");
	if (setup->no_transfer && !rkp_spec_test(spec)->basic && !spec->bare)
		return RKP_REJECT(err, TEST,
				  "this back end has no peer to run this test's protocol");
	if (caps->no_rdma_cm && spec->conn.rdma_cm)
		return RKP_REJECT(err, RDMA_CM, "the device has no rdma_cm");
	if (caps->no_empty_messages && !spec->size)
		return RKP_REJECT(err, SIZE, "the device has no empty write");
	if (caps->no_sg_lists && rkp_spec_has_iov(spec))
		return RKP_REJECT(err, IOV, "the device has no SGE lists");
	if (caps->write_cqes && setup->op == RKP_OP_WRITE_IMM && spec->queue.cq_mod > 1)
		return RKP_REJECT(err, CQ_MOD,
				  "on this device the target sees only signaled writes");
	return 0;
}

static int check_transport(const struct rkp_spec *spec, const struct rkp_caps *caps,
			   struct rkp_spec_error *err)
{
	const struct rkp_transport_info *transport = rkp_spec_transport(spec);
	const struct rkp_test *test = rkp_spec_test(spec);

	if (caps->iwarp && !spec->conn.rdma_cm)
		return RKP_REJECT(err, RDMA_CM, "iWARP connects only through rdma_cm");
	if (caps->iwarp && !(caps->quirks & RKP_QUIRK(IWARP_EXTENSIONS)) &&
	    (test->op == RKP_OP_SEND_IMM ||
	     (rkp_op_has_imm(test->op) && rkp_spec_is_chunked(spec))))
		return RKP_REJECT(err, TEST, "iWARP has no send with immediate");
	if (!transport->reliable) {
		if (!test->basic || test->flood)
			return RKP_REJECT(err, CONNECTION, "this test needs RC");
		if (rkp_spec_has_iov(spec))
			return RKP_REJECT(err, CONNECTION, "an SGE list needs RC");
		if (rkp_spec_stages(spec))
			return RKP_REJECT(err, CONNECTION, "staged memory needs RC");
	}
	if (!(transport->opcodes & BIT(test->op)))
		return RKP_REJECT(err, CONNECTION, transport->bad_opcode);
	return 0;
}

/* The bits are those of enum ib_odp_transport_cap_bits. */
static int check_odp(const struct rkp_spec *spec, const struct rkp_caps *caps,
		     struct rkp_spec_error *err)
{
	static const u32 needs[] = {
		[RKP_OP_SEND] = BIT(0) | BIT(1), [RKP_OP_SEND_IMM] = BIT(0) | BIT(1),
		[RKP_OP_WRITE] = BIT(2),	 [RKP_OP_WRITE_IMM] = BIT(2),
		[RKP_OP_READ] = BIT(3),		 [RKP_OP_FADD] = BIT(4),
		[RKP_OP_CSWAP] = BIT(4),
	};
	const struct rkp_transport_info *transport = rkp_spec_transport(spec);
	u32 needed = needs[rkp_spec_test(spec)->op], offered = 0;

	if (!spec->mem.odp)
		return 0;
	if (!needed || spec->mem.sendmem || spec->mem.recvmem || rkp_spec_stages(spec))
		return RKP_REJECT(err, ODP,
				  "on-demand paging is for sends, writes, reads and atomics on "
				  "reg_host memory");
	if (transport->reliable)
		offered = caps->odp_rc;
	else if (transport->datagram)
		offered = caps->odp_ud;
	if (needed & ~offered)
		return RKP_REJECT(
			err, ODP,
			"this back end or device has no on-demand paging for the operation");
	return 0;
}

static int check_polling(const struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	bool softirq = setup->poll == RDMAKPERF_POLL_SOFTIRQ;
	bool touches_data = spec->verify || setup->proto.segment || setup->bounce_source ||
			    setup->bounce_sink || setup->io.nr_areas ||
			    setup->areas[RKP_IO_BOUNCE].bytes;
	u64 in_flight = setup->cpu_bytes * spec->queue.tx_depth;

	if (setup->poll == RDMAKPERF_POLL_EVENT && !caps->events)
		return RKP_REJECT(err, POLL, "this back end has no completion events");
	if (rkp_poll_calls_back(setup->poll) && !caps->callbacks)
		return RKP_REJECT(err, POLL, "this back end cannot poll in softirq or a workqueue");
	if (setup->poll == RDMAKPERF_POLL_DIRECT && !caps->callbacks)
		return RKP_REJECT(err, POLL, "only kernel verbs have the RDMA core's CQs");
	if (spec->cq.cq_moderation == RDMAKPERF_MODERATION_FIXED && !caps->max_moderation_count)
		return RKP_REJECT(err, CQ_MODERATION, "the device cannot moderate a CQ's events");
	if (spec->cq.cq_moderation == RDMAKPERF_MODERATION_ADAPTIVE && !caps->adaptive_moderation)
		return RKP_REJECT(
			err, CQ_MODERATION,
			"the device has no adaptive moderation, or 'rdma dev set' has turned it off");
	if (softirq && touches_data && in_flight > SOFTIRQ_BYTES / setup->qps)
		return RKP_REJECT_LIMIT(err, TX_DEPTH,
					"too many bytes in flight on a QP to process in softirq",
					in_flight, SOFTIRQ_BYTES / setup->qps);
	return 0;
}

static int check_area(const struct rkp_setup *setup, enum rkp_area_id id,
		      const struct rkp_spec *spec, const struct rkp_caps *caps,
		      struct rkp_spec_error *err)
{
	unsigned int attr = id == RKP_SOURCE ? RDMAKPERF_A_SPEC_SENDMEM : RDMAKPERF_A_SPEC_RECVMEM;
	const struct rkp_area *area = &setup->areas[id];
	bool device = area->memory == RDMAKPERF_MEMORY_DEVICE;

	/* An I/O test stages its own data when it copies in place of registering. */
	if (area->memory == RDMAKPERF_MEMORY_REG_HOST && (!area->staged || !rkp_spec_stages(spec)))
		return 0;
	if (caps->opaque_device_memory) {
		if (device && !area->staged)
			return 0;
		return rkp_spec_reject(
			err, attr,
			"the device takes only reg_host and device memory, with no staging");
	}
	if (setup->no_transfer)
		return rkp_spec_reject(err, attr,
				       "this back end takes only reg_host memory, with no staging");
	if (!rkp_spec_test(spec)->takes_memory)
		return rkp_spec_reject(err, attr, "this test takes only reg_host memory");
	if (!area->bytes)
		return 0;
	if (device && !caps->imports && !caps->stages)
		return rkp_spec_reject(
			err, attr,
			"the device cannot import a dma-buf, and this back end cannot stage one");
	if (device && !caps->device_memory && spec->user.no_gpu)
		return rkp_spec_reject(err, attr,
				       "there is no /dev/udmabuf that this user may open");
	if (device && !caps->device_memory)
		return RKP_REJECT(err, NO_GPU,
				  "there is no GPU, and no udmabuf was asked for in its place");
	if (area->no_cpu_map && !area->staged && !(device && caps->imports))
		return rkp_spec_reject(err, attr,
				       "the device cannot reach that memory, so it must be staged");
	if (area->no_cpu_map && spec->opaque && !caps->stages && rkp_setup_copies(setup, id))
		return RKP_REJECT(
			err, NO_GPU,
			"this test copies its data, and the module cannot reach a GPU's memory");
	if (area->no_cpu_map && spec->poll == RDMAKPERF_POLL_SOFTIRQ)
		return rkp_spec_reject(
			err, attr,
			"device memory cannot be copied in softirq, because a copy may sleep");
	return 0;
}

static int check_memory(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	if (check_area(setup, RKP_SOURCE, spec, caps, err) ||
	    check_area(setup, RKP_SINK, spec, caps, err))
		return -EINVAL;
	if (spec->opaque &&
	    (spec->verify || rkp_spec_stages(spec) || setup->bounce_source || setup->bounce_sink))
		return RKP_REJECT(err, NO_GPU,
				  "the module cannot read a GPU's memory, to check or copy it");
	if (setup->no_cpu_access && spec->inject == RDMAKPERF_INJECT_PAYLOAD)
		return RKP_REJECT(err, INJECT, "payloads in device memory are not checked");
	return 0;
}

static u64 largest_mr(const struct rkp_setup *setup, const struct rkp_caps *caps)
{
	u64 largest = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++) {
		const struct rkp_area *area = &setup->areas[i];

		/* Fast registration covers one slot at a time, but a window needs an MR of all. */
		if (area->staged || area->dma_lkey ||
		    (area->per_io && caps->registrar == RDMAKPERF_REGISTRAR_FAST_REG))
			continue;
		largest = max(largest, area->bytes);
	}
	return largest;
}

static u64 largest_dma_slot(const struct rkp_setup *setup)
{
	u64 largest = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (setup->areas[i].dma_lkey)
			largest = max(largest, rkp_area_dma_bytes(&setup->areas[i]));
	return largest;
}

/* Memory that the job imports comes in base pages, so it has the same limit as an I/O. */
static u64 imported_bytes(const struct rkp_area *area, const struct rkp_caps *caps)
{
	if (area->memory == RDMAKPERF_MEMORY_REG_HOST || area->staged || caps->opaque_device_memory)
		return 0;
	return area->bytes;
}

static int check_limits(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	const struct rkp_transport_info *transport = rkp_spec_transport(spec);
	bool registers = setup->role.initiator && setup->areas[setup->io.area].per_io;
	const struct rkp_qp_cap *cap = &setup->cap;
	const struct rkp_spec_error limits[] = {
		{ RDMAKPERF_A_SPEC_QPS, "QP count exceeds the device's limit", setup->qps,
		  caps->max_qps },
		{ RDMAKPERF_A_SPEC_TX_DEPTH, "send queue depth exceeds the device's limit",
		  cap->max_send_wr + setup->drain_wrs, caps->max_depth },
		{ RDMAKPERF_A_SPEC_RX_DEPTH, "receive queue depth exceeds the device's limit",
		  cap->max_recv_wr + setup->drain_wrs, caps->max_depth },
		{ cap->max_send_wr > cap->max_recv_wr ? RDMAKPERF_A_SPEC_TX_DEPTH :
							RDMAKPERF_A_SPEC_RX_DEPTH,
		  "CQ size exceeds the device's limit", rkp_setup_cq_entries(setup),
		  caps->max_cqe },
		{ RDMAKPERF_A_SPEC_CQ_POOL, "CQ size exceeds the limit for a shared CQ",
		  spec->cq.cq_pool ? rkp_setup_cq_entries(setup) : 0, POOLED_CQ_ENTRIES },
		{ RDMAKPERF_A_SPEC_CQ_MOD, "CQ moderation exceeds the device's limit",
		  caps->signals_all ? spec->queue.cq_mod : 0, 1 },
		{ RDMAKPERF_A_SPEC_OUTS, "number of outstanding reads exceeds the device's limit",
		  transport->opcodes & BIT(RKP_OP_READ) ? spec->conn.outs : 0, caps->max_outs },
		{ RDMAKPERF_A_SPEC_MAX_SGE, "SGE count exceeds the device's limit",
		  max(cap->max_send_sge, cap->max_recv_sge),
		  (setup->rdma_reads ? caps->max_read_sge : caps->max_sge) ?: 1 },
		{ RDMAKPERF_A_SPEC_SIZE, "I/O size exceeds the MR size limit",
		  registers ? setup->io.split : 0, caps->max_io },
		{ RDMAKPERF_A_SPEC_SIZE, "buffer size exceeds what one DMA mapping can cover",
		  largest_dma_slot(setup), caps->max_dma },
		{ RDMAKPERF_A_SPEC_COMP_VECTOR, "completion vector exceeds the device's last",
		  spec->cq.force_comp_vector ? spec->cq.comp_vector : 0,
		  (caps->comp_vectors ?: 1) - 1 },
		{ RDMAKPERF_A_SPEC_CQ_MODERATION, "moderation count exceeds the device's limit",
		  spec->cq.cq_moderation_count, caps->max_moderation_count },
		{ RDMAKPERF_A_SPEC_CQ_MODERATION, "moderation period exceeds the device's limit",
		  spec->cq.cq_moderation_us, caps->max_moderation_us },
		{ RDMAKPERF_A_SPEC_RX_DEPTH, "SRQ depth exceeds the device's limit",
		  setup->srq ? (u64)setup->qps * cap->max_recv_wr : 0, caps->max_srq_depth },
		{ RDMAKPERF_A_SPEC_SIZE, "UD message size exceeds the MTU",
		  transport->datagram ? spec->size : 0, spec->conn.mtu },
		{ RDMAKPERF_A_SPEC_SIZE, "buffer size exceeds the MR size limit",
		  largest_mr(setup, caps), caps->max_region },
		{ RDMAKPERF_A_SPEC_STAGE_SEND, "send memory size exceeds the MR size limit",
		  imported_bytes(&setup->areas[RKP_SOURCE], caps), caps->max_io },
		{ RDMAKPERF_A_SPEC_STAGE_RECV, "receive memory size exceeds the MR size limit",
		  imported_bytes(&setup->areas[RKP_SINK], caps), caps->max_io },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(limits); i++) {
		if (limits[i].wanted > limits[i].limit) {
			*err = limits[i];
			return -EINVAL;
		}
	}
	return 0;
}

/**
 * rkp_setup_check() - check that a device can run one end of a test
 * @setup: from rkp_setup_init(), with the same @spec and @caps
 * @spec: the spec
 * @caps: the device's; its limits hold even where a software provider would not enforce them
 * @err: filled in on failure
 *
 * Return: 0 or -EOPNOTSUPP.
 */
int rkp_setup_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *err)
{
	const struct rkp_proto_ops *proto = setup->proto.ops;

	if (check_backend(setup, spec, caps, err) || check_transport(spec, caps, err) ||
	    check_odp(spec, caps, err) || check_polling(setup, spec, caps, err) ||
	    check_memory(setup, spec, caps, err))
		return -EOPNOTSUPP;
	if (proto->check && proto->check(setup, spec, caps, err))
		return -EOPNOTSUPP;
	if (caps->registrar == RDMAKPERF_REGISTRAR_FAST_REG && !caps->max_region &&
	    largest_mr(setup, caps)) {
		RKP_REJECT(
			err, TEST,
			"the device has no fast registration, so in the kernel only sends with the local DMA lkey run");
		return -EOPNOTSUPP;
	}
	if (rkp_quirks_check(setup, spec, caps, err))
		return -EOPNOTSUPP;
	return check_limits(setup, spec, caps, err) ? -EOPNOTSUPP : 0;
}
