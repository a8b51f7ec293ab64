# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The rate of each interval of a run, and under it the latency, if messages were timed."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import captions
import units
from canvas import HEIGHT, Palette, Plot, add_legend, scale, series_names
from saved import Node, Result, Source, grouped, results_of

Styles = dict[Result, dict[str, Any]]


def intervals_of(result: Result) -> list[Node]:
    return [interval for interval in result.node["intervals"] if interval["seconds"].number > 0]


def is_timed(results: list[Result]) -> bool:
    return any(interval["latency_ns"] for result in results for interval in intervals_of(result))


def draw_steps(axes: Axes, styles: Styles, quantity: units.Quantity,
               pick: Callable[[Node], Node]) -> None:
    most = 0.0
    for result, style in styles.items():
        intervals = intervals_of(result)
        values = [pick(interval).number * quantity.factor for interval in intervals]
        edges = [0, *accumulate(interval["seconds"].number for interval in intervals)]
        axes.step(edges, values + values[-1:], where="post", markevery=[-1], **style)
        most = max(most, *values)
    scale(axes, "y", quantity.show, (0, 1.08 * most or 1))
    axes.set_ylabel(quantity.label)


def draw(results: list[Result], palette: Palette, figure: Figure) -> None:
    styles = palette.styles(series_names(results))
    timed = is_timed(results)
    panels = figure.subplots(2 if timed else 1, sharex=True, squeeze=False)[:, 0]
    metric = "messages_per_s" if timed or not results[0].size else "bytes_per_s"
    draw_steps(panels[0], styles, results[0].by_its_clock(units.BY_METRIC[metric]),
               lambda interval: interval[metric])
    if timed:
        draw_steps(panels[1], styles, results[0].by_its_clock(units.LATENCY),
                   lambda each: each["latency_ns"]["p99"])
        panels[1].set_ylabel("p99 latency")
    panels[-1].set_xlabel("billions of instructions" if results[0].exact else "seconds measured")
    panels[-1].set_xlim(left=0)
    figure.align_ylabels()
    add_legend(panels[0])


def notes_on(results: list[Result]) -> list[str]:
    several = any(interval["round"] for result in results for interval in intervals_of(result))
    return [
        "Each step is an interval at the client, or in a flood at rank 0.",
        "It includes loopback." if any(each.summary["has_loopback"] for each in results) else "",
        "Rounds are laid end to end." if several else "",
        "The lines were not measured at the same time." if len(results) > 1 else "",
        captions.listed("Later intervals were not kept",
                        (each.label for each in results if each.node["intervals_left_out"])),
    ]


def plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    """A run that had an error is plotted too, since its intervals may show that coming."""
    watched = filter(intervals_of, results_of(sources))
    for (name, _), results in grouped(watched, lambda each: (each.sized_case, each.exact)).items():
        yield Plot(f"{name} time", f"{name}: rate over time", results, notes_on(results),
                   partial(draw, results, palette), HEIGHT + 1 if is_timed(results) else HEIGHT)
