# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The engine, pacing, gates and saved results, on the host through the null back end."""

import json
import random

import pytest

from instructions import per_message
from product import document
from schema import validated

NULL = "--backend null --format json"


@pytest.mark.parametrize("test, client_most, server_most", [
    ("write_bw", 4.6, 1), ("send_imm_bw", 12.3, 28), ("send_lat", 65, 35),
    ("send_imm_lat", 70, 45), ("write_lat", 62, 45)])
def test_instructions_for_each_message(program, test, client_most, server_most):
    client, server = per_message(program, test)
    assert 1 < client <= client_most and server <= server_most


@pytest.mark.parametrize("options, times", [("", 1), ("-q 3 -b --lanes 2 -t 7 -l 3 -r 5", 6)])
def test_every_test_runs(cli, options, times):
    found = document(cli(f"run basic {NULL} -n 1001 {options}"))["results"]
    assert len(found) == 10
    for result in found:
        directions = 1 + result["spec"]["bidirectional"]
        assert result["messages"] == 1001 * times * directions
        if "imm" in result["test"]:
            arrivals = result["messages"] * (1 + result["test"].endswith("_lat"))
            assert result["checked"]["immediates"] == arrivals


def test_it_is_labelled_and_refuses_to_verify(cli):
    assert "moves nothing" in cli("run send_lat --backend null -n 9").stdout
    assert "nothing to verify" in document(cli(f"run send_lat {NULL} --verify"), 3)["reason"]


def test_counters_pass_32_bits(cli):
    count = 2**32 + 5
    [result] = document(cli(f"run write_bw {NULL} -s 8 -t 4096 -l 1024 -n {count}"))["results"]
    assert result["messages"] == count


@pytest.mark.parametrize("test", ["send_lat", "read_lat", "send_bw"])
def test_paced_messages_never_leave_early_and_are_not_halved(cli, test):
    [result] = document(cli(f"run {test} {NULL} --rate 2k -n 50 -q 2 --lanes 2"))["results"]
    assert (result["messages"], result["latency_kind"]) == (200, "from_due")
    assert result["seconds"] >= 100 / 1000


@pytest.mark.parametrize("test", ["send_lat", "write_bw"])
@pytest.mark.parametrize("length", ["-n 1", "-n 2", "-D 0.15"])
def test_a_paced_run_never_reports_more_than_its_rate(cli, test, length):
    [result] = document(cli(f"run {test} {NULL} --rate 10 {length}"))["results"]
    assert result["messages_per_s"] <= 10 * (1 + 1e-9)
    # Only a host so busy that a message misses its period makes a counted run any slower.
    if "-n" in length and result["latency_ns"]["max"] < 0.05e9 and test == "send_lat":
        assert result["messages_per_s"] == pytest.approx(10)


def test_a_rate_that_cannot_be_kept_shows_in_the_latency(cli):
    saved = document(cli(f"run send_lat {NULL} --rate 1000M -n 100000"))
    [result] = saved["results"]
    assert result["latency_ns"]["max"] == pytest.approx(result["seconds"] * 1e9 - 99999, abs=2)
    assert "fell behind" in saved["warnings"][-1]


def test_intervals_add_up(cli):
    ended = cli(f"run send_lat,write_bw {NULL} -s 8 -D 0.3 --interval 50ms --rounds 2")
    found = document(ended)["results"]
    assert len(found) == 2
    assert ended.stderr.count(" on null ") == sum(len(result["intervals"]) for result in found)
    for result in found:
        intervals = result["intervals"]
        assert {interval["round"] for interval in intervals} == {0, 1}
        assert sum(interval["messages"] for interval in intervals) == result["messages"]
        assert sum(each["seconds"] for each in intervals) == pytest.approx(result["seconds"])
        assert result["worst_interval"] in intervals


def test_the_drawn_histogram_holds_every_sample(cli):
    lines = cli("run send_lat --backend null -n 5000 --histogram").stdout.splitlines()
    rows = [line.split() for line in lines if "%" in line]
    assert sum(int(row[2]) for row in rows) == 5000 and rows[-1][3] == "100.00%"


def test_precision_sets_the_rounds_from_a_pilot(cli):
    def rounds(precision):
        saved = document(cli(f"compare write_bw --backend null,null -n 50 --precision {precision} "
                             "--format json"))
        return len(saved["results"][0]["rounds"]), "too noisy" in "".join(saved["warnings"])

    assert rounds("0.01%") == (1000, True)
    assert 6 <= rounds("50%")[0] < 1000


@pytest.fixture
def saved(cli, tmp_path):
    path = tmp_path / "a.json"
    ended = cli(f"compare send_lat,write_bw --backend null,null -n 500 --output {path}")
    assert ended.status == 0
    return path, ended.stdout


def edited(path, name, change):
    content = json.loads(path.read_text())
    change(content)
    (path.parent / name).write_text(json.dumps(content))
    return path.parent / name


