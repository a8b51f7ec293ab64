# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Floods on Soft-RoCE: ranks as threads, on three hosts and under mpirun."""

import contextlib
import re
import signal

import pytest

from product import (FLOODS, MAX_MEMORY, MPIRUN, SLACK, TIMEOUT, assert_idle, await_traffic,
                     check_flood, document, each_backend, one_kernel, passing, results)

WORLDS = "--backend kernel,verbs,kernel:verbs"
SERVERS = "192.0.2.2 192.0.2.3"

# Three guests may share fewer cores, so one can stand still for longer than a QP retries.
LONG_TIMEOUTS = "--qp-timeout 17"


@pytest.fixture
def raised_memory_limit(guest):
    """1,024 QPs take more than a quarter of the RAM that KASAN leaves."""
    if guest.kernel == "debug":
        guest.check(f"echo 512 >{MAX_MEMORY}")
    yield
    guest.check(f"echo 0 >{MAX_MEMORY}")


@one_kernel
@pytest.mark.usefixtures("raised_memory_limit")
@pytest.mark.parametrize("tests, count", [
    ("flood_putnbi", 3), pytest.param(FLOODS, 18, marks=pytest.mark.slow)], ids=["one", "all"])
def test_16_ranks_of_4_lanes(guest, tests, count):
    for result in passing(guest, f"{tests} {WORLDS} --ranks 16 --lanes 4 -s 8 -n 2 --warmup 1 "
                                 "--verify --timeout 60 --qp-timeout 20", count):
        check_flood(result, 16, 8)
        assert result["checked"]["payloads"] >= result["messages"]
    assert_idle(guest)


@one_kernel
def test_wrong_data_names_the_pair(guest):
    found = results(guest, f"compare flood_put,flood_get {WORLDS} --rounds 1 --ranks 3 "
                           "-s 64 -n 3 --warmup 1 --inject payload:1", 1)
    assert len(found) == 6
    for result in found:
        error = result["error"]
        assert result["status"] == "failed" and error["rank"] != error["peer_rank"]
        assert re.match(rf"rank {error['rank']}: .* with rank {error['peer_rank']}",
                        result["reason"])


@one_kernel
def test_ranks_on_one_machine_may_not_take_all_its_memory(guest):
    [result] = results(guest, "run flood_put --backend verbs --ranks 8 -s 24M", 4)
    assert "the test needs 3074 MiB, and a run may have two thirds of RAM" in result["reason"]


@one_kernel
def test_under_mpirun(guest):
    ended = guest.run(f"{MPIRUN} -n 3 rdmakperf compare flood_putnbi,flood_g {WORLDS} -s 8 -n 5 "
                      "--warmup 1 --rounds 1 --verify --timeout 60 --format json")
    found = document(ended)["results"]
    assert [end["backend"] for end in found[-1]["endpoints"]] == ["kernel", "verbs", "verbs"]
    for result in found:
        check_flood(result, 3, 5)


@one_kernel
def test_each_variant_has_its_own_device_and_mtu(bridged):
    bridged.check("ip link set veth1 mtu 1500")
    try:
        line = "compare write_bw -s 4k -n 5 --warmup 0 --rounds 1"
        table = bridged.check(f"rdmakperf {line} -d kernel=rxe1,rxe0")
        for words in ("Server of kernel: lab-bridge, rxe1", "MTU 4096 (kernel: 1024)",
                      "The devices differ", "device is rxe1, and rxe0 for the baseline"):
            assert words in table
        found = results(bridged, f"{line} -d verbs=rxe9")
        assert [result["status"] for result in found] == ["unsupported", "ok"]
    finally:
        bridged.check("ip link set veth1 mtu 9000")


def serve(trio):
    servers = [guest.start("rdmakperf serve --once") for guest in trio[1:]]
    for guest in trio[1:]:
        guest.wait_until("ss -ltn | grep -q :18520")
    return servers


@contextlib.contextmanager
def dropping(guest, match):
    guest.check("nft 'add table inet t; add chain inet t in { type filter hook input priority 0; "
                f"}}; add rule inet t in udp dport 4791 {match} drop'")
    try:
        yield
    finally:
        guest.check("nft flush ruleset")


