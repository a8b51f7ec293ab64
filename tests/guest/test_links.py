# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Faulty and slow links, between two devices in one guest."""

import pytest

from product import (SLACK, await_traffic, document, each_backend, impair, one_kernel, passing,
                     results, restore_link_after)

ENDS = "-d rxe0:rxe1"


@pytest.fixture
def link(bridged):
    yield from restore_link_after(bridged)


def test_a_cold_neighbour_cache(link):
    for backend in ("kernel", "verbs"):
        link.check("ip neigh flush all")
        [result] = results(link, f"run write_lat {ENDS} -n 5 --backend {backend}")
        assert [end["gid"] for end in result["endpoints"]] == ["198.51.100.1", "198.51.100.2"]


@one_kernel
@each_backend
def test_total_loss_on_ud_is_a_stall_that_names_the_qp(link, backend):
    run = link.start(f"rdmakperf run send_bw {ENDS} -c UD --backend {backend} -s 64 -D 60 "
                     "--timeout 2 --format json")
    await_traffic(link)
    impair(link, "loss 100%")
    assert "no progress for 2 s | QP 0: " in document(run.wait(2 + SLACK), 4)["reason"]


def test_some_loss_is_survived_and_shown(link):
    impair(link, "loss 1%")
    ended = link.run(f"rdmakperf compare send_imm_bw,read_bw {ENDS} --rounds 1 --verify -s 2k "
                     "-n 600 -t 8 --output /tmp/saved.json", timeout=300)
    assert ended.status == 0, ended.stderr
    for result in document(link.run("cat /tmp/saved.json"))["results"]:
        assert result["checked"]["payloads"] == 600
        label = result["backend"].replace("verbs", "user (libibverbs)")
        assert f"{result['test']} 2 KiB on {label}: retransmits" in ended.stdout


@one_kernel
@pytest.mark.parametrize("options, count", [
    ("send_bw,send_imm_bw,send_imm_lat -c UD", 6),
    ("send_bw -c UC -s 3k -m 1024 --verify -b", 2),
    # In one packet: rxe takes nothing more after a UC write whose end was lost.
    ("write_bw -c UC -s 1k --verify", 2),
    ("write_lat -c UC -q 2", 2)])
def test_lost_messages_are_counted(link, options, count):
    impair(link, "loss 8%")
    for result in passing(link, f"{options} {ENDS} -n 200 -r 16 --warmup 5", count):
        spec = result["spec"]
        assert result["lost"] > 0
        sent = 200 * spec["qps"] * (1 + spec["bidirectional"])
        assert result["messages"] + result["lost"] == sent


@one_kernel
@each_backend
def test_a_low_path_mtu_is_distinguished_from_no_path(link, backend):
    link.check("ip link set port1 mtu 1500")
    [result] = results(link, f"run send_lat {ENDS} --backend {backend}", 4)
    assert "small packets pass" in result["reason"] and "use -m 1024" in result["reason"]
    results(link, f"run send_bw {ENDS} --backend {backend} -m 1024 -n 2 --warmup 0")

    impair(link, "loss 100%")
    [result] = results(link, f"run send_lat {ENDS} --backend {backend}", 4)
    assert "no RDMA path at all" in result["reason"]


@one_kernel
def test_a_port_that_is_down_or_has_a_low_mtu(link):
    link.check("ip link set port1 down")
    link.wait_until("rdma link show rxe1/1 | grep DOWN")
    [result] = results(link, f"run send_lat {ENDS}", 4)
    assert "rxe1 port 1, but it is not active" in result["reason"]
    link.check("ip link set port1 up; ip link set veth1 mtu 1500")
    try:
        link.wait_until("rdma link show rxe1/1 | grep ACTIVE")
        assert results(link, f"run send_lat {ENDS} -n 1")[0]["spec"]["mtu"] == 1024
        assert "the limit is 1024" in results(link, f"run send_lat {ENDS} -m 2048", 3)[0]["reason"]
    finally:
        link.check("ip link set veth1 mtu 9000")


@one_kernel
@each_backend
def test_a_dip_shows_in_the_intervals_and_in_paced_latency(link, backend):
    run = link.start(f"rdmakperf run write_bw {ENDS} --backend {backend} -s 64 --rate 200 -D 0 "
                     "--interval 0.25 -u 18 --format json")
    while run.stderr().count(" on ") < 2:
        assert run.running()
    impair(link, "loss 100%")
    link.check("sleep 1; tc qdisc del dev port0 root; tc qdisc del dev port1 root; sleep 2")
    run.signal("INT")
    [result] = document(run.wait(SLACK), 130)["results"]
    assert sum(interval["messages"] for interval in result["intervals"]) == result["messages"]
    assert result["worst_interval"]["messages"] == 0
    # Not just the 128 in flight: every message that fell due in that second has waited.
    assert result["latency_ns"]["max"] >= 1e9
    assert sum(count for ns, count in result["histogram"] if ns > 0.1e9) >= 170


@one_kernel
def test_bandwidth_never_exceeds_the_link(link):
    impair(link, "rate 20mbit")
    for options in ("-c RC -u 18", "-c UC"):
        for result in passing(link, f"send_bw {ENDS} {options} -s 128k -n 3 --warmup 0", 2):
            assert 8 * result["bytes_per_s"] <= 20e6
