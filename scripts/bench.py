#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""rdmakperf beside its peers, as Markdown. Documentation/figures.md has the method."""

import argparse
import json
import math
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/lib"))

import nvme  # noqa: E402
from lab import REPO, Guest  # noqa: E402
from instructions import per_message  # noqa: E402

Metrics = dict[str, float]
# A figure, our runner and the peer's.
Row = tuple[str, str, str]

# What each guest runs unless --part says otherwise. "exact" is 6.12 in the exact lab.
PARTS = {"exact": ["worlds", "sleeping", "verify", "nvme"],
         "6.12": ["latency", "rate", "ucx-latency", "ucx-rate", "overhead", "own"],
         "6.1": ["latency", "rate", "ucx-latency", "own"]}

# perftest prints zeros when its clock calibration fails, which emulation provokes.
ATTEMPTS = 5

CONFIDENCE = 0.9
RATIO = "ratio: median (interval)"
PERFTEST = "-d rxe0 -x 1 -F"
UCX = ("env UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_UD_VERBS_ETH_DGID_CHECK=n "
       "ucx_perftest")

# The flags of each runner. "matched" waits, posts and signals as perftest does on rxe, and
# "as UCX" waits, posts and polls as its rc_verbs does.
RUNNERS = {
    "perftest": "",
    "perftest, tuned": "-N -l 32 -Q 32",
    "perftest, sleeping": "-e",
    "ucx": "",
    "ucx, sleeping": "-E sleep -l",
    "verbs": "--backend verbs",
    "verbs, sleeping": "--backend verbs --poll event",
    "verbs, matched": "--backend verbs --poll spin -l 1 -Q 1 -I 0 --use-old-post-send",
    "verbs, as UCX": "--backend verbs --poll spin --use-old-post-send",
    "kernel": "--backend kernel",
    "kernel, sleeping": "--backend kernel --poll event",
}


@dataclass(frozen=True)
class Scenario:
    test: str
    size: int
    count: int
    rows: list[Row]
    peer_test: str = ""  # if its name is not ours
    flags: str = ""  # that make our test do the peer's work


LATENCY = [("p50", "verbs", "perftest"), ("p50", "verbs, matched", "perftest"),
           ("p50", "kernel", "perftest"), ("p99", "verbs", "perftest")]
RATE = [("rate", "verbs", "perftest"), ("rate", "verbs", "perftest, tuned"),
        ("rate", "kernel", "perftest")]
BANDWIDTH = [("rate", "verbs", "perftest"), ("rate", "verbs, matched", "perftest"),
             ("rate", "kernel", "perftest")]
LATENCY_SCENES = [Scenario("send_lat", 8, 1500, LATENCY), Scenario("write_lat", 8, 1500, LATENCY)]
RATE_SCENES = [
    Scenario("send_bw", 64, 9600, RATE),
    Scenario("write_bw", 64, 9600, RATE),
    Scenario("write_bw", 65536, 400, BANDWIDTH),
]

# The exact lab has one CPU, on which a tool that spins would hold up the provider and its peer.
SLEEPING_SCENES = [
    Scenario("send_bw", 64, 8192, [("rate", "verbs, sleeping", "perftest, sleeping")]),
    Scenario("read_lat", 8, 1024, [("p50", "verbs, sleeping", "perftest, sleeping"),
                                   ("p50", "verbs, sleeping", "ucx, sleeping")], "ucp_get"),
]
WORLDS_LATENCY = [("p50", "kernel", "verbs"), ("p50", "kernel, sleeping", "verbs, sleeping")]
WORLDS_SCENES = [
    Scenario("send_lat", 8, 1024, WORLDS_LATENCY),
    Scenario("read_lat", 8, 1024, WORLDS_LATENCY),
    Scenario("write_bw", 64, 8192, [("rate", "kernel", "verbs")]),
    Scenario("write_bw", 65536, 64, [("rate", "kernel", "verbs")]),
]

