# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Lists of tests: the format, what becomes of each line, and the plans that we ship."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lab import REPO
from product import document
from schema import validated
from servers import serving

GOOD = "send_lat 2 arg=-n=10"
ENDLESS = "write_bw 2 arg=-D=0"
MISSED = "send_lat 2 arg=-n=10 arg=-require=messages<5"
CVAR = "env=MPIR_CVAR_CH4_OFI_"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "testlist"


@pytest.fixture
def plan(cli, path):
    def run(content, options="--format json"):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli(f"plan {path} --backend null {options}")

    return run


def statuses(parsed):
    return [line["status"] for line in parsed["lines"]]


@pytest.mark.parametrize("shipped", sorted((REPO / "plans").iterdir()), ids=lambda p: p.name)
def test_a_shipped_plan_is_all_ours_and_passes_the_check(cli, shipped):
    parsed = document(cli(f"plan {shipped} --check --format json"))
    assert set(statuses(parsed)) == {"not_run"} and not parsed["results"]
    assert not any(line["ignored"] for line in parsed["lines"])


def test_each_line_runs_with_its_own_options(plan):
    parsed = document(plan("# a comment\n"
                           "send_lat 2 arg=-n=7 arg=-size=8,64 arg=-seed=5 # another\n"
                           "pt2pt/write_bw 2 arg=--iterations=9 arg=-bidirectional\n"
                           "flood_put 3 arg=-n=4\n", "--format json --seed 6"))
    assert [(line["line"], line["result_ids"]) for line in parsed["lines"]] == [
        (2, [0, 1]), (3, [2]), (4, [3])]
    assert [(r["line"], r["test"], r["spec"]["iterations"], r["spec"]["seed"],
             r["spec"]["bidirectional"], len(r["endpoints"])) for r in parsed["results"]] == [
        (2, "send_lat", 7, 5, False, 2), (2, "send_lat", 7, 5, False, 2),
        (3, "write_bw", 9, 6, True, 2), (4, "flood_put", 4, 6, False, 3)]
    assert parsed["totals"]["ok"] == 3 and len(parsed["hosts"]) == 1


def test_what_is_not_ours_is_reported_and_never_passes(plan, tmp_path):
    foreign = f"bcast 4 arg=5 -odd\nsubdir\n!{tmp_path}:all\n{GOOD} xfail=ticket1\n"
    assert statuses(document(plan(foreign), 3)) == ["skipped"] * 4
    ended = plan(f"{foreign}{GOOD} strict=false env=PATH=/nowhere\n")
    assert document(ended)["lines"][4]["ignored"] == ["strict=false", "env=PATH=/nowhere"]
    assert "line 5: ignored 'strict=false'" in ended.stderr
    assert "line 1: bcast: skipped" in ended.stderr


def test_sendrecv1_is_sendrecv(plan):
    [line] = document(plan("sendrecv1 2", "--check --format json"))["lines"]
    assert line["command"][2] == "sendrecv"


@pytest.mark.parametrize("options", ["", "--check"])
def test_a_name_that_is_nearly_ours_is_a_mistake(plan, options):
    bad = {"wrte_bw 2": "unknown test 'wrte_bw'; did you mean 'write_bw'?",
           "pt2pt/Sned_lat": "did you mean 'send_lat'?",
           "atomic 2": "did you mean 'atomics'?",
           "send_lat,wirte_bw 2": "unknown test 'wirte_bw'",
           "send_lat,bcast 2": "not a list of tests",
           "send_lat;2;arg=-n=5": "not a list of tests",
           f"{GOOD} args=-verify": "unknown key 'args'; did you mean 'arg'?",
           f"{GOOD} timeLimt=9": "did you mean 'timeLimit'?",
           f"{GOOD} xfial=bug": "did you mean 'xfail'?",
           f"{GOOD} size=64": "is written arg=-size=64",
           f"{GOOD} env=MPITEST_VERBOS=1": "did you mean 'MPITEST_VERBOSE'?",
           f"{GOOD} arg=-size=1,000": "thousands separator"}
    ended = plan("\n".join([GOOD, *bad]), options)
    assert (ended.status, ended.stdout) == (2, "")
    *errors, _ = ended.stderr.splitlines()
    assert len(errors) == len(bad)
    for error, cause in zip(errors, bad.values()):
        assert cause in error


def test_names_of_mpich_that_are_near_ours_are_skipped_and_counted(plan):
    ended = plan(f"coll\ncomm\nsendrecv2 2\nisendrecv 2\n{GOOD} mem=2 lock=x resultTest=y", "")
    assert ended.status == 0 and ended.stdout.endswith("5 lines, 1 ok, 4 skipped\n")


def test_a_list_that_may_be_one_number_runs_with_a_note(cli, plan):
    ended = cli("run send_lat --backend null -n 1 -s 65,536 --format json")
    assert [result["size"] for result in document(ended)["results"]] == [65, 536]
    assert "note: '65,536' is taken as a list" in ended.stderr
    notes = plan(f"{GOOD} arg=-s=64,128,256\nsendrecv 2 arg=-counts=65,530", "--check").stderr
    assert notes.count("note") == 1 and "line 2: note: '65,530'" in notes


