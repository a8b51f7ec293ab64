// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The defaults that complete a spec, on random tests and devices. */
#include "run/session.h"
#include "unit.h"

#define TRIALS 20000

static struct rkp_config config;

static void begin(u32 test)
{
	config = (struct rkp_config){ .tests = { test }, .nr_tests = 1, .rounds = 1 };
	rkp_record_init(&rkp_spec_record, &config.spec);
}

static void give(unsigned int attr, u64 value)
{
	rkp_field_set(&rkp_spec_record.fields[attr], &config.spec, value);
	config.given[attr] = true;
}

static struct rkp_constraints unlimited(void)
{
	struct rkp_constraints constraints;

	rkp_constraints_init(&constraints);
	return constraints;
}

/* The limits range from below those of any real device to above them. */
static struct rkp_constraints random_device(struct random *random)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_caps caps = {
		.max_region = BIT_ULL(26 + random_below(random, 16)),
		.max_qps = 1024 + random_bits(random, 20),
		.max_depth = 32 + random_bits(random, 16),
		.max_cqe = 4096 + random_bits(random, 22),
		.max_outs = 1 + random_bits(random, 9),
		.max_sge = 1 + random_bits(random, 6),
		.max_read_sge = 1 + random_bits(random, 6),
		.max_io = BIT_ULL(23 + random_below(random, 8)),
		.signals_all = one_in(random, 8),
	};

	rkp_constraints_add_caps(&constraints, &caps, random_bits(random, 10));
	constraints.mtu = 256 << random_below(random, 5);
	return constraints;
}

/* This chooses what to measure, and leaves how to the defaults. */
static void begin_at_random(struct random *random)
{
	u32 test = random_below(random, RKP_NR_TESTS);
	bool word = rkp_tests[test].one_word || rkp_tests[test].atomic;

	begin(test);
	config.sizes[0] = 100;
	config.sendrecv =
		(struct rkp_sendrecv){ .types[0] = { "MPI_BYTE", { rkp_dtype_field(1, 1) }, 1 },
				       .nr_types = 1,
				       .min_layouts = 1,
				       .max_layouts = 9,
				       .repeat = 1 };
	config.rounds += random_bits(random, 13);
	give(RDMAKPERF_A_SPEC_QPS, 1 + random_bits(random, 8));
	give(RDMAKPERF_A_SPEC_VERIFY, one_in(random, 2) || rkp_tests[test].random_layouts);
	give(RDMAKPERF_A_SPEC_BIDIRECTIONAL, !rkp_test_is_latency(test) && !word &&
						     !rkp_tests[test].registers &&
						     one_in(random, 2));
	if (rkp_tests[test].basic && !rkp_tests[test].fetches && !rkp_tests[test].flood &&
	    one_in(random, 4))
		give(RDMAKPERF_A_SPEC_CONNECTION, RDMAKPERF_TRANSPORT_UC);
	if (one_in(random, 2))
		give(RDMAKPERF_A_SPEC_ITERATIONS, 1 + random_bits(random, 40));
	if (word || one_in(random, 8))
		return;
	config.sizes[config.nr_sizes++] = 1 + random_bits(random, 22) / config.spec.qps;
	if (rkp_tests[test].flood)
		config.sizes[0] = ALIGN(config.sizes[0], 8);
}

static void give_at_random(struct random *random)
{
	static const unsigned int with_defaults[] = {
		RDMAKPERF_A_SPEC_WARMUP,    RDMAKPERF_A_SPEC_TX_DEPTH, RDMAKPERF_A_SPEC_RX_DEPTH,
		RDMAKPERF_A_SPEC_POST_LIST, RDMAKPERF_A_SPEC_CQ_MOD,   RDMAKPERF_A_SPEC_INLINE_SIZE,
		RDMAKPERF_A_SPEC_MTU,	    RDMAKPERF_A_SPEC_OUTS,     RDMAKPERF_A_SPEC_POLL,
	};

	while (!one_in(random, 4)) {
		unsigned int attr = random_pick(random, with_defaults);
		const struct rkp_field *field = &rkp_spec_record.fields[attr];
		u64 value = field->min + random_bits(random, 16);

		give(attr, min(value, rkp_field_max(field)));
	}
}

static void fail_for(const struct rkp_spec *spec, const struct rkp_spec_error *why)
{
	fail_msg("%s (%llu > %llu): %s", why->text, why->wanted, why->limit,
		 json_object_to_json_string(rkp_json_from_record(&rkp_spec_record, spec)));
}

