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

#include "group/perftest.h"
#include "run/rank.h"

#define MAX_WAITING 32
#define BUSY_PERIOD_MS 500

/* A stock client may pause before it speaks. */
#define OPENING_TIMEOUT_NS (10 * NSEC_PER_SEC)

/* A child exits with this if its peer was not a client. --once does not count such a session. */
#define EXIT_NOT_A_CLIENT 100

struct server {
	const struct rkp_server_options *options;
	u64 id; /* lets a client that names this server twice see that it would wait for itself */
	/* The first is a pipe that hangs up when the child exits, and the listeners follow. */
	struct pollfd fds[2 + RKP_MAX_LISTENERS];
	int nr_listeners;
	struct rkp_cm_listener cm; /* its descriptor follows those of the listeners */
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
		if (server->options->own_test)
			rkp_err_append(&err, ", or with %s=%s in its environment",
				       RKP_ALLOW_VARIABLE, rkp_ip_format(ip).text);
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

/* A client that opens as perftest does would take BUSY for the answer. */
static bool expects_busy(const struct server *server, const struct rkp_connection *client)
{
	char first;

	return !server->options->own_test ||
	       (recv(client->fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) > 0 && first == 'R');
}

static void send_busy(struct server *server)
{
	const struct rkp_message busy = { .type = RKP_MSG_BUSY, .host.server_id = server->id };

	for (int i = server->nr_waiting - 1; i >= 0; i--) {
		struct rkp_connection *client = &server->waiting[i];
		struct pollfd hangup = { .fd = client->fd, .events = POLLRDHUP };

		if (rkp_clock_ns() - client->last_tx_ns >= BUSY_PERIOD_MS * NSEC_PER_MSEC &&
		    expects_busy(server, client))
			rkp_connection_send(client, &busy);
		/* A client that lets its socket fill up is dropped from the queue too. */
		if (poll(&hangup, 1, 0) > 0 || client->broken || client->tx.length)
			remove_waiting(server, i);
	}
}

/* Runs the server's own test for a client that speaks perftest's protocol. */
static int serve_perftest(const struct rkp_server_options *options, struct rkp_group *group)
{
	int status;

	group->deadline_ns = rkp_clock_ns() + options->max_time_ns;
	rkp_err_set(&group->deadline_err, RKP_ERROR,
		    "the session exceeded its time limit (%g s); give both ends -D",
		    (double)options->max_time_ns / NSEC_PER_SEC);
	status = options->run_own_test(options->context, group);
	rkp_group_close(group, NULL);
	return status;
}

/* This is the child's whole life. It returns the exit status. */
static int serve_client(const struct server *server, const struct rkp_connection *client)
{
	const struct rkp_server_options *options = server->options;
	const struct rkp_config *own_test = options->own_test;
	struct rkp_connection *conn;
	struct rkp_group group;
	struct rkp_err status;
	bool is_client;

	rkp_remark("serving %s", client->peer);
	rkp_group_init(&group, 0, 1);
	conn = rkp_group_add(&group, client->fd, client->peer);
	if (own_test) {
		conn->timeout_ns = max(own_test->spec.timeout_ns, OPENING_TIMEOUT_NS);
		rkp_identify_client(conn, &own_test->perftest.opening);
		conn->timeout_ns = 0;
		if (conn->raw)
			return serve_perftest(options, &group);
	}

	is_client = rkp_agent_run(&group, options, server->id, &status);
	if (own_test && !is_client && conn->rx.length)
		rkp_err_append(&status, RKP_HINT "a stock perftest must have none of -R, -z and "
						 "--dont_xchg_versions");
	/* A script may have connected only to see whether the server listens. */
	if (is_client ? status.outcome != RKP_OK : conn->rx.length != 0)
		rkp_log("%s", status.text);
	else
		rkp_remark("%s", status.text);
	rkp_group_close(&group, &status);
	return is_client ? rkp_exit_status(status.outcome) : EXIT_NOT_A_CLIENT;
}

/* Returns whether an allowed client has called through rdma_cm, and so will never use TCP. */
static bool refuse_cm_client(struct server *server)
{
	u8 ip[RKP_ADDRESS_SIZE];

	if (!rkp_cm_reject(&server->cm, ip))
		return false;
	rkp_log("refused the client %s: it is a stock perftest that called through rdma_cm, and "
		"rdmakperf speaks with one only over TCP" RKP_PERFTEST_NO_CM_HINT,
		rkp_ip_format(ip).text);
	return rkp_access_allows(&server->options->access, ip) && !server->child;
}

static void start_child(struct server *server)
{
	int fds[2] = { -1, -1 };
	pid_t pid = pipe2(fds, O_CLOEXEC) ? -1 : fork();
	struct rkp_connection *client = &server->waiting[0];
	struct rkp_err status;

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int i = 0; i < server->nr_listeners; i++)
			close(server->fds[i + 1].fd);
		while (server->nr_waiting > 1)
			remove_waiting(server, 1);

		exit(serve_client(server, client));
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
	struct pollfd *cm;
	struct rkp_err err;
	int status;

	/* If our parent ignored SIGCHLD, the kernel would discard the exit status of each child. */
	signal(SIGCHLD, SIG_DFL);
	server.id = (u64)rkp_random() << 32 | rkp_random() | 1;
	server.nr_listeners = rkp_tcp_listen(options->bind, options->port, server.fds + 1, &err);
	if (server.nr_listeners < 0) {
		if (options->listening)
			options->listening(options->context, false);
		rkp_log("%s", err.text);
		return rkp_exit_status(RKP_UNSUPPORTED);
	}
	cm = &server.fds[server.nr_listeners + 1];
	*cm = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (options->own_test && options->own_test->perftest.asks_for_cm)
		cm->fd = rkp_cm_listen(&server.cm, options->port);
	rkp_access_describe(&options->access, clients, sizeof(clients));
	rkp_remark("listening on %s%sport %u, for clients on %s", options->bind ?: "",
		   options->bind ? " " : "", options->port, clients);
	if (options->listening)
		options->listening(options->context, true);

	while (!rkp_interrupted()) {
		poll(server.fds, server.nr_listeners + 2, BUSY_PERIOD_MS);
		if (cm->revents && refuse_cm_client(&server)) {
			status = rkp_exit_status(RKP_UNSUPPORTED);
			goto out_stop;
		}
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
	rkp_cm_close(&server.cm);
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
