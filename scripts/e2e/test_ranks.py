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

from guest import Result
from product import (MAX_MEMORY, SLACK, TIMEOUT, assert_idle, await_traffic, document,
                     each_backend, one_kernel, passing, results)
from schema import validated

NULL = "--backend null --format json"
WORLDS = "--backend kernel,verbs,kernel:verbs"
FLOODS = ",".join(f"flood_{kind}" for kind in ("put", "putnbi", "p", "get", "getnbi", "g"))
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none"
SERVERS = "192.0.2.2 192.0.2.3"

# On one CPU, which leaves the others to the tests that run beside this one.
ENDLESS = f"-D 60 --timeout {TIMEOUT} --cpu {min(os.sched_getaffinity(0))}"

# Three guests may share fewer cores, so one can stand still for longer than a QP retries.
PATIENT = "--qp-timeout 17"

# Each process says how it ended, and keeps that from mpirun, which would end the others.
TELL = """sh -c '"$@"; echo "rank $PMIX_RANK ended with $?" >&2' sh"""


def check_flood(result, ranks, each):
    own = 0 if result["spec"]["no_self"] else each
    counts = [[own if a == b else each for b in range(ranks)] for a in range(ranks)]
    assert result["matrix"]["messages"] == counts
    assert result["messages"] == each * ranks * (ranks - 1)
    assert result.get("loopback", {}).get("messages", 0) == own * ranks
    assert [end["rank"] for end in result["endpoints"]] == list(range(ranks))
    slowest = max(end["seconds"] for end in result["endpoints"])
    assert result["seconds"] == slowest or len(result["rounds"]) > 1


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


