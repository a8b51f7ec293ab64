# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""report --html and --svg. A plot is read as a person would: marks against the axes' labels."""

import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from lab import REPO
from product import document

# Soft-RoCE in the lab: send_lat, write_bw and flood_putnbi of 8 B and 4 KiB, verbs and kernel.
SAMPLE = REPO / "tests/samples/schema-1.json"
T_OF_THREE_ROUNDS = 4.303
VERBS, KERNEL, RED = "#0072b2", "#d55e00", "#a11212"
UNITS = {"": 1, "ns": 1, "µs": 1e3, "ms": 1e6, "B": 1, "KiB": 1024, "/s": 1, "k/s": 1e3,
         "kb/s": 1e3 / 8, "Mb/s": 1e6 / 8, "Gb/s": 1e9 / 8}
ODD = '_</text></svg><script>"$\\frac{$ &lt; 节点'
NONSENSE = [None, -1, 0, 1e308, 1e-300, 1e19, 2**63, "$", [], {}, [[]], True]


def quantity(label):
    number, _, unit = label.partition(" ")
    return float(number) * UNITS[unit]


def texts(element):
    return ["".join(text.itertext()).strip() for text in element.iterfind(".//{*}text")]


class Plot:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.axes = self.root.find(".//{*}g[@id='axes_1']")
        self.words = " ".join(texts(self.root))

    def reader(self, which, log, value_of=quantity):
        """From a place on the page to a value, by the last two ticks."""
        ticks = [tick for tick in self.axes.iterfind(".//{*}g[@id]")
                 if tick.get("id").startswith(f"{which}tick") and texts(tick)][-2:]
        start, end = (float(tick.find(".//{*}use").get(which)) for tick in ticks)
        low, high = (value_of(texts(tick)[0]) for tick in ticks)

        def read(place):
            share = (place - start) / (end - start)
            return low * (high / low) ** share if log else low + (high - low) * share
        return read

    def lines(self, colour):
        return [[(float(x), float(y)) for x, y in re.findall(r"[ML] (\S+) (\S+)", path.get("d"))]
                for path in self.axes.iterfind("{*}g/{*}path[@d]")
                if f"stroke: {colour}" in path.get("style", "")]

    def values(self, colour, log, which="y"):
        read = self.reader(which, log)
        return [[read(point[which == "y"]) for point in line] for line in self.lines(colour)]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def sample():
    return json.loads(SAMPLE.read_text())


def only(content, test, sizes=(8, 4096)):
    """Fewer plots take less time."""
    kept = [r for r in content["results"] if r["test"] == test and r["size"] in sizes]
    first = kept[0]["id"]
    for result in kept:
        result["id"] -= first
        del result["intervals"]
    comparisons = [{**c, **{key: c[key] - first for key in ("baseline_id", "result_id")}}
                   for c in content["comparisons"] if c["test"] == test and c["size"] in sizes]
    return {**content, "results": kept, "comparisons": comparisons}


@pytest.fixture
def draw(cli, tmp_path):
    def run(**contents):
        for name, content in contents.items():
            (tmp_path / name).write_text(json.dumps(content))
        paths = " ".join(str(tmp_path / name) for name in contents)
        ended = cli(f"report {paths} --html {tmp_path}/page.html --svg {tmp_path}/plots")
        assert (ended.status, ended.stdout, ended.stderr) == (0, "", "")
        return Page(tmp_path / "page.html"), {p.stem: Plot(p) for p in tmp_path.glob("plots/*")}

    return run


@pytest.fixture(scope="module")
def drawn(program, tmp_path_factory):
    directory = tmp_path_factory.mktemp("drawn")
    subprocess.run([program, "report", SAMPLE, "--html", "page.html", "--svg", "."], cwd=directory,
                   check=True, timeout=300)
    return directory


def series(content, test, backend):
    return [r for r in content["results"] if (r["test"], r["backend"]) == (test, backend)]


def test_the_page_is_whole_and_needs_nothing_else(cli, drawn, sample):
    page = Page(drawn / "page.html")
    assert page.tags.count("svg") == len(list(drawn.glob("*.svg"))) == 18
    assert cli(f"report {SAMPLE}").stdout in page.text
    for words in (sample["hosts"][0]["cpu"], " ".join(sample["command"]), "retry_count 6"):
        assert words in page.text
    links = [value for name, value in page.attributes if name in ("href", "xlink:href", "src")]
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert [link for link in links if link[1:] not in ids and link[:5] != "data:"] == []


