// SPDX-License-Identifier: GPL-2.0
/* Converts the engine's records to and from nests of netlink attributes. */
#include "netlink.h"

/*
 * Fills in @object from @nest, which has passed its policy, with defaults for what it lacks.
 * Returns -ERANGE for a list of a bad length, which a generated policy cannot check.
 */
int rkp_attrs_parse(const struct rkp_record *record, const struct nlattr *nest, void *object,
		    struct netlink_ext_ack *extack)
{
	const struct nlattr *attr;
	int left;

	rkp_record_init(record, object);
	nla_for_each_nested(attr, nest, left) {
		const struct rkp_field *field;

		if (nla_type(attr) < RKP_A_FIRST || nla_type(attr) > record->max_attr)
			continue;
		field = &record->fields[nla_type(attr)];
		if (field->kind == RKP_LIST &&
		    (nla_len(attr) > field->width || nla_len(attr) % sizeof(u32))) {
			NL_SET_ERR_MSG_ATTR(extack, attr, "a list is up to 64 numbers of 32 bits");
			return -ERANGE;
		}
		if (field->kind == RKP_NAME)
			strscpy(object + field->offset, nla_data(attr), field->width);
		else
			nla_memcpy(object + field->offset, attr, field->width);
	}
	return 0;
}

/* Appends @object as a nest of @type, or returns -EMSGSIZE with @skb unchanged. */
int rkp_attrs_put(struct sk_buff *skb, int type, const struct rkp_record *record,
		  const void *object)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	const struct rkp_field *field;

	if (!nest)
		return -EMSGSIZE;
	rkp_for_each_field(field, record) {
		int attr = rkp_field_attr(record, field);
		int ret;

		if (field->kind == RKP_NAME)
			ret = nla_put_string(skb, attr, object + field->offset);
		else if (field->width == sizeof(u64))
			ret = nla_put_u64_64bit(skb, attr, rkp_field_get(field, object), RKP_A_PAD);
		else
			ret = nla_put(skb, attr, field->width, object + field->offset);
		if (ret) {
			nla_nest_cancel(skb, nest);
			return ret;
		}
	}
	nla_nest_end(skb, nest);
	return 0;
}
