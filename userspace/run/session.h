/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Rank 0's side of a session: finding the other ranks, settling where to run, and running. */
#ifndef RKP_RUN_SESSION_H
#define RKP_RUN_SESSION_H

#include "run/machine.h"
#include "run/rank.h"
#include "run/survey.h"
#include "run/tune.h"

/* Where one rank runs one variant, and what it can do there. */
struct rkp_seat {
	struct rkp_port port;
	u32 row; /* of the port, in that rank's list */
	struct rkp_survey survey;
};

/* Where a variant runs. */
struct rkp_venue {
	const struct rkp_variant *variant;
	const struct rkp_config *request; /* the variant's */
	unsigned int index; /* of the variant */
	struct rkp_err err; /* why it can run nothing */

	u32 ranks;
	struct rkp_seat *seats;
	bool placed; /* the seats have their ports */
	struct rkp_common common; /* to its seats */
	bool crowded; /* two of its threads have one CPU */
};

struct rkp_member {
	u32 host; /* an index into the session's */
	u32 slot; /* how many ranks may have taken CPUs there before it */
	pthread_t thread; /* if it is one */
};

struct rkp_session {
	const struct rkp_config *request;
	struct rkp_err err; /* why nothing more can run */

	u32 ranks; /* of the largest variant */
	struct rkp_member *members; /* by rank */
	struct rkp_host *hosts;
	u32 nr_hosts;
	struct rkp_group *group; /* NULL until it is joined */
	struct rkp_group own_group; /* unless the launcher keeps it */

	struct rkp_venue venues[RKP_MAX_VARIANTS];
};

static inline const struct rkp_backend *rkp_backend_at(const struct rkp_venue *venue, u32 rank)
{
	return venue->variant->backends[!!rank];
}

static inline const struct rkp_port *rkp_port_at(const struct rkp_venue *venue, u32 rank)
{
	return rkp_backend_at(venue, rank)->no_device ? &rkp_null_port : &venue->seats[rank].port;
}

/* @session is zeroed. Whatever the result, it needs closing. */
int rkp_session_open(struct rkp_session *session, const struct rkp_config *request);
void rkp_session_close(struct rkp_session *session, const struct rkp_err *farewell);

void rkp_session_tune(const struct rkp_session *session, unsigned int test, unsigned int size,
		      struct rkp_spec *specs);
int rkp_session_admits(const struct rkp_session *session, const struct rkp_venue *venue,
		       const struct rkp_spec *spec, struct rkp_err *err);
void rkp_session_run(struct rkp_session *session, const struct rkp_venue *venue,
		     const struct rkp_spec *spec, struct rkp_watcher *watcher, struct rkp_run *run);
struct rkp_rank_info *rkp_session_endpoints(const struct rkp_session *session,
					    const struct rkp_venue *venue,
					    const struct rkp_spec *spec);

/* In join.c. The last two return -1, with the session's problem set. */
int rkp_session_join(struct rkp_session *session);
void rkp_session_part(struct rkp_session *session, const struct rkp_err *farewell);
int rkp_session_lost(struct rkp_session *session);
int rkp_session_misspoke(struct rkp_session *session, u32 rank);

/* In venue.c. */
int rkp_settle_venues(struct rkp_session *session);
struct rkp_spec rkp_small_spec(const struct rkp_venue *venue, u32 ranks);
struct rkp_job_args rkp_own_order(const struct rkp_venue *venue, const struct rkp_spec *spec);
int rkp_problem_at(const struct rkp_session *session, u32 rank, const struct rkp_err *theirs,
		   struct rkp_err *err);

#endif /* RKP_RUN_SESSION_H */
