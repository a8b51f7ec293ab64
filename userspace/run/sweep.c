// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Measures every point of a config, round by round, and hands the results to the report. */
#include <signal.h>

#include "engine/verify/payload.h"
#include "backends/memory/memory.h"
#include "run/session.h"

/* With --precision, these rounds come first, and serve only to find how much rounds vary. */
#define PILOT_ROUNDS 8

/* A job publishes its counters this often when there are intervals. */
#define SNAPSHOT_NS (5 * NSEC_PER_MSEC)

/* This is several of RCU's grace periods, and a whole number of ticks at any usual HZ. */
#define SETTLE_NS (40 * NSEC_PER_MSEC)

/* Only the first case lists more dead pairs than this, since each takes 1 KiB of memory. */
#define MAX_REPEATED_DEAD_PAIRS 10000

struct sweep {
	const struct rkp_config *config;
	struct rkp_report *report;
	FILE *live;
	struct rkp_session session;
	struct rkp_progress progress;
	u64 random;

	/* These are for the current case, by variant. */
	struct rkp_point points[RKP_MAX_VARIANTS];
	struct rkp_result results[RKP_MAX_VARIANTS];

	/* These are for the current run. */
	struct rkp_watcher watcher;
	struct rkp_result *result;
	struct rkp_interval_state interval_state;
	struct rkp_histogram histogram;
};

static struct rkp_memory_info memory_info(const struct rkp_setup *setup, enum rkp_area_id id,
					  const struct rkp_endpoint_attr *attr)
{
	const struct rkp_area *area = &setup->areas[id];
	enum rdmakperf_provider allocator = rkp_caps_allocator(&attr->caps, area->memory);
	struct rkp_memory_info info = {
		.transfer = RKP_TRANSFER_DIRECT,
		.kind = rkp_memory_names[area->memory],
		.allocator = rkp_allocator_names[allocator],
	};

	/* Memory that has no allocator was refused, and so took no path. */
	if (!area->bytes ||
	    (allocator == RDMAKPERF_PROVIDER_HOST && rkp_memory_needs_allocator(area->memory)))
		info.transfer = RKP_TRANSFER_NONE;
	else if (rkp_setup_copies(setup, id) || area->staged)
		info.transfer = area->no_cpu_map ? RKP_TRANSFER_STAGED : RKP_TRANSFER_BOUNCED;
	if (allocator != RDMAKPERF_PROVIDER_CUDA)
		return info;
	info.gpu = attr->gpu;
	if (info.transfer == RKP_TRANSFER_DIRECT)
		info.registration = attr->caps.peermem ? "peermem" : "dma-buf";
	return info;
}

static void fill_rank_info(const struct rkp_session *session, const struct rkp_point *point,
			   u32 rank, struct rkp_rank_info *info)
{
	const struct rkp_endpoint *endpoint = &point->placement->endpoints[rank];
	const struct rkp_host *host = &session->hosts[session->host_of[rank]];
	const struct rkp_caps *caps = &endpoint->attr.caps;
	const struct rkp_spec *spec = &point->spec;
	const struct rkp_test *test = rkp_spec_test(spec);
	struct rkp_setup setup;

	info->port = endpoint->port;
	info->driver = endpoint->attr.driver;
	info->passed_over = endpoint->passed_over;
	info->backend = endpoint->backend->name;
	info->host = session->host_of[rank];
	info->clock_step_ns = host->clock_step_ns;
	info->instruction_clock = host->instruction_clock;
	memcpy(info->cpus, endpoint->attr.cpus.cpus, sizeof(info->cpus));
	info->nr_cpus = rkp_spec_nr_lanes(spec, rank);
	if (endpoint->backend->in_kernel && endpoint->attr.resources.autogroup)
		info->unmatched = "a kernel thread cannot join the caller's autogroup, "
				  "which changes what nice does";
	else if (endpoint->backend->in_kernel && *host->scheduling &&
		 (spec->poll == RDMAKPERF_POLL_SOFTIRQ || spec->poll == RDMAKPERF_POLL_WORKQUEUE))
		info->unmatched = "softirqs and workqueues ignore "
				  "the caller's CPU quota, policy and priority";
	info->has_valid_spec = point->valid;
	if (!point->valid)
		return;

	rkp_setup_init(&setup, spec,
		       session->perftest ? rkp_perftest_rank(session->config, spec) : rank, caps);
	info->polls = setup.role.initiator ||
		      (rkp_setup_polls(&setup) && !endpoint->backend->no_device);
	info->packs_source = setup.bounce_source && !setup.areas[RKP_SOURCE].staged;
	info->packs_sink = setup.bounce_sink && !setup.areas[RKP_SINK].staged;
	info->quirks = rkp_quirks_used(&setup, spec, rank, caps);
	info->quirks_driver = caps->driver;
	info->opaque_memory = setup.no_cpu_access;
	info->relaxed_ordering = setup.basic.polls_memory && caps->relaxed_ordering;
	info->describes_memory = !caps->null_path && test->takes_memory &&
				 (test->basic || test->random_layouts || rkp_spec_stages(spec) ||
				  rkp_spec_needs_allocator(spec));
	info->send_memory = memory_info(&setup, RKP_SOURCE, &endpoint->attr);
	info->recv_memory = memory_info(&setup, RKP_SINK, &endpoint->attr);
}

