/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where the bytes of a message lie in its buffer, as the spec's SGE lists describe it. */
#ifndef RKP_ENGINE_SPEC_IOV_H
#define RKP_ENGINE_SPEC_IOV_H

#include "engine/spec/spec.h"

struct rkp_dtype_layout;

/* The pieces of a message; it is contiguous if all members are 0. */
struct rkp_iov {
	const u32 *lengths; /* the length of each piece; points into the spec */
	u32 count; /* the number of pieces */
	u32 stride; /* bytes from the start of one piece to that of the next, or 0 if they touch */
	/* a datatype's layout, which takes the place of the list */
	const struct rkp_dtype_layout *dtype;
};

static inline bool rkp_iov_is_contiguous(const struct rkp_iov *iov)
{
	return !iov->count && !iov->dtype;
}

struct rkp_iov rkp_spec_source_iov(const struct rkp_spec *spec);
struct rkp_iov rkp_spec_sink_iov(const struct rkp_spec *spec);
u64 rkp_iov_bytes(const struct rkp_iov *iov);
u64 rkp_iov_span(const struct rkp_iov *iov, u32 size);

#endif /* RKP_ENGINE_SPEC_IOV_H */
