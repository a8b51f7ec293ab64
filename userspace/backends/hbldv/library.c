// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loading the vendor's library at run time. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "backends/hbldv/hbldv.h"

#define LIBRARY "libhbl.so"
#define VENDOR_DIRECTORY "/opt/habanalabs/rdma-core/src/build/lib"

struct rkp_hbl_ops rkp_hbl;
static struct rkp_err load_err;

/* clang-format off */
#define VERB(name) { "ibv_" #name, &rkp_hbl.name }
#define DIRECT(name) { "hbldv_" #name, &rkp_hbl.dv.name }

static const struct {
	const char *name;
	void *pointer;
} symbols[] = {
	VERB(get_device_list),
	VERB(free_device_list),
	VERB(get_device_name),
	VERB(close_device),
	VERB(query_device),
	VERB(query_port),
	VERB(query_gid),
	VERB(alloc_pd),
	VERB(dealloc_pd),
	VERB(create_qp),
	VERB(query_qp),
	VERB(destroy_qp),
	VERB(destroy_cq),
	VERB(get_async_event),
	VERB(ack_async_event),
	DIRECT(open_device),
	DIRECT(query_device),
	DIRECT(query_port),
	DIRECT(set_port_ex),
	DIRECT(create_cq),
	DIRECT(query_cq),
	DIRECT(create_usr_fifo),
	DIRECT(destroy_usr_fifo),
	DIRECT(modify_qp),
	DIRECT(query_qp),
};

/* clang-format on */

static_assert(ARRAY_SIZE(symbols) * sizeof(void *) == sizeof(rkp_hbl), "a symbol is missing");

static void *try_library(const char *directory)
{
	char path[PATH_MAX];
	void *library;

	snprintf(path, sizeof(path), "%s%s" LIBRARY, directory, *directory ? "/" : "");
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		rkp_err_append(&load_err, "; %s", dlerror());
	return library;
}

static void load(void)
{
	void *library;

	rkp_err_set(&load_err, RKP_UNSUPPORTED,
		    "hbldv needs " LIBRARY " from Intel's Gaudi software: install it, or name its "
		    "directory in RDMA_CORE_LIB");
	library = try_library(secure_getenv("RDMA_CORE_LIB") ?: "");
	if (!library)
		library = try_library(VENDOR_DIRECTORY);
	if (!library)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		char renamed[64];
		void *address;

		/* The vendor's build renames ibv_x() to hlibv_x(), to coexist with the system's. */
		snprintf(renamed, sizeof(renamed), "hl%s", symbols[i].name);
		address = dlsym(library, renamed);
		if (!address)
			address = dlsym(library, symbols[i].name);
		if (!address) {
			rkp_err_set(&load_err, RKP_UNSUPPORTED,
				    "this " LIBRARY " has no %s(); hbldv needs the one in Intel's "
				    "Gaudi software, 1.16 or later",
				    symbols[i].name);
			return;
		}
		memcpy(symbols[i].pointer, &address, sizeof(address));
	}
	load_err.outcome = RKP_OK;
}

/* The library stays loaded for the life of the process. */
int rkp_hbl_load(struct rkp_err *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	if (!load_err.outcome)
		return 0;
	*err = load_err;
	return -ENOENT;
}
