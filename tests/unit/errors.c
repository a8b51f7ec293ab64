// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wording of a job's error, and which rank's error is taken as the cause. */
#include <infiniband/verbs.h>

#include "run/rank.h"
#include "unit.h"

static struct rkp_err describe(struct rkp_error error)
{
	struct rkp_job_args args = { .backend = &rkp_kernel_backend, .place.device = "mlx5_0" };
	struct rkp_err err = {};

	rkp_record_init(&rkp_spec_record, &args.spec);
	args.spec.test = RDMAKPERF_TEST_SEND_IMM_BW;
	args.spec.warmup = 100;
	if (error.cause)
		rkp_error_describe(&args, &error, &err);
	return err;
}

#define DESCRIBE(of_cause, ...) \
	describe((struct rkp_error){ .cause = RDMAKPERF_CAUSE_##of_cause, __VA_ARGS__ })

static void a_byte_swapped_immediate_is_named(void **state)
{
	assert_has(DESCRIBE(IMMEDIATE, .expected = 0x01020304, .actual = 0x04030201).text,
		   "expected 0x01020304, actual 0x04030201, which is the wrong byte order");
	assert_lacks(DESCRIBE(IMMEDIATE, .expected = 0x01020304, .actual = 0x01020305).text,
		     "order");
	assert_has(DESCRIBE(NO_IMMEDIATE, .expected = 7).text, "0x00000007, but there is none");
}

static void messages_are_numbered_from_the_end_of_the_warm_up(void **state)
{
	assert_string_equal(
		DESCRIBE(PAYLOAD, .message = 100, .qp = 2, .offset = 9, .expected = 0xa,
			 .actual = 0xf5)
			.text,
		"wrong data in message 0 on QP 2: offset 9, expected 0x0a, actual 0xf5");
	assert_has(DESCRIBE(LENGTH, .message = 99, .expected = 8).text,
		   "warm-up message 99 on QP 0: length expected 8, actual 0");
}

static void an_error_says_where_and_what_to_check(void **state)
{
	struct rkp_err err = DESCRIBE(COMPLETION, .step = RDMAKPERF_STEP_GREET,
				      .code = IBV_WC_RETRY_EXC_ERR, .detail = 0x81, .posted = 5,
				      .event = IBV_EVENT_PORT_ERR + 1);

	assert_has(err.text, "during the handshake");
	assert_has(err.text, "retry counter exceeded' and the vendor error 0x81");
	assert_has(err.text, "5 posted, 0 completed");
	assert_has(err.text, "check the link");
	assert_has(err.text, "also reported 'port error'");
	assert_has(DESCRIBE(STALLED).text, "no progress for 10 s");
	assert_has(DESCRIBE(STALLED).text, "raise -u: at 14, a QP retransmits after 67.11 ms");
	assert_has(DESCRIBE(REMOVED).text, "mlx5_0 was removed");
	assert_has(DESCRIBE(SYSTEM, .step = RDMAKPERF_STEP_CREATE_QP, .code = ENOMEM).text,
		   "creating a queue pair failed: Cannot allocate memory");
}

static void every_cause_at_every_step_has_a_message_and_a_status(void **state)
{
	const struct rkp_field *fields = rkp_error_record.fields;

	for (u32 cause = 1; cause <= fields[RDMAKPERF_A_ERROR_CAUSE].max; cause++) {
		for (u32 step = 0; step <= fields[RDMAKPERF_A_ERROR_STEP].max; step++) {
			struct rkp_err err = describe((struct rkp_error){ .cause = cause,
									  .step = step,
									  .code = U32_MAX,
									  .event = U32_MAX });

			assert_lacks(err.text, "(null)");
			if (cause >= RDMAKPERF_CAUSE_PAYLOAD && cause != RDMAKPERF_CAUSE_COPY)
				assert_int_equal(err.outcome, RKP_FAILED);
			else if (cause == RDMAKPERF_CAUSE_REFUSED)
				assert_int_equal(err.outcome, RKP_UNSUPPORTED);
			else
				assert_int_equal(err.outcome, RKP_ERROR);
		}
	}
}

static struct rkp_rank_result ends[4];
static struct rkp_connection connections[] = { { .peer = "rank 1 at b" },
					       { .peer = "rank 2 at c" },
					       { .peer = "rank 3 at d" } };
static const struct rkp_group connected = { .first_rank = 1, .connections = connections };

static void set_end(u32 rank, const struct rkp_error *error)
{
	ends[rank] = (struct rkp_rank_result){ .err = describe(*error),
					       .error = *error,
					       .received = true };
}

static void set_ends(struct rkp_run *run, const struct rkp_error *client,
		     const struct rkp_error *server)
{
	*run = (struct rkp_run){ .nr_ranks = 2, .ranks = ends };
	set_end(0, client);
	set_end(1, server);
}

/* Each is more likely the cause of those before it than their effect. */
static const struct rkp_error by_priority[] = {
	{ .cause = RDMAKPERF_CAUSE_NONE },
	{ .cause = RDMAKPERF_CAUSE_STOPPED },
	{ .cause = RDMAKPERF_CAUSE_STALLED },
	{ .cause = RDMAKPERF_CAUSE_COMPLETION, .code = IBV_WC_WR_FLUSH_ERR },
	{ .cause = RDMAKPERF_CAUSE_COMPLETION, .code = IBV_WC_RETRY_EXC_ERR },
	{ .cause = RDMAKPERF_CAUSE_SYSTEM, .code = ENOMEM },
	{ .cause = RDMAKPERF_CAUSE_REMOVED },
	{ .cause = RDMAKPERF_CAUSE_PAYLOAD },
};

static void the_error_with_the_highest_priority_wins_at_either_end(void **state)
{
	struct rkp_run run;

	for (size_t client = 0; client < ARRAY_SIZE(by_priority); client++) {
		for (size_t server = 0; server < ARRAY_SIZE(by_priority); server++) {
			const struct rkp_rank_result *failed = &ends[server > client ? 1 : 0];
			char cause[RKP_TEXT_SIZE];

			set_ends(&run, &by_priority[client], &by_priority[server]);
			rkp_run_find_cause(&run, &connected);
			assert_ptr_equal(run.failed_rank, client || server ? failed : NULL);
			assert_int_equal(run.err.outcome, failed->err.outcome);
			snprintf(cause, sizeof(cause), "%.*s", (int)strcspn(failed->err.text, "|"),
				 failed->err.text);
			assert_has(run.err.text, cause);
		}
	}
}

static void the_other_end_and_the_port_counters_are_evidence(void **state)
{
	struct rkp_run run;

	set_ends(&run, &by_priority[2], &by_priority[6]);
	rkp_port_counters_add(&run.ranks[0].port_counters, "retry_exceeded_err", 3);
	rkp_run_find_cause(&run, &connected);
	assert_has(run.err.text, "rank 1, the server: while");
	assert_has(run.err.text, " | at the client: while");
	assert_has(run.err.text, "of the client: retry_exceeded_err +3");
	assert_has(run.err.text, "of the server: unchanged");
	assert_true(strstr(run.err.text, " | at the client") < strstr(run.err.text, RKP_HINT));
	assert_has(run.err.text, RKP_HINT "check the link and packet loss");
	rkp_port_counters_release(&ends[0].port_counters);
}

static void a_lost_peer_explains_all_but_wrong_data(void **state)
{
	struct rkp_connection server = { .err = { RKP_ERROR, "the server is silent" } };
	struct rkp_group group = { .lost = &server };
	struct rkp_run run;

	set_ends(&run, &by_priority[4], &by_priority[0]);
	ends[1].received = false;
	rkp_run_find_cause(&run, &group);
	assert_int_equal(run.err.outcome, RKP_ERROR);
	assert_has(run.err.text, "the server is silent | at the client: ");

	set_ends(&run, &by_priority[7], &by_priority[0]);
	ends[1].received = false;
	rkp_run_find_cause(&run, &group);
	assert_int_equal(run.err.outcome, RKP_FAILED);
}

static void the_peers_interrupt_is_an_error_here(void **state)
{
	struct rkp_run run;

	set_ends(&run, &by_priority[1], &by_priority[1]);
	rkp_err_set(&run.ranks[1].err, RKP_INTERRUPTED, "interrupted");
	rkp_run_find_cause(&run, &connected);
	assert_int_equal(run.err.outcome, RKP_ERROR);
	assert_string_equal(run.err.text, "the server was interrupted");
}

static void a_stopped_process_is_named_before_the_link(void **state)
{
	struct rkp_connection client = { .err = { RKP_ERROR, "the client is silent" } };
	struct rkp_err err;
	struct rkp_run run;

	set_ends(&run, &by_priority[1], &by_priority[2]);
	rkp_run_find_cause(&run, &connected);
	assert_lacks(run.err.text, "stopped for");

	ends[0].counters.stopped_ns = 14 * NSEC_PER_SEC;
	rkp_run_find_cause(&run, &connected);
	assert_int_equal(run.err.outcome, RKP_ERROR);
	assert_ptr_equal(strstr(run.err.text, "the process of the client was stopped for 14.0 s"),
			 run.err.text);

	rkp_agent_find_cause(&ends[0], &(struct rkp_group){ .lost = &client }, &err);
	assert_has(err.text, "the process of this end was stopped for 14.0 s");
}

static void among_many_ranks_both_ends_of_the_failed_qp_are_named(void **state)
{
	struct rkp_error error = { .cause = RDMAKPERF_CAUSE_COMPLETION,
				   .step = RDMAKPERF_STEP_MEASURE,
				   .peer_rank = 2 };
	struct rkp_run run;

	set_ends(&run, &by_priority[1], &by_priority[1]);
	run.nr_ranks = 4;
	set_end(2, &by_priority[2]);
	set_end(3, &error);
	rkp_run_find_cause(&run, &connected);
	assert_has(run.err.text, "rank 3 at d: while measuring");
	assert_has(run.err.text, " | at rank 2 at c: while");

	ends[3].error.peer_rank = 4;
	rkp_run_find_cause(&run, &connected);
	assert_lacks(run.err.text, " | at ");
}

static const unit_test tests[] = {
	cmocka_unit_test(a_byte_swapped_immediate_is_named),
	cmocka_unit_test(messages_are_numbered_from_the_end_of_the_warm_up),
	cmocka_unit_test(an_error_says_where_and_what_to_check),
	cmocka_unit_test(every_cause_at_every_step_has_a_message_and_a_status),
	cmocka_unit_test(the_error_with_the_highest_priority_wins_at_either_end),
	cmocka_unit_test(the_other_end_and_the_port_counters_are_evidence),
	cmocka_unit_test(a_lost_peer_explains_all_but_wrong_data),
	cmocka_unit_test(the_peers_interrupt_is_an_error_here),
	cmocka_unit_test(a_stopped_process_is_named_before_the_link),
	cmocka_unit_test(among_many_ranks_both_ends_of_the_failed_qp_are_named),
};

TOPIC("errors", tests)
