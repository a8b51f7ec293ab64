# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The samples of each release.

tests/samples/RELEASE/ has what that release showed and wrote. Never edit those files.

options   a command on each line, and its options; "=" marks one that takes a value
netlink   an enum on each line, its first number and its members, with their types
plan      a plan with every kind of line
*.json    what the release printed in a guest on Soft-RoCE, for the command in the file
"""

import json

import pytest

from lab import REPO

RELEASES = sorted(path for path in (REPO / "tests/samples").iterdir() if path.is_dir())

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def saved(release, name):
    return json.loads((release / f"{name}.json").read_text())
