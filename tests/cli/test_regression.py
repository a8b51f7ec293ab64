# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""report --fail-on-regression and --explain, on saved results whose numbers are set by hand."""

import copy
import json
import re
from xml.etree import ElementTree

import pytest

from lab import REPO
from schema import validated

STEADY, NOISY = [0.999, 1, 1.001], [0.8, 1, 1.25]
GATE = "--fail-on-regression"


def saved(latency=1.0, rate=1.0, rounds=STEADY, exact=False):
    """send_lat and write_bw in the kernel, with each value a multiple of a fixed one."""
    content = json.loads((REPO / "tests/samples/schema-1.json").read_text())
    results = [r for r in content["results"]
               if r["backend"] == "kernel" and r["size"] == 8 and "flood" not in r["test"]]
    for index, result in enumerate(results):
        result.update(id=index, bytes_per_s=8e6 * rate)
        result["rounds"] = [{**result["rounds"][0], "p50_ns": 1e4 * latency * each,
                             "messages_per_s": 1e6 * rate * each} for each in rounds]
    results[0]["latency_ns"]["p50"] = 1e4 * latency
    for each in content["hosts"] + results if exact else []:
        each["instruction_clock"] = True
    return {**content, "variants": ["kernel"], "results": results, "comparisons": []}


@pytest.fixture
def report(cli, tmp_path):
    def run(a, b, options=GATE):
        for name, content in (("a", a), ("b", b)):
            (tmp_path / name).write_text(json.dumps(content))
        return cli(f"report {tmp_path}/a {tmp_path}/b {options}")

    return run


@pytest.mark.parametrize("change, option, words", [
    ({}, "", None), ({"latency": 0.5, "rate": 2}, "", None),
    ({"latency": 1.04, "rate": 0.96}, "", None),
    ({"latency": 1.06}, "", r"send_lat 8 B on b: kernel is 6\.0% worse"),
    ({"rate": 0.94}, "", r"write_bw 8 B on b: kernel is 6\.0% worse"),
    ({"latency": 1.06}, "=7", None), ({"latency": 1.04}, "=2.5%", r"above 2\.5%.*1 worse"),
    ({"latency": 1.05}, "", "1 passed, 1 too noisy"),
    ({"rounds": NOISY}, "", "0 passed, 2 too noisy"),
    ({"rounds": NOISY, "latency": 0.1, "rate": 10}, "", None),
    ({"rounds": [1]}, "", "save both runs with --rounds")])
def test_only_an_interval_within_the_margin_passes(report, change, option, words):
    ended = report(saved(), saved(**change), GATE + option)
    assert ended.status == (1 if words else 0)
    assert re.search(words or "is met", ended.stderr)


@pytest.mark.parametrize("rounds", [STEADY, [1]])
def test_exact_results_have_a_margin_of_one_percent(report, rounds):
    before = saved(rounds=rounds, exact=True)
    assert report(before, saved(latency=1.004, rounds=rounds, exact=True)).status == 0
    ended = report(before, saved(latency=1.02, rounds=rounds, exact=True))
    assert ended.status == 1 and "2.0% worse" in ended.stderr
    ended = report(before, saved(latency=1.009, rounds=rounds, exact=True))
    assert ended.status == 1 and "1 too noisy" in ended.stderr
    assert report(saved(), saved(exact=True)).status == 1


def fail(content, status):
    content["results"][0].update(status=status, reason="a reason")
    del content["results"][0]["messages"]


@pytest.mark.parametrize("edit, words", [
    (lambda c: fail(c, "failed"), "has the status failed"),
    (lambda c: fail(c, "error"), "has the status error"),
    (lambda c: fail(c, "unsupported"), "is unsupported in"),
    (lambda c: c["results"].pop(), "is missing from"),
    (lambda c: c.update(status="interrupted", reason="interrupted"), "is interrupted"),
    (lambda c: c["results"][1]["spec"].update(tx_depth=3), "the settings differ: tx_depth"),
    (lambda c: c["results"][1]["spec"].update(odp=True), "the settings differ: odp"),
    (lambda c: c["results"][1].update(packed=True), "only one of the two is packed"),
    (lambda c: c["results"][1]["endpoints"][0].update(link="none"), "moves data"),
    (lambda c: [r.update(backend="verbs") for r in c["results"]], "in the baseline")])
def test_what_failed_is_missing_or_did_other_work_never_passes(report, edit, words):
    other = saved()
    edit(other)
    for a, b in ((saved(), other), (other, saved())):
        ended = report(a, b)
        assert ended.status == 1 and words in ended.stderr


def plan(*statuses, other_line="ok"):
    status = "failed" if "failed" in statuses else "ok"
    return {**saved(), "status": status, "variants": ["plan"],
            "lines": [{"line": 1, "status": status}, {"line": 2, "status": other_line}],
            "cases": [{"name": "a_case", "backend": "kernel", "status": each, "reason": "why",
                       "line": 1} for each in statuses]}


