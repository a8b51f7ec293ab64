# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Storage-shaped I/O, registration alone, and the ways of waiting."""

import pytest

from product import (MIXED, assert_idle, await_traffic, document, each_backend, one_kernel, passing,
                     results)
from schema import validated

IO = "io_read_lat,io_write_lat,io_read_bw,io_write_bw"
# When rxe retransmits, it runs the registrations in its send queue again, and breaks the QP.
# So a guest that stands still for a moment must not cause a retransmit.
NO_RETRANSMIT = "-u 22"
FEW = f"-n 9 --warmup 1 -t 4 {NO_RETRANSMIT}"


@pytest.mark.smoke
def test_io_between_the_worlds(guest):
    for result in passing(guest, f"{IO} {MIXED} -s 1,140001 {FEW} --verify", 16):
        assert (result["messages"], result["checked"]["payloads"]) == (9, 9)
        assert result["spec"]["registrar"] == {
            "kernel:verbs": "fast_reg", "verbs:kernel": "window"}[result["backend"]]


@pytest.mark.parametrize("options", [
    "--invalidate local", "--registration once", "--srq -q 3 --verify", "--srq -q 2 -R -r 1"])
def test_ways_of_doing_io(guest, options):
    for result in passing(guest, f"io_read_bw,io_write_bw -s 9k {FEW} {options}", 4):
        assert result["checked"]["payloads"] > 0


@one_kernel
def test_reg_mr_is_invalidated_locally(guest):
    for result in passing(guest, f"{IO} --backend verbs:kernel --registrar reg_mr {FEW} --verify "
                                 "-s 5k", 4):
        assert result["spec"]["invalidate"] == "local"
    [refused] = results(guest, "run io_read_lat --registrar window", 3)
    assert "fast_reg" in refused["reason"]


@one_kernel
def test_a_corrupted_io_is_found(guest):
    found = results(guest, f"compare {IO} --rounds 1 {FEW} -s 8k --inject payload:5", 1)
    assert len(found) == 2 * len(IO.split(","))
    for result in found:
        assert "message 5 on QP 0: offset 4096," in result["reason"]


def test_registration_alone(guest):
    found = passing(guest, "reg_lat -s 4k,1M -n 5 --warmup 1", 4)
    assert [result["spec"]["registrar"] for result in found] == ["reg_mr", "fast_reg"] * 2
    for result in found + passing(guest, "reg_lat --backend verbs --registrar window -n 5", 1):
        # The invalidations between the samples take the rest.
        assert result["latency_ns"]["mean"] * 5 < result["seconds"] * 1e9


@one_kernel
def test_the_breakdown_accounts_for_an_io(guest):
    for result in passing(guest, "io_write_lat --invalidate local --breakdown -n 30", 2):
        stages = result["breakdown_ns"]
        assert list(stages) == ["map", "register", "post", "wait", "invalidate"]
        assert min(stages.values()) > 0 and sum(stages.values()) < result["latency_ns"]["mean"]
    assert "invalidate" in guest.check("rdmakperf run io_read_lat --breakdown -n 3")


@pytest.mark.parametrize("backend, poll", [
    ("kernel:verbs", "event"), ("kernel", "softirq"), ("kernel", "workqueue")])
def test_every_pattern_without_polling(guest, backend, poll):
    passing(guest, "send_imm_lat,write_lat,read_lat,send_bw,tag_sync_bw,flood_put,io_write_bw,"
                   f"io_read_lat,reg_lat --backend {backend} --poll {poll} -s 9000 -n 12 -t 4 "
                   f"--warmup 1 --verify {NO_RETRANSMIT}", 9)


@one_kernel
def test_only_the_kernel_runs_in_softirq(guest):
    user, kernel = results(guest, "compare send_lat --poll softirq --rounds 1 -D 30ms")
    assert (user["status"], kernel["status"]) == ("unsupported", "ok")


@one_kernel
@each_backend
def test_a_thread_that_waits_for_events_sleeps(guest, backend):
    """Counted in switches, as CPU time would depend on the host."""
    running = guest.start(f"rdmakperf run send_lat --backend {backend} --poll event -D 0 "
                          "--format json")
    await_traffic(guest)
    thread = guest.check("ps -eLo tid,comm | awk '$2 ~ /^rdmakperf\\// { print $1; exit }'").strip()
    sleeps = int(guest.check(f"awk '/^voluntary/ {{ print $2 }}' /proc/{thread}/status"))
    running.signal("INT")
    assert validated(running.wait().stdout)["results"][0]["messages"] > 0 and sleeps > 20


@pytest.mark.parametrize("options", ["io_write_bw --poll softirq --srq", "io_read_bw"])
@pytest.mark.smoke
def test_io_in_flight_is_cleaned_up(guest, options):
    running = guest.start(f"rdmakperf run {options} -s 16k -t 8 -D 0 {NO_RETRANSMIT}")
    await_traffic(guest)
    running.signal("KILL")
    running.wait()
    assert_idle(guest)
    assert not guest.check("rdma resource show mr; rdma resource show srq")


def test_io_on_iwarp(siw):
    ended = siw.run(f"rdmakperf compare {IO},reg_lat {MIXED} --rounds 1 -s 70k {FEW} --verify "
                    "--format json", timeout=300)
    assert [result.get("reason") for result in document(ended)["results"]] == [None] * 10
