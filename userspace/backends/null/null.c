// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The null back end in user space. The module has its own, behind netlink. */
#include "backends/thread.h"
#include "engine/null/backend.h"

static int null_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	*caps = rkp_null_caps;
	return 0;
}

static struct rkp_handle *null_open(const struct rkp_spec *spec, const struct rkp_place *place,
				    struct rkp_err *err)
{
	struct rkp_thread_job *self = rkp_nofail(calloc(1, sizeof(*self)));

	self->container = self;
	self->job.ops = &rkp_null_job_ops;
	if (!rkp_thread_open(self, spec, place, &rkp_null_caps, err))
		return &self->handle;
	free(self);
	return NULL;
}

const struct rkp_backend rkp_null_backend = {
	.name = "null",
	.no_device = true,
	.probe = null_probe,
	.open = null_open,
	RKP_THREAD_OPS,
	.status = rkp_thread_status,
	.close = rkp_thread_close,
};