@pytest.mark.parametrize("options", [
    "sendrecv --counts 1,000", "sendrecv --testsizes 1,000", "send_bw --iov 4,096",
    "send_bw --cpu 1,000", "send_bw --vary qps=1,024"])
def test_no_list_takes_a_thousands_separator(cli, options):
    ended = cli(f"compare {options} --backend null")
    assert ended.status == 2 and "thousands separator" in ended.stderr


@pytest.mark.parametrize("variable, option", [
    ("ENABLE_GPU_PIPELINE=0", "--pipeline-threshold"),
    ("GPU_PIPELINE_THRESHOLD=4096", "--pipeline-threshold"),
    ("GPU_PIPELINE_BUFFER_SZ=65536", "--pipeline-buffer-size"),
    ("GPU_PIPELINE_MAX_NUM_BUFFERS=8", "--pipeline-buffers"),
    ("GPU_PIPELINE_NUM_BUFFERS_PER_CHUNK=8", "--pipeline-buffers")])
def test_a_pipeline_variable_reaches_run_as_its_option(plan, variable, option):
    ended = plan(f"send_bw 2 {CVAR}{variable}", "--check --format json")
    [line] = document(ended)["lines"]
    assert [word for word in line["command"] if word.startswith(f"{option}=")]


def test_every_bad_line_is_named_and_nothing_runs(plan, tmp_path):
    bad = {"send_lat two": "not a number of ranks",
           "bcast arg=-n=5": "not a number of ranks",
           "send_lat 3": "only a flood",
           "send_lat 2 arg=-sise=8": "unknown option '--sise'",
           "send_lat 2 arg=-size=lots": "not a size",
           "send_lat 2 arg=-size=": "not arg=-NAME=VALUE",
           "send_lat 2 arg=192.0.2.1": "not arg=-NAME=VALUE",
           "send_lat 2 arg=-b=1": "unknown option",
           "send_lat 2 -size=8": "not KEY=VALUE",
           "send_lat 2 env=NAME": "not env=NAME=VALUE",
           "send_lat 2 timeLimit=soon": "not a time",
           f"send_lat 2 {CVAR}ENABLE_GPU_PIPELINE=maybe": "not one of",
           f"send_lat 2 arg=-output={tmp_path}/written": "cannot set"}
    ended = plan("\n".join([GOOD, *bad]))
    assert (ended.status, ended.stdout) == (2, "")
    *errors, last = ended.stderr.splitlines()
    assert len(errors) == len(bad) and "nothing was run" in last
    for number, (error, cause) in enumerate(zip(errors, bad.values()), 2):
        assert f"line {number}: " in error and cause in error
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize("content, options, cause", [
    (b"# nothing\n\n", "", "lists no test"),
    (GOOD.encode("utf-16"), "", "UTF-16"),
    (b"\n" + b"x" * 4097, "", "line 2: its 4097 bytes exceed the limit of 4096"),
    (b"x\n" * 10001, "", "limit of 10000 tests"),
    (b"\n" * 5_000_000, "", "5000000 bytes or more, over the limit of 4 MiB"),
    (GOOD, "-p 0", "rdmakperf: --port"),
    (GOOD, "--junit /nowhere/x", "cannot write"),
    (GOOD, "--output {path}", "their own file")], ids=range(8))
def test_refusals(plan, path, content, options, cause):
    ended = plan(content, options.format(path=path))
    assert (ended.status, ended.stdout) == (2, "") and cause in ended.stderr
    assert path.stat().st_size == len(content)


def test_line_ends_marks_and_blanks_change_nothing(plan):
    def read(text):
        return document(plan(text, "--check --format json"))["lines"]

    plain = f"{GOOD}\n\n# note\nwrite_bw 2 timeLimit=9\n"
    for text in (plain.replace("\n", "\r\n"), plain.replace("\n", "\r"), "\ufeff" + plain,
                 plain.replace(" ", "\t"), plain.replace(" ", "\u00a0"), plain.rstrip(),
                 plain.replace("\n", " \t\n  ")):
        assert read(text) == read(plain)


def test_a_line_that_fails_or_overruns_stops_no_other(plan):
    parsed = document(plan(f"{GOOD}\n{MISSED}\n{ENDLESS} timeLimit=0.3\n{GOOD}"), 1)
    assert statuses(parsed) == ["ok", "failed", "error", "ok"]
    assert parsed["lines"][1]["requirements"][0]["missed_ids"] == [1]
    assert "timeLimit" in parsed["lines"][2]["reason"]


def test_a_caller_that_ignores_sigchld_still_gets_the_status(program, path):
    path.write_text(f"{GOOD}\n{MISSED}\n")
    ended = subprocess.run(["env", "--ignore-signal=CHLD", program, "plan", path, "--backend",
                            "null", "--format", "json"], capture_output=True, text=True)
    assert (ended.returncode, statuses(validated(ended.stdout))) == (1, ["ok", "failed"])


