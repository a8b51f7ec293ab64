// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "group/access.h"
#include "group/meeting.h"
#include "group/tcp.h"
#include "util.h"

#define LOOPBACK "127.0.0.1"
#define RECHECK_MS 100
#define MOST_NAMED 16

/* A rank sends its ticket as it connects. This is all that a stranger can cost. */
#define TICKET_MS 1000

struct ticket {
	__be64 secret;
	__be64 rank;
};

struct meeting {
	const struct rkp_launcher *launcher;
	u64 secret;
	int listeners[RKP_MAX_LISTENERS];
	int nr_listeners;
	int *fds; /* by rank; -1 until it has come */
	u32 missing;
};

static void add_address(struct json_object *addresses, const u8 *ip, u16 port)
{
	struct json_object *address = rkp_json_object();

	rkp_json_put_text(address, "ip", rkp_ip_format(ip).text);
	rkp_json_put_u64(address, "port", port);
	rkp_json_append(addresses, address);
}

/* Each family has a port of its own. */
static void add_addresses(struct json_object *addresses, int listener, bool loopback)
{
	u8 bound[RKP_ADDRESS_SIZE] = {}, ip[RKP_ADDRESS_SIZE];
	u16 port = rkp_tcp_local(listener, bound);
	struct ifaddrs *list;

	if (loopback)
		add_address(addresses, bound, port);
	if (loopback || getifaddrs(&list))
		return;
	for (const struct ifaddrs *at = list; at; at = at->ifa_next)
		if ((at->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
		    rkp_ip_from_sockaddr(at->ifa_addr, ip) && !rkp_ip_is_link_local(ip) &&
		    rkp_ip_is_v4(ip) == rkp_ip_is_v4(bound))
			add_address(addresses, ip, port);
	freeifaddrs(list);
}

static int invite(const struct meeting *meeting, u64 patience_ns, struct rkp_err *err)
{
	struct json_object *contact = rkp_json_object();
	struct json_object *addresses = rkp_json_put(contact, "addresses", rkp_json_array());
	int ret;

	rkp_json_put_u64(contact, "secret", meeting->secret);
	for (int i = 0; i < meeting->nr_listeners; i++)
		add_addresses(addresses, meeting->listeners[i], meeting->launcher->one_host);
	ret = rkp_launcher_publish(json_object_to_json_string(contact), patience_ns, err);
	json_object_put(contact);
	return ret;
}

/* 0 for a stranger. */
static u64 read_ticket(const struct meeting *meeting, int fd)
{
	struct ticket ticket;

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, TICKET_MS) <= 0 ||
	    recv(fd, &ticket, sizeof(ticket), MSG_DONTWAIT) != sizeof(ticket) ||
	    be64toh(ticket.secret) != meeting->secret)
		return 0;
	return be64toh(ticket.rank);
}

static void let_in(struct meeting *meeting, int listener)
{
	u8 ip[RKP_ADDRESS_SIZE];
	int fd = rkp_tcp_accept(listener, ip);
	u64 rank;

	if (fd < 0)
		return;
	rank = read_ticket(meeting, fd);
	if (rank && rank < meeting->launcher->ranks && meeting->fds[rank] < 0) {
		meeting->fds[rank] = fd;
		meeting->missing--;
	} else {
		close(fd);
	}
}

static int name_the_missing(const struct meeting *meeting, u64 patience_ns, struct rkp_err *err)
{
	u32 named = 0;

	if (rkp_interrupted())
		return rkp_err_set(err, RKP_INTERRUPTED, "interrupted");
	rkp_err_set(err, RKP_ERROR, "no word within %g s from", (double)patience_ns / NSEC_PER_SEC);
	for (u32 rank = 1; rank < meeting->launcher->ranks && named < MOST_NAMED; rank++)
		if (meeting->fds[rank] < 0)
			rkp_err_append(err, "%s rank %u", named++ ? "," : "", rank);
	if (named < meeting->missing)
		rkp_err_append(err, " and %u more", meeting->missing - named);
	return rkp_err_append(err,
			      "; check that no firewall drops TCP to rank 0's unprivileged ports");
}

