# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs that are cut short, and machines that lack the module or the privilege."""

import signal

import pytest

from product import (AS_NOBODY, SLACK, assert_idle, await_traffic, error_lines, document,
                     each_backend, one_kernel)

RELOAD = "insmod $RDMAKPERF_KO"


def start(guest, backend, tests="send_lat"):
    run = guest.start(f"rdmakperf run {tests} --backend {backend} -s 64 -D 60 --format json")
    await_traffic(guest)
    return run


@each_backend
def test_an_interrupt_prints_what_was_measured(guest, backend):
    run = start(guest, backend)
    run.signal("INT")
    [result] = document(run.wait(SLACK), 128 + signal.SIGINT)["results"]
    assert result["status"] == "interrupted" and result["latency_ns"]["p50"] > 0
    assert sum(count for _, count in result["histogram"]) == result["messages"] > 0
    assert_idle(guest)


def test_rmmod_works_straight_after_a_kill(guest):
    run = start(guest, "kernel", "write_bw")
    guest.check(f"kill -KILL {run.pid}; rmmod rdmakperf && {RELOAD}")
    assert_idle(guest)


@pytest.mark.smoke
def test_a_kill_leaves_nothing_behind(guest):
    start(guest, "kernel", "read_bw").signal("KILL")
    assert_idle(guest)


@pytest.mark.smoke
def test_rmmod_ends_a_run(guest):
    run = start(guest, "kernel")
    guest.check("rmmod rdmakperf", timeout=SLACK)
    try:
        assert "module was unloaded" in document(run.wait(SLACK), 4)["reason"]
        assert_idle(guest)
    finally:
        guest.check(RELOAD)


@each_backend
@pytest.mark.parametrize("tests", ["send_lat", "write_bw -R"])
def test_removing_the_device_ends_a_run(guest, backend, tests):
    run = start(guest, backend, tests)
    guest.check("rdma link delete rxe0", timeout=SLACK)
    try:
        assert "rxe0 was removed" in document(run.wait(SLACK), 4)["reason"]
        nothing = document(guest.run("rdmakperf compare --format json"), 3)
        assert "no RDMA device" in nothing["reason"]
    finally:
        guest.check("rdma link add rxe0 type rxe netdev dummy0")


def assert_only_user_results(guest, program, hint):
    ended = guest.run(f"{program} compare send_lat,write_bw -s 8 -n 5 --rounds 1 --format json")
    assert [r["status"] for r in document(ended)["results"]] == ["ok", "unsupported"] * 2
    assert hint in ended.stderr and len(error_lines(ended)) == 1
    assert guest.run(f"{program} run send_lat").status == 3
    assert guest.run(f"{program} compare send_lat -n 5 --rounds 1 --backend verbs,kernel"
                     ).status == 3


@one_kernel
def test_without_the_module(guest):
    guest.check("rmmod rdmakperf")
    try:
        assert_only_user_results(guest, "rdmakperf", "modprobe rdmakperf")
    finally:
        guest.check(RELOAD)


def test_without_the_privilege(guest):
    assert_only_user_results(guest, AS_NOBODY, "run as root")


@one_kernel
def test_a_saved_result_survives_a_killed_run_and_a_full_disk_is_reported(guest):
    guest.check("echo precious >/tmp/kept")
    run = guest.start("rdmakperf run send_lat -D 60 --output /tmp/kept")
    await_traffic(guest)
    run.signal("KILL")
    assert guest.check("cat /tmp/kept") == "precious\n"
    ended = guest.run("rdmakperf run send_lat -n 5 --output /dev/full")
    assert ended.status == 4 and "No space" in ended.stderr and "send_lat" in ended.stdout
