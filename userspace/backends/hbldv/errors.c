// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages for the errors that are specific to a Gaudi. */
#include "backends/hbldv/hbldv.h"

/* These syndromes are Gaudi 2's. Those of Gaudi 3 differ, and only its kernel log names them. */
#define RETRY_EXCEEDED 0x40
#define ACK_RETRY_EXCEEDED 0x48

static void explain_event(const struct rkp_place *place, u32 event, u32 detail, struct rkp_err *err)
{
	rkp_err_set(err, RKP_ERROR, "on %s port %u, ", place->device, place->port);
	switch (event) {
	case IBV_EVENT_CQ_ERR:
		rkp_err_append(err, "the completion queue overran or failed; see the kernel "
				    "log, and ask for fewer completions with -Q");
		break;
	case IBV_EVENT_DEVICE_FATAL:
		rkp_err_append(err, "%s; see the kernel log",
			       (detail & HBL_WHOLE_DEVICE) == HBL_WHOLE_DEVICE ?
				       "the card failed" :
				       "a doorbell FIFO overran");
		break;
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_LID_CHANGE:
		rkp_err_append(err, "the link went down; check the cable and the other end");
		break;
	default:
		rkp_err_append(err, "a QP failed with the syndrome %#x, which the kernel log names",
			       detail);
		if (detail == RETRY_EXCEEDED || detail == ACK_RETRY_EXCEEDED)
			rkp_err_append(err,
				       "; on a Gaudi 2 it means that the peer acknowledges "
				       "nothing: check the cabling, the GIDs and the path's MTU");
	}
}

/* If the buffers would fit an empty card, other jobs hold the memory, which is an error. */
static void explain_no_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			      u32 card_mib, struct rkp_err *err)
{
	const struct rkp_caps caps = { .writes_only = true,
				       .opaque_device_memory = true,
				       .write_cqes = true,
				       .device_memory = RDMAKPERF_PROVIDER_GAUDI,
				       .imports = true };
	struct rkp_setup setup;
	u64 bytes = 0, mib;

	rkp_setup_init(&setup, spec, place->rank, &caps);
	for (int id = RKP_SOURCE; id <= RKP_SINK; id++)
		if (setup.areas[id].memory == RDMAKPERF_MEMORY_DEVICE)
			bytes += setup.areas[id].bytes;
	mib = ALIGN(bytes * rkp_spec_nr_lanes(spec, place->rank), SZ_1M) / SZ_1M;
	rkp_err_set(err, card_mib && mib > card_mib ? RKP_UNSUPPORTED : RKP_ERROR,
		    "the card has too little memory free: this end needs %llu MiB, and the card "
		    "has %u MiB in all; use a smaller size",
		    mib, card_mib);
}

static bool explain_errno(const struct rkp_spec *spec, const struct rkp_place *place,
			  const struct rkp_error *error, struct rkp_err *err)
{
	bool queues = error->step == RDMAKPERF_STEP_CREATE_CQ ||
		      error->step == RDMAKPERF_STEP_CREATE_QP;
	bool on_card = spec->mem.sendmem == RDMAKPERF_MEMORY_DEVICE ||
		       spec->mem.recvmem == RDMAKPERF_MEMORY_DEVICE;

	if (error->code == EBUSY && queues)
		rkp_err_set(err, RKP_ERROR,
			    "the port has no %s left for the ends that share it; use fewer %s",
			    error->step == RDMAKPERF_STEP_CREATE_CQ ? "completion queue" : "QP",
			    error->step == RDMAKPERF_STEP_CREATE_CQ ? "lanes or ranks" : "with -q");
	else if (error->code == ENOMEM && error->step == RDMAKPERF_STEP_ALLOC_MEMORY && on_card)
		explain_no_memory(spec, place, error->detail, err);
	else if (error->code == ENXIO)
		rkp_err_set(
			err, RKP_UNSUPPORTED,
			"the driver does not map this card's rings and registers to user space");
	else if (error->code == ETIMEDOUT && error->step >= RDMAKPERF_STEP_GREET)
		rkp_err_set(err, RKP_ERROR, "the doorbell FIFO does not drain; see the kernel log");
	else if (error->code == EPROTO)
		rkp_err_set(err, RKP_ERROR, "the card wrote a completion for an unknown QP");
	else
		return false;
	return true;
}

/* Returns false if the general message is good enough. */
bool rkp_hbldv_explain(const struct rkp_spec *spec, const struct rkp_place *place,
		       const struct rkp_error *error, struct rkp_err *err)
{
	bool stalled = error->cause == RDMAKPERF_CAUSE_STALLED;
	bool has_event = error->cause == RDMAKPERF_CAUSE_COMPLETION || (stalled && error->event);
	u32 detail = error->detail & ~RKP_NEEDS_MAC_LOOPBACK;
	bool no_ack = error->event ? detail == RETRY_EXCEEDED : stalled;

	if ((error->detail & RKP_NEEDS_MAC_LOOPBACK) && error->step == RDMAKPERF_STEP_GREET &&
	    no_ack)
		rkp_err_set(
			err, RKP_UNSUPPORTED,
			"both ends are on %s port %u, and the handshake got no reply" RKP_DETAIL
			"a Gaudi 2 needs a loopback plug there, or the port's bit set in "
			"/sys/kernel/debug/habanalabs_cn/hbl_cn%s/nic_mac_loopback; or use two ports "
			"that are cabled together, with -d and -i",
			place->device, place->port, place->device + strlen(HBL_DEVICE_PREFIX));
	else if (has_event)
		explain_event(place, error->event - 1, detail, err);
	else if (error->cause == RDMAKPERF_CAUSE_SYSTEM)
		return explain_errno(spec, place, error, err);
	else
		return false;
	return true;
}
