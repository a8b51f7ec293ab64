# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What all plots share: the frame, the axes, the colours, and the rendering to SVG."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import captions
from saved import Result, distinct

# These are in inches. A page shows two plots side by side at about this size.
WIDTH = 6.4
HEIGHT = 3.5
MARGIN = 0.1
SMALL_LINE = 0.15
LEGEND_LINE = 0.19

SMALL = 7.5
CAPTION_COLUMNS = 108
MAX_LABEL_CHARS = 44
MAX_TITLE_CHARS = 68
LEGEND_COLUMNS = 84
MAX_TICKS = {"x": 4, "y": 7}

# This is Okabe and Ito's palette for the colour-blind, with brown in place of its yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c510a")
MARKERS = "osD^vPX"
ALERT = "#a11212"
MUTED = "#555555"

STYLE: dict[str, Any] = {
    # Text stays text, which can be searched, and shown in scripts that the font lacks.
    "svg.fonttype": "none",
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
}


@dataclass(frozen=True)
class Plot:
    """A plot is drawn only on demand, since that takes time and there may be too many."""

    name: str
    title: str
    results: list[Result]
    notes: list[str]
    draw: Callable[[Figure], None]
    height: float = HEIGHT


def escape(text: str, longest: int = MAX_LABEL_CHARS) -> str:
    """To matplotlib a $ starts a formula, and a leading _ hides an entry of a legend."""
    if len(text) > longest:
        text = f"{text[:longest // 2]}…{text[1 - longest // 2:]}"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def series_names(results: list[Result]) -> dict[Result, str]:
    """Name each result by its variant, and by its file too if there are several."""
    several = len({result.source for result in results}) > 1
    return {result: f"{result.source.name}: {result.variant}" if several else result.variant
            for result in results}


class Palette:
    """A variant keeps its colour from plot to plot, unless another series there has it."""

    def __init__(self, results: list[Result]) -> None:
        variants = distinct(result.variant for result in results)
        self._preferred = {variant: place % len(COLOURS) for place, variant in enumerate(variants)}

    def styles(self, names: dict[Result, str]) -> dict[Result, dict[str, Any]]:
        places: dict[str, int] = {}
        for result, name in names.items():
            choices = itertools.chain([self._preferred.get(result.variant, 0)], itertools.count())
            places.setdefault(name, next(each for each in choices if each not in places.values()))
        return {result: {"color": COLOURS[places[name] % len(COLOURS)],
                         "marker": MARKERS[places[name] % len(MARKERS)], "label": escape(name)}
                for result, name in names.items()}


def add_legend(axes: Axes) -> None:
    """Put the legend above the axes, where it hides nothing, and make the figure taller for it."""
    entries = dict(zip(*reversed(axes.get_legend_handles_labels())))
    columns = max(1, LEGEND_COLUMNS // (max(map(len, entries)) + 12))
    axes.legend(entries.values(), entries, loc="lower right", bbox_to_anchor=(1, 1), ncol=columns,
                borderaxespad=0.2, columnspacing=1.2, handletextpad=0.4)
    more_rows = (len(entries) - 1) // columns
    axes.figure.set_figheight(axes.figure.get_figheight() + LEGEND_LINE * more_rows)


def scale(axes: Axes, which: str, show: Callable[..., str], limits: tuple[float, float]) -> None:
    """Make the axis logarithmic, unless it starts at 0."""
    low, high = limits
    axes.set(**{f"{which}scale": "log" if low else "linear", f"{which}lim": limits})
    axis = getattr(axes, f"{which}axis")
    if not low or high / low < 4:
        axis.set_major_locator(ticker.MaxNLocator(MAX_TICKS[which], steps=[1, 2, 2.5, 5, 10]))
    else:
        in_decade = int(MAX_TICKS[which] / math.log10(high / low))
        steps = (1, 2, 5) if in_decade > 2 else (1, 3) if in_decade > 1 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=MAX_TICKS[which] + 2))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(ticker.FuncFormatter(lambda at, _: show(at, 5) if at else "0"))


def add_text(figure: Figure, plot: Plot, lines: list[tuple[str, str]]) -> None:
    """Draw the title and the lines of the caption, and keep the axes off them."""
    height = figure.get_figheight()
    figure.text(MARGIN / WIDTH, 1 - MARGIN / height, escape(plot.title, MAX_TITLE_CHARS),
                va="top", size=10.5, weight="bold")
    for row, (line, colour) in enumerate(reversed(lines)):
        figure.text(MARGIN / WIDTH, (MARGIN + row * SMALL_LINE) / height,
                    escape(line, CAPTION_COLUMNS), size=SMALL, color=colour)
    bottom = MARGIN + len(lines) * SMALL_LINE
    figure.tight_layout(rect=(0, bottom / height, 1, 1 - 2.5 * MARGIN / height), pad=0.8)


def render(plot: Plot) -> str:
    paragraphs = [(text, MUTED) for text in captions.caption(plot.results, plot.notes)]
    paragraphs += [(text, ALERT) for text in captions.caveats(plot.results)]
    lines = [(line, colour) for text, colour in paragraphs
             for line in textwrap.wrap(text, CAPTION_COLUMNS, max_lines=6, placeholder=" …")]
    svg = io.StringIO()
    matplotlib.rcdefaults()
    # The salt makes the same plot the same bytes, and keeps the ids of two plots apart.
    matplotlib.rcParams.update({**STYLE, "svg.hashsalt": plot.name})
    with warnings.catch_warnings():
        # The warnings are about glyphs that only the layout lacks, and about crowded labels.
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure(figsize=(WIDTH, plot.height + len(lines) * SMALL_LINE))
        plot.draw(figure)
        add_text(figure, plot, lines)
        figure.savefig(svg, format="svg", metadata={
            "Title": plot.title, "Date": None, "Creator": None, "Format": None, "Type": None})
    return svg.getvalue()
