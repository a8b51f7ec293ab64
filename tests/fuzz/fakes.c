// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A device, a back end and a network that never leave this process. */
#include <netlink/genl/genl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fuzz.h"
#include "util.h"

#define SAMPLE_NS 1000

struct fake_job {
	struct rkp_handle handle;
	struct rkp_status status;
	u32 peers;
	bool fails;
};

#define to_job(of_handle) container_of(of_handle, struct fake_job, handle)

int fake_connection;
struct rkp_error fake_error;

int fake_ports_of(const struct rkp_backend *backend, const char *device, u16 pkey,
		  const struct rkp_port_filter *filter, struct rkp_ports *ports,
		  struct rkp_err *err)
{
	struct rkp_port *row = ports->rows;

	*row = (struct rkp_port){ .device = "fake0",
				  .port = 1,
				  .link = RKP_LINK_ROCE_V2,
				  .pkey = 0xffff,
				  .active = true,
				  .active_mtu = 4096,
				  .max_message = SZ_1G };
	rkp_ip_parse("192.0.2.1", row->gid);
	rkp_ip_parse("192.0.2.1", row->ip);
	ports->count = 1;
	*err = (struct rkp_err){};
	return 0;
}

int fake_connect(struct rkp_group *group, const char *host, u16 port, u64 timeout_ns,
		 struct rkp_err *err)
{
	return fake_connection;
}

struct rkp_route fake_route_to(const u8 *ip)
{
	return (struct rkp_route){};
}

/* This replaces libnl's, because a query may name the kernel's null back end. */
int genl_connect(struct nl_sock *socket)
{
	return -NLE_PROTO_MISMATCH;
}

static int fake_probe(const struct rkp_place *place, struct rkp_caps *caps, struct rkp_err *err)
{
	*caps = (struct rkp_caps){ .max_region = SZ_1G,
				   .max_qps = 64,
				   .max_depth = 4096,
				   .max_cqe = SZ_64K,
				   .max_outs = 16,
				   .max_sge = 4,
				   .max_read_sge = 4 };
	return 0;
}

static struct rkp_handle *fake_open(const struct rkp_spec *spec, const struct rkp_place *place,
				    struct rkp_err *err)
{
	struct fake_job *job = rkp_nofail(calloc(1, sizeof(*job)));

	/* It is always readable, so that no rank waits for it. */
	job->handle.fd = eventfd(1, 0);
	job->status.state = RDMAKPERF_STATE_OPEN;
	job->peers = rkp_spec_nr_peers(spec, place->rank);
	job->fails = place->rank && fake_error.cause;
	if (!place->rank)
		job->status.counters = (struct rkp_counters){
			.sent = 1,
			.messages = 1,
			.started_ns = 1,
			.elapsed_ns = SAMPLE_NS,
			.samples = 1,
			.min_ns = SAMPLE_NS,
			.max_ns = SAMPLE_NS,
			.sum_ns = SAMPLE_NS,
		};
	return &job->handle;
}

static int enter(struct rkp_handle *handle, enum rdmakperf_state state)
{
	to_job(handle)->status.state = state;
	return 0;
}

static int fake_connect_job(struct rkp_handle *handle, const struct rkp_conn_info *remote)
{
	return enter(handle, RDMAKPERF_STATE_READY);
}

static int fake_start(struct rkp_handle *handle, const struct rkp_region *remote)
{
	if (!to_job(handle)->fails)
		return enter(handle, RDMAKPERF_STATE_SENT);
	to_job(handle)->status.error = fake_error;
	return enter(handle, RDMAKPERF_STATE_STOPPED);
}

static int fake_finish(struct rkp_handle *handle, const struct rkp_pair *from_peers)
{
	return enter(handle, RDMAKPERF_STATE_DONE);
}

static int fake_stop(struct rkp_handle *handle)
{
	return enter(handle, RDMAKPERF_STATE_STOPPED);
}

static int fake_status(struct rkp_handle *handle, struct rkp_status *status,
		       struct rkp_conn_info *local)
{
	*status = to_job(handle)->status;
	return 0;
}

static int fake_histogram(struct rkp_handle *handle, struct rkp_histogram *histogram)
{
	memset(histogram, 0, sizeof(*histogram));
	histogram->counts[rkp_bucket_of(SAMPLE_NS)] = 1;
	return 0;
}

static int fake_pairs(struct rkp_handle *handle, struct rkp_pair *pairs)
{
	for (u32 peer = 0; peer < to_job(handle)->peers; peer++)
		pairs[peer] =
			(struct rkp_pair){ .sent = 1, .messages = 1, .elapsed_ns = SAMPLE_NS };
	return 0;
}

static void fake_close(struct rkp_handle *handle)
{
	close(handle->fd);
	free(to_job(handle));
}

#define FAKE_BACKEND(of_name)          \
	{ .name = (of_name),           \
	  .probe = fake_probe,         \
	  .open = fake_open,           \
	  .connect = fake_connect_job, \
	  .start = fake_start,         \
	  .finish = fake_finish,       \
	  .stop = fake_stop,           \
	  .status = fake_status,       \
	  .histogram = fake_histogram, \
	  .pairs = fake_pairs,         \
	  .close = fake_close }

const struct rkp_backend fake_kernel = FAKE_BACKEND("kernel");
const struct rkp_backend fake_verbs = FAKE_BACKEND("verbs");
const struct rkp_backend fake_hbldv = FAKE_BACKEND("hbldv");
