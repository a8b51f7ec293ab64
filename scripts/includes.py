#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Check that includes point one way: down the table of folders, and never in a cycle."""

import graphlib
import re
import sys
from pathlib import Path

# Each folder, and the others whose headers it may include. The longest match decides.
MAY_INCLUDE: dict[str, list[str]] = {
    "userspace/cli": ["userspace", "kmod/engine"],
    "userspace/run": ["userspace/group", "userspace/backends", "userspace/report", "userspace/env",
                      "kmod/engine"],
    "userspace/group": ["userspace/report/result.h", "userspace/backends", "userspace/json",
                        "userspace/env", "kmod/engine"],
    "userspace/report": ["userspace/backends", "userspace/json", "userspace/env", "kmod/engine"],
    "userspace/json": ["userspace/env", "kmod/engine"],
    "userspace/backends": ["userspace/env", "kmod/engine"],
    "userspace/env": ["kmod/engine"],
    "kmod": [],
    "kmod/verbs": ["kmod/engine", "kmod/compat.h"],
    "kmod/engine": [],
}


def included_by(path: Path) -> list[Path]:
    """Leaves out env.h and the like, which the include path picks for each world."""
    names = re.findall(r'^#include "(.*)"', path.read_text(), re.M)
    roots = [path.parent, Path("kmod"), Path("userspace")]
    found = (next((root / name for root in roots if (root / name).exists()), None)
             for name in names)
    return [header.resolve().relative_to(Path.cwd()) for header in found if header]


def main() -> int:
    graph = {path: included_by(path) for folder in MAY_INCLUDE
             for path in Path(folder).rglob("*.[ch]")}
    errors = []
    for path, headers in graph.items():
        folder = max((name for name in MAY_INCLUDE if path.is_relative_to(name)), key=len)
        allowed = [folder] + MAY_INCLUDE[folder]
        errors += [f"{path}: {folder} may not include {header}" for header in headers
                   if not any(header.is_relative_to(name) for name in allowed)]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        errors.append("include cycle: " + " <- ".join(str(path) for path in cycle.args[1]))
    for error in errors:
        print(error)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
