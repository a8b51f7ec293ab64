/* SPDX-License-Identifier: GPL-2.0 */
/* Definitions that the mock's files share. */
#ifndef RKP_KUNIT_MOCK_INTERNAL_H
#define RKP_KUNIT_MOCK_INTERNAL_H

#include "mock.h"

#define MOCK_DMA_LKEY 0x42

/* This fills every field of a WC that the verbs leave undefined. */
#define MOCK_JUNK 0x5a5a5a5a

struct mock_pd {
	struct ib_pd ib;
};

struct mock_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

/* As on hardware, a slot is free only once its completion, or a later one, is polled. */
struct mock_ring {
	u32 size;
	u32 posted;
	u32 done;
	u32 freed;
};

struct mock_cqe {
	struct ib_wc wc;
	struct mock_ring *ring; /* NULL once the QP is gone */
	u32 frees;
};

struct mock_cq {
	struct ib_cq ib;
	struct mock_cqe *entries;
	u32 head;
	u32 tail;
	bool armed;
	bool solicited_only; /* how it is armed */
	bool solicited; /* the last receive was */
};

struct mock_sgl {
	struct ib_sge entries[MOCK_SGE_ROOM];
	u32 count;
	u32 length;
};

struct mock_send_wqe {
	u64 id;
	enum ib_wr_opcode opcode;
	enum ib_wc_opcode wc_opcode;
	bool delayed; /* for ever */
	int flags;
	__be32 immediate;
	u32 invalidated;
	struct mock_sgl list;
	u8 inlined[MOCK_INLINE_ROOM];
	u64 remote_addr;
	u64 compare_add;
	u64 swap;
	u32 key;
	int access;
	struct ib_mr *mr;
	struct rdma_ah_attr ah;
	u32 qpn;
	u32 qkey;
};

struct mock_recv_wqe {
	u64 id;
	struct mock_sgl list;
};

struct mock_rq {
	struct mock_ring ring;
	struct mock_recv_wqe *recvs;
	u32 max_sge;
};

struct mock_srq {
	struct ib_srq ib;
	struct mock_rq rq;
	u32 limit;
};

struct mock_qp {
	struct ib_qp ib;
	struct list_head node;
	struct ib_qp_attr attr;
	struct mock_ring sq;
	struct mock_send_wqe *sends;
	struct mock_rq own;
	struct mock_rq *rq; /* @own, or an SRQ */
	bool stalled;
	bool signals_all;
	bool error_pending;
	struct iw_cm_id *cm_id; /* while a complete mock has it connected */
};

#define to_mock(device) container_of(device, struct mock, ib)
#define to_mock_ah(ah) container_of(ah, struct mock_ah, ib)
#define to_mock_cq(cq) container_of(cq, struct mock_cq, ib)
#define to_mock_qp(qp) container_of(qp, struct mock_qp, ib)
#define to_mock_srq(srq) container_of(srq, struct mock_srq, ib)

extern const struct ib_device_ops mock_port_ops, mock_mr_ops, mock_cq_ops, mock_qp_ops,
	mock_srq_ops, mock_post_ops, mock_iwarp_ops;

/* These take the lock. */
bool mock_call_fails(struct mock *mock);
u32 mock_add_object(struct mock *mock);
void mock_remove_object(struct mock *mock);
int mock_reject(struct mock *mock, enum mock_rule rule);
int mock_rq_post(struct mock *mock, struct mock_rq *rq, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad);
int mock_iwarp_modify_qp(struct mock_qp *qp, const struct ib_qp_attr *attr, int mask);
void mock_run_hardware(struct work_struct *work);

void mock_fill_attrs(struct mock *mock, struct ib_device_attr *attr);
int mock_rq_init(struct mock *mock, struct mock_rq *rq, u32 size, u32 max_sge);
struct net_device *mock_netdev_create(u32 ip);
void mock_netdev_destroy(struct net_device *netdev);
bool mock_lacks_mac(const struct rdma_ah_attr *ah);

