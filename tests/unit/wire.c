// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The encoding of control messages, and what the decoder refuses. */
#include "group/wire.h"
#include "unit.h"

static struct rkp_wire_buf frames;
static struct rkp_message message;
static struct rkp_err err;

static void put_header(enum rkp_message_type type, u32 length)
{
	frames.length = 0;
	rkp_wire_put_header(&frames, type, length);
}

/* This decodes a copy of exactly @length bytes, so that reading past them is caught. */
static long decode(size_t length)
{
	u8 *copy = memcpy(malloc(length ?: 1), frames.bytes, length);
	long ret;

	rkp_message_release(&message);
	ret = rkp_wire_decode(copy, length, &message, &err);
	if (ret <= 0)
		message.type = RKP_MSG_HEARTBEAT;
	free(copy);
	return ret;
}

static long decode_bytes(enum rkp_message_type type, const char *body, size_t length)
{
	put_header(type, length);
	rkp_wire_buf_append(&frames, body, length);
	return decode(frames.length);
}

static long decode_text(enum rkp_message_type type, const char *body)
{
	return decode_bytes(type, body, strlen(body));
}

static long round_trip(const struct rkp_message *sent)
{
	frames.length = 0;
	rkp_wire_encode(&frames, sent);
	return decode(frames.length);
}

static void the_header_is_big_endian(void **state)
{
	put_header(RKP_MSG_GATHER_REPLY, 0x010203);
	assert_memory_equal(frames.bytes,
			    ((u8[]){ 'R', 'K', 'P', 'F', 0, RKP_WIRE_VERSION, 0, 10, 0, 1, 2, 3 }),
			    RKP_WIRE_HEADER_SIZE);
}

static void a_frame_may_arrive_byte_by_byte(void **state)
{
	size_t first = decode_text(RKP_MSG_HELLO, "{\"rank\":7}");

	rkp_wire_encode(&frames, &(struct rkp_message){ .type = RKP_MSG_END });
	for (size_t length = 0; length <= frames.length; length++)
		assert_int_equal(decode(length), length < first ? 0 : first);
	assert_int_equal(message.type, RKP_MSG_HELLO);
	assert_int_equal(message.hello.rank, 7);
}

static void another_protocol_is_refused_at_its_first_byte(void **state)
{
	put_header(RKP_MSG_HELLO, 2);
	frames.bytes[0] = 'G';
	assert_int_equal(decode(1), -EIO);
	assert_has(err.text, "does not speak rdmakperf's protocol");
}

static void a_bad_header_is_refused_before_its_body(void **state)
{
	char versions[64];

	put_header(RKP_MSG_HELLO, 2);
	frames.bytes[5] = 1;
	assert_int_equal(decode(RKP_WIRE_HEADER_SIZE), -EPROTONOSUPPORT);
	snprintf(versions, sizeof(versions), "version 1, and this rdmakperf version %d;",
		 RKP_WIRE_VERSION);
	assert_has(err.text, versions);

	put_header(RKP_NR_MESSAGE_TYPES, 2);
	assert_int_equal(decode(RKP_WIRE_HEADER_SIZE), -EIO);
	assert_has(err.text, "unknown type");

	put_header(RKP_MSG_HELLO, U32_MAX);
	assert_int_equal(decode(RKP_WIRE_HEADER_SIZE), -EIO);
	assert_has(err.text, "4294967295 bytes");
}

static void the_size_limit_is_exact(void **state)
{
	static char body[RKP_WIRE_MAX_JSON + 1];

	memset(body, ' ', sizeof(body));
	body[0] = '{';
	body[RKP_WIRE_MAX_JSON - 1] = '}';
	assert_int_equal(decode_bytes(RKP_MSG_END, body, RKP_WIRE_MAX_JSON),
			 RKP_WIRE_HEADER_SIZE + RKP_WIRE_MAX_JSON);
	assert_int_equal(decode_bytes(RKP_MSG_END, body, sizeof(body)), -EIO);
	assert_has(err.text, "the limit is 262144");
}

