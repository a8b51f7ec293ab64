// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* For LD_PRELOAD: a provider whose ibv_query_qp() never returns. */
#include <infiniband/verbs.h>
#include <unistd.h>

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	for (;;)
		pause();
}
