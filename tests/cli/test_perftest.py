# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ib_* commands on the null back end: their flags, columns and exit statuses."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from lab import REPO
from perftest import PROGRAMS, parse, stock
from servers import await_listener, free_port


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
                await_listener(server, port)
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
        assert any(statuses) or client.stderr + server_stderr == ""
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
    ("ib_write_bw -R -m 1024 -S 1", dict(rdma_cm=True, sl=0)),
    ("ib_send_lat -Q 5 -m 8192 -u 0", dict(cq_mod=1, mtu=4096, qp_timeout=31)),
    ("ib_send_bw -n 50 -t 64 -r 99 -Q 60", dict(tx_depth=50, rx_depth=50, cq_mod=50)),
    ("ib_write_bw --bidir --iter=9 --conn RC --inl 32 -s 64KB --disable_pcie",
     dict(bidirectional=True, iterations=9, inline_size=32, size=65536,
          strict_ordering=True)),
    ("ib_write_bw -s 4x -n 20001", dict(size=4, peak=False)),
    ("ib_write_bw -n 20000", dict(peak=True)), ("ib_write_bw -N", dict(peak=False)),
    ("ib_read_bw -n 5 --rate_limit=100g", dict(rate=190734, burst=5)),
    ("ib_read_bw -n 5 --rate_limit=64 --rate_units=M --burst_size=2", dict(rate=1024, burst=2)),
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
    assert "--duration overrules --iters" in ended.client


@pytest.mark.parametrize("flags, unit, bytes_in_it", [
    ("", "MiB/sec", 2 ** 20), ("--report_gbits", "Gb/sec", 1e9 / 8),
    ("-b --report_gbit", "Gb/sec", 1e9 / 8)])
def test_bandwidth_columns_at_both_ends(run_both_ends, flags, unit, bytes_in_it):
    ended = run_both_ends("ib_write_bw", f"-q 2 -n 300 {flags}")
    [result] = ended.results
    ends = [end for end in result["endpoints"] if "messages_per_s" in end]
    assert len(ends) == 1 + ("-b" in flags)
    rate, peak = (sum(end[f"{kind}messages_per_s"] for end in ends) for kind in ("", "peak_"))
    assert peak >= rate
    assert parse(ended.client).rows == parse(ended.server).rows == [pytest.approx({
        "#bytes": 65536, "#iterations": 600, f"BW peak[{unit}]": peak * 65536 / bytes_in_it,
        f"BW average[{unit}]": rate * 65536 / bytes_in_it, "MsgRate[Mpps]": rate / 1e6},
        abs=0.0051)]


def test_a_lowered_value_is_noted_before_the_table(run_both_ends):
    ended = run_both_ends("ib_send_bw", "-n 50 -t 64 -m 8192 --use-srq")
    assert re.findall(r"^ Note: (.*)", ended.client.partition("-" * 87)[0], re.M) == [
        "--use-srq has no effect, as each QP has its own receive queue",
        "--tx-depth is lowered to 50", "--mtu is lowered to 4096"]


@pytest.mark.parametrize("name", ["ib_write_bw", "ib_send_lat"])
def test_the_margins_are_not_measured(run_both_ends, name):
    ended = run_both_ends(name, "-D 0.8 -f 0.3 --cpu_util --rate_limit=10000 --rate_units=p "
                                "--burst_size=1")
    [result], [row] = ended.results, parse(ended.client).rows
    assert result["spec"]["margin_ns"] == 3e8
    # The pacing fixes the number of messages in the whole run.
    assert 0 < result["messages"] < 0.8 * 8000 or name == "ib_send_lat"
    assert sum(count for _, count in result["histogram"]) == result["messages"]
    assert row["#iterations"] == result["messages"] and 0 <= row["CPU_Util[%]"] <= 100


def test_a_rate_limit_holds_and_comes_in_bursts(run_both_ends):
    ended = run_both_ends("ib_write_bw", "-n 300 --rate_limit=3000 --rate_units=p --burst_size=100")
    [result] = ended.results
    assert result["messages_per_s"] <= 3000
    # This is one burst. Evenly spaced, its messages would take 20 s.
    start = time.monotonic()
    run_both_ends("ib_write_bw", "-n 100 --rate_limit=5 --rate_units=p --burst_size=100")
    assert time.monotonic() - start < 19


