/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How launched ranks find each other. Rank 0 listens on a port of the kernel's choice,
 * and publishes its addresses and a secret. The others connect and show the secret.
 */
#ifndef RKP_GROUP_MEETING_H
#define RKP_GROUP_MEETING_H

#include "group/launcher.h"

/* Both add the connections to @group, even if some are missing, and leave the launcher. */
int rkp_meeting_host(const struct rkp_launcher *launcher, u64 patience_ns, struct rkp_group *group,
		     struct rkp_err *err);
int rkp_meeting_attend(const struct rkp_launcher *launcher, u64 patience_ns,
		       struct rkp_group *group, struct rkp_err *err);

#endif /* RKP_GROUP_MEETING_H */
