// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Puts a job's error into words, and finds the first cause among the errors of all ranks. A message
 * has the cause first, then any evidence, then any hints, with RKP_DETAIL between them.
 */
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sys/resource.h>

#include "backends/memory/memory.h"
#include "engine/verify/payload.h"
#include "run/rank.h"

static const char *const step_names[] = {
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
	[RDMAKPERF_STEP_GREET] = "the handshake",
	[RDMAKPERF_STEP_WARM_UP] = "warming up",
	[RDMAKPERF_STEP_MEASURE] = "measuring",
	[RDMAKPERF_STEP_FINISH] = "finishing",
};

static void append_qp(const struct rkp_spec *spec, const struct rkp_error *error,
		      struct rkp_err *err)
{
	rkp_err_append(err, "QP %u", error->qp);
	if (rkp_spec_test(spec)->flood)
		rkp_err_append(err, " with rank %u", error->peer_rank);
}

static void describe_wrong_message(const struct rkp_spec *spec, const struct rkp_error *error,
				   struct rkp_err *err)
{
	u64 expected = error->expected, actual = error->actual, word = error->word;
	u64 position = word & (BIT_ULL(RKP_ORIGIN_LANE_SHIFT) - 1);
	u64 lane = (u32)word >> RKP_ORIGIN_LANE_SHIFT;
	u64 rank = (word >> RKP_ORIGIN_RANK_SHIFT) % RDMAKPERF_MAX_RANKS;

	if (error->message < spec->warmup)
		rkp_err_set(err, RKP_FAILED, "wrong data in warm-up message %llu on ",
			    error->message);
	else
		rkp_err_set(err, RKP_FAILED, "wrong data in message %llu on ",
			    error->message - spec->warmup);
	append_qp(spec, error, err);

	switch (error->cause) {
	case RDMAKPERF_CAUSE_PAYLOAD:
		rkp_err_append(err, ": offset %u, expected 0x%02llx, actual 0x%02llx",
			       error->offset, expected, actual);
		/* A flood's word names its origin, unless it was damaged or never written. */
		if (rkp_spec_test(spec)->flood && position < spec->size / sizeof(u64) &&
		    lane < spec->lanes && rank < spec->ranks)
			rkp_err_append(err,
				       "; the word there is word %llu of round %llu "
				       "from rank %llu, lane %llu",
				       position, word >> RKP_ORIGIN_ROUND_SHIFT, rank, lane);
		break;
	case RDMAKPERF_CAUSE_GAP:
		rkp_err_append(err,
			       ": byte %lld of the receive is in a gap or a guard, and was changed "
			       "from 0x%02llx to 0x%02llx",
			       (long long)error->offset - RKP_GUARD_BYTES, expected, actual);
		break;
	case RDMAKPERF_CAUSE_TAG:
		rkp_err_append(err, ": tag expected 0x%016llx, actual 0x%016llx", expected, actual);
		break;
	case RDMAKPERF_CAUSE_FETCHED:
		rkp_err_append(err, ": fetched value expected %s0x%llx, actual 0x%llx",
			       rkp_spec_contends(spec) ? "at least " : "", expected, actual);
		break;
	case RDMAKPERF_CAUSE_LENGTH:
		rkp_err_append(err, ": length expected %llu, actual %llu", expected, actual);
		break;
	case RDMAKPERF_CAUSE_NO_IMMEDIATE:
		rkp_err_append(err, ": immediate expected 0x%08llx, but there is none", expected);
		break;
	case RDMAKPERF_CAUSE_IMMEDIATE:
		rkp_err_append(err, ": immediate expected 0x%08llx, actual 0x%08llx", expected,
			       actual);
		if (actual == __builtin_bswap32(expected))
			rkp_err_append(err, ", which is the wrong byte order");
		break;
	default:
		rkp_err_append(err, ": a PDU was malformed, unexpected, or sent without credit");
	}
}

