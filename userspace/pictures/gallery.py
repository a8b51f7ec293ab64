# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Draws every plot that the results allow, in sections, under names that are safe for files."""

import re
from dataclasses import dataclass, replace

import floods
import headlines
import tails
import timelines
from canvas import Palette, Plot, render
from saved import Source, results_of

MAX_IN_SECTION = 48
MAX_NAME_CHARS = 100

SECTIONS = {
    "Latency and bandwidth": headlines.value_plots,
    "Ratios": headlines.ratio_plots,
    "Latency tails": tails.plots,
    "Over time": timelines.plots,
    "Floods": floods.plots,
}


@dataclass(frozen=True)
class Section:
    heading: str
    svgs: dict[str, str]
    left_out: int

    @property
    def limit_note(self) -> str:
        return (f"{self.left_out} more plots are left out of '{self.heading}', which has "
                f"{MAX_IN_SECTION} at most")


def renamed(plot: Plot, taken: set[str]) -> Plot:
    words = re.sub(r"(?<=\d) (?=([KMG]i)?B\b)", "", plot.name)
    # A file is named after the back end as --backend spells it, since scripts look for it.
    for result in plot.results[:1]:
        if result.summary["backend"]:
            words = words.replace(str(result.summary["backend"]), str(result.node["backend"]))
    name = stem = "-".join(re.findall(r"\w+", words, re.ASCII))[-MAX_NAME_CHARS:].lstrip("-")
    count = 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}"
    taken.add(name)
    return replace(plot, name=name)


def draw(sources: list[Source]) -> list[Section]:
    palette = Palette(results_of(sources))
    taken: set[str] = set()
    sections = []
    for heading, find_plots in SECTIONS.items():
        plots = list(find_plots(sources, palette))
        shown = [renamed(plot, taken) for plot in plots[:MAX_IN_SECTION]]
        if shown:
            sections.append(Section(heading, {plot.name: render(plot) for plot in shown},
                                    len(plots) - len(shown)))
    return sections
