// SPDX-License-Identifier: GPL-2.0
/*
 * The selftest on the mock. Every case passes on a device that keeps the rules, and fails, for the
 * right reason, on one that breaks its rule.
 */
#include <linux/glob.h>
#include <net/ipv6.h>

#include "fixture.h"
#include "netlink.h"

#define IB_DEVICE "rkpcomplete"
#define IWARP_DEVICE "rkpcompleteiw"
#define POOL_DEVICE "rkppool"

/* A case posts wrong WRs on purpose, but it must not misuse DMA or an address, or leak. */
#define NEVER_VIOLATED                                                                        \
	(BIT_ULL(MOCK_UNMAPPED) | BIT_ULL(MOCK_IN_USE) | BIT_ULL(MOCK_UNSYNCED) |             \
	 BIT_ULL(MOCK_DIRECTION) | BIT_ULL(MOCK_CPU_ADDRESS) | BIT_ULL(MOCK_INLINE_ADDRESS) | \
	 BIT_ULL(MOCK_INLINE_USE) | BIT_ULL(MOCK_LID) | BIT_ULL(MOCK_PKEY) | BIT_ULL(MOCK_LEAK))

#define SILENCE "got nothing"
#define SUCCEEDED "*_ERR, got SUCCESS"
#define NO_ERROR "to end with an error, got SUCCESS"
#define WRONG_BYTE "expected byte * of the "

