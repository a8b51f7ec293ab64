// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The providers, their devices, and the objects that have no queue. */
#include <net/if.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model.h"

#undef ibv_query_port
#undef ibv_reg_mr

#define RC BIT(IBV_QPT_RC)
#define UC BIT(IBV_QPT_UC)
#define UD BIT(IBV_QPT_UD)

#define UNKNOWN_VENDOR 0xabcdef
#define MAX_DEVICES 1024
#define MAX_REGIONS 65536

/*
 * These follow the sources of rdma-core and of Linux 6.12. Where firmware sets a limit, it has a
 * usual value here. The last two are made up, and have the faults of kernel drivers.
 */
/* clang-format off */
static const struct provider providers[] = {
	/* name, vendor, QP types, features; depth, SGEs, read SGEs, inline, reads, all reads */
	{ "mlx5", 0x02c9, RC | UC | UD,
	  INFINIBAND | WR_API | EXTENDED_CQ | WINDOWS | ADVERTISES_WINDOWS | ATOMICS | SRQ |
	  SQ_IN_BLOCKS,
	  8192, 30, 30, 828, 16, 0 },
	{ "bnxt_re", 0x14e4, RC | UD,
	  WR_API | ONLY_LAST_WR_HAS_HEADER | ADVERTISES_WINDOWS | ATOMICS | SRQ,
	  65407, 6, 6, 96, 126, 0 },
	{ "irdma", 0x8086, RC | UD, EXTENDED_CQ | WINDOWS, 4063, 13, 13, 101, 127, 0 },
	{ "cxgb4", 0x1425, RC, IWARP | SRQ | NO_AH | NO_SEND_IMM, 8190, 4, 1, 280, 32, 512 },
	{ "hns", 0x19e5, RC | UD, WR_API | EXTENDED_CQ | ATOMICS | SRQ,
	  32768, 64, 64, 1024, 128, 0 },
	{ "erdma", 0x1ded, RC, IWARP | ATOMICS | NO_AH, 8192, 1, 1, 96, 128, 0 },
	{ "hfi1", 0x1175, RC | UC | UD, INFINIBAND | ATOMICS | SRQ, 16383, 96, 96, 0, 16, 0 },
	{ "qedr", 0x1077, RC, ATOMICS | SRQ | NO_AH, 32767, 4, 4, 256, 32, 0 },
	{ "efa", 0x1d0f, UD, INFINIBAND | WR_API | EXTENDED_CQ | SIGNAL_ALL, 4096, 2, 1, 32, 0, 0 },
	{ "empty_inline", UNKNOWN_VENDOR, RC | UD, INLINE_IS_EMPTY | SRQ, 4096, 4, 4, 96, 16, 0 },
	{ "no_ud_inline", UNKNOWN_VENDOR, RC | UD, UD_IGNORES_INLINE, 4096, 4, 4, 96, 16, 0 },
};

/* clang-format on */

pthread_mutex_t model_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
const struct provider *model_provider;

static struct ibv_device devices[MAX_DEVICES];
static unsigned long nr_devices;
static struct region *regions[MAX_REGIONS];

void *model_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		abort();
	return memory;
}

__attribute__((constructor)) static void init(void)
{
	const char *name = getenv("VERBS_MODEL") ?: "";

	for (size_t i = 0; i < sizeof(providers) / sizeof(*providers); i++)
		if (!strcmp(providers[i].name, name))
			model_provider = &providers[i];
	nr_devices = strtoul(getenv("VERBS_MODEL_DEVICES") ?: "1", NULL, 10);
	if (!model_provider || nr_devices > MAX_DEVICES) {
		fputs("verbs model: VERBS_MODEL or VERBS_MODEL_DEVICES is wrong\n", stderr);
		abort();
	}
	for (unsigned long i = 0; i < nr_devices; i++) {
		snprintf(devices[i].name, sizeof(devices[i].name), "%s_model%lu", name, i);
		devices[i].transport_type = has(IWARP) ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
		/* A device whose path does not exist is being removed. */
		devices[i].dev_path[0] = '/';
	}
}

struct ibv_device **ibv_get_device_list(int *count)
{
	struct ibv_device **list = model_alloc(nr_devices + 1, sizeof(struct ibv_device *));

