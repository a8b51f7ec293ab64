# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The caption of a plot, which must stand alone because the plot may be shared alone."""

import itertools
import re
from collections.abc import Callable, Iterable

import units
from saved import Node, Result, distinct, grouped

MAX_LISTED = 3


def some(texts: Iterable[str], separator: str = ", ") -> str:
    found = [text for text in distinct(texts) if text]
    rest = len(found) - MAX_LISTED
    return separator.join(found[:MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def listed(heading: str, texts: Iterable[str]) -> str:
    found = some(texts, "; ")
    return f"{heading}: {found}." if found else ""


def endpoints_of(results: list[Result]) -> list[tuple[Node, Node]]:
    """Return each endpoint with its host."""
    return [(end, result.host(end)) for result in results for end in result.node["endpoints"]]


def is_null(end: Node) -> bool:
    return str(end["link"]) == "none"


def caveats(results: list[Result]) -> list[str]:
    """Say why these results must not be taken for a NIC's."""
    ends = endpoints_of(results)
    found = []
    if any(is_null(end) for end, _ in ends):
        found.append("A null back end moves nothing: it shows rdmakperf's own cost.")
    causes = []
    if any(end["software_provider"] and not is_null(end) for end, _ in ends):
        causes.append("a software provider")
    if any(host["emulated_cpu"] for _, host in ends):
        causes.append("an emulated CPU")
    if causes:
        found.append(f"These results are from {' on '.join(causes)}, and say nothing about a NIC.")
    if any(result.exact for result in results):
        found.append("The clock counts instructions (insn): it shows the work on one CPU, and not "
                     "what caches, system calls or a second CPU do to time.")
    if any(result.source.document["incomplete"] for result in results):
        found.append("The run is incomplete: it has only the cases that had finished.")
    return found


def setup(results: list[Result]) -> str:
    def values(key: str) -> str:
        return some((str(result.node["spec"][key]) for result in results), " or ")

    places = (f"{host['name']}" + ("" if is_null(end) else f" {end['device']} ({end['link']})")
              + f", Linux {host['kernel']}" for end, host in endpoints_of(results))
    return (f"{some(places, '; ')}. {values('connection')}, MTU {values('mtu')}, "
            f"{values('poll')} polling. From {some(result.source.name for result in results)}.")


def latency_meanings(results: list[Result]) -> str:
    groups = grouped(results, lambda result: str(result.summary["latency_meaning"]))
    parts = [meaning + (f" for {some(each.case for each in group)}" if len(groups) > 1 else "")
             for meaning, group in groups.items() if meaning]
    return f"Latency is {'; '.join(parts)}." if parts else ""


def conditions(results: list[Result]) -> list[str]:
    """Say how the work differed from a plain run of the test."""
    def where(heading: str, holds: Callable[[Result], object]) -> str:
        chosen = [result.label for result in results if holds(result)]
        return f"{heading}." if chosen and len(chosen) == len(results) else listed(heading, chosen)

    return [
        where("Every byte verified, within the measured time",
              lambda r: r.node["spec"]["verify"] and not r.node["payloads_unchecked"]),
        where("Bidirectional", lambda r: r.node["spec"]["bidirectional"] and not r.node["matrix"]),
        where("Lost messages are not counted", lambda r: r.node["lost"]),
        where("Ended early", lambda r: r.status != "ok"),
        where("The total includes loopback", lambda r: r.summary["counts_loopback"]),
        where("The process was stopped",
              lambda r: any(end["stopped_ns"] for end in r.node["endpoints"])),
        listed("Scheduling", (str(host["scheduling"]) for _, host in endpoints_of(results))),
        listed("Not scheduled as the caller",
               (str(end["unmatched"]) for end, _ in endpoints_of(results))),
        where("Emulated by the target's CPU", lambda r: r.node["emulated"]),
        where("Packed by a copy", lambda r: r.node["packed"]),
        where("Payloads in device memory were not checked", lambda r: r.node["payloads_unchecked"]),
    ]


def sent_inline(result: Result) -> str:
    inline = 0 < result.size <= result.node["spec"]["inline_size"].number
    # Reads and atomics carry no payload in their WR.
    return "on" if inline and re.match("send|write", str(result.node["test"])) else "off"


SIZE_DEPENDENT: dict[str, Callable[[Result], str]] = {
    "depth": lambda result: str(result.node["spec"]["tx_depth"]),
    "post list": lambda result: str(result.node["spec"]["post_list"]),
    "CQ moderation": lambda result: str(result.node["spec"]["cq_mod"]),
    "inline": sent_inline,
}


def along_curve(results: list[Result]) -> str:
    """Say which settings change with the size, as a curve bends where they do."""
    changes = []
    for curve in grouped(results, lambda r: (r.source, r.case, r.variant)).values():
        curve.sort(key=lambda result: result.size)
        for name, value in SIZE_DEPENDENT.items():
            runs = [list(run) for _, run in itertools.groupby(curve, value)]
            if runs[1:]:
                step = "goes by steps to " if runs[2:] else ""
                changes.append(f"{name} is {value(curve[0])} up to {units.size(runs[0][-1].size)}"
                               f", and {step}{value(curve[-1])} from "
                               f"{units.size(runs[-1][0].size)}")
    return f"Along the curve, {'; '.join(distinct(changes))}." if changes else ""


def caption(results: list[Result], notes: list[str]) -> list[str]:
    words = " ".join(filter(None, [*notes, latency_meanings(results), *conditions(results)]))
    return [line for line in (words, along_curve(results), setup(results)) if line]
