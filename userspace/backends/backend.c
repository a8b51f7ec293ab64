// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of back ends, and the error messages that they share. */
#include <glob.h>
#include <stdio.h>

#include "backends/backend.h"

const struct rkp_backend *const rkp_backends[RKP_NR_BACKENDS] = {
	[RKP_BACKEND_KERNEL] = &rkp_kernel_backend,
	[RKP_BACKEND_VERBS] = &rkp_verbs_backend,
	[RKP_BACKEND_HBLDV] = &rkp_hbldv_backend,
	[RKP_BACKEND_NULL] = &rkp_null_backend,
	[RKP_BACKEND_KERNEL_NULL] = &rkp_kernel_null_backend,
};

const struct rkp_backend *rkp_backend_find(const char *name)
{
	for (int i = 0; i < RKP_NR_BACKENDS; i++)
		if (!strcmp(rkp_backends[i]->name, name))
			return rkp_backends[i];
	return NULL;
}

const struct rkp_backend *rkp_backend_of_device(const char *device)
{
	for (int i = 0; i < RKP_NR_BACKENDS; i++) {
		const struct rkp_backend *backend = rkp_backends[i];

		if (backend->own_devices &&
		    !strncmp(device, backend->device_prefix, strlen(backend->device_prefix)))
			return backend;
	}
	return NULL;
}

bool rkp_backend_has_hardware(const struct rkp_backend *backend)
{
	char pattern[RKP_NAME_SIZE];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/sys/class/infiniband/%s*", backend->device_prefix);
	if (glob(pattern, 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* Returns the long option that sets a parameter, such as "timeout" for timeout_ns. */
const char *rkp_option_name(const struct rkp_field *field, char *buffer, size_t size)
{
	snprintf(buffer, size, "%s", field->name);
	if (field->kind == RKP_NANOSECONDS)
		*strrchr(buffer, '_') = '\0';
	for (char *at = buffer; (at = strchr(at, '_'));)
		*at = '-';
	return buffer;
}

int rkp_err_from_spec(const struct rkp_spec_error *why, enum rkp_outcome outcome,
		      struct rkp_err *err)
{
	const struct rkp_field *field = &rkp_spec_record.fields[why->attr];
	const char *verb = strstr(why->text, " exceeds ");
	char name[RKP_NAME_SIZE];
	int ret;

	/* The module cannot put numbers in its texts, so they are filled in here. */
	if (!why->wanted && !why->limit)
		ret = rkp_err_set(err, outcome, "%s", why->text);
	else if (verb)
		ret = rkp_err_set(err, outcome, "%.*s %llu%s of %llu", (int)(verb - why->text),
				  why->text, why->wanted, verb, why->limit);
	else
		ret = rkp_err_set(err, outcome, "%s: %llu, and the limit is %llu", why->text,
				  why->wanted, why->limit);
	/* These parameters have no option of their own. */
	if (why->attr == RDMAKPERF_A_SPEC_TEST || why->attr == RDMAKPERF_A_SPEC_INJECT_AT ||
	    why->attr == RDMAKPERF_A_SPEC_OPAQUE || why->attr == RDMAKPERF_A_SPEC_FIELDS ||
	    why->attr == RDMAKPERF_A_SPEC_FORCE_TCLASS)
		return ret;

	rkp_option_name(field, name, sizeof(name));
	if (verb && field->kind != RKP_FLAG)
		rkp_err_append(err, "; lower --%s", name);
	else
		rkp_err_append(err, " (see --%s)", name);
	return ret;
}

int rkp_err_cpu_offline(u32 cpu, struct rkp_err *err)
{
	return rkp_err_set(err, RKP_ERROR,
			   "CPU %u went offline, or the affinity of its polling thread was changed",
			   cpu);
}
