# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What people hand on to others: the formats, and what a reader finds in them."""

import csv
import html
import json
import re
import shlex
import signal
import subprocess
from datetime import datetime, timezone
from xml.etree import ElementTree

import pytest

from lab import REPO
from product import document
from schema import validated
from servers import LOCAL, await_line, serving, started

SAMPLE = REPO / "tests/samples/schema-1.json"
QUICK = "run send_lat --backend null -n 9"
ODD = "a|b *c* _d_ <e> [f](http://g) `h` &amp; $i$ @j 'k'"


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(scope="module")
def written(program, tmp_path_factory):
    """One command writes every format."""
    directory = tmp_path_factory.mktemp("written")
    files = [word for name in ("r", "r.csv", "r.MD", "r.html") for word in ("--output", name)]
    ended = subprocess.run(
        [program, "compare", "send_imm_bw", "--backend", "null", "--vary", "poll=spin,yield",
         "-s", "64,128,1M", "-n", "100", "--rounds", "2", "--label", ODD, "--junit", "r.xml",
         *files], cwd=directory, capture_output=True, text=True, check=True, timeout=120)
    return {"stdout": ended.stdout, "stderr": ended.stderr,
            **{path.name: path.read_text() for path in directory.iterdir()}}


def test_one_command_writes_each_format_by_its_name(written):
    saved = validated(written["r"])
    age = datetime.now(timezone.utc) - datetime.fromisoformat(saved["date"])
    assert saved["label"] == ODD and 0 <= age.total_seconds() < 3600
    assert [float(row["bytes_per_s"]) for row in rows_of(written["r.csv"])] == [
        result["bytes_per_s"] for result in saved["results"]]
    assert "\n| send_imm_bw | 1 MiB | null |" in written["r.MD"]
    assert html.escape(ODD) in written["r.html"] and "<svg" in written["r.html"]
    suite = ElementTree.fromstring(written["r.xml"])[0]
    assert (suite.get("tests"), suite.get("timestamp")) == ("6", saved["date"])
    assert suite.find(".//property").get("value") == ODD


def test_the_csv_says_where_and_how(written):
    saved = validated(written["r"])
    for row, result in zip(rows_of(written["r.csv"]), saved["results"], strict=True):
        for key in ("mtu", "connection", "poll", "tx_depth", "post_list", "inline_size"):
            assert row[key] == str(result["spec"][key])
        for end in ("client", "server"):
            assert (row[f"{end}_host"], row[f"{end}_kernel"]) == (
                saved["hosts"][0]["name"], saved["hosts"][0]["kernel"])
        assert (row["date"], row["label"]) == (saved["date"], ODD)


def test_markdown_keeps_text_as_text_and_tables_whole(written):
    title = written["r.MD"].splitlines()[0].removeprefix("## rdmakperf: ")
    assert re.sub(r"\\(.)", r"\1", title) == ODD
    assert not re.search(r"[][|*_<>`&$@:]", re.sub(r"\\.", "", title))
    assert shlex.split(written["r.MD"].splitlines()[-1]) == validated(written["r"])["command"]
    tables = re.findall(r"(?<=\n\n)(?:\|.*\n)+", written["r.MD"])
    assert len(tables) == 2
    for table in tables:
        assert re.fullmatch(r"(\|--[-:])+\|", table.splitlines()[1])
        assert len({line.count("|") for line in table.splitlines()}) == 1


def test_the_page_opens_with_its_conclusion(written):
    first = re.search(r"</h1>\s*<div[^>]*><p>(.*?)</p>", written["r.html"])[1]
    assert re.match(r"null poll=yield against null poll=spin: .* of 3 cases", first)


def test_a_caption_says_what_changes_along_the_curve(written):
    depths = [result["spec"]["tx_depth"] for result in validated(written["r"])["results"]]
    words = " ".join(re.findall(r">([^<]*)</text>", written["r.html"]))
    assert f"depth is {depths[0]} up to 128 B, and {depths[-1]} from 1 MiB" in words
    assert "post list is 32 up to 128 B" in words
    assert "inline is on up to 64 B, and off from 128 B" in words


def test_the_immediates_are_counted(written):
    count = sum(result["checked"]["immediates"] for result in validated(written["r"])["results"])
    assert count and f"send_imm_bw: immediates checked and right: {count}\n" in written["stdout"]


def test_a_log_gets_a_line_for_each_case(written):
    assert re.findall(r"^\[(\d)/3] send_imm_bw (.*?): .*b/s$", written["stderr"], re.M) == [
        ("1", "64 B"), ("2", "128 B"), ("3", "1 MiB")]


def test_a_run_that_is_cut_short_says_how_far_it_got(program):
    sizes = ",".join(map(str, range(1, 61)))
    with started(program, *f"run send_lat --backend null -D 0.2 -s {sizes}".split()) as process:
        await_line(process, "[2/60]")
        process.send_signal(signal.SIGTERM)
        table = process.stdout.read()
        finished = 2 + len(re.findall(r"^\[.* [num]?s$", process.stderr.read(), re.M))
    assert f"Only {finished} of 60 cases finished." in table


