/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	uapi/rdmakperf.yaml */
/* YNL-GEN kernel header */

#ifndef _LINUX_RDMAKPERF_GEN_H
#define _LINUX_RDMAKPERF_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/rdmakperf.h>
#include <compat.h>

/* Common nested types */
extern const struct nla_policy rdmakperf_address_nl_policy[RDMAKPERF_A_ADDRESS_OUTS + 1];
extern const struct nla_policy rdmakperf_place_nl_policy[RDMAKPERF_A_PLACE_NO_QUIRKS + 1];
extern const struct nla_policy rdmakperf_region_nl_policy[RDMAKPERF_A_REGION_FENCE_RKEY + 1];
extern const struct nla_policy rdmakperf_spec_nl_policy[RDMAKPERF_A_SPEC_RWMIXREAD + 1];

extern const struct nla_policy rdmakperf_device_get_nl_policy[RDMAKPERF_A_JOB_PLACE + 1];

extern const struct nla_policy rdmakperf_job_open_nl_policy[RDMAKPERF_A_JOB_CASE_NAME + 1];

extern const struct nla_policy rdmakperf_job_connect_nl_policy[RDMAKPERF_A_JOB_QPNS + 1];

extern const struct nla_policy rdmakperf_job_start_nl_policy[RDMAKPERF_A_JOB_REGION + 1];

extern const struct nla_policy rdmakperf_job_finish_nl_policy[RDMAKPERF_A_JOB_PEER_TALLY + 1];

extern const struct nla_policy rdmakperf_job_stop_nl_policy[RDMAKPERF_A_JOB_ID + 1];

extern const struct nla_policy rdmakperf_job_get_nl_policy[RDMAKPERF_A_JOB_ID + 1];

extern const struct nla_policy rdmakperf_job_close_nl_policy[RDMAKPERF_A_JOB_ID + 1];

extern const struct nla_policy rdmakperf_histogram_get_nl_policy[RDMAKPERF_A_JOB_FROM_NS + 1];

extern const struct nla_policy rdmakperf_pairs_get_nl_policy[RDMAKPERF_A_JOB_FIRST_PEER + 1];

/* Ops table for rdmakperf */
extern const struct genl_ops rdmakperf_nl_ops[10];

int rdmakperf_nl_device_get_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_open_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_connect_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_start_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_finish_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_stop_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_get_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_job_close_doit(struct sk_buff *skb, struct genl_info *info);
int rdmakperf_nl_histogram_get_doit(struct sk_buff *skb,
				    struct genl_info *info);
int rdmakperf_nl_pairs_get_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* _LINUX_RDMAKPERF_GEN_H */
