// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connects rank 0 to the other ranks. Each of them then describes its host, and rank 0 replies with
 * a hello that assigns its rank.
 *
 * Under a launcher it is rank 0 that listens, on a port of the kernel's choice. It publishes
 * "SECRET IP PORT IP PORT ...", and each other rank connects and sends a token with the secret.
 */
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "group/perftest.h"

#define LOOPBACK "127.0.0.1"
#define RECHECK_MS 100
#define MAX_NAMED_RANKS 16

/* A busy server repeats that it is busy, but less often than a short time-out would require. */
#define BUSY_TIMEOUT_NS (2 * NSEC_PER_SEC)

/* A rank sends its token as soon as it connects. A stranger can delay rank 0 only this long. */
#define TOKEN_TIMEOUT_MS 1000

struct token {
	__be64 secret;
	__be64 rank;
};

static void send_hello(struct rkp_group *group, const struct rkp_message *from, u64 timeout_ns)
{
	struct rkp_connection *conn = rkp_group_connection(group, from->from);
	struct rkp_message hello = { .type = RKP_MSG_HELLO, .hello = { from->from, timeout_ns } };

	conn->host = from->host;
	conn->has_host = true;
	conn->timeout_ns = timeout_ns;
	conn->heartbeats = timeout_ns != 0;
	rkp_group_send(group, from->from, &hello);
}

static int start_thread(const struct rkp_bootstrap *params, struct rkp_group *group, u32 rank,
			struct rkp_err *err)
{
	struct rkp_connection *conn;
	struct rkp_group *thread_group;
	char name[RKP_PEER_NAME_SIZE];
	pthread_t thread;
	int fds[2], ret;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return rkp_err_set(err, RKP_ERROR,
				   "cannot make a socket pair for rank %u: %m; see 'ulimit -n'",
				   rank);
	thread_group = rkp_nofail(malloc(sizeof(*thread_group)));
	rkp_group_init(thread_group, 0, 1);
	rkp_group_add(thread_group, fds[1], "rank 0");
	ret = rkp_pthread_create(&thread, -1, params->thread_main, thread_group);
	if (ret) {
		rkp_group_close(thread_group, NULL);
		free(thread_group);
		close(fds[0]);
		return rkp_err_no_task(err, ret, "cannot start a thread for rank %u", rank);
	}
	snprintf(name, sizeof(name), "rank %u", rank);
	conn = rkp_group_add(group, fds[0], name);
	conn->thread = thread;
	conn->has_thread = true;
	return 0;
}

/*
 * A server sends BUSY until it is free, and then HOST. That of an ib_* command first waits to hear
 * who calls, as perftest's does.
 */
static int connect_server(const struct rkp_bootstrap *params, struct rkp_group *group, u32 rank,
			  struct rkp_err *err)
{
	const char *host = params->hosts[rank - 1];
	u64 start_ns = rkp_clock_ns();
	struct rkp_connection *server;
	char name[RKP_PEER_NAME_SIZE];
	struct rkp_message msg;
	bool replied = false;
	int fd;

	fd = rkp_tcp_connect(group, host, params->tcp_port,
			     params->connect_ns ?: params->timeout_ns, err);
	if (fd < 0)
		return fd;
	if (params->ranks == 2)
		snprintf(name, sizeof(name), "the server at %s port %u", host, params->tcp_port);
	else
		snprintf(name, sizeof(name), "rank %u at %s", rank, host);
	server = rkp_group_add(group, fd, name);
	server->timeout_ns = max(params->timeout_ns, BUSY_TIMEOUT_NS);
	if (params->opening)
		rkp_identify_server(server, params->opening);
	else if (!poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, RECHECK_MS))
		rkp_connection_send(server, &(struct rkp_message){ .type = RKP_MSG_HEARTBEAT });
	if (server->raw)
		return 0;

	while (!rkp_group_receive(group, &msg)) {
		if (msg.from == rank && msg.type == RKP_MSG_HOST) {
			send_hello(group, &msg, params->timeout_ns);
			return 0;
		}
		if (msg.from != rank || msg.type != RKP_MSG_BUSY) {
			rkp_group_protocol_error(group, msg.from);
			rkp_message_release(&msg);
			return rkp_group_error(group, err);
		}
		for (u32 earlier = 1; earlier < rank && msg.host.server_id; earlier++)
			if (rkp_group_connection(group, earlier)->host.server_id ==
			    msg.host.server_id)
				return rkp_err_set(err, RKP_ERROR,
						   "'%s' and '%s' are the same server, "
						   "and a server is one rank",
						   params->hosts[earlier - 1], host);
		if (params->busy_timeout && rkp_clock_ns() - start_ns >= params->timeout_ns)
			return rkp_err_set(
				err, RKP_ERROR,
				"%s is still busy with another client after the --timeout of %g s",
				server->peer, (double)params->timeout_ns / NSEC_PER_SEC);
		if (!replied)
			rkp_remark("%s is busy with another client; waiting", server->peer);
		replied = true;
	}
	if (!replied && !server->got_bye && !server->version_mismatch &&
	    server->err.outcome == RKP_ERROR)
		rkp_err_append(&server->err, ". Is %s what listens there?",
			       params->opening ? "the same ib_* program" : "'rdmakperf serve'");
	return rkp_group_error(group, err);
}