static void check_runs(const struct rkp_spec *spec, const struct rkp_constraints *constraints)
{
	struct rkp_spec_error why;
	struct rkp_setup setup;

	if (rkp_spec_validate(spec, &why))
		fail_for(spec, &why);
	for (u32 rank = 0; rank < 2; rank++) {
		rkp_setup_init(&setup, spec, rank, &constraints->caps);
		if (rkp_setup_check(&setup, spec, &constraints->caps, &why))
			fail_for(spec, &why);
	}
	assert_true(spec->queue.inline_size <= constraints->max_inline);
}

/* Every default needs a few WRs and buffers for each QP, and WRs for an I/O's pages. */
static void raise_to_minimum(struct rkp_caps *caps)
{
	u64 size = config.nr_sizes ? config.sizes[0] : 2 * SZ_64K;
	u32 entries = rkp_tests[config.tests[0]].registers ? 3 * size / RKP_IO_PAGE : 0;

	caps->max_depth += entries;
	caps->max_cqe = max(caps->max_cqe, (64 + entries) * config.spec.qps);
	caps->max_region = max(caps->max_region, 64 * size * config.spec.qps);
}

static void defaults_are_valid_and_fit_the_device(void **state)
{
	struct random random = random_seeded(3);

	for (int i = 0; i < TRIALS; i++) {
		struct rkp_constraints constraints = random_device(&random);
		struct rkp_spec spec;

		begin_at_random(&random);
		raise_to_minimum(&constraints.caps);
		spec = rkp_case_spec(&config, &constraints, config.tests[0], 0);
		check_runs(&spec, &constraints);
		assert_int_equal(spec.conn.mtu, constraints.mtu);
	}
}

static void defaults_make_room_for_any_one_option(void **state)
{
	static const unsigned int attrs[] = { RDMAKPERF_A_SPEC_TX_DEPTH, RDMAKPERF_A_SPEC_RX_DEPTH,
					      RDMAKPERF_A_SPEC_POST_LIST, RDMAKPERF_A_SPEC_CQ_MOD };
	struct rkp_constraints constraints = unlimited();
	struct random random = random_seeded(4);

	for (int i = 0; i < TRIALS; i++) {
		struct rkp_spec spec;

		do {
			begin_at_random(&random);
		} while (rkp_tests[config.tests[0]].pattern != RKP_PATTERN_BANDWIDTH);
		give(random_pick(&random, attrs), 1 + random_bits(&random, 10));
		spec = rkp_case_spec(&config, &constraints, config.tests[0], 0);
		if (!rkp_spec_is_pipelined(&spec) || !rkp_given(&config, RX_DEPTH))
			check_runs(&spec, &constraints);
	}
}

static void what_the_user_set_never_changes(void **state)
{
	struct random random = random_seeded(5);

	for (int i = 0; i < TRIALS; i++) {
		struct rkp_constraints constraints = random_device(&random);
		const struct rkp_field *field;
		struct rkp_spec spec;

		begin_at_random(&random);
		give_at_random(&random);
		spec = rkp_case_spec(&config, &constraints, config.tests[0], 0);
		rkp_for_each_field(field, &rkp_spec_record)
			if (config.given[rkp_field_attr(&rkp_spec_record, field)])
				assert_int_equal(rkp_field_get(field, &spec),
						 rkp_field_get(field, &config.spec));
	}
}

static void a_size_gets_the_same_spec_alone_and_in_a_sweep(void **state)
{
	struct random random = random_seeded(6);

	for (int i = 0; i < TRIALS; i++) {
		struct rkp_constraints constraints = random_device(&random);
		unsigned int index = random_below(&random, 24);
		struct rkp_spec swept, alone;

		begin_at_random(&random);
		give_at_random(&random);
		for (config.nr_sizes = 0; config.nr_sizes < 24; config.nr_sizes++)
			config.sizes[config.nr_sizes] = BIT(config.nr_sizes);
		swept = rkp_case_spec(&config, &constraints, config.tests[0], index);
		config.sizes[0] = BIT(index);
		config.nr_sizes = 1;
		alone = rkp_case_spec(&config, &constraints, config.tests[0], 0);
		assert_int_equal(swept.size, BIT(index));
		assert_memory_equal(&swept, &alone, sizeof(alone));
	}
}

static void defaults_suit_the_test_and_the_device(void **state)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_spec spec;

	begin(RDMAKPERF_TEST_SEND_LAT);
	config.rounds = 8;
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_LAT, 0);
	assert_int_equal(spec.queue.inline_size, 8);
	assert_int_equal(spec.duration_ns, NSEC_PER_SEC / 8);
	assert_int_equal(spec.poll, RDMAKPERF_POLL_SPIN);
	assert_int_equal(
		rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_READ_LAT, 0).queue.inline_size,
		0);

	constraints.software = true;
	constraints.mtu = 1024;
	give(RDMAKPERF_A_SPEC_CONNECTION, RDMAKPERF_TRANSPORT_UD);
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_BW, 0);
	assert_int_equal(spec.size, 1024);
	assert_int_equal(spec.poll, RDMAKPERF_POLL_YIELD);
	check_runs(&spec, &constraints);

	constraints.caps.iwarp = true;
	assert_true(rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_BW, 0).conn.rdma_cm);
}