static void release_results(struct sweep *sweep)
{
	for (unsigned int i = 0; i < sweep->config->nr_variants; i++)
		rkp_result_release(&sweep->results[i]);
}

static void end_interval(struct sweep *sweep, const struct rkp_counters *now)
{
	struct rkp_observer *observer = sweep->config->observer;
	struct rkp_result *result = sweep->result;
	struct rkp_interval interval;

	if (!rkp_result_add_interval(result, &sweep->interval_state, now,
				     result->histogram ? &sweep->histogram : NULL, &interval))
		return;
	rkp_progress_clear(&sweep->progress);
	if (observer) {
		observer->interval(observer, result, &interval);
		return;
	}
	rkp_print_interval(result, &interval, sweep->live);
	/* An endless run would otherwise go on after a reader such as "head" has exited. */
	if (fflush(sweep->live) && errno == EPIPE && !result->spec.iterations &&
	    !result->spec.duration_ns && !rkp_interrupted())
		raise(SIGINT);
}

static u64 show_progress(struct rkp_watcher *watcher, struct rkp_rank *rank)
{
	struct sweep *sweep = container_of(watcher, struct sweep, watcher);
	const struct rkp_counters *now = &rank->status.counters;
	const struct rkp_result *result = sweep->result;

	rkp_progress_show(&sweep->progress, result, now);
	if (!result->spec.interval_ns)
		return 0;
	/* The last interval waits for the final counters. */
	if (rank->status.state < RDMAKPERF_STATE_SENT &&
	    !rkp_interval_remaining(&sweep->interval_state, &result->spec, now) &&
	    (!result->histogram || !rkp_rank_read_histogram(rank, &sweep->histogram)))
		end_interval(sweep, now);
	return rkp_interval_remaining(&sweep->interval_state, &result->spec, now) + SNAPSHOT_NS;
}

/*
 * The kernel frees the last run's resources later, in the background, and an instruction clock
 * would count that in the next run. That clock skips idle time, so the wait costs nothing. It ends
 * at a round time, so that the timer's interrupts fall alike in every run.
 */
