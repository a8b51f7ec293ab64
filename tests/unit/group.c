// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rank 0 and two others, over socket pairs. */
#include <sys/socket.h>

#include "group/group.h"
#include "unit.h"

static struct rkp_group groups[3];

static int set_up(void **state)
{
	int fds[2];

	rkp_group_init(&groups[0], 1, 2);
	for (u32 rank = 1; rank < 3; rank++) {
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds))
			return -1;
		rkp_group_add(&groups[0], fds[0], rank == 1 ? "rank 1" : "rank 2");
		rkp_group_init(&groups[rank], 0, 1);
		rkp_group_add(&groups[rank], fds[1], "rank 0");
	}
	return 0;
}

static int tear_down(void **state)
{
	for (u32 rank = 0; rank < 3; rank++)
		rkp_group_close(&groups[rank], NULL);
	return 0;
}

static struct json_object *largest_table(void)
{
	static char bytes[RKP_TABLE_LIMIT];

	return json_object_new_string_len(bytes, sizeof(bytes));
}

static void say(u32 rank, enum rkp_message_type type)
{
	struct json_object *body = rkp_json_object();

	if (type == RKP_MSG_PORTS)
		rkp_json_put_u64(body, "pkey", rank);
	rkp_group_send(&groups[rank], 0, type, body);
}

static void a_rank_that_does_not_read_holds_up_no_other(void **state)
{
	struct rkp_message message;

	rkp_group_tell(&groups[0], 3, RKP_MSG_DEAL, largest_table());
	while (!rkp_group_poll(&groups[2], -1, &message))
		rkp_group_beat(&groups[0]);
	assert_int_equal(json_object_get_string_len(message.body), RKP_TABLE_LIMIT);
	json_object_put(message.body);
	assert_null(groups[0].lost);

	for (int i = 0; i < 3; i++)
		rkp_group_send(&groups[0], 1, RKP_MSG_DEAL, largest_table());
	assert_non_null(groups[0].lost);
	assert_has(groups[0].lost->err.text, "rank 1 does not read");
}

static void answers_are_gathered_by_rank(void **state)
{
	struct json_object *bodies;

	say(2, RKP_MSG_PORTS);
	say(1, RKP_MSG_HEARTBEAT);
	say(1, RKP_MSG_PORTS);
	bodies = rkp_group_gather(&groups[0], 3, RKP_MSG_PORTS);
	for (u32 rank = 1; rank < 3; rank++)
		assert_int_equal(rkp_json_get_u64(rkp_json_at(bodies, rank), "pkey"), rank);
	json_object_put(bodies);
}

static void nobody_answers_for_another(void **state)
{
	say(2, RKP_MSG_PORTS);
	say(2, RKP_MSG_PORTS);
	assert_null(rkp_group_gather(&groups[0], 3, RKP_MSG_PORTS));
	assert_has(groups[0].lost->err.text, "rank 2 sent a message");
}

static void the_first_to_be_lost_is_named_and_the_rest_are_still_heard(void **state)
{
	struct rkp_message message;

	rkp_group_member(&groups[0], 2)->silence_ns = 1;
	assert_true(rkp_group_receive(&groups[0], &message) < 0);
	say(1, RKP_MSG_REPORT);
	assert_true(rkp_group_poll(&groups[0], -1, &message));
	assert_int_equal(message.from, 1);
	json_object_put(message.body);
	rkp_group_misspoke(&groups[0], 1);
	assert_has(groups[0].lost->err.text, "rank 2 has been silent");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const unit_test tests[] = {
	CASE(a_rank_that_does_not_read_holds_up_no_other),
	CASE(answers_are_gathered_by_rank),
	CASE(nobody_answers_for_another),
	CASE(the_first_to_be_lost_is_named_and_the_rest_are_still_heard),
};

TOPIC("group", tests)