/* Each address family has a listening socket, and so a port, of its own. */
static void print_addresses(FILE *out, int fd, bool loopback)
{
	u8 bound[RKP_ADDRESS_SIZE] = {}, ip[RKP_ADDRESS_SIZE];
	u16 port = rkp_tcp_local_address(fd, bound);
	struct ifaddrs *list;

	if (loopback) {
		fprintf(out, " %s %u", rkp_ip_format(bound).text, port);
		return;
	}
	if (getifaddrs(&list))
		return;
	for (const struct ifaddrs *at = list; at; at = at->ifa_next)
		if ((at->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
		    rkp_ip_from_sockaddr(at->ifa_addr, ip) && !rkp_ip_is_link_local(ip) &&
		    rkp_ip_is_v4(ip) == rkp_ip_is_v4(bound))
			fprintf(out, " %s %u", rkp_ip_format(ip).text, port);
	freeifaddrs(list);
}

static void add_launched_rank(struct rkp_group *group, int fd, u32 rank, u64 timeout_ns)
{
	char name[RKP_PEER_NAME_SIZE];
	u8 ip[RKP_ADDRESS_SIZE] = {};

	rkp_tcp_peer_address(fd, ip);
	snprintf(name, sizeof(name), "rank %u at %s", rank, rkp_ip_format(ip).text);
	rkp_group_add(group, fd, name)->timeout_ns = timeout_ns;
}

/* Returns the rank that has connected on @fd, or 0 for a stranger. */
static u64 read_token(int fd, u64 secret)
{
	struct token token;

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, TOKEN_TIMEOUT_MS) <= 0 ||
	    recv(fd, &token, sizeof(token), MSG_DONTWAIT) != sizeof(token) ||
	    be64toh(token.secret) != secret)
		return 0;
	return be64toh(token.rank);
}

/* The ranks that connect are added even if others are missing, so that they can be told. */
static int accept_ranks(const struct rkp_bootstrap *params, struct rkp_group *group,
			struct pollfd *listeners, int count, u64 secret, struct rkp_err *err)
{
	u64 timeout_ns = params->timeout_ns, deadline = rkp_clock_ns() + timeout_ns;
	u32 ranks = params->ranks, missing = ranks - 1, named = 0;
	int rank_fds[RDMAKPERF_MAX_RANKS];
	u8 ip[RKP_ADDRESS_SIZE];

	memset(rank_fds, -1, sizeof(rank_fds));
	while (missing && !rkp_interrupted() && rkp_clock_ns() < deadline) {
		poll(listeners, count, RECHECK_MS);
		for (int i = 0; i < count; i++) {
			int fd = rkp_tcp_accept(listeners[i].fd, ip);
			u64 rank = fd < 0 ? 0 : read_token(fd, secret);

			if (rank && rank < ranks && rank_fds[rank] < 0) {
				rank_fds[rank] = fd;
				missing--;
			} else if (fd >= 0) {
				close(fd);
			}
		}
	}
	for (u32 rank = 1; rank < ranks; rank++)
		if (rank_fds[rank] >= 0)
			add_launched_rank(group, rank_fds[rank], rank, timeout_ns);
	if (!missing)
		return 0;
	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");

	rkp_err_set(err, RKP_ERROR, "no connection within %g s from",
		    (double)timeout_ns / NSEC_PER_SEC);
	for (u32 rank = 1; rank < ranks && named < MAX_NAMED_RANKS; rank++)
		if (rank_fds[rank] < 0)
			rkp_err_append(err, "%s rank %u", named++ ? "," : "", rank);
	if (named < missing)
		rkp_err_append(err, " and %u more", missing - named);
	return rkp_err_append(err,
			      "; check that no firewall drops TCP to rank 0's unprivileged ports");
}

