# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Plots each result's value and each comparison's ratio: against size, or in rows for one size.

A grid of several varied options is plotted against one of them, with a line for the others.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import captions
import units
from canvas import MUTED, SMALL, Palette, Plot, add_legend, escape, scale, series_names
from saved import Node, Result, Source, distinct, grouped, results_of

MAX_MARKS_IN_ROWS = 24
MAX_SIZE_TICKS = 8
MAX_LEVEL_LABELS = 8
MARK_HEIGHT = 0.19
ROW_GAP = 0.6
WHISKER = {"linewidth": 0.9, "markersize": 5}

# An axis is logarithmic if its values are further apart than this.
LINEAR_SPAN = 12
# Two rounds can give an interval of many powers of ten. It then runs off the plot.
MAX_WHISKER = 3


@dataclass(frozen=True)
class Mark:
    result: Result
    value: float
    low: float
    high: float
    # Only a ratio has these.
    baseline: Result | None = None
    verdict: str = ""
    differences: list[str] = field(default_factory=list)
    no_verdict: str = ""

    @property
    def row(self) -> str:
        return self.result.sized_case


@dataclass(frozen=True)
class Chart:
    """Marks of one quantity, all of them ratios or none."""

    marks: list[Mark]
    palette: Palette

    @property
    def quantity(self) -> units.Quantity:
        return self.marks[0].result.quantity

    @property
    def of_ratios(self) -> bool:
        return bool(self.marks[0].baseline)

    @property
    def name(self) -> str:
        return f"{self.quantity.name} ratio" if self.of_ratios else self.quantity.name

    @property
    def subject(self) -> str:
        return f"{self.name} between files" if self.marks[0].result.source.merged else self.name

    def show(self, value: float, digits: int = 3) -> str:
        return f"{value:.{digits}g}" if self.of_ratios else self.quantity.show(value, digits)

    def names(self) -> dict[Result, str]:
        """Return the name of each result's series."""
        names = series_names([mark.result for mark in self.marks])
        return {mark.result: ratio_name(mark, names[mark.result]) for mark in self.marks}

    def limits(self) -> tuple[float, float]:
        values = [mark.value for mark in self.marks] + ([1.0] if self.of_ratios else [])
        least, most = min(values), max(values)
        low = max(min(least, *(mark.low for mark in self.marks)), least / MAX_WHISKER)
        high = min(max(most, *(mark.high for mark in self.marks)), most * MAX_WHISKER)
        if not self.of_ratios and most / least < LINEAR_SPAN:
            return 0, high * 1.06
        room = max((high / low) ** 0.06, 1.01)
        return low / room, high * room

    def set_up(self, axes: Axes, which: str) -> None:
        scale(axes, which, self.show, self.limits())
        label = self.quantity.label
        if self.of_ratios:
            side = "below" if self.quantity.lower_is_better else "above"
            label = f"{self.name} ({side} 1 is better)"
            (axes.axvline if which == "x" else axes.axhline)(1, color=MUTED, linewidth=0.9)
        axes.set(**{f"{which}label": label})
        add_legend(axes)


def ratio_name(mark: Mark, name: str) -> str:
    """Return a name such as "kernel / hbldv", without repeating what both sides share."""
    if not mark.baseline:
        return name
    if not mark.result.source.merged:
        return f"{name} / {mark.baseline.variant}"
    ours, theirs = (each.variant.removeprefix(f"{each.node['variant']}: ")
                    for each in (mark.result, mark.baseline))
    if ours != theirs:
        return f"{mark.result.variant} / {mark.baseline.variant}"
    return f"{ours}: {mark.result.node['variant']} / {mark.baseline.node['variant']}"


