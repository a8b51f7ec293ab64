// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the cases of the selftest, one job at a time, and outlasts a driver that hangs. */
#include <fnmatch.h>
#include <poll.h>

#include "report/cases.h"
#include "run/selftest.h"
#include "run/session.h"

#define POLL_MS 100

/*
 * A case times out its own waits, but not a verb that never returns. It is given up after this
 * many time-outs and this long for the verbs themselves, which the largest queues multiply.
 */
#define TIMEOUTS_PER_CASE 5
#define VERBS_NS (10 * NSEC_PER_SEC)
#define LARGE_FACTOR 10
#define STOP_NS (2 * NSEC_PER_SEC)

/* Where one back end runs its cases. */
struct target {
	const struct rkp_backend *backend;
	struct rkp_port port;
	struct rkp_place place;
	struct rkp_err err; /* why it can run none */
};

static bool any_pattern(const char *patterns, const char *name, bool whole)
{
	for (char *rest = strdupa(patterns ?: ""), *each; (each = strsep(&rest, ","));) {
		size_t length = strlen(each);

		if (!strcmp(each, name))
			return true;
		/* The first words of a name stand for all the cases that start with them. */
		if (!whole && (!fnmatch(each, name, 0) ||
			       (!strncmp(each, name, length) && name[length] == '.')))
			return true;
	}
	return false;
}

bool rkp_case_matches(const char *patterns, const struct rkp_st_case *c)
{
	return any_pattern(patterns, c->name, false);
}

bool rkp_case_is_chosen(const struct rkp_case_filter *filter, const struct rkp_st_case *c)
{
	if (rkp_case_matches(filter->skip, c))
		return false;
	if (c->needs & ST_RISKY && !filter->risky)
		return any_pattern(filter->only, c->name, true);
	return !filter->only || rkp_case_matches(filter->only, c);
}

static int choose_target(const struct rkp_config *config, const struct rkp_variant *variant,
			 struct target *target)
{
	const struct rkp_port_selector selectors[] = { variant->selectors[0],
						       variant->selectors[0] };
	struct rkp_ports *ports = rkp_nofail(calloc(1, sizeof(*ports)));
	struct rkp_port_choice choice = {
		.selectors = selectors,
		.names = { "this machine", "this machine" },
		.route_to = rkp_route_to,
		.pkey = config->pkey,
	};
	const struct rkp_port *chosen[2];
	struct rkp_caps caps;
	int ret;

	target->backend = variant->backends[0];
	ret = rkp_ports_query(target->backend, selectors[0].device, config->pkey, NULL, ports,
			      &target->err);
	if (ret)
		goto out_free;
	choice.ports[0] = (struct rkp_port_list){ ports->rows, ports->count };
	choice.ports[1] = choice.ports[0];
	ret = rkp_ports_choose(&choice, chosen, &target->err);
	if (ret)
		goto out_free;

	target->port = *chosen[0];
	target->place = rkp_port_place(&target->port, 0);
	rkp_cpus_choose(target->port.device, 0, 1, &target->place.cpu);
	ret = target->backend->probe(&target->place, &caps, &target->err);
out_free:
	free(ports);
	return ret;
}

/* Waits for the job's end, for up to @limit_ns in which this process has run. */
static int wait_for_end(const struct target *target, struct rkp_handle *handle, u64 limit_ns,
			bool interruptible, struct rkp_status *status, struct rkp_st_result *result)
{
	struct pollfd news = { .fd = handle->fd, .events = POLLIN };

	for (u64 waited_ns = 0;;) {
		int ret = target->backend->cases->status(handle, status, result);

		if (ret || status->state == RDMAKPERF_STATE_STOPPED)
			return ret;
		if (waited_ns >= limit_ns || (interruptible && rkp_interrupted()))
			return 0;
		if (!poll(&news, 1, POLL_MS))
			waited_ns += POLL_MS * NSEC_PER_MSEC;
	}
}

static void judge(const struct rkp_status *status, const struct rkp_st_result *result,
		  struct rkp_err *err)
{
	if (result->verdict == RDMAKPERF_VERDICT_PASSED)
		*err = (struct rkp_err){};
	else if (result->verdict == RDMAKPERF_VERDICT_FAILED)
		rkp_err_set(err, RKP_FAILED, "%s", result->reason);
	else if (result->verdict == RDMAKPERF_VERDICT_UNSUPPORTED)
		rkp_err_set(err, RKP_UNSUPPORTED, "%s", result->reason);
	else if (status->error.cause == RDMAKPERF_CAUSE_SYSTEM)
		rkp_err_errno(err, -(int)status->error.code, "%s", result->reason);
	else if (status->error.cause == RDMAKPERF_CAUSE_REMOVED)
		rkp_err_set(err, RKP_ERROR, "the device was removed");
	else if (rkp_interrupted())
		rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	else
		rkp_err_set(err, RKP_ERROR, "the job was stopped");
}

