/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The scatter lists of engine/core/datapath.h, for a data path on which the engine makes none. */
#ifndef RKP_ENGINE_LISTLESS_H
#define RKP_ENGINE_LISTLESS_H

#include "engine/core/lane.h"

struct rkp_sge_entry {
	u8 unused;
};

static inline void rkp_entry_prepare(struct rkp_ctx *path, struct rkp_sge_entry *entry,
				     const struct rkp_wr *request)
{
}

static inline void rkp_send_set_list(struct rkp_send_wr *send, struct rkp_sge_entry *entries,
				     u32 count)
{
}

static inline void rkp_recv_set_list(struct rkp_recv_wr *recv, struct rkp_sge_entry *entries,
				     u32 count)
{
}

#endif /* RKP_ENGINE_LISTLESS_H */
