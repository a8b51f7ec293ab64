// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The choice of ports and GIDs, between two fake hosts with fake routes. */
#include "run/session.h"
#include "unit.h"

enum {
	CLIENT,
	SERVER
};

static struct net {
	struct rkp_ports ports[2];
	struct rkp_port_selector selectors[2];
	struct rkp_port_choice choice;
	u8 control_ip[RKP_ADDRESS_SIZE];
	u8 targets[8][RKP_ADDRESS_SIZE];
	struct rkp_route routes[8];
	unsigned int nr_routes;
} net;

static struct rkp_route route_to(const u8 *ip)
{
	for (unsigned int i = 0; i < net.nr_routes; i++)
		if (!memcmp(net.targets[i], ip, RKP_ADDRESS_SIZE))
			return net.routes[i];
	return (struct rkp_route){};
}

/* With NULL, both ends are on the client. */
static void begin(const char *control_ip)
{
	memset(&net, 0, sizeof(net));
	for (int rank = 0; rank < 2; rank++)
		net.selectors[rank] = (struct rkp_port_selector){ "", RKP_ANY, RKP_ANY };
	net.choice = (struct rkp_port_choice){
		.selectors = net.selectors,
		.names = { "this machine", "the server" },
		.control_ip = control_ip ? net.control_ip : NULL,
		.route_to = route_to,
	};
	assert_true(!control_ip || rkp_ip_parse(control_ip, net.control_ip));
}

/* GIDs are numbered as they are added to a device. */
static struct rkp_port *add_gid(int rank, const char *device, enum rkp_link link, const char *gid,
				u32 ifindex)
{
	struct rkp_ports *ports = &net.ports[rank];
	struct rkp_port *row = &ports->rows[ports->count++];

	*row = (struct rkp_port){ .port = 1,
				  .link = link,
				  .ifindex = ifindex,
				  .pkey = 0xffff,
				  .active = true };
	snprintf(row->device, sizeof(row->device), "%s", device);
	if (row > ports->rows && !strcmp(row[-1].device, device))
		row->gid_index = row[-1].gid_index + 1;
	assert_true(rkp_ip_parse(gid, row->gid));
	if (link != RKP_LINK_INFINIBAND)
		memcpy(row->ip, row->gid, sizeof(row->ip));
	return row;
}

/* A NIC has RoCE v1 at the even index, and v2 at the odd one. */
static void add_address(int rank, const char *device, const char *ip, u32 ifindex)
{
	add_gid(rank, device, RKP_LINK_ROCE_V1, ip, ifindex);
	add_gid(rank, device, RKP_LINK_ROCE_V2, ip, ifindex);
}

static struct rkp_port *add_infiniband(int rank, const char *device, u32 lid, u32 pkey)
{
	struct rkp_port *row = add_gid(rank, device, RKP_LINK_INFINIBAND, "fe80::2:c903:0:0", 0);

	row->gid[RKP_ADDRESS_SIZE - 1] = lid;
	row->lid = lid;
	row->pkey = pkey;
	return row;
}

static struct rkp_route *add_route(const char *target, const char *source, u32 ifindex)
{
	struct rkp_route *route = &net.routes[net.nr_routes];

	*route = (struct rkp_route){ .ifindex = ifindex, .direct = true };
	assert_true(rkp_ip_parse(target, net.targets[net.nr_routes++]));
	assert_true(rkp_ip_parse(source, route->source));
	return route;
}

static bool is_broken_link(const char *reason)
{
	return strstr(reason, "not active") || strstr(reason, "no IP address");
}

static int choose(const struct rkp_port **ends, struct rkp_err *err)
{
	for (int end = 0; end < 2; end++) {
		const struct rkp_ports *ports = &net.ports[net.choice.control_ip ? end : CLIENT];

		net.choice.ports[end] = (struct rkp_port_list){ ports->rows, ports->count };
	}
	return rkp_ports_choose(&net.choice, ends, err);
}

/* Returns "DEVICE/GID DEVICE/GID", or why there is no choice. */
static const char *chosen(void)
{
	static struct rkp_err answer;
	const struct rkp_port *ends[2];

	if (choose(ends, &answer))
		assert_int_equal(answer.outcome,
				 is_broken_link(answer.text) ? RKP_ERROR : RKP_UNSUPPORTED);
	else
		rkp_err_set(&answer, RKP_OK, "%s/%u %s/%u", ends[0]->device, ends[0]->gid_index,
			    ends[1]->device, ends[1]->gid_index);
	return answer.text;
}

