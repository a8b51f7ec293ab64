# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Reads the output of an ib_* command, ours or perftest's, as a script would."""

import re
from types import SimpleNamespace

PROGRAMS = [f"ib_{op}_{kind}" for op in ("send", "write", "read", "atomic")
            for kind in ("lat", "bw")]
HEADING = r"#\w+|tps average|\S[^[]*\[[^]]*\]"


def parse(text):
    """The one parser, for both tools. Before 2024, perftest called a MiB an MB."""
    *_, table, rest = re.split(r"^-{87}\n", text.replace("[MB/", "[MiB/"), flags=re.M)
    assert rest == ""
    heading, *lines = table.splitlines()
    columns = re.findall(HEADING, heading)
    settings = dict(re.findall(r"(?:^ |\t\t)(\w[\w ]*?)\s*: ([^\t\n]+)", text, re.M))
    return SimpleNamespace(
        title=re.search(r"^ {20}(.*Test)$", text, re.M)[1], settings=settings, columns=columns,
        rows=[dict(zip(columns, map(float, line.split()), strict=True)) for line in lines])
