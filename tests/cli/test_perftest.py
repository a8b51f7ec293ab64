# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ib_* commands on the null back end: their flags, columns and exit statuses."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
from types import SimpleNamespace

import pytest

from lab import REPO
from perftest import PROGRAMS, parse
from servers import free_port


@pytest.fixture
def serve(program, tmp_path):
    """Starts a server through a link, and gives it with the command line of its client."""
    @contextlib.contextmanager
    def start(name, flags):
        link, port = tmp_path / name, free_port()
        link.unlink(missing_ok=True)
        link.symlink_to(program)
        common = ["-p", str(port), "--backend", "null"]
        with subprocess.Popen([link, *common, "--bind", "127.0.0.1", *shlex.split(flags)],
                              cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as server:
            try:
                assert any("listening" in line for line in server.stderr)
                yield server, [link, *common, "127.0.0.1"]
            finally:
                server.kill()

    return start


@pytest.fixture
def run_both_ends(serve, tmp_path):
    def run(name, flags, server_flags=None, client_name=None, statuses=(0, 0), **environment):
        saved = tmp_path / "saved.json"
        with serve(name, flags if server_flags is None else server_flags) as (server, command):
            if client_name:
                command[:1] = [command[0].resolve(), client_name]
            client = subprocess.run([*command, *shlex.split(flags), "--save", saved], text=True,
                                    cwd=tmp_path, capture_output=True, timeout=120,
                                    env={**os.environ, **environment})
            served, server_stderr = server.communicate(timeout=60)
        assert (client.returncode, server.returncode) == statuses, client.stderr + server_stderr
        return SimpleNamespace(client=client.stdout, server=served, client_stderr=client.stderr,
                               server_stderr=server_stderr,
                               results=json.loads(saved.read_text())["results"])

    return run


@pytest.mark.parametrize("line, wanted", [
    ("ib_send_lat", dict(test="send_lat", size=2, iterations=1000, tx_depth=1, rx_depth=512,
                         cq_mod=1, inline_size=236, retry_count=7, qp_timeout=14)),
    ("ib_write_lat", dict(test="write_lat", size=2, inline_size=220)),
    ("ib_read_lat", dict(test="read_lat", size=2, inline_size=0)),
    ("ib_send_bw", dict(test="send_bw", size=65536, iterations=1000, tx_depth=128, rx_depth=512,
                        cq_mod=1, post_list=1, inline_size=0, warmup=0, qps=1)),
    ("ib_write_bw", dict(test="write_bw", iterations=5000)),
    ("ib_read_bw -s 8K", dict(test="read_bw", size=8192, iterations=1000, cq_mod=100)),
    ("ib_write_bw -s 8193", dict(cq_mod=1)),
    ("ib_write_bw -s 64 -t 16 --perform_warm_up", dict(cq_mod=16, warmup=16)),
    ("ib_write_bw -l 8 -n 64", dict(post_list=8, cq_mod=8, tx_depth=64)),
    ("ib_send_bw -s 2 -n 20", dict(tx_depth=20, rx_depth=20, cq_mod=20)),
    ("ib_send_lat --send_with_imm -I 0", dict(test="send_imm_lat", inline_size=0)),
    ("ib_write_bw --write_with_imm -q 3 -r 40 -Q 4 -S 2 -m 2048 -u 9 -L 5 --tclass=96 "
     "--retry_count=3 --use_old_post_send -N -F -f 0",
     dict(test="write_imm_bw", qps=3, rx_depth=40, cq_mod=4, sl=2, mtu=2048, qp_timeout=9,
          hop_limit=5, tclass=96, retry_count=3, use_old_post_send=True)),
    ("ib_read_bw -o 3 -R -T 32", dict(outs=3, rdma_cm=True, tclass=32)),
])
def test_flags_and_defaults(run_both_ends, line, wanted):
    name, _, flags = line.partition(" ")
    [result] = run_both_ends(name, flags).results
    assert {key: result["spec"][key] for key in wanted} == wanted


def test_latency_columns_at_both_ends(run_both_ends):
    ended = run_both_ends("ib_send_lat", "-a -n 2000")
    assert "* Waiting for client to connect... *" in ended.server
    rows = parse(ended.client).rows
    assert rows == parse(ended.server).rows
    assert [row["#bytes"] for row in rows] == [2 ** power for power in range(1, 24)]
    for row, result in zip(rows, ended.results, strict=True):
        times = [result["latency_ns"][key] / 1000
                 for key in ("min", "max", "p50", "mean", "stdev", "p99", "p999")]
        assert list(row.values()) == pytest.approx([result["size"], 2000, *times], abs=0.0051)


def test_timed_latency(run_both_ends):
    ended = run_both_ends("ib_read_lat", "-D 0.05 -n 7")
    [result] = ended.results
    assert parse(ended.server).rows == [pytest.approx({
        "#bytes": 2, "#iterations": result["messages"], "tps average": result["messages_per_s"],
        "t_avg[usec]": result["latency_ns"]["mean"] / 1000}, abs=0.0051)]
    assert "--duration overrules --iters" in ended.client_stderr


@pytest.mark.parametrize("flags, unit, bytes_in_it", [
    ("", "MiB/sec", 2 ** 20), ("--report_gbits", "Gb/sec", 1e9 / 8),
    ("-b --report_gbit", "Gb/sec", 1e9 / 8)])
def test_bandwidth_columns_at_both_ends(run_both_ends, flags, unit, bytes_in_it):
    ended = run_both_ends("ib_write_bw", f"-q 2 -n 300 {flags}")
    [result] = ended.results
    assert parse(ended.client).rows == parse(ended.server).rows == [pytest.approx({
        "#bytes": 65536, "#iterations": 600, f"BW peak[{unit}]": 0,
        f"BW average[{unit}]": result["bytes_per_s"] / bytes_in_it,
        "MsgRate[Mpps]": result["messages_per_s"] / 1e6}, abs=0.0051)]


@pytest.mark.parametrize("name, output, figure", [
    ("ib_send_bw", "bandwidth", lambda result: result["bytes_per_s"] / 2 ** 20),
    ("ib_send_bw", "message_rate", lambda result: result["messages_per_s"] / 1e6),
    ("ib_send_lat", "latency", lambda result: result["latency_ns"]["mean"] / 1000)])
def test_a_bare_number(run_both_ends, name, output, figure):
    ended = run_both_ends(name, f"--output={output}")
    assert [float(ended.client), float(ended.server)] == pytest.approx(
        [figure(ended.results[0])] * 2, rel=1e-6, abs=1e-6)


def test_json_of_both_ends_in_one_file(run_both_ends, tmp_path):
    (tmp_path / "perftest_out.json").write_text("stale " * 1000)
    [result] = run_both_ends("ib_send_bw", "--out_json").results
    written = json.loads((tmp_path / "perftest_out.json").read_text())
    assert written["test_info"]["test"] == "Send_BW_Test"
    assert written["results"] == {
        "MsgSize": 65536, "n_iterations": 1000, "BW_peak": None,
        "BW_average": pytest.approx(result["bytes_per_s"] / 2 ** 20),
        "MsgRate": pytest.approx(result["messages_per_s"] / 1e6)}


@pytest.mark.parametrize("flags, status", [("-w 0.001 -y 0.000001", 0), ("-w 1e12", 1),
                                           ("-y 1e6", 1)])
def test_limits_decide_both_statuses(run_both_ends, flags, status):
    assert parse(run_both_ends("ib_write_bw", flags, statuses=(status, status)).client).rows


def test_rows_until_interrupted(serve):
    flags = "--run_infinitely -D 0.05"
    with serve("ib_write_bw", flags) as (server, command):
        with subprocess.Popen([*command, *flags.split()], text=True,
                              stdout=subprocess.PIPE) as client:
            text = ""
            while text.count("\n 65536 ") < 3 and client.poll() is None:
                text += client.stdout.readline()
            client.send_signal(signal.SIGINT)
            text += client.stdout.read()
        server.wait(timeout=60)
    assert client.returncode == -signal.SIGINT
    assert all(row["#iterations"] > 0 for row in parse(text).rows[:3])


@pytest.mark.parametrize("server, client, name, cause", [
    ("-s 8", "-s 16", None, "--size"), ("-b", "", None, "--bidirectional"),
    ("-a", "", None, "--all"), ("--backend kernel", "", None, "--backend"),
    ("-w 5", "", None, "--limit-bw"), ("--run_infinitely", "-D 5", None, "--duration|--run-inf"),
    ("", "", "ib_read_bw", "started for write_bw, and the client for read_bw")])
def test_a_server_never_ignores_its_flags(run_both_ends, server, client, name, cause):
    ended = run_both_ends("ib_write_bw", client, server, name, statuses=(4, 3))
    assert re.search(cause, ended.client_stderr) and re.search(cause, ended.server_stderr)
    assert "#bytes" not in ended.server and parse(ended.client).rows == []


def test_a_server_without_flags_follows_its_client(run_both_ends):
    [row] = parse(run_both_ends("ib_write_bw", "-s 16 -n 50", "").server).rows
    assert (row["#bytes"], row["#iterations"]) == (16, 50)


def test_a_launcher_means_nothing(run_both_ends):
    ended = run_both_ends("ib_send_lat", "", PMIX_NAMESPACE="job", PMIX_RANK="1", PMI_SIZE="2")
    assert parse(ended.client).rows and "launcher" not in ended.client_stderr


def test_rdmakperf_serve_takes_ib_clients(program, cli):
    port = free_port()
    with subprocess.Popen([program, "serve", "--bind", "127.0.0.1", "-p", str(port)],
                          stderr=subprocess.PIPE) as server:
        try:
            server.stderr.readline()
            ended = cli(f"ib_send_bw --backend null -p {port} 127.0.0.1")
        finally:
            server.terminate()
    assert ended.status == 0 and parse(ended.stdout).rows


@pytest.mark.parametrize("line, cause", [
    ("ib_send_bw --use_hugepages", "'--use_hugepages'"), ("ib_send_bw -O", "-O: "),
    ("ib_send_lat -H", "-H: rdmakperf lacks"), ("ib_send_bw -c DC", "'DC' is not one of"),
    ("ib_send_bw -f 2", "-f: "), ("ib_send_bw -D 0", "-D: "), ("ib_send_bw -s 4x", "-s: "),
    ("ib_send_lat -b", "-b: not an option of this test"), ("ib_atomic_bw -a", "-a: "),
    ("ib_read_bw --send_with_imm", "--send-with-imm: "), ("ib_read_lat -I 8", "never inline"),
    ("ib_atomic_lat -A XOR", "FETCH_AND_ADD"), ("ib_atomic_lat -s 64", "8 bytes"),
    ("ib_send_lat --output=bandwidth", "not one of latency"), ("ib_send_bw -w fast", "-w: "),
    ("ib_send_bw -t 4 -Q 8", "send depth"), ("ib_send_bw --run_infinitely -b", "neither"),
    ("ib_send_bw --out_json_file=x", "needs --out-json"), ("ib_send_bw a b", "unexpected 'b'"),
    ("ib_send_bw --out_json --out_json_file=/nowhere/x", "No such file"),
    ("ib_send_bw --backend krnl", "kernel, verbs")])
def test_bad_usage(cli, line, cause):
    ended = cli(line)
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


def flags_in(text):
    """The letter and the long name of each option in a help."""
    return re.findall(r"^\s+(?:-(\w), )?--([\w-]+)", text, re.M)


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_flag_of_perftest_is_ours_or_is_refused_by_name(cli, name):
    theirs = flags_in(subprocess.run([name, "-h"], capture_output=True, text=True).stdout)
    ours = {long: letter for letter, long in flags_in(cli(f"{name} -h").stdout)}
    assert len(theirs) > 30
    for letter, long in theirs:
        dashed = long.replace("_", "-")
        if dashed in ours:
            assert ours[dashed] == letter
        elif long != "help":
            for flag in [f"--{long}"] + [f"-{letter}"] * bool(letter):
                # A flag that was taken would end in the help, with status 0.
                ended = cli(f"{name} {flag} 1 -h")
                assert ended.status == 2, flag
                assert flag.replace("_", "-") in ended.stderr.replace("_", "-")


def test_the_manual_has_every_option(cli):
    manual = (REPO / "Documentation/perftest.md").read_text().replace("_", "-")
    options = {long for name in PROGRAMS for _, long in flags_in(cli(f"{name} -h").stdout)}
    assert options and [option for option in options if f"`--{option}" not in manual] == []
