// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading cgroup limits from a fake /sys and /proc. */
#include "util.h"
#include "unit.h"

static void the_lowest_limit_among_ancestors_applies(void **state)
{
	struct rkp_cgroup cgroup;

	put_file("/proc/self/cgroup", "0::/a/b\n");
	put_file("/sys/fs/cgroup/a/b/memory.max", "max\n");
	put_file("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
	cgroup = rkp_cgroup_read(fake_root);
	assert_true(cgroup.memory == U64_MAX && !cgroup.cpu_quota && !cgroup.cpu_controller);

	put_file("/sys/fs/cgroup/a/memory.max", "1000\n");
	put_file("/sys/fs/cgroup/a/memory.current", "700\n");
	put_file("/sys/fs/cgroup/a/memory.stat", "anon 400\ninactive_file 100\nactive_file 200\n");
	put_file("/sys/fs/cgroup/a/cpu.max", "50000 100000\n");
	put_file("/sys/fs/cgroup/a/cpu.weight", "100\n");
	put_file("/sys/fs/cgroup/cpu.max", "50000 200000\n");
	cgroup = rkp_cgroup_read(fake_root);
	assert_int_equal(cgroup.memory, 1000);
	assert_int_equal(cgroup.free_memory, 600);
	assert_near(cgroup.cpu_quota, 0.25, ROUNDING);
	assert_true(cgroup.cpu_controller);
}

/* A container sees the host's path, but has only its own group mounted. */
static void cgroup_v1_in_a_container(void **state)
{
	struct rkp_cgroup cgroup;

	put_file("/proc/self/cgroup", "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n0::/\n");
	put_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
	put_file("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1200\n");
	put_file("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
	put_file("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	cgroup = rkp_cgroup_read(fake_root);
	assert_int_equal(cgroup.memory, 1000);
	assert_int_equal(cgroup.free_memory, 0);
	assert_near(cgroup.cpu_quota, 1.5, ROUNDING);
}

static const unit_test tests[] = {
	cmocka_unit_test_setup_teardown(the_lowest_limit_among_ancestors_applies, make_root,
					remove_root),
	cmocka_unit_test_setup_teardown(cgroup_v1_in_a_container, make_root, remove_root),
};

TOPIC("cgroup", tests)
