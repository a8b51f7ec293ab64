/* SPDX-License-Identifier: GPL-2.0 */
/* A generic netlink socket that talks to the module as the CLI does. */
#ifndef RKP_KUNIT_CLIENT_H
#define RKP_KUNIT_CLIENT_H

#include <kunit/test.h>
#include <net/genetlink.h>

#include "rdmakperf.h"

#define CMD(name) RDMAKPERF_CMD_##name
#define JOB(name) RDMAKPERF_A_JOB_##name

/**
 * struct client - a socket, and the answer to its last request
 * @test: the test that it belongs to, and ends with
 * @socket: NULL once it is closed
 * @request: the message that is being built, or was last sent
 * @reply: the reply's attributes
 * @message: the extended ack's text, or ""
 * @bad_attr: the attribute of @request that the ack points at, or NULL
 * @missing: the type of attribute that the ack says is missing, or 0
 * @notifications: how many notifications have come so far
 * @notified_id: the job that the last one named
 * @buffer: what @reply and @message point into
 */
struct client {
	struct kunit *test;
	struct socket *socket;
	struct sk_buff *request;
	struct nlattr *reply[RDMAKPERF_A_JOB_MAX + 1];
	const char *message;
	const struct nlattr *bad_attr;
	u32 missing;
	u32 notifications;
	u32 notified_id;
	void *buffer;
};

struct client *client_create(struct kunit *test);
void client_close(struct client *client);

/* Returns the request, for the caller to add attributes to. */
struct sk_buff *client_begin(struct client *client, u8 command);
struct sk_buff *client_begin_job(struct client *client, u8 command, u32 id);
int client_call(struct client *client);
int client_command(struct client *client, u8 command, u32 id);

#endif /* RKP_KUNIT_CLIENT_H */
