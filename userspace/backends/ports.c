// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lists the RDMA ports of this machine, with their GIDs and IP addresses. libibverbs has them in a
 * few calls. Where it lacks a device, a back end in the kernel gets the same from sysfs.
 */
#include <glob.h>
#include <ifaddrs.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdio.h>

#include "backends/verbs/verbs.h"
#include "backends/nic.h"

#define DEVICES "/sys/class/infiniband"
#define UVERBS "/sys/class/infiniband_verbs"

#define IPOIB_ADDRESS_LENGTH 20
#define GUID_LENGTH 8

const char *const rkp_link_names[RKP_LINK_NONE + 1] = { "InfiniBand", "RoCE v1",  "RoCE v2",
							"iWARP",      "internal", "none" };

const struct rkp_port rkp_null_port = {
	.device = "null",
	.port = 1,
	.link = RKP_LINK_NONE,
	.active_mtu = 4096,
	.max_message = U32_MAX,
};

#define PORT(...) RKP_FIELD(rkp_port, __VA_ARGS__)

static const struct rkp_field port_fields[] = {
	[RKP_A_FIRST] = PORT(device, RKP_NAME),
	PORT(port, RKP_NUMBER, RKP_RANGE(1, 255)),
	PORT(gid_index, RKP_NUMBER, RKP_RANGE(0, RKP_MAX_GIDS - 1)),
	PORT(gid, RKP_ADDRESS),
	PORT(link, RKP_CHOICE, RKP_NAMES(rkp_link_names)),
	PORT(netdev, RKP_NAME),
	PORT(ifindex, RKP_NUMBER),
	PORT(ip, RKP_ADDRESS),
	PORT(lid, RKP_NUMBER),
	PORT(pkey, RKP_NUMBER),
	PORT(pkey_index, RKP_NUMBER),
	PORT(active, RKP_FLAG),
	PORT(active_mtu, RKP_BYTES, RKP_RANGE(256, 8192)),
	PORT(max_message, RKP_BYTES),
	PORT(software_provider, RKP_FLAG),
	PORT(link_mbps, RKP_NUMBER, RKP_RANGE(0, RKP_MAX_LINK_MBPS)),
};

const struct rkp_record rkp_port_record = RKP_RECORD(rkp_port, port_fields);

struct listing {
	struct rkp_ports *ports;
	struct ifaddrs *interfaces;
	struct ibv_context *context; /* NULL for a device in sysfs */
	struct ibv_gid_entry *gids;
	ssize_t nr_gids;
	u16 pkey;
};

/*
 * An iWARP GID starts with its interface's MAC, which that interface's VLANs share.
 * An IPoIB interface's address, which overruns the struct, ends with its port's GUID.
 */
static bool is_interface_of(const struct rkp_port *row, const struct sockaddr_ll *link)
{
	const u8 *address = (const u8 *)link + offsetof(struct sockaddr_ll, sll_addr);

	if (row->link == RKP_LINK_IWARP)
		return link->sll_halen == ETH_ALEN && !memcmp(address, row->gid, ETH_ALEN);
	return link->sll_halen == IPOIB_ADDRESS_LENGTH &&
	       !memcmp(address + IPOIB_ADDRESS_LENGTH - GUID_LENGTH,
		       row->gid + RKP_ADDRESS_SIZE - GUID_LENGTH, GUID_LENGTH);
}

/* On InfiniBand and iWARP a GID is not an IP address, so rdma_cm needs an interface's. */
static void add_ip_rows(struct listing *listing, const struct rkp_port *row, u32 known_ifindex)
{
	unsigned int before = listing->ports->count;

	for (const struct ifaddrs *at = listing->interfaces; at; at = at->ifa_next) {
		const struct sockaddr_ll *link = (const struct sockaddr_ll *)at->ifa_addr;
		struct rkp_port entry = *row;

		if (!link || link->sll_family != AF_PACKET)
			continue;
		entry.ifindex = link->sll_ifindex;
		if (entry.ifindex != known_ifindex && !is_interface_of(row, link))
			continue;
		if_indextoname(entry.ifindex, entry.netdev);
		for (const struct ifaddrs *ip = listing->interfaces; ip; ip = ip->ifa_next)
			if (rkp_ip_from_sockaddr(ip->ifa_addr, entry.ip) &&
			    if_nametoindex(ip->ifa_name) == entry.ifindex)
				rkp_ports_add(listing->ports, &entry);
	}
	if (listing->ports->count == before)
		rkp_ports_add(listing->ports, row);
}

