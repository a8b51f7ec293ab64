# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Costs, profiles and the regression gate, in the guest whose clock counts instructions."""

import re
import shutil

import pytest

from commands import make, output
from lab import REPO
from product import document, results
from schema import validated

ENDS = "-d rxe0:rxe1"
FAKE_PMU = "build/fake_pmu.so"
RXE = REPO / "build/rxe"

# The copy of rxe is built for this kernel, and nothing here depends on its version.
pytestmark = pytest.mark.kernels("6.12")


@pytest.fixture(scope="module")
def fake_pmu():
    output("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", FAKE_PMU,
           "tests/guest/preload/fake_pmu.c")
    return FAKE_PMU


def proc_stat(text):
    rows = {row[0]: [int(word) for word in row[1:]] for row in map(str.split, text.splitlines())}
    user, nice, system, _, _, irq, softirq = (1e7 * ticks for ticks in rows["cpu"][:7])
    return {"user_ns": user + nice, "system_ns": system + irq, "softirq_ns": softirq,
            "context_switches": rows["ctxt"][0], "softirqs": rows["softirq"][0],
            "interrupts": rows["intr"][0]}


def test_costs_agree_with_proc_and_the_pmu(fake_pmu, exact):
    exact.check(f"cat /proc/stat >/tmp/before; LD_PRELOAD={fake_pmu} rdmakperf run send_lat {ENDS} "
                "--backend verbs -n 4000 --warmup 0 --output /tmp/r; cat /proc/stat >/tmp/after")
    before, after = (proc_stat(exact.check(f"cat /tmp/{name}")) for name in ("before", "after"))
    [result] = validated(exact.check("cat /tmp/r"))["results"]
    [cost] = result["cost_per_message"]
    for key in before:
        # /proc also has the start of the process, the set-up, and the shell.
        slack = 6e7 if key.endswith("_ns") else 1000
        whole = after[key] - before[key]
        assert 0.95 * whole - slack <= cost[key] * 4000 <= whole, key
    # The one CPU is never idle, and most of the work is rxe's, on other threads.
    assert cost["cpu_ns"] == pytest.approx(1e9 / result["messages_per_s"], rel=0.1)
    assert cost["cpu_ns"] > 2 * result["endpoints"][0]["cpu_ns_per_message"]["thread"]
    assert cost["cycles"] == pytest.approx(1e9 / result["messages_per_s"], rel=0.01)
    assert cost["instructions"] == pytest.approx(cost["context_switches"], rel=0.01)
    assert not cost["other_work"]


@pytest.mark.parametrize("host", ["", "127.0.0.1"])
def test_costs_leave_out_the_warm_up(exact, host):
    exact.start("rdmakperf serve --bind 127.0.0.1")
    exact.wait_until("ss -ltn | grep -q :18520")
    cold, warm = (results(exact, f"compare send_lat {host} {ENDS} --poll event -n 100 --rounds 1 "
                                 f"--warmup {count}") for count in (2, 300))
    for a, b in zip(cold, warm, strict=True):
        assert len(a["cost_per_message"]) == (2 if host else 1)
        for x, y in zip(a["cost_per_message"], b["cost_per_message"], strict=True):
            assert 2 < x["context_switches"] == pytest.approx(y["context_switches"], rel=0.1)
            # A few ticks are no measurement, and there is no PMU.
            assert x["user_ns"] is None and "cycles" not in x and not x["other_work"]


def test_other_work_is_named(exact):
    table = exact.check("dd if=/dev/zero of=/dev/null & "
                        f"rdmakperf run write_bw {ENDS} -s 64 -n 2000 --poll event; kill $!")
    assert "Other work, such as dd, ran on" in table


