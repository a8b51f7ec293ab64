// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Send requests that the caller has made, each a command byte and attributes in
 * hexadecimal, on one socket. A leading id of 0 stands for the last job opened.
 * For each, print the errno, the offset and the missing type in the extended
 * ack (or -1), and its text. Offsets count from the first attribute.
 */
#include "abuse.h"

#define HEADERS (NLMSG_HDRLEN + GENL_HDRLEN)

static void decode(struct rkp_netlink *netlink, const char *hex, u32 last_id)
{
	size_t length = strlen(hex) / 2;
	u8 *bytes = rkp_nofail(calloc(1, length + 1));
	struct nlattr *first;

	for (size_t i = 0; i < length; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	rkp_netlink_begin(netlink, bytes[0]);
	first = nlmsg_tail(nlmsg_hdr(netlink->request));
	nlmsg_append(netlink->request, bytes + 1, length - 1, 0);
	if (nla_ok(first, (int)length - 1) && nla_type(first) == RDMAKPERF_A_JOB_ID &&
	    nla_len(first) == sizeof(last_id) && !nla_get_u32(first))
		memcpy(nla_data(first), &last_id, sizeof(last_id));
	free(bytes);
}

static void print_ack(struct nlmsghdr *ack)
{
	const struct nlmsgerr *error = nlmsg_data(ack);
	struct nlattr *offset = nlmsg_find_attr(ack, sizeof(*error), NLMSGERR_ATTR_OFFS);
	struct nlattr *missing = nlmsg_find_attr(ack, sizeof(*error), NLMSGERR_ATTR_MISS_TYPE);
	struct nlattr *text = nlmsg_find_attr(ack, sizeof(*error), NLMSGERR_ATTR_MSG);

	printf("%d %d %d %s\n", -error->error, offset ? (int)(nla_get_u32(offset) - HEADERS) : -1,
	       missing ? (int)nla_get_u32(missing) : -1, text ? nla_get_string(text) : "");
}

static void await_ack(int fd, u32 *last_id)
{
	static struct nlmsghdr message[SZ_64K / sizeof(struct nlmsghdr)];

	for (;;) {
		if (recv(fd, message, sizeof(message), 0) < 0)
			err(1, "recv");
		if (message->nlmsg_type == NLMSG_ERROR)
			break;
		if (new_job_id(message))
			*last_id = new_job_id(message);
	}
	print_ack(message);
}

int run_send(char **arguments)
{
	struct rkp_netlink netlink;
	u32 last_id = 0;

	connect_to_module(&netlink);
	for (; *arguments; arguments++) {
		decode(&netlink, *arguments, last_id);
		if (nl_send_auto(netlink.socket, netlink.request) < 0)
			errx(1, "cannot send %s", *arguments);
		await_ack(nl_socket_get_fd(netlink.socket), &last_id);
	}
	return 0;
}
