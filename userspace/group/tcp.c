// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "group/tcp.h"
#include "util.h"

#define RETRY_MS 100

/* So that one address that never answers does not use up the time of the others. */
#define ATTEMPT_NS (2 * NSEC_PER_SEC)

static int resolve(const char *host, u16 port, int flags, struct addrinfo **list,
		   struct rkp_err *err)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV };
	char service[8];
	int ret;

	snprintf(service, sizeof(service), "%u", port);
	ret = getaddrinfo(host, service, &hints, list);
	if (ret)
		return rkp_err_set(err, RKP_ERROR, "cannot find the host '%s': %s", host ?: "",
				   gai_strerror(ret));
	return 0;
}

static void enable(int fd, int level, int option)
{
	int on = 1;

	setsockopt(fd, level, option, &on, sizeof(on));
}

static int open_socket(const struct addrinfo *address)
{
	return socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Returns an errno. */
static int await_connection(struct rkp_group *group, int fd, u64 patience_ns)
{
	u64 deadline = rkp_clock_ns() + patience_ns;
	int error = ETIMEDOUT;
	socklen_t size = sizeof(error);

	while (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, RETRY_MS) <= 0) {
		if (rkp_interrupted() || rkp_clock_ns() >= deadline)
			return error;
		rkp_group_beat(group);
	}
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error;
}

/* Returns a socket or a negative errno. */
static int try_address(struct rkp_group *group, const struct addrinfo *address, u64 patience_ns)
{
	int error, fd = open_socket(address);

	if (fd < 0)
		return -errno;
	if (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS)
		error = errno;
	else
		error = await_connection(group, fd, patience_ns);
	if (error) {
		close(fd);
		return -error;
	}
	enable(fd, IPPROTO_TCP, TCP_NODELAY);
	return fd;
}

/* Once, at a numeric address. */
int rkp_tcp_try(struct rkp_group *group, const char *host, u16 port, struct rkp_err *err)
{
	struct addrinfo *address;
	int fd;

	if (resolve(host, port, AI_NUMERICHOST, &address, err))
		return -1;
	fd = try_address(group, address, ATTEMPT_NS);
	freeaddrinfo(address);
	if (fd < 0)
		return rkp_err_set(err, RKP_ERROR, "%s port %u: %s", host, port, strerror(-fd));
	return fd;
}

static int give_up(const char *host, u16 port, const struct addrinfo *list, int error,
		   struct rkp_err *err)
{
	u8 ip[RKP_IP_BITS / 8];

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	rkp_err_set(err, RKP_ERROR, "no server at %s", host);
	for (; list; list = list->ai_next)
		if (rkp_ip_from_sockaddr(list->ai_addr, ip) &&
		    strcmp(rkp_ip_format(ip).text, host) != 0)
			rkp_err_append(err, " (%s)", rkp_ip_format(ip).text);
	return rkp_err_append(err,
			      " port %u: %s. Start 'rdmakperf serve' there, and check that no "
			      "firewall drops the port",
			      port, strerror(error));
}

/* Keep trying, since the server may have been started a moment later. */
int rkp_tcp_connect(struct rkp_group *group, const char *host, u16 port, u64 patience_ns,
		    struct rkp_err *err)
{
	u64 deadline = rkp_clock_ns() + patience_ns;
	struct addrinfo *list;
	bool told = false;
	int fd = -ETIMEDOUT;

	if (resolve(host, port, 0, &list, err))
		return -1;
	for (;;) {
		for (const struct addrinfo *at = list; at && fd < 0; at = at->ai_next)
			fd = try_address(group, at, min(patience_ns, ATTEMPT_NS));
		if (fd >= 0 || rkp_interrupted() || rkp_clock_ns() >= deadline)
			break;
		if (!told)
			rkp_log("waiting for a server at %s port %u", host, port);
		told = true;
		rkp_group_beat(group);
		poll(NULL, 0, RETRY_MS);
	}
	if (fd < 0)
		fd = give_up(host, port, list, -fd, err);
	freeaddrinfo(list);
	return fd;
}

static int listen_at(const struct addrinfo *address)
{
	int error, fd = open_socket(address);

	if (fd < 0)
		return -errno;
	enable(fd, SOL_SOCKET, SO_REUSEADDR);
	if (address->ai_family == AF_INET6)
		enable(fd, IPPROTO_IPV6, IPV6_V6ONLY);
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

/* On every address of @host, or of this machine if it is NULL. Returns how many. */
int rkp_tcp_listen(const char *host, u16 port, int *fds, struct rkp_err *err)
{
	int count = 0, error = EAFNOSUPPORT;
	struct addrinfo *list;

	if (resolve(host, port, AI_PASSIVE, &list, err))
		return -1;
	for (const struct addrinfo *at = list; at && count < RKP_MAX_LISTENERS; at = at->ai_next) {
		int fd = listen_at(at);

		if (fd >= 0)
			fds[count++] = fd;
		else if (fd != -EAFNOSUPPORT)
			error = -fd;
	}
	freeaddrinfo(list);
	/* A kernel without IPv6 is no failure. */
	if (count && error == EAFNOSUPPORT)
		return count;
	while (count)
		close(fds[--count]);
	return rkp_err_set(err, RKP_UNSUPPORTED, "cannot listen on %s port %u: %s",
			   host ?: "this machine's", port, strerror(error));
}

int rkp_tcp_accept(int listener, u8 *peer_ip)
{
	struct sockaddr_storage peer = {};
	socklen_t size = sizeof(peer);
	int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd >= 0) {
		rkp_ip_from_sockaddr((struct sockaddr *)&peer, peer_ip);
		enable(fd, IPPROTO_TCP, TCP_NODELAY);
	}
	return fd;
}

void rkp_tcp_peer(int fd, u8 *ip)
{
	struct sockaddr_storage peer = {};
	socklen_t size = sizeof(peer);

	if (!getpeername(fd, (struct sockaddr *)&peer, &size))
		rkp_ip_from_sockaddr((struct sockaddr *)&peer, ip);
}

/* Returns the port. */
u16 rkp_tcp_local(int fd, u8 *ip)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} own = { .v6 = {} };
	socklen_t size = sizeof(own);

	if (getsockname(fd, &own.any, &size) || !rkp_ip_from_sockaddr(&own.any, ip))
		return 0;
	return be16toh(own.any.sa_family == AF_INET ? own.v4.sin_port : own.v6.sin6_port);
}
