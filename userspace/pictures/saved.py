# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Reads what report/pictures.c sends. Its documents came from files, and may hold anything."""

from __future__ import annotations

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import units

# No real value lies outside these, and an axis cannot reach much further.
SMALLEST, LARGEST = 1e-12, 1e20

Item = TypeVar("Item")
Key = TypeVar("Key")


class Node:
    """A part of a document. What is missing, or of the wrong type, reads as empty or NaN."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __getitem__(self, key: str | int) -> Node:
        if isinstance(self.value, list) and isinstance(key, int):
            return Node(self.value[key] if 0 <= key < len(self.value) else None)
        return Node(self.value.get(key) if isinstance(self.value, dict) else None)

    def __iter__(self) -> Iterator[Node]:
        return map(Node, self.value if isinstance(self.value, list) else [])

    def __bool__(self) -> bool:
        return bool(self.value)

    def __str__(self) -> str:
        if self.value is None:
            return ""
        return self.value if isinstance(self.value, str) else json.dumps(self.value)

    def keys(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    @property
    def number(self) -> float:
        value = self.value
        if isinstance(value, (int, float)) and (not value or SMALLEST < value < LARGEST):
            return float(value)
        return math.nan

    @property
    def index(self) -> int:
        return self.value if isinstance(self.value, int) else -1


@dataclass(eq=False)
class Result:
    """A plot has a colour for each variant, and a row or a title for each case."""

    node: Node
    summary: Node
    source: Source
    variant: str
    case: str

    @property
    def status(self) -> str:
        return str(self.node["status"])

    @property
    def size(self) -> int:
        size = self.node["size"].number
        return int(size) if size > 0 else 0

    @property
    def sized_case(self) -> str:
        return f"{self.case} {units.size(self.size)}"

    @property
    def label(self) -> str:
        return f"{self.sized_case} on {self.variant}"

    @property
    def exact(self) -> bool:
        return self.node["instruction_clock"].value is True

    def by_its_clock(self, quantity: units.Quantity) -> units.Quantity:
        return units.EXACT[quantity] if self.exact else quantity

    @property
    def options(self) -> dict[str, str]:
        """The value of each varied option."""
        return {name: str(self.summary["options"][name]) for name in self.summary["options"].keys()}

    @property
    def quantity(self) -> units.Quantity:
        return self.by_its_clock(units.BY_METRIC[str(self.summary["metric"])])

    @property
    def has_value(self) -> bool:
        """As in a table, what was measured before an error does not count."""
        return self.status in ("ok", "interrupted") and self.summary["value"].number > 0

    def host(self, end: Node) -> Node:
        return self.source.document["hosts"][end["host"].index]


def differing_keys(objects: list[Node]) -> list[str]:
    keys = distinct(key for each in objects for key in each.keys())
    return [key for key in keys if len({str(each[key]) for each in objects}) > 1]


def distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def make_labels_unique(results: list[Result]) -> None:
    """Extend equal labels with the settings that differ, or else with a number."""
    for group in grouped(results, lambda result: result.label).values():
        keys = differing_keys([result.node["spec"] for result in group])
        seen: Counter[str] = Counter()
        for result in group:
            result.case += "".join(f" {key}={result.node['spec'][key]}" for key in keys)
            seen[result.case] += 1
            if seen[result.case] > 1:
                result.variant += f" #{seen[result.case]}"


class Source:
    """One file or, if it is `merged`, what a file has in common with the first."""

    def __init__(self, line: bytes) -> None:
        sent = Node(json.loads(line))
        self.name = str(sent["name"])
        self.merged = bool(sent["merged"])
        self.table = str(sent["table"])
        self.conclusion = str(sent["conclusion"]).splitlines()
        self.document = sent["document"]
        self.results = [Result(node, summary, self, str(summary["variant"]), str(summary["case"]))
                        for node, summary in zip(self.document["results"], sent["summaries"])]
        make_labels_unique(self.results)

    def comparisons(self) -> Iterator[tuple[Node, Result, Result]]:
        """Yield each comparison with its result and its baseline."""
        for comparison in self.document["comparisons"]:
            ids = [comparison[key].index for key in ("result_id", "baseline_id")]
            if all(0 <= each < len(self.results) for each in ids):
                yield comparison, self.results[ids[0]], self.results[ids[1]]


def results_of(sources: list[Source]) -> list[Result]:
    return [result for source in sources if not source.merged for result in source.results]
