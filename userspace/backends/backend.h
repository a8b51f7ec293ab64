/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A back end runs jobs. Its table mirrors the netlink family, command for command. */
#ifndef RKP_BACKENDS_BACKEND_H
#define RKP_BACKENDS_BACKEND_H

#include "engine/core/job.h"
#include "util.h"

enum rkp_backend_id {
	RKP_BACKEND_KERNEL,
	RKP_BACKEND_VERBS,
	RKP_BACKEND_HBLDV,
	RKP_BACKEND_NULL,
	RKP_BACKEND_KERNEL_NULL,
	RKP_NR_BACKENDS,
};

struct rkp_ports;
struct rkp_st_case;
struct rkp_st_result;

/* An open job. The back end embeds it in its own state. */
struct rkp_handle {
	int fd; /* becomes readable when the job's state may have changed */
	struct rkp_err err; /* why a call failed */
};

/*
 * How a back end runs a case of the selftest. The job takes no calls but these and stop. Unlike a
 * back end's own close, this one does not wait for a job that has not stopped.
 */
struct rkp_case_ops {
	struct rkp_handle *(*open)(const struct rkp_st_case *c, const struct rkp_place *place,
				   u64 timeout_ns, struct rkp_err *err);
	/* This fills in @result from the state DONE. */
	int (*status)(struct rkp_handle *handle, struct rkp_status *status,
		      struct rkp_st_result *result);
	void (*close)(struct rkp_handle *handle);
};

/*
 * No call waits for the job, except that close waits for it to stop. A job that
 * has failed ignores connect, start and finish; its status says why. A call that
 * fails returns a negative errno or NULL, with a message in @err or handle->err.
 */
struct rkp_backend {
	const char *name;
	const char *label; /* what a reader of results sees in place of @name, or NULL */
	const char *caveat; /* a sentence that its users should see, or NULL */
	bool no_device; /* it needs no device, and moves no data */
	bool in_kernel; /* its jobs run in the module */
	bool uverbs; /* its objects count against RLIMIT_MEMLOCK and the rdma cgroup */
	bool writes_only; /* as in its caps, but known without a device */
	/*
	 * Its devices, whose names start with @device_prefix, have no verbs. It lists their ports
	 * with list_ports(), and its peer must use the same back end. probe() opens such a device
	 * for this process alone, and its driver resets it afterwards.
	 */
	bool own_devices;
	const char *device_prefix;

	int (*probe)(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err);
	struct rkp_handle *(*open)(const struct rkp_spec *spec, const struct rkp_place *place,
				   struct rkp_err *err);
	/* These two are called once for each peer, in order. */
	int (*connect)(struct rkp_handle *handle, const struct rkp_conn_info *remote);
	int (*start)(struct rkp_handle *handle, const struct rkp_region *remote);
	int (*finish)(struct rkp_handle *handle, const struct rkp_pair *from_peers);
	int (*stop)(struct rkp_handle *handle);
	/* This also fills in the parts of @local that became valid in the job's state. */
	int (*status)(struct rkp_handle *handle, struct rkp_status *status,
		      struct rkp_conn_info *local);
	int (*histogram)(struct rkp_handle *handle, struct rkp_histogram *histogram);
	/* This gives the counts for each peer. They are valid from the state SENT. */
	int (*pairs)(struct rkp_handle *handle, struct rkp_pair *pairs);
	void (*close)(struct rkp_handle *handle);

	const struct rkp_case_ops *cases; /* NULL if it has no selftest */
	/* Optional. It adds the allocators to @caps, for a spec that needs one. */
	void (*probe_memory)(const struct rkp_spec *spec, const struct rkp_place *place,
			     struct rkp_caps *caps);
	/* Only with @own_devices. A @device other than "" is the only one listed. */
	int (*list_ports)(struct rkp_ports *ports, const char *device, struct rkp_err *err);
	/* Optional. It returns true if it has put a device-specific message in @err. */
	bool (*explain)(const struct rkp_spec *spec, const struct rkp_place *place,
			const struct rkp_error *error, struct rkp_err *err);
};

extern const struct rkp_backend rkp_kernel_backend, rkp_verbs_backend, rkp_hbldv_backend,
	rkp_null_backend, rkp_kernel_null_backend;
extern const struct rkp_backend *const rkp_backends[RKP_NR_BACKENDS];

const struct rkp_backend *rkp_backend_find(const char *name);
/* Returns the back end with own_devices that @device belongs to, or NULL for a verbs device. */
const struct rkp_backend *rkp_backend_of_device(const char *device);
/* Returns whether sysfs has a device of a back end with own_devices, even an unusable one. */
bool rkp_backend_has_hardware(const struct rkp_backend *backend);

int rkp_err_from_spec(const struct rkp_spec_error *why, enum rkp_outcome outcome,
		      struct rkp_err *err);
int rkp_err_cpu_offline(u32 cpu, struct rkp_err *err);
const char *rkp_option_name(const struct rkp_field *field, char *buffer, size_t size);

#endif /* RKP_BACKENDS_BACKEND_H */
