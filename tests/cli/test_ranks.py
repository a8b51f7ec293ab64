# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Many ranks, as threads, as servers and under mpirun; and variants that differ."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from lab import Result
from product import FLOODS, MPIRUN, SLACK, TIMEOUT, check_flood, document
from schema import validated

NULL = "--backend null --format json"

# On one CPU, which leaves the others to the tests that run beside this one.
ENDLESS = f"-D 60 --timeout {TIMEOUT} --cpu {min(os.sched_getaffinity(0))}"

# Each process says how it ended, and keeps that from mpirun, which would end the others.
PRINT_STATUS = """sh -c '"$@"; echo "rank $PMIX_RANK ended with $?" >&2' sh"""


def statuses(ended):
    return {int(rank): int(status)
            for rank, status in re.findall(r"rank (\d+) ended with (\d+)", ended.stderr)}


@contextlib.contextmanager
def running(line):
    """A command on the host, which ends with the block."""
    with subprocess.Popen(f"exec {line}", shell=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def ending(process, timeout=60):
    stdout, stderr = process.communicate(timeout=timeout)
    return Result(process.returncode, stdout, stderr, 0)


def descendants(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, path.read_text().split()):
            yield child
            yield from descendants(child)


def await_job(pid, environment=""):
    """The process under this one that runs a job, once one has run for a while."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            for child in descendants(pid):
                ticks = [int(path.read_text().split()[13])
                         for path in Path(f"/proc/{child}/task").glob("*/stat")
                         if "rdmakperf/job" in path.read_text()]
                if any(ticks) and environment in Path(f"/proc/{child}/environ").read_text():
                    return child
        time.sleep(0.05)
    raise TimeoutError("no job runs")


@pytest.mark.parametrize("ranks, options", [(2, ""), (3, "--no-self"), (16, ""), (70, "")])
def test_threads_flood_each_other(cli, ranks, options):
    line = f"run {FLOODS} {NULL} --ranks {ranks} {options} --lanes 2 -q 2 -n 3 --rounds 2"
    found = document(cli(line))["results"]
    assert len(found) == 6
    for result in found:
        check_flood(result, ranks, 24)


def test_threads_spread_over_the_cpus_and_yield_if_those_are_few(cli):
    cpus = sorted(os.sched_getaffinity(0))
    [result] = document(cli(f"run flood_p {NULL} --ranks {2 * len(cpus)} -n 1"))["results"]
    assert sorted(end["cpus"][0] for end in result["endpoints"]) == sorted(2 * cpus)
    assert result["spec"]["poll"] == "yield"


def test_only_a_flood_runs_on_many_ranks(cli):
    found = document(cli(f"run send_lat,flood_p {NULL} --ranks 3 -n 1"), 3)["results"]
    assert [result["status"] for result in found] == ["unsupported", "ok"]


@pytest.mark.parametrize("ranks", [4, 20])
def test_a_report_prints_the_matrix_again(cli, tmp_path, ranks):
    table = cli(f"run flood_put --backend null --ranks {ranks} -n 9 --output {tmp_path}/a").stdout
    assert f"Ranks 0 to {ranks - 1}: " in table and "median between two ranks" in table
    assert cli(f"report {tmp_path}/a").stdout == table


@pytest.mark.parametrize("option, key, values", [
    ("poll=spin,yield", "poll", ["spin", "yield"]), ("s=8,1k", "size", [8, 1024]),
    ("ranks=5,2,3", "ranks", [5, 2, 3]), ("no_self=off,on", "no_self", [False, True]),
    ("lanes=1,3", "lanes", [1, 3])])
def test_any_option_can_vary(cli, option, key, values):
    saved = document(cli(f"compare flood_putnbi --backend null,null -n 9 --rounds 2 "
                         f"--vary {option} --format json"))
    names = option.split("=")[1].split(",")
    assert saved["variants"] == names
    assert [(r["backend"], r["variant"], r["spec"][key]) for r in saved["results"]] == 2 * [
        ("null", name, value) for name, value in zip(names, values)]
    for comparison in saved["comparisons"]:
        assert comparison["baseline_id"] == comparison["result_id"] // len(names) * len(names)
        assert not any(text.startswith(f"{key} is") for text in comparison["differences"])


def test_lists_can_vary(cli):
    ended = cli("compare send_bw --backend null -n 9 --vary iov=8,56/64 --format json")
    assert [r["spec"]["iov"] for r in document(ended, 3)["results"]] == [[8, 56], [64]]


def test_a_missing_device_costs_only_its_variant(cli):
    ended = cli("compare send_lat --backend null,verbs -d verbs=nothing -n 9 --format json")
    assert [r["status"] for r in document(ended, 3)["results"]] == ["ok", "unsupported"]


@contextlib.contextmanager
def local_servers(program, count):
    """Their processes, and the operands that name them."""
    hosts = [f"127.0.0.{2 + i}" for i in range(count)]
    with socket.create_server((hosts[0], 0)) as free:
        port = free.getsockname()[1]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(running(f"{program} serve --once --bind {host} -p {port}"))
               for host in hosts], f"{' '.join(hosts)} -p {port}"


@pytest.mark.parametrize("name, words", [
    ("SIGKILL", "closed the control"), ("SIGSTOP", "has been silent"),
    ("SIGINT", "was interrupted")])
def test_every_server_names_the_one_that_is_lost(program, name, words):
    with local_servers(program, 3) as (servers, hosts), running(
            f"{program} run flood_put {hosts} {NULL} {ENDLESS}") as client:
        os.kill(await_job(servers[1].pid), signal.Signals[name])
        for other in (client, servers[0], servers[2]):
            ended = ending(other, TIMEOUT + SLACK)
            assert ended.status == 4 and f"rank 2 at 127.0.0.3 {words}" in ended.stderr


@pytest.mark.parametrize("options, status", [
    ("", 0), ("--require 'rate<1'", 1), ("--backend verbs -d nothing", 3)])
def test_launched_ranks_all_end_as_rank_0_does(program, options, status):
    backend = "" if "--backend" in options else "--backend null"
    with running(f"{MPIRUN} -n 5 {PRINT_STATUS} {program} run flood_get -n 7 {backend} {options} "
                 "--format json") as launcher:
        ended = ending(launcher)
    assert statuses(ended) == dict.fromkeys(range(5), status)
    assert ended.stderr.count("rdmakperf:") == bool(status)
    [result] = validated(ended.stdout)["results"]
    if status != 3:
        check_flood(result, 5, 7)


@pytest.mark.parametrize("count, line, status, words", [
    (1, "send_lat", 0, "Server: "), (2, "send_lat", 0, "Server: "),
    (3, "send_lat", 2, "only a flood"), (2, "send_lat localhost", 2, "no HOST")])
def test_a_launcher_and_a_test_of_two(program, count, line, status, words):
    with running(f"{MPIRUN} -n {count} {program} run {line} --backend null -n 9") as launcher:
        ended = ending(launcher)
    assert ended.status == status and words in ended.stdout + ended.stderr


@pytest.mark.parametrize("lost", [0, 2])
@pytest.mark.parametrize("name, words", [("SIGKILL", "closed"), ("SIGSTOP", "has been silent")])
def test_launched_ranks_name_the_one_that_is_lost(program, lost, name, words):
    with running(f"{MPIRUN} -n 4 {PRINT_STATUS} {program} run flood_put --backend null "
                 f"{ENDLESS}") as launcher:
        pid = await_job(launcher.pid, f"PMIX_RANK={lost}\0")
        os.kill(pid, signal.Signals[name])
        said = ""
        while said.count("ended with 4") < 3:
            assert (line := launcher.stderr.readline()), said
            said += line
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert f"rank {lost} at 127.0.0.1 {words}" in said


def test_a_launched_rank_that_never_starts_ends_the_others(program):
    line = f"{PRINT_STATUS} {program} run flood_put --backend null --timeout {TIMEOUT}"
    # Not two programs on mpirun's line, which crashes that of Debian 13.
    two_of_three = f"""sh -c '[ $PMIX_RANK = 2 ] && exec sleep {2 * TIMEOUT}; exec "$@"' sh"""
    with running(f"{MPIRUN} -n 3 {two_of_three} {line}") as launcher:
        ended = ending(launcher)
    assert statuses(ended) == {0: 4, 1: 4} and "not every rank has started" in ended.stderr