static void begin_with_roce(void)
{
	begin("203.0.113.2");
	add_address(CLIENT, "mlx5_0", "fe80::1", 2);
	add_address(CLIENT, "mlx5_0", "192.0.2.1", 2);
	add_address(SERVER, "mlx5_0", "fe80::2", 2);
	add_address(SERVER, "mlx5_0", "192.0.2.2", 2);
	add_route("192.0.2.2", "192.0.2.1", 2);
}

static void roce_v2_is_preferred_and_v1_is_matched(void **state)
{
	begin_with_roce();
	assert_string_equal(chosen(), "mlx5_0/3 mlx5_0/3");
	net.selectors[SERVER].gid_index = 2;
	assert_string_equal(chosen(), "mlx5_0/2 mlx5_0/2");
	net.selectors[SERVER].gid_index = 1;
	assert_string_equal(chosen(), "mlx5_0/1 mlx5_0/1");
}

static void ends_with_nothing_in_common_list_what_they_have(void **state)
{
	begin_with_roce();
	net.selectors[CLIENT].gid_index = 2;
	net.selectors[SERVER].gid_index = 3;
	assert_has(chosen(), "no GIDs of the same type");
	assert_has(chosen(), "this machine may use mlx5_0 GID 2 (192.0.2.1, RoCE v1);");
	assert_has(chosen(), "the server may use mlx5_0 GID 3 (192.0.2.2, RoCE v2)");
	net.selectors[CLIENT].gid_index = 1;
	assert_has(chosen(), "no GIDs of the same type");
}

static void the_route_picks_among_devices(void **state)
{
	begin("203.0.113.2");
	add_address(CLIENT, "mlx5_0", "198.51.100.1", 2);
	add_address(CLIENT, "mlx5_1", "192.0.2.1", 3);
	add_address(SERVER, "bnxt_re0", "198.51.100.130", 2);
	add_address(SERVER, "bnxt_re1", "192.0.2.200", 3);
	add_route("198.51.100.130", "198.51.100.1", 2)->direct = false;
	add_route("192.0.2.200", "192.0.2.1", 3);
	assert_string_equal(chosen(), "mlx5_1/1 bnxt_re1/1");
	snprintf(net.selectors[CLIENT].device, RKP_NAME_SIZE, "mlx5_0");
	assert_string_equal(chosen(), "mlx5_0/1 bnxt_re0/1");
}

static void the_address_that_was_named_wins(void **state)
{
	begin_with_roce();
	add_address(CLIENT, "mlx5_1", "198.51.100.1", 3);
	add_address(SERVER, "mlx5_1", "198.51.100.200", 3);
	add_route("198.51.100.200", "198.51.100.1", 3);
	assert_string_equal(chosen(), "mlx5_0/3 mlx5_0/3");
	rkp_ip_parse("198.51.100.200", net.control_ip);
	assert_string_equal(chosen(), "mlx5_1/1 mlx5_1/1");
}

static void a_vlan_is_found_beside_its_parent(void **state)
{
	begin("203.0.113.2");
	add_address(CLIENT, "mlx5_0", "192.0.2.1", 2);
	add_address(CLIENT, "mlx5_0", "198.51.100.1", 7);
	add_address(SERVER, "mlx5_0", "192.0.2.2", 2);
	add_address(SERVER, "mlx5_0", "198.51.100.200", 9);
	/* The untagged address is reached only through the management network. */
	add_route("192.0.2.2", "203.0.113.1", 5)->direct = false;
	add_route("198.51.100.200", "198.51.100.1", 7);
	assert_string_equal(chosen(), "mlx5_0/3 mlx5_0/3");
}

static void only_the_second_address_reaches_the_peer(void **state)
{
	begin("203.0.113.2");
	add_address(CLIENT, "mlx5_0", "192.0.2.1", 2);
	add_address(CLIENT, "mlx5_0", "198.51.100.1", 2);
	add_address(SERVER, "mlx5_0", "192.0.2.200", 2);
	add_route("192.0.2.200", "198.51.100.1", 2)->direct = false;
	assert_string_equal(chosen(), "mlx5_0/3 mlx5_0/1");
}

static void only_ipv6_is_enough(void **state)
{
	begin("203.0.113.2");
	add_address(CLIENT, "mlx5_0", "fe80::1", 2);
	add_address(CLIENT, "mlx5_0", "192.0.2.1", 2);
	add_address(CLIENT, "mlx5_0", "2001:db8::1", 2);
	add_address(SERVER, "mlx5_0", "fe80::2", 2);
	assert_string_equal(chosen(), "mlx5_0/1 mlx5_0/1");
	add_address(SERVER, "mlx5_0", "2001:db8::2", 2);
	add_route("2001:db8::2", "2001:db8::1", 2);
	assert_string_equal(chosen(), "mlx5_0/5 mlx5_0/3");
}

