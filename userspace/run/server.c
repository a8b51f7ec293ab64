// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "group/tcp.h"
#include "util.h"
#include "run/follower.h"

#define MAX_WAITING 32
#define BUSY_MS 500

/* A session's exit status when the peer was no client, which --once does not count. */
#define NOT_A_CLIENT 100

/*
 * The server itself never opens a device and never parses a byte from the
 * network. Whatever a client makes of its session, it outlives it.
 */
struct server {
	const struct rkp_server_options *options;
	u64 id;
	int listeners[RKP_MAX_LISTENERS];
	int nr_listeners;
	struct rkp_connection waiting[MAX_WAITING];
	int nr_waiting;
	pid_t session; /* 0 when idle */
	int session_fd; /* hangs up when the session ends */
};

static void turn_away(struct rkp_connection *client, const struct rkp_err *reason)
{
	rkp_log("turned %s away: %s", client->peer, reason->text);
	rkp_connection_close(client, reason);
}

static void take_connection(struct server *server, int listener)
{
	u8 ip[RKP_ADDRESS_SIZE];
	int fd = rkp_tcp_accept(listener, ip);
	struct rkp_err refusal = {};
	struct rkp_connection client;
	char name[sizeof(client.peer)];

	if (fd < 0)
		return;
	snprintf(name, sizeof(name), "the client %s", rkp_ip_format(ip).text);
	rkp_connection_init(&client, fd, name);
	if (!rkp_access_allows(&server->options->access, ip))
		rkp_err_set(&refusal, RKP_UNSUPPORTED,
			    "this address is not allowed; start the server with --allow %s",
			    rkp_ip_format(ip).text);
	else if (server->nr_waiting == MAX_WAITING)
		rkp_err_set(&refusal, RKP_ERROR,
			    "%u clients are waiting already, which is the limit", MAX_WAITING);

	if (refusal.outcome)
		turn_away(&client, &refusal);
	else
		server->waiting[server->nr_waiting++] = client;
}

static void leave_queue(struct server *server, int index)
{
	rkp_connection_close(&server->waiting[index], NULL);
	server->nr_waiting--;
	memmove(&server->waiting[index], &server->waiting[index + 1],
		(server->nr_waiting - index) * sizeof(*server->waiting));
}

/* The ID tells a client that has named this server twice that it would wait for itself. */
static void say_busy(const struct server *server, struct rkp_connection *client)
{
	struct json_object *body = rkp_json_object();

	rkp_json_put_u64(body, "server_id", server->id);
	rkp_connection_send(client, RKP_MSG_BUSY, body);
}

static void keep_waiting(struct server *server)
{
	for (int i = server->nr_waiting - 1; i >= 0; i--) {
		struct rkp_connection *client = &server->waiting[i];
		struct pollfd gone = { .fd = client->fd, .events = POLLRDHUP };

		if (rkp_clock_ns() - client->spoke_ns >= BUSY_MS * NSEC_PER_MSEC)
			say_busy(server, client);
		/* One that leaves its socket full may not hold a place. */
		if (poll(&gone, 1, 0) > 0 || client->broken || client->out.length)
			leave_queue(server, i);
	}
}

static int run_session(struct server *server)
{
	struct rkp_connection *client = &server->waiting[0];
	struct rkp_err ending;
	struct rkp_group group;
	bool was_client;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < server->nr_listeners; i++)
		close(server->listeners[i]);
	while (server->nr_waiting > 1)
		leave_queue(server, 1);

	rkp_log("serving %s", client->peer);
	rkp_group_init(&group, 0, 1);
	rkp_group_add(&group, client->fd, client->peer);
	was_client = rkp_follow(&group, server->options, server->id, &ending);
	rkp_group_close(&group, &ending);
	rkp_log("%s", ending.text);
	return was_client ? rkp_exit_status(ending.outcome) : NOT_A_CLIENT;
}

static void start_session(struct server *server)
{
	int fds[2] = { -1, -1 };
	pid_t pid = pipe2(fds, O_CLOEXEC) ? -1 : fork();

	if (!pid)
		exit(run_session(server));
	if (pid < 0) {
		rkp_log("cannot start a session: %m");
		close(fds[0]);
	} else {
		server->session = pid;
		server->session_fd = fds[0];
	}
	close(fds[1]);
	leave_queue(server, 0);
}

static int end_session(struct server *server)
{
	pid_t session = server->session;
	int status;

	close(server->session_fd);
	server->session = 0;
	server->session_fd = -1;
	if (waitpid(session, &status, 0) < 0) {
		rkp_log("cannot learn how the session ended: %m");
		return rkp_exit_status(RKP_ERROR);
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	rkp_log("the session ended with: %s", strsignal(WTERMSIG(status)));
	return rkp_exit_status(RKP_ERROR);
}

/* Returns whether the session has ended. */
static bool await_news(struct server *server)
{
	struct pollfd fds[RKP_MAX_LISTENERS + 1] = { { .fd = server->session_fd } };

	for (int i = 0; i < server->nr_listeners; i++)
		fds[i + 1] = (struct pollfd){ .fd = server->listeners[i], .events = POLLIN };
	poll(fds, server->nr_listeners + 1, BUSY_MS);
	for (int i = 0; i < server->nr_listeners; i++)
		if (fds[i + 1].revents)
			take_connection(server, server->listeners[i]);
	return fds[0].revents;
}

static int serve_clients(struct server *server)
{
	while (!rkp_interrupted()) {
		if (await_news(server)) {
			int status = end_session(server);

			if (server->options->once && status != NOT_A_CLIENT)
				return status;
		}
		if (!server->session && server->nr_waiting)
			start_session(server);
		keep_waiting(server);
	}
	return rkp_exit_status(RKP_INTERRUPTED);
}

static void shut_down(struct server *server)
{
	struct rkp_err farewell;

	rkp_err_set(&farewell, RKP_ERROR, "it has stopped serving");
	while (server->nr_waiting)
		rkp_connection_close(&server->waiting[--server->nr_waiting], &farewell);
	if (!server->session)
		return;
	/* Not the signal that we got: from a terminal, the session has had that one. */
	kill(server->session, rkp_interrupted() == SIGTERM ? SIGINT : SIGTERM);
	kill(server->session, SIGCONT);
	end_session(server);
}

int rkp_server_run(const struct rkp_server_options *options)
{
	static struct server server;
	struct rkp_err text;
	int status;

	/* If the caller ignores it, the kernel discards the exit status of each session. */
	signal(SIGCHLD, SIG_DFL);
	server.options = options;
	server.id = (u64)rkp_random() << 32 | rkp_random() | 1;
	server.session_fd = -1;
	server.nr_listeners = rkp_tcp_listen(options->bind, options->port, server.listeners, &text);
	if (server.nr_listeners < 0) {
		rkp_log("%s", text.text);
		return rkp_exit_status(RKP_UNSUPPORTED);
	}
	rkp_access_describe(&options->access, &text);
	rkp_log("listening on %s%sport %u, for clients on %s", options->bind ?: "",
		options->bind ? " " : "", options->port, text.text);
	if (options->listening)
		options->listening(options->context);

	status = serve_clients(&server);
	shut_down(&server);
	return status;
}