def set_up_sizes(axes: Axes, sizes: list[int]) -> None:
    """An empty message has its place one doubling before the smallest other."""
    axes.set_xscale("symlog", base=2, linthresh=sizes[0] or sizes[1], linscale=0.5)
    place = axes.xaxis.get_transform().transform
    least_gap = (place(sizes[-1]) - place(sizes[0])) / MAX_SIZE_TICKS
    ticks = sizes[:1]
    for size in sizes:
        if place(size) - place(ticks[-1]) >= least_gap:
            ticks.append(size)
    axes.set_xticks(ticks, [units.size(tick) for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlabel("message size")


def draw_curves(chart: Chart, figure: Figure) -> None:
    axes = figure.subplots()
    set_up_sizes(axes, sorted({mark.result.size for mark in chart.marks}))
    names = chart.names()
    styles = chart.palette.styles(names)
    for marks in grouped(chart.marks, lambda mark: names[mark.result]).values():
        marks.sort(key=lambda mark: mark.result.size)
        style = styles[marks[0].result]
        axes.plot([mark.result.size for mark in marks], [mark.value for mark in marks], **style)
        # All the whiskers are one line, which a NaN breaks between them.
        axes.plot([mark.result.size for mark in marks for _ in range(3)],
                  [end for mark in marks for end in (mark.low, mark.high, math.nan)],
                  marker="_", color=style["color"], **WHISKER)
    chart.set_up(axes, "y")


def draw_grid(chart: Chart, figure: Figure) -> None:
    """The option that has the most values is on the axis, which leaves the fewest lines."""
    axes = figure.subplots()
    results = [each for mark in chart.marks for each in (mark.baseline, mark.result) if each]
    levels = {name: distinct(result.options.get(name, "") for result in results)
              for name in results[0].options}
    across = max(levels, key=lambda name: len(levels[name]))
    several = len({str(result.node["backend"]) for result in results}) > 1
    names = {result: " ".join([str(result.node["backend"])] * several
                              + [f"{name}={value}" for name, value in result.options.items()
                                 if name != across])
             for result in results}
    styles = Palette([]).styles(names)
    for marks in grouped(chart.marks, lambda mark: names[mark.result]).values():
        style = styles[marks[0].result]
        places = [levels[across].index(mark.result.options.get(across, "")) for mark in marks]
        axes.plot(places, [mark.value for mark in marks], **style)
        axes.plot([place for place in places for _ in range(3)],
                  [end for mark in marks for end in (mark.low, mark.high, math.nan)],
                  marker="_", color=style["color"], **WHISKER)
    axes.set_xticks(range(len(levels[across])), [escape(level) for level in levels[across]],
                    rotation=0 if len(levels[across]) <= MAX_LEVEL_LABELS else 90)
    axes.set_xlabel(escape(across))
    chart.set_up(axes, "y")


def draw_mark(chart: Chart, axes: Axes, mark: Mark, place: float, style: dict[str, Any]) -> None:
    axes.plot([mark.value], [place], linestyle="none", **style)
    axes.plot([mark.low, mark.high], [place] * 2, marker="|", color=style["color"], **WHISKER)
    text = f"{units.ratio(mark.value)} {mark.verdict}" if mark.baseline else chart.show(mark.value)
    axes.annotate(escape(text), (1.01, place), xycoords=("axes fraction", "data"), va="center",
                  size=SMALL + 0.5)


def draw_rows(chart: Chart, figure: Figure) -> None:
    axes = figure.subplots()
    styles = chart.palette.styles(chart.names())
    rows = grouped(chart.marks, lambda mark: mark.row)
    middles, top = [], 0.0
    for members in rows.values():
        for index, mark in enumerate(members):
            draw_mark(chart, axes, mark, top + index, styles[mark.result])
        middles.append(top + (len(members) - 1) / 2)
        top += len(members) + ROW_GAP
        axes.axhline(top - (1 + ROW_GAP) / 2, color="#e4e4e4", linewidth=0.8)
    axes.set_yticks(middles, [escape(row) for row in rows])
    axes.set_ylim(top - (1 + ROW_GAP) / 2, -(1 + ROW_GAP) / 2)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
    chart.set_up(axes, "x")


def why_no_value(result: Result) -> str:
    return "too short for the clock" if result.status == "ok" else result.status


def notes_on(marks: list[Mark]) -> list[str]:
    bounded = any(mark.low < mark.high for mark in marks)
    cases = {(mark.result.source, mark.result.case) for mark in marks}
    missing = [result for source in dict.fromkeys(mark.result.source for mark in marks)
               for result in source.results
               if (source, result.case) in cases and not result.has_value]
    return [
        "Whiskers are 95 % intervals over the rounds." if bounded else "",
        "One round gives no interval." if any(map(math.isnan, (m.low for m in marks))) else "",
        captions.listed("No result", (f"{each.label} ({why_no_value(each)})" for each in missing)),
        captions.listed("Differences", (text for mark in marks for text in mark.differences)),
        captions.listed("No verdict", (mark.no_verdict for mark in marks)),
    ]


def to_plot(chart: Chart, name: str, title: str, draw: Callable[[Chart, Figure], None],
            **more: float) -> Plot:
    results = [each for mark in chart.marks for each in (mark.baseline, mark.result) if each]
    return Plot(name, title, results, notes_on(chart.marks), partial(draw, chart), **more)


def pages_of(marks: list[Mark]) -> Iterator[list[Mark]]:
    """A row is never split."""
    page: list[Mark] = []
    for row in grouped(marks, lambda mark: mark.row).values():
        if page and len(page) + len(row) > MAX_MARKS_IN_ROWS:
            yield page
            page = []
        page += row
    yield page


def arrange(marks: list[Mark], palette: Palette) -> Iterator[Plot]:
    grids = grouped((mark for mark in marks if len(mark.result.options) > 1),
                    lambda mark: (mark.result.source, mark.result.quantity, mark.row))
    for (_, _, row), members in grids.items():
        chart = Chart(members, palette)
        baseline = members[0].baseline
        against = f" to {baseline.node['varied']}" if baseline else ""
        yield to_plot(chart, f"{row} {chart.subject} grid", f"{row}: {chart.subject}{against}",
                      draw_grid)

    cases = grouped((mark for mark in marks if len(mark.result.options) <= 1),
                    lambda mark: (mark.result.quantity, mark.result.case))
    single = []
    for (_, case), members in cases.items():
        if len({mark.result.size for mark in members}) == 1:
            single += members
            continue
        chart = Chart(members, palette)
        yield to_plot(chart, f"{case} {chart.subject}", f"{case}: {chart.subject} against size",
                      draw_curves)
    for members in grouped(single, lambda mark: mark.result.quantity).values():
        for page in pages_of(members):
            chart = Chart(page, palette)
            lines = len(page) + ROW_GAP * len({mark.row for mark in page})
            yield to_plot(chart, chart.subject, f"{chart.subject.capitalize()}, by test", draw_rows,
                          height=1.2 + MARK_HEIGHT * max(lines, 2.5))


def bounds(value: float, ci95: Node, factor: int = 1) -> tuple[float, float, float]:
    """Return the value and its interval, which is NaN if it is missing."""
    low, high = ci95[0].number, ci95[1].number
    if not low <= value <= high:
        low = high = math.nan
    return value * factor, low * factor, high * factor


def value_plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    return arrange([Mark(result, *bounds(result.summary["value"].number,
                                         result.summary["ci95"], result.quantity.factor))
                    for result in results_of(sources) if result.has_value], palette)


def ratio_plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    """Ratios within a file and ratios between files answer different questions."""
    for merged in (False, True):
        yield from arrange([
            Mark(result, *bounds(comparison["ratio"].number, comparison["ci95"]), baseline,
                 "no verdict" if comparison["no_verdict"] else str(comparison["verdict"]),
                 [str(text) for text in comparison["differences"]], str(comparison["no_verdict"]))
            for source in sources if source.merged == merged
            for comparison, result, baseline in source.comparisons()
            if comparison["ratio"].number > 0], palette)