static void wait_for_deferred_work(void)
{
	u64 end_ns = ALIGN(rkp_clock_ns() + SETTLE_NS, SETTLE_NS);
	const struct timespec end = { (time_t)(end_ns / NSEC_PER_SEC),
				      (long)(end_ns % NSEC_PER_SEC) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

/* A port that went down between two rounds makes the next one fail as it opens the device. */
static bool may_have_dead_pairs(const struct rkp_run *run)
{
	const struct rkp_error *error;

	if (!run->matrix || run->err.outcome != RKP_ERROR || !run->failed_rank)
		return false;
	error = &run->failed_rank->error;
	return !error->cause || error->step == RDMAKPERF_STEP_OPEN_DEVICE ||
	       rkp_error_is_on_path(error);
}

static void run_point(struct sweep *sweep, const struct rkp_point *point, struct rkp_result *result)
{
	struct rkp_session *session = &sweep->session;
	const struct rkp_spec *spec = &point->spec;
	bool is_passive = session->perftest && rkp_perftest_is_passive(session->config);
	struct rkp_run run;

	if (session->hosts[0].instruction_clock)
		wait_for_deferred_work();
	rkp_run_init(&run, spec);
	run.histogram = result->histogram ? &sweep->histogram : NULL;
	sweep->result = result;
	memset(&sweep->interval_state, 0, sizeof(sweep->interval_state));
	if (session->perftest)
		rkp_perftest_run(session, point, &sweep->watcher, &run);
	else
		rkp_session_run(session, point, false, &sweep->watcher, &run);
	if (spec->interval_ns)
		end_interval(sweep, &run.ranks[0].counters);

	if (may_have_dead_pairs(&run))
		rkp_session_find_dead_pairs(session, &session->placements[point->placement->index],
					    &run.err);

	/* No single rank can detect an unseen fault, or the loss of every message. */
	if (!run.err.outcome && spec->inject)
		rkp_err_set(&run.err, RKP_ERROR,
			    "the injected fault was not seen: message %llu was lost, or the run "
			    "ended before it; set the count with -n",
			    spec->inject_at);
	else if (!run.err.outcome && !rkp_run_delivered(&run) && !is_passive)
		rkp_err_set(&run.err, RKP_ERROR,
			    spec->margin_ns ? "no message completed between the margins" RKP_HINT
					      "raise -D" :
					      "every message was lost" RKP_HINT
					      "check the link and the path's MTU");
	else if (run.failed_rank && run.failed_rank->error.cause == RDMAKPERF_CAUSE_INLINE)
		rkp_point_append_inline_sender(point, &run);
	else if (run.err.outcome == RKP_FAILED && rkp_spec_test(spec)->random_layouts)
		rkp_point_append_reproducer(point, &run);
	rkp_result_add_run(result, &run);

	/* The other points are still worth measuring after wrong data, but not after an error. */
	if (run.err.outcome == RKP_ERROR || run.err.outcome == RKP_INTERRUPTED)
		session->err = run.err;
	else if (rkp_interrupted())
		rkp_err_set(&session->err, RKP_INTERRUPTED, "interrupted");
	rkp_run_release(&run);
}

static void run_rounds(struct sweep *sweep, u32 rounds)
{
	unsigned int count = sweep->config->nr_variants, order[RKP_MAX_VARIANTS] = {};
	struct rkp_observer *observer = sweep->config->observer;

	for (unsigned int i = 0; i < count; i++) {
		const struct rkp_point *point = &sweep->points[i];
		const struct rkp_placement *placement = point->placement;
		struct rkp_result *result = &sweep->results[i];

		*result = (struct rkp_result){
			.spec = point->spec,
			.backend = placement->variant->name,
			.varied = placement->variant->varied,
			.datatype = point->datatype ? point->datatype->name : NULL,
			.peer = rkp_perftest_name(&sweep->session),
			.planned_rounds = rounds,
		};
		if (point->baseline)
			result->baseline = &sweep->results[point->baseline->placement->index];
		if (!sweep->progress.done || placement->dead_pairs.count <= MAX_REPEATED_DEAD_PAIRS)
			result->dead_pairs = &placement->dead_pairs;
		if (placement->has_ports) {
			result->info = rkp_nofail(calloc(point->spec.ranks, sizeof(*result->info)));
			for (u32 rank = 0; rank < placement->ranks; rank++)
				fill_rank_info(&sweep->session, point, rank, &result->info[rank]);
		}
		rkp_result_init(result);
		result->err = point->err;
		if (observer && !point->err.outcome)
			observer->point_start(observer, &sweep->session, result);
	}

	for (u32 round = 0; round < rounds; round++) {
		/* Each round shuffles the variants, so that drift favours none of them. */
		for (unsigned int i = 0; i < count; i++) {
			unsigned int other = rkp_mix(sweep->random++) % (i + 1);

			order[i] = order[other];
			order[other] = i;
		}
		for (unsigned int i = 0; i < count && !sweep->session.err.outcome; i++)
			if (!sweep->results[order[i]].err.outcome)
				run_point(sweep, &sweep->points[order[i]],
					  &sweep->results[order[i]]);
	}
}

/* Returns the rounds that the noisiest comparison needs, or 0 if a pilot run went wrong. */
static u32 rounds_after_pilot(struct sweep *sweep)
{
	u32 rounds = 0;

	for (unsigned int i = 0; i < sweep->config->nr_variants; i++) {
		const struct rkp_result *pilot = &sweep->results[i];

		if (pilot->baseline && pilot->err.outcome == RKP_UNSUPPORTED)
			continue;
		if (pilot->err.outcome || pilot->nr_rounds < PILOT_ROUNDS)
			return 0;
		if (pilot->baseline)
			rounds = max(rounds,
				     rkp_result_rounds_needed(pilot, sweep->config->precision));
	}
	if (rounds == RKP_MAX_PRECISION_ROUNDS)
		rkp_report_warn(sweep->report,
				"%s is too noisy for --precision within %u rounds; "
				"try longer ones, with -D",
				rkp_test_names[sweep->points[0].spec.test],
				RKP_MAX_PRECISION_ROUNDS);
	return rounds;
}

static void measure_points(struct sweep *sweep)
{
	const struct rkp_config *config = sweep->config;
	u32 rounds = config->rounds;

	/* The rounds are fixed in advance, because stopping at a narrow interval would bias it. */
	if (config->precision) {
		run_rounds(sweep, PILOT_ROUNDS);
		rounds = rounds_after_pilot(sweep);
		/* If the pilot went wrong, its results are the ones to report. */
		if (rounds)
			release_results(sweep);
	}
	if (rounds)
		run_rounds(sweep, rounds);

	for (unsigned int i = 0; i < config->nr_variants; i++) {
		struct rkp_result *result = &sweep->results[i];

		if (!result->err.outcome && result->nr_rounds < result->planned_rounds)
			rkp_err_set(&result->err, RKP_INTERRUPTED, "%s",
				    rkp_interrupted() ? "interrupted" :
							"another variant had an error");
	}
}

/* A run that passes on other ports must not hide a broken link. */
static void warn_of_failed_paths(struct sweep *sweep)
{
	for (unsigned int i = 0; i < sweep->config->nr_variants; i++) {
		const struct rkp_placement *placement = &sweep->session.placements[i];
		struct rkp_err paths = {};

		if (!placement->nr_failed_paths)
			continue;
		rkp_append_failed_paths(placement, &paths);
		rkp_report_warn(sweep->report,
				"there is no RDMA path%s, so other ports were chosen", paths.text);
	}
}

/* If perf fails, the results that were measured stay, and the sweep ends. */
static void profile_points(struct sweep *sweep)
{
	struct rkp_session *session = &sweep->session;
	struct rkp_err err;

	for (unsigned int i = 0; i < sweep->config->nr_variants && !session->err.outcome; i++) {
		struct rkp_result *result = &sweep->results[i];

		if (result->err.outcome ||
		    !rkp_profile_point(session, &sweep->points[i], result, &err))
			continue;
		if (err.outcome == RKP_FAILED)
			result->err = err;
		else
			rkp_err_set(&session->err,
				    err.outcome == RKP_INTERRUPTED ? err.outcome : RKP_ERROR, "%s",
				    err.text);
	}
}

void rkp_sweep(const struct rkp_config *config, struct rkp_report *report, FILE *live,
	       struct rkp_err *status)
{
	struct sweep *sweep = rkp_nofail(calloc(1, sizeof(*sweep)));
	unsigned int nr_cases = rkp_config_count_cases(config);
	struct rkp_observer *observer = config->observer;
	struct rkp_session *session = &sweep->session;
	int ret;

	sweep->config = config;
	sweep->report = report;
	sweep->live = live;
	sweep->random = (u64)config->spec.seed << 32;
	sweep->watcher.progress = show_progress;
	rkp_progress_init(&sweep->progress, nr_cases);
	rkp_report_set_planned(report, nr_cases * (config->nr_variants / config->nr_compared));
	for (unsigned int i = 0; i < config->nr_compared; i++)
		rkp_report_add_variant(report, config->variants[i].name,
				       config->variants[i].varied);

	ret = rkp_session_open(session, config);
	if (!ret && !session->perftest)
		ret = rkp_session_check_paths(session);
	if (!ret)
		warn_of_failed_paths(sweep);
	for (u32 i = 0; i < session->nr_hosts; i++)
		rkp_report_add_host(report, &session->hosts[i]);

	/* If the session did not open, every point still gets a result that says why. */
	for (unsigned int index = 0; index < nr_cases && (ret || !session->err.outcome); index++) {
		rkp_points_expand(session, index, sweep->points);
		measure_points(sweep);
		if (config->profile)
			profile_points(sweep);
		sweep->progress.done++;
		rkp_report_add_results(report, sweep->results, config->nr_variants);
		if (!ret)
			rkp_progress_log_case(&sweep->progress, report, config->nr_variants);
		for (unsigned int i = 0; i < config->nr_variants && observer; i++) {
			rkp_progress_clear(&sweep->progress);
			observer->point_done(observer, session, &sweep->results[i]);
		}
		release_results(sweep);
	}
	rkp_progress_clear(&sweep->progress);

	/* An error between two cases is in no result. */
	rkp_report_conclude(report, &session->err, status);
	if (observer)
		observer->sweep_done(observer, session, status);
	rkp_session_close(session, status);
	free(sweep);
}