def test_only_a_selftest_case_that_got_worse_fails_the_gate(report):
    for before, after in (("ok", "ok"), ("failed", "failed"), ("failed", "ok")):
        assert report(plan(before), plan(after)).status == 0
    for after in (plan(), plan("unsupported"), plan("failed")):
        ended = report(plan("ok"), after)
        assert ended.status == 1 and "a_case on kernel passed in a, and not in b" in ended.stderr
    ended = report(plan("unsupported"), plan("failed"))
    assert ended.status == 1 and "a_case on kernel failed in b, and not in a" in ended.stderr
    for status in ("failed", "error"):
        assert report(plan("failed"), plan("failed", other_line=status)).status == 1


def with_other_work(**changes):
    content = saved(exact=True, **changes)
    for result in content["results"]:
        result["cost_per_message"] = [{"host": 0, "other_work": True}]
    return content


def spinning(cpu_share=0.4, **changes):
    content = saved(**changes)
    for result in content["results"]:
        result["spec"]["poll"], result["seconds"] = "spin", 1
        result["endpoints"][0]["cpu_share"] = cpu_share
        result["endpoints"][1]["cpu_share"] = 1
    return content


@pytest.mark.parametrize("slowed, clean", [(with_other_work, saved(exact=True)),
                                           (spinning, spinning(cpu_share=1))])
def test_other_work_decides_nothing(report, slowed, clean):
    slow = slowed(latency=1.5, rate=0.6)
    for a, b, name in ((slow, clean, "a"), (clean, slow, "b")):
        ended = report(a, b)
        assert ended.status == 1 and "0 passed, 2 too noisy" in ended.stderr
        assert f"other work slowed {name}" in ended.stderr
    assert report(clean, slowed(latency=1)).status == 0


def test_less_work_is_never_better(report):
    faster = saved(rate=2)
    assert "better" in report(saved(), faster, "").stdout
    faster["results"][1]["emulated"] = True
    assert "better" not in report(saved(), faster, "").stdout


def test_results_are_matched_by_their_settings_in_any_order(report):
    before = saved()
    deep = saved(rate=3)["results"][1]
    deep["spec"]["tx_depth"] += 1
    before["results"].append({**deep, "id": 2})
    after = {**before, "results": [{**result, "id": index} for index, result
                                   in enumerate(reversed(before["results"]))]}
    assert report(before, after).status == 0


def with_profile(content, **samples):
    for result in content["results"]:
        result["profile"] = [{"symbol": name, "object": "[rxe]", "samples": count,
                              "ns_per_message": count} for name, count in samples.items()]
    return content


def test_every_format_has_the_gate_and_the_symbol(report, tmp_path):
    before = with_profile(saved(), busy=9000, gone=700, post=300)
    after = with_profile(saved(latency=1.1), busy=9050, post=600, new=20)
    ended = report(before, after, f"{GATE} --junit {tmp_path}/j --output {tmp_path}/r "
                                  f"--output {tmp_path}/r.md")
    assert ended.status == 1 and "post rose most, by 300 ns" in ended.stderr
    assert re.findall(r"^(\w+) +\[rxe]", ended.stdout, re.M)[:4] == ["gone", "post", "busy", "new"]
    [requirement] = validated((tmp_path / "r").read_text())["requirements"]
    assert (requirement["status"], requirement["missed_ids"]) == ("failed", [1])
    [failure] = ElementTree.parse(tmp_path / "j").iterfind(".//failure")
    assert "10.0% worse" in failure.get("message")
    assert "10.0% worse" in (tmp_path / "r.md").read_text().split("\n\n")[1]


@pytest.mark.parametrize("options, cause", [
    ("{a} " + GATE, "needs two files"), ("{a} {a} --html {a}.html " + GATE, "only draw"),
    *((f"{{a}} {{a}} {GATE}={bad}", "not a percentage") for bad in ("", "-1", "100", "nan", "2x"))])
def test_bad_usage(cli, options, cause):
    ended = cli(f"report {options.format(a='/nowhere/a')}")
    assert ended.status == 2 and cause in ended.stderr


def with_costs(switches, interrupts, **more):
    content = saved()
    rounds = [{"cpu_ns": 100, "user_ns": 40, "system_ns": 60, "softirq_ns": 0, "softirqs": 0,
               "context_switches": a, "interrupts": b} for a, b in zip(switches, interrupts)]
    mean = {key: sum(each[key] for each in rounds) / len(rounds) for key in rounds[0]}
    for result in content["results"]:
        result["cost_per_message"] = [{"host": 0, **mean, "rounds": rounds, **more}]
    return content


def test_a_cost_is_named_only_where_its_interval_supports_it(report):
    before = with_costs([4.0, 4.1, 3.9], [1, 5, 9])
    after = with_costs([2.0, 2.1, 1.9], [6, 10, 14])
    table = report(before, after, "--explain").stdout
    # Welch's half width is 2.776 * 0.1 * sqrt(2 / 3).
    assert re.search(r"context switches +4 +2 +-2 +-2.23 to -1.77\n", table)
    assert re.search(r"interrupts +5 +10 +\+5 +-4.07 to \+14.1\n", table)
    assert "b has fewer context switches.\n" in table
    assert "No difference is beyond" in report(before, copy.deepcopy(before), "--explain").stdout
    assert "context switches" not in report(before, after, "").stdout

    busy = with_costs([2.0, 2.1, 1.9], [6, 10, 14], other_work=True, other_program="make")
    busy["hosts"][0]["name"] = "second"
    table = report(before, busy, "--explain").stdout
    assert "fewer" not in table and "Other work, such as make, ran on second" in table
