/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the model exports. The back end declares the same for itself, so that each checks the other. */
#ifndef GAUDI_ABI_H
#define GAUDI_ABI_H

#include <stdbool.h>
#include <infiniband/verbs.h>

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
	uint64_t value[3];
	uint32_t op, flags;
	uint64_t zero;
};

struct info_call {
	void *result;
	uint32_t size, op;
	uint64_t zero;
};

struct context_request {
	uint64_t ports;
	int accel;
};

struct device_reply {
	uint64_t caps, ports, external, hardware;
};

struct port_request {
	struct {
		uint32_t queues, slots, memory, wide;
	} arrays[5];
	uint64_t caps;
	uint32_t offsets[18], port;
	uint8_t atomic_mask;
};

struct port_reply {
	uint32_t max_qps, qps, last_qp, max_cq_bytes, collective[5];
	uint8_t advanced, max_cqs, max_fifos, max_encaps, block, lane;
};

struct cq_request {
	uint8_t port;
	uint32_t type;
};

struct cq_reply {
	struct ibv_cq *cq;
	uint32_t (*ring)[4], *producer;
	char *registers;
	uint32_t bytes, id, offset, type;
};

struct fifo_request {
	uint32_t port, sync_base, sync_count, hint, type;
	uint8_t directions;
};

struct fifo_reply {
	uint32_t *consumer;
	char *registers;
	uint32_t offset, id, bytes, threshold;
};

struct qp_request {
	uint64_t caps;
	uint32_t local_key, remote_key, window, hint, peer_slots, type, wide;
	uint8_t priority, lag_index, lag_last, encap, lag_size;
	void *migrate;
};

struct qp_reply {
	uint32_t number;
	uint32_t (*send)[8], (*receive)[4];
};

#pragma GCC visibility push(default)

struct ibv_device **hlibv_get_device_list(int *count);
void hlibv_free_device_list(struct ibv_device **list);
const char *hlibv_get_device_name(struct ibv_device *device);
int hlibv_close_device(struct ibv_context *context);
int hlibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr);
int hlibv_query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *attr);
int hlibv_query_gid(struct ibv_context *context, uint8_t number, int index, union ibv_gid *gid);
int hlibv_query_gid_type(struct ibv_context *context, uint8_t number, unsigned int index,
			 int *type);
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
int hbldv_query_port(struct ibv_context *context, uint32_t number, struct port_reply *reply);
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

/* A store to a register page, which faults if touched in any other way. */
void gaudi_model_store(volatile void *address, uint64_t value, unsigned int bytes);

#pragma GCC visibility pop

#endif
