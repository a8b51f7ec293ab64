// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The reasons that only a Gaudi gives. */
#include "backends/hbldv/hbldv.h"
#include "engine/spec/peers.h"

/* Gaudi 2's. Gaudi 3 has another table, so only its kernel log names those. */
#define RETRIES_USED_UP 0x40
#define ACK_RETRIES_USED_UP 0x48

static void explain_loopback(const struct rkp_place *place, struct rkp_err *err)
{
	rkp_err_set(
		err, RKP_UNSUPPORTED,
		"both ends are on %s port %u, and nothing came back: a Gaudi 2 needs a loopback "
		"plug there, or the port's bit set in "
		"/sys/kernel/debug/habanalabs_cn/hbl_cn%s/nic_mac_loopback; or use two ports "
		"that are cabled together, with -d and -i",
		place->device, place->port, place->device + strlen(HBL_DEVICE_PREFIX));
}

static void explain_qp_error(u32 syndrome, struct rkp_err *err)
{
	rkp_err_append(err, "a QP failed with the syndrome %#x, which the kernel log names",
		       syndrome);
	if (syndrome == RETRIES_USED_UP || syndrome == ACK_RETRIES_USED_UP)
		rkp_err_append(err, "; on a Gaudi 2 it means that the peer acknowledges "
				    "nothing: check the cabling, the GIDs and the path's MTU");
}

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
		explain_qp_error(detail, err);
	}
}

/* Buffers that would fit an empty card are an error: other jobs hold what is lacking. */
static void explain_no_memory(const struct rkp_spec *spec, const struct rkp_place *place,
			      u32 card_mib, struct rkp_err *err)
{
	const struct rkp_caps caps = { .writes_only = true,
				       .opaque_device_memory = true,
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

static bool explain_call(const struct rkp_spec *spec, const struct rkp_place *place,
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
			"the driver does not let programs reach this card's rings and registers");
	else if (error->code == ETIMEDOUT && error->step >= RDMAKPERF_STEP_GREET)
		rkp_err_set(err, RKP_ERROR, "the card takes no doorbells; see the kernel log");
	else if (error->code == EPROTO)
		rkp_err_set(err, RKP_ERROR, "the card wrote a completion for an unknown QP");
	else
		return false;
	return true;
}

/* Returns false for an error that reads the same on any back end. */
bool rkp_hbldv_explain(const struct rkp_spec *spec, const struct rkp_place *place,
		       const struct rkp_error *error, struct rkp_err *err)
{
	bool stalled = error->cause == RDMAKPERF_CAUSE_STALLED;
	bool struck = error->cause == RDMAKPERF_CAUSE_COMPLETION || (stalled && error->event);
	u32 detail = error->detail & ~RKP_NEEDS_MAC_LOOPBACK;
	bool unanswered = error->event ? detail == RETRIES_USED_UP : stalled;

	if ((error->detail & RKP_NEEDS_MAC_LOOPBACK) && error->step == RDMAKPERF_STEP_GREET &&
	    unanswered)
		explain_loopback(place, err);
	else if (struck)
		explain_event(place, error->event - 1, detail, err);
	else
		return error->cause == RDMAKPERF_CAUSE_SYSTEM &&
		       explain_call(spec, place, error, err);
	return true;
}
