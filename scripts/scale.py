#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""scale.py [RANKS...]: what setting a flood up costs a rank; see Documentation/clusters.md.

Each rank is a process with a loopback address of its own, on the null back end, and
sends one message to each peer. Times are CPU times, since the ranks share this machine.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
PROGRAM = str(REPO / "build/rdmakperf")
MORE_ROUNDS = 32
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    ms: float
    mib: float


class Rank:
    """A shell forks it and leaves it to us, as it would inherit our own peak memory."""

    def __init__(self, log: Path, *arguments: str) -> None:
        self._log = log
        self._pid = int(subprocess.check_output(
            ["sh", "-c", '"$@" >/dev/null 2>"$0" & echo $!', log, PROGRAM, *arguments]))
        atexit.register(self._kill)

    def cost(self) -> Cost:
        _, status, usage = os.wait4(self._pid, 0)
        self._pid = 0
        if status:
            sys.exit(self._log.read_text())
        return Cost(1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024)

    def _kill(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGTERM)


def flood(ranks: int, rounds: int) -> tuple[Cost, Cost]:
    """Rank 0's cost, and the median of the others'."""
    hosts = [f"127.1.{rank // 250}.{1 + rank % 250}" for rank in range(1, ranks)]
    with socket.create_server((hosts[0], 0)) as free:
        port = str(free.getsockname()[1])
    with tempfile.TemporaryDirectory() as logs:
        servers = [Rank(Path(logs, host), "serve", "--once", "--bind", host, "-p", port)
                   for host in hosts]
        first = Rank(Path(logs, "client"), "run", "flood_p", *hosts, "-p", port, "--backend",
                     "null", "-n", "1", "--warmup", "0", "--rounds", str(rounds),
                     "--timeout", "60").cost()
        others = [server.cost() for server in servers]
    return first, Cost(statistics.median(cost.ms for cost in others),
                       statistics.median(cost.mib for cost in others))


def main() -> None:
    subprocess.run(["make", "-s", "-C", REPO, "cli"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    print("| Ranks | Another rank: a round | peak memory | Rank 0: a round | one-round command "
          "| peak memory |\n|---|---|---|---|---|---|")
    for ranks in map(int, sys.argv[1:] or ["16", "64", "256", "512", "1000"]):
        first, other = flood(ranks, 1)
        first_later, other_later = flood(ranks, 1 + MORE_ROUNDS)
        print(f"| {ranks} | {(other_later.ms - other.ms) / MORE_ROUNDS:.1f} ms "
              f"| {other.mib:.1f} MiB | {(first_later.ms - first.ms) / MORE_ROUNDS:.1f} ms "
              f"| {first.ms:.0f} ms | {first.mib:.1f} MiB |", flush=True)


if __name__ == "__main__":
    main()
