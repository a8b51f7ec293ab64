# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A kernel's source tree as a developer has it, and the manual's commands for one."""

import re
import shutil

from commands import output
from lab import REPO, SCRIPTS

LINKED = "drivers/infiniband/ulp/rdmakperf"
EDITED = ("drivers/infiniband/Kconfig", "drivers/infiniband/ulp/Makefile")


def clean_tree(tree, version="6.12"):
    """The lab's source without what scripts/kunit added. What stays unchanged is linked."""
    source = REPO / output(SCRIPTS / "kernel", "source", version)
    # kunit.py takes the tree from its own real path.
    for folder in ("drivers/infiniband", "tools/testing/kunit"):
        shutil.copytree(source / folder, tree / folder, ignore=shutil.ignore_patterns("rdmakperf"))
    for folder in ("", "drivers", "tools", "tools/testing"):
        for entry in (source / folder).iterdir():
            if not (tree / folder / entry.name).exists():
                (tree / folder / entry.name).symlink_to(entry)
    for name in EDITED:
        (tree / name).write_text(re.sub(r".*rdmakperf.*\n", "", (tree / name).read_text()))
    return tree


def documented_commands(tree):
    """The two lines that link us into this tree and run kunit.py there."""
    manual = (REPO / "Documentation/install.md").read_text()
    [block] = re.findall(r"```sh\n(scripts/link-tree .*?)```", manual, re.S)
    return block.replace("~/linux", str(tree))