def test_samples_and_both_ends_tables(run_both_ends):
    ended = run_both_ends("ib_send_lat", "-n 40 -H")
    for text in ended.client, ended.server:
        samples = [float(value) for value in re.findall(r"^\d+, (.*)", text, re.M)]
        assert len(samples) == 40 and samples == sorted(samples)
        assert samples[-1] == pytest.approx(parse(text).rows[0]["t_max[usec]"], rel=0.01, abs=0.01)
    ended = run_both_ends("ib_write_bw", "-b --report-both")
    client, server = (re.findall(r"^ 65536 .*", text, re.M)
                      for text in (ended.client, ended.server))
    assert len(client) == 3 and server == [client[0], client[2], client[1]]


def test_no_server_is_reported_in_perftests_words(cli):
    port = free_port()
    ended = cli(f"ib_send_bw --backend null --timeout 0.1 -R -p {port} 127.0.0.1")
    assert ended.status == 4 and "drop -R and -z" in ended.stderr
    assert ended.stderr.startswith(f"Couldn't connect to 127.0.0.1:{port}\n")


def test_a_renamed_copy_goes_by_the_start_of_its_name(run_both_ends):
    assert run_both_ends("ib_send_bw_old", "-s 8").results[0]["test"] == "send_bw"


def test_each_end_has_its_own_source_address(serve):
    with serve("ib_write_bw", "") as (server, command):
        ended = subprocess.run([*command, "--bind_source_ip=192.0.2.77", "--timeout=0.1"],
                               capture_output=True, text=True)
        assert "Cannot assign requested address" in ended.stderr
        subprocess.run([*command, "--bind_source_ip=127.0.0.2"], check=True, capture_output=True)
        assert server.wait(60) == 0


def test_a_reversed_test_runs_at_the_server(run_both_ends):
    ended = run_both_ends("ib_write_bw", "--reversed -n 30")
    [result] = ended.results
    assert result["peer"] == "rdmakperf in perftest's protocol" and result["messages"] == 30
    assert "messages" not in result["endpoints"][0]
    assert parse(ended.client).rows == [pytest.approx(parse(ended.server).rows[0], rel=1e-3)]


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
    assert written["test_info"]["Dual_port"] == "OFF"
    assert written["results"] == {
        "MsgSize": 65536, "n_iterations": 1000,
        "BW_peak": pytest.approx(result["endpoints"][0]["peak_messages_per_s"] / 16),
        "BW_average": pytest.approx(result["bytes_per_s"] / 2 ** 20),
        "MsgRate": pytest.approx(result["messages_per_s"] / 1e6)}


@pytest.mark.parametrize("flags, status", [("-w 0.001 -y 0.000001", 0), ("-w 1e12", 1),
                                           ("-y 1e6", 1)])
def test_limits_decide_both_statuses(run_both_ends, flags, status):
    ended = run_both_ends("ib_write_bw", flags, statuses=(status, status))
    assert parse(ended.client).rows
    words = "BW result is below" if "-w" in flags else "Msg rate  is below"
    assert (words in ended.client_stderr) == bool(status)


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


@pytest.mark.parametrize("server, client, apart", [
    ("-u 20", "", True), ("-S 1", "-S 2", True), ("-S 1", "-S 1 -t 16", False),
    ("", "-S 2", False), ("-S 1", "-S 1 -u 20 -s 64", False)])
def test_a_server_keeps_what_an_end_may_set_for_itself(run_both_ends, server, client, apart):
    ended = run_both_ends("ib_write_bw", client, server)
    assert ("Peer" in parse(ended.client).settings) == apart
    assert len(parse(ended.server).rows) == len(parse(ended.client).rows) == 1


def test_a_server_allows_what_its_own_options_need(run_both_ends):
    flags = "-s 8M -q 128 -n 5"
    run_both_ends("ib_write_bw", flags)
    ended = run_both_ends("ib_write_bw", flags, "", statuses=(4, 4))
    assert "--max-memory" in ended.client_stderr


