/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Rank 0's side of a session: finding the other rank, settling where to run, and running. */
#ifndef RKP_RUN_SESSION_H
#define RKP_RUN_SESSION_H

#include "run/machine.h"
#include "run/rank.h"
#include "run/survey.h"
#include "run/tune.h"

struct rkp_session {
	const struct rkp_request *request;
	struct rkp_problem problem; /* why nothing more can run */

	struct rkp_group group;
	bool joined;
	/* Without a host, rank 1 is a thread. */
	struct rkp_group local_group;
	pthread_t local_thread;

	struct rkp_host hosts[2];
	unsigned int nr_hosts;
	struct rkp_ports ports[2];
	const struct rkp_port *chosen[2];
	struct rkp_survey surveys[RKP_MAX_VARIANTS][2];
	struct rkp_common common;
};

/* @session is zeroed. Whatever the result, it needs closing. */
int rkp_session_open(struct rkp_session *session, const struct rkp_request *request);
void rkp_session_close(struct rkp_session *session, const struct rkp_problem *farewell);

/* For rkp_session_open(). The second returns -1, with the group broken. */
int rkp_session_join(struct rkp_session *session);
int rkp_session_misspoke(struct rkp_session *session);

int rkp_session_admits(const struct rkp_session *session, unsigned int variant,
		       const struct rkp_spec *spec, struct rkp_problem *problem);
void rkp_session_run(struct rkp_session *session, unsigned int variant, const struct rkp_spec *spec,
		     struct rkp_watcher *watcher, struct rkp_run *run);
struct rkp_spec rkp_session_small_spec(const struct rkp_session *session);
struct json_object *rkp_session_endpoints(const struct rkp_session *session, unsigned int variant);

#endif /* RKP_RUN_SESSION_H */
