# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Storage-shaped I/O, registration alone, and the ways of waiting."""

import pytest

import nvme
from product import (MIXED, SLACK, assert_idle, await_traffic, document, each_backend, one_kernel,
                     packets, passing, results)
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
    "--invalidate local", "--registration once", "--srq -q 3 --verify", "--srq -q 2 -R -r 1",
    "--registration copy --split 4k --verify", "--in-capsule 9k --verify"])
def test_ways_of_doing_io(guest, options):
    for result in passing(guest, f"io_read_bw,io_write_bw -s 9k {FEW} {options}", 4):
        assert result["checked"]["payloads"] > 0


def test_a_mix_between_the_worlds(guest):
    for result in passing(guest, f"io_rw_bw {MIXED} -s 4k {FEW} -n 40 --rwmixread 75 --verify "
                                 "--in-capsule 4k", 2):
        assert result["checked"]["payloads"] == result["reads"] + result["writes"] == 40
        assert result["reads"] > result["writes"] > 0
        assert result["iops"] == result["messages_per_s"] and result["latency_kind"] == "at_depth"


@one_kernel
def test_an_io_beyond_one_registration_is_split(guest):
    [result] = passing(guest, f"io_write_lat --backend kernel -s 8M -n 1 --warmup 0 --verify "
                              f"{NO_RETRANSMIT}", 1)
    assert 0 < result["spec"]["split"] < result["size"]


@one_kernel
@pytest.mark.parametrize("options", ["", "-R"])
def test_the_set_up_is_timed(guest, options):
    for result in passing(guest, f"write_bw {FEW} -s 8 {options}", 2):
        assert min(result["setup_ns"].values()) > 0


@one_kernel
def test_vectors_and_handlers_are_reported(guest):
    user, kernel = passing(guest, f"send_lat {FEW} --poll event --cpu 1,0", 2)
    for result in user, kernel:
        assert [end["comp_vectors"] for end in result["endpoints"]] == [[1], [0]]
    assert all(end["handler_cpus"] for end in kernel["endpoints"])


TRACING = "/sys/kernel/tracing"
# These are called as often for each I/O. The others only must be called, by both or by neither.
COUNTED = ["ib_mr_pool_get", "ib_mr_pool_put", "ib_map_mr_sg", "rdma_rw_ctx_init",
           "rdma_rw_ctx_wrs", "rdma_rw_ctx_post", "rdma_rw_ctx_destroy", "rxe_post_send"]
CALLED = ["ib_poll_handler", "ib_cq_poll_work"]


@pytest.fixture
def probed(guest):
    guest.check(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
    guest.check(f"for name in {' '.join(COUNTED + CALLED)}; do echo p:$name $name; done "
                f">{TRACING}/kprobe_events && echo 1 >{TRACING}/events/kprobes/enable")
    yield guest
    guest.check(f"echo 0 >{TRACING}/events/kprobes/enable; : >{TRACING}/kprobe_events")


def count_calls(guest, command):
    def counts():
        lines = guest.check(f"cat {TRACING}/kprobe_profile").splitlines()
        return {"packets": packets(guest),
                **{name: int(hits) for name, hits, _ in map(str.split, lines)}}

    before = counts()
    guest.check(command)
    return {name: count - before[name] for name, count in counts().items()}


def each_io(guest, command, count=40):
    """The difference of two runs leaves out what a run does only once."""
    short, long = (count_calls(guest, command(ios)) for ios in (count, 2 * count))
    each = {name: (long[name] - short[name]) / count for name in long}
    return {name: calls > 0.5 if name in CALLED else round(calls) for name, calls in each.items()}


@pytest.mark.kernels("6.12")
def test_our_io_is_that_of_nvme_rdma(probed):
    cases = [(direction, size) for direction in ("read", "write") for size in ("4k", "128k")]
    with nvme.connected(probed, "dummy0"):
        theirs = [each_io(probed, lambda count: nvme.fio(*case, count)) for case in cases]
    for (direction, size), expected in zip(cases, theirs):
        assert expected["packets"] >= 4 and expected["ib_poll_handler"]
        assert expected == each_io(probed, lambda count: (
            f"rdmakperf run io_{direction}_lat {nvme.OPTIONS} -s {size} -n {count} --warmup 0 "
            f"{NO_RETRANSMIT}")), (direction, size)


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
    ("kernel:verbs", "event"), ("kernel", "softirq"), ("kernel", "workqueue"),
    ("kernel", "direct --lkey dma")])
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


@pytest.mark.parametrize("options", ["io_write_bw --poll softirq --srq", "io_read_bw",
                                     "io_rw_bw --cq-pool --lkey dma"])
@pytest.mark.smoke
def test_io_in_flight_is_cleaned_up(guest, options):
    running = guest.start(f"rdmakperf run {options} -s 16k -t 8 -D 0 {NO_RETRANSMIT}")
    await_traffic(guest)
    running.signal("KILL")
    running.wait()
    assert_idle(guest)
    assert not guest.check("rdma resource show mr; rdma resource show srq")


@one_kernel
def test_removing_the_device_under_a_shared_cq(guest):
    running = guest.start(f"rdmakperf run io_rw_bw {nvme.OPTIONS} -s 16k -t 8 -D 0 {NO_RETRANSMIT} "
                          "--format json")
    await_traffic(guest)
    guest.check("rdma link delete rxe0", timeout=SLACK)
    try:
        assert "rxe0 was removed" in document(running.wait(SLACK), 4)["reason"]
    finally:
        guest.check("rdma link add rxe0 type rxe netdev dummy0")


def test_io_on_iwarp(siw):
    ended = siw.run(f"rdmakperf compare {IO},reg_lat {MIXED} --rounds 1 -s 70k {FEW} --verify "
                    "--format json", timeout=300)
    assert [result.get("reason") for result in document(ended)["results"]] == [None] * 10


@one_kernel
def test_the_path_of_a_ulp_on_iwarp(siw):
    passing(siw, f"send_lat,io_rw_bw {nvme.OPTIONS} -s 4k,70k {FEW} --verify", 4)


@one_kernel
@pytest.mark.parametrize("line, count", [
    (f"io_rw_bw {MIXED}", 2), ("io_rw_bw,io_write_bw --backend kernel --lkey dma", 2),
    ("tag_bw,read_bw -b --backend kernel --poll direct", 2)])
def test_sends_that_complete_before_a_read_on_siw(siw, line, count):
    passing(siw, f"{line} -s 70k -n 40 --warmup 1 -t 8 --verify", count)


@one_kernel
@pytest.mark.parametrize("test, varied, key", [
    ("send_lat", "cq-pool=off,on", "cq_pool"), ("send_lat", "lkey=mr,dma", "lkey"),
    ("io_rw_lat -s 4k", "rwmixread=20,80", "rwmixread")])
def test_a_varied_option_changes_no_other(guest, test, varied, key):
    first, second = (result["spec"] for result in passing(
        guest, f"{test} -n 9 --warmup 1 {NO_RETRANSMIT} --vary {varied}", 2))
    assert {name for name in first | second if first.get(name) != second.get(name)} == {key}
