// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* IP addresses in the form of RoCE v2 GIDs. */
#include "util.h"

#define IP_BYTES (RKP_IP_BITS / 8)
#define MAPPED_BYTES (RKP_MAPPED_BITS / 8)

static const u8 mapped_prefix[MAPPED_BYTES] = { [10] = 0xff, [11] = 0xff };

bool rkp_ip_is_v4(const u8 *ip)
{
	return !memcmp(ip, mapped_prefix, sizeof(mapped_prefix));
}

bool rkp_ip_is_link_local(const u8 *ip)
{
	return ip[0] == 0xfe && (ip[1] & 0xc0) == 0x80;
}

bool rkp_ip_is_unset(const u8 *ip)
{
	return !memcmp(ip, &in6addr_any, IP_BYTES);
}

unsigned int rkp_ip_common_bits(const u8 *a, const u8 *b)
{
	for (unsigned int i = 0; i < IP_BYTES; i++)
		if (a[i] != b[i])
			return 8 * (i + 1) - fls64(a[i] ^ b[i]);
	return RKP_IP_BITS;
}

bool rkp_ip_parse(const char *text, u8 *ip)
{
	memcpy(ip, mapped_prefix, sizeof(mapped_prefix));
	return inet_pton(AF_INET, text, ip + MAPPED_BYTES) == 1 ||
	       inet_pton(AF_INET6, text, ip) == 1;
}

struct rkp_ip_text rkp_ip_format(const u8 *ip)
{
	struct rkp_ip_text result;

	if (rkp_ip_is_v4(ip))
		inet_ntop(AF_INET, ip + MAPPED_BYTES, result.text, sizeof(result.text));
	else
		inet_ntop(AF_INET6, ip, result.text, sizeof(result.text));
	return result;
}

bool rkp_ip_from_sockaddr(const struct sockaddr *address, u8 *ip)
{
	if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
		return false;
	if (address->sa_family == AF_INET6) {
		memcpy(ip, &((const struct sockaddr_in6 *)address)->sin6_addr, IP_BYTES);
	} else {
		memcpy(ip, mapped_prefix, sizeof(mapped_prefix));
		memcpy(ip + MAPPED_BYTES, &((const struct sockaddr_in *)address)->sin_addr,
		       IP_BYTES - MAPPED_BYTES);
	}
	return true;
}

struct sockaddr *rkp_ip_to_sockaddr(struct sockaddr_storage *storage, const u8 *ip, u16 port,
				    u32 ifindex)
{
	struct sockaddr_in6 *in6 = (struct sockaddr_in6 *)storage;
	struct sockaddr_in *in = (struct sockaddr_in *)storage;

	if (rkp_ip_is_v4(ip)) {
		*in = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&in->sin_addr, ip + MAPPED_BYTES, sizeof(in->sin_addr));
	} else {
		*in6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		in6->sin6_scope_id = rkp_ip_is_link_local(ip) ? ifindex : 0;
		memcpy(&in6->sin6_addr, ip, IP_BYTES);
	}
	return (struct sockaddr *)storage;
}
