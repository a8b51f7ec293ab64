# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A flood's matrix as a map, on which a bad host or cable is a row or a column."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import captions
import units
from canvas import ALERT, SMALL, Palette, Plot, escape, series_names
from saved import Result, Source, grouped, results_of

MAX_RANKS = 1024
MAX_RANKS_AS_NUMBERS = 8
MAX_NAMED = 24
# With more squares, a screen would drop whole rows, and perhaps the slow one.
MAX_SQUARES = 64

MAX_HOST_CHARS = 18
LEFT_TO_RIGHT = "\u200e"
WORD = 8


class Matrix:
    """A flood's rates, in the unit of `quantity`."""

    def __init__(self, result: Result) -> None:
        self.result = result
        node = result.node["matrix"]
        self._rows = list(node["messages_per_s"])[:MAX_RANKS]
        self.ranks = range(len(self._rows))
        self.step = math.ceil(len(self.ranks) / MAX_SQUARES)
        # For messages of one word, the rate says more than the bandwidth.
        self.quantity = result.by_its_clock(units.BANDWIDTH if result.size > WORD else units.RATE)
        self._factor = self.quantity.factor * (result.size if result.size > WORD else 1)
        self.median = node["median_messages_per_s"].number * self._factor
        self.slow_below = node["slow_below_messages_per_s"].number * self._factor
        self.slow_count = node["slow_count"].index

    def at(self, source: int, target: int) -> float:
        return self._rows[source][target].number * self._factor

    def slowest(self, top: int, left: int) -> float:
        """A rank's own cell is loopback, whose speed would leave no colours for the network."""
        pairs = itertools.product(self.ranks[top:top + self.step],
                                  self.ranks[left:left + self.step])
        values = (self.at(source, target) for source, target in pairs if source != target)
        return min((value for value in values if not math.isnan(value)), default=math.nan)

    def squares(self) -> list[list[float]]:
        starts = self.ranks[::self.step]
        return [[self.slowest(top, left) for left in starts] for top in starts]


