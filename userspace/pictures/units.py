# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Formats the numbers on an axis, which only matplotlib knows, in the units of the tables."""

import math
from collections.abc import Callable
from dataclasses import dataclass


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if not count or count % 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.0f} {unit}"


def scaled(value: float, units: tuple[str, ...], digits: int) -> str:
    for unit in units:
        if float(f"{value:.{digits}g}") < 1000 or unit == units[-1]:
            break
        value /= 1000
    return f"{float(f'{value:.{digits}g}'):g} {unit}"


def time(ns: float, digits: int = 3) -> str:
    return scaled(ns, ("ns", "µs", "ms", "s"), digits)


def bandwidth(bits_per_s: float, digits: int = 3) -> str:
    return scaled(bits_per_s, ("b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"), digits)


def rate(per_s: float, digits: int = 3) -> str:
    return scaled(per_s, ("/s", "k/s", "M/s", "G/s"), digits)


def instructions(count: float, digits: int = 3) -> str:
    return scaled(count, ("insn", "kinsn", "Minsn", "Ginsn"), digits)


def exact_bandwidth(bytes_per_s: float, digits: int = 3) -> str:
    return scaled(bytes_per_s, ("B/Ginsn", "B/Minsn", "B/kinsn", "B/insn"), digits)


def exact_rate(per_s: float, digits: int = 3) -> str:
    return scaled(per_s, ("/Ginsn", "/Minsn", "/kinsn"), digits)


def ratio(value: float) -> str:
    """Use two decimals, or as many as two significant digits need."""
    return f"{value:.{max(2, 1 - math.floor(math.log10(value)))}f}"


@dataclass(frozen=True)
class Quantity:
    name: str
    label: str
    show: Callable[..., str]
    lower_is_better: bool = False
    # This converts the unit of the JSON to that of an axis, whose ticks should be round.
    factor: int = 1


LATENCY = Quantity("latency", "median latency", time, lower_is_better=True)
BANDWIDTH = Quantity("bandwidth", "bandwidth", bandwidth, factor=8)
RATE = Quantity("rate", "messages a second", rate)

BY_METRIC = {"p50": LATENCY, "bytes_per_s": BANDWIDTH, "messages_per_s": RATE}

# These take their places where the clock counts instructions.
EXACT = {
    LATENCY: Quantity("latency", "median latency, in instructions", instructions,
                      lower_is_better=True),
    BANDWIDTH: Quantity("bandwidth", "bytes for the instructions spent", exact_bandwidth),
    RATE: Quantity("rate", "messages for the instructions spent", exact_rate),
}
