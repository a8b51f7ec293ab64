// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decides from its address whether a server accepts a client. */
#include <ctype.h>
#include <ifaddrs.h>
#include <stdio.h>

#include "group/group.h"

static bool parse_network(const char *cidr, struct rkp_network *network)
{
	size_t length = strcspn(cidr, "/");
	char address[INET6_ADDRSTRLEN], *end;
	unsigned long bits;

	if (length >= sizeof(address))
		return false;
	snprintf(address, length + 1, "%s", cidr);
	network->bits = RKP_IP_BITS;
	if (!rkp_ip_parse(address, network->ip))
		return false;
	if (!cidr[length])
		return true;

	bits = strtoul(cidr + length + 1, &end, 10);
	if (!isdigit((u8)cidr[length + 1]) || *end || bits > RKP_IP_BITS)
		return false;
	network->bits = bits + (strchr(address, ':') ? 0 : RKP_MAPPED_BITS);
	return network->bits <= RKP_IP_BITS &&
	       (!rkp_ip_is_v4(network->ip) || network->bits >= RKP_MAPPED_BITS);
}

int rkp_access_add(struct rkp_access_list *list, const char *cidr, struct rkp_err *err)
{
	if (list->count == RKP_MAX_NETWORKS)
		return rkp_err_set(err, RKP_USAGE,
				   "there may be %u networks at most, and '%s' is number %u",
				   RKP_MAX_NETWORKS, cidr, RKP_MAX_NETWORKS + 1);
	if (!parse_network(cidr, &list->networks[list->count]))
		return rkp_err_set(err, RKP_USAGE,
				   "'%s' is not an address or a network, such as 192.0.2.0/24",
				   cidr);
	list->count++;
	return 0;
}

/* ::/0 does not include IPv4. */
static bool contains(const struct rkp_network *network, const u8 *ip)
{
	return rkp_ip_is_v4(network->ip) == rkp_ip_is_v4(ip) &&
	       rkp_ip_common_bits(network->ip, ip) >= network->bits;
}

static unsigned int mask_bits(const struct sockaddr *netmask)
{
	u8 mask[RKP_IP_BITS / 8], ones[sizeof(mask)];

	if (!rkp_ip_from_sockaddr(netmask, mask))
		return RKP_IP_BITS;
	if (netmask->sa_family == AF_INET)
		memset(mask, 0xff, RKP_MAPPED_BITS / 8);
	memset(ones, 0xff, sizeof(ones));
	return rkp_ip_common_bits(mask, ones);
}

bool rkp_access_allows(const struct rkp_access_list *list, const u8 *ip)
{
	struct rkp_network network;
	struct ifaddrs *own;
	bool local = false;

	for (unsigned int i = 0; i < list->count; i++)
		if (contains(&list->networks[i], ip))
			return true;

	if (getifaddrs(&own))
		return false;
	for (const struct ifaddrs *at = own; at && !local; at = at->ifa_next) {
		network.bits = list->attached_subnets ? mask_bits(at->ifa_netmask) : RKP_IP_BITS;
		local = rkp_ip_from_sockaddr(at->ifa_addr, network.ip) && contains(&network, ip);
	}
	freeifaddrs(own);
	return local;
}

void rkp_access_describe(const struct rkp_access_list *list, char *text, size_t size)
{
	snprintf(text, size, "this machine");
	if (list->attached_subnets)
		rkp_strcatf(text, size, ", directly attached subnets");
	for (unsigned int i = 0; i < list->count; i++) {
		const struct rkp_network *network = &list->networks[i];

		rkp_strcatf(text, size, ", %s/%u", rkp_ip_format(network->ip).text,
			    network->bits - (rkp_ip_is_v4(network->ip) ? RKP_MAPPED_BITS : 0));
	}
	if (!list->attached_subnets && !list->count)
		rkp_strcatf(text, size, " only; --allow CIDR lets others in");
}
