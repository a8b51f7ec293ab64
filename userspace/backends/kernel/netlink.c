// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Requests to the module's generic netlink family, through libnl. */
#include <netlink/genl/ctrl.h>
#include <stdio.h>

#include "backends/kernel/netlink.h"
#include "engine/spec/abi.h"

/* The QP numbers are by far the largest part of any message. */
#define MESSAGE_SIZE (RDMAKPERF_MAX_QPS * sizeof(u32) + 4096)

/* A notification has done its work by making the socket readable, so it is dropped. */
static int on_message(struct nl_msg *message, void *data)
{
	struct rkp_netlink *nl = data;

	if (genlmsg_hdr(nlmsg_hdr(message))->cmd != RDMAKPERF_CMD_JOB_NTF) {
		nlmsg_get(message);
		nlmsg_free(nl->reply);
		nl->reply = message;
	}
	return NL_OK;
}

static int on_ack(struct nl_msg *message, void *data)
{
	struct rkp_netlink *nl = data;

	nl->acked = true;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *data)
{
	struct nlmsghdr *header = (void *)error - NLMSG_HDRLEN;
	struct nlattr *text, *offset, *spec, *attr;
	struct rkp_netlink *nl = data;
	struct nlmsghdr *request;
	int left;

	nl->acked = true;
	nl->error = error->error;
	if (!(header->nlmsg_flags & NLM_F_CAPPED))
		return NL_SKIP;

	text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	if (text)
		nla_strlcpy(nl->extack, text, sizeof(nl->extack));

	request = nlmsg_hdr(nl->request);
	offset = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_OFFS);
	spec = nlmsg_find_attr(request, GENL_HDRLEN, RDMAKPERF_A_JOB_SPEC);
	if (!offset || !spec)
		return NL_SKIP;
	nla_for_each_nested(attr, spec, left)
		if ((char *)attr - (char *)request == nla_get_u32(offset))
			nl->bad_param = nla_type(attr);
	return NL_SKIP;
}

int rkp_netlink_open(struct rkp_netlink *nl, struct rkp_err *err)
{
	int on = 1;

	*nl = (struct rkp_netlink){ .socket = rkp_nofail(nl_socket_alloc()) };
	if (genl_connect(nl->socket) < 0) {
		bool shortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
				errno == ENOBUFS;

		return rkp_err_set(err, shortage ? RKP_ERROR : RKP_UNSUPPORTED,
				   "cannot use generic netlink: %m");
	}

	/* The kernel tries to load the module if it does not know the family. */
	nl->family = genl_ctrl_resolve(nl->socket, RDMAKPERF_FAMILY_NAME);
	if (nl->family == -NLE_OBJ_NOTFOUND)
		return rkp_err_set(
			err, RKP_UNSUPPORTED,
			"the rdmakperf module is not loaded, and the kernel could not "
			"load it; install it, or run 'modprobe rdmakperf' as root to see "
			"why");
	if (nl->family < 0)
		return rkp_err_set(err, RKP_ERROR, "cannot look for the rdmakperf module: %s",
				   nl_geterror(nl->family));

	setsockopt(nl_socket_get_fd(nl->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(nl->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	nl_socket_set_msg_buf_size(nl->socket, MESSAGE_SIZE);
	nl_socket_set_buffer_size(nl->socket, 2 * MESSAGE_SIZE, 2 * MESSAGE_SIZE);
	/* Notifications come between the replies, and have no sequence number. */
	nl_socket_disable_seq_check(nl->socket);
	nl_socket_modify_cb(nl->socket, NL_CB_VALID, NL_CB_CUSTOM, on_message, nl);
	nl_socket_modify_cb(nl->socket, NL_CB_ACK, NL_CB_CUSTOM, on_ack, nl);
	nl_socket_modify_err_cb(nl->socket, NL_CB_CUSTOM, on_error, nl);
	return 0;
}

void rkp_netlink_close(struct rkp_netlink *nl)
{
	nlmsg_free(nl->reply);
	nlmsg_free(nl->request);
	nl_socket_free(nl->socket);
}

void rkp_netlink_begin(struct rkp_netlink *nl, int command)
{
	nlmsg_free(nl->reply);
	nlmsg_free(nl->request);
	*nl = (struct rkp_netlink){
		.socket = nl->socket,
		.family = nl->family,
		.request = rkp_nofail(nlmsg_alloc_size(MESSAGE_SIZE)),
	};
	genlmsg_put(nl->request, NL_AUTO_PORT, NL_AUTO_SEQ, nl->family, 0, 0, command,
		    RDMAKPERF_FAMILY_VERSION);
}

/*
 * Defaults are left out, so that a module refuses only a run that needs what it lacks.
 * The CPU is always sent, because the module would otherwise choose one.
 */
void rkp_netlink_put_record(struct rkp_netlink *nl, int type, const struct rkp_record *record,
			    const void *object)
{
	const struct rkp_field *cpu = &rkp_place_record.fields[RDMAKPERF_A_PLACE_CPU];
	struct nlattr *nest = nla_nest_start(nl->request, type | NLA_F_NESTED);
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		const void *member = object + field->offset;

		if (rkp_field_is_default(field, object) && field != cpu)
			continue;
		nla_put(nl->request, (int)rkp_field_attr(record, field),
			field->kind == RKP_NAME ? (int)strlen(member) + 1 : field->width, member);
	}
	nla_nest_end_keep_empty(nl->request, nest);
}

int rkp_netlink_call(struct rkp_netlink *nl)
{
	int ret = nl_send_auto(nl->socket, nl->request);

	while (ret >= 0 && !nl->acked)
		ret = nl_recvmsgs_default(nl->socket);
	if (nl->acked)
		return nl->error;
	snprintf(nl->extack, sizeof(nl->extack), "netlink: %s", nl_geterror(ret));
	return -EIO;
}

struct nlattr *rkp_netlink_find(struct rkp_netlink *nl, int type)
{
	return nl->reply ? nlmsg_find_attr(nlmsg_hdr(nl->reply), GENL_HDRLEN, type) : NULL;
}

/* An attribute or a choice that only a newer module knows is left at its default. */
void rkp_netlink_get_record(struct nlattr *nest, const struct rkp_record *record, void *object)
{
	struct nlattr *attr;
	int left;

	if (!nest)
		return;
	rkp_record_init(record, object);
	nla_for_each_nested(attr, nest, left) {
		unsigned int type = nla_type(attr);
		const struct rkp_field *field;

		if (type < RKP_A_FIRST || type > record->max_attr)
			continue;
		field = &record->fields[type];
		nla_memcpy(object + field->offset, attr, field->width);
		if (field->kind == RKP_CHOICE && rkp_field_get(field, object) > field->max)
			rkp_field_set(field, object, field->initial);
	}
}
