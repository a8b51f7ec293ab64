// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ports of the Gaudis, and the addresses that each can send from. All of it comes
 * from sysfs, because the driver resets a card whenever its accel node is closed.
 */
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

#include "backends/hbldv/hbldv.h"
#include "backends/ports.h"

/* The Ethernet interface's MTU does not limit RDMA, and enum ibv_mtu has no 8192. */
#define MTU 8192

/* The driver's limit, which sysfs does not show. */
#define MAX_MESSAGE SZ_1G

static void find_interface(struct rkp_port *row)
{
	struct ifaddrs *interfaces;
	u8 ip[RKP_ADDRESS_SIZE];

	if (getifaddrs(&interfaces))
		return;
	for (const struct ifaddrs *at = interfaces; at && !row->ifindex; at = at->ifa_next) {
		if (!rkp_ip_from_sockaddr(at->ifa_addr, ip) || memcmp(ip, row->ip, sizeof(ip)) != 0)
			continue;
		row->ifindex = if_nametoindex(at->ifa_name);
		if_indextoname(row->ifindex, row->netdev);
	}
	freeifaddrs(interfaces);
}

/* Returns false past the end of the table. An empty entry reads as zeros. */
static bool read_gid(const char *card, u32 port, u32 index, u8 *gid)
{
	char text[INET6_ADDRSTRLEN];

	return rkp_read_line(text, sizeof(text), "%s/ports/%u/gids/%u", card, port, index) &&
	       rkp_ip_parse(text, gid);
}

/*
 * A Gaudi has no IPv6: it would take the end of such a GID for an IPv4 address.
 * A link-local GID is usable only with RoCE v1, which takes the MAC address from it.
 */
static void add_gid(struct rkp_ports *ports, const char *card, struct rkp_port row)
{
	char type[RKP_NAME_SIZE];

	if (rkp_ip_is_unset(row.gid) ||
	    !rkp_read_line(type, sizeof(type), "%s/ports/%u/gid_attrs/types/%u", card, row.port,
			   row.gid_index))
		return;
	row.link = strcmp(type, "RoCE v2") != 0 ? RKP_LINK_ROCE_V1 : RKP_LINK_ROCE_V2;
	if (!rkp_ip_is_v4(row.gid) &&
	    (row.link == RKP_LINK_ROCE_V2 || !rkp_ip_is_link_local(row.gid)))
		return;
	memcpy(row.ip, row.gid, sizeof(row.ip));
	find_interface(&row);
	rkp_ports_add(ports, &row);
}

/* The file holds a line like "4: ACTIVE". Returns 0 if it is missing. */
static unsigned long read_state(const char *card, u32 port, const char *name)
{
	char text[RKP_NAME_SIZE] = "";

	rkp_read_line(text, sizeof(text), "%s/ports/%u/%s", card, port, name);
	return strtoul(text, NULL, 10);
}

/* @card is the card's directory in sysfs. */
static void add_port(struct rkp_ports *ports, const char *card, const char *name, u32 port)
{
	struct rkp_port row = { .port = port,
				.link = RKP_LINK_ROCE_V2,
				.pkey = 0xffff,
				.active_mtu = MTU,
				.max_message = MAX_MESSAGE };
	unsigned long phys_state = read_state(card, port, "phys_state");
	unsigned int before = ports->count;
	u8 second[RKP_ADDRESS_SIZE];

	if (!phys_state)
		return;
	snprintf(row.device, sizeof(row.device), "%s", name);
	row.active = read_state(card, port, "state") == IBV_PORT_ACTIVE &&
		     phys_state == HBL_LINK_UP;
	/* Internal and external ports are both Ethernet, but an internal one has only one GID. */
	if (read_gid(card, port, 1, second)) {
		for (struct rkp_port entry = row; entry.gid_index < RKP_MAX_GIDS;
		     entry.gid_index++) {
			if (!read_gid(card, port, entry.gid_index, entry.gid))
				break;
			add_gid(ports, card, entry);
		}
	} else {
		row.link = RKP_LINK_INTERNAL;
		memset(row.gid, 0xff, sizeof(row.gid));
	}
	if (ports->count == before)
		rkp_ports_add(ports, &row);
}

/* An unsupported card leaves its reason in @err, even if other cards are listed. */
int rkp_hbldv_list_ports(struct rkp_ports *ports, const char *device, struct rkp_err *err)
{
	struct ibv_device **devices;
	struct rkp_err not_found;

	ports->count = 0;
	*err = (struct rkp_err){};
	if (rkp_hbl_load(err))
		return -ENOENT;
	rkp_err_set(&not_found, RKP_UNSUPPORTED,
		    "there is no Gaudi%s%s; hbldv needs the module habanalabs_ib, and a card with "
		    "an enabled port",
		    *device ? " called " : "", device);
	devices = rkp_hbl.get_device_list(NULL);
	for (int i = 0; devices && devices[i]; i++) {
		const char *name = rkp_hbl.get_device_name(devices[i]);
		const char *card = devices[i]->ibdev_path;
		char part[RKP_NAME_SIZE];

		if (!rkp_is_card_name(name))
			continue;
		if (*device && strcmp(name, device) != 0) {
			rkp_err_append(&not_found, "; there is %s", name);
		} else if (rkp_read_line(part, sizeof(part), "%s/device/device", card) &&
			   !rkp_gaudi_generation(strtoul(part, NULL, 16))) {
			rkp_err_set(err, RKP_UNSUPPORTED, "%s is neither a Gaudi 2 nor a Gaudi 3",
				    name);
		} else {
			for (u32 port = 1; port <= HBL_MAX_PORTS; port++)
				add_port(ports, card, name, port);
		}
	}
	if (devices)
		rkp_hbl.free_device_list(devices);
	if (!ports->count && !err->outcome)
		*err = not_found;
	return ports->count ? 0 : -ENODEV;
}