static void add_gid(struct listing *listing, struct rkp_port row, const struct ibv_gid_entry *gid)
{
	row.gid_index = gid->gid_index;
	memcpy(row.gid, gid->gid.raw, sizeof(row.gid));
	if (row.link != RKP_LINK_ROCE_V2) {
		add_ip_rows(listing, &row, gid->ndev_ifindex);
		return;
	}
	if (gid->gid_type != IBV_GID_TYPE_ROCE_V2)
		row.link = RKP_LINK_ROCE_V1;
	row.ifindex = gid->ndev_ifindex;
	if_indextoname(row.ifindex, row.netdev);
	memcpy(row.ip, row.gid, sizeof(row.ip));
	rkp_ports_add(listing->ports, &row);
}

/* Returns the number that a file of a port starts with, such as 4 for "4: ACTIVE", or else 0. */
static u32 read_port_number(const struct rkp_port *row, const char *name, int index)
{
	char text[RKP_NAME_SIZE] = "", suffix[16] = "";

	if (index >= 0)
		snprintf(suffix, sizeof(suffix), "/%d", index);
	rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/%s%s", row->device, row->port, name,
		      suffix);
	return strtoul(text, NULL, 0);
}

static u16 read_pkey(const struct listing *listing, const struct rkp_port *row, int index)
{
	__be16 entry;

	if (!listing->context)
		return read_port_number(row, "pkeys", index);
	return ibv_query_pkey(listing->context, row->port, index, &entry) ? 0 : be16toh(entry);
}

/* Without --pkey, this takes the first entry. Full membership is better than limited. */
static void find_pkey(const struct listing *listing, struct rkp_port *row, int table_length)
{
	for (int i = 0; i < (listing->pkey ? table_length : min(table_length, 1)); i++) {
		u16 pkey = read_pkey(listing, row, i);

		if ((!listing->pkey || !((pkey ^ listing->pkey) & RKP_PKEY_PARTITION)) &&
		    pkey > row->pkey) {
			row->pkey = pkey;
			row->pkey_index = i;
		}
	}
}

static void add_gids(struct listing *listing, const struct rkp_port *row)
{
	unsigned int before = listing->ports->count;

	for (ssize_t i = 0; i < listing->nr_gids; i++)
		if (listing->gids[i].port_num == row->port &&
		    listing->gids[i].gid_index < RKP_MAX_GIDS)
			add_gid(listing, *row, &listing->gids[i]);
	if (listing->ports->count == before)
		rkp_ports_add(listing->ports, row);
}

static void add_port(struct listing *listing, struct rkp_port row)
{
	struct ibv_port_attr attr;

	if (ibv_query_port(listing->context, row.port, &attr))
		return;
	if (listing->context->device->transport_type == IBV_TRANSPORT_IWARP)
		row.link = RKP_LINK_IWARP;
	else if (attr.link_layer == IBV_LINK_LAYER_ETHERNET)
		row.link = RKP_LINK_ROCE_V2;
	row.lid = attr.lid;
	row.active = attr.state == IBV_PORT_ACTIVE;
	row.active_mtu = 128 << min(max(attr.active_mtu, IBV_MTU_256), IBV_MTU_4096);
	row.max_message = attr.max_msg_sz ?: U32_MAX;
	find_pkey(listing, &row, attr.pkey_tbl_len);
	add_gids(listing, &row);
}