static void one_machine_loops_back_on_one_port_of_a_nic(void **state)
{
	begin(NULL);
	add_gid(CLIENT, "rxe0", RKP_LINK_ROCE_V2, "192.0.2.1", 2)->software_provider = true;
	add_address(CLIENT, "mlx5_0", "198.51.100.1", 3);
	add_route("192.0.2.1", "192.0.2.1", 1)->local = true;
	add_route("198.51.100.1", "198.51.100.1", 1)->local = true;
	assert_string_equal(chosen(), "mlx5_0/1 mlx5_0/1");
	snprintf(net.selectors[CLIENT].device, RKP_NAME_SIZE, "rxe0");
	assert_string_equal(chosen(), "rxe0/0 rxe0/0");
}

static void infiniband_needs_an_active_port_but_no_ip(void **state)
{
	begin("203.0.113.2");
	add_infiniband(CLIENT, "mlx5_0", 0, 0xffff)->active = false;
	add_infiniband(CLIENT, "mlx5_1", 3, 0xffff);
	add_infiniband(SERVER, "mlx5_0", 2, 0xffff);
	add_infiniband(SERVER, "mlx5_1", 200, 0xffff);
	assert_string_equal(chosen(), "mlx5_1/0 mlx5_1/0");
	net.choice.needs_ip = true;
	assert_string_equal(chosen(),
			    "this machine has no IP address on the interface of mlx5_1 port 1");
	rkp_ip_parse("192.0.2.1", net.ports[CLIENT].rows[1].ip);
	rkp_ip_parse("192.0.2.2", net.ports[SERVER].rows[0].ip);
	assert_string_equal(chosen(), "mlx5_1/0 mlx5_0/0");
}

static void infiniband_ends_share_a_partition(void **state)
{
	const struct rkp_port *ends[2];
	struct rkp_err err;

	begin("203.0.113.2");
	add_infiniband(CLIENT, "mlx5_0", 1, 0x8005);
	add_infiniband(SERVER, "mlx5_0", 2, 0xffff);
	assert_has(chosen(), "scope and partition");
	/* This port is a limited member. */
	add_infiniband(SERVER, "mlx5_1", 9, 0x0005);
	assert_int_equal(choose(ends, &err), 0);
	assert_int_equal(ends[CLIENT]->lid, 1);
	assert_int_equal(ends[SERVER]->lid, 9);

	begin("203.0.113.2");
	net.choice.pkey = 0x8005;
	add_infiniband(CLIENT, "mlx5_0", 1, 0x8005);
	add_infiniband(SERVER, "mlx5_0", 2, 0);
	assert_string_equal(chosen(), "the server has no port with the P_Key 0x8005");
}

static void a_selector_that_matches_nothing_lists_the_alternatives(void **state)
{
	struct rkp_port_selector *selector = &net.selectors[SERVER];

	begin_with_roce();
	add_gid(SERVER, "rxe0", RKP_LINK_ROCE_V2, "::", 4);
	snprintf(selector->device, RKP_NAME_SIZE, "mlx5_9");
	assert_string_equal(chosen(),
			    "the server has no RDMA device 'mlx5_9'; it has mlx5_0, rxe0");
	snprintf(selector->device, RKP_NAME_SIZE, "mlx5_0");
	selector->port = 2;
	assert_string_equal(chosen(), "the server has no port 2; it has mlx5_0 port 1");
	selector->port = 1;
	selector->gid_index = 9;
	assert_has(chosen(),
		   "the server has no GID index 9; it has mlx5_0 GID 0 (fe80::2, RoCE v1)");
	assert_lacks(chosen(), "rxe0");

	*selector = (struct rkp_port_selector){ "rxe0", RKP_ANY, RKP_ANY };
	assert_string_equal(chosen(),
			    "the server has no IP address on the interface of rxe0 port 1");
	net.ports[SERVER].rows[4].active = false;
	assert_has(chosen(), "the server has rxe0 port 1, but it is not active");
}

static void set_rate(const char *device, u32 gbps)
{
	struct rkp_port *row;

	for (int end = 0; end < 2; end++)
		rkp_for_each_port(row, &net.ports[end])
			if (!strcmp(row->device, device))
				row->link_mbps = 1000 * gbps;
}

