/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA devices that offer kernel verbs, and the jobs on each. */
#ifndef RKP_VERBS_DEVICE_H
#define RKP_VERBS_DEVICE_H

#include <rdma/ib_verbs.h>

#include "engine/core/job.h"

/* A job's hold on a device. Removing the device stops the job, and waits. */
struct rkp_claim {
	struct list_head node;
	struct rkp_device *device;
	struct rkp_job *job;
};

int rkp_devices_init(void);
void rkp_devices_exit(void);

int rkp_device_caps(const char *name, const struct net *net, struct rkp_caps *caps);
struct ib_device *rkp_device_claim(struct rkp_claim *claim, struct rkp_job *job,
				   const struct net *net);
void rkp_device_release(struct rkp_claim *claim);

#endif /* RKP_VERBS_DEVICE_H */