def start_endless(program, path, *options):
    """The plan's process, and that of its second line once it has threads."""
    path.write_text(f"{GOOD}\n{ENDLESS}\n{GOOD}\n")
    process = subprocess.Popen([program, "plan", path, "--backend", "null", "--format", "json",
                                *options],
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stderr and "line 1" in process.stderr.readline()
    while process.poll() is None:
        found = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True).stdout
        if found and len(list(Path(f"/proc/{int(found)}/task").iterdir())) > 1:
            return process, int(found)
        time.sleep(0.02)
    pytest.fail("the plan ended early")


def test_a_line_that_dies_stops_no_other(program, path):
    process, child = start_endless(program, path)
    os.kill(child, signal.SIGKILL)
    parsed = validated(process.communicate(timeout=60)[0])
    assert (process.returncode, statuses(parsed)) == (4, ["ok", "error", "ok"])
    assert "Killed" in parsed["lines"][1]["reason"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_prints_what_has_run(program, path, number):
    process, child = start_endless(program, path)
    process.send_signal(number)
    parsed = validated(process.communicate(timeout=60)[0])
    assert (process.returncode, parsed["status"]) == (-number, "interrupted")
    assert statuses(parsed) == ["ok", "interrupted", "not_run"]
    assert not Path(f"/proc/{child}").exists()


def test_a_plan_that_is_killed_leaves_its_finished_lines(cli, program, path, tmp_path):
    process, _ = start_endless(program, path, "--output", tmp_path / "out.json")
    process.kill()
    process.communicate(timeout=60)
    parsed = validated(cli(f"report {tmp_path}/out.json --format json").stdout)
    assert statuses(parsed)[::2] == ["ok", "not_run"] and parsed["status"] == "interrupted"
    assert parsed["results"][0]["messages"] == 10


def test_a_line_that_never_ran_is_an_error_in_junit(program, path, tmp_path):
    process, _ = start_endless(program, path, "--junit", tmp_path / "out.xml")
    process.terminate()
    process.communicate(timeout=60)
    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (suite.get("errors"), suite.get("skipped")) == ("2", "0")


def test_a_line_that_had_no_device_or_too_few_hosts_does_not_pass(program, plan):
    assert statuses(document(plan(f"{GOOD}\n{GOOD} arg=-backend=verbs arg=-d=none"), 3)) == [
        "ok", "unsupported"]
    with serving(program) as server:
        ended = plan(f"{GOOD}\nflood_put 3", f"127.0.0.1 -p {server.port}")
    assert ended.status == 3 and "3 ranks need 2 HOSTs, and the command names 1" in ended.stderr


def test_a_line_takes_the_hosts_that_it_needs(plan):
    parsed = document(plan("send_lat\nflood_put 3\nflood_put 4", "a b --check --format json"))
    assert [line["command"][3:6] for line in parsed["lines"][:2]] == [
        ["a", "--ranks=2", "--backend=null"], ["a", "b", "--ranks=3"]]
    assert statuses(parsed) == ["not_run", "not_run", "unsupported"]


def test_cases_that_share_a_reason_give_it_once(plan):
    ended = plan("send_lat 2 arg=-memtype=all arg=-n=3\n", "")
    assert "1 of 16" in ended.stdout and ended.stderr.count("takes only reg_host") == 2


def test_the_table_lists_cases_when_asked(plan):
    table = plan(f"{GOOD} arg=-s=1,2\n{GOOD} arg=-s=3,4 env=MPITEST_VERBOSE=1\nbcast", "").stdout
    assert re.findall(r"(\d) B", table) == ["3", "4"] and table.count("2 of 2") == 2
    assert "moves nothing" in table and table.endswith("3 lines, 2 ok, 1 skipped\n")


def test_junit_and_saved_json_hold_every_line(cli, plan, tmp_path):
    odd = "<a>&\"b'\u00e9]]>"
    text = f"{GOOD} note={odd}\n{MISSED}\n{ENDLESS} timeLimit=0.1\n{GOOD} arg=-verify\n{odd}"
    xml, saved = tmp_path / "out.xml", tmp_path / "out.json"
    xml.write_text("old" * 9999)
    assert plan(text.encode() + b"\x1b\xff", f"--junit {xml} --output {saved}").status == 1
    [suite] = ElementTree.parse(xml).getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("5112")
    assert [[part.tag for part in case if part.tag != "system-out"] for case in suite] == [
        [], ["failure"], ["error"], ["skipped"], ["skipped"]]
    assert suite[4].get("name") == f"line 5: {odd}??"
    assert f"ignored: note={odd}" in suite[0].findtext("system-out", "")
    again = document(cli(f"report {saved} --format json"))
    assert statuses(again) == ["ok", "failed", "error", "unsupported", "skipped"]
    assert plan(GOOD, "--junit /dev/full").status == 4
