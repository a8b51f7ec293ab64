// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "group/pack.h"

size_t rkp_packed_size(const struct rkp_record *record)
{
	const struct rkp_field *field;
	size_t size = 0;

	rkp_for_each_field(field, record)
		size += field->width;
	return size;
}

void rkp_pack_number(u8 **to, u64 value, size_t width)
{
	while (width--)
		*(*to)++ = value >> 8 * width;
}

u64 rkp_unpack_number(const u8 **from, size_t width)
{
	u64 value = 0;

	while (width--)
		value = value << 8 | *(*from)++;
	return value;
}

void rkp_pack(u8 **to, const struct rkp_record *record, const void *object)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		if (field->kind == RKP_ADDRESS)
			*to = mempcpy(*to, object + field->offset, field->width);
		else
			rkp_pack_number(to, rkp_field_get(field, object), field->width);
	}
}

bool rkp_unpack(const u8 **from, const struct rkp_record *record, void *object)
{
	const struct rkp_field *field;
	u64 value;

	rkp_for_each_field(field, record) {
		if (field->kind == RKP_ADDRESS) {
			memcpy(object + field->offset, *from, field->width);
			*from += field->width;
			continue;
		}
		value = rkp_unpack_number(from, field->width);
		if (value < field->min || value > rkp_field_max(field))
			return false;
		rkp_field_set(field, object, value);
	}
	return true;
}