UCX_LATENCY = [("p50", "verbs, as UCX", "ucx"), ("p50", "verbs", "ucx"), ("mean", "verbs", "ucx")]
UCX_RATE = [("rate", "verbs", "ucx")]
UCX_LATENCY_SCENES = [
    Scenario("write_lat", 8, 600, UCX_LATENCY, "ucp_put_lat"),
    Scenario("read_lat", 8, 600, UCX_LATENCY, "ucp_get"),
    Scenario("fadd_lat", 8, 600, UCX_LATENCY, "ucp_fadd"),
    Scenario("swap_lat", 8, 600, UCX_LATENCY, "ucp_swap"),
    Scenario("cswap_lat", 8, 600, UCX_LATENCY, "ucp_cswap"),
    Scenario("tag_lat", 8, 600, UCX_LATENCY),
    Scenario("tag_sync_lat", 8, 600, UCX_LATENCY),
    Scenario("stream_lat", 8, 600, UCX_LATENCY),
]
UCX_RATE_SCENES = [
    Scenario("write_bw", 8, 4000, UCX_RATE, "ucp_put_bw"),
    Scenario("read_bw", 8, 4000, UCX_RATE, "ucp_get -O 32"),
    Scenario("add_bw", 8, 4000, UCX_RATE, "ucp_add", "--shared-word"),
    Scenario("tag_bw", 8, 4000, UCX_RATE),
    Scenario("tag_bw", 65536, 200, UCX_RATE),
    Scenario("tag_sync_bw", 8, 4000, UCX_RATE),
    Scenario("stream_bw", 8, 4000, UCX_RATE),
    Scenario("stream_bw", 65536, 200, UCX_RATE),
]

# A test, the plain one whose bandwidth it should come near, and what both are given.
OVERHEADS = [
    ("flood_putnbi --no-self", "write_bw -b", "-s 64k -n 200"),
    ("io_read_bw", "write_bw", "-s 128k -n 200"),
    ("write_bw --sendmem host --recvmem host", "write_bw", "-s 16M -n 4"),
]


def table(*headings: str) -> None:
    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def rounded(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2f}"


@cache
def client_cpu(guest: Guest) -> int:
    """The server has CPU 0, which in the exact lab is the only one."""
    return int(guest.check("nproc")) - 1


@cache
def is_exact(guest: Guest) -> bool:
    return "lab.instruction_clock" in guest.check("cat /proc/cmdline")


def shown(guest: Guest, figure: str, value: float) -> str:
    """A rate is in messages a second, and any other figure in microseconds."""
    if is_exact(guest):
        return f"{1e9 / value if figure == 'rate' else 1e3 * value:.0f} insn"
    return rounded(value) + ("/s" if figure == "rate" else " us")


def ours(guest: Guest, arguments: str) -> Any:
    return json.loads(guest.check(f"rdmakperf {arguments} --format json", timeout=900))


def run_perftest(guest: Guest, scenario: Scenario, flags: str) -> Metrics:
    command = f"ib_{scenario.test} {PERFTEST} -s {scenario.size} -n {scenario.count} {flags}"
    for _ in range(ATTEMPTS):
        server = guest.start(f"taskset -c 0 {command}")
        guest.wait_until("ss -ltn | grep -q :18515")
        client = guest.run(f"taskset -c {client_cpu(guest)} {command} 127.0.0.1", timeout=600)
        server.wait()
        for words in map(str.split, client.stdout.splitlines()):
            if words[:2] != [str(scenario.size), str(scenario.count)]:
                continue
            if 0 < float(words[4]) < math.inf:
                return ({"p50": float(words[4]), "p99": float(words[7])} if len(words) > 5
                        else {"rate": float(words[4]) * 1e6})
    raise RuntimeError(f"{command} gave no figure:\n{client.stdout}{client.stderr}")


def run_ucx(guest: Guest, scenario: Scenario, flags: str) -> Metrics:
    """Two sleeping processes never finish connecting in the exact lab, so -l connects one."""
    server = None if "-l" in flags.split() else guest.start(f"{UCX} -c 0")
    if server:
        guest.wait_until("ss -ltn | grep -q :13337")
    printed = guest.check(
        f"{UCX} -c {client_cpu(guest)} {'127.0.0.1' if server else ''} "
        f"-t {scenario.peer_test or scenario.test} "
        f"-s {scenario.size} -n {scenario.count} -w {min(128, scenario.count // 10)} -f {flags}",
        timeout=600)
    if server:
        server.wait()
    words = next(words for words in map(str.split, printed.splitlines())
                 if words[:1] == [str(scenario.count)])
    return {"p50": float(words[1]), "mean": float(words[3]), "rate": float(words[-1])}


def run_ours(guest: Guest, arguments: str) -> Metrics:
    [result] = ours(guest, f"run {arguments} --cpu {client_cpu(guest)},0")["results"]
    latencies = {name: ns / 1000 for name, ns in result.get("latency_ns", {}).items()}
    return {"rate": result["messages_per_s"], **latencies}


