// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How a session finds its other rank, and parts from it. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/tcp.h"
#include "interrupt.h"
#include "run/follower.h"
#include "run/session.h"

/* A busy server repeats that it is, but not as often as a short time-out would want. */
#define BUSY_SILENCE_NS (2 * NSEC_PER_SEC)

static int group_failed(struct rkp_session *session)
{
	session->problem = session->group.problem;
	if (!session->problem.outcome ||
	    (session->problem.outcome == RKP_INTERRUPTED && !rkp_interrupted()))
		session->problem.outcome = RKP_ERROR;
	return -1;
}

int rkp_session_misspoke(struct rkp_session *session)
{
	rkp_group_misspoke(&session->group);
	return group_failed(session);
}

static void *follow_locally(void *group)
{
	struct rkp_problem ending;

	rkp_follow(group, NULL, &ending);
	return NULL;
}

static int join_locally(struct rkp_session *session)
{
	int fds[2], ret;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return rkp_problem(&session->problem, RKP_ERROR, "cannot make a socket pair: %m");
	rkp_group_init(&session->local_group, fds[1], "rank 0");
	ret = rkp_start_thread(&session->local_thread, -1, follow_locally, &session->local_group);
	if (ret) {
		rkp_group_close(&session->local_group, NULL);
		close(fds[0]);
		return rkp_problem(&session->problem, RKP_ERROR, "cannot start a thread: %s",
				   strerror(-ret));
	}
	rkp_group_init(&session->group, fds[0], "rank 1");
	return 0;
}

static int join_server(struct rkp_session *session)
{
	const struct rkp_request *request = session->request;
	char name[sizeof(session->group.peer)];
	int fd = rkp_tcp_connect(request->host, request->tcp_port, request->spec.timeout_ns,
				 &session->problem);

	if (fd < 0)
		return -1;
	snprintf(name, sizeof(name), "the server at %s port %u", request->host, request->tcp_port);
	rkp_group_init(&session->group, fd, name);
	session->group.silence_ns = max(request->spec.timeout_ns, BUSY_SILENCE_NS);
	return 0;
}

/* The server speaks first, once it is our turn. */
static struct json_object *await_turn(struct rkp_group *group)
{
	struct rkp_message message;
	bool told = false;

	while (!rkp_group_receive(group, &message)) {
		if (message.type == RKP_MSG_HELLO)
			return message.body;
		json_object_put(message.body);
		if (message.type != RKP_MSG_BUSY)
			rkp_group_misspoke(group);
		else if (!told)
			rkp_say("%s is busy with another client; waiting our turn", group->peer);
		told = true;
	}
	if (!told && !group->parted && group->problem.outcome == RKP_ERROR)
		rkp_problem_add(&group->problem, ". Is 'rdmakperf serve' what listens there?");
	return NULL;
}

static int greet(struct rkp_session *session)
{
	u64 timeout_ns = session->request->spec.timeout_ns;
	struct json_object *hello = await_turn(&session->group);
	bool understood = rkp_json_to_record(hello, &rkp_host_record, &session->hosts[1]);

	json_object_put(hello);
	if (!understood)
		return rkp_session_misspoke(session);
	if (session->request->host) {
		session->nr_hosts = 2;
		session->group.silence_ns = timeout_ns;
		session->group.beating = true;
	}
	hello = rkp_json_object();
	rkp_json_put_u64(hello, "timeout_ns", timeout_ns);
	return rkp_group_send(&session->group, RKP_MSG_HELLO, hello) ? group_failed(session) : 0;
}

int rkp_session_join(struct rkp_session *session)
{
	if (session->request->host ? join_server(session) : join_locally(session))
		return -1;
	session->joined = true;
	return greet(session);
}

void rkp_session_close(struct rkp_session *session, const struct rkp_problem *farewell)
{
	if (!session->joined)
		return;
	rkp_group_close(&session->group, farewell);
	if (!session->request->host)
		pthread_join(session->local_thread, NULL);
}
