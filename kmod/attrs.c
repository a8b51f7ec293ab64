// SPDX-License-Identifier: GPL-2.0
#include "attrs.h"

static int validate_list(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	if (nla_len(attr) <= sizeof(struct rkp_list) && !(nla_len(attr) % sizeof(u32)))
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, attr, "a list is up to 64 numbers of 32 bits");
	return -ERANGE;
}

static struct nla_policy field_policy(const struct rkp_field *field,
				      struct netlink_range_validation *range)
{
	if (field->kind == RKP_NAME)
		return (struct nla_policy){ .type = NLA_NUL_STRING, .len = field->width - 1 };
	if (field->kind == RKP_ADDRESS)
		return (struct nla_policy)NLA_POLICY_EXACT_LEN(RKP_ADDRESS_SIZE);
	if (field->kind == RKP_LIST)
		return (struct nla_policy)NLA_POLICY_VALIDATE_FN(NLA_BINARY, validate_list);

	range->min = field->min;
	range->max = rkp_field_max(field);
	return (struct nla_policy){
		.type = field->width == sizeof(u64) ? NLA_U64 : NLA_U32,
		.validation_type = NLA_VALIDATE_RANGE_PTR,
		.range = range,
	};
}

void rkp_attrs_policy(const struct rkp_record *record, struct nla_policy *policy,
		      struct netlink_range_validation *ranges)
{
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		unsigned int attr = rkp_field_attr(record, field);
		struct nla_policy entry = field_policy(field, &ranges[attr]);

		/* It has const members, so it cannot be assigned. */
		memcpy(&policy[attr], &entry, sizeof(entry));
	}
}

/* @nest must have passed the record's policy. What it leaves out takes its default. */
void rkp_attrs_parse(const struct rkp_record *record, const struct nlattr *nest, void *object)
{
	const struct nlattr *attr;
	int left;

	rkp_record_init(record, object);
	nla_for_each_nested(attr, nest, left) {
		const struct rkp_field *field;

		if (nla_type(attr) < RKP_A_FIRST || nla_type(attr) > record->max_attr)
			continue;
		field = &record->fields[nla_type(attr)];
		if (field->kind == RKP_NAME)
			nla_strscpy(object + field->offset, attr, field->width);
		else
			nla_memcpy(object + field->offset, attr, field->width);
	}
}

static int put_field(struct sk_buff *skb, int type, const struct rkp_field *field,
		     const void *object)
{
	if (field->kind == RKP_NAME)
		return nla_put_string(skb, type, object + field->offset);
	if (field->width == sizeof(u64))
		return nla_put_u64_64bit(skb, type, rkp_field_get(field, object), RKP_A_PAD);
	return nla_put(skb, type, field->width, object + field->offset);
}

/* All of it, or nothing and -EMSGSIZE. */
int rkp_attrs_put(struct sk_buff *skb, int type, const struct rkp_record *record,
		  const void *object)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	const struct rkp_field *field;

	if (!nest)
		return -EMSGSIZE;
	rkp_for_each_field(field, record) {
		if (put_field(skb, rkp_field_attr(record, field), field, object)) {
			nla_nest_cancel(skb, nest);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(skb, nest);
	return 0;
}
