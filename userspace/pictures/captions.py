# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What must travel with a plot, which may be passed on alone."""

from __future__ import annotations

from collections.abc import Iterable

from saved import Node, Result, distinct

MOST_LISTED = 3

LATENCY_KINDS = {
    "half_round_trip": "half the round trip",
    "round_trip": "the whole round trip",
    "registration": "the time to register, without the undoing",
    "from_due": "the whole time from when a message was due",
}

SUBSTITUTES = {
    "emulated": "Emulated by the target's CPU",
    "packed": "Packed by a copy",
    "payloads_unchecked": "Payloads in a card's memory were not checked",
}


def some(texts: Iterable[str], separator: str = ", ") -> str:
    found = [text for text in distinct(texts) if text]
    rest = len(found) - MOST_LISTED
    return separator.join(found[:MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def listed(heading: str, texts: Iterable[str]) -> str:
    found = some(texts, "; ")
    return f"{heading}: {found}." if found else ""


def ends_of(results: list[Result]) -> list[tuple[Node, Node]]:
    """Each with its host."""
    return [(end, result.host(end)) for result in results for end in result.node["endpoints"]]


def is_null(end: Node) -> bool:
    return str(end["link"]) == "none"


def caveats(results: list[Result]) -> list[str]:
    """Why these figures must not pass for a NIC's."""
    ends = ends_of(results)
    found = []
    if any(is_null(end) for end, _ in ends):
        found.append("A null back end moves nothing: it shows rdmakperf's own cost.")
    causes = []
    if any(end["software_provider"] and not is_null(end) for end, _ in ends):
        causes.append("a software provider")
    if any(host["emulated_cpu"] for _, host in ends):
        causes.append("an emulated CPU")
    if causes:
        found.append(f"These are figures of {' on '.join(causes)}, and say nothing about a NIC.")
    if any(result.source.document["incomplete"] for result in results):
        found.append("The run is incomplete: it has only the cases that had finished.")
    return found


def setting(results: list[Result]) -> str:
    def values(key: str) -> str:
        return some((str(result.node["spec"][key]) for result in results), " or ")

    places = (f"{host['name']}" + ("" if is_null(end) else f" {end['device']} ({end['link']})")
              + f", Linux {host['kernel']}" for end, host in ends_of(results))
    return (f"{some(places, '; ')}. {values('connection')}, MTU {values('mtu')}, "
            f"{values('poll')} polling. From {some(result.source.name for result in results)}.")


def latency_kinds(results: list[Result]) -> str:
    kinds = distinct(str(result.node["latency_kind"]) for result in results)
    parts = []
    for kind in filter(None, kinds):
        cases = some(each.case for each in results if str(each.node["latency_kind"]) == kind)
        parts.append(LATENCY_KINDS.get(kind, kind) + (f" for {cases}" if len(kinds) > 1 else ""))
    return f"Latency is {'; '.join(parts)}." if parts else ""


def remarks(results: list[Result]) -> list[str]:
    """Where the work was not what a plain run of the test does."""
    def which(heading: str, chosen: list[Result]) -> str:
        if chosen and len(chosen) == len(results):
            return f"{heading}."
        return listed(heading, (result.label for result in chosen))

    return [
        which("Every byte verified, on the clock",
              [result for result in results
               if result.node["spec"]["verify"] and not result.node["payloads_unchecked"]]),
        which("Both ends transmit", [each for each in results if each.is_two_way]),
        which("Lost messages are not counted", [each for each in results if each.node["lost"]]),
        which("Cut short", [result for result in results if result.status != "ok"]),
        which("The total includes loopback", [each for each in results if each.counts_loopback]),
        which("The process was stopped", [each for each in results if each.was_stopped]),
        listed("Scheduling", (str(host["scheduling"]) for _, host in ends_of(results))),
        listed("Scheduled otherwise", (str(end["unmatched"]) for end, _ in ends_of(results))),
        *(which(heading, [result for result in results if result.node[key]])
          for key, heading in SUBSTITUTES.items()),
    ]


def caption(results: list[Result], notes: list[str]) -> list[str]:
    words = " ".join(filter(None, [*notes, latency_kinds(results), *remarks(results)]))
    return [line for line in (words, setting(results)) if line]
