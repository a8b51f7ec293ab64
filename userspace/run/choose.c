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

static const struct rkp_port *best_match(const struct rkp_port_choice *choice, int end)
{
	const struct rkp_port *row, *best = choice->ports[end].rows;

	rkp_for_each_port(row, &choice->ports[end])
		if (match_port(choice, end, row) > match_port(choice, end, best))
			best = row;
	return best;
}

const struct rkp_port *rkp_ports_find_down(const struct rkp_port_choice *choice, int end)
{
	const struct rkp_port *best = best_match(choice, end);

	return match_port(choice, end, best) == DOWN ? best : NULL;
}

static int check_selector(const struct rkp_port_choice *choice, int end, struct rkp_err *err)
{
	const struct rkp_port *row, *last = NULL, *best = best_match(choice, end);
	const struct rkp_port_selector *selector = &choice->selectors[end];
	enum match match = match_port(choice, end, best);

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
		return rkp_err_append(
			err, "has no IP address on the interface of %s port %u%s", best->device,
			best->port,
			best->link == RKP_LINK_IWARP ?
				", or that interface is in another network namespace" :
				"");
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

/* Two compatible rows, and what speaks for them. */
struct path {
	const struct rkp_port *ends[2];
	bool routed; /* InfiniBand has no routes to ask, and counts as routed */
	bool hardware;
	u32 mbps;
	u64 score; /* 0 if there is no such pair */
};

static u64 append_bits(u64 score, const bool *bits, size_t count)
{
	for (size_t i = 0; i < count; i++)
		score = score << 1 | (bits[i] ? 1 : 0);
	return score;
}

/* Each reason to prefer a pair outweighs all of those after it. */
static struct path rate_path(const struct rkp_port_choice *choice, const struct rkp_port *local,
			     const struct rkp_port *remote, const struct rkp_route *route)
{
	bool infiniband = local->link == RKP_LINK_INFINIBAND, same_host = !choice->control_ip;
	bool link_local = rkp_ip_is_link_local(local->ip);
	bool same_port = rkp_is_same_port(local, remote);
	bool is_source = !link_local && route->ifindex &&
			 !memcmp(route->source, local->ip, sizeof(local->ip));
	bool routed = is_source && (route->local || route->ifindex == local->ifindex);
	struct path path = {
		.ends = { local, remote },
		.routed = routed || infiniband,
		.hardware = !local->software_provider && !remote->software_provider,
		.mbps = min(local->link_mbps, remote->link_mbps),
	};
	const bool before_rate[] = {
		same_host && same_port,
		path.routed,
		path.hardware,
		local->link != RKP_LINK_INTERNAL,
	};
	const bool after_rate[] = {
		routed && !same_host && !memcmp(remote->ip, choice->control_ip, sizeof(remote->ip)),
		(routed && route->direct) || infiniband,
		!link_local && route->ifindex == local->ifindex,
		local->link != RKP_LINK_ROCE_V1,
		!link_local,
		rkp_ip_is_v4(local->ip),
		infiniband && same_port,
	};

	path.score = append_bits(1, before_rate, ARRAY_SIZE(before_rate));
	path.score = path.score * (RKP_MAX_LINK_MBPS + 1) + path.mbps;
	path.score = append_bits(path.score, after_rate, ARRAY_SIZE(after_rate));
	path.score = path.score << 8 | rkp_ip_common_bits(local->ip, remote->ip);
	return path;
}

/* A NULL end stands for any port. */
static bool has_failed(const struct rkp_port_choice *choice, const struct rkp_port *const *ends)
{
	for (u32 i = 0; i < choice->nr_failed; i++)
		if ((!ends[0] || rkp_is_same_port(ends[0], &choice->failed[i].ends[0])) &&
		    (!ends[1] || rkp_is_same_port(ends[1], &choice->failed[i].ends[1])))
			return true;
	return false;
}

static struct path best_path(const struct rkp_port_choice *choice)
{
	const struct rkp_port *local, *remote;
	struct path best = {};

	rkp_for_each_port(remote, &choice->ports[1]) {
		struct rkp_route route = {};

		if (match_port(choice, 1, remote) != MATCHES)
			continue;
		if (!rkp_ip_is_unset(remote->ip))
			route = choice->route_to(remote->ip);
		rkp_for_each_port(local, &choice->ports[0]) {
			struct path path;

			if (match_port(choice, 0, local) != MATCHES ||
			    !are_compatible(choice, local, remote))
				continue;
			path = rate_path(choice, local, remote, &route);
			/* After a failure, a pair without a route is not worth another probe. */
			if (path.score > best.score && !has_failed(choice, path.ends) &&
			    (path.routed || !choice->nr_failed))
				best = path;
		}
	}
	return best;
}

int rkp_ports_choose(const struct rkp_port_choice *choice, const struct rkp_port **chosen,
		     struct rkp_err *err)
{
	const struct rkp_port *row;
	struct path best;

	for (int end = 0; end < 2; end++) {
		int ret = check_selector(choice, end, err);

		if (ret)
			return ret;
	}
	best = best_path(choice);
	if (best.score) {
		chosen[0] = best.ends[0];
		chosen[1] = best.ends[1];
		return 0;
	}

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

/* @rows are those of one port of @end. */
static const char *why_passed_over(const struct rkp_port_choice *choice, int end,
				   struct rkp_port_list rows, const struct rkp_port *const *chosen)
{
	const struct rkp_port *ends[2] = {};
	struct rkp_port_choice other = *choice;
	struct path used, path;

	ends[end] = rows.rows;
	if (match_port(choice, end, rows.rows) < DOWN)
		return "-d or -i names another";
	if (has_failed(choice, ends))
		return "the probe found no RDMA path";

	other.nr_failed = 0;
	other.ports[end] = rows;
	path = best_path(&other);
	for (int i = 0; i < 2; i++)
		other.ports[i] = (struct rkp_port_list){ chosen[i], 1 };
	used = best_path(&other);

	if (!path.score)
		return "no GID matches one at the other end";
	if (used.routed && !path.routed)
		return "no route between it and the other end";
	if (used.hardware && !path.hardware)
		return "a software provider";
	if (path.mbps < used.mbps)
		return "a slower path";
	return path.mbps == used.mbps ? "no faster" : "another kind of path is preferred";
}

void rkp_ports_list_passed_over(const struct rkp_port_choice *choice,
				const struct rkp_port *const *chosen, int end, bool all,
				struct rkp_passed_over *list)
{
	const struct rkp_port *last = choice->ports[end].rows + choice->ports[end].count;

	list->count = 0;
	for (int pass = 0; pass < (all ? 2 : 1); pass++) {
		const struct rkp_port *first, *next;
		bool wants_faster = pass == 0;

		for (first = choice->ports[end].rows; first < last; first = next) {
			bool faster = first->link_mbps > chosen[end]->link_mbps;
			struct rkp_unused_port *entry = &list->ports[list->count];

			for (next = first + 1; next < last && rkp_is_same_port(first, next);)
				next++;
			if (list->count == RKP_MAX_PASSED_OVER || faster != wants_faster ||
			    !first->active || rkp_is_same_port(first, chosen[end]) ||
			    (!faster && match_port(choice, end, first) < DOWN))
				continue;
			memcpy(entry->device, first->device, sizeof(entry->device));
			entry->port = first->port;
			entry->link_mbps = first->link_mbps;
			entry->reason = why_passed_over(
				choice, end, (struct rkp_port_list){ first, next - first }, chosen);
			list->count++;
		}
	}
}
