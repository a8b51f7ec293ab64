// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How a session finds its other ranks, and parts from them. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/meeting.h"
#include "group/tcp.h"
#include "util.h"
#include "run/follower.h"
#include "run/session.h"

/* A busy server repeats that it is, but not as often as a short time-out would want. */
#define BUSY_SILENCE_NS (2 * NSEC_PER_SEC)

int rkp_session_lost(struct rkp_session *session)
{
	session->err = session->group->lost->err;
	if (!session->err.outcome ||
	    (session->err.outcome == RKP_INTERRUPTED && !rkp_interrupted()))
		session->err.outcome = RKP_ERROR;
	return -1;
}

int rkp_session_misspoke(struct rkp_session *session, u32 rank)
{
	rkp_group_misspoke(session->group, rank);
	return rkp_session_lost(session);
}

static bool has_threads(const struct rkp_session *session)
{
	return !session->request->nr_hosts && !session->request->launcher;
}

/* A launcher may put many ranks on a host. A server is taken to have its own. */
static u32 find_host(const struct rkp_session *session, const struct rkp_host *host)
{
	u32 index = 0;

	if (session->request->nr_hosts)
		return session->nr_hosts;
	while (index < session->nr_hosts && strcmp(session->hosts[index].name, host->name) != 0)
		index++;
	return index;
}

static void seat_member(struct rkp_session *session, u32 rank, const struct rkp_host *host)
{
	struct rkp_member *member = &session->members[rank];
	u32 before = rank;

	member->host = find_host(session, host);
	if (member->host == session->nr_hosts) {
		session->hosts[session->nr_hosts++] = *host;
		/* A server may be on the client's machine after all. */
		member->slot = session->request->nr_hosts ? 1 : 0;
		return;
	}
	while (session->members[--before].host != member->host)
		;
	member->slot = session->members[before].slot + 1;
}

/* Threads cannot freeze one by one, so they need no heartbeats. */
static int answer_hello(struct rkp_session *session, u32 rank, struct json_object *hello)
{
	struct rkp_connection *connection = rkp_group_member(session->group, rank);
	struct json_object *answer;
	struct rkp_host host;

	if (!rkp_json_to_record(rkp_json_get(hello, "host"), &rkp_host_record, &host))
		return rkp_session_misspoke(session, rank);
	connection->server_id = rkp_json_get_u64(hello, "server_id");
	seat_member(session, rank, &host);
	connection->beating = !has_threads(session);
	connection->silence_ns = connection->beating ? session->request->spec.timeout_ns : 0;
	answer = rkp_json_object();
	rkp_json_put_u64(answer, "rank", rank);
	rkp_json_put_u64(answer, "timeout_ns", connection->silence_ns);
	rkp_group_send(session->group, rank, RKP_MSG_HELLO, answer);
	return 0;
}

static int greet_all(struct rkp_session *session)
{
	struct json_object *hellos =
		rkp_group_gather(session->group, session->ranks, RKP_MSG_HELLO);
	int ret = hellos ? 0 : rkp_session_lost(session);

	for (u32 rank = 1; rank < session->ranks && !ret; rank++)
		ret = answer_hello(session, rank, rkp_json_at(hellos, rank));
	json_object_put(hellos);
	return ret;
}

static void *follow_locally(void *fd)
{
	struct rkp_err ending;
	struct rkp_group group;

	rkp_group_init(&group, 0, 1);
	rkp_group_add(&group, (int)(intptr_t)fd, "rank 0");
	rkp_follow(&group, NULL, 0, &ending);
	rkp_group_close(&group, &ending);
	return NULL;
}

static int start_thread(struct rkp_session *session, u32 rank)
{
	char name[RKP_NAME_SIZE];
	int fds[2], ret;
	void *argument;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return rkp_err_set(&session->err, RKP_ERROR,
				   "cannot make a socket pair for rank %u: %m; see 'ulimit -n'",
				   rank);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed */
	argument = (void *)(intptr_t)fds[1];
	ret = rkp_pthread_create(&session->members[rank].thread, -1, follow_locally, argument);
	if (ret) {
		close(fds[0]);
		close(fds[1]);
		return rkp_err_set(&session->err, RKP_ERROR,
				   "cannot start a thread for rank %u: %s", rank, strerror(-ret));
	}
	snprintf(name, sizeof(name), "rank %u", rank);
	rkp_group_add(session->group, fds[0], name);
	return 0;
}

static int join_threads(struct rkp_session *session)
{
	for (u32 rank = 1; rank < session->ranks; rank++)
		if (start_thread(session, rank))
			return -1;
	return greet_all(session);
}