def test_every_plot_says_where_it_was_measured(drawn):
    paths = list(drawn.glob("*.svg"))
    assert paths
    for path in paths:
        words = Plot(path).words
        assert "rxe0" in words and "software provider on an emulated CPU" in words, path


@pytest.mark.parametrize("backend, colour", [("verbs", VERBS), ("kernel", KERNEL)])
def test_results_and_their_intervals_against_size(drawn, sample, backend, colour):
    results = series(sample, "send_lat", backend)
    plot = Plot(drawn / "send_lat-latency.svg")
    medians, whiskers = plot.values(colour, log=False)
    assert medians == pytest.approx([r["latency_ns"]["p50"] for r in results], 1e-4)
    assert plot.values(colour, log=True, which="x")[0] == pytest.approx([8, 4096], 1e-4)
    logs = [math.log(each["p50_ns"]) for each in results[1]["rounds"]]
    reach = T_OF_THREE_ROUNDS * statistics.stdev(logs) / math.sqrt(3)
    assert whiskers[2:] == pytest.approx(
        [math.exp(statistics.mean(logs) + sign * reach) for sign in (-1, 1)], 1e-4)

    rates, _ = Plot(drawn / "write_bw-bandwidth.svg").values(colour, log=True)
    assert rates == pytest.approx([r["bytes_per_s"] for r in series(sample, "write_bw", backend)],
                                  1e-4)


def test_ratios(drawn, sample):
    plot = Plot(drawn / "send_lat-latency-ratio.svg")
    ratios, whiskers = plot.values(KERNEL, log=True)
    small, large = sample["comparisons"][:2]
    assert ratios == pytest.approx([small["ratio"], large["ratio"]], 1e-4)
    assert whiskers == pytest.approx(small["ci95"] + large["ci95"], 1e-4)
    assert "kernel / user (libibverbs)" in plot.words and "below 1 is better" in plot.words
    assert "above 1 is better" in Plot(drawn / "write_bw-bandwidth-ratio.svg").words


def test_the_tail_passes_through_the_percentiles(drawn, sample):
    plot = Plot(drawn / "send_lat-8B-tail.svg")
    one_in = plot.reader("x", True, lambda label: 100 / (100 - float(label)))
    latency = plot.reader("y", True)
    [line] = plot.lines(KERNEL)
    figures = series(sample, "send_lat", "kernel")[0]["latency_ns"]
    for key, n in (("p50", 1.999), ("p90", 9.999), ("max", math.inf)):
        reached = max(latency(y) for x, y in line if one_in(x) < n)
        assert reached == pytest.approx(figures[key], 0.005)


def test_rate_over_time(drawn, sample):
    plot = Plot(drawn / "write_bw-4KiB-time.svg")
    result = series(sample, "write_bw", "verbs")[1]
    [rates], [seconds] = (plot.values(VERBS, False, which) for which in "yx")
    assert rates[:-1:2] == pytest.approx([i["bytes_per_s"] for i in result["intervals"]], 1e-4)
    assert seconds[-1] == pytest.approx(result["seconds"], 1e-4)


