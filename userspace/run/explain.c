// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sys/resource.h>

#include "backends/memory/memory.h"
#include "engine/verify/payload.h"
#include "run/explain.h"
#include "run/renames.h"

static const char *const steps[] = {
	[RDMAKPERF_STEP_OPEN_DEVICE] = "opening the device",
	[RDMAKPERF_STEP_ALLOC_PD] = "allocating a protection domain",
	[RDMAKPERF_STEP_CREATE_CQ] = "creating the completion queue",
	[RDMAKPERF_STEP_CREATE_QP] = "creating a queue pair",
	[RDMAKPERF_STEP_ALLOC_MEMORY] = "allocating memory",
	[RDMAKPERF_STEP_REGISTER_MEMORY] = "registering memory",
	[RDMAKPERF_STEP_LISTEN] = "binding with rdma_cm",
	[RDMAKPERF_STEP_RESOLVE_ADDRESS] = "resolving the peer's address",
	[RDMAKPERF_STEP_RESOLVE_ROUTE] = "resolving the route",
	[RDMAKPERF_STEP_CONNECT] = "connecting",
	[RDMAKPERF_STEP_POST_RECEIVES] = "posting receives",
	[RDMAKPERF_STEP_GREET] = "greeting the peer",
	[RDMAKPERF_STEP_WARM_UP] = "warming up",
	[RDMAKPERF_STEP_MEASURE] = "measuring",
	[RDMAKPERF_STEP_FINISH] = "finishing",
};

static const char *completion_hint(u32 status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
		return "the peer acknowledges nothing: check the link, the GIDs, the path's MTU, "
		       "and packet loss, or on a slow link raise -u";
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return "the peer had no receive posted, though it gave credit for one: suspect its "
		       "driver";
	case IBV_WC_WR_FLUSH_ERR:
		return "the QP was broken from outside: check the link, the route, firewall rules "
		       "on output, and both kernel logs";
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
		return "the peer's device refused the request: check its kernel log and its IOMMU";
	default:
		return "check the kernel log for the driver's account of it";
	}
}

/* A word that was damaged, or never written, names nothing that the run could have sent. */
static void describe_word(const struct rkp_spec *spec, const struct rkp_error *error,
			  struct rkp_err *err)
{
	u64 position = error->word & (BIT_ULL(RKP_ORIGIN_LANE_SHIFT) - 1);
	u64 lane = (u32)error->word >> RKP_ORIGIN_LANE_SHIFT;
	u64 rank = (error->word >> RKP_ORIGIN_RANK_SHIFT) % RDMAKPERF_MAX_RANKS;

	if (position < spec->size / sizeof(u64) && lane < spec->lanes && rank < spec->ranks)
		rkp_err_append(
			err,
			"; the word there is word %llu of round %llu from rank %llu, lane %llu",
			position, error->word >> RKP_ORIGIN_ROUND_SHIFT, rank, lane);
}

static void describe_qp(const struct rkp_spec *spec, const struct rkp_error *error,
			struct rkp_err *err)
{
	rkp_err_append(err, "QP %u", error->qp);
	if (rkp_tests[spec->test].flood)
		rkp_err_append(err, " with rank %u", error->peer_rank);
}

static void describe_message(const struct rkp_spec *spec, const struct rkp_error *error,
			     struct rkp_err *err)
{
	bool warm_up = error->message < spec->warmup;

	rkp_err_set(err, RKP_FAILED, "wrong data in %smessage %llu on ", warm_up ? "warm-up " : "",
		    error->message - (warm_up ? 0 : spec->warmup));
	describe_qp(spec, error, err);
	rkp_err_append(err, ": ");
	if (error->cause == RDMAKPERF_CAUSE_PAYLOAD)
		rkp_err_append(err, "offset %u, expected 0x%02llx, actual 0x%02llx", error->offset,
			       error->expected, error->actual);
	else if (error->cause == RDMAKPERF_CAUSE_GAP)
		rkp_err_append(
			err,
			"byte %lld of the receive is in a gap or a guard, and was changed from 0x%02llx to 0x%02llx",
			(long long)error->offset - RKP_GUARD_BYTES, error->expected, error->actual);
	else if (error->cause == RDMAKPERF_CAUSE_TAG)
		rkp_err_append(err, "tag expected 0x%016llx, actual 0x%016llx", error->expected,
			       error->actual);
	else if (error->cause == RDMAKPERF_CAUSE_FETCHED)
		rkp_err_append(err, "fetched value expected %s0x%llx, actual 0x%llx",
			       rkp_spec_contends(spec) ? "at least " : "", error->expected,
			       error->actual);
	else if (error->cause == RDMAKPERF_CAUSE_PROTOCOL)
		rkp_err_append(err, "a packet was malformed, out of turn, or beyond its credit");
	else if (error->cause == RDMAKPERF_CAUSE_LENGTH)
		rkp_err_append(err, "length expected %llu, actual %llu", error->expected,
			       error->actual);
	else if (error->cause == RDMAKPERF_CAUSE_NO_IMMEDIATE)
		rkp_err_append(err, "immediate expected 0x%08llx, but there is none",
			       error->expected);
	else
		rkp_err_append(err, "immediate expected 0x%08llx, actual 0x%08llx%s",
			       error->expected, error->actual,
			       error->actual == __builtin_bswap32(error->expected) ?
				       ", which is the wrong byte order" :
				       "");
	if (error->cause == RDMAKPERF_CAUSE_PAYLOAD && rkp_tests[spec->test].flood)
		describe_word(spec, error, err);
}

