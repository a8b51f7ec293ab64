// SPDX-License-Identifier: GPL-2.0
/* A generic netlink socket that talks to the module as the CLI does. */
#include <linux/net.h>

#include "client.h"
#include "netlink.h"

#define REQUEST_SIZE SZ_2K
#define BUFFER_SIZE SZ_16K

void client_close(struct client *client)
{
	if (client->socket)
		sock_release(client->socket);
	client->socket = NULL;
}

static void destroy(void *data)
{
	struct client *client = data;

	client_close(client);
	nlmsg_free(client->request);
}

static int enable(struct socket *socket, int option)
{
	int on = 1;

	return socket->ops->setsockopt(socket, SOL_NETLINK, option, KERNEL_SOCKPTR(&on),
				       sizeof(on));
}

struct client *client_create(struct kunit *test)
{
	struct client *client = kunit_kzalloc(test, sizeof(*client), GFP_KERNEL);
	struct sockaddr_nl any = { .nl_family = AF_NETLINK };
	struct socket *socket;

	KUNIT_ASSERT_NOT_NULL(test, client);
	client->test = test;
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, destroy, client), 0);
	KUNIT_ASSERT_EQ(test, 0,
			sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC,
					 &socket));
	client->socket = socket;
	KUNIT_ASSERT_EQ(test, kernel_bind(socket, (struct sockaddr *)&any, sizeof(any)), 0);
	KUNIT_ASSERT_EQ(test, enable(socket, NETLINK_EXT_ACK), 0);
	KUNIT_ASSERT_EQ(test, enable(socket, NETLINK_CAP_ACK), 0);
	return client;
}

struct sk_buff *client_begin(struct client *client, u8 command)
{
	struct kunit *test = client->test;

	if (!client->request) {
		client->request = nlmsg_new(REQUEST_SIZE, GFP_KERNEL);
		client->buffer = kunit_kmalloc(test, BUFFER_SIZE, GFP_KERNEL);
	}
	KUNIT_ASSERT_TRUE(test, client->request && client->buffer);
	skb_trim(client->request, 0);
	genlmsg_put(client->request, 0, 1, &rkp_family, NLM_F_REQUEST | NLM_F_ACK, command);
	return client->request;
}

struct sk_buff *client_begin_job(struct client *client, u8 command, u32 id)
{
	struct sk_buff *request = client_begin(client, command);

	nla_put_u32(request, RDMAKPERF_A_JOB_ID, id);
	return request;
}

static int parse_ack(struct client *client, struct nlmsghdr *header)
{
	struct nlmsgerr *ack = nlmsg_data(header);
	struct nlattr *attr;
	int left;

	nla_for_each_attr(attr, nlmsg_attrdata(header, sizeof(*ack)),
			  nlmsg_attrlen(header, sizeof(*ack)), left) {
		if (nla_type(attr) == NLMSGERR_ATTR_MSG)
			client->message = nla_data(attr);
		if (nla_type(attr) == NLMSGERR_ATTR_OFFS)
			client->bad_attr = (void *)client->request->data + nla_get_u32(attr);
		if (nla_type(attr) == NLMSGERR_ATTR_MISS_TYPE)
			client->missing = nla_get_u32(attr);
	}
	return ack->error;
}

/* Returns how much of the buffer is to be kept. */
static size_t parse_message(struct client *client, struct nlmsghdr *header)
{
	struct genlmsghdr *genl = nlmsg_data(header);
	struct nlattr *id;

	if (genl->cmd != RDMAKPERF_CMD_JOB_NTF) {
		KUNIT_ASSERT_EQ(client->test, 0,
				nlmsg_parse(header, GENL_HDRLEN, client->reply, RDMAKPERF_A_JOB_MAX,
					    NULL, NULL));
		return NLMSG_ALIGN(header->nlmsg_len);
	}
	id = nlmsg_find_attr(header, GENL_HDRLEN, RDMAKPERF_A_JOB_ID);
	KUNIT_ASSERT_NOT_NULL(client->test, id);
	client->notified_id = nla_get_u32(id);
	client->notifications++;
	return 0;
}

/* The handlers run inside the send, so everything up to the ack is already queued. */
static int receive(struct client *client)
{
	for (size_t used = 0;;) {
		struct kvec room = { client->buffer + used, BUFFER_SIZE - used };
		struct nlmsghdr *header = room.iov_base;
		struct msghdr msg = {};
		int ret =
			kernel_recvmsg(client->socket, &msg, &room, 1, room.iov_len, MSG_DONTWAIT);

		KUNIT_ASSERT_TRUE_MSG(client->test, nlmsg_ok(header, ret), "received %d", ret);
		if (header->nlmsg_type == NLMSG_ERROR)
			return parse_ack(client, header);
		used += parse_message(client, header);
	}
}

/*
 * The kernel's helpers pad 64-bit attributes where unaligned access is slow, as on UML. User
 * space does not, and the policies refuse it.
 */
static void remove_padding(struct sk_buff *request)
{
	struct nlattr *attr = nlmsg_attrdata(nlmsg_hdr(request), GENL_HDRLEN), *nest = NULL;

	while ((u8 *)attr < skb_tail_pointer(request)) {
		if (attr->nla_type & NLA_F_NESTED) {
			nest = attr;
			attr = nla_data(nest);
		} else if (attr->nla_type == RKP_A_PAD) {
			if (nest && (void *)attr < nla_data(nest) + nla_len(nest))
				nest->nla_len -= NLA_HDRLEN;
			skb_trim(request, request->len - NLA_HDRLEN);
			memmove(attr, nla_data(attr), skb_tail_pointer(request) - (u8 *)attr);
		} else {
			attr = (void *)attr + NLA_ALIGN(attr->nla_len);
		}
	}
}

/* Returns the error in the ack. */
int client_call(struct client *client)
{
	/* Without an address, the permission check would need the socket's file. */
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr msg = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec data = { client->request->data };

	if (!IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS))
		remove_padding(client->request);
	data.iov_len = client->request->len;
	memset(client->reply, 0, sizeof(client->reply));
	client->message = "";
	client->bad_attr = NULL;
	client->missing = 0;
	nlmsg_end(client->request, data.iov_base);
	KUNIT_ASSERT_GT(client->test, kernel_sendmsg(client->socket, &msg, &data, 1, data.iov_len),
			0);
	return receive(client);
}

int client_command(struct client *client, u8 command, u32 id)
{
	client_begin_job(client, command, id);
	return client_call(client);
}
