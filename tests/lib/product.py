# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running rdmakperf in a guest, and what must hold of all that it prints."""

import json
import os
import re

import pytest

from schema import validated

BACKENDS = ["verbs", "kernel"]
TESTS = [f"{op}_{kind}" for op in ("send", "send_imm", "write", "write_imm", "read")
         for kind in ("lat", "bw")]
FLOODS = ",".join(f"flood_{kind}" for kind in ("put", "putnbi", "p", "get", "getnbi", "g"))
MIXED = "--backend kernel:verbs,verbs:kernel"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none"

# What a failure may take beyond its time-out, on a busy emulated CPU. A debug kernel needs more.
SLACK = int(os.environ.get("RDMAKPERF_SLACK", 10))
# For --timeout, which also bounds a peer's set-up. A debug kernel can take over 3 s for that.
TIMEOUT = 3 * SLACK // 10
MAX_MEMORY = "/sys/module/rdmakperf/parameters/max_memory_mb"

# The checkout may be in a directory that only its owner can enter.
AS_NOBODY = ("cp -n $(command -v rdmakperf) /tmp/; "
             "exec setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/rdmakperf")

each_backend = pytest.mark.parametrize("backend", BACKENDS)
# For what no kernel version bears on.
one_kernel = pytest.mark.kernels("6.12", "debug")


def check_measurements(result):
    assert result["messages"] > 0
    rate = result["messages"] / result["seconds"]
    assert result["messages_per_s"] == pytest.approx(rate)
    assert result["bytes_per_s"] == (None if result["test"] == "reg_lat"
                                     else pytest.approx(rate * result["size"]))
    assert sum(r["messages"] for r in result["rounds"]) == result["messages"]
    spec = result["spec"]
    assert ("latency_ns" in result) == (result["test"].endswith("_lat") or spec["rate"] > 0
                                        or result["test"].startswith("io_"))
    if "latency_ns" in result:
        latency = result["latency_ns"]
        ladder = [latency[key] for key in ("min", "p50", "p90", "p99", "p999", "max")]
        assert ladder == sorted(ladder) and ladder[0] > 0
        assert sum(count for _, count in result["histogram"]) == result["messages"]
        trips = 2 if result["latency_kind"] == "half_round_trip" else 1
        if not result.get("lost") and not spec["rate"] and spec["lanes"] == 1 \
                and result["latency_kind"] not in ("registration", "at_depth"):
            total = latency["mean"] * trips * result["messages"] / 1e9
            assert total == pytest.approx(result["seconds"])


def check_flood(result, ranks, each):
    own = 0 if result["spec"]["no_self"] else each
    counts = [[own if a == b else each for b in range(ranks)] for a in range(ranks)]
    assert result["matrix"]["messages"] == counts
    assert result["messages"] == each * ranks * (ranks - 1)
    assert result.get("loopback", {}).get("messages", 0) == own * ranks
    assert [end["rank"] for end in result["endpoints"]] == list(range(ranks))
    slowest = max(end["seconds"] for end in result["endpoints"])
    assert result["seconds"] == slowest or len(result["rounds"]) > 1


def document(ended, status=0):
    assert ended.status == status, ended.stderr
    parsed = validated(ended.stdout)
    # So that no loop over the results can pass by having nothing to check.
    assert parsed["results"] or "lines" in parsed
    for index, result in enumerate(parsed["results"]):
        assert result["id"] == index
        assert bool(result.get("reason")) == (result["status"] != "ok")
        if result["status"] == "ok":
            check_measurements(result)
        if result["status"] in ("failed", "unsupported"):
            assert "messages" not in result
    return parsed


def error_lines(ended):
    """Standard error, without progress and the warnings that depend on the host's load."""
    return [line for line in ended.stderr.splitlines()
            if not re.search(r"^\[\d+/\d+] |warning: (the clock|.*did not get its CPU)", line)]


def results(guest, arguments, status=0):
    ended = guest.run(f"rdmakperf {arguments} --format json", timeout=60 * SLACK)
    return document(ended, status)["results"]


def passing(guest, arguments, count):
    """Compare in one round, and expect that many results, all of them good."""
    found = results(guest, f"compare --rounds 1 {arguments}")
    assert [r.get("reason") for r in found] == [None] * count
    return found


def remove_cgroup(guest, group):
    """Linux 6.12 frees a cgroup that has an RDMA limit too early, and crashes with its device."""
    guest.kill_processes()
    guest.check(f"for device in $(cut -d ' ' -f 1 {group}/rdma.max); do "
                f"echo $device hca_handle=max hca_object=max >{group}/rdma.max; done")
    guest.wait_until(f"rmdir {group}")


def impair(guest, how):
    """Impair the bridge's ports: rxe takes a drop in its own interface's queue for an error."""
    guest.check(f"for n in 0 1; do tc qdisc replace dev port$n root netem limit 10000 {how}; done")


def restore_link_after(guest):
    """For a fixture: lend a guest that has a bridge, and undo the faults afterwards."""
    yield guest
    if guest.alive():
        guest.check("for n in 0 1; do tc qdisc del dev port$n root; "
                    "ip link set port$n up mtu 9000; done 2>/dev/null; ip neigh flush all")


def packets(guest, device="rxe0", counter="sent_pkts"):
    listing = json.loads(guest.check(f"rdma -j statistic show link {device}/1"))
    return listing[0][counter]


def await_traffic(guest, device="rxe0"):
    """Wait until far more packets have passed than a path check and a warm-up send."""
    counters = f"/sys/class/infiniband/{device}/ports/1/hw_counters"
    total = f"$(( $(<{counters}/sent_pkts) + $(<{counters}/rcvd_pkts) ))"
    guest.wait_until(f"[ {total} -gt {int(guest.check(f'echo {total}')) + 1500} ]")


def assert_idle(guest):
    """No QP, PD or thread of a job is left."""
    guest.wait_until("! pgrep '^rdmakperf/' && ! rdma resource show pd | grep -v ib_core",
                     timeout=30)
    assert "type RC" not in guest.check("rdma resource show qp")
