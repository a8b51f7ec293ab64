/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The model's internal state. What a peer needs to deliver a write is in a file that all
 * processes map, and the rest of a card is in its user's memory. One lock, in that file, guards
 * both. The functions here need it held, except the two that handle a register store.
 */
#ifndef GAUDI_MODEL_H
#define GAUDI_MODEL_H

#include <errno.h>
#include <stddef.h>

#include "config.h"

#define PAGE 4096UL
#define MAX_PORTS 24
#define MAX_QPS 8192
#define MAX_SLOTS 32768
#define MAX_CQES 8192
#define PORT_CQS 14
#define PORT_FIFOS 30
#define MAX_REGIONS 1024
#define MAX_EVENTS 1024
#define MAX_MESSAGE (1U << 30)
#define GAUDI3_INDEXES (1U << 22)

#define load_acquire(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define store_release(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/* A CQE is first produced, then made valid, and then consumed. */
struct ring {
	u32 entries, produced, valid, consumed;
	bool failed;
	u32 cqes[MAX_CQES][4];
};

struct address {
	u8 card, port;
};

/* A QP as its peer sees it. */
struct responder {
	bool ready;
	u8 cq, mtu;
	struct address peer;
	u32 peer_qp, key;
};

struct shared_port {
	bool advanced;
	struct responder qps[MAX_QPS];
	struct ring rings[PORT_CQS];
};

struct shared_card {
	bool alive;
	struct config config;
	/* Offsets into the region's file; end is 0 while it is not mapped. */
	struct span {
		u64 start, end;
	} regions[MAX_REGIONS];
	struct shared_port ports[MAX_PORTS];
};

struct fabric {
	pthread_mutex_t lock;
	u64 unmaps;
	struct shared_card cards[MAX_CARDS];
};

struct cq {
	struct ibv_cq verbs;
	struct port *port;
	struct ring *ring;
	unsigned int users;
	bool reported;
};

struct fifo {
	struct fifo_reply reply;
	struct port *port;
	u64 doorbells, reported;
	u32 consumer, first_word;
	bool half_written, failed;
};

/* A WQE is first posted, then sent, and then retired by a requester CQE. */
struct qp {
	struct ibv_qp verbs;
	struct qp *next;
	struct port *port;
	struct qp_reply queues;
	struct responder *responder;
	u32 slots, posted, sent, retired, remote_key, syndrome;
	u64 timeout_us, deadline_us;
	bool loopback;
};

struct port {
	struct card *card;
	struct shared_port *shared;
	unsigned int number, hardware, max_qps, max_slots;
	struct cq cqs[PORT_CQS];
	struct fifo fifos[PORT_FIFOS];
	struct qp *qps[MAX_QPS];
};

struct region {
	u64 bytes;
	char *host;
};

struct card {
	struct ibv_context context;
	struct ibv_pd pd;
	struct shared_card *shared;
	struct config *config;
	unsigned int index, port_count, objects, handles, last_region, event_count;
	int accel;
	pid_t user;
	pthread_t ticker;
	bool isolated;
	u64 writes, dram_used, allowed_ports;
	struct qp *qps;
	struct region regions[MAX_REGIONS];
	/* Events that have been read stay at the front until they are acknowledged. */
	unsigned int events_read;
	struct ibv_async_event events[MAX_EVENTS];
	struct port ports[MAX_PORTS];
};

/* Fails a call without a message, because the caller has done nothing wrong. */
static inline int fail_quietly(int error)
{
	errno = error;
	return error;
}

static inline bool is_ring_size(u32 slots, u32 max)
{
	return slots >= 16 && slots <= max && !(slots & (slots - 1));
}

static inline struct ibv_async_event port_event(enum ibv_event_type type, int port)
{
	struct ibv_async_event event = { .event_type = type };

	event.element.port_num = port;
	return event;
}

/* fabric.c */
extern struct fabric *fabric;
int fabric_lock(void);
void fabric_unlock(const int *unused);
int fabric_claim(unsigned int card);
void fabric_find_dead(void);
__attribute__((format(printf, 2, 3))) int violation(int error, const char *format, ...);
void check_host(bool success, const char *what);

/* Holds the lock to the end of the block. */
#define LOCKED() const int locked __attribute__((cleanup(fabric_unlock), unused)) = fabric_lock()
#define violation_null(...) (violation(__VA_ARGS__), NULL)

/* accel.c */
extern struct card *cards[MAX_CARDS];
u32 pci_id(const struct config *config);

/* memory.c */
int memory_call(struct card *card, struct memory_call *call);
char *memory_find(unsigned int card, u64 address, u32 bytes);
unsigned int memory_release(struct card *card);

/* sysfs.c */
void sysfs_publish(struct ibv_device *device, unsigned int card, const struct config *config);

/* port.c */
unsigned int gid_count(const struct config *config, unsigned int hardware);
union ibv_gid gid_of(const struct config *config, struct address at, unsigned int index);
struct port *port_find(struct ibv_context *context, unsigned int number);
struct port *port_prepared(struct ibv_context *context, unsigned int number);
int port_route(struct qp *qp, const struct ibv_ah_attr *path);
bool port_reaches(const struct qp *qp);

/* events.c */
void event_raise(struct card *card, struct ibv_async_event event);
void event_forget(struct card *card, const void *object);

/* registers.c */
#define CQ_REGISTER 0x148
#define FIFO_REGISTER 0x2c0
char *register_page(const struct port *port, unsigned int page);

/* cq.c */
void cq_push(struct ring *ring, const u32 cqe[4], bool late);
void cq_store(struct cq *cq, u64 value, unsigned int bytes);
void cq_tick(struct cq *cq);

/* fifo.c */
void fifo_store(struct fifo *fifo, bool second, u32 word);
void fifo_report(struct fifo *fifo);

/* qp.c */
void qp_fail(struct qp *qp, u32 syndrome);

/* wire.c */
void wire_doorbell(struct qp *qp, u32 index);
void wire_run(struct qp *qp);

#endif