static int add_device(struct listing *listing, struct ibv_device *device)
{
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	struct rkp_port row = {};
	size_t max_gids = 1;
	int ret;

	/* Such a device has no ordinary verbs, and opening it would take its only context. */
	if (rkp_backend_of_device(ibv_get_device_name(device)))
		return 0;
	listing->context = ibv_open_device(device);
	if (!listing->context)
		return rkp_errno();
	ret = -ibv_query_device(listing->context, &attr);
	if (ret)
		goto out_close;

	/* The GID query needs room for every entry, but takes a buffer of 64 KiB at most. */
	for (u32 i = 1; i <= attr.phys_port_cnt; i++)
		if (!ibv_query_port(listing->context, i, &port))
			max_gids += port.gid_tbl_len;
	max_gids = min(max_gids, UINT16_MAX / sizeof(*listing->gids));
	listing->gids = rkp_nofail(calloc(max_gids, sizeof(*listing->gids)));
	listing->nr_gids = ibv_query_gid_table(listing->context, listing->gids, max_gids, 0);

	snprintf(row.device, sizeof(row.device), "%s", ibv_get_device_name(device));
	row.software_provider = rkp_driver_by_vendor(attr.vendor_id)->software;
	for (row.port = 1; row.port <= attr.phys_port_cnt; row.port++)
		add_port(listing, row);
	free(listing->gids);
out_close:
	ibv_close_device(listing->context);
	return ret;
}

/* Lists all devices, or @only if that is not NULL. */
static int list_devices(struct rkp_ports *ports, const char *only, u16 pkey, struct rkp_err *err)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct listing listing = { .ports = ports, .pkey = pkey };
	const struct rkp_backend *owner = NULL;

	ports->count = 0;
	ports->truncated = false;
	rkp_err_set(
		err, RKP_UNSUPPORTED,
		"there is no RDMA device; load its driver and ib_uverbs, and install its "
		"libibverbs provider, or make one with 'rdma link add rxe0 type rxe netdev eth0'");
	if (!devices)
		return -ENODEV;
	getifaddrs(&listing.interfaces);
	for (int i = 0; devices[i]; i++) {
		bool wanted = !only || !strcmp(ibv_get_device_name(devices[i]), only);
		int ret = wanted ? add_device(&listing, devices[i]) : 0;
		/* These errors are permanent, unlike a shortage or a fault. */
		bool permanent = ret == -EACCES || ret == -EPERM || ret == -ENOENT ||
				 ret == -EOPNOTSUPP;

		/* The kernel charges a context to the rdma cgroup, and refuses with EAGAIN. */
		if (ret == -EAGAIN)
			rkp_err_set(err, RKP_ERROR,
				    "cannot open %s: the limit on RDMA objects is reached: raise "
				    "hca_handle in the cgroup's rdma.max",
				    ibv_get_device_name(devices[i]));
		else if (ret)
			rkp_err_set(err, permanent ? RKP_UNSUPPORTED : RKP_ERROR,
				    "cannot open %s: %s; check the access to /dev/infiniband/%s",
				    ibv_get_device_name(devices[i]), strerror(-ret),
				    devices[i]->dev_name);
		if (!owner)
			owner = rkp_backend_of_device(ibv_get_device_name(devices[i]));
	}
	freeifaddrs(listing.interfaces);
	ibv_free_device_list(devices);
	if (!ports->count && owner)
		return rkp_err_append(err, "; a device named %s* needs --backend %s",
				      owner->device_prefix, owner->name);
	if (!ports->count)
		return -ENODEV;
	*err = (struct rkp_err){};
	return 0;
}

static bool has_device(const struct rkp_ports *ports, const char *device)
{
	const struct rkp_port *row;

	rkp_for_each_port(row, ports)
		if (!strcmp(row->device, device))
			return true;
	return false;
}

/* Returns whether the kernel has a device with verbs by that name. The name may be a peer's. */
static bool is_in_sysfs(const char *device)
{
	char type[RKP_NAME_SIZE];

	return *device && !strchr(device, '/') && !rkp_backend_of_device(device) &&
	       rkp_read_line(type, sizeof(type), DEVICES "/%s/node_type", device);
}

bool rkp_ports_explain_no_verbs(const char *device, struct rkp_err *err)
{
	char name[RKP_NAME_SIZE], node[2 * RKP_NAME_SIZE] = "";
	glob_t found = {};

	if (!is_in_sysfs(device))
		return false;
	glob(UVERBS "/uverbs*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (rkp_read_line(name, sizeof(name), "%s/ibdev", found.gl_pathv[i]) &&
		    !strcmp(name, device))
			snprintf(node, sizeof(node), "/dev/infiniband/%s",
				 basename(found.gl_pathv[i]));
	globfree(&found);

	rkp_err_set(err, RKP_UNSUPPORTED, "%s exists, but ", device);
	if (!*node)
		rkp_err_append(err, "has no uverbs device; load ib_uverbs");
	else if (access(node, F_OK))
		rkp_err_append(err, "%s is missing; in a container, pass it in", node);
	else
		rkp_err_append(err, "libibverbs has no provider for it; install one");
	return true;
}

