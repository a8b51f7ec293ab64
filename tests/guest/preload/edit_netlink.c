// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into the CLI, this library changes one attribute of 32 bits in each netlink
 * message, so that the real module behaves as an older one would. EDIT_SENT and
 * EDIT_RECEIVED are "TYPE VALUE NEW_TYPE NEW_VALUE".
 */
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct attr {
	struct nlattr header;
	__u32 value;
};

static void edit(const char *variable, const struct msghdr *message, size_t length, int undo)
{
	const struct sockaddr *peer = message->msg_name;
	const char *text = getenv(variable);
	struct attr attrs[2];
	char *rest = NULL;
	void *found;

	if (!text || !peer || peer->sa_family != AF_NETLINK)
		return;
	for (int i = 0; i < 2; i++) {
		attrs[i].header.nla_len = sizeof(*attrs);
		attrs[i].header.nla_type = strtoul(rest ?: text, &rest, 0);
		attrs[i].value = strtoul(rest, &rest, 0);
	}
	if (length > message->msg_iov->iov_len)
		length = message->msg_iov->iov_len;
	found = memmem(message->msg_iov->iov_base, length, &attrs[undo], sizeof(*attrs));
	if (found)
		memcpy(found, &attrs[!undo], sizeof(*attrs));
}

/* The sender gets its request back unchanged, to look up what an error points at. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t sent;

	edit("EDIT_SENT", message, -1, 0);
	sent = syscall(SYS_sendmsg, fd, message, flags);
	edit("EDIT_SENT", message, -1, 1);
	return sent;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t received = syscall(SYS_recvmsg, fd, message, flags);

	if (received > 0)
		edit("EDIT_RECEIVED", message, received, 0);
	return received;
}
