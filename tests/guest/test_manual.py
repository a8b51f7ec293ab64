# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The commands of the manual and its netlink client, run on Soft-RoCE."""

import re
import shlex
import subprocess

import pytest

from lab import REPO
from manual import PAGES, SERVERS, WITH_COMMANDS, commands_of, lines_of
from product import MPIRUN, one_kernel

WORK = "/tmp/manual"

# An emulated CPU can stand still for long.
LONG_TIMEOUTS = ["--timeout", "60", "--qp-timeout", "18"]


def run_in_guest(guest, command):
    words = command.shortened("rxe0") + LONG_TIMEOUTS * command.measures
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
    for page in WITH_COMMANDS if page.name != "gaudi.md"], ids=lambda page: page.name)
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