/* A device is visible in every network namespace, but its addresses work in only one. */
static bool lacks_own_address(const struct rkp_job_args *args, const struct rkp_error *error)
{
	const u8 *ip = args->place.ip;

	/* A RoCE port may have a link-local GID that is not an address of its interface. */
	if (rkp_ip_is_unset(ip) || (rkp_ip_is_link_local(ip) && error->code != EADDRNOTAVAIL))
		return false;
	return error->step >= RDMAKPERF_STEP_LISTEN && error->step <= RDMAKPERF_STEP_CONNECT &&
	       !rkp_ip_is_local(ip);
}

/* This and describe_aborted_job() return a hint, or NULL. */
static const char *describe_failed_call(const struct rkp_job_args *args,
					const struct rkp_error *error, struct rkp_err *err)
{
	struct rkp_setup setup;
	struct rlimit memlock;

	if (rkp_device_check(args->place.device, args->device_inode, err))
		return NULL;
	if (lacks_own_address(args, error)) {
		rkp_err_set(
			err, RKP_ERROR,
			"the address %s of %s is in another network namespace, or has been removed",
			rkp_ip_format(args->place.ip).text, args->place.device);
		return "run in the namespace of the device's interface, as with 'ip netns exec'";
	}
	rkp_setup_init(&setup, &args->spec, args->place.rank, &(struct rkp_caps){});
	/* Both ends may be in this process, so each has half of the limit. */
	if (args->backend->uverbs && (error->code == ENOMEM || error->code == EPERM) &&
	    error->step != RDMAKPERF_STEP_ALLOC_MEMORY && !getrlimit(RLIMIT_MEMLOCK, &memlock) &&
	    memlock.rlim_cur / 2 <= rkp_setup_memory(&setup) * args->spec.lanes) {
		rkp_err_set(err, RKP_ERROR,
			    "the limit on locked memory (memlock) is %llu KiB, too low for the "
			    "buffers and queues",
			    (u64)memlock.rlim_cur / SZ_1K);
		return "raise it with 'ulimit -l unlimited', or use a smaller size";
	}

	rkp_err_set(err, RKP_ERROR, "%s failed: %s", step_names[error->step],
		    strerror((int)error->code));
	if (rkp_spec_test(&args->spec)->flood && error->step >= RDMAKPERF_STEP_RESOLVE_ADDRESS &&
	    error->step <= RDMAKPERF_STEP_CONNECT)
		rkp_err_append(err, " (with rank %u)", error->peer_rank);
	if (error->step == RDMAKPERF_STEP_ALLOC_MEMORY) {
		rkp_cuda_append_error(err);
		if (rkp_spec_uses(&args->spec, RDMAKPERF_MEMORY_DEVICE))
			return RKP_DEVICE_MEMORY_HINT;
		return NULL;
	}
	/* The kernel charges uverbs objects to the rdma cgroup, and refuses with EAGAIN. */
	if (args->backend->uverbs && error->code == EAGAIN &&
	    error->step <= RDMAKPERF_STEP_RESOLVE_ADDRESS)
		return "the limit on RDMA objects is reached: raise hca_object or hca_handle in "
		       "the cgroup's rdma.max";
	if (error->step == RDMAKPERF_STEP_CREATE_QP &&
	    (error->code == EINVAL || error->code == ENOMEM) && setup.cap.max_send_wr > SZ_1K)
		return "a driver may take fewer WRs than it advertises if they are large: lower "
		       "--tx-depth, --inline-size or --max-sge";
	if (error->step == RDMAKPERF_STEP_RESOLVE_ADDRESS)
		return "the peer's address does not answer on the interface of this GID: check the "
		       "link, the VLAN, the route and -x";
	if (error->step == RDMAKPERF_STEP_LISTEN && error->code == ENODEV)
		return "check that the module rdma_ucm is loaded";
	if (error->step == RDMAKPERF_STEP_CONNECT)
		return "check the link, the route, and firewall rules";
	return NULL;
}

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
		return "something else moved the QP to the error state: check the link, the route, "
		       "firewall rules on output, and both kernel logs";
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
		return "the peer's device refused the request: check its kernel log and its IOMMU";
	default:
		return "check the kernel log for messages from the driver";
	}
}

