/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A model of libibverbs and librdmacm, to be preloaded. It has the limits and the faults of one
 * real provider, and moves data between the QPs of one process at the moment of a post.
 *
 *   VERBS_MODEL          the provider, which is also the start of its devices' names
 *   VERBS_MODEL_UNKNOWN  if it is set, the devices have a vendor ID that nobody knows
 *   VERBS_MODEL_DEVICES  how many devices there are (1)
 */
#ifndef VERBS_MODEL_H
#define VERBS_MODEL_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;

#define BIT(n) (1U << (n))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define MAX_SGE 96
#define MTU 4096

enum feature {
	IWARP = BIT(0),
	INFINIBAND = BIT(1),
	WR_API = BIT(2),
	EXTENDED_CQ = BIT(3),
	WINDOWS = BIT(4),
	ADVERTISES_WINDOWS = BIT(5),
	ATOMICS = BIT(6),
	SRQ = BIT(7),
	NO_AH = BIT(8),
	NO_SEND_IMM = BIT(9),
	SIGNAL_ALL = BIT(10),
	SQ_IN_BLOCKS = BIT(11),
	ONLY_LAST_WR_HAS_HEADER = BIT(12), /* in a batch of ibv_wr_*(), which lacks send_inv too */
	INLINE_IS_EMPTY = BIT(13),
	UD_IGNORES_INLINE = BIT(14),
};

struct provider {
	const char *name;
	u32 vendor;
	u32 qp_types; /* a bit for each */
	u32 features;
	u32 max_depth;
	u32 max_sge;
	u32 max_read_sge;
	u32 max_inline;
	u32 max_outs;
	u32 max_total_outs; /* 0 for no limit */
};

/* An MR or an MW. The upper 24 bits of its key are its index in the table, plus 1. */
struct region {
	union {
		struct ibv_mr mr;
		struct ibv_mw mw;
	};
	struct ibv_pd *pd;
	u32 key; /* 0 while an MW is not bound */
	bool window;
	u64 addr;
	u64 length;
	unsigned int access;
};

/* As on hardware, an entry is free only once its completion, or a later one, is polled. */
struct ring {
	u32 size;
	u32 posted;
	u32 done;
	u32 freed;
};

struct recv {
	u64 id;
	int num_sge;
	struct ibv_sge *sges;
};

struct rq {
	struct ring ring;
	u32 max_sge;
	struct recv *recvs;
	struct ibv_sge *sges;
};

struct srq {
	struct ibv_srq ibv;
	struct rq rq;
};

struct batch_wr {
	struct ibv_send_wr wr;
	struct ibv_sge sges[MAX_SGE];
};

struct qp {
	struct ibv_qp_ex ex;
	struct qp *next;
	struct ibv_qp_cap cap;
	struct ring sq;
	struct rq own;
	struct rq *rq;
	u32 peer;
	unsigned int access;
	u32 ird;
	struct batch_wr *batch; /* between ibv_wr_start() and ibv_wr_complete() */
	u32 batch_length;
	u32 batch_room;
};

/* It guards all objects, and a thread may take it again. */
extern pthread_mutex_t model_lock;
extern const struct provider *model_provider;

static inline void model_unlock(const int *unused)
{
	pthread_mutex_unlock(&model_lock);
}

#define LOCKED() \
	__attribute__((cleanup(model_unlock), unused)) int locked_ = pthread_mutex_lock(&model_lock)

static inline bool has(enum feature feature)
{
	return model_provider->features & feature;
}

static inline void *fail(int error)
{
	errno = error;
	return NULL;
}

static inline struct qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct qp, ex.qp_base);
}

/* device.c */
void *model_alloc(size_t count, size_t size);
struct region *model_find_region(u32 key);

/* queues.c; model_take_ird() returns 0 or a negative errno */
void model_set_queue_ops(struct verbs_context *context);
void model_complete(struct ibv_cq *cq, struct ring *ring, const struct ibv_wc *wc);
struct qp *model_find_qp(u32 number);
int model_take_ird(struct qp *qp, u32 ird);

/* post.c */
int model_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

/* batch.c */
void model_set_wr_ops(struct ibv_qp_ex *qp);

#endif /* VERBS_MODEL_H */