def test_a_vector_alone_does_not_make_a_test_sleep(run_both_ends):
    ended = run_both_ends("ib_send_bw", "-X 1")
    assert "--vector has no effect" in ended.client and ended.results[0]["spec"]["poll"] == "spin"


def test_the_version_starts_with_a_number(cli):
    assert float(cli("ib_send_bw -V").stdout.split()[1]) > 6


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
    ("ib_send_bw --use_huge_pages", "'--use_huge_pages'"), ("ib_send_bw -O", "no dual-port"),
    ("ib_send_bw -g", "no multicast"), ("ib_send_bw -c DC", "no DC"),
    ("ib_send_bw -c XRC", "no XRC"),
    ("ib_send_bw --promisc", "no raw Ethernet"), ("ib_send_bw --use_rocm=0", "but CUDA's"),
    ("ib_send_bw --rate", "'--rate'"), ("ib_send_bw --back null", "'--back'"),
    ("ib_send_bw -D 4 -f 2", "margins"), ("ib_send_bw -D 0", "-D: "), ("ib_send_bw -s x", "-s: "),
    ("ib_send_lat -b", "-b: not an option of this test"), ("ib_atomic_bw -a", "-a: "),
    ("ib_read_bw --send_with_imm", "--send-with-imm: "), ("ib_read_lat -I 8", "never inline"),
    ("ib_atomic_lat -A XOR", "FETCH_AND_ADD"), ("ib_atomic_lat -s 64", "8 bytes"),
    ("ib_send_lat --output=bandwidth", "not one of latency"), ("ib_send_bw -w fast", "-w: "),
    ("ib_send_bw -t 4 -l 8", "send depth"), ("ib_send_bw --reversed -c UD", "need RC"),
    ("ib_send_bw --use_cuda=first", "GPU's index"), ("ib_send_bw a b", "unexpected 'b'"),
    ("ib_send_bw --out_json --out_json_file=/nowhere/x", "No such file"),
    ("ib_send_bw --backend krnl", "kernel, verbs")])
def test_bad_usage(cli, line, cause):
    ended = cli(line)
    assert (ended.status, ended.stdout) == (2, "")
    assert cause in ended.stderr and ended.stderr.count("\n") == 1


def flags_in(text):
    """The letter and the long name of each option in a help."""
    return re.findall(r"^\s+(?:-(\w), )?--([\w-]+)", text, re.M)


@pytest.mark.parametrize("debian", [12, 13])
def test_each_option_of_perftest_is_taken_or_is_refused_by_name(program, debian):
    theirs = {}
    for name in PROGRAMS:
        text = subprocess.run([f"{stock(debian)}/{name}", "-h"], capture_output=True, text=True)
        for letter, long in flags_in(text.stdout):
            for flag in [f"--{long}"] + [f"-{letter}"] * bool(letter):
                theirs.setdefault(flag, name)
    assert len(theirs) > 100
    for flag, name in theirs.items():
        # It ends with the help if it is a flag that is taken, and else says what is wrong.
        ended = subprocess.run([program, name, flag, "1", "-h"], capture_output=True, text=True)
        if ended.returncode and not re.search(r"rdmakperf has no \w|'1' is not", ended.stderr):
            # perftest's help misspells some of its own options.
            own = subprocess.run([f"{stock(debian)}/{name}", flag, "1", "-h"], capture_output=True)
            assert b"unrecognized option" in own.stderr, (name, flag, ended.stderr)


def test_scripts_find_the_gpu_flags_in_the_help(cli):
    names = {long for _, long in flags_in(cli("ib_write_bw -h").stdout)}
    assert {"use_cuda", "use_cuda_dmabuf"} <= names


def test_the_manual_has_every_option(cli):
    manual = (REPO / "Documentation/perftest.md").read_text().replace("_", "-")
    options = {long for name in PROGRAMS for _, long in flags_in(cli(f"{name} -h").stdout)}
    assert options and [option for option in options
                        if f"`--{option.replace('_', '-')}" not in manual] == []
