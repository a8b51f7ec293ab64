/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The vendor's library, loaded at run time. Its objects never reach the system's libibverbs. */
#ifndef RKP_BACKENDS_HBLDV_LIBRARY_H
#define RKP_BACKENDS_HBLDV_LIBRARY_H

#include "backends/hbldv/abi.h"
#include "util.h"

/* An int is 0 or a positive errno, except from query_gid() and the events. */
struct rkp_hbl_calls {
	struct ibv_device **(*get_device_list)(int *count);
	void (*free_device_list)(struct ibv_device **list);
	const char *(*get_device_name)(struct ibv_device *device);
	int (*close_device)(struct ibv_context *context);
	int (*query_device)(struct ibv_context *context, struct ibv_device_attr *attr);
	int (*query_port)(struct ibv_context *context, u8 port, union hbl_port_attr *attr);
	int (*query_gid)(struct ibv_context *context, u8 port, int index, union ibv_gid *gid);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	int (*dealloc_pd)(struct ibv_pd *pd);
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	int (*destroy_qp)(struct ibv_qp *qp);
	int (*destroy_cq)(struct ibv_cq *cq);
	int (*get_async_event)(struct ibv_context *context, struct ibv_async_event *event);
	void (*ack_async_event)(struct ibv_async_event *event);

	struct {
		struct ibv_context *(*open_device)(struct ibv_device *device,
						   struct hbl_open *open);
		int (*query_device)(struct ibv_context *context, struct hbl_device_info *info);
		int (*query_port)(struct ibv_context *context, u32 port,
				  struct hbl_port_info *info);
		int (*set_port_ex)(struct ibv_context *context, struct hbl_port_setup *setup);
		struct ibv_cq *(*create_cq)(struct ibv_context *context, int entries, void *channel,
					    int vector, struct hbl_cq_setup *setup);
		int (*query_cq)(struct ibv_cq *cq, struct hbl_cq_info *info);
		struct hbl_fifo *(*create_usr_fifo)(struct ibv_context *context,
						    struct hbl_fifo_setup *setup);
		int (*destroy_usr_fifo)(struct hbl_fifo *fifo);
		int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
				 struct hbl_qp_setup *setup);
		int (*query_qp)(struct ibv_qp *qp, struct hbl_qp_info *info);
	} dv;
};

/* Valid once rkp_hbl_load() has returned 0. */
extern struct rkp_hbl_calls rkp_hbl;

/* For a call that has returned NULL, and may not have said why. */
static inline int rkp_hbl_errno(void)
{
	return errno > 0 ? -errno : -EINVAL;
}

int rkp_hbl_load(struct rkp_err *err);

#endif /* RKP_BACKENDS_HBLDV_LIBRARY_H */
