// SPDX-License-Identifier: GPL-2.0
/* The module's entry points. */
#include <linux/module.h>
#include <net/genetlink.h>

#include "jobs.h"
#include "netlink.h"

/* Netlink comes up last and goes down first. */
static int __init rkp_init(void)
{
	int ret;

	ret = rkp_devices_init();
	if (ret)
		return ret;
	ret = rkp_jobs_init();
	if (ret)
		goto err_devices_exit;
	ret = rkp_netlink_init();
	if (ret)
		goto err_jobs_exit;
	return 0;

err_jobs_exit:
	rkp_jobs_exit();
err_devices_exit:
	rkp_devices_exit();
	return ret;
}

/* Jobs hold no reference on the module: unloading it stops them. */
static void __exit rkp_exit(void)
{
	rkp_netlink_exit();
	rkp_jobs_exit();
	rkp_devices_exit();
}

module_init(rkp_init);
module_exit(rkp_exit);

MODULE_DESCRIPTION("RDMA latency and bandwidth tests through kernel verbs");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.1.0");
MODULE_ALIAS_GENL_FAMILY(RDMAKPERF_FAMILY_NAME);