/* The first row that matches a case's name has its bug, and a pattern for a part of its reason. */
static const struct row {
	const char *cases;
	enum mock_bug bug;
	const char *reason;
} rows[] = {
	{ "??.send*.lengths", BUG_SHORTENS_FULL_PACKET, "length of 2048: *byte_len" },
	{ "*.write_imm.lengths", BUG_SHORTENS_FULL_PACKET, "length of 2048: *byte_len" },
	{ "*.lengths", BUG_SHORTENS_FULL_PACKET, "length of 2048: " WRONG_BYTE "*as before" },
	{ "*.empty", BUG_FAILS_EMPTY_WR, "got LOC_LEN_ERR" },
	{ "*.inline", BUG_COPIES_INLINE_LATE, WRONG_BYTE "responder*got 0x00" },
	{ "*.sges", BUG_MOVES_LAST_SGE, "SGEs: " WRONG_BYTE },
	{ "rc.recv.exact", BUG_SHORTENS_RECV, "got REM_INV_REQ_ERR" },
	{ "ud.recv.exact", BUG_SHORTENS_RECV, "got LOC_LEN_ERR" },
	{ "*.refused", BUG_SENDS_ANY_OPCODE, NO_ERROR },
	{ "atomic.fadd.carry", BUG_32_BIT_CARRY, "with 0xffffffff in memory*" WRONG_BYTE },
	{ "atomic.fadd.operand", BUG_32_BIT_OPERANDS, "byte 4 of the responder" },
	{ "atomic.fadd.sequence", BUG_LOSES_UPDATE, "byte 1536 of the requester" },
	{ "atomic.cswap.equal", BUG_32_BIT_OPERANDS, "byte 4 of the responder" },
	{ "atomic.cswap.unequal", BUG_32_BIT_COMPARE, "byte 0 of the responder" },
	{ "wc.*_length", BUG_NO_FETCHED_LENGTH, "expected byte_len" },
	{ "wc.ud_source", BUG_NO_SRC_QP, "expected src_qp" },
	{ "order.sends", BUG_SWAPS_SENDS, "a WC for the send with wr_id" },
	{ "order.send_after_write", BUG_OVERTAKES, "byte 0 of the responder*as before" },
	{ "order.read_after_write", BUG_OVERTAKES, "byte 4096 of the requester" },
	{ "order.send_after_read", BUG_SWAPS_SENDS, "a WC for the read with wr_id" },
	{ "order.fence", BUG_OVERTAKES, "byte 8192 of the responder" },
	{ "signal.none", BUG_SIGNALS_ALL, "a WC for the send with wr_id" },
	{ "signal.all", BUG_IGNORES_SIG_ALL, "a WC for the write, " SILENCE },
	{ "signal.error", BUG_HIDES_UNSIGNALED_ERRORS, "a WC for the read, " SILENCE },
	{ "post.*", BUG_BLAMES_FIRST_WR, "bad_wr to be WR 1 of the list, got 0" },
	{ "rw.*", BUG_MOVES_LAST_SGE, "" },

	{ "protect.*.edges", BUG_ENDS_EARLY, "at the last byte: " },
	{ "protect.uc.rkey", BUG_IGNORES_KEY_TAG, "byte 0 of the responder*to stay" },
	{ "protect.ud.qkey", BUG_IGNORES_QKEY, "byte_len 140, got 240" },
	{ "protect.*.too_short", BUG_LENGTHENS_RECV, NO_ERROR },
	{ "protect.recv.lkey", BUG_IGNORES_KEY_TAG, NO_ERROR },
	{ "protect.recv.mr_rights", BUG_IGNORES_MR_RIGHTS, NO_ERROR },
	{ "protect.recv.pd", BUG_IGNORES_PD, NO_ERROR },
	{ "protect.recv.before", BUG_STARTS_EARLY, NO_ERROR },
	{ "protect.recv.after", BUG_ENDS_LATE, NO_ERROR },
	{ "protect.*.?key", BUG_IGNORES_KEY_TAG, SUCCEEDED },
	{ "protect.*.mr_rights", BUG_IGNORES_MR_RIGHTS, SUCCEEDED },
	{ "protect.*.qp_rights", BUG_IGNORES_QP_RIGHTS, SUCCEEDED },
	{ "protect.*.pd", BUG_IGNORES_PD, SUCCEEDED },
	{ "protect.*.before", BUG_STARTS_EARLY, SUCCEEDED },
	{ "protect.*.after", BUG_ENDS_LATE, SUCCEEDED },
	{ "protect.write.deregistered", BUG_KEEPS_DEREGISTERED, SUCCEEDED },
	{ "protect.write.wrap", BUG_BOUNDS_WRAP, SUCCEEDED },
	{ "protect.atomic.misaligned", BUG_ALIGNS_ATOMIC, SUCCEEDED },
	{ "status.*", BUG_GENERAL_ERRORS, "got GENERAL_ERR" },
	{ "event.*", BUG_NO_EVENTS, "event*" SILENCE },

	{ "mr.iova", BUG_IGNORES_IOVA, "got REM_ACCESS_ERR" },
	{ "mr.dma_lkey", BUG_NO_DMA_LKEY, "got LOC_PROT_ERR" },
	{ "reg.basic", BUG_LOSES_PAGE_OFFSET, WRONG_BYTE "responder*to stay" },
	{ "reg.length", BUG_ENDS_LATE, SUCCEEDED },
	{ "reg.old_key", BUG_IGNORES_KEY_TAG, "with the old key: " SUCCEEDED },
	{ "reg.new_rights", BUG_IGNORES_MR_RIGHTS, "without REMOTE_WRITE: " SUCCEEDED },
	{ "reg.reuse", BUG_KEEPS_FIRST_MAPPING, "in registration 2: " WRONG_BYTE },
	{ "reg.use_at_once", BUG_OVERTAKES, "with LOC_PROT_ERR" },
	{ "reg.pages", BUG_ASSUMES_CONTIGUOUS, WRONG_BYTE "*as before" },
	{ "reg.sg_offset", BUG_IGNORES_SG_OFFSET, "an MR of length" },
	{ "reg.page_sizes", BUG_ASSUMES_BASE_PAGES, "with pages of 16 KiB: " },
	{ "reg.gap", BUG_CLAIMS_WHOLE_LIST, "an MR of length" },
	{ "reg.sg_gaps", BUG_IGNORES_SG_GAPS, "4 to 4 entries to be mapped, got 2" },
	{ "reg.long_list", BUG_CLAIMS_WHOLE_LIST, "an MR of length" },
	{ "reg.max_pages", BUG_ADVERTISES_ONE_MORE, "with 9 pages: expected alloc_mr" },
	{ "invalidate.send_wc", BUG_NO_INVALIDATE_FLAG, "the flag WITH_INV 1, got 0" },
	{ "invalidate.wrong_key", BUG_IGNORES_KEY_TAG, NO_ERROR },
	{ "invalidate.read", BUG_IGNORES_INVALIDATE, "after the invalidation: *" SILENCE },
	{ "invalidate.*", BUG_IGNORES_INVALIDATE, "after the invalidation: " SUCCEEDED },

	{ "qp.moves.??", BUG_QUERIES_NO_STATE, "to be in INIT, got RESET" },
	{ "qp.moves.illegal", BUG_ACCEPTS_ANY_MOVE, "from RESET to RTR *got success" },
	{ "qp.attr.missing", BUG_ACCEPTS_ANY_MOVE, "from RESET to INIT *got success" },
	{ "qp.attr.invalid", BUG_ACCEPTS_ANY_MOVE, "from RTR to RTS *got success" },
	{ "qp.attr.query", BUG_QUERIES_NO_RNR_RETRY, "rnr_retry 3, got 0" },
	{ "qp.early_recv", BUG_REFUSES_EARLY_RECV, "the post of the receive" },
	{ "qp.early_send", BUG_SENDS_IN_RTR, "expected no WC" },
	{ "qp.flush.after_error", BUG_SURVIVES_ERROR, "WR_FLUSH_ERR, got SUCCESS" },
	{ "qp.flush.late_recvs", BUG_DROPS_RECV_IN_ERR, "in ERR: *the receive, " SILENCE },
	{ "qp.flush.recvs", BUG_LOSES_FLUSHES, "a WC for the receive, " SILENCE },
	{ "qp.flush.*sends", BUG_LOSES_FLUSHES, "a WC for the send, " SILENCE },
	{ "qp.drain", BUG_DRAINS_NOTHING, "when the drain returns" },
	{ "qp.reset.reuse", BUG_RESET_KEEPS_PSN, "after the reset: *got RETRY_EXC_ERR" },
	{ "qp.reset.empties", BUG_RESET_KEEPS_WRS, "after the reset: *the receive with wr_id" },
	{ "qp.sqd", BUG_SENDS_IN_SQD, "expected no WC" },
	{ "qp.psn_wrap", BUG_PSN_DOES_NOT_WRAP, "got RETRY_EXC_ERR" },
	{ "qp.retry.limit", BUG_RETRIES_FOREVER, "a WC for the write, " SILENCE },
	{ "qp.rnr.limit", BUG_RNR_FOREVER, "a WC for the send, " SILENCE },
	{ "qp.rnr.*", BUG_RNR_NEVER, "no WC, got *RNR_RETRY_EXC_ERR" },

	{ "cq.arm.never", BUG_STARTS_ARMED, "0 completion events, got 1" },
	{ "cq.arm.once", BUG_STAYS_ARMED, "1 completion events, got 2" },
	{ "cq.arm.widen", BUG_FIRST_ARMING_WINS, "a completion event, " SILENCE },
	{ "cq.arm.narrow", BUG_LAST_ARMING_WINS, "a completion event, " SILENCE },
	{ "cq.arm.result", BUG_ALWAYS_REPORTS_MISSED, "to return 0, got 1" },
	{ "cq.arm.missed", BUG_NEVER_REPORTS_MISSED, "is not empty: *" SILENCE },
	{ "cq.arm.not_missed", BUG_ALWAYS_REPORTS_MISSED, "to return 0, got 1" },
	{ "cq.arm.*", BUG_NEVER_WAKES, "a completion event, " SILENCE },
	{ "cq.solicited.error", BUG_ERRORS_UNSOLICITED, "a completion event, " SILENCE },
	{ "cq.solicited.plain", BUG_ALL_SOLICITED, "0 completion events, got 1" },
	{ "cq.solicited.sender", BUG_ALL_SOLICITED, "0 completion events, got 1" },
	{ "cq.solicited.*", BUG_IGNORES_SOLICITED, "a completion event, " SILENCE },
	{ "cq.last_vector", BUG_NEVER_WAKES, "a completion event, " SILENCE },
	{ "cq.handler_context", BUG_HANDLER_IN_POST, "from inside post_send" },
	{ "cq.poll", BUG_POLLS_TOO_MANY, "up to 2, got 3" },
	{ "cq.separate", BUG_USES_SEND_CQ, "a WC for the receive, " SILENCE },
	{ "*.shared", BUG_NAMES_FIRST_QP, "a WC with QP number" },
	{ "cq.capacity", BUG_CQ_ONE_SHORT, "a WC for the receive, " SILENCE },
	{ "cq.overflow", BUG_NO_EVENTS, "CQ_ERR, " SILENCE },
	{ "cq.core.direct", BUG_LOSES_RECV_WCS, "a WC for the receive, " SILENCE },
	{ "cq.core.pool", BUG_LOSES_RECV_WCS, "a WC for the receive, " SILENCE },
	{ "cq.core.*", BUG_NEVER_WAKES, "a WC for the receive, " SILENCE },

	{ "srq.resize", BUG_RESIZE_LOSES_WRS, "got RNR_RETRY_EXC_ERR" },
	{ "srq.limit", BUG_LIMIT_EARLY, "at the limit: expected no event" },
	{ "srq.limit_once", BUG_LIMIT_STAYS, "after the event: expected no event" },
	{ "srq.last_wqe", BUG_NO_EVENTS, "LAST_WQE_REACHED, " SILENCE },
	{ "srq.outlives_qp", BUG_FLUSHES_SRQ, "got RNR_RETRY_EXC_ERR" },
	{ "*.max_*", BUG_ADVERTISES_ONE_MORE, "expected create_* to succeed" },
	{ "*depth", BUG_QUEUES_ONE_SHORT, "room for 1 more" },
	{ "limit.reads", BUG_ADVERTISES_ONE_MORE, "with 17 reads: *from INIT to RTR" },
	{ "limit.mtus", BUG_REFUSES_SMALL_MTU, "with a path MTU of 256: " },

	{ "cm.accept", BUG_REPLY_TIMES_OUT, "ESTABLISHED at the active side, got UNREACHABLE" },
	{ "cm.reject", BUG_REPLY_TIMES_OUT, "REJECTED at the active side, got UNREACHABLE" },
	{ "cm.*_data", BUG_CUTS_PRIVATE_DATA, "bytes of private data, got 16" },
	{ "cm.read_depths", BUG_NO_READ_DEPTHS, "responder_resources 4, got 0" },
	{ "cm.no_listener", BUG_CONNECTS_TO_NOBODY, "REJECTED at the active side, " SILENCE },
	{ "cm.disconnect.flush", BUG_LOSES_FLUSHES, "a WC for the receive, " SILENCE },
	{ "cm.disconnect.*", BUG_CLOSES_SILENTLY, "DISCONNECTED at the *" SILENCE },
};

