/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the model exports. The back end has its own declarations, so each checks the other. */
#ifndef GAUDI_ABI_H
#define GAUDI_ABI_H

#include <stdbool.h>
#include <infiniband/verbs.h>

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;

#define IOCTL_INFO 0xc0186440
#define IOCTL_MEMORY 0xc0286444
#define MEMORY_HOST 4
#define PORT_ADVANCED 1
#define QP_LOOPBACK 1

enum memory_op {
	MEMORY_ALLOC,
	MEMORY_FREE,
	MEMORY_MAP,
	MEMORY_UNMAP,
};

struct memory_call {
	u64 value[3];
	u32 op, flags;
	u64 zero;
};

struct info_call {
	void *result;
	u32 size, op;
	u64 zero;
};

struct context_request {
	u64 ports;
	int accel;
};

struct device_reply {
	u64 caps, ports, external, hardware;
};

struct port_request {
	struct {
		u32 queues, slots, memory, wide;
	} arrays[5];
	u64 caps;
	u32 offsets[18], port;
	u8 atomic_mask;
};

struct port_reply {
	u32 max_qps, qps, last_qp, max_cq_bytes, collective[5];
	u8 advanced, max_cqs, max_fifos, max_encaps, block, lane;
};

struct cq_request {
	u8 port;
	u32 type;
};

struct cq_reply {
	struct ibv_cq *cq;
	u32 (*ring)[4], *producer;
	char *registers;
	u32 bytes, id, offset, type;
};

struct fifo_request {
	u32 port, sync_base, sync_count, hint, type;
	u8 directions;
};

struct fifo_reply {
	u32 *consumer;
	char *registers;
	u32 offset, id, bytes, threshold;
};

struct qp_request {
	u64 caps;
	u32 local_key, remote_key, window, hint, peer_slots, type, wide;
	u8 priority, lag_index, lag_last, encap, lag_size;
	void *migrate;
};

struct qp_reply {
	u32 number;
	u32 (*send)[8], (*receive)[4];
};

#pragma GCC visibility push(default)

struct ibv_device **hlibv_get_device_list(int *count);
void hlibv_free_device_list(struct ibv_device **list);
const char *hlibv_get_device_name(struct ibv_device *device);
int hlibv_close_device(struct ibv_context *context);
int hlibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr);
int hlibv_query_port(struct ibv_context *context, u8 number, struct ibv_port_attr *attr);
int hlibv_query_gid(struct ibv_context *context, u8 number, int index, union ibv_gid *gid);
int hlibv_query_gid_type(struct ibv_context *context, u8 number, unsigned int index, int *type);
struct ibv_pd *hlibv_alloc_pd(struct ibv_context *context);
int hlibv_dealloc_pd(struct ibv_pd *pd);
struct ibv_qp *hlibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
int hlibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init);
int hlibv_destroy_qp(struct ibv_qp *handle);
int hlibv_destroy_cq(struct ibv_cq *handle);
int hlibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event);
void hlibv_ack_async_event(struct ibv_async_event *event);

bool hbldv_is_supported(struct ibv_device *device);
struct ibv_context *hbldv_open_device(struct ibv_device *device, struct context_request *request);
int hbldv_query_device(struct ibv_context *context, struct device_reply *reply);
int hbldv_query_port(struct ibv_context *context, u32 number, struct port_reply *reply);
int hbldv_set_port_ex(struct ibv_context *context, struct port_request *request);
struct ibv_cq *hbldv_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector,
			       struct cq_request *request);
int hbldv_query_cq(struct ibv_cq *handle, struct cq_reply *reply);
struct fifo_reply *hbldv_create_usr_fifo(struct ibv_context *context, struct fifo_request *request);
int hbldv_destroy_usr_fifo(struct fifo_reply *handle);
int hbldv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
		    struct qp_request *request);
int hbldv_query_qp(struct ibv_qp *handle, struct qp_reply *reply);
void *hbldv_create_encap(struct ibv_context *context, void *request);
int hbldv_destroy_encap(void *encap);

/* What a fortified program calls in place of open(). */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);

/* A store to a register page, which faults if touched in any other way. */
void gaudi_model_store(void *address, u64 value, unsigned int bytes);

#pragma GCC visibility pop

#endif
