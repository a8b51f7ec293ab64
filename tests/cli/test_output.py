# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The files that rdmakperf writes: whole or not at all, and what a crash leaves of them."""

import json
import os
import signal
import stat
import subprocess
import time

import pytest

from product import document
from schema import validated

QUICK = "run send_lat --backend null -n 9"
MANY_SIZES = ",".join(map(str, range(1, 201)))


@pytest.fixture
def shell(program, tmp_path):
    """Runs a line in tmp_path, with rdmakperf as $R. Even root has to keep to the modes."""
    prefix = "setpriv --bounding-set -dac_override " if os.geteuid() == 0 else ""

    def run(line):
        return subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True,
                              env={**os.environ, "R": prefix + program}, timeout=120)

    return run


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def is_whole(path):
    saved = validated(path.read_text())
    return saved["status"] == "ok" and saved["results"][0]["messages"] > 0


@pytest.mark.parametrize("line, status", [
    (f"ulimit -f 1; $R {QUICK} --output old", 4),
    ("$R run send_lat --backend verbs -d nothing --output old", 3),
    ("ulimit -f 1; $R report saved --output old", 4),
    ("ulimit -f 1; $R plan list --backend null --output old", 4),
    ("$R plan list --backend verbs -d nothing --output old", 3),
    ("$R plan list --backend verbs -d nothing --junit old", 3),
    ("ulimit -f 0; $R plan list --backend null --junit old", 4)])
def test_an_old_file_stays_until_a_complete_new_one_has_results(shell, tmp_path, line, status):
    shell(f"$R {QUICK} --output saved; echo 'send_lat 2 arg=-n=9' >list; echo old >old")
    ended = shell(line)
    assert ended.returncode == status and "'old'" in ended.stderr
    assert (tmp_path / "old").read_text() == "old\n"
    assert names(tmp_path) == ["list", "old", "saved"]


def test_a_run_that_measured_nothing_still_writes_a_new_file(shell, tmp_path):
    assert shell("$R run send_lat --backend verbs -d nothing --output new").returncode == 3
    saved = validated((tmp_path / "new").read_text())
    assert saved["status"] == "unsupported" and "incomplete" not in saved


def test_links_and_modes_are_kept(shell, tmp_path):
    shell("mkdir d; echo old >d/old; chmod 640 d/old; ln -s old d/link; ln -s d/new dangling")
    assert shell(f"$R {QUICK} --output d/link && $R {QUICK} --output dangling").returncode == 0
    assert is_whole(tmp_path / "d/old") and is_whole(tmp_path / "d/new")
    assert stat.S_IMODE((tmp_path / "d/old").stat().st_mode) == 0o640
    assert (tmp_path / "d/link").is_symlink() and (tmp_path / "dangling").is_symlink()
    assert names(tmp_path / "d") == ["link", "new", "old"]


def test_a_file_in_a_read_only_directory_is_overwritten(shell, tmp_path):
    ended = shell(f"mkdir d; seq 99999 >d/old; chmod 555 d; $R {QUICK} --output d/old; chmod 755 d")
    assert "cannot write" not in ended.stderr and is_whole(tmp_path / "d/old")


@pytest.mark.parametrize("path", ["locked", "d", "d/new", "nowhere/new", "loop", "new/", "''"])
def test_a_bad_path_is_refused_before_the_run(shell, path):
    ended = shell("echo old >locked; chmod 444 locked; mkdir -m 555 d; ln -s loop loop; "
                  f"$R {QUICK} --output {path}")
    assert (ended.returncode, ended.stdout) == (2, "") and "cannot write" in ended.stderr


@pytest.mark.parametrize("line", [
    "--output - >new", "--output /dev/stdout >new", "--output /dev/stdout | cat >new",
    "--output /dev/fd/3 3>new", "--output fifo & cat fifo >new; wait $!",
    "--output /dev/null --format json >new"])
def test_streams_are_written_and_not_replaced(shell, tmp_path, line):
    assert shell(f"mkfifo fifo; $R {QUICK} {line}").returncode == 0
    assert is_whole(tmp_path / "new") and names(tmp_path) == ["fifo", "new"]
    assert (tmp_path / "fifo").is_fifo()


@pytest.mark.parametrize("redirection", [">&-", ">&- 2>&- <&-", ">&3"])
def test_the_file_is_whole_when_nobody_reads_standard_output(shell, tmp_path, redirection):
    ended = shell("exec 3> >(:); wait $!; $R run send_lat --backend null -D 0.2 --interval 50ms "
                  f"--output new {redirection}")
    assert ended.returncode == 4 and is_whole(tmp_path / "new")


def test_an_endless_run_ends_with_its_reader(shell, tmp_path):
    shell("$R run send_lat --backend null -D 0 --interval 50ms --output new | head -1")
    assert validated((tmp_path / "new").read_text())["results"][0]["intervals"]


def kill_after(program, line, journal, cases):
    """Ends a long run with SIGKILL once its journal has that many cases."""
    with subprocess.Popen([program, *line.split()], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while not journal.exists() or journal.read_bytes().count(b'"checked"') < cases:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_crash_keeps_the_finished_cases_and_every_older_result(cli, program, tmp_path):
    new = tmp_path / "new"
    line = (f"compare send_lat --backend null --vary poll=spin,yield --rounds 2 -D 30ms "
            f"-s {MANY_SIZES} --output {new}")
    kept = {}
    for name in ("new", "new.partial", "new.partial.2"):
        kill_after(program, line, tmp_path / name, 5)
        assert {path: path.read_bytes() for path in kept} == kept
        kept[tmp_path / name] = (tmp_path / name).read_bytes()
        saved = document(cli(f"report {tmp_path / name} --format json"))
        assert saved["incomplete"] and saved["status"] == "interrupted"
        assert [r["size"] for r in saved["results"][:4]] == [1, 1, 2, 2]
        assert 2 * len(saved["comparisons"]) == len(saved["results"])

    shown = cli(f"report {new}")
    assert shown.status == 0 and "is incomplete" in shown.stdout and "new.partial" in shown.stderr
    gated = cli(f"report {new} --require p50<1s")
    assert gated.status == 1 and "incomplete" in gated.stderr

    # A machine that crashes may leave any part of the last write, or zeros in its place.
    whole = kept[new][:kept[new].index(b'{"id":4,')]
    assert len(json.loads(whole.rstrip(b",\n") + b"]}")["results"]) == 4
    for torn, count in ((whole, 4), (whole + bytes(99), 4), (whole[:-99], 2)):
        new.write_bytes(torn)
        assert len(document(cli(f"report {new} --format json"))["results"]) == count


def test_a_plan_that_crashes_keeps_its_lines_and_the_cases_of_the_last(cli, program, tmp_path):
    new = tmp_path / "new"
    (tmp_path / "list").write_text("write_bw 2 arg=-n=9\nother 2\n"
                                   f"send_lat 2 arg=-D=0.1 arg=-s={MANY_SIZES}\nread_bw 2\n")
    kill_after(program, f"plan {tmp_path}/list --backend null --output {new}", new, 5)
    saved = document(cli(f"report {new} --format json"))
    lines = saved["lines"]
    assert [line["status"] for line in lines] == ["ok", "skipped", "interrupted", "not_run"]
    assert (lines[0]["result_ids"], lines[2]["result_ids"][:2]) == ([0], [1, 2])
    assert [(r["test"], r["line"]) for r in saved["results"][:2]] == [
        ("write_bw", 1), ("send_lat", 3)]
    assert saved["hosts"][saved["results"][1]["endpoints"][0]["host"]]["name"]
    assert "is incomplete" in cli(f"report {new}").stdout
