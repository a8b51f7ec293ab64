// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/limits.h"

enum limit {
	MODULE_MEMORY,
	RANK_MEMORY,
	HOST_MEMORY,
	AVAILABLE_MEMORY,
	LOCKED_MEMORY,
	NR_LIMITS,
};

static const char *const limit_names[NR_LIMITS] = {
	[MODULE_MEMORY] = "the module's max_memory_mb allows",
	[RANK_MEMORY] = "one rank may have a third of RAM or of its cgroup's memory limit,",
	[HOST_MEMORY] = "a run may have two thirds of RAM or of its cgroup's memory limit,",
	[AVAILABLE_MEMORY] = "other programs leave only",
	[LOCKED_MEMORY] = "the limit on locked memory (memlock, see 'ulimit -l') is",
};

static bool uses_module(const struct rkp_venue *venue, u32 rank)
{
	return rkp_backend_at(venue, rank)->in_kernel;
}

static bool has_threads(const struct rkp_session *session)
{
	return !session->request->nr_hosts && !session->request->launcher;
}

/* In bytes, or U64_MAX if it does not bind @rank. */
static u64 limit_at(const struct rkp_venue *venue, u32 rank, enum limit limit)
{
	const struct rkp_survey *survey = &venue->seats[rank].survey;

	switch (limit) {
	case MODULE_MEMORY:
		return survey->caps.max_memory ?: U64_MAX;
	case RANK_MEMORY:
		return uses_module(venue, rank) ? U64_MAX : survey->ram.total / 3;
	case HOST_MEMORY:
		return survey->ram.total / 3 * 2;
	case AVAILABLE_MEMORY:
		/* The rest is for page tables, stacks and results. */
		return survey->ram.available / 8 * 7;
	default:
		return rkp_backend_at(venue, rank) == &rkp_verbs_backend ? survey->ram.lockable :
									   U64_MAX;
	}
}

/* Whether the memory of @other counts against a limit of @rank. */
static bool shares(const struct rkp_session *session, const struct rkp_venue *venue, u32 rank,
		   u32 other, enum limit limit)
{
	if (other == rank)
		return true;
	if (limit == RANK_MEMORY || (limit == LOCKED_MEMORY && !has_threads(session)))
		return false;
	return session->members[other].host == session->members[rank].host &&
	       limit_at(venue, other, limit) != U64_MAX;
}

/*
 * Launched ranks may each have a cgroup of their own, or share one. Taking it as shared
 * may refuse a run that would fit, but never leaves one to the OOM killer.
 */
static int check_memory(const struct rkp_session *session, const struct rkp_venue *venue,
			const u64 *needs, enum limit limit, struct rkp_err *err)
{
	for (u32 rank = 0; rank < venue->ranks; rank++) {
		u64 most = limit_at(venue, rank, limit), wanted = 0;
		u64 unit = limit == LOCKED_MEMORY ? SZ_1K : SZ_1M;
		const char *unit_name = limit == LOCKED_MEMORY ? "KiB" : "MiB";
		struct rkp_err theirs;

		for (u32 other = 0; other < venue->ranks && most != U64_MAX; other++)
			if (shares(session, venue, rank, other, limit))
				wanted += needs[other];
		if (wanted <= most)
			continue;
		rkp_err_set(&theirs, RKP_ERROR, "the test needs %llu %s, and %s %llu %s",
			    DIV_ROUND_UP(wanted, unit), unit_name, limit_names[limit], most / unit,
			    unit_name);
		return rkp_problem_at(session, rank, &theirs, err);
	}
	return 0;
}

static int check_jobs(const struct rkp_session *session, const struct rkp_venue *venue,
		      const struct rkp_spec *spec, u32 rank, u32 most, struct rkp_err *err)
{
	struct rkp_err theirs;
	u32 jobs = 0;

	if (!most)
		return 0;
	for (u32 other = 0; other < venue->ranks; other++)
		if (uses_module(venue, other) &&
		    session->members[other].host == session->members[rank].host)
			jobs += rkp_spec_nr_lanes(spec, other);
	if (jobs <= most)
		return 0;
	rkp_err_set(&theirs, RKP_UNSUPPORTED,
		    "the test needs %u jobs, one for each lane of each rank, and the module runs "
		    "%u at most",
		    jobs, most);
	return rkp_problem_at(session, rank, &theirs, err);
}

int rkp_check_local_jobs(const struct rkp_session *session, const struct rkp_venue *venue,
			 struct rkp_err *err)
{
	struct rkp_place place = rkp_port_place(&rkp_null_port, 0);
	struct rkp_spec spec = rkp_small_spec(venue, venue->ranks);
	struct rkp_err unused;
	struct rkp_caps caps;

	/* Two ranks always fit, and a server has one. The survey reports a missing module. */
	if (venue->ranks <= 2 || session->request->nr_hosts || !uses_module(venue, 1) ||
	    rkp_backend_at(venue, 1)->probe(&place, &caps, &unused))
		return 0;
	spec.lanes = venue->request->spec.lanes;
	return check_jobs(session, venue, &spec, 0, caps.max_jobs, err);
}

void rkp_divide_limits(const struct rkp_session *session, struct rkp_venue *venue)
{
	struct rkp_common *common = &venue->common;

	for (enum limit limit = 0; limit < NR_LIMITS; limit++) {
		u64 *share = limit == LOCKED_MEMORY ? &common->job_locked : &common->job_memory;

		for (u32 rank = 0; rank < venue->ranks; rank++) {
			u64 most = limit_at(venue, rank, limit), jobs = 0;

			if (most == U64_MAX)
				continue;
			for (u32 other = 0; other < venue->ranks; other++)
				if (shares(session, venue, rank, other, limit))
					jobs += venue->request->spec.lanes;
			*share = min(*share, most / jobs);
		}
	}
}

int rkp_check_limits(const struct rkp_session *session, const struct rkp_venue *venue,
		     const struct rkp_spec *spec, struct rkp_err *err)
{
	u64 memory[RDMAKPERF_MAX_RANKS], locked[RDMAKPERF_MAX_RANKS];

	for (u32 rank = 0; rank < venue->ranks; rank++) {
		const struct rkp_caps *caps = &venue->seats[rank].survey.caps;
		struct rkp_setup setup;

		if (check_jobs(session, venue, spec, rank, caps->max_jobs, err))
			return -1;
		rkp_setup_init(&setup, spec, rank, caps);
		memory[rank] = rkp_setup_memory(&setup) * rkp_spec_nr_lanes(spec, rank);
		locked[rank] = rkp_locked_memory(&setup) * rkp_spec_nr_lanes(spec, rank);
	}
	for (enum limit limit = 0; limit < NR_LIMITS; limit++)
		if (check_memory(session, venue, limit == LOCKED_MEMORY ? locked : memory, limit,
				 err))
			return -1;
	return 0;
}