static void an_instruction_clock_counts_messages_and_never_spins(void **state)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_spec spec;

	constraints.instruction_clock = true;
	begin(RDMAKPERF_TEST_SEND_LAT);
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_LAT, 0);
	assert_int_equal(spec.iterations, 1024);
	assert_int_equal(spec.duration_ns, 0);
	assert_int_equal(spec.poll, RDMAKPERF_POLL_YIELD);

	config.rounds = 4;
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_WRITE_BW, 0);
	assert_int_equal(spec.iterations, 64);

	give(RDMAKPERF_A_SPEC_DURATION_NS, NSEC_PER_MSEC);
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_WRITE_BW, 0);
	assert_int_equal(spec.iterations, 0);
}

static void an_option_goes_only_to_the_tests_that_take_it(void **state)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_err err;

	begin(RDMAKPERF_TEST_READ_LAT);
	give(RDMAKPERF_A_SPEC_BIDIRECTIONAL, true);
	give(RDMAKPERF_A_SPEC_POST_LIST, 4);
	give(RDMAKPERF_A_SPEC_CQ_MOD, 8);
	assert_int_equal(rkp_config_check(&config, &err), -EINVAL);
	assert_int_equal(err.outcome, RKP_USAGE);
	assert_has(err.text, "(see --bidirectional)");

	config.tests[config.nr_tests++] = RDMAKPERF_TEST_WRITE_BW;
	assert_int_equal(rkp_config_check(&config, &err), 0);
	for (unsigned int i = 0; i < 2; i++) {
		struct rkp_spec spec = rkp_case_spec(&config, &constraints, config.tests[i], 0);

		check_runs(&spec, &constraints);
		assert_int_equal(spec.bidirectional, i);
	}
}

static void defaults_shrink_to_fit_the_memory(void **state)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_setup setup;
	struct rkp_spec spec;

	begin(RDMAKPERF_TEST_SEND_BW);
	give(RDMAKPERF_A_SPEC_VERIFY, true);
	constraints.job_memory = 4ULL * SZ_1M;
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_BW, 0);
	rkp_setup_init(&setup, &spec, 1, &constraints.caps);
	assert_in_range(rkp_setup_memory(&setup), SZ_1M, constraints.job_memory);

	constraints.job_locked = SZ_1M;
	spec = rkp_case_spec(&config, &constraints, RDMAKPERF_TEST_SEND_BW, 0);
	rkp_setup_init(&setup, &spec, 1, &constraints.caps);
	assert_in_range(rkp_setup_locked_memory(&setup), SZ_1M / 4, SZ_1M);
}

/* The caps of another rank, or of the module, come through the record. */
static void a_restriction_of_one_endpoint_holds_for_all(void **state)
{
	struct rkp_constraints constraints = unlimited();
	struct rkp_caps theirs = constraints.caps, received = {};
	const struct rkp_field *field;

	theirs.rc_only = true;
	theirs.no_rdma_cm = true;
	theirs.no_empty_messages = true;
	theirs.no_sg_lists = true;
	theirs.write_cqes = true;
	rkp_for_each_field(field, &rkp_caps_record)
		rkp_field_set(field, &received, rkp_field_get(field, &theirs));
	rkp_constraints_add_caps(&constraints, &received, U32_MAX);
	assert_true(constraints.caps.rc_only && constraints.caps.no_rdma_cm);
	assert_true(constraints.caps.no_empty_messages && constraints.caps.no_sg_lists);
	assert_true(constraints.caps.write_cqes);
}

static const unit_test tests[] = {
	cmocka_unit_test(a_restriction_of_one_endpoint_holds_for_all),
	cmocka_unit_test(defaults_shrink_to_fit_the_memory),
	cmocka_unit_test(defaults_are_valid_and_fit_the_device),
	cmocka_unit_test(defaults_make_room_for_any_one_option),
	cmocka_unit_test(what_the_user_set_never_changes),
	cmocka_unit_test(a_size_gets_the_same_spec_alone_and_in_a_sweep),
	cmocka_unit_test(defaults_suit_the_test_and_the_device),
	cmocka_unit_test(an_instruction_clock_counts_messages_and_never_spins),
	cmocka_unit_test(an_option_goes_only_to_the_tests_that_take_it),
};

TOPIC("defaults", tests)