static const char *passed_over(bool all)
{
	static char text[RKP_TEXT_SIZE];
	const struct rkp_port *ends[2];
	struct rkp_passed_over list;
	struct rkp_err err;

	assert_int_equal(choose(ends, &err), 0);
	rkp_ports_list_passed_over(&net.choice, ends, CLIENT, all, &list);
	*text = '\0';
	for (u32 i = 0; i < list.count; i++)
		rkp_strcatf(text, sizeof(text), "%s: %s; ", list.ports[i].device,
			    list.ports[i].reason);
	return text;
}

/* HOST names a management port of 25 Gb/s, which is beside InfiniBand. */
static void begin_with_two_networks(void)
{
	begin_with_roce();
	rkp_ip_parse("192.0.2.2", net.control_ip);
	add_infiniband(CLIENT, "ib0", 1, 0xffff);
	add_infiniband(SERVER, "ib0", 2, 0xffff);
	set_rate("mlx5_0", 25);
	set_rate("ib0", 200);
}

static void the_fastest_port_with_a_route_wins(void **state)
{
	begin_with_two_networks();
	assert_string_equal(chosen(), "ib0/0 ib0/0");
	assert_string_equal(passed_over(true), "mlx5_0: a slower path; ");
	assert_string_equal(passed_over(false), "");

	add_address(CLIENT, "mlx5_1", "198.51.100.1", 3);
	add_address(SERVER, "mlx5_1", "198.51.100.2", 3);
	set_rate("mlx5_1", 400);
	assert_string_equal(chosen(), "ib0/0 ib0/0");
	assert_string_equal(passed_over(false), "mlx5_1: no route between it and the other end; ");
	add_route("198.51.100.2", "198.51.100.1", 3)->direct = false;
	assert_string_equal(chosen(), "mlx5_1/1 mlx5_1/1");

	/* A path is as fast as its slower end. */
	net.ports[SERVER].rows[5].link_mbps = 100000;
	net.ports[SERVER].rows[6].link_mbps = 100000;
	assert_string_equal(chosen(), "ib0/0 ib0/0");

	snprintf(net.selectors[CLIENT].device, RKP_NAME_SIZE, "ib0");
	assert_string_equal(passed_over(true), "mlx5_1: -d or -i names another; ");
}

static void a_nic_beats_a_faster_software_provider(void **state)
{
	begin(NULL);
	add_gid(CLIENT, "rxe0", RKP_LINK_ROCE_V2, "192.0.2.1", 2)->software_provider = true;
	add_address(CLIENT, "mlx5_0", "198.51.100.1", 3);
	set_rate("rxe0", 100);
	set_rate("mlx5_0", 25);
	assert_string_equal(passed_over(true), "rxe0: a software provider; ");
}

static void a_pair_that_failed_its_probe_is_not_chosen_again(void **state)
{
	struct rkp_port_pair failed[2];

	begin_with_two_networks();
	failed[0] =
		(struct rkp_port_pair){ { net.ports[CLIENT].rows[4], net.ports[SERVER].rows[4] } };
	failed[1] =
		(struct rkp_port_pair){ { net.ports[CLIENT].rows[3], net.ports[SERVER].rows[3] } };
	net.choice.failed = failed;
	net.choice.nr_failed = 1;
	assert_string_equal(chosen(), "mlx5_0/3 mlx5_0/3");
	assert_string_equal(passed_over(true), "ib0: the probe found no RDMA path; ");
	net.choice.nr_failed = 2;
	assert_has(chosen(), "no GIDs");
}

static const unit_test tests[] = {
	cmocka_unit_test(roce_v2_is_preferred_and_v1_is_matched),
	cmocka_unit_test(ends_with_nothing_in_common_list_what_they_have),
	cmocka_unit_test(the_route_picks_among_devices),
	cmocka_unit_test(the_address_that_was_named_wins),
	cmocka_unit_test(a_vlan_is_found_beside_its_parent),
	cmocka_unit_test(only_the_second_address_reaches_the_peer),
	cmocka_unit_test(only_ipv6_is_enough),
	cmocka_unit_test(one_machine_loops_back_on_one_port_of_a_nic),
	cmocka_unit_test(infiniband_needs_an_active_port_but_no_ip),
	cmocka_unit_test(infiniband_ends_share_a_partition),
	cmocka_unit_test(a_selector_that_matches_nothing_lists_the_alternatives),
	cmocka_unit_test(the_fastest_port_with_a_route_wins),
	cmocka_unit_test(a_nic_beats_a_faster_software_provider),
	cmocka_unit_test(a_pair_that_failed_its_probe_is_not_chosen_again),
};

TOPIC("choose", tests)
