// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The types that sendrecv takes, and its random layouts against a map of every byte. */
#include "cli/cli.h"
#include "engine/verify/datatype.h"
#include "unit.h"

#define NR_LAYOUTS 3000

static struct rkp_spec random_spec(struct random *random)
{
	struct rkp_spec spec = { .test = RDMAKPERF_TEST_SENDRECV, .seed = random_u64(random) };
	struct rkp_element element;

	for (u32 i = 1 + random_below(random, 3); i--;)
		spec.datatype.fields.items[i] =
			rkp_dtype_field(1 + random_below(random, 3), 1 << random_below(random, 5));
	assert_true(rkp_element_init(&element, &spec));
	spec.size = element.bytes * random_bits(random, 9);
	spec.recv_size = 2 * spec.size;
	return spec;
}

/* Every byte has a place of its own between the guards, however the pieces are walked. */
static void check_places(const struct rkp_dtype_layout *dtype, u32 bytes, struct random *random)
{
	bool *taken = calloc(dtype->span, 1);

	for (u32 from = 0; from < bytes;) {
		struct rkp_piece piece = rkp_dtype_locate(dtype, from);
		u32 within;

		assert_in_range(piece.length, 1, bytes - from);
		assert_in_range(piece.offset, RKP_GUARD_BYTES,
				dtype->span - RKP_GUARD_BYTES - piece.length);
		if (!(from % dtype->element.bytes))
			assert_int_equal(piece.offset % dtype->element.align, 0);
		within = random_below(random, piece.length);
		assert_int_equal(rkp_dtype_locate(dtype, from + within).offset,
				 piece.offset + within);
		assert_null(memchr(taken + piece.offset, true, piece.length));
		memset(taken + piece.offset, true, piece.length);
		from += piece.length;
	}
	free(taken);
}

static void no_two_bytes_share_a_place(void **state)
{
	struct random random = random_seeded(1);
	u32 kinds = 0, depths = 0, different = 0;

	for (u32 message = 0; message < NR_LAYOUTS; message++) {
		struct rkp_spec spec = random_spec(&random);
		struct rkp_dtype_layout source, sink;

		rkp_dtype_generate(&source, &spec, message, false);
		rkp_dtype_generate(&sink, &spec, message, true);
		check_places(&source, spec.size, &random);
		check_places(&sink, spec.size << message % 2, &random);
		assert_true(source.span <= rkp_dtype_max_span(&spec, spec.size));
		assert_true(sink.span <= rkp_dtype_max_span(&spec, spec.recv_size));
		kinds |= BIT(sink.levels[0].kind);
		depths |= BIT(sink.depth - 1);
		if (source.levels[0].kind != sink.levels[0].kind)
			different++;
	}
	assert_int_equal(kinds, BIT(RKP_NR_LEVEL_KINDS) - 1);
	assert_int_equal(depths, BIT(RKP_MAX_LEVELS) - 1);
	assert_true(different > NR_LAYOUTS / 2);
}

static const char *parsed(const char *text, struct rkp_element *element)
{
	static struct rkp_sendrecv sendrecv;
	static struct rkp_err err;
	struct rkp_spec spec = {};

	if (rkp_parse_datatypes(&sendrecv, text, &err))
		return err.text;
	memcpy(spec.datatype.fields.items, sendrecv.types[0].fields,
	       sizeof(sendrecv.types[0].fields));
	assert_true(rkp_element_init(element, &spec));
	return sendrecv.types[0].name;
}

static void an_element_is_padded_as_in_c(void **state)
{
	struct example {
		char a[3];
		double b;
		short c;
	};
	struct rkp_element element = {};

	assert_string_equal(parsed("mpi_char:3 + double+MPI_SHORT", &element),
			    "MPI_CHAR:3+MPI_DOUBLE+MPI_SHORT");
	assert_int_equal(element.bytes, 13);
	assert_int_equal(element.extent, sizeof(struct example));
	assert_int_equal(element.runs[1].offset, offsetof(struct example, b));
}

static void a_bad_type_says_why(void **state)
{
	struct rkp_element element;

	assert_has(parsed("MPI_INTEGER", &element), "'MPI_INTEGER' is not one of MPI's C types");
	assert_has(parsed("MPI_INT:0", &element), "65536");
	assert_has(parsed("MPI_INT:1:2", &element), "TYPE or TYPE:COUNT");
	assert_has(parsed("MPI_SHORT_INT:5", &element), "8 fields");
	assert_has(parsed("MPI_INT+", &element), "'' is not");
}

static const unit_test tests[] = {
	cmocka_unit_test(no_two_bytes_share_a_place),
	cmocka_unit_test(an_element_is_padded_as_in_c),
	cmocka_unit_test(a_bad_type_says_why),
};

TOPIC("datatype", tests)