static struct mock *ib_mock, *iwarp_mock;

static void put_request(struct client *client, const struct mock *mock, const char *name,
			u64 timeout_ns)
{
	struct sk_buff *request = client_begin(client, CMD(JOB_OPEN));
	struct nlattr *nest;
	struct in6_addr ip;

	nest = nla_nest_start(request, JOB(SPEC));
	nla_put_u64_64bit(request, RDMAKPERF_A_SPEC_TIMEOUT_NS, timeout_ns, RKP_A_PAD);
	nla_nest_end(request, nest);
	nest = nla_nest_start(request, JOB(PLACE));
	nla_put_string(request, RDMAKPERF_A_PLACE_DEVICE, mock->ib.name);
	ipv6_addr_set_v4mapped(htonl(MOCK_IWARP_IP), &ip);
	nla_put(request, RDMAKPERF_A_PLACE_IP, sizeof(ip), &ip);
	nla_nest_end(request, nest);
	nla_put_string(request, JOB(CASE_NAME), name);
}

static u32 open_case(struct kunit *test, const struct mock *mock, const char *name, u64 timeout_ns)
{
	struct client *client = ((struct fixture *)test->priv)->client;

	put_request(client, mock, name, timeout_ns);
	KUNIT_ASSERT_EQ(test, client_call(client), 0);
	return nla_get_u32(client->reply[JOB(ID)]);
}

