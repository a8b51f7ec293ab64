// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bus addresses, and choosing the GPU nearest to a NIC in a fake /sys. */
#include <limits.h>

#include "backends/memory/memory.h"
#include "unit.h"

static void bus_addresses_take_the_form_of_sysfs(void **state)
{
	static const char *const same[] = { "0000:1b:00.0", "1b:00.0", "00000000:1B:00.0",
					    "0:1b:0.0" };
	static const char *const bad[] = { "",	      "1",	  "1b:00",	 "1b:20.0",
					   "1b:00.8", "100:00.0", "0:0:1b:00.0", "1b:00.0/.." };
	char address[RKP_BUS_ADDRESS_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		assert_true(rkp_pci_parse(same[i], address));
		assert_string_equal(address, same[0]);
	}
	assert_true(rkp_pci_parse("10002:ff:1f.7", address));
	assert_string_equal(address, "10002:ff:1f.7");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(rkp_pci_parse(bad[i], address));
}

/* Makes @directory/@name a link to the device at @path, which is on NUMA node @node. */
static void add_device(const char *directory, const char *name, const char *path, const char *node)
{
	char target[PATH_MAX], link[PATH_MAX];

	snprintf(target, sizeof(target), "/devices/%s/numa_node", path);
	put_file(target, node);
	snprintf(link, sizeof(link), "%s/uevent", directory);
	put_file(link, "");
	snprintf(target, sizeof(target), "%s/devices/%s", fake_root, path);
	snprintf(link, sizeof(link), "%s%s/%s", fake_root, directory, name);
	assert_int_equal(symlink(target, link), 0);
}

static void the_nearest_shares_most_bridges_or_else_the_node(void **state)
{
	static const char *const paths[] = {
		"pci0000:00/0000:00:01.0/0000:01:00.0",
		"pci0000:80/0000:80:01.0/0000:81:00.0",
		"pci0000:80/0000:80:02.0/0000:82:00.0/0000:83:00.0/0000:84:00.0",
	};
	char gpus[ARRAY_SIZE(paths)][RKP_BUS_ADDRESS_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		rkp_copy_printable(gpus[i], sizeof(gpus[i]), strrchr(paths[i], '/') + 1);
		add_device("/bus/pci/devices", gpus[i], paths[i], i ? "1\n" : "0\n");
	}
	add_device("/class/infiniband/on_switch", "device",
		   "pci0000:80/0000:80:02.0/0000:82:00.0/0000:83:01.0/0000:85:00.0", "1\n");
	add_device("/class/infiniband/on_node", "device", "pci0000:c0/0000:c0:01.0/0000:c1:00.0",
		   "1\n");

	assert_int_equal(rkp_pci_nearest(fake_root, "on_switch", gpus, ARRAY_SIZE(gpus)), 2);
	assert_int_equal(rkp_pci_nearest(fake_root, "on_node", gpus, ARRAY_SIZE(gpus)), 1);
	assert_int_equal(rkp_pci_nearest(fake_root, "software", gpus, ARRAY_SIZE(gpus)), 0);
}

static const unit_test tests[] = {
	cmocka_unit_test(bus_addresses_take_the_form_of_sysfs),
	cmocka_unit_test_setup_teardown(the_nearest_shares_most_bridges_or_else_the_node, make_root,
					remove_root),
};

TOPIC("pci", tests)