static void append_qp_counts(const struct rkp_job_args *args, const struct rkp_error *error,
			     struct rkp_err *err)
{
	struct rkp_setup setup;

	rkp_setup_init(&setup, &args->spec, args->place.rank, &(struct rkp_caps){});
	rkp_err_append(err, RKP_DETAIL);
	append_qp(&args->spec, error, err);
	rkp_err_append(err, ": %llu posted, %llu completed, %llu received", error->posted,
		       error->completed, error->received);
	if (setup.role.initiator && rkp_setup_has_credits(&setup))
		rkp_err_append(err, ", %llu credits", error->credits);
}

static const char *describe_aborted_job(const struct rkp_job_args *args,
					const struct rkp_error *error, struct rkp_err *err)
{
	rkp_err_set(err, RKP_ERROR, "%s %s, ",
		    error->step == RDMAKPERF_STEP_GREET ? "during" : "while",
		    step_names[error->step]);
	switch (error->cause) {
	case RDMAKPERF_CAUSE_COMPLETION:
		rkp_err_append(err, "a completion had the status '%s'",
			       ibv_wc_status_str(error->code));
		if (error->detail)
			rkp_err_append(err, " and the vendor error %#x", error->detail);
		append_qp_counts(args, error, err);
		return completion_hint(error->code);
	case RDMAKPERF_CAUSE_STALLED:
		rkp_err_append(err, "no progress for %g s",
			       (double)args->spec.timeout_ns / NSEC_PER_SEC);
		append_qp_counts(args, error, err);
		return "check the link and packet loss, or raise --timeout if one message takes "
		       "that long";
	case RDMAKPERF_CAUSE_CM:
		rkp_err_append(err, "rdma_cm reported %s with status %d",
			       rdma_event_str(error->code), (int)error->detail);
		return "check the link, the route, and firewall rules";
	case RDMAKPERF_CAUSE_COPY:
		rkp_err_append(err, "a copy to or from device memory failed: %s",
			       strerror((int)error->code));
		rkp_cuda_append_error(err);
		return "check the kernel log for messages from its driver";
	case RDMAKPERF_CAUSE_REMOVED:
		rkp_err_append(err, "the device %s was removed", args->place.device);
		return NULL;
	default:
		rkp_err_append(err, "stopped, with no error");
		return NULL;
	}
}

/* Bad inline data may also fail at its sender, or never leave it. */
static bool suspects_inline(const struct rkp_spec *spec, const struct rkp_error *error)
{
	bool local = error->code == IBV_WC_LOC_LEN_ERR || error->code == IBV_WC_LOC_QP_OP_ERR ||
		     error->code == IBV_WC_LOC_PROT_ERR;

	return error->step == RDMAKPERF_STEP_GREET && spec->queue.inline_size &&
	       (error->cause == RDMAKPERF_CAUSE_STALLED ||
		(error->cause == RDMAKPERF_CAUSE_COMPLETION && local));
}

void rkp_error_describe(const struct rkp_job_args *args, const struct rkp_error *error,
			struct rkp_err *err)
{
	const struct rkp_spec *spec = &args->spec;
	const char *hint;

