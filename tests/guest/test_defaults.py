# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a run with default settings asks of its device, and how long a timed one takes."""

import contextlib
import itertools
import re

import pytest

from product import (BACKENDS, SLACK, document, each_backend, impair, one_kernel, packets, passing,
                     results, restore_link_after)

ENDS = "-d rxe0:rxe1"
TRACING = "/sys/kernel/debug/tracing"
REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC = 2, 4, 8
RELAXED_ORDERING = 1 << 20
QP_ACCESS_FLAGS = 8

# The debug kernel has no kprobes.
with_kprobes = pytest.mark.kernels("6.12")


@contextlib.contextmanager
def kprobe(guest, definition):
    """Yields a function that returns the arguments of the calls since it was last called."""
    def calls():
        trace = guest.check(f"cat {TRACING}/trace; : >{TRACING}/trace")
        return [tuple(int(value, 16) for value in re.findall(r"=(0x\w+)", line))
                for line in trace.splitlines() if " spy: " in line]

    guest.check(f"cd {TRACING} && echo 'p:spy {definition}' >kprobe_events && "
                "echo 1 >events/kprobes/spy/enable")
    try:
        yield calls
    finally:
        guest.check(f"cd {TRACING}; echo 0 >events/kprobes/spy/enable; : >kprobe_events; : >trace")


@with_kprobes
@pytest.mark.parametrize("options", ["", "-R"])
def test_a_qp_grants_only_what_its_test_needs(guest, options):
    needs = {"send_bw": 0, "write_bw": REMOTE_WRITE, "read_bw": REMOTE_READ,
             "fadd_bw": REMOTE_ATOMIC, "io_write_bw": REMOTE_READ}
    # The QP, the mask, and qp_access_flags in struct ib_qp_attr.
    with kprobe(guest, "rxe_modify_qp qp=$arg1 mask=$arg3:x32 access=+32($arg2):x32") as calls:
        for (test, right), backend in itertools.product(needs.items(), BACKENDS):
            results(guest, f"run {test} --backend {backend} -s 8 -n 2 --warmup 0 {options}")
            granted = [(qp, access) for qp, mask, access in calls() if mask & QP_ACCESS_FLAGS]
            # rdma_cm grants more at first, so only a QP's last setting counts.
            assert set(dict(granted).values()) == {0, right}


@with_kprobes
def test_polled_memory_has_no_relaxed_ordering(guest):
    with kprobe(guest, "rxe_reg_user_mr access=$arg5:x32") as calls:
        for test, relaxed in (("write_lat", 0), ("write_imm_lat", RELAXED_ORDERING)):
            results(guest, f"run {test} --backend verbs -s 4k -n 2")
            sinks = [access for access, in calls() if access & REMOTE_WRITE]
            assert [access & RELAXED_ORDERING for access in sinks] == [relaxed] * 2


@with_kprobes
def test_rdma_cm_keeps_the_ports_traffic_class_unless_one_is_given(guest):
    classes = (104, 0, 32)
    port = "/sys/kernel/config/rdma_cm/rxe0"
    guest.check("modprobe configfs; mountpoint /sys/kernel/config || "
                f"mount -t configfs none /sys/kernel/config; mkdir {port}; "
                f"echo {classes[0]} >{port}/ports/1/default_roce_tos")
    # grh.traffic_class in the path of struct ib_qp_attr, when the mask has IB_QP_AV.
    try:
        with kprobe(guest, "rxe_modify_qp mask=$arg3:x32 tclass=+94($arg2):x8") as calls:
            for option, expected in zip(("", "-T 0", "-T 32"), classes):
                passing(guest, f"send_lat -R -n 2 {option}", 2)
                assert [tclass for mask, tclass in calls() if mask & 0x80] == [expected] * 4
    finally:
        guest.check(f"echo 0 >{port}/ports/1/default_roce_tos; rmdir {port}")


@pytest.fixture
def link(bridged):
    yield from restore_link_after(bridged)


@one_kernel
def test_a_timed_run_does_not_fill_a_queue_that_would_take_long_to_drain(link):
    """The link takes 61 messages a second, and a full queue would take 17 s."""
    impair(link, "rate 8mbit")
    found = passing(link, f"write_bw {ENDS} -s 16k -t 1024 -b -D 0.2 -u 22 --warmup 4", 2)
    for result in found:
        assert all(end["messages"] < 128 for end in result["endpoints"])


@one_kernel
def test_a_timed_run_cuts_a_slow_warm_up_short(link):
    """A round trip takes 0.1 s, and each sends a message and an acknowledgement."""
    impair(link, "delay 50ms")
    for test, backend in zip(("send_imm_lat", "tag_lat"), BACKENDS):
        before = packets(link)
        [result] = results(link, f"run {test} {ENDS} --backend {backend} --verify -D 0.2 "
                                 "-u 22")
        assert packets(link) - before < result["spec"]["warmup"] == 128
        both_ways = 2 * result["messages"]
        assert result["checked"] == dict(immediates=both_ways, payloads=both_ways, errors=0)
    # Without --verify, each end that takes data still checks its last payload.
    for options, checked in (("io_write_lat -u 22", 1), ("send_lat -c UD", 2)):
        [result] = results(link, f"run {options} {ENDS} -D 0.2")
        assert result["checked"]["payloads"] == checked


@one_kernel
@each_backend
def test_a_stopped_process_is_reported(guest, backend):
    run = guest.start(f"rdmakperf run send_bw --backend {backend} -s 64 -D 0 --interval 50ms "
                      "--format json")
    while " on " not in run.stderr():
        assert run.running()
    guest.check(f"kill -STOP {run.pid}; sleep 1; kill -CONT {run.pid}; kill -INT {run.pid}")
    saved = document(run.wait(SLACK), 130)
    assert saved["results"][0]["endpoints"][0]["stopped_ns"] >= 0.9e9
    assert "was stopped for" in "".join(saved["warnings"])
