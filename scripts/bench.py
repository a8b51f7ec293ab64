#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""rdmakperf beside perftest in one guest, their runs alternating.

Documentation/figures.md has the method and the current figures.
"""

import argparse
import json
import math
import random
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "e2e"))

from guest import Guest  # noqa: E402

TOOLS = ("perftest", "verbs", "kernel")
# perftest prints zeros when its clock calibration fails, which emulation provokes.
ATTEMPTS = 5


@dataclass(frozen=True)
class Case:
    test: str
    size: int
    count: int

    @property
    def is_latency(self) -> bool:
        return self.test.endswith("_lat")


CASES = [
    Case("send_lat", 8, 2000),
    Case("write_lat", 8, 2000),
    Case("read_lat", 8, 2000),
    Case("send_bw", 64, 20000),
    Case("write_bw", 64, 20000),
    Case("write_bw", 65536, 500),
]


def run_perftest(guest: Guest, case: Case) -> float:
    """The median in microseconds, or messages a second."""
    command = f"ib_{case.test} -d rxe0 -x 1 -F -s {case.size} -n {case.count}"
    for _ in range(ATTEMPTS):
        server = guest.start(f"taskset -c 0 {command}")
        guest.wait_until("ss -ltn | grep -q :18515")
        client = guest.run(f"taskset -c 1 {command} 127.0.0.1", timeout=600)
        server.wait()
        for words in map(str.split, client.stdout.splitlines()):
            if words[:2] == [str(case.size), str(case.count)] and 0 < float(words[4]) < math.inf:
                return float(words[4]) * (1 if case.is_latency else 1e6)
    raise RuntimeError(f"{command} gave no figure:\n{client.stdout}{client.stderr}")


def run_ours(guest: Guest, case: Case, backend: str) -> float:
    [result] = json.loads(guest.check(
        f"rdmakperf run {case.test} --backend {backend} -s {case.size} -n {case.count} "
        "--cpu 1,0 --format json", timeout=600))["results"]
    return float(result["latency_ns"]["p50"] / 1000 if case.is_latency else result["messages_per_s"])


def measure(guest: Guest, case: Case, rounds: int, shuffler: random.Random) -> None:
    figures: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    for _ in range(rounds):
        for tool in shuffler.sample(TOOLS, len(TOOLS)):
            figures[tool].append(run_perftest(guest, case) if tool == "perftest"
                                 else run_ours(guest, case, tool))

    cells = [f"{case.test}, {case.size} B", "median, us" if case.is_latency else "messages/s"]
    cells += [f"{statistics.median(figures[tool]):.{int(case.is_latency)}f}" for tool in TOOLS]
    for tool in TOOLS[1:]:
        ratios = [ours / theirs for ours, theirs in zip(figures[tool], figures["perftest"])]
        cells.append(f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")
    print("|", " | ".join(cells), "|", flush=True)


def peak_kib(guest: Guest, command: str) -> int:
    return int(guest.run(f"/usr/bin/time -f %M {command}").stderr.split()[-1])


def free_kib(guest: Guest) -> int:
    """With the pages that wait on each CPU's own list, which MemFree leaves out."""
    zones = guest.check("grep -E 'pages free|count:' /proc/zoneinfo")
    return 4 * sum(int(line.split()[-1]) for line in zones.splitlines())


def show_memory(guest: Guest) -> None:
    """With 8-byte messages, so that next to none of it is buffers."""
    ours = peak_kib(guest, "rdmakperf run send_lat --backend verbs")
    server = guest.start("ib_send_lat -d rxe0 -x 1 -F")
    guest.wait_until("ss -ltn | grep -q :18515")
    theirs = peak_kib(guest, "ib_send_lat -d rxe0 -x 1 -F 127.0.0.1")
    server.wait()
    print(f"\nPeak resident memory in send_lat: {ours} KiB for both ends on verbs, "
          f"{ours / theirs:.2f} of the {theirs} KiB of one perftest end.")

    before = free_kib(guest)
    run = guest.start("rdmakperf run send_lat --backend kernel -D 60")
    guest.wait_until("[ $(rdma resource show qp | grep -c 'RC state RTS') = 2 ]")
    print(f"Free memory falls by {before - free_kib(guest)} KiB with both ends in the kernel, "
          "the CLI included.")
    run.signal("INT")
    run.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", choices=["6.1", "6.12"], action="append")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    for kernel in options.kernel or ["6.1", "6.12"]:
        guest = Guest(kernel)
        try:
            print(f"\nSoft-RoCE in a QEMU guest, Linux {guest.check('uname -r').strip()}, "
                  f"perftest {guest.run('ib_send_lat -V').stdout.split()[-1]}, "
                  f"{options.rounds} rounds\n")
            print("| test | unit | perftest | verbs | kernel | verbs/perftest | kernel/perftest |")
            print("|---|---|--:|--:|--:|--:|--:|")
            shuffler = random.Random(1)
            for case in CASES:
                measure(guest, case, options.rounds, shuffler)
            show_memory(guest)
            guest.shut_down()
        finally:
            guest.close()


if __name__ == "__main__":
    main()
