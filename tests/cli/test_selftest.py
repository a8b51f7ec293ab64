# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The selftest without a device: its list of cases, their sources, and its lines in a plan."""

import re
from pathlib import Path

import pytest

from commands import output
from lab import SCRIPTS
from product import document
from schema import validated
from selftest import HEADINGS, PAGE, known_bugs


@pytest.fixture
def listed(cli):
    """When each case runs, its rule and its source, by name."""
    rows = [re.split("  +", line.strip()) for line in cli("selftest --list").stdout.splitlines()]
    assert len({name for name, *_ in rows}) == len(rows) > 80
    return {name: rest for name, *rest in rows[1:]}


def chosen(cli, arguments):
    ended = cli(f"selftest -d absent --backend verbs --format json {arguments}")
    assert ended.status == 3
    return [case["name"] for case in validated(ended.stdout)["cases"]]


def test_a_risky_case_runs_only_when_it_is_asked_for(cli, listed):
    risky = [name for name, (runs, _, _) in listed.items() if runs == "if asked"]
    assert "cq.overflow" in risky
    assert chosen(cli, "") == [name for name in listed if name not in risky]
    assert chosen(cli, "--risky") == list(listed)
    assert "cq.overflow" not in chosen(cli, "--only 'cq,cq.over*'")
    assert chosen(cli, "--only cq.overflow") == ["cq.overflow"]
    assert [name for name in risky if f"`{name}`" not in PAGE.read_text()] == []


def test_patterns(cli):
    assert chosen(cli, "--only 'ud.*.exact' --only signal --skip signal.all") == [
        "ud.recv.exact", "signal.none", "signal.error"]


@pytest.mark.parametrize("arguments, message", [
    ("--only cq.pol", "no case matches 'cq.pol'"),
    ("--skip cq,", "no case matches ''"),
    ("--only cq --skip cq", "no case is left"),
    ("--backend null", "cannot run on null"),
    ("--backend kernel:verbs", "cannot run on kernel:verbs"),
    ("--output out.csv", "no csv format"),
    ("--list --format json", "only prints a table"),
])
def test_bad_usage(cli, arguments, message):
    ended = cli(f"selftest {arguments}")
    assert ended.status == 2 and message in ended.stderr


def test_tap_without_a_device_is_no_pass(cli):
    ended = cli("selftest -d absent --only cq.poll --format tap")
    assert ended.status == 3 and ended.stdout.splitlines()[-1].startswith("Bail out!")


def test_the_manual_has_every_group_and_only_real_cases(listed):
    groups = {name.split(".")[0] for name in listed}
    assert [group for group in groups if f"`{group}`" not in PAGE.read_text()] == []
    assert [bug for driver in HEADINGS for bug in known_bugs(driver)
            if not any(map(bug.fails, listed))] == []


@pytest.mark.slow
def test_each_source_exists(listed):
    tree = Path(output(SCRIPTS / "kernel", "source", "6.12"))
    for source in {source for _, _, source in listed.values()}:
        if source.endswith("(3)"):
            assert Path(f"/usr/share/man/man3/{source[:-3]}.3.gz").exists(), source
        else:
            name, path = source.split(" in ")
            assert name.removesuffix("()") in (tree / path).read_text(), source


def test_a_plan_passes_on_only_the_options_that_a_command_has(cli, tmp_path):
    (tmp_path / "plan").write_text("devices\nselftest 1 arg=-only=cq\n"
                                   "send_lat 2 arg=-backend=null,kernel-null\n")
    lines = document(cli(f"plan {tmp_path}/plan --check -R -d absent --format json"))["lines"]
    assert [line["command"][1] for line in lines] == ["devices", "selftest", "compare"]
    assert lines[1]["command"][2:] == ["--ib-dev=absent", "--only=cq"]

    (tmp_path / "plan").write_text("selftest 1 arg=-only=absent\nselftset\n")
    ended = cli(f"plan {tmp_path}/plan --check")
    assert ended.status == 2 and "no case matches" in ended.stderr and "selftset" in ended.stderr
