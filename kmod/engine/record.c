// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "engine/record.h"

/* A field whose table gives no maximum takes whatever fits. */
u64 rkp_field_max(const struct rkp_field *field)
{
	if (field->kind == RKP_FLAG)
		return 1;
	if (field->max)
		return field->max;
	return field->width == sizeof(u64) ? U64_MAX : U32_MAX;
}

u64 rkp_field_get(const struct rkp_field *field, const void *object)
{
	const void *member = object + field->offset;

	return field->width == sizeof(u64) ? *(const u64 *)member : *(const u32 *)member;
}

void rkp_field_set(const struct rkp_field *field, void *object, u64 value)
{
	void *member = object + field->offset;

	if (field->width == sizeof(u64))
		*(u64 *)member = value;
	else
		*(u32 *)member = value;
}

void rkp_record_init(const struct rkp_record *record, void *object)
{
	const struct rkp_field *field;

	memset(object, 0, record->size);
	rkp_for_each_field(field, record)
		if (field->initial)
			rkp_field_set(field, object, field->initial);
}
