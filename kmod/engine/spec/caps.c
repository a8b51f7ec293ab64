// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether a device can run a job, and if not, why. */
#include "engine/spec/setup.h"

#define SOFTIRQ_BYTES (16ULL * SZ_1M)

#define OBJECT(attr, text) rkp_spec_reject(why, RDMAKPERF_A_SPEC_##attr, text)
#define LIMIT(attr, text, wanted, limit) \
	rkp_spec_reject_limit(why, RDMAKPERF_A_SPEC_##attr, text, wanted, limit)

/* Verbs have only these, and only on 64 bits. An add is a fetch-and-add. */
bool rkp_spec_has_native_atomic(const struct rkp_spec *spec)
{
	return rkp_tests[spec->test].op != RKP_OP_SWAP && spec->size == sizeof(u64);
}

static int check_transport(const struct rkp_spec *spec, const struct rkp_caps *caps,
			   struct rkp_spec_error *why)
{
	const struct rkp_test *test = &rkp_tests[spec->test];

	if (caps->iwarp && !spec->conn.rdma_cm)
		return OBJECT(RDMA_CM, "iWARP connects only through rdma_cm");
	if (caps->iwarp && (test->op == RKP_OP_SEND_IMM ||
			    (rkp_op_has_imm(test->op) && rkp_spec_is_chunked(spec))))
		return OBJECT(TEST, "iWARP has no send with immediate");
	if (spec->conn.connection == RDMAKPERF_TRANSPORT_RC)
		return 0;
	if (rkp_op_is_protocol(test->op) || test->flood)
		return OBJECT(CONNECTION, "this test needs RC");
	if (spec->sgl.iov.items[0] || spec->sgl.recv_iov.items[0])
		return OBJECT(CONNECTION, "a scatter list needs RC");
	if (rkp_spec_stages_source(spec) || rkp_spec_stages_sink(spec))
		return OBJECT(CONNECTION, "memory that is copied on its way needs RC");
	if (spec->conn.connection == RDMAKPERF_TRANSPORT_UC && test->op == RKP_OP_READ)
		return OBJECT(CONNECTION, "UC has no read");
	if (spec->conn.connection == RDMAKPERF_TRANSPORT_UD && !rkp_op_is_send(test->op))
		return OBJECT(CONNECTION, "UD has only sends");
	return 0;
}

static int check_null(const struct rkp_spec *spec, struct rkp_spec_error *why)
{
	if (spec->verify)
		return OBJECT(VERIFY, "a null back end moves nothing to verify");
	if (spec->conn.connection != RDMAKPERF_TRANSPORT_RC)
		return OBJECT(CONNECTION, "a null back end acts only as RC");
	if (rkp_op_is_protocol(rkp_tests[spec->test].op))
		return OBJECT(
			TEST,
			"a null back end has no peer for atomics, tags, streams, I/O or datatypes");
	if (spec->sgl.iov.items[0] || spec->sgl.recv_iov.items[0])
		return OBJECT(IOV, "a null back end takes no scatter list");
	return 0;
}

static int check_writes_only(const struct rkp_setup *setup, const struct rkp_spec *spec,
			     struct rkp_spec_error *why)
{
	if (!rkp_op_is_write(setup->op))
		return OBJECT(TEST, "the device has only RDMA write");
	if (spec->conn.connection != RDMAKPERF_TRANSPORT_RC)
		return OBJECT(CONNECTION, "the device has only RC");
	if (spec->conn.rdma_cm)
		return OBJECT(RDMA_CM, "the device has no rdma_cm");
	if (!spec->size)
		return OBJECT(SIZE, "the device has no empty write");
	if (spec->sgl.iov.items[0])
		return OBJECT(IOV, "the device has no scatter lists");
	if (setup->op == RKP_OP_WRITE_IMM && spec->queue.cq_mod > 1)
		return OBJECT(CQ_MOD,
			      "the device's target sees only the writes that ask for a completion");
	return 0;
}

static int check_atomics(const struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	if (!rkp_spec_has_native_atomic(spec))
		return OBJECT(
			ONE_SIDED,
			"verbs have no swap and no 32-bit atomic, so the target's CPU must serve it");
	if (!(setup->role.initiator ? caps->posts_atomics : caps->serves_atomics))
		return OBJECT(
			ONE_SIDED,
			"the device has no atomics for this back end, so the target's CPU must serve them");
	return 0;
}

static int check_registrar(const struct rkp_spec *spec, const struct rkp_caps *caps,
			   struct rkp_spec_error *why)
{
	bool in_kernel = caps->registrar == RDMAKPERF_REGISTRAR_FAST_REG;

	if (spec->io.registrar == RDMAKPERF_REGISTRAR_AUTO || spec->io.registrar == caps->registrar)
		return 0;
	if (in_kernel || spec->io.registrar == RDMAKPERF_REGISTRAR_FAST_REG)
		return OBJECT(REGISTRAR, "fast_reg is the kernel's way, and its only one");
	if (spec->io.registrar == RDMAKPERF_REGISTRAR_WINDOW)
		return OBJECT(REGISTRAR, "the device has no memory windows of type 2");
	return 0;
}

/* The guards of sendrecv span its whole slot, and each element may be a piece of its own. */
static u64 bytes_touched(const struct rkp_setup *setup, const struct rkp_spec *spec)
{
	if (setup->op != RKP_OP_SENDRECV)
		return spec->size;
	return rkp_dtype_max_span(spec, rkp_spec_recv_size(spec)) *
	       (spec->datatype.fields.items[0] ? 16 : 1);
}

static int check_waiting(const struct rkp_setup *setup, const struct rkp_spec *spec,
			 const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	bool touches = spec->verify || setup->segment || setup->bounce_source ||
		       setup->bounce_sink || setup->areas[setup->io.area].per_io;

	if (setup->poll == RDMAKPERF_POLL_EVENT && !caps->events)
		return OBJECT(POLL, "this back end has no completion events");
	if (setup->poll > RDMAKPERF_POLL_EVENT && !caps->callbacks)
		return OBJECT(POLL, "only kernel verbs run in softirq or a workqueue");
	if (setup->poll == RDMAKPERF_POLL_SOFTIRQ && touches &&
	    bytes_touched(setup, spec) * spec->queue.tx_depth > SOFTIRQ_BYTES / setup->qps)
		return LIMIT(
			TX_DEPTH,
			"more bytes in flight on a QP than softirq, which cannot pause, may fill, check, copy or map",
			bytes_touched(setup, spec) * spec->queue.tx_depth,
			(u32)SOFTIRQ_BYTES / setup->qps);
	return 0;
}

static const char *objection_to_area(const struct rkp_area *area, const struct rkp_spec *spec,
				     const struct rkp_caps *caps)
{
	bool device = area->memory == RDMAKPERF_MEMORY_DEVICE;

	if (!area->staged && area->memory == RDMAKPERF_MEMORY_REG_HOST)
		return NULL;
	if (caps->writes_only)
		return device && !area->staged ?
			       NULL :
			       "the device takes only reg_host and device memory, directly";
	if (caps->null_path)
		return "a null back end takes only reg_host memory, directly";
	if (!rkp_test_takes_memory(&rkp_tests[spec->test]))
		return "only sendrecv, pipeline and the basic tests take another kind of memory";
	if (!area->bytes)
		return NULL;
	if (device && !caps->imports && !caps->stages)
		return "the device cannot import a dma-buf, and only verbs can stage one";
	if (device && !caps->device_memory && spec->user.no_gpu)
		return "there is no /dev/udmabuf that this user may open";
	if (device && !caps->device_memory)
		return "there is no GPU; with --no-gpu, a udmabuf in host memory stands in for one";
	if (area->no_cpu_map && !area->staged && !(device && caps->imports))
		return "the device cannot reach that memory, so it must be staged";
	if (area->no_cpu_map && spec->poll == RDMAKPERF_POLL_SOFTIRQ)
		return "a copy of device memory may sleep, which softirq cannot";
	return NULL;
}

static int check_memory(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	const char *text = objection_to_area(&setup->areas[RKP_SOURCE], spec, caps);

	if (text)
		return OBJECT(SENDMEM, text);
	text = objection_to_area(&setup->areas[RKP_SINK], spec, caps);
	if (text)
		return OBJECT(RECVMEM, text);
	if (spec->opaque &&
	    (spec->verify || rkp_spec_stages_source(spec) || rkp_spec_stages_sink(spec) ||
	     setup->bounce_source || setup->bounce_sink))
		return OBJECT(NO_GPU, "the module cannot read a GPU's memory, to check or copy it");
	return 0;
}

static int check_operation(const struct rkp_setup *setup, const struct rkp_spec *spec,
			   const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	if ((caps->null_path && check_null(spec, why)) ||
	    (caps->writes_only && check_writes_only(setup, spec, why)) ||
	    check_transport(spec, caps, why) || check_waiting(setup, spec, caps, why))
		return -EINVAL;
	if (check_memory(setup, spec, caps, why))
		return -EINVAL;
	if (setup->no_cpu_access && spec->inject == RDMAKPERF_INJECT_PAYLOAD)
		return OBJECT(INJECT, "payloads in the card's memory are not checked");
	if (setup->role.initiator && setup->areas[setup->io.area].per_io)
		return check_registrar(spec, caps, why);
	return rkp_setup_uses_atomics(setup) ? check_atomics(setup, spec, caps, why) : 0;
}

static u64 largest_area(const struct rkp_setup *setup, const struct rkp_caps *caps)
{
	u64 largest = 0;

	for (int i = 0; i < RKP_NR_AREAS; i++)
		if (!setup->areas[i].staged &&
		    (!setup->areas[i].per_io || caps->registrar != RDMAKPERF_REGISTRAR_FAST_REG))
			largest = max(largest, setup->areas[i].bytes);
	return largest;
}

/* Memory that is not the job's own comes in base pages, as an I/O's does. */
static u64 foreign_bytes(const struct rkp_area *area, const struct rkp_caps *caps)
{
	return area->memory == RDMAKPERF_MEMORY_REG_HOST || area->staged || caps->writes_only ?
		       0 :
		       area->bytes;
}

static int check_limits(const struct rkp_setup *setup, const struct rkp_spec *spec,
			const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	bool rc = spec->conn.connection == RDMAKPERF_TRANSPORT_RC;
	bool ud = spec->conn.connection == RDMAKPERF_TRANSPORT_UD;
	bool registers = setup->role.initiator && setup->areas[setup->io.area].per_io;
	const struct rkp_spec_error limits[] = {
		{ RDMAKPERF_A_SPEC_QPS, "more QPs than the device has", setup->qps, caps->max_qps },
		{ RDMAKPERF_A_SPEC_TX_DEPTH, "more send queue entries than the device allows",
		  setup->cap.max_send_wr, caps->max_depth },
		{ RDMAKPERF_A_SPEC_RX_DEPTH, "more receive queue entries than the device allows",
		  setup->cap.max_recv_wr, caps->max_depth },
		{ setup->cap.max_send_wr > setup->cap.max_recv_wr ? RDMAKPERF_A_SPEC_TX_DEPTH :
								    RDMAKPERF_A_SPEC_RX_DEPTH,
		  "more entries, over all queues, than a completion queue holds",
		  rkp_setup_cq_entries(setup), caps->max_cqe },
		{ RDMAKPERF_A_SPEC_CQ_MOD,
		  "more messages for each completion than the device allows",
		  caps->signals_all ? spec->queue.cq_mod : 0, 1 },
		{ RDMAKPERF_A_SPEC_OUTS, "more outstanding reads than the device allows",
		  rc ? spec->conn.outs : 0, caps->max_outs },
		{ RDMAKPERF_A_SPEC_MAX_SGE, "more entries in a list than the device allows",
		  max(setup->cap.max_send_sge, setup->cap.max_recv_sge),
		  (rkp_setup_reads(setup) ? caps->max_read_sge : caps->max_sge) ?: 1 },
		{ RDMAKPERF_A_SPEC_SIZE, "more bytes than one I/O's registration covers",
		  registers ? spec->size : 0, caps->max_io },
		{ RDMAKPERF_A_SPEC_RX_DEPTH, "more entries than a shared receive queue holds",
		  setup->srq ? (u64)setup->qps * setup->cap.max_recv_wr : 0, caps->max_srq_depth },
		{ RDMAKPERF_A_SPEC_SIZE, "more bytes than a UD message, one packet, holds",
		  ud ? spec->size : 0, spec->conn.mtu },
		{ RDMAKPERF_A_SPEC_SIZE, "more bytes of buffers than one registration covers",
		  largest_area(setup, caps), caps->max_region },
		{ RDMAKPERF_A_SPEC_STAGE_SEND,
		  "more bytes of --sendmem than one registration covers",
		  foreign_bytes(&setup->areas[RKP_SOURCE], caps), caps->max_io },
		{ RDMAKPERF_A_SPEC_STAGE_RECV,
		  "more bytes of --recvmem than one registration covers",
		  foreign_bytes(&setup->areas[RKP_SINK], caps), caps->max_io },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(limits); i++) {
		if (limits[i].wanted > limits[i].limit) {
			*why = limits[i];
			return -EINVAL;
		}
	}
	return 0;
}

/*
 * Whether a device can run this end. Its advertised limits hold even where a
 * software provider would let them pass.
 */
int rkp_setup_check(const struct rkp_setup *setup, const struct rkp_spec *spec,
		    const struct rkp_caps *caps, struct rkp_spec_error *why)
{
	if (check_operation(setup, spec, caps, why) || check_limits(setup, spec, caps, why))
		return -EOPNOTSUPP;
	return 0;
}
