# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The options, netlink numbers, results and plans of each release still work."""

import json
import re
import subprocess

import pytest
import yaml

from lab import REPO
from releases import each_release, saved
from schema import PUBLISHED, mismatches, validated

OPTION = re.compile(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", re.M)


def rows(path):
    found = [line.split() for line in path.read_text().splitlines()]
    assert found
    return found


@each_release
def test_every_option_is_still_there(cli, release):
    for command, *options in rows(release / "options"):
        now = {f"{short},{long}".lstrip(",") + "=" * bool(value)
               for short, long, value in OPTION.findall(cli(f"{command} --help").stdout)}
        assert set(options) - now == set(), command


@pytest.mark.parametrize("alias, key", [("--iters", "iterations"), ("--qp", "qps"),
                                        ("--tos", "tclass"), ("-T", "tclass")])
def test_option_aliases(cli, alias, key):
    ended = cli(f"run write_bw --backend null -n 1 {alias} 3 --format json")
    assert validated(ended.stdout)["results"][0]["spec"][key] == 3


@each_release
def test_every_netlink_name_keeps_its_number_and_type(release):
    spec = yaml.safe_load((REPO / "uapi/rdmakperf.yaml").read_text())
    types = {(f"a-{group['name']}", attribute["name"]): attribute["type"]
             for group in spec["attribute-sets"] for attribute in group["attributes"]}
    source = '#include "rdmakperf.h"\n'
    for enum, first, *members in rows(release / "netlink"):
        for number, member in enumerate(members, int(first)):
            name, _, kind = member.partition(":")
            assert types.get((enum, name), "") == kind, (enum, name)
            constant = f"rdmakperf-{enum}-{name}".upper().replace("-", "_")
            source += f'_Static_assert({constant} == {number}, "{constant}");\n'
    assert (spec["name"], spec["version"]) == ("rdmakperf", 1)
    subprocess.run(["cc", "-fsyntax-only", f"-I{REPO}/uapi", "-xc", "-"], input=source, text=True,
                   check=True)


@each_release
@pytest.mark.parametrize("name", ["compare", "plan"])
def test_a_saved_result_opens_whole(cli, release, name):
    old = saved(release, name)
    assert mismatches(old, PUBLISHED) == []
    assert json.loads(cli(f"report {release}/{name}.json --format json").stdout) == old
    table = cli(f"report {release}/{name}.json").stdout
    assert [r["test"] for r in old["results"] if r["test"] not in table] == []
    listing = cli(f"report {release}/{name}.json --format csv").stdout
    assert len(listing.splitlines()) == 1 + len(old["results"])


@each_release
def test_a_plan_opens_whole(program, release):
    def meaning(document):
        return [{key: line.get(key) for key in ("line", "text", "program", "ranks", "command",
                                                "ignored", "time_limit_ns", "verbose")}
                for line in document["lines"]]

    old = saved(release, "plan")
    checked = subprocess.check_output([program, *old["command"][1:], "--check"], cwd=release)
    assert meaning(validated(checked)) == meaning(old)
