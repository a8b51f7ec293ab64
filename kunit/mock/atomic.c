// SPDX-License-Identifier: GPL-2.0
/* The mock as the target of an atomic. */
#include "internal.h"

static u64 result_of(const struct mock_send_wqe *send, u64 old)
{
	if (send->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		return old + send->compare_add;
	return old == send->compare_add ? send->swap : old;
}

/* The old value goes to mock->fetched. With @races, it misses the word's last change. */
enum mock_rule mock_atomic(struct mock_qp *to, const struct mock_send_wqe *send, bool races)
{
	struct ib_sge word = { send->remote_addr, sizeof(u64), send->key };
	struct mock *mock = to_mock(to->ib.device);
	enum mock_rule rule;
	u64 value;

	if (!IS_ALIGNED(word.addr, sizeof(u64)))
		return MOCK_ALIGNMENT;
	if (!(to->attr.qp_access_flags & IB_ACCESS_REMOTE_ATOMIC))
		return MOCK_ACCESS;
	rule = mock_mr_access(to->ib.pd, &word, IB_ACCESS_REMOTE_ATOMIC, &value, false);
	if (rule)
		return rule;
	if (!races)
		mock->fetched = value;
	value = mock_adjust_atomic(mock, send, mock->fetched, result_of(send, mock->fetched));
	return mock_mr_access(to->ib.pd, &word, IB_ACCESS_REMOTE_ATOMIC, &value, true);
}
