# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Two guests, whose control network is not their RDMA network."""

import pytest

from lab import Guest
from product import (SLACK, TIMEOUT, assert_idle, await_traffic, document, each_backend, one_kernel,
                     passing, results)


def serve(pair, options="--once"):
    server = pair.server.start(f"rdmakperf serve {options}")
    pair.server.wait_until("ss -ltn | grep -q :18520")
    return server


def start_run(pair, backend, tests):
    server = serve(pair)
    client = pair.client.start(f"rdmakperf run {tests} {pair.server_control} --backend {backend} "
                               f"-D 60 --timeout {TIMEOUT} --format json")
    await_traffic(pair.client)
    return server, client


def gids(result):
    return [end["gid"] for end in result["endpoints"]]


@pytest.mark.parametrize("options", ["", "-R"])
def test_both_worlds_between_hosts(pair, options):
    server = serve(pair)
    for result in passing(pair.client, f"send_imm_lat,write_bw,read_bw {pair.server_control} "
                                       f"{options} -s 5000 -n 10 --warmup 1 --verify "
                                       "--backend kernel:verbs,verbs:kernel", 6):
        assert gids(result) == [pair.client_rdma, pair.server_rdma]
        assert [end["host"] for end in result["endpoints"]] == [0, 1]
        assert all(end["port_counters"]["rcvd_pkts"] >= 10 for end in result["endpoints"])
    assert server.wait(SLACK).status == 0


@one_kernel
def test_a_server_admits_only_allowed_addresses(pair):
    server = serve(pair, "--allow 198.51.100.0/24")
    [refused] = results(pair.client, f"run send_lat {pair.server_control}", 3)
    assert f"--allow {pair.client_control}" in refused["reason"]
    results(pair.client, f"run send_lat {pair.server_rdma} -n 1 --warmup 0")
    assert "this machine, 198.51.100.0/24" in server.stderr()


@one_kernel
def test_hosts_with_only_ipv6(pair):
    ends = [(pair.client, pair.client_rdma), (pair.server, pair.server_rdma)]
    for guest, address in ends:
        guest.check(f"ip address del {address}/24 dev eth1")
    try:
        serve(pair)
        for result in passing(pair.client, "write_lat [2001:db8:c::1] -n 5 --warmup 0", 2):
            assert gids(result) == ["2001:db8:d::2", "2001:db8:d::1"]
    finally:
        for guest, address in ends:
            guest.check(f"ip address add {address}/24 dev eth1")


@one_kernel
def test_the_gid_follows_the_route_and_a_wrong_one_is_explained(pair):
    address = pair.client_rdma
    pair.client.check("ip -4 address flush dev eth1; ip address add 203.0.113.2/24 dev eth1; "
                      f"ip address add {address}/24 dev eth1")
    # As on most hosts, a packet from where no route leads is dropped.
    strict = "/proc/sys/net/ipv4/conf/eth1/rp_filter"
    pair.server.check(f"echo 1 >{strict}")
    try:
        serve(pair, f"--allow {pair.client_control}")
        table = pair.client.check(f"rdmakperf run send_lat {pair.server_control} -n 5 --warmup 0")
        assert f"GID 3 ({address}, RoCE v2)" in table
        for backend in ("kernel", "verbs"):
            [result] = results(pair.client, f"run send_lat {pair.server_control} -x 1 "
                                            f"--backend {backend}", 4)
            assert "no RDMA path at all from rxe0 GID 1 (203.0.113.2)" in result["reason"]
    finally:
        pair.server.check(f"echo 0 >{strict}")
        pair.client.check(f"ip -4 address flush dev eth1; ip address add {address}/24 dev eth1")