static bool is_known_to_verbs(const char *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool known = false;

	if (!devices)
		return false;
	for (int i = 0; devices[i] && !known; i++)
		known = !strcmp(ibv_get_device_name(devices[i]), device);
	ibv_free_device_list(devices);
	return known;
}

int rkp_ports_list(struct rkp_ports *ports, const char *device, u16 pkey, struct rkp_err *err)
{
	int ret = list_devices(ports, NULL, pkey, err);
	bool is_missing = *device && !has_device(ports, device) && !rkp_backend_of_device(device);
	struct rkp_err no_sysfs;
	glob_t found = {};

	/* Alone, a device that cannot be opened gives its own error. */
	if ((ports->truncated || is_missing) && is_known_to_verbs(device))
		return list_devices(ports, device, pkey, err);
	if (*device && !has_device(ports, device) && !is_known_to_verbs(device) &&
	    rkp_ports_explain_no_verbs(device, err)) {
		ports->count = 0;
		return -ENODEV;
	}
	if (ports->truncated)
		rkp_log("warning: only the first %u addresses of the RDMA ports are considered; "
			"name a device with -d",
			RKP_MAX_PORTS);
	if (!ret)
		return 0;
	if (rkp_sysfs_check(&no_sysfs))
		rkp_err_append(err, RKP_DETAIL "%s", no_sysfs.text);

	glob(DEVICES "/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = basename(found.gl_pathv[i]);

		if (!is_known_to_verbs(name) && rkp_ports_explain_no_verbs(name, err))
			break;
	}
	globfree(&found);
	return ret;
}

/* An empty entry reads as zeros, or cannot be read. */
static bool read_gid(const struct rkp_port *row, u32 index, struct ibv_gid_entry *gid)
{
	char text[RKP_NAME_SIZE];

	*gid = (struct ibv_gid_entry){ .gid_index = index, .port_num = row->port };
	if (!rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/gids/%u", row->device,
			   row->port, index) ||
	    !rkp_ip_parse(text, gid->gid.raw) || rkp_ip_is_unset(gid->gid.raw))
		return false;
	/* An unused entry of an InfiniBand port has only the subnet's prefix. */
	if (row->link == RKP_LINK_INFINIBAND)
		return gid->gid.global.interface_id;
	if (rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/gid_attrs/types/%u",
			  row->device, row->port, index) &&
	    !strcmp(text, "RoCE v2"))
		gid->gid_type = IBV_GID_TYPE_ROCE_V2;
	if (rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/gid_attrs/ndevs/%u",
			  row->device, row->port, index))
		gid->ndev_ifindex = if_nametoindex(text);
	return true;
}

static int add_sysfs_port(struct listing *listing, const struct rkp_backend *backend,
			  struct rkp_port row, struct rkp_err *err)
{
	const struct rkp_place place = rkp_port_place(&row, 0);
	char text[RKP_NAME_SIZE] = "";
	struct rkp_caps caps = {};
	int ret, nr_pkeys = 0;

	ret = backend->probe(&place, &caps, err);
	if (ret)
		return ret;
	rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/link_layer", row.device, row.port);
	if (caps.iwarp)
		row.link = RKP_LINK_IWARP;
	else if (!strcmp(text, "Ethernet"))
		row.link = RKP_LINK_ROCE_V2;
	row.lid = read_port_number(&row, "lid", -1);
	row.active = read_port_number(&row, "state", -1) == IBV_PORT_ACTIVE;
	row.active_mtu = min(max(caps.active_mtu, 256U), 4096U);
	row.max_message = caps.max_message ?: U32_MAX;
	row.software_provider = caps.software;
	while (rkp_read_line(text, sizeof(text), DEVICES "/%s/ports/%u/pkeys/%d", row.device,
			     row.port, nr_pkeys))
		nr_pkeys++;
	find_pkey(listing, &row, nr_pkeys);