static void run_case(struct target *target, const struct rkp_st_case *c, u64 timeout_ns,
		     struct rkp_err *err)
{
	u64 limit_ns = TIMEOUTS_PER_CASE * timeout_ns +
		       VERBS_NS * (c->needs & ST_LARGE ? LARGE_FACTOR : 1);
	const struct rkp_backend *backend = target->backend;
	struct rkp_st_result result = {};
	struct rkp_status status = {};
	struct rkp_handle *handle;
	bool hung;
	int ret;

	handle = backend->cases->open(c, &target->place, timeout_ns, err);
	if (!handle)
		return;
	ret = wait_for_end(target, handle, limit_ns, true, &status, &result);
	hung = status.state != RDMAKPERF_STATE_STOPPED && !rkp_interrupted();
	if (!ret && status.state != RDMAKPERF_STATE_STOPPED) {
		backend->stop(handle);
		ret = wait_for_end(target, handle, STOP_NS, false, &status, &result);
	}

	if (ret)
		*err = handle->err;
	else if (hung && result.verdict != RDMAKPERF_VERDICT_FAILED)
		rkp_err_set(err, RKP_FAILED,
			    "expected every verb to return, got no end %sin %llu s",
			    result.verdict ? "of the teardown " : "", limit_ns / NSEC_PER_SEC);
	else
		judge(&status, &result, err);
	backend->cases->close(handle);
}

static void format_command(const struct rkp_config *config, const struct target *target,
			   const struct rkp_st_case *c, char *text, size_t size)
{
	const struct rkp_port *port = &target->port;
	struct rkp_err device = {};

	rkp_append_quoted(port->device, &device);
	*text = '\0';
	rkp_strcatf(text, size, "rdmakperf selftest --only %s --backend %s", c->name,
		    target->backend->name);
	if (*port->device)
		rkp_strcatf(text, size, " -d %s -i %u -x %u", device.text, port->port,
			    port->gid_index);
	if (config->pkey)
		rkp_strcatf(text, size, " --pkey %#x", config->pkey);
	if (rkp_given(config, TIMEOUT_NS))
		rkp_strcatf(text, size, " --timeout %g",
			    (double)config->spec.timeout_ns / NSEC_PER_SEC);
}

static void add_case(const struct rkp_config *config, struct target *target,
		     const struct rkp_st_case *c, struct rkp_report *report)
{
	struct rkp_case_result result = {
		.c = c,
		.backend = target->backend->name,
		.port = &target->port,
		.status = target->err,
	};
	u64 start_ns = rkp_clock_ns();

	format_command(config, target, c, result.command, sizeof(result.command));
	if (!target->err.outcome) {
		rkp_show_running_case(&result);
		run_case(target, c, config->spec.timeout_ns, &result.status);
		result.elapsed_ns = rkp_clock_ns() - start_ns;
	}
	rkp_report_add_case(report, &result);
}

void rkp_selftest_run(const struct rkp_config *config, const struct rkp_case_filter *filter,
		      struct rkp_report *report)
{
	struct target *targets = rkp_nofail(calloc(config->nr_variants, sizeof(*targets)));
	const struct rkp_st_case *c;
	struct rkp_err status, cause = {};
	struct rkp_host host;
	bool can_run = false;

	rkp_host_query(&host);
	rkp_report_add_host(report, &host);
	for (unsigned int i = 0; i < config->nr_variants; i++) {
		rkp_report_add_variant(report, config->variants[i].name, NULL);
		if (!choose_target(config, &config->variants[i], &targets[i]))
			can_run = true;
	}
	for (unsigned int i = 0; i < config->nr_variants && can_run; i++)
		if (targets[i].err.outcome)
			rkp_report_warn(report, "no case ran on %s: %s", config->variants[i].name,
					targets[i].err.text);

	for (unsigned int index = 0; (c = rkp_st_case_at(index)); index++)
		for (unsigned int i = 0; i < config->nr_variants && !rkp_interrupted(); i++)
			if (rkp_case_is_chosen(filter, c))
				add_case(config, &targets[i], c, report);
	rkp_show_running_case(NULL);
	if (rkp_interrupted())
		rkp_err_set(&cause, RKP_INTERRUPTED, "interrupted");
	rkp_report_conclude(report, &cause, &status);
	free(targets);
}