/* The rest need the lock. Where one returns a rule, its caller records the violation. */
static inline bool mock_violation(struct mock *mock, enum mock_rule rule)
{
	if (rule)
		mock->log.violations |= BIT_ULL(rule);
	return rule;
}

static inline bool mock_has_fault(const struct mock *mock, enum mock_driver_fault fault)
{
	return mock->personality->faults & fault;
}

static inline bool mock_has_bug(const struct mock *mock, enum mock_bug bug)
{
	return mock->script.bug == bug;
}

static inline bool mock_is_iwarp(const struct mock *mock)
{
	return mock->ib.node_type == RDMA_NODE_RNIC;
}

static inline bool mock_is_cpu_address(u64 address)
{
	void *pointer = (void *)(uintptr_t)address;

	return is_vmalloc_addr(pointer) || virt_addr_valid(pointer);
}

static inline bool mock_is_atomic(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_ATOMIC_FETCH_AND_ADD || opcode == IB_WR_ATOMIC_CMP_AND_SWP;
}

/* The data of these WRs comes back from the peer. */
static inline bool mock_fetches(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV ||
	       mock_is_atomic(opcode);
}

/* These WRs never reach the wire. */
static inline bool mock_is_local(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_REG_MR || opcode == IB_WR_LOCAL_INV;
}

/* If a CQ is armed, its user may not be polling, so the work item executes the WRs. */
static inline void mock_ring_doorbell(struct mock *mock)
{
	if (mock->armed)
		schedule_work(&mock->hardware);
}

enum mock_rule mock_sgl_init(struct mock_sgl *list, const struct ib_sge *entries, u32 count,
			     u32 limit);
enum mock_rule mock_sgl_copy(struct ib_pd *pd, const struct mock_sgl *list, u32 from, u32 length,
			     int access, u8 *data);
enum mock_rule mock_atomic(struct mock_qp *to, const struct mock_send_wqe *send, bool races);
enum mock_rule mock_dma_copy(struct mock *mock, u64 dma, void *data, u32 length, bool write);
enum mock_rule mock_mr_copy(struct ib_pd *pd, const struct ib_sge *sge, int access, void *data);
enum mock_rule mock_mr_access(struct ib_pd *pd, const struct ib_sge *sge, int access, void *data,
			      bool write);
enum mock_rule mock_mr_register(const struct mock_send_wqe *send);
enum mock_rule mock_mr_invalidate(struct ib_pd *pd, u32 key);
bool mock_mr_is_writable(struct ib_pd *pd, u32 lkey);
bool mock_mr_exposes(struct mock *mock, u64 dma, size_t size);
bool mock_qp_uses_dma(struct mock *mock, u64 dma, size_t size);
enum mock_rule mock_check_path(struct mock_qp *from, struct mock_qp *to,
			       const struct rdma_ah_attr *ah);
void mock_cq_push(struct ib_cq *cq, struct mock_ring *ring, struct ib_wc *wc);
void mock_cq_forget(struct ib_cq *cq, struct ib_qp *qp);
bool mock_advance(struct mock *mock);
void mock_iwarp_close(struct mock_qp *qp);

/* complete_wire.c: these change nothing that a mock which is not complete does. */
void mock_raise_qp_event(struct mock_qp *qp, enum ib_event_type type);
void mock_adjust_send(struct mock_qp *qp, struct mock_send_wqe *send);
void mock_adjust_recv(struct mock *mock, struct mock_sgl *list);
u64 mock_adjust_atomic(struct mock *mock, const struct mock_send_wqe *send, u64 old, u64 result);
bool mock_send_waits(const struct mock_qp *qp);
void mock_finish_send(struct mock_qp *from, struct mock_qp *to, const struct mock_send_wqe *send,
		      struct ib_wc *wc);
void mock_finish_recv(struct mock_qp *from, struct mock_qp *to, const struct mock_send_wqe *send,
		      struct ib_wc *wc);
struct ib_cq *mock_route_wc(struct ib_cq *ib, struct ib_wc *wc);
bool mock_wc_wakes(struct mock_cq *cq, const struct ib_wc *wc);

#endif /* RKP_KUNIT_MOCK_INTERNAL_H */
