# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The commands of each release still print every JSON key that they did."""

import re
import shlex

import pytest

from product import one_kernel
from releases import each_release, saved
from schema import validated


def leaves(node, path="$"):
    """Each value by its path."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, f"{path}.{key}")
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from leaves(value, f"{path}[{index}]")
    else:
        yield path, node


def keys(document):
    """Which of a port's counters rise, and what draws a warning, varies from run to run.

    So does whether the worst interval had any message, and therefore a latency.
    """
    varying = r"\.(port_counters|warnings|differences|slow_pairs|worst_interval\.latency_ns)\b"
    return {re.sub(r"\[\d+]", "[]", path) for path, _ in leaves(document)
            if not re.search(varying, path)}


@one_kernel
@each_release
@pytest.mark.parametrize("name", ["compare", "plan", "devices", "list"])
def test_the_same_command_still_gives_every_key(guest, release, name):
    old = saved(release, name)
    command = old.get("command", ["rdmakperf", name, "--format", "json"])
    new = validated(guest.run(f"cd {release}; {shlex.join(command)}", timeout=600).stdout)
    assert keys(old) - keys(new) == set()
    for part, names in (("results", ("test", "size", "backend", "status")), ("lines", ("status",))):
        assert [[each[key] for key in names] for each in new.get(part, [])] == [
            [each[key] for key in names] for each in old.get(part, [])]