@pytest.mark.parametrize("ranks, step", [(3, 1), (256, 4)])
def test_a_slow_pair_is_framed(draw, sample, ranks, step):
    content = only(sample, "flood_putnbi", [4096])
    rates = [[1e6] * ranks for _ in range(ranks)]
    rates[ranks - 1][1], rates[0][0] = 1e5, 1
    content["results"][0]["matrix"].update(messages_per_s=rates, median_messages_per_s=1e6,
                                           slow_below_messages_per_s=5e5, slow_count=1)
    plot = draw(a=content)[1]["flood_putnbi-4KiB-on-verbs-matrix"]
    [frame] = plot.lines(RED)
    target, source = (plot.reader(which, False, lambda label: int(label.split()[-1]))
                      for which in "xy")
    assert len(frame) == 5 and "is 32.8 Gb/s" in plot.words
    assert (source(frame[0][1]) + 0.5, target(frame[0][0]) + 0.5) == pytest.approx(
        (ranks - step, 1 // step * step), abs=0.01)
    assert ("3.28 Gb/s" in plot.words) == (step == 1)


def test_dead_pairs_are_drawn_with_their_port(draw, sample):
    content = only(sample, "flood_putnbi", [4096])
    for result in content["results"]:
        result.update(status="error", reason="dead")
    result.update(dead_pairs=[{"from": 1, "to": 0}, {"from": 0, "to": 99}],
                  suspect_ports=[{"rank": 1}])
    result["endpoints"][1]["device"] = "rxe7"
    page, plots = draw(a=content)
    plot = plots["flood_putnbi-4KiB-on-kernel-dead-pairs"]
    assert "rxe7 port 1." in plot.words and "dead pairs by initiator and target" in page.text
    [mark] = (text for text in plot.axes.iterfind(".//{*}text") if text.text == "dead")
    place = [plot.reader(which, False, lambda label: int(label.split()[-1]))(float(mark.get(which)))
             for which in "xy"]
    assert place == pytest.approx([0, 1], abs=0.2)


def test_files_share_plots_and_are_compared_with_the_first(draw, sample):
    before = only(sample, "write_bw", [4096])
    after = json.loads(json.dumps(before))
    for result in after["results"]:
        result["spec"]["mtu"] = 1024
        for each in (result, *result["rounds"]):
            each["bytes_per_s"] *= 3
            each["messages_per_s"] *= 3
    page, plots = draw(before=before, other=only(sample, "send_lat", [8]), after=after)
    assert all(f"{name}: kernel" in plots["bandwidth"].words for name in ("before", "after"))
    words = plots["bandwidth-ratio-between-files"].words
    assert words.count("3.00 no verdict") == 2 and "kernel: after / before" in words
    assert "mtu is 1024, and 4096" in words
    assert "after beside before" in page.text and "other beside" not in page.text


def test_what_failed_or_broke_has_a_reason_and_no_point(draw, sample):
    content = only(sample, "write_bw")
    content["results"][3].update(status="error", reason="the cable fell out")
    del content["comparisons"][1]
    page, plots = draw(a=content)
    assert "write_bw 4 KiB on kernel: the cable fell out" in page.text
    plot = plots["write_bw-bandwidth"]
    assert [len(plot.lines(colour)[0]) for colour in (VERBS, KERNEL)] == [2, 1]
    assert "No result: write_bw 4 KiB on kernel (error)" in plot.words


def test_a_plan_keeps_its_lines_apart(cli, draw, tmp_path):
    (tmp_path / "list").write_text("write_bw 2 arg=-n=9\nwrite_bw 2 arg=-n=9 arg=-q=2\nother 2\n")
    page, plots = draw(a=document(cli(f"plan {tmp_path}/list --backend null --format json")))
    assert "(line 1)" in plots["bandwidth"].words and "(line 2)" in plots["bandwidth"].words
    assert "moves nothing" in plots["bandwidth"].words and "skipped line 3: " in page.text


def test_text_stays_text(cli, draw, sample, tmp_path):
    content = only(sample, "flood_putnbi", [8])
    content["hosts"][0].update(name=ODD, cpu=f"\x1b[2J{ODD}")
    content["command"].append(ODD)
    content["warnings"].append(ODD)
    content["results"][0].update(status="interrupted", reason=f"=1+{ODD}")
    content["results"][1].update(backend=ODD, variant=ODD, test="../../$x$")
    content["results"][1]["spec"][ODD] = ODD
    page, plots = draw(a=content)
    assert "script" not in page.tags and page.tags.count("svg") == len(plots) == 4
    assert f"=1+{ODD}" in page.text and f"?[2J{ODD}" in page.text
    assert {ODD, "../../$x$ 8 B"} <= set(texts(plots["bandwidth"].root))
    assert all(ODD in plot.words and re.fullmatch(r"\w[\w-]*", name)
               for name, plot in plots.items())
    assert "\"'=1+_<" in cli(f"report {tmp_path}/a --format csv").stdout


def corrupt(content, chance):
    node = content
    while node:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], (dict, list)) or chance.random() < 0.15:
            if key not in ("id", "status", "test", "schema", "variants", "results", "comparisons"):
                node[key] = chance.choice(NONSENSE)
            break
        node = node[key]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_no_edit_of_a_file_stops_the_drawing(draw, sample, seed):
    chance = random.Random(seed)
    for _ in range(400):
        parts = [sample["results"][:4], sample["results"][-1], sample["comparisons"]]
        corrupt(chance.choice(parts), chance)
    for result in sample["results"][4:-1]:
        result["status"], result["intervals"] = "failed", []
    corrupt(sample["hosts"], chance)
    assert draw(a=sample)[1]


def test_plots_past_the_limit_are_reported_as_omitted(cli, tmp_path):
    sizes = ",".join(str(8 * words) for words in range(1, 51))
    assert cli(f"run flood_put --backend null -n 1 -s {sizes} --output {tmp_path}/a").status == 0
    ended = cli(f"report {tmp_path}/a --html {tmp_path}/page")
    page = Page(tmp_path / "page")
    assert ended.status == 0 and page.tags.count("svg") == 1 + 48
    assert "2 more plots are left out" in ended.stderr and "2 more plots" in page.text


