# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Comparisons that vary several options, and the times of the set-up."""

import itertools

from product import document

GRID = "compare send_bw --backend null -n 50 --rounds 2 --vary qps=1,2 --vary tx-depth=4,8,16"
COMBINATIONS = list(itertools.product((1, 2), (4, 8, 16)))


def test_every_combination_runs_and_is_compared_with_the_first(cli):
    saved = document(cli(f"{GRID} --format json"))
    assert [(r["spec"]["qps"], r["spec"]["tx_depth"]) for r in saved["results"]] == COMBINATIONS
    assert [(c["baseline_id"], c["result_id"]) for c in saved["comparisons"]] == [
        (0, other) for other in range(1, len(COMBINATIONS))]


def test_a_grid_has_a_row_for_each_combination_and_a_plot(cli, tmp_path):
    rows = [line.split() for line in cli(f"{GRID} --output {tmp_path}/grid").stdout.splitlines()]
    rows = [row[row.index("null"):] for row in rows if "null" in row[:4] and "=" not in str(row)]
    assert [(int(row[1]), int(row[2])) for row in rows if row[1].isdigit()] == COMBINATIONS
    assert cli(f"report {tmp_path}/grid --svg {tmp_path}/plots").status == 0
    plots = [path.read_text() for path in (tmp_path / "plots").glob("*grid*.svg")]
    assert plots and all("qps=2" in plot and "tx-depth" in plot for plot in plots)


def test_an_impossible_combination_leaves_the_others(cli):
    line = "compare send_bw --backend null -n 64 --rounds 2 --vary tx-depth=2,8 --vary post-list="
    saved = document(cli(f"{line}1,4 --format json"), 3)
    assert [r["status"] for r in saved["results"]] == ["ok", "unsupported", "ok", "ok"]
    assert len(saved["comparisons"]) == 2
    assert cli(f"{line}4,1").status == 2


def test_the_set_up_is_timed(cli):
    line = "run send_bw --backend null -n 9"
    [result] = document(cli(f"{line} --format json"))["results"]
    assert result["setup_ns"]["open"] > 0 and result["setup_ns"]["close"] > 0
    assert "connect" in cli(f"{line} --setup-times").stdout
