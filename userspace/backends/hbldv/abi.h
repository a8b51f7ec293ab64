/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The ABI of libhbl.so, /dev/accel/accelN and the card's rings, with only the fields that we
 * use. No argument carries a size or a version, so each struct has its size in the latest
 * known release, 1.21, and the other fields are zero.
 */
#ifndef RKP_BACKENDS_HBLDV_ABI_H
#define RKP_BACKENDS_HBLDV_ABI_H

#include <infiniband/verbs.h>
#include <sys/ioctl.h>

#include "env.h"

#define HBL_DEVICE_PREFIX "hbl_"
#define HBL_MAX_PORTS 63
#define HBL_LINK_UP 5 /* a port's phys_state; its state says only that it is enabled */
#define HBL_WHOLE_DEVICE 0xffff /* in place of the port, in a fatal event */

struct hbl_open {
	u64 ports; /* 0 for all */
	int accel_fd;
};

struct hbl_device_info {
	u64 unused[2];
	u64 external_ports; /* by verbs number; an old library leaves both masks 0 */
	u64 hardware_ports;
};

#define HBL_RINGS_ON_HOST 1
#define HBL_PORT_ADVANCED 1 /* without it, a write's target gets no tag */

struct hbl_port_setup {
	u32 qps;
	u32 ring;
	u32 rings_memory;
	u32 unused[17];
	u64 caps;
	u32 unused2[18];
	u32 port;
};

struct hbl_port_info {
	u32 max_qps;
	u32 unused[2];
	u32 max_cq_bytes;
	u32 unused2[5];
	u8 unused3;
	u8 max_cqs;
	u8 max_fifos;
	u8 unused4[5];
};

struct hbl_cq_setup {
	u8 port;
	u32 unused;
};

struct hbl_cq_info {
	void *unused;
	void *entries;
	const __le32 *produced;
	void *registers;
	u32 unused2;
	u32 number;
	u32 register_offset;
};

struct hbl_fifo_setup {
	u32 port;
	u32 unused[5];
};

struct hbl_fifo {
	const __le32 *consumed;
	void *registers;
	u32 register_offset;
	u32 number;
	u32 bytes;
};

#define HBL_QP_LOOPBACK 1
#define HBL_QP_WRITES 1

struct hbl_qp_setup {
	u64 caps;
	u32 unused[5];
	u32 kind;
	u32 unused2;
	u8 priority;
	u8 unused3[3];
	u8 lag_size;
	void *unused4;
};

struct hbl_qp_info {
	u32 number; /* the hardware's QPN; ibv_qp.qp_num is only a handle */
	void *send_ring;
	void *receive_ring;
};

/* The vendor's struct is longer than that of some libibverbs releases. */
union hbl_port_attr {
	struct ibv_port_attr attr;
	u8 pad[128];
};

enum hbl_memory_op {
	HBL_ALLOCATE,
	HBL_FREE,
	HBL_MAP,
	HBL_UNMAP,
};

#define HBL_HOST_MEMORY 4

struct hbl_memory_args {
	u64 words[3]; /* the result comes back in the first */
	u32 op;
	u32 flags;
	u32 unused[2];
};

struct hbl_info_args {
	u64 result;
	u32 result_bytes;
	u32 unused[3];
};

struct hbl_hardware_info {
	u64 addresses[2];
	u64 memory_bytes;
	u64 unused[29];
	u64 ports; /* both masks are by hardware number */
	u64 external_ports;
	u64 unused2[4];
};

static inline bool rkp_is_card_name(const char *device)
{
	return !strncmp(device, HBL_DEVICE_PREFIX, strlen(HBL_DEVICE_PREFIX));
}

#define HBL_IOCTL_INFO _IOWR('d', 0x40, struct hbl_info_args)
#define HBL_IOCTL_MEMORY _IOWR('d', 0x44, struct hbl_memory_args)

/* tests/unit/gaudi.c checks the layouts above against those of the vendor's headers. */
#ifdef __LP64__
#define HBL_SIZE(type, bytes) static_assert(sizeof(struct type) == (bytes), #type)
#define HBL_FIELD(type, member, offset) \
	static_assert(offsetof(struct type, member) == (offset), #member)

/* The library has its own libibverbs, whose structs must be the system's. */
HBL_SIZE(ibv_device_attr, 232);
HBL_SIZE(ibv_qp_attr, 144);
HBL_SIZE(ibv_qp_init_attr, 64);
HBL_SIZE(ibv_async_event, 16);
HBL_FIELD(ibv_context, async_fd, 268);
HBL_FIELD(ibv_port_attr, phys_state, 45);
#endif

/* The rest is what the card reads and writes in its rings. Every word is little-endian. */

/* Bits of @command. */
#define HBL_WRITE 2
#define HBL_INDEX_SHIFT 8 /* the low byte of the slot; Gaudi 3 has none in a send WQE */
#define HBL_CACHE_SOURCE BIT(15) /* Gaudi 3, for its own memory */
#define HBL_ASK_FOR_ACK BIT(31)

/* Bits of @completion. */
#define HBL_CACHE_SINK BIT(24) /* Gaudi 3, for the peer's own memory */
#define HBL_WANTS_CQE BIT(31)

/* A write is a send WQE and a receive WQE in the same slot. The first says what the peer gets. */
struct hbl_swqe {
	__le32 command;
	__le32 bytes;
	__le64 source;
	__le64 sink;
	__le32 tag;
	__le32 completion;
};

/* Despite its name, the receive WQE controls the sender's own completion. */
struct hbl_rwqe {
	__le32 command;
	__le32 completion;
	__le32 bytes;
	__le32 unused;
};

/* Bits of @header. */
#define HBL_CQE_QP (BIT(24) - 1)
#define HBL_CQE_OWN_WRITE BIT(24)
#define HBL_CQE_VALID BIT(31)

/* A CQE has no status. A write that fails raises an asynchronous event instead. */
struct hbl_cqe {
	__le32 header;
	__le32 index; /* of our own write */
	__le32 tag; /* of the peer's write */
	__le32 unused;
};

/* A doorbell is two words: the WQ's producer index, and the QPN with its port. */
#define HBL_DOORBELL_BYTES 8
#define HBL_DOORBELL_PORT_SHIFT 24
#define HBL_GAUDI3_WRITES_WRAP BIT(22)
#define HBL_GAUDI3_FIFO_WRAP 2048
#define HBL_FIFO_GUARD 2 /* units of the FIFO that must stay free */

#endif /* RKP_BACKENDS_HBLDV_ABI_H */
