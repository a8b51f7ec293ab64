# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The manual against the product: its commands, its links and its quoted messages."""

import math
import re

import pytest

from examples import check_example
from lab import REPO
from manual import PAGES, WITH_COMMANDS, commands_of
from schema import validated


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_the_cli_accepts_every_command(program, page, tmp_path):
    for command in commands_of(page):
        ranks = ["--ranks", str(command.ranks)] if command.ranks else []
        check_example(program, command.shortened("absent") + ranks, tmp_path)


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"/{page.name})" not in PAGES[0].read_text()] == []


def test_every_test_and_group_is_described(cli):
    manual = "".join(page.read_text() for page in PAGES)
    tests = validated(cli("list --format json").stdout)["tests"]
    names = {re.sub("_(lat|bw)$", "", word) for test in tests
             for word in (test["name"], *test["groups"])}
    assert [word for word in names if not re.search(f"`{word}(_lat)?`", manual)] == []


def test_quoted_messages_are_in_the_source():
    source = "".join(path.read_text() for directory in ("kmod", "userspace")
                     for path in (REPO / directory).rglob("*.c") if "tests" not in path.parts[-3:])
    source = re.sub(r'"\s+"', "", source)
    rows = re.findall(r"^\| (`.*?) \|", (REPO / "Documentation/troubleshooting.md").read_text(),
                      re.M)
    quoted = [words for row in rows for words in re.findall("`(.*?)`", row)]
    assert len(quoted) > 30 and [words for words in quoted if words not in source] == []


def test_the_netlink_page_lists_the_modules_defaults():
    constants = {"NSEC_PER_SEC": 10**9, "SZ_1K": 1 << 10, "SZ_64K": 1 << 16, "SZ_1M": 1 << 20}
    source = "".join((REPO / f"kmod/engine/spec/{name}.c").read_text()
                     for name in ("params", "abi"))
    rows = re.findall(r"(?:(PIPELINE_)?PARAM(?:_IN\(\w+, |\()|A_PLACE_)([A-Z_]+)\b"
                      r"(?:(?!PARAM|A_PLACE_)[^;])*?\.initial = ([^)]+)\)", source)
    defaults = {(group + name).lower().replace("_", "-"):
                math.prod(constants.get(factor) or int(factor.removesuffix("ULL"))
                          for factor in value.split(" * ")) for group, name, value in rows}
    listed = {name: int(value) for names, value in re.findall(
        r"^\| (`.*`) \| (\d+) \|$", (REPO / "Documentation/netlink.md").read_text(), re.M)
        for name in re.findall("`(.*?)`", names)}
    assert len(defaults) == source.count(".initial") and listed == defaults
