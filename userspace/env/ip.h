/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* IP addresses in the form of RoCE v2 GIDs: 16 bytes, with IPv4 mapped. */
#ifndef RKP_ENV_IP_H
#define RKP_ENV_IP_H

#include <arpa/inet.h>

#include "env.h"

#define RKP_IP_BITS 128
#define RKP_MAPPED_BITS 96

struct rkp_ip_text {
	char text[INET6_ADDRSTRLEN];
};

bool rkp_ip_is_v4(const u8 *ip);
bool rkp_ip_is_link_local(const u8 *ip);
bool rkp_ip_is_unset(const u8 *ip);
unsigned int rkp_ip_common_bits(const u8 *a, const u8 *b);
bool rkp_ip_parse(const char *text, u8 *ip);
struct rkp_ip_text rkp_ip_format(const u8 *ip);
bool rkp_ip_from_sockaddr(const struct sockaddr *address, u8 *ip);
struct sockaddr *rkp_ip_to_sockaddr(struct sockaddr_storage *storage, const u8 *ip, u16 port,
				    u32 ifindex);

#endif /* RKP_ENV_IP_H */
