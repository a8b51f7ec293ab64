// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading a NIC's rate and driver from a fake /sys. */
#include <limits.h>
#include <unistd.h>

#include "backends/nic.h"
#include "unit.h"

#define NIC "/sys/class/infiniband/nic0"

static const struct rkp_port nic = {
	.device = "nic0",
	.netdev = "eth0",
	.port = 1,
	.ifindex = 2,
	.link = RKP_LINK_ROCE_V2,
	.active = true,
};

static u32 rate_of(struct rkp_port port)
{
	static struct rkp_ports ports;

	ports.count = 0;
	rkp_ports_add(&ports, &port);
	rkp_ports_add(&ports, &port);
	rkp_ports_read_rates(fake_root, &ports);
	assert_int_equal(ports.rows[0].link_mbps, ports.rows[1].link_mbps);
	return ports.rows[0].link_mbps;
}

static void a_rate_is_the_interfaces_or_else_the_ports(void **state)
{
	struct rkp_port other = nic;

	assert_int_equal(rate_of(nic), 0);
	put_file(NIC "/ports/1/rate", "2.5 Gb/sec (1X SDR)\n");
	put_file("/sys/class/net/eth0/ifindex", "2\n");
	put_file("/sys/class/net/eth0/speed", "-1\n");
	assert_int_equal(rate_of(nic), 2500);
	put_file("/sys/class/net/eth0/speed", "800000\n");
	assert_int_equal(rate_of(nic), 800000);

	/* This eth0 is in another network namespace than that of /sys. */
	other.ifindex = 3;
	assert_int_equal(rate_of(other), 2500);
	other = nic;
	other.link = RKP_LINK_INFINIBAND;
	assert_int_equal(rate_of(other), 2500);
	other.active = false;
	assert_int_equal(rate_of(other), 0);
}

static const char *driver_of(const char *module, const struct rkp_port *port)
{
	static char text[RKP_TEXT_SIZE];
	char path[PATH_MAX], target[PATH_MAX];
	struct rkp_driver_info driver;

	put_file(NIC "/device/driver/bind", "");
	snprintf(path, sizeof(path), "%s" NIC "/device/driver/module", fake_root);
	snprintf(target, sizeof(target), "../../../../module/%s", module);
	unlink(path);
	assert_int_equal(symlink(target, path), 0);
	rkp_driver_read(fake_root, port, &driver);
	snprintf(text, sizeof(text), "%s/%s/%s/%s", driver.name, driver.version, driver.srcversion,
		 driver.firmware);
	return text;
}

static void the_driver_is_the_rdma_module_and_not_its_parent(void **state)
{
	struct rkp_port software = nic;

	put_file("/sys/module/mlx5_core/version", "24.10-1.1.4\n");
	put_file("/sys/module/mlx5_core/srcversion", "AAAA\n");
	put_file("/sys/module/mlx5_ib/srcversion", "BBBB\n");
	put_file("/sys/module/ice/version", "1.15.4\n");
	put_file("/sys/module/efa/version", "2.13.0\n");
	put_file(NIC "/fw_ver", "28.39.1002\n");
	assert_string_equal(driver_of("mlx5_core", &nic), "mlx5_ib/24.10-1.1.4/BBBB/28.39.1002");
	assert_string_equal(driver_of("ice", &nic), "irdma///28.39.1002");
	assert_string_equal(driver_of("efa", &nic), "efa/2.13.0//28.39.1002");

	put_file(NIC "/fw_ver", "\n");
	software.software_provider = true;
	assert_string_equal(driver_of("mlx5_core", &software), "rdma_rxe///");
	software.link = RKP_LINK_IWARP;
	assert_string_equal(driver_of("mlx5_core", &software), "siw///");
	assert_string_equal(driver_of("mlx5_core", &rkp_null_port), "///");
}

static const unit_test tests[] = {
	cmocka_unit_test_setup_teardown(a_rate_is_the_interfaces_or_else_the_ports, make_root,
					remove_root),
	cmocka_unit_test_setup_teardown(the_driver_is_the_rdma_module_and_not_its_parent, make_root,
					remove_root),
};

TOPIC("nic", tests)