static bool has_stopped(struct client *client, u32 id)
{
	return !client_command(client, CMD(JOB_GET), id) &&
	       nla_get_u32(client->reply[JOB(STATE)]) == STATE(STOPPED);
}

static struct rkp_st_result await_result(struct kunit *test, u32 id)
{
	struct client *client = ((struct fixture *)test->priv)->client;
	struct rkp_st_result result;

	/* Each reply costs much under KASAN, so this looks less often than EVENTUALLY() would. */
	for (int i = 0; i < 2000 && !has_stopped(client, id); i++)
		msleep(20);
	KUNIT_ASSERT_TRUE(test, has_stopped(client, id));
	result.verdict = nla_get_u32(client->reply[JOB(VERDICT)]);
	nla_strscpy(result.reason, client->reply[JOB(REASON)], sizeof(result.reason));
	return result;
}

static struct rkp_st_result run_case(struct kunit *test, struct mock *mock, const char *name,
				     enum mock_bug bug, u64 timeout_ns)
{
	mock_reset(mock, 0);
	mock_add_bug(mock, bug);
	return await_result(test, open_case(test, mock, name, timeout_ns));
}

static const void *each_case(const void *previous, char *name)
{
	const struct rkp_st_case *c;
	unsigned int index = 0;

	while (previous && rkp_st_case_at(index++) != previous)
		continue;
	c = rkp_st_case_at(index);
	if (c)
		strscpy(name, c->name, KUNIT_PARAM_DESC_SIZE);
	return c;
}

