#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Print the C header that a netlink spec describes."""

import sys
from typing import Any, Iterator

import yaml

PREAMBLE = """\
/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause) */
/* Generated from rdmakperf.yaml, which documents it, by "make uapi". */
#ifndef _UAPI_RDMAKPERF_H
#define _UAPI_RDMAKPERF_H
"""


def constant(*words: str) -> str:
    return "_".join(("rdmakperf",) + words).upper().replace("-", "_")


def names(entries: list[Any]) -> list[str]:
    return [entry if isinstance(entry, str) else entry["name"] for entry in entries]


def plain_enum(name: str, entries: list[Any]) -> Iterator[str]:
    yield f"enum rdmakperf_{name} {{"
    yield from (f"\t{constant(name, entry)}," for entry in names(entries))
    yield "};\n"


def numbered_from_one(prefix: str, entries: list[Any]) -> Iterator[str]:
    first, *rest = names(entries)
    limit = constant(prefix, "max")
    yield "enum {"
    yield f"\t{constant(prefix, first)} = 1,"
    yield from (f"\t{constant(prefix, entry)}," for entry in rest)
    yield f"\n\t__{limit},\n\t{limit} = (__{limit} - 1)\n}};\n"


def header(spec: dict[str, Any]) -> Iterator[str]:
    yield PREAMBLE
    yield f'#define {constant("family-name")} "{spec["name"]}"'
    yield f'#define {constant("family-version")} {spec["version"]}\n'
    for enum in spec["definitions"]:
        yield from plain_enum(enum["name"], enum["entries"])
    for attributes in spec["attribute-sets"]:
        yield from numbered_from_one("a-" + attributes["name"], attributes["attributes"])
    yield from numbered_from_one("cmd", spec["operations"]["list"])
    yield "#endif /* _UAPI_RDMAKPERF_H */"


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as source:
        print("\n".join(header(yaml.safe_load(source))))
