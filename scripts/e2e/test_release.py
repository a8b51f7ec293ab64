# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a release gave its users still works: its names, its results and its plans.

samples/RELEASE/ has what that release showed and wrote. Never edit those files.

options   a command on each line, and its options; "=" marks one that takes a value
netlink   an enum on each line, its first number and its members, with their types
plan      a plan with every kind of line
*.json    what the release printed in a guest on Soft-RoCE, for the command in the file
"""

import json
import re
import shlex
import subprocess

import pytest
import yaml

from guest import REPO
from product import one_kernel
from schema import PUBLISHED, mismatches, validated

RELEASES = sorted(path for path in (REPO / "scripts/e2e/samples").iterdir() if path.is_dir())
OPTION = re.compile(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?", re.M)

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def rows(path):
    found = [line.split() for line in path.read_text().splitlines()]
    assert found
    return found


def saved(release, name):
    return json.loads((release / f"{name}.json").read_text())


def leaves(node, path="$"):
    """Each value by its path."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, f"{path}.{key}")
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from leaves(value, f"{path}[{index}]")
    else:
        yield path, node


def keys(document):
    """Which of a port's counters rise, and what draws a warning, varies from run to run."""
    return {re.sub(r"\[\d+]", "[]", path) for path, _ in leaves(document)
            if not re.search(r"\.(port_counters|warnings|differences|slow_pairs)\b", path)}


@each_release
def test_every_option_is_still_there(cli, release):
    for command, *options in rows(release / "options"):
        now = {f"{short},{long}".lstrip(",") + "=" * bool(value)
               for short, long, value in OPTION.findall(cli(f"{command} --help").stdout)}
        assert set(options) - now == set(), command


@pytest.mark.parametrize("alias, key", [("--iters", "iterations"), ("--qp", "qps"),
                                        ("--tos", "tclass"), ("-T", "tclass")])
def test_the_names_that_only_the_manual_has(cli, alias, key):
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


@one_kernel
@each_release
@pytest.mark.parametrize("name", ["compare", "plan", "devices", "list"])
def test_the_same_command_still_gives_every_key(guest, release, name):
    old = saved(release, name)
    command = old.get("command", ["rdmakperf", name, "--format", "json"])
    new = validated(guest.run(f"cd {release}; {shlex.join(command)}", timeout=600).stdout)
    assert keys(old) - keys(new) == set()
    for part, names in (("results", ("test", "size", "backend", "status")), ("lines", ("status",))):
        assert [[each[key] for key in names] for each in new.get(part, [])] == [
            [each[key] for key in names] for each in old.get(part, [])]