class DeadPairs:
    """The pairs of a flood between which a probe moved nothing."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.ranks = range(min(len(list(result.node["endpoints"])), MAX_RANKS))
        self.step = math.ceil(len(self.ranks) / MAX_SQUARES)
        pairs = ((pair["from"].index, pair["to"].index) for pair in result.node["dead_pairs"])
        self.pairs = {pair for pair in pairs if all(rank in self.ranks for rank in pair)}

    def squares(self) -> list[list[float]]:
        """A square is 1 if it has a dead pair. A rank's own cell is not probed."""
        dead = {(source // self.step, target // self.step) for source, target in self.pairs}
        places = range(len(self.ranks[::self.step]))
        return [[math.nan if row == column and self.step == 1 else float((row, column) in dead)
                 for column in places] for row in places]


def write_values(axes: Axes, matrix: Matrix, most: float) -> None:
    for source, target in itertools.product(matrix.ranks, repeat=2):
        value = matrix.at(source, target)
        if not math.isnan(value):
            dark = source != target and value > 0.6 * most
            axes.text(target, source, matrix.quantity.show(value).replace(" ", "\n"), size=SMALL,
                      ha="center", va="center", color="white" if dark else "black")


def frame_slow(axes: Axes, matrix: Matrix, squares: list[list[float]]) -> None:
    """Draw all the frames as one line, which a NaN breaks between them."""
    outline = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (math.nan, math.nan)]
    points = [((column + across) * matrix.step - 0.5, (row + down) * matrix.step - 0.5)
              for row, values in enumerate(squares) for column, value in enumerate(values)
              if value < matrix.slow_below for across, down in outline]
    axes.plot([x for x, _ in points], [y for _, y in points], color=ALERT, scalex=False,
              scaley=False, linewidth=1.5 if len(squares) <= MAX_NAMED else 0.7)


def name_ranks(axes: Axes, matrix: Matrix | DeadPairs) -> None:
    axes.set(xlabel="target", ylabel="initiator")
    if len(matrix.ranks) > MAX_NAMED:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        return
    ends = matrix.result.node["endpoints"]
    hosts = [escape(str(matrix.result.host(ends[rank])["name"]), MAX_HOST_CHARS)
             for rank in matrix.ranks]
    axes.set_xticks(matrix.ranks)
    axes.set_yticks(matrix.ranks,
                    [f"{host}{LEFT_TO_RIGHT}: {rank}" for rank, host in enumerate(hosts)])


def draw(matrix: Matrix, figure: Figure) -> None:
    axes = figure.subplots(subplot_kw={"facecolor": "#dddddd"})
    axes.grid(False)
    squares = matrix.squares()
    most = max(matrix.median, *(value for row in squares for value in row))
    far = len(squares) * matrix.step - 0.5
    image = axes.imshow(squares, cmap="Blues", vmin=0, vmax=most, interpolation="none",
                        aspect="auto", extent=(-0.5, far, far, -0.5))
    figure.colorbar(image, ticks=ticker.MaxNLocator(6, steps=[1, 2, 5, 10]),
                    format=ticker.FuncFormatter(lambda at, _: matrix.quantity.show(at)))
    if len(matrix.ranks) <= MAX_RANKS_AS_NUMBERS:
        write_values(axes, matrix, most)
    frame_slow(axes, matrix, squares)
    name_ranks(axes, matrix)


def notes_on(matrix: Matrix) -> list[str]:
    slow, step = matrix.slow_count, matrix.step
    outliers = "no pair is below half of it."
    if slow > 0:
        outliers = f"red frames mark the {slow} below half of it."
    notes = [f"The median between two ranks is {matrix.quantity.show(matrix.median)}; {outliers}"]
    if step > 1:
        notes.append(f"Each square is the slowest of {step} by {step} pairs.")
    elif matrix.result.summary["has_loopback"]:
        notes.append("A rank's own cell, in grey, is loopback.")
    return notes


def draw_dead(dead: DeadPairs, figure: Figure) -> None:
    axes = figure.subplots(subplot_kw={"facecolor": "#dddddd"})
    axes.grid(False)
    squares = dead.squares()
    far = len(squares) * dead.step - 0.5
    axes.imshow(squares, cmap=ListedColormap(["#c6dbef", ALERT]), vmin=0, vmax=1,
                interpolation="none", aspect="auto", extent=(-0.5, far, far, -0.5))
    if len(dead.ranks) <= MAX_RANKS_AS_NUMBERS:
        for source, target in sorted(dead.pairs):
            axes.text(target, source, "dead", size=SMALL, ha="center", va="center", color="white")
    name_ranks(axes, dead)


def notes_on_dead(dead: DeadPairs) -> list[str]:
    result = dead.result
    ends = [result.node["endpoints"][port["rank"].index] for port in result.node["suspect_ports"]]
    suspects = [f"{result.host(end)['name']} {end['device']} port {end['port']}" for end in ends]
    notes = [f"Red marks the {len(dead.pairs)} pairs that moved nothing.",
             captions.listed("Suspect", suspects) or "They share no port."]
    if dead.step > 1:
        notes.append(f"Each square is {dead.step} by {dead.step} pairs.")
    if result.node["untested_pairs"]:
        notes.append(f"{result.node['untested_pairs']} pairs could not be probed.")
    return notes


def dead_pair_plots(sources: list[Source]) -> Iterator[Plot]:
    """All the results of a variant have the same dead pairs, so only the first is drawn."""
    results = [result for result in results_of(sources) if result.node["dead_pairs"]]
    names = series_names(results)
    for first, *_ in grouped(results, lambda result: names[result]).values():
        dead = DeadPairs(first)
        name = f"{first.sized_case} on {names[first]}"
        if dead.pairs:
            yield Plot(f"{name} dead pairs", f"{name}: dead pairs", [first], notes_on_dead(dead),
                       partial(draw_dead, dead), height=4.4)


def plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    yield from dead_pair_plots(sources)
    matrices = [Matrix(result) for result in results_of(sources) if result.has_value]
    matrices = [matrix for matrix in matrices if len(matrix.ranks) > 1 and matrix.median > 0]
    names = series_names([matrix.result for matrix in matrices])
    for matrix in matrices:
        result = matrix.result
        name = f"{result.sized_case} on {names[result]}"
        yield Plot(f"{name} matrix", f"{name}: {matrix.quantity.name} of each pair", [result],
                   notes_on(matrix), partial(draw, matrix), height=4.4)