static void destroy_mock(void *mock)
{
	mock_destroy(mock);
}

static struct mock *create_own_mock(struct kunit *test)
{
	struct mock *mock = mock_create(POOL_DEVICE, MOCK_IB_A);

	KUNIT_ASSERT_NOT_NULL(test, mock);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_mock, mock), 0);
	mock_complete(mock);
	return mock;
}

static void a_case_fails_only_if_its_rule_is_broken(struct kunit *test)
{
	const struct rkp_st_case *c = test->param_value;
	struct mock *mock = c->needs & (ST_CM | ST_IWARP) ? iwarp_mock : ib_mock;
	u64 timeout_ns = jiffies64_to_nsecs(FIXTURE_TIMEOUT);
	char pattern[RKP_ST_REASON_SIZE];
	const struct row *row = rows;
	struct rkp_st_result result;

	while (row < rows + ARRAY_SIZE(rows) && !glob_match(row->cases, c->name))
		row++;
	KUNIT_ASSERT_LT_MSG(test, row - rows, ARRAY_SIZE(rows), "no bug breaks this case's rule");
	KUNIT_EXPECT_PTR_EQ_MSG(test, rkp_st_case_find(c->name), c, "two cases have this name");
	/* The pool's CQs stay for as long as the device does. */
	if (!strcmp(c->name, "cq.core.pool"))
		mock = create_own_mock(test);

	result = run_case(test, mock, c->name, NO_BUG, timeout_ns);
	KUNIT_EXPECT_EQ_MSG(test, result.verdict, RDMAKPERF_VERDICT_PASSED, "%s", result.reason);
	KUNIT_EXPECT_EQ(test, mock_audit(mock) & NEVER_VIOLATED, 0);

	/* On InfiniBand the mock answers as it is polled, so only the bug can cause a time-out. */
	if (strstr(row->reason, SILENCE))
		timeout_ns = mock == iwarp_mock ? NSEC_PER_SEC : RDMAKPERF_MIN_TIMEOUT_NS;
	result = run_case(test, mock, c->name, row->bug, timeout_ns);
	snprintf(pattern, sizeof(pattern), "*%s*", row->reason);
	KUNIT_EXPECT_TRUE_MSG(test,
			      result.verdict == RDMAKPERF_VERDICT_FAILED &&
				      glob_match(pattern, result.reason),
			      "verdict %u: %s", result.verdict, result.reason);
	KUNIT_EXPECT_EQ(test, mock_audit(mock) & BIT_ULL(MOCK_LEAK), 0);
}

/* Nothing can end the wait in ib_drain_qp(), so the case must fail before it gets there. */
static void a_drain_ends_on_a_device_without_events(struct kunit *test)
{
	struct rkp_st_result result =
		run_case(test, ib_mock, "qp.drain", BUG_NEVER_WAKES, RDMAKPERF_MIN_TIMEOUT_NS);

	KUNIT_EXPECT_EQ(test, result.verdict, RDMAKPERF_VERDICT_FAILED);
	KUNIT_EXPECT_NOT_NULL(test, strstr(result.reason, SILENCE));
}

static void a_case_waits_for_the_devices_own_moves(struct kunit *test)
{
	static const char *const names[] = { "qp.reset.reuse", "qp.sqd" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct rkp_st_result result = run_case(test, ib_mock, names[i], BUG_MOVES_LATE,
						       jiffies64_to_nsecs(FIXTURE_TIMEOUT));

		KUNIT_EXPECT_EQ_MSG(test, result.verdict, RDMAKPERF_VERDICT_PASSED, "%s: %s",
				    names[i], result.reason);
	}
}