	if (args->backend->explain && args->backend->explain(spec, &args->place, error, err))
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
		describe_wrong_message(spec, error, err);
		return;
	case RDMAKPERF_CAUSE_INLINE:
		rkp_err_set(err, RKP_FAILED,
			    "wrong inline data in the handshake: of the %llu bytes that the peer "
			    "sent inline, the first %llu arrived",
			    error->expected, error->actual);
		return;
	case RDMAKPERF_CAUSE_COUNT:
		rkp_err_set(err, RKP_FAILED,
			    "wrong number of messages received: expected %llu, actual %llu",
			    error->expected, error->actual);
		return;
	case RDMAKPERF_CAUSE_FINAL_WORD:
	case RDMAKPERF_CAUSE_FETCHED_SUM:
		if (error->cause == RDMAKPERF_CAUSE_FETCHED_SUM)
			rkp_err_set(err, RKP_FAILED, "wrong sum of the fetched values");
		else if (rkp_spec_has_private_words(spec))
			rkp_err_set(err, RKP_FAILED, "wrong sum of the words' final values");
		else
			rkp_err_set(err, RKP_FAILED, "wrong final value of the word");
		rkp_err_append(err,
			       ": expected 0x%llx, actual 0x%llx; an atomic was lost, repeated or "
			       "not atomic",
			       error->expected, error->actual);
		return;
	case RDMAKPERF_CAUSE_REFUSED:
		if (error->step == RDMAKPERF_STEP_REGISTER_MEMORY) {
			rkp_err_set(err, RKP_UNSUPPORTED,
				    "the device does not let a fast registration allow atomics, so "
				    "the target's CPU must serve them (see --emulate)");
			return;
		}
		rkp_err_set(err, RKP_UNSUPPORTED,
			    "the device does not support this operation%s: %s",
			    spec->queue.inline_size ? ", or not inline" : "",
			    strerror((int)error->code));
		return;
	case RDMAKPERF_CAUSE_SYSTEM:
		hint = describe_failed_call(args, error, err);
		break;
	default:
		hint = describe_aborted_job(args, error, err);
	}

	if (error->event)
		rkp_err_append(err, RKP_DETAIL "the device also reported '%s'",
			       ibv_event_type_str(error->event - 1));
	if (suspects_inline(spec, error))
		rkp_err_append(err,
			       RKP_HINT "the handshake proves inline data: if -I 0 helps, a driver "
					"mishandles it, such as that of %s",
			       args->place.device);
	if (hint)
		rkp_err_append(err, RKP_HINT "%s", hint);

	/* If the ACK time-out is too short for a slow link, retransmissions congest it. */
	if (error->cause == RDMAKPERF_CAUSE_STALLED && rkp_spec_transport(spec)->reliable)
		rkp_err_append(err,
			       RKP_HINT "if the port counts retries, raise -u: at %u, a QP "
					"retransmits after %.4g ms",
			       spec->conn.qp_timeout,
			       4096.0 * (double)BIT_ULL(spec->conn.qp_timeout) / NSEC_PER_MSEC);
}

unsigned int rkp_error_priority(const struct rkp_error *error)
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
		/* This is wrong data, a removed device, or a failure outside any job. */
		return 6;
	}
}

static unsigned int result_priority(const struct rkp_rank_result *result)
{
	if (result->err.outcome == RKP_FAILED)
		return U32_MAX;
	if (result->err.outcome == RKP_ERROR)
		return rkp_error_priority(&result->error);
	return result->err.outcome ? rkp_error_priority(&(struct rkp_error){}) : 0;
}

/* Two ranks are named by their roles. More are named by their connections, which say where. */
static const char *rank_name(const struct rkp_run *run, const struct rkp_group *group, u32 rank)
{
	if (run->nr_ranks == 2)
		return rank ? "the server" : "the client";
	return rank ? rkp_group_connection(group, rank)->peer : "rank 0";
}

/* Adds what another rank saw to the evidence in @err, and its hints to the hints. */
static void append_other_error(struct rkp_err *err, const char *name, const struct rkp_err *other)
{
	const char *other_hints = strstr(other->text, RKP_HINT) ?: strchr(other->text, '\0');
	const struct rkp_err first = *err;
	const char *hints = strstr(first.text, RKP_HINT) ?: strchr(first.text, '\0');

	if (!other->outcome)
		return;
	rkp_err_set(err, first.outcome, "%.*s" RKP_DETAIL "at %s: %.*s%s%s",
		    (int)(hints - first.text), first.text, name, (int)(other_hints - other->text),
		    other->text, hints, strstr(hints, other_hints) ? "" : other_hints);
}

