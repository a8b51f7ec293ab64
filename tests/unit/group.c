// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A group of rank 0 and two others, over socket pairs. */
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

static const struct rkp_message *largest_table(void)
{
	static u8 bytes[RKP_WIRE_MAX_TABLE];
	static const struct rkp_message message = { .type = RKP_MSG_SCATTER,
						    .table = { bytes, sizeof(bytes), 0 } };

	return &message;
}

static void send_from(u32 rank, enum rkp_message_type type)
{
	rkp_group_send(&groups[rank], 0,
		       &(struct rkp_message){ .type = type, .host.server_id = rank });
}

static void a_rank_that_does_not_read_blocks_no_other(void **state)
{
	struct rkp_message message;

	rkp_group_broadcast(&groups[0], 3, largest_table());
	while (!rkp_group_poll(&groups[2], -1, &message))
		rkp_group_heartbeat(&groups[0]);
	assert_int_equal(message.table.length, RKP_WIRE_MAX_TABLE);
	rkp_message_release(&message);
	assert_null(groups[0].lost);

	for (int i = 0; i < 3; i++)
		rkp_group_send(&groups[0], 1, largest_table());
	assert_non_null(groups[0].lost);
	assert_has(groups[0].lost->err.text, "rank 1 does not read");
}

static void replies_are_gathered_by_rank(void **state)
{
	struct rkp_message *messages;

	send_from(2, RKP_MSG_BUSY);
	send_from(1, RKP_MSG_HEARTBEAT);
	send_from(1, RKP_MSG_BUSY);
	messages = rkp_group_gather(&groups[0], 3, RKP_MSG_BUSY);
	for (u32 rank = 1; rank < 3; rank++)
		assert_int_equal(messages[rank].host.server_id, rank);
	rkp_messages_free(messages, 3);
}

static void a_second_reply_is_a_protocol_error(void **state)
{
	send_from(2, RKP_MSG_BUSY);
	send_from(2, RKP_MSG_BUSY);
	assert_null(rkp_group_gather(&groups[0], 3, RKP_MSG_BUSY));
	assert_has(groups[0].lost->err.text, "rank 2 sent a malformed or unexpected message");
}

static void the_first_lost_rank_is_named_and_the_rest_stay_connected(void **state)
{
	struct rkp_message message;

	rkp_group_connection(&groups[0], 2)->timeout_ns = 1;
	assert_true(rkp_group_receive(&groups[0], &message) < 0);
	send_from(1, RKP_MSG_END);
	assert_true(rkp_group_poll(&groups[0], -1, &message));
	assert_int_equal(message.from, 1);
	rkp_message_release(&message);
	rkp_group_protocol_error(&groups[0], 1);
	assert_has(groups[0].lost->err.text, "rank 2 has been silent");
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static const unit_test tests[] = {
	CASE(a_rank_that_does_not_read_blocks_no_other),
	CASE(replies_are_gathered_by_rank),
	CASE(a_second_reply_is_a_protocol_error),
	CASE(the_first_lost_rank_is_named_and_the_rest_stay_connected),
};

TOPIC("group", tests)
