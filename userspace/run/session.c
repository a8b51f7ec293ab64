// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/session.h"
#include "engine/spec/peers.h"
#include "run/limits.h"
#include "run/staging.h"

int rkp_session_open(struct rkp_session *session, const struct rkp_config *request)
{
	session->request = request;
	session->ranks = 2;
	for (unsigned int i = 0; i < request->nr_variants; i++) {
		struct rkp_venue *venue = &session->venues[i];

		venue->variant = &request->variants[i];
		venue->request = venue->variant->config;
		venue->index = i;
		venue->ranks = venue->request->spec.ranks;
		venue->seats = rkp_nofail(calloc(venue->ranks, sizeof(*venue->seats)));
		venue->common = rkp_unlimited;
		session->ranks = max(session->ranks, venue->ranks);
	}
	session->members = rkp_nofail(calloc(session->ranks, sizeof(*session->members)));
	session->hosts = rkp_nofail(calloc(session->ranks, sizeof(*session->hosts)));
	rkp_describe_host(&session->hosts[session->nr_hosts++]);
	return rkp_settle_venues(session);
}

void rkp_session_close(struct rkp_session *session, const struct rkp_err *farewell)
{
	rkp_session_part(session, farewell);
	for (unsigned int i = 0; i < session->request->nr_variants; i++)
		free(session->venues[i].seats);
	free(session->hosts);
	free(session->members);
}

static int seat_admits(const struct rkp_venue *venue, u32 rank, const struct rkp_spec *spec,
		       struct rkp_err *err)
{
	const struct rkp_survey *survey = &venue->seats[rank].survey;
	u32 max_message = rkp_port_at(venue, rank)->max_message;
	struct rkp_spec_error why;
	struct rkp_setup setup;

	rkp_setup_init(&setup, spec, rank, &survey->caps);
	if (spec->queue.inline_size > survey->max_inline)
		why = (struct rkp_spec_error){ RDMAKPERF_A_SPEC_INLINE_SIZE,
					       "more inline bytes than the device takes",
					       spec->queue.inline_size, survey->max_inline };
	else if (spec->size > max_message)
		why = (struct rkp_spec_error){ RDMAKPERF_A_SPEC_SIZE,
					       "more bytes than the port takes in a message",
					       spec->size, max_message };
	else if (!rkp_setup_check(&setup, spec, &survey->caps, &why))
		return 0;
	return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
}

/* Whether every rank of a variant can run @spec. */
int rkp_session_admits(const struct rkp_session *session, const struct rkp_venue *venue,
		       const struct rkp_spec *spec, struct rkp_err *err)
{
	struct rkp_spec_error why;
	struct rkp_err theirs;

	if (venue->err.outcome || session->err.outcome) {
		*err = venue->err.outcome ? venue->err : session->err;
		return -1;
	}
	if (rkp_spec_validate(spec, &why))
		return rkp_err_from_spec(&why, RKP_UNSUPPORTED, err);
	for (u32 rank = 0; rank < venue->ranks; rank++)
		if (seat_admits(venue, rank, spec, &theirs))
			return rkp_problem_at(session, rank, &theirs, err);
	return rkp_check_limits(session, venue, spec, err);
}

/* The path is the variant's own, whatever it has in @common with the others. */
static struct rkp_spec tune(const struct rkp_venue *venue, struct rkp_common common,
			    unsigned int test, unsigned int size)
{
	struct rkp_spec spec;

	common.mtu = venue->common.mtu;
	common.realtime = venue->common.realtime && venue->common.software;
	common.caps.iwarp = venue->common.caps.iwarp;
	for (u32 rank = 0; rank < 2 && !venue->err.outcome; rank++)
		common.ends[rank] = &venue->seats[rank].survey.caps;
	spec = rkp_tune(venue->request, &common, venue->request->tests[test], size);
	rkp_adapt(&spec, &venue->seats[0].survey.caps, &venue->seats[1].survey.caps);
	return spec;
}

/*
 * A spec for each variant, for the test and the case at these places in the request. So
 * that they do the same work, the defaults suit all those that can run the test at all.
 */
void rkp_session_tune(const struct rkp_session *session, unsigned int test, unsigned int size,
		      struct rkp_spec *specs)
{
	struct rkp_common shared = rkp_unlimited;
	bool takes_part[RKP_MAX_VARIANTS], crowded = false;
	unsigned int count = session->request->nr_variants;
	struct rkp_err unused;