static void what_is_not_advertised_is_unsupported(struct kunit *test)
{
	struct rkp_st_result result;

	mock_reset(ib_mock, 0);
	mock_remove_atomics(ib_mock);
	result = await_result(test, open_case(test, ib_mock, "atomic.fadd.carry", NSEC_PER_SEC));
	KUNIT_EXPECT_EQ(test, result.verdict, RDMAKPERF_VERDICT_UNSUPPORTED);
	KUNIT_EXPECT_STREQ(test, (const char *)result.reason, "the device has no atomics");
}

static void an_unknown_case_is_refused(struct kunit *test)
{
	struct client *client = ((struct fixture *)test->priv)->client;

	put_request(client, ib_mock, "rc.send", NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, client_call(client), -EOPNOTSUPP);
	KUNIT_ASSERT_NOT_NULL(test, client->bad_attr);
	KUNIT_EXPECT_EQ(test, nla_type(client->bad_attr), JOB(CASE_NAME));
}

/* Each allocation, mapping or move fails in turn, until the case gets to its end. */
static void a_failed_call_leaves_nothing(struct kunit *test)
{
	struct client *client = ((struct fixture *)test->priv)->client;
	struct rkp_st_result result = {};
	u32 call = 0, id;

	while (result.verdict != RDMAKPERF_VERDICT_PASSED) {
		KUNIT_ASSERT_LT(test, call, 100);
		mock_reset(ib_mock, 0);
		ib_mock->script.failing_call = ++call;
		id = open_case(test, ib_mock, "ud.send.empty", NSEC_PER_SEC);
		result = await_result(test, id);
		KUNIT_EXPECT_EQ(test, result.verdict == RDMAKPERF_VERDICT_PASSED,
				ib_mock->log.calls < call);
		KUNIT_EXPECT_EQ_MSG(test, mock_audit(ib_mock) & NEVER_VIOLATED, 0, "call %u", call);
		KUNIT_ASSERT_EQ(test, client_command(client, CMD(JOB_CLOSE), id), 0);
	}
}

/* The case waits for an event that never comes, and has an hour to do so. */
static void removing_the_device_ends_a_case(struct kunit *test)
{
	struct client *client = ((struct fixture *)test->priv)->client;
	struct mock *mock = create_own_mock(test);
	struct nlattr *cause;
	u32 id;

	mock_add_bug(mock, BUG_NO_EVENTS);
	id = open_case(test, mock, "event.established", RDMAKPERF_MAX_TIMEOUT_NS);
	EVENTUALLY(test, READ_ONCE(mock->log.from[MOCK_IB_A].requests));
	mock_unregister(mock);
	KUNIT_EXPECT_EQ(test, mock_audit(mock) & NEVER_VIOLATED, 0);
	KUNIT_EXPECT_EQ(test, await_result(test, id).verdict, RDMAKPERF_VERDICT_NONE);
	cause = nla_find_nested(client->reply[JOB(ERROR)], RDMAKPERF_A_ERROR_CAUSE);
	KUNIT_EXPECT_EQ(test, nla_get_u32(cause), CAUSE(REMOVED));
}

static void suite_exit(struct kunit_suite *suite)
{
	if (iwarp_mock)
		mock_destroy(iwarp_mock);
	if (ib_mock)
		mock_destroy(ib_mock);
	fixture_suite_exit(suite);
}

static int suite_init(struct kunit_suite *suite)
{
	int ret = fixture_suite_init(suite);

	if (ret)
		return ret;
	ib_mock = mock_create(IB_DEVICE, MOCK_IB_A);
	iwarp_mock = mock_create_iwarp(IWARP_DEVICE);
	if (!ib_mock || !iwarp_mock) {
		suite_exit(suite);
		return -ENODEV;
	}
	mock_complete(ib_mock);
	mock_complete(iwarp_mock);
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_case_fails_only_if_its_rule_is_broken, each_case),
	KUNIT_CASE(a_drain_ends_on_a_device_without_events),
	KUNIT_CASE(a_case_waits_for_the_devices_own_moves),
	KUNIT_CASE(what_is_not_advertised_is_unsupported),
	KUNIT_CASE(an_unknown_case_is_refused),
	KUNIT_CASE(a_failed_call_leaves_nothing),
	KUNIT_CASE(removing_the_device_ends_a_case),
	{},
};

static struct kunit_suite rkp_selftest = {
	.name = "rkp_selftest",
	.suite_init = suite_init,
	.suite_exit = suite_exit,
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(rkp_selftest);
