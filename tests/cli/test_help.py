# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every command's --help: its shape, and that the command takes its examples."""

import re
import shlex
import subprocess

import pytest

from examples import check_example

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


def test_the_examples_are_good_usage(program, helps, tmp_path):
    for example in {example for text in helps.values() for example in examples(text)}:
        check_example(program, [HOSTS.get(word, word) for word in shlex.split(example)], tmp_path)
