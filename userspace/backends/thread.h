/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The calls of a back end whose jobs are threads of this process. */
#ifndef RKP_BACKENDS_THREAD_H
#define RKP_BACKENDS_THREAD_H

#include "backends/backend.h"

struct rkp_thread_job {
	struct rkp_handle handle;
	struct rkp_job job;
	pthread_t thread;
	void *container; /* the allocation that contains this struct, which close frees */
};

#define RKP_THREAD_OPS                                                                         \
	.connect = rkp_thread_connect, .start = rkp_thread_start, .finish = rkp_thread_finish, \
	.stop = rkp_thread_stop, .histogram = rkp_thread_histogram, .pairs = rkp_thread_pairs

int rkp_thread_open(struct rkp_thread_job *self, const struct rkp_spec *spec,
		    const struct rkp_place *place, const struct rkp_caps *caps,
		    struct rkp_err *err);
int rkp_thread_launch(struct rkp_thread_job *self, struct rkp_err *err);
void rkp_thread_get_status(struct rkp_handle *handle, struct rkp_status *status);
int rkp_thread_connect(struct rkp_handle *handle, const struct rkp_conn_info *remote);
int rkp_thread_start(struct rkp_handle *handle, const struct rkp_region *remote);
int rkp_thread_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers);
int rkp_thread_pairs(struct rkp_handle *handle, struct rkp_pair *pairs);
int rkp_thread_stop(struct rkp_handle *handle);
int rkp_thread_status(struct rkp_handle *handle, struct rkp_status *status,
		      struct rkp_conn_info *local);
int rkp_thread_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram);
void rkp_thread_close(struct rkp_handle *handle);

#endif /* RKP_BACKENDS_THREAD_H */
