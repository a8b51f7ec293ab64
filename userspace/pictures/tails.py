# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Latency against percentile, on an axis that gives each further nine the same room."""

import math
from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure

import captions
import units
from canvas import Palette, Plot, add_legend, scale, series_names
from saved import Result, Source, grouped, results_of

MAX_NINES_NAMED = 6


def buckets_of(result: Result) -> list[tuple[float, float]]:
    pairs = ((pair[0].number, pair[1].number) for pair in result.node["histogram"])
    return sorted((ns, count) for ns, count in pairs if ns > 0 and count >= 1)


def tail(buckets: list[tuple[float, float]]) -> tuple[list[float], list[float]]:
    """Return steps of (n, ns): one sample in n took that long, or longer."""
    total, slower = sum(count for _, count in buckets), 0.0
    steps = [(total, buckets[-1][0])]
    for ns, count in reversed(buckets):
        slower += count
        steps.append((total / slower, ns))
    return [n for n, _ in reversed(steps)], [ns for _, ns in reversed(steps)]


def percentile_ticks(samples: float) -> dict[float, str]:
    ticks = {1.0: "0", 2.0: "50"} if samples < 1e7 else {2.0: "50"}
    nines = int(math.log10(samples))
    for count in range(1, nines + 1, math.ceil(nines / MAX_NINES_NAMED) or 1):
        ticks[10.0 ** count] = "90" if count == 1 else f"99.{'9' * (count - 2)}".rstrip(".")
    return ticks


def draw(results: list[Result], palette: Palette, figure: Figure) -> None:
    axes = figure.subplots()
    styles = palette.styles(series_names(results))
    tails = [tail(buckets_of(result)) for result in results]
    for result, steps in zip(results, tails):
        axes.step(*steps, where="post", markevery=[-1], **styles[result])
    samples = max(2, *(shares[-1] for shares, _ in tails))
    ticks = percentile_ticks(samples)
    axes.set(xscale="log", xlabel="percentile", ylabel="latency")
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xticks([], minor=True)
    axes.set_xlim(1, samples ** 1.03)
    scale(axes, "y", results[0].by_its_clock(units.LATENCY).show,
          (min(times[0] for _, times in tails) / 1.2, max(times[-1] for _, times in tails) * 1.2))
    add_legend(axes)


def plots(sources: list[Source], palette: Palette) -> Iterator[Plot]:
    """Only the smallest and the largest size of a sweep are plotted."""
    timed = (result for result in results_of(sources) if result.has_value and buckets_of(result))
    for members in grouped(timed, lambda result: (result.case, result.exact)).values():
        sizes = [result.size for result in members]
        for size in sorted({min(sizes), max(sizes)}):
            results = [result for result in members if result.size == size]
            names = series_names(results)
            counts = (f"{sum(count for _, count in buckets_of(each)):,.0f} on {names[each]}"
                      for each in results)
            notes = ["A line ends at its slowest sample.", captions.listed("Samples", counts)]
            name = results[0].sized_case
            yield Plot(f"{name} tail", f"{name}: the latency tail", results, notes,
                       partial(draw, results, palette))
