/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The scatter lists of engine/path.h, for a data path on which the engine makes none. */
#ifndef RKP_ENGINE_LISTLESS_H
#define RKP_ENGINE_LISTLESS_H

#include "engine/lane.h"

struct rkp_entry {
	u8 unused;
};

static inline void rkp_entry_prepare(struct rkp_path *path, struct rkp_entry *entry,
				     const struct rkp_request *request)
{
}

static inline void rkp_send_set_list(struct rkp_send *send, struct rkp_entry *entries, u32 count)
{
}

static inline void rkp_recv_set_list(struct rkp_recv *recv, struct rkp_entry *entries, u32 count)
{
}

#endif /* RKP_ENGINE_LISTLESS_H */
