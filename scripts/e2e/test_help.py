# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every command's --help: its shape, and that the command takes its examples."""

import re
import shlex
import subprocess

import pytest

from gaudi import free_port
from guest import REPO

HOSTS = {"node1": "127.0.0.1", "node2": "127.0.0.2"}
USAGE = 2


@pytest.fixture(scope="module")
def helps(program):
    def help_of(*command):
        return subprocess.check_output([program, *command, "--help"], text=True)

    commands = re.findall(r"^  (\w+) ", help_of(), re.M)
    assert {"compare", "serve", "perf_test"} <= set(commands)
    return {"": help_of(), **{command: help_of(command) for command in commands}}


def examples(text):
    return re.findall(r"^    rdmakperf (.*)", text.partition("\nExamples:\n")[2], re.M)


def options(text):
    return re.findall(r"^  (?:-\w,|   ) --([\w-]+)", text, re.M)


def test_each_fits_a_terminal_and_has_examples(helps):
    for command, text in helps.items():
        assert [line for line in text.splitlines() if len(line) > 80] == []
        assert len(examples(text)) >= 2, command
        assert len(set(options(text))) == len(options(text))


def test_each_has_only_its_own_options(helps):
    assert set(options(helps["compare"])) - set(options(helps["run"])) == {"vary", "precision"}


def test_help_as_a_command(cli, helps):
    assert cli("help serve").stdout == helps["serve"]
    assert cli("help frobnicate").status == USAGE


def attempt(program, example, text, directory):
    """Until it ends or listens. Nothing leaves this machine, or meets another's server."""
    words = [HOSTS.get(word, word) for word in shlex.split(example)]
    if "port" in options(text):
        words += ["-p", str(free_port())]
    if "bind" in options(text) and not set(HOSTS.values()) & set(words):
        words += ["--bind", "127.0.0.1"]
    # On a machine with a device, an example may run for long.
    with subprocess.Popen(["timeout", "20", program, *words], cwd=directory, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = ""
        for line in process.stderr:
            said += line
            if "listening" in line:
                process.terminate()
                return 0, said
    return process.returncode, said


def test_the_examples_are_good_usage(program, cli, helps, tmp_path):
    (tmp_path / "plans").symlink_to(REPO / "plans")
    saved = cli("run send_lat --backend null -n 100 --rounds 2 --format json").stdout
    for example in {example for text in helps.values() for example in examples(text)}:
        for name in ("before.json", "after.json"):
            (tmp_path / name).write_text(saved)
        command = example.split()[0]
        status, said = attempt(program, example, helps[command], tmp_path)
        # With no device and no server, most cannot run, or cannot connect.
        assert status in ((0,) if command in ("report", "list") else (0, 3, 4, 124)), \
            f"{example}: {said}"