	for (unsigned int i = 0; i < count; i++) {
		const struct rkp_venue *venue = &session->venues[i];

		specs[i] = tune(venue, venue->common, test, size);
		takes_part[i] = !rkp_session_admits(session, venue, &specs[i], &unused);
		if (!takes_part[i])
			continue;
		rkp_common_narrow(&shared, &venue->common.caps, venue->common.max_inline);
		shared.job_memory = min(shared.job_memory, venue->common.job_memory);
		shared.job_locked = min(shared.job_locked, venue->common.job_locked);
		shared.software |= venue->common.software;
		shared.lacks_device_memory |= venue->common.lacks_device_memory;
		crowded |= venue->crowded;
	}
	for (unsigned int i = 0; i < count; i++) {
		if (takes_part[i])
			specs[i] = tune(&session->venues[i], shared, test, size);
		if (crowded && specs[i].poll == RDMAKPERF_POLL_SPIN &&
		    !rkp_given(session->venues[i].request, POLL))
			specs[i].poll = RDMAKPERF_POLL_YIELD;
	}
}

/* @run is fresh. */
void rkp_session_run(struct rkp_session *session, const struct rkp_venue *venue,
		     const struct rkp_spec *spec, struct rkp_watcher *watcher, struct rkp_run *run)
{
	struct rkp_job_args order = rkp_own_order(venue, spec);
	struct json_object *body = rkp_json_object();

	rkp_json_put_u64(body, "variant", venue->index);
	rkp_json_put_bool(body, "path_check", !watcher);
	rkp_json_put(body, "spec", rkp_json_from_record(&rkp_spec_record, spec));
	rkp_group_tell(session->group, spec->ranks, RKP_MSG_RUN, body);
	rkp_run_as_hub(session->group, &order, watcher, run);
}

static void describe_setup(struct rkp_rank_info *info, const struct rkp_spec *spec, u32 rank,
			   const struct rkp_caps *caps)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (rkp_spec_validate(spec, &why))
		return;
	rkp_setup_init(&setup, spec, rank, caps);
	info->has_valid_spec = true;
	info->polls = caps->null_path ? setup.role.initiator : rkp_setup_polls(&setup);
	info->packs_source = setup.bounce_source && !setup.areas[RKP_SOURCE].staged;
	info->packs_sink = setup.bounce_sink && !setup.areas[RKP_SINK].staged;
	info->opaque_memory = setup.no_cpu_access;
	info->relaxed_ordering = setup.basic.polls_memory && caps->relaxed_ordering;
	info->describes_memory = !caps->null_path &&
				 (rkp_spec_test(spec)->takes_memory || setup.flood);
	info->send_memory = rkp_describe_memory(&setup, caps, RKP_SOURCE);
	info->recv_memory = rkp_describe_memory(&setup, caps, RKP_SINK);
}

/* Why an end does not run under its caller's CPU quota, policy or priority; else NULL. */
static const char *find_unmatched(const struct rkp_session *session, const struct rkp_venue *venue,
				  const struct rkp_spec *spec, u32 rank)
{
	const struct rkp_survey *survey = &venue->seats[rank].survey;

	if (!rkp_backend_at(venue, rank)->in_kernel)
		return NULL;
	if (survey->autogroup)
		return "a kernel thread cannot join the caller's autogroup, "
		       "which changes what nice does";
	if (!*session->hosts[session->members[rank].host].scheduling)
		return NULL;
	if (spec->poll == RDMAKPERF_POLL_SOFTIRQ || spec->poll == RDMAKPERF_POLL_WORKQUEUE)
		return "softirqs and workqueues ignore the caller's CPU quota, policy and priority";
	return NULL;
}

struct rkp_rank_info *rkp_session_endpoints(const struct rkp_session *session,
					    const struct rkp_venue *venue,
					    const struct rkp_spec *spec)
{
	struct rkp_rank_info *all;

	if (!venue->placed)
		return NULL;
	all = rkp_nofail(calloc(venue->ranks, sizeof(*all)));
	for (u32 rank = 0; rank < venue->ranks; rank++) {
		const struct rkp_survey *survey = &venue->seats[rank].survey;
		struct rkp_rank_info *info = &all[rank];

		info->port = *rkp_port_at(venue, rank);
		info->backend = rkp_backend_at(venue, rank)->name;
		info->host = session->members[rank].host;
		info->clock_step_ns = session->hosts[info->host].clock_step_ns;
		memcpy(info->cpus, survey->cpus, sizeof(info->cpus));
		info->nr_cpus = rkp_spec_nr_lanes(spec, rank);
		info->unmatched = find_unmatched(session, venue, spec, rank);
		describe_setup(info, spec, rank, &survey->caps);
	}
	return all;
}