def run(guest: Guest, scenario: Scenario, runner: str) -> Metrics:
    if runner.startswith("ucx"):
        return run_ucx(guest, scenario, RUNNERS[runner])
    if runner.startswith("perftest"):
        return run_perftest(guest, scenario, RUNNERS[runner])
    return run_ours(guest, f"{scenario.test} -s {scenario.size} -n {scenario.count} "
                           f"{scenario.flags} "
                           f"{RUNNERS[runner]}")


def median_interval(values: list[float]) -> tuple[float, float]:
    """The sign test's, which assumes no distribution. With few values it is their range."""
    count = len(values)
    cut = max((cut for cut in range(count // 2)
               if 2 * sum(math.comb(count, below) for below in range(cut + 1))
               <= (1 - CONFIDENCE) * 2 ** count), default=0)
    return sorted(values)[cut], sorted(values)[-1 - cut]


def show_rows(guest: Guest, title: str, rows: list[Row], measure: Callable[[str], Metrics],
              rounds: int) -> None:
    runs: dict[str, list[Metrics]] = {name: [] for _, *names in rows for name in names}
    shuffler = random.Random(title)
    for _ in range(rounds):
        for runner in shuffler.sample(list(runs), len(runs)):
            runs[runner].append(measure(runner))

    for figure, *runners in rows:
        mine, theirs = ([each[figure] for each in runs[runner]] for runner in runners)
        ratios = [a / b for a, b in zip(mine, theirs)]
        low, high = median_interval(ratios)
        digits = 3 if is_exact(guest) else 2
        row(title, figure,
            *(f"{runner}: {shown(guest, figure, statistics.median(values))}"
              for runner, values in zip(runners, (mine, theirs))),
            f"{statistics.median(ratios):.{digits}f}"
            + (f" ({low:.{digits}f} to {high:.{digits}f})" if rounds > 1 else ""))


def show_scenarios(scenarios: list[Scenario], guest: Guest, rounds: int) -> None:
    table("test", "figure", "ours", "peer", RATIO)
    for scenario in scenarios:
        show_rows(guest, f"{scenario.test}, {scenario.size} B", scenario.rows,
                  partial(run, guest, scenario), rounds)


def show_overheads(guest: Guest, rounds: int) -> None:
    table("back end and flags", "figure", "test", "beside", RATIO)
    for test, plain, flags in OVERHEADS:
        for backend in ("verbs", "kernel"):
            show_rows(guest, f"{backend}, {flags}", [("rate", test, plain)],
                      lambda words: run_ours(guest, f"{words} {flags} --backend {backend}"), rounds)


def show_verify(guest: Guest, _rounds: int) -> None:
    """The queues are alike with and without it, so the rest of the work is too."""
    table("instructions that --verify adds to a send", "verbs", "kernel")
    for size, count in ((4096, 1024), (65536, 64)):
        flags = f"send_bw -s {size} -n {count} -t 16 -r 64"
        added = (1e9 / run_ours(guest, f"{flags} --backend {backend} --verify")["rate"]
                 - 1e9 / run_ours(guest, f"{flags} --backend {backend}")["rate"]
                 for backend in ("verbs", "kernel"))
        row(f"{size} B", *map(rounded, added))


def show_nvme(guest: Guest, _rounds: int) -> None:
    """fio's latency leaves out its work between two I/Os, and ours leaves out nothing."""
    table("instructions for each I/O, at both ends", "rdmakperf", "fio over nvme-rdma", "ratio")
    with nvme.connected(guest, "dummy0"):
        for direction in ("read", "write"):
            for size, count in (("4k", 200), ("128k", 40)):
                [job] = json.loads(guest.check(nvme.fio(direction, size, count)))["jobs"]
                theirs = job[direction]["lat_ns"]["mean"]
                mine = 1e9 / run_ours(guest, f"io_{direction}_lat {nvme.OPTIONS} -s {size} "
                                             f"-n {count} --warmup 4")["rate"]
                row(f"{direction}, {size}", rounded(mine), rounded(theirs), f"{mine / theirs:.2f}")


def show_worlds(guest: Guest, rounds: int) -> None:
    show_scenarios(WORLDS_SCENES, guest, rounds)
    table("instructions for each message, with the null device and the clock", "null",
          "kernel-null")
    for test in ("write_bw", "send_imm_bw", "send_lat"):
        rates = (run_ours(guest, f"{test} -s 64 -n 100000 --poll spin --backend {backend}")["rate"]
                 for backend in ("null", "kernel-null"))
        row(test, *(f"{1e9 / rate:.1f}" for rate in rates))


def peak_kib(guest: Guest, command: str) -> int:
    return int(guest.run(f"/usr/bin/time -f %M {command}").stderr.split()[-1])


def free_kib(guest: Guest) -> int:
    """With the pages that wait on each CPU's own list, which MemFree leaves out."""
    zones = guest.check("grep -E 'pages free|count:' /proc/zoneinfo")
    return 4 * sum(int(line.split()[-1]) for line in zones.splitlines())


def show_memory(guest: Guest) -> None:
    """With 8-byte messages, so that next to none of it is buffers."""
    short, long = (peak_kib(guest, f"rdmakperf run send_lat --backend verbs -D {seconds}")
                   for seconds in (0.5, 5))
    row("peak memory of the CLI with both ends on verbs", f"{short} KiB")
    row("the same in a run ten times as long, over that", f"{long / short:.2f}")

    before = free_kib(guest)
    running = guest.start("rdmakperf run send_lat --backend kernel -D 0")
    guest.wait_until("[ $(rdma resource show qp | grep -c 'RC state RTS') = 2 ]")
    row("fall in free memory with both ends in the kernel, the CLI included",
        f"{before - free_kib(guest)} KiB")
    running.signal("INT")
    running.wait()


def show_setup(guest: Guest) -> None:
    for backend in ("verbs", "kernel"):
        few, many = (min(guest.run(f"rdmakperf run write_bw --backend {backend} -s 8 -n 1 "
                                   f"--warmup 0 -q {qps}").seconds for _ in range(2))
                     for qps in (100, 1000))
        row(f"a whole run of one message on {backend}, -q 1000 over -q 100", f"{many / few:.1f}")


def show_false_winners(guest: Guest) -> None:
    count = 20
    saved = ours(guest, f"compare {','.join(['send_lat'] * count)} --backend verbs,verbs -n 100 "
                        "--warmup 20 --rounds 6")
    winners = sum(each["verdict"] in ("better", "worse") for each in saved["comparisons"])
    row("comparisons of verbs with itself that name a winner", f"{winners} of {count}")


def show_own(guest: Guest, _rounds: int) -> None:
    table("measure", "value")
    for show in (show_memory, show_setup, show_false_winners):
        show(guest)


SHOWS: dict[str, Callable[[Guest, int], None]] = {
    "worlds": show_worlds,
    "sleeping": partial(show_scenarios, SLEEPING_SCENES),
    "verify": show_verify,
    "nvme": show_nvme,
    "latency": partial(show_scenarios, LATENCY_SCENES),
    "rate": partial(show_scenarios, RATE_SCENES),
    "ucx-latency": partial(show_scenarios, UCX_LATENCY_SCENES),
    "ucx-rate": partial(show_scenarios, UCX_RATE_SCENES),
    "overhead": show_overheads,
    "own": show_own,
}


def bench_guest(place: str, rounds: int, parts: list[str]) -> None:
    exact = place == "exact"
    guest = Guest("6.12", "--exact") if exact else Guest(place)
    try:
        print(f"\n## Soft-RoCE in {'the exact lab' if exact else 'a QEMU guest'}, "
              f"Linux {guest.check('uname -r').strip()}")
        for part in parts:
            start = time.monotonic()
            SHOWS[part](guest, 1 if exact else rounds)
            print(f"bench: {part} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        guest.shut_down()
    finally:
        guest.close()


def bench_host() -> None:
    print("\n## The engine, on the host")
    table("instructions for each message", "client", "server")
    for test in ("write_bw", "send_imm_bw", "send_lat", "send_imm_lat", "write_lat"):
        row(test, *(f"{count:.1f}" for count in per_message(str(REPO / "build/rdmakperf"), test)))
    print(flush=True)
    subprocess.run([REPO / "build/payload-bench"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["host", *PARTS], action="append", help="only here")
    parser.add_argument("--rounds", type=int, default=5,
                        help="by the clock; the exact lab needs only one")
    parser.add_argument("--part", choices=SHOWS, action="append",
                        help="only this, in guests; without it, 6.1 leaves some out")
    options = parser.parse_args()
    for place in options.only or ["host"] * (not options.part) + list(PARTS):
        if place == "host":
            bench_host()
            continue
        # A part runs only by the clock that it was made for.
        parts = [part for part in options.part or PARTS[place]
                 if (part in PARTS["exact"]) == (place == "exact")]
        if parts:
            bench_guest(place, options.rounds, parts)


if __name__ == "__main__":
    main()
