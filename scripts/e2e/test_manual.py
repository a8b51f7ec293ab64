# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The manual against the product: its commands, its client, its links and its quotations."""

import re
import shlex
import subprocess

import pytest

from examples import check_example
from guest import REPO
from manual import PAGES, SERVERS, commands_of, lines_of
from product import one_kernel
from schema import validated

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none"
WORK = "/tmp/manual"

# An emulated CPU can stand still for long.
PATIENT = ["--timeout", "60", "--qp-timeout", "18"]

WITH_COMMANDS = [page for page in PAGES if any(commands_of(page))]


def name(page):
    return page.name


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=name)
def test_the_cli_accepts_every_command(program, page, tmp_path):
    for command in commands_of(page):
        ranks = ["--ranks", str(command.ranks)] if command.ranks else []
        check_example(program, command.shortened("absent") + ranks, tmp_path)


def run_in_guest(guest, command):
    words = command.shortened("rxe0") + PATIENT * command.measures
    launcher = f"{MPIRUN} -n {min(command.ranks, 3)}" if command.ranks else ""
    for word in words if words[0] == "report" else []:
        if word.endswith(".json"):
            guest.check(f"cd {WORK}; [ -e {word} ] || rdmakperf compare -n 4 --output {word}")
    ended = guest.run(f"cd {WORK}; {launcher} rdmakperf {shlex.join(words)}", timeout=600)
    missed_gate = ended.status == 1 and "requirement" in ended.stderr
    assert ended.status == command.status or missed_gate, f"{command.line}\n{ended.stderr}"


@one_kernel
@pytest.mark.parametrize("page", [
    pytest.param(page, marks=[] if page is PAGES[0] else pytest.mark.slow)
    for page in WITH_COMMANDS if page.name != "gaudi.md"], ids=name)
def test_every_command_runs(guest, page):
    guest.check(f"rm -rf {WORK}; mkdir {WORK}; ln -s $PWD/plans {WORK}")
    for address in SERVERS:
        guest.start(f"rdmakperf serve --bind {address}")
    guest.wait_until(f"[ $(ss -ltn | grep -c :18520) = {len(SERVERS)} ]")
    for command in commands_of(page):
        if command.words[0] == "serve":
            server = guest.start(f"rdmakperf {shlex.join(command.words)} --bind 127.0.0.1")
            guest.wait_until("ss -ltn | grep -q 127.0.0.1:")
            server.signal("TERM")
            server.wait()
        elif "hbldv" not in command.line:
            run_in_guest(guest, command)


@one_kernel
def test_the_netlink_client(guest):
    build, run = lines_of(REPO / "Documentation/netlink.md")
    # The guest's /tmp is its own.
    build, run = (line.replace("/tmp/", "build/").removeprefix("sudo ") for line in (build, run))
    subprocess.run(f"{build} -Wall -Werror", shell=True, cwd=REPO, check=True)
    assert re.fullmatch(r"1000 round trips of [1-9]\d* ns on average\n", guest.check(run))
    assert "No such device" in guest.run("build/ping absent 1").stderr


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)]


@pytest.mark.parametrize("page", PAGES, ids=name)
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
