// SPDX-License-Identifier: GPL-2.0
/* The mock's SGE lists. */
#include "internal.h"

/* Some NICs take an SGE of length 0 to mean 2 GiB. */
enum mock_rule mock_sgl_init(struct mock_sgl *list, const struct ib_sge *entries, u32 count,
			     u32 limit)
{
	if (count > limit)
		return MOCK_SGL;
	*list = (struct mock_sgl){ .count = count };
	for (u32 i = 0; i < count; i++) {
		if (!entries[i].length)
			return MOCK_SGL;
		list->entries[i] = entries[i];
		list->length += entries[i].length;
	}
	return MOCK_OK;
}

/* The list must hold @length bytes from byte @from on. */
enum mock_rule mock_sgl_copy(struct ib_pd *pd, const struct mock_sgl *list, u32 from, u32 length,
			     int access, u8 *data)
{
	enum mock_rule rule = MOCK_OK;

	for (const struct ib_sge *entry = list->entries; length && !rule; entry++) {
		u32 skipped = min(from, entry->length);
		struct ib_sge part = { entry->addr + skipped, min(length, entry->length - skipped),
				       entry->lkey };

		rule = mock_mr_copy(pd, &part, access, data);
		from -= skipped;
		length -= part.length;
		data += part.length;
	}
	return rule;
}
