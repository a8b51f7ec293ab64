// SPDX-License-Identifier: GPL-2.0
/* The interface from which a RoCE or iWARP port gets its addresses. It carries nothing. */
#include <linux/etherdevice.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>

#include "internal.h"

static netdev_tx_t discard(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops netdev_ops = { .ndo_start_xmit = discard };

static int bring_up(struct net_device *netdev, u32 ip)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(ip) };
	struct ifreq request = {};
	int ret;

	rtnl_lock();
	ret = dev_open(netdev, NULL);
	rtnl_unlock();
	if (ret)
		return ret;
	strscpy(request.ifr_name, netdev->name);
	memcpy(&request.ifr_addr, &address, sizeof(address));
	return devinet_ioctl(&init_net, SIOCSIFADDR, &request);
}

struct net_device *mock_netdev_create(u32 ip)
{
	struct net_device *netdev = alloc_netdev(0, "mock%d", NET_NAME_ENUM, ether_setup);

	if (!netdev)
		return NULL;
	netdev->netdev_ops = &netdev_ops;
	netdev->priv_flags |= IFF_NO_QUEUE | IFF_NO_ADDRCONF;
	eth_hw_addr_random(netdev);
	if (register_netdev(netdev)) {
		free_netdev(netdev);
		return NULL;
	}
	if (bring_up(netdev, ip)) {
		mock_netdev_destroy(netdev);
		return NULL;
	}
	return netdev;
}

void mock_netdev_destroy(struct net_device *netdev)
{
	unregister_netdev(netdev);
	free_netdev(netdev);
}