static int await_ranks(struct meeting *meeting, u64 patience_ns, struct rkp_err *err)
{
	u64 deadline = rkp_clock_ns() + patience_ns;
	struct pollfd fds[RKP_MAX_LISTENERS];

	while (meeting->missing) {
		if (rkp_interrupted() || rkp_clock_ns() >= deadline)
			return name_the_missing(meeting, patience_ns, err);
		for (int i = 0; i < meeting->nr_listeners; i++)
			fds[i] = (struct pollfd){ meeting->listeners[i], POLLIN, 0 };
		poll(fds, meeting->nr_listeners, RECHECK_MS);
		for (int i = 0; i < meeting->nr_listeners; i++)
			if (fds[i].revents)
				let_in(meeting, fds[i].fd);
	}
	return 0;
}

static void add_rank(struct rkp_group *group, int fd, u32 rank)
{
	char name[sizeof(group->connections->peer)];
	u8 ip[RKP_ADDRESS_SIZE] = {};

	rkp_tcp_peer(fd, ip);
	snprintf(name, sizeof(name), "rank %u at %s", rank, rkp_ip_format(ip).text);
	rkp_group_add(group, fd, name);
}

int rkp_meeting_host(const struct rkp_launcher *launcher, u64 patience_ns, struct rkp_group *group,
		     struct rkp_err *err)
{
	struct meeting meeting = { .launcher = launcher, .missing = launcher->ranks - 1 };
	int ret;

	meeting.secret = (u64)rkp_random() << 32 | rkp_random();
	meeting.fds = rkp_nofail(malloc(launcher->ranks * sizeof(int)));
	memset(meeting.fds, -1, launcher->ranks * sizeof(int));
	meeting.nr_listeners =
		rkp_tcp_listen(launcher->one_host ? LOOPBACK : NULL, 0, meeting.listeners, err);
	ret = meeting.nr_listeners < 0 || invite(&meeting, patience_ns, err) ||
	      await_ranks(&meeting, patience_ns, err);
	rkp_launcher_leave();

	for (int i = 0; i < meeting.nr_listeners; i++)
		close(meeting.listeners[i]);
	for (u32 rank = 1; rank < launcher->ranks; rank++)
		if (meeting.fds[rank] >= 0)
			add_rank(group, meeting.fds[rank], rank);
	free(meeting.fds);
	return ret ? -1 : 0;
}

/* Those of @addresses that are on a subnet of ours, or else the rest. Returns a socket. */
static int try_addresses(struct rkp_group *group, struct json_object *addresses, bool attached,
			 struct rkp_err *err)
{
	const struct rkp_access_list subnets = { .attached_subnets = true };
	struct json_object *address;
	struct rkp_err why;
	u8 ip[RKP_ADDRESS_SIZE];
	int fd;

	rkp_json_for_each(address, i, addresses) {
		const char *text = rkp_json_get_text(address, "ip");

		if (!rkp_ip_parse(text, ip) || rkp_access_allows(&subnets, ip) != attached)
			continue;
		fd = rkp_tcp_try(group, text, rkp_json_get_u64(address, "port"), &why);
		if (fd >= 0)
			return fd;
		rkp_err_append(err, "; %s", why.text);
	}
	return -1;
}

static int connect_to(struct json_object *contact, u32 rank, struct rkp_group *group,
		      struct rkp_err *err)
{
	struct ticket ticket = { htobe64(rkp_json_get_u64(contact, "secret")), htobe64(rank) };
	struct json_object *addresses = rkp_json_get(contact, "addresses");
	int fd;

	rkp_err_set(err, RKP_ERROR, "cannot reach rank 0");
	fd = try_addresses(group, addresses, true, err);
	if (fd < 0)
		fd = try_addresses(group, addresses, false, err);
	if (fd < 0)
		return -1;
	add_rank(group, fd, 0);
	if (send(fd, &ticket, sizeof(ticket), MSG_NOSIGNAL) != sizeof(ticket))
		return rkp_err_append(err, ": %m");
	return 0;
}

int rkp_meeting_attend(const struct rkp_launcher *launcher, u64 patience_ns,
		       struct rkp_group *group, struct rkp_err *err)
{
	char *text = rkp_launcher_fetch(patience_ns, err);
	struct json_object *contact = text ? json_tokener_parse(text) : NULL;
	int ret = text ? connect_to(contact, launcher->rank, group, err) : -1;

	rkp_launcher_leave();
	json_object_put(contact);
	free(text);
	/* Rank 0 says nothing until all have come, or its own patience is over. */
	if (!ret)
		group->connections->silence_ns = patience_ns + 2 * TICKET_MS * NSEC_PER_MSEC;
	return ret;
}
