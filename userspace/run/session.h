/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What only rank 0 does. cli/ has parsed the command line into a struct rkp_config, and three more
 * stages follow. Each uses only the values of those before it.
 *
 *   rkp_session_open()   connects and queries: a struct rkp_endpoint for each rank and variant
 *   rkp_points_expand()  expands a case: a struct rkp_point for each variant
 *   rkp_sweep()          measures: a struct rkp_result for each point
 *
 * A case is one test with one size, datatype and pair of memory kinds.
 */
#ifndef RKP_RUN_SESSION_H
#define RKP_RUN_SESSION_H

#include "run/rank.h"

#define RKP_DEFAULT_INLINE 64

/* Two ranks give up when this many pairs of ports have had no path, and one more. */
#define RKP_MAX_FAILED_PATHS 16

/* Where one rank runs one variant, and what it can do there. */
struct rkp_endpoint {
	const struct rkp_backend *backend;
	struct rkp_port port;
	u32 port_row; /* the port's index in that rank's list */
	struct rkp_endpoint_attr attr;
	struct rkp_passed_over passed_over;
};

/* A port of rank 0, and one of its peer. */
struct rkp_port_pair {
	struct rkp_port ends[2];
};

/* What the defaults of a spec must fit: the lowest limits of a set of endpoints. */
struct rkp_constraints {
	struct rkp_caps caps;
	u32 max_inline;
	u64 job_memory; /* bytes that one job may allocate */
	u64 job_locked; /* bytes that one job may pin */
	bool bare; /* the peer speaks perftest's protocol */
	bool software; /* some port has a software provider */
	bool instruction_clock; /* rank 0 is in the exact lab */
	bool no_device_memory; /* some endpoint has none */

	/* What another value of --vary implies; see rkp_constraints_add_variant(). */
	bool needs_softirq;
	bool needs_events;

	/* These, and caps.iwarp, are never shared between variants. */
	u32 mtu;
	bool realtime; /* a real-time rank shares its host with a software provider's threads */
	const struct rkp_endpoint *endpoints; /* one for each rank, or NULL if they are unknown */
};

/* The endpoints of one variant. */
struct rkp_placement {
	const struct rkp_variant *variant;
	const struct rkp_config *config; /* the variant's */
	u32 index; /* of the variant */
	struct rkp_err err; /* why the variant can run nothing */

	u32 ranks;
	struct rkp_endpoint *endpoints; /* by rank */
	struct rkp_job_args own_args; /* rank 0's, from its query; a run sets the spec */
	bool has_ports;
	bool has_port_down; /* only a flood takes such a port; the constraints are then unset */
	bool shares_cpus; /* two of its lanes poll on the same CPU */
	struct rkp_constraints constraints;

	struct rkp_port_pair failed_paths[RKP_MAX_FAILED_PATHS]; /* earlier choices of two ranks */
	u32 nr_failed_paths;
	struct rkp_dead_pairs dead_pairs;
};

struct rkp_session {
	const struct rkp_config *config;
	struct rkp_err err; /* why nothing more can run */
	struct rkp_group *group; /* NULL until it is connected */
	struct rkp_group own_group; /* which @group points to, unless the launcher has it */

	struct rkp_perftest_peer *perftest; /* NULL unless the peer speaks perftest's protocol */
	u32 ranks; /* of the largest variant */
	u32 *host_of; /* by rank: an index into @hosts, where 0 is this host */
	struct rkp_host *hosts;
	u32 nr_hosts;

	struct rkp_placement placements[RKP_MAX_VARIANTS];
};

/* One spec on one set of endpoints. */
struct rkp_point {
	struct rkp_spec spec;
	const struct rkp_placement *placement;
	const struct rkp_point *baseline; /* the point that it is compared with, or NULL */
	const struct rkp_datatype *datatype; /* or NULL */
	bool valid; /* the spec has passed rkp_spec_validate() */
	struct rkp_err err; /* why it cannot run */
};

/* endpoint.c */

/*
 * @session must be zeroed, and needs closing even if this fails. A variant that cannot run is no
 * failure: its placement has the error.
 */
int rkp_session_open(struct rkp_session *session, const struct rkp_config *config);
void rkp_session_close(struct rkp_session *session, const struct rkp_err *status);
/* Moves two ranks, whose ports have no path, to the next best pair. Fails if there is none. */
int rkp_session_choose_again(struct rkp_session *session, struct rkp_placement *placement);
/* Returns how many lower ranks are on the host of @rank. */
u32 rkp_session_local_rank(const struct rkp_session *session, u32 rank);
bool rkp_config_has_flood(const struct rkp_config *config);
/* Copies @theirs to @err, and says where it happened unless @rank is on this host. */
int rkp_session_err_at(const struct rkp_session *session, u32 rank, const struct rkp_err *theirs,
		       struct rkp_err *err);
/* Returns a spec for one small message to each peer, on QPs connected as in the tests. */
struct rkp_spec rkp_probe_spec(const struct rkp_placement *placement, u32 ranks);

/* exchange.c: runs one round of @point into a newly initialized @run. @watcher may be NULL. */
void rkp_session_run(struct rkp_session *session, const struct rkp_point *point, bool path_check,
		     struct rkp_watcher *watcher, struct rkp_run *run);

/* perftest.c: the session of an ib_* command with a peer that speaks perftest's protocol */

/* Chooses the placement's port among the @local ones, and returns the peer's @mtu. */
int rkp_perftest_open(struct rkp_session *session, struct rkp_placement *placement,
		      const struct rkp_ports *local, u32 *mtu);
