# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Habana's perf_test command line, over the model of a Gaudi and with no device."""

import subprocess

import pytest

import gaudi
from lab import REPO
from product import document


@pytest.fixture
def cards():
    with gaudi.machine("gaudi2") as machine:
        yield machine


@pytest.fixture
def perf_test(tmp_path):
    link = tmp_path / "perf_test"
    link.symlink_to(gaudi.PROGRAM)
    return link


def run_both_ends(cards, program, server_options, client_options, status=0, **settings):
    with cards.server(server_options, program, cards=[1], **settings) as server:
        ended = cards.run(f"127.0.0.1 -p {server.port} --format json {client_options}", program,
                          cards=[0], **settings)
        assert server.wait(timeout=60) == status
    return document(ended, status)


def test_defaults(cards, perf_test):
    [result] = run_both_ends(cards, perf_test, "", "")["results"]
    assert (result["test"], result["backend"], result["messages"]) == (
        "write_imm_lat", "hbldv", 1000)
    assert [result["spec"][key] for key in ("size", "mtu", "rx_depth", "sl", "verify")] == [
        4096, 8192, 128, 0, False]
    assert [(end["device"], end["port"]) for end in result["endpoints"]] == [
        ("hbl_0", 1), ("hbl_1", 1)]


@pytest.mark.parametrize("kind, test", [("bw", "write_bw"), ("lt", "write_lat")])
def test_every_option_and_each_end_its_own_port(cards, perf_test, kind, test):
    shared = f"-t {kind} -s 100 -m 2048 -r 16 -n 30 -l 3 -c"
    [result] = run_both_ends(cards, perf_test, f"--ib-dev hbl_1 --ib-port 5 --gid-idx 5 {shared}",
                             f"-d hbl_0 -i 3 -g 5 -x {shared}", cabling="switch")["results"]
    assert (result["test"], result["messages"]) == (test, 30)
    assert [result["spec"][key] for key in ("size", "mtu", "rx_depth", "sl", "verify")] == [
        100, 2048, 16, 3, True]
    assert [(end["port"], end["gid_index"]) for end in result["endpoints"]] == [(3, 5), (5, 5)]


@pytest.mark.parametrize("options, cause", [
    ("-i 9", "there is no hbl_1 port 9"), ("-i 3 -g 7", "no usable GID index 7"),
    ("-d hbl_4", "hbl_4")])
def test_what_the_server_lacks(cards, perf_test, options, cause):
    assert cause in run_both_ends(cards, perf_test, options, "-i 3", 3)["reason"]


def test_each_end_opens_only_its_first_card(cards, perf_test):
    with cards.server("", perf_test, cards=[1, 3, 5]) as server:
        document(cards.run(f"127.0.0.1 -p {server.port} -n 9 --format json", perf_test,
                           cards=[0, 2, 4]))
    assert cards.opens() == ["hbl_0", "hbl_1"]


@pytest.mark.parametrize("options, cause", [
    ("-c", "--chk"), ("-s 100", "--size"), ("-m 2048", "--mtu"), ("-r 16", "--rx-depth"),
    ("-n 30", "--iters"), ("-l 3", "--sl"), ("--timeout 99", "--timeout"),
    ("--backend verbs", "--backend"), ("-t bw", "started for write_bw")])
def test_an_option_of_the_server_alone_is_refused(cards, perf_test, options, cause):
    parsed = run_both_ends(cards, perf_test, options, "", 4)
    assert cause in parsed["reason"]
    assert [result["status"] for result in parsed["results"]] == ["error"]


def test_another_back_end_and_the_log(cards):
    with cards.server("perf_test", cards=[]) as server:
        ended = cards.run(f"perf_test --backend null -x -t bw -p {server.port} 127.0.0.1", cards=[])
    assert ended.status == 0 and "write_bw" in ended.stdout
    assert "'rdmakperf run write_bw --port" in ended.stderr


@pytest.mark.parametrize("line, cause", [
    ("-t fast", "pp, bw, lt"), ("-l 16", "-l: "), ("-n 0", "-n: "), ("-g 256", "-g: "),
    ("-d ''", "-d: "), ("-m 3000 localhost", "MTU"), ("a b", "unexpected 'b'"), ("-p 0", "port"),
    ("--output x.json", "only the client"), ("--format csv", "only the client")])
def test_bad_usage(cli, line, cause):
    ended = cli(f"perf_test {line}")
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


def test_the_manual_has_every_option(cli):
    manual = (REPO / "Documentation/gaudi.md").read_text()
    options = [word for word in cli("perf_test -h").stdout.split() if word[:2] == "--"]
    assert options and [option for option in options if f"`{option}" not in manual] == []


def test_it_is_installed_under_that_name(tmp_path):
    subprocess.run(["make", "-s", "-C", REPO, "install", f"DESTDIR={tmp_path}", "PREFIX=/usr",
                    "KDIR=/nowhere"], check=True)
    assert b"--test-type" in subprocess.check_output(
        [tmp_path / "usr/libexec/rdmakperf/perf_test", "-h"])