@one_kernel
def test_three_hosts(trio):
    servers = serve(trio)
    for result in passing(trio[0], f"flood_put,flood_getnbi {SERVERS} {WORLDS} -s 5000 -n 4 "
                                   f"--warmup 1 --verify {LONG_TIMEOUTS}", 6):
        check_flood(result, 3, 4)
        assert [(end["host"], end["gid"]) for end in result["endpoints"]] == [
            (i, f"198.51.100.{i + 1}") for i in range(3)]
    assert [server.wait(SLACK).status for server in servers] == [0, 0]


@one_kernel
@pytest.mark.parametrize("backend", [
    "kernel", pytest.param("verbs", marks=pytest.mark.slow),
    pytest.param("verbs:kernel", marks=pytest.mark.slow)])
def test_a_killed_rank_ends_the_others(trio, backend):
    servers = serve(trio)
    client = trio[0].start(f"rdmakperf run flood_put {SERVERS} --backend {backend} -s 64 -D 60 "
                           f"{LONG_TIMEOUTS}")
    await_traffic(trio[2])
    assert client.running(), client.stderr()
    trio[2].check(f"kill -KILL $(pgrep -P {servers[1].pid})")
    for guest, process in zip(trio, (client, servers[0])):
        ended = process.wait(TIMEOUT + SLACK)
        assert ended.status == 4 and "rank 2 at 192.0.2.3 closed" in ended.stderr
        assert_idle(guest)


@one_kernel
@pytest.mark.parametrize("backend", ["kernel", pytest.param("verbs", marks=pytest.mark.slow)])
def test_two_senders_into_a_lossy_receiver_and_one_is_interrupted(trio, backend):
    with dropping(trio[0], "numgen random mod 100 0"):
        servers = serve(trio)
        client = trio[0].start(f"rdmakperf run flood_putnbi {SERVERS} --backend {backend} -s 64 "
                               f"-t 8 -D 60 --no-self {LONG_TIMEOUTS}")
        await_traffic(trio[0])
        servers[0].signal("INT")
        for process in (client, servers[1]):
            ended = process.wait(TIMEOUT + SLACK)
            assert ended.status == 4 and "rank 1 at 192.0.2.2 was interrupted" in ended.stderr
        assert servers[0].wait(SLACK).status == 128 + signal.SIGINT
    for guest in trio:
        assert_idle(guest)


@pytest.mark.slow
@one_kernel
@each_backend
def test_no_path_between_two_servers_names_them(trio, backend):
    with dropping(trio[2], "ip saddr 198.51.100.2"):
        serve(trio)
        [result] = results(trio[0], f"run flood_put {SERVERS} --backend {backend}", 4)
    assert re.search(r"no RDMA path at all from rank [12]'s .* to rank [12]'s", result["reason"])
    assert result["dead_pairs"] == [{"from": 1, "to": 2}, {"from": 2, "to": 1}]
    assert [port["rank"] for port in result["suspect_ports"]] == [1, 2]


@pytest.mark.slow
@one_kernel
def test_mpirun_across_hosts(trio):
    in_place_of_ssh = 'exec 3<>/dev/tcp/$1/2222; shift; echo "$*; exit" >&3; cat <&3'
    for guest in trio:
        guest.check(f"echo '#!/bin/bash\n{in_place_of_ssh}' >/tmp/rsh; chmod +x /tmp/rsh")
        guest.start("busybox nc -ll -p 2222 -e sh")
        guest.wait_until("ss -ltn | grep -q :2222")
    saved = document(trio[0].run(
        f"{MPIRUN} --mca plm_rsh_agent /tmp/rsh --mca plm_rsh_no_tree_spawn 1 --mca "
        "oob_tcp_if_include eth0 -H 192.0.2.1:2,192.0.2.2:1,192.0.2.3:1 -n 4 rdmakperf run "
        "flood_put -s 64 -n 5 --warmup 1 --verify --timeout 60 --format json"))
    check_flood(saved["results"][0], 4, 5)
    assert [end["host"] for end in saved["results"][0]["endpoints"]] == [0, 0, 1, 2]