@pytest.mark.parametrize("gate, status", [
    ("p99 < 10s", 0), ("p99<1ns", 1), ("bw>1kb/s", 0), ("bw>=1000000000Gb/s", 1),
    ("write_bw:rate>1k/s", 0), ("messages>=4000", 0), ("messages>4000", 1), ("ratio<1000000", 0),
    ("ratio>1000000", 1), ("lost<1", 1), ("read_lat:p50<1s", 1)])
def test_gates(cli, saved, gate, status):
    for command in (f"report {saved[0]}", "compare send_lat,write_bw --backend null,null -n 500"):
        ended = cli(f"{command} --require '{gate}' --format json")
        assert (document(ended, status)["requirements"][0]["status"] == "failed") == bool(status)
        assert (gate in ended.stderr) == bool(status)


def test_a_figure_at_a_decimal_bound_is_equal_to_it(cli, saved):
    def change(content):
        for result in content["results"][:2]:
            result["latency_ns"]["p99"] = 2010

    path = edited(saved[0], "b.json", change)
    assert [cli(f"report {path} --require 'p99{sign}2.01us'").status
            for sign in ("<=", "<", ">")] == [0, 1, 1]


def test_a_report_prints_what_the_run_did_however_the_file_was_saved(cli, saved):
    path, table = saved
    text = path.read_text()
    for content in (text, "\ufeff" + text.replace("\n", "\r\n"), json.dumps(json.loads(text))):
        path.write_text(content, newline="")
        assert cli(f"report {path}").stdout == table
        assert json.loads(cli(f"report {path} --format json").stdout) == json.loads(text)


def test_two_reports_are_compared_unpaired(cli, tmp_path):
    path = tmp_path / "a.json"
    cli(f"run send_lat,write_bw,read_bw {NULL} -n 9 --rounds 6 --output {path}")

    def scale(factor, drop=0, mtu=1024):
        def change(content):
            for result in content["results"]:
                result.get("latency_ns", {})["p50"] = result["bytes_per_s"] = 100 * factor
                for index, round_ in enumerate(result["rounds"]):
                    round_["p50_ns"] = round_["messages_per_s"] = (99 + index % 3) * factor
                result["spec"]["mtu"] = mtu
            del content["results"][3 - drop:]
        return edited(path, f"{factor}.json", change)

    ended = cli(f"report {scale(1)} {scale(2, drop=1)} --format json")
    compared = validated(ended.stdout)
    assert [c["verdict"] for c in compared["comparisons"]] == ["worse", "better"]
    for comparison in compared["comparisons"]:
        # By hand: each mean has a standard error of 0.00365, and t(10) is 2.228.
        assert comparison["ratio"] == 2
        assert comparison["ci95"] == pytest.approx([1.9771, 2.0231], 1e-4)
        assert comparison["differences"] == []
    assert "left out 1 " in ended.stderr

    unlike = validated(cli(f"report {scale(1)} {scale(2, mtu=2048)} --format json").stdout)
    assert [c["verdict"] for c in unlike["comparisons"]] == ["unclear"] * 3
    for comparison in unlike["comparisons"]:
        assert comparison["differences"] == ["mtu is 2048, and 1024 for the baseline"]
        assert "mtu" in comparison["no_verdict"]

    def verify(content):
        for result in content["results"]:
            result["spec"]["verify"] = True

    assert "--verify" in cli(f"report {path} {edited(path, 'v.json', verify)}").stderr


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), (b'{"schema": 1, "results": [', "is truncated"), (b"test,size\n", "not JSON"),
    ('{"schema": 1}'.encode("utf-16"), "UTF-16"), (b'{"hosts": ' + b"[" * 5000, "too deep"),
    (b"[]", "starts as an array"), (b"{}", "no schema"),
    (b'{"schema": 2}', "later rdmakperf"), (b'{"schema": 1}', "lacks its results"),
    (None, "256 MiB")], ids=lambda value: value if isinstance(value, str) else "")
def test_a_broken_file_is_refused(cli, tmp_path, content, cause):
    with open(tmp_path / "broken", "wb") as file:
        file.write(content) if content is not None else file.truncate(1 << 30)
    ended = cli(f"report {tmp_path}/broken")
    assert (ended.status, ended.stdout) == (2, "") and cause in ended.stderr


def test_no_edit_of_a_file_crashes_a_report_or_reaches_the_terminal(cli, saved):
    chance = random.Random(1)

    def spoil(content):
        for _ in range(6):
            node = content
            while node:
                key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
                if not isinstance(node[key], (dict, list)) or chance.random() < 0.25:
                    node[key] = chance.choice([None, -1, 1e308, "\x1b[2J", [], {}, [[]], 2**63])
                    break
                node = node[key]

    for _ in range(60):
        path = edited(saved[0], "b.json", spoil)
        for line in (f"{path} -H", f"{saved[0]} {path}", f"{path} {path} --format csv"):
            ended = cli(f"report {line}")
            assert ended.status in (0, 2) and "\x1b" not in ended.stdout + ended.stderr
