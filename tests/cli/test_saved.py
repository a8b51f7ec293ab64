# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Saved results: their published schema, and the files of earlier releases.

samples/ has a file that rdmakperf wrote for each version of the schema. Never write one anew.
"""

import copy
import csv
import json
import random
import re
import subprocess

import pytest

from lab import REPO
from product import document
from schema import PUBLISHED, mismatches, validated

SAMPLES = REPO / "tests/samples"


@pytest.fixture
def sample():
    return json.loads((SAMPLES / "schema-1.json").read_text())


def test_the_schema_is_valid():
    PUBLISHED.check_schema(PUBLISHED.schema)


def test_every_version_has_a_sample_that_is_still_read(cli):
    newest = validated(cli("list --format json").stdout)["schema"]
    for version in range(1, newest + 1):
        path = SAMPLES / f"schema-{version}.json"
        saved = json.loads(path.read_text())
        assert saved["schema"] == version
        assert validated(cli(f"report {path} --format json").stdout) == saved
        rows = list(csv.DictReader(cli(f"report {path} --format csv").stdout.splitlines()))
        assert [float(row["bytes_per_s"]) for row in rows] == [
            result["bytes_per_s"] for result in saved["results"]]
        assert [float(row["ratio"]) for row in rows if row["ratio"]] == [
            comparison["ratio"] for comparison in saved["comparisons"]]
        assert f"{saved['results'][0]['latency_ns']['p50'] / 1000:.3g} us" in cli(
            f"report {path}").stdout


def objects(node, path="$"):
    if isinstance(node, dict) and not path.endswith(("spec", "port_counters")):
        yield path, node
        for key, value in node.items():
            yield from objects(value, f"{path}.{key}")
    for element in node if isinstance(node, list) else []:
        yield from objects(element, f"{path}[]")


def test_a_later_release_may_add_keys_but_this_one_must_list_them(cli, sample, tmp_path):
    found = list(objects(sample))
    for _, each in found:
        each["later"] = 1
    sample["results"][0]["spec"]["later"] = 1
    assert mismatches(sample, PUBLISHED) == []
    assert {line.split(":")[0] for line in mismatches(sample)} == {path for path, _ in found}
    (tmp_path / "later").write_text(json.dumps(sample))
    assert cli(f"report {tmp_path}/later").stdout == cli(f"report {SAMPLES}/schema-1.json").stdout


@pytest.mark.parametrize("change, cause", [
    ({"status": "fine", "reason": ""}, "not one of"), ({"status": "error"}, "'reason' is a req"),
    ({"status": "failed", "reason": "wrong data"}, "should not be valid"),
    ({"bytes_per_s": "9"}, "not of type"), ({"latency_ns": {"p50": 1}}, "'p99' is a req")])
def test_the_schema_refuses(sample, change, cause):
    sample["results"][0].update(change)
    assert cause in "".join(mismatches(sample, PUBLISHED))


def test_results_of_one_case_are_compared_with_their_like(cli, tmp_path):
    (tmp_path / "list").write_text("write_bw 2 arg=-n=9\nwrite_bw 2 arg=-n=9 arg=-q=2\n")
    cli(f"plan {tmp_path}/list --backend null --output {tmp_path}/a")
    compared = document(cli(f"report {tmp_path}/a {tmp_path}/a --format json"))
    assert [(c["ratio"], c["differences"]) for c in compared["comparisons"]] == [(1, [])] * 2


def test_a_saved_plan_is_printed_as_a_plan(cli, tmp_path):
    (tmp_path / "list").write_text("send_lat 2 arg=-n=9 arg=-require=p50<0ns\nother 2\n")
    ran = cli(f"plan {tmp_path}/list --backend null --output {tmp_path}/a")
    again = cli(f"report {tmp_path}/a")
    assert (again.status, again.stdout) == (0, ran.stdout)
    assert "line 1: send_lat: failed: the requirement" in again.stderr


@pytest.fixture
def report(cli, tmp_path):
    """Saves each content under its name, and reports on them."""
    def run(options="", **contents):
        for name, content in contents.items():
            (tmp_path / name).write_text(json.dumps(content))
        return cli(f"report {' '.join(str(tmp_path / name) for name in contents)} {options}")

    return run


def without(content, test):
    kept = [result for result in content["results"] if result["test"] != test]
    return {**content, "comparisons": [],
            "results": [{**result, "id": index} for index, result in enumerate(kept)]}


def ended_as(content, test, status):
    changed = copy.deepcopy(content)
    for result in changed["results"]:
        if result["test"] == test:
            for key in ("messages", "rounds", "latency_ns", "latency_kind", "bytes_per_s"):
                result.pop(key, None)
            result.update(status=status, reason="a reason")
    return changed


@pytest.mark.parametrize("fate", ["failed", "error", "unsupported", "missing"])
def test_a_test_that_one_of_two_files_lacks_misses_the_requirement(report, sample, fate):
    other = without(sample, "send_lat") if fate == "missing" else ended_as(sample, "send_lat", fate)
    for a, b in ((sample, other), (other, sample)):
        ended = report("--require ratio>0.1", a=a, b=b)
        assert ended.status == 1
        assert re.search(r"'ratio>0.1' is not met; .*send_lat 8 B", ended.stderr)
        assert report(a=a, b=b).status == 0
    assert report("--require ratio>0.1", a=sample, b=sample).status == 0
    assert report("--require write_bw:ratio>0.1", a=sample, b=other).status == (
        1 if fate in ("failed", "error") else 0)


def test_a_saved_run_that_did_not_pass_meets_no_requirement(report, sample):
    for bad in (ended_as(sample, "send_lat", "failed"),
                {**sample, "status": "interrupted", "reason": "interrupted"}):
        assert report("--require write_bw:rate>1", a=bad).status == 1
        assert report("--require write_bw:rate>1", a=bad, b=bad).status == 1
        assert report(a=bad).status == 0


@pytest.mark.parametrize("line, status", [
    ("run send_lat,tag_lat", 3), ("run send_lat,messages", 0), ("run messages", 3),
    ("run write_lat -s 0,1", 3), ("run write_lat -s 0:1", 0),
    ("compare send_lat --vary poll=spin,softirq", 3),
    ("run send_lat,tag_lat --require p50<0ns", 1)])
def test_what_was_named_has_to_run(cli, line, status):
    ran = document(cli(f"{line} --backend null -n 9 --format json"), status)
    assert "unsupported" in [result["status"] for result in ran["results"]]


def test_a_copy_differs_in_nothing(report, sample):
    moved = copy.deepcopy(sample)
    moved["hosts"].insert(0, {**sample["hosts"][0], "name": "another"})
    moved["results"].reverse()
    for index, result in enumerate(moved["results"]):
        result["id"] = index
        for end in result["endpoints"]:
            end["host"] += 1
    for other in (sample, moved):
        table = report(a=sample, b=other).stdout
        assert " 1.00 " in table and "differ" not in table and "Client of" not in table
    moved["hosts"][1]["name"] = "elsewhere"
    assert "The devices differ" in report(a=sample, b=moved).stdout


def test_lines_of_two_plans_are_matched_by_their_settings(cli, tmp_path):
    lines = ["write_bw 2 arg=-n=9 arg=-t=1\n", "write_bw 2 arg=-n=9 arg=-t=128\n"]
    for name, order in (("a", lines), ("b", reversed(lines))):
        (tmp_path / "list").write_text("".join(order))
        cli(f"plan {tmp_path}/list --backend null --output {tmp_path}/{name}")
    compared = document(cli(f"report {tmp_path}/a {tmp_path}/b --format json"))
    assert [r["spec"]["tx_depth"] for r in compared["results"]] == [1, 1, 128, 128]


@pytest.mark.parametrize("part, change, cause", [
    ("spec", {"iterations": 7, "seed": 7}, None),
    ("spec", {"tx_depth": 1}, "the settings differ: tx_depth"),
    ("host", {"scheduling": "nice 19"}, "is nice 19, and the default for the baseline"),
    ("end", {"unmatched": "it has no CPU quota"}, "it has no CPU quota"),
    ("end", {"stopped_ns": 14_000_000_000}, "the process was stopped")])
def test_there_is_no_verdict_on_runs_that_were_not_alike(report, sample, part, change, cause):
    before = without(without(sample, "send_lat"), "flood_putnbi")
    after = copy.deepcopy(before)
    for result in after["results"]:
        for each in (result, *result["rounds"]):
            each["bytes_per_s"] *= 1000
            each["messages_per_s"] *= 1000
        result["seconds"] /= 1000
        {"spec": result["spec"], "host": after["hosts"][0],
         "end": result["endpoints"][0]}[part].update(change)
    found = document(report("--format json", a=before, b=after))["comparisons"]
    assert [c["verdict"] for c in found] == ["unclear" if cause else "better"] * 4
    table = report("--require ratio>1", a=before, b=after)
    assert table.status == (1 if cause else 0) and ("better" in table.stdout) == (not cause)
    assert not cause or re.search(f"no verdict; .*{cause}", table.stdout)
    assert ("Scheduling on" in table.stdout) == (part == "host")


def test_a_gate_leaves_out_the_loopback_that_an_older_flood_counted(report, sample):
    flood = sample["results"][-1]
    flood["matrix"]["messages"] = [[9, 1], [1, 9]]
    alone = {**sample, "variants": ["kernel"], "comparisons": [], "results": [{**flood, "id": 0}]}
    for share, status in ((0.09, 0), (0.11, 1)):
        ended = report(f"--require rate>{share * flood['messages_per_s']}", a=alone)
        assert ended.status == status and "include loopback" in ended.stdout


def test_the_method_names_a_varied_setting_once(cli):
    table = cli("compare send_lat --backend null -n 9 --rounds 2 --vary poll=spin,yield").stdout
    assert "MTU 4096, spin or yield polling, 2 rounds" in table


def within(program, kibibytes, line):
    """With that much memory for data."""
    return subprocess.run(f"ulimit -d {kibibytes}; exec {program} {line}", shell=True, text=True,
                          capture_output=True, timeout=120)


def test_a_large_result_takes_a_small_multiple_of_its_file(program, sample, tmp_path):
    path, chance = tmp_path / "large", random.Random(1)
    text = json.dumps(sample["results"])
    results = [result for _ in range(100) for result in json.loads(
        text, parse_float=lambda number: round(float(number) * chance.uniform(1, 2), 3))]
    for index, result in enumerate(results):
        result["id"] = index
        result["spec"]["seed"] = index
    content = json.dumps({**sample, "results": results}, indent=2)
    path.write_text(content)
    size = len(content) // 1024

    starved = within(program, size // 2, f"report {path} --output {path}")
    assert (starved.returncode, starved.stderr) == (4, "rdmakperf: out of memory\n")
    assert path.read_text() == content and [each.name for each in tmp_path.iterdir()] == ["large"]
    assert within(program, 5 * size, f"report {path} --output {path}").returncode == 0
    assert json.loads(path.read_text()) == json.loads(content)


@pytest.mark.parametrize("shape, cause", [
    ("[%s]", "it starts as an array"), ('{"data":[%s]}', "it has too much other data"),
    ('{"schema":1,"results":[%s]}', "a result's id"), ('{"schema":1,"hosts":[%s]}', "it lacks")])
def test_other_json_is_refused_in_little_memory(program, tmp_path, shape, cause):
    (tmp_path / "other").write_text(shape % ",".join(["{}"] * 500_000))
    ended = within(program, 50_000, f"report {tmp_path}/other")
    assert ended.returncode == 2 and f"is not a result of rdmakperf: {cause}" in ended.stderr


@pytest.mark.parametrize("save, cause", [
    (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), None),
    (lambda text: json.dumps(json.loads(text), sort_keys=True).encode(), None),
    (lambda text: text.encode("utf-16"), "UTF-16"),
    (lambda text: text.encode("utf-16-le"), "UTF-16"),
    (lambda text: text[:9000].encode(), "is truncated"),
    (lambda text: 2 * text.encode(), "more follows"),
    (lambda text: b" \n", "empty")])
def test_a_file_that_was_saved_again(cli, tmp_path, save, cause):
    (tmp_path / "again").write_bytes(save((SAMPLES / "schema-1.json").read_text()))
    ended = cli(f"report {tmp_path}/again --format csv")
    if cause:
        assert ended.status == 2 and cause in ended.stderr
    else:
        assert ended.stdout == cli(f"report {SAMPLES}/schema-1.json --format csv").stdout != ""
