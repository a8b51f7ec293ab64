/* SPDX-License-Identifier: GPL-2.0 */
/* The module's table of jobs: who owns each, their threads, and the limits on them. */
#ifndef RKP_JOBS_H
#define RKP_JOBS_H

#include <net/sock.h>

#include "verbs/selftest.h"
#include "verbs/verbs.h"

#define RKP_MAX_JOBS 128

/* A place with this CPU leaves the choice to the module. */
#define RKP_ANY_CPU U32_MAX

/**
 * struct rkp_owner - who a job belongs to
 * @sock: the socket itself, because its port id can be reused once it closes
 * @portid: where @notify sends
 * @notify: called in the job's thread when the state has changed
 */
struct rkp_owner {
	struct sock *sock;
	u32 portid;
	void (*notify)(const struct rkp_owner *owner, u32 id);
};

int rkp_jobs_init(void);
void rkp_jobs_exit(void);

int rkp_jobs_query_caps(const struct rkp_place *place, const struct net *net,
			struct rkp_caps *caps);
int rkp_jobs_open(const struct rkp_owner *owner, const struct rkp_spec *spec,
		  const struct rkp_place *place, u32 *id, struct rkp_spec_error *err);
int rkp_jobs_open_case(const struct rkp_owner *owner, const struct rkp_st_case *c,
		       const struct rkp_place *place, u64 timeout_ns, u32 *id);
int rkp_jobs_close(const struct sock *owner, u32 id);
void rkp_jobs_close_orphans(void);

void rkp_jobs_lock(void);
void rkp_jobs_unlock(void);

/* These need the lock. A job that was found is valid only until it is dropped. */
struct rkp_job *rkp_jobs_find(const struct sock *owner, u32 id);
bool rkp_jobs_was_moved(struct rkp_job *job);
void rkp_jobs_close_locked(struct rkp_job *job);

#endif /* RKP_JOBS_H */
