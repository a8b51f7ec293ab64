// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks a point against the limits on memory and on jobs, which the ranks on one host share. */
#include "run/session.h"

enum limit {
	MODULE_MEMORY,
	RANK_MEMORY,
	HOST_MEMORY,
	AVAILABLE_MEMORY,
	LOCKED_MEMORY,
	NR_LIMITS,
};

/* Each of these is followed by an amount. */
static const char *const limit_texts[NR_LIMITS] = {
	[MODULE_MEMORY] = "the module's max_memory_mb allows",
	[RANK_MEMORY] = "one rank may have a third of RAM or of its cgroup's memory limit,",
	[HOST_MEMORY] = "a run may have two thirds of RAM or of its cgroup's memory limit,",
	[AVAILABLE_MEMORY] = "other programs leave only",
	[LOCKED_MEMORY] = "the limit on locked memory (memlock, see 'ulimit -l') is",
};

/* Returns the limit in bytes, or U64_MAX if it does not apply to @endpoint. */
static u64 get_limit(const struct rkp_endpoint *endpoint, enum limit limit)
{
	const struct rkp_ram *ram = &endpoint->attr.resources.ram;

	switch (limit) {
	case MODULE_MEMORY:
		return endpoint->attr.caps.max_memory ?: U64_MAX;
	case RANK_MEMORY:
		return endpoint->backend->in_kernel ? U64_MAX : ram->total / 3;
	case HOST_MEMORY:
		return ram->total / 3 * 2;
	case AVAILABLE_MEMORY:
		/* The rest is left for page tables, stacks and results. */
		return ram->available / 8 * 7;
	default:
		return endpoint->backend->uverbs ? ram->lockable : U64_MAX;
	}
}

/*
 * Sums @amounts over the ranks that share a limit with @rank, or counts them if it is NULL.
 * Launched ranks may or may not share a cgroup. Assuming that they do may refuse a run that would
 * fit, but never lets one trigger the OOM killer.
 */
static u64 sum_sharers(const struct rkp_session *session, const struct rkp_placement *placement,
		       u32 rank, enum limit limit, const u64 *amounts)
{
	bool one_process = !session->config->nr_hosts && !session->config->launcher;
	u64 sum = 0;

	if (limit == RANK_MEMORY || (limit == LOCKED_MEMORY && !one_process))
		return amounts ? amounts[rank] : 1;
	for (u32 other = 0; other < placement->ranks; other++)
		if (session->host_of[other] == session->host_of[rank] &&
		    get_limit(&placement->endpoints[other], limit) != U64_MAX)
			sum += amounts ? amounts[other] : 1;
	return sum;
}

static int check_jobs(const struct rkp_session *session, const struct rkp_placement *placement,
		      const struct rkp_spec *spec, u32 rank, u32 max_jobs, struct rkp_err *err)
{
	struct rkp_err theirs;
	u32 jobs = 0;

	if (!max_jobs)
		return 0;
	for (u32 other = 0; other < placement->ranks; other++)
		if (placement->endpoints[other].backend->in_kernel &&
		    session->host_of[other] == session->host_of[rank])
			jobs += rkp_spec_nr_lanes(spec, other);
	if (jobs <= max_jobs)
		return 0;
	rkp_err_set(&theirs, RKP_UNSUPPORTED,
		    "the test needs %u jobs, one for each lane of each rank, and the module runs "
		    "%u at most",
		    jobs, max_jobs);
	return rkp_session_err_at(session, rank, &theirs, err);
}

int rkp_limits_check_local_jobs(const struct rkp_session *session,
				const struct rkp_placement *placement, struct rkp_err *err)
{
	const struct rkp_backend *backend = placement->endpoints[1].backend;
	struct rkp_spec spec = rkp_probe_spec(placement, placement->ranks);
	struct rkp_place place = rkp_port_place(&rkp_null_port, 0);
	struct rkp_err unused;
	struct rkp_caps caps;

	/* Two ranks always fit, and a server is one rank. The query reports a missing module. */
	if (placement->ranks <= 2 || session->config->nr_hosts || !backend->in_kernel ||
	    backend->probe(&place, &caps, &unused))
		return 0;
	spec.lanes = placement->config->spec.lanes;
	return check_jobs(session, placement, &spec, 0, caps.max_jobs, err);
}

void rkp_limits_divide(const struct rkp_session *session, struct rkp_placement *placement)
{
	struct rkp_constraints *constraints = &placement->constraints;

	for (enum limit limit = 0; limit < NR_LIMITS; limit++) {
		for (u32 rank = 0; rank < placement->ranks; rank++) {
			u64 share = get_limit(&placement->endpoints[rank], limit);

			if (share == U64_MAX)
				continue;
			share /= sum_sharers(session, placement, rank, limit, NULL) *
				 placement->config->spec.lanes;
			if (limit == LOCKED_MEMORY)
				constraints->job_locked = min(constraints->job_locked, share);
			else
				constraints->job_memory = min(constraints->job_memory, share);
		}
	}
}

int rkp_limits_check(const struct rkp_session *session, const struct rkp_point *point,
		     struct rkp_err *err)
{
	const struct rkp_placement *placement = point->placement;
	u64 memory[RDMAKPERF_MAX_RANKS], locked[RDMAKPERF_MAX_RANKS];
	const struct rkp_spec *spec = &point->spec;
	struct rkp_setup setup;
	struct rkp_err theirs;
	int ret;

	for (u32 rank = 0; rank < placement->ranks; rank++) {
		const struct rkp_caps *caps = &placement->endpoints[rank].attr.caps;

		ret = check_jobs(session, placement, spec, rank, caps->max_jobs, err);
		if (ret)
			return ret;
		rkp_setup_init(&setup, spec, rank, caps);
		memory[rank] = rkp_setup_memory(&setup) * rkp_spec_nr_lanes(spec, rank);
		locked[rank] = rkp_setup_locked_memory(&setup) * rkp_spec_nr_lanes(spec, rank);
	}
	for (enum limit limit = 0; limit < NR_LIMITS; limit++) {
		const u64 *rank_bytes = limit == LOCKED_MEMORY ? locked : memory;
		const char *unit_name = limit == LOCKED_MEMORY ? "KiB" : "MiB";
		u64 unit = limit == LOCKED_MEMORY ? SZ_1K : SZ_1M;

		for (u32 rank = 0; rank < placement->ranks; rank++) {
			u64 allowed = get_limit(&placement->endpoints[rank], limit), needed;

			if (allowed == U64_MAX)
				continue;
			needed = sum_sharers(session, placement, rank, limit, rank_bytes);
			if (needed <= allowed)
				continue;
			rkp_err_set(&theirs, RKP_ERROR, "the test needs %llu %s, and %s %llu %s",
				    DIV_ROUND_UP(needed, unit), unit_name, limit_texts[limit],
				    allowed / unit, unit_name);
			return rkp_session_err_at(session, rank, &theirs, err);
		}
	}
	return 0;
}
