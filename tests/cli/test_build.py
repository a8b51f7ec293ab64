# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The build, and the lists of tests and options."""

import re

import pytest

from commands import output
from lab import REPO
from product import TESTS
from schema import validated


def test_make_without_headers_builds_the_cli_and_says_so():
    assert "No kernel headers in /nowhere" in output("make", "-s", "KDIR=/nowhere")


def test_list(cli):
    tests = {t["name"]: t for t in validated(cli("list --format json").stdout)["tests"]}
    assert [name for name, test in tests.items() if "basic" in test["groups"]] == TESTS
    assert tests["send_imm_bw"]["transports"] == ["RC", "UC", "UD"]
    assert tests["read_lat"]["transports"] == ["RC", "iWARP"]
    assert sum("core" in test["groups"] for test in tests.values()) == 6


@pytest.mark.parametrize("command", ["compare", "run", "serve", "devices", "list", "report"])
def test_manual_has_every_option(cli, command):
    manual = "".join(page.read_text() for page in (REPO / "Documentation").glob("*.md"))
    options = re.findall(r"--[\w-]+", cli(f"{command} --help").stdout)
    assert options and set(options) - set(re.findall(r"--[\w-]+", manual)) == set()


def test_a_change_of_compiler_flags_or_libraries_rebuilds(tmp_path):
    def rebuilt(*settings):
        return " -c " in output("make", "--no-silent", f"BUILD={tmp_path}", *settings,
                                f"{tmp_path}/user/userspace/report/formats.o")

    def wrapper(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    def compiler(version):
        return "CC=" + str(wrapper("cc", f'[ $1 = --version ] && echo {version} || exec cc "$@"'))

    no_pmix = wrapper("no-pmix", 'case "$*" in *pmix*) exit 1; esac; exec pkg-config "$@"')
    newer = wrapper("newer", 'pkg-config "$@" && if [ $1 = --modversion ]; then echo 1; fi')
    # Each step changes one thing, since the last of two settings counts.
    settings = []
    for step in ("CFLAGS=-O0", "CFLAGS=-O1", "CPPFLAGS=-DX='\"a b\"'", "LDFLAGS=-s",
                 f"PKG_CONFIG={no_pmix}", "PKG_CONFIG=pkg-config", f"PKG_CONFIG={newer}",
                 compiler(1)):
        settings.append(step)
        assert rebuilt(*settings), step
    assert [rebuilt(*settings, compiler(version)) for version in (1, 2)] == [False, True]
