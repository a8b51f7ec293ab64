/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The attributes that each move of a QP needs. Kernel verbs and libibverbs share the values. */
#ifndef RKP_ENGINE_CORE_QP_ATTR_H
#define RKP_ENGINE_CORE_QP_ATTR_H

#include "engine/spec/record.h"

enum rkp_qp_state {
	RKP_QPS_RESET,
	RKP_QPS_INIT,
	RKP_QPS_RTR,
	RKP_QPS_RTS,
	RKP_QPS_SQD,
	RKP_QPS_SQE,
	RKP_QPS_ERR,
};

enum rkp_qp_attr_mask {
	RKP_QP_STATE = BIT(0),
	RKP_QP_EN_SQD_ASYNC_NOTIFY = BIT(2),
	RKP_QP_ACCESS_FLAGS = BIT(3),
	RKP_QP_PKEY_INDEX = BIT(4),
	RKP_QP_PORT = BIT(5),
	RKP_QP_QKEY = BIT(6),
	RKP_QP_AV = BIT(7),
	RKP_QP_PATH_MTU = BIT(8),
	RKP_QP_TIMEOUT = BIT(9),
	RKP_QP_RETRY_CNT = BIT(10),
	RKP_QP_RNR_RETRY = BIT(11),
	RKP_QP_RQ_PSN = BIT(12),
	RKP_QP_MAX_QP_RD_ATOMIC = BIT(13),
	RKP_QP_MIN_RNR_TIMER = BIT(15),
	RKP_QP_SQ_PSN = BIT(16),
	RKP_QP_MAX_DEST_RD_ATOMIC = BIT(17),
	RKP_QP_DEST_QPN = BIT(20),
};

/* Returns the mask for the move to @state on the way from RESET to RTS, or to RESET or ERR. */
static inline int rkp_qp_attr_mask(enum rdmakperf_transport transport, enum rkp_qp_state state)
{
	bool connected = transport != RDMAKPERF_TRANSPORT_UD;
	bool reliable = transport == RDMAKPERF_TRANSPORT_RC;
	int mask = RKP_QP_STATE;

	if (state == RKP_QPS_INIT)
		mask |= RKP_QP_PKEY_INDEX | RKP_QP_PORT |
			(connected ? RKP_QP_ACCESS_FLAGS : RKP_QP_QKEY);
	if (state == RKP_QPS_RTR && connected)
		mask |= RKP_QP_AV | RKP_QP_PATH_MTU | RKP_QP_DEST_QPN | RKP_QP_RQ_PSN;
	if (state == RKP_QPS_RTR && reliable)
		mask |= RKP_QP_MAX_DEST_RD_ATOMIC | RKP_QP_MIN_RNR_TIMER;
	if (state == RKP_QPS_RTS)
		mask |= RKP_QP_SQ_PSN;
	if (state == RKP_QPS_RTS && reliable)
		mask |= RKP_QP_TIMEOUT | RKP_QP_RETRY_CNT | RKP_QP_RNR_RETRY |
			RKP_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

#endif /* RKP_ENGINE_CORE_QP_ATTR_H */
