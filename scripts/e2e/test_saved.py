# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Saved results: their published schema, and the files of earlier releases.

samples/ has a file that rdmakperf wrote for each version of the schema. Never write one anew.
"""

import csv
import json

import pytest

from guest import REPO
from product import document
from schema import PUBLISHED, mismatches, validated

SAMPLES = REPO / "scripts/e2e/samples"


@pytest.fixture
def sample():
    return json.loads((SAMPLES / "schema-1.json").read_text())


def test_the_schema_is_one():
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


def test_results_that_are_alike_in_two_files_are_compared_in_order(cli, tmp_path):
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
