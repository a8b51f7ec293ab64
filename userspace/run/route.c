// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asks the kernel for its route to an address. */
#include <netlink/route/route.h>

#include "run/machine.h"

static int parse_route(struct nl_msg *message, void *data)
{
	struct rkp_route *found = data;
	struct sockaddr_storage storage;
	socklen_t size = sizeof(storage);
	struct rtnl_route *route;
	struct nl_addr *source;

	if (rtnl_route_parse(nlmsg_hdr(message), &route))
		return NL_SKIP;
	if (rtnl_route_get_nnexthops(route)) {
		struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, 0);

		found->ifindex = rtnl_route_nh_get_ifindex(hop);
		found->direct = !rtnl_route_nh_get_gateway(hop);
	}
	found->local = rtnl_route_get_type(route) == RTN_LOCAL;
	source = rtnl_route_get_pref_src(route);
	if (source && !nl_addr_fill_sockaddr(source, (struct sockaddr *)&storage, &size))
		rkp_ip_from_sockaddr((struct sockaddr *)&storage, found->source);
	rtnl_route_put(route);
	return NL_OK;
}

/* This is the request of "ip route get", so policy rules apply too. */
struct rkp_route rkp_route_to(const u8 *ip)
{
	int skipped = rkp_ip_is_v4(ip) ? RKP_MAPPED_BITS : 0;
	struct rtmsg header = { .rtm_family = skipped ? AF_INET : AF_INET6,
				.rtm_dst_len = RKP_IP_BITS - skipped };
	struct nl_msg *request = rkp_nofail(nlmsg_alloc_simple(RTM_GETROUTE, 0));
	struct nl_sock *socket = rkp_nofail(nl_socket_alloc());
	struct rkp_route route = {};

	nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put(request, RTA_DST, header.rtm_dst_len / 8, ip + skipped / 8);
	nl_socket_disable_auto_ack(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, parse_route, &route);
	if (!nl_connect(socket, NETLINK_ROUTE) && nl_send_auto(socket, request) >= 0)
		nl_recvmsgs_default(socket);
	nl_socket_free(socket);
	nlmsg_free(request);
	return route;
}
