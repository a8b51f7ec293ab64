// SPDX-License-Identifier: GPL-2.0
/* The mock's scatter lists. */
#include "internal.h"

/* To some NICs an entry of length 0 has 2 GiB. */
enum mock_rule mock_list_load(struct mock_list *list, const struct ib_sge *entries, u32 count,
			      u32 most)
{
	if (count > most)
		return MOCK_LIST;
	*list = (struct mock_list){ .count = count };
	for (u32 i = 0; i < count; i++) {
		if (!entries[i].length)
			return MOCK_LIST;
		list->entries[i] = entries[i];
		list->length += entries[i].length;
	}
	return MOCK_OBEYED;
}

/* The list must hold @length bytes from byte @from on. */
enum mock_rule mock_list_copy(struct ib_pd *pd, const struct mock_list *list, u32 from, u32 length,
			      int access, u8 *data)
{
	enum mock_rule rule = MOCK_OBEYED;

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
