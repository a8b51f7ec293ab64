/* SPDX-License-Identifier: GPL-2.0 */
/* Shorthand for writing specs in tables. */
#ifndef RKP_KUNIT_SPEC_H
#define RKP_KUNIT_SPEC_H

#include "engine/spec/spec.h"

#define TEST(name) RDMAKPERF_TEST_##name
#define SPEC(name) RDMAKPERF_A_SPEC_##name
#define POLL(name) RDMAKPERF_POLL_##name
#define UC RDMAKPERF_TRANSPORT_UC
#define UD RDMAKPERF_TRANSPORT_UD

#define ONCE .io.registration = RDMAKPERF_REGISTRATION_ONCE
#define COPIED .io.registration = RDMAKPERF_REGISTRATION_COPY
#define DMA_LKEY .lkey = RDMAKPERF_LKEY_DMA
#define LOCALLY .io.invalidate = RDMAKPERF_INVALIDATE_LOCAL

/* The basic tests come first. Their message is one WR to one peer. */
#define NR_BASIC_TESTS (TEST(READ_BW) + 1)

/* Copies the members of @changes that are not 0. */
static inline void spec_change(struct rkp_spec *spec, const struct rkp_spec *changes)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, &rkp_spec_record) {
		const void *value = (const void *)changes + field->offset;

		if (memchr_inv(value, 0, field->width))
			memcpy((void *)spec + field->offset, value, field->width);
	}
}

/* Returns the default spec with 10 iterations, and with @changes. */
static inline struct rkp_spec spec_with(const struct rkp_spec *changes)
{
	struct rkp_spec spec;

	rkp_record_init(&rkp_spec_record, &spec);
	spec.iterations = 10;
	spec_change(&spec, changes);
	return spec;
}

#endif /* RKP_KUNIT_SPEC_H */