def test_readers_see_user_and_programs_see_verbs(cli):
    for options in ("", "--format markdown", "--junit -", str(SAMPLE)):
        text = cli(f"report {SAMPLE} {options}").stdout
        text = text.partition("\nThe command")[0]
        assert "user (libibverbs)" in text and not re.search(r"\bverbs\b", text)
    assert rows_of(cli(f"report {SAMPLE} --format csv").stdout)[0]["backend"] == "verbs"


def test_a_comparison_shows_rate_tail_and_cpu_time(cli, tmp_path):
    saved = json.loads(SAMPLE.read_text())
    result = saved["results"][1]
    result.update(messages=100, messages_per_s=1230)
    result["latency_ns"]["p99"] = 4560
    result["endpoints"][0]["cpu_ns_per_message"]["thread"] = 789
    (tmp_path / "saved").write_text(json.dumps(saved))
    assert re.search(r"\nsend_lat +8 B +kernel +1.23 k/s +4.56 us +789 ns ",
                     cli(f"report {tmp_path}/saved").stdout)


@pytest.mark.parametrize("key", ["comparisons", "hosts", "warnings", "command", "requirements"])
def test_a_null_in_a_list_stops_no_format(cli, tmp_path, key):
    saved = json.loads(SAMPLE.read_text())
    saved.setdefault(key, []).append(None)
    (tmp_path / "a").write_text(json.dumps(saved))
    for files in (f"{tmp_path}/a", f"{tmp_path}/a {tmp_path}/a"):
        ended = cli(f"report {files} --explain --format markdown --output {tmp_path}/r.csv "
                    f"--junit {tmp_path}/r.xml")
        assert ended.status == 0 and " against " in ended.stdout


def test_the_conclusion_names_the_largest_gain(cli):
    comparisons = json.loads(SAMPLE.read_text())["comparisons"]
    gains = [c for c in comparisons if c["verdict"] == "better"]
    best = max(gains, key=lambda c: max(c["ratio"], 1 / c["ratio"]))
    first = cli(f"report {SAMPLE} --format markdown").stdout.split("\n\n")[1]
    assert re.match(rf"kernel against user \(libibverbs\): .*better in {len(gains)}\b", first)
    assert re.search(rf"gain is in {best['test']} .* ratio of {best['ratio']:.2f}", first)


@pytest.mark.parametrize("line, status, counts", [
    (QUICK, 0, (1, 0, 0, 0)), (f"{QUICK} --require p50<0ns --require p50<9s", 1, (3, 1, 0, 0)),
    ("run send_lat,tag_lat --backend null -n 9", 3, (3, 0, 1, 1))])
def test_junit_fails_whenever_the_run_does(cli, line, status, counts):
    ended = cli(f"{line} --junit -")
    suite = ElementTree.fromstring(ended.stdout)[0]
    assert ended.status == status and len(suite.findall("testcase")) == counts[0]
    keys = ("tests", "failures", "errors", "skipped")
    assert tuple(int(suite.get(key)) for key in keys) == counts


@pytest.mark.parametrize("line, cause", [
    (QUICK + " --output {d}/a --junit {d}/a", "named twice"),
    (QUICK + " --output - --junit -", "named twice"),
    (QUICK + "".join(f" --output {{d}}/{n}" for n in range(9)), "limit of 8"),
    (QUICK + " --label " + "x" * 201, "limit of 200"),
    ("report {d}/old.csv --output {d}/old.csv", "is a saved result")])
def test_bad_usage_loses_nothing(cli, tmp_path, line, cause):
    (tmp_path / "old.csv").write_text(SAMPLE.read_text())
    ended = cli(line.format(d=tmp_path))
    assert (ended.status, ended.stdout) == (2, "") and cause in ended.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [SAMPLE.read_text()]


def test_a_missing_tool_is_named_before_the_run(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RDMAKPERF_PYTHON", "/nowhere/python")
    monkeypatch.setenv("PATH", str(tmp_path))
    for option, package in ((f"--output {tmp_path}/r.html", "python3-matplotlib"),
                            ("--profile", "linux-perf")):
        ended = cli(f"{QUICK} {option}")
        assert (ended.status, ended.stdout) == (3, "") and f"install {package}" in ended.stderr


@pytest.mark.parametrize("test, whole", [("send_lat", False), ("write_bw -b", True)])
def test_each_host_has_its_costs(cli, program, test, whole):
    with serving(program) as server:
        ran = document(cli(f"run {test} {LOCAL} -p {server.port} --backend null -n 9 --rounds 2 "
                           "--format json"))
    costs = ran["results"][0]["cost_per_message"]
    assert [(cost["host"], len(cost["rounds"]), "includes_warm_up" in cost) for cost in costs] == [
        (0, 2, whole), (1, 2, whole)]
