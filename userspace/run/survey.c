// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>

#include "backends/memory/memory.h"
#include "util.h"
#include "run/cpus.h"
#include "run/explain.h"
#include "run/renames.h"
#include "run/scheduling.h"
#include "run/survey.h"

#define RECHECK_MS 100

/* Whether the device refused what the QP was to be. Some say ENOMEM of too many inline bytes. */
static bool refused_qp(const struct rkp_job_args *order, const struct rkp_error *error)
{
	if (error->step != RDMAKPERF_STEP_CREATE_QP)
		return false;
	if (error->code == ENOMEM)
		return order->spec.queue.inline_size;
	return error->code == EINVAL || error->code == EOPNOTSUPP || error->code == EPROTONOSUPPORT;
}

static int await_state(const struct rkp_job_args *order, struct rkp_handle *handle,
		       enum rdmakperf_state state, struct rkp_status *status)
{
	u64 deadline = rkp_clock_ns() + order->spec.timeout_ns;
	u32 qpn;
	struct rkp_conn_info local = { .qpns = &qpn };

	while (!order->backend->status(handle, status, &local)) {
		if (status->state >= state)
			return 0;
		if (rkp_interrupted())
			return rkp_err_set(&handle->err, RKP_INTERRUPTED, "interrupted");
		if (rkp_clock_ns() >= deadline)
			return rkp_err_set(&handle->err, RKP_ERROR, "the device does not respond");
		poll(&(struct pollfd){ handle->fd, POLLIN, 0 }, 1, RECHECK_MS);
	}
	return -1;
}

/* Open a job and close it again. Returns 0, 1 if the device refused its QP, or -1. */
static int try_open(const struct rkp_job_args *order, struct rkp_err *err)
{
	struct rkp_status status = {};
	struct rkp_handle *handle;
	int ret;

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	handle = order->backend->open(&order->spec, &order->place, err);
	if (!handle)
		return -1;
	ret = await_state(order, handle, RDMAKPERF_STATE_OPEN, &status);
	if (!ret && status.state == RDMAKPERF_STATE_STOPPED) {
		rkp_explain(order, &status.error, err);
		ret = refused_qp(order, &status.error) ? 1 : -1;
	} else if (ret || order->backend->stop(handle) ||
		   /* Until it has stopped, it counts against the limits that the next job needs. */
		   await_state(order, handle, RDMAKPERF_STATE_STOPPED, &status)) {
		*err = handle->err;
		ret = -1;
	}
	order->backend->close(handle);
	return ret;
}

/* No attribute tells the inline limit. Only creating a QP does. */
static int find_inline_limit(struct rkp_job_args order, struct rkp_survey *survey,
			     struct rkp_err *err)
{
	u32 too_much = order.spec.queue.inline_size;
	int ret;

	order.place.cpu = order.cpus[0];
	order.spec.mem.recvmem = RDMAKPERF_MEMORY_REG_HOST;
	ret = try_open(&order, err);
	survey->max_inline = ret ? 0 : too_much;
	if (ret <= 0)
		return ret;
	order.spec.queue.inline_size = 0;
	ret = try_open(&order, err);
	if (ret)
		return ret;

	while (ret >= 0 && too_much - survey->max_inline > 1) {
		order.spec.queue.inline_size = (survey->max_inline + too_much) / 2;
		ret = try_open(&order, err);
		if (ret)
			too_much = order.spec.queue.inline_size;
		else
			survey->max_inline = order.spec.queue.inline_size;
	}
	return min(ret, 0);
}

/* @order is for a small test on one QP. */
void rkp_survey(const struct rkp_job_args *order, struct rkp_survey *survey, struct rkp_err *err)
{
	int ret;

	*survey = (struct rkp_survey){ .ram = rkp_ram_read(),
				       .realtime = rkp_is_realtime(),
				       .autogroup = rkp_autogroup_matters() };
	rkp_remember_device(order->place.device);
	memcpy(survey->cpus, order->cpus, sizeof(survey->cpus));
	if (rkp_check_cpus(order->cpus, order->spec.lanes, err) ||
	    order->backend->probe(&order->place, &survey->caps, err))
		return;
	if (order->backend->probe_memory && rkp_spec_needs_allocator(&order->spec)) {
		if (rkp_cuda_check(&order->spec, err))
			return;
		order->backend->probe_memory(&order->spec, &order->place, &survey->caps);
	}
	ret = find_inline_limit(*order, survey, err);
	if (!ret) {
		*err = (struct rkp_err){};
	} else if (ret > 0 && err->outcome == RKP_ERROR) {
		err->outcome = RKP_UNSUPPORTED;
		rkp_err_append(err, "; the device may lack this transport (see -c)");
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
	u32 count = min(rkp_json_length(array), RDMAKPERF_MAX_LANES);

	for (u32 i = 0; i < count; i++)
		cpus[i] = json_object_get_int(rkp_json_at(array, i));
	return count;
}

struct json_object *rkp_survey_to_json(const struct rkp_survey *survey, u32 lanes,
				       const struct rkp_err *err)
{
	struct json_object *json = rkp_json_object();

	rkp_json_put_err(json, err);
	rkp_json_put(json, "caps", rkp_json_from_record(&rkp_caps_record, &survey->caps));
	rkp_json_put_u64(json, "max_inline", survey->max_inline);
	rkp_json_put_u64(json, "memory", survey->ram.total);
	rkp_json_put_u64(json, "available_memory", survey->ram.available);
	rkp_json_put_u64(json, "lockable_memory", survey->ram.lockable);
	rkp_json_put_bool(json, "realtime", survey->realtime);
	rkp_json_put_bool(json, "autogroup", survey->autogroup);
	rkp_json_put(json, "cpus", rkp_cpus_to_json(survey->cpus, lanes));
	return json;
}

bool rkp_survey_from_json(struct json_object *json, struct rkp_survey *survey, struct rkp_err *err)
{
	rkp_cpus_from_json(rkp_json_get(json, "cpus"), survey->cpus);
	survey->max_inline = rkp_json_get_u64(json, "max_inline");
	survey->ram.total = rkp_json_get_u64(json, "memory");
	survey->ram.available = rkp_json_get_u64(json, "available_memory");
	survey->ram.lockable = rkp_json_get_u64(json, "lockable_memory");
	survey->realtime = rkp_json_get_bool(json, "realtime");
	survey->autogroup = rkp_json_get_bool(json, "autogroup");
	return rkp_json_to_err(json, err) &&
	       rkp_json_to_record(rkp_json_get(json, "caps"), &rkp_caps_record, &survey->caps);
}
