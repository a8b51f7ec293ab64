// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "run/choose.h"
#include "util.h"

#define PKEY_PARTITION 0x7fff

/* How far a row gets towards being usable. The row that gets furthest explains a failure. */
enum fit {
	OTHER_DEVICE,
	OTHER_PORT,
	DOWN,
	OTHER_GID,
	NO_PKEY,
	NO_IP,
	FITS,
};

static bool has_own_addresses(const struct rkp_port *row)
{
	return row->link == RKP_LINK_INFINIBAND || row->link == RKP_LINK_INTERNAL;
}

static enum fit fit_of(const struct rkp_choice *choice, int rank, const struct rkp_port *row)
{
	const struct rkp_port_selector *wish = &choice->wishes[rank];

	if (*wish->device && strcmp(wish->device, row->device) != 0)
		return OTHER_DEVICE;
	if (wish->port != RKP_ANY && wish->port != row->port)
		return OTHER_PORT;
	if (!row->active)
		return DOWN;
	if (wish->gid_index != RKP_ANY && wish->gid_index != row->gid_index)
		return OTHER_GID;
	if (choice->pkey && !row->pkey)
		return NO_PKEY;
	if (rkp_ip_is_unset(row->ip) && (choice->needs_ip || !has_own_addresses(row)))
		return NO_IP;
	return FITS;
}

static void list_choices(const struct rkp_choice *choice, int rank, enum fit fit,
			 struct rkp_err *err)
{
	const struct rkp_port *row, *last = NULL;

	rkp_for_each_port(row, choice->ports[rank]) {
		bool same_device = last && !strcmp(last->device, row->device);

		if (fit_of(choice, rank, row) != fit || (same_device && fit == OTHER_DEVICE) ||
		    (same_device && fit == OTHER_PORT && last->port == row->port))
			continue;
		rkp_err_append(err, "%s %s", last ? "," : "; it has", row->device);
		if (fit == OTHER_PORT)
			rkp_err_append(err, " port %u", row->port);
		if (fit == OTHER_GID)
			rkp_err_append(err, " GID %u (%s, %s)", row->gid_index,
				       rkp_ip_format(row->gid).text, rkp_link_names[row->link]);
		last = row;
	}
}

static int check_wish(const struct rkp_choice *choice, int rank, struct rkp_err *err)
{
	const struct rkp_port *row, *best = choice->ports[rank]->rows;
	const struct rkp_port_selector *wish = &choice->wishes[rank];
	enum fit fit;

	rkp_for_each_port(row, choice->ports[rank])
		if (fit_of(choice, rank, row) > fit_of(choice, rank, best))
			best = row;
	fit = fit_of(choice, rank, best);
	if (fit == FITS)
		return 0;

	/* A script may skip what is unsupported, and must not skip a link that is broken. */
	rkp_err_set(err, fit == DOWN || fit == NO_IP ? RKP_ERROR : RKP_UNSUPPORTED, "%s ",
		    choice->names[rank]);
	if (fit == DOWN)
		return rkp_err_append(err,
				      "has %s port %u, but it is not active; check the link, and "
				      "on InfiniBand the subnet manager",
				      best->device, best->port);
	if (fit == NO_PKEY)
		return rkp_err_append(err, "has no port with the P_Key %#x", choice->pkey);
	if (fit == NO_IP)
		return rkp_err_append(err, "has no IP address on the interface of %s port %u",
				      best->device, best->port);
	if (fit == OTHER_DEVICE)
		rkp_err_append(err, "has no RDMA device '%s'", wish->device);
	else if (fit == OTHER_PORT)
		rkp_err_append(err, "has no port %u", wish->port);
	else
		rkp_err_append(err, "has no GID index %u", wish->gid_index);
	list_choices(choice, rank, fit, err);
	return -1;
}

static bool can_talk(const struct rkp_choice *choice, const struct rkp_port *ours,
		     const struct rkp_port *theirs)
{
	if (ours->link != theirs->link || ((ours->pkey ^ theirs->pkey) & PKEY_PARTITION))
		return false;
	if (has_own_addresses(ours) && !choice->needs_ip)
		return true;
	return rkp_ip_is_v4(ours->ip) == rkp_ip_is_v4(theirs->ip) &&
	       rkp_ip_is_link_local(ours->ip) == rkp_ip_is_link_local(theirs->ip);
}

/* Each reason to prefer a pair outweighs all that come after it. */
static u32 score(const struct rkp_choice *choice, const struct rkp_port *ours,
		 const struct rkp_port *theirs, const struct rkp_route *route)
{
	bool same_port = !strcmp(ours->device, theirs->device) && ours->port == theirs->port;
	bool infiniband = ours->link == RKP_LINK_INFINIBAND, here = !choice->control_ip;
	bool scoped = rkp_ip_is_link_local(ours->ip);
	bool sourced = !scoped && route->ifindex &&
		       !memcmp(route->source, ours->ip, sizeof(ours->ip));
	bool routed = sourced && (route->local || route->ifindex == ours->ifindex);
	const bool reasons[] = {
		here && same_port,
		routed && !here && !memcmp(theirs->ip, choice->control_ip, sizeof(theirs->ip)),
		(routed && route->direct) || infiniband,
		routed || infiniband,
		!ours->software_provider,
		ours->link != RKP_LINK_INTERNAL,
		!scoped && route->ifindex == ours->ifindex,
		ours->link != RKP_LINK_ROCE_V1,
		!scoped,
		rkp_ip_is_v4(ours->ip),
		infiniband && same_port,
	};
	u32 total = 1;

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		total = 2 * total + reasons[i];
	return total << 8 | rkp_ip_common_bits(ours->ip, theirs->ip);
}

static int explain_no_pair(const struct rkp_choice *choice, struct rkp_err *err)
{
	const struct rkp_port *row;

	rkp_err_set(
		err, RKP_UNSUPPORTED,
		"the two ends have no GIDs of the same type, address family, scope and partition");
	for (int rank = 0; rank < 2; rank++) {
		rkp_err_append(err, "; %s may use", choice->names[rank]);
		rkp_for_each_port(row, choice->ports[rank])
			if (fit_of(choice, rank, row) == FITS)
				rkp_err_append(err, " %s GID %u (%s, %s)", row->device,
					       row->gid_index, rkp_ip_format(row->gid).text,
					       rkp_link_names[row->link]);
	}
	return -1;
}

/* Both lists have rows. Fills in the two of @chosen. */
int rkp_choose_ports(const struct rkp_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err)
{
	const struct rkp_port *ours, *theirs;
	u32 best = 0;

	if (check_wish(choice, 0, err) || check_wish(choice, 1, err))
		return -1;
	rkp_for_each_port(theirs, choice->ports[1]) {
		struct rkp_route route = {};

		if (fit_of(choice, 1, theirs) != FITS)
			continue;
		if (!rkp_ip_is_unset(theirs->ip))
			route = choice->route_to(theirs->ip);
		rkp_for_each_port(ours, choice->ports[0]) {
			if (fit_of(choice, 0, ours) != FITS || !can_talk(choice, ours, theirs) ||
			    score(choice, ours, theirs, &route) <= best)
				continue;
			best = score(choice, ours, theirs, &route);
			chosen[0] = ours;
			chosen[1] = theirs;
		}
	}
	return best ? 0 : explain_no_pair(choice, err);
}
