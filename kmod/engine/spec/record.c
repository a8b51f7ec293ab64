// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Generic access to the fields of a record. */
#include "engine/spec/record.h"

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

bool rkp_field_is_default(const struct rkp_field *field, const void *object)
{
	static const struct rkp_list zeros;

	if (rkp_field_is_numeric(field))
		return rkp_field_get(field, object) == field->initial;
	return !memcmp(object + field->offset, &zeros, field->width);
}

void rkp_record_init(const struct rkp_record *record, void *object)
{
	const struct rkp_field *field;

	memset(object, 0, record->size);
	rkp_for_each_field(field, record)
		if (field->initial)
			rkp_field_set(field, object, field->initial);
}
