// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opens the TCP sockets of the control connections. */
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "group/group.h"

#define RETRY_MS 100
#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* This keeps an address that never answers from using up the time of the others. */
#define ATTEMPT_NS (2 * NSEC_PER_SEC)

static const int on = 1;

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

static int bind_source(int fd, int family, const char *source)
{
	struct addrinfo hints = { .ai_family = family, .ai_socktype = SOCK_STREAM }, *address;
	int ret;

	if (getaddrinfo(source, NULL, &hints, &address))
		return -EADDRNOTAVAIL;
	ret = bind(fd, address->ai_addr, address->ai_addrlen) ? -errno : 0;
	freeaddrinfo(address);
	return ret;
}

static int try_address(struct rkp_group *group, const struct addrinfo *address, u64 timeout_ns)
{
	u64 deadline = rkp_clock_ns() + timeout_ns;
	int error = ETIMEDOUT, fd = socket(address->ai_family, SOCKET_TYPE, 0);
	socklen_t size = sizeof(error);

	if (fd < 0)
		return -errno;
	if (group->source && bind_source(fd, address->ai_family, group->source)) {
		error = EADDRNOTAVAIL;
		goto err_close;
	}
	if (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS) {
		error = errno;
		goto err_close;
	}
	while (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, RETRY_MS) <= 0) {
		if (rkp_interrupted() || rkp_clock_ns() >= deadline)
			goto err_close;
		rkp_group_heartbeat(group);
	}
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	if (error)
		goto err_close;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
err_close:
	close(fd);
	return -error;
}

int rkp_tcp_connect_once(struct rkp_group *group, const char *ip, u16 port, struct rkp_err *err)
{
	struct addrinfo *address;
	int fd, ret;

	ret = resolve(ip, port, AI_NUMERICHOST, &address, err);
	if (ret)
		return ret;
	fd = try_address(group, address, ATTEMPT_NS);
	freeaddrinfo(address);
	if (fd < 0)
		return rkp_err_errno(err, fd, "%s port %u", ip, port);
	return fd;
}

/* This retries, because the server may be started a moment after the client. */
int rkp_tcp_connect(struct rkp_group *group, const char *host, u16 port, u64 timeout_ns,
		    struct rkp_err *err)
{
	u64 deadline = rkp_clock_ns() + timeout_ns;
	struct addrinfo *list;
	u8 ip[RKP_ADDRESS_SIZE];
	bool logged = false;
	int ret, fd = -ETIMEDOUT;

	ret = resolve(host, port, 0, &list, err);
	if (ret)
		return ret;
	for (;;) {
		for (const struct addrinfo *at = list; at && fd < 0; at = at->ai_next)
			fd = try_address(group, at, min(timeout_ns, ATTEMPT_NS));
		if (fd >= 0 || rkp_interrupted() || rkp_clock_ns() >= deadline)
			break;
		if (!logged)
			rkp_remark("waiting for a server at %s port %u", host, port);
		logged = true;
		rkp_group_heartbeat(group);
		poll(NULL, 0, RETRY_MS);
	}
	if (fd < 0 && rkp_interrupted()) {
		fd = rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	} else if (fd < 0) {
		rkp_err_set(err, RKP_ERROR, "no server at %s", host);
		for (const struct addrinfo *at = list; at; at = at->ai_next)
			if (rkp_ip_from_sockaddr(at->ai_addr, ip) &&
			    strcmp(rkp_ip_format(ip).text, host) != 0)
				rkp_err_append(err, " (%s)", rkp_ip_format(ip).text);
		fd = rkp_err_append(
			err,
			" port %u: %s. Start 'rdmakperf serve' there, and check that no "
			"firewall drops the port",
			port, strerror(-fd));
	}
	freeaddrinfo(list);
	return fd;
}

int rkp_tcp_listen(const char *host, u16 port, struct pollfd *fds, struct rkp_err *err)
{
	int ret, count = 0, error = EAFNOSUPPORT;
	struct addrinfo *list;

	ret = resolve(host, port, AI_PASSIVE, &list, err);
	if (ret)
		return ret;
	for (const struct addrinfo *at = list; at && count < RKP_MAX_LISTENERS; at = at->ai_next) {
		int fd = socket(at->ai_family, SOCKET_TYPE, 0);

		if (fd >= 0) {
			fds[count++] = (struct pollfd){ fd, POLLIN, 0 };
			setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
			if (at->ai_family == AF_INET6)
				setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof(on));
			if (!bind(fd, at->ai_addr, at->ai_addrlen) && !listen(fd, SOMAXCONN))
				continue;
		}
		/* A kernel without IPv6 is not an error. */
		if (fd >= 0 || errno != EAFNOSUPPORT)
			error = errno;
	}
	freeaddrinfo(list);
	if (count && error == EAFNOSUPPORT)
		return count;
	while (count)
		close(fds[--count].fd);
	return rkp_err_set(err, RKP_UNSUPPORTED, "cannot listen on %s port %u: %s",
			   host ?: "this machine's", port, strerror(error));
}

int rkp_tcp_accept(int listener, u8 *peer_ip)
{
	struct sockaddr_storage peer = {};
	socklen_t size = sizeof(peer);
	int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0)
		return -errno;
	rkp_ip_from_sockaddr((struct sockaddr *)&peer, peer_ip);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return fd;
}

/* Without heartbeats, only TCP can tell that the peer's host is gone. */
void rkp_tcp_keep_alive(int fd, u64 timeout_ns)
{
	const int probes = 3;
	const int seconds = (int)min(1 + timeout_ns / NSEC_PER_SEC / (probes + 1), 3600ULL);

	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof(probes));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

void rkp_tcp_peer_address(int fd, u8 *ip)
{
	struct sockaddr_storage peer = {};
	socklen_t size = sizeof(peer);

	if (!getpeername(fd, (struct sockaddr *)&peer, &size))
		rkp_ip_from_sockaddr((struct sockaddr *)&peer, ip);
}

u16 rkp_tcp_local_address(int fd, u8 *ip)
{
	struct sockaddr_in6 own = {};
	socklen_t size = sizeof(own);

	if (getsockname(fd, (struct sockaddr *)&own, &size))
		return 0;
	rkp_ip_from_sockaddr((struct sockaddr *)&own, ip);
	/* Both families have the port at the same offset. */
	return be16toh(own.sin6_port);
}
