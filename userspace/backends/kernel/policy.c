// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Generic netlink dumps the policy of job-open: first which index it has, and then one
 * message for each attribute, of that policy and afterwards of those nested in it.
 */
#include "backends/kernel/policy.h"
#include "backends/kernel/netlink.h"

#define NOT_SEEN (-1)

struct dump {
	struct rkp_gaps *gaps;
	int open_index;
	int spec_index;
};

static struct nlattr *find_in(struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

static void take_index(struct nlattr *attr, int *index)
{
	if (attr)
		*index = (int)nla_get_u32(attr);
}

static void take_parameter(struct rkp_gaps *gaps, struct nlattr *rule)
{
	struct nlattr *most = find_in(rule, NL_POLICY_TYPE_ATTR_MAX_VALUE_U);
	unsigned int attr = nla_type(rule);
	const struct rkp_field *field;

	/* A later module has more. */
	if (attr < RKP_A_FIRST || attr > rkp_spec_record.max_attr)
		return;
	field = &rkp_spec_record.fields[attr];
	if (most && rkp_field_is_numeric(field) && nla_get_u64(most) < rkp_field_max(field))
		gaps->of[attr] = (struct rkp_gap){ RKP_GAP_VALUES, nla_get_u64(most) };
	else
		gaps->of[attr].kind = RKP_GAP_NONE;
}

static int take_message(struct nlattr *attributes, int length, void *context)
{
	struct nlattr *ops = nla_find(attributes, length, CTRL_ATTR_OP_POLICY);
	struct nlattr *policies = nla_find(attributes, length, CTRL_ATTR_POLICY);
	struct nlattr *job, *spec, *rule;
	struct dump *dump = context;
	int left;

	take_index(find_in(find_in(ops, RDMAKPERF_CMD_JOB_OPEN), CTRL_ATTR_POLICY_DO),
		   &dump->open_index);
	job = find_in(policies, dump->open_index);
	take_index(find_in(find_in(job, RDMAKPERF_A_JOB_SPEC), NL_POLICY_TYPE_ATTR_POLICY_IDX),
		   &dump->spec_index);
	spec = find_in(policies, dump->spec_index);
	if (spec)
		nla_for_each_nested(rule, spec, left)
			take_parameter(dump->gaps, rule);
	return 0;
}

static int read_policy(struct rkp_netlink *netlink, struct rkp_gaps *gaps, struct rkp_err *err)
{
	struct nl_msg *request = rkp_nofail(nlmsg_alloc());
	struct dump dump = { gaps, NOT_SEEN, NOT_SEEN };
	int ret;

	for (unsigned int attr = RKP_A_FIRST; attr <= rkp_spec_record.max_attr; attr++)
		gaps->of[attr].kind = RKP_GAP_PARAMETER;
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, GENL_ID_CTRL, 0, NLM_F_DUMP,
		    CTRL_CMD_GETPOLICY, 1);
	nla_put_u16(request, CTRL_ATTR_FAMILY_ID, netlink->family);
	nla_put_u32(request, CTRL_ATTR_OP, RDMAKPERF_CMD_JOB_OPEN);
	ret = rkp_netlink_call(netlink, request, take_message, &dump);
	if (!ret && dump.spec_index != NOT_SEEN)
		return 0;
	return rkp_err_set(err, RKP_ERROR, "cannot read the module's netlink policy: %s",
			   strerror(ret ? -ret : EPROTO));
}

int rkp_kernel_find_gaps(struct rkp_gaps *gaps, struct rkp_err *err)
{
	struct rkp_netlink netlink;
	int ret = rkp_netlink_open(&netlink, err) ?: read_policy(&netlink, gaps, err);

	rkp_netlink_close(&netlink);
	return ret;
}