static void describe_total(const struct rkp_spec *spec, const struct rkp_error *error,
			   struct rkp_err *err)
{
	const char *final = rkp_spec_has_private_words(spec) ? "sum of the words' final values" :
							       "final value of the word";

	if (error->cause == RDMAKPERF_CAUSE_COUNT)
		rkp_err_set(err, RKP_FAILED,
			    "wrong number of messages received: expected %llu, actual %llu",
			    error->expected, error->actual);
	else
		rkp_err_set(
			err, RKP_FAILED,
			"wrong %s: expected 0x%llx, actual 0x%llx; an atomic was lost, repeated or not atomic",
			error->cause == RDMAKPERF_CAUSE_FINAL_WORD ? final :
								     "sum of the fetched values",
			error->expected, error->actual);
}

static void describe_queue(const struct rkp_job_args *order, const struct rkp_error *error,
			   struct rkp_err *err)
{
	struct rkp_setup setup;

	rkp_setup_init(&setup, &order->spec, order->place.rank, &(struct rkp_caps){});
	rkp_err_append(err, " (");
	describe_qp(&order->spec, error, err);
	rkp_err_append(err, ": %llu posted, %llu completed, %llu received", error->posted,
		       error->completed, error->received);
	if ((setup.basic.credits || setup.pdu.enabled) && setup.role.initiator)
		rkp_err_append(err, ", %llu credits", error->credits);
	rkp_err_append(err, ")");
}

/* Only user memory counts against the limit, which shows as one of these errors. */
static bool blame_memlock(const struct rkp_job_args *order, const struct rkp_error *error,
			  struct rkp_err *err)
{
	struct rkp_setup setup;
	struct rlimit limit;

