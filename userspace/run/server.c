// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Serves one client at a time, each in a child process that runs an agent. The server itself never
 * opens a device and never parses a byte from the network, so it survives whatever a client does.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/rank.h"

#define MAX_WAITING 32
#define BUSY_PERIOD_MS 500

/* A child exits with this if its peer was not a client. --once does not count such a session. */
#define EXIT_NOT_A_CLIENT 100

struct server {
	const struct rkp_server_options *options;
	u64 id; /* lets a client that names this server twice see that it would wait for itself */
	/* The first is a pipe that hangs up when the child exits, and the listeners follow. */
	struct pollfd fds[1 + RKP_MAX_LISTENERS];
	int nr_listeners;
	struct rkp_connection waiting[MAX_WAITING];
	int nr_waiting;
	pid_t child; /* 0 when idle */
};

static void accept_client(struct server *server, int listener)
{
	char name[RKP_PEER_NAME_SIZE];
	struct rkp_connection client;
	u8 ip[RKP_ADDRESS_SIZE];
	struct rkp_err err;
	int fd;

	fd = rkp_tcp_accept(listener, ip);
	if (fd < 0)
		return;
	snprintf(name, sizeof(name), "the client %s", rkp_ip_format(ip).text);
	rkp_connection_init(&client, fd, name);
	if (!rkp_access_allows(&server->options->access, ip)) {
		rkp_err_set(&err, RKP_UNSUPPORTED,
			    "this address is not allowed; start the server with --allow %s",
			    rkp_ip_format(ip).text);
	} else if (server->nr_waiting == MAX_WAITING) {
		rkp_err_set(&err, RKP_ERROR, "%u clients are waiting already, which is the limit",
			    MAX_WAITING);
	} else {
		server->waiting[server->nr_waiting++] = client;
		return;
	}
	rkp_log("refused %s: %s", name, err.text);
	rkp_connection_close(&client, &err);
}

static void remove_waiting(struct server *server, int index)
{
	rkp_connection_close(&server->waiting[index], NULL);
	server->nr_waiting--;
	memmove(&server->waiting[index], &server->waiting[index + 1],
		(server->nr_waiting - index) * sizeof(*server->waiting));
}

static void send_busy(struct server *server)
{
	const struct rkp_message busy = { .type = RKP_MSG_BUSY, .host.server_id = server->id };

	for (int i = server->nr_waiting - 1; i >= 0; i--) {
		struct rkp_connection *client = &server->waiting[i];
		struct pollfd hangup = { .fd = client->fd, .events = POLLRDHUP };

		if (rkp_clock_ns() - client->last_tx_ns >= BUSY_PERIOD_MS * NSEC_PER_MSEC)
			rkp_connection_send(client, &busy);
		/* A client that lets its socket fill up is dropped from the queue too. */
		if (poll(&hangup, 1, 0) > 0 || client->broken || client->tx.length)
			remove_waiting(server, i);
	}
}

static void start_child(struct server *server)
{
	int fds[2] = { -1, -1 };
	pid_t pid = pipe2(fds, O_CLOEXEC) ? -1 : fork();
	struct rkp_connection *client = &server->waiting[0];
	struct rkp_group group;
	struct rkp_err status;
	bool is_client;

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int i = 0; i < server->nr_listeners; i++)
			close(server->fds[i + 1].fd);
		while (server->nr_waiting > 1)
			remove_waiting(server, 1);

		rkp_log("serving %s", client->peer);
		rkp_group_init(&group, 0, 1);
		rkp_group_add(&group, client->fd, client->peer);
		is_client = rkp_agent_run(&group, server->options, server->id, &status);
		rkp_group_close(&group, &status);
		rkp_log("%s", status.text);
		exit(is_client ? rkp_exit_status(status.outcome) : EXIT_NOT_A_CLIENT);
	}
	if (pid < 0) {
		rkp_err_no_task(&status, -errno, "cannot start a session");
		rkp_log("%s", status.text);
		rkp_connection_send(client,
				    &(struct rkp_message){ .type = RKP_MSG_BYE, .bye = status });
		close(fds[0]);
	} else {
		server->child = pid;
		server->fds[0].fd = fds[0];
	}
	close(fds[1]);
	remove_waiting(server, 0);
}

/* Returns the child's exit status. */
static int reap_child(struct server *server)
{
	pid_t child = server->child;
	int status;

	close(server->fds[0].fd);
	server->child = 0;
	server->fds[0].fd = -1;
	if (waitpid(child, &status, 0) < 0) {
		rkp_log("cannot get the session's exit status: %m");
		return rkp_exit_status(RKP_ERROR);
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	rkp_log("the session ended with: %s", strsignal(WTERMSIG(status)));
	return rkp_exit_status(RKP_ERROR);
}

int rkp_server_run(const struct rkp_server_options *options)
{
	struct server server = { .options = options, .fds[0].fd = -1 };
	char clients[RKP_TEXT_SIZE];
	struct rkp_err err;
	int status;

	/* If our parent ignored SIGCHLD, the kernel would discard the exit status of each child. */
	signal(SIGCHLD, SIG_DFL);
	server.id = (u64)rkp_random() << 32 | rkp_random() | 1;
	server.nr_listeners = rkp_tcp_listen(options->bind, options->port, server.fds + 1, &err);
	if (server.nr_listeners < 0) {
		rkp_log("%s", err.text);
		return rkp_exit_status(RKP_UNSUPPORTED);
	}
	rkp_access_describe(&options->access, clients, sizeof(clients));
	rkp_log("listening on %s%sport %u, for clients on %s", options->bind ?: "",
		options->bind ? " " : "", options->port, clients);
	if (options->listening)
		options->listening(options->context);

	while (!rkp_interrupted()) {
		poll(server.fds, server.nr_listeners + 1, BUSY_PERIOD_MS);
		for (int i = 0; i < server.nr_listeners; i++)
			if (server.fds[i + 1].revents)
				accept_client(&server, server.fds[i + 1].fd);
		if (server.fds[0].revents) {
			status = reap_child(&server);
			if (options->once && status != EXIT_NOT_A_CLIENT)
				goto out_stop;
		}
		if (!server.child && server.nr_waiting)
			start_child(&server);
		send_busy(&server);
	}
	status = rkp_exit_status(RKP_INTERRUPTED);

out_stop:
	rkp_err_set(&err, RKP_ERROR, "it has stopped serving");
	while (server.nr_waiting)
		rkp_connection_close(&server.waiting[--server.nr_waiting], &err);
	if (server.child) {
		/* A terminal has sent the child our signal too, and a repeat would kill it. */
		kill(server.child, rkp_interrupted() == SIGTERM ? SIGINT : SIGTERM);
		kill(server.child, SIGCONT);
		reap_child(&server);
	}
	return status;
}
