// SPDX-License-Identifier: GPL-2.0
/* The mock's ports, and what it takes for a packet to get from one to another. */
#include <linux/etherdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "internal.h"

#define IB_TABLE_SIZE 2
#define ROCE_GIDS 8
#define NEAR_SUBNET 0xfe80000000000000ULL
#define FAR_SUBNET 0xfec0000000000001ULL

u32 mock_lid(enum mock_port port)
{
	return port == MOCK_ROCE ? 0 : 0x110 * port;
}

union ib_gid mock_ib_gid(enum mock_port port, u32 index)
{
	return (union ib_gid){
		.global.subnet_prefix = cpu_to_be64(port == MOCK_IB_FAR ? FAR_SUBNET : NEAR_SUBNET),
		.global.interface_id = cpu_to_be64(port << 8 | index),
	};
}

static u16 pkey_of(enum mock_port port, u32 index)
{
	return index == (port == MOCK_IB_SWAPPED) ? 0xffff : 0x8001;
}

/* RoCE v1 gives the link-local GID, and v2 the IPv4 one. Returns -errno if it is missing. */
int mock_roce_gid_index(struct mock *mock, enum ib_gid_type type)
{
	const struct ib_gid_attr *attr;
	union ib_gid gid;
	int index;

	if (type == IB_GID_TYPE_ROCE) {
		gid.global.subnet_prefix = cpu_to_be64(NEAR_SUBNET);
		addrconf_addr_eui48(&gid.raw[8], mock->netdev->dev_addr);
	} else {
		ipv6_addr_set_v4mapped(htonl(MOCK_IP), (struct in6_addr *)&gid);
	}
	attr = rdma_find_gid_by_port(&mock->ib, &gid, type, MOCK_ROCE, NULL);
	if (IS_ERR(attr))
		return PTR_ERR(attr);
	index = attr->index;
	rdma_put_gid_attr(attr);
	return index;
}

bool mock_lacks_mac(const struct rdma_ah_attr *ah)
{
	return ah->type == RDMA_AH_ATTR_TYPE_ROCE && is_zero_ether_addr(ah->roce.dmac);
}

static enum mock_rule check_ib_grh(u32 from, u32 to, const struct rdma_ah_attr *ah)
{
	bool needed = from == MOCK_IB_VIRTUAL || (from == MOCK_IB_FAR) != (to == MOCK_IB_FAR);

	if (!(ah->ah_flags & IB_AH_GRH))
		return needed ? MOCK_GRH : MOCK_OK;
	/* It costs 40 bytes of every packet, which would show in the results. */
	if (!needed && !ah->grh.sgid_index)
		return MOCK_NEEDLESS_GRH;
	for (u32 i = 0; i < IB_TABLE_SIZE; i++) {
		union ib_gid gid = mock_ib_gid(to, i);

		if (!memcmp(&gid, &ah->grh.dgid, sizeof(gid)) && ah->grh.hop_limit)
			return MOCK_OK;
	}
	return MOCK_GRH;
}

enum mock_rule mock_check_path(struct mock_qp *from, struct mock_qp *to,
			       const struct rdma_ah_attr *ah)
{
	u32 source = from->attr.port_num, target = to->attr.port_num;
	struct mock *mock = to_mock(from->ib.device);

	if (mock_is_iwarp(mock))
		return MOCK_OK;
	if (source == MOCK_ROCE) {
		if (target != MOCK_ROCE || memcmp(ah->roce.dmac, mock->netdev->dev_addr, ETH_ALEN))
			return MOCK_MAC;
		return ah->grh.hop_limit ? MOCK_OK : MOCK_GRH;
	}
	if (rdma_ah_get_dlid(ah) != mock_lid(target))
		return MOCK_LID;
	if (pkey_of(source, from->attr.pkey_index) != pkey_of(target, to->attr.pkey_index))
		return MOCK_PKEY;
	return check_ib_grh(source, target, ah);
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = ib_mtu_int_to_enum(MOCK_MTU);
	attr->max_msg_sz = MOCK_MAX_MESSAGE;
	attr->gid_tbl_len = port == MOCK_ROCE ? ROCE_GIDS : IB_TABLE_SIZE;
	attr->pkey_tbl_len = port == MOCK_ROCE ? 1 : IB_TABLE_SIZE;
	attr->lid = mock_lid(port);
	return 0;
}

/* No management capability, so the core opens no QPs of its own. */
static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	struct ib_port_attr attr;

	query_port(ib, port, &attr);
	immutable->gid_tbl_len = attr.gid_tbl_len;
	immutable->pkey_tbl_len = attr.pkey_tbl_len;
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_IB;
	if (mock_is_iwarp(to_mock(ib)))
		immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	if (port == MOCK_IB_VIRTUAL)
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	if (port == MOCK_ROCE)
		immutable->core_cap_flags = RDMA_CORE_CAP_PROT_ROCE | RDMA_CORE_CAP_ETH_AH |
					    RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	if (port == MOCK_ROCE || mock_is_iwarp(to_mock(ib)))
		return IB_LINK_LAYER_ETHERNET;
	return IB_LINK_LAYER_INFINIBAND;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	*gid = mock_ib_gid(port, index);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = pkey_of(port, index);
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct mock *mock = to_mock(ah->device);

	if (mock_lacks_mac(init->ah_attr))
		return mock_reject(mock, MOCK_MAC);
	if (mock_call_fails(mock))
		return -ENOMEM;
	to_mock_ah(ah)->attr = *init->ah_attr;
	mock_add_object(mock);
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	mock_remove_object(to_mock(ah->device));
	return 0;
}

const struct ib_device_ops mock_port_ops = {
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.create_ah = create_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, mock_ah, ib),
};
