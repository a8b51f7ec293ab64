/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A record is a struct with a table that describes its fields. One piece of code can
 * therefore convert any record to and from netlink, JSON or the command line.
 */
#ifndef RKP_ENGINE_SPEC_RECORD_H
#define RKP_ENGINE_SPEC_RECORD_H

#include "env.h"
#include "rdmakperf.h"

#define RKP_NAME_SIZE 64
#define RKP_ADDRESS_SIZE 16
#define RKP_LIST_SIZE 64

/* In every record, attribute 1 is padding and the fields follow. */
#define RKP_A_PAD 1
#define RKP_A_FIRST 2

enum rkp_kind {
	RKP_NUMBER, /* u32 or u64 */
	RKP_BYTES, /* a number that is written with a unit of size */
	RKP_NANOSECONDS, /* a number that is written with a unit of time */
	RKP_FLAG, /* u32, 0 or 1 */
	RKP_CHOICE, /* u32, an index into the field's names */
	RKP_ADDRESS, /* a GID, an IPv6 address or a mapped IPv4 address */
	RKP_NAME, /* char[RKP_NAME_SIZE], terminated */
	RKP_LIST, /* struct rkp_list */
};

/* A list of numbers, which ends at the first 0. */
struct rkp_list {
	u32 items[RKP_LIST_SIZE];
};

/* The description of one member of a record. */
struct rkp_field {
	const char *name; /* the field's key in JSON */
	const char *const *names; /* the name of each value of an RKP_CHOICE */
	u64 min, max; /* the valid values; a @max of 0 allows any that fits */
	u64 initial; /* the default value */
	u16 offset; /* the member's offset in the struct */
	u16 width; /* the member's size in bytes */
	u8 kind; /* an enum rkp_kind */
};

/* The description of a struct. */
struct rkp_record {
	const struct rkp_field *fields; /* indexed by netlink attribute, from RKP_A_FIRST */
	unsigned int max_attr; /* the last index of @fields */
	size_t size; /* the size of the struct */
};

#define RKP_NAMED_FIELD(key, type, member, of_kind, ...) \
	{ .name = (key),                                 \
	  .offset = offsetof(struct type, member),       \
	  .width = sizeof_field(struct type, member),    \
	  .kind = (of_kind),                             \
	  __VA_ARGS__ }

#define RKP_FIELD(type, member, ...) RKP_NAMED_FIELD(#member, type, member, __VA_ARGS__)
#define RKP_RANGE(least, most) .min = (least), .max = (most)
#define RKP_NAMES(array) .names = (array), .max = ARRAY_SIZE(array) - 1
#define RKP_RECORD(type, table) { table, ARRAY_SIZE(table) - 1, sizeof(struct type) }

#define rkp_for_each_field(field, record)              \
	for ((field) = (record)->fields + RKP_A_FIRST; \
	     (field) <= (record)->fields + (record)->max_attr; (field)++)

static inline unsigned int rkp_field_attr(const struct rkp_record *record,
					  const struct rkp_field *field)
{
	return field - record->fields;
}

static inline bool rkp_field_is_numeric(const struct rkp_field *field)
{
	return field->kind != RKP_ADDRESS && field->kind != RKP_NAME && field->kind != RKP_LIST;
}

static inline u32 rkp_list_length(const struct rkp_list *list)
{
	u32 length = 0;

	while (length < RKP_LIST_SIZE && list->items[length])
		length++;
	return length;
}

/* These three are for numeric fields only. */
u64 rkp_field_max(const struct rkp_field *field);
u64 rkp_field_get(const struct rkp_field *field, const void *object);
void rkp_field_set(const struct rkp_field *field, void *object, u64 value);

bool rkp_field_is_default(const struct rkp_field *field, const void *object);
void rkp_record_init(const struct rkp_record *record, void *object);

#endif /* RKP_ENGINE_SPEC_RECORD_H */
