/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* This machine's RDMA ports, with a row for each address that a port can send from. */
#ifndef RKP_BACKENDS_PORTS_H
#define RKP_BACKENDS_PORTS_H

#include "backends/backend.h"

#define RKP_MAX_PORTS 512

/* A P_Key is a partition and a membership bit. */
#define RKP_PKEY_PARTITION 0x7fff

/* An address handle has eight bits for the GID index. */
#define RKP_MAX_GIDS 256

#define RKP_MAX_LINK_MBPS 0xffffff

enum rkp_link {
	RKP_LINK_INFINIBAND,
	RKP_LINK_ROCE_V1,
	RKP_LINK_ROCE_V2,
	RKP_LINK_IWARP,
	RKP_LINK_INTERNAL, /* a direct link between accelerators, which has no addresses */
	RKP_LINK_NONE, /* the port of a back end that needs no device */
};

struct rkp_port {
	char device[RKP_NAME_SIZE];
	char netdev[RKP_NAME_SIZE];
	u8 gid[RKP_ADDRESS_SIZE]; /* unset in the one row of a port that has none */
	u8 ip[RKP_ADDRESS_SIZE];
	u32 port;
	u32 gid_index;
	u32 link;
	u32 ifindex;
	u32 lid;
	u32 pkey; /* 0 if the port lacks the one asked for */
	u32 pkey_index;
	u32 active;
	u32 active_mtu;
	u32 max_message;
	u32 software_provider;
	u32 link_mbps; /* 0 if it is unknown */
};

struct rkp_ports {
	struct rkp_port rows[RKP_MAX_PORTS];
	unsigned int count;
	bool truncated; /* there were more */
};

/* Rows that are stored elsewhere. */
struct rkp_port_list {
	const struct rkp_port *rows;
	unsigned int count;
};

/* Limits a listing to one port. perftest's commands choose their own, even as a server. */
struct rkp_port_filter {
	struct rkp_place place; /* an empty device name means the first device */
	u32 max_mtu; /* the port offers no more than this; 0 for no limit */
	bool require_gid; /* if false, a port that lacks the GID lists all of its GIDs */
};

#define rkp_for_each_port(row, ports) \
	for ((row) = (ports)->rows; (row) < (ports)->rows + (ports)->count; (row)++)

extern const struct rkp_record rkp_port_record;
extern const char *const rkp_link_names[RKP_LINK_NONE + 1];
extern const struct rkp_port rkp_null_port;

static inline void rkp_ports_add(struct rkp_ports *ports, const struct rkp_port *row)
{
	if (ports->count < RKP_MAX_PORTS)
		ports->rows[ports->count++] = *row;
	else
		ports->truncated = true;
}

/*
 * Lists the ports of libibverbs, and keeps no device open. It fails if there is no port, or if
 * only the kernel has @device, which may be "". If not all ports fit, it lists only that device.
 */
int rkp_ports_list(struct rkp_ports *ports, const char *device, u16 pkey, struct rkp_err *err);
/* Adds the devices that are in sysfs and not in @ports, if @backend needs no libibverbs. */
int rkp_ports_add_from_sysfs(struct rkp_ports *ports, const struct rkp_backend *backend,
			     const char *device, u16 pkey, struct rkp_err *err);
/* For a device that libibverbs does not list. Returns false if the kernel lacks it too. */
bool rkp_ports_explain_no_verbs(const char *device, struct rkp_err *err);
/* Lists the ports of @backend, which may skip all but a named @device. @filter may be NULL. */
int rkp_ports_query(const struct rkp_backend *backend, const char *device, u16 pkey,
		    const struct rkp_port_filter *filter, struct rkp_ports *ports,
		    struct rkp_err *err);

struct rkp_place rkp_port_place(const struct rkp_port *row, u32 rank);

#endif /* RKP_BACKENDS_PORTS_H */
