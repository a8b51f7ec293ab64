// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads a NIC's rate, driver, firmware and link state from the kernel. */
#include <infiniband/verbs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "backends/nic.h"

#define DEVICES "/sys/class/infiniband"

static const struct rkp_field driver_fields[] = {
	[RKP_A_FIRST] = RKP_FIELD(rkp_driver_info, name, RKP_NAME),
	RKP_FIELD(rkp_driver_info, version, RKP_NAME),
	RKP_FIELD(rkp_driver_info, srcversion, RKP_NAME),
	RKP_FIELD(rkp_driver_info, firmware, RKP_NAME),
};

const struct rkp_record rkp_driver_record = RKP_RECORD(rkp_driver_info, driver_fields);

/* sysfs names the module that drives the bus device. With these, RDMA is in another module. */
static const struct {
	const char *parent;
	const char *rdma;
	bool shares_version; /* the two are released together, and only the parent has a version */
} rdma_modules[] = {
	{ "be2net", "ocrdma", false },	     { "bnxt_en", "bnxt_re", false },
	{ "cxgb4", "iw_cxgb4", false },	     { "habanalabs", "habanalabs_ib", false },
	{ "hns3", "hns_roce_hw_v2", false }, { "i40e", "irdma", false },
	{ "ice", "irdma", false },	     { "idpf", "irdma", false },
	{ "ionic", "ionic_rdma", false },    { "mana", "mana_ib", false },
	{ "mlx4_core", "mlx4_ib", true },    { "mlx5_core", "mlx5_ib", true },
	{ "qede", "qedr", false },
};

/*
 * The RDMA core rounds an Ethernet speed to an InfiniBand rate, so the interface is asked first.
 * Its index shows whether /sys was mounted in this network namespace.
 */
static u32 read_rate(const char *root, const struct rkp_port *row)
{
	char dir[PATH_MAX], text[RKP_NAME_SIZE] = "";
	u64 ifindex, mbps;
	double gbps;

	snprintf(dir, sizeof(dir), "%s/sys/class/net/%s", root, row->netdev);
	if (row->link != RKP_LINK_INFINIBAND && rkp_read_number(dir, "ifindex", &ifindex) &&
	    ifindex == row->ifindex && rkp_read_number(dir, "speed", &mbps) && mbps &&
	    mbps <= RKP_MAX_LINK_MBPS)
		return mbps;

	/* The file holds a line like "2.5 Gb/sec (1X SDR)". */
	rkp_read_line(text, sizeof(text), "%s" DEVICES "/%s/ports/%u/rate", root, row->device,
		      row->port);
	gbps = strtod(text, NULL);
	return gbps > 0 && gbps * 1000 <= RKP_MAX_LINK_MBPS ? (u32)(gbps * 1000) : 0;
}

void rkp_ports_read_rates(const char *root, struct rkp_ports *ports)
{
	struct rkp_port *row;

	/* A read may be a firmware command, so the GIDs of one interface share it. */
	rkp_for_each_port(row, ports) {
		if (row > ports->rows && rkp_is_same_port(row - 1, row) &&
		    row[-1].ifindex == row->ifindex)
			row->link_mbps = row[-1].link_mbps;
		else if (row->active)
			row->link_mbps = read_rate(root, row);
	}
}

/* A driver that is built in may have no module, but has a name of its own. */
static void read_parent_module(const char *root, const char *device, char *name)
{
	static const char *const links[] = { "driver/module", "driver" };
	char path[PATH_MAX], target[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		ssize_t length;

		snprintf(path, sizeof(path), "%s" DEVICES "/%s/device/%s", root, device, links[i]);
		length = readlink(path, target, sizeof(target) - 1);
		if (length <= 0)
			continue;
		target[length] = '\0';
		rkp_copy_printable(name, RKP_NAME_SIZE, basename(target));
		return;
	}
}

static void read_module_attr(const char *root, const char *module, const char *attr, char *value)
{
	rkp_read_line(value, RKP_NAME_SIZE, "%s/sys/module/%s/%s", root, module, attr);
}

void rkp_driver_read(const char *root, const struct rkp_port *port, struct rkp_driver_info *driver)
{
	*driver = (struct rkp_driver_info){};
	if (port->link == RKP_LINK_NONE)
		return;
	rkp_read_line(driver->firmware, sizeof(driver->firmware), "%s" DEVICES "/%s/fw_ver", root,
		      port->device);

	/* A software provider's parent, if it has one, is the Ethernet device below it. */
	if (port->software_provider)
		snprintf(driver->name, sizeof(driver->name), "%s",
			 port->link == RKP_LINK_IWARP ? "siw" : "rdma_rxe");
	else
		read_parent_module(root, port->device, driver->name);
	if (!*driver->name)
		return;

	for (size_t i = 0; i < ARRAY_SIZE(rdma_modules); i++) {
		if (strcmp(driver->name, rdma_modules[i].parent) != 0)
			continue;
		if (rdma_modules[i].shares_version)
			read_module_attr(root, driver->name, "version", driver->version);
		snprintf(driver->name, sizeof(driver->name), "%s", rdma_modules[i].rdma);
	}
	read_module_attr(root, driver->name, "version", driver->version);
	read_module_attr(root, driver->name, "srcversion", driver->srcversion);
}

bool rkp_port_went_down(const struct rkp_place *place)
{
	char dir[PATH_MAX];
	u64 state;

	/* The file holds a line like "4: ACTIVE". */
	snprintf(dir, sizeof(dir), DEVICES "/%s/ports/%u", place->device, place->port);
	return rkp_read_number(dir, "state", &state) && state < IBV_PORT_ACTIVE;
}

u32 rkp_netdev_mtu(u32 ifindex)
{
	struct ifreq request = { .ifr_ifindex = (int)ifindex };
	int fd = ifindex ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	u32 mtu = 0;

	if (fd < 0)
		return 0;
	if (!ioctl(fd, SIOCGIFNAME, &request) && !ioctl(fd, SIOCGIFMTU, &request))
		mtu = request.ifr_mtu;
	close(fd);
	return mtu;
}

int rkp_sysfs_check(struct rkp_err *err)
{
	if (!access("/sys/class", F_OK))
		return 0;
	return rkp_err_set(err, RKP_ERROR,
			   "/sys is not mounted" RKP_HINT "run 'mount -t sysfs none /sys', or "
			   "give the container the host's");
}