	listing->nr_gids = 0;
	for (u32 i = 0; i < RKP_MAX_GIDS; i++)
		if (read_gid(&row, i, &listing->gids[listing->nr_gids]))
			listing->nr_gids++;
	add_gids(listing, &row);
	return 0;
}

/* Returns 0 if it has added a port. It sets @err only if the back end cannot probe a device. */
int rkp_ports_add_from_sysfs(struct rkp_ports *ports, const struct rkp_backend *backend,
			     const char *device, u16 pkey, struct rkp_err *err)
{
	struct ibv_gid_entry gids[RKP_MAX_GIDS];
	struct listing listing = { .ports = ports, .gids = gids, .pkey = pkey };
	unsigned int before = ports->count;
	glob_t found = {};

	if (!backend->in_kernel || backend->no_device)
		return -ENODEV;
	getifaddrs(&listing.interfaces);
	glob(DEVICES "/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct rkp_port row = { .port = 1 };

		snprintf(row.device, sizeof(row.device), "%s", basename(found.gl_pathv[i]));
		if (!is_in_sysfs(row.device) || has_device(ports, row.device) ||
		    (is_in_sysfs(device) && strcmp(row.device, device) != 0))
			continue;
		while (row.port <= UINT8_MAX && read_port_number(&row, "state", -1) &&
		       !add_sysfs_port(&listing, backend, row, err))
			row.port++;
	}
	globfree(&found);
	freeifaddrs(listing.interfaces);
	return ports->count > before ? 0 : -ENODEV;
}

struct rkp_place rkp_port_place(const struct rkp_port *row, u32 rank)
{
	struct rkp_place place = {
		.port = row->port,
		.gid_index = row->gid_index,
		.pkey_index = row->pkey_index,
		.ifindex = row->ifindex,
		.rank = rank,
		.null_path = row->link == RKP_LINK_NONE,
	};

	memcpy(place.device, row->device, sizeof(place.device));
	memcpy(place.ip, row->ip, sizeof(place.ip));
	return place;
}

/* Keeps the rows that match @place, and returns how many. If none does, it keeps them all. */
static unsigned int keep_matching(struct rkp_ports *ports, const struct rkp_place *place,
				  bool match_gid)
{
	const struct rkp_port *row;
	unsigned int count = 0;

	rkp_for_each_port(row, ports)
		if (!strcmp(row->device, place->device) && row->port == place->port &&
		    (!match_gid || row->gid_index == place->gid_index))
			ports->rows[count++] = *row;
	if (count)
		ports->count = count;
	return count;
}

int rkp_ports_query(const struct rkp_backend *backend, const char *device, u16 pkey,
		    const struct rkp_port_filter *filter, struct rkp_ports *ports,
		    struct rkp_err *err)
{
	struct rkp_place place;
	int ret;

	if (filter && *filter->place.device)
		device = filter->place.device;
	ports->count = 0;
	if (backend->own_devices)
		ret = backend->list_ports(ports, device, err);
	else
		ret = rkp_ports_list(ports, device, pkey, err);
	/* This comes second, so that the back ends of a comparison choose among the same ports. */
	if (ret)
		ret = rkp_ports_add_from_sysfs(ports, backend, device, pkey, err);
	if (ret)
		return ret;
	*err = (struct rkp_err){};
	rkp_ports_read_rates("", ports);
	if (!filter)
		return 0;

	for (unsigned int i = 0; i < ports->count && filter->max_mtu; i++)
		ports->rows[i].active_mtu = min(ports->rows[i].active_mtu, filter->max_mtu);
	place = filter->place;
	if (!*place.device)
		memcpy(place.device, ports->rows->device, sizeof(place.device));
	if (!keep_matching(ports, &place, false))
		rkp_err_set(err, RKP_UNSUPPORTED, "there is no %s port %u", place.device,
			    place.port);
	else if (!keep_matching(ports, &place, true) && filter->require_gid)
		rkp_err_set(err, RKP_UNSUPPORTED, "%s port %u has no usable GID index %u",
			    place.device, place.port, place.gid_index);
	else
		return 0;
	ports->count = 0;
	return rkp_err_append(err, "; see 'rdmakperf devices'");
}