@pytest.mark.parametrize("line, cause", [
    ("run flood_p localhost LOCALHOST", "named twice"),
    ("run flood_p localhost,::1", "spaces between"),
    ("run flood_p localhost --ranks 3", "--ranks is 3, but"),
    ("run flood_p --ranks 1025", "2 to 1024"),
    ("run send_lat --ranks 3", "only a flood"),
    ("run send_lat -d a,b", "second value"),
    ("run send_lat --vary qps=1,2", "for compare"),
    ("compare --vary qps", "not like"),
    ("compare --vary qps=1", "two values"),
    ("compare --vary qps=1,x", "qps=x: 'x' is not"),
    ("compare --vary rounds=1,2", "not an option of a single run"),
    ("compare --vary verify=1,0", "off, on"),
    ("compare --vary size=2:8,4", "one size"),
    ("compare --vary qps=1,2 --vary sl=1,2", "one option"),
    ("compare --vary qps=1,2,3 --backend null,null,null", "8 values at most"),
])
def test_bad_usage_gets_one_line(cli, line, cause):
    ended = cli(line)
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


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
    with running(f"{MPIRUN} -n 5 {TELL} {program} run flood_get -n 7 {backend} {options} "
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


@pytest.mark.parametrize("victim", [0, 2])
@pytest.mark.parametrize("name, words", [("SIGKILL", "closed"), ("SIGSTOP", "has been silent")])
def test_launched_ranks_name_the_one_that_is_lost(program, victim, name, words):
    with running(f"{MPIRUN} -n 4 {TELL} {program} run flood_put --backend null "
                 f"{ENDLESS}") as launcher:
        pid = await_job(launcher.pid, f"PMIX_RANK={victim}\0")
        os.kill(pid, signal.Signals[name])
        said = ""
        while said.count("ended with 4") < 3:
            assert (line := launcher.stderr.readline()), said
            said += line
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert f"rank {victim} at 127.0.0.1 {words}" in said


def test_a_launched_rank_that_never_starts_ends_the_others(program):
    line = f"{TELL} {program} run flood_put --backend null --timeout {TIMEOUT}"
    with running(f"{MPIRUN} -n 2 {line} : -n 1 sleep {2 * TIMEOUT}") as launcher:
        ended = ending(launcher)
    assert statuses(ended) == {0: 4, 1: 4} and "not every rank has started" in ended.stderr


@pytest.fixture
def roomy(guest):
    """1,024 QPs take more than a quarter of the RAM that KASAN leaves."""
    if guest.kernel == "debug":
        guest.check(f"echo 512 >{MAX_MEMORY}")
    yield
    guest.check(f"echo 0 >{MAX_MEMORY}")


@one_kernel
@pytest.mark.usefixtures("roomy")
@pytest.mark.parametrize("tests, count", [
    ("flood_putnbi", 3), pytest.param(FLOODS, 18, marks=pytest.mark.slow)], ids=["one", "all"])
def test_16_ranks_of_4_lanes(guest, tests, count):
    for result in passing(guest, f"{tests} {WORLDS} --ranks 16 --lanes 4 -s 8 -n 2 --warmup 1 "
                                 "--verify --timeout 60 --qp-timeout 20", count):
        check_flood(result, 16, 8)
        assert result["checked"]["payloads"] >= result["messages"]
    assert_idle(guest)


@one_kernel
def test_wrong_data_names_the_pair(guest):
    found = results(guest, f"compare flood_put,flood_get {WORLDS} --rounds 1 --ranks 3 "
                           "-s 64 -n 3 --warmup 1 --inject payload:1", 1)
    assert len(found) == 6
    for result in found:
        error = result["error"]
        assert result["status"] == "failed" and error["rank"] != error["peer_rank"]
        assert re.match(rf"rank {error['rank']}: .* with rank {error['peer_rank']}",
                        result["reason"])


@one_kernel
def test_ranks_on_one_machine_may_not_take_all_its_memory(guest):
    [result] = results(guest, "run flood_put --backend verbs --ranks 8 -s 24M", 4)
    assert "the test needs 3074 MiB, and a run may have two thirds of RAM" in result["reason"]


@one_kernel
def test_under_mpirun(guest):
    ended = guest.run(f"{MPIRUN} -n 3 rdmakperf compare flood_putnbi,flood_g {WORLDS} -s 8 -n 5 "
                      "--warmup 1 --rounds 1 --verify --timeout 60 --format json")
    found = document(ended)["results"]
    assert [end["backend"] for end in found[-1]["endpoints"]] == ["kernel", "verbs", "verbs"]
    for result in found:
        check_flood(result, 3, 5)


@one_kernel
def test_each_variant_has_its_own_device_and_mtu(bridged):
    bridged.check("ip link set veth1 mtu 1500")
    try:
        line = "compare write_bw -s 4k -n 5 --warmup 0 --rounds 1"
        table = bridged.check(f"rdmakperf {line} -d kernel=rxe1,rxe0")
        for words in ("Server of kernel: lab-bridge, rxe1", "MTU 4096 (kernel: 1024)",
                      "The devices differ", "device is rxe1, and rxe0 for the baseline"):
            assert words in table
        found = results(bridged, f"{line} -d verbs=rxe9")
        assert [result["status"] for result in found] == ["unsupported", "ok"]
    finally:
        bridged.check("ip link set veth1 mtu 9000")


def serve(trio):
    servers = [guest.start("rdmakperf serve --once") for guest in trio[1:]]
    for guest in trio[1:]:
        guest.wait_until("ss -ltn | grep -q :18520")
    return servers


@contextlib.contextmanager
def dropping(guest, match):
    guest.check("nft 'add table inet t; add chain inet t in { type filter hook input priority 0; "
                f"}}; add rule inet t in udp dport 4791 {match} drop'")
    try:
        yield
    finally:
        guest.check("nft flush ruleset")


@one_kernel
def test_three_hosts(trio):
    servers = serve(trio)
    for result in passing(trio[0], f"flood_put,flood_getnbi {SERVERS} {WORLDS} -s 5000 -n 4 "
                                   f"--warmup 1 --verify {PATIENT}", 6):
        check_flood(result, 3, 4)
        assert [(end["host"], end["gid"]) for end in result["endpoints"]] == [
            (i, f"198.51.100.{i + 1}") for i in range(3)]
    assert [server.wait(SLACK).status for server in servers] == [0, 0]


@one_kernel
@pytest.mark.parametrize("backend", [
    "kernel", pytest.param("verbs", marks=pytest.mark.slow),
    pytest.param("verbs:kernel", marks=pytest.mark.slow)])
def test_a_killed_rank_ends_the_others(trio, backend):
    servers = serve(trio)
    client = trio[0].start(f"rdmakperf run flood_put {SERVERS} --backend {backend} -s 64 -D 60 "
                           f"{PATIENT}")
    await_traffic(trio[2])
    assert client.running(), client.stderr()
    trio[2].check(f"kill -KILL $(pgrep -P {servers[1].pid})")
    for guest, process in zip(trio, (client, servers[0])):
        ended = process.wait(TIMEOUT + SLACK)
        assert ended.status == 4 and "rank 2 at 192.0.2.3 closed" in ended.stderr
        assert_idle(guest)


@one_kernel
@pytest.mark.parametrize("backend", ["kernel", pytest.param("verbs", marks=pytest.mark.slow)])
def test_two_senders_into_a_lossy_receiver_and_one_is_interrupted(trio, backend):
    with dropping(trio[0], "numgen random mod 100 0"):
        servers = serve(trio)
        client = trio[0].start(f"rdmakperf run flood_putnbi {SERVERS} --backend {backend} -s 64 "
                               f"-t 8 -D 60 --no-self {PATIENT}")
        await_traffic(trio[0])
        servers[0].signal("INT")
        for process in (client, servers[1]):
            ended = process.wait(TIMEOUT + SLACK)
            assert ended.status == 4 and "rank 1 at 192.0.2.2 was interrupted" in ended.stderr
        assert servers[0].wait(SLACK).status == 128 + signal.SIGINT
    for guest in trio:
        assert_idle(guest)


@pytest.mark.slow
@one_kernel
@each_backend
def test_no_path_between_two_servers_names_them(trio, backend):
    with dropping(trio[2], "ip saddr 198.51.100.2"):
        serve(trio)
        [result] = results(trio[0], f"run flood_put {SERVERS} --backend {backend}", 4)
    assert re.search(r"no RDMA path at all from rank [12]'s .* to rank [12]'s", result["reason"])


@pytest.mark.slow
@one_kernel
def test_mpirun_across_hosts(trio):
    in_place_of_ssh = 'exec 3<>/dev/tcp/$1/2222; shift; echo "$*; exit" >&3; cat <&3'
    for guest in trio:
        guest.check(f"echo '#!/bin/bash\n{in_place_of_ssh}' >/tmp/rsh; chmod +x /tmp/rsh")
        guest.start("busybox nc -ll -p 2222 -e sh")
        guest.wait_until("ss -ltn | grep -q :2222")
    saved = document(trio[0].run(
        f"{MPIRUN} --mca plm_rsh_agent /tmp/rsh --mca plm_rsh_no_tree_spawn 1 --mca "
        "oob_tcp_if_include eth0 -H 192.0.2.1:2,192.0.2.2:1,192.0.2.3:1 -n 4 rdmakperf run "
        "flood_put -s 64 -n 5 --warmup 1 --verify --timeout 60 --format json"))
    check_flood(saved["results"][0], 4, 5)
    assert [end["host"] for end in saved["results"][0]["endpoints"]] == [0, 0, 1, 2]