static void a_body_is_one_shallow_object(void **state)
{
	static const char *const bad[] = {
		"",
		"null",
		"7",
		"[]",
		"{",
		"{}{}",
		"{} x",
		"{\"row\":1,}",
		"{\"row\":[[[[[[[[1]]]]]]]]}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(decode_text(RKP_MSG_NOTE, bad[i]), -EIO);
	assert_int_equal(decode_bytes(RKP_MSG_NOTE, "{}\0x", 4), -EIO);
	assert_has(err.text, "not a JSON object");
	assert_true(decode_text(RKP_MSG_NOTE, "{\"row\":[[[[[[1]]]]]]}") > 0);
	assert_string_equal(message.note, "{\"row\":[[[[[[1]]]]]]}");
}

static void a_table_is_any_bytes_up_to_its_own_limit(void **state)
{
	assert_int_equal(decode_bytes(RKP_MSG_SCATTER, "\0\xff{", 3), RKP_WIRE_HEADER_SIZE + 3);
	assert_int_equal(message.table.length, 3);
	assert_memory_equal(message.table.bytes, "\0\xff{", 3);
	put_header(RKP_MSG_GATHER_REPLY, RKP_WIRE_MAX_TABLE);
	assert_int_equal(decode(RKP_WIRE_HEADER_SIZE), 0);
	put_header(RKP_MSG_GATHER_REPLY, RKP_WIRE_MAX_TABLE + 1);
	assert_int_equal(decode(RKP_WIRE_HEADER_SIZE), -EIO);
}

static void an_unknown_key_is_refused_by_name(void **state)
{
	assert_int_equal(decode_text(RKP_MSG_RUN, "{\"variant\":0,\"rank\":1}"), -EIO);
	assert_has(err.text, "a run message with the unknown key 'rank'");
}

static void a_query_survives_the_wire_unless_it_is_out_of_range(void **state)
{
	struct rkp_message sent = {
		.type = RKP_MSG_QUERY,
		.query = { .variant = RKP_MAX_VARIANTS - 1,
			   .backend = rkp_backends[0],
			   .row = 3,
			   .cpus = { { 5, 9 }, 2 } },
	};

	rkp_record_init(&rkp_spec_record, &sent.query.spec);
	assert_true(round_trip(&sent) > 0);
	assert_memory_equal(&message.query.spec, &sent.query.spec, sizeof(struct rkp_spec));
	assert_memory_equal(&message.query.cpus, &sent.query.cpus, sizeof(struct rkp_cpu_list));
	assert_ptr_equal(message.query.backend, rkp_backends[0]);
	assert_int_equal(message.query.row, 3);

	sent.query.variant++;
	assert_int_equal(round_trip(&sent), -EIO);
	assert_string_equal(err.text, RKP_WIRE_PROTOCOL_ERROR);
	assert_int_equal(decode_text(RKP_MSG_HELLO, "{\"rank\":4294967297}"), -EIO);
	assert_int_equal(decode_text(RKP_MSG_PORTS, "{\"backend\":\"none\"}"), -EIO);
}

static void a_list_of_ports_is_bounded_and_checked(void **state)
{
	static struct rkp_port rows[RKP_MAX_PORTS + 1];
	struct rkp_message sent = { .type = RKP_MSG_PORTS_REPLY,
				    .ports_reply.list = { rows, RKP_MAX_PORTS } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = rkp_null_port;
	assert_true(round_trip(&sent) > 0);
	assert_int_equal(message.ports_reply.list.count, RKP_MAX_PORTS);
	sent.ports_reply.list.count++;
	assert_int_equal(round_trip(&sent), -EIO);

	sent.ports_reply.list.count = 2;
	rows[1].active_mtu = 1500;
	assert_int_equal(round_trip(&sent), -EIO);
}

/* Returns the body of a result, for a test to change. */
static struct json_object *result_body(const struct rkp_message *sent)
{
	assert_true(round_trip(sent) > 0);
	rkp_wire_buf_append(&frames, "", 1);
	return json_tokener_parse((char *)frames.bytes + RKP_WIRE_HEADER_SIZE);
}

static void an_incomplete_result_is_refused(void **state)
{
	const struct rkp_message sent = {
		.type = RKP_MSG_RESULT,
		.result = { .err = { RKP_ERROR, "broke" }, .counters.sent = U64_MAX },
	};
	struct json_object *body = result_body(&sent);

	assert_memory_equal(&message.result.err, &sent.result.err, sizeof(struct rkp_err));
	assert_int_equal(message.result.counters.sent, U64_MAX);
	json_object_object_del(rkp_json_get(body, "counters"), "lost");
	assert_int_equal(decode_text(RKP_MSG_RESULT, json_object_to_json_string(body)), -EIO);
	json_object_put(body);
}

static void a_peers_port_counters_are_bounded(void **state)
{
	struct json_object *body =
		result_body(&(struct rkp_message){ .type = RKP_MSG_RESULT, .result = {} });
	struct json_object *sent =
		rkp_json_put(body, "port_counters",
			     json_tokener_parse("{\"a\\u001b\":1, \"text\":\"x\", \"minus\":-1}"));
	const struct rkp_port_counters *counters = &message.result.port_counters;
	char name[16];

	for (int i = 0; i < 1000; i++) {
		snprintf(name, sizeof(name), "c%d", i);
		rkp_json_put_u64(sent, name, 1);
	}
	assert_true(decode_text(RKP_MSG_RESULT, json_object_to_json_string(body)) > 0);
	assert_int_equal(counters->count, 256);
	assert_int_equal(rkp_port_counters_get(counters, "a?"), 1);
	assert_string_equal(counters->items[1].name, "c0");
	json_object_put(body);
}

static const unit_test tests[] = {
	cmocka_unit_test(the_header_is_big_endian),
	cmocka_unit_test(a_frame_may_arrive_byte_by_byte),
	cmocka_unit_test(another_protocol_is_refused_at_its_first_byte),
	cmocka_unit_test(a_bad_header_is_refused_before_its_body),
	cmocka_unit_test(the_size_limit_is_exact),
	cmocka_unit_test(a_body_is_one_shallow_object),
	cmocka_unit_test(a_table_is_any_bytes_up_to_its_own_limit),
	cmocka_unit_test(an_unknown_key_is_refused_by_name),
	cmocka_unit_test(a_query_survives_the_wire_unless_it_is_out_of_range),
	cmocka_unit_test(a_list_of_ports_is_bounded_and_checked),
	cmocka_unit_test(an_incomplete_result_is_refused),
	cmocka_unit_test(a_peers_port_counters_are_bounded),
};

TOPIC("wire", tests)
