# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A flood's matrix as a map, on which a bad host or cable is a row or a column."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import units
from canvas import ALERT, SMALL, Palette, Plot, plain, series_names
from saved import Result, Source, results_of

MOST_RANKS = 1024
MOST_IN_FIGURES = 8
MOST_NAMED = 24
LONGEST_HOST = 18
WORD = 8


class Matrix:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.node = result.node["matrix"]
        self.ranks = range(min(len(list(self.node["messages_per_s"])), MOST_RANKS))
        # The bandwidth of single words is of no interest.
        self.quantity = units.BANDWIDTH if result.size > WORD else units.RATE
        self.factor = self.quantity.factor * (result.size if result.size > WORD else 1)
        self.median = self.node["median_messages_per_s"].number * self.factor

    def cells(self) -> list[list[float]]:
        rows = (self.node["messages_per_s"][source] for source in self.ranks)
        return [[row[target].number * self.factor for target in self.ranks] for row in rows]


def write_figures(axes: Axes, matrix: Matrix, cells: list[list[float]], top: float) -> None:
    for source, row in enumerate(cells):
        for target, value in enumerate(row):
            if math.isnan(value):
                continue
            dark = source != target and value > 0.6 * top
            axes.text(target, source, matrix.quantity.show(value).replace(" ", "\n"), size=SMALL,
                      ha="center", va="center", color="white" if dark else "black")


def frame_slow_pairs(axes: Axes, matrix: Matrix) -> None:
    for pair in matrix.node["slow_pairs"]:
        source, target = pair["from"].index, pair["to"].index
        if source in matrix.ranks and target in matrix.ranks:
            axes.add_artist(Rectangle((target - 0.5, source - 0.5), 1, 1, fill=False, zorder=3,
                                      edgecolor=ALERT, linewidth=1.5, in_layout=False))


def name_ranks(axes: Axes, matrix: Matrix) -> None:
    axes.set(xlabel="target", ylabel="rank that posts")
    if len(matrix.ranks) > MOST_NAMED:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(integer=True))
        return
    ends = matrix.result.node["endpoints"]
    hosts = [plain(str(matrix.result.host(ends[rank])["name"]), LONGEST_HOST)
             for rank in matrix.ranks]
    axes.set_xticks(matrix.ranks)
    axes.set_yticks(matrix.ranks, [f"{host}  {rank}" for rank, host in enumerate(hosts)])


def draw(matrix: Matrix, figure: Figure) -> None:
    axes = figure.subplots()
    cells = matrix.cells()
    # A rank's own cell is loopback, whose speed would leave no colours for the network.
    between = [[math.nan if source == target else value for target, value in enumerate(row)]
               for source, row in enumerate(cells)]
    top = max(matrix.median, *(value for row in between for value in row))
    axes.set_facecolor("#dddddd")
    axes.grid(False)
    image = axes.imshow(between, cmap="Blues", vmin=0, vmax=top, interpolation="none",
                        aspect="auto")
    figure.colorbar(image, ticks=ticker.MaxNLocator(6, steps=[1, 2, 5, 10]),
                    format=ticker.FuncFormatter(lambda at, _: matrix.quantity.show(at)))
    if len(cells) <= MOST_IN_FIGURES:
        write_figures(axes, matrix, cells, top)
    frame_slow_pairs(axes, matrix)
    name_ranks(axes, matrix)


def notes_on(matrix: Matrix) -> list[str]:
    slow, framed = matrix.node["slow_count"].index, len(list(matrix.node["slow_pairs"]))
    verdict = "no pair is below half of it."
    if slow > 0:
        verdict = (f"{slow} {'pair is' if slow == 1 else 'pairs are'} below half of it, "
                   f"{f'the slowest {framed} ' * (framed < slow)}framed in red.")
    return [f"The median between two ranks is {matrix.quantity.show(matrix.median)}; {verdict}",
            "A rank's own cell, in grey, is loopback."]


def plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    matrices = [Matrix(result) for result in results_of(sources) if result.has_figures]
    matrices = [matrix for matrix in matrices if len(matrix.ranks) > 1 and matrix.median > 0]
    names = series_names([matrix.result for matrix in matrices])
    for matrix in matrices:
        result = matrix.result
        name = f"{result.case} {units.size(result.size)} on {names[result]}"
        yield Plot(f"{name} matrix", f"{name}: {matrix.quantity.name} of each pair", [result],
                   notes_on(matrix), partial(draw, matrix), height=4.4)