static int connect_launched(const struct rkp_bootstrap *params, struct rkp_group *group,
			    struct rkp_err *err)
{
	u64 secret = (u64)rkp_random() << 32 | rkp_random();
	struct pollfd listeners[RKP_MAX_LISTENERS];
	bool loopback = params->launcher->one_host;
	size_t length;
	int count, ret;
	char *text;
	FILE *out;

	count = rkp_tcp_listen(loopback ? LOOPBACK : NULL, 0, listeners, err);
	if (count < 0)
		return count;
	out = rkp_nofail(open_memstream(&text, &length));
	fprintf(out, "%llu", secret);
	for (int i = 0; i < count; i++)
		print_addresses(out, listeners[i].fd, loopback);
	fclose(out);
	rkp_nofail(text);

	ret = rkp_launcher_broadcast(&text, params->timeout_ns, err);
	if (!ret)
		ret = accept_ranks(params, group, listeners, count, secret, err);
	free(text);
	while (count)
		close(listeners[--count].fd);
	return ret;
}

int rkp_bootstrap_connect(const struct rkp_bootstrap *params, struct rkp_group *group,
			  struct rkp_err *err)
{
	struct rkp_message *hosts;
	struct rlimit limit;
	int ret = 0;

	/* The usual soft limit exists for select(), and is less than one descriptor per rank. */
	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });

	rkp_group_init(group, 1, params->ranks - 1);
	group->source = params->source;
	if (params->hosts && !params->launcher) {
		for (u32 rank = 1; rank < params->ranks && !ret; rank++)
			ret = connect_server(params, group, rank, err);
		return ret;
	}

	if (params->launcher) {
		ret = connect_launched(params, group, err);
		rkp_launcher_leave();
	} else {
		for (u32 rank = 1; rank < params->ranks && !ret; rank++)
			ret = start_thread(params, group, rank, err);
	}
	if (ret)
		return ret;

	hosts = rkp_group_gather(group, params->ranks, RKP_MSG_HOST);
	if (!hosts)
		return rkp_group_error(group, err);
	/* Threads cannot freeze one at a time, so they need no heartbeats. */
	for (u32 rank = 1; rank < params->ranks; rank++)
		send_hello(group, &hosts[rank], params->launcher ? params->timeout_ns : 0);
	rkp_messages_free(hosts, params->ranks);
	return 0;
}

/* Tries the published addresses that are on an attached subnet first, and then the others. */
static int try_addresses(struct rkp_group *group, char *addresses, struct rkp_err *err)
{
	const struct rkp_access_list subnets = { .attached_subnets = true };
	char text[INET6_ADDRSTRLEN];
	u8 ip[RKP_ADDRESS_SIZE];
	struct rkp_err why;
	int fd, length;

	rkp_err_set(err, RKP_ERROR, "cannot reach rank 0");
	for (int pass = 0; pass < 2; pass++) {
		for (char *at = addresses; sscanf(at, "%45s%n", text, &length) == 1;) {
			u16 port = strtoul(at + length, &at, 10);
			bool want_attached = pass == 0;

			if (!rkp_ip_parse(text, ip) ||
			    rkp_access_allows(&subnets, ip) != want_attached)
				continue;
			fd = rkp_tcp_connect_once(group, text, port, &why);
			if (fd >= 0)
				return fd;
			rkp_err_append(err, "; %s", why.text);
		}
	}
	return -EHOSTUNREACH;
}

int rkp_bootstrap_join(const struct rkp_launcher *launcher, u64 timeout_ns, struct rkp_group *group,
		       struct rkp_err *err)
{
	struct token token = { .rank = htobe64(launcher->rank) };
	char *text = NULL, *addresses;
	int fd, ret;

	rkp_group_init(group, 0, 1);
	ret = rkp_launcher_broadcast(&text, timeout_ns, err);
	if (ret)
		goto out;
	token.secret = htobe64(strtoull(text, &addresses, 10));
	fd = try_addresses(group, addresses, err);
	if (fd < 0) {
		ret = fd;
		goto out;
	}
	/* Rank 0 sends nothing until all ranks have connected, or its own time-out has expired. */
	add_launched_rank(group, fd, 0, timeout_ns + 2 * TOKEN_TIMEOUT_MS * NSEC_PER_MSEC);
	if (send(fd, &token, sizeof(token), MSG_NOSIGNAL) != sizeof(token))
		ret = rkp_err_append(err, ": %m");
out:
	free(text);
	rkp_launcher_leave();
	return ret;
}