void rkp_perftest_close(struct rkp_session *session);
const char *rkp_perftest_name(const struct rkp_session *session); /* NULL without such a peer */
void rkp_perftest_fit_spec(struct rkp_spec *spec);
/* Returns the rank of this end's job, which is 0 if it sends first. */
u32 rkp_perftest_rank(const struct rkp_config *config, const struct rkp_spec *spec);
/* This takes the place of rkp_session_run(), and is called for each size in turn. */
void rkp_perftest_run(struct rkp_session *session, const struct rkp_point *point,
		      struct rkp_watcher *watcher, struct rkp_run *run);

/* choose.c */

/* In each pair, the first is for rank 0 and the second for its peer. Neither list is empty. */
struct rkp_port_choice {
	struct rkp_port_list ports[2];
	const struct rkp_port_selector *selectors;
	const char *names[2]; /* for messages: "this machine" */
	const u8 *control_ip; /* the peer's address on the control network; NULL if it is here */
	struct rkp_route (*route_to)(const u8 *ip);
	const struct rkp_port_pair *failed; /* the probe found no path between these */
	u32 nr_failed;
	u16 pkey;
	bool needs_ip;
};

/* Points @chosen[0] and @chosen[1] at the best pair of ports and GIDs. */
int rkp_ports_choose(const struct rkp_port_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err);

/* Returns a port of @end that is down, if the selector leaves it no active one; or else NULL. */
const struct rkp_port *rkp_ports_find_down(const struct rkp_port_choice *choice, int end);
/* Lists the ports of @end that are not @chosen. Unless @all, it lists only the faster ones. */
void rkp_ports_list_passed_over(const struct rkp_port_choice *choice,
				const struct rkp_port *const *chosen, int end, bool all,
				struct rkp_passed_over *list);

/* limits.c: the limits on memory and on jobs, which the ranks on a host share */

/* This runs before the query, which could itself exceed the module's limit on jobs. */
int rkp_limits_check_local_jobs(const struct rkp_session *session,
				const struct rkp_placement *placement, struct rkp_err *err);
/* Sets the placement's constraints on the memory of one job. */
void rkp_limits_divide(const struct rkp_session *session, struct rkp_placement *placement);
int rkp_limits_check(const struct rkp_session *session, const struct rkp_point *point,
		     struct rkp_err *err);

/* path_check.c: sets session->err unless full-size packets pass between the endpoints. */
int rkp_session_check_paths(struct rkp_session *session);
/* Appends " from A port 1 to B port 1" for each pair of ports that was given up. */
void rkp_append_failed_paths(const struct rkp_placement *placement, struct rkp_err *err);

/* pair_probe.c: runs @spec on each pair, and fills in @matrix with enum rkp_pair_state. */
void rkp_session_probe_pairs(struct rkp_session *session, const struct rkp_placement *placement,
			     const struct rkp_spec *spec, u8 *matrix);

/* dead_pairs.c */

/* Fills in placement->dead_pairs. If there are any, it names them ahead of the text in @err. */
void rkp_session_find_dead_pairs(struct rkp_session *session, struct rkp_placement *placement,
				 struct rkp_err *err);
/* Both arrays are by rank. @port_of has the lowest rank that is on the same port. */
void rkp_dead_pairs_find_suspects(struct rkp_dead_pairs *pairs, const u32 *port_of,
				  const bool *is_down);

/* points.c */

/* Returns the complete spec of case @index of @test. */
struct rkp_spec rkp_case_spec(const struct rkp_config *config,
			      const struct rkp_constraints *constraints, u32 test,
			      unsigned int index);
/* Fills in one of @points for each variant. @index counts the cases of all tests. */
void rkp_points_expand(const struct rkp_session *session, unsigned int index,
		       struct rkp_point *points);
/* Sets point->valid and point->err. */
int rkp_point_check(const struct rkp_session *session, struct rkp_point *point);

/* defaults.c */

void rkp_constraints_init(struct rkp_constraints *constraints);
void rkp_constraints_add_caps(struct rkp_constraints *constraints, const struct rkp_caps *caps,
			      u32 max_inline);
bool rkp_constraints_add_variant(struct rkp_constraints *constraints, const struct rkp_spec *spec);
/* Returns how the QPs are connected. */
struct rkp_conn_params rkp_default_conn(const struct rkp_config *config,
					const struct rkp_constraints *constraints);
/* Fills in whatever the user did not set, and changes nothing else. */
void rkp_spec_set_defaults(struct rkp_spec *spec, const struct rkp_config *config,
			   const struct rkp_constraints *constraints, bool has_size);
/* Chooses atomic emulation and the registration method, which may differ between variants. */
void rkp_spec_set_methods(struct rkp_spec *spec, const struct rkp_caps *client,
			  const struct rkp_caps *server);
u64 rkp_setup_locked_memory(const struct rkp_setup *setup);

/* quirks.c */

/* Returns the quirks of @caps that bear on @setup, which is that of @rank. */
u32 rkp_quirks_used(const struct rkp_setup *setup, const struct rkp_spec *spec, u32 rank,
		    const struct rkp_caps *caps);
/* Adds the device whose inline data was wrong to run->err. */
void rkp_point_append_inline_sender(const struct rkp_point *point, struct rkp_run *run);

/* reproduce.c: adds to run->err the layouts of the failed message, and how to repeat it. */
void rkp_append_quoted(const char *word, struct rkp_err *err);
void rkp_point_append_reproducer(const struct rkp_point *point, struct rkp_run *run);

#endif /* RKP_RUN_SESSION_H */
