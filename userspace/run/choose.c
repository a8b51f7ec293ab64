// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Chooses the port and the GID that each end of a path uses. */
#include "run/session.h"

/* This is the first test that a row fails. The row that passes the most explains a failure. */
enum match {
	OTHER_DEVICE,
	OTHER_PORT,
	DOWN,
	OTHER_GID,
	NO_PKEY,
	NO_IP,
	MATCHES,
};

static bool works_without_ip(const struct rkp_port *row)
{
	return row->link == RKP_LINK_INFINIBAND || row->link == RKP_LINK_INTERNAL;
}

static enum match match_port(const struct rkp_port_choice *choice, int end,
			     const struct rkp_port *row)
{
	const struct rkp_port_selector *selector = &choice->selectors[end];

	if (*selector->device && strcmp(selector->device, row->device) != 0)
		return OTHER_DEVICE;
	if (selector->port != RKP_ANY && selector->port != row->port)
		return OTHER_PORT;
	if (!row->active)
		return DOWN;
	if (selector->gid_index != RKP_ANY && selector->gid_index != row->gid_index)
		return OTHER_GID;
	if (choice->pkey && !row->pkey)
		return NO_PKEY;
	if (rkp_ip_is_unset(row->ip) && (choice->needs_ip || !works_without_ip(row)))
		return NO_IP;
	return MATCHES;
}

static int check_selector(const struct rkp_port_choice *choice, int end, struct rkp_err *err)
{
	const struct rkp_port *row, *last = NULL, *best = choice->ports[end].rows;
	const struct rkp_port_selector *selector = &choice->selectors[end];
	enum match match;

	rkp_for_each_port(row, &choice->ports[end])
		if (match_port(choice, end, row) > match_port(choice, end, best))
			best = row;
	match = match_port(choice, end, best);
	if (match == MATCHES)
		return 0;

	/* A script may skip what is unsupported, but it must not skip a broken link. */
	rkp_err_set(err, match == DOWN || match == NO_IP ? RKP_ERROR : RKP_UNSUPPORTED, "%s ",
		    choice->names[end]);
	if (match == DOWN)
		return rkp_err_append(err,
				      "has %s port %u, but it is not active; check the link, and "
				      "on InfiniBand the subnet manager",
				      best->device, best->port);
	if (match == NO_PKEY)
		return rkp_err_append(err, "has no port with the P_Key %#x", choice->pkey);
	if (match == NO_IP)
		return rkp_err_append(err, "has no IP address on the interface of %s port %u",
				      best->device, best->port);
	if (match == OTHER_DEVICE)
		rkp_err_append(err, "has no RDMA device '%s'", selector->device);
	else if (match == OTHER_PORT)
		rkp_err_append(err, "has no port %u", selector->port);
	else
		rkp_err_append(err, "has no GID index %u", selector->gid_index);

	rkp_for_each_port(row, &choice->ports[end]) {
		bool same_device = last && !strcmp(last->device, row->device);

		if (match_port(choice, end, row) != match ||
		    (same_device && match == OTHER_DEVICE) ||
		    (same_device && match == OTHER_PORT && last->port == row->port))
			continue;
		rkp_err_append(err, "%s %s", last ? "," : "; it has", row->device);
		if (match == OTHER_PORT)
			rkp_err_append(err, " port %u", row->port);
		if (match == OTHER_GID)
			rkp_err_append(err, " GID %u (%s, %s)", row->gid_index,
				       rkp_ip_format(row->gid).text, rkp_link_names[row->link]);
		last = row;
	}
	return -ENODEV;
}

static bool are_compatible(const struct rkp_port_choice *choice, const struct rkp_port *local,
			   const struct rkp_port *remote)
{
	if (local->link != remote->link || ((local->pkey ^ remote->pkey) & RKP_PKEY_PARTITION))
		return false;
	if (works_without_ip(local) && !choice->needs_ip)
		return true;
	return rkp_ip_is_v4(local->ip) == rkp_ip_is_v4(remote->ip) &&
	       rkp_ip_is_link_local(local->ip) == rkp_ip_is_link_local(remote->ip);
}

/* Each reason to prefer a pair outweighs all of those after it. */
static u32 score(const struct rkp_port_choice *choice, const struct rkp_port *local,
		 const struct rkp_port *remote, const struct rkp_route *route)
{
	bool same_port = !strcmp(local->device, remote->device) && local->port == remote->port;
	bool infiniband = local->link == RKP_LINK_INFINIBAND, same_host = !choice->control_ip;
	bool link_local = rkp_ip_is_link_local(local->ip);
	bool is_source = !link_local && route->ifindex &&
			 !memcmp(route->source, local->ip, sizeof(local->ip));
	bool routed = is_source && (route->local || route->ifindex == local->ifindex);
	const bool reasons[] = {
		same_host && same_port,
		routed && !same_host && !memcmp(remote->ip, choice->control_ip, sizeof(remote->ip)),
		(routed && route->direct) || infiniband,
		routed || infiniband,
		!local->software_provider,
		local->link != RKP_LINK_INTERNAL,
		!link_local && route->ifindex == local->ifindex,
		local->link != RKP_LINK_ROCE_V1,
		!link_local,
		rkp_ip_is_v4(local->ip),
		infiniband && same_port,
	};
	u32 total = 1;

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		total = total << 1 | (reasons[i] ? 1 : 0);
	return total << 8 | rkp_ip_common_bits(local->ip, remote->ip);
}

int rkp_ports_choose(const struct rkp_port_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err)
{
	const struct rkp_port *local, *remote, *row;
	u32 best = 0;

	for (int end = 0; end < 2; end++) {
		int ret = check_selector(choice, end, err);

		if (ret)
			return ret;
	}
	rkp_for_each_port(remote, &choice->ports[1]) {
		struct rkp_route route = {};

		if (match_port(choice, 1, remote) != MATCHES)
			continue;
		if (!rkp_ip_is_unset(remote->ip))
			route = choice->route_to(remote->ip);
		rkp_for_each_port(local, &choice->ports[0]) {
			if (match_port(choice, 0, local) != MATCHES ||
			    !are_compatible(choice, local, remote) ||
			    score(choice, local, remote, &route) <= best)
				continue;
			best = score(choice, local, remote, &route);
			chosen[0] = local;
			chosen[1] = remote;
		}
	}
	if (best)
		return 0;

	rkp_err_set(err, RKP_UNSUPPORTED,
		    "the two ends have no GIDs of the same type, "
		    "address family, scope and partition");
	for (int end = 0; end < 2; end++) {
		rkp_err_append(err, "; %s may use", choice->names[end]);
		rkp_for_each_port(row, &choice->ports[end])
			if (match_port(choice, end, row) == MATCHES)
				rkp_err_append(err, " %s GID %u (%s, %s)", row->device,
					       row->gid_index, rkp_ip_format(row->gid).text,
					       rkp_link_names[row->link]);
	}
	return -ENETUNREACH;
}
