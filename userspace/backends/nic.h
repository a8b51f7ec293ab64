/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the kernel says about a NIC without opening it: its rate, its driver and its link. */
#ifndef RKP_BACKENDS_NIC_H
#define RKP_BACKENDS_NIC_H

#include "backends/ports.h"

/* What the driver does not report is empty. */
struct rkp_driver_info {
	char name[RKP_NAME_SIZE]; /* of its module */
	char version[RKP_NAME_SIZE];
	char srcversion[RKP_NAME_SIZE];
	char firmware[RKP_NAME_SIZE];
};

extern const struct rkp_record rkp_driver_record;

/* In these two, @root is "", except in tests. */
void rkp_ports_read_rates(const char *root, struct rkp_ports *ports);
void rkp_driver_read(const char *root, const struct rkp_port *port, struct rkp_driver_info *driver);

/* Returns false if the port's present state is unknown. */
bool rkp_port_went_down(const struct rkp_place *place);
/* Returns 0 if there is no such interface. */
u32 rkp_netdev_mtu(u32 ifindex);
/* Fails unless /sys is mounted. */
int rkp_sysfs_check(struct rkp_err *err);

/* Returns whether the port was down when it was listed. */
static inline bool rkp_port_is_down(const struct rkp_port *port)
{
	return !port->active && port->link != RKP_LINK_NONE;
}

/* Both must be on the same host. */
static inline bool rkp_is_same_port(const struct rkp_port *a, const struct rkp_port *b)
{
	return a->port == b->port && !strcmp(a->device, b->device);
}

#endif /* RKP_BACKENDS_NIC_H */
