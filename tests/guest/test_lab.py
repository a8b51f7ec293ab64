# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The lab, and the harness that drives its guests."""

from __future__ import annotations

import os
import pty
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import BOOT_TIMEOUT, SCRIPTS, Guest, Pair

LAB = str(SCRIPTS / "lab")
BARE_LAB = [LAB, "--no-module", "--net", "none", "--cpus", "1"]


def rping(server: Guest, client: Guest, address: str, source: str) -> None:
    listener = server.start(f"rping -s -a {address} -C 3 -V")
    server.wait_until("rdma resource show cm_id | grep LISTEN")
    pings = client.check(f"rping -c -I {source} -a {address} -C 3 -V -v")
    assert pings.count("ping data") == 3
    assert listener.wait().status == 0


@pytest.mark.kernels("6.12")
def test_lab_passes_streams_and_status() -> None:
    data = random.randbytes(300_000)
    lab = subprocess.run(
        [*BARE_LAB, "sh", "-c", 'cat; echo "$0" >/dev/stderr; exit 3', "a 'b"],
        input=data, capture_output=True, timeout=BOOT_TIMEOUT)
    assert (lab.returncode, lab.stderr) == (3, b"a 'b\n")
    assert lab.stdout == data


@pytest.mark.kernels("6.12")
def test_lab_gives_a_shell_and_fails_on_a_warning() -> None:
    keyboard, terminal = pty.openpty()
    lab = subprocess.Popen(["setsid", "--ctty", *BARE_LAB],
                           stdin=terminal, stdout=terminal, stderr=terminal)

    def expect(text: str, then_type: str = "") -> None:
        screen = b""
        while text.encode() not in screen:
            assert select.select([keyboard], [], [], 120)[0], screen
            screen += os.read(keyboard, 4096)
        os.write(keyboard, then_type.encode())

    try:
        expect("lab:", "sh -c 'echo $((6 * 7))nd; exec sleep 1000'\n")
        expect("42nd", "\x03")
        expect("lab:", "echo '<4>WARNING: drill' >/dev/kmsg; exit 0\n")
        expect("kernel complained")
        assert lab.wait(60) == 125
    finally:
        lab.terminate()
        lab.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.kernels("6.12")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_killed_lab_leaves_no_qemu(name: str, tmp_path: Path) -> None:
    def qemu_runs() -> bool:
        return subprocess.run(["pgrep", "-f", f"^qemu.*{tmp_path}/"],
                              stdout=subprocess.DEVNULL).returncode == 0

    lab = subprocess.Popen(
        ["env", "--default-signal=INT", f"TMPDIR={tmp_path}", *BARE_LAB,
         "sleep", "60"], stdin=subprocess.DEVNULL)
    while not qemu_runs():
        assert lab.poll() is None
        time.sleep(0.1)
    lab.send_signal(signal.Signals[name])
    assert lab.wait(10) == -signal.Signals[name]
    deadline = time.monotonic() + 5
    while qemu_runs():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.smoke
def test_kernel_is_the_chosen_one(guest: Guest, kernel: str) -> None:
    release = subprocess.check_output([SCRIPTS / "kernel", "release", kernel])
    assert guest.check("uname -r") == release.decode()


def test_run_reports_how_a_command_ended(guest: Guest) -> None:
    result = guest.run(r"printf 'é\0\n\n'; echo err >&2; sleep 0.2; exit 7")
    assert (result.status, result.stdout) == (7, "é\0\n\n")
    assert result.stderr == "err\n"
    assert result.seconds >= 0.2
    assert guest.run("kill -KILL $$").status == 128 + signal.SIGKILL
    with pytest.raises(AssertionError, match="status 1"):
        guest.check("false")


def test_timeouts_leave_the_guest_usable(guest: Guest) -> None:
    with pytest.raises(TimeoutError):
        guest.run("sleep 1001 | cat", timeout=0.5)
    with pytest.raises(TimeoutError):
        guest.wait_until("false", timeout=0.2)
    guest.wait_until("! pgrep -x sleep")


def test_a_time_out_shows_the_output_of_started_commands(guest: Guest) -> None:
    guest.start("echo no $((6 * 7)) >&2; exit 3").wait()
    guest.start("sleep 1000")
    with pytest.raises(TimeoutError, match="(?s)status 3.*no 42.*'sleep 1000' still runs"):
        guest.wait_until("false", timeout=0.2)


@pytest.mark.parametrize("command", [
    "sleep 1000", "A='b; c' sleep 1000 >/dev/null 2>&1"])
def test_started_command_takes_signals(guest: Guest, command: str) -> None:
    process = guest.start(command)
    guest.wait_until(f"grep -x sleep /proc/{process.pid}/comm", timeout=20)
    process.signal("STOP")
    assert process.running()
    process.signal("CONT")
    process.signal("INT")
    assert process.wait().status == 128 + signal.SIGINT
    assert not process.running()


def test_leftover_processes_are_killed(guest: Guest) -> None:
    process = guest.start("echo out; echo err >&2; setsid sleep 1000 & wait")
    guest.wait_until("pgrep -x sleep")
    assert (process.stdout(), process.stderr()) == ("out\n", "err\n")
    guest.kill_processes()
    assert guest.run("pgrep -x sleep").status == 1


def test_loop_carries_rdma(guest: Guest) -> None:
    rping(guest, guest, "198.51.100.1", "198.51.100.1")


def test_bridge_carries_rdma(bridged: Guest) -> None:
    counter = "cat /sys/class/infiniband/rxe1/ports/1/hw_counters/sent_pkts"
    before = int(bridged.check(counter))
    rping(bridged, bridged, "198.51.100.1", "198.51.100.2")
    assert int(bridged.check(counter)) > before


def test_siw_carries_rdma(siw: Guest) -> None:
    rping(siw, siw, "198.51.100.1", "198.51.100.1")


def test_pair_carries_rdma_after_a_pause(pair: Pair) -> None:
    ping = f"busybox ping -c 1 -W 1 {pair.server_control}"
    pair.server.pause()
    assert pair.client.run(ping).status == 1
    pair.server.resume()
    pair.client.wait_until(ping)
    rping(pair.server, pair.client, pair.server_rdma, pair.client_rdma)


@pytest.mark.kernels("6.12")
def test_an_emulated_guest_has_a_recent_qemu(guest: Guest) -> None:
    """Before 8.1, one CPU soon trips on a breakpoint that the other has removed.

    No later one is free of that race, so a test that provoked it would fail now and then.
    """
    version = re.search(r"^(\d+)\.(\d+)\.", guest.monitor("info version"), re.MULTILINE)
    assert (int(version[1]), int(version[2])) >= (8, 1) or "enabled" in guest.monitor("info kvm")
    key = "/proc/sys/kernel/sched_schedstats"
    guest.check(f"for i in $(seq 300); do echo 1 >{key}; echo 0 >{key}; done")
