# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Plans on Soft-RoCE and siw."""

import re
from xml.etree import ElementTree

from product import document, one_kernel

GOOD = "send_lat 2 arg=-n=10"


@one_kernel
def test_lines_that_ran_packed_or_emulated_say_so(siw):
    lines = ("fadd_lat 2 arg=-n=3\nsend_bw,write_bw 2 arg=-n=3 arg=-iov=8,8,8 arg=-max-sge=2\n"
             f"{GOOD}")
    siw.check(f"echo '{lines}' >/tmp/testlist")
    table = siw.check("rdmakperf plan /tmp/testlist --junit /tmp/out.xml --output /tmp/out.json")
    assert [re.findall("emulated|packed", row) for row in table.splitlines()[1:4]] == [
        ["emulated"], ["packed"], []]
    assert siw.check("rdmakperf report /tmp/out.json") == table
    [suite] = ElementTree.fromstring(siw.check("cat /tmp/out.xml"))
    assert [[found.get("name") for found in case.iter("property")] for case in suite] == [
        ["emulated"], ["packed"], []]
    assert "ok, packed" in suite[1].findtext("system-out", "")


@one_kernel
def test_a_line_runs_in_the_kernel_if_it_can_and_else_on_verbs(guest):
    smoke = document(guest.run("rdmakperf plan plans/smoke --format json", timeout=300))
    assert {(line["status"], line["backend"]) for line in smoke["lines"]} == {("ok", "kernel")}

    lines = f"{GOOD}\n{GOOD} arg=-backend=kernel\n{GOOD} arg=-inject=payload:3"
    guest.check(f"echo '{lines}' >/tmp/testlist")
    corrupted = document(guest.run("rdmakperf plan /tmp/testlist --format json"), 1)["lines"][2]
    assert (corrupted["status"], corrupted["backend"]) == ("failed", "kernel")
    # Without this capability, the module refuses a job.
    parsed = document(guest.run("setpriv --bounding-set -net_admin "
                                "rdmakperf plan /tmp/testlist --format json"), 1)
    assert [(line["status"], line["backend"], "kernel_reason" in line)
            for line in parsed["lines"]] == [
        ("ok", "verbs", True), ("unsupported", "kernel", False), ("failed", "verbs", True)]
    assert [r["backend"] for r in parsed["results"]] == ["verbs", "kernel", "verbs"]
