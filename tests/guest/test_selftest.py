# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The selftest on Soft-RoCE and siw, and the plan for a first run."""

import re
from xml.etree import ElementTree

import pytest

from commands import output
from lab import REPO
from product import SLACK, assert_idle, document, one_kernel
from selftest import check_known_bugs, run_cases

PRELOAD = "build/hang_query_qp.so"

# On Soft-RoCE the first passes, the second is for the kernel alone, and the third fails at once.
MIXED = f"--only cq.poll,reg.pages,status.recv_length --timeout {SLACK}"


@pytest.mark.smoke
@pytest.mark.kernels("6.1", "6.12")
def test_soft_roce_has_exactly_the_bugs_in_the_manual(guest):
    passed = check_known_bugs(guest, "rxe")
    assert passed["verbs"] > 120 and passed["kernel"] > 150
    assert_idle(guest)


@pytest.mark.smoke
@pytest.mark.kernels("6.1", "6.12")
def test_siw_has_exactly_the_bugs_in_the_manual(siw):
    passed = check_known_bugs(siw, "siw")
    assert passed["verbs"] > 70 and passed["kernel"] > 100
    assert_idle(siw)


@one_kernel
def test_each_format_tells_of_a_failure_and_its_command_repeats_it(guest):
    ended = guest.run(f"rdmakperf selftest {MIXED} --junit /tmp/out.xml --output /tmp/out.json")
    assert ended.status == 1
    assert [row.split()[:3] for row in ended.stdout.splitlines()[:4]] == [
        ["case", "user", "(libibverbs)"], ["status.recv_length", "FAILED", "FAILED"],
        ["reg.pages", "unsupported", "ok"], ["cq.poll", "ok", "ok"]]
    assert re.search(r"rule: +a receive that is too short.*\n +source: +enum ib_wc_status.*\n"
                     r" +reason: +expected .* REM_INV_REQ_ERR, got \w+\n", ended.stdout)
    assert guest.run("rdmakperf report /tmp/out.json").stdout == ended.stdout

    [suite] = ElementTree.fromstring(guest.check("cat /tmp/out.xml"))
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["6", "2", "1"]

    command = re.findall("repeat: +(.*)", ended.stdout)[1]
    repeated = guest.run(f"{command} --format tap")
    assert repeated.status == 1 and repeated.stdout.splitlines()[:3] == [
        "TAP version 13", "1..1", "not ok 1 - status.recv_length on kernel"]


@one_kernel
def test_without_the_right_to_use_the_module_only_a_named_back_end_is_missed(guest):
    line = f"setpriv --bounding-set -net_admin rdmakperf selftest --only cq.poll --timeout {SLACK}"
    ended = guest.run(line)
    assert ended.status == 0 and "no case ran on kernel" in ended.stderr
    assert guest.run(f"{line} --backend verbs,kernel").status == 3


@one_kernel
@pytest.mark.slow
def test_a_verb_that_never_returns_fails_its_case_and_the_next_one_runs(guest):
    output("cc", "-shared", "-fPIC", "-o", PRELOAD, "tests/guest/preload/hang_query_qp.c")
    hung, after = run_cases(guest, "--only qp.attr.query,cq.poll --backend verbs --timeout 1",
                            f"LD_PRELOAD={PRELOAD}")
    assert hung["status"] == "failed" and "expected every verb to return" in hung["reason"]
    assert after["status"] == "ok"


@one_kernel
def test_the_first_run_goes_on_after_a_failed_case_and_leaves_one_file(guest):
    plan = (REPO / "plans/first-run").read_text()
    plan = re.sub("^selftest 1", rf"\g<0> arg=-only=cq.poll,status.recv_length "
                  f"arg=-timeout={SLACK}", plan, flags=re.M)
    plan = re.sub("^(basic|core) 2", "read_lat 2", plan, flags=re.M)
    plan = re.sub("^atomics 2", "fadd_lat 2", plan, flags=re.M)
    plan = plan.replace("=verbs,kernel", "=verbs,kernel arg=-n=10 arg=-rounds=2")
    guest.check(f"cat >/tmp/first-run <<'END'\n{plan}END")
    ended = guest.run("rdmakperf plan /tmp/first-run --output /tmp/out.json", timeout=300)
    assert ended.status == 1 and "status.recv_length failed on kernel" in ended.stdout
    assert re.search(r"^rxe0 \(software\) +1 +active", ended.stdout, re.M)

    saved = document(guest.run("cat /tmp/out.json"))
    devices, selftest, *tests = saved["lines"]
    assert {port["device"] for port in devices["devices"]} == {"rxe0"}
    assert selftest["status"] == "failed" and {line["status"] for line in tests} == {"ok"}
    assert [(case["line"], case["status"]) for case in saved["cases"]] == [
        (selftest["line"], status) for status in ("failed", "failed", "ok", "ok")]
    [comparison] = saved["comparisons"]
    assert [saved["results"][comparison[key]]["backend"]
            for key in ("baseline_id", "result_id")] == ["verbs", "kernel"]
