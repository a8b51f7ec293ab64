// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netlink/genl/ctrl.h>
#include <stdio.h>

#include "backends/kernel/netlink.h"
#include "backends/gaps.h"
#include "engine/spec/abi.h"

/* The QP numbers are by far the largest part of any message. */
#define MESSAGE_SIZE (RKP_MAX_QPS * sizeof(u32) + 4096)

struct call {
	struct rkp_netlink *netlink;
	rkp_reply_fn *on_reply;
	void *context;
	bool answered;
	int error;
};

static bool is_shortage(int error)
{
	return error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOBUFS;
}

int rkp_netlink_open(struct rkp_netlink *netlink, struct rkp_err *err)
{
	int ret, on = 1;

	netlink->socket = rkp_nofail(nl_socket_alloc());
	ret = genl_connect(netlink->socket);
	if (ret < 0)
		return rkp_err_set(err, is_shortage(errno) ? RKP_ERROR : RKP_UNSUPPORTED,
				   "cannot use generic netlink: %m");
	/* Asked for a family that it lacks, the kernel loads the module that has it. */
	netlink->family = genl_ctrl_resolve(netlink->socket, RDMAKPERF_FAMILY_NAME);
	if (netlink->family < 0 && netlink->family != -NLE_OBJ_NOTFOUND)
		return rkp_err_set(err, RKP_ERROR, "cannot look for the rdmakperf module: %s",
				   nl_geterror(netlink->family));
	if (netlink->family < 0)
		return rkp_err_set(err, RKP_UNSUPPORTED,
				   "the rdmakperf module is not loaded, and the kernel could not "
				   "load it; for kernel figures, install it, or see what "
				   "'modprobe rdmakperf' says as root");

	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on,
		   sizeof(on));
	setsockopt(nl_socket_get_fd(netlink->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on,
		   sizeof(on));
	nl_socket_set_msg_buf_size(netlink->socket, MESSAGE_SIZE);
	nl_socket_set_buffer_size(netlink->socket, 2 * MESSAGE_SIZE, 2 * MESSAGE_SIZE);
	/* Notifications come between the replies, and have no sequence number. */
	nl_socket_disable_seq_check(netlink->socket);
	return 0;
}

void rkp_netlink_close(struct rkp_netlink *netlink)
{
	nl_socket_free(netlink->socket);
}

/* It has room for any request, so putting attributes into it cannot fail. */
struct nl_msg *rkp_netlink_request(struct rkp_netlink *netlink, int command)
{
	struct nl_msg *request = rkp_nofail(nlmsg_alloc_size(MESSAGE_SIZE));

	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, 0, command,
		    RDMAKPERF_FAMILY_VERSION);
	return request;
}

static int take_reply(struct nl_msg *message, void *data)
{
	struct genlmsghdr *header = nlmsg_data(nlmsg_hdr(message));
	struct call *call = data;
	bool ours = nlmsg_hdr(message)->nlmsg_type == call->netlink->family;

	if (call->on_reply && !(ours && header->cmd == RDMAKPERF_CMD_JOB_NTF))
		call->error = call->on_reply(genlmsg_attrdata(header, 0),
					     genlmsg_attrlen(header, 0), call->context);
	return NL_OK;
}

static int take_ack(struct nl_msg *message, void *data)
{
	((struct call *)data)->answered = true;
	return NL_STOP;
}

/* A dump has no ack, and says at its end how it went. */
static int take_done(struct nl_msg *message, void *data)
{
	((struct call *)data)->error = *(int *)nlmsg_data(nlmsg_hdr(message));
	return take_ack(message, data);
}

static int take_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *data)
{
	struct nlmsghdr *header = (void *)error - NLMSG_HDRLEN;
	struct nlattr *text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct call *call = data;

	call->answered = true;
	call->error = error->error;
	if (text && (header->nlmsg_flags & NLM_F_CAPPED))
		nla_strlcpy(call->netlink->refusal, text, sizeof(call->netlink->refusal));
	return NL_SKIP;
}

/*
 * Send @request, free it, and return 0 or the kernel's negative errno. The
 * module answers inside the send, so this never waits.
 */
int rkp_netlink_call(struct rkp_netlink *netlink, struct nl_msg *request, rkp_reply_fn *on_reply,
		     void *context)
{
	struct call call = { .netlink = netlink, .on_reply = on_reply, .context = context };
	struct nl_sock *socket = netlink->socket;
	int ret;

	netlink->refusal[0] = '\0';
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_reply, &call);
	nl_socket_modify_cb(socket, NL_CB_ACK, NL_CB_CUSTOM, take_ack, &call);
	nl_socket_modify_cb(socket, NL_CB_FINISH, NL_CB_CUSTOM, take_done, &call);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, take_error, &call);
	ret = nl_send_auto(socket, request);
	nlmsg_free(request);
	while (ret >= 0 && !call.answered)
		ret = nl_recvmsgs_default(socket);
	if (call.answered)
		return call.error;
	snprintf(netlink->refusal, sizeof(netlink->refusal), "netlink: %s", nl_geterror(ret));
	return -EIO;
}

/*
 * Defaults are left out, as an older module refuses any attribute that it does not know.
 * The CPU never is, or the module would choose one.
 */
void rkp_netlink_put_record(struct nl_msg *request, int type, const struct rkp_record *record,
			    const void *object)
{
	const struct rkp_field *cpu = &rkp_place_record.fields[RDMAKPERF_A_PLACE_CPU];
	struct nlattr *nest = nla_nest_start(request, type | NLA_F_NESTED);
	const struct rkp_field *field;

	rkp_for_each_field(field, record) {
		const void *member = object + field->offset;

		if (rkp_field_is_default(field, object) && field != cpu)
			continue;
		nla_put(request, (int)rkp_field_attr(record, field),
			field->kind == RKP_NAME ? (int)strlen(member) + 1 : field->width, member);
	}
	nla_nest_end_keep_empty(request, nest);
}

/* What a later module may add, attribute or choice, is left at its default. */
void rkp_netlink_get_record(struct nlattr *nest, const struct rkp_record *record, void *object)
{
	struct nlattr *attr;
	int left;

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
