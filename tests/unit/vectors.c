// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing a completion vector, and seeing where its interrupts went, in a fake /sys and /proc. */
#include <limits.h>

#include "run/rank.h"
#include "unit.h"

#define DEVICE "/sys/class/infiniband/nic/device"

static void put_irq(u32 number, const char *name, const char *cpus, const char *counts)
{
	const char *const files[][3] = {
		{ DEVICE "/msi_irqs", "", "msix" },
		{ "/sys/kernel/irq", "/actions", name },
		{ "/sys/kernel/irq", "/per_cpu_count", counts },
		{ "/proc/irq", "/effective_affinity_list", cpus },
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		snprintf(path, sizeof(path), "%s/%u%s", files[i][0], number, files[i][1]);
		put_file(path, files[i][2]);
	}
}

static u32 choose(u32 cpu)
{
	struct rkp_irqs irqs;
	u32 vector;

	rkp_irqs_read(&irqs, fake_root, "nic");
	vector = rkp_irqs_choose_vector(&irqs, cpu);
	rkp_irqs_release(&irqs);
	return vector;
}

static void a_software_provider_takes_the_cpu(void **state)
{
	assert_int_equal(choose(5), 5);
}

static void a_vector_on_the_cpu_is_chosen(void **state)
{
	put_irq(40, "mlx5_async0@pci:0000:3b:00.0", "6", "0");
	put_irq(41, "mlx5_comp0@pci:0000:3b:00.0", "4", "0");
	put_irq(53, "mlx5_comp12@pci:0000:3b:00.0", "1,6-7", "0");
	assert_int_equal(choose(4), 0);
	assert_int_equal(choose(6), 12);
}

static void before_its_interrupt_exists_near_cpus_come_first(void **state)
{
	put_file(DEVICE "/local_cpulist", "4-7,12-15\n");
	assert_int_equal(choose(4), 0);
	assert_int_equal(choose(13), 5);
	assert_int_equal(choose(1), 9);
}

static void only_new_interrupts_of_the_vector_count(void **state)
{
	struct rkp_counters counters = { .comp_vector = 1 + 1 };
	struct rkp_irqs before;

	put_irq(41, "mlx5_comp0@pci:0000:3b:00.0", "0", "0,0,0");
	put_irq(42, "mlx5_comp1@pci:0000:3b:00.0", "2", "900,0,5");
	rkp_irqs_read(&before, fake_root, "nic");
	put_irq(41, "mlx5_comp0@pci:0000:3b:00.0", "0", "5000,0,0");
	put_irq(42, "mlx5_comp1@pci:0000:3b:00.0", "2", "900,10,35");
	rkp_irqs_count_events(&before, 1, &counters);
	rkp_irqs_release(&before);
	assert_int_equal(counters.events, 40);
	assert_int_equal(counters.local_events, 10);
	assert_int_equal(counters.handler_cpu - 1, 2);
}

#define IN_FAKE_ROOT(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

static const unit_test tests[] = {
	IN_FAKE_ROOT(a_software_provider_takes_the_cpu),
	IN_FAKE_ROOT(a_vector_on_the_cpu_is_chosen),
	IN_FAKE_ROOT(before_its_interrupt_exists_near_cpus_come_first),
	IN_FAKE_ROOT(only_new_interrupts_of_the_vector_count),
};

TOPIC("vectors", tests);
