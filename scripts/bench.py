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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent / "e2e"))

from guest import REPO, Guest  # noqa: E402
from instructions import per_message  # noqa: E402

Figures = dict[str, float]

PARTS = ["latency", "rate", "ucx", "own"]

# perftest prints zeros when its clock calibration fails, which emulation provokes.
ATTEMPTS = 5
PERFTEST = "-d rxe0 -x 1 -F"
UCX = ("env UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_UD_VERBS_ETH_DGID_CHECK=n "
       "ucx_perftest")

# The flags of each runner. "matched" waits, posts and signals as perftest does on rxe.
RUNNERS = {
    "perftest": "",
    "perftest, tuned": "-N -l 32 -Q 32",
    "verbs": "--backend verbs",
    "verbs, matched": "--backend verbs --poll spin -l 1 -Q 1 -I 0 --use-old-post-send",
    "verbs, spinning": "--backend verbs --poll spin",
    "verbs, write_bw -b": "--backend verbs -b",
    "kernel": "--backend kernel",
}


@dataclass(frozen=True)
class Scene:
    test: str
    size: int
    count: int
    # Each row is a figure, our runner and the peer's.
    rows: list[tuple[str, str, str]]
    peer_test: str = ""  # if its name is not ours
    flags: str = ""


LATENCY = [("p50", "verbs", "perftest"), ("p50", "verbs, matched", "perftest"),
           ("p50", "kernel", "perftest"), ("p99", "verbs", "perftest")]
RATE = [("rate", "verbs", "perftest"), ("rate", "verbs", "perftest, tuned"),
        ("rate", "kernel", "perftest")]
BANDWIDTH = [("rate", "verbs", "perftest"), ("rate", "verbs, matched", "perftest"),
             ("rate", "kernel", "perftest")]
SCENES = [
    Scene("send_lat", 8, 1500, LATENCY),
    Scene("write_lat", 8, 1500, LATENCY),
    Scene("send_bw", 64, 9600, RATE),
    Scene("write_bw", 64, 9600, RATE),
    Scene("write_bw", 65536, 400, BANDWIDTH),
]

UCX_LATENCY = [("p50", "verbs", "ucx"), ("p50", "verbs, spinning", "ucx")]
UCX_RATE = [("rate", "verbs", "ucx")]
UCX_SCENES = [
    Scene("write_lat", 8, 600, UCX_LATENCY, "ucp_put_lat"),
    Scene("read_lat", 8, 600, UCX_LATENCY, "ucp_get"),
    Scene("fadd_lat", 8, 600, UCX_LATENCY, "ucp_fadd"),
    Scene("swap_lat", 8, 600, UCX_LATENCY, "ucp_swap"),
    Scene("cswap_lat", 8, 600, UCX_LATENCY, "ucp_cswap"),
    Scene("tag_lat", 8, 600, UCX_LATENCY),
    Scene("tag_sync_lat", 8, 600, UCX_LATENCY),
    Scene("stream_lat", 8, 600, UCX_LATENCY),
    Scene("write_bw", 8, 4000, UCX_RATE, "ucp_put_bw"),
    Scene("read_bw", 8, 4000, UCX_RATE, "ucp_get -O 32"),
    Scene("add_bw", 8, 4000, UCX_RATE, "ucp_add"),
    Scene("tag_bw", 8, 4000, UCX_RATE),
    Scene("tag_bw", 65536, 200, UCX_RATE),
    Scene("tag_sync_bw", 8, 4000, UCX_RATE),
    Scene("stream_bw", 8, 4000, UCX_RATE),
    Scene("stream_bw", 65536, 200, UCX_RATE),
    Scene("flood_putnbi", 65536, 200, [("rate", "verbs", "verbs, write_bw -b")], "write_bw",
          "--no-self"),
]


def table(*headings: str) -> None:
    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def ours(guest: Guest, arguments: str) -> Any:
    return json.loads(guest.check(f"rdmakperf {arguments} --format json", timeout=900))


