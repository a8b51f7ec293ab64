// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "backends/memory/memory.h"
#include "run/cpus.h"
#include "run/explain.h"
#include "run/survey.h"

#define RECHECK_MS 100

/* Open a job and close it again. Returns 0, 1 if the device refused its QP, or -1. */
static int try_open(const struct rkp_order *order, struct rkp_problem *problem)
{
	struct rkp_handle *handle = order->backend->open(&order->spec, &order->place, problem);
	u64 deadline = rkp_clock_ns() + order->spec.timeout_ns;
	struct rkp_status status = {};
	u32 qpn;
	struct rkp_end local = { .qpns = &qpn };
	int ret;

	if (!handle)
		return -1;
	while (!(ret = order->backend->status(handle, &status, &local)) &&
	       status.state == RDMAKPERF_STATE_OPENING && rkp_clock_ns() < deadline)
		poll(&(struct pollfd){ handle->fd, POLLIN, 0 }, 1, RECHECK_MS);

	if (ret) {
		*problem = handle->problem;
	} else if (status.state == RDMAKPERF_STATE_OPENING) {
		ret = rkp_problem(problem, RKP_ERROR, "the device does not respond");
	} else if (status.state == RDMAKPERF_STATE_STOPPED) {
		rkp_explain(order, &status.error, problem);
		ret = status.error.step == RDMAKPERF_STEP_CREATE_QP ? 1 : -1;
	}
	order->backend->close(handle);
	return ret;
}

/* No attribute tells the inline limit. Only creating a QP does. */
static int find_inline_limit(struct rkp_order order, struct rkp_survey *survey,
			     struct rkp_problem *problem)
{
	u32 too_much = order.spec.inline_size;
	int ret;

	order.place.cpu = order.cpus[0];
	order.spec.recvmem = RDMAKPERF_MEMORY_REG_HOST;
	ret = try_open(&order, problem);
	survey->max_inline = ret ? 0 : too_much;
	if (ret <= 0)
		return ret;
	order.spec.inline_size = 0;
	ret = try_open(&order, problem);
	if (ret)
		return ret;

	while (ret >= 0 && too_much - survey->max_inline > 1) {
		order.spec.inline_size = (survey->max_inline + too_much) / 2;
		ret = try_open(&order, problem);
		if (ret)
			too_much = order.spec.inline_size;
		else
			survey->max_inline = order.spec.inline_size;
	}
	return min(ret, 0);
}

/* @order is for a small test on one QP. */
void rkp_survey(const struct rkp_order *order, struct rkp_survey *survey,
		struct rkp_problem *problem)
{
	int ret;

	*survey = (struct rkp_survey){};
	memcpy(survey->cpus, order->cpus, sizeof(survey->cpus));
	if (rkp_check_cpus(order->cpus, order->spec.lanes, problem) ||
	    (order->backend->find_gaps && order->backend->find_gaps(&survey->gaps, problem)) ||
	    rkp_gaps_admit(&survey->gaps, &order->spec, problem) ||
	    order->backend->probe(&order->place, &survey->caps, problem))
		return;
	if (order->backend->probe_memory && rkp_needs_provider(&order->spec))
		order->backend->probe_memory(&order->spec, &order->place, &survey->caps);
	ret = find_inline_limit(*order, survey, problem);
	if (!ret) {
		*problem = (struct rkp_problem){};
	} else if (ret > 0 && problem->outcome == RKP_ERROR) {
		problem->outcome = RKP_UNSUPPORTED;
		rkp_problem_add(problem, "; the device may lack this transport (see -c)");
	}
}

struct json_object *rkp_cpus_to_json(const u32 *cpus, u32 count)
{
	struct json_object *array = rkp_json_array();

	for (u32 i = 0; i < count; i++)
		rkp_json_append(array, json_object_new_uint64(cpus[i]));
	return array;
}

/* Returns how many of @cpus, which has room for every lane, it has set. */
u32 rkp_cpus_from_json(struct json_object *array, u32 *cpus)
{
	u32 count = min(rkp_json_length(array), RKP_MAX_LANES);

	for (u32 i = 0; i < count; i++)
		cpus[i] = json_object_get_int(rkp_json_at(array, i));
	return count;
}

struct json_object *rkp_survey_to_json(const struct rkp_survey *survey, u32 lanes,
				       const struct rkp_problem *problem)
{
	struct json_object *json = rkp_json_object();

	rkp_json_put_problem(json, problem);
	rkp_json_put(json, "caps", rkp_json_from_record(&rkp_caps_record, &survey->caps));
	rkp_json_put(json, "gaps", rkp_gaps_to_json(&survey->gaps));
	rkp_json_put_u64(json, "max_inline", survey->max_inline);
	rkp_json_put(json, "cpus", rkp_cpus_to_json(survey->cpus, lanes));
	return json;
}

bool rkp_survey_from_json(struct json_object *json, struct rkp_survey *survey,
			  struct rkp_problem *problem)
{
	rkp_cpus_from_json(rkp_json_get(json, "cpus"), survey->cpus);
	rkp_gaps_from_json(rkp_json_get(json, "gaps"), &survey->gaps);
	survey->max_inline = rkp_json_get_u64(json, "max_inline");
	return rkp_json_to_problem(json, problem) &&
	       rkp_json_to_record(rkp_json_get(json, "caps"), &rkp_caps_record, &survey->caps);
}