	if (order->backend != &rkp_verbs_backend ||
	    (error->code != ENOMEM && error->code != EPERM) ||
	    error->step == RDMAKPERF_STEP_ALLOC_MEMORY || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return false;
	rkp_setup_init(&setup, &order->spec, order->place.rank, &(struct rkp_caps){});
	/* Both ends may be in this process. */
	if (limit.rlim_cur / 2 > rkp_setup_memory(&setup) * order->spec.lanes)
		return false;
	rkp_err_set(err, RKP_ERROR,
		    "the limit on locked memory (memlock) is %llu KiB, too low for the buffers and "
		    "queues; raise it with 'ulimit -l unlimited', or use a smaller size",
		    (u64)limit.rlim_cur / 1024);
	return true;
}

/* The kernel charges user verbs to the cgroup, and refuses with this error. */
static bool exceeds_rdma_max(const struct rkp_job_args *order, const struct rkp_error *error)
{
	return order->backend == &rkp_verbs_backend && error->code == EAGAIN &&
	       error->step != RDMAKPERF_STEP_ALLOC_MEMORY &&
	       error->step <= RDMAKPERF_STEP_RESOLVE_ADDRESS;
}

static void describe_call(const struct rkp_job_args *order, const struct rkp_error *error,
			  struct rkp_err *err)
{
	if (rkp_explain_lost_device(order->place.device, err) || blame_memlock(order, error, err))
		return;
	rkp_err_set(err, RKP_ERROR, "%s failed: %s", steps[error->step],
		    strerror((int)error->code));
	if (rkp_tests[order->spec.test].flood && error->step >= RDMAKPERF_STEP_RESOLVE_ADDRESS &&
	    error->step <= RDMAKPERF_STEP_CONNECT)
		rkp_err_append(err, " (with rank %u)", error->peer_rank);
	if (exceeds_rdma_max(order, error))
		rkp_err_append(err, "; the limit on RDMA objects is reached: raise hca_object "
				    "or hca_handle in the cgroup's rdma.max");
	else if (error->step == RDMAKPERF_STEP_RESOLVE_ADDRESS)
		rkp_err_append(err, "; the peer's address does not answer on the interface of "
				    "this GID: check the link, the VLAN, the route and -x");
	else if (error->step == RDMAKPERF_STEP_LISTEN && error->code == ENODEV)
		rkp_err_append(err, "; check that the module rdma_ucm is loaded");
	else if (error->step == RDMAKPERF_STEP_ALLOC_MEMORY &&
		 rkp_spec_uses(&order->spec, RDMAKPERF_MEMORY_DEVICE))
		rkp_err_append(err, "; %s", RKP_DEVICE_MEMORY_HINT);
	else if (error->step == RDMAKPERF_STEP_CONNECT)
		rkp_err_append(err, "; check the link, the route, and firewall rules");
	if (error->step == RDMAKPERF_STEP_ALLOC_MEMORY)
		rkp_cuda_append_error(err);
}

/* A QP that retransmits sooner than a slow link can answer fills the link with copies. */
static void add_retransmission_hint(const struct rkp_spec *spec, struct rkp_err *err)
{
	double ack_timeout_ns = 4096.0 * (double)BIT_ULL(spec->conn.qp_timeout);

	rkp_err_append(
		err,
		"; if the port counts retries, raise -u: at %u, a QP retransmits after %.4g ms",
		spec->conn.qp_timeout, ack_timeout_ns / NSEC_PER_MSEC);
}

static void describe_break(const struct rkp_job_args *order, const struct rkp_error *error,
			   struct rkp_err *err)
{
	rkp_err_set(err, RKP_ERROR, "while %s, ", steps[error->step]);
	if (error->cause == RDMAKPERF_CAUSE_COMPLETION) {
		rkp_err_append(err, "a completion had the status '%s'",
			       ibv_wc_status_str(error->code));
		if (error->detail)
			rkp_err_append(err, " and the vendor error %#x", error->detail);
		describe_queue(order, error, err);
		rkp_err_append(err, "; %s", completion_hint(error->code));
	} else if (error->cause == RDMAKPERF_CAUSE_STALLED) {
		rkp_err_append(err, "nothing moved for %g s",
			       (double)order->spec.timeout_ns / NSEC_PER_SEC);
		describe_queue(order, error, err);
		rkp_err_append(err, "; check the link and packet loss, or raise --timeout if "
				    "one message takes that long");
		if (order->spec.conn.connection == RDMAKPERF_TRANSPORT_RC)
			add_retransmission_hint(&order->spec, err);
	} else if (error->cause == RDMAKPERF_CAUSE_CM) {
		rkp_err_append(err,
			       "rdma_cm reported %s with status %d; check the link, the route, "
			       "and firewall rules",
			       rdma_event_str(error->code), (int)error->detail);
	} else if (error->cause == RDMAKPERF_CAUSE_COPY) {
		rkp_err_append(
			err,
			"a copy to or from device memory failed: %s; check the kernel log for its driver's account",
			strerror((int)error->code));
		rkp_cuda_append_error(err);
	} else if (error->cause == RDMAKPERF_CAUSE_REMOVED) {
		rkp_err_append(err, "the device %s was removed", order->place.device);
	} else {
		rkp_err_append(err, "it was stopped, and had seen nothing wrong");
	}
}

void rkp_explain(const struct rkp_job_args *order, const struct rkp_error *error,
		 struct rkp_err *err)
{
	if (order->backend->explain &&
	    order->backend->explain(&order->spec, &order->place, error, err))
		return;
	switch (error->cause) {
	case RDMAKPERF_CAUSE_PAYLOAD:
	case RDMAKPERF_CAUSE_GAP:
	case RDMAKPERF_CAUSE_TAG:
	case RDMAKPERF_CAUSE_FETCHED:
	case RDMAKPERF_CAUSE_PROTOCOL:
	case RDMAKPERF_CAUSE_IMMEDIATE:
	case RDMAKPERF_CAUSE_NO_IMMEDIATE:
	case RDMAKPERF_CAUSE_LENGTH:
		describe_message(&order->spec, error, err);
		break;
	case RDMAKPERF_CAUSE_COUNT:
	case RDMAKPERF_CAUSE_FINAL_WORD:
	case RDMAKPERF_CAUSE_FETCHED_SUM:
		describe_total(&order->spec, error, err);
		break;
	case RDMAKPERF_CAUSE_REFUSED:
		rkp_err_set(err, RKP_UNSUPPORTED, "the device does not take this operation%s: %s",
			    order->spec.queue.inline_size ? ", or not inline" : "",
			    strerror((int)error->code));
		break;
	case RDMAKPERF_CAUSE_SYSTEM:
		describe_call(order, error, err);
		break;
	default:
		describe_break(order, error, err);
	}
	if (error->event && err->outcome == RKP_ERROR)
		rkp_err_append(err, "; the device also reported '%s'",
			       ibv_event_type_str(error->event - 1));
}

/* When both ends fail, the heavier error is the likelier cause of the other. */
unsigned int rkp_error_weight(const struct rkp_error *error)
{
	switch (error->cause) {
	case RDMAKPERF_CAUSE_STOPPED:
		return 1;
	case RDMAKPERF_CAUSE_STALLED:
		return 2;
	case RDMAKPERF_CAUSE_COMPLETION:
		return error->code == IBV_WC_WR_FLUSH_ERR ? 3 : 4;
	case RDMAKPERF_CAUSE_CM:
		return 4;
	case RDMAKPERF_CAUSE_SYSTEM:
		return 5;
	default:
		/* Wrong data, a removed device, or a back end that failed outside its job. */
		return 6;
	}
}
