# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Hosts with several NICs: their rates and drivers, the choice among them, and dead links."""

import contextlib
import itertools
import re

import pytest

from product import (SLACK, assert_idle, await_traffic, check_flood, document, one_kernel, passing,
                     results)

pytestmark = one_kernel

DEVICES = "-d rxe0,rxe1,rxe2,rxe3"
SMALL = "-s 64 -n 2 --warmup 0"


@pytest.fixture
def four(bridged):
    """The bridge, with two more devices."""
    bridged.check("""set -e; for n in 2 3; do
        ip link add veth$n mtu 9000 up type veth peer name port$n
        ip link set port$n mtu 9000 master br0 up
        ip address add 198.51.100.$((n + 1))/24 dev veth$n
        rdma link add rxe$n type rxe netdev veth$n
        done""")
    await_active(bridged)
    yield bridged
    bridged.kill_processes()
    bridged.check("""for n in 2 3; do rdma link del rxe$n; ip link del veth$n; done
        ip link set port0 master br0 up; ip link set port1 master br0 up; ip neigh flush all""")
    await_active(bridged)


def await_active(guest):
    guest.wait_until("! rdma link | grep -v ACTIVE")


def cut(guest, number):
    """The port stays active, but the bridge no longer forwards its packets."""
    guest.check(f"ip link set port{number} nomaster")


def check_dead(result, cut_off, suspects):
    """@cut_off has the groups of ranks that reach only each other."""
    group = {rank: index for index, ranks in enumerate(cut_off) for rank in ranks}
    assert result["status"] == "error" and result["untested_pairs"] == 0
    assert [(pair["from"], pair["to"]) for pair in result["dead_pairs"]] == [
        (a, b) for a, b in itertools.permutations(range(len(result["endpoints"])), 2)
        if group.get(a) != group.get(b)]
    assert [port["device"] for port in result["suspect_ports"]] == suspects
    assert re.findall(r"suspect: lab-bridge (\w+) port 1", result["reason"]) == suspects


def test_the_ranks_of_a_host_take_the_devices_in_turn(four):
    for result in passing(four, f"flood_put {DEVICES} --ranks 6 {SMALL}", 2):
        check_flood(result, 6, 2)
        ends = result["endpoints"]
        assert [end["device"] for end in ends] == [f"rxe{rank % 4}" for rank in range(6)]
        assert {(end["link_gbps"], end["driver"]["name"]) for end in ends} == {(10, "rdma_rxe")}
        assert "firmware" not in ends[0]["driver"] and "link_share" not in result
        assert result["dead_pairs"] == []
    [result] = results(four, "run flood_put -d rxe0,rxe9", 3)
    assert "has no RDMA device 'rxe9'" in result["reason"]


def test_a_flood_names_every_dead_pair_and_their_port(four):
    cut(four, 1)
    ended = four.run(f"rdmakperf compare flood_put {DEVICES} --ranks 6 {SMALL} "
                     "--output /tmp/dead.json")
    assert ended.status == 4 and "16 of 30 pairs of ranks are dead" in ended.stderr
    assert len(re.findall(r"1  lab-bridge rxe1 port 1 +dead +- +dead +dead +dead +ok\n",
                          ended.stdout)) == 2
    assert "suspect: lab-bridge rxe1 port 1, rank 1 (16 of 16 dead pairs)" in ended.stdout
    found = document(four.run("cat /tmp/dead.json"))["results"]
    assert [result["backend"] for result in found] == ["verbs", "kernel"]
    for result in found:
        check_dead(result, [[1, 5]], ["rxe1"])
    assert_idle(four)


def test_a_port_that_is_down_hides_no_other_dead_pair(four):
    """Rank 0 only relays here. The others connect through rdma_cm, and find no neighbour."""
    four.check("ip link set port0 down; ip neigh flush all")
    cut(four, 3)
    four.wait_until("rdma link show rxe0/1 | grep DOWN")
    [result] = results(four, f"run flood_get {DEVICES} --ranks 4 -R --backend verbs:kernel", 4)
    check_dead(result, [[0], [3]], ["rxe0", "rxe3"])
    assert "rxe0 port 1, but it is not active" in result["reason"]
    [result] = results(four, "run flood_put -d rxe1,rxe0", 4)
    check_dead(result, [[1]], ["rxe0"])
    assert_idle(four)


def test_a_link_that_dies_during_a_flood(four):
    run = four.start(f"rdmakperf run flood_put {DEVICES} --ranks 3 -s 64 -D 60 --format json")
    await_traffic(four)
    cut(four, 2)
    [result] = document(run.wait(3 * SLACK), 4)["results"]
    check_dead(result, [[2]], ["rxe2"])
    assert "while measuring" in result["reason"]


@contextlib.contextmanager
def two_nics(guest):
    """The control network gets rxe1 at 25 Gb/s, and rxe0 is at 100."""
    guest.check("""set -e; rdma link add rxe1 type rxe netdev eth0
        echo 25000 >/tmp/eth0; echo 100000 >/tmp/eth1
        for n in 0 1; do mount --bind /tmp/eth$n /sys/class/net/eth$n/speed; done""")
    try:
        yield
    finally:
        guest.kill_processes()
        guest.check("umount /sys/class/net/eth[01]/speed; nft flush ruleset; rdma link del rxe1")


def test_the_fastest_port_that_reaches_the_peer_is_chosen(pair):
    line = f"rdmakperf run write_bw {pair.server_control} {SMALL}"
    drop = ("nft 'add table inet t; add chain inet t in { type filter hook input priority 0; }; "
            "add rule inet t in iif %s udp dport 4791 drop'")
    with two_nics(pair.server), two_nics(pair.client):
        pair.server.start(f"rdmakperf serve --allow {pair.client_control}")
        pair.server.wait_until("ss -ltn | grep -q :18520")
        table = pair.client.check(line)
        assert table.count(": rxe0 port 1, 100 Gb/s, driver rdma_rxe") == 2
        assert table.count(": rxe1 port 1, 25 Gb/s (a slower path)") == 2

        pair.server.check(drop % "eth1")
        found = document(pair.client.run(f"{line} --format json"))
        assert any("no RDMA path from rxe0 port 1 to rxe0 port 1" in warning
                   for warning in found["warnings"])
        assert [(end["device"], end["passed_over"]) for end in found["results"][0]["endpoints"]] \
            == 2 * [("rxe1", [{"device": "rxe0", "port": 1, "link_gbps": 100,
                               "reason": "the probe found no RDMA path"}])]

        pair.server.check(drop % "eth0")
        reason = document(pair.client.run(f"{line} --format json"), 4)["reason"]
        assert "no RDMA path at all from rxe1" in reason and "either from rxe0" in reason