def run_perftest(guest: Guest, scene: Scene, flags: str) -> Figures:
    command = f"ib_{scene.test} {PERFTEST} -s {scene.size} -n {scene.count} {flags}"
    for _ in range(ATTEMPTS):
        server = guest.start(f"taskset -c 0 {command}")
        guest.wait_until("ss -ltn | grep -q :18515")
        client = guest.run(f"taskset -c 1 {command} 127.0.0.1", timeout=600)
        server.wait()
        for words in map(str.split, client.stdout.splitlines()):
            if words[:2] != [str(scene.size), str(scene.count)]:
                continue
            if 0 < float(words[4]) < math.inf:
                return ({"p50": float(words[4]), "p99": float(words[7])} if len(words) > 5
                        else {"rate": float(words[4]) * 1e6})
    raise RuntimeError(f"{command} gave no figure:\n{client.stdout}{client.stderr}")


def run_ucx(guest: Guest, scene: Scene) -> Figures:
    server = guest.start(f"{UCX} -c 0")
    guest.wait_until("ss -ltn | grep -q :13337")
    printed = guest.check(
        f"{UCX} -c 1 127.0.0.1 -t {scene.peer_test or scene.test} -s {scene.size} "
        f"-n {scene.count} -w {min(128, scene.count // 10)} -f", timeout=600)
    server.wait()
    words = next(words for words in map(str.split, printed.splitlines())
                 if words[:1] == [str(scene.count)])
    return {"p50": float(words[1]), "rate": float(words[-1])}


def run(guest: Guest, scene: Scene, runner: str) -> Figures:
    if runner == "ucx":
        return run_ucx(guest, scene)
    if runner.startswith("perftest"):
        return run_perftest(guest, scene, RUNNERS[runner])
    test = scene.peer_test if runner.endswith(" -b") else scene.test
    [result] = ours(guest, f"run {test} -s {scene.size} -n {scene.count} --cpu 1,0 "
                           f"{scene.flags} {RUNNERS[runner]}")["results"]
    latencies = {name: ns / 1000 for name, ns in result.get("latency_ns", {}).items()}
    return {"rate": result["messages_per_s"], **latencies}


def show_scene(guest: Guest, scene: Scene, rounds: int, shuffler: random.Random) -> None:
    runs: dict[str, list[Figures]] = {name: [] for _, *names in scene.rows for name in names}
    for _ in range(rounds):
        for runner in shuffler.sample(list(runs), len(runs)):
            runs[runner].append(run(guest, scene, runner))

    for figure, *runners in scene.rows:
        mine, theirs = ([each[figure] for each in runs[runner]] for runner in runners)
        ratios = [a / b for a, b in zip(mine, theirs)]
        unit = "/s" if figure == "rate" else " us"
        row(f"{scene.test}, {scene.size} B", figure,
            *(f"{runner}: {statistics.median(values):.0f}{unit}"
              for runner, values in zip(runners, (mine, theirs))),
            f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def show_null(guest: Guest) -> None:
    saved = ours(guest, "compare write_bw,send_imm_bw,send_lat --backend null,kernel-null -s 64 "
                        "-D 50ms")
    for comparison in saved["comparisons"]:
        user, kernel = (saved["results"][comparison[key]] for key in ("baseline_id", "result_id"))
        row(f"time for each {comparison['test']} message, kernel-null over null",
            f"{user['messages_per_s'] / kernel['messages_per_s']:.2f}")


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


def bench_guest(kernel: str, rounds: int, parts: list[str]) -> None:
    scenes = {"latency": [scene for scene in SCENES if scene.rows is LATENCY],
              "rate": [scene for scene in SCENES if scene.rows is not LATENCY], "ucx": UCX_SCENES}
    guest = Guest(kernel)
    try:
        print(f"\n## Soft-RoCE in a QEMU guest, Linux {guest.check('uname -r').strip()}")
        shuffler = random.Random(1)
        for part in parts:
            if part == "own":
                table("measure", "value")
                for show in (show_null, show_memory, show_setup, show_false_winners):
                    show(guest)
                continue
            table("test", "figure", "ours", "peer", "ratio: median (range)")
            for scene in scenes[part]:
                show_scene(guest, scene, rounds, shuffler)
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
    parser.add_argument("--only", choices=["host", "6.1", "6.12"], action="append")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--part", choices=PARTS, action="append", help="in guests, only this")
    options = parser.parse_args()
    for part in options.only or ["host", "6.1", "6.12"]:
        if part == "host":
            bench_host()
        else:
            bench_guest(part, options.rounds, options.part or PARTS)


if __name__ == "__main__":
    main()
