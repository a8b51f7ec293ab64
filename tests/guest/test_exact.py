# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Tight bounds on times, in the guest whose clock counts instructions and not the host's load."""

import contextlib

import pytest

from lab import Guest
from product import (assert_idle, await_traffic, document, each_backend, impair, one_kernel,
                     passing, results, restore_link_after)

ENDS = "-d rxe0:rxe1"
TIMEOUT = 3


@pytest.fixture
def link(exact):
    yield from restore_link_after(exact)


@one_kernel
def test_delay_shows_as_half_or_whole_round_trips(link):
    impair(link, "delay 5ms")
    for result in passing(link, f"send_lat,read_lat {ENDS} -n 5 --warmup 1", 4):
        floor, kind = (10e6, "round_trip") if "read" in result["test"] else (5e6, "half_round_trip")
        assert result["latency_kind"] == kind
        assert floor <= result["latency_ns"]["min"] <= result["latency_ns"]["p50"] < 1.1 * floor


@one_kernel
def test_two_saved_runs_recover_an_added_delay(link):
    for delay in (10, 20):
        impair(link, f"delay {delay}ms")
        link.check(f"rdmakperf run send_lat {ENDS} -n 5 --warmup 1 --rounds 6 --poll event "
                   f"--output /tmp/{delay}")
    compared = document(link.run("rdmakperf report /tmp/10 /tmp/20 --format json"))
    near, far = (result["latency_ns"]["p50"] for result in compared["results"])
    assert far - near == pytest.approx(10e6, rel=0.02)
    assert compared["comparisons"][0]["verdict"] == "worse"


@one_kernel
def test_cpu_cost_is_given_for_both_ends(exact):
    for result in passing(exact, f"write_bw {ENDS} -s 1k -D 0.15 --warmup 0", 2):
        client, server = (end["cpu_ns_per_message"] for end in result["endpoints"])
        elapsed = 1e9 / result["messages_per_s"]
        # The target of a write sleeps, and the one processor is never idle.
        assert 0 < 10 * server["thread"] < client["thread"] < elapsed
        # The machine's time comes in ticks of 10 ms.
        assert client["machine"] == pytest.approx(elapsed, rel=0.25)


@each_backend
@pytest.mark.parametrize("fault", ["ip link set port1 down",
                                   "tc qdisc add dev port1 root netem loss 100%"])
def test_a_link_that_dies_mid_run(link, backend, fault):
    """The QP runs out of retries well before the time-out."""
    # A port that goes down loses its ARP entries. An ACK that is sent just then waits 3 s for an
    # ARP reply, and rxe does not destroy a QP while one of its packets is queued.
    link.check("ip neigh replace 198.51.100.1 dev veth1 nud permanent "
               "lladdr $(</sys/class/net/veth0/address)")
    run = link.start(f"rdmakperf run write_bw {ENDS} --backend {backend} -s 1k -D 60 "
                     f"--timeout {TIMEOUT} --poll event --format json")
    await_traffic(link)
    link.check(fault)
    reason = document(run.wait(TIMEOUT), 4)["reason"]
    for words in ("while measuring", "transport retry counter exceeded", "check the link",
                  "at the server", "retry_exceeded_err +"):
        assert words in reason
    assert_idle(link)


@one_kernel
@pytest.mark.parametrize("test", ["write_bw", "send_imm_bw", "send_lat", "write_lat"])
def test_instructions_for_each_message_in_the_module(exact, test):
    """test_null.py bounds the count in user space. In the module it may be little more."""
    user, kernel = (results(exact, f"run {test} --backend {backend} -s 64 -n 20000")[0]
                    for backend in ("null", "kernel-null"))
    assert 1 < user["messages_per_s"] <= 1.1 * kernel["messages_per_s"]


@one_kernel
def test_results_are_labelled_and_the_defaults_count_messages(exact):
    ended = exact.run("rdmakperf run write_bw,send_lat -d rxe0 -s 64k --output /tmp/exact.json")
    assert "The clock counts instructions" in ended.stdout and "kinsn" in ended.stdout
    saved = document(exact.run("rdmakperf report /tmp/exact.json --format json"))
    assert [(host["instruction_clock"], host["scheduling"]) for host in saved["hosts"]] == [
        (True, "")]
    assert [result["messages"] for result in saved["results"]] == [256, 32]
    for result in saved["results"]:
        assert result["instruction_clock"]
        assert (result["spec"]["poll"], result["spec"]["duration_ns"]) == ("yield", 0)


def instructions(guest):
    """The figure that a comparison uses, for small messages, whose scheduling matters most."""
    found = {}
    for tests, poll in (("send_lat,read_lat,write_bw", "yield"), ("read_lat,send_bw", "event")):
        for result in passing(guest, f"{tests} -d rxe0 -s 64 --poll {poll}",
                              2 * len(tests.split(","))):
            found[result["test"], result["backend"], poll] = (
                result["latency_ns"]["p50"] if "latency_ns" in result
                else 1e9 / result["messages_per_s"])
    return found


@pytest.mark.kernels("6.12")
def test_two_boots_agree_whatever_ran_before(exact):
    """One guest is fresh. The other has run other tests, and shares the host with a boot."""
    exact.check("rdmakperf run write_bw -d rxe0 -q 70 -s 64 -n 4 --backend kernel && "
                "rdmakperf run io_read_bw,flood_put,tag_lat -d rxe0 -n 8 --backend verbs && "
                "rdmakperf run send_lat -d rxe0 -n 3 --warmup 0 --poll spin")
    with contextlib.closing(Guest(exact.kernel, "--exact", "--net", "bridge")) as fresh:
        used = instructions(exact)
        assert used == pytest.approx(instructions(fresh), rel=0.005)
        fresh.shut_down()
