// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "group/frame.h"
#include "unit.h"

static u8 stream[RKP_FRAME_HEADER + RKP_FRAME_LIMIT];
static struct rkp_message message;
static struct rkp_err err;

static size_t put_frame(size_t at, enum rkp_message_type type, const char *body, size_t length)
{
	rkp_frame_header(stream + at, type, length);
	memcpy(stream + at + RKP_FRAME_HEADER, body, length);
	return at + RKP_FRAME_HEADER + length;
}

/* From a copy of just that length, so that reading past it is caught. */
static long parse(size_t length)
{
	u8 *copy = memcpy(malloc(length ?: 1), stream, length);
	long taken;

	json_object_put(message.body);
	message.body = NULL;
	taken = rkp_frame_parse(copy, length, &message, &err);
	free(copy);
	return taken;
}

static long parse_body(const char *body)
{
	return parse(put_frame(0, RKP_MSG_RUN, body, strlen(body)));
}

static void the_header_is_big_endian(void **state)
{
	rkp_frame_header(stream, RKP_MSG_OFFER, 0x010203);
	assert_memory_equal(stream,
			    ((u8[]){ 'R', 'K', 'P', 'F', 0, RKP_WIRE_VERSION, 0, 10, 0, 1, 2, 3 }),
			    RKP_FRAME_HEADER);
}

static void a_frame_may_arrive_byte_by_byte(void **state)
{
	size_t first = put_frame(0, RKP_MSG_REPORT, "{\"sent\":7}", 10);
	size_t both = put_frame(first, RKP_MSG_BYE, "{}", 2);

	for (size_t length = 0; length <= both; length++)
		assert_int_equal(parse(length), length < first ? 0 : first);
	assert_int_equal(message.type, RKP_MSG_REPORT);
	assert_int_equal(rkp_json_get_u64(message.body, "sent"), 7);
}

static void another_protocol_is_known_by_its_first_byte(void **state)
{
	stream[0] = 'G';
	assert_int_equal(parse(1), -1);
	assert_has(err.text, "does not speak rdmakperf's protocol");
}

static void a_bad_header_is_refused_before_its_body(void **state)
{
	rkp_frame_header(stream, RKP_MSG_HELLO, 2);
	stream[5] = 1;
	assert_int_equal(parse(RKP_FRAME_HEADER), RKP_FRAME_OTHER_VERSION);
	assert_has(err.text, "version 1, and this rdmakperf version ");
	assert_int_equal(strtol(strstr(err.text, "rdmakperf version") + strlen("rdmakperf version"),
				NULL, 10),
			 RKP_WIRE_VERSION);

	rkp_frame_header(stream, RKP_NR_MESSAGE_TYPES, 2);
	assert_int_equal(parse(RKP_FRAME_HEADER), -1);
	assert_has(err.text, "unknown type");

	rkp_frame_header(stream, RKP_MSG_HELLO, U32_MAX);
	assert_int_equal(parse(RKP_FRAME_HEADER), -1);
	assert_has(err.text, "4294967295 bytes");
}

static void the_limit_is_exact(void **state)
{
	memset(stream, ' ', sizeof(stream));
	rkp_frame_header(stream, RKP_MSG_PORTS, RKP_FRAME_LIMIT);
	stream[RKP_FRAME_HEADER] = '{';
	stream[sizeof(stream) - 1] = '}';
	assert_int_equal(parse(sizeof(stream)), sizeof(stream));
	rkp_frame_header(stream, RKP_MSG_PORTS, RKP_FRAME_LIMIT + 1);
	assert_int_equal(parse(sizeof(stream)), -1);
}

static void a_body_is_one_shallow_object(void **state)
{
	static const char *const bad[] = { "",	   "null",	 "7",
					   "[]",   "{",		 "{}{}",
					   "{} x", "{\"a\":1,}", "{\"a\":[[[[[[[[1]]]]]]]]}" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_body(bad[i]), -1);
	assert_int_equal(parse(put_frame(0, RKP_MSG_RUN, "{}\0x", 4)), -1);
	assert_has(err.text, "not a JSON object");
	assert_true(parse_body("{\"a\":[[[[[[1]]]]]]}") > 0);
}

static void a_table_is_any_bytes_up_to_a_limit_of_its_own(void **state)
{
	assert_int_equal(parse(put_frame(0, RKP_MSG_DEAL, "\0\xff{", 3)), RKP_FRAME_HEADER + 3);
	assert_int_equal(json_object_get_string_len(message.body), 3);
	assert_memory_equal(json_object_get_string(message.body), "\0\xff{", 3);
	rkp_frame_header(stream, RKP_MSG_OFFER, RKP_TABLE_LIMIT);
	assert_int_equal(parse(RKP_FRAME_HEADER), 0);
	rkp_frame_header(stream, RKP_MSG_OFFER, RKP_TABLE_LIMIT + 1);
	assert_int_equal(parse(RKP_FRAME_HEADER), -1);
}

static const unit_test tests[] = {
	cmocka_unit_test(the_header_is_big_endian),
	cmocka_unit_test(a_frame_may_arrive_byte_by_byte),
	cmocka_unit_test(another_protocol_is_known_by_its_first_byte),
	cmocka_unit_test(a_bad_header_is_refused_before_its_body),
	cmocka_unit_test(the_limit_is_exact),
	cmocka_unit_test(a_body_is_one_shallow_object),
	cmocka_unit_test(a_table_is_any_bytes_up_to_a_limit_of_its_own),
};

TOPIC("frame", tests)