	for (unsigned long i = 0; i < nr_devices; i++)
		list[i] = &devices[i];
	if (count)
		*count = (int)nr_devices;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free((void *)list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct provider *provider = model_provider;

	*attr = (struct ibv_device_attr){
		.vendor_id = getenv("VERBS_MODEL_UNKNOWN") ? UNKNOWN_VENDOR : provider->vendor,
		.device_cap_flags = has(ADVERTISES_WINDOWS) ? IBV_DEVICE_MEM_WINDOW_TYPE_2B : 0,
		.max_mr_size = UINT64_MAX,
		.max_qp = 16384,
		.max_qp_wr = (int)provider->max_depth,
		.max_srq_wr = has(SRQ) ? (int)provider->max_depth : 0,
		.max_cqe = 65518,
		.max_sge = (int)provider->max_sge,
		.max_sge_rd = (int)provider->max_read_sge,
		.max_qp_rd_atom = (int)provider->max_outs,
		.max_qp_init_rd_atom = (int)provider->max_outs,
		.max_res_rd_atom = (int)provider->max_total_outs,
		.atomic_cap = has(ATOMICS) ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
		.phys_port_cnt = 1,
	};
	return 0;
}

static int query_port(struct ibv_context *context, u8 port, struct ibv_port_attr *attr, size_t size)
{
	*attr = (struct ibv_port_attr){
		.state = IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_4096,
		.max_msg_sz = 1U << 30,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
		.lid = has(INFINIBAND) ? 1 : 0,
		.link_layer = has(INFINIBAND) ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET,
	};
	return port == 1 ? 0 : EINVAL;
}

/* Every port has the address of the loopback interface, but sends nothing there. */
int ibv_query_gid(struct ibv_context *context, u8 port, int index, union ibv_gid *gid)
{
	*gid = (union ibv_gid){ .raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t max_entries, u32 flags, size_t entry_size)
{
	*entries = (struct ibv_gid_entry){ .port_num = 1, .ndev_ifindex = if_nametoindex("lo") };
	if (!has(IWARP | INFINIBAND))
		entries->gid_type = IBV_GID_TYPE_ROCE_V2;
	ibv_query_gid(context, 1, 0, &entries->gid);
	return 1;
}

int ibv_query_pkey(struct ibv_context *context, u8 port, int index, __be16 *pkey)
{
	*pkey = 0xffff;
	return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	errno = EAGAIN;
	return -1;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = model_alloc(1, sizeof(*pd));

	pd->context = context;
	return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	free(pd);
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return has(NO_AH) ? fail(EOPNOTSUPP) : model_alloc(1, sizeof(struct ibv_ah));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	free(ah);
	return 0;
}

/* Returns the first key of @region, or 0 if the table is full. */
static u32 add_region(struct region *region)
{
	LOCKED();

	for (u32 i = 0; i < MAX_REGIONS; i++) {
		if (!regions[i]) {
			regions[i] = region;
			return (i + 1) << 8;
		}
	}
	free(region);
	return 0;
}

static int remove_region(u32 key)
{
	LOCKED();

	free(regions[(key >> 8) - 1]);
	regions[(key >> 8) - 1] = NULL;
	return 0;
}

/* The caller compares the rest of the key. */
struct region *model_find_region(u32 key)
{
	return (key >> 8) - 1 < MAX_REGIONS ? regions[(key >> 8) - 1] : NULL;
}

/* This call pins the page as the RDMA core would, and so fails on a GPU's address. */
static bool can_pin(void *addr)
{
	char byte;

	return process_vm_readv(getpid(), &(struct iovec){ &byte, 1 }, 1,
				&(struct iovec){ addr, 1 }, 1, 0) == 1;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, u64 iova,
				unsigned int access)
{
	struct region *region;
	u32 key;

	if (!can_pin(addr))
		return fail(EFAULT);
	region = model_alloc(1, sizeof(*region));
	key = add_region(region);
	if (!key)
		return fail(ENOMEM);
	*region = (struct region){
		.mr = { pd->context, pd, addr, length, .lkey = key, .rkey = key },
		.pd = pd,
		.key = key,
		.addr = (uintptr_t)addr,
		.length = length,
		.access = access,
	};
	return &region->mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, u64 offset, size_t length, u64 iova, int fd,
				 int access)
{
	return fail(EOPNOTSUPP);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	return remove_region(mr->lkey);
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct region *region = model_alloc(1, sizeof(*region));
	u32 key = add_region(region);

	if (!key)
		return fail(ENOMEM);
	*region = (struct region){ .mw = { pd->context, pd, .rkey = key, .type = type },
				   .pd = pd,
				   .window = true };
	return &region->mw;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return remove_region(mw->rkey);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct verbs_context *verbs = model_alloc(1, sizeof(*verbs));

	verbs->sz = sizeof(*verbs);
	verbs->query_port = query_port;
	verbs->context = (struct ibv_context){
		.device = device,
		.async_fd = eventfd(0, EFD_CLOEXEC),
		.num_comp_vectors = 1,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	if (has(WINDOWS)) {
		verbs->context.ops.alloc_mw = alloc_mw;
		verbs->context.ops.dealloc_mw = dealloc_mw;
	}
	model_set_queue_ops(verbs);
	return &verbs->context;
}

int ibv_close_device(struct ibv_context *context)
{
	close(context->async_fd);
	free(container_of(context, struct verbs_context, context));
	return 0;
}
