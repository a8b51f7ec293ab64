# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What needs no guest: the build, the netlink spec, and bad usage."""

import re
import subprocess

import pytest

from guest import REPO, SCRIPTS
from product import TESTS
from schema import validated


def output(*command):
    return subprocess.run(command, cwd=REPO, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def test_header_follows_the_spec():
    generated = output(SCRIPTS / "uapi_header.py", "uapi/rdmakperf.yaml")
    assert (REPO / "uapi/rdmakperf.h").read_text() == generated, "run 'make uapi'"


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
    manual = (REPO / "Documentation/usage.md").read_text()
    options = re.findall(r"--[\w-]+", cli(f"{command} --help").stdout)
    assert options and set(options) - set(re.findall(r"--[\w-]+", manual)) == set()


@pytest.mark.parametrize("line, cause", [
    ("frobnicate", "compare, run, serve"),
    ("run", "name a test"),
    ("run sned_lat", "send_lat, send_bw"),
    ("run send_lat -s 4x", "'4x' is not a size"),
    ("run send_lat -s 2G", "to 1 GiB"),
    ("run send_lat -s 8M:2", "must rise"),
    ("run send_lat -n -1", "'-1' is not a whole number from 1"),
    ("run send_lat -n 0", "from 1"),
    ("run send_lat -n 5 -D 1", "either -n or -D"),
    ("run send_lat -D nan", "not a time"),
    ("run send_lat -n", "takes a value"),
    ("run send_lat -m 1500", "256, 512, 1024, 2048, 4096 or 8192"),
    ("run send_lat -S 16", "0 to 15"),
    ("run send_lat -b", "bandwidth"),
    ("run send_bw -t 4 -l 8", "post list"),
    ("run send_bw -t 4 -Q 8", "send depth"),
    ("run write_lat -s 0", "last byte"),
    ("run send_bw --inject imm:1", "immediate"),
    ("run send_bw --inject payload:5 -n 5", "past the last"),
    ("run send_bw --inject 5", "payload:N"),
    ("run send_bw --backend krnl", "kernel, verbs"),
    ("run send_bw --backend verbs,kernel", "compare takes a list"),
    ("run send_bw --verif", "unknown option"),
    ("run send_bw -Z", "unknown option"),
    ("run send_bw -R -m 1024", "with -R"),
    ("run send_bw -R -c UD", "only RC"),
    ("run send_bw --seed 4294967296", "4294967295"),
    ("run send_bw --format xml", "table, json, csv"),
    ("run send_bw --output /nowhere/x", "No such file"),
    ("run send_bw localhost:99", "with -p"),
    ("run send_bw a b", "only a flood"),
    ("run '\x1b[2J'", "'?[2J'"),
    ("run send_bw --backend null:verbs", "cannot talk"),
    ("run send_bw --rate 0.5", "messages a second"),
    ("run send_bw --rate 1k -b", "bidirectional"),
    ("run send_bw --rate 1 --timeout 1", "time out"),
    ("run send_bw --interval 1ms", "milliseconds in an interval: 1, and the limit is 50"),
    ("run send_bw --lanes 32 -q 300", "8192"),
    ("run send_bw --cpu 3-1", "must rise"),
    ("run send_bw -D 1e-12", "not a time"),
    ("compare send_bw -D 0", "never ends"),
    ("compare --precision 2", "such as 2%"),
    ("compare --precision 2% --rounds 9", "in place of --rounds"),
    ("run send_bw --require p99", "quotes"),
    ("run send_bw --require 'p98<1us'", "p99"),
    ("run send_bw --require 'p99<20'", "ns, us"),
    ("run send_bw --require 'bw>90gb/s'", "Gb/s"),
    ("report", "name a file"),
    ("report /nowhere", "No such file"),
    ("serve --allow 10.0.0.0/33", "not an address or a network"),
])
def test_bad_usage_gets_one_line(cli, line, cause):
    ended = cli(line)
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


def test_a_change_of_compiler_flags_or_libraries_rebuilds(tmp_path):
    def rebuilt(*settings):
        return " -c " in output("make", "--no-silent", f"BUILD={tmp_path}", *settings,
                                f"{tmp_path}/user/userspace/report/units.o")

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
