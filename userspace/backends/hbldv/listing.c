// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ports of the Gaudis, and the addresses that each can send from. */
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

#include "backends/hbldv/hbldv.h"
#include "ip.h"
#include "run/ports.h"

/* The Ethernet interface's MTU does not bind RDMA, and verbs cannot name this one. */
#define MTU 8192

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

/*
 * A Gaudi has no IPv6: it would take the end of such a GID for an IPv4 address.
 * A link-local GID serves only as RoCE v1, for the MAC address in it.
 */
static void add_gid(struct rkp_ports *ports, const struct rkp_card *card, struct rkp_port row)
{
	union ibv_gid gid;
	int type;

	if (rkp_hbl.query_gid(card->context, row.port, (int)row.gid_index, &gid) ||
	    rkp_ip_is_unset(gid.raw) ||
	    rkp_hbl.query_gid_type(card->context, row.port, row.gid_index, &type))
		return;
	if (!rkp_ip_is_v4(gid.raw) && (type == HBL_GID_ROCE_V2 || !rkp_ip_is_link_local(gid.raw)))
		return;
	row.link = type == HBL_GID_ROCE_V2 ? RKP_LINK_ROCE_V2 : RKP_LINK_ROCE_V1;
	memcpy(row.gid, gid.raw, sizeof(row.gid));
	memcpy(row.ip, gid.raw, sizeof(row.ip));
	find_interface(&row);
	rkp_ports_add(ports, &row);
}

static void add_port(struct rkp_ports *ports, const struct rkp_card *card, u32 port)
{
	bool external = card->external_ports & BIT_ULL(rkp_hardware_port(card, port));
	struct rkp_port row = { .port = port,
				.link = external ? RKP_LINK_ROCE_V2 : RKP_LINK_INTERNAL,
				.pkey = 0xffff,
				.active = rkp_card_link_is_up(card, port),
				.active_mtu = MTU };
	union hbl_port_attr answer = { .room = {} };
	unsigned int before = ports->count;

	if (rkp_hbl.query_port(card->context, port, &answer))
		return;
	memcpy(row.device, card->name, sizeof(row.device));
	row.max_message = answer.attr.max_msg_sz ?: SZ_1G;
	for (int i = 0; external && i < min(answer.attr.gid_tbl_len, RKP_MAX_GIDS); i++) {
		row.gid_index = i;
		add_gid(ports, card, row);
	}
	row.gid_index = 0;
	if (!external)
		memset(row.gid, 0xff, sizeof(row.gid));
	if (ports->count == before)
		rkp_ports_add(ports, &row);
}

/* A card that was asked for by name is about to be used. Others are left free. */
static void add_card(struct rkp_ports *ports, const char *name, bool named,
		     struct rkp_problem *problem)
{
	struct rkp_card *card = rkp_card_get(name, NULL, problem);

	if (!card)
		return;
	for (u32 port = 1; port <= rkp_card_ports(card); port++)
		add_port(ports, card, port);
	rkp_card_put(card, named);
}

/*
 * Only an open card tells of its ports, so a @device other than "" spares the rest.
 * A card that cannot be opened leaves its reason in @problem, even if others can.
 */
int rkp_hbldv_list_ports(struct rkp_ports *ports, const char *device, struct rkp_problem *problem)
{
	struct ibv_device **devices;
	struct rkp_problem absence;

	ports->count = 0;
	*problem = (struct rkp_problem){};
	if (rkp_hbl_load(problem))
		return -1;
	rkp_problem(&absence, RKP_UNSUPPORTED,
		    "there is no Gaudi%s%s; hbldv needs the module habanalabs_ib, and a card with "
		    "an enabled port",
		    *device ? " called " : "", device);
	devices = rkp_hbl.get_device_list(NULL);
	for (int i = 0; devices && devices[i]; i++) {
		const char *name = rkp_hbl.get_device_name(devices[i]);

		if (!rkp_is_card_name(name))
			continue;
		if (!*device || !strcmp(name, device))
			add_card(ports, name, *device, problem);
		else
			rkp_problem_add(&absence, "; there is %s", name);
	}
	if (devices)
		rkp_hbl.free_device_list(devices);
	if (!ports->count && !problem->outcome)
		*problem = absence;
	return ports->count ? 0 : -1;
}

/* It opens none. */
bool rkp_hbldv_has_card(void)
{
	struct ibv_device **devices;
	struct rkp_problem unused;
	bool found = false;

	devices = rkp_hbl_load(&unused) ? NULL : rkp_hbl.get_device_list(NULL);
	for (int i = 0; devices && devices[i]; i++)
		found |= rkp_is_card_name(rkp_hbl.get_device_name(devices[i]));
	if (devices)
		rkp_hbl.free_device_list(devices);
	return found;
}
