# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A result of the exact lab is labelled in instructions, in every format."""

import csv
import json
import re

import pytest

from lab import REPO
from schema import validated

SAMPLE = REPO / "tests/samples/schema-1.json"
TIME = re.compile(r"\d (?:[nuµm]s|[kMG]?b/s|[kM]?/s)\b")
CAVEAT = "The clock counts instructions"


@pytest.fixture
def exact_file(tmp_path):
    content = json.loads(SAMPLE.read_text())
    for each in content["hosts"] + content["results"]:
        each["instruction_clock"] = True
    path = tmp_path / "exact.json"
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("options", ["", "-H", "--format markdown"])
def test_text_has_no_unit_of_time(cli, exact_file, options):
    timed, exact = (cli(f"report {path} {options}").stdout for path in (SAMPLE, exact_file))
    assert TIME.search(timed) and "insn" not in timed
    assert CAVEAT in exact and not TIME.search(exact)


def test_the_figures_are_those_of_the_document(cli, exact_file):
    results = json.loads(exact_file.read_text())["results"]
    latency = next(each for each in results if each["test"] == "send_lat")["latency_ns"]["p50"]
    bulk = next(each for each in results if (each["test"], each["size"]) == ("write_bw", 4096))
    table = cli(f"report {exact_file}").stdout
    assert f" {latency / 1e3:#.3g}".rstrip(".") + " kinsn" in table
    assert f" {bulk['bytes_per_s'] / 1e6:#.3g}".rstrip(".") + " B/kinsn" in table


def test_csv_names_the_unit(cli, exact_file):
    for path, unit in ((SAMPLE, "ns"), (exact_file, "instructions")):
        rows = csv.DictReader(cli(f"report {path} --format csv").stdout.splitlines())
        assert {row["time_unit"] for row in rows} == {unit}


def test_instructions_are_not_compared_with_time(cli, exact_file):
    compared = validated(cli(f"report {SAMPLE} {exact_file} --format json").stdout)
    assert {each["no_verdict"] for each in compared["comparisons"]} == {
        "only one of the two clocks counts instructions"}


@pytest.mark.slow
def test_plots_have_no_unit_of_time(cli, exact_file, tmp_path):
    assert cli(f"report {exact_file} --svg {tmp_path}/plots").status == 0
    plots = list(tmp_path.glob("plots/*.svg"))
    assert len(plots) > 10
    for path in plots:
        words = " ".join(re.findall(r">([^<]+)</text>", path.read_text()))
        assert CAVEAT in " ".join(words.split()) and not TIME.search(words), path
        assert "seconds" not in words
