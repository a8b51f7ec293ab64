// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mlx5 must not scatter to the CQE if a receive goes straight to device memory. */
#include "backends/verbs/verbs.h"
#include "unit.h"

#define NAME "MLX5_SCATTER_TO_CQE"

static const struct rkp_spec direct = { .mem.recvmem = RDMAKPERF_MEMORY_DEVICE };
static const struct rkp_spec staged = { .mem.recvmem = RDMAKPERF_MEMORY_DEVICE,
					.mem.stage_recv = true };

static void only_a_direct_receive_turns_scatter_to_cqe_off(void **state)
{
	unsetenv(NAME);
	rkp_verbs_set_scatter_to_cqe(&direct);
	assert_string_equal(getenv(NAME), "0");
	rkp_verbs_set_scatter_to_cqe(&staged);
	assert_null(getenv(NAME));
}

static void the_users_own_setting_stays(void **state)
{
	setenv(NAME, "0", true);
	rkp_verbs_set_scatter_to_cqe(&direct);
	rkp_verbs_set_scatter_to_cqe(&staged);
	assert_string_equal(getenv(NAME), "0");
}

static const unit_test tests[] = {
	cmocka_unit_test(only_a_direct_receive_turns_scatter_to_cqe_off),
	cmocka_unit_test(the_users_own_setting_stays),
};

TOPIC("direct", tests)