@one_kernel
def test_a_vlan_with_a_traffic_class_and_a_hop_limit(pair):
    for number, guest in enumerate((pair.server, pair.client), 1):
        guest.check("ip link add link eth1 name eth1.7 up type vlan id 7; "
                    f"ip address add 203.0.113.{number}/24 dev eth1.7")
    pair.server.check("nft 'add table inet t; add chain inet t in { type filter hook input "
                      "priority 0; }; add rule inet t in iif eth1.7 udp dport 4791 ip dscp 26 "
                      "counter; add rule inet t in udp dport 4791 ip ttl 9 counter'")
    try:
        serve(pair)
        for result in passing(pair.client, "write_bw 203.0.113.1 -s 8 -n 50 --warmup 0 "
                                           "--tclass 104 --hop-limit 9", 2):
            assert [end["netdev"] for end in result["endpoints"]] == ["eth1.7"] * 2
        words = pair.server.check("nft list ruleset").split()
        marked, limited = (int(words[i + 1]) for i, word in enumerate(words) if word == "packets")
        assert marked >= 100 and limited >= 50
    finally:
        pair.server.check("nft flush ruleset; ip link del eth1.7")
        pair.client.check("ip link del eth1.7")


@one_kernel
@each_backend
def test_a_firewall_that_drops_roce(pair, backend):
    pair.server.check("nft 'add table inet t; add chain inet t in { type filter hook input "
                      "priority 0; }; add rule inet t in udp dport 4791 drop'")
    try:
        server = serve(pair)
        client = pair.client.run(f"rdmakperf run send_lat {pair.server_control} "
                                 f"--backend {backend}")
        for side in (client, server.wait(SLACK)):
            assert side.status == 4 and "UDP port 4791" in side.stderr
            assert "control connection works, but there is no RDMA path" in side.stderr
    finally:
        pair.server.check("nft flush ruleset")


@one_kernel
@each_backend
@pytest.mark.parametrize("name, words", [("KILL", "it was killed"), ("STOP", "it is frozen")])
@pytest.mark.parametrize("lost", ["server", "client"])
def test_a_peer_that_is_killed_or_frozen(pair, backend, name, words, lost):
    # Paced, so that no timer runs out while the server's one CPU is too busy to take a signal.
    server, client = start_run(pair, backend, "write_bw -s 64 -t 1 --rate 500 --qp-timeout 20")
    if lost == "server":
        pair.server.check(f"kill -{name} -- -{server.pid}")
    else:
        client.signal(name)
    survivor, guest = (client, pair.client) if lost == "server" else (server, pair.server)
    ended = survivor.wait(TIMEOUT + SLACK)
    assert ended.status == 4 and f"the {lost}" in ended.stderr and words in ended.stderr
    assert_idle(guest)


@one_kernel
@each_backend
def test_a_paused_guest(pair, backend):
    server, client = start_run(pair, backend, "send_lat")
    pair.server.pause()
    reason = document(client.wait(TIMEOUT + SLACK), 4)["reason"]
    assert f"silent for {TIMEOUT} s" in reason and "while measuring" in reason
    pair.server.resume()
    assert server.wait(TIMEOUT + SLACK).status == 4
    assert_idle(pair.server)


@one_kernel
def test_a_peer_that_powers_off_in_a_sweep_leaves_the_finished_rows(pair):
    serve(pair)
    client = pair.client.start(f"rdmakperf run send_lat {pair.server_control} -s 2:1k -n 300 "
                               f"--warmup 0 --timeout {TIMEOUT} --format json")
    await_traffic(pair.client)
    pair.server.power_off()
    statuses = [r["status"] for r in document(client.wait(TIMEOUT + SLACK), 4)["results"]]
    assert len(statuses) > 1 and statuses == ["ok"] * (len(statuses) - 1) + ["error"]


@pytest.mark.slow
def test_a_kernel_without_ipv6(kernel):
    guest = Guest(kernel, "--append", "ipv6.disable=1", "--net", "siw")
    try:
        server = guest.start("rdmakperf serve --once")
        passing(guest, "send_lat localhost -n 5", 2)
        assert server.wait().status == 0
    finally:
        guest.close()