/* The peers of a stopped process see only silence, which looks like a broken link. */
static void prepend_stopped(struct rkp_err *err, const char *name, u64 stopped_ns)
{
	const struct rkp_err effect = *err;

	if (stopped_ns)
		rkp_err_set(err, RKP_ERROR,
			    "the process of %s was stopped for %.1f s during the run, which may "
			    "explain the error" RKP_DETAIL "%s",
			    name, (double)stopped_ns / NSEC_PER_SEC, effect.text);
}

static void append_port_counters(struct rkp_run *run, const struct rkp_group *group, u32 rank)
{
	const struct rkp_port_counters *counters = &run->ranks[rank].port_counters;

	if (!run->ranks[rank].received)
		return;
	rkp_err_append(&run->err, RKP_DETAIL "port counters of %s: %s", rank_name(run, group, rank),
		       counters->count ? "" : "unchanged");
	for (u32 i = 0; i < counters->count; i++)
		rkp_err_append(&run->err, "%s%s +%llu", i ? ", " : "", counters->items[i].name,
			       counters->items[i].value);
}

void rkp_run_find_cause(struct rkp_run *run, const struct rkp_group *group)
{
	bool complete = rkp_run_has_all_results(run);
	u32 first = 0, stopped = 0, peer;
	const struct rkp_error *error;
	const struct rkp_err *err;
	const char *name;

	for (u32 rank = 1; rank < run->nr_ranks; rank++) {
		if (result_priority(&run->ranks[rank]) > result_priority(&run->ranks[first]))
			first = rank;
		if (run->ranks[rank].counters.stopped_ns > run->ranks[stopped].counters.stopped_ns)
			stopped = rank;
	}
	err = &run->ranks[first].err;
	name = rank_name(run, group, first);
	error = &run->ranks[first].error;

	/* This is the other end of the QP that failed, or the same rank if no QP did. */
	peer = first;
	if (run->nr_ranks == 2)
		peer = first ? 0 : 1;
	else if (error->cause > RDMAKPERF_CAUSE_REMOVED &&
		 error->step >= RDMAKPERF_STEP_RESOLVE_ADDRESS && error->peer_rank < run->nr_ranks)
		peer = error->peer_rank;

	if (!err->outcome && complete)
		return;
	if (err->outcome != RKP_FAILED && rkp_interrupted()) {
		rkp_err_set(&run->err, RKP_INTERRUPTED, "interrupted");
		return;
	}
	if (err->outcome == RKP_INTERRUPTED) {
		run->failed_rank = &run->ranks[first];
		rkp_err_set(&run->err, RKP_ERROR, "%s was interrupted", name);
		return;
	}

	if (err->outcome != RKP_FAILED && !complete) {
		/* A lost rank explains whatever the others saw, except wrong data. */
		rkp_err_set(&run->err, RKP_ERROR, "%s", group->lost->err.text);
		append_other_error(&run->err, name, err);
	} else {
		run->failed_rank = &run->ranks[first];
		if (err->outcome == RKP_UNSUPPORTED && !first)
			run->err = *err;
		else if (run->nr_ranks == 2)
			rkp_err_set(&run->err, err->outcome, "rank %u, %s: %s", first, name,
				    err->text);
		else
			rkp_err_set(&run->err, err->outcome, "%s: %s", name, err->text);
		if (err->outcome != RKP_ERROR)
			return;
		if (peer != first)
			append_other_error(&run->err, rank_name(run, group, peer),
					   &run->ranks[peer].err);
	}

	prepend_stopped(&run->err, rank_name(run, group, stopped),
			run->ranks[stopped].counters.stopped_ns);
	append_port_counters(run, group, min(first, peer));
	if (peer != first)
		append_port_counters(run, group, max(first, peer));
}

void rkp_agent_find_cause(const struct rkp_rank_result *own, const struct rkp_group *group,
			  struct rkp_err *err)
{
	if (own->err.outcome == RKP_FAILED) {
		*err = own->err;
	} else if (rkp_interrupted()) {
		rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	} else {
		rkp_err_set(err, RKP_ERROR, "%s", group->lost->err.text);
		append_other_error(err, "this end", &own->err);
		prepend_stopped(err, "this end", own->counters.stopped_ns);
	}
}