static int join_launched(struct rkp_session *session)
{
	const struct rkp_config *request = session->request;
	struct rkp_connection *connection;

	if (rkp_meeting_host(request->launcher, request->spec.timeout_ns, session->group,
			     &session->err))
		return -1;
	rkp_for_each_connection(connection, session->group)
		connection->silence_ns = request->spec.timeout_ns;
	return greet_all(session);
}

/* Fails if the wait could never end, or has lasted as long as the user allows. */
static int check_wait(struct rkp_session *session, u32 rank, u64 server_id, u64 start_ns)
{
	const struct rkp_config *request = session->request;
	const char *server = rkp_group_member(session->group, rank)->peer;

	for (u32 earlier = 1; earlier < rank && server_id; earlier++)
		if (rkp_group_member(session->group, earlier)->server_id == server_id)
			return rkp_err_set(
				&session->err, RKP_ERROR,
				"'%s' and '%s' are the same server, and a server is one rank",
				request->hosts[earlier - 1], request->hosts[rank - 1]);
	if (rkp_given(request, TIMEOUT_NS) && rkp_clock_ns() - start_ns >= request->spec.timeout_ns)
		return rkp_err_set(
			&session->err, RKP_ERROR,
			"%s is still busy with another client after the --timeout of %g s", server,
			(double)request->spec.timeout_ns / NSEC_PER_SEC);
	return 0;
}

/* A server speaks first, once it is our turn. Returns its hello, or sets the session's problem. */
static struct json_object *await_turn(struct rkp_session *session, u32 rank, u64 start_ns)
{
	struct rkp_group *group = session->group;
	struct rkp_connection *server = rkp_group_member(group, rank);
	struct rkp_message message;
	bool told = false;
	u64 server_id;

	while (!rkp_group_receive(group, &message)) {
		if (message.from == rank && message.type == RKP_MSG_HELLO)
			return message.body;
		server_id = rkp_json_get_u64(message.body, "server_id");
		json_object_put(message.body);
		if (message.from != rank || message.type != RKP_MSG_BUSY)
			rkp_group_misspoke(group, message.from);
		else if (check_wait(session, rank, server_id, start_ns))
			return NULL;
		else if (!told)
			rkp_log("%s is busy with another client; waiting our turn", server->peer);
		told = true;
	}
	if (!told && !server->parted && !server->other_version && server->err.outcome == RKP_ERROR)
		rkp_err_append(&server->err, ". Is 'rdmakperf serve' what listens there?");
	rkp_session_lost(session);
	return NULL;
}

static int join_server(struct rkp_session *session, u32 rank)
{
	const struct rkp_config *request = session->request;
	const char *host = request->hosts[rank - 1];
	char name[sizeof(session->group->connections->peer)];
	u64 start_ns = rkp_clock_ns();
	struct json_object *hello;
	int ret, fd = rkp_tcp_connect(session->group, host, request->tcp_port,
				      request->spec.timeout_ns, &session->err);

	if (fd < 0)
		return -1;
	if (session->ranks == 2)
		snprintf(name, sizeof(name), "the server at %s port %u", host, request->tcp_port);
	else
		snprintf(name, sizeof(name), "rank %u at %s", rank, host);
	rkp_group_add(session->group, fd, name)->silence_ns =
		max(request->spec.timeout_ns, BUSY_SILENCE_NS);
	hello = await_turn(session, rank, start_ns);
	ret = hello ? answer_hello(session, rank, hello) : -1;
	json_object_put(hello);
	return ret;
}

static int join_servers(struct rkp_session *session)
{
	for (u32 rank = 1; rank < session->ranks; rank++)
		if (join_server(session, rank))
			return -1;
	return 0;
}

/* The usual soft limit, which is there for the sake of select(), is less than a rank each. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Does nothing the second time. */
int rkp_session_join(struct rkp_session *session)
{
	struct rkp_launcher *launcher = session->request->launcher;

	if (session->group)
		return 0;
	allow_many_files();
	session->group = launcher ? &launcher->group : &session->own_group;
	rkp_group_init(session->group, 1, session->ranks - 1);
	if (launcher)
		return join_launched(session);
	return has_threads(session) ? join_threads(session) : join_servers(session);
}

void rkp_session_part(struct rkp_session *session, const struct rkp_err *farewell)
{
	u32 threads = has_threads(session) ? session->own_group.count : 0;

	rkp_group_close(&session->own_group, farewell);
	for (u32 rank = 1; rank <= threads; rank++)
		pthread_join(session->members[rank].thread, NULL);
}