def test_the_profile_finds_the_system_call_and_disturbs_no_result(exact, cli, tmp_path):
    line = f"rdmakperf compare send_lat {ENDS} -n 100 --rounds 3 --seed 1 --format json"
    plain, profiled = (document(exact.run(f"{line} {option}", timeout=300))["results"]
                       for option in ("", "--profile --explain --output /tmp/r"))
    assert [r["messages"] for r in profiled] == [300, 300]
    assert [r["latency_ns"]["p50"] for r in profiled] == pytest.approx(
        [r["latency_ns"]["p50"] for r in plain], rel=0.005)
    for result in profiled:
        assert sum(entry["ns_per_message"] for entry in result["profile"]) == pytest.approx(
            1e9 / result["messages_per_s"], rel=0.05)
    user, kernel = ({entry["symbol"] for entry in r["profile"]} for r in profiled)
    assert "ib_uverbs_post_send" in user - kernel and "rxe_requester" in user & kernel

    (tmp_path / "r").write_text(exact.check("cat /tmp/r"))
    table = cli(f"report {tmp_path}/r").stdout
    assert re.search(r"^(ib_uverbs_\w+|do_syscall_64) .*  -\d", table, re.M)
    assert re.search(r"^context switches +\d", table, re.M)


def test_a_perf_that_fails_keeps_the_results(exact):
    ended = exact.run("mkdir -p /tmp/broken; cd /tmp/broken; "
                      r"printf '#!/bin/sh\necho too old >&2; exit 1\n' >perf; chmod +x perf; "
                      f"PATH=$PWD:$PATH rdmakperf run send_lat {ENDS} -n 5 --profile --format json")
    ran = document(ended, 4)
    assert "too old" in ran["reason"] and ran["results"][0]["messages"] == 5
    assert "too old" in ended.stderr


@pytest.fixture(scope="module")
def slow_rxe():
    """Builds rxe as it is, and with 300 more instructions for each packet that it sends."""
    source = REPO / output("scripts/kernel", "source", "6.12") / "drivers/infiniband/sw/rxe"
    headers = output("scripts/kernel", "headers", "6.12")
    shutil.copytree(source, RXE, dirs_exist_ok=True)
    text = (source / "rxe_net.c").read_text()
    call = "\trxe_icrc_generate(skb, pkt);\n"
    assert text.count(call) == 1
    slowed = text.replace(call, '\tasm volatile(".rept 300; nop; .endr");\n' + call)
    for name, code in (("before", text), ("after", slowed)):
        (RXE / "rxe_net.c").write_text(code)
        make("-C", headers, f"M={RXE}", "CONFIG_RDMA_RXE=m", "modules")
        output("strip", "--strip-debug", "-o", RXE / f"{name}.ko", RXE / "rdma_rxe.ko")


def load_rxe(guest, command):
    guest.check(f"set -e; rdma link delete rxe0; rdma link delete rxe1; rmmod rdma_rxe; {command}; "
                "for n in 0 1; do rdma link add rxe$n type rxe netdev veth$n; done")
    # A new device numbers its QPs and MRs from the start; see scripts/guest/run.
    guest.check("for n in 0 1; do rdmakperf run reg_lat --backend verbs -d rxe$n -q 32 -n 128 "
                "--timeout 3600; done", timeout=300)


@pytest.mark.slow
def test_the_gate_catches_a_slower_driver_and_never_the_same_one(slow_rxe, exact, cli, tmp_path):
    def measure(name, options=""):
        (tmp_path / name).write_text(exact.check(
            f"rdmakperf run write_bw -d rxe0 -s 64 --rounds 6 --format json {options}", 300))
        return cli(f"report {tmp_path}/before {tmp_path}/{name} --fail-on-regression")

    try:
        load_rxe(exact, f"insmod {RXE}/before.ko")
        measure("before", "--profile")
        again = [measure("again") for _ in range(20)]
        load_rxe(exact, f"insmod {RXE}/after.ko")
        slower = measure("after", "--profile")
    finally:
        load_rxe(exact, "modprobe rdma_rxe")
    assert [ended.stderr for ended in again if ended.status] == []
    assert slower.status == 1 and "1 worse beyond doubt" in slower.stderr
    assert "rxe_xmit_packet rose most" in slower.stderr