@pytest.mark.parametrize("line, status, cause", [
    ("--html {saved} {saved}", 2, "is a saved result"),
    ("{saved} --html /nowhere/page", 2, "No such file"),
    ("{saved} --svg {saved}", 2, "File exists"),
    ("{saved} --html ''", 2, "empty"),
    ("{saved} --html {page} --require p50<1s", 2, "only draw"),
    ("{saved} {page} --html {page}", 2, "not JSON"),
    ("{saved} {saved} {saved}", 2, "with --html"),
    ("{saved} " * 17 + "--html {page}", 2, "up to 16"),
    ("{saved} --html /dev/full", 4, "No space"),
    ("{saved} --svg {page}.d", 2, "no result has a value"),
], ids=lambda value: str(value)[-24:])
def test_a_mistake_gets_one_line_and_loses_nothing(cli, tmp_path, line, status, cause):
    saved, page = tmp_path / "saved", tmp_path / "page"
    content = cli("run send_lat --backend null --verify --format json").stdout
    saved.write_text(content)
    page.write_text("old")
    ended = cli(f"report {line.format(saved=saved, page=page)}")
    assert (ended.status, ended.stdout, ended.stderr.count("\n")) == (status, "", 1)
    assert cause in ended.stderr and (saved.read_text(), page.read_text()) == (content, "old")


def test_a_page_that_cannot_be_written_whole_leaves_the_old_one(program, sample, tmp_path):
    (tmp_path / "a").write_text(json.dumps(only(sample, "write_bw", [8])))
    (tmp_path / "page").write_text("old")
    (tmp_path / "plots").mkdir()
    (tmp_path / "plots/bandwidth.svg").write_text("old")
    # The limit applies once the helper has ended, so it stands for a disk that is full.
    (tmp_path / "python").write_text(
        '#!/bin/sh\n/usr/bin/python3 "$@" && prlimit --pid $PPID --fsize=1000\n')
    (tmp_path / "python").chmod(0o755)
    for option in ("--html=page", "--svg=plots"):
        ended = subprocess.run([program, "report", "a", option], cwd=tmp_path, text=True,
                               env={**os.environ, "RDMAKPERF_PYTHON": "./python"},
                               stderr=subprocess.PIPE, timeout=120)
        assert ended.returncode == 4 and "File too large" in ended.stderr
    assert [path.read_text() for path in (tmp_path / "page", *tmp_path.glob("plots/*"))] == [
        "old"] * 2


def test_without_matplotlib_only_pictures_are_refused(cli, tmp_path, monkeypatch):
    bare = tmp_path / "python"
    bare.write_text('#!/bin/sh\nexec /usr/bin/python3 -S -E "$@"\n')
    bare.chmod(0o755)
    for python in (bare, "/nowhere/python"):
        monkeypatch.setenv("RDMAKPERF_PYTHON", str(python))
        ended = cli(f"report {SAMPLE} --html {tmp_path}/page")
        assert (ended.status, ended.stderr.count("\n")) == (3, 1)
        assert "install python3-matplotlib" in ended.stderr and not (tmp_path / "page").exists()
    assert cli(f"report {SAMPLE}").status == 0


def test_the_helper_is_found_where_it_is_installed(program, sample, tmp_path):
    (tmp_path / "a").write_text(json.dumps(only(sample, "write_bw", [8])))
    (tmp_path / "bin").mkdir()
    (tmp_path / "link").symlink_to(shutil.copy(program, tmp_path / "bin"))
    command = [tmp_path / "link", "report", "a", "--html", "page"]
    ended = subprocess.run(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, timeout=120)
    assert ended.returncode == 3 and "libexec/rdmakperf/pictures" in ended.stderr

    helper = shutil.copytree(REPO / "userspace/pictures", tmp_path / "libexec/rdmakperf/pictures")
    shipped = set(helper.iterdir())
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    assert "svg" in Page(tmp_path / "page").tags and set(helper.iterdir()) == shipped


def test_a_case_is_named_by_its_memories_and_datatype(cli, tmp_path):
    saved = json.loads(SAMPLE.read_text())
    for result in saved["results"]:
        result["spec"]["sendmem"] = "host"
        result["datatype"] = "MPI_INT"
    (tmp_path / "saved").write_text(json.dumps(saved))
    assert cli(f"report {tmp_path}/saved --html {tmp_path}/page").status == 0
    assert "write_bw MPI_INT (host to reg_host): bandwidth" in (tmp_path / "page").read_text()
